//! A value while a template runs: one of Python's, or one that is unknown, secret or not yet fetched.

use std::cell::OnceCell;
use std::fmt;
use std::rc::Rc;

use super::collections::Shape;
use super::run::Callable;
use super::stdlib::{PYTHON_QUOTING, write_str};
use super::{Dict, Error, List, Output, Result, Undefined, ambient};
use crate::diagnostic::{Diagnostic, DiagnosticKind};
use crate::python::Scalar;
use crate::value::{Key, Kind, Map, Origin, Text, Value};

/// Match on what [`Object::open`] gives, never on an object as it comes.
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
    /// Text that knows where its parts came from, and the string that it is otherwise.
    Printed(Rc<(Output, Object)>),
}

pub struct Missing {
    cause: Diagnostic,
    /// It prints as nothing, is false and is empty.
    is_lenient: bool,
}

/// Something of the host's that is fetched when it is needed. The fields are the host's to use.
pub struct Lazy {
    /// As messages call it.
    pub name: Text,
    pub id: usize,
    is_dictionary: bool,
    pub(super) contents: OnceCell<Result<Object>>,
}

impl Object {
    /// `message` says what is missing: "port is undefined".
    pub fn undefined(message: impl Into<String>) -> Self {
        Self::undefined_by(Diagnostic::new(message).with_kind(DiagnosticKind::Undefined))
    }

    pub fn undefined_by(cause: Diagnostic) -> Self {
        Self::Undefined(Rc::new(Missing {
            cause,
            is_lenient: ambient::undefined() == Undefined::Lenient,
        }))
    }

    /// What `a if false` gives, however strict the host is.
    pub(super) fn nothing() -> Self {
        let cause = Diagnostic::new("an inline if is false and has no else")
            .with_kind(DiagnosticKind::Undefined);
        Self::Undefined(Rc::new(Missing { cause, is_lenient: true }))
    }

    pub fn lazy(name: impl Into<Text>, id: usize) -> Self {
        Self::Lazy(Rc::new(Lazy {
            name: name.into(),
            id,
            is_dictionary: false,
            contents: OnceCell::new(),
        }))
    }

    /// Unlike any other lazy value, it is known to be defined without being fetched.
    pub fn lazy_dictionary(name: impl Into<Text>, id: usize) -> Self {
        Self::Lazy(Rc::new(Lazy {
            name: name.into(),
            id,
            is_dictionary: true,
            contents: OnceCell::new(),
        }))
    }

    /// It fails as soon as it is used, and not before. Its `id` is the largest.
    pub fn failed(error: Error) -> Self {
        Self::Lazy(Rc::new(Lazy {
            name: Text::new(),
            id: usize::MAX,
            is_dictionary: false,
            contents: Err(error).into(),
        }))
    }

    pub fn tuple(items: Vec<Object>) -> Self {
        Self::List(List::new(Shape::Tuple, items))
    }

    pub fn into_secret(self) -> Self {
        match self {
            Self::Secret(_) | Self::Unknown(_) | Self::Encrypted => self,
            _ => Self::Secret(Rc::new(self)),
        }
    }

    /// The Python value. Looking at a secret makes the expression in hand a secret; an unknown, or
    /// something undefined where that is not allowed, is an error to pass up.
    pub fn open(&self) -> Result<&Object> {
        let (object, is_secret) = self.peek()?;
        if is_secret {
            ambient::note_secret();
        }
        match object {
            Self::Undefined(missing) if !missing.is_lenient => Err(missing.error()),
            _ => Ok(object),
        }
    }

    /// What is inside, and whether it is a secret, for code that keeps track of that itself.
    pub fn peek(&self) -> Result<(&Object, bool)> {
        match self {
            Self::Unknown(reason) => Err(Error::Unknown(reason.clone())),
            Self::Encrypted => Err(Error::Encrypted),
            Self::Secret(inner) => Ok((inner.peek()?.0, true)),
            Self::Printed(printed) => printed.1.peek(),
            Self::Lazy(lazy) => match lazy.contents.get() {
                Some(contents) => contents.as_ref().map_err(Error::clone)?.peek(),
                None => Err(Error::Pending(lazy.clone())),
            },
            Self::List(list) => Ok((self, list.taint().is_secret()?)),
            Self::Dict(dict) | Self::Namespace(dict) => Ok((self, dict.taint().is_secret()?)),
            _ => Ok((self, false)),
        }
    }

    /// That a secret or an encrypted value exists is no secret.
    pub fn is_undefined(&self) -> Result<bool> {
        match self.peek() {
            Ok((object, _)) => Ok(matches!(object, Self::Undefined(_))),
            Err(Error::Encrypted) => Ok(false),
            Err(Error::Pending(lazy)) if lazy.is_dictionary => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// Fails if using it is known to. It fetches nothing, and looks at no secret.
    pub fn is_defined_or_fail(&self) -> Result<()> {
        match self.peek() {
            Ok((Self::Undefined(missing), _)) if !missing.is_lenient => Err(missing.error()),
            Err(error @ (Error::Failed(_) | Error::Undefined(_))) => Err(error),
            _ => Ok(()),
        }
    }

    /// The members of an opened collection, unless it still is just the data that it was made from.
    pub fn changeable_members(&self) -> Vec<Object> {
        match self {
            Self::List(list) if list.base().is_none() => list.to_vec(),
            Self::Dict(dict) if !dict.is_untouched() => {
                dict.entries().into_iter().map(|(_, value)| value).collect()
            }
            _ => Vec::new(),
        }
    }

    /// That a secret or an encrypted value is not null is no secret.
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

    /// What a loop over it visits: items, keys or letters.
    pub fn items(&self) -> Result<Vec<Object>> {
        let items = match self.open()? {
            Self::List(list) => list.to_vec(),
            Self::Dict(dict) => dict.keys().iter().map(Self::from).collect(),
            Self::Str(text) => {
                ambient::reserve(text.len() * 2 * size_of::<Self>())?;
                text.chars().map(|letter| letter.to_string().into()).collect()
            }
            Self::Undefined(_) => Vec::new(),
            other => return Err(other.is_not("a list, a dictionary or a string")),
        };
        ambient::steps(items.len())?;
        Ok(items)
    }

    pub fn length(&self) -> Result<usize> {
        match self.open()? {
            Self::List(list) => Ok(list.len()),
            Self::Dict(dict) => Ok(dict.len()),
            Self::Str(text) => ambient::steps(text.len() / 256).map(|()| text.chars().count()),
            Self::Undefined(_) => Ok(0),
            other => Err(other.is_not("something with a length")),
        }
    }

    /// As a key of a dictionary.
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

    /// As data, all of it at `origin`. Unknown and secret parts stay that; tuples become lists.
    pub fn to_value(&self, origin: Origin) -> Result<Value> {
        ambient::count_bytes(size_of::<Value>());
        let (object, is_secret) = match self.peek() {
            Err(Error::Unknown(reason)) => return Ok(Value::unknown(reason, origin)),
            Err(Error::Encrypted) => return Ok(Value::new(Kind::Encrypted(Text::new()), origin)),
            other => other?,
        };
        let value = ambient::nested(|| match object {
            Self::List(list) => Ok(Value::list(
                list.to_vec().iter().map(|item| item.to_value(origin)).collect::<Result<_>>()?,
                origin,
            )),
            Self::Dict(dict) => {
                let entries = dict
                    .entries()
                    .into_iter()
                    .map(|(key, value)| Ok((key, value.to_value(origin)?)));
                Ok(Value::map(entries.collect::<Result<Map>>()?, origin))
            }
            Self::Undefined(missing) if missing.is_lenient => Ok(Value::text("", origin)),
            other => other
                .scalar_kind()
                .map(|kind| Value::new(kind, origin))
                .ok_or_else(|| other.is_not("data")),
        });
        if is_secret {
            value.map(Value::into_secret).map_err(Error::without_secrets)
        } else {
            value
        }
    }

    fn scalar_kind(&self) -> Option<Kind> {
        Some(match self {
            Self::None => Kind::Null,
            Self::Bool(flag) => Kind::Bool(*flag),
            Self::Int(number) => i64::try_from(*number)
                .map_or_else(|_| Kind::BigInt(number.to_string().into()), Kind::Int),
            Self::Float(number) => Kind::Float(*number),
            Self::Str(text) => Kind::Str(text.clone()),
            Self::Time(text) => Kind::Time(text.clone()),
            _ => return None,
        })
    }
}

impl Missing {
    pub fn error(&self) -> Error {
        Error::Undefined(Box::new(self.cause.clone()))
    }
}

impl fmt::Debug for Lazy {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.name)
    }
}

pub(super) const HUGE_INTEGER: &str = "integers of more than 127 bits are not supported";

/// Costs the same for any size: members are converted when they are used.
impl From<&Value> for Object {
    fn from(value: &Value) -> Self {
        match &value.kind {
            Kind::Null => Self::None,
            Kind::Bool(flag) => Self::Bool(*flag),
            Kind::Int(number) => Self::Int((*number).into()),
            Kind::BigInt(digits) => {
                digits.parse().map_or_else(|_| Self::Unknown(HUGE_INTEGER.into()), Self::Int)
            }
            Kind::Float(number) => Self::Float(*number),
            Kind::Str(text) => Self::Str(text.clone()),
            Kind::Time(text) => Self::Time(text.clone()),
            Kind::List(items) => Self::List(List::over(items.clone())),
            Kind::Map(map) => Self::Dict(Dict::over(map.clone())),
            Kind::Unknown(reason) => Self::Unknown(reason.clone()),
            Kind::Encrypted(_) => Self::Encrypted,
            Kind::Secret(inner) => Self::from(&**inner).into_secret(),
        }
    }
}

impl From<&Key> for Object {
    fn from(key: &Key) -> Self {
        Self::from(&key.to_value(Origin::BUILT_IN))
    }
}

impl From<&str> for Object {
    fn from(text: &str) -> Self {
        ambient::count_bytes(text.len());
        Self::Str(text.into())
    }
}

impl From<String> for Object {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl From<Text> for Object {
    fn from(text: Text) -> Self {
        Self::Str(text)
    }
}

impl From<bool> for Object {
    fn from(flag: bool) -> Self {
        Self::Bool(flag)
    }
}

impl From<usize> for Object {
    fn from(number: usize) -> Self {
        Self::Int(number as i128)
    }
}

impl From<f64> for Object {
    fn from(number: f64) -> Self {
        Self::Float(number)
    }
}

impl From<Vec<Object>> for Object {
    fn from(items: Vec<Object>) -> Self {
        Self::List(List::new(Shape::List, items))
    }
}

impl From<Dict> for Object {
    fn from(dict: Dict) -> Self {
        Self::Dict(dict)
    }
}

impl<T: Into<Object>> From<Option<T>> for Object {
    fn from(option: Option<T>) -> Self {
        option.map_or(Self::None, Into::into)
    }
}

/// Collects a list.
impl<T: Into<Object>> FromIterator<T> for Object {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        items.into_iter().map(Into::into).collect::<Vec<_>>().into()
    }
}
