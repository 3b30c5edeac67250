//! The paths at which a revision differs from another, or from the working tree.
//!
//! `git diff` is not asked: it would run the filters that the repository's configuration names.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::tree::{Mode, Object};
use super::{Found, Revision};
use crate::parallel::{self, ParallelIterator};
use crate::project::{Contents, Entry, Kind, Snapshot, Store, paths};

struct Walk<'a> {
    old: &'a Revision,
    keeper: Option<&'a Snapshot>,
    /// `None` is the working tree.
    new: Option<&'a Revision>,
    names_seen: AtomicUsize,
    most_names: usize,
}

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
        let walk = Walk { old: self, keeper, new, names_seen: AtomicUsize::new(0), most_names };
        let (mut changed, mut targets) = (Vec::new(), Vec::new());
        for note in walk.directory(&self.tree, &self.top)? {
            match note {
                Note::Changed(path) => changed.push(path),
                Note::Link(target) => targets.push(target),
            }
        }
        changed.sort();
        let is_aliased = |target: &PathBuf| {
            let next = changed.get(changed.partition_point(|path| path < target));
            next.is_some_and(|path| path.starts_with(target))
        };
        if targets.iter().any(is_aliased) {
            return None;
        }
        Some(changed.iter().map(|path| paths::relative(&self.root, path).into_owned()).collect())
    }
}

impl Walk<'_> {
    /// `place` is absolute, and a directory on both sides.
    fn directory(&self, object: &Object, place: &Path) -> Option<Vec<Note>> {
        let before = self.old.children(object, place);
        let mut now = self.store().list(place).ok()?;
        now.retain(|entry| entry.name != ".git");
        now.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        if self.names_seen.fetch_add(before.len(), Relaxed) + before.len() > self.most_names {
            return None;
        }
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
                Some(new) => {
                    matches!(new.find(&place), Found::Object(own, _) if (own.mode, &own.id) == (object.mode, &object.id))
                }
                None => self.is_on_disk(object, &place),
            },
            (Mode::Link, Some((_, true))) => {
                let after =
                    self.new.map_or_else(|| place.canonicalize().ok(), |new| new.target(&place));
                match self.old.target(&place) {
                    before if before != after => false,
                    before => return Some(before.map(Note::Link).into_iter().collect()),
                }
            }
            _ => false,
        };
        Some(if is_same { Vec::new() } else { vec![Note::Changed(place)] })
    }

    fn is_on_disk(&self, object: &Object, place: &Path) -> bool {
        let is_same = |file: &Contents| {
            file.is_executable == (object.mode == Mode::Executable) && object.holds(&file.bytes)
        };
        match self.keeper {
            Some(keeper) => keeper.share_with_working_tree(place, is_same),
            None => self.old.disk.read(place).is_ok_and(|file| is_same(&file)),
        }
    }

    fn store(&self) -> &dyn Store {
        self.new.map_or(&self.old.disk, |new| new)
    }
}

impl Revision {
    pub(super) fn target(&self, link: &Path) -> Option<PathBuf> {
        match self.find(link) {
            Found::Object(_, place) => Some(place),
            Found::Outside(place) | Found::Borrowed(place) => place.canonicalize().ok(),
            Found::Missing | Found::Dangling => None,
        }
    }
}
