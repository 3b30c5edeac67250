//! The notes on stderr that a step sees another value than the one that was printed. They are no
//! part of the answer: what cannot be known about the steps changes no exit code.

use std::io::IsTerminal;

use super::report;
use crate::diagnostic::Diagnostic;
use crate::fleet::steps::Steps;
use crate::fleet::{Cx, NodeId};
use crate::format::write::text::{inline_up_to, some_of};
use crate::insight::readings::{self, OtherView};
use crate::open::Opened;
use crate::value::OrderedSet;

/// In a fleet, the steps of no more nodes than this are looked at, so that the answer stays quick.
const MAX_NODES_ASKED: usize = 16;
const MAX_NOTES: usize = 3;
const MAX_KEYS_NAMED: usize = 6;
/// A value is cut near this length.
const MAX_VALUE: usize = 80;

/// Notes each other value that a step on one of the nodes sees for the key.
pub fn note_for_key(opened: &Opened, nodes: &[NodeId], key: &str) {
    let fleet = &*opened.fleet;
    let secrets = opened.secrets();
    let cx = &mut Cx::default();
    let mut found: Vec<(NodeId, OtherView)> = Vec::new();
    for node in sample(opened, nodes) {
        let Ok(own) = fleet.lookup(node, key, cx) else { continue };
        let views = readings::of_key(fleet, node, &own.path, own.value.as_ref(), cx);
        for view in views.unwrap_or_default() {
            let place = |view: &OtherView| view.value.as_ref().map(|value| value.origin);
            if !found.iter().any(|(_, it)| it.scope == view.scope && place(it) == place(&view)) {
                found.push((node, view));
            }
        }
    }
    for (index, (node, view)) in found.iter().enumerate().take(MAX_NOTES) {
        let name = fleet.nodes().name(*node);
        let value = view.value.as_ref().map(|value| inline_up_to(value, secrets, MAX_VALUE));
        let value = value.unwrap_or_else(|| "undefined".to_owned());
        let at = view.value.as_ref().map_or(view.step.at, |value| value.origin);
        let mut note = Diagnostic::at(at, format!("in {}, {key} is {value} on {name}", view.scope));
        if index + 1 == MAX_NOTES && found.len() > MAX_NOTES {
            note = note.with_help(format!("`whowins explain {name} {key}` lists more"));
        }
        report::note(&note);
    }
}

/// Notes the keys of the nodes' data for which a step sees another value.
pub fn note_for_data(opened: &Opened, nodes: &[NodeId]) {
    let fleet = &*opened.fleet;
    let cx = &mut Cx::default();
    let mut keys = OrderedSet::default();
    let mut first = None;
    for node in sample(opened, nodes) {
        let Ok(data) = fleet.resolve(node, cx) else { continue };
        for view in readings::of_data(fleet, node, &data, cx).unwrap_or_default() {
            keys.insert(view.path.to_string());
            first.get_or_insert((node, view));
        }
    }
    let (Some((node, view)), Some(steps)) = (first, fleet.steps()) else { return };
    let name = fleet.nodes().name(node);
    let at = view.value.as_ref().map_or(view.step.at, |value| value.origin);
    let keys = some_of(keys.iter(), MAX_KEYS_NAMED);
    let note = Diagnostic::new(format!("some {} see another value for {keys}", steps.noun()));
    report::note(&note.with_help(format!(
        "{at} wins in {}; `whowins explain {name} {}` says more",
        view.scope, view.path
    )));
}

/// Some of the nodes, spread evenly, or none if their steps are not to be looked at.
fn sample(opened: &Opened, nodes: &[NodeId]) -> Vec<NodeId> {
    // A note is no reason to run the project's commands, which a step's lookups may do.
    let steps = opened.fleet.steps().filter(|_| !opened.options.has("allow-exec"));
    // A person has the answer already and reads on, but a script would wait for the note.
    let is_worth_it = |steps: &dyn Steps| {
        (std::io::stderr().is_terminal() || steps.is_quick_to_follow()) && steps.has_code()
    };
    if !steps.is_some_and(|steps| steps.lists_steps() && is_worth_it(steps)) {
        return Vec::new();
    }
    nodes.iter().copied().step_by(nodes.len().div_ceil(MAX_NODES_ASKED).max(1)).collect()
}
