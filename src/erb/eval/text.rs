//! Turning values into strings, joining and printing them. Opaque values pass through all of this,
//! so that the text around a secret or an unknown stays known.

use super::Evaluator;
use crate::erb::methods;
use crate::erb::object::{Cause, Keys, Kind, Object, Shape};
use crate::erb::stop::Flow;
use crate::value::{Origin, Text};

impl Evaluator<'_> {
    /// Ruby's `to_s`: a string, or an opaque value.
    pub fn text_of(&mut self, value: &Object) -> Flow<Object> {
        let text = match value.kind() {
            Kind::Str(_) => return Ok(value.clone()),
            Kind::Opaque(opaque) if matches!(opaque.shape, Shape::Text | Shape::FilledText) => {
                return Ok(value.clone());
            }
            // The host knows best how to print a value of its own.
            Kind::Opaque(_) => {
                return Ok(Object::opaque(Cause::Joined(vec![value.clone()]), Shape::Text));
            }
            Kind::Int(number) => Object::text(itoa::Buffer::new().format(number)),
            Kind::Match(_) => return methods::capture(value, 0),
            _ => match self.whole(value) {
                Ok(whole) => Object::text(whole.text()),
                Err(stop) => return self.as_unknown(stop),
            },
        };
        Ok(text.with_keys(self.keys_of(std::slice::from_ref(value))?))
    }

    /// Joins strings and opaque values.
    pub fn joined(&mut self, texts: &[Object]) -> Flow<Object> {
        let parts: Vec<Object> = texts.iter().flat_map(parts_of).collect();
        self.spend(parts.len())?;
        let known: Vec<_> = parts.iter().filter_map(Object::as_text).collect();
        self.pay_for_bytes(known.iter().map(Text::len).sum())?;
        if known.len() == parts.len() {
            let text: String = known.iter().map(Text::as_str).collect();
            return Ok(Object::text(text).with_keys(self.keys_of(texts)?));
        }
        let is_filled = known.iter().any(|text| !text.is_empty())
            || parts.iter().filter_map(Object::as_opaque).any(|it| it.shape == Shape::FilledText);
        // A part that is changed in place later must not change the whole.
        let copy = |part: Object| Object::new(part.kind()).with_keys(part.keys);
        let cause = Cause::Joined(parts.into_iter().map(copy).collect());
        Ok(Object::opaque(cause, if is_filled { Shape::FilledText } else { Shape::Text }))
    }

    pub fn print(&mut self, value: &Object, at: Origin) -> Flow<()> {
        let text = self.text_of(value)?;
        let opaque = text.as_opaque();
        let parts = match opaque.as_deref().map(|opaque| &opaque.cause) {
            Some(Cause::Joined(parts)) => parts.as_slice(),
            _ => std::slice::from_ref(&text),
        };
        for part in parts {
            self.spend(1)?;
            self.pay_for_output(part.as_text().map_or(0, |text| text.len()))?;
            self.host.print(part, at)?;
        }
        Ok(())
    }

    /// The keys that these values are made from. A collection without any has those of its parts.
    pub fn keys_of(&mut self, values: &[Object]) -> Flow<Keys> {
        if !self.host.follows_keys() {
            return Ok(None);
        }
        let mut keys = indexmap::IndexSet::new();
        for value in values {
            let own = match (&value.keys, value.kind()) {
                (None, Kind::Array(items)) => self.nested(|it| it.keys_of(&items))?,
                (None, Kind::Hash(entries)) => {
                    let values: Vec<_> = entries.values().map(|entry| entry.1.clone()).collect();
                    self.nested(|it| it.keys_of(&values))?
                }
                (own, _) => own.clone(),
            };
            keys.extend(own.iter().flat_map(|own| own.iter().cloned()));
        }
        self.spend((values.len() + keys.len()) / 8)?;
        Ok((!keys.is_empty()).then(|| keys.into_iter().collect()))
    }
}

fn parts_of(text: &Object) -> Vec<Object> {
    match text.as_opaque().as_deref().map(|opaque| &opaque.cause) {
        Some(Cause::Joined(parts)) => parts.clone(),
        _ => vec![text.clone()],
    }
}
