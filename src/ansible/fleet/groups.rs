//! The groups of the fleet, and those of one host in their order of precedence, as they are drawn.

use std::collections::HashMap;

use crate::ansible::inventory::{GroupId, Inventory, pattern};
use crate::ansible::model::Model;
use crate::ansible::playbook::Play;
use crate::ansible::precedence::Tier;
use crate::ansible::variables::{LayerPosition, Owner, Viewpoint};
use crate::fleet::{Graph, Group, NodeGroup, NodeId};

pub fn graph(inventory: &Inventory) -> Graph {
    let groups = inventory.groups().map(|(id, group)| Group {
        name: group.name.clone(),
        children: group.children.iter().map(|child| child.index()).collect(),
        nodes: if id == GroupId::ALL { Vec::new() } else { group.hosts.clone() },
        pattern: pattern::naming(&group.name),
        is_content: false,
    });
    Graph { groups: groups.collect() }
}

/// Returns what gives a host variables, strongest first: the tiers above the host, the host, its
/// groups, and role defaults. The `parents` of each row are the rows to which a line leads from it.
pub fn of_host(model: &Model, node: NodeId) -> Vec<NodeGroup> {
    let inventory = model.inventory();
    let node = inventory.resolve_localhost(node);
    let host_name = inventory.host_name(node);
    let play = model.play_of(node).ok().flatten().map(|active| active.play());
    let row = |position: LayerPosition, parents| NodeGroup {
        name: position.node_group_name(inventory, node),
        applies: true,
        parents,
        ..NodeGroup::default()
    };

    let mut rows = Vec::new();
    for tier in tiers_above_host(model, node, play) {
        rows.push(row(LayerPosition::of(tier), vec![rows.len() + 1]));
    }

    let mut groups = inventory.groups_except_all(node);
    groups.reverse();
    groups.push(GroupId::ALL);
    let row_of: HashMap<GroupId, usize> = groups.iter().copied().zip(rows.len() + 1..).collect();
    // A line straight to `all` says nothing where another leads there too.
    let lines_to = |parents: &[GroupId]| {
        let mut lines: Vec<usize> = parents
            .iter()
            .filter(|parent| **parent != GroupId::ALL)
            .filter_map(|parent| row_of.get(parent).copied())
            .collect();
        lines.sort_unstable();
        if lines.is_empty() { vec![row_of[&GroupId::ALL]] } else { lines }
    };
    rows.push(NodeGroup {
        pattern: pattern::naming(host_name),
        ..row(LayerPosition::of(Tier::InlineHost), lines_to(&inventory.host(node).groups))
    });

    let assumed = model.project().facts().assumptions().of(host_name).groups;
    for id in groups {
        let group = inventory.group(id);
        let parents = match id {
            GroupId::ALL if has_roles(play) => vec![rows.len() + 1],
            GroupId::ALL => Vec::new(),
            _ => lines_to(&group.parents),
        };
        let detail = if assumed.iter().any(|(name, _)| *name == group.name) {
            Some("assumed".to_owned())
        } else {
            (group.priority != 1).then(|| format!("priority {}", group.priority))
        };
        rows.push(NodeGroup {
            detail,
            pattern: pattern::naming(&group.name),
            ..row(LayerPosition::new(Tier::InlineGroups, Owner::Group(id)), parents)
        });
    }
    if has_roles(play) {
        rows.push(row(LayerPosition::of(Tier::RoleDefaults), Vec::new()));
    }
    rows
}

/// Returns the tiers above the host's own variables that this host has, strongest first.
fn tiers_above_host(model: &Model, node: NodeId, play: Option<&Play>) -> Vec<Tier> {
    let facts = model.variables().tiers(node, Viewpoint::Listing).fact_variables();
    let tiers = [
        (Tier::ExtraVars, !model.project().extra_vars().is_empty()),
        (Tier::RoleVars, has_roles(play)),
        (Tier::VarsFiles, play.is_some_and(Play::has_vars_files)),
        (Tier::PlayVars, play.is_some()),
        (Tier::Facts, facts.is_ok_and(|facts| !facts.is_empty())),
    ];
    tiers.into_iter().filter(|(_, is_present)| *is_present).map(|(tier, _)| tier).collect()
}

fn has_roles(play: Option<&Play>) -> bool {
    play.is_some_and(|play| play.role_paths().next().is_some())
}
