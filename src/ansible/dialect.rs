//! Data as Ansible's loader reads it: JSON if it can, else PyYAML's YAML with the tags `!unsafe`
//! and `!vault`. This also says which strings are templates.

use std::collections::HashSet;

use super::config::DuplicateKeys;
use crate::diagnostic::{Diagnostic, DiagnosticKind, Result};
use crate::format::json::{self, Flavor};
use crate::format::yaml::events::{Properties, Scalar};
use crate::format::yaml::python::{PyYaml, hashable, merged_maps};
use crate::format::yaml::{self, Dialect, Entry, Library};
use crate::jinja;
use crate::value::{Key, Kind, Map, Origin, Source, Tag, Text, Value};

/// Starts a first line that changes how the rest of a template is read.
pub const JINJA_HEADER: &str = "#jinja2:";

/// JSON has no tags, so Ansible wraps a tagged value in a dictionary with one of these keys.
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

/// Whether the value is `!unsafe` text or `!vault` ciphertext.
pub fn is_tagged(value: &Value) -> bool {
    value.tag == Tag::Unsafe || matches!(value.kind, Kind::Encrypted(_))
}

/// Marks all text in the value as `!unsafe`, so that it is never rendered.
pub fn mark_unsafe(value: &Value) -> Value {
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

/// Whether Python takes the value for false. A secret is never looked into.
pub fn is_falsy(value: &Value) -> bool {
    !matches!(value.kind, Kind::Secret(_)) && !crate::python::is_true(value)
}

/// Returns the text of a scalar that Ansible would render.
pub fn template_text(scalar: &Value) -> Option<&Text> {
    match &scalar.exposed().kind {
        Kind::Str(text) if scalar.tag != Tag::Unsafe => {
            (jinja::is_template(text) || text.starts_with(JINJA_HEADER)).then_some(text)
        }
        _ => None,
    }
}

/// Whether there is a template anywhere in the value.
pub fn has_template(value: &Value) -> bool {
    value.any(&|piece| template_text(piece).is_some())
}

/// Returns the items of a list. Where Ansible takes a list, any other value stands for a list of
/// one.
pub fn as_items(value: &Value) -> &[Value] {
    value.as_list().unwrap_or(std::slice::from_ref(value))
}

/// Returns the entries of a dictionary, and none for any other value.
pub fn entries_of(value: &Value) -> impl Iterator<Item = (&Key, &Value)> {
    value.as_map().into_iter().flat_map(|map| map.iter())
}

/// Returns the error for a value of the wrong type.
pub fn expected(what: &str, found: &Value) -> Diagnostic {
    let is_empty = (found.as_map().is_some() || found.as_list().is_some()) && is_falsy(found);
    let which = if is_empty { " that is empty" } else { "" };
    Diagnostic::at(found.origin, format!("expected {what}, found {}{which}", found.type_name()))
}

/// PyYAML with Ansible's own tags.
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
                PyYaml.scalar(&plain, origin).map(|value| mark_unsafe(&value))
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
            "!unsafe" => Ok(mark_unsafe(&collection)),
            "tag:yaml.org,2002:python/dict" if collection.as_map().is_some() => Ok(collection),
            _ => PyYaml.tagged(tag, collection),
        }
    }
}

/// Fails at a key that is set twice. Ansible looks after `<<` has been applied, so overriding a
/// merged key counts too.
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
