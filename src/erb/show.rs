//! Values as text, as data, and in order. All of this walks a whole value, so it is only done
//! through `Whole`, which proves that the walk ends and meets nothing opaque.

use std::cmp::Ordering;

use super::eval::Evaluator;
use super::object::{HashKey, Kind, Object, Range};
use super::stop::{Flow, lacking};
use crate::ruby::{self, Regexp};
use crate::value::{Key, Map, Origin, Value};

/// A value that is known throughout, and whose size has been paid for.
#[derive(Clone, Copy)]
pub struct Whole<'a>(&'a Object);

impl Evaluator<'_> {
    pub fn whole<'o>(&mut self, object: &'o Object) -> Flow<Whole<'o>> {
        match object.known()? {
            Kind::Str(text) | Kind::Symbol(text) => self.pay_for_bytes(text.len())?,
            Kind::Array(items) => {
                for item in items.iter() {
                    self.nested(|it| it.whole(item))?;
                }
            }
            Kind::Hash(entries) => {
                for (key, value) in entries.values() {
                    self.nested(|it| it.whole(key).and_then(|_| it.whole(value)))?;
                }
            }
            Kind::Regexp(pattern) => self.pay_for_bytes(pattern.source.len())?,
            Kind::Exception(_, None) => return lacking("the message of an exception"),
            Kind::Exception(_, Some(message)) => self.pay_for_bytes(message.len())?,
            kind @ (Kind::Enumerator(..) | Kind::Scope | Kind::Output | Kind::Match(_)) => {
                return lacking(format!("the text of a {}", kind.class()));
            }
            _ => {}
        }
        Ok(Whole(object))
    }

    pub fn hash_key(&mut self, object: &Object) -> Flow<HashKey> {
        let whole = self.whole(object)?;
        match object.kind() {
            Kind::Str(text) => Ok(HashKey::Str(text)),
            Kind::Sensitive(_) => lacking("a sensitive value as a key"),
            _ => Ok(HashKey::Inspected(whole.inspect())),
        }
    }

    /// Ruby's `==`.
    pub fn equal(&mut self, left: &Object, right: &Object) -> Flow<bool> {
        // A string equals nothing of another class, whatever its text.
        let classes = [left.known_class()?, right.known_class()?];
        match &classes {
            [Kind::Int(a), Kind::Int(b)] => return Ok(a == b),
            [a, b] if a.as_float().is_some() => return Ok(a.as_float() == b.as_float()),
            [a, b] if a.class() != b.class() => return Ok(false),
            _ => {}
        }
        let is_empty = |it: &Object| it.as_text().is_some_and(|text| text.is_empty());
        let is_filled =
            |it: &Object| it.as_opaque().is_some_and(|it| it.shape == super::Shape::FilledText);
        if (is_empty(left) && is_filled(right)) || (is_filled(left) && is_empty(right)) {
            return Ok(false);
        }
        match (left.known()?, right.known()?) {
            (Kind::Array(a), Kind::Array(b)) | (Kind::Sensitive(a), Kind::Sensitive(b)) => {
                self.all_equal(a.len() == b.len(), a.iter().zip(b.iter()))
            }
            (Kind::Hash(a), Kind::Hash(b)) => {
                self.spend(a.len())?;
                let has_same_keys = a.len() == b.len() && a.keys().all(|key| b.contains_key(key));
                self.all_equal(has_same_keys, a.iter().map(|(key, own)| (&own.1, &b[key].1)))
            }
            _ => Ok(self.hash_key(left)? == self.hash_key(right)?),
        }
    }

    fn all_equal<'o>(
        &mut self,
        have_same_shape: bool,
        pairs: impl Iterator<Item = (&'o Object, &'o Object)>,
    ) -> Flow<bool> {
        if !have_same_shape {
            return Ok(false);
        }
        for (left, right) in pairs {
            if !self.nested(|it| it.equal(left, right))? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Ruby's `<=>`, which has no answer for values of different classes.
    pub fn compare(&mut self, left: &Object, right: &Object) -> Flow<Option<Ordering>> {
        match (left.known()?, right.known()?) {
            (Kind::Int(a), Kind::Int(b)) => Ok(Some(a.cmp(&b))),
            (Kind::Str(a), Kind::Str(b)) | (Kind::Symbol(a), Kind::Symbol(b)) => {
                self.pay_for_bytes(a.len().min(b.len()))?;
                Ok(Some(a.cmp(&b)))
            }
            (Kind::Array(a), Kind::Array(b)) => {
                for (left, right) in a.iter().zip(b.iter()) {
                    let order = self.nested(|it| it.compare(left, right))?;
                    if order != Some(Ordering::Equal) {
                        return Ok(order);
                    }
                }
                Ok(Some(a.len().cmp(&b.len())))
            }
            (a, b) => match (a.as_float(), b.as_float()) {
                (Some(a), Some(b)) => Ok(a.partial_cmp(&b)),
                _ => Ok(self.equal(left, right)?.then_some(Ordering::Equal)),
            },
        }
    }
}

impl Whole<'_> {
    /// Ruby's `to_s`.
    pub fn text(self) -> String {
        match self.0.kind() {
            Kind::Nil => String::new(),
            Kind::Str(text) | Kind::Symbol(text) | Kind::Exception(_, Some(text)) => {
                text.to_string()
            }
            Kind::Regexp(pattern) => embedded(&pattern),
            Kind::Sensitive(_) => ruby::SENSITIVE_TEXT.to_owned(),
            _ => self.inspect(),
        }
    }

    pub fn inspect(self) -> String {
        match self.0.kind() {
            Kind::Bool(flag) => flag.to_string(),
            Kind::Int(number) => number.to_string(),
            Kind::Float(number) => ruby::float_to_s(number),
            Kind::Str(text) => ruby::inspect_string(&text),
            Kind::Symbol(name) if is_plain_symbol(&name) => format!(":{name}"),
            Kind::Symbol(name) => format!(":{}", ruby::inspect_string(&name)),
            Kind::Array(items) => {
                let items: Vec<_> = items.iter().map(|item| Whole(item).inspect()).collect();
                format!("[{}]", items.join(", "))
            }
            Kind::Hash(entries) => {
                let entry = |(key, value): &(Object, Object)| {
                    format!("{}=>{}", Whole(key).inspect(), Whole(value).inspect())
                };
                format!("{{{}}}", entries.values().map(entry).collect::<Vec<_>>().join(", "))
            }
            Kind::Range(Range { start, end, excludes_end }) => {
                let [start, end] = [start, end].map(|it| it.map(|it| it.to_string()));
                let dots = if excludes_end { "..." } else { ".." };
                format!("{}{dots}{}", start.unwrap_or_default(), end.unwrap_or_default())
            }
            Kind::Regexp(pattern) => pattern.to_string(),
            Kind::Constant(name) => name.to_string(),
            Kind::Exception(class, Some(message)) => format!("#<{class}: {message}>"),
            Kind::Sensitive(_) => ruby::SENSITIVE_INSPECTED.to_owned(),
            _ => "nil".to_owned(),
        }
    }

    /// Whether one array or hash stands in it twice, which YAML writes as an alias.
    pub fn repeats_a_collection(self) -> bool {
        let mut seen = std::collections::HashSet::new();
        let mut waiting = vec![self.0.clone()];
        while let Some(object) = waiting.pop() {
            match object.kind() {
                Kind::Array(items) => waiting.extend(items.iter().cloned()),
                Kind::Hash(entries) => waiting.extend(entries.values().map(|it| it.1.clone())),
                _ => continue,
            }
            if !seen.insert(object.address()) {
                return true;
            }
        }
        false
    }

    /// The value as plain data. `symbol` says what becomes of a symbol.
    pub fn data(self, symbol: fn(&str) -> Flow<Value>) -> Flow<Value> {
        Ok(match self.0.kind() {
            Kind::Nil => Value::new(crate::value::Kind::Null, Origin::BUILT_IN),
            Kind::Bool(flag) => flag.into(),
            Kind::Int(number) => Value::new(crate::value::Kind::Int(number), Origin::BUILT_IN),
            Kind::Float(number) => Value::new(crate::value::Kind::Float(number), Origin::BUILT_IN),
            Kind::Str(text) => text.into(),
            Kind::Symbol(name) => symbol(&name)?,
            Kind::Array(items) => {
                let items = items.iter().map(|item| Whole(item).data(symbol));
                Value::list(items.collect::<Flow<_>>()?, Origin::BUILT_IN)
            }
            Kind::Hash(entries) => {
                let mut map = Map::default();
                for (key, value) in entries.values() {
                    let Some(key) = Key::from_value(&Whole(key).data(symbol)?) else {
                        return lacking("a collection as a key of data");
                    };
                    map.insert(key, Whole(value).data(symbol)?);
                }
                Value::map(map, Origin::BUILT_IN)
            }
            other => return lacking(format!("a {} as data", other.class())),
        })
    }
}

fn is_plain_symbol(name: &str) -> bool {
    let word = name.strip_suffix(['?', '!', '=']).unwrap_or(name);
    word.starts_with(|letter: char| letter.is_alphabetic() || letter == '_')
        && word.chars().all(|letter| letter.is_alphanumeric() || letter == '_')
}

/// `Regexp#to_s`, by which one pattern stands inside another.
fn embedded(pattern: &Regexp) -> String {
    format!("(?-mix:{})", pattern.source)
}
