//! A value while a template runs: one of Python's, or one that is unknown, secret or not yet
//! fetched.

use std::rc::Rc;

use super::collections::Shape;
use super::output::Printed;
use super::provenance::Traced;
use super::run::Callable;
use super::stdlib::{PYTHON_QUOTING, write_str};
use super::undefined::Missing;
use super::{Dict, Error, Lazy, List, Output, Result, budget, secrecy};
use crate::python::Scalar;
use crate::value::{Key, Origin, Text, Value};

/// Why an integer is unknown although Python has it.
pub(super) const HUGE_INTEGER: &str = "integers of more than 127 bits are not supported";

/// A value in a running template.
///
/// Match on what [`Object::open`] gives, never on an object as it comes: it may be wrapped as a
/// secret, or not yet be fetched. "An opened object" is such a result of `open`.
#[derive(Clone)]
pub enum Object {
    None,
    Bool(bool),
    Int(i128),
    Float(f64),
    Str(Text),
    /// A date or a time, as ISO 8601.
    Time(Text),
    /// A list or a tuple.
    List(List),
    Dict(Dict),
    /// A `namespace()`, a loop or the like: it has attributes, and is no dictionary.
    Namespace(Dict),
    /// One of the host's functions, by name.
    Function(Text),
    Callable(Rc<Callable>),
    Undefined(Rc<Missing>),
    // `open` never gives any of the rest.
    Unknown(Text),
    Encrypted,
    Secret(Rc<Object>),
    Lazy(Rc<Lazy>),
    /// A string that knows where its parts came from.
    Printed(Rc<Printed>),
    /// A value that knows which keys of the data it stands for.
    Traced(Rc<Traced>),
}

impl Object {
    pub fn tuple(items: Vec<Object>) -> Self {
        Self::List(List::new(Shape::Tuple, items))
    }

    pub fn into_secret(self) -> Self {
        match self {
            Self::Secret(_) | Self::Unknown(_) | Self::Encrypted => self,
            _ => Self::Secret(Rc::new(self)),
        }
    }

    /// The Python value inside. Looking at a secret makes the expression that is being evaluated a
    /// secret. An unknown is an error to pass up, and so is something undefined where the host does
    /// not allow that.
    pub fn open(&self) -> Result<&Object> {
        let (object, is_secret) = self.peek()?;
        if is_secret {
            secrecy::note_secret();
        }
        match object {
            Self::Undefined(missing) if !missing.is_lenient => Err(missing.error()),
            _ => Ok(object),
        }
    }

    /// The Python value inside and whether it is a secret, for code that keeps track of secrets
    /// itself.
    pub fn peek(&self) -> Result<(&Object, bool)> {
        match self {
            Self::Unknown(reason) => Err(Error::Unknown(reason.clone())),
            Self::Encrypted => Err(Error::Encrypted),
            Self::Secret(inner) => Ok((inner.peek()?.0, true)),
            Self::Printed(printed) => printed.string.peek(),
            Self::Traced(traced) => traced.value.peek(),
            Self::Lazy(lazy) => match lazy.contents.get() {
                Some(contents) => contents.as_ref().map_err(Error::clone)?.peek(),
                None => Err(Error::Pending(lazy.clone())),
            },
            Self::List(list) => Ok((self, list.taint().is_secret()?)),
            Self::Dict(dict) | Self::Namespace(dict) => Ok((self, dict.taint().is_secret()?)),
            _ => Ok((self, false)),
        }
    }

    /// Whether the value is undefined. That a secret or an encrypted value exists is no secret.
    pub fn is_undefined(&self) -> Result<bool> {
        match self.peek() {
            Ok((object, _)) => Ok(matches!(object, Self::Undefined(_))),
            Err(Error::Encrypted) => Ok(false),
            Err(Error::Pending(lazy)) if lazy.is_dictionary => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// Fails if using the value is known to fail. It fetches nothing, and looks at no secret.
    pub fn is_defined_or_fail(&self) -> Result<()> {
        match self.peek() {
            Ok((Self::Undefined(missing), _)) if !missing.is_lenient => Err(missing.error()),
            Err(error @ (Error::Failed(_) | Error::Undefined(_))) => Err(error),
            _ => Ok(()),
        }
    }

    /// The members of an opened collection. A collection that is still just the data that it was
    /// made from gives none, since nothing lazy or undefined can be in it.
    pub fn changeable_members(&self) -> Vec<Object> {
        match self {
            Self::List(list) if list.base().is_none() => list.to_vec(),
            Self::Dict(dict) if !dict.is_untouched() => {
                dict.entries().into_iter().map(|(_, value)| value).collect()
            }
            _ => Vec::new(),
        }
    }

    /// Whether the value is `None`. That a secret or an encrypted value is not `None` is no secret.
    pub fn is_none(&self) -> Result<bool> {
        match self.peek() {
            Ok((Self::None | Self::Undefined(_), _)) => Ok(matches!(self.open()?, Self::None)),
            Ok(_) | Err(Error::Encrypted) => Ok(false),
            Err(error) => Err(error),
        }
    }

    pub fn is_true(&self) -> Result<bool> {
        Ok(match self.open()? {
            Self::Undefined(_) => false,
            Self::List(list) => !list.is_empty(),
            Self::Dict(dict) => !dict.is_empty(),
            other => other.as_scalar().is_none_or(Scalar::is_true),
        })
    }

    /// An opened object as one of Python's simple values, if it is one.
    pub(super) fn as_scalar(&self) -> Option<Scalar<'_>> {
        Some(match self {
            Self::None => Scalar::None,
            Self::Bool(flag) => Scalar::Bool(*flag),
            Self::Int(number) => Scalar::Int(*number),
            Self::Float(number) => Scalar::Float(*number),
            Self::Str(text) => Scalar::Str(text),
            Self::Time(text) => Scalar::Time(text),
            _ => return None,
        })
    }

    /// Python's `str` of anything.
    pub fn text(&self) -> Result<Text> {
        match self.open()? {
            Self::Str(text) => Ok(text.clone()),
            other => Output::of(|out| write_str(other, PYTHON_QUOTING, out))?.plain_text(),
        }
    }

    /// The text of what must be a string.
    pub fn str(&self) -> Result<&str> {
        match self.open()? {
            Self::Str(text) => Ok(text),
            other => Err(other.is_not("a string")),
        }
    }

    pub fn int(&self) -> Result<i128> {
        match self.open()? {
            Self::Int(number) => Ok(*number),
            Self::Bool(flag) => Ok((*flag).into()),
            other => Err(other.is_not("an integer")),
        }
    }

    /// Any number, as a float.
    pub fn float(&self) -> Result<f64> {
        match self.open()? {
            Self::Float(number) => Ok(*number),
            number @ (Self::Int(_) | Self::Bool(_)) => Ok(number.int()? as f64),
            other => Err(other.is_not("a number")),
        }
    }

    pub fn list(&self) -> Result<&List> {
        match self.open()? {
            Self::List(list) => Ok(list),
            other => Err(other.is_not("a list")),
        }
    }

    pub fn dict(&self) -> Result<&Dict> {
        match self.open()? {
            Self::Dict(dict) => Ok(dict),
            other => Err(other.is_not("a dictionary")),
        }
    }

    /// What a loop over the value visits: a list's items, a dictionary's keys or a string's
    /// letters.
    pub fn items(&self) -> Result<Vec<Object>> {
        let items = match self.open()? {
            Self::List(list) => list.to_vec(),
            Self::Dict(dict) => dict.keys().iter().map(Self::from).collect(),
            Self::Str(text) => {
                budget::reserve(text.len() * 2 * size_of::<Self>())?;
                text.chars().map(|letter| letter.to_string().into()).collect()
            }
            Self::Undefined(_) => Vec::new(),
            other => return Err(other.is_not("a list, a dictionary or a string")),
        };
        budget::steps(items.len())?;
        Ok(items)
    }

    pub fn length(&self) -> Result<usize> {
        match self.open()? {
            Self::List(list) => Ok(list.len()),
            Self::Dict(dict) => Ok(dict.len()),
            Self::Str(text) => budget::steps(text.len() / 256).map(|()| text.chars().count()),
            Self::Undefined(_) => Ok(0),
            other => Err(other.is_not("something with a length")),
        }
    }

    /// The value as a key of a dictionary.
    pub fn key(&self) -> Result<Key> {
        match self.open()? {
            Self::Str(text) => Ok(Key::Str(text.clone())),
            Self::List(list) if list.is_tuple() => {
                Err(Error::unknown("a tuple as a dictionary's key is not supported"))
            }
            other => other
                .scalar_kind()
                .and_then(|kind| Key::from_value(&Value::new(kind, Origin::BUILT_IN)))
                .ok_or_else(|| other.is_not("a key")),
        }
    }

    /// The error for an opened object of the wrong type.
    pub fn is_not(&self, expected: &str) -> Error {
        match self {
            Self::Undefined(missing) => missing.error(),
            _ => Error::new(format!("expected {expected}, found {}", self.type_name())),
        }
    }

    /// Python's name for the type of an opened object.
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::None => "NoneType",
            Self::Bool(_) => "bool",
            Self::Int(_) => "int",
            Self::Float(_) => "float",
            Self::Str(_) => "str",
            Self::Time(text) if text.contains('T') => "datetime",
            Self::Time(_) => "date",
            Self::List(list) if list.is_tuple() => "tuple",
            Self::List(list) if list.is_range() => "range",
            Self::List(_) => "list",
            Self::Dict(_) => "dict",
            Self::Function(_) | Self::Callable(_) => "function",
            Self::Undefined(_) => "Undefined",
            _ => "object",
        }
    }
}
