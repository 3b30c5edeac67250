//! Seeing a node's data as one role or step does. The project is opened once more for that, with the
//! options that the system names, so the rest of the screen keeps the inventory's view.

use std::hash::BuildHasher;
use std::sync::{Arc, Mutex, PoisonError};

use super::load::LoadedProject;
use crate::diagnostic::Result;

/// Whose view of the data is wanted.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Viewpoint {
    /// `role nginx`
    pub label: String,
    /// The options that give this view, as name and value.
    pub options: Vec<(&'static str, String)>,
}

/// The opening for the viewpoint that was last asked for. The cursor mostly moves within one role or
/// file, and each move would otherwise open the project again.
#[derive(Default)]
pub struct LastViewpoint(Mutex<Option<Arc<LoadedProject>>>);

impl Viewpoint {
    /// The project as it is seen from here.
    pub fn open(&self, loaded: &Arc<LoadedProject>) -> Result<Arc<LoadedProject>> {
        if self.options.is_empty() {
            return Ok(loaded.clone());
        }
        let revision =
            foldhash::quality::FixedState::default().hash_one((loaded.revision, &self.options));
        let mut last = loaded.last_viewpoint.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(last) = last.as_ref().filter(|last| last.revision == revision) {
            return Ok(last.clone());
        }
        let mut project = loaded.project.clone();
        for (name, value) in &self.options {
            project.chosen.set(name, vec![value.clone()]);
        }
        let opened = Arc::new(LoadedProject::open(revision, &project, None)?);
        *last = Some(opened.clone());
        Ok(opened)
    }
}
