//! Whose variables a file holds, as far as its name says.

use std::path::Path;

use super::inventory::GroupId;
use super::model::Model;
use super::project::AnsibleProject;
use super::vars_dir::VarsDir;
use crate::fleet::NodeId;

/// The groups and hosts after which some files are named.
#[derive(Default)]
pub struct Owners {
    pub groups: Vec<GroupId>,
    hosts: Vec<NodeId>,
}

impl Owners {
    /// Returns `None` unless each file belongs to a group or a host by its name.
    pub fn of(model: &Model, paths: &[impl AsRef<Path>]) -> Option<Self> {
        let inventory = model.inventory();
        // An inventory plugin can make groups of any variable, and a new file in `group_vars` makes
        // up a new host.
        if model.sources().has_plugins() || model.sources().has_made_up_hosts() {
            return None;
        }
        let mut owners = Self::default();
        for path in paths.iter().map(AsRef::as_ref) {
            let groups: Vec<_> = of_groups(model).filter_map(|it| it.names_at(path)).collect();
            let hosts: Vec<_> = of_hosts(model).filter_map(|it| it.names_at(path)).collect();
            if (groups.is_empty() && hosts.is_empty()) || is_named_by_option(model.project(), path)
            {
                return None;
            }
            owners.groups.extend(groups.iter().flatten().filter_map(|it| inventory.group_id(it)));
            owners.hosts.extend(hosts.iter().flatten().filter_map(|it| inventory.nodes().id(it)));
        }
        Some(owners)
    }

    /// Lists the hosts, with the members of the groups. Returns `None` if a link could give the files
    /// to others too.
    pub fn nodes(self, model: &Model) -> Option<Vec<NodeId>> {
        let files = model.project().files();
        if of_groups(model).chain(of_hosts(model)).any(|directory| directory.has_links(files)) {
            return None;
        }
        let mut nodes = self.hosts;
        nodes.extend(model.inventory().members_of_any(&self.groups));
        nodes.sort_unstable();
        nodes.dedup();
        Some(nodes)
    }
}

fn of_groups(model: &Model) -> impl Iterator<Item = &VarsDir> {
    model.variables().base_dirs().map(|base_dir| &base_dir.group_vars)
}

fn of_hosts(model: &Model) -> impl Iterator<Item = &VarsDir> {
    let beside = model.variables().base_dirs().map(|base_dir| &base_dir.host_vars);
    beside.chain(model.project().facts().directory())
}

/// Whether the file is also read as extra vars or as an inventory source.
pub fn is_named_by_option(project: &AnsibleProject, path: &Path) -> bool {
    let source = project.files().source(path);
    project.extra_vars().iter().any(|file| file.source == source)
        || project.inventory_paths().any(|inventory| inventory == path)
}
