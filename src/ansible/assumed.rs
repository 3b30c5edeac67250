//! What an answer rests on that the project does not state: adding it, and saying so.

use std::collections::HashSet;

use super::fleet::AnsibleFleet;
use super::inventory::{GroupId, Inventory};
use super::loader::Secrecy;
use super::vars_dir::VarsDir;
use crate::diagnostic::Result;
use crate::fleet::{Assumptions, NodeId, SourceState, SourceStatus};
use crate::format::write::text::counted;
use crate::project::Snapshot;
use crate::value::trace::{Note, Trace};
use crate::value::{Origin, Source};

const MADE_UP: &str = "--made-up-hosts";

/// Adds the host `any-GROUP` for each group that has variables here and no host.
pub fn make_up_hosts<'a>(
    inventory: &mut Inventory,
    directories: impl Iterator<Item = &'a VarsDir>,
    files: &Snapshot,
) -> Result<SourceStatus> {
    let (source, before) = (Source::named(MADE_UP), inventory.nodes.len());
    inventory.reading = (source, Secrecy::Public);
    let mut names: Vec<String> = directories.flat_map(|directory| directory.names(files)).collect();
    if before == 0 && names.iter().all(|name| name == "all") {
        inventory.add_host("any-host", None, source.whole())?;
    }
    names.retain(|name| {
        name != "all"
            && inventory.group_id(name).is_none_or(|group| inventory.members(group).is_empty())
    });
    for name in names {
        let (group, node) = (
            inventory.add_group(&name),
            inventory.add_host(&format!("any-{name}"), None, source.whole())?,
        );
        inventory.add_member(group, node);
    }
    let detail = format!(
        "{}, one for each group that has none",
        counted(inventory.nodes.len() - before, "made-up host")
    );
    Ok(SourceStatus::new(MADE_UP, detail, SourceState::Assumed { offer: None }))
}

/// Puts hosts into the groups that `.whowins.toml` gives them, as `group_by` would.
pub fn join_groups(
    inventory: &mut Inventory,
    assumptions: &Assumptions,
) -> Result<Option<SourceStatus>> {
    let (mut hosts, mut origin) = (0, None);
    for node in inventory.listed_hosts().filter(|_| !assumptions.is_empty()) {
        let assumed = assumptions.of(inventory.nodes.name(node));
        for (name, _) in assumed.groups.iter().filter(|(name, _)| !name.is_empty()) {
            let group = inventory.add_group(name);
            inventory.add_member(group, node);
        }
        let at = assumed
            .groups
            .iter()
            .map(|(_, at)| *at)
            .chain(assumed.facts.values().map(|fact| fact.origin))
            .next();
        hosts += usize::from(at.is_some());
        origin = origin.or(at);
    }
    Ok(origin.map(|at| {
        let detail = format!("groups or facts for {}", counted(hosts, "host"));
        SourceStatus {
            origin,
            ..SourceStatus::new(at.source.to_string(), detail, SourceState::Assumed { offer: None })
        }
    }))
}

impl AnsibleFleet {
    pub fn is_made_up(&self, node: NodeId) -> bool {
        self.options.has("made-up-hosts")
            && self.inventory.host(node).source == Source::named(MADE_UP)
    }

    /// Adds a note to each key for which an assumption matters.
    pub fn note_assumptions(&self, node: NodeId, trace: &mut Trace) {
        let name = self.inventory.nodes.name(node);
        if self.is_made_up(node) {
            trace.note_all(Note::Assumed {
                text: format!("{name} is a made-up host, in this one group"),
                at: None,
            });
        }
        let assumed = self.facts.assumptions.of(name);
        for (key, fact) in &assumed.facts {
            let text = "this fact is assumed, unless a file of facts has it".to_owned();
            trace.note(key.text().as_ref(), Note::Assumed { text, at: Some(fact.origin) });
        }
        for (group, at) in assumed
            .groups
            .iter()
            .filter(|(group, _)| self.inventory.group_id(group) != Some(GroupId::ALL))
        {
            let layers = trace.layers().filter(|layer| layer.node_group.as_ref() == Some(group));
            let keys: HashSet<_> = layers
                .filter_map(|layer| layer.data())
                .flat_map(|data| data.keys().cloned())
                .collect();
            for key in keys {
                let text = format!("{name} is assumed to be in {group}");
                trace.note(key.text().as_ref(), Note::Assumed { text, at: Some(*at) });
            }
        }
        if self.config.file.is_none() && self.config.hash_behaviour.at.is_none() {
            self.note_replaced_dictionaries(trace);
        }
    }

    /// The default decides only where one dictionary meets another.
    fn note_replaced_dictionaries(&self, trace: &mut Trace) {
        let entries = trace.layers().filter_map(|layer| layer.data()).flat_map(|data| data.iter());
        let mut seen = HashSet::new();
        let again = entries.filter(|(key, value)| value.as_map().is_some() && !seen.insert(*key));
        let keys: HashSet<_> = again.map(|(key, _)| key.clone()).collect();
        for key in keys {
            let (text, at) = self.default_behaviour();
            trace.note(key.text().as_ref(), Note::Assumed { text, at });
        }
    }

    /// What having no configuration means, and where the server's own seems to say otherwise.
    pub fn default_behaviour(&self) -> (String, Option<Origin>) {
        let assumed = "no ansible.cfg was found, so a dictionary replaces a weaker one whole";
        match self
            .surroundings()
            .configurations
            .iter()
            .find_map(|found| Some((&found.path, found.merges_at?)))
        {
            Some((path, at)) => (
                format!("{assumed}; with --ansible-config {} they merge", path.display()),
                Some(at),
            ),
            None => (assumed.to_owned(), None),
        }
    }
}
