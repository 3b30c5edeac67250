//! Selecting hosts: by a pattern, by `--limit`, and within the chosen plays.

use std::cmp::Reverse;

use super::PatternResult;
use super::focus::Focus;
use crate::ansible::inventory::pattern;
use crate::ansible::inventory::{GroupId, Inventory};
use crate::ansible::model::Model;
use crate::ansible::playbook::Playbook;
use crate::diagnostic::Diagnostic;
use crate::fleet::{Cx, NodeId, Selection};
use crate::parallel::{self, ParallelIterator};

/// How many groups are considered for the example of a pattern.
const MAX_EXAMPLE_GROUPS: usize = 200;

/// Returns the hosts that a pattern selects. With a playbook, those are only hosts of its chosen
/// plays, in the order of the plays.
pub fn select(model: &Model, pattern: &str, cx: &mut Cx) -> PatternResult<Selection> {
    let inventory = model.inventory();
    let config = model.project().config();
    let terms = pattern::split(pattern, config.version);
    if pattern::has_unclosed_bracket(pattern)
        && !terms.iter().any(|term| inventory.nodes().id(term.text).is_some())
    {
        cx.warn(Diagnostic::new("a [ in the pattern is never closed"));
    }
    let mut selection = pattern::select_as_configured(inventory, &terms, config)?;
    if let Some(focus) = Focus::of(model.project().options()) {
        // A host whose walk fails stays, so that asking about it tells why.
        let reached = parallel::over(&selection.nodes)
            .filter(|node| focus.reaches(model, **node).unwrap_or(true));
        selection.nodes = reached.copied().collect();
        if selection.nodes.is_empty() && matches!(pattern, "" | "all") {
            cx.warn(Diagnostic::new(format!("{} runs on no host", focus.noun())));
        }
    } else if let Some(playbook) = model.playbook() {
        // Here `all` takes in the implicit localhost too, if a play targets it.
        let mut is_selected = vec![matches!(pattern, "" | "all"); inventory.nodes().len()];
        for node in &selection.nodes {
            is_selected[node.index()] = true;
        }
        selection.nodes =
            playbook.hosts().iter().copied().filter(|node| is_selected[node.index()]).collect();
    }
    Ok(selection)
}

/// Returns the listed hosts, and the implicit localhost if a chosen play targets it.
pub fn everyone(model: &Model) -> Vec<NodeId> {
    let inventory = model.inventory();
    let targeted = model.playbook().into_iter().flat_map(Playbook::hosts).copied();
    inventory.listed_hosts().chain(targeted.filter(|node| inventory.is_implicit(*node))).collect()
}

/// Returns a pattern that narrows the largest group: by another group if one overlaps it, and else
/// by one of its hosts.
pub fn example(inventory: &Inventory) -> String {
    let mut groups: Vec<_> = inventory
        .groups()
        .filter(|(id, _)| ![GroupId::ALL, GroupId::UNGROUPED].contains(id))
        .filter(|(_, group)| !group.hosts.is_empty())
        .take(MAX_EXAMPLE_GROUPS)
        .collect();
    groups.sort_by_key(|(_, group)| Reverse(group.hosts.len()));
    let Some(((_, largest), others)) = groups.split_first() else { return "all".to_owned() };
    for (id, other) in others {
        let is_in_other = |node: &NodeId| inventory.host(*node).groups.contains(id);
        if largest.hosts.iter().any(is_in_other) && !largest.hosts.iter().all(is_in_other) {
            return format!("{}:&{}", largest.name, other.name);
        }
    }
    format!("{}:!{}", largest.name, inventory.host_name(largest.hosts[0]))
}
