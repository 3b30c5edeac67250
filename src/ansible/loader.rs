//! Reading the project's data files, through the vault where they are encrypted.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use indexmap::IndexSet;

use super::config::DuplicateKeys;
use super::dialect::{self, is_falsy, is_tagged};
use super::vault::{self, Keyring};
use crate::diagnostic::{Diagnostic, Result};
use crate::project::{Memo, Snapshot, utf8};
use crate::value::trace::Content;
use crate::value::{Key, Kind, Map, NodeData, Source, Text, Value};

/// The counterpart of Ansible's `DataLoader`.
///
/// Every `!unsafe` or `!vault` value must be made known to it. It notices those of the files that
/// it parses; data from anywhere else must pass through `scan_for_tags`.
pub struct Loader {
    files: Snapshot,
    keyring: Keyring,
    /// The hosts that the command is about, if it is about no others.
    asked_hosts: Vec<String>,
    duplicates: DuplicateKeys,
    /// The encrypted files, parsed. The snapshot cannot keep them, since they depend on the
    /// passwords. Without this, `vars --all` with encrypted `vars_files` runs 2.3 times as many
    /// instructions.
    decrypted: Memo<Source, Result<Value>>,
    /// The `!vault` values that tasks have read, by their ciphertext. Each takes milliseconds to
    /// open, and many tasks read the same one.
    opened: Memo<Text, Value>,
    /// Whether any tagged value was seen. Most projects have none, and are spared the search for
    /// them.
    has_seen_tags: AtomicBool,
}

/// A file's contents. A variable that is taken from them must pass through `Secrecy::protect`.
#[derive(Clone)]
pub struct Loaded<T> {
    pub contents: T,
    pub secrecy: Secrecy,
}

/// Whether some text was encrypted on disk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Secrecy {
    Public,
    Decrypted,
}

/// A file of variables, or the place of one.
#[derive(Clone)]
pub struct VarsFile {
    pub source: Source,
    pub content: Content,
    /// Why the file was skipped.
    pub gap: Option<Diagnostic>,
}

impl Loader {
    pub fn new(
        files: Snapshot,
        keyring: Keyring,
        asked_hosts: Vec<String>,
        duplicates: DuplicateKeys,
    ) -> Self {
        Self {
            files,
            keyring,
            asked_hosts,
            duplicates,
            decrypted: Memo::default(),
            opened: Memo::default(),
            has_seen_tags: AtomicBool::new(false),
        }
    }

    pub fn files(&self) -> &Snapshot {
        &self.files
    }

    pub fn keyring(&self) -> &Keyring {
        &self.keyring
    }

    /// Whether the command is about this host and a few others at most.
    pub fn is_asked_about(&self, host: &str) -> bool {
        self.asked_hosts.iter().any(|asked| asked == host)
    }

    /// Reads a file, and decrypts it if need be. If no password opens it, the error is `lacking`
    /// it.
    pub fn bytes(&self, path: &Path) -> Result<Loaded<Arc<[u8]>>> {
        let bytes = self.files.read(path)?.bytes;
        if !vault::is_encrypted(&bytes) {
            return Ok(Loaded { contents: bytes, secrecy: Secrecy::Public });
        }
        let clear = self.keyring.open_file(&bytes, self.files.source(path))?;
        Ok(Loaded { contents: clear.into(), secrecy: Secrecy::Decrypted })
    }

    /// Parses a YAML or JSON file. Errors are as for `bytes`.
    pub fn document(&self, path: &Path) -> Result<Loaded<Value>> {
        let format = match self.duplicates {
            DuplicateKeys::LastWins => "ansible",
            DuplicateKeys::Refused => "ansible without duplicates",
        };
        let public = self.files.parse(path, format, |bytes, source| {
            if vault::is_encrypted(bytes) {
                return Ok(None);
            }
            let contents = self.parse_bytes(bytes, source)?;
            Ok(Some((contents.any(&is_tagged), contents)))
        })?;
        if let Some((has_tags, contents)) = public {
            if has_tags {
                self.expect_tags();
            }
            return Ok(Loaded { contents, secrecy: Secrecy::Public });
        }
        let source = self.files.source(path);
        let contents = self.decrypted.get_or_make(&source, || {
            let clear = self.bytes(path)?.contents;
            self.parse_bytes(&clear, source)
                .map(|value| self.scan_for_tags(value))
                .map_err(|error| Secrecy::Decrypted.redact(error))
        })?;
        Ok(Loaded { contents, secrecy: Secrecy::Decrypted })
    }

    /// Reads a file that holds a dictionary of variables, or nothing. A file that no password opens
    /// is no error, but is marked as skipped.
    pub fn variables(&self, path: &Path) -> Result<VarsFile> {
        match self.document(path) {
            Ok(document) => {
                let (_, source) = self.files.bytes(path)?;
                VarsFile::of(source, &document.secrecy.protect(&document.contents))
            }
            Err(error) => VarsFile::locked(error),
        }
    }

    pub fn parse_bytes(&self, bytes: &[u8], source: Source) -> Result<Value> {
        dialect::parse(utf8(bytes, source)?, source, self.duplicates)
    }

    /// Records that some variable may hold unsafe text or ciphertext.
    pub fn expect_tags(&self) {
        self.has_seen_tags.store(true, Ordering::Relaxed);
    }

    /// Returns the value, and records whether it holds unsafe text or ciphertext.
    pub fn scan_for_tags(&self, value: Value) -> Value {
        if value.any(&is_tagged) {
            self.expect_tags();
        }
        value
    }

    /// Applies `change` to each variable in which some part passes `test`. Only unsafe text and
    /// ciphertext may pass that test.
    pub fn map_tagged(
        &self,
        mut data: NodeData,
        test: impl Fn(&Value) -> bool,
        change: impl Fn(&Value) -> Value,
    ) -> NodeData {
        if !self.has_seen_tags.load(Ordering::Relaxed) {
            return data;
        }
        let in_base = data.base().iter().filter(|(_, value)| value.any(&test)).map(|(key, _)| key);
        let keys: IndexSet<Key> = in_base.chain(data.own_keys()).cloned().collect();
        for key in keys {
            if let Some(changed) = data.get(&key).filter(|value| value.any(&test)).map(&change) {
                data.insert(key, changed);
            }
        }
        data
    }

    /// Replaces each `!vault` value that a password opens with its clear text, as a secret.
    pub fn decrypt_values(&self, data: Arc<Map>) -> Arc<Map> {
        self.decrypt_host_values(data.into()).whole()
    }

    /// Like `decrypt_values`, for one value.
    pub fn decrypt_value(&self, value: Value) -> Value {
        let is_encrypted = |value: &Value| matches!(value.kind, Kind::Encrypted(_));
        if self.keyring.is_empty() || !value.any(&is_encrypted) {
            return value;
        }
        value.map_scalars(&mut |scalar| match &scalar.kind {
            Kind::Encrypted(text) => {
                self.opened.get_or_make(text, || self.keyring.open_value(scalar)).at(scalar.origin)
            }
            _ => scalar.clone(),
        })
    }

    /// Like `decrypt_values`, but without a copy of what the host shares with others.
    pub fn decrypt_host_values(&self, data: NodeData) -> NodeData {
        if self.keyring.is_empty() {
            return data;
        }
        let is_encrypted = |value: &Value| matches!(value.kind, Kind::Encrypted(_));
        self.map_tagged(data, is_encrypted, |value| {
            value.map_scalars(&mut |scalar| self.keyring.open_value(scalar))
        })
    }
}

impl Secrecy {
    /// Returns the value, with its scalars as secrets if its file was encrypted.
    pub fn protect(self, value: &Value) -> Value {
        match self {
            Self::Public => value.clone(),
            Self::Decrypted => value.with_secret_scalars(),
        }
    }

    /// Keeps only the place of an error in decrypted text, since a parser's message may quote it.
    pub fn redact(self, error: Diagnostic) -> Diagnostic {
        match self {
            Self::Public => error,
            Self::Decrypted => {
                let redacted = Diagnostic::new("the decrypted text is malformed at this line")
                    .with_kind(error.kind);
                Diagnostic { origin: error.origin, ..redacted }
            }
        }
    }
}

impl VarsFile {
    pub fn new(source: Source, data: Arc<Map>) -> Self {
        Self { source, content: Content::Data(data), gap: None }
    }

    pub fn absent(source: Source) -> Self {
        Self { source, content: Content::NoFile, gap: None }
    }

    pub fn skipped(source: Source, why: &str, gap: Diagnostic) -> Self {
        Self { source, content: Content::Skipped(why.into()), gap: Some(gap) }
    }

    /// Turns the loader's error for a file that no password opens into a skipped file. Any other
    /// error stays an error.
    pub fn locked(error: Diagnostic) -> Result<Self> {
        match error.unavailable() {
            Some(source) => Ok(Self::skipped(source, "encrypted", error)),
            None => Err(error),
        }
    }

    /// Takes a document for a file of variables. As in Ansible, a false value is an empty file.
    pub fn of(source: Source, document: &Value) -> Result<Self> {
        if let Some(data) = document.as_map() {
            return Ok(Self::new(source, data.clone()));
        }
        if is_falsy(document.exposed()) {
            return Ok(Self::new(source, Arc::default()));
        }
        let message = format!("expected a dictionary of variables, found {}", document.type_name());
        let error = Diagnostic::at(document.origin, message);
        if document.as_str().is_some_and(|text| text.contains('=')) {
            return Err(error.with_help("this is YAML: write `key: value`, not `key=value`"));
        }
        Err(error)
    }

    /// Returns the same file with its data changed, if it has any.
    pub fn map_data(self, change: impl FnOnce(&Arc<Map>) -> Map) -> Self {
        self.data().map(|data| Self::new(self.source, change(data).into())).unwrap_or(self)
    }

    pub fn data(&self) -> Option<&Arc<Map>> {
        match &self.content {
            Content::Data(data) => Some(data),
            _ => None,
        }
    }
}
