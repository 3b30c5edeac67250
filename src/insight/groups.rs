//! Who is in a group, counting the groups below it.

use std::collections::{HashMap, HashSet};

use crate::fleet::{Cx, Fleet, Graph, NodeId};
use crate::value::Text;

/// A fleet's graph with its indexes. A group goes by its index in `Graph::groups`.
pub struct Membership {
    pub graph: Graph,
    /// The groups that hold each group directly.
    parents: Vec<Vec<usize>>,
    /// The groups that hold each node directly.
    direct: Vec<Vec<usize>>,
    /// The results of `members` so far.
    members: HashMap<usize, Vec<NodeId>>,
}

impl Membership {
    pub fn of(fleet: &dyn Fleet) -> Self {
        // What the graph lacks is met again, and reported, where the nodes are resolved.
        Self::new(fleet, fleet.graph(&mut Cx::default()))
    }

    /// Like `of`, where only these nodes matter.
    pub fn among(fleet: &dyn Fleet, nodes: &[NodeId]) -> Self {
        Self::new(fleet, fleet.graph_among(nodes, &mut Cx::default()))
    }

    fn new(fleet: &dyn Fleet, graph: Graph) -> Self {
        let mut parents = vec![Vec::new(); graph.groups.len()];
        let mut direct = vec![Vec::new(); fleet.nodes().len()];
        for (index, group) in graph.groups.iter().enumerate() {
            for child in &group.children {
                parents[*child].push(index);
            }
            for node in &group.nodes {
                direct[node.index()].push(index);
            }
        }
        Self { graph, parents, direct, members: HashMap::new() }
    }

    /// The nodes of a group and of all groups below it, sorted by id.
    pub fn members(&mut self, group: usize) -> &[NodeId] {
        let groups = &self.graph.groups;
        self.members.entry(group).or_insert_with(|| {
            let below = reachable([group], |index| &groups[index].children);
            let mut nodes: Vec<NodeId> =
                below.into_iter().flat_map(|index| &groups[index].nodes).copied().collect();
            nodes.sort_unstable();
            nodes.dedup();
            nodes
        })
    }

    /// These groups and all above them, nearest first.
    pub fn with_ancestors(&self, groups: impl IntoIterator<Item = usize>) -> Vec<usize> {
        reachable(groups, |index| &self.parents[index])
    }

    /// The name of a group whose members are exactly these nodes, of which there are several.
    pub fn name_for(&mut self, nodes: &[NodeId]) -> Option<Text> {
        let [first, _, ..] = nodes else { return None };
        let mut sorted = nodes.to_vec();
        sorted.sort_unstable();
        let candidates = self.with_ancestors(self.direct[first.index()].iter().copied());
        let group = candidates.into_iter().find(|group| self.members(*group) == sorted)?;
        Some(self.graph.groups[group].name.clone())
    }
}

/// The `start` groups and all that `next` leads to from them, nearest first.
fn reachable<'a>(
    start: impl IntoIterator<Item = usize>,
    next: impl Fn(usize) -> &'a [usize],
) -> Vec<usize> {
    let mut seen = HashSet::new();
    let mut found: Vec<usize> = start.into_iter().filter(|index| seen.insert(*index)).collect();
    let mut position = 0;
    while let Some(index) = found.get(position) {
        found.extend(next(*index).iter().filter(|index| seen.insert(**index)));
        position += 1;
    }
    found
}
