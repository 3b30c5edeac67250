//! `int`, `float` and `round`.

use crate::jinja::object::HUGE_INTEGER;
use crate::jinja::{Error, Object, Result, fail};
use crate::python::strings::is_space;

/// The digits without their underscores, or `None` if one of those does not stand between two
/// digits.
fn without_underscores(digits: &str, radix: u32) -> Option<String> {
    let is_digit = |letter: char| letter.is_digit(radix);
    let is_between = |(at, _): (usize, &str)| {
        digits[..at].ends_with(is_digit) && digits[at + 1..].starts_with(is_digit)
    };
    digits.match_indices('_').all(is_between).then(|| digits.replace('_', ""))
}

/// `int(text, base)`, or `None` where Python fails.
pub fn parse_int(text: &str, base: i128) -> Result<Option<i128>> {
    let text = text.trim_matches(is_space).to_ascii_lowercase();
    let body = text.strip_prefix(['-', '+']).unwrap_or(&text);
    let prefixed = [("0x", 16), ("0o", 8), ("0b", 2)]
        .into_iter()
        .filter(|(_, radix)| base == 0 || base == *radix);
    let prefixed =
        prefixed.filter_map(|(prefix, radix)| Some((body.strip_prefix(prefix)?, radix))).next();
    let (digits, radix) = prefixed.unwrap_or((body, if base == 0 { 10 } else { base }));
    let Some(radix) = u32::try_from(radix).ok().filter(|radix| (2..=36).contains(radix)) else {
        return Ok(None);
    };
    let is_number =
        |digits: &String| !digits.is_empty() && digits.chars().all(|digit| digit.is_digit(radix));
    let Some(digits) = without_underscores(digits, radix).filter(is_number) else {
        return Ok(None);
    };
    let magnitude =
        i128::from_str_radix(&digits, radix).map_err(|_| Error::unknown(HUGE_INTEGER))?;
    Ok(Some(if text.starts_with('-') { -magnitude } else { magnitude }))
}

/// `float(value)`, or `None` where Python fails.
pub fn to_float(value: &Object) -> Result<Option<f64>> {
    Ok(match value.open()? {
        Object::Str(text) => {
            without_underscores(text.trim_matches(is_space), 10).and_then(|text| text.parse().ok())
        }
        Object::Undefined(missing) => return Err(missing.error()),
        other => other.float().ok(),
    })
}

/// `int(number)`
pub fn truncated(number: f64) -> Result<i128> {
    match number.abs() {
        ..1.7e38 => Ok(number as i128),
        size if size.is_finite() => Err(Error::unknown(HUGE_INTEGER)),
        _ => fail("this float is no integer"),
    }
}

/// `round(number, digits)`: a tie goes to the even digit.
pub fn round(number: &Object, digits: i128) -> Result<Object> {
    let digits = digits.clamp(-300, 350) as i32;
    let coarse =
        |number: f64| (number / 10f64.powi(-digits)).round_ties_even() * 10f64.powi(-digits);
    Ok(match (number.open()?, usize::try_from(digits)) {
        (Object::Float(number), Ok(digits)) => {
            Object::Float(format!("{number:.digits$}").parse().unwrap_or(*number))
        }
        (Object::Float(number), Err(_)) => Object::Float(coarse(*number)),
        (whole, Ok(_)) => Object::Int(whole.int()?),
        (whole, Err(_)) => Object::Int(truncated(coarse(whole.float()?))?),
    })
}
