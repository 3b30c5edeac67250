//! Files and hosts: where a host's key could be set, and which hosts an edit can reach.

use std::path::{Path, PathBuf};

use super::fleet::AnsibleFleet;
use super::inventory::GroupId;
use super::loader::VarsFile;
use super::sources::Given;
use super::vars_dir::VarsDir;
use crate::diagnostic::Result;
use crate::fleet::{NodeId, Place};
use crate::value::KeyPath;

impl AnsibleFleet {
    pub fn places_for(&self, node: NodeId, key: &KeyPath) -> Result<Vec<Place>> {
        let node = self.inventory.actual(node);
        let beside = self.beside_last_source();
        let mut groups = self.inventory.groups_of(node);
        groups.retain(|group| *group != GroupId::ALL);
        let groups = [GroupId::ALL].into_iter().chain(groups);
        let of_groups = groups.map(|group| (&beside.group_vars, &self.inventory.group(group).name));
        // No real host would read the file of a made-up one.
        let of_host =
            (!self.is_made_up(node)).then(|| (&beside.host_vars, self.inventory.nodes.name(node)));
        let top = KeyPath::top(key.root());
        let sets_key = |file: &&VarsFile| file.data().is_some_and(|data| top.find(data).is_some());
        let mut places = Vec::new();
        for (directory, name) in of_groups.chain(of_host) {
            let files = directory.load(name, &self.loader)?.files;
            let readable = || files.iter().rfind(|file| file.data().is_some());
            if let Some(file) = files.iter().rfind(sets_key).or_else(readable).or(files.last()) {
                places.push(Place { file: file.source, exists: true });
            } else if let Some(file) = directory.new_file(name, &self.loader.files) {
                places.push(Place { file, exists: false });
            }
        }
        Ok(places)
    }

    /// `None` if any host could be affected. A play or a template can read any file, and an
    /// inventory plugin can make groups of any variable.
    pub fn readers_of(&self, changed: &[PathBuf]) -> Option<Vec<NodeId>> {
        let files = &self.loader.files;
        if self.playbook.is_some()
            || self.has_plugins
            || ["render", "made-up-hosts"].iter().any(|flag| self.options.has(flag))
        {
            return None;
        }
        let besides = || self.beside_sources.iter().chain([&self.beside_project]);
        let of_groups: Vec<&VarsDir> = besides().map(|beside| &beside.group_vars).collect();
        let of_hosts: Vec<&VarsDir> =
            besides().map(|beside| &beside.host_vars).chain(&self.facts.directory).collect();
        let (mut groups, mut nodes) = (Vec::new(), Vec::new());
        for path in changed {
            let names_in = |directories: &[&VarsDir]| {
                directories
                    .iter()
                    .filter_map(|directory| directory.names_at(path))
                    .collect::<Vec<_>>()
            };
            let (group_names, host_names) = (names_in(&of_groups), names_in(&of_hosts));
            if (group_names.is_empty() && host_names.is_empty()) || self.is_read_by_name(path) {
                return None;
            }
            groups.extend(
                group_names.iter().flatten().filter_map(|name| self.inventory.group_id(name)),
            );
            nodes.extend(
                host_names.iter().flatten().filter_map(|name| self.inventory.nodes.id(name)),
            );
        }
        if groups.contains(&GroupId::ALL)
            || of_groups.iter().chain(&of_hosts).any(|directory| directory.has_links(files))
        {
            return None;
        }
        nodes.extend(self.inventory.members_of_any(&groups));
        nodes.sort_unstable();
        nodes.dedup();
        Some(nodes)
    }

    fn is_read_by_name(&self, path: &Path) -> bool {
        let source = self.loader.files.source(path);
        self.extra_vars.iter().any(|file| file.source == source)
            || self.given.iter().any(|given| matches!(given, Given::Path(given) if given == path))
    }
}
