//! The parts of Python that templates reach: printing, formatting, methods, `json`, `yaml` and `re`.

mod containers;
mod format;
pub mod json;
pub mod numbers;
mod print;
pub mod re;
pub mod strings;
pub mod yaml;

pub use containers::dictionary;
pub use format::percent;
pub use print::{Quoting, repr, write_quoting, write_str};

use super::collections::Veil;
use super::{Args, Error, Object, Result, ambient};

/// Whether an opened object has this method, which then hides an item of the same name.
pub fn has_method(object: &Object, name: &str) -> bool {
    match object {
        Object::Str(_) => strings::has_method(name),
        Object::List(list) if list.is_tuple() => matches!(name, "count" | "index"),
        Object::List(_) => containers::LIST_METHODS.contains(&name),
        Object::Dict(_) => containers::DICT_METHODS.contains(&name),
        Object::Time(_) => {
            matches!(name, "isoformat" | "strftime" | "timestamp" | "weekday" | "replace" | "date")
        }
        Object::Int(_) => name == "bit_length",
        Object::Float(_) => name == "is_integer",
        _ => false,
    }
}

pub fn changes_its_object(method: &str) -> bool {
    const CHANGING: [&str; 11] = [
        "append",
        "extend",
        "insert",
        "remove",
        "pop",
        "clear",
        "sort",
        "reverse",
        "update",
        "setdefault",
        "popitem",
    ];
    CHANGING.contains(&method)
}

/// `object.name(args)`. A collection that is changed by way of a secret or an unknown becomes that.
pub fn method(object: &Object, name: &str, args: &Args) -> Result<Object> {
    let opened = object.open()?;
    let (result, saw_secret) = ambient::watch(|| match (opened, name) {
        (Object::Str(text), _) => strings::method(text, name, args),
        (Object::List(list), _) => containers::list_method(list, name, args),
        (Object::Dict(dict), _) => containers::dict_method(dict, name, args),
        (Object::Time(text), "isoformat") if args.positional.is_empty() => Ok(text.clone().into()),
        (Object::Int(number), "bit_length") => {
            Ok(Object::Int((128 - number.unsigned_abs().leading_zeros()).into()))
        }
        (Object::Float(number), "is_integer") => Ok((number.fract() == 0.0).into()),
        _ => Err(unsupported(opened, name)),
    });
    if saw_secret {
        ambient::note_secret();
    }
    let veil = result.as_ref().err().and_then(Veil::of).or(saw_secret.then_some(Veil::Secret));
    match (veil.filter(|_| changes_its_object(name)), opened) {
        (Some(veil), Object::List(list)) => list.veil().thicken(&veil),
        (Some(veil), Object::Dict(dict)) => dict.veil().thicken(&veil),
        _ => {}
    }
    result
}

fn unsupported(object: &Object, method: &str) -> Error {
    Error::unknown(format!("Python's {}.{method} is not supported", object.type_name()))
}

/// `year`, `month` and so on, of a date or time in ISO 8601.
pub fn time_field(time: &str, name: &str) -> Option<Object> {
    let index = ["year", "month", "day", "hour", "minute", "second"]
        .iter()
        .position(|field| *field == name)?;
    time.split(|letter: char| !letter.is_ascii_digit()).nth(index)?.parse().ok().map(Object::Int)
}

/// `text * count`, within the budget.
pub fn repeat(text: &str, count: usize) -> Result<String> {
    ambient::reserve(text.len().saturating_mul(count))?;
    Ok(text.repeat(count))
}

/// What a backslash and this letter stand for.
pub fn control_letter(letter: char) -> Option<char> {
    Some(match letter {
        'a' => '\x07',
        'b' => '\x08',
        'f' => '\x0c',
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        'v' => '\x0b',
        _ => return None,
    })
}
