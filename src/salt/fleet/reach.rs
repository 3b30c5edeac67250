//! Which minions a change to some files can affect.
//!
//! The fleets before and after the change are both asked, so each answers only for the files that
//! it reads: one that is absent here is the other's concern.

use std::path::{Path, PathBuf};

use super::Pillars;
use crate::fleet::NodeId;

impl Pillars {
    /// `None` if it can be any of them.
    pub(super) fn reached_by(&self, changed: &[PathBuf]) -> Option<Vec<NodeId>> {
        // A program or a source may read any file.
        if self.master.outside.consent().exec || !self.externals.names().is_empty() {
            return None;
        }
        let mut nodes = Vec::new();
        for path in changed {
            let in_grains = self.minions.directory.as_ref().is_some_and(|directory| directory.starts_with(path));
            let in_root = self.roots.iter().any(|root| overlap(&root.directory, path));
            if in_grains || in_root || self.is_configuration(path) {
                return None;
            }
            nodes.extend(self.minions.of_file(path).and_then(|name| self.minions.nodes.id(name)));
        }
        Some(nodes)
    }

    /// Whether this is, or holds, a file that says how to read the others.
    fn is_configuration(&self, path: &Path) -> bool {
        let read = self.master.files_read.iter().chain(self.roster.iter().map(|(roster, _)| roster));
        let mut names = read.map(|file| file.name()).chain([".whowins.toml".into(), "Saltfile".into()]);
        names.any(|name| Path::new(name.as_str()).starts_with(path))
    }
}

fn overlap(a: &Path, b: &Path) -> bool {
    a.starts_with(b) || b.starts_with(a)
}
