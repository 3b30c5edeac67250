//! The truth, equality and order of Python's simple values.

use std::cmp::Ordering;

use crate::value::Kind;

/// A value that is no collection, borrowed from whatever holds it.
#[derive(Clone, Copy)]
pub enum Scalar<'a> {
    None,
    Bool(bool),
    Int(i128),
    Float(f64),
    Str(&'a str),
    /// A date or a time, as ISO 8601.
    Time(&'a str),
}

impl<'a> Scalar<'a> {
    /// Returns `None` for a collection, a secret, what is unknown or encrypted, and an integer of
    /// more than 64 bits.
    pub fn of(kind: &'a Kind) -> Option<Self> {
        Some(match kind {
            Kind::Null => Self::None,
            Kind::Bool(flag) => Self::Bool(*flag),
            Kind::Int(number) => Self::Int((*number).into()),
            Kind::Float(number) => Self::Float(*number),
            Kind::Str(text) => Self::Str(text),
            Kind::Time(text) => Self::Time(text),
            _ => return None,
        })
    }

    pub fn is_true(self) -> bool {
        match self {
            Self::None => false,
            Self::Bool(flag) => flag,
            Self::Int(number) => number != 0,
            Self::Float(number) => number != 0.0,
            Self::Str(text) => !text.is_empty(),
            Self::Time(_) => true,
        }
    }

    /// Python's `==`, for which `1`, `1.0` and `True` are equal.
    pub fn equals(self, other: Self) -> bool {
        match (self, other) {
            (Self::None, Self::None) => true,
            (Self::Str(left), Self::Str(right)) => left == right,
            _ => self.order(other) == Some(Ordering::Equal),
        }
    }

    /// Returns `None` for a NaN, and for two types that Python cannot compare.
    pub fn order(self, other: Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Str(left), Self::Str(right)) | (Self::Time(left), Self::Time(right)) => {
                Some(left.cmp(right))
            }
            _ => match self.as_int().zip(other.as_int()) {
                Some((left, right)) => Some(left.cmp(&right)),
                None => self.as_float()?.partial_cmp(&other.as_float()?),
            },
        }
    }

    pub fn is_number(self) -> bool {
        self.as_float().is_some()
    }

    fn as_int(self) -> Option<i128> {
        match self {
            Self::Bool(flag) => Some(flag.into()),
            Self::Int(number) => Some(number),
            _ => None,
        }
    }

    fn as_float(self) -> Option<f64> {
        match self {
            Self::Float(number) => Some(number),
            other => other.as_int().map(|number| number as f64),
        }
    }
}
