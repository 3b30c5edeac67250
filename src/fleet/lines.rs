//! A capability: which nodes come to one line of the project's code, and what they get there. An
//! editor asks such questions, many in a row, so a fleet keeps what they have in common.
//!
//! A node for which something fails or is not known is left out, with a gap in `cx`. An error says
//! that the question was cancelled.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::{Cx, NodeId};
use crate::diagnostic::{Diagnostic, Result};
use crate::parallel::{self, ParallelIterator};
use crate::source::Position;
use crate::value::{KeyPath, Map, Source, Value};

/// How many nodes are one task of the pool, at most.
const MAX_CHUNK: usize = 64;

pub trait Lines: Sync {
    /// The nodes whose steps come to this point: they run its code, or render its template.
    fn nodes_at(&self, point: Point, cx: &mut Cx) -> Result<Vec<NodeId>>;

    /// The values that the code at this point gets for a key. A node may have several. There are
    /// none where no step comes to the point, as in a file of the nodes' data.
    fn values_at(&self, point: Point, key: &KeyPath, cx: &mut Cx) -> Result<Vec<Seen>>;

    /// All that the code at this point could read on some of its nodes, as it is written. It is
    /// `None` if that is the nodes' data.
    fn variables_at(&self, _point: Point, _nodes: &[NodeId]) -> Option<Vec<Arc<Map>>> {
        None
    }

    /// The values, as they are written, that any step has for a top-level key. A node may be left
    /// out if its steps all have what its data has. `is_in_data` says that only nodes whose data has
    /// the key are asked about.
    fn values_in_steps(&self, _key: &str, _is_in_data: bool, _cx: &mut Cx) -> Result<Vec<Seen>> {
        Ok(Vec::new())
    }

    /// Whether a value of `Fleet::data` or `values_in_steps` is yet to be computed when it is read.
    fn is_template(&self, _written: &Value) -> bool {
        false
    }

    /// A template that gives a top-level key, if the tool itself may supply that key.
    fn built_in(&self, _key: &str) -> Option<Value> {
        None
    }

    /// What the node's steps make of such a template, which is the value of a top-level key.
    fn computed(&self, _: NodeId, _key: &str, written: &Value, _: &mut Cx) -> Result<Vec<Value>> {
        Ok(vec![written.clone()])
    }

    /// The layers that steps take from this file, and that are no part of the nodes' data.
    fn layers_in(&self, _file: Source, _cx: &mut Cx) -> Result<Vec<HeldLayer>> {
        Ok(Vec::new())
    }

    /// Whether a file is plain YAML whose values the code takes as its own, as a formula does.
    fn has_own_values_in(&self, _path: &Path) -> bool {
        false
    }

    /// Why the tool cannot read this file, whichever node it is for. Finding that out must be cheap.
    fn syntax_fault(&self, path: &Path) -> Option<Diagnostic>;

    /// The keys that the node's roles, classes or formulas take, with the values that they have.
    fn keys_taken(&self, node: NodeId) -> Map;
}

/// A position in one of the project's files.
#[derive(Clone, Copy, Debug)]
pub struct Point {
    pub file: Source,
    pub position: Position,
}

/// One value of a key, and nodes that have it.
#[derive(Clone, Debug)]
pub struct Seen {
    /// Its origin is the line that wins. It is `None` where the key is undefined.
    pub value: Option<Value>,
    pub nodes: Vec<NodeId>,
}

/// What one file sets, and nodes that get that.
#[derive(Clone)]
pub struct HeldLayer {
    pub data: Arc<Map>,
    pub nodes: Vec<NodeId>,
    /// What the layer is merged into, where that is not the node's data: a formula's values.
    pub merged: Option<Arc<Map>>,
}

/// Does `work` for each item, in parallel. An item at which it fails is left out, with a gap.
pub fn on_each<'a, I: Sync, T: Send>(
    items: &'a [I],
    cx: &mut Cx,
    work: impl Fn(&'a I, &mut Cx) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let outer = &*cx;
    let is_cancelled = || outer.progress.is_cancelled.load(Relaxed);
    let on_chunk = |items: &'a [I]| {
        let mut cx = outer.sibling();
        let mut results = Vec::with_capacity(items.len());
        for item in items.iter().take_while(|_| !is_cancelled()) {
            match work(item, &mut cx) {
                Ok(result) => results.push(result),
                Err(error) => cx.gap(error),
            }
        }
        (results, cx)
    };
    let chunks: Vec<_> = match items {
        [] | [_] => vec![on_chunk(items)],
        _ => {
            let size = items.len().div_ceil(MAX_CHUNK).min(MAX_CHUNK);
            parallel::chunks(items, size).map(on_chunk).collect()
        }
    };
    if is_cancelled() {
        return Err(Diagnostic::new("cancelled"));
    }
    let mut all = Vec::with_capacity(items.len());
    for (results, of_chunk) in chunks {
        all.extend(results);
        cx.absorb(&of_chunk);
    }
    Ok(all)
}
