//! The values that manifests compute with. Beyond data, they may be types, references, regular
//! expressions or unknown; `convert` turns them into the `Value`s of all other rooms.

mod compare;
mod convert;
mod provenance;
pub mod secret;
mod show;
mod unknown;

use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::rc::Rc;
use std::sync::Arc;

use smallvec::SmallVec;

pub use provenance::{KeyLine, Parts, Provenance, Traced};
pub use secret::Secret;
pub use show::Style;
pub use unknown::{Flow, Stop, Unknown, fail, give_up};

use super::syntax::Number;
use super::types::Type;
use crate::ruby::Regexp;
use crate::value::{OrderedMap, Text};

pub type Entries = OrderedMap<Val, Val>;

/// The result of flattening, which mostly is one value.
pub type Flat = SmallVec<[Val; 1]>;

/// `==` on these is Ruby's `eql?`, by which keys and items are told apart. The language's own
/// `==` is `Val::equals`.
#[derive(Clone, Debug, Default)]
pub enum Val {
    #[default]
    Undef,
    Default,
    Bool(bool),
    Int(i64),
    Float(f64),
    Str(Text),
    Regex(Arc<Regexp>),
    Array(Rc<Measured<Vec<Val>>>),
    Hash(Rc<Measured<Entries>>),
    Type(Rc<Type>),
    Sensitive(Rc<Val>),
    Unknown(Rc<Unknown>),
    /// The number of a collector, as an arrow's operand.
    Collector(usize),
}

/// A collection, with what would otherwise take a walk through it to find out.
#[derive(Debug)]
pub struct Measured<T> {
    contents: T,
    measure: Measure,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Measure {
    /// About the bytes that it takes when written out, shared parts counting each time.
    pub weight: usize,
    pub depth: usize,
    pub has_unknown: bool,
}

/// What one item adds to a `Measure::weight`, besides its text.
pub const ITEM_WEIGHT: usize = 16;

impl Val {
    pub fn text(text: impl Into<Text>) -> Self {
        Self::Str(text.into())
    }

    pub fn array(items: Vec<Val>) -> Self {
        Self::Array(Rc::new(Measured { measure: Measure::around(&items), contents: items }))
    }

    pub fn hash(entries: Entries) -> Self {
        let measure = Measure::around(entries.iter().flat_map(|(key, value)| [key, value]));
        Self::Hash(Rc::new(Measured { measure, contents: entries }))
    }

    pub fn pair(first: Val, second: Val) -> Self {
        Self::array(vec![first, second])
    }

    pub fn count(count: usize) -> Self {
        Self::Int(count as i64)
    }

    pub fn measure(&self) -> Measure {
        let leaf = Measure { weight: ITEM_WEIGHT, ..Measure::default() };
        match self {
            Self::Array(items) => items.measure,
            Self::Hash(entries) => entries.measure,
            Self::Sensitive(inner) => Measure::around([&**inner]),
            Self::Str(text) => Measure { weight: ITEM_WEIGHT + text.len(), ..leaf },
            Self::Type(of_type) => of_type.measure(),
            Self::Unknown(unknown) => {
                let weight = unknown.secret().map_or(ITEM_WEIGHT, |secret| secret.weight);
                Measure { weight, has_unknown: true, ..leaf }
            }
            _ => leaf,
        }
    }

    /// Where the value lies in memory. Copies of a string or a collection share that, and so can be
    /// told from values that are merely equal. Numbers and the empty string have none.
    pub fn address(&self) -> Option<usize> {
        match self {
            Self::Str(text) if !text.is_empty() => Some(text.as_ptr().addr()),
            Self::Array(items) => Some(Rc::as_ptr(items).addr()),
            Self::Hash(entries) => Some(Rc::as_ptr(entries).addr()),
            Self::Sensitive(inner) => Some(Rc::as_ptr(inner).addr()),
            Self::Unknown(unknown) => Some(Rc::as_ptr(unknown).addr()),
            _ => None,
        }
    }

    /// Whether one value may be a copy of the other.
    pub fn is_same(&self, other: &Self) -> bool {
        self.address() == other.address() && (self.address().is_some() || self == other)
    }

    /// Whether this value is, or holds, an unknown that passes the test.
    pub fn any_unknown(&self, test: &impl Fn(&Unknown) -> bool) -> bool {
        match self {
            Self::Unknown(unknown) => test(unknown),
            _ => self.measure().has_unknown && self.children().any(|child| child.any_unknown(test)),
        }
    }

    /// Stops if this value itself is unknown.
    pub fn known(&self) -> Flow<&Self> {
        match self {
            Self::Unknown(unknown) => Err(Stop::Unknown(unknown.clone())),
            _ => Ok(self),
        }
    }

    /// Stops if anything in this value is unknown.
    pub fn wholly_known(&self) -> Flow<&Self> {
        if self.measure().has_unknown {
            self.known()?.children().try_for_each(|child| child.wholly_known().map(drop))?;
        }
        Ok(self)
    }

    /// The items of an array, the values of a hash, or what is sensitive.
    pub fn children(&self) -> impl Iterator<Item = &Val> {
        let inner = if let Self::Sensitive(inner) = self { Some(&**inner) } else { None };
        let values = self.as_hash().into_iter().flat_map(Entries::values);
        self.as_array().into_iter().flatten().chain(values).chain(inner)
    }

    pub fn is_true(&self) -> Flow<bool> {
        Ok(self.is_unknown_text() || !matches!(self.known()?, Self::Undef | Self::Bool(false)))
    }

    pub fn is_unknown_text(&self) -> bool {
        matches!(self, Self::Unknown(unknown) if unknown.is_text)
    }

    /// An unknown as one that is known to be a string.
    pub fn into_text(self) -> Self {
        if let Self::Unknown(unknown) = &self { unknown.text() } else { self }
    }

    pub fn is_undef(&self) -> bool {
        matches!(self, Self::Undef)
    }

    pub fn as_text(&self) -> Option<&Text> {
        match self {
            Self::Str(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_array(&self) -> Option<&[Val]> {
        match self {
            Self::Array(items) => Some(items),
            _ => None,
        }
    }

    pub fn as_hash(&self) -> Option<&Entries> {
        match self {
            Self::Hash(entries) => Some(entries),
            _ => None,
        }
    }

    pub fn as_type(&self) -> Option<&Rc<Type>> {
        match self {
            Self::Type(of_type) => Some(of_type),
            _ => None,
        }
    }

    pub fn as_float(&self) -> Option<f64> {
        match self {
            Self::Int(number) => Some(*number as f64),
            Self::Float(number) => Some(*number),
            _ => None,
        }
    }

    /// A number, or a string that spells one.
    pub fn to_number(&self) -> Flow<Number> {
        let number = match self.known()? {
            Self::Int(number) => Some(Number::Int(*number)),
            Self::Float(number) => Some(Number::Float(*number)),
            Self::Str(text) => super::syntax::number(text),
            _ => None,
        };
        number.map_or_else(|| fail(format!("{} is no number", self.describe())), Ok)
    }

    /// What is inside, if this is sensitive.
    pub fn unwrapped(&self) -> &Self {
        match self {
            Self::Sensitive(inner) => inner,
            _ => self,
        }
    }

    /// An array's items, or else the value alone.
    pub fn items(&self) -> &[Val] {
        self.as_array().unwrap_or(std::slice::from_ref(self))
    }

    /// The items of arrays of any depth, or else the value alone.
    pub fn flattened(&self) -> Flat {
        flatten(std::slice::from_ref(self))
    }

    /// A hash's entries as arrays of two, an array's items, or else the value alone.
    pub fn unfolded(&self) -> Vec<Val> {
        match self {
            Self::Hash(entries) => {
                entries.iter().map(|(key, value)| Self::pair(key.clone(), value.clone())).collect()
            }
            _ => self.items().to_vec(),
        }
    }

    pub fn get(&self, key: &str) -> Option<&Val> {
        self.as_hash()?.get(&Self::text(key))
    }
}

pub fn flatten(values: &[Val]) -> Flat {
    let mut flat = Flat::with_capacity(values.len());
    for value in values {
        match value {
            Val::Array(items) => flat.extend(flatten(items)),
            _ => flat.push(value.clone()),
        }
    }
    flat
}

/// A hash from `[[key, value], ...]` or from `[key, value, ...]`.
pub fn pair_up(items: &[Val]) -> Flow<Entries> {
    let are_pairs = items.iter().all(|item| item.as_array().is_some());
    let pairs: Vec<&[Val]> =
        if are_pairs { items.iter().map(Val::items).collect() } else { items.chunks(2).collect() };
    let entry = |pair: &[Val]| match pair {
        [key, value] => Ok((key.wholly_known()?.clone(), value.clone())),
        _ => items
            .iter()
            .try_for_each(|it| it.known().map(drop))
            .and(fail("a hash needs a value for each key")),
    };
    pairs.into_iter().map(entry).collect()
}

impl Measure {
    fn around<'a>(values: impl IntoIterator<Item = &'a Val>) -> Self {
        Self::enclosing(values.into_iter().map(Val::measure))
    }

    pub fn enclosing(parts: impl IntoIterator<Item = Measure>) -> Self {
        parts.into_iter().fold(
            Self { weight: ITEM_WEIGHT, depth: 1, ..Self::default() },
            |sum, part| Self {
                weight: sum.weight.saturating_add(part.weight),
                depth: sum.depth.max(part.depth + 1),
                has_unknown: sum.has_unknown || part.has_unknown,
            },
        )
    }
}

impl<T> Deref for Measured<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.contents
    }
}

impl PartialEq for Val {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Undef, Self::Undef) | (Self::Default, Self::Default) => true,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Int(a), Self::Int(b)) => a == b,
            (Self::Float(a), Self::Float(b)) => a.to_bits() == b.to_bits(),
            (Self::Str(a), Self::Str(b)) => a == b,
            (Self::Regex(a), Self::Regex(b)) => a == b,
            (Self::Array(a), Self::Array(b)) => a.contents == b.contents,
            (Self::Hash(a), Self::Hash(b)) => a.contents == b.contents,
            (Self::Type(a), Self::Type(b)) => a == b,
            (Self::Sensitive(a), Self::Sensitive(b)) => a == b,
            (Self::Unknown(a), Self::Unknown(b)) => Rc::ptr_eq(a, b),
            (Self::Collector(a), Self::Collector(b)) => a == b,
            _ => false,
        }
    }
}

impl Eq for Val {}

impl Hash for Val {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Int(number) => number.hash(state),
            Self::Float(number) => number.to_bits().hash(state),
            Self::Str(text) => text.hash(state),
            Self::Array(items) => items.contents.hash(state),
            Self::Type(of_type) => match &**of_type {
                Type::Reference(reference) => reference.hash(state),
                other => other.to_string().hash(state),
            },
            other => other.measure().weight.hash(state),
        }
    }
}

impl From<bool> for Val {
    fn from(flag: bool) -> Self {
        Self::Bool(flag)
    }
}

impl From<Number> for Val {
    fn from(number: Number) -> Self {
        match number {
            Number::Int(number) => Self::Int(number),
            Number::Float(number) => Self::Float(number),
        }
    }
}

impl From<Flat> for Val {
    fn from(items: Flat) -> Self {
        Self::array(items.into_vec())
    }
}

impl From<Type> for Val {
    fn from(of_type: Type) -> Self {
        Self::Type(Rc::new(of_type))
    }
}

impl FromIterator<Val> for Val {
    fn from_iter<I: IntoIterator<Item = Val>>(items: I) -> Self {
        Self::array(items.into_iter().collect())
    }
}

impl FromIterator<(Val, Val)> for Val {
    fn from_iter<I: IntoIterator<Item = (Val, Val)>>(entries: I) -> Self {
        Self::hash(entries.into_iter().collect())
    }
}
