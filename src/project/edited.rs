//! A store in which some files have other contents, held in memory.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Confinement, Contents, Entry, Kind, Store};

pub struct Edited {
    pub base: Arc<dyn Store>,
    /// The new contents. `base` must have each of these files, since its listings are used.
    pub contents: HashMap<PathBuf, Arc<[u8]>>,
}

impl Store for Edited {
    fn kind(&self, path: &Path) -> Kind {
        self.base.kind(path)
    }

    fn list(&self, directory: &Path) -> io::Result<Vec<Entry>> {
        self.base.list(directory)
    }

    fn read(&self, path: &Path) -> io::Result<Contents> {
        match self.contents.get(path) {
            Some(bytes) => Ok(Contents { bytes: bytes.clone(), is_executable: false }),
            None => self.base.read(path),
        }
    }

    fn holds(&self, path: &Path, contents: &Contents) -> bool {
        !self.contents.contains_key(path) && self.base.holds(path, contents)
    }

    fn stamp(&self, path: &Path) -> Option<u64> {
        self.base.stamp(path).filter(|_| !self.contents.contains_key(path))
    }

    fn on_disk(&self, path: &Path) -> Vec<PathBuf> {
        self.base.on_disk(path)
    }

    fn confinement(&self) -> Option<&Confinement> {
        self.base.confinement()
    }
}
