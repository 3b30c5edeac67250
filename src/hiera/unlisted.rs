//! The data files whose edits no node's `vars` would show: those of modules, and those of a level
//! whose variable no node is known to have.

use std::path::{Path, PathBuf};

use super::HieraFleet;
use super::config::{Backend, Level, Location};
use super::data::DataFile;
use super::key::DottedKey;
use super::nodes::{Variable, names_a_node};
use crate::diagnostic::Diagnostic;
use crate::fleet::{Fleet, UnlistedFile};
use crate::project::Kind;

impl HieraFleet {
    pub(super) fn unlisted_among(&self, changed: Option<&[PathBuf]>) -> Vec<UnlistedFile> {
        let is_edited_below =
            |directory: &Path| changed.is_none_or(|all| all.iter().any(|it| it.starts_with(directory)));
        let mut found = Vec::new();
        for level in self.hierarchy.levels() {
            if self.data_directory(level).is_some_and(|directory| is_edited_below(&directory)) {
                found.extend(level.locations.iter().flat_map(|location| self.without_readers(level, location)));
            }
        }
        for above in &self.hierarchy.module_path {
            let Some(listing) = self.hierarchy.files.list(above) else { continue };
            for entry in listing.entries().iter().filter(|entry| entry.kind == Kind::Directory) {
                if is_edited_below(&above.join(entry.name.as_str())) {
                    found.extend(self.of_module(&entry.name));
                }
            }
        }
        found
    }

    /// The files of a path with a variable that a classifier or a class may set, and that no node has.
    fn without_readers(&self, level: &Level, location: &Location) -> Vec<UnlistedFile> {
        let is_missing = |key: &DottedKey, name: &str| {
            let is_fact = matches!(key.root.trim_start_matches("::"), "facts" | "trusted");
            let lacks_it = |id| {
                let variable = self.node(id).and_then(|node| self.variable(&node, key, self.hierarchy.rules));
                matches!(variable, Ok(Variable::Unset))
            };
            !is_fact && !names_a_node(name) && !level.is_item(name) && self.nodes().ids().all(lacks_it)
        };
        let mut variables = level.datadir.keyed_variables().chain(location.path.keyed_variables());
        let Some((_, name)) = variables.find(|(key, name)| is_missing(key, name)) else { return Vec::new() };
        let mut files = self.files_at(level, location);
        files.retain(|file| !self.hierarchy.is_coincidence(location, Path::new(file.source.name().as_str())));
        for file in &mut files {
            let message = format!("who reads this file hangs on the variable {name}, which no node is known to have");
            let gap = Diagnostic::at(file.source.whole(), message).cannot_know();
            file.doubt = Some(gap.with_help("put it into the nodes' facts, or give it with --fact"));
        }
        files
    }

    fn of_module(&self, name: &str) -> Vec<UnlistedFile> {
        let Ok(Some(config)) = self.hierarchy.module(name) else { return Vec::new() };
        let setup = self.hierarchy.files.read(config.source.name().as_str()).ok().map(|contents| contents.bytes);
        let mut files = Vec::new();
        for level in config.levels.iter().chain(&config.default_hierarchy) {
            files.extend(level.locations.iter().flat_map(|location| self.files_at(level, location)));
        }
        for file in &mut files {
            file.setup.clone_from(&setup);
        }
        files
    }

    fn files_at(&self, level: &Level, location: &Location) -> Vec<UnlistedFile> {
        if matches!(level.backend, Backend::Custom(_)) {
            return Vec::new();
        }
        let read = |path: &Path| DataFile::read(&self.hierarchy.files, path, &level.backend, level.rules).ok();
        let files = self.hierarchy.matches(level, location).into_iter().filter_map(|found| read(&found.path));
        let unlisted = |file: std::sync::Arc<DataFile>| UnlistedFile {
            source: file.source,
            data: file.data.clone(),
            options: file.lookup_options.clone(),
            setup: None,
            doubt: None,
        };
        files.map(unlisted).collect()
    }
}
