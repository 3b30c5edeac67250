//! Powers, logarithms and sizes.

use super::Filter;
use crate::jinja::stdlib::numbers::truncated;
use crate::jinja::{Args, Error, Object, Result, fail};

const UNITS: &str = "BKMGTPEZY";
/// The names of `UNITS`, as Ansible spells them.
const PREFIXES: [&str; 9] = ["", "kilo", "mega", "giga", "tera", "peta", "exa", "zeta", "yotta"];

pub fn named(name: &str) -> Option<Filter> {
    Some(match name {
        "pow" => {
            |number, args| real(number.float()?.powf(args.bind(["y"])?[0].required()?.float()?))
        }
        "root" => |number, args| match args.bind(["base"])?[0].or(2.0).float()? {
            2.0 => real(number.float()?.sqrt()),
            base => real(number.float()?.powf(1.0 / base)),
        },
        "log" => |number, args| match args.bind(["base"])?[0].or(std::f64::consts::E).float()? {
            10.0 => real(number.float()?.log10()),
            base => real(number.float()?.ln() / base.ln()),
        },
        "human_readable" => human_readable,
        "human_to_bytes" => human_to_bytes,
        _ => return None,
    })
}

fn real(number: f64) -> Result<Object> {
    if number.is_finite() { Ok(number.into()) } else { fail("the result is no real number") }
}

fn human_readable(size: &Object, args: &Args) -> Result<Object> {
    let [is_bits, unit] = args.bind(["isbits", "unit"])?;
    let size = size.float()?;
    let word = if is_bits.flag(false)? { "bits" } else { "Bytes" };
    let power = match unit.given()? {
        Some(unit) => UNITS
            .find(&unit.str()?.to_uppercase())
            .filter(|_| unit.length().is_ok_and(|length| length == 1)),
        None => (0..UNITS.len()).rfind(|power| size >= bytes_in_unit(*power)),
    };
    let text = match power.unwrap_or(0) {
        0 => format!("{size:.2} {word}"),
        power => {
            format!("{:.2} {}{}", size / bytes_in_unit(power), &UNITS[power..=power], &word[..1])
        }
    };
    Ok(text.into())
}

/// `power` is the position of the unit in `UNITS`.
fn bytes_in_unit(power: usize) -> f64 {
    1024f64.powi(power as i32)
}

fn human_to_bytes(size: &Object, args: &Args) -> Result<Object> {
    let [default_unit, is_bits] = args.bind(["default_unit", "isbits"])?;
    let text = size.text()?;
    let wrong = || Error::new("this is no size, such as 10 MB");
    let (digits, unit) = text.split_at(
        text.find(|letter: char| !letter.is_ascii_digit() && letter != '.').unwrap_or(text.len()),
    );
    let number: f64 = digits.parse().ok().filter(|_| !digits.ends_with('.')).ok_or_else(wrong)?;
    let unit = if unit.trim().is_empty() { default_unit.str("B")? } else { unit.trim() };
    let power = unit
        .chars()
        .next()
        .and_then(|first| UNITS.find(first.to_ascii_uppercase()))
        .ok_or_else(wrong)?;
    let (letter, word) = if is_bits.flag(false)? { ("b", "bit") } else { ("B", "byte") };
    let is_short = power > 0 && unit == format!("{}{letter}", &UNITS[power..=power]);
    if unit.len() > 1 && !is_short && unit.to_lowercase() != format!("{}{word}", PREFIXES[power]) {
        return Err(wrong());
    }
    truncated((number * bytes_in_unit(power)).round_ties_even()).map(Object::Int)
}
