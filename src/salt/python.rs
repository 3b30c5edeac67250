//! How Python compares values and decides on them, which Salt's rules lean on.

use std::borrow::Cow;

use crate::jinja::{self, Object};
use crate::value::{Kind, Value};

/// Python's `str`. It shows what is inside a secret.
pub fn text(value: &Value) -> Cow<'_, str> {
    let value = value.exposed();
    match &value.kind {
        Kind::Str(text) => Cow::Borrowed(text),
        Kind::Int(number) => number.to_string().into(),
        _ => {
            jinja::with_budget(|| Object::from(value).text()).unwrap_or_default().to_string().into()
        }
    }
}

/// What a `for` loop visits: items, keys or letters. Of an unknown value, nothing.
pub fn members(value: &Value) -> Option<Cow<'_, [Value]>> {
    Some(match &value.kind {
        Kind::List(items) => Cow::Borrowed(items),
        Kind::Map(map) => map.iter().map(|(key, value)| key.to_value(value.origin)).collect(),
        Kind::Str(text) => {
            text.chars().map(|letter| Value::text(letter.to_string(), value.origin)).collect()
        }
        Kind::Unknown(_) => Cow::Borrowed(&[]),
        _ => return None,
    })
}

/// Python's `==`: `1`, `1.0` and `true` are equal.
pub fn equal(a: &Value, b: &Value) -> bool {
    match (&a.exposed().kind, &b.exposed().kind) {
        (Kind::List(a), Kind::List(b)) => {
            a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| equal(a, b))
        }
        (Kind::Map(a), Kind::Map(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| equal(a, b)))
        }
        (Kind::Int(a), Kind::Int(b)) => a == b,
        // Two values that nobody knows need not be the same.
        (Kind::Unknown(_), _) => false,
        (x, y) => number(x).zip(number(y)).map_or_else(|| a == b, |(a, b)| a == b),
    }
}

fn number(kind: &Kind) -> Option<f64> {
    match *kind {
        Kind::Bool(flag) => Some(u8::from(flag).into()),
        Kind::Int(number) => Some(number as f64),
        Kind::Float(number) => Some(number),
        _ => None,
    }
}

/// What `if value:` decides.
pub fn is_true(value: &Value) -> bool {
    match &value.exposed().kind {
        Kind::Null => false,
        Kind::Str(text) => !text.is_empty(),
        Kind::List(items) => !items.is_empty(),
        Kind::Map(map) => !map.is_empty(),
        other => number(other).is_none_or(|number| number != 0.0),
    }
}
