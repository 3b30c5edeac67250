//! What `diff` and `check` may read of an Ansible project besides its own files.

use std::path::{Path, PathBuf};

use super::config::{Config, Stated, expand_path};
use super::open::DEFAULT_INVENTORY;
use crate::fleet::Options;
use crate::project::{Admission, PackageDirectory, Packages, Snapshot};

const PARTS_OF_A_ROLE: &[&str] =
    &["defaults", "files", "handlers", "meta", "tasks", "templates", "vars"];
/// What is read beside an inventory or a playbook.
const BESIDE: [&str; 5] = ["group_vars", "host_vars", "roles", "vars", "vars_plugins"];

pub fn admissions(files: &Snapshot, options: &Options, of_user: &Options) -> Vec<Admission> {
    let roles = |directory| Admission::Packages(Packages { directory, parts: PARTS_OF_A_ROLE });
    let collections = |directory: &Path| Admission::Place(directory.join("ansible_collections"));
    let mut admissions =
        vec![roles(PackageDirectory::Named("roles")), collections(Path::new("collections"))];

    let typed = of_user.all("inventory").iter().chain(of_user.all("playbook"));
    let mut named: Vec<PathBuf> = typed.map(|text| expand_path(text, of_user)).collect();
    if let Ok(config) = Config::load(files, options) {
        admissions.extend(
            config.roles_path.iter().map(|path| roles(PackageDirectory::At(path.value.clone()))),
        );
        admissions.extend(config.collections_path.iter().map(|path| collections(&path.value)));
        let configured = config.inventory.iter().chain(&config.playbook_dir);
        named.extend(
            configured.filter(|path| is_set_by_user(path, files)).map(|path| path.value.clone()),
        );
        if config.inventory.is_empty() && !options.has("inventory") {
            named.push(DEFAULT_INVENTORY.into());
        }
    }
    for path in named {
        // Inside the project, naming an inventory does not admit what git ignores beside it.
        let directory = files.absolute(&path).parent().map(Path::to_owned).unwrap_or_default();
        if !directory.starts_with(files.root()) || files.is_ignored(&directory) {
            admissions.extend(BESIDE.map(|name| Admission::Place(directory.join(name))));
        }
        admissions.push(Admission::Place(path));
    }
    admissions
}

/// Whether the setting comes from the environment, or from a file that is not the project's.
fn is_set_by_user(setting: &Stated<PathBuf>, files: &Snapshot) -> bool {
    setting.at.is_some_and(|at| {
        !at.source.is_file() || files.is_users_own(at.source.name().as_str().as_ref())
    })
}
