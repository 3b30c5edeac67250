//! What `diff` and `check` may read of an Ansible project besides its own files.

use std::path::{Path, PathBuf};

use super::config::{Config, Configured, DEFAULT_INVENTORY};
use super::options::AnsibleOptions;
use crate::project::{Admission, PackageDirectory, Packages, Snapshot};

const PARTS_OF_A_ROLE: &[&str] =
    &["defaults", "files", "handlers", "meta", "tasks", "templates", "vars"];
/// The directories that Ansible reads beside an inventory or a playbook.
const READ_BESIDE: [&str; 5] = ["group_vars", "host_vars", "roles", "vars", "vars_plugins"];

/// Admits installed roles and collections, and the inventories and playbooks that the user names.
/// `of_user` are those of `options` that the project did not set.
pub fn admissions(
    files: &Snapshot,
    options: &AnsibleOptions,
    of_user: &AnsibleOptions,
) -> Vec<Admission> {
    let roles = |directory| Admission::Packages(Packages { directory, parts: PARTS_OF_A_ROLE });
    let collections = |directory: &Path| Admission::Place(directory.join("ansible_collections"));
    let mut admissions =
        vec![roles(PackageDirectory::Named("roles")), collections(Path::new("collections"))];

    let inventories = of_user.inventory.iter().flatten().map(String::as_str);
    let typed = inventories.chain(of_user.playbook.get());
    let mut named: Vec<PathBuf> = typed.map(|text| of_user.expand_path(text)).collect();
    if let Ok(config) = Config::load(files, options) {
        admissions.extend(
            config.roles_path.iter().map(|path| roles(PackageDirectory::At(path.value.clone()))),
        );
        admissions.extend(config.collections_path.iter().map(|path| collections(&path.value)));
        let configured = config.inventory.sources.iter().chain(&config.playbook_dir);
        named.extend(
            configured.filter(|path| is_set_by_user(path, files)).map(|path| path.value.clone()),
        );
        if config.inventory.sources.is_empty() && options.inventory.is_none() {
            named.push(DEFAULT_INVENTORY.into());
        }
    }
    for path in named {
        // Inside the project, naming an inventory does not admit what git ignores beside it.
        let directory = files.absolute(&path).parent().map(Path::to_owned).unwrap_or_default();
        if !directory.starts_with(files.root()) || files.is_ignored(&directory) {
            admissions.extend(READ_BESIDE.map(|name| Admission::Place(directory.join(name))));
        }
        admissions.push(Admission::Place(path));
    }
    admissions
}

/// Whether the setting comes from the environment, or from a file that is not the project's.
fn is_set_by_user(setting: &Configured<PathBuf>, files: &Snapshot) -> bool {
    setting.at.is_some_and(|at| {
        !at.source.is_file() || files.is_users_own(at.source.name().as_str().as_ref())
    })
}
