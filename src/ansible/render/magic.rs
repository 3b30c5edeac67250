//! The variables that Ansible sets itself.

use std::net::IpAddr;
use std::path::Path;

use super::host::LazyValue;
use super::scope::{Scope, ScopeKind};
use crate::ansible::dialect::mark_unsafe;
use crate::jinja::Object;
use crate::value::{Kind, Origin, Text, Value, record};

const BUILT_IN: Origin = Origin::BUILT_IN;

/// The magic variables that describe the host. Its own variables can hide these.
const OF_HOST: [&str; 6] = [
    "inventory_file",
    "inventory_dir",
    "inventory_hostname",
    "inventory_hostname_short",
    "group_names",
    "ansible_facts",
];

/// The magic variables that describe the project. No variable hides these.
const OF_PROJECT: [&str; 3] = ["playbook_dir", "ansible_config_file", "ansible_version"];

const OF_PLAY: [&str; 5] = [
    "ansible_play_name",
    "ansible_play_hosts",
    "ansible_play_hosts_all",
    "ansible_play_role_names",
    "role_names",
];

/// The magic variables that depend on how, where and how far the playbook is run, and so are
/// unknown.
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

impl<'a> Scope<'a> {
    /// Returns a magic variable that is too large to work out further than a template asks.
    pub(super) fn lazy_magic_variable(&self, name: &str) -> Option<Object> {
        let lazy = match name {
            "groups" if self.has_whole_inventory() => LazyValue::Groups,
            "ansible_facts" if self.has_whole_inventory() => LazyValue::FactsOf(self.node?),
            "hostvars" if self.has_whole_inventory() && self.kind != ScopeKind::Hostvars => {
                LazyValue::Hosts
            }
            "vars" if self.visible_play().is_some() => LazyValue::OwnVariables,
            _ => return None,
        };
        Some(lazy.object())
    }

    /// Returns a variable before it is rendered: one of the scope's own, a magic one, or one that
    /// only a run could give.
    pub fn unrendered(&mut self, name: &str) -> Option<Value> {
        if let Some(value) = self.visible_task().and_then(|task| task.magic(name)) {
            return Some(value);
        }
        if let Some(value) = self.variables.get(name)
            && !(self.has_whole_inventory() && OF_PROJECT.contains(&name))
        {
            // An empty `ansible_local` stands in for the local facts of a host that has none yet.
            let is_stand_in = name == "ansible_local" && value.origin == Origin::BUILT_IN;
            if is_stand_in && let Some(unknown) = self.unknown_fact_variable(name) {
                return Some(unknown);
            }
            // The layers of a task keep their ciphertext until it is read.
            return Some(self.loader().decrypt_value(value));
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

    /// Lists the names of all variables, the magic ones too.
    pub(super) fn variable_names(&mut self) -> Vec<Text> {
        let mut names: Vec<Text> =
            self.variables.keys().iter().map(|key| key.text().as_ref().into()).collect();
        let magic = OF_HOST.into_iter().chain(OF_PROJECT).chain(OF_PLAY).chain([
            "groups",
            "hostvars",
            "vars",
            "ansible_playbook_python",
        ]);
        for name in magic {
            if !self.variables.contains_key(name)
                && (self.lazy_magic_variable(name).is_some() || self.unrendered(name).is_some())
            {
                names.push(name.into());
            }
        }
        names
    }

    fn of_host(&self, name: &str) -> Option<Value> {
        let node = self.node?;
        let inventory = self.inventory();
        let host = inventory.host_name(node);
        let source = inventory.host(node).source;
        let file = || source.is_file().then(|| self.files().absolute(source.name().as_str()));
        Some(match name {
            "inventory_hostname" => text(host),
            "inventory_hostname_short" if host.parse::<IpAddr>().is_ok() => text(host),
            "inventory_hostname_short" => text(host.split('.').next()?),
            "inventory_file" | "inventory_dir" if inventory.is_implicit(node) => return None,
            "inventory_file" => path(file().as_deref()),
            "inventory_dir" => path(file().as_deref().and_then(Path::parent)),
            "group_names" => {
                if let Some(doubt) =
                    self.running_task().and_then(|it| it.doubt_about_groups_of(node))
                {
                    return Some(Value::unknown(doubt, BUILT_IN));
                }
                let groups = inventory.groups_except_all(node).into_iter();
                let mut names: Vec<&Text> =
                    groups.map(|group| &inventory.group(group).name).collect();
                names.sort();
                Value::list(names.into_iter().map(text).collect(), BUILT_IN)
            }
            "ansible_facts" if self.has_whole_inventory() => self.all_facts(node),
            _ => return None,
        })
    }

    fn of_project(&self, name: &str) -> Option<Value> {
        if !self.has_whole_inventory() {
            return None;
        }
        let files = self.files();
        let unknown =
            || Value::unknown(format!("{name} is known only when Ansible runs"), BUILT_IN);
        let number = |number| Some(Value::new(Kind::Int(number), BUILT_IN));
        Some(match name {
            "playbook_dir" => path(Some(&files.absolute(self.base_directory()))),
            "ansible_config_file" => {
                path(self.config().file.as_ref().map(|file| files.absolute(file)).as_deref())
            }
            "ansible_version" => record([
                ("string", Some(unknown())),
                ("full", Some(unknown())),
                ("major", number(2)),
                ("minor", number(self.config().version.0.into())),
                ("revision", Some(unknown())),
            ]),
            "ansible_limit" if self.visible_task().is_some() => return None,
            _ if OF_RUN.contains(&name) || (OF_PLAY.contains(&name) && self.is_play_loading()) => {
                unknown()
            }
            _ => return None,
        })
    }

    fn of_play(&self, name: &str) -> Option<Value> {
        let play = self.visible_play()?;
        Some(match name {
            "ansible_play_name" => text(play.name()),
            "ansible_play_hosts" | "ansible_play_hosts_all" => self
                .cache()
                .play_hosts
                .get_or_make(&play.number(), || self.host_names(play.hosts())),
            "ansible_play_role_names" | "role_names" => {
                Value::list(play.role_names().iter().map(text).collect(), BUILT_IN)
            }
            _ => return None,
        })
    }

    /// Returns an unknown value for a variable that a task gets from its connection, since the
    /// command line can change it once more.
    fn of_connection(&mut self, name: &str) -> Option<Value> {
        let play = self.play.filter(|_| self.kind == ScopeKind::Task)?;
        let is_running = play.task().is_some();
        if is_running && matches!(name, "ansible_host" | "ansible_ssh_host") {
            self.depend_on_host();
            let given = ["ansible_host", "ansible_ssh_host"].map(|name| self.variables.get(name));
            return given.into_iter().flatten().next().or(self.of_host("inventory_hostname"));
        }
        let is_set = play.sets_connection_variable(name)
            || (is_running && name == "ansible_connection")
            || self.config().connection_variables.contains(&name);
        is_set.then(|| {
            Value::unknown(
                format!("{name} comes from the connection's settings when a task runs"),
                BUILT_IN,
            )
        })
    }

    /// Returns the directory from which lookups start.
    pub(super) fn base_directory(&self) -> &'a Path {
        match self.play {
            Some(play) => &play.base_dir().path,
            None if self.has_whole_inventory() => &self.project().playbook_dir().path,
            None => Path::new(""),
        }
    }
}

/// The text of a magic variable is never rendered.
fn text(text: impl Into<Text>) -> Value {
    mark_unsafe(&Value::text(text, BUILT_IN))
}

fn path(path: Option<&Path>) -> Value {
    let tidy = |path: &Path| text(path.components().as_path().to_string_lossy().as_ref());
    path.map_or(Value::new(Kind::Null, BUILT_IN), tidy)
}
