//! Finding a path that is written for the server (`/srv/pillar`) in the checkout.

use std::path::{Component, Path, PathBuf};

use super::Snapshot;

/// The `--map FROM=TO` options.
#[derive(Clone, Debug, Default)]
pub struct ServerPaths(Vec<(PathBuf, PathBuf)>);

/// Where a configured path lies here.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Located {
    pub path: PathBuf,
    /// It was found by its tail, which the user must be told.
    pub is_guess: bool,
}

impl FromIterator<(PathBuf, PathBuf)> for ServerPaths {
    fn from_iter<I: IntoIterator<Item = (PathBuf, PathBuf)>>(pairs: I) -> Self {
        Self(pairs.into_iter().collect())
    }
}

impl Snapshot {
    /// By the longest `--map` prefix; else the path itself, if it exists or is in the project; else
    /// its longest tail that the project has. Never use this for a tool's default.
    pub fn locate(&self, configured: impl AsRef<Path>) -> Option<Located> {
        let configured = configured.as_ref();
        let maps = self.0.server_paths.0.iter();
        let mapped = maps.filter_map(|(from, to)| Some((from, to.join(configured.strip_prefix(from).ok()?))));
        if let Some((_, path)) = mapped.max_by_key(|(from, _)| from.components().count()) {
            return Some(Located { path: self.relative(path), is_guess: false });
        }
        let path = self.relative(configured);
        if configured.is_relative() || path.is_relative() || self.exists(&path) {
            return Some(Located { path, is_guess: false });
        }
        let names: Vec<_> = path.components().filter(|part| matches!(part, Component::Normal(_))).collect();
        let mut tails = (0..names.len()).map(|start| names[start..].iter().collect::<PathBuf>());
        tails.find(|tail| self.exists(tail)).map(|path| Located { path, is_guess: true })
    }
}
