//! Dictionary keys, which YAML types like any other scalar.

use std::borrow::Cow;
use std::fmt;
use std::hash::{Hash, Hasher};

use super::{Kind, Origin, Text, Value};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Key {
    Str(Text),
    Int(i64),
    Bool(bool),
    Null,
    /// The bits of a float.
    Float(u64),
    BigInt(Text),
    Time(Text),
}

impl Key {
    /// The value as a key. A list, a dictionary, and a secret or unknown value cannot be one.
    pub fn from_value(value: &Value) -> Option<Self> {
        Some(match &value.kind {
            Kind::Str(text) => Self::Str(text.clone()),
            Kind::Int(number) => Self::Int(*number),
            Kind::Bool(flag) => Self::Bool(*flag),
            Kind::Null => Self::Null,
            Kind::Float(number) => Self::Float(number.to_bits()),
            Kind::BigInt(digits) => Self::BigInt(digits.clone()),
            Kind::Time(text) => Self::Time(text.clone()),
            _ => return None,
        })
    }

    pub fn to_value(&self, origin: Origin) -> Value {
        let kind = match self {
            Self::Str(text) => Kind::Str(text.clone()),
            Self::Int(number) => Kind::Int(*number),
            Self::Bool(flag) => Kind::Bool(*flag),
            Self::Null => Kind::Null,
            Self::Float(bits) => Kind::Float(f64::from_bits(*bits)),
            Self::BigInt(digits) => Kind::BigInt(digits.clone()),
            Self::Time(text) => Kind::Time(text.clone()),
        };
        Value::new(kind, origin)
    }

    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::Str(text) => Some(text),
            _ => None,
        }
    }

    /// The key as JSON output and key paths spell it.
    pub fn text(&self) -> Cow<'_, str> {
        match self {
            Self::Str(text) | Self::BigInt(text) | Self::Time(text) => Cow::Borrowed(text),
            Self::Int(number) => number.to_string().into(),
            Self::Bool(flag) => flag.to_string().into(),
            Self::Null => "null".into(),
            Self::Float(bits) => super::float_text(f64::from_bits(*bits)).into(),
        }
    }
}

/// A text key hashes like its `str`, so that a map can be asked with a plain `&str`.
impl Hash for Key {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Str(text) | Self::BigInt(text) | Self::Time(text) => text.as_str().hash(state),
            Self::Int(number) => number.hash(state),
            Self::Bool(flag) => flag.hash(state),
            Self::Null => state.write_u8(0),
            Self::Float(bits) => bits.hash(state),
        }
    }
}

impl indexmap::Equivalent<Key> for str {
    #[inline]
    fn equivalent(&self, key: &Key) -> bool {
        key.as_str() == Some(self)
    }
}

impl From<&str> for Key {
    fn from(text: &str) -> Self {
        Self::Str(text.into())
    }
}

impl From<String> for Key {
    fn from(text: String) -> Self {
        Self::Str(text.into())
    }
}

impl From<Text> for Key {
    fn from(text: Text) -> Self {
        Self::Str(text)
    }
}

impl fmt::Display for Key {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(&self.text())
    }
}
