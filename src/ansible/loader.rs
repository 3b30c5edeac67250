//! Reading the project's data files, through the vault where they are encrypted.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::config::DuplicateKeys;
use super::dialect::{self, is_falsy, is_marked};
use super::vault::{self, Keyring};
use crate::diagnostic::{Diagnostic, Result};
use crate::project::{Memo, Snapshot, utf8};
use crate::value::trace::Content;
use crate::value::{Kind, Map, NodeData, Source, Value};

pub struct Loader {
    pub files: Snapshot,
    pub keyring: Keyring,
    /// The hosts that the command is about, if it is about no others.
    pub asked: Vec<String>,
    duplicates: DuplicateKeys,
    /// Clear text depends on the keys, so the snapshot cannot keep it.
    decrypted: Memo<Source, Result<Value>>,
    /// Most projects have no `!unsafe` or `!vault` value, and are spared the search for them.
    has_marks: AtomicBool,
}

/// A file's contents. Whatever is taken as a variable from an encrypted file must be `guarded`.
#[derive(Clone)]
pub struct Opened<T> {
    pub contents: T,
    pub secrecy: Secrecy,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Secrecy {
    #[default]
    Public,
    Decrypted,
}

/// A file of variables, or the place of one.
#[derive(Clone)]
pub struct VarsFile {
    pub source: Source,
    pub content: Content,
    /// Why it was skipped.
    pub gap: Option<Diagnostic>,
}

impl Loader {
    pub fn new(
        files: Snapshot,
        keyring: Keyring,
        asked: Vec<String>,
        duplicates: DuplicateKeys,
    ) -> Self {
        Self {
            files,
            keyring,
            asked,
            duplicates,
            decrypted: Memo::default(),
            has_marks: AtomicBool::new(false),
        }
    }

    /// An error that is `lacking` its source says that no key opens the file.
    pub fn bytes(&self, path: &Path) -> Result<Opened<Arc<[u8]>>> {
        let bytes = self.files.read(path)?.bytes;
        if !vault::is_encrypted(&bytes) {
            return Ok(Opened { contents: bytes, secrecy: Secrecy::Public });
        }
        let clear = self.keyring.open_file(&bytes, self.files.source(path))?;
        Ok(Opened { contents: clear.into(), secrecy: Secrecy::Decrypted })
    }

    /// A YAML or JSON file. Errors are as for `bytes`.
    pub fn document(&self, path: &Path) -> Result<Opened<Value>> {
        let format = match self.duplicates {
            DuplicateKeys::LastWins => "ansible",
            DuplicateKeys::Refused => "ansible without duplicates",
        };
        let public = self.files.parse(path, format, |bytes, source| {
            let parse =
                || self.parse_bytes(bytes, source).map(|value| (value.any(&is_marked), value));
            (!vault::is_encrypted(bytes)).then(parse).transpose()
        })?;
        if let Some((has_marks, contents)) = public {
            if has_marks {
                self.expect_marks();
            }
            return Ok(Opened { contents, secrecy: Secrecy::Public });
        }
        let source = self.files.source(path);
        let contents = self.decrypted.get_or_make(&source, || {
            let clear = self.bytes(path)?.contents;
            self.parse_bytes(&clear, source)
                .map(|value| self.noticed(value))
                .map_err(|error| Secrecy::Decrypted.hush(error))
        })?;
        Ok(Opened { contents, secrecy: Secrecy::Decrypted })
    }

    /// A file that holds a dictionary of variables, or nothing.
    pub fn variables(&self, path: &Path) -> Result<VarsFile> {
        match self.document(path) {
            Ok(document) => VarsFile::of(
                self.files.bytes(path)?.1,
                &document.secrecy.guarded(&document.contents),
            ),
            Err(error) => VarsFile::locked(error),
        }
    }

    pub fn parse_bytes(&self, bytes: &[u8], source: Source) -> Result<Value> {
        dialect::parse(utf8(bytes, source)?, source, self.duplicates)
    }

    /// Says that some variable may hold unsafe text or ciphertext.
    pub fn expect_marks(&self) {
        self.has_marks.store(true, Ordering::Relaxed);
    }

    /// Data that comes from no file must pass through here.
    pub fn noticed(&self, value: Value) -> Value {
        if value.any(&is_marked) {
            self.expect_marks();
        }
        value
    }

    /// `data` with `change` applied to each variable in which something passes `test`, which is a
    /// test for unsafe text or ciphertext.
    pub fn change_marked(
        &self,
        mut data: NodeData,
        test: impl Fn(&Value) -> bool,
        change: impl Fn(&Value) -> Value,
    ) -> NodeData {
        if self.has_marks.load(Ordering::Relaxed) {
            let keys = data.base().iter().filter(|(_, value)| value.any(&test)).map(|(key, _)| key);
            for key in keys.chain(data.own_keys()).cloned().collect::<indexmap::IndexSet<_>>() {
                if let Some(changed) = data.get(&key).filter(|value| value.any(&test)).map(&change)
                {
                    data.insert(key, changed);
                }
            }
        }
        data
    }

    /// `data` with each `!vault` value that a key opens as a secret.
    pub fn unlock(&self, data: Arc<Map>) -> Arc<Map> {
        self.unlock_patched(data.into()).whole()
    }

    pub fn unlock_patched(&self, data: NodeData) -> NodeData {
        if self.keyring.is_empty() {
            return data;
        }
        let is_encrypted = |value: &Value| matches!(value.kind, Kind::Encrypted(_));
        self.change_marked(data, is_encrypted, |value| {
            value.map_scalars(&mut |scalar| self.keyring.open_value(scalar))
        })
    }
}

impl Secrecy {
    pub fn guarded(self, value: &Value) -> Value {
        match self {
            Self::Public => value.clone(),
            Self::Decrypted => value.with_secret_scalars(),
        }
    }

    /// A parser's message may quote the text, so for clear text only the place is kept.
    pub fn hush(self, error: Diagnostic) -> Diagnostic {
        match self {
            Self::Public => error,
            Self::Decrypted => {
                let hushed = Diagnostic::new("the decrypted text is malformed at this line")
                    .with_kind(error.kind);
                Diagnostic { origin: error.origin, ..hushed }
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

    /// The file that a loader's error says no key opens. Any other error stays one.
    pub fn locked(error: Diagnostic) -> Result<Self> {
        match error.unavailable() {
            Some(source) => Ok(Self::skipped(source, "encrypted", error)),
            None => Err(error),
        }
    }

    pub fn of(source: Source, document: &Value) -> Result<Self> {
        match document.as_map() {
            Some(data) => Ok(Self::new(source, data.clone())),
            None if is_falsy(document.exposed()) => Ok(Self::new(source, Arc::default())),
            None => {
                let message =
                    format!("expected a dictionary of variables, found {}", document.type_name());
                let error = Diagnostic::at(document.origin, message);
                let is_ini = document.as_str().is_some_and(|text| text.contains('='));
                Err(if is_ini {
                    error.with_help("this is YAML: write `key: value`, not `key=value`")
                } else {
                    error
                })
            }
        }
    }

    /// The same file with other data, if it has any.
    pub fn changed(self, change: impl FnOnce(&Arc<Map>) -> Map) -> Self {
        self.data().map(|data| Self::new(self.source, change(data).into())).unwrap_or(self)
    }

    pub fn data(&self) -> Option<&Arc<Map>> {
        match &self.content {
            Content::Data(data) => Some(data),
            _ => None,
        }
    }
}
