//! YAML as Salt reads it: `salt.utils.yamlloader`, and `salt.serializers.yamlex`.

use std::path::Path;

use super::merge::aggregate;
use crate::diagnostic::{Diagnostic, DiagnosticKind, Result};
use crate::format::yaml::events::Scalar;
use crate::format::yaml::python::{self, CORE_TAGS, PyYaml};
use crate::format::yaml::timestamp::Timestamp;
use crate::format::yaml::{self, Dialect, Entry, Library};
use crate::project::{Snapshot, utf8};
use crate::value::{Key, Kind, Map, Origin, Source, Tag, Value};

/// PyYAML's types, except that a leading zero is dropped, dates stay text, and no key may come
/// twice.
pub struct SaltYaml;

/// The dialect of the renderer `yamlex`, which adds `!aggregate` and `!reset`, and merges a key
/// that comes twice.
pub struct Yamlex;

/// One document of Salt's YAML.
pub fn parse(bytes: &[u8], source: Source) -> Result<Value> {
    yaml::parse(utf8(bytes, source)?.as_bytes(), source, &SaltYaml)
}

/// A file of Salt's YAML, parsed once for each content.
pub fn read(files: &Snapshot, path: &Path) -> Result<Value> {
    files.parse(path, "salt yaml", parse)
}

pub fn repeated_key(key: &Key, first: Origin, second: Origin) -> Diagnostic {
    Diagnostic::at(second, format!("the key {key} is set a second time (first at {first})"))
        .with_kind(DiagnosticKind::RepeatedKey)
        .with_help("Salt refuses the whole file for a repeated key")
}

impl Dialect for SaltYaml {
    const LIBRARY: Library = Library::PyYaml;

    fn scalar(&self, scalar: &Scalar, origin: Origin) -> Result<Value> {
        let text = scalar.text.as_str();
        let tag =
            scalar.properties.tag.as_deref().map(|tag| tag.strip_prefix(CORE_TAGS).unwrap_or(tag));
        let stays_text = match tag {
            Some("timestamp" | "python/unicode") => true,
            None | Some("!") => {
                text.as_bytes().get(4) == Some(&b'-') && Timestamp::read(text).is_some()
            }
            Some(_) => false,
        };
        if stays_text {
            return Ok(Value::text(scalar.text.clone(), origin));
        }
        let value = PyYaml.scalar(scalar, origin)?;
        let has_leading_zero =
            text.starts_with('0') && !text.starts_with("0b") && !text.starts_with("0x");
        match value.kind {
            Kind::Int(_) | Kind::BigInt(_) | Kind::Unknown(_)
                if has_leading_zero && tag != Some("binary") =>
            {
                Ok(without_leading_zeros(text).map_or(value, |kind| Value::new(kind, origin)))
            }
            _ => Ok(value),
        }
    }

    fn key(&self, scalar: &Scalar, origin: Origin) -> Result<Option<Value>> {
        match scalar.text.as_str() {
            "<<" | "=" => PyYaml.key(scalar, origin),
            _ => self.scalar(scalar, origin).map(Some),
        }
    }

    fn mapping(&self, entries: Vec<Entry>) -> Result<Map> {
        let mut map = Map::with_capacity_and_hasher(entries.len(), Default::default());
        let mut add = |key: Key, value: Value, at: Origin| {
            if let Some(first) = python::same_key(&map, &key).and_then(|key| map.get(&key)) {
                return Err(repeated_key(&key, first.origin, at));
            }
            map.insert(key, value);
            Ok(())
        };
        // An entry without a key is a `<<`. What it brings in must not repeat either, but gives way
        // to the own keys.
        for merge in entries.iter().filter(|entry| entry.key.is_none()) {
            let own: foldhash::HashSet<Key> =
                entries.iter().filter_map(|entry| Key::from_value(entry.key.as_ref()?)).collect();
            for merged in python::merged_maps(&merge.value)?.into_iter().rev() {
                for (key, value) in merged.iter().filter(|(key, _)| !own.contains(key)) {
                    add(key.clone(), value.clone(), merge.value.origin)?;
                }
            }
        }
        for Entry { key, value } in entries {
            if let Some(key) = key {
                add(python::hashable(&key)?, value, key.origin)?;
            }
        }
        Ok(map)
    }

    fn tagged(&self, tag: &str, collection: Value) -> Result<Value> {
        match (tag.strip_prefix(CORE_TAGS), &collection.kind) {
            (Some("omap"), Kind::Map(_)) => Ok(collection),
            (Some("omap"), _) => Err(Diagnostic::new("Salt takes !!omap only on a dictionary")),
            _ => PyYaml.tagged(tag, collection),
        }
    }
}

/// `SaltYamlSafeLoader.construct_scalar` strips the zeros, and PyYAML reads what is left.
fn without_leading_zeros(text: &str) -> Option<Kind> {
    let digits = text.trim_start_matches('0').replace('_', "");
    match digits.as_str() {
        "" => Some(Kind::Int(0)),
        _ => python::digits_in(if digits.starts_with('0') { 8 } else { 10 }, false, &digits),
    }
}

impl Dialect for Yamlex {
    const LIBRARY: Library = Library::PyYaml;

    fn scalar(&self, scalar: &Scalar, origin: Origin) -> Result<Value> {
        let text = scalar.text.as_str();
        let tag = scalar.properties.tag.as_deref();
        let value = match tag {
            Some("!aggregate" | "!reset") => Value::new(
                python::plain(text)?.unwrap_or_else(|| Kind::Str(scalar.text.clone())),
                origin,
            ),
            _ => PyYaml.scalar(scalar, origin)?,
        };
        let value = match value.kind {
            Kind::Int(_) | Kind::BigInt(_) => Value::new(decimal(text)?, origin),
            _ => value,
        };
        Ok(match tag {
            Some("!aggregate") if value.is_null() => {
                Value::list(Vec::new(), origin).tagged(Tag::Aggregate)
            }
            Some("!aggregate") => Value::list(vec![value], origin).tagged(Tag::Aggregate),
            _ => value,
        })
    }

    /// A key's tag travels to `mapping` on the key: `Aggregate` for itself, `Symbol` for `!reset`.
    fn key(&self, scalar: &Scalar, origin: Origin) -> Result<Option<Value>> {
        let tag = match (scalar.properties.tag.as_deref(), scalar.text.as_str()) {
            (Some("!aggregate"), _) => Tag::Aggregate,
            (Some("!reset"), _) => Tag::Symbol,
            (_, "<<" | "=") => return PyYaml.key(scalar, origin),
            _ => return self.scalar(scalar, origin).map(Some),
        };
        let kind = python::plain(&scalar.text)?.unwrap_or_else(|| Kind::Str(scalar.text.clone()));
        Ok(Some(Value::new(kind, origin).tagged(tag)))
    }

    fn mapping(&self, entries: Vec<Entry>) -> Result<Map> {
        let (merges, own): (Vec<_>, Vec<_>) =
            entries.into_iter().partition(|entry| entry.key.is_none());
        let mut map = PyYaml.mapping(merges)?;
        for (key, value) in own.into_iter().filter_map(|entry| Some((entry.key?, entry.value))) {
            let value = if key.tag == Tag::Aggregate { aggregated(value) } else { value };
            let name = python::hashable(&key)?;
            let value = match map.get(&name) {
                Some(earlier) if key.tag != Tag::Symbol => aggregate(earlier, &value),
                _ => value,
            };
            map.insert(name, value);
        }
        Ok(map)
    }

    fn tagged(&self, tag: &str, collection: Value) -> Result<Value> {
        match tag {
            "!aggregate" => Ok(aggregated(collection)),
            "!reset" => Ok(collection),
            _ => SaltYaml.tagged(tag, collection),
        }
    }
}

/// The value under `!aggregate`, which makes a list of anything that is no collection.
fn aggregated(value: Value) -> Value {
    let origin = value.origin;
    let collection = match value.kind {
        Kind::List(_) | Kind::Map(_) => value,
        Kind::Null => Value::list(Vec::new(), origin),
        _ => Value::list(vec![value], origin),
    };
    collection.tagged(Tag::Aggregate)
}

/// yamlex hands every integer to Python's `int`, which knows neither `0x1f` nor `1:30`.
fn decimal(text: &str) -> Result<Kind> {
    let digits = text.trim_start_matches(['-', '+']).replace('_', "");
    python::digits_in(10, text.starts_with('-'), &digits).ok_or_else(|| {
        Diagnostic::new(format!("yamlex cannot read the number {text}")).with_help("quote it")
    })
}

/// What a word means as an argument of Salt (`salt.utils.args.yamlify_arg`), or `None` if it stays
/// text.
pub fn typed_word(word: &str) -> Option<Value> {
    let is_digits_and_underscores =
        word.contains('_') && word.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'_'));
    // No word that starts with a letter and is longer than `false` has another type.
    let could_be_typed = word.len() <= 5 || !word.starts_with(char::is_alphabetic);
    if word == "None" {
        return Some(Value::new(Kind::Null, Origin::BUILT_IN));
    }
    if word.is_empty() || is_digits_and_underscores || !could_be_typed {
        return None;
    }
    let properties = yaml::events::Properties { anchor: None, tag: None };
    let scalar = Scalar { text: word.into(), is_plain: true, properties, bytes: 0..0 };
    let value = SaltYaml.scalar(&scalar, Origin::BUILT_IN).ok()?;
    value.as_str().is_none().then_some(value)
}
