//! Rules, and what they find.

use std::ops::Range;

use crate::fleet::NodeId;
use crate::value::{Origin, Source};

/// A rule of `check`. Two systems may each have a rule of the same id, with a text of its own.
#[derive(Debug)]
pub struct Rule {
    pub id: &'static str,
    pub severity: Severity,
    pub needs: Needs,
    /// Markdown, for `check --explain` and the manual. The first line says what the rule finds;
    /// then come why that matters, an example, the fix, and what it leaves alone. A test requires
    /// a full stop after the first line, and an example that is indented by four spaces.
    pub text: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    /// Harmless clutter.
    Note,
    /// Very probably wrong.
    Warning,
    /// Certainly wrong.
    Error,
}

/// How much of the fleet a rule must know.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Needs {
    /// What the rule finds is a mistake whichever other nodes there are.
    AnyNodes,
    /// One more node could prove a finding wrong, so the rule is silent unless all are known.
    WholeFleet,
}

/// One mistake that a rule found. Its texts must never hold a secret.
#[derive(Clone, Debug)]
pub struct Finding {
    pub rule: &'static Rule,
    pub at: Origin,
    /// Tells this finding from the rule's other findings in the file, and stays the same when lines
    /// move. It is usually the path of the key that the finding is about.
    pub key: String,
    pub problem: String,
    pub fix: Option<String>,
    /// The second place, which `problem` names.
    pub other: Option<Origin>,
    pub nodes: Vec<NodeId>,
    /// The bytes of the file that it is about, where those are known.
    pub bytes: Option<Range<usize>>,
    /// Its severity, if that is less than its rule's. One that the project has set still counts.
    pub lowered_to: Option<Severity>,
    /// The file that is missing, which the project may expect.
    pub lacking: Option<Source>,
}

impl Rule {
    pub fn summary(&self) -> &'static str {
        self.text.lines().next().unwrap_or_default()
    }

    /// Makes a finding of this rule. One about a whole file is put at its first line.
    pub fn finding(
        &'static self,
        at: Origin,
        key: impl ToString,
        problem: impl Into<String>,
    ) -> Finding {
        let at = Origin { line: at.line.max(1), ..at };
        Finding {
            rule: self,
            at,
            key: key.to_string(),
            problem: problem.into(),
            fix: None,
            other: None,
            nodes: vec![],
            bytes: None,
            lowered_to: None,
            lacking: None,
        }
    }
}

impl Finding {
    pub fn with_fix(self, fix: impl Into<String>) -> Self {
        Self { fix: Some(fix.into()), ..self }
    }

    /// Names the second place that takes part.
    pub fn against(self, other: Origin) -> Self {
        Self { other: Some(other), ..self }
    }

    /// Names the nodes that the finding holds for.
    pub fn on(self, nodes: &[NodeId]) -> Self {
        Self { nodes: nodes.to_vec(), ..self }
    }
}

impl Severity {
    pub const ALL: [Self; 3] = [Self::Error, Self::Warning, Self::Note];

    pub fn word(self) -> &'static str {
        match self {
            Self::Note => "note",
            Self::Warning => "warning",
            Self::Error => "error",
        }
    }

    pub fn named(word: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|severity| severity.word() == word)
    }
}
