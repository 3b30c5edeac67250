//! What uses a key, and where it is defined.

mod chain;
mod scope;
mod search;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use chain::{Ending, Follower, Lead, Line, Link};
pub use scope::Scope;
pub use search::Search;

use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::Fleet;
use crate::fleet::references::{Certainty, FileReferences, Reference, References};
use crate::value::{KeyPath, Origin, Source};

/// The answer of `uses`. Its lists are sorted by file and offset.
#[derive(Clone, Debug)]
pub struct Uses {
    /// What the typed key turned out to mean.
    pub key: KeyPath,
    pub uses: Vec<Use>,
    pub definitions: Vec<Spot>,
    /// The files that are encrypted as a whole. Spans in them are of the decrypted text.
    pub encrypted: Vec<Source>,
    /// Those of them that no password opens.
    locked: Vec<Source>,
    /// The project has more files than were searched.
    is_cut_short: bool,
}

/// Some bytes of a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Spot {
    pub path: PathBuf,
    pub at: Origin,
    pub bytes: Range<usize>,
}

/// One place that reads the key, a part of it, or a parent of it whole.
#[derive(Clone, Debug)]
pub struct Use {
    /// The bytes are those of the key's last name, where that is written out.
    pub spot: Spot,
    pub certainty: Certainty,
    pub reference: Reference,
    /// The key in whose value it stands.
    pub within: Option<KeyPath>,
}

/// A file with its references.
#[derive(Clone)]
pub struct IndexedFile {
    pub path: PathBuf,
    pub source: Source,
    pub found: Arc<FileReferences>,
}

impl Uses {
    /// `typed` is the key as the user typed it.
    pub fn typed(search: &Search, typed: &str) -> Self {
        let mut key = search.references.path_of(typed);
        let files = search.naming(key.root());
        let whole = KeyPath::top(typed);
        if files.iter().any(|file| file.found.definitions_of(&whole).next().is_some()) {
            key = whole;
        }
        Self { is_cut_short: search.references.is_cut_short(), ..Self::among(&files, key) }
    }

    /// Like `typed`, for a key whose path is known.
    pub fn of_path(references: &dyn References, key: &KeyPath) -> Self {
        Self::among(&Search::new(references).naming(key.root()), key.clone())
    }

    pub fn among(files: &[IndexedFile], key: KeyPath) -> Self {
        let mut uses = Vec::new();
        let mut definitions = Vec::new();
        for file in files {
            uses.extend(file.found.references.iter().filter_map(|it| file.use_of(it, &key)));
            let defined = file.found.definitions_of(&key);
            definitions.extend(defined.map(|it| file.spot(it.line, it.bytes.clone())));
        }
        let sources = |test: fn(&FileReferences) -> bool| {
            files.iter().filter(|file| test(&file.found)).map(|file| file.source).collect()
        };
        let encrypted = sources(|found| found.is_encrypted);
        let locked = sources(|found| found.is_locked);
        Self { key, uses, definitions, encrypted, locked, is_cut_short: false }
    }

    /// Why there may be more uses and definitions than these.
    pub fn gaps(&self) -> Vec<Diagnostic> {
        let locked = self.locked.iter().map(|file| {
            let message =
                format!("no password opens this encrypted file, which may have {}", self.key);
            Diagnostic::at(file.whole(), message).lacking(*file)
        });
        let unsearched = "the project has too many files for all to be searched";
        locked.chain(self.is_cut_short.then(|| Diagnostic::new(unsearched).cannot_know())).collect()
    }

    /// One use for each line: the most certain one, and of those the first.
    pub fn lines(&self) -> Vec<&Use> {
        let on_each_line = self.uses.chunk_by(|one, next| one.spot.at == next.spot.at);
        on_each_line.filter_map(|uses| uses.iter().min_by_key(|it| it.certainty)).collect()
    }
}

impl IndexedFile {
    pub fn read(references: &dyn References, path: &Path) -> Self {
        let source = references.snapshot().source(path);
        Self { path: path.to_owned(), source, found: references.of_file(path) }
    }

    pub fn spot(&self, line: u32, bytes: Range<usize>) -> Spot {
        Spot { path: self.path.clone(), at: self.source.line(line), bytes }
    }

    fn use_of(&self, reference: &Reference, key: &KeyPath) -> Option<Use> {
        let certainty = reference.reads(key)?;
        let name = reference.path.get(key.steps().len() - 1).and_then(|name| name.bytes.clone());
        Some(Use {
            spot: self.spot(reference.line, name.unwrap_or_else(|| reference.bytes.clone())),
            certainty,
            reference: reference.clone(),
            within: reference.within.map(|definition| self.found.path_of(definition)),
        })
    }
}

pub fn references_of(fleet: &dyn Fleet) -> Result<&dyn References> {
    fleet.references().ok_or_else(|| Diagnostic::new("this system's code cannot be searched"))
}
