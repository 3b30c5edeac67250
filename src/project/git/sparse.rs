//! A sparse checkout as git sees it: what is not on the disk is as the last commit has it.

use std::io;
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Checkout, Revision};
use crate::project::{Contents, Entry, Kind, Store, normalize};

pub struct Sparse {
    pub root: PathBuf,
    pub disk: Arc<dyn Store>,
    pub head: Revision,
    pub checkout: Arc<Checkout>,
}

impl Sparse {
    /// Whether the path is a file that the checkout skips, or a directory that holds one.
    fn is_skipped(&self, path: &Path) -> bool {
        let place = normalize(&self.root.join(path));
        let mut from_there =
            self.checkout.skipped().range::<Path, _>((Bound::Included(&*place), Bound::Unbounded));
        from_there.next().is_some_and(|file| file.starts_with(&place))
    }

    /// The last commit for a path that the checkout skips, and otherwise the disk.
    fn store_of(&self, path: &Path) -> &dyn Store {
        let lacks_it = || matches!(self.disk.kind(path), Kind::Missing | Kind::Dangling);
        let is_in_head = || {
            self.is_skipped(path)
                || self.head.target(path).is_some_and(|place| self.is_skipped(&place))
        };
        if lacks_it() && is_in_head() { &self.head } else { &*self.disk }
    }
}

impl Store for Sparse {
    fn kind(&self, path: &Path) -> Kind {
        self.store_of(path).kind(path)
    }

    fn list(&self, directory: &Path) -> io::Result<Vec<Entry>> {
        let mut entries = self.store_of(directory).list(directory)?;
        // A link may lead to a file that is skipped.
        for entry in entries.iter_mut().filter(|entry| entry.kind == Kind::Dangling) {
            entry.kind = self.kind(&directory.join(entry.name.as_str()));
        }
        let present: foldhash::HashSet<_> =
            entries.iter().map(|entry| entry.name.clone()).collect();
        for entry in self.head.list(directory).unwrap_or_default() {
            if !present.contains(&entry.name)
                && self.is_skipped(&directory.join(entry.name.as_str()))
            {
                entries.push(entry);
            }
        }
        Ok(entries)
    }

    fn read(&self, path: &Path) -> io::Result<Contents> {
        self.store_of(path).read(path)
    }

    fn stamp(&self, _path: &Path) -> Option<u64> {
        None
    }

    fn on_disk(&self, path: &Path) -> Vec<PathBuf> {
        self.disk.on_disk(path)
    }

    fn real_place(&self, path: &Path) -> Option<PathBuf> {
        self.store_of(path).real_place(path)
    }
}
