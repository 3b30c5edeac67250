//! The data files whose edits no node's `vars` would show: those of modules, and those of a level
//! whose variable no node is known to have.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::HieraFleet;
use super::config::{Level, Location};
use super::data::DataFile;
use super::key::DottedKey;
use super::nodes::{Variable, names_a_node};
use crate::diagnostic::Diagnostic;
use crate::fleet::{Fleet, UnlistedFile};
use crate::project::Kind;

impl HieraFleet {
    /// Those files. With `changed`, the ones that no edit touches may be left out.
    pub(super) fn unlisted_among(&self, changed: Option<&[PathBuf]>) -> Vec<UnlistedFile> {
        let is_edited_below = |directory: &Path| {
            changed.is_none_or(|all| all.iter().any(|path| path.starts_with(directory)))
        };
        let mut found = Vec::new();
        for level in self.hierarchy.levels() {
            if self.data_directory(level).is_some_and(|directory| is_edited_below(&directory)) {
                for location in &level.locations {
                    found.extend(self.without_readers(level, location, changed));
                }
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

    /// The files of a path with a variable that a classifier or a class may set, and that no node
    /// has.
    fn without_readers(
        &self,
        level: &Level,
        location: &Location,
        changed: Option<&[PathBuf]>,
    ) -> Vec<UnlistedFile> {
        let lacks = |id, key: &DottedKey| {
            let variable =
                self.node(id).and_then(|node| self.variable(&node, key, self.hierarchy.engine));
            matches!(variable, Ok(Variable::Unset))
        };
        // The first node settles most variables, and the others are read only for the sake of an
        // edited file.
        let is_suspect = |(key, name): &(&DottedKey, &str)| {
            let is_fact = matches!(key.root.trim_start_matches("::"), "facts" | "trusted");
            let first = self.nodes().ids().next();
            !is_fact
                && !names_a_node(name)
                && !level.is_item(name)
                && first.is_some_and(|id| lacks(id, key))
        };
        let variables = level.datadir.keyed_variables().chain(location.path.keyed_variables());
        let suspects: Vec<_> = variables.filter(is_suspect).collect();
        if suspects.is_empty() {
            return Vec::new();
        }
        let is_edited =
            |path: &Path| changed.is_none_or(|changed| changed.iter().any(|edited| edited == path));
        let mut files = self.files_at(level, location, |path| {
            is_edited(path) && !self.hierarchy.is_coincidence(location, path)
        });
        let is_missing = |key| !files.is_empty() && self.nodes().ids().all(|id| lacks(id, key));
        let Some((_, name)) = suspects.into_iter().find(|(key, _)| is_missing(*key)) else {
            return Vec::new();
        };
        for file in &mut files {
            let message = format!(
                "who reads this file hangs on the variable {name}, which no node is known to have"
            );
            let gap = Diagnostic::at(file.source.whole(), message).cannot_know();
            file.doubt =
                Some(gap.with_help("put it into the nodes' facts, or give it with --fact"));
        }
        files
    }

    /// Every data file of the module with this name.
    fn of_module(&self, name: &str) -> Vec<UnlistedFile> {
        let Ok(Some(config)) = self.hierarchy.module(name) else { return Vec::new() };
        let config_file = self.hierarchy.files.read(config.source.name().as_str());
        let setup = config_file.ok().map(|contents| contents.bytes);
        let mut files = Vec::new();
        for level in config.all_levels() {
            for location in &level.locations {
                files.extend(self.files_at(level, location, |_| true));
            }
        }
        for file in &mut files {
            file.setup.clone_from(&setup);
        }
        files
    }

    fn files_at(
        &self,
        level: &Level,
        location: &Location,
        is_wanted: impl Fn(&Path) -> bool,
    ) -> Vec<UnlistedFile> {
        let read = |path: &Path| {
            DataFile::read(&self.hierarchy.files, path, &level.backend, level.engine).ok()
        };
        let matches = self.hierarchy.matches(level, location).into_iter();
        let files =
            matches.filter(|found| is_wanted(&found.path)).filter_map(|found| read(&found.path));
        let unlisted = |file: Arc<DataFile>| UnlistedFile {
            source: file.source,
            data: file.data.clone(),
            options: file.lookup_options.clone(),
            setup: None,
            doubt: None,
        };
        files.map(unlisted).collect()
    }
}
