//! Python's `strftime`, in the C locale.

use jiff::civil::DateTime;
use jiff::fmt::strtime;

use crate::jinja::{Error, Object, Result, budget};

/// The directives that jiff writes as the C library does.
const AS_IN_C: &str = "aAbBdDeFgGhHIjklmMnpRStTuUVwWyY%";

/// `time.strftime(format)`, for a date or a time in ISO 8601.
pub fn format_iso(time: &str, format: &str) -> Result<Object> {
    let time = time.parse().map_err(|_| Error::unknown("this time cannot be formatted here"))?;
    strftime(format, time)
}

/// Writes a time. Its zone and its fractions of a second are not supported.
pub fn strftime(format: &str, time: DateTime) -> Result<Object> {
    let unsupported = || Error::unknown("strftime is not supported with this format");
    let mut out = String::new();
    let mut rest = format;
    while let Some((before, after)) = rest.split_once('%') {
        budget::step()?;
        out += before;
        let length = if after.starts_with('-') { 2 } else { 1 };
        let (directive, following) = after.split_at_checked(length).ok_or_else(unsupported)?;
        let own_format = match directive {
            "c" => "%a %b %e %H:%M:%S %Y",
            "x" => "%m/%d/%y",
            "X" => "%H:%M:%S",
            _ if AS_IN_C.contains(&directive[length - 1..]) => &format!("%{directive}"),
            _ => return Err(unsupported()),
        };
        out += &strtime::format(own_format, time).map_err(|_| unsupported())?;
        rest = following;
    }
    Ok((out + rest).into())
}
