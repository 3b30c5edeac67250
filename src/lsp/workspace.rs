//! Opening the project with the client's buffers, at the start and after each edit.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::Cx;
use crate::insight::lines::Inspector;
use crate::live;
use crate::open::Project;
use crate::project::Buffers;

/// The project at one moment.
pub struct Workspace {
    /// The project with every buffer as it is typed, whether or not that opens.
    pub typed: Project,
    /// What requests are answered from. A buffer that is broken has its last good text in it.
    pub opening: Option<Arc<Opening>>,
    /// Why `opening` is not of `typed`.
    pub faults: Vec<Diagnostic>,
}

pub struct Opening {
    pub project: Project,
    pub inspector: Inspector,
}

impl Workspace {
    /// Opens the project as it is on the disk.
    pub fn start(mut project: Project) -> Self {
        project.chosen.is_explored = true;
        Self::over(project, None)
    }

    /// Whether the folder is a project of any system, though perhaps one that does not open.
    pub fn is_project(&self) -> bool {
        self.opening.is_some() || !self.faults.is_empty()
    }

    /// The workspace with these buffers and the disk as it is now, unless nothing has changed.
    pub fn reloaded(&self, buffers: Buffers) -> Option<Self> {
        let (typed, changed) = self.typed.with_buffers(buffers);
        (!changed.is_empty()).then(|| Self::over(typed, self.opening.as_ref()))
    }

    fn over(typed: Project, last: Option<&Arc<Opening>>) -> Self {
        let (opening, faults) = match (Opening::of(typed.clone()), last) {
            (Ok(opening), None) => (Some(opening), Vec::new()),
            (Ok(opening), Some(last)) => opening.or_mended(last),
            (Err(_), None) if typed.offers().is_ok_and(|offers| offers.is_empty()) => {
                (None, Vec::new())
            }
            (Err(fault), last) => (last.cloned(), vec![fault]),
        };
        crate::log::diagnostics("error", &faults);
        Self { typed, opening, faults }
    }
}

impl Opening {
    fn of(project: Project) -> Result<Arc<Self>> {
        let mut cx = Cx::default();
        let opened = project.open(&mut cx)?;
        crate::open::log::assumptions(&opened);
        Ok(Arc::new(Self { inspector: Inspector::new(project.files.clone(), opened, cx), project }))
    }

    /// This opening, or else one in which each buffer that has broken since `last` has its text of
    /// then, with the faults of those buffers.
    fn or_mended(self: Arc<Self>, last: &Arc<Self>) -> (Option<Arc<Self>>, Vec<Diagnostic>) {
        let mut buffers = self.project.buffers().clone();
        let mut faults = Vec::new();
        for (place, text) in self.project.buffers() {
            let path = self.project.path_of(place);
            let last_text = last.project.files.read_text(&path).ok();
            if last_text.as_ref() == Some(text) {
                continue;
            }
            let new_faults = self.faults_beyond(last, &path);
            if new_faults.is_empty() {
                continue;
            }
            faults.extend(new_faults);
            match last_text {
                Some(last_text) => buffers.insert(place.clone(), last_text),
                None => buffers.remove(place),
            };
        }
        if faults.is_empty() {
            return (Some(self), faults);
        }
        let (mended, changed) = last.project.with_buffers(buffers);
        let reopened = if changed.is_empty() { None } else { Self::of(mended).ok() };
        (Some(reopened.unwrap_or_else(|| last.clone())), faults)
    }

    /// The faults of a file that it did not have in `last`. One that it had all along must not keep
    /// its edits from counting.
    fn faults_beyond(&self, last: &Self, path: &Path) -> Vec<Diagnostic> {
        let mut faults = self.faults_in(path);
        if !faults.is_empty() {
            let known = last.faults_in(path);
            faults.retain(|fault| known.iter().all(|it| it.message != fault.message));
        }
        faults
    }

    fn faults_in(&self, path: &Path) -> Vec<Diagnostic> {
        let inspector = &self.inspector;
        let faults = inspector.syntax_faults(path);
        if !faults.is_empty() {
            return faults;
        }
        let node = inspector.nodes.first().copied();
        live::faults_in(inspector.fleet(), &inspector.files, &[PathBuf::from(path)], node)
    }
}
