//! Jinja's own filters and tests.

mod predicates;
mod sequences;
mod text;

pub use predicates::test as jinja_test;

use super::lazy::fetching_as_needed;
use super::stdlib::{json, numbers};
use super::{Args, Error, Host, Object, Result, attribute, fail, operators, secrecy, stdlib};

/// Applies the host's filter of this name, or else Jinja's.
pub fn apply_filter(
    host: &mut dyn Host,
    name: &str,
    subject: &Object,
    args: &Args,
) -> Result<Object> {
    fetching_as_needed(host, args.all().chain([subject]), |host| {
        match host.filter(name, subject, args) {
            Some(result) => result,
            None => jinja_filter(host, name, subject, args)
                .unwrap_or_else(|| Err(host.lacks("filter", name))),
        }
    })
}

/// Applies the host's test of this name, or else Jinja's.
pub fn apply_test(host: &mut dyn Host, name: &str, subject: &Object, args: &Args) -> Result<bool> {
    fetching_as_needed(host, args.all().chain([subject]), |host| {
        match host.test(name, subject, args) {
            Some(result) => result,
            None => predicates::test(host, name, subject, args)
                .unwrap_or_else(|| Err(host.lacks("test", name))),
        }
    })
}

/// Applies Jinja's own filter of this name, if there is one, whatever the host has.
pub fn jinja_filter(
    host: &mut dyn Host,
    name: &str,
    subject: &Object,
    args: &Args,
) -> Option<Result<Object>> {
    Some(match name {
        "default" | "d" => default(subject, args),
        "int" => int(subject, args),
        "float" => float(subject, args),
        "abs" => subject.float().and_then(|number| {
            if number < 0.0 { operators::negative(subject) } else { Ok(subject.clone()) }
        }),
        "round" => round(subject, args),
        "filesizeformat" => file_size(subject, args),
        "tojson" => to_json(subject, args),
        "attr" => attr(host, subject, args),
        "random" => Err(Error::unknown("the filter random gives another value each time")),
        "urlize" | "striptags" | "xmlattr" | "pprint" => {
            Err(Error::unknown(format!("the filter {name} is not supported")))
        }
        _ => {
            return text::filter(name, subject, args)
                .or_else(|| sequences::filter(host, name, subject, args));
        }
    })
}

fn default(subject: &Object, args: &Args) -> Result<Object> {
    let [fallback, replaces_false] = args.bind(["default_value", "boolean"])?;
    let is_lacking =
        subject.is_undefined()? || (replaces_false.flag(false)? && !subject.is_true()?);
    Ok(if is_lacking { fallback.or("") } else { subject.clone() })
}

fn int(subject: &Object, args: &Args) -> Result<Object> {
    let [fallback, base] = args.bind(["default", "base"])?;
    let exact = match subject.open()? {
        Object::Str(text) => numbers::parse_int(text, base.int(10)?)?,
        other => other.int().ok(),
    };
    // Jinja goes by way of a float where `int` fails, so that '4.2' is 4.
    let number = match exact {
        None => numbers::to_float(subject)?
            .filter(|number| number.is_finite())
            .map(numbers::truncated)
            .transpose()?,
        exact => exact,
    };
    Ok(number.map_or_else(|| fallback.or(Object::Int(0)), Object::Int))
}

fn float(subject: &Object, args: &Args) -> Result<Object> {
    let [fallback] = args.bind(["default"])?;
    Ok(numbers::to_float(subject)?.map_or_else(|| fallback.or(0.0), Object::Float))
}

fn round(subject: &Object, args: &Args) -> Result<Object> {
    let [digits, method] = args.bind(["precision", "method"])?;
    let scale = 10f64.powf(digits.int(0)? as f64);
    match method.str("common")? {
        "common" => numbers::round(subject, digits.int(0)?),
        // Adding zero turns -0.0 into 0.0.
        "ceil" => Ok(((subject.float()? * scale).ceil() / scale + 0.0).into()),
        "floor" => Ok(((subject.float()? * scale).floor() / scale).into()),
        _ => fail("the method of rounding must be common, ceil or floor"),
    }
}

fn file_size(subject: &Object, args: &Args) -> Result<Object> {
    let bytes =
        numbers::to_float(subject)?.ok_or_else(|| Error::new("expected a number of bytes"))?;
    let (base, units) = if args.bind(["binary"])?[0].flag(false)? {
        (1024f64, ["KiB", "MiB", "GiB", "TiB", "PiB", "EiB", "ZiB", "YiB"])
    } else {
        (1000f64, ["kB", "MB", "GB", "TB", "PB", "EB", "ZB", "YB"])
    };
    let power = (0..8).find(|power| bytes < base.powi(power + 1)).unwrap_or(8);
    Ok(match power {
        0 if bytes == 1.0 => "1 Byte".into(),
        0 => format!("{} Bytes", bytes as i128).into(),
        _ => format!("{:.1} {}", bytes / base.powi(power), units[power as usize - 1]).into(),
    })
}

fn to_json(subject: &Object, args: &Args) -> Result<Object> {
    let indent = json::indentation(&args.bind(["indent"])?[0].or(Object::None))?;
    json::dumps_for_html(
        subject,
        &json::Style { indent, sort_keys: true, ..json::Style::default() },
    )
}

/// The filter `attr`, which gives only a real attribute and never a dictionary's item.
fn attr(host: &mut dyn Host, subject: &Object, args: &Args) -> Result<Object> {
    let name = args.bind(["name"])?[0].required()?.str()?;
    match subject.open()? {
        dict @ Object::Dict(_) if !stdlib::has_method(dict, name) => {
            Ok(Object::undefined(format!("a dictionary has no attribute {name}")))
        }
        _ => secrecy::derive(|| attribute(host, subject, name)),
    }
}
