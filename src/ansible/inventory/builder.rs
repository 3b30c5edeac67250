//! Filling an inventory, by the rules of Ansible's `InventoryData`.

use std::ops::Deref;

use super::{Assignments, DirectGroups, Group, GroupId, Host, Inventory, LOCALHOST, MAX_HOSTS};
use crate::ansible::config::{Config, Version};
use crate::ansible::loader::Secrecy;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::NodeId;
use crate::value::{Key, Kind, Map, OrderedSet, Origin, Source, Text, Value};

/// An inventory while its sources are read. It derefs to the inventory so far, which later sources
/// may ask about.
pub struct InventoryBuilder {
    inventory: Inventory,
    history: Vec<(Member, GroupId)>,
    /// The source that is being read.
    source: Source,
    /// Whether that source was encrypted.
    secrecy: Secrecy,
    /// Whether templates in TOML sources are rendered. Since 2.19 the first source that sets a
    /// variable decides that for all (`_InventoryDataWrapper`); until then this is `None`.
    trusts_toml: Option<bool>,
    renames_groups: bool,
    version: Version,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Member {
    Host(NodeId),
    Group(GroupId),
}

impl Deref for InventoryBuilder {
    type Target = Inventory;

    fn deref(&self) -> &Inventory {
        &self.inventory
    }
}

impl InventoryBuilder {
    pub fn new(config: &Config) -> Self {
        let mut builder = Self {
            inventory: Inventory::default(),
            history: Vec::new(),
            source: Source::BUILT_IN,
            secrecy: Secrecy::Public,
            trusts_toml: (config.version < Version::DATA_TAGGING).then_some(true),
            renames_groups: config.inventory.renames_groups,
            version: config.version,
        };
        let all = builder.add_group("all");
        let ungrouped = builder.add_group("ungrouped");
        builder.link(all, ungrouped);
        builder
    }

    /// Goes on with a finished inventory, as `group_by` and `add_host` do.
    pub fn resume(inventory: Inventory, config: &Config) -> Self {
        Self { inventory, history: Vec::new(), ..Self::new(config) }
    }

    /// Makes this the source of the hosts that are added from now on. It counts as not encrypted.
    pub fn start_source(&mut self, source: Source) {
        self.source = source;
        self.secrecy = Secrecy::Public;
    }

    pub fn source(&self) -> Source {
        self.source
    }

    pub fn secrecy(&self) -> Secrecy {
        self.secrecy
    }

    /// Says whether the present source was encrypted, so that its variables are secrets.
    pub fn set_secrecy(&mut self, secrecy: Secrecy) {
        self.secrecy = secrecy;
    }

    /// Returns who was put into which group so far, in order.
    pub fn history(&self) -> &[(Member, GroupId)] {
        &self.history
    }

    /// Whether text that a source does not mark as trusted is trusted all the same.
    pub fn trusts_by_default(&self) -> bool {
        self.trusts_toml == Some(true)
    }

    /// Like `trusts_by_default`, for a TOML source that is about to set a variable. If that is the
    /// first variable of the inventory, the answer is yes from now on.
    pub fn settle_trust_for_toml(&mut self) -> bool {
        *self.trusts_toml.get_or_insert(true)
    }

    /// Returns the name that a group gets under `force_valid_group_names`.
    pub fn group_name(&self, written: &str) -> Text {
        if self.renames_groups { safe_group_name(written).into() } else { written.into() }
    }

    /// Finds the group, or declares it.
    pub fn add_group(&mut self, name: &str) -> GroupId {
        if let Some(id) = self.group_id(name) {
            return id;
        }
        let name = self.group_name(name);
        let entry = self.inventory.groups.entry(name);
        let id = GroupId(entry.index() as u32);
        entry.or_insert_with_key(|name| Group {
            name: name.clone(),
            hosts: Vec::new(),
            children: OrderedSet::default(),
            parents: Vec::new(),
            variables: Vec::new(),
            priority: 1,
            depth: 0,
        });
        id
    }

    /// Finds the host, or adds it. The port counts only for a new one.
    pub fn add_host(&mut self, name: &str, port: Option<i64>, at: Origin) -> Result<NodeId> {
        if let Some(node) = self.nodes.id(name) {
            return Ok(node);
        }
        if name.is_empty() {
            return Err(Diagnostic::at(at, "a host's name cannot be empty"));
        }
        if self.listed_hosts().len() == MAX_HOSTS {
            return Err(Diagnostic::at(
                at,
                format!("there are more hosts than the limit of {MAX_HOSTS}"),
            )
            .cannot_know());
        }
        let port = port.filter(|port| *port != 0).map(|port| Value::new(Kind::Int(port), at));
        let variables = port
            .into_iter()
            .map(|port| ("ansible_port".into(), self.secrecy.protect(&port)))
            .collect();
        self.inventory.hosts.push(new_host(variables, self.source));
        if self.implicit_count == 0 {
            self.inventory.listed_count += 1;
        }
        Ok(self.inventory.nodes.add(name))
    }

    pub fn add_member(&mut self, group: GroupId, node: NodeId) {
        let Host { groups, latest_group, .. } = &mut self.inventory.hosts[node.index()];
        if group > *latest_group || !groups.contains(&group) {
            *latest_group = group.max(*latest_group);
            groups.push(group);
            self.inventory.groups[group.index()].hosts.push(node);
            self.history.push((Member::Host(node), group));
        }
    }

    pub fn add_child(&mut self, parent: GroupId, child: GroupId, at: Origin) -> Result<()> {
        if self.group(parent).children.contains(&child) {
            return Ok(());
        }
        if self.contains(child, parent) {
            let parent = &self.group(parent).name;
            let child = &self.group(child).name;
            return Err(Diagnostic::at(
                at,
                format!("making {child} a child of {parent} closes a loop of groups"),
            ));
        }
        self.link(parent, child);
        Ok(())
    }

    /// Sets a variable of a host. If a group has the host's name, that group gets it instead, as in
    /// Ansible's `set_variable`.
    pub fn set_host_variable(&mut self, node: NodeId, key: &Key, value: &Value) -> Result<()> {
        self.trusts_toml.get_or_insert(false);
        if let Some(namesake) = self.namesake(node) {
            return self.set_group_variable(namesake, key, value);
        }
        let variables = &mut self.inventory.hosts[node.index()].variables;
        // Most hosts have a single variable, and there may be 100,000 hosts.
        if variables.is_empty() {
            variables.reserve_exact(1);
        }
        variables.push((key.clone(), self.secrecy.protect(value)));
        Ok(())
    }

    /// Gives a host the variables of an `add_host`.
    pub fn add_host_variables(&mut self, node: NodeId, variables: &Map) {
        self.inventory.hosts[node.index()].variables.extend(variables.clone());
    }

    pub fn set_group_variable(&mut self, group: GroupId, key: &Key, value: &Value) -> Result<()> {
        self.trusts_toml.get_or_insert(false);
        let group = &mut self.inventory.groups[group.index()];
        if key.as_str() != Some("ansible_group_priority") {
            group.variables.push((key.clone(), self.secrecy.protect(value)));
            return Ok(());
        }
        match as_priority(value) {
            Some(priority) => group.priority = priority,
            // Only the latest release passes over a priority that is no number.
            None if self.version >= Version::LATEST => {}
            None => {
                return Err(Diagnostic::at(
                    value.origin,
                    "ansible_group_priority must be a number",
                ));
            }
        }
        Ok(())
    }

    /// Puts groups without a parent into `all`, and settles which hosts are `ungrouped`, as
    /// Ansible's `reconcile_inventory` does.
    pub fn reconcile(&mut self) -> Result<()> {
        let orphans =
            self.groups().filter(|(id, group)| *id != GroupId::ALL && group.parents.is_empty());
        for orphan in orphans.map(|(id, _)| id).collect::<Vec<_>>() {
            self.add_child(GroupId::ALL, orphan, self.source.whole())?;
        }
        // If `ungrouped` has a parent besides `all`, being in it means being in another group.
        let brings_others = self.group(GroupId::UNGROUPED).parents.len() > 1;
        for node in self.listed_hosts() {
            let Host { groups, has_left_ungrouped, .. } = &mut self.inventory.hosts[node.index()];
            let is_other = |group: &GroupId| {
                *group != GroupId::ALL && (brings_others || *group != GroupId::UNGROUPED)
            };
            if groups.iter().any(is_other) {
                *has_left_ungrouped = groups.contains(&GroupId::UNGROUPED);
                groups.retain(|group| *group != GroupId::UNGROUPED);
            } else if !groups.contains(&GroupId::UNGROUPED) {
                match self.namesake(node) {
                    Some(namesake) => {
                        self.add_child(GroupId::UNGROUPED, namesake, self.source.whole())?;
                    }
                    None => self.add_member(GroupId::UNGROUPED, node),
                }
            }
        }
        let Inventory { hosts, groups, .. } = &mut self.inventory;
        let is_ungrouped = |node: &NodeId| hosts[node.index()].groups.contains(&GroupId::UNGROUPED);
        groups[GroupId::UNGROUPED.index()].hosts.retain(is_ungrouped);
        Ok(())
    }

    /// Gives each group its depth. `groups_of` sorts by depth, so a source that asks for a host's
    /// groups must call this first.
    pub fn measure_depths(&mut self) {
        // A group is ready once all its parents have their depths.
        let mut waiting: Vec<usize> = self.groups().map(|(_, group)| group.parents.len()).collect();
        let mut ready: Vec<GroupId> =
            self.groups().map(|(id, _)| id).filter(|id| waiting[id.index()] == 0).collect();
        while let Some(id) = ready.pop() {
            let depth =
                self.group(id).parents.iter().map(|parent| self.group(*parent).depth + 1).max();
            self.inventory.groups[id.index()].depth = depth.unwrap_or(0);
            for child in &self.group(id).children {
                waiting[child.index()] -= 1;
                if waiting[child.index()] == 0 {
                    ready.push(*child);
                }
            }
        }
    }

    /// Adds the implicit localhost, and returns the finished inventory.
    pub fn finish(mut self) -> Inventory {
        self.measure_depths();

        for name in LOCALHOST {
            if self.nodes.id(name).is_none() {
                let connection =
                    Value::text("local", Source::named("the implicit localhost").whole());
                let variables = vec![("ansible_connection".into(), connection)];
                self.inventory.hosts.push(new_host(variables, Source::BUILT_IN));
                self.inventory.nodes.add(name);
                self.inventory.implicit_count += 1;
            }
        }
        self.inventory
    }

    fn link(&mut self, parent: GroupId, child: GroupId) {
        self.inventory.groups[parent.index()].children.insert(child);
        self.inventory.groups[child.index()].parents.push(parent);
        self.history.push((Member::Group(child), parent));
    }
}

/// Replaces a leading digit, and all that cannot stand in a variable's name, with `_`.
pub fn safe_group_name(name: &str) -> String {
    let is_valid = |at, letter: char| letter.is_alphanumeric() && (at > 0 || !letter.is_numeric());
    name.char_indices()
        .map(|(at, letter)| if is_valid(at, letter) { letter } else { '_' })
        .collect()
}

/// Converts a value to a number as Python's `int` does.
fn as_priority(value: &Value) -> Option<i64> {
    match &value.kind {
        Kind::Int(number) => Some(*number),
        Kind::Bool(flag) => Some((*flag).into()),
        Kind::Float(number) if number.is_finite() => Some(*number as i64),
        Kind::BigInt(digits) => Some(if digits.starts_with('-') { i64::MIN } else { i64::MAX }),
        Kind::Str(text) => text.trim().parse().ok(),
        _ => None,
    }
}

fn new_host(variables: Assignments, source: Source) -> Host {
    Host {
        groups: DirectGroups::new(),
        latest_group: GroupId::ALL,
        variables,
        source,
        has_left_ungrouped: false,
    }
}
