//! Roles that no playbook of the project applies: a repository that is one role, or a collection.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use super::search::{is_aside, is_something_else};
use crate::ansible::files::file_name;
use crate::project::Snapshot;

/// The path by which the made-up playbook goes.
pub const MADE_UP_PLAYBOOK: &str = "made-up playbook";

/// The project's own roles: the directory of each, by its name.
pub struct LoneRoles(IndexMap<String, PathBuf>);

impl LoneRoles {
    /// Returns `None` if the project has no role.
    pub fn find(files: &Snapshot) -> Option<Self> {
        let mut roles = IndexMap::new();
        for directory in files.survey().files.iter().filter_map(|path| role_of_tasks(path)) {
            let name = if directory.as_os_str().is_empty() {
                name_of_checkout(files)
            } else {
                file_name(directory)
            };
            // The name has to serve as that of a group too.
            let is_plain = name.starts_with(char::is_alphabetic)
                && name.chars().all(|letter| letter.is_alphanumeric() || "_-.".contains(letter));
            if is_plain {
                roles.entry(name.to_owned()).or_insert_with(|| directory.to_owned());
            }
        }
        (!roles.is_empty()).then_some(Self(roles))
    }

    pub fn directory(&self, name: &str) -> Option<&PathBuf> {
        self.0.get(name)
    }

    /// Writes a playbook that applies each role to a group of the same name.
    pub fn playbook(&self) -> String {
        self.0.keys().map(|name| format!("- {{hosts: '{name}', roles: ['{name}']}}\n")).collect()
    }
}

/// Returns the role whose main file of tasks this is, unless the role is part of a test.
fn role_of_tasks(path: &Path) -> Option<&Path> {
    if !path.ends_with("tasks/main.yml") && !path.ends_with("tasks/main.yaml") {
        return None;
    }
    let role = path.parent()?.parent()?;
    let mut above = role.parent().into_iter().flatten().filter_map(|name| name.to_str());
    let is_inside_other = above.any(|name| name != "roles" && is_something_else(name));
    (!is_inside_other && !is_aside(role)).then_some(role)
}

/// Gives `nginx` for a checkout in `ansible-role-nginx`.
fn name_of_checkout(files: &Snapshot) -> &str {
    let name = file_name(files.root());
    let is_separator = |letter: char| !letter.is_alphanumeric() && !"_-".contains(letter);
    let name = name.rsplit(is_separator).next().unwrap_or(name);
    let name = name.trim_start_matches("ansible-").trim_start_matches("role-");
    if name.starts_with(char::is_alphabetic) { name } else { "role" }
}
