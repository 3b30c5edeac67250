//! The filters `strftime` and `to_datetime`.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::fmt::strtime;
use jiff::tz::TimeZone;

use super::Filter;
use crate::jinja::stdlib::dates::strftime;
use crate::jinja::{Args, Error, Object, Result};

pub fn named(name: &str) -> Option<Filter> {
    Some(match name {
        "strftime" => format_moment,
        "to_datetime" => to_datetime,
        _ => return None,
    })
}

/// Without `utc`, the time is that of this machine, which is taken to be the one that Ansible runs on.
fn format_moment(format: &Object, args: &Args) -> Result<Object> {
    let [second, utc] = args.bind(["second", "utc"])?;
    let Some(second) = second.given()? else {
        return Err(Error::unknown("strftime without a time gives another value each time"));
    };
    let second = match second.open()? {
        Object::Str(text) => {
            text.trim().parse().map_err(|_| Error::new("the time is no number of seconds"))?
        }
        other => other.float()?,
    };
    let moment = Timestamp::from_microsecond((second.floor() * 1e6) as i64)
        .ok()
        .filter(|_| second.is_finite())
        .ok_or_else(|| Error::new("the time is out of range"))?;
    let zone = if utc.flag(false)? { TimeZone::UTC } else { TimeZone::system() };
    strftime(format.str()?, zone.to_datetime(moment))
}

fn to_datetime(subject: &Object, args: &Args) -> Result<Object> {
    let format = args.bind(["format"])?[0].str("%Y-%m-%d %H:%M:%S")?;
    let unsupported = || Error::unknown("to_datetime is not supported for this text and format");
    let is_plain = |rest: &str| rest.starts_with(['Y', 'm', 'd', 'H', 'M', 'S', 'b', 'B']);
    if !format.split('%').skip(1).all(is_plain) {
        return Err(unsupported());
    }
    let parsed = strtime::parse(format, subject.str()?).and_then(|fields| fields.to_datetime());
    let time: DateTime = parsed.map_err(|_| unsupported())?;
    Ok(Object::Time(time.to_string().into()))
}
