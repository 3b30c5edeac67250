//! Why an edit changes nothing: what still wins.

use std::collections::HashSet;
use std::sync::Arc;

use indexmap::IndexMap;

use super::{NodePair, Question};
use crate::fleet::{Cx, Fleet, NodeId};
use crate::insight::explain::Explanation;
use crate::insight::leaves::{Difference, differences};
use crate::value::trace::Trace;
use crate::value::{KeyPath, Map, Origin, Source, Text};

/// The reason is looked for on this many of the nodes that the edit could reach, spread evenly.
const MAX_NODES_ASKED: usize = 256;

/// An edit that changes no value, because another definition wins.
#[derive(Clone, Debug)]
pub struct IdleEdit {
    pub path: KeyPath,
    /// The definition that was edited, added or removed.
    pub at: Origin,
    /// What gives the value all the same, and a node on which it does.
    pub winner: Origin,
    pub node: Text,
}

/// The edits on the reached nodes, sorted by place. The caller knows that no value changes.
pub fn edits(question: Question, reached: &[NodePair]) -> Vec<IdleEdit> {
    let step = reached.len().div_ceil(MAX_NODES_ASKED).max(1);
    let mut edits = Vec::new();
    let mut seen = HashSet::new();
    for pair in reached.iter().step_by(step) {
        for edit in edits_on_node(question, *pair) {
            if seen.insert((edit.path.clone(), edit.at, edit.winner)) {
                edits.push(edit);
            }
        }
    }
    edits.sort_by_cached_key(|edit| (edit.at.sort_key(), edit.path.clone()));
    edits
}

/// Compares each of a node's layers with what it was.
fn edits_on_node(question: Question, pair: NodePair) -> Vec<IdleEdit> {
    let Some((data, new_trace)) = traced(question.new, pair.new) else { return Vec::new() };
    let Some((_, old_trace)) = traced(question.old, pair.old) else { return Vec::new() };
    let old_files = data_by_source(&old_trace);
    let new_files = data_by_source(&new_trace);
    let removed_files = old_files.keys().filter(|file| !new_files.contains_key(*file));
    let empty = Arc::default();

    let mut edits = Vec::new();
    for file in new_files.keys().chain(removed_files) {
        let old = old_files.get(file).copied().unwrap_or(&empty);
        let new = new_files.get(file).copied().unwrap_or(&empty);
        for Difference { path, left, right } in differences(old, new) {
            if question.keys.passes(&path)
                && let Some(edited) = right.or(left)
                && let Some(winner) = winner_at(&path, &data, &new_trace)
            {
                let node = question.new.nodes().name(pair.new).clone();
                edits.push(IdleEdit { path, at: edited.origin, winner, node });
            }
        }
    }
    edits
}

/// The place that gives the value. Where a dictionary was replaced whole, it is that of the key
/// above.
fn winner_at(path: &KeyPath, data: &Map, trace: &Trace) -> Option<Origin> {
    let mut paths = std::iter::successors(Some(path.clone()), KeyPath::parent);
    paths.find_map(|path| Explanation::of(data, trace, &path).winners().next())
}

fn traced(fleet: &dyn Fleet, node: NodeId) -> Option<(Arc<Map>, Trace)> {
    let (data, trace) = Cx::default().traced(|cx| fleet.resolve(node, cx));
    Some((data.ok()?, trace))
}

/// The data of each source's strongest layer.
fn data_by_source(trace: &Trace) -> IndexMap<Source, &Arc<Map>> {
    trace.layers().rev().filter_map(|layer| Some((layer.source, layer.data()?))).collect()
}
