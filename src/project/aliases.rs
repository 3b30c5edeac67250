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

    /// Whether the source is this file, by its own name or by way of links.
    pub fn is(&self, other: Source) -> bool {
        let follow = || {
            let name = other.name();
            let path = Path::new(name.as_str());
            // Following a path asks the disk, so it is done only for those that could lead here.
            let keeps_name = self.real.file_name() == path.file_name();
            other.is_file()
                && (keeps_name || self.is_link(path))
                && real_place(&self.files.absolute(path)) == self.real
        };
        other == self.source || *self.known.find_or_make(&other, follow)
    }

    fn is_link(&self, path: &Path) -> bool {
        let listing = path.parent().and_then(|directory| self.files.list(directory));
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        listing.is_some_and(|listing| listing.has_link(&name))
    }
}
