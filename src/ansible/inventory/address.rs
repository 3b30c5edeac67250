//! Host names as sources write them: `web[01:20].example.org:2222`.

use std::borrow::Cow;
use std::net::Ipv6Addr;

use smallvec::{SmallVec, smallvec};

use super::MAX_HOSTS;
use crate::diagnostic::{Diagnostic, Result};
use crate::format::scan::Stops;

const LETTERS: &str = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
/// No real name comes near this length. It bounds the memory that ranges can take.
const MAX_RANGED_NAME_BYTES: usize = 255;
const PORT_OR_RANGE: Stops<2> = Stops { bytes: *b":[", with_high: false };

type Names<'a> = SmallVec<[Cow<'a, str>; 1]>;

/// Returns the name and the port, if `text` is a host name or an IP address, perhaps with ranges.
/// This follows Ansible's `parse_address`.
pub fn parse(text: &str) -> Option<(&str, Option<i64>)> {
    let (name, port) = match split_port(text) {
        Some((name, port)) => (name, Some(port)),
        None => (text, None),
    };
    (is_host_name(name) || is_ipv6(name)).then_some((name, port))
}

/// Splits `name:22` or `[name]:22`. The colons of a bare IPv6 address start no port.
fn split_port(text: &str) -> Option<(&str, i64)> {
    let (name, digits) = text.rsplit_once(':').filter(|(_, digits)| is_number(digits))?;
    let port = digits.parse().ok()?;
    if let Some(inside) = name.strip_prefix('[').and_then(|name| name.strip_suffix(']')) {
        return Some((inside, port));
    }
    let has_more_colons = collapse_ranges(name, |_, _| true)?.contains(':');
    (!has_more_colons).then_some((name, port))
}

/// Returns the names that an entry of a source stands for, and their port.
pub fn expand(text: &str) -> Result<(Names<'_>, Option<i64>)> {
    if !PORT_OR_RANGE.are_in(text) {
        return Ok((smallvec![text.into()], None));
    }
    let parsed = if text.contains(':') { parse(text) } else { None };
    let (pattern, port) = parsed.unwrap_or((text, None));
    if !pattern.contains('[') {
        return Ok((smallvec![pattern.into()], port));
    }
    Ok((expand_ranges(pattern)?.into_iter().map(Cow::Owned).collect(), port))
}

fn expand_ranges(pattern: &str) -> Result<Vec<String>> {
    if pattern.len() > MAX_RANGED_NAME_BYTES {
        let message =
            format!("a name with ranges is longer than the limit of {MAX_RANGED_NAME_BYTES} bytes");
        return Err(Diagnostic::new(message).cannot_know());
    }
    let mut pieces = pattern.split('[');
    let head = pieces.next().unwrap_or_default();
    let mut ranges = Vec::new();
    let mut count = 1_usize;
    for piece in pieces {
        let (bounds, tail) =
            piece.split_once(']').ok_or_else(|| Diagnostic::new("a host range lacks its ]"))?;
        let items = range(bounds)?;
        count = count.saturating_mul(items.len().max(1));
        ranges.push((items, tail));
    }
    if count > MAX_HOSTS {
        return Err(too_many());
    }
    let mut names = vec![head.to_owned()];
    for (items, tail) in &ranges {
        names = names
            .iter()
            .flat_map(|name| items.iter().map(move |item| [name, item, *tail].concat()))
            .collect();
    }
    Ok(names)
}

/// Lists the numbers or letters that `begin:end` or `begin:end:step` counts through.
fn range(bounds: &str) -> Result<Vec<String>> {
    let (begin, end, step) = match bounds.split(':').collect::<Vec<_>>()[..] {
        [begin, end] => (begin, end, "1"),
        [begin, end, step] => (begin, end, step),
        _ => {
            return Err(Diagnostic::new("a host range is written [begin:end] or [begin:end:step]"));
        }
    };
    if end.is_empty() {
        return Err(Diagnostic::new("a host range needs an end"));
    }
    let begin = if begin.is_empty() { "0" } else { begin };
    let width = if begin.len() > 1 && begin.starts_with('0') { begin.len() } else { 0 };
    if width > 0 && end.len() != width {
        return Err(Diagnostic::new(
            "a host range that is padded with zeros needs a begin and an end of equal length",
        ));
    }
    let number = |text: &str| {
        text.trim()
            .parse::<i64>()
            .map_err(|_| Diagnostic::new("a host range takes numbers or single letters"))
    };
    let step = number(step)?;
    if step == 0 {
        return Err(Diagnostic::new("a host range's step cannot be 0"));
    }
    let stride = step.unsigned_abs() as usize;
    if let (Some(first), Some(last)) = (LETTERS.find(begin), LETTERS.find(end)) {
        if first > last {
            return Err(Diagnostic::new("a range of letters cannot run backwards"));
        }
        if step < 0 {
            return Ok(Vec::new());
        }
        return Ok(LETTERS[first..=last].chars().step_by(stride).map(String::from).collect());
    }
    let begin = number(begin)?;
    let end = number(end)?;
    if (i128::from(end) - i128::from(begin)) / i128::from(step) >= MAX_HOSTS as i128 {
        return Err(too_many());
    }
    let spell = |number: i64| format!("{number:0width$}");
    if step > 0 {
        return Ok((begin..=end).step_by(stride).map(spell).collect());
    }
    // Ansible has Python count to one past the end, which going down is two short of it.
    Ok((end.saturating_add(2)..=begin).rev().step_by(stride).map(spell).collect())
}

fn too_many() -> Diagnostic {
    Diagnostic::new(format!("this host range gives more than the limit of {MAX_HOSTS} hosts"))
        .cannot_know()
}

fn is_host_name(name: &str) -> bool {
    let is_letter = |bound: &str| bound.len() == 1 && LETTERS.contains(bound);
    let is_range = |begin: &str, end: &str| {
        (is_number(begin) && is_number(end)) || (is_letter(begin) && is_letter(end))
    };
    let is_label = |label: &str| {
        let has_only_name_letters =
            label.chars().all(|letter| letter.is_alphanumeric() || matches!(letter, '_' | '-'));
        has_only_name_letters && !label.starts_with('-') && label.ends_with(char::is_alphanumeric)
    };
    collapse_ranges(name, is_range).is_some_and(|name| name.split('.').all(is_label))
}

fn is_ipv6(name: &str) -> bool {
    let is_hex =
        |bound: &str| !bound.is_empty() && bound.bytes().all(|byte| byte.is_ascii_hexdigit());
    // Ansible knows a dotted end only after zeros, with or without `ffff`.
    let address = |name: &str| {
        name.parse::<Ipv6Addr>().ok().filter(|ip| !name.contains('.') || ip.to_ipv4().is_some())
    };
    collapse_ranges(name, |begin, end| is_hex(begin) && is_hex(end))
        .is_some_and(|name| address(&name).is_some())
}

/// Whether the text starts like an IPv6 address. Up to 2.18, Ansible takes it for one whatever
/// follows.
pub fn starts_like_ipv6(text: &str) -> bool {
    let is_hex = |part: &&str| {
        (1..=4).contains(&part.len()) && part.bytes().all(|byte| byte.is_ascii_hexdigit())
    };
    let parts: Vec<_> = text.splitn(9, ':').collect();
    match parts.iter().take_while(|part| is_hex(part)).count() {
        0 => text.starts_with("::"),
        7.. => parts
            .get(7)
            .is_some_and(|last| last.starts_with(|first: char| first.is_ascii_hexdigit())),
        count => matches!(parts[count..], ["", _, ..]),
    }
}

/// Replaces each range in the name with `0`. Returns `None` if a bracket holds anything else.
fn collapse_ranges(name: &str, is_range: impl Fn(&str, &str) -> bool) -> Option<String> {
    let mut pieces = name.split('[');
    let mut collapsed = pieces.next()?.to_owned();
    for piece in pieces {
        let (bounds, tail) = piece.split_once(']')?;
        let mut bounds = bounds.splitn(3, ':');
        if !is_range(bounds.next()?, bounds.next()?) || !bounds.all(is_number) {
            return None;
        }
        collapsed.extend(["0", tail]);
    }
    Some(collapsed)
}

pub fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether the name is that of the machine on which Ansible itself runs.
pub fn is_controller(name: &str) -> bool {
    matches!(name, "localhost" | "127.0.0.1" | "::1")
}
