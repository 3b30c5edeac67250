//! Groups, zoomed: the whole tree with its counts of nodes. A group with several parents opens once.

use std::collections::HashSet;

use super::{Inputs, Item, Listing, View};
use crate::diagnostic::Result;
use crate::fleet::Cx;
use crate::format::write::text::counted;
use crate::insight::groups::Membership;
use crate::tui::look::{Line, Role};
use crate::tui::state::Command;

pub static TREE: View = View { key: "z", name: "Groups", list, has_why: false, ..View::PLAIN };

/// Deeper groups start folded.
const UNFOLDED_DEPTH: usize = 3;

fn list(inputs: &Inputs, _: &mut Cx) -> Result<Listing> {
    let mut membership = Membership::of(inputs.loaded.fleet());
    let groups = membership.graph.groups.clone();
    let children: HashSet<usize> =
        groups.iter().flat_map(|group| &group.children).copied().collect();
    let is_targeted = inputs.is_targeted();

    let mut items = Vec::new();
    // For each group that has its row: the parent under which it opened, and its count.
    let mut opened: Vec<Option<(Option<usize>, usize)>> = vec![None; groups.len()];
    // Groups in a loop have no root, and come last.
    let (roots, others): (Vec<_>, Vec<_>) =
        (0..groups.len()).partition(|group| !children.contains(group));
    let mut waiting: Vec<_> =
        roots.into_iter().chain(others).rev().map(|group| (group, None, 0)).collect();
    while let Some((index, parent, depth)) = waiting.pop() {
        let group = &groups[index];
        let (name, count, members) = match opened[index] {
            Some(_) if parent.is_none() => continue,
            Some((first, count)) => {
                let also = first
                    .map(|first: usize| format!(" (also in {})", groups[first].name))
                    .unwrap_or_default();
                (
                    Line::muted("↪ ").and(&group.name, Role::Text).and(also, Role::Muted),
                    count,
                    Vec::new(),
                )
            }
            None => {
                let count = membership
                    .members(index)
                    .iter()
                    .filter(|node| is_targeted[node.index()])
                    .count();
                opened[index] = Some((parent, count));
                waiting.extend(
                    group.children.iter().rev().map(|child| (*child, Some(index), depth + 1)),
                );
                let members = group
                    .nodes
                    .iter()
                    .filter(|node| is_targeted[node.index()] && group.children.is_empty());
                (
                    Line::plain(&group.name),
                    count,
                    members.map(|node| inputs.loaded.name(*node).clone()).collect(),
                )
            }
        };
        items.push(Item {
            id: format!("{}/{}", parent.map_or("", |parent| &groups[parent].name), group.name),
            depth,
            cells: vec![
                if count == 0 { name.in_role(Role::Muted) } else { name },
                Line::muted(counted(count, "node")),
            ],
            members,
            starts_unfolded: depth < UNFOLDED_DEPTH && !group.children.is_empty(),
            command: group.pattern.clone().map(Command::Narrow),
            ..Item::default()
        });
    }
    let command = Some(inputs.loaded.project.command(&["graph"]));
    Ok(Listing {
        title: Line::plain("Groups"),
        summary: Line::muted(counted(groups.len(), "group")),
        items,
        command,
        ..Listing::default()
    })
}
