//! The variables that Ansible sets itself.

use std::net::IpAddr;
use std::path::Path;

use super::host::Later;
use super::scope::Scope;
use crate::ansible::dialect::distrust;
use crate::ansible::inventory::GroupId;
use crate::jinja::Object;
use crate::value::{Kind, Origin, Text, Value, record};

const HERE: Origin = Origin::BUILT_IN;

/// A host's own variables can hide these.
const OF_HOST: [&str; 6] = [
    "inventory_file",
    "inventory_dir",
    "inventory_hostname",
    "inventory_hostname_short",
    "group_names",
    "ansible_facts",
];

const OF_PROJECT: [&str; 3] = ["playbook_dir", "ansible_config_file", "ansible_version"];

const OF_PLAY: [&str; 5] = [
    "ansible_play_name",
    "ansible_play_hosts",
    "ansible_play_hosts_all",
    "ansible_play_role_names",
    "role_names",
];

/// These depend on how, where and how far the playbook is run.
const OF_RUN: [&str; 13] = [
    "ansible_playbook_python",
    "ansible_check_mode",
    "ansible_diff_mode",
    "ansible_forks",
    "ansible_inventory_sources",
    "ansible_limit",
    "ansible_run_tags",
    "ansible_skip_tags",
    "ansible_verbosity",
    "ansible_play_batch",
    "play_hosts",
    "ansible_role_names",
    "ansible_dependent_role_names",
];

impl Scope<'_> {
    /// Those that are too large to work out unless they are asked for.
    pub(super) fn special(&self, name: &str) -> Option<Object> {
        let later = match name {
            "groups" if self.world.fleet.is_some() => Later::Groups,
            "ansible_facts" if self.world.fleet.is_some() => Later::FactsOf(self.node?),
            "hostvars" if self.sees_hostvars => Later::Hosts,
            "vars" if self.from.play.is_some() => Later::OwnVariables,
            _ => return None,
        };
        Some(later.object())
    }

    /// A variable before it is rendered.
    pub(super) fn written(&mut self, name: &str) -> Option<Value> {
        let is_stronger = |names: &[&str]| self.world.fleet.is_some() && names.contains(&name);
        if let Some(value) = self.variables.get(name)
            && !is_stronger(&OF_PROJECT)
        {
            // An empty `ansible_local` stands in for the local facts of a host that has none yet.
            let is_stand_in = name == "ansible_local" && value.origin == Origin::BUILT_IN;
            return is_stand_in
                .then(|| self.unknown_fact_variable(name))
                .flatten()
                .or(Some(value.clone()));
        }
        let all: [&[&'static str]; 4] = [&OF_HOST, &OF_PROJECT, &OF_PLAY, &OF_RUN];
        let Some(&name) = all.into_iter().flatten().find(|magic| **magic == name) else {
            return self.unknown_fact_variable(name).or_else(|| self.of_connection(name));
        };
        if let Some(value) = self.magic.get(name) {
            return Some(value.clone());
        }
        let value =
            self.of_host(name).or_else(|| self.of_project(name)).or_else(|| self.of_play(name))?;
        self.magic.insert(name, value.clone());
        Some(value)
    }

    /// The names of all variables.
    pub(super) fn names(&mut self) -> Vec<Text> {
        let mut names: Vec<Text> =
            self.variables.keys().map(|key| key.text().as_ref().into()).collect();
        let magic = OF_HOST
            .into_iter()
            .chain(OF_PROJECT)
            .chain(OF_PLAY)
            .chain(["groups", "hostvars", "vars"]);
        for name in magic.chain(OF_RUN.into_iter().take(1)) {
            if !self.variables.contains_key(name)
                && (self.special(name).is_some() || self.written(name).is_some())
            {
                names.push(name.into());
            }
        }
        names
    }

    fn of_host(&self, name: &str) -> Option<Value> {
        let (node, inventory) = (self.node?, self.world.inventory);
        let (host, source) = (inventory.nodes.name(node), inventory.host(node).source);
        let file =
            || source.is_file().then(|| self.world.loader.files.absolute(source.name().as_str()));
        Some(match name {
            "inventory_hostname" => text(host),
            "inventory_hostname_short" if host.parse::<IpAddr>().is_ok() => text(host),
            "inventory_hostname_short" => text(host.split('.').next()?),
            "inventory_file" | "inventory_dir" if inventory.is_implicit(node) => return None,
            "inventory_file" => path(file().as_deref()),
            "inventory_dir" => path(file().as_deref().and_then(Path::parent)),
            "group_names" => {
                let groups =
                    inventory.groups_of(node).into_iter().filter(|group| *group != GroupId::ALL);
                let mut names: Vec<&Text> =
                    groups.map(|group| &inventory.group(group).name).collect();
                names.sort();
                Value::list(names.into_iter().map(text).collect(), HERE)
            }
            "ansible_facts" if self.world.fleet.is_some() => self.all_facts(node),
            _ => return None,
        })
    }

    fn of_project(&self, name: &str) -> Option<Value> {
        let (fleet, files) = (self.world.fleet?, &self.world.loader.files);
        let unknown = || Value::unknown(format!("{name} is known only when Ansible runs"), HERE);
        let number = |number| Some(Value::new(Kind::Int(number), HERE));
        Some(match name {
            "playbook_dir" => path(Some(&files.absolute(self.base_directory()))),
            "ansible_config_file" => {
                path(fleet.config.file.as_ref().map(|file| files.absolute(file)).as_deref())
            }
            "ansible_version" => record([
                ("string", Some(unknown())),
                ("full", Some(unknown())),
                ("major", number(2)),
                ("minor", number(fleet.config.version.0.into())),
                ("revision", Some(unknown())),
            ]),
            _ if OF_RUN.contains(&name)
                || (OF_PLAY.contains(&name) && self.from.play.is_some() && !self.is_in_play) =>
            {
                unknown()
            }
            _ => return None,
        })
    }

    fn of_play(&self, name: &str) -> Option<Value> {
        let play = self.from.play?;
        Some(match name {
            "ansible_play_name" => text(&play.name),
            "ansible_play_hosts" | "ansible_play_hosts_all" => self
                .world
                .shared
                .play_hosts
                .get_or_make(&play.number, || self.host_names(&play.hosts)),
            "ansible_play_role_names" | "role_names" => {
                Value::list(play.roles.names.iter().map(text).collect(), HERE)
            }
            _ => return None,
        })
    }

    /// A task gets these from its connection, which the command line can change once more.
    fn of_connection(&self, name: &str) -> Option<Value> {
        let play = self.from.play.filter(|_| self.is_in_play)?;
        let is_set = play.connection_variables.contains(&name)
            || self.world.config.connection_variables.contains(&name);
        is_set.then(|| {
            Value::unknown(
                format!("{name} comes from the connection's settings when a task runs"),
                HERE,
            )
        })
    }

    /// Where lookups start.
    pub(super) fn base_directory(&self) -> &Path {
        self.world
            .fleet
            .map_or(Path::new(""), |fleet| &fleet.beside_playbook(self.from.home).directory)
    }
}

fn text(text: impl Into<Text>) -> Value {
    distrust(&Value::text(text, HERE))
}

fn path(path: Option<&Path>) -> Value {
    let tidy = |path: &Path| text(path.components().as_path().to_string_lossy().as_ref());
    path.map_or(Value::new(Kind::Null, HERE), tidy)
}
