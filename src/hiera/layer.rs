//! One layer of the hierarchy as one node sees it: its levels, the paths that each level searches,
//! and what lies at each path. `render` makes these.

use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use super::config::{Level, Location};
use super::data::DataFile;
use super::nodes::needs;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::{Cx, Trial};
use crate::project::Snapshot;
use crate::value::{Key, Source, Text, Value};

/// The global layer, the environment layer or a module's layer, with one node's variables in its
/// paths.
#[derive(Default)]
pub struct RenderedLayer<'a> {
    /// The strongest comes first. A level is borrowed if other nodes render it in the same way.
    pub levels: Vec<Cow<'a, RenderedLevel>>,
}

/// One level of `hiera.yaml`, with one node's variables in its paths.
#[derive(Clone)]
pub struct RenderedLevel {
    pub config: Arc<Level>,
    /// The strongest comes first. A glob gives one for each file that it matches.
    pub paths: Vec<SearchedPath>,
    pub guess: Option<GuessedDirectory>,
}

/// A `datadir` that is written for the server, and the directory that was taken for it here.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct GuessedDirectory {
    pub configured: String,
    pub found: String,
}

/// One path that a level searches.
#[derive(Clone)]
pub struct SearchedPath {
    /// The index of the level's location that gave this path. It is out of range for a path that
    /// stands for a whole level which cannot be read.
    pub location: usize,
    pub target: Arc<PathTarget>,
}

/// A path, and what lies there. Nodes whose variables lead to the same path share one of these.
pub struct PathTarget {
    /// The path as it is shown, with `%{name}` for a variable that is not known.
    pub path: PathBuf,
    pub state: PathState,
    /// The path holds no node's name, so what is worked out from its file serves other nodes too.
    pub is_shared: bool,
}

pub enum PathState {
    /// There is a file. It is read on first use.
    File(OnceLock<Result<Arc<DataFile>>>),
    /// There is no file. `near_miss` is one beside it whose name is nearly the same.
    Missing { near_miss: Option<PathBuf> },
    /// The path needs variables that are not known.
    NeedsVariables(PossibleFiles),
    /// The data cannot be had here. `label` says why in a word or two, and `gap` in full.
    Unavailable { label: &'static str, gap: Diagnostic },
}

/// What the files hold that a path with unknown variables could lead to.
pub struct PossibleFiles {
    /// The names of the variables that are not known.
    pub variables: Vec<String>,
    /// The top-level keys of all those files.
    pub keys: foldhash::HashSet<Key>,
    pub lookup_options: Vec<Value>,
    /// One of the files cannot be read, so it may hold any key.
    pub has_unreadable: bool,
}

impl RenderedLayer<'_> {
    /// Every searched path with its level, strongest first.
    pub fn paths(&self) -> impl DoubleEndedIterator<Item = (&RenderedLevel, &SearchedPath)> {
        self.levels
            .iter()
            .flat_map(|level| level.paths.iter().map(move |searched| (&**level, searched)))
    }

    /// A warning for each file that no path leads to, and that has nearly the name of a missing
    /// one.
    pub fn near_misses(&self) -> impl Iterator<Item = Diagnostic> {
        self.paths().filter_map(|(_, searched)| {
            let PathState::Missing { near_miss: Some(other) } = &searched.target.state else {
                return None;
            };
            if self.paths().any(|(_, searched)| searched.target.path == *other) {
                return None;
            }
            let file = Source::file(&other.to_string_lossy());
            let wanted = searched.target.source();
            let message = format!("Hiera does not read this file, since it looks for {wanted}");
            Some(Diagnostic::at(file.whole(), message).with_help("rename it"))
        })
    }

    /// Puts the trial definition into its file, if this layer searches that file. The file need not
    /// exist.
    pub fn try_out(&mut self, trial: &Trial, files: &Snapshot, cx: &Cx) -> Result<()> {
        let wanted = PathBuf::from(trial.file.name().as_str());
        let is_meant = |searched: &SearchedPath| {
            searched.target.path == wanted && searched.target.could_be_written()
        };
        for level in &mut self.levels {
            // A borrowed level is copied only if it changes.
            if !level.paths.iter().any(is_meant) {
                continue;
            }
            let level = level.to_mut();
            for searched in level.paths.iter_mut().filter(|searched| is_meant(searched)) {
                let on_disk = searched.target.file(&level.config, files)?;
                let data = cx.tried(trial.file, on_disk.map(|file| file.data.clone()));
                let lookup_options = on_disk.and_then(|file| file.lookup_options.clone());
                let file = DataFile::new(trial.file, data.unwrap_or_default(), lookup_options);
                let state = PathState::File(OnceLock::from(Ok(Arc::new(file))));
                searched.target =
                    Arc::new(PathTarget { path: wanted.clone(), state, is_shared: false });
            }
        }
        Ok(())
    }
}

impl RenderedLevel {
    pub fn location(&self, searched: &SearchedPath) -> Option<&Location> {
        self.config.locations.get(searched.location)
    }

    /// The name that `explain` gives to the layer of this path.
    pub fn name(&self, searched: &SearchedPath) -> &Text {
        self.location(searched).map_or(&self.config.name, |location| &location.name)
    }
}

impl PathTarget {
    /// The file at this path, read by the level's backend, or `None` if there is none.
    pub fn file(&self, level: &Level, files: &Snapshot) -> Result<Option<&Arc<DataFile>>> {
        let PathState::File(slot) = &self.state else { return Ok(None) };
        if let Some(refusal) = &level.refusal {
            return Err(refusal.clone());
        }
        let read =
            slot.get_or_init(|| DataFile::read(files, &self.path, &level.backend, level.engine));
        read.as_ref().map(Some).map_err(Diagnostic::clone)
    }

    /// Whether this is a definite path in the checkout, with or without a file.
    pub fn could_be_written(&self) -> bool {
        matches!(self.state, PathState::File(_) | PathState::Missing { .. })
    }

    pub fn source(&self) -> Source {
        Source::file(&self.path.to_string_lossy())
    }

    /// Why the path cannot be read, as `explain` prints it.
    pub fn obstacle(&self) -> Option<String> {
        match &self.state {
            PathState::File(_) | PathState::Missing { .. } => None,
            PathState::NeedsVariables(possible) => Some(needs(&possible.variables.join(", "))),
            PathState::Unavailable { label, .. } => Some((*label).to_owned()),
        }
    }
}

impl PossibleFiles {
    pub fn may_have(&self, key: &str) -> bool {
        self.has_unreadable || self.keys.contains(&Key::from(key))
    }
}
