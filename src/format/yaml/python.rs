//! YAML 1.1 as PyYAML 6's safe loader types it. Ansible's and Salt's dialects build on this.

use super::events::Scalar;
use super::{Dialect, Entry, Library};
use crate::diagnostic::{Diagnostic, Result};
use crate::value::{Key, Kind, Map, Origin, Text, Value};

/// What `!!` stands for.
pub const CORE_TAGS: &str = "tag:yaml.org,2002:";

/// `yaml.safe_load`.
pub struct PyYaml;

impl Dialect for PyYaml {
    const LIBRARY: Library = Library::PyYaml;

    fn scalar(&self, scalar: &Scalar, origin: Origin) -> Result<Value> {
        let as_text = || Kind::Str(scalar.text.clone());
        let kind = match scalar.properties.tag.as_deref() {
            None if !scalar.is_plain => as_text(),
            None | Some("!") => plain(&scalar.text)?.unwrap_or_else(as_text),
            Some(tag) => tagged_scalar(tag, &scalar.text)?,
        };
        Ok(Value::new(kind, origin))
    }

    fn key(&self, scalar: &Scalar, origin: Origin) -> Result<Option<Value>> {
        match (scalar.text.as_str(), scalar.is_plain && scalar.properties.tag.is_none()) {
            ("<<", true) => Ok(None),
            ("=", true) => Ok(Some(Value::text("=", origin))),
            _ => self.scalar(scalar, origin).map(Some),
        }
    }

    /// Merged keys come first and lose to the mapping's own; of several maps in one `<<`, the
    /// first wins. The last of two equal keys wins.
    fn mapping(&self, entries: Vec<Entry>) -> Result<Map> {
        let mut map = Map::with_capacity_and_hasher(entries.len(), Default::default());
        for entry in entries.iter().filter(|entry| entry.key.is_none()) {
            for merged in merged_maps(&entry.value)?.into_iter().rev() {
                for (key, value) in merged {
                    insert(&mut map, key.clone(), value.clone());
                }
            }
        }
        for Entry { key, value } in entries {
            if let Some(key) = key {
                insert(&mut map, hashable(&key)?, value);
            }
        }
        Ok(map)
    }

    fn tagged(&self, tag: &str, collection: Value) -> Result<Value> {
        let origin = collection.origin;
        match (tag.strip_prefix(CORE_TAGS), &collection.kind) {
            (Some("seq"), Kind::List(_)) | (Some("map"), Kind::Map(_)) => Ok(collection),
            (Some("set"), Kind::Map(map)) => Ok(Value::list(
                map.iter().map(|(key, value)| key.to_value(value.origin)).collect(),
                origin,
            )),
            (Some("omap" | "pairs"), Kind::List(items)) => {
                Ok(Value::list(items.iter().map(pair_of).collect::<Result<_>>()?, origin))
            }
            _ => Err(unknown_tag(tag)),
        }
    }
}

fn tagged_scalar(tag: &str, text: &Text) -> Result<Kind> {
    let kind = match tag.strip_prefix(CORE_TAGS) {
        Some("str") => Some(Kind::Str(text.clone())),
        Some("null") => Some(Kind::Null),
        Some("bool") => boolean(&text.to_lowercase()).map(Kind::Bool),
        Some("int") => integer(text),
        Some("float") => {
            float(text).or_else(|| text.replace('_', "").parse().ok()).map(Kind::Float)
        }
        Some("timestamp") => timestamp(text)?,
        Some("binary") => Some(binary(text)),
        _ => return Err(unknown_tag(tag)),
    };
    kind.ok_or_else(|| {
        Diagnostic::new(format!("this text does not fit its tag {}", short_tag(tag)))
    })
}

/// An item of `!!omap` or `!!pairs`, as a list of its key and its value.
fn pair_of(item: &Value) -> Result<Value> {
    match item.as_map().filter(|map| map.len() == 1).and_then(|map| map.first()) {
        Some((key, value)) => {
            Ok(Value::list(vec![key.to_value(item.origin), value.clone()], item.origin))
        }
        None => {
            Err(Diagnostic::at(item.origin, "each item here must be a dictionary with one key"))
        }
    }
}

/// The dictionaries that a `<<` names, in written order.
pub fn merged_maps(value: &Value) -> Result<Vec<&Map>> {
    let members = value.items_or_self();
    let wrong = |member: &Value| {
        Diagnostic::at(value.origin, format!("<< takes dictionaries, not {}", member.type_name()))
    };
    members
        .iter()
        .map(|member| member.as_map().map(|map| &**map).ok_or_else(|| wrong(member)))
        .collect()
}

/// The value as a key, or an error if Python could not hash it.
pub fn hashable(key: &Value) -> Result<Key> {
    Key::from_value(key).ok_or_else(|| {
        let error = Diagnostic::at(key.origin, format!("{} cannot be a key", key.type_name()));
        if key.as_map().is_some() {
            error.with_help("a value that starts with {{ must be quoted")
        } else {
            error
        }
    })
}

/// The key of `map` that Python takes for `key`: to it, `1`, `1.0` and `true` are one.
pub fn same_key(map: &Map, key: &Key) -> Option<Key> {
    match spellings_of_number(key) {
        Some(mut spellings) => spellings.find(|key| map.contains_key(key)),
        None => map.contains_key(key).then(|| key.clone()),
    }
}

/// The keys that are the same whole number as `key`, or `None` if `key` is no whole number.
pub fn spellings_of_number(key: &Key) -> Option<impl Iterator<Item = Key> + use<>> {
    let number = match *key {
        Key::Int(number) => number,
        Key::Bool(flag) => flag.into(),
        Key::Float(bits) if f64::from_bits(bits).fract() == 0.0 => f64::from_bits(bits) as i64,
        _ => return None,
    };
    let as_flag = matches!(number, 0 | 1).then_some(Key::Bool(number == 1));
    Some([Key::Int(number), Key::Float((number as f64).to_bits())].into_iter().chain(as_flag))
}

/// Inserts as Python does: a key that is there already keeps its spelling.
fn insert(map: &mut Map, key: Key, value: Value) {
    let key = if matches!(key, Key::Str(_)) { key } else { same_key(map, &key).unwrap_or(key) };
    map.insert(key, value);
}

fn short_tag(tag: &str) -> String {
    tag.replace(CORE_TAGS, "!!")
}

fn unknown_tag(tag: &str) -> Diagnostic {
    Diagnostic::new(format!("the tag {} is not known here", short_tag(tag)))
}

/// The type of an unquoted scalar; `None` for a string.
pub fn plain(text: &str) -> Result<Option<Kind>> {
    Ok(match text {
        "" | "~" | "null" | "Null" | "NULL" => Some(Kind::Null),
        "=" | "<<" => {
            return Err(Diagnostic::new(format!("a lone {text} is no value in YAML 1.1"))
                .with_help("quote it"));
        }
        _ if text.starts_with(|first: char| first.is_ascii_digit() || "+-.".contains(first)) => {
            match integer(text).or_else(|| float(text).map(Kind::Float)) {
                None => timestamp(text)?,
                number => number,
            }
        }
        _ => boolean(text).map(Kind::Bool),
    })
}

fn boolean(text: &str) -> Option<bool> {
    match text {
        "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => Some(true),
        "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => Some(false),
        _ => None,
    }
}

fn split_sign(text: &str) -> (bool, &str) {
    (text.starts_with('-'), text.strip_prefix(['-', '+']).unwrap_or(text))
}

fn is_digits(text: &str, radix: u32) -> bool {
    text.chars().all(|letter| letter == '_' || letter.is_digit(radix))
}

fn starts_with_digit(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_digit())
}

fn integer(text: &str) -> Option<Kind> {
    let (negative, body) = split_sign(text);
    let (radix, digits) = match body.as_bytes() {
        [b'0', b'b', _, ..] => (2, &body[2..]),
        [b'0', b'x', _, ..] => (16, &body[2..]),
        [b'0', ..] => (8, body),
        [b'1'..=b'9', ..] if body.contains(':') => {
            return base_60(body).map(|number| whole_number(negative, number));
        }
        [b'1'..=b'9', ..] => (10, body),
        _ => return None,
    };
    if is_digits(digits, radix) {
        digits_in(radix, negative, &digits.replace('_', ""))
    } else {
        None
    }
}

/// The integer with these digits; `None` if they are no digits of this radix. A decimal one may
/// have any size.
pub fn digits_in(radix: u32, negative: bool, digits: &str) -> Option<Kind> {
    match i128::from_str_radix(digits, radix) {
        Ok(number) => Some(whole_number(negative, number)),
        Err(_) if digits.is_empty() || !digits.chars().all(|digit| digit.is_digit(radix)) => None,
        Err(_) if radix == 10 => {
            Some(Kind::BigInt(format!("{}{digits}", if negative { "-" } else { "" }).into()))
        }
        Err(_) => {
            Some(Kind::Unknown(format!("a base {radix} integer of more than 127 bits").into()))
        }
    }
}

fn whole_number(negative: bool, magnitude: i128) -> Kind {
    let number = if negative { -magnitude } else { magnitude };
    i64::try_from(number).map_or_else(|_| Kind::BigInt(number.to_string().into()), Kind::Int)
}

fn base_60(text: &str) -> Option<i128> {
    let mut parts = text.split(':');
    let first = parts.next().filter(|first| is_digits(first, 10))?.replace('_', "").parse().ok()?;
    parts.try_fold(first, |sum: i128, part| match part.as_bytes() {
        [b'0'..=b'9'] | [b'0'..=b'5', b'0'..=b'9'] => {
            sum.checked_mul(60)?.checked_add(part.parse().ok()?)
        }
        _ => None,
    })
}

fn float(text: &str) -> Option<f64> {
    let (negative, body) = split_sign(text);
    let (whole, rest) = body.split_once('.')?;
    let (fraction, exponent) = rest
        .split_once(['e', 'E'])
        .map_or((rest, None), |(fraction, exponent)| (fraction, Some(exponent)));
    let is_exponent = |text: &str| {
        text.len() > 1
            && text.starts_with(['-', '+'])
            && text[1..].bytes().all(|byte| byte.is_ascii_digit())
    };
    let magnitude = match (whole, rest) {
        ("", "inf" | "Inf" | "INF") => f64::INFINITY,
        ("", "nan" | "NaN" | "NAN") if body == text => f64::NAN,
        _ if !is_digits(fraction, 10) || !exponent.is_none_or(is_exponent) => return None,
        // `.5` is a float, but `-.5` and `._5` are not.
        ("", _) if body != text || !starts_with_digit(fraction) => return None,
        _ if !whole.is_empty() && !starts_with_digit(whole) => return None,
        _ if whole.contains(':') && exponent.is_none() => {
            base_60(whole)? as f64
                + format!("0.{}", fraction.replace('_', "")).parse::<f64>().ok()?
        }
        _ => body.replace('_', "").parse().ok()?,
    };
    Some(if negative { -magnitude } else { magnitude })
}

/// Decodes the text of `!!binary`. Bytes that are no UTF-8 are an unknown value.
pub fn binary(text: &str) -> Kind {
    use base64::Engine;
    let bytes = base64::engine::general_purpose::STANDARD
        .decode(text.split_whitespace().collect::<String>());
    match bytes.ok().and_then(|bytes| String::from_utf8(bytes).ok()) {
        Some(text) => Kind::Str(text.into()),
        None => Kind::Unknown("binary data".into()),
    }
}

/// A date or time as Python's `isoformat` spells it. One that does not exist is an error.
fn timestamp(text: &str) -> Result<Option<Kind>> {
    let Some(time) = super::timestamp::Timestamp::read(text) else { return Ok(None) };
    if !time.exists() {
        return Err(Diagnostic::new(format!(
            "{text} looks like a date, but there is no such date"
        ))
        .with_help("quote it"));
    }
    Ok(Some(Kind::Time(time.to_string().into())))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::Source;

    fn read(text: &str) -> Result<Value> {
        crate::format::yaml::parse(text.as_bytes(), Source::file("a.yml"), &PyYaml)
    }

    fn json(text: &str) -> Value {
        crate::format::json::parse(text, Source::BUILT_IN, crate::format::json::Flavor::Python)
            .unwrap()
    }

    #[test]
    fn scalars_are_typed_as_in_yaml_1_1() {
        assert_eq!(
            read("[0644, 0x1f, 1_000, -0, 22:22, 1.10, .5, 1:30.5, NO, ~]").unwrap(),
            json("[420, 31, 1000, 0, 1342, 1.1, 0.5, 90.5, false, null]")
        );
        for text in
            ["0o644", "089", "1e3", "1.0e3", "1.2.3", "12:60", "-.5", "y", "2024-2-9", "-", "."]
        {
            assert!(plain(text).unwrap().is_none(), "{text}");
        }
        let time = plain("2024-02-29t13:05:00.25 -5").unwrap();
        assert!(
            matches!(time, Some(Kind::Time(text)) if text == "2024-02-29T13:05:00.250000-05:00")
        );
        assert!(plain("2023-02-29").is_err());
    }

    #[test]
    fn a_merged_key_keeps_the_line_where_it_is_written() {
        let value = read("a: &a\n  x: 1\n  y: 1\nb:\n  <<: *a\n  y: 2\nc: *a\n").unwrap();
        let line = |path: &str| {
            crate::value::KeyPath::parse(path).find(value.as_map().unwrap()).unwrap().origin.line
        };
        assert_eq!([line("b.x"), line("b.y"), line("c"), line("c.y")], [2, 6, 7, 3]);
    }

    #[test]
    fn bombs_are_refused_with_a_line() {
        let laughs: String =
            (1..30).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1)).collect();
        assert!(
            read(&format!("a0: &a0 x\n{laughs}"))
                .unwrap_err()
                .to_string()
                .contains("aliases expand")
        );
        assert!(
            read(&"[".repeat(300))
                .unwrap_err()
                .to_string()
                .starts_with("a.yml:1:258: lists and dictionaries nest")
        );
        assert!(read("a: &a [*a]").unwrap_err().message.contains("its own anchor"));
    }
}
