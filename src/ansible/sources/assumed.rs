//! Hosts and groups that no source states: made-up hosts, and the groups of `.whowins.toml`.

use crate::ansible::inventory::{InventoryBuilder, MADE_UP_SOURCE};
use crate::ansible::vars_dir::VarsDir;
use crate::diagnostic::Result;
use crate::fleet::{Assumptions, SourceState, SourceStatus};
use crate::format::write::text::counted;
use crate::project::Snapshot;
use crate::value::Source;

/// Adds the host `any-GROUP` for each group that has `group_vars` and no host.
pub fn make_up_hosts<'a>(
    inventory: &mut InventoryBuilder,
    group_vars: impl Iterator<Item = &'a VarsDir>,
    files: &Snapshot,
) -> Result<SourceStatus> {
    let source = Source::named(MADE_UP_SOURCE);
    let hosts_before = inventory.nodes().len();
    inventory.start_source(source);
    let mut names: Vec<String> = group_vars.flat_map(|directory| directory.names(files)).collect();
    names.retain(|name| name != "all");
    // The variables of `all` need a host too.
    if hosts_before == 0 && names.is_empty() {
        inventory.add_host("any-host", None, source.whole())?;
    }
    names.retain(|name| {
        inventory.group_id(name).is_none_or(|group| inventory.members(group).is_empty())
    });
    for name in names {
        let group = inventory.add_group(&name);
        let node = inventory.add_host(&format!("any-{name}"), None, source.whole())?;
        inventory.add_member(group, node);
    }
    let hosts = counted(inventory.nodes().len() - hosts_before, "made-up host");
    let detail = format!("{hosts}, one for each group that has none");
    Ok(SourceStatus::new(MADE_UP_SOURCE, detail, SourceState::Assumed { offer: None }))
}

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
