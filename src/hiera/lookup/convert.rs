//! `convert_to`, which calls Puppet's `new` on a key's result.

use crate::diagnostic::{Diagnostic, Result};
use crate::hiera::data::type_name;
use crate::hiera::merge::is_unknown;
use crate::ruby;
use crate::value::{Kind, Tag, Value};

/// `Array.new(n)` counts up to `n`.
const MAX_COUNT: i64 = 1_000_000;

/// Whether the value of a `convert_to` names the type `Sensitive`.
pub fn is_sensitive(wanted: &Value) -> bool {
    type_and_arguments(wanted).0.is_some_and(|name| name.split('[').next() == Some("Sensitive"))
}

/// The value wrapped in `Sensitive`.
pub fn sensitive(value: Value) -> Value {
    let secret = value.into_secret();
    match secret.kind {
        // It is wrapped once more, so that it is still a secret when a manifest unwraps it.
        Kind::Secret(_) if secret.tag != Tag::Sensitive => {
            Value { origin: secret.origin, tag: Tag::Sensitive, kind: Kind::Secret(secret.into()) }
        }
        _ => secret.tagged(Tag::Sensitive),
    }
}

/// Converts a key's result as `wanted`, the value of its `convert_to`, says. A conversion that
/// whowins does not model gives an unknown value.
pub fn convert(value: Value, wanted: &Value) -> Result<Value> {
    if is_sensitive(wanted) {
        return Ok(sensitive(value));
    }
    let (name, arguments) = type_and_arguments(wanted);
    let name = name.filter(|name| name.starts_with(|first: char| first.is_ascii_uppercase()));
    let name =
        name.ok_or_else(|| Diagnostic::at(wanted.origin, "convert_to takes the name of a type"))?;
    let origin = value.origin;
    let is_hidden = |value: &Value| is_unknown(value) || matches!(value.kind, Kind::Encrypted(_));
    // `Array` is the only type here that takes an argument: whether to wrap a lone value.
    let flags: Option<Vec<bool>> = arguments.iter().map(Value::as_bool).collect();
    let plain = value.exposed();
    let kind = match (name, flags.as_deref()) {
        _ if is_unknown(&value) => return Ok(value),
        ("Array", Some([true])) if value.as_list().is_none() => {
            return Ok(Value::list(vec![value], origin));
        }
        ("Array", Some([] | [_])) if value.as_list().is_some() => return Ok(value),
        ("String", Some([])) if value.tag == Tag::Sensitive => {
            return Ok(Value::text(ruby::to_s(&value), origin));
        }
        ("String" | "Integer" | "Float" | "Boolean" | "Array", _)
            if value.tag == Tag::Sensitive =>
        {
            None
        }
        ("String" | "Integer" | "Float" | "Boolean" | "Array", _) if is_hidden(&value) => {
            return Ok(value);
        }
        ("String", _) if value.any(&|inner| is_hidden(inner) || inner.tag == Tag::Sensitive) => {
            return Ok(Value::unknown(
                "convert_to String meets an encrypted, Sensitive or unknown part",
                origin,
            ));
        }
        ("String", Some([])) => Some(Kind::Str(string(plain).into())),
        ("Integer", Some([])) => integer(plain),
        ("Float", Some([])) => float(plain).map(Kind::Float),
        ("Boolean", Some([])) => boolean(plain).map(Kind::Bool),
        ("Array", Some([] | [false])) => array(plain).map(|items| Kind::List(items.into())),
        _ => {
            return Ok(Value::unknown(format!("whowins cannot do this convert_to {name}"), origin));
        }
    };
    let Some(kind) = kind else {
        let message =
            format!("convert_to cannot make {name} of this, which is {}", type_name(&value));
        return Err(Diagnostic::at(origin, message));
    };
    let converted = Value::new(kind, origin);
    // The pairs of a hash still carry their own secrets. Any other result is a secret as a whole.
    let keeps_its_parts = value.as_map().is_some() && name == "Array";
    Ok(if value.has_secret() && !keeps_its_parts { converted.into_secret() } else { converted })
}

/// Splits the value of a `convert_to`, which is a type or a list that starts with one.
fn type_and_arguments(wanted: &Value) -> (Option<&str>, &[Value]) {
    match wanted.as_list().unwrap_or(std::slice::from_ref(wanted)) {
        [name, arguments @ ..] => (name.as_str().map(str::trim), arguments),
        [] => (None, &[]),
    }
}

/// `String.new`.
fn string(value: &Value) -> String {
    match &value.kind {
        Kind::Float(number) if number.is_finite() => format!("{number:.6}"),
        Kind::List(_) | Kind::Map(_) => as_code(value),
        _ => ruby::to_s(value),
    }
}

/// The value as Puppet's `%p` prints it, which is how `String.new` shows a collection.
fn as_code(value: &Value) -> String {
    let value = value.exposed();
    match &value.kind {
        Kind::Null => "undef".to_owned(),
        Kind::Str(text) if text.contains(|letter: char| letter < ' ') => {
            let letters = text.chars().map(|letter| match letter {
                '\t' | '\n' | '\r' | '"' | '\\' => letter.escape_default().to_string(),
                '$' => "\\$".to_owned(),
                _ if letter < ' ' => format!("\\u{{{:X}}}", u32::from(letter)),
                _ => letter.to_string(),
            });
            format!("\"{}\"", letters.collect::<String>())
        }
        Kind::Str(text) => format!(
            "'{}{}'",
            text.replace('\'', "\\'"),
            if text.ends_with('\\') { "\\" } else { "" }
        ),
        Kind::List(items) => {
            format!("[{}]", items.iter().map(as_code).collect::<Vec<_>>().join(", "))
        }
        Kind::Map(map) => {
            let pairs = map.iter().map(|(key, entry)| {
                format!("{} => {}", as_code(&key.to_value(entry.origin)), as_code(entry))
            });
            format!("{{{}}}", pairs.collect::<Vec<_>>().join(", "))
        }
        _ => ruby::to_s(value),
    }
}

/// `Integer.new`.
fn integer(value: &Value) -> Option<Kind> {
    match &value.kind {
        Kind::Int(_) | Kind::BigInt(_) => Some(value.kind.clone()),
        Kind::Float(number) if number.is_finite() => {
            // Adding zero turns `-0` into `0`.
            whole_number(&format!("{:.0}", number.trunc() + 0.0), LeadingZero::Octal)
        }
        Kind::Bool(flag) => Some(Kind::Int((*flag).into())),
        Kind::Str(text) => whole_number(text, LeadingZero::Octal),
        _ => None,
    }
}

/// The radix of a number that starts with a bare `0`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum LeadingZero {
    Octal,
    Decimal,
}

/// Reads a whole number with an optional sign, in the radix that its prefix names.
fn whole_number(text: &str, leading_zero: LeadingZero) -> Option<Kind> {
    let body = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match body.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &body[2..]),
        [b'0', b'b' | b'B', ..] => (2, &body[2..]),
        [b'0', ..] if leading_zero == LeadingZero::Octal => (8, body),
        _ => (10, body),
    };
    if digits.is_empty() || !digits.chars().all(|letter| letter.is_digit(radix)) {
        return None;
    }
    crate::format::yaml::python::digits_in(radix, text.starts_with('-'), digits)
}

/// `Float.new`.
fn float(value: &Value) -> Option<f64> {
    match &value.kind {
        Kind::Float(number) => Some(*number),
        Kind::Int(number) => Some(*number as f64),
        Kind::BigInt(digits) => digits.parse().ok(),
        Kind::Bool(flag) => Some(u8::from(*flag).into()),
        Kind::Str(text) => {
            let decimal =
                ruby::cached_regex(r"\A[+-]?((0|[1-9]\d*)(\.\d+)?([eE]-?\d+)?|0[0-7]+)\z").ok()?;
            match decimal.is_match(text.as_str()) {
                Ok(true) => text.parse().ok(),
                _ if text.contains(['x', 'X', 'b', 'B']) => {
                    float(&whole_number(text, LeadingZero::Decimal)?.into())
                }
                _ => None,
            }
        }
        _ => None,
    }
}

/// `Boolean.new`.
fn boolean(value: &Value) -> Option<bool> {
    match value.as_str().map(str::to_lowercase).as_deref() {
        Some("true" | "yes" | "y") => Some(true),
        Some("false" | "no" | "n") => Some(false),
        Some(_) => None,
        None => float(value).map(|number| number != 0.0),
    }
}

/// `Array.new` of a value that is no array.
fn array(value: &Value) -> Option<Vec<Value>> {
    let origin = value.origin;
    Some(match &value.kind {
        Kind::Map(map) => map
            .iter()
            .map(|(key, entry)| {
                Value::list(vec![key.to_value(entry.origin), entry.clone()], entry.origin)
            })
            .collect(),
        Kind::Str(text) => {
            text.chars().map(|letter| Value::text(letter.to_string(), origin)).collect()
        }
        Kind::Int(count @ 0..=MAX_COUNT) => {
            (0..*count).map(|number| Value::new(Kind::Int(number), origin)).collect()
        }
        _ => return None,
    })
}
