//! Telling whether a source is a certain file. Links can give one file several names in a project.

use std::path::{Path, PathBuf};

use super::{Memo, Snapshot, real_place};
use crate::value::Source;

/// One file, under any name that the project has for it.
pub struct AnyName<'a> {
    files: &'a Snapshot,
    pub source: Source,
    pub path: PathBuf,
    real: PathBuf,
    known: Memo<Source, bool>,
}

impl<'a> AnyName<'a> {
    pub fn of(files: &'a Snapshot, source: Source) -> Self {
        let path = PathBuf::from(source.name().as_str());
        let real = real_place(&files.absolute(&path));
        Self { files, source, path, real, known: Memo::default() }
    }

    /// Whether the source is this file. A link is noticed if it keeps the file's own name, as a link
    /// to a directory does.
    pub fn is(&self, other: Source) -> bool {
        let follow = || {
            let name = other.name();
            let path = Path::new(name.as_str());
            other.is_file()
                && [&self.path, &self.real].iter().any(|own| own.file_name() == path.file_name())
                && real_place(&self.files.absolute(path)) == self.real
        };
        other == self.source || *self.known.find_or_make(&other, follow)
    }
}
