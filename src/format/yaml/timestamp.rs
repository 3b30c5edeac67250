//! YAML 1.1's dates and times.

use std::fmt;

/// The fields as they are written; `exists` says whether the calendar has them.
pub struct Timestamp {
    date: [u32; 3],
    time: Option<Time>,
}

struct Time {
    clock: [u32; 3],
    microseconds: u32,
    /// Minutes east of UTC.
    zone: Option<i32>,
}

impl Timestamp {
    pub fn read(text: &str) -> Option<Self> {
        let rest = &mut &*text;
        let date = [number(rest, "", 4, 4)?, number(rest, "-", 1, 2)?, number(rest, "-", 1, 2)?];
        if rest.is_empty() {
            return (text.len() == 10).then_some(Self { date, time: None });
        }
        *rest = rest
            .strip_prefix(['T', 't'])
            .or_else(|| Some(rest.strip_prefix(BLANKS)?.trim_start_matches(BLANKS)))?;
        let clock = [number(rest, "", 1, 2)?, number(rest, ":", 2, 2)?, number(rest, ":", 2, 2)?];
        let mut microseconds = 0;
        if let Some(after) = rest.strip_prefix('.') {
            *rest = after.trim_start_matches(|letter: char| letter.is_ascii_digit());
            microseconds = format!("{:0<6.6}", &after[..after.len() - rest.len()]).parse().ok()?;
        }
        let zone = match rest.trim_start_matches(BLANKS) {
            "" => None,
            "Z" => Some(0),
            offset => Some(zone(offset)?),
        };
        Some(Self { date, time: Some(Time { clock, microseconds, zone }) })
    }

    pub fn exists(&self) -> bool {
        let [year, month, day] = self.date;
        let is_leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
        let days = match month {
            2 => 28 + u32::from(is_leap),
            4 | 6 | 9 | 11 => 30,
            1..=12 => 31,
            _ => 0,
        };
        let is_time = |time: &Time| {
            matches!(time.clock, [0..24, 0..60, 0..60])
                && time.zone.is_none_or(|zone| zone.abs() < 24 * 60)
        };
        year > 0 && (1..=days).contains(&day) && self.time.as_ref().is_none_or(is_time)
    }
}

const BLANKS: [char; 2] = [' ', '\t'];

fn zone(text: &str) -> Option<i32> {
    let (sign, prefix) = if text.starts_with('-') { (-1, "-") } else { (1, "+") };
    let rest = &mut &*text;
    let hours = number(rest, prefix, 1, 2)?;
    let minutes = if rest.is_empty() { 0 } else { number(rest, ":", 2, 2)? };
    rest.is_empty().then_some(sign * (hours * 60 + minutes) as i32)
}

/// Takes `prefix` and then `least` to `most` digits off the text.
fn number(text: &mut &str, prefix: &str, least: usize, most: usize) -> Option<u32> {
    let rest = text.strip_prefix(prefix)?;
    let length = rest.bytes().take_while(u8::is_ascii_digit).count();
    *text = &rest[length..];
    (least..=most).contains(&length).then(|| rest[..length].parse().ok())?
}

/// As Python's `isoformat`.
impl fmt::Display for Timestamp {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [year, month, day] = self.date;
        write!(out, "{year:04}-{month:02}-{day:02}")?;
        let Some(Time { clock: [hour, minute, second], microseconds, zone }) = self.time else {
            return Ok(());
        };
        write!(out, "T{hour:02}:{minute:02}:{second:02}")?;
        if microseconds > 0 {
            write!(out, ".{microseconds:06}")?;
        }
        match zone {
            Some(zone) => {
                write!(
                    out,
                    "{}{:02}:{:02}",
                    if zone < 0 { '-' } else { '+' },
                    zone.abs() / 60,
                    zone.abs() % 60
                )
            }
            None => Ok(()),
        }
    }
}
