//! Hosts, groups and their inline variables, and the formats and patterns that name them.
//! `sources/` decides which parser gets which file.

pub mod address;
mod builder;
mod host_line;
pub mod ini;
pub mod pattern;
pub mod tree;
mod walk;

pub use builder::{InventoryBuilder, Member, safe_group_name};

use crate::fleet::{NodeId, Nodes};
use crate::value::{Key, OrderedMap, OrderedSet, Source, Text, Value};

/// The names under which Ansible knows its own machine without being told.
pub const LOCALHOST: [&str; 3] = ["localhost", "127.0.0.1", "::1"];
/// The name of the source of made-up hosts.
pub const MADE_UP_SOURCE: &str = "--made-up-hosts";
/// Ranges multiply, so a slip of the finger could ask for more hosts than memory holds.
const MAX_HOSTS: usize = 1_000_000;

/// The hosts and groups of a project. Only an `InventoryBuilder` changes them.
///
/// The hosts that the sources list come first. In a finished inventory, each name of `LOCALHOST`
/// that no source lists follows them, and stands for Ansible's implicit localhost. The hosts
/// that `add_host` makes come last, and count as listed.
#[derive(Clone, Default)]
pub struct Inventory {
    nodes: Nodes,
    hosts: Vec<Host>,
    groups: OrderedMap<Text, Group>,
    /// How many hosts come before the names of the implicit localhost.
    listed_count: usize,
    implicit_count: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct GroupId(u32);

pub type DirectGroups = smallvec::SmallVec<[GroupId; 4]>;

#[derive(Clone)]
pub struct Host {
    /// The groups that list the host themselves, without their parents.
    pub groups: DirectGroups,
    /// No group that was declared after this one lists the host, which spares a search of `groups`.
    latest_group: GroupId,
    pub variables: Assignments,
    /// The source that listed the host first: its `inventory_file`.
    pub source: Source,
    /// Whether the host was taken out of `ungrouped`. That group then does not count, even if it is
    /// above one of the host's groups.
    pub has_left_ungrouped: bool,
}

#[derive(Clone)]
pub struct Group {
    pub name: Text,
    pub hosts: Vec<NodeId>,
    pub children: OrderedSet<GroupId>,
    pub parents: Vec<GroupId>,
    pub variables: Assignments,
    /// `ansible_group_priority`
    pub priority: i64,
    /// The length of the longest path from `all`, as of the last `measure_depths`.
    pub depth: u32,
}

/// Inline variables in the order in which they were set. Those that were overwritten stay, so
/// that they can be shown as losers.
pub type Assignments = Vec<(Key, Value)>;

impl GroupId {
    pub const ALL: Self = Self(0);
    pub const UNGROUPED: Self = Self(1);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl Inventory {
    pub fn nodes(&self) -> &Nodes {
        &self.nodes
    }

    pub fn host_name(&self, node: NodeId) -> &Text {
        self.nodes.name(node)
    }

    pub fn host(&self, node: NodeId) -> &Host {
        &self.hosts[node.index()]
    }

    /// Returns the hosts that the sources list, in the order in which they first did.
    pub fn listed_hosts(&self) -> impl ExactSizeIterator<Item = NodeId> + use<> {
        let Self { listed_count, implicit_count, .. } = *self;
        (0..self.nodes.len() - implicit_count).map(move |index| {
            NodeId::from_index(if index < listed_count { index } else { index + implicit_count })
        })
    }

    pub fn listed_host(&self, name: &str) -> Option<NodeId> {
        self.nodes.id(name).filter(|node| !self.is_implicit(*node))
    }

    /// Whether `--made-up-hosts` added the host.
    pub fn is_made_up(&self, node: NodeId) -> bool {
        let source = self.host(node).source;
        !source.is_file() && source.name() == MADE_UP_SOURCE
    }

    /// Whether the node is a name of the implicit localhost.
    pub fn is_implicit(&self, node: NodeId) -> bool {
        (self.listed_count..self.listed_count + self.implicit_count).contains(&node.index())
    }

    /// Returns the host that a node stands for. That is the node itself, except that the implicit
    /// localhost gives way to the first localhost that a source lists.
    pub fn resolve_localhost(&self, node: NodeId) -> NodeId {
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

    /// Returns the group with the host's name. Where Ansible goes by name, it finds that group
    /// first.
    pub fn namesake(&self, node: NodeId) -> Option<GroupId> {
        self.group_id(self.nodes.name(node))
    }

    /// Returns all groups, in the order in which they were declared.
    pub fn groups(&self) -> impl ExactSizeIterator<Item = (GroupId, &Group)> {
        self.groups.values().enumerate().map(|(index, group)| (GroupId(index as u32), group))
    }
}
