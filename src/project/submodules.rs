//! Git submodules, which often hold a project's private half.

use std::path::PathBuf;

use super::Snapshot;

const LIST: &str = ".gitmodules";

impl Snapshot {
    /// The directories of the submodules that are not checked out.
    pub fn absent_submodules(&self) -> Vec<PathBuf> {
        let text =
            self.is_file(LIST).then(|| self.read_text(LIST).ok()).flatten().unwrap_or_default();
        let settings = text.lines().filter_map(|line| line.split_once('='));
        let paths = settings
            .filter(|(key, _)| key.trim() == "path")
            .map(|(_, path)| self.relative(path.trim()));
        paths
            .filter(|path| self.list(path).is_none_or(|listing| listing.entries().is_empty()))
            .collect()
    }
}
