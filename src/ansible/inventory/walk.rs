//! Walks over the graph of groups. None recurses, and each visits a group once.

use foldhash::HashSet;

use super::{Group, GroupId, Inventory};
use crate::fleet::NodeId;

impl Inventory {
    /// A host's groups and all above them, weakest first. `all` is among them if it is above one.
    pub fn groups_of(&self, node: NodeId) -> Vec<GroupId> {
        let direct = self.host(node).groups.iter().copied();
        let mut groups = self.spread(direct, &mut HashSet::default(), |group| group.parents.iter());
        groups.retain(|group| *group != GroupId::UNGROUPED || !self.host(node).has_left_ungrouped);
        groups.sort_unstable_by_key(|id| {
            let group = self.group(*id);
            (group.depth, group.priority, &group.name)
        });
        groups
    }

    /// A group's own hosts, then its children's, level by level.
    pub fn members(&self, group: GroupId) -> Vec<NodeId> {
        let Group { children, hosts, .. } = self.group(group);
        if children.is_empty() { hosts.clone() } else { self.members_of_any(&[group]) }
    }

    /// The members of each group in turn, every host once.
    pub fn members_of_any(&self, groups: &[GroupId]) -> Vec<NodeId> {
        let (mut visited, mut is_taken, mut members) =
            (HashSet::default(), vec![false; self.nodes.len()], Vec::new());
        for top in groups {
            for group in self.spread([*top], &mut visited, |group| group.children.iter()) {
                let hosts = self.group(group).hosts.iter();
                members.extend(
                    hosts.filter(|node| !std::mem::replace(&mut is_taken[node.index()], true)),
                );
            }
        }
        members
    }

    /// The group and all below it.
    pub fn groups_below(&self, top: GroupId) -> Vec<GroupId> {
        self.spread([top], &mut HashSet::default(), |group| group.children.iter())
    }

    /// Whether `inner` is `outer`, or anywhere below it.
    pub fn contains(&self, outer: GroupId, inner: GroupId) -> bool {
        if self.group(outer).children.is_empty() || self.group(inner).parents.is_empty() {
            return outer == inner;
        }
        self.spread([inner], &mut HashSet::default(), |group| group.parents.iter()).contains(&outer)
    }

    /// Gives each group its depth. `groups_of` sorts by it, so a source that asks must call this.
    pub fn measure_depths(&mut self) {
        let mut waiting: Vec<usize> = self.groups().map(|(_, group)| group.parents.len()).collect();
        let mut ready: Vec<GroupId> =
            self.groups().map(|(id, _)| id).filter(|id| waiting[id.index()] == 0).collect();
        while let Some(id) = ready.pop() {
            let depth =
                self.group(id).parents.iter().map(|parent| self.group(*parent).depth + 1).max();
            self.groups[id.index()].depth = depth.unwrap_or(0);
            for child in &self.group(id).children {
                waiting[child.index()] -= 1;
                if waiting[child.index()] == 0 {
                    ready.push(*child);
                }
            }
        }
    }

    /// The groups that `next` leads to from `start`, breadth first, without those already visited.
    fn spread<'a, I: Iterator<Item = &'a GroupId>>(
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
