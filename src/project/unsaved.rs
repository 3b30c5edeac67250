//! The working tree as an editor has it: with the texts of its buffers, and with files that are
//! not saved yet.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Contents, Disk, Entry, Kind, Store, normalize, paths};
use crate::value::Text;

/// The text of each buffer, by the absolute path of its file.
pub type Buffers = BTreeMap<PathBuf, Text>;

pub struct Unsaved {
    root: PathBuf,
    disk: Disk,
    /// By the file's place with all links followed, so that each of its names gives the buffer.
    buffers: HashMap<PathBuf, Arc<[u8]>>,
    /// The stamps that the buffers' files have on the disk. A path with another stamp is none of
    /// them, and its links need not be followed.
    stamps: HashSet<u64>,
    /// The files and directories that only the buffers have, by their places.
    added: HashMap<PathBuf, Kind>,
}

impl Unsaved {
    /// The directory at the absolute path `root`, with these buffers laid over it.
    pub fn over(root: &Path, buffers: &Buffers) -> Arc<dyn Store> {
        let disk = Disk::new(root);
        if buffers.is_empty() {
            return Arc::new(disk);
        }
        let buffers: HashMap<_, _> =
            buffers.iter().map(|(path, text)| (real_place(path), text.as_bytes().into())).collect();
        let mut added = HashMap::new();
        for file in buffers.keys() {
            for place in file.ancestors().take_while(|place| !place.exists()) {
                let kind = if place == file { Kind::File } else { Kind::Directory };
                added.insert(place.to_owned(), kind);
            }
        }
        let stamps = buffers.keys().filter_map(|file| disk.stamp(file)).collect();
        Arc::new(Self { root: root.to_owned(), disk, buffers, stamps, added })
    }

    /// The buffer of a path that has this stamp on the disk.
    fn buffer(&self, path: &Path, stamp: Option<u64>) -> Option<&Arc<[u8]>> {
        let place = normalize(&self.root.join(path));
        let may_be_linked = stamp.is_none_or(|stamp| self.stamps.contains(&stamp));
        self.buffers
            .get(&place)
            .or_else(|| self.buffers.get(&may_be_linked.then(|| real_place(&place))?))
    }

    /// The entries that only the buffers give a directory.
    fn added_to(&self, directory: &Path) -> Vec<Entry> {
        if self.added.is_empty() {
            return Vec::new();
        }
        let directory = real_place(&self.root.join(directory));
        let inside = self.added.iter().filter(|(place, _)| place.parent() == Some(&directory));
        let entry = |(place, kind): (&PathBuf, &Kind)| {
            let name = paths::text(place.file_name()?).as_ref().into();
            Some(Entry { name, kind: *kind, is_link: false })
        };
        inside.filter_map(entry).collect()
    }
}

impl Store for Unsaved {
    fn kind(&self, path: &Path) -> Kind {
        match self.disk.kind(path) {
            Kind::Missing if !self.added.is_empty() => {
                *self.added.get(&real_place(&self.root.join(path))).unwrap_or(&Kind::Missing)
            }
            kind => kind,
        }
    }

    fn list(&self, directory: &Path) -> io::Result<Vec<Entry>> {
        let mut added = self.added_to(directory);
        let mut entries = match self.disk.list(directory) {
            Err(_) if !added.is_empty() => Vec::new(),
            listed => listed?,
        };
        // A file may have been saved since this store was made.
        added.retain(|new| entries.iter().all(|entry| entry.name != new.name));
        entries.append(&mut added);
        Ok(entries)
    }

    fn read(&self, path: &Path) -> io::Result<Contents> {
        self.read_stamped(path).1
    }

    fn stamp(&self, path: &Path) -> Option<u64> {
        let stamp = self.disk.stamp(path);
        let is_edited = self.buffer(path, stamp).is_some()
            || (!self.added.is_empty() && self.kind(path) == Kind::Directory);
        stamp.filter(|_| !is_edited)
    }

    fn read_stamped(&self, path: &Path) -> (Option<u64>, io::Result<Contents>) {
        let (stamp, saved) = self.disk.read_stamped(path);
        let Some(bytes) = self.buffer(path, stamp) else { return (stamp, saved) };
        let is_executable = saved.is_ok_and(|saved| saved.is_executable);
        (None, Ok(Contents { bytes: bytes.clone(), is_executable }))
    }

    fn on_disk(&self, path: &Path) -> Vec<PathBuf> {
        self.disk.on_disk(path)
    }

    fn real_place(&self, path: &Path) -> Option<PathBuf> {
        self.disk.real_place(path)
    }
}

/// An absolute path with its links followed, as far as it exists.
pub fn real_place(path: &Path) -> PathBuf {
    let path = normalize(path);
    let followed = |above: &Path| {
        let real = above.canonicalize().ok()?;
        Some(real.components().chain(path.strip_prefix(above).ok()?.components()).collect())
    };
    path.ancestors().find_map(followed).unwrap_or_else(|| path.clone())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::project::Snapshot;

    #[test]
    fn a_buffer_shows_under_every_name_of_its_file_and_a_new_one_is_listed() {
        let directory = tempfile::tempdir().unwrap();
        let root = directory.path().canonicalize().unwrap();
        std::fs::create_dir(root.join("data")).unwrap();
        std::fs::write(root.join("data/a"), "saved").unwrap();
        std::os::unix::fs::symlink("data", root.join("link")).unwrap();
        let saved = Snapshot::of_directory(&root);
        assert_eq!(saved.read_text("link/a").unwrap(), "saved");
        assert!(!saved.exists("link/new/b"));

        let buffers = [("data/a", "typed"), ("data/new/b", "fresh")];
        let buffers = buffers.map(|(path, text)| (root.join(path), text.into()));
        let (typed, changed) = saved.refreshed_from(Unsaved::over(&root, &buffers.into()));
        assert_eq!(changed, ["link/a", "link/new", "link/new/b"].map(PathBuf::from));
        assert_eq!(typed.read_text("link/a").unwrap(), "typed");
        assert!(typed.is_file("link/new/b"));
        assert_eq!(typed.read_text("link/new/b").unwrap(), "fresh");

        let (closed, _) = typed.refreshed_from(Unsaved::over(&root, &Buffers::new()));
        assert_eq!(closed.read_text("link/a").unwrap(), "saved");
        assert!(!closed.exists("link/new/b"));
    }
}
