//! The groups of the fleet, and one host's ladder of precedence, as they are drawn.

use std::collections::HashMap;

use super::fleet::AnsibleFleet;
use super::inventory::{GroupId, Inventory};
use super::pattern;
use super::precedence::{Owner, Standing, Tier};
use crate::fleet::{Graph, Group, NodeGroup, NodeId};
use crate::value::Text;

pub fn graph(inventory: &Inventory) -> Graph {
    let groups = inventory.groups().map(|(id, group)| Group {
        name: group.name.clone(),
        children: group.children.iter().map(|child| child.index()).collect(),
        nodes: if id == GroupId::ALL { Vec::new() } else { group.hosts.clone() },
        pattern: pattern::naming(&group.name),
    });
    Graph { groups: groups.collect() }
}

impl AnsibleFleet {
    /// Strongest first: the tiers above the host, the host, its groups, and role defaults.
    pub fn ladder(&self, node: NodeId) -> Vec<NodeGroup> {
        let node = self.inventory.actual(node);
        let play = self.play_of(node).ok().flatten();
        let node_group = |tier, owner, pattern| NodeGroup {
            label: None,
            name: self.node_group_name(node, &Standing::new(tier, owner)),
            applies: true,
            pattern,
            ..NodeGroup::default()
        };
        let has_roles = play.is_some_and(|play| !play.roles.with_defaults.is_empty());
        let above = [
            (Tier::ExtraVars, !self.extra_vars.is_empty()),
            (Tier::RoleVars, has_roles),
            (Tier::VarsFiles, play.is_some_and(|play| !play.vars_files.is_empty())),
            (Tier::PlayVars, play.is_some()),
            (Tier::Facts, self.fact_variables(node).is_ok_and(|facts| !facts.is_empty())),
        ];
        let above = above.into_iter().filter(|(_, is_present)| *is_present).zip(1..);
        let mut node_groups: Vec<NodeGroup> = above
            .map(|((tier, _), next)| NodeGroup {
                parents: vec![next],
                ..node_group(tier, Owner::Tier, None)
            })
            .collect();

        let mut groups = self.inventory.groups_of(node);
        groups.retain(|group| *group != GroupId::ALL);
        groups.reverse();
        groups.push(GroupId::ALL);
        let position: HashMap<GroupId, usize> =
            groups.iter().copied().zip(node_groups.len() + 1..).collect();
        // A line straight to `all` says nothing where another leads there too.
        let lines_to = |parents: &[GroupId]| {
            let mut lines: Vec<usize> = parents
                .iter()
                .filter(|parent| **parent != GroupId::ALL)
                .filter_map(|parent| position.get(parent).copied())
                .collect();
            lines.sort_unstable();
            if lines.is_empty() { vec![position[&GroupId::ALL]] } else { lines }
        };
        let host = node_group(
            Tier::InlineHost,
            Owner::Tier,
            pattern::naming(self.inventory.nodes.name(node)),
        );
        node_groups
            .push(NodeGroup { parents: lines_to(&self.inventory.host(node).groups), ..host });
        let assumed = self.facts.assumptions.of(self.inventory.nodes.name(node)).groups;
        for id in &groups {
            let group = self.inventory.group(*id);
            let parents = match *id {
                GroupId::ALL => Vec::from_iter(has_roles.then_some(node_groups.len() + 1)),
                _ => lines_to(&group.parents),
            };
            let detail = match assumed.iter().any(|(name, _)| *name == group.name) {
                true => Some("assumed".to_owned()),
                false => (group.priority != 1).then(|| format!("priority {}", group.priority)),
            };
            node_groups.push(NodeGroup {
                parents,
                detail,
                ..node_group(Tier::InlineGroups, Owner::Group(*id), pattern::naming(&group.name))
            });
        }
        node_groups.extend(has_roles.then(|| node_group(Tier::RoleDefaults, Owner::Tier, None)));
        node_groups
    }

    pub fn node_group_name(&self, node: NodeId, standing: &Standing) -> Text {
        let name = match &standing.owner {
            Owner::Group(group) => return self.inventory.group(*group).name.clone(),
            _ if standing.tier.is_of_host() => self.inventory.nodes.name(node).clone(),
            _ => standing.tier.noun().into(),
        };
        let kind = if standing.tier.is_of_host() { "host" } else { "no group" };
        if self.inventory.group_id(&name).is_some() {
            format!("{name} ({kind})").into()
        } else {
            name
        }
    }
}
