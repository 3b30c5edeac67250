//! Telling the trace which layers made a host's variables, and what was assumed on the way.

use std::collections::HashSet;

use super::Variables;
use super::fold::FoldedLayer;
use super::position::{self, Owner};
use crate::ansible::config::HashBehaviour;
use crate::ansible::inventory::GroupId;
use crate::ansible::project::AnsibleProject;
use crate::fleet::NodeId;
use crate::value::Origin;
use crate::value::trace::{Content, Layer, Note, Trace, stage};

/// What follows for dictionaries from having no `ansible.cfg`.
pub struct DefaultBehaviour {
    pub text: String,
    /// The line at which a configuration that is not in force says that they merge.
    pub contradicted_at: Option<Origin>,
}

/// Adds the layers, which come weakest first, and the notes about them to the trace.
pub fn report(variables: &Variables, node: NodeId, layers: Vec<FoldedLayer>, trace: &mut Trace) {
    add_layers(variables, node, layers, trace);
    let config = variables.project.config();
    if config.hash_behaviour.value == HashBehaviour::Merge {
        let text = "hash_behaviour is merge: dictionaries merge in depth, lists do not".to_owned();
        trace.note_all(Note::Remark { text, at: config.hash_behaviour.at });
    }
    note_assumptions(variables, node, trace);
    if config.assumes_hash_behaviour() {
        note_replaced_dictionaries(&variables.project, trace);
    }
}

fn add_layers(variables: &Variables, node: NodeId, layers: Vec<FoldedLayer>, trace: &mut Trace) {
    let inventory = variables.inventory.clone();
    let mut seen = foldhash::HashSet::default();
    let mut positions = Vec::new();
    for FoldedLayer { position, source, content } in layers.into_iter().rev() {
        // A file that applies twice is listed once, at its stronger place. One file can hold
        // several layers, which their first entries tell apart.
        let first_entry = match &content {
            Content::Data(data) => data.first().map(|(key, value)| (key.clone(), value.origin)),
            _ => None,
        };
        if !position.is_inline() && !seen.insert((source, first_entry)) {
            continue;
        }
        let content = match content {
            Content::Data(data) => Content::Data(variables.project.loader().decrypt_values(data)),
            other => other,
        };
        trace.add_weaker(Layer {
            node_group: Some(position.node_group_name(&inventory, node)),
            rank: positions.len(),
            stage: stage((position.tier as u8, position.source_number)),
            is_default: position.tier.is_role_defaults()
                || position.owner == Owner::Group(GroupId::ALL),
            ..Layer::new(position.layer_name(&inventory), source, content)
        });
        positions.push(position);
    }
    trace.set_reason(move |stronger, weaker| {
        position::why(&inventory, &positions, stronger, weaker)
    });
}

/// Adds a note to each key for which a made-up host, an assumed fact or an assumed group matters.
fn note_assumptions(variables: &Variables, node: NodeId, trace: &mut Trace) {
    let inventory = &variables.inventory;
    let name = inventory.host_name(node);
    if inventory.is_made_up(node) {
        let text = format!("{name} is a made-up host, and a real one may be in other groups too");
        trace.note_all(Note::Assumed { text, at: None });
    }
    variables.project.stand_ins().note(trace);
    let assumed = variables.project.facts().assumptions().of(name);
    let usual = variables.project.facts().usual_for(name, variables.project.loader());
    let usual = usual.into_iter().filter_map(|file| file.data()).flat_map(|facts| facts.iter());
    for (key, fact) in usual.chain(&assumed.facts) {
        let text = "this fact is assumed, unless a file of facts has it".to_owned();
        trace.note(key.text().as_ref(), Note::Assumed { text, at: Some(fact.origin) });
    }
    for (group, at) in &assumed.groups {
        if inventory.group_id(group) == Some(GroupId::ALL) {
            continue;
        }
        let layers = trace.layers().filter(|layer| layer.node_group.as_ref() == Some(group));
        let keys: HashSet<_> =
            layers.filter_map(Layer::data).flat_map(|data| data.keys().cloned()).collect();
        for key in keys {
            let text = format!("{name} is assumed to be in {group}");
            trace.note(key.text().as_ref(), Note::Assumed { text, at: Some(*at) });
        }
    }
}

/// Adds a note to each key at which one dictionary meets another, since only there the default of
/// `hash_behaviour` decides.
fn note_replaced_dictionaries(project: &AnsibleProject, trace: &mut Trace) {
    let mut seen = HashSet::new();
    let mut repeated = HashSet::new();
    for (key, value) in trace.layers().filter_map(Layer::data).flat_map(|data| data.iter()) {
        if value.as_map().is_some() && !seen.insert(key) {
            repeated.insert(key.clone());
        }
    }
    for key in repeated {
        let DefaultBehaviour { text, contradicted_at } = default_behaviour(project);
        trace.note(key.text().as_ref(), Note::Assumed { text, at: contradicted_at });
    }
}

pub fn default_behaviour(project: &AnsibleProject) -> DefaultBehaviour {
    let assumed = "no ansible.cfg was found, so a dictionary replaces a weaker one whole";
    let configurations = &project.discovered().configurations;
    match configurations.iter().find(|found| found.merges_at.is_some()) {
        Some(merging) => DefaultBehaviour {
            text: format!("{assumed}; with --ansible-config {} they merge", merging.path.display()),
            contradicted_at: merging.merges_at,
        },
        None => DefaultBehaviour { text: assumed.to_owned(), contradicted_at: None },
    }
}
