//! Groups, zoomed: the whole tree with its counts of nodes. A group with several parents opens once.

use std::collections::HashSet;

use super::{Item, Listing, View, ViewInputs};
use crate::diagnostic::Result;
use crate::fleet::{Cx, Group};
use crate::format::write::text::counted;
use crate::insight::groups::Membership;
use crate::tui::look::{Line, Role};
use crate::tui::state::Command;

pub static TREE: View = View { key: "z", name: "Groups", list, has_why: false, ..View::PLAIN };

/// Deeper groups start folded.
const UNFOLDED_DEPTH: usize = 3;

/// A place in the tree at which a group is to get a row.
#[derive(Clone, Copy)]
struct Position {
    group: usize,
    parent: Option<usize>,
    depth: usize,
}

/// What is kept of a group's first row, for its rows under further parents.
#[derive(Clone, Copy)]
struct FirstRow {
    parent: Option<usize>,
    /// How many of the targeted nodes are in the group or below it.
    count: usize,
}

fn list(inputs: &ViewInputs, _: &mut Cx) -> Result<Listing> {
    let mut membership = Membership::of(inputs.loaded.fleet());
    let groups = membership.graph.groups.clone();
    let is_targeted = inputs.is_targeted();
    let children: HashSet<usize> =
        groups.iter().flat_map(|group| &group.children).copied().collect();
    // Groups in a loop have no root, and come last.
    let (roots, others): (Vec<_>, Vec<_>) =
        (0..groups.len()).partition(|group| !children.contains(group));
    let tops =
        roots.into_iter().chain(others).map(|group| Position { group, parent: None, depth: 0 });
    let mut waiting: Vec<_> = tops.rev().collect();
    let mut first_rows: Vec<Option<FirstRow>> = vec![None; groups.len()];
    let mut items = Vec::new();
    while let Some(position) = waiting.pop() {
        let group = &groups[position.group];
        if let Some(first) = first_rows[position.group] {
            if position.parent.is_some() {
                let also = first.parent.map(|parent| format!(" (also in {})", groups[parent].name));
                let name = Line::muted("↪ ")
                    .and(&group.name, Role::Text)
                    .and(also.unwrap_or_default(), Role::Muted);
                items.push(item(&groups, position, name, first.count));
            }
            continue;
        }
        let count = membership
            .members(position.group)
            .iter()
            .filter(|node| is_targeted[node.index()])
            .count();
        first_rows[position.group] = Some(FirstRow { parent: position.parent, count });
        for &child in group.children.iter().rev() {
            waiting.push(Position {
                group: child,
                parent: Some(position.group),
                depth: position.depth + 1,
            });
        }
        let mut item = item(&groups, position, Line::plain(&group.name), count);
        // A group unfolds either to its child groups or to its nodes.
        if group.children.is_empty() {
            let members = group.nodes.iter().filter(|node| is_targeted[node.index()]);
            item.members = members.map(|node| inputs.loaded.name(*node).clone()).collect();
        }
        items.push(item);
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

fn item(groups: &[Group], position: Position, name: Line, count: usize) -> Item {
    let Position { group, parent, depth } = position;
    let group = &groups[group];
    let name = if count == 0 && !group.is_content { name.in_role(Role::Muted) } else { name };
    let size = if group.is_content { Line::default() } else { Line::muted(counted(count, "node")) };
    Item {
        id: format!("{}/{}", parent.map_or("", |parent| &groups[parent].name), group.name),
        depth,
        cells: vec![name, size],
        starts_unfolded: depth < UNFOLDED_DEPTH && !group.children.is_empty(),
        command: group.pattern.clone().map(Command::Narrow),
        ..Item::default()
    }
}
