//! Which nodes an edit can reach. In doubt, it reaches all.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::HieraFleet;
use super::config::{Form, Level};
use super::layer::{PathState, PathTarget, RenderedLayer};
use super::template::fixed_prefix;
use crate::fleet::{Fleet, NodeId, Reach};
use crate::parallel::{self, ParallelIterator};

impl HieraFleet {
    pub(super) fn reach_of(&self, changed: &[PathBuf]) -> Reach {
        let mut with_changed_facts = HashSet::new();
        let mut changed_data = HashSet::new();
        for path in changed {
            if let Some(node) = self.known_nodes.owner(path) {
                with_changed_facts.insert(node);
            } else {
                changed_data.insert(path.as_path());
            }
        }
        // Without facts, the names of data files say which nodes there are and what is known of
        // them.
        let nodes_hang_on_files =
            !self.known_nodes.is_complete || self.known_nodes.made_up_for.is_some();
        if nodes_hang_on_files || !changed_data.iter().all(|path| self.is_data(path)) {
            return if changed.is_empty() { Reach::Nodes(Vec::new()) } else { Reach::All };
        }
        // A file that a glob matched, and that is gone, is among no node's paths any more.
        let has_globs = self.hierarchy.levels().any(|level| matches!(level.form, Form::Globs));
        if has_globs && changed_data.iter().any(|path| !self.hierarchy.files.is_file(path)) {
            return Reach::All;
        }
        let is_reached = |id: &NodeId| {
            with_changed_facts.contains(id)
                || self.known_nodes.has_linked_facts(*id)
                || (!changed_data.is_empty() && self.may_read_any(*id, &changed_data))
        };
        let sample = self.nodes().ids().step_by(self.nodes().len().div_ceil(Reach::SAMPLE).max(1));
        if Reach::is_too_wide(sample.filter(is_reached).count()) {
            return Reach::All;
        }
        let all = Vec::from_iter(self.nodes().ids());
        Reach::Nodes(parallel::over(all).filter(is_reached).collect())
    }

    /// Whether the node may read one of these files, or a file in one of these directories.
    fn may_read_any(&self, id: NodeId, paths: &HashSet<&Path>) -> bool {
        let Ok(layers) = self.node(id).and_then(|node| self.rendered_layers(&node)) else {
            return true;
        };
        layers.iter().flat_map(RenderedLayer::paths).any(|(_, searched)| {
            matches!(searched.target.state, PathState::NeedsVariables(_))
                || searched.target.path.ancestors().any(|above| paths.contains(above))
                || self.is_linked(&searched.target)
        })
    }

    /// Whether a file at this path could only be read as a level's data.
    pub(super) fn is_data(&self, path: &Path) -> bool {
        let hierarchy = &self.hierarchy;
        let mut directories = hierarchy.levels().filter_map(|level| self.data_directory(level));
        let is_key_or_code = path.extension().is_some_and(|ending| {
            ["pem", "key", "pp", "toml"].iter().any(|known| ending == *known)
        }) || path.ends_with("puppet.conf");
        directories.any(|directory| path.starts_with(&directory) && path != directory)
            && !is_key_or_code
            && !self.known_nodes.holds_facts(path)
            && !hierarchy.module_path.iter().any(|modules| path.starts_with(modules))
            && hierarchy.configs().all(|config| path != Path::new(config.source.name().as_str()))
            && !path.ends_with(super::server::ENVIRONMENT_FILE)
    }

    /// The part of a level's directory that no variable changes.
    pub(super) fn data_directory(&self, level: &Level) -> Option<PathBuf> {
        let path = self.hierarchy.directory_pattern(level).found()?;
        Some(self.hierarchy.files.relative(fixed_prefix(&path)))
    }

    /// Whether the path goes through a link, so that an edit under another name may change its
    /// file.
    fn is_linked(&self, target: &PathTarget) -> bool {
        let is_link = |path: &Path| {
            let listing = self.hierarchy.files.list(path.parent()?)?;
            let name = path.file_name()?.to_str()?;
            let index =
                listing.entries().binary_search_by(|entry| entry.name.as_str().cmp(name)).ok()?;
            Some(listing.entries()[index].is_link)
        };
        target.path.is_relative()
            && target.path.ancestors().any(|above| is_link(above) == Some(true))
    }
}
