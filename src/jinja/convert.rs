//! Conversions between a template's objects and whowins's data, and from Rust's own types.

use super::collections::Shape;
use super::object::HUGE_INTEGER;
use super::{Dict, Error, List, Object, Result, budget};
use crate::value::{Key, Kind, Map, Origin, Text, Value};

impl Object {
    /// The object as data, at `origin` but for the parts that know where they are written. Its
    /// unknown and secret parts stay unknown and secret, and its tuples become lists.
    pub fn to_value(&self, origin: Origin) -> Result<Value> {
        budget::count_bytes(size_of::<Value>());
        let origin = self.written_at().unwrap_or(origin);
        let (object, is_secret) = match self.peek() {
            Err(Error::Unknown(reason)) => return Ok(Value::unknown(reason, origin)),
            Err(Error::Encrypted) => return Ok(Value::new(Kind::Encrypted(Text::new()), origin)),
            other => other?,
        };
        let value = budget::nested(|| object.opened_to_value(origin));
        if is_secret {
            value.map(Value::into_secret).map_err(Error::without_secrets)
        } else {
            value
        }
    }

    fn opened_to_value(&self, origin: Origin) -> Result<Value> {
        match self {
            Self::List(list) => {
                let items = list.to_vec().into_iter().map(|item| item.to_value(origin));
                Ok(Value::list(items.collect::<Result<_>>()?, origin))
            }
            Self::Dict(dict) => {
                let convert = |(key, value): (Key, Self)| Ok((key, value.to_value(origin)?));
                let entries: Result<Map> = dict.entries().into_iter().map(convert).collect();
                Ok(Value::map(entries?, origin))
            }
            Self::Undefined(missing) if missing.is_lenient => Ok(Value::text("", origin)),
            other => match other.scalar_kind() {
                Some(kind) => Ok(Value::new(kind, origin)),
                None => Err(other.is_not("data")),
            },
        }
    }

    pub(super) fn scalar_kind(&self) -> Option<Kind> {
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

/// This costs the same for any size: members are converted when they are used.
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
        budget::count_bytes(text.len());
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
