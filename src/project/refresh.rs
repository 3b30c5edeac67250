//! Finding out whether what a snapshot read still holds.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Inner, Listing, Snapshot};
use crate::parallel::{self, ParallelIterator};

impl Snapshot {
    /// A snapshot of the store as it is now, and the paths, sorted, at which it differs from what
    /// this one read: files with other contents, and names that came or went. Parsed files that
    /// did not change are kept. Editors' scratch files are not reported.
    pub fn refreshed(&self) -> (Snapshot, Vec<PathBuf>) {
        let old = &self.0;
        let fresh = Snapshot::from(Inner::new(
            old.root.clone(),
            old.store.clone(),
            old.server_paths.clone(),
        ));
        let holds =
            |path: &Path, stamp: Option<u64>| stamp.is_some() && stamp == old.store.stamp(path);

        let files =
            parallel::over(Vec::from_iter(old.files.iter())).filter_map(|(path, before)| {
                let path = PathBuf::from(path);
                let now = if holds(&path, before.stamp) {
                    before.clone()
                } else {
                    fresh.load_file(&path, Some(before.value.clone()))
                };
                let changed = (!Arc::ptr_eq(&now.value, &before.value)).then(|| path.clone());
                // A file that is gone is noticed through its directory from now on.
                if now.value.contents.is_ok() || changed.is_none() {
                    fresh.0.files.keep(path.into(), now);
                }
                changed
            });
        let mut changed: BTreeSet<PathBuf> = files.collect();

        for (path, before) in old.listings.iter() {
            let path = PathBuf::from(path);
            // A link's target can come and go while its directory stays as it is.
            let has_links = before
                .value
                .iter()
                .flat_map(|listing| listing.entries())
                .any(|entry| entry.is_link);
            let now = if !has_links && holds(&path, before.stamp) {
                before.clone()
            } else {
                fresh.0.load_listing(&path)
            };
            if now.value != before.value {
                let (before, now) = (before.value.as_deref(), now.value.as_deref());
                changed.extend(
                    lacking(before, now).chain(lacking(now, before)).map(|name| path.join(name)),
                );
                if before.is_some() != now.is_some() {
                    changed.insert(path.clone());
                }
            }
            fresh.0.listings.keep(path.into(), now);
        }
        for (path, before) in old.probes.iter() {
            if fresh.0.probes.keep(path.clone(), old.store.kind(path.as_ref())) != before {
                changed.insert(path.into());
            }
        }
        (fresh, changed.into_iter().collect())
    }

    /// How many paths were read, listed or looked for so far. It only grows.
    pub fn paths_seen(&self) -> usize {
        self.0.files.count() + self.0.listings.count() + self.0.probes.count()
    }

    /// The real directories in which a change could alter what was read so far: those that were
    /// read or looked in, those of links' targets, and for one that is missing, the nearest above.
    pub fn directories_to_watch(&self) -> BTreeSet<PathBuf> {
        let inner = &self.0;
        let (mut logical, mut links) = (foldhash::HashSet::default(), Vec::new());
        for (path, listing) in inner.listings.iter() {
            let entries = listing.value.iter().flat_map(|listing| listing.entries());
            links.extend(
                entries
                    .filter(|entry| entry.is_link)
                    .map(|entry| Path::new(path).join(entry.name.as_str())),
            );
            logical.insert(path.clone());
        }
        // The listing says which of a directory's files are links; of the others, any could be.
        let mut unlisted = Vec::new();
        let mut note = |path: &OsString| {
            if Path::new(path).parent().is_some_and(|parent| !logical.contains(parent.as_os_str()))
            {
                unlisted.push(PathBuf::from(path));
            }
        };
        inner.files.iter().for_each(|(path, _)| note(path));
        inner.probes.iter().for_each(|(path, _)| note(path));
        let parents = unlisted.iter().filter_map(|path| path.parent().map(Path::to_owned));
        let logical: BTreeSet<PathBuf> =
            logical.into_iter().map(PathBuf::from).chain(parents).collect();
        links.extend(unlisted);
        let on_disk = |path: &PathBuf| inner.store.on_disk(path);
        let targets = links.iter().flat_map(on_disk).filter_map(|link| {
            let target = link
                .canonicalize()
                .ok()
                .or_else(|| Some(link.parent()?.join(link.read_link().ok()?)))?;
            target.parent().map(Path::to_owned)
        });
        let places = logical.iter().flat_map(on_disk).chain(targets);
        places
            .filter_map(|place| place.ancestors().find(|above| above.is_dir())?.canonicalize().ok())
            .collect()
    }
}

/// The names in `listing` that `other` lacks, or has as another kind of thing.
fn lacking<'a>(
    listing: Option<&'a Listing>,
    other: Option<&'a Listing>,
) -> impl Iterator<Item = &'a str> {
    let entries = listing.into_iter().flat_map(Listing::entries);
    entries
        .filter(move |entry| other.is_none_or(|other| other.kind(&entry.name) != entry.kind))
        .map(|entry| entry.name.as_str())
        .filter(|name| !is_scratch_file(name))
}

fn is_scratch_file(name: &str) -> bool {
    let is_swap = name.starts_with('.')
        && [".swp", ".swo", ".swx", ".kate-swp"].iter().any(|end| name.ends_with(end));
    is_swap || name.ends_with('~') || name.starts_with(".#") || name == "4913"
}
