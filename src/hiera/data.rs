//! Data files, as each backend reads them.

use std::path::Path;
use std::sync::Arc;

use super::Engine;
use super::config::Backend;
use crate::diagnostic::{Diagnostic, Result};
use crate::format::hocon;
use crate::format::json::{self, Flavor};
use crate::format::yaml::{self, psych::Psych};
use crate::project::{Snapshot, utf8};
use crate::ruby;
use crate::value::{Key, Kind, Map, Source, Tag, Value};

pub const LOOKUP_OPTIONS: &str = "lookup_options";
pub const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// One parsed data file. The snapshot keeps it alive, so its address and those of its values can
/// serve as identities in caches.
pub struct DataFile {
    pub source: Source,
    /// The keys that can be looked up. `lookup_options` is not among them.
    pub data: Arc<Map>,
    pub lookup_options: Option<Value>,
    /// The `lookup_options` are plain, so they are the same for every node.
    pub has_plain_options: bool,
    /// For each entry of `data`, the result of the function `is_plain`.
    is_plain: Vec<bool>,
    /// Why the file gives less than it seems to.
    pub warning: Option<Diagnostic>,
    /// Why Puppet 8 refuses the file, where Puppet 7 reads it as empty.
    pub strict_refusal: Option<Diagnostic>,
}

/// The value of one key in one file, as it is written.
#[derive(Clone, Copy)]
pub struct Definition<'a> {
    pub value: &'a Value,
    pub is_plain: bool,
}

impl DataFile {
    pub fn read(
        files: &Snapshot,
        path: &Path,
        backend: &Backend,
        engine: Engine,
    ) -> Result<Arc<Self>> {
        // The snapshot keeps one parse of a file for each of these names.
        let format = match (backend, engine) {
            (Backend::Json, Engine::Puppet) => "json_data",
            (Backend::Json, Engine::Hiera3) => "hiera 3 json",
            (Backend::Hocon, _) => "hocon_data",
            (_, Engine::Puppet) => "yaml_data",
            (_, Engine::Hiera3) => "hiera 3 yaml",
        };
        files.parse(path, format, |bytes, source| {
            Self::parse(bytes, source, backend, engine).map(Arc::new)
        })
    }

    fn parse(bytes: &[u8], source: Source, backend: &Backend, engine: Engine) -> Result<Self> {
        let unmarked = bytes.strip_prefix(BYTE_ORDER_MARK);
        let bytes = unmarked.filter(|_| engine == Engine::Hiera3).unwrap_or(bytes);
        let dialect = if engine == Engine::Puppet { Psych::Puppet } else { Psych::Hiera3 };
        let text = utf8(bytes, source)?;
        let document = match backend {
            Backend::Json => json::parse(text, source, Flavor::Ruby)?,
            Backend::Hocon => hocon::parse(text, source)?,
            _ => yaml::parse(bytes, source, &dialect)?,
        };
        let is_yaml = matches!(backend, Backend::Yaml | Backend::Eyaml);
        let no_hash = |consequence: &str| {
            let message =
                format!("this file holds {} rather than a hash{consequence}", document.type_name());
            Diagnostic::at(document.origin, message)
        };
        let (mut map, warning) = match &document.kind {
            Kind::Map(map) if is_yaml && engine == Engine::Puppet && unmarked.is_some() => {
                (map.clone(), lost_keys(text, source, map))
            }
            Kind::Map(map) => (map.clone(), None),
            _ if is_yaml && !ruby::is_truthy(&document) => (Arc::default(), None),
            _ if is_yaml && engine == Engine::Puppet => {
                (Arc::default(), Some(no_hash(", so it counts as empty")))
            }
            _ => return Err(no_hash("")),
        };
        let is_no_hash = document.as_map().is_none() && ruby::is_truthy(&document);
        let strict_refusal = is_no_hash.then(|| no_hash(""));
        // With no second owner, the map is changed below without a copy.
        drop(document);
        // A lookup asks for a string. To the gem, a key that starts with a colon is a symbol.
        let is_reachable = |key: &Key| {
            key.as_str().is_some_and(|key| engine == Engine::Puppet || !key.starts_with(':'))
        };
        let entries = Arc::make_mut(&mut map);
        entries.retain(|key, _| is_reachable(key));
        let lookup_options = entries.shift_remove(LOOKUP_OPTIONS);
        Ok(Self { warning, strict_refusal, ..Self::new(source, map, lookup_options) })
    }

    pub fn new(source: Source, data: Arc<Map>, lookup_options: Option<Value>) -> Self {
        let is_plain = data.values().map(is_plain).collect();
        let has_plain_options = lookup_options.iter().all(self::is_plain);
        Self {
            source,
            data,
            lookup_options,
            has_plain_options,
            is_plain,
            warning: None,
            strict_refusal: None,
        }
    }

    /// The file with only the keys that lie right in a namespace, which is empty or ends in `::`.
    pub fn of_namespace(&self, namespace: &str) -> Arc<Self> {
        let is_inside = |key: &Key| {
            let name = key.as_str().and_then(|key| key.strip_prefix(namespace));
            name.is_some_and(|name| !name.contains("::"))
        };
        let mut data = Map::clone(&self.data);
        data.retain(|key, _| is_inside(key));
        let lookup_options = self.lookup_options.clone().filter(|_| namespace.is_empty());
        Arc::new(Self::new(self.source, data.into(), lookup_options))
    }

    pub fn get(&self, key: &str) -> Option<Definition<'_>> {
        if key == LOOKUP_OPTIONS {
            return self
                .lookup_options
                .as_ref()
                .map(|value| Definition { value, is_plain: self.has_plain_options });
        }
        let (index, _, value) = self.data.get_full(key)?;
        Some(Definition { value, is_plain: self.is_plain[index] })
    }

    pub fn definitions(&self) -> impl Iterator<Item = (&Key, Definition<'_>)> {
        let entries = self.data.iter().zip(&self.is_plain);
        entries.map(|((key, value), is_plain)| (key, Definition { value, is_plain: *is_plain }))
    }
}

/// Whether a written value is its own result: nothing in it is interpolated, decrypted or refused.
pub fn is_plain(value: &Value) -> bool {
    !value.any(&|inner| match &inner.kind {
        Kind::Str(text) => inner.tag == Tag::Symbol || text.contains("%{") || text.contains("ENC["),
        Kind::Map(map) => map.keys().any(|key| match key {
            Key::Str(text) => text.contains("%{"),
            other => matches!(other, Key::Null | Key::Bool(_)),
        }),
        Kind::Unknown(_) => true,
        _ => false,
    })
}

/// The warning for a file that loses keys to its byte-order mark. For Psych the mark indents the
/// first line, so that the document ends at the next key.
fn lost_keys(text: &str, source: Source, read: &Map) -> Option<Diagnostic> {
    let meant =
        yaml::parse(&text.as_bytes()[BYTE_ORDER_MARK.len()..], source, &Psych::Puppet).ok()?;
    let (_, lost) = meant.as_map()?.iter().find(|(key, _)| !read.contains_key(*key))?;
    let message =
        "this file starts with a byte-order mark, so Puppet reads no key from this line on";
    Some(Diagnostic::at(lost.origin, message).with_help("save it as UTF-8 without the mark"))
}

/// The value's type in Puppet's words, for a message: "a hash".
pub fn type_name(value: &Value) -> &'static str {
    match value.kind {
        _ if value.tag == Tag::Sensitive => "a Sensitive value",
        Kind::Map(_) => "a hash",
        Kind::Encrypted(_) => "a string",
        _ => value.type_name(),
    }
}
