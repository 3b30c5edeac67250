//! A project that exists only in memory, so that no input can lead to a file of the machine.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use crate::project::{Contents, Entry, Kind, Store};

pub struct MemoryStore(BTreeMap<PathBuf, Contents>);

impl MemoryStore {
    pub fn new(files: &[(&str, &str)]) -> Self {
        let contents =
            |text: &str| Contents { bytes: text.as_bytes().into(), is_executable: false };
        Self(files.iter().map(|(path, text)| (path.into(), contents(text))).collect())
    }
}

impl Store for MemoryStore {
    fn kind(&self, path: &Path) -> Kind {
        match self.0.keys().find(|file| file.starts_with(path)) {
            Some(file) if file == path => Kind::File,
            Some(_) => Kind::Directory,
            None => Kind::Missing,
        }
    }

    fn list(&self, directory: &Path) -> io::Result<Vec<Entry>> {
        let names =
            self.0.keys().filter_map(|file| file.strip_prefix(directory).ok()?.iter().next());
        let entry = |name: &std::ffi::OsStr| Entry {
            name: name.to_string_lossy().as_ref().into(),
            kind: self.kind(&directory.join(name)),
            is_link: false,
        };
        let mut entries: Vec<_> = names.map(entry).collect();
        entries.dedup();
        if entries.is_empty() { Err(io::ErrorKind::NotFound.into()) } else { Ok(entries) }
    }

    fn read(&self, path: &Path) -> io::Result<Contents> {
        self.0.get(path).cloned().ok_or_else(|| io::ErrorKind::NotFound.into())
    }

    fn stamp(&self, _: &Path) -> Option<u64> {
        None
    }

    fn on_disk(&self, _: &Path) -> Vec<PathBuf> {
        Vec::new()
    }
}
