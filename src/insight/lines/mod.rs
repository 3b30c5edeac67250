//! The questions that an editor asks about a key where it stands: which values does this very use
//! get across the fleet, and on how many nodes does this definition win?

mod completion;
mod contest;
mod data;
mod holders;
mod rendering;
mod subject;
mod values;

use std::path::Path;
use std::sync::OnceLock;

pub use completion::Completions;
pub use contest::Contest;
pub use subject::{Role, Subject};
pub use values::{DistinctValue, Values};

use crate::diagnostic::Diagnostic;
use crate::fleet::{Cx, Fleet, NodeId};
use crate::open::Opened;
use crate::project::{Memo, Snapshot};
use crate::value::Source;

/// Answers for one opening of a project, and keeps what the answers have in common. With that, a
/// question about 10,000 nodes takes a lookup for each.
///
/// No thread waits for another's work here, since that one may be cancelled or have a low priority.
/// Two may do the same work instead.
pub struct Inspector {
    pub opened: Opened,
    pub files: Snapshot,
    /// Every node that reads the project's files.
    pub nodes: Vec<NodeId>,
    /// What opening the project has missed.
    gaps: Vec<Diagnostic>,
    data: Memo<NodeId, data::KeptData>,
    layers: OnceLock<holders::LayersBySource>,
    holders: Memo<Source, holders::Holders>,
}

impl Inspector {
    /// `cx` is that of the opening.
    pub fn new(files: Snapshot, opened: Opened, mut cx: Cx) -> Self {
        Self {
            nodes: opened.fleet.everyone(&mut cx).unwrap_or_default(),
            opened,
            files,
            gaps: cx.gaps.into_iter().collect(),
            data: Memo::default(),
            layers: OnceLock::new(),
            holders: Memo::default(),
        }
    }

    pub fn fleet(&self) -> &dyn Fleet {
        &*self.opened.fleet
    }

    /// Why an answer that was found with `cx` may be incomplete, without what the project expects.
    pub fn gaps<'a>(&'a self, cx: &'a Cx) -> impl Iterator<Item = &'a Diagnostic> {
        self.gaps.iter().chain(&cx.gaps).filter(|gap| !self.opened.expects(gap))
    }

    /// The faults of a file that show without asking about any node.
    pub fn syntax_faults(&self, path: &Path) -> Vec<Diagnostic> {
        let mut faults = Vec::from_iter(self.fleet().lines().and_then(|it| it.syntax_fault(path)));
        if faults.is_empty() {
            faults.clone_from(&self.references_in(path).faults);
        }
        faults
    }
}

/// Sorts the nodes into the order of the fleet, and keeps each once.
fn settle(nodes: &mut Vec<NodeId>) {
    nodes.sort_unstable();
    nodes.dedup();
}
