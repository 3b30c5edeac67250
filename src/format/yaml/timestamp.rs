//! YAML 1.1's dates and times.

use std::fmt;
use std::ops::RangeInclusive;

/// The fields as they are written; `exists` says whether the calendar has them.
pub struct Timestamp {
    year: u32,
    month: u32,
    day: u32,
    time: Option<Time>,
}

struct Time {
    hour: u32,
    minute: u32,
    second: u32,
    microseconds: u32,
    /// Minutes east of UTC.
    zone: Option<i32>,
}

impl Timestamp {
    pub fn read(text: &str) -> Option<Self> {
        let mut rest = text;
        let year = take_number(&mut rest, "", 4..=4)?;
        let month = take_number(&mut rest, "-", 1..=2)?;
        let day = take_number(&mut rest, "-", 1..=2)?;
        if rest.is_empty() {
            // Without a time, the month and the day must have two digits each.
            let is_full = text.len() == "YYYY-MM-DD".len();
            return is_full.then_some(Self { year, month, day, time: None });
        }
        let time = match rest.strip_prefix(['T', 't']) {
            Some(time) => time,
            None => rest.strip_prefix(BLANKS)?.trim_start_matches(BLANKS),
        };
        Some(Self { year, month, day, time: Some(Time::read(time)?) })
    }

    pub fn exists(&self) -> bool {
        let Self { year, month, day, .. } = *self;
        let is_leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
        let days = match month {
            2 => 28 + u32::from(is_leap),
            4 | 6 | 9 | 11 => 30,
            1..=12 => 31,
            _ => 0,
        };
        let is_time = |time: &Time| {
            time.hour < 24
                && time.minute < 60
                && time.second < 60
                && time.zone.is_none_or(|zone| zone.abs() < 24 * 60)
        };
        year > 0 && (1..=days).contains(&day) && self.time.as_ref().is_none_or(is_time)
    }
}

impl Time {
    fn read(mut rest: &str) -> Option<Self> {
        let hour = take_number(&mut rest, "", 1..=2)?;
        let minute = take_number(&mut rest, ":", 2..=2)?;
        let second = take_number(&mut rest, ":", 2..=2)?;
        let mut microseconds = 0;
        if let Some(after) = rest.strip_prefix('.') {
            rest = after.trim_start_matches(|letter: char| letter.is_ascii_digit());
            let fraction = &after[..after.len() - rest.len()];
            // Cut or padded to six digits.
            microseconds = format!("{fraction:0<6.6}").parse().ok()?;
        }
        let zone = match rest.trim_start_matches(BLANKS) {
            "" => None,
            "Z" => Some(0),
            offset => Some(zone(offset)?),
        };
        Some(Self { hour, minute, second, microseconds, zone })
    }
}

const BLANKS: [char; 2] = [' ', '\t'];

/// Reads `+1` or `-05:30` as minutes.
fn zone(mut rest: &str) -> Option<i32> {
    let is_west = rest.starts_with('-');
    let hours = take_number(&mut rest, if is_west { "-" } else { "+" }, 1..=2)?;
    let minutes = if rest.is_empty() { 0 } else { take_number(&mut rest, ":", 2..=2)? };
    let offset = (hours * 60 + minutes) as i32;
    rest.is_empty().then_some(if is_west { -offset } else { offset })
}

/// Takes `prefix`, and then a number of so many digits, off the text.
fn take_number(text: &mut &str, prefix: &str, digits: RangeInclusive<usize>) -> Option<u32> {
    let rest = text.strip_prefix(prefix)?;
    let length = rest.bytes().take_while(u8::is_ascii_digit).count();
    *text = &rest[length..];
    if digits.contains(&length) { rest[..length].parse().ok() } else { None }
}

/// As Python's `isoformat`.
impl fmt::Display for Timestamp {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { year, month, day, .. } = *self;
        write!(out, "{year:04}-{month:02}-{day:02}")?;
        let Some(Time { hour, minute, second, microseconds, zone }) = self.time else {
            return Ok(());
        };
        write!(out, "T{hour:02}:{minute:02}:{second:02}")?;
        if microseconds > 0 {
            write!(out, ".{microseconds:06}")?;
        }
        if let Some(zone) = zone {
            let sign = if zone < 0 { '-' } else { '+' };
            write!(out, "{sign}{:02}:{:02}", zone.abs() / 60, zone.abs() % 60)?;
        }
        Ok(())
    }
}
