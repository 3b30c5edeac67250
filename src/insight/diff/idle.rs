//! Why an edit changes nothing: what still wins.

use std::sync::Arc;

use indexmap::IndexMap;

use super::{NodePair, Question};
use crate::fleet::{Cx, Fleet, NodeId};
use crate::insight::explain::Explanation;
use crate::insight::leaves::differences;
use crate::value::trace::Trace;
use crate::value::{KeyPath, Map, Origin, Source, Text};

/// The reason is looked for on this many of the nodes that the edit could reach, spread evenly.
const MAX_NODES_ASKED: usize = 256;

#[derive(Clone, Debug)]
pub struct IdleEdit {
    pub path: KeyPath,
    /// The definition that was edited, added or removed.
    pub at: Origin,
    /// What gives the value all the same, and a node on which it does.
    pub winner: Origin,
    pub node: Text,
}

pub fn edits(question: Question, reached: &[NodePair]) -> Vec<IdleEdit> {
    let mut found: IndexMap<(KeyPath, Origin, Origin), Text> = IndexMap::new();
    for pair in reached.iter().step_by(reached.len().div_ceil(MAX_NODES_ASKED).max(1)) {
        let Some(((data, after), (_, before))) =
            traced(question.new, pair.new).zip(traced(question.old, pair.old))
        else {
            continue;
        };
        let (old_files, new_files, empty) = (files(&before), files(&after), Arc::default());
        for file in
            new_files.keys().chain(old_files.keys().filter(|file| !new_files.contains_key(*file)))
        {
            let [old, new] =
                [&old_files, &new_files].map(|files| files.get(file).copied().unwrap_or(&empty));
            for edit in
                differences(old, new).into_iter().filter(|edit| question.keys.passes(&edit.path))
            {
                // Where a dictionary was replaced whole, the winner is that of the key above.
                let mut paths = std::iter::successors(Some(edit.path.clone()), KeyPath::parent);
                let winner =
                    paths.find_map(|path| Explanation::of(&data, &after, &path).winners().next());
                if let Some((edited, winner)) = edit.right.or(edit.left).zip(winner) {
                    let node = question.new.nodes().name(pair.new);
                    found.entry((edit.path, edited.origin, winner)).or_insert_with(|| node.clone());
                }
            }
        }
    }
    let edits =
        found.into_iter().map(|((path, at, winner), node)| IdleEdit { path, at, winner, node });
    let mut edits: Vec<IdleEdit> = edits.collect();
    edits.sort_by_cached_key(|edit| (edit.at.sort_key(), edit.path.clone()));
    edits
}

fn traced(fleet: &dyn Fleet, node: NodeId) -> Option<(Arc<Map>, Trace)> {
    let (data, trace) = Cx::default().traced(|cx| fleet.resolve(node, cx));
    Some((data.ok()?, trace))
}

/// The strongest layer of each source.
fn files(trace: &Trace) -> IndexMap<Source, &Arc<Map>> {
    trace.layers().rev().filter_map(|layer| Some((layer.source, layer.data()?))).collect()
}
