//! One call's receiver, arguments and block, read by position and class.

use std::ops;
use std::rc::Rc;

use crate::erb::eval::{Block, Evaluator};
use crate::erb::object::{Entries, Kind, Object, Range};
use crate::erb::stop::{Flow, lacking, raise};
use crate::value::Text;

#[derive(Clone)]
pub struct Args<'a> {
    pub name: &'a str,
    /// Nil for a call without one.
    pub receiver: Object,
    pub values: Vec<Object>,
    pub block: Option<&'a Block<'a>>,
}

impl Args<'_> {
    /// Nil if it is not given.
    pub fn get(&self, index: usize) -> Object {
        self.values.get(index).cloned().into()
    }

    /// The stop for an argument of another class than the method is provided for. Ruby converts
    /// some classes to others, but none of those that data is made of.
    pub fn wrong<T>(&self, index: usize, wanted: &str) -> Flow<T> {
        let given = self.get(index).known()?;
        match given {
            Kind::Nil
            | Kind::Bool(_)
            | Kind::Int(_)
            | Kind::Str(_)
            | Kind::Array(_)
            | Kind::Hash(_) => {
                raise("TypeError", format!("{} takes {wanted}, not {}", self.name, given.class()))
            }
            _ => lacking(format!("{} with a {}", self.name, given.class())),
        }
    }

    pub fn text(&self, index: usize) -> Flow<Text> {
        self.get(index).as_text().map_or_else(|| self.wrong(index, "a string"), Ok)
    }

    pub fn text_or(&self, index: usize, default: &str) -> Flow<Text> {
        if self.get(index).is_nil() { Ok(default.into()) } else { self.text(index) }
    }

    /// A string or a symbol.
    pub fn word(&self, index: usize) -> Flow<Text> {
        if let Kind::Symbol(name) = self.get(index).kind() { Ok(name) } else { self.text(index) }
    }

    pub fn int(&self, index: usize) -> Flow<i64> {
        match self.get(index).kind() {
            Kind::Int(number) => Ok(number),
            _ => self.wrong(index, "an integer"),
        }
    }

    pub fn int_or(&self, index: usize, default: i64) -> Flow<i64> {
        if index < self.values.len() { self.int(index) } else { Ok(default) }
    }

    pub fn size(&self, index: usize) -> Flow<usize> {
        usize::try_from(self.int(index)?)
            .or_else(|_| raise("ArgumentError", format!("{} takes no negative size", self.name)))
    }

    /// An array, for whose items the call pays.
    pub fn array(&self, evaluator: &mut Evaluator, index: usize) -> Flow<Rc<Vec<Object>>> {
        let items = self.get(index).as_array().map_or_else(|| self.wrong(index, "an array"), Ok)?;
        evaluator.spend(items.len())?;
        Ok(items)
    }

    /// The receiver's text, for which the call pays.
    pub fn own_text(&self, evaluator: &mut Evaluator) -> Flow<Text> {
        let (Kind::Str(text) | Kind::Symbol(text)) = self.receiver.known()? else {
            return lacking(format!("{} of what is no string", self.name));
        };
        evaluator.pay_for_bytes(text.len())?;
        Ok(text)
    }

    /// The items of a receiver that is an array.
    pub fn own_array(&self) -> Rc<Vec<Object>> {
        self.receiver.as_array().unwrap_or_default()
    }

    /// The entries of a receiver that is a hash.
    pub fn own_hash(&self) -> Rc<Entries> {
        if let Kind::Hash(entries) = self.receiver.kind() { entries } else { Rc::default() }
    }

    pub fn yield_all(&self, evaluator: &mut Evaluator, values: &[Object]) -> Flow<Object> {
        match self.block {
            Some(block) => evaluator.yield_to(block, values),
            None => Ok(values.first().cloned().into()),
        }
    }

    /// What the block makes of a value. Without a block, that is the value itself.
    pub fn yield_one(&self, evaluator: &mut Evaluator, value: &Object) -> Flow<Object> {
        self.yield_all(evaluator, std::slice::from_ref(value))
    }

    /// The part of a string or an array that a range, or a start and a count, selects.
    pub fn span(&self, length: usize) -> Flow<Option<ops::Range<usize>>> {
        let length = length as i64;
        let from_start = |index: i64| if index < 0 { index + length } else { index };
        let (start, end) = match self.get(0).kind() {
            Kind::Range(Range { start, end, excludes_end }) if self.values.len() == 1 => {
                let after = |end| from_start(end).saturating_add(i64::from(!excludes_end));
                (from_start(start.unwrap_or(0)), end.map_or(length, after))
            }
            _ => {
                let start = from_start(self.int(0)?);
                let count = self.int_or(1, 1)?;
                if count < 0 {
                    return Ok(None);
                }
                (start, start.saturating_add(count))
            }
        };
        Ok((0..=length).contains(&start).then(|| start as usize..end.clamp(start, length) as usize))
    }
}

/// The position that an index means, where a negative one counts from the end.
pub fn position(index: i64, length: usize) -> Option<usize> {
    let index = if index < 0 { index + length as i64 } else { index };
    usize::try_from(index).ok().filter(|index| *index < length)
}
