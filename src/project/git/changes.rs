//! The paths at which a revision differs from another, or from the working tree.
//!
//! `git diff` is not asked: it would run the filters that the repository's configuration names.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::tree::{Mode, Object};
use super::{Destination, Revision};
use crate::parallel::{self, ParallelIterator};
use crate::project::{Contents, Entry, Kind, Snapshot, Store, paths};

/// Compares a revision's tree with another revision, or with the disk.
struct TreeComparison<'a> {
    old: &'a Revision,
    /// The snapshot of `old`, if it is to keep the files that turn out to be the same on the disk.
    keeper: Option<&'a Snapshot>,
    /// `None` is the working tree.
    new: Option<&'a Revision>,
    names_seen: AtomicUsize,
    most_names: usize,
}

/// What the comparison has to say about one absolute path.
enum Note {
    Changed(PathBuf),
    /// A link that is the same on both sides, and where it leads.
    Link(PathBuf),
}

impl Revision {
    /// The files with other contents in `new` (`None` is the working tree) and the names that came
    /// or went, as `Snapshot::relative` spells them. `None` if that takes looking at more than
    /// `most_names` names, or if a change can also be reached under another name, through a link.
    /// `keeper` is this revision's snapshot, if it and the working tree's are to keep what is read.
    pub fn changes_to(
        &self,
        new: Option<&Revision>,
        keeper: Option<&Snapshot>,
        most_names: usize,
    ) -> Option<Vec<PathBuf>> {
        let comparison =
            TreeComparison { old: self, keeper, new, names_seen: AtomicUsize::new(0), most_names };
        let mut changed = Vec::new();
        let mut targets = Vec::new();
        for note in comparison.directory(&self.tree, &self.top)? {
            match note {
                Note::Changed(path) => changed.push(path),
                Note::Link(target) => targets.push(target),
            }
        }
        changed.sort();
        let has_change_below = |target: &PathBuf| {
            let next = changed.get(changed.partition_point(|path| path < target));
            next.is_some_and(|path| path.starts_with(target))
        };
        if targets.iter().any(has_change_below) {
            return None;
        }
        Some(changed.iter().map(|path| paths::relative(&self.root, path).into_owned()).collect())
    }
}

impl TreeComparison<'_> {
    /// Compares the absolute path `place`, which is a directory on both sides. `None` gives up.
    fn directory(&self, object: &Object, place: &Path) -> Option<Vec<Note>> {
        let before = self.old.children(object, place);
        if self.names_seen.fetch_add(before.len(), Relaxed) + before.len() > self.most_names {
            return None;
        }
        let mut now = self.new_store().list(place).ok()?;
        now.retain(|entry| entry.name != ".git");
        now.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        let notes = parallel::over(before).map(|(name, child)| {
            let entry =
                now.binary_search_by(|entry| entry.name.cmp(name)).ok().map(|index| &now[index]);
            self.entry(child, entry, place.join(name.as_str()))
        });
        let mut notes: Vec<Note> =
            notes.collect::<Option<Vec<_>>>()?.into_iter().flatten().collect();
        let added = now
            .iter()
            .filter(|entry| before.binary_search_by(|(name, _)| name.cmp(&entry.name)).is_err());
        let added = added
            .map(|entry| place.join(entry.name.as_str()))
            .filter(|place| !self.old.is_ignored(place));
        notes.extend(added.map(Note::Changed));
        Some(notes)
    }

    fn entry(&self, object: &Object, now: Option<&Entry>, place: PathBuf) -> Option<Vec<Note>> {
        let is_same = match (object.mode, now.map(|entry| (entry.kind, entry.is_link))) {
            (Mode::Directory | Mode::Submodule, Some((Kind::Directory, false))) => {
                return self.directory(object, &place);
            }
            (Mode::File | Mode::Executable, Some((Kind::File, false))) => match self.new {
                Some(new) => match new.find(&place) {
                    Destination::Object(own, _) => own.mode == object.mode && own.id == object.id,
                    _ => false,
                },
                None => self.is_on_disk(object, &place),
            },
            (Mode::Link, Some((_, true))) => {
                let old_target = self.old.target(&place);
                let new_target = match self.new {
                    Some(new) => new.target(&place),
                    None => place.canonicalize().ok(),
                };
                if old_target == new_target {
                    return Some(old_target.map(Note::Link).into_iter().collect());
                }
                false
            }
            _ => false,
        };
        Some(if is_same { Vec::new() } else { vec![Note::Changed(place)] })
    }

    /// Whether the disk has the object's contents and mode at this place.
    fn is_on_disk(&self, object: &Object, place: &Path) -> bool {
        let is_same = |file: &Contents| {
            file.is_executable == (object.mode == Mode::Executable) && object.holds(&file.bytes)
        };
        match self.keeper {
            Some(keeper) => keeper.share_with_working_tree(place, is_same),
            None => self.old.disk.read(place).is_ok_and(|file| is_same(&file)),
        }
    }

    fn new_store(&self) -> &dyn Store {
        self.new.map_or(&self.old.disk, |new| new)
    }
}
