//! YAML as Ruby's Psych 4 types it (`ScalarScanner#tokenize`, `ToRuby#revive_hash`).

use std::sync::LazyLock;

use super::events::Scalar;
use super::python::{CORE_TAGS, binary, digits_in};
use super::timestamp::Timestamp;
use super::{Dialect, Entry, Library};
use crate::diagnostic::{Diagnostic, Result};
use crate::format::regex::Regex;
use crate::value::{Key, Kind, Map, Origin, Tag, Value};

/// The readers differ in what they make of symbols, dates and Ruby objects.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Psych {
    /// A symbol is text with `Tag::Symbol`, and plain text as a key. A date fails the file.
    Puppet,
    /// Symbols and dates are null. A symbol key keeps its colon, since no lookup finds it.
    Hiera3,
    /// Symbols and dates are text, and the Ruby tag of the server's cache is passed over.
    Facts,
}

/// What a plain scalar reads as.
pub enum Plain<'a> {
    Text,
    Typed(Kind),
    Symbol(&'a str),
    Date,
    /// It has the looks of a number that Ruby then cannot read, such as `0x_`.
    Malformed,
}

impl Dialect for Psych {
    const LIBRARY: Library = Library::Psych;

    fn scalar(&self, scalar: &Scalar, origin: Origin) -> Result<Value> {
        let as_written = || Value::text(scalar.text.clone(), origin);
        Ok(match (read(scalar)?, self) {
            (Plain::Text, _) | (Plain::Date, Self::Facts) => as_written(),
            (Plain::Typed(kind), _) => Value::new(kind, origin),
            (Plain::Symbol(name), Self::Puppet) => Value::text(name, origin).tagged(Tag::Symbol),
            (Plain::Symbol(name), Self::Facts) => Value::text(name, origin),
            (Plain::Date, Self::Hiera3) if !is_real_date(&scalar.text) => as_written(),
            (Plain::Symbol(_) | Plain::Date, Self::Hiera3) => Value::new(Kind::Null, origin),
            (Plain::Date, Self::Puppet) => {
                let error = Diagnostic::new(
                    "this reads as a date or a time, for which Puppet refuses the whole file",
                );
                return Err(error.with_help("quote it"));
            }
            (Plain::Malformed, _) => {
                return Err(Diagnostic::new("Ruby takes this for a number, and cannot read it")
                    .with_help("quote it"));
            }
        })
    }

    fn key(&self, scalar: &Scalar, origin: Origin) -> Result<Option<Value>> {
        if scalar.text == "<<"
            && !scalar.properties.tag.as_deref().is_some_and(|tag| is_tag(tag, "str"))
        {
            return Ok(None);
        }
        if *self == Self::Hiera3 && matches!(read(scalar)?, Plain::Symbol(_) | Plain::Date) {
            return Ok(Some(Value::text(scalar.text.clone(), origin)));
        }
        self.scalar(scalar, origin).map(Some)
    }

    /// `<<` overwrites the keys before it; of several maps in one `<<`, the first wins. A list or
    /// a dictionary in a key's place leaves an unknown value under the null key.
    fn mapping(&self, entries: Vec<Entry>) -> Result<Map> {
        let mut map = Map::with_capacity_and_hasher(entries.len(), Default::default());
        for Entry { key, value } in entries {
            let members = value.items_or_self();
            match key.as_ref().map(Key::from_value) {
                None if members.iter().all(|member| member.as_map().is_some()) => {
                    for merged in members.iter().rev().filter_map(Value::as_map) {
                        crate::value::merge::replace(&mut map, merged);
                    }
                }
                // A `<<` that holds anything but dictionaries is an ordinary key.
                None => {
                    map.insert("<<".into(), value);
                }
                Some(Some(key)) => {
                    map.insert(key, value);
                }
                Some(None) => {
                    let reason = "a list or a hash stands in a key's place; text that starts with {{ must be quoted";
                    map.insert(Key::Null, Value::unknown(reason, value.origin));
                }
            }
        }
        Ok(map)
    }

    fn tagged(&self, tag: &str, collection: Value) -> Result<Value> {
        let is_object = tag.starts_with("!ruby/") || is_tag(tag, "set") || is_tag(tag, "omap");
        match self {
            Self::Facts => Ok(collection),
            _ if is_object && tag != "!ruby/object:Hash" && collection.as_map().is_some() => {
                Err(ruby_object(tag))
            }
            _ if is_tag(tag, "omap") => {
                let pairs =
                    collection.children().filter_map(Value::as_map).flat_map(|pair| pair.iter());
                let map: Map = pairs.map(|(key, value)| (key.clone(), value.clone())).collect();
                Ok(Value::map(map, collection.origin))
            }
            _ => Ok(collection),
        }
    }
}

fn is_tag(tag: &str, name: &str) -> bool {
    tag.strip_prefix(CORE_TAGS).or_else(|| tag.strip_prefix('!')) == Some(name)
}

fn ruby_object(tag: &str) -> Diagnostic {
    Diagnostic::new(format!(
        "the tag {} asks for a Ruby object, which data may not hold",
        tag.replace(CORE_TAGS, "!!")
    ))
}

/// Reads a scalar with its tag. Psych passes over a tag that it does not know, and then types even
/// quoted text.
fn read(scalar: &Scalar) -> Result<Plain<'_>> {
    let text = scalar.text.as_str();
    Ok(match scalar.properties.tag.as_deref() {
        None if !scalar.is_plain => Plain::Text,
        Some(tag) if is_tag(tag, "str") || tag == "!ruby/string" => Plain::Text,
        Some(tag) if is_tag(tag, "binary") => Plain::Typed(binary(text)),
        Some(tag) if is_tag(tag, "float") => match plain(text) {
            Plain::Typed(Kind::Int(number)) => Plain::Typed(Kind::Float(number as f64)),
            float @ Plain::Typed(Kind::Float(_)) => float,
            _ => text.parse().map_or(Plain::Malformed, |number| Plain::Typed(Kind::Float(number))),
        },
        Some(tag) if tag.starts_with("!ruby/sym") => Plain::Symbol(text),
        Some(tag) if tag.starts_with("!ruby/") => return Err(ruby_object(tag)),
        _ => plain(text),
    })
}

/// Reads an unquoted scalar, as `ScalarScanner#tokenize` does.
pub fn plain(text: &str) -> Plain<'_> {
    let is = |words: &[&str]| words.iter().any(|word| text.eq_ignore_ascii_case(word));
    match text.as_bytes() {
        [] | [b'~'] => Plain::Typed(Kind::Null),
        _ if text.contains('\n') => Plain::Text,
        [b':', _, ..] => Plain::Symbol(symbol_name(&text[1..])),
        [b'0'..=b'9' | b'+' | b'-' | b'.', ..] => match text {
            _ if is(&[".inf", "+.inf"]) => Plain::Typed(Kind::Float(f64::INFINITY)),
            _ if is(&["-.inf"]) => Plain::Typed(Kind::Float(f64::NEG_INFINITY)),
            _ if is(&[".nan"]) => Plain::Typed(Kind::Float(f64::NAN)),
            _ if is_date(text) => Plain::Date,
            _ if text.contains(':') => base_60(text).map_or(Plain::Text, Plain::Typed),
            _ if text.contains('.') => float(text),
            _ => integer(text),
        },
        // No word that YAML knows is longer than `false`.
        _ if text.len() > 5 => Plain::Text,
        _ if is(&["null"]) => Plain::Typed(Kind::Null),
        _ if is(&["yes", "true", "on"]) => Plain::Typed(Kind::Bool(true)),
        _ if is(&["no", "false", "off"]) => Plain::Typed(Kind::Bool(false)),
        _ => Plain::Text,
    }
}

fn symbol_name(text: &str) -> &str {
    let quoted =
        ['"', '\''].into_iter().find_map(|quote| text.strip_prefix(quote)?.rsplit_once(quote));
    quoted.map_or(text, |(name, _)| name)
}

fn is_date(text: &str) -> bool {
    static DATE_OR_TIME: LazyLock<Regex> = LazyLock::new(|| {
        let date = r"[0-9]{4}-(1[012]|0?[0-9])-([0-2]?[0-9]|3[01])";
        let clock =
            r"[0-9]{1,2}:[0-9]{2}:[0-9]{2}(\.[0-9]*)?([ \t]*(Z|[-+][0-9]{1,2}:?([0-9]{2})?))?";
        let time = format!(r"-?[0-9]{{4}}-[0-9]{{1,2}}-[0-9]{{1,2}}([Tt]|[ \t]+){clock}");
        Regex::new(&format!("^({date}|{time})$")).expect("the pattern is valid")
    });
    // Most numbers are spared the regular expression.
    text.trim_start_matches('-').as_bytes().get(4) == Some(&b'-')
        && DATE_OR_TIME.is_match(text).unwrap_or(false)
}

/// Where dates are allowed, one that the calendar lacks stays text.
fn is_real_date(text: &str) -> bool {
    Timestamp::read(text).is_none_or(|date| date.exists())
}

fn unsigned(text: &str) -> &str {
    text.strip_prefix(['-', '+']).unwrap_or(text)
}

/// Whether `text` starts with a digit and goes on with digits and `separators`.
fn is_digits(text: &str, separators: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_digit())
        && text.chars().all(|letter| letter.is_ascii_digit() || separators.contains(letter))
}

/// Reads `1:30` or `1:30:15.5` as seconds. In Psych the first part counts as hours even if there
/// are only two parts, and it alone has the sign.
fn base_60(text: &str) -> Option<Kind> {
    let (whole, fraction) =
        text.split_once('.').map_or((text, None), |(whole, fraction)| (whole, Some(fraction)));
    let (hours, rest) =
        whole.split_once(':').filter(|(hours, _)| is_digits(unsigned(hours), "_"))?;
    let hours: i64 = hours.split("__").next()?.replace('_', "").parse().ok()?;
    let sixtieths = |part: &str| match part.as_bytes() {
        [b'0'..=b'9'] | [b'0'..=b'5', b'0'..=b'9'] => part.parse::<i64>().ok(),
        _ => None,
    };
    let (seconds, last_weight) = match rest.split_once(':') {
        Some((minutes, seconds)) => (sixtieths(minutes)? * 60 + sixtieths(seconds)?, 1.0),
        None => (sixtieths(rest)? * 60, 60.0),
    };
    let sum = hours.checked_mul(3600)?.checked_add(seconds)?;
    let Some(fraction) = fraction else { return Some(Kind::Int(sum)) };
    if !fraction.chars().all(|letter| letter.is_ascii_digit() || letter == '_') {
        return None;
    }
    let fraction: f64 = format!("0.{}", fraction.replace('_', "")).parse().ok()?;
    Some(Kind::Float(sum as f64 + fraction * last_weight))
}

fn float(text: &str) -> Plain<'_> {
    let (whole, rest) = unsigned(text).split_once('.').unwrap_or_default();
    let (fraction, exponent) = rest.split_once(['e', 'E']).unwrap_or((rest, "+0"));
    let fits = (whole.is_empty() || is_digits(whole, "_,"))
        && (fraction.is_empty() || is_digits(fraction, ""))
        && exponent.strip_prefix(['-', '+']).is_some_and(|digits| is_digits(digits, ""));
    if !fits || unsigned(text) == "." {
        return Plain::Text;
    }
    text.replace([',', '_'], "")
        .parse()
        .map_or(Plain::Malformed, |number| Plain::Typed(Kind::Float(number)))
}

fn integer(text: &str) -> Plain<'_> {
    let body = unsigned(text);
    let (radix, digits) = match body.as_bytes() {
        [b'0', b'b', _, ..] => (2, &body[2..]),
        [b'0', b'x', _, ..] => (16, &body[2..]),
        [b'0', ..] => (8, body),
        _ if body.split([',', '_']).any(str::is_empty) => return Plain::Text,
        _ => (10, body),
    };
    if !digits.chars().all(|letter| letter.is_digit(radix) || matches!(letter, ',' | '_')) {
        return Plain::Text;
    }
    digits_in(radix, text.starts_with('-'), &digits.replace([',', '_'], ""))
        .map_or(Plain::Malformed, Plain::Typed)
}
