//! A store without what lies beyond a `Boundary`.
//!
//! A file that is left out keeps its name and cannot be read, like one that is locked. A directory
//! that is left out is empty. Whatever a system asks for in vain is noted, and becomes a gap.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use super::git::{Filter, Pointer};
use super::{Boundary, Contents, Entry, Exclusion, Kind, Store, normalize};
use crate::diagnostic::Diagnostic;
use crate::value::Source;

pub struct Confined {
    own: Arc<dyn Store>,
    confinement: Arc<Confinement>,
}

/// Keeps the versions of a project that one command reads inside a boundary, and notes what they
/// left out.
pub struct Confinement {
    root: PathBuf,
    boundary: Arc<Boundary>,
    audience: Audience,
    /// What is left out of one side is left out of all, or it would look like a change.
    sides: Vec<Arc<dyn Store>>,
    left_out: Mutex<BTreeMap<PathBuf, Exclusion>>,
}

/// Who gets to see a command's output.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Audience {
    /// Only the user. What is left out is what a revision cannot have: files that git stores
    /// encrypted, or in LFS.
    User,
    /// Whoever reads a CI job's log. The boundary holds.
    Job,
    /// Whoever reads a comment. Plain-text credentials count as secrets too.
    Public,
}

/// The error for reading a file that is left out.
#[derive(Debug)]
pub(super) struct LeftOut(pub Exclusion);

impl Confinement {
    pub fn new(
        root: &Path,
        boundary: Arc<Boundary>,
        audience: Audience,
        sides: Vec<Arc<dyn Store>>,
    ) -> Arc<Self> {
        Arc::new(Self {
            root: root.to_owned(),
            boundary,
            audience,
            sides,
            left_out: Mutex::default(),
        })
    }

    /// Wraps one of the sides, so that what is left out cannot be read from it.
    pub fn confine(self: &Arc<Self>, own: Arc<dyn Store>) -> Arc<dyn Store> {
        Arc::new(Confined { own, confinement: self.clone() })
    }

    /// A gap for each path that was asked for in vain so far.
    pub fn gaps(&self) -> Vec<Diagnostic> {
        let left_out = self.left_out.lock().unwrap_or_else(PoisonError::into_inner);
        left_out
            .iter()
            .map(|(path, why)| LeftOut(*why).of(Source::file(&path.to_string_lossy())))
            .collect()
    }

    /// Fails if the path is left out, and notes that for `gaps`.
    pub(super) fn require_readable(&self, path: &Path) -> Result<(), Exclusion> {
        let Some((barrier, why)) = self.barrier(path) else { return Ok(()) };
        self.note(barrier, why);
        Err(why)
    }

    /// Whether nothing can be read at or below the path. Asking does not count as needing it.
    pub fn leaves_out(&self, path: &Path) -> bool {
        match self.exclusion(path) {
            Some(Exclusion::Outside | Exclusion::Ignored) => !self.is_passable(path),
            other => other.is_some(),
        }
    }

    pub(super) fn is_ignored(&self, path: &Path) -> bool {
        self.exclusion(path) == Some(Exclusion::Ignored)
    }

    pub(super) fn audience(&self) -> Audience {
        self.audience
    }

    /// Why the path is left out, if it is on any side.
    fn exclusion(&self, path: &Path) -> Option<Exclusion> {
        let filter = |place: &Path| self.boundary.checkout()?.filter(place);
        let mut is_in_lfs = filter(&normalize(&self.root.join(path))) == Some(Filter::LargeFile);
        for place in self.sides.iter().filter_map(|side| side.real_place(path)) {
            is_in_lfs |= filter(&place) == Some(Filter::LargeFile);
            let exclusion = match self.audience {
                Audience::Job | Audience::Public => self.boundary.exclusion(&place),
                // On the disk the file is clear text and in a revision it is not, which is no
                // change.
                Audience::User
                    if self.sides.len() > 1 && filter(&place) == Some(Filter::Encryption) =>
                {
                    Some(Exclusion::Encrypted)
                }
                Audience::User => None,
            };
            if exclusion.is_some() {
                return exclusion;
            }
        }
        let has_only_the_pointer = |side: &Arc<dyn Store>| {
            side.read(path).is_ok_and(|file| Pointer::parse(&file.bytes).is_some())
        };
        (is_in_lfs && self.sides.iter().any(has_only_the_pointer)).then_some(Exclusion::NotFetched)
    }

    /// Whether the path is a directory that is left out itself, but has admitted places below it.
    fn is_passable(&self, path: &Path) -> bool {
        let mut places = self.sides.iter().filter_map(|side| side.real_place(path));
        places.all(|place| {
            self.boundary.exclusion(&place).is_none() || self.boundary.leads_to_admitted(&place)
        })
    }

    /// The highest of the path and the directories above it that cannot be entered or read.
    fn barrier(&self, path: &Path) -> Option<(PathBuf, Exclusion)> {
        let mut barrier = (path.to_owned(), self.exclusion(path)?);
        // Of a path outside the project, the part that the project spelled out is the one to name.
        if path.is_relative() {
            for above in path.ancestors().skip(1) {
                match self.exclusion(above) {
                    Some(why) if !self.is_passable(above) => barrier = (above.to_owned(), why),
                    _ => break,
                }
            }
        }
        Some(barrier)
    }

    fn note(&self, path: PathBuf, why: Exclusion) {
        self.left_out.lock().unwrap_or_else(PoisonError::into_inner).insert(path, why);
    }
}

impl Store for Confined {
    fn kind(&self, path: &Path) -> Kind {
        let kind = self.own.kind(path);
        let Some((barrier, why)) = self.confinement.barrier(path) else { return kind };
        // The barrier itself keeps its name, but nothing below it does.
        let is_hidden = match kind {
            Kind::Directory if self.confinement.is_passable(path) => false,
            // Hiding it makes a server's path be looked for in the project, as on other machines.
            Kind::Directory if path.is_absolute() => true,
            _ => barrier != path,
        };
        if !is_hidden {
            return kind;
        }
        self.confinement.note(barrier, why);
        Kind::Missing
    }

    fn list(&self, directory: &Path) -> io::Result<Vec<Entry>> {
        let mut entries = self.own.list(directory)?;
        let Some((barrier, why)) = self.confinement.barrier(directory) else { return Ok(entries) };
        if !self.confinement.is_passable(directory) {
            entries.clear();
            self.confinement.note(barrier, why);
        } else if why != Exclusion::Ignored {
            let count = entries.len();
            entries
                .retain(|entry| self.confinement.is_passable(&directory.join(entry.name.as_str())));
            // Among roles and modules, what has no package's shape is not missed.
            let holds_packages =
                |place: PathBuf| self.confinement.boundary.is_about_packages(&place);
            if entries.len() < count && !self.own.real_place(directory).is_some_and(holds_packages)
            {
                self.confinement.note(barrier, why);
            }
        }
        Ok(entries)
    }

    fn read(&self, path: &Path) -> io::Result<Contents> {
        self.confinement.require_readable(path).map_err(|why| io::Error::other(LeftOut(why)))?;
        self.own.read(path)
    }

    fn holds(&self, path: &Path, contents: &Contents) -> bool {
        self.own.holds(path, contents) && !self.confinement.leaves_out(path)
    }

    fn stamp(&self, _path: &Path) -> Option<u64> {
        None
    }

    fn on_disk(&self, path: &Path) -> Vec<PathBuf> {
        self.own.on_disk(path)
    }

    fn real_place(&self, path: &Path) -> Option<PathBuf> {
        self.own.real_place(path)
    }

    fn confinement(&self) -> Option<&Confinement> {
        Some(&self.confinement)
    }
}

impl LeftOut {
    pub fn of(&self, source: Source) -> Diagnostic {
        let gap = Diagnostic::at(source.whole(), self.to_string()).lacking(source);
        Diagnostic { help: self.0.help().map(str::to_owned), ..gap }
    }
}

impl std::fmt::Display for LeftOut {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "this is left out, because {}", self.0.reason())
    }
}

impl std::error::Error for LeftOut {}
