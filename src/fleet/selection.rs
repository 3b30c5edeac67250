//! What a pattern targets.

use std::ops::Range;

use super::NodeId;
use crate::diagnostic::Diagnostic;

#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub nodes: Vec<NodeId>,
    /// Nodes for which the answer hangs on a fact that nobody supplied. They are not in `nodes`.
    pub undecided: Vec<NodeId>,
    /// In the order in which the system applies them.
    pub terms: Vec<Term>,
}

/// One part of a pattern, which the explorer colours and counts.
#[derive(Clone, Debug)]
pub struct Term {
    /// As written, with its operator: `&prod`.
    pub text: String,
    /// The bytes of the pattern that name something, without the operator: `prod`.
    pub name: Range<usize>,
    /// How many nodes are left after this term (Ansible), or how many it matches (the others).
    pub count: usize,
    /// The term names nothing at all, which is probably a slip.
    pub matches_nothing: bool,
}

#[derive(Clone, Debug)]
pub struct PatternError {
    /// For an unfinished pattern, what is awaited: "waiting for )".
    pub message: String,
    /// The byte of the pattern at fault.
    pub at: usize,
}

impl PatternError {
    pub fn in_pattern(self, pattern: &str) -> Diagnostic {
        Diagnostic::new(format!("in the pattern {pattern}: {}", self.message))
    }
}
