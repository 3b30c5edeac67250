//! Made-up hosts, for a project whose inventory is not here.

use indexmap::IndexSet;

use crate::ansible::dialect::as_items;
use crate::ansible::inventory::{InventoryBuilder, MADE_UP_SOURCE};
use crate::ansible::project::AnsibleProject;
use crate::ansible::vars_dir::VarsDir;
use crate::diagnostic::Result;
use crate::fleet::{SourceState, SourceStatus};
use crate::format::write::text::counted;
use crate::value::{Source, Value};

/// Adds the host `any-GROUP` for each group that has no host, and that has `group_vars` or is the
/// target of a play.
pub fn add_hosts<'a>(
    inventory: &mut InventoryBuilder,
    group_vars: impl Iterator<Item = &'a VarsDir>,
    project: &AnsibleProject,
) -> Result<SourceStatus> {
    let source = Source::named(MADE_UP_SOURCE);
    let hosts_before = inventory.nodes().len();
    inventory.start_source(source);
    let with_variables = group_vars.flat_map(|directory| directory.names(project.files()));
    let mut wanted: IndexSet<Vec<String>> = with_variables.map(|name| vec![name]).collect();
    wanted.extend(targets_of_plays(project));
    // The variables and plays of `all` need a host too, and any other one will do.
    let has_all = wanted.shift_remove(&vec!["all".to_owned()]);
    // Ansible has a `localhost` without any inventory, so it is listed only for want of others.
    let has_local = wanted.shift_remove(&vec!["localhost".to_owned()]);
    if hosts_before == 0 && wanted.is_empty() {
        let name = if has_local && !has_all { "localhost" } else { "any-host" };
        inventory.add_host(name, None, source.whole())?;
    }
    wanted.retain(|groups| groups.iter().any(|name| names_nobody(inventory, name)));
    for groups in wanted {
        let node =
            inventory.add_host(&format!("any-{}", groups.join("-")), None, source.whole())?;
        for name in groups {
            let group = inventory.add_group(&name);
            inventory.add_member(group, node);
        }
    }
    let hosts = counted(inventory.nodes().len() - hosts_before, "made-up host");
    let detail = format!("{hosts}, one for each group that has none");
    Ok(SourceStatus::new(MADE_UP_SOURCE, detail, SourceState::Assumed { offer: None }))
}

fn names_nobody(inventory: &InventoryBuilder, name: &str) -> bool {
    match inventory.group_id(name) {
        Some(group) => inventory.members(group).is_empty(),
        None => inventory.listed_host(name).is_none(),
    }
}

/// Lists, for each kind of host that some play targets, the groups that such a host is in.
fn targets_of_plays(project: &AnsibleProject) -> Vec<Vec<String>> {
    let mut targets = Vec::new();
    for path in project.playbooks_to_follow() {
        let Ok(playbook) = project.playbook_document(&path) else { continue };
        for hosts in playbook.contents.children().filter_map(|play| play.get("hosts")) {
            let patterns: Vec<_> = as_items(hosts).iter().filter_map(Value::as_str).collect();
            targets.extend(groups_in(&with_defaults(&patterns.join(","))));
        }
    }
    targets
}

/// Replaces each `{{ }}` by the quoted text with which it ends, which is its default. One without a
/// default becomes `*`, which names no group.
fn with_defaults(pattern: &str) -> String {
    let mut pieces = pattern.split("{{");
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (expression, after) = piece.split_once("}}").unwrap_or((piece, ""));
        let has_default = ["default(", "d(", " else "].iter().any(|word| expression.contains(word));
        let default = expression.rsplit(['\'', '"']).nth(1).filter(|_| has_default);
        plain.extend([default.unwrap_or("*"), after]);
    }
    plain
}

/// Gives `[web, live]` and `[db, live]` for `web:db:&live`.
fn groups_in(pattern: &str) -> Vec<Vec<String>> {
    let terms = || pattern.split([',', ':']).map(str::trim);
    let required = || terms().filter_map(|term| group_name(term.strip_prefix('&')?));
    let with_required = |name| {
        let groups: IndexSet<&str> = [name].into_iter().chain(required()).collect();
        groups.into_iter().map(str::to_owned).collect()
    };
    terms().filter_map(group_name).map(with_required).collect()
}

/// Returns the name in a term such as `web` or `web[0]`, unless it has wildcards or an operator.
fn group_name(term: &str) -> Option<&str> {
    let name = term.split('[').next()?;
    let is_plain = name.starts_with(|first: char| first.is_alphabetic() || first == '_')
        && name.chars().all(|letter| letter.is_alphanumeric() || "_-.".contains(letter));
    is_plain.then_some(name)
}
