//! What came back from a program or a server, and the table that remembers it.

use std::fmt;
use std::hash::Hash;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use crate::diagnostic::{Diagnostic, DiagnosticKind};
use crate::project::Memo;
use crate::value::Origin;

/// The outcome of one run of a program, one request or one query.
pub struct Answer<T> {
    pub result: Result<Arc<T>, Failure>,
    /// When it was first asked, and how long that took; `None` if it was not allowed.
    pub timing: Option<(Instant, Duration)>,
}

/// Why there is no answer. Its texts never hold a credential.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Failure {
    /// `option` (`allow-exec`, `allow-net`) would let whowins do `action`: "run inv/cloud.sh --list".
    NotAllowed { option: &'static str, action: String },
    /// A clause that names the program or the address, and the cause.
    Failed(String),
}

impl<T> Clone for Answer<T> {
    fn clone(&self) -> Self {
        Self { result: self.result.clone(), timing: self.timing }
    }
}

impl<T> From<Failure> for Answer<T> {
    fn from(failure: Failure) -> Self {
        Self { result: Err(failure), timing: None }
    }
}

impl Failure {
    pub fn may_not_run(what: impl fmt::Display) -> Self {
        Self::NotAllowed { option: "allow-exec", action: format!("run {what}") }
    }

    pub fn may_not_contact(what: impl fmt::Display) -> Self {
        Self::NotAllowed { option: "allow-net", action: format!("contact {what}") }
    }

    pub(super) fn too_large(what: impl fmt::Display) -> Self {
        Self::Failed(format!(
            "{what} gave more than the limit of {} MiB",
            super::MAX_ANSWER_BYTES >> 20
        ))
    }

    /// This failure as a gap or an error of the source that is configured at `origin`.
    pub fn at(&self, origin: Origin) -> Diagnostic {
        let kind = match self {
            Self::NotAllowed { .. } => DiagnosticKind::CannotKnow,
            Self::Failed(_) => DiagnosticKind::Fails,
        };
        Diagnostic::at(origin, self.to_string()).with_kind(kind)
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotAllowed { option, action } => write!(out, "it takes --{option} to {action}"),
            Self::Failed(cause) => out.write_str(cause),
        }
    }
}

/// Every question that was asked, with its answer. It is not there for speed: a program may have
/// effects and a server may change its mind, so each is asked once and all nodes get the same answer.
pub(super) struct AnswerTable<Q, T>(Memo<Q, Arc<OnceLock<Answer<T>>>>);

impl<Q, T> Default for AnswerTable<Q, T> {
    fn default() -> Self {
        Self(Memo::default())
    }
}

impl<Q: Clone + Eq + Hash, T> AnswerTable<Q, T> {
    /// Whether the question has been answered already.
    pub fn has(&self, question: &Q) -> bool {
        self.0.get(question).is_some_and(|slot| slot.get().is_some())
    }

    /// Calls `ask` unless the question was asked before. A thread that has the same question
    /// meanwhile waits for that answer.
    pub fn once(&self, question: &Q, ask: impl FnOnce() -> Result<T, Failure>) -> Answer<T> {
        let slot = self.0.get_or_make(question, Arc::default);
        let timed = || {
            let asked = Instant::now();
            let result = ask().map(Arc::new);
            Answer { result, timing: Some((asked, asked.elapsed())) }
        };
        slot.get_or_init(timed).clone()
    }
}
