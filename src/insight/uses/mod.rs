//! What uses a key, and where it is defined.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::references::{Certainty, FileReferences, Reference, References};
use crate::fleet::{Cx, Fleet};
use crate::parallel::{self, ParallelIterator};
use crate::value::{KeyPath, Origin, Source};

/// The answer of `uses`. Its lists are sorted by file and offset.
#[derive(Clone, Debug)]
pub struct Uses {
    /// What the typed key turned out to mean.
    pub key: KeyPath,
    pub uses: Vec<Use>,
    pub definitions: Vec<Spot>,
    /// The files that are encrypted as a whole, and so may hold more of both.
    pub encrypted: Vec<Source>,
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
pub struct IndexedFile {
    pub path: PathBuf,
    pub source: Source,
    pub found: Arc<FileReferences>,
}

impl Uses {
    /// `typed` is the key as the user typed it.
    pub fn of(fleet: &dyn Fleet, typed: &str, cx: &mut Cx) -> Result<Self> {
        let references = references_of(fleet)?;
        let mut key = references.path_of(typed);
        let files = files_naming(references, key.root());
        let whole = KeyPath::top(typed);
        if key != whole && files.iter().any(|file| file.spells(&whole)) {
            key = whole;
        }
        report_limits(references, cx);
        Ok(Self::among(&files, key))
    }

    /// Like `of`, for a key whose path is known.
    pub fn of_path(references: &dyn References, key: &KeyPath) -> Self {
        Self::among(&files_naming(references, key.root()), key.clone())
    }

    pub fn among(files: &[IndexedFile], key: KeyPath) -> Self {
        let mut uses = Vec::new();
        let mut definitions = Vec::new();
        for file in files {
            uses.extend(file.found.references.iter().filter_map(|it| file.use_of(it, &key)));
            let defined = file.found.definitions_of(&key);
            definitions.extend(defined.map(|it| file.spot(it.line, it.bytes.clone())));
        }
        let encrypted = files.iter().filter(|file| file.found.is_encrypted).map(|it| it.source);
        Self { key, uses, definitions, encrypted: encrypted.collect() }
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

    /// Whether it defines or reads a top-level key with exactly this name.
    fn spells(&self, key: &KeyPath) -> bool {
        self.found.definitions_of(key).next().is_some()
    }
}

pub fn references_of(fleet: &dyn Fleet) -> Result<&dyn References> {
    fleet.references().ok_or_else(|| Diagnostic::new("this system's code cannot be searched"))
}

/// The files that could use or define a top-level key, sorted. No other is parsed.
pub fn files_naming(references: &dyn References, key: &str) -> Vec<IndexedFile> {
    files_where(references, |bytes| references.may_name(bytes, key))
}

/// The files whose bytes pass the test, sorted.
pub fn files_where(
    references: &dyn References,
    is_wanted: impl Fn(&[u8]) -> bool + Sync,
) -> Vec<IndexedFile> {
    let read = |path: PathBuf| {
        let contents = references.snapshot().read(&path).ok()?;
        is_wanted(&contents.bytes).then(|| IndexedFile::read(references, &path))
    };
    let mut files: Vec<_> = parallel::over(references.files()).filter_map(read).collect();
    files.sort_by(|one, other| one.path.as_os_str().cmp(other.path.as_os_str()));
    files
}

/// Adds a gap if the project has more files than were searched.
fn report_limits(references: &dyn References, cx: &mut Cx) {
    if references.is_cut_short() {
        let gap = Diagnostic::new("the project has too many files for all to be searched");
        cx.gap(gap.cannot_know());
    }
}
