//! The hierarchy without a node: the files that each path could match, and the values that their
//! names suggest for its variables.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use indexmap::{IndexMap, IndexSet};

use super::config::{Form, Level, Location};
use super::hierarchy::Hierarchy;
use super::nodes::names_a_node;
use super::path_pattern::PathMatch;
use super::template::{UNKNOWN_MARK, with_unknown_variables};

impl Hierarchy {
    /// Every file that the location could match, whatever its variables are.
    pub fn matches(&self, level: &Level, location: &Location) -> Vec<PathMatch> {
        let directory = self.directory_pattern(level).found();
        let Some(directory) = directory.filter(|_| !level.backend.is_custom()) else {
            return Vec::new();
        };
        let pattern = level.path_pattern(directory, with_unknown_variables(&location.path));
        let mut matches = pattern.files(&self.files).unwrap_or_default();
        for (name, _) in matches.iter_mut().flat_map(|found| &mut found.values) {
            if level.is_item(name) {
                *name = level.node_variable(name);
            }
        }
        matches
    }

    /// The matches, coincidences aside, of each location whose variables pass the test.
    pub fn matches_where(&self, is_wanted: impl Fn(&[&str]) -> bool) -> Vec<PathMatch> {
        let mut matches = Vec::new();
        for level in self.levels() {
            for location in &level.locations {
                let variables: Vec<_> =
                    location.path.variables().chain(level.datadir.variables()).collect();
                if is_wanted(&variables) {
                    let all = self.matches(level, location).into_iter();
                    matches.extend(all.filter(|found| {
                        !self.is_coincidence(location, &found.path)
                            && !self.is_spelled_out(level, location, found)
                    }));
                }
            }
        }
        matches
    }

    /// Whether the location matches this file only by chance, since another one names it outright.
    /// `%{role}.yaml` matches `common.yaml`, which says nothing about roles.
    pub fn is_coincidence(&self, location: &Location, path: &Path) -> bool {
        location.path.has_variables()
            && self.named_outright.get_or_init(|| self.files_named_outright()).contains(path)
    }

    /// Whether another path has plain text where this match has a variable. `role/%{site}/web.yaml`
    /// matches a file of `role/common/%{role}.yaml`, but no site is called `common`.
    pub fn is_spelled_out(&self, level: &Level, location: &Location, found: &PathMatch) -> bool {
        let own = with_unknown_variables(&location.path);
        let neighbours =
            self.levels().filter(|other| other.datadir.written == level.datadir.written);
        let mut paths = neighbours.flat_map(|other| &other.locations);
        paths.any(|other| {
            let other = with_unknown_variables(&other.path);
            found.values.iter().any(|(name, value)| {
                let directory = format!("{UNKNOWN_MARK}{name}{UNKNOWN_MARK}/");
                own.contains(&directory) && own.replace(&directory, &format!("{value}/")) == other
            })
        })
    }

    /// The paths that the levels of custom backends name, with their variables as they are written.
    pub fn files_of_custom_backends(&self) -> HashSet<PathBuf> {
        let mut paths = HashSet::new();
        for level in self.levels().filter(|level| level.backend.is_custom()) {
            let Some(directory) = self.directory_pattern(level).found() else { continue };
            for location in &level.locations {
                let path = Path::new(&directory).join(location.path.written.as_str());
                paths.insert(self.files.relative(path));
            }
        }
        paths
    }

    fn files_named_outright(&self) -> HashSet<PathBuf> {
        let mut paths = self.files_of_custom_backends();
        let names_files =
            |level: &Level| level.is_by_namespace() || !matches!(level.form, Form::Globs);
        for level in self.levels().filter(|level| names_files(level)) {
            for location in level.locations.iter().filter(|location| !location.path.has_variables())
            {
                paths.extend(self.matches(level, location).into_iter().map(|found| found.path));
            }
        }
        paths
    }

    /// The variables that the global and environment layers use, in their order.
    pub fn variables(&self) -> impl Iterator<Item = String> {
        let names = self.levels().flat_map(|level| level.variables());
        names.collect::<IndexSet<_>>().into_iter()
    }

    /// Each of `variables` that names no node, with the values that the names of files suggest.
    pub fn suggested_values(&self) -> &IndexMap<String, BTreeSet<String>> {
        self.suggested.get_or_init(|| {
            let is_shared = |name: &str| !names_a_node(name);
            let mut suggested: IndexMap<_, _> = self
                .variables()
                .filter(|name| is_shared(name))
                .map(|name| (name, BTreeSet::new()))
                .collect();
            let matches =
                self.matches_where(|variables| variables.iter().any(|name| is_shared(name)));
            for (name, value) in matches.into_iter().flat_map(|found| found.values) {
                if let Some(values) = suggested.get_mut(&name).filter(|_| !value.is_empty()) {
                    values.insert(value);
                }
            }
            suggested
        })
    }
}
