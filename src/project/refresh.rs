//! Finding out whether what a snapshot read still holds.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Entry, Inner, Listing, Snapshot, Store};
use crate::parallel::{self, ParallelIterator};

impl Snapshot {
    /// A snapshot of the store as it is now, and the paths, sorted, at which it differs from what
    /// this one read: files with other contents, and names that came or went. Parsed files that
    /// did not change are kept. Editors' scratch files are not reported.
    pub fn refreshed(&self) -> (Snapshot, Vec<PathBuf>) {
        self.refreshed_from(self.inner.store.clone())
    }

    /// Like `refreshed`, from a store whose stamps mean the same as those of this snapshot's.
    pub fn refreshed_from(&self, store: Arc<dyn Store>) -> (Snapshot, Vec<PathBuf>) {
        let old = &self.inner;
        let fresh = Inner::new(old.root.clone(), store.clone(), old.server_paths.clone());
        let fresh = Snapshot::from(fresh);
        let mut changed = self.refresh_files(&fresh);
        changed.extend(self.refresh_listings(&fresh));
        for (path, before) in old.probes.iter() {
            let now = fresh.inner.probes.keep(path.clone(), store.kind(path.as_ref()));
            if now != before {
                changed.insert(path.into());
            }
        }
        (fresh, changed.into_iter().collect())
    }

    /// Puts each file that this snapshot has read into `fresh`, and returns those that changed.
    fn refresh_files(&self, fresh: &Snapshot) -> BTreeSet<PathBuf> {
        let files = Vec::from_iter(self.inner.files.iter());
        let changed = parallel::over(files).filter_map(|(path, before)| {
            let path = PathBuf::from(path);
            let now = if fresh.still_has_stamp(&path, before.stamp) {
                before.clone()
            } else {
                fresh.load_file(&path, Some(before.value.clone()))
            };
            let is_changed = !Arc::ptr_eq(&now.value, &before.value);
            let changed_path = is_changed.then(|| path.clone());
            // A file that is gone is noticed through its directory from now on.
            if now.value.contents.is_ok() || !is_changed {
                fresh.inner.files.keep(path.into(), now);
            }
            changed_path
        });
        changed.collect()
    }

    /// Puts each directory that this snapshot has listed into `fresh`, and returns the paths that
    /// came or went.
    fn refresh_listings(&self, fresh: &Snapshot) -> Vec<PathBuf> {
        let mut changed = Vec::new();
        for (path, before) in self.inner.listings.iter() {
            let path = PathBuf::from(path);
            let old_listing = before.value.as_deref();
            // A link's target can come and go while its directory stays as it is.
            let has_links = entries_of(old_listing).iter().any(|entry| entry.is_link);
            let now = if !has_links && fresh.still_has_stamp(&path, before.stamp) {
                before.clone()
            } else {
                fresh.inner.load_listing(&path)
            };
            let new_listing = now.value.as_deref();
            if new_listing != old_listing {
                let gone = names_missing_from(new_listing, old_listing);
                let come = names_missing_from(old_listing, new_listing);
                changed.extend(gone.chain(come).map(|name| path.join(name)));
                if old_listing.is_some() != new_listing.is_some() {
                    changed.push(path.clone());
                }
            }
            fresh.inner.listings.keep(path.into(), now);
        }
        changed
    }

    fn still_has_stamp(&self, path: &Path, stamp: Option<u64>) -> bool {
        stamp.is_some() && stamp == self.inner.store.stamp(path)
    }

    /// How many paths were read, listed or looked for so far. It only grows.
    pub fn paths_seen(&self) -> usize {
        self.inner.files.count() + self.inner.listings.count() + self.inner.probes.count()
    }

    /// The real directories in which a change could alter what was read so far: those that were
    /// read or looked in, those of links' targets, and for one that is missing, the nearest above.
    pub fn directories_to_watch(&self) -> BTreeSet<PathBuf> {
        let inner = &self.inner;
        let mut listed = foldhash::HashSet::default();
        let mut possible_links = Vec::new();
        for (path, listing) in inner.listings.iter() {
            listed.insert(Path::new(path).as_os_str());
            for entry in entries_of(listing.value.as_deref()).iter().filter(|entry| entry.is_link) {
                possible_links.push(Path::new(path).join(entry.name.as_str()));
            }
        }
        let mut directories: BTreeSet<&Path> = listed.iter().map(|path| Path::new(*path)).collect();
        let read = inner.files.iter().map(|(path, _)| Path::new(path));
        let probed = inner.probes.iter().map(|(path, _)| Path::new(path));
        for path in read.chain(probed) {
            // A listing says which of a directory's files are links. Without one, any could be.
            if let Some(parent) = path.parent()
                && !listed.contains(parent.as_os_str())
            {
                directories.insert(parent);
                possible_links.push(path.to_owned());
            }
        }
        let links = possible_links.iter().flat_map(|link| inner.store.on_disk(link));
        let places = directories.into_iter().flat_map(|directory| inner.store.on_disk(directory));
        places
            .chain(links.filter_map(|link| directory_of_target(&link)))
            .filter_map(|place| place.ancestors().find(|above| above.is_dir())?.canonicalize().ok())
            .collect()
    }
}

/// The directory in which a link's target lies, or would lie if it existed.
fn directory_of_target(link: &Path) -> Option<PathBuf> {
    let target = match link.canonicalize() {
        Ok(target) => target,
        Err(_) => link.parent()?.join(link.read_link().ok()?),
    };
    target.parent().map(Path::to_owned)
}

fn entries_of(listing: Option<&Listing>) -> &[Entry] {
    listing.map_or(&[], Listing::entries)
}

/// The names of `other` that `listing` lacks, or has as another kind of thing.
fn names_missing_from<'a>(
    listing: Option<&'a Listing>,
    other: Option<&'a Listing>,
) -> impl Iterator<Item = &'a str> {
    entries_of(other)
        .iter()
        .filter(move |entry| listing.is_none_or(|listing| listing.kind(&entry.name) != entry.kind))
        .map(|entry| entry.name.as_str())
        .filter(|name| !is_scratch_file(name))
}

/// Whether an editor makes such a file while it works. Vim tests a directory by writing `4913`.
fn is_scratch_file(name: &str) -> bool {
    let is_swap = name.starts_with('.')
        && [".swp", ".swo", ".swx", ".kate-swp"].iter().any(|end| name.ends_with(end));
    is_swap || name.ends_with('~') || name.starts_with(".#") || name == "4913"
}
