//! Looking through a project for files and directories that are inventories.

use std::path::{Path, PathBuf};

use indexmap::IndexSet;

use super::{alternatives, sniff};
use crate::ansible::config::Config;
use crate::ansible::files::{extension, file_name};
use crate::project::{Entry, Kind, Snapshot};

/// What lies in a directory with one of these names is never an inventory or a playbook of the
/// project.
const INSIDE_SOMETHING_ELSE: [&str; 14] = [
    "roles",
    "tasks",
    "handlers",
    "templates",
    "files",
    "defaults",
    "vars",
    "meta",
    "group_vars",
    "host_vars",
    "ansible_collections",
    "molecule",
    "library",
    "fixtures",
];
/// How far below `inventories/` one inventory may lie.
const MAX_NESTING: usize = 3;
/// How many files one search opens.
pub const MAX_SNIFFED_FILES: usize = 2000;

/// Each of its searches returns the likeliest inventory first.
pub struct InventorySearch<'a> {
    pub files: &'a Snapshot,
    pub config: &'a Config,
}

impl InventorySearch<'_> {
    /// Finds the inventories that have a usual name and lie at the top of the project.
    pub fn usual(&self) -> Vec<PathBuf> {
        let Some(listing) = self.files.list("") else { return Vec::new() };
        let entries = listing
            .entries()
            .iter()
            .filter(|entry| !entry.name.starts_with('.') && !is_backup(&entry.name));
        let usual = entries.filter(|entry| {
            sniff::is_inventory_name(&entry.name) || entry.name.starts_with("hosts")
        });
        likeliest_first(
            usual
                .flat_map(|entry| self.inventories_at(Path::new(entry.name.as_str()), 0))
                .collect(),
        )
    }

    /// Finds the inventories at any depth, by their names or by the `group_vars` beside them.
    pub fn anywhere(&self) -> Vec<PathBuf> {
        let surveyed = &self.files.survey().files;
        let beside_variables: IndexSet<&Path> =
            surveyed.iter().filter_map(|path| base_dir_of(path)).collect();
        let is_inventory_dir =
            |directory: &&Path| matches!(file_name(directory), "inventory" | "inventories");
        let mut places = IndexSet::new();
        for path in surveyed {
            if is_inside_something_else(path) || is_backup(file_name(path)) {
                continue;
            }
            let is_beside_variables =
                path.parent().is_some_and(|directory| beside_variables.contains(directory));
            if let Some(home) = path.ancestors().skip(1).filter(is_inventory_dir).last() {
                places.insert(home);
            } else if is_beside_variables
                || sniff::is_inventory_name(file_name(path))
                || extension(path) == ".ini"
            {
                places.insert(path);
            }
        }
        likeliest_first(
            places
                .into_iter()
                .take(MAX_SNIFFED_FILES)
                .flat_map(|place| self.inventories_at(place, 0))
                .collect(),
        )
    }

    /// Finds the files that are named like inventories, whatever is in them.
    pub fn broken(&self) -> Vec<PathBuf> {
        let outside =
            self.files.survey().files.iter().filter(|path| !is_inside_something_else(path));
        let is_near = |path: &&PathBuf| {
            let directory = path.parent().unwrap_or(path);
            directory.as_os_str().is_empty()
                || sniff::is_inventory_dir(directory)
                || has_variables(self.files, directory)
        };
        let named = outside.filter(|path| sniff::is_meant_as_inventory(self.files, path));
        likeliest_first(named.filter(is_near).cloned().collect())
    }

    /// A directory is one inventory if its files are the parts of one. It is several if they are
    /// named after environments, or lie in directories of their own. Where its files could be
    /// either, each is offered, and so is the whole.
    fn inventories_at(&self, path: &Path, depth: usize) -> Vec<PathBuf> {
        let listing = if self.files.is_dir(path) { self.files.list(path) } else { None };
        let Some(listing) = listing else {
            return Vec::from_iter(sniff::is_inventory(self.files, path).then(|| path.to_owned()));
        };
        // Salt's states, too, may lie in a directory `hosts`.
        if listing.entries().iter().any(|entry| entry.name.ends_with(".sls")) {
            return Vec::new();
        }
        let entries = listing.entries().iter().filter(|entry| {
            !self.config.inventory.ignores(&entry.name) || entry.name.ends_with(".ini")
        });
        let (directories, plain): (Vec<_>, Vec<_>) =
            entries.take(MAX_SNIFFED_FILES).partition(|entry| entry.kind == Kind::Directory);
        let inside = |entry: &&Entry| path.join(entry.name.as_str());
        let is_inventory_dir = sniff::is_inventory_dir(path);
        let is_source = |path: &PathBuf| {
            sniff::is_inventory(self.files, path)
                || (is_inventory_dir && sniff::is_opaque(self.files, path))
        };
        let sources: Vec<_> = plain.iter().map(inside).filter(is_source).collect();
        let below = directories.iter().filter(|entry| {
            depth < MAX_NESTING
                && !entry.is_link
                && !INSIDE_SOMETHING_ELSE.contains(&entry.name.as_str())
        });
        let below: Vec<_> =
            below.flat_map(|entry| self.inventories_at(&inside(entry), depth + 1)).collect();
        let environments: IndexSet<_> =
            sources.iter().filter_map(|path| sniff::environment_in(file_name(path))).collect();
        let is_mostly_sources = sources.len() == plain.len() + directories.len()
            || (sources.len() > 1 && sources.len() * 2 > plain.len());
        let is_no_part = |path: &PathBuf| {
            self.config.inventory.ignores(file_name(path)) || is_sample(file_name(path))
        };
        let is_whole = !sources.is_empty()
            && below.is_empty()
            && environments.len() < 2
            && is_mostly_sources
            && !sources.iter().any(is_no_part);
        if !is_whole {
            return sources.into_iter().chain(below).collect();
        }
        let has_alternatives =
            alternatives::could_be_alternatives(self.files, self.config, &sources);
        let mut offered = if has_alternatives { sources } else { Vec::new() };
        offered.push(path.to_owned());
        offered
    }
}

/// Sorts shallow paths before deep ones, production before staging, and samples and tests last.
fn likeliest_first(mut paths: Vec<PathBuf>) -> Vec<PathBuf> {
    paths.sort_by_cached_key(|path| {
        let names = || path.iter().filter_map(|name| name.to_str());
        // A name that is no environment comes right after `production`.
        let environment = names().find_map(sniff::environment_rank).map_or(1, |rank| rank * 2);
        (is_aside(path), names().count(), environment)
    });
    paths
}

/// Whether the path belongs to a sample, a test or the documentation.
pub fn is_aside(path: &Path) -> bool {
    let mut names = path.iter().filter_map(|name| name.to_str());
    names.any(|name| is_sample(name) || matches!(name, "tests" | "test" | "contrib" | "docs"))
}

/// Whether the directory has `group_vars` or `host_vars` in it.
pub fn has_variables(files: &Snapshot, directory: &Path) -> bool {
    ["group_vars", "host_vars"].iter().any(|name| files.is_dir(directory.join(name)))
}

/// Returns the directory whose `group_vars` the path lies in.
pub fn base_dir_of(path: &Path) -> Option<&Path> {
    path.ancestors().find(|above| above.ends_with("group_vars"))?.parent()
}

/// Whether the path lies in a role, a collection or the like.
pub fn is_inside_something_else(path: &Path) -> bool {
    path.parent()
        .is_some_and(|above| above.iter().filter_map(|name| name.to_str()).any(is_something_else))
}

/// Whether a directory of this name holds no inventories and no playbooks of the project.
pub fn is_something_else(name: &str) -> bool {
    INSIDE_SOMETHING_ELSE.contains(&name)
}

pub fn is_sample(name: &str) -> bool {
    name.split(['.', '_', '-']).any(|word| {
        matches!(word, "sample" | "example" | "examples" | "dist" | "template" | "dummy")
    })
}

fn is_backup(name: &str) -> bool {
    ["~", ".bak", ".orig", ".retry", ".swp"].iter().any(|ending| name.ends_with(ending))
}
