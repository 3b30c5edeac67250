//! The groups that no source states, and that `.whowins.toml` gives to hosts by their names.

use crate::ansible::inventory::InventoryBuilder;
use crate::fleet::{Assumptions, SourceState, SourceStatus};
use crate::format::write::text::counted;

/// Puts hosts into the groups that `.whowins.toml` gives them, as `group_by` would. Returns a
/// status if that file gives any host a group or a fact.
pub fn join_groups(
    inventory: &mut InventoryBuilder,
    assumptions: &Assumptions,
) -> Option<SourceStatus> {
    if assumptions.is_empty() {
        return None;
    }
    let mut hosts = 0;
    let mut first_origin = None;
    for node in inventory.listed_hosts() {
        let assumed = assumptions.of(inventory.host_name(node));
        for (name, _) in assumed.groups.iter().filter(|(name, _)| !name.is_empty()) {
            let group = inventory.add_group(name);
            inventory.add_member(group, node);
        }
        let of_group = assumed.groups.first().map(|(_, at)| *at);
        if let Some(at) = of_group.or(assumed.facts.first().map(|(_, fact)| fact.origin)) {
            hosts += 1;
            first_origin.get_or_insert(at);
        }
    }
    let at = first_origin?;
    let detail = format!("groups or facts for {}", counted(hosts, "host"));
    let state = SourceState::Assumed { offer: None };
    Some(SourceStatus {
        origin: Some(at),
        ..SourceStatus::new(at.source.to_string(), detail, state)
    })
}
