//! Hosts, groups and their inline variables, as the sources fill them in.

pub mod address;
mod walk;

use super::config::{Config, Version};
use super::loader::Secrecy;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::{NodeId, Nodes};
use crate::value::{Key, Kind, OrderedMap, OrderedSet, Origin, Source, Text, Value};

/// The names under which Ansible knows its own machine without being told.
pub const LOCALHOST: [&str; 3] = ["localhost", "127.0.0.1", "::1"];
/// Ranges multiply, so a slip of the finger could ask for more hosts than memory holds.
pub const MAX_HOSTS: usize = 1_000_000;

pub struct Inventory {
    /// The hosts that sources list, then after `finish` the names of the implicit localhost.
    pub nodes: Nodes,
    hosts: Vec<Host>,
    groups: OrderedMap<Text, Group>,
    listed: usize,
    /// Who was put into which group, in order. It is dropped by `finish`.
    pub history: Vec<(Member, GroupId)>,
    /// The source that is being read, and whether it was encrypted.
    pub reading: (Source, Secrecy),
    /// Whether templates in TOML sources are rendered; `None` until a variable is set.
    pub trusts_toml: Option<bool>,
    renames_groups: bool,
    version: Version,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct GroupId(u32);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Member {
    Host(NodeId),
    Group(GroupId),
}

pub type DirectGroups = smallvec::SmallVec<[GroupId; 4]>;

pub struct Host {
    /// Those that list it themselves.
    pub groups: DirectGroups,
    /// No later one has listed it yet.
    latest_group: GroupId,
    pub variables: Assignments,
    /// The source that listed it first: its `inventory_file`.
    pub source: Source,
    /// It was taken out of `ungrouped`, which then does not count even if it is above one of its groups.
    pub has_left_ungrouped: bool,
}

pub struct Group {
    pub name: Text,
    pub hosts: Vec<NodeId>,
    pub children: OrderedSet<GroupId>,
    pub parents: Vec<GroupId>,
    pub variables: Assignments,
    pub priority: i64,
    /// The longest path from `all`, as of the last `measure_depths`.
    pub depth: u32,
}

/// Inline variables in the order in which they were set. Those that were overwritten stay, so
/// that they can be shown as losers.
pub type Assignments = Vec<(Key, Value)>;

impl Host {
    fn new(variables: Assignments, source: Source) -> Self {
        Self {
            groups: DirectGroups::new(),
            latest_group: GroupId::ALL,
            variables,
            source,
            has_left_ungrouped: false,
        }
    }
}

impl GroupId {
    pub const ALL: Self = Self(0);
    pub const UNGROUPED: Self = Self(1);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl Inventory {
    pub fn new(config: &Config) -> Self {
        let mut inventory = Self {
            nodes: Nodes::default(),
            hosts: Vec::new(),
            groups: OrderedMap::default(),
            listed: 0,
            history: Vec::new(),
            reading: (Source::BUILT_IN, Secrecy::Public),
            trusts_toml: (config.version < Version::DATA_TAGGING).then_some(true),
            renames_groups: config.renames_groups,
            version: config.version,
        };
        let (all, ungrouped) = (inventory.add_group("all"), inventory.add_group("ungrouped"));
        inventory.link(all, ungrouped);
        inventory
    }

    pub fn host(&self, node: NodeId) -> &Host {
        &self.hosts[node.index()]
    }

    /// The hosts that sources list, in the order in which they first did.
    pub fn listed_hosts(&self) -> impl ExactSizeIterator<Item = NodeId> + use<> {
        self.nodes.ids().take(self.listed)
    }

    pub fn listed_host(&self, name: &str) -> Option<NodeId> {
        self.nodes.id(name).filter(|node| !self.is_implicit(*node))
    }

    pub fn is_implicit(&self, node: NodeId) -> bool {
        node.index() >= self.listed
    }

    /// The host that a name stands for: the implicit localhost gives way to the first listed one.
    pub fn actual(&self, node: NodeId) -> NodeId {
        if !self.is_implicit(node) {
            return node;
        }
        LOCALHOST.iter().filter_map(|name| self.listed_host(name)).min().unwrap_or(node)
    }

    pub fn group(&self, group: GroupId) -> &Group {
        &self.groups[group.index()]
    }

    pub fn group_id(&self, name: &str) -> Option<GroupId> {
        self.groups.get_index_of(name).map(|index| GroupId(index as u32))
    }

    /// The group with the host's name. Where Ansible goes by name, it finds that one first.
    pub fn namesake(&self, node: NodeId) -> Option<GroupId> {
        self.group_id(self.nodes.name(node))
    }

    /// In the order in which they were declared.
    pub fn groups(&self) -> impl ExactSizeIterator<Item = (GroupId, &Group)> {
        self.groups.values().enumerate().map(|(index, group)| (GroupId(index as u32), group))
    }

    /// The name that `force_valid_group_names` gives a group.
    pub fn group_name(&self, written: &str) -> Text {
        if self.renames_groups { safe_group_name(written).into() } else { written.into() }
    }

    /// Finds the group, or declares it.
    pub fn add_group(&mut self, name: &str) -> GroupId {
        self.group_id(name).unwrap_or_else(|| {
            let entry = self.groups.entry(self.group_name(name));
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
        })
    }

    /// Finds the host, or adds it. The port counts only for a new one.
    pub fn add_host(&mut self, name: &str, port: Option<i64>, at: Origin) -> Result<NodeId> {
        if let Some(node) = self.nodes.id(name) {
            return Ok(node);
        }
        if name.is_empty() {
            return Err(Diagnostic::at(at, "a host's name cannot be empty"));
        }
        if self.listed == MAX_HOSTS {
            return Err(Diagnostic::at(
                at,
                format!("there are more hosts than the limit of {MAX_HOSTS}"),
            )
            .cannot_know());
        }
        let port = port.filter(|port| *port != 0).map(|port| Value::new(Kind::Int(port), at));
        let variables = port
            .into_iter()
            .map(|port| ("ansible_port".into(), self.reading.1.guarded(&port)))
            .collect();
        self.hosts.push(Host::new(variables, self.reading.0));
        self.listed += 1;
        Ok(self.nodes.add(name))
    }

    pub fn add_member(&mut self, group: GroupId, node: NodeId) {
        let Host { groups, latest_group, .. } = &mut self.hosts[node.index()];
        if group > *latest_group || !groups.contains(&group) {
            *latest_group = group.max(*latest_group);
            groups.push(group);
            self.groups[group.index()].hosts.push(node);
            self.history.push((Member::Host(node), group));
        }
    }

    pub fn add_child(&mut self, parent: GroupId, child: GroupId, at: Origin) -> Result<()> {
        if self.group(parent).children.contains(&child) {
            return Ok(());
        }
        if self.contains(child, parent) {
            let (parent, child) = (&self.group(parent).name, &self.group(child).name);
            return Err(Diagnostic::at(
                at,
                format!("making {child} a child of {parent} closes a loop of groups"),
            ));
        }
        self.link(parent, child);
        Ok(())
    }

    /// A group takes what is set for its namesake.
    pub fn set_host_variable(&mut self, node: NodeId, key: &Key, value: &Value) -> Result<()> {
        self.trusts_toml.get_or_insert(false);
        if let Some(namesake) = self.namesake(node) {
            return self.set_group_variable(namesake, key, value);
        }
        let variables = &mut self.hosts[node.index()].variables;
        // Most hosts have a single one, and there may be 100,000 of them.
        variables.reserve_exact(usize::from(variables.is_empty()));
        variables.push((key.clone(), self.reading.1.guarded(value)));
        Ok(())
    }

    pub fn set_group_variable(&mut self, group: GroupId, key: &Key, value: &Value) -> Result<()> {
        self.trusts_toml.get_or_insert(false);
        let group = &mut self.groups[group.index()];
        if key.as_str() != Some("ansible_group_priority") {
            group.variables.push((key.clone(), self.reading.1.guarded(value)));
            return Ok(());
        }
        match as_priority(value) {
            Some(priority) => group.priority = priority,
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

    /// Puts groups without a parent into `all`, and settles who is `ungrouped`.
    pub fn reconcile(&mut self) -> Result<()> {
        let orphans =
            self.groups().filter(|(id, group)| *id != GroupId::ALL && group.parents.is_empty());
        for orphan in orphans.map(|(id, _)| id).collect::<Vec<_>>() {
            self.add_child(GroupId::ALL, orphan, self.reading.0.whole())?;
        }
        let brings_others = self.group(GroupId::UNGROUPED).parents.len() > 1;
        for node in self.listed_hosts() {
            let Host { groups, has_left_ungrouped, .. } = &mut self.hosts[node.index()];
            let is_other = |group: &GroupId| {
                *group != GroupId::ALL && (brings_others || *group != GroupId::UNGROUPED)
            };
            if groups.iter().any(is_other) {
                *has_left_ungrouped = groups.contains(&GroupId::UNGROUPED);
                groups.retain(|group| *group != GroupId::UNGROUPED);
            } else if !groups.contains(&GroupId::UNGROUPED) {
                match self.namesake(node) {
                    Some(namesake) => {
                        self.add_child(GroupId::UNGROUPED, namesake, self.reading.0.whole())?
                    }
                    None => self.add_member(GroupId::UNGROUPED, node),
                }
            }
        }
        let is_ungrouped =
            |node: &NodeId| self.hosts[node.index()].groups.contains(&GroupId::UNGROUPED);
        self.groups[GroupId::UNGROUPED.index()].hosts.retain(is_ungrouped);
        Ok(())
    }

    /// Nothing is added after this.
    pub fn finish(&mut self) {
        self.measure_depths();
        self.history = Vec::new();
        for name in LOCALHOST {
            if self.nodes.id(name).is_none() {
                let connection =
                    Value::text("local", Source::named("the implicit localhost").whole());
                let variables = vec![("ansible_connection".into(), connection)];
                self.hosts.push(Host::new(variables, Source::BUILT_IN));
                self.nodes.add(name);
            }
        }
    }

    fn link(&mut self, parent: GroupId, child: GroupId) {
        self.groups[parent.index()].children.insert(child);
        self.groups[child.index()].parents.push(parent);
        self.history.push((Member::Group(child), parent));
    }
}

/// `name` with `_` for a leading digit and for all that cannot stand in a variable's name.
pub fn safe_group_name(name: &str) -> String {
    let is_valid = |at, letter: char| letter.is_alphanumeric() && (at > 0 || !letter.is_numeric());
    name.char_indices()
        .map(|(at, letter)| if is_valid(at, letter) { letter } else { '_' })
        .collect()
}

/// As Python's `int` converts it.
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
