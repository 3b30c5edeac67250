//! Data as Ansible's loader reads it: JSON if it can, else PyYAML's YAML with `!unsafe` and `!vault`.

use std::collections::HashSet;

use super::config::DuplicateKeys;
use crate::diagnostic::{Diagnostic, DiagnosticKind, Result};
use crate::format::json::{self, Flavor};
use crate::format::yaml::events::{Properties, Scalar};
use crate::format::yaml::python::{PyYaml, hashable, merged_maps};
use crate::format::yaml::{self, Dialect, Entry, Library};
use crate::value::{Key, Kind, Map, Origin, Source, Tag, Value};

const UNSAFE_KEY: &str = "__ansible_unsafe";
const VAULT_KEY: &str = "__ansible_vault";

pub fn parse(text: &str, source: Source, duplicates: DuplicateKeys) -> Result<Value> {
    if text.trim_start().starts_with(['{', '['])
        && let Ok(value) = parse_json(text, source)
    {
        return Ok(value);
    }
    yaml::parse(text.as_bytes(), source, &AnsibleYaml(duplicates))
}

pub fn parse_json(text: &str, source: Source) -> Result<Value> {
    let value = json::parse(text, source, Flavor::Python)?;
    Ok(if text.contains("__ansible_") { from_wrappers(&value) } else { value })
}

/// Whether JSON needs one of Ansible's wrappers for this value.
pub fn is_marked(value: &Value) -> bool {
    value.tag == Tag::Unsafe || matches!(value.kind, Kind::Encrypted(_))
}

/// Marks all text in the value as never to be rendered.
pub fn distrust(value: &Value) -> Value {
    value.map_scalars(&mut |scalar| match scalar.kind {
        Kind::Str(_) => scalar.clone().tagged(Tag::Unsafe),
        _ => scalar.clone(),
    })
}

/// Spells unsafe text and ciphertext as Ansible's JSON does.
pub fn into_wrappers(value: &Value) -> Value {
    value.map_scalars(&mut |scalar| {
        let (key, inner) = match &scalar.kind {
            Kind::Encrypted(ciphertext) => (VAULT_KEY, Value::text(ciphertext, scalar.origin)),
            _ if scalar.tag == Tag::Unsafe => (UNSAFE_KEY, scalar.clone()),
            _ => return scalar.clone(),
        };
        Value::map(Map::from_iter([(key.into(), inner)]), scalar.origin)
    })
}

fn from_wrappers(value: &Value) -> Value {
    let wrapped = |key| value.get(key).and_then(Value::as_str);
    match (wrapped(VAULT_KEY), wrapped(UNSAFE_KEY)) {
        (Some(ciphertext), _) => Value::new(Kind::Encrypted(ciphertext.into()), value.origin),
        (_, Some(text)) => Value::text(text, value.origin).tagged(Tag::Unsafe),
        _ => value.map_children(from_wrappers),
    }
}

/// What Python takes for false: Ansible treats a file that holds such a value as empty. A
/// secret is not looked into.
pub fn is_falsy(value: &Value) -> bool {
    !matches!(value.kind, Kind::Secret(_)) && !crate::python::is_true(value)
}

pub struct AnsibleYaml(pub DuplicateKeys);

impl Dialect for AnsibleYaml {
    const LIBRARY: Library = Library::PyYaml;

    fn scalar(&self, scalar: &Scalar, origin: Origin) -> Result<Value> {
        match scalar.properties.tag.as_deref() {
            None => PyYaml.scalar(scalar, origin),
            Some("!vault" | "!vault-encrypted") => {
                Ok(Value::new(Kind::Encrypted(scalar.text.clone()), origin))
            }
            // The text is typed as if it had neither the tag nor quotes: `!unsafe "5"` is a number.
            Some("!unsafe") => {
                let properties = Properties { anchor: None, tag: None };
                let plain = Scalar {
                    text: scalar.text.clone(),
                    bytes: scalar.bytes.clone(),
                    is_plain: true,
                    properties,
                };
                PyYaml.scalar(&plain, origin).map(|value| distrust(&value))
            }
            Some("tag:yaml.org,2002:python/unicode") => Ok(Value::text(&scalar.text, origin)),
            Some(_) => PyYaml.scalar(scalar, origin),
        }
    }

    fn key(&self, scalar: &Scalar, origin: Origin) -> Result<Option<Value>> {
        match scalar.properties.tag.as_deref() {
            Some("!unsafe") => self.scalar(scalar, origin).map(Some),
            _ => PyYaml.key(scalar, origin),
        }
    }

    fn mapping(&self, entries: Vec<Entry>) -> Result<Map> {
        if self.0 == DuplicateKeys::Refused {
            refuse_duplicates(&entries)?;
        }
        PyYaml.mapping(entries)
    }

    fn tagged(&self, tag: &str, collection: Value) -> Result<Value> {
        match tag {
            "!unsafe" => Ok(distrust(&collection)),
            "tag:yaml.org,2002:python/dict" if collection.as_map().is_some() => Ok(collection),
            _ => PyYaml.tagged(tag, collection),
        }
    }
}

/// Ansible looks after `<<` has been applied, so overriding a merged key counts too.
fn refuse_duplicates(entries: &[Entry]) -> Result<()> {
    let mut seen = HashSet::new();
    for Entry { key, value } in entries {
        let keys: Vec<Key> = match key {
            Some(key) => vec![hashable(key)?],
            None => merged_maps(value)?.into_iter().flat_map(Map::keys).cloned().collect(),
        };
        if let Some(key) = keys.into_iter().find(|key| !seen.insert(key.clone())) {
            let message =
                format!("the key {key} is set a second time, and duplicate_dict_key is `error`");
            return Err(
                Diagnostic::at(value.origin, message).with_kind(DiagnosticKind::RepeatedKey)
            );
        }
    }
    Ok(())
}
