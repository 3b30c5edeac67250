//! Walks over the graph of groups. None recurses, and each visits a group once.

use foldhash::HashSet;

use super::{Group, GroupId, Inventory};
use crate::fleet::NodeId;

impl Inventory {
    /// Returns a host's groups and all groups above them, weakest first: by depth, priority and
    /// name, as Ansible's `sort_groups` orders them. `all` is among them if it is above one.
    pub fn groups_of(&self, node: NodeId) -> Vec<GroupId> {
        let direct = self.host(node).groups.iter().copied();
        let mut groups =
            self.breadth_first(direct, &mut HashSet::default(), |group| group.parents.iter());
        groups.retain(|group| *group != GroupId::UNGROUPED || !self.host(node).has_left_ungrouped);
        groups.sort_unstable_by_key(|id| {
            let group = self.group(*id);
            (group.depth, group.priority, &group.name)
        });
        groups
    }

    /// Like `groups_of`, without `all`.
    pub fn groups_except_all(&self, node: NodeId) -> Vec<GroupId> {
        let mut groups = self.groups_of(node);
        groups.retain(|group| *group != GroupId::ALL);
        groups
    }

    /// Returns a group's own hosts and then those of its children, level by level.
    pub fn members(&self, group: GroupId) -> Vec<NodeId> {
        let Group { children, hosts, .. } = self.group(group);
        if children.is_empty() { hosts.clone() } else { self.members_of_any(&[group]) }
    }

    /// Returns the members of each group in turn, every host once.
    pub fn members_of_any(&self, groups: &[GroupId]) -> Vec<NodeId> {
        let mut visited = HashSet::default();
        let mut is_taken = vec![false; self.nodes.len()];
        let mut members = Vec::new();
        for top in groups {
            for group in self.breadth_first([*top], &mut visited, |group| group.children.iter()) {
                for node in &self.group(group).hosts {
                    if !is_taken[node.index()] {
                        is_taken[node.index()] = true;
                        members.push(*node);
                    }
                }
            }
        }
        members
    }

    /// Returns the group and all groups below it.
    pub fn groups_below(&self, top: GroupId) -> Vec<GroupId> {
        self.breadth_first([top], &mut HashSet::default(), |group| group.children.iter())
    }

    /// Returns these groups and all groups above them.
    pub fn groups_above(&self, groups: impl IntoIterator<Item = GroupId>) -> Vec<GroupId> {
        self.breadth_first(groups, &mut HashSet::default(), |group| group.parents.iter())
    }

    /// Whether `inner` is `outer`, or anywhere below it.
    pub fn contains(&self, outer: GroupId, inner: GroupId) -> bool {
        if self.group(outer).children.is_empty() || self.group(inner).parents.is_empty() {
            return outer == inner;
        }
        self.breadth_first([inner], &mut HashSet::default(), |group| group.parents.iter())
            .contains(&outer)
    }

    /// Returns `start` and the groups that `next` leads to from there, without those already
    /// visited.
    fn breadth_first<'a, I: Iterator<Item = &'a GroupId>>(
        &'a self,
        start: impl IntoIterator<Item = GroupId>,
        visited: &mut HashSet<GroupId>,
        next: impl Fn(&'a Group) -> I,
    ) -> Vec<GroupId> {
        let mut found: Vec<GroupId> =
            start.into_iter().filter(|group| visited.insert(*group)).collect();
        let mut done = 0;
        while let Some(&group) = found.get(done) {
            found.extend(next(self.group(group)).filter(|group| visited.insert(**group)));
            done += 1;
        }
        found
    }
}
