//! Files and hosts: where a host's key could be set, and which hosts an edit can reach.

use std::path::PathBuf;

use crate::ansible::inventory::GroupId;
use crate::ansible::loader::VarsFile;
use crate::ansible::model::Model;
use crate::ansible::owners::Owners;
use crate::ansible::project::AnsibleProject;
use crate::ansible::vars_dir::VarsDir;
use crate::diagnostic::Result;
use crate::fleet::{NodeId, Place, Reach};
use crate::value::KeyPath;

/// Returns one file for each of the host's groups and one for the host, weakest first.
pub fn places(model: &Model, node: NodeId, key: &KeyPath) -> Result<Vec<Place>> {
    let project = model.project();
    let inventory = model.inventory();
    let node = inventory.resolve_localhost(node);
    let base_dir = model.variables().dir_for_new_files();
    let top = KeyPath::top(key.root());
    let mut places = Vec::new();
    for group in [GroupId::ALL].into_iter().chain(inventory.groups_except_all(node)) {
        places.extend(place(project, &base_dir.group_vars, &inventory.group(group).name, &top)?);
    }
    // No real host would read the file of a made-up one.
    if !inventory.is_made_up(node) {
        places.extend(place(project, &base_dir.host_vars, inventory.host_name(node), &top)?);
    }
    Ok(places)
}

/// Returns the best file of one group or host for a variable: the last that sets it already, else
/// the last that can be read, else the last, else a new one.
fn place(
    project: &AnsibleProject,
    directory: &VarsDir,
    name: &str,
    variable: &KeyPath,
) -> Result<Option<Place>> {
    let files = directory.load(name, project.loader())?.files;
    let sets_it = |file: &&VarsFile| file.data().is_some_and(|data| variable.find(data).is_some());
    let readable = || files.iter().rfind(|file| file.data().is_some());
    Ok(match files.iter().rfind(sets_it).or_else(readable).or(files.last()) {
        Some(file) => Some(Place { file: file.source, exists: true }),
        None => directory.new_file(name, project.files()).map(|file| Place { file, exists: false }),
    })
}

/// Returns the hosts whose variables the changed files can alter. That is all of them, unless each
/// file belongs to a group or a host by its name.
pub fn reach(model: &Model, changed: &[PathBuf]) -> Reach {
    let project = model.project();
    let options = project.options();
    // A play or a template can read any file.
    if model.playbook().is_some()
        || options.task.is_some()
        || options.role.is_some()
        || options.renders
    {
        return Reach::All;
    }
    reach_by_names(model, changed)
}

/// Like `reach`, for the variables that the inventory gives.
pub fn reach_by_names(model: &Model, changed: &[PathBuf]) -> Reach {
    let owners = Owners::of(model, changed).filter(|it| !it.groups.contains(&GroupId::ALL));
    owners.and_then(|owners| owners.nodes(model)).map_or(Reach::All, Reach::Nodes)
}
