//! The states that a minion runs, and the files that they write.
//!
//! For one minion, `top` picks the state files, and `gather` renders them and follows their
//! includes. `high` applies `extend` and `exclude`, `state` unfolds `names`, `links` resolves the
//! requisites, and `order` sorts. `highstate` holds the result, from which `steps`, `files` and
//! `formulas` answer. `losers` explains a formula's values.

mod files;
mod formulas;
mod gather;
mod high;
mod highstate;
mod lines;
mod links;
mod losers;
mod order;
mod requisite;
mod run;
mod sls;
mod state;
mod steps;
mod top;
mod tree;

use std::sync::OnceLock;

pub use requisite::is_requisite;
use tree::StateTree;

use super::fleet::{MadeUpStateTop, SaltFleet};
use super::master::{PillarRoot, StateRoots};
use crate::value::traced_text::Detail;

/// A project's states. Nothing of them is read until a question needs it.
pub struct States {
    /// The roots that `--state-root` adds.
    added_roots: Vec<PillarRoot>,
    roots: OnceLock<StateRoots>,
    plain: OnceLock<StateTree>,
    /// The same tree, rendered so that values know the lines that won for them.
    traced: OnceLock<StateTree>,
}

impl States {
    pub fn new(added_roots: Vec<PillarRoot>) -> Self {
        Self {
            added_roots,
            roots: OnceLock::new(),
            plain: OnceLock::new(),
            traced: OnceLock::new(),
        }
    }
}

impl SaltFleet {
    pub(super) fn state_roots(&self) -> &StateRoots {
        self.states.roots.get_or_init(|| {
            let mut found = self.master.state_roots(&self.states.added_roots, &self.roots);
            if let Some(MadeUpStateTop { top, directory }) = self.made_up.states.clone() {
                found.made_up_top = Some(top);
                if found.roots.is_empty() {
                    found.roots.push(PillarRoot::new("base", directory));
                }
            }
            found
        })
    }

    fn state_tree(&self, detail: Detail) -> &StateTree {
        let tree = match detail {
            Detail::Text => &self.states.plain,
            Detail::Sources => &self.states.traced,
        };
        tree.get_or_init(|| StateTree::new(&self.master, self.state_roots(), detail))
    }
}
