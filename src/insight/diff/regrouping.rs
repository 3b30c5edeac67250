//! The nodes that join or leave a group.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::{NodePair, Question};
use crate::fleet::NodeId;
use crate::insight::groups::Membership;
use crate::value::Text;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Regrouping {
    pub group: Text,
    pub joined: Vec<Text>,
    pub left: Vec<Text>,
}

/// The groups whose members change, sorted by name. Only the `kept` nodes count: those that come or
/// go are listed elsewhere.
pub fn between(
    before: &mut Membership,
    after: &mut Membership,
    question: Question,
    kept: &[NodePair],
) -> Vec<Regrouping> {
    let mut old_positions = vec![None; question.old.nodes().len()];
    let mut new_positions = vec![None; question.new.nodes().len()];
    for (position, pair) in kept.iter().enumerate() {
        old_positions[pair.old.index()] = Some(position);
        new_positions[pair.new.index()] = Some(position);
    }
    let mut before = GroupsOfSide::new(before, old_positions);
    let mut after = GroupsOfSide::new(after, new_positions);
    let names: BTreeSet<Text> =
        before.changed_groups(&after).into_iter().chain(after.changed_groups(&before)).collect();
    let name_at = |position: &usize| question.new.nodes().name(kept[*position].new).clone();
    let regroupings = names.into_iter().map(|group| {
        let old_members = before.members(&group);
        let new_members = after.members(&group);
        Regrouping {
            group,
            joined: new_members.difference(&old_members).map(name_at).collect(),
            left: old_members.difference(&new_members).map(name_at).collect(),
        }
    });
    regroupings
        .filter(|regrouping| !regrouping.joined.is_empty() || !regrouping.left.is_empty())
        .collect()
}

/// One side's groups. Nodes go by their position among the kept, which is the same on both sides.
struct GroupsOfSide<'a> {
    membership: &'a mut Membership,
    /// For each node id, its position among the kept nodes.
    positions: Vec<Option<usize>>,
    /// Each group's index in the graph, by its name.
    indexes: HashMap<Text, usize>,
}

impl<'a> GroupsOfSide<'a> {
    fn new(membership: &'a mut Membership, positions: Vec<Option<usize>>) -> Self {
        let groups = membership.graph.groups.iter().enumerate();
        Self {
            indexes: groups.map(|(index, group)| (group.name.clone(), index)).collect(),
            membership,
            positions,
        }
    }

    /// The groups whose direct members are not the same on the other side, and all above them.
    fn changed_groups(&self, other: &GroupsOfSide) -> Vec<Text> {
        let groups = &self.membership.graph.groups;
        let is_alike = |index: usize| {
            other.indexes.get(&groups[index].name).is_some_and(|twin| {
                self.direct_members(index).eq(other.direct_members(*twin))
                    && self.children(index) == other.children(*twin)
            })
        };
        let unlike =
            self.membership.with_ancestors((0..groups.len()).filter(|index| !is_alike(*index)));
        unlike.into_iter().map(|index| groups[index].name.clone()).collect()
    }

    fn direct_members(&self, group: usize) -> impl Iterator<Item = usize> {
        self.membership.graph.groups[group]
            .nodes
            .iter()
            .filter_map(|node| self.positions[node.index()])
    }

    fn children(&self, group: usize) -> HashSet<&Text> {
        let groups = &self.membership.graph.groups;
        groups[group].children.iter().map(|child| &groups[*child].name).collect()
    }

    fn members(&mut self, name: &Text) -> BTreeSet<usize> {
        let members: &[NodeId] =
            self.indexes.get(name).map_or(&[], |index| self.membership.members(*index));
        members.iter().filter_map(|node| self.positions[node.index()]).collect()
    }
}
