//! Git submodules, which often hold a project's private half.

use std::path::PathBuf;

use super::Snapshot;

impl Snapshot {
    /// The directories of the submodules, as `.gitmodules` spells them.
    pub fn submodules(&self) -> Vec<PathBuf> {
        let text = self.text_if_any(".gitmodules");
        let settings = text.lines().filter_map(|line| line.split_once('='));
        settings
            .filter(|(key, _)| key.trim() == "path")
            .map(|(_, path)| path.trim().into())
            .collect()
    }

    /// The directories of the submodules that are not checked out.
    pub fn absent_submodules(&self) -> Vec<PathBuf> {
        let directories = self.submodules().into_iter().map(|path| self.relative(path));
        directories
            .filter(|path| self.list(path).is_none_or(|listing| listing.entries().is_empty()))
            .collect()
    }
}
