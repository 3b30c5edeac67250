//! Groups: of the whole fleet, and of one node.

use super::NodeId;
use crate::value::Text;

/// Groups (Ansible), levels and their files (Hiera), targets and their files (Salt). Children may
/// lead round in a loop: SLS files can include each other.
#[derive(Clone, Debug, Default)]
pub struct Graph {
    pub groups: Vec<Group>,
}

#[derive(Clone, Debug, Default)]
pub struct Group {
    pub name: Text,
    /// Indexes into `Graph::groups`.
    pub children: Vec<usize>,
    /// Direct members.
    pub nodes: Vec<NodeId>,
    /// A pattern that targets the group's nodes, if the language can say that.
    pub pattern: Option<String>,
    /// It has no members, but is something that those of its parents get, such as an SLS file.
    pub is_content: bool,
}

/// One step of a node's order of precedence: a row of the Groups pane. Layers name their group.
#[derive(Clone, Debug, Default)]
pub struct NodeGroup {
    /// Unique among the node's groups.
    pub name: Text,
    /// Shown in place of the name, if that is long for the sake of being unique.
    pub label: Option<Text>,
    /// Shown after the name: the resolved path, "needs role".
    pub detail: Option<String>,
    /// The indexes, among the node's groups, of this group's parents. Where the groups form a plain
    /// chain, it is the index of the next weaker one.
    pub parents: Vec<usize>,
    /// False for a level without a file and a target that does not match; those are dimmed.
    pub applies: bool,
    /// See `Group::pattern`.
    pub pattern: Option<String>,
}

impl NodeGroup {
    pub fn shown_name(&self) -> &Text {
        self.label.as_ref().unwrap_or(&self.name)
    }
}
