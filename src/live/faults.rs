//! The faults that an edit has put into its files.

use std::path::PathBuf;

use crate::diagnostic::Diagnostic;
use crate::fleet::{Cx, Fleet, NodeId};
use crate::project::Snapshot;
use crate::value::Source;

/// The faults in the edited files of a project that still opens: those that the
/// tool passes over, and those at which it stops for this node.
pub fn faults_in(
    fleet: &dyn Fleet,
    files: &Snapshot,
    edited: &[PathBuf],
    node: Option<NodeId>,
) -> Vec<Diagnostic> {
    let mut cx = Cx::default();
    if let Some(node) = node.filter(|_| !edited.is_empty())
        && let Err(error) = fleet.data(node, &mut cx)
    {
        cx.gap(error);
    }
    let sources: Vec<Source> = edited.iter().map(|path| files.source(path)).collect();
    let is_in_edited =
        |gap: &Diagnostic| gap.origin.is_some_and(|origin| sources.contains(&origin.source));
    let met = cx.gaps.into_iter().filter(|gap| gap.is_failure() && is_in_edited(gap));
    met.chain(edited.iter().filter_map(|path| fleet.fault_in(path))).collect()
}
