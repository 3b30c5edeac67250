//! A file that whowins writes in memory, in place of one that the project lacks.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Contents, Entry, Inner, Kind, ServerPaths, Snapshot, Store};
use crate::value::Text;

/// A store with one file, which lies at its top.
struct SingleFile {
    name: Text,
    bytes: Arc<[u8]>,
}

impl Snapshot {
    /// A snapshot of just this file, which is shown as `made-up:NAME`.
    pub fn of_made_up_file(name: &str, text: &str) -> Self {
        let store = Arc::new(SingleFile { name: name.into(), bytes: text.as_bytes().into() });
        let inner = Inner::new(PathBuf::from("/"), store, ServerPaths::default());
        Inner { remote: Some("made-up".to_owned()), ..inner }.into()
    }
}

impl Store for SingleFile {
    fn kind(&self, path: &Path) -> Kind {
        match path.to_str() {
            Some("") => Kind::Directory,
            Some(name) if name == self.name => Kind::File,
            _ => Kind::Missing,
        }
    }

    fn list(&self, directory: &Path) -> io::Result<Vec<Entry>> {
        if self.kind(directory) != Kind::Directory {
            return Err(io::ErrorKind::NotFound.into());
        }
        Ok(vec![Entry { name: self.name.clone(), kind: Kind::File, is_link: false }])
    }

    fn read(&self, path: &Path) -> io::Result<Contents> {
        if self.kind(path) != Kind::File {
            return Err(io::ErrorKind::NotFound.into());
        }
        Ok(Contents { bytes: self.bytes.clone(), is_executable: false })
    }

    fn stamp(&self, _path: &Path) -> Option<u64> {
        None
    }

    fn on_disk(&self, _path: &Path) -> Vec<PathBuf> {
        Vec::new()
    }
}
