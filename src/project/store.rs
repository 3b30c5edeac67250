//! What a snapshot reads from: the disk, a git revision, or one of them with something changed.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Confinement, Entry, Kind};

/// Where a snapshot's bytes come from. Paths are normalized, and links are followed.
pub trait Store: Send + Sync {
    fn kind(&self, path: &Path) -> Kind;

    fn list(&self, directory: &Path) -> io::Result<Vec<Entry>>;

    fn read(&self, path: &Path) -> io::Result<Contents>;

    /// Whether the file is known to have these contents, where that is cheaper than reading it.
    fn holds(&self, _path: &Path, _contents: &Contents) -> bool {
        false
    }

    /// A number that changes whenever the file or directory does, so that a reload need not read it
    /// again. `None` promises nothing.
    fn stamp(&self, path: &Path) -> Option<u64>;

    /// Reads a file, and gives the stamp that it had before it was read.
    fn read_stamped(&self, path: &Path) -> (Option<u64>, io::Result<Contents>) {
        (self.stamp(path), self.read(path))
    }

    /// The places on the disk that this path could be read from, which the explorer must watch.
    fn on_disk(&self, path: &Path) -> Vec<PathBuf>;

    /// The place on the disk that this path is read from, with all links followed. `None` if it is
    /// missing, or comes from git's objects.
    fn real_place(&self, _path: &Path) -> Option<PathBuf> {
        None
    }

    /// What keeps this store inside a boundary, if anything does.
    fn confinement(&self) -> Option<&Confinement> {
        None
    }
}

#[derive(Clone, PartialEq, Eq)]
pub struct Contents {
    pub bytes: Arc<[u8]>,
    pub is_executable: bool,
}
