//! Other checkouts laid over the project.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Confinement, Contents, Entry, Kind, Store};

pub struct Overlaid {
    base: Arc<dyn Store>,
    /// Strongest first, as paths of `base`.
    overlays: Vec<PathBuf>,
}

impl Overlaid {
    /// `base` with these of its directories laid over it. A later overlay hides an earlier one.
    pub fn over(base: Arc<dyn Store>, overlays: &[PathBuf]) -> Arc<dyn Store> {
        if overlays.is_empty() {
            base
        } else {
            Arc::new(Self { base, overlays: overlays.iter().rev().cloned().collect() })
        }
    }

    /// The paths of `base` that could give this path, strongest first. The last is the path itself.
    fn places(&self, path: &Path) -> Vec<PathBuf> {
        let overlays = self.overlays.iter().filter(|_| path.is_relative());
        overlays.map(|overlay| overlay.join(path)).chain([path.to_owned()]).collect()
    }

    /// The strongest place that has the path, or else the path itself.
    fn locate(&self, path: &Path) -> PathBuf {
        let exists =
            |place: &PathBuf| !matches!(self.base.kind(place), Kind::Missing | Kind::Dangling);
        self.places(path).into_iter().find(exists).unwrap_or_else(|| path.to_owned())
    }
}

impl Store for Overlaid {
    fn kind(&self, path: &Path) -> Kind {
        self.base.kind(&self.locate(path))
    }

    fn list(&self, directory: &Path) -> io::Result<Vec<Entry>> {
        let listings = self.places(directory).into_iter().map(|place| self.base.list(&place));
        let joined = listings.reduce(|stronger, weaker| match (stronger, weaker) {
            (Ok(mut entries), Ok(weaker)) => {
                entries.extend(weaker);
                // The sort is stable, so of equal names the strongest stays, unless it leads
                // nowhere.
                entries.sort_by_key(|entry| (entry.name.clone(), entry.kind == Kind::Dangling));
                entries.dedup_by(|later, earlier| later.name == earlier.name);
                Ok(entries)
            }
            (stronger, weaker) => stronger.or(weaker),
        });
        joined.unwrap_or_else(|| Ok(Vec::new()))
    }

    fn read(&self, path: &Path) -> io::Result<Contents> {
        self.base.read(&self.locate(path))
    }

    fn stamp(&self, path: &Path) -> Option<u64> {
        let stamps = self.places(path).into_iter().map(|place| self.base.stamp(&place));
        stamps.into_iter().try_fold(0, |all: u64, stamp| Some(all.rotate_left(1) ^ stamp?))
    }

    fn on_disk(&self, path: &Path) -> Vec<PathBuf> {
        self.places(path).iter().flat_map(|place| self.base.on_disk(place)).collect()
    }

    fn confinement(&self) -> Option<&Confinement> {
        self.base.confinement()
    }
}
