//! Python's methods and libraries as a template reaches them: printing, formatting, `json`, `yaml`
//! and `re`. They work on [`Object`]s, within the render's budget, and build on `crate::python`.

mod containers;
pub mod dates;
mod format;
pub mod json;
pub mod numbers;
mod print;
pub mod re;
pub mod strings;
pub mod yaml;

pub use containers::dictionary;
pub use format::percent;
pub use print::{PYTHON_QUOTING, Quoting, repr, write_str};

use super::taint::Taint;
use super::{Args, Error, Object, Result, budget, secrecy};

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

/// Whether a method of this name changes the list or dictionary that it is called on.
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

/// `object.name(args)`. A collection that is changed by way of a secret or an unknown becomes
/// secret or unknown itself.
pub fn method(object: &Object, name: &str, args: &Args) -> Result<Object> {
    let opened = object.open()?;
    // The arguments are watched apart from the object, to learn what goes into it.
    let (result, saw_secret) = secrecy::watch(|| match (opened, name) {
        (Object::Str(text), _) => strings::method(text, name, args),
        (Object::List(list), _) => containers::list_method(list, name, args),
        (Object::Dict(dict), _) => containers::dict_method(dict, name, args),
        (Object::Time(text), "isoformat") if args.positional.is_empty() => Ok(text.clone().into()),
        (Object::Time(text), "strftime") => {
            dates::format_iso(text, args.bind(["format"])?[0].required()?.str()?)
        }
        (Object::Int(number), "bit_length") => {
            Ok(Object::Int((128 - number.unsigned_abs().leading_zeros()).into()))
        }
        (Object::Float(number), "is_integer") => Ok((number.fract() == 0.0).into()),
        _ => Err(unsupported(opened, name)),
    });
    if saw_secret {
        secrecy::note_secret();
    }
    let taint = result.as_ref().err().and_then(Taint::of).or(saw_secret.then_some(Taint::Secret));
    match (taint.filter(|_| changes_its_object(name)), opened) {
        (Some(taint), Object::List(list)) => list.taint().raise_to(&taint),
        (Some(taint), Object::Dict(dict)) => dict.taint().raise_to(&taint),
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
    budget::reserve(text.len().saturating_mul(count))?;
    Ok(text.repeat(count))
}
