//! What travels with one question: what was missed on the way, the trace, and a trial definition.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use indexmap::IndexSet;

use crate::diagnostic::Diagnostic;
use crate::value::trace::Trace;
use crate::value::{KeyPath, Map, Source, Value};

/// The context of one question. Code that can answer in part adds a gap here and goes on.
#[derive(Default)]
pub struct Cx {
    /// Why the answer may be incomplete (exit 3).
    pub gaps: IndexSet<Diagnostic>,
    /// What is worth saying, though the answer is whole.
    pub warnings: IndexSet<Diagnostic>,
    pub progress: Arc<Progress>,
    trace: Option<Trace>,
    trial: Option<Trial>,
}

/// Lets another thread watch work that spans the fleet, and stop it between nodes.
#[derive(Default)]
pub struct Progress {
    pub done: AtomicUsize,
    pub total: AtomicUsize,
    pub is_cancelled: AtomicBool,
}

/// A definition that is not in the project. `place` asks with one: "what if this file set this
/// key?"
#[derive(Clone)]
pub struct Trial {
    pub file: Source,
    pub path: KeyPath,
    pub value: Value,
}

impl Cx {
    /// A context that records how the answer comes about.
    pub fn tracing() -> Self {
        Self { trace: Some(Trace::default()), ..Self::default() }
    }

    /// A context in which the project is read as if it had the trial definition.
    pub fn trying(trial: Trial) -> Self {
        Self { trial: Some(trial), ..Self::default() }
    }

    /// An empty `Cx` for a part of this work. It shares only the progress, and so the cancellation.
    pub fn sibling(&self) -> Self {
        Self { progress: self.progress.clone(), ..Self::default() }
    }

    pub fn gap(&mut self, gap: Diagnostic) {
        self.gaps.insert(gap);
    }

    pub fn warn(&mut self, warning: Diagnostic) {
        self.warnings.insert(warning);
    }

    /// Takes over the gaps and warnings of another question.
    pub fn absorb(&mut self, other: &Cx) {
        self.gaps.extend(other.gaps.iter().cloned());
        self.warnings.extend(other.warnings.iter().cloned());
    }

    /// Like `absorb`, with the notes of its trace.
    pub fn absorb_with_notes(&mut self, other: &Cx) {
        self.absorb(other);
        if let Some(own) = &mut self.trace
            && let Some(other) = &other.trace
        {
            own.add_notes_of(other);
        }
    }

    /// The trace to report to. It is `None` in bulk work, where nobody asks why.
    pub fn trace(&mut self) -> Option<&mut Trace> {
        self.trace.as_mut()
    }

    /// Asks one question with a trace of its own, keeping its gaps and warnings here.
    pub fn traced<T>(&mut self, ask: impl FnOnce(&mut Cx) -> T) -> (T, Trace) {
        let outer = self.trace.replace(Trace::default());
        let answer = ask(self);
        (answer, std::mem::replace(&mut self.trace, outer).unwrap_or_default())
    }

    pub fn take_trace(&mut self) -> Trace {
        self.trace.take().unwrap_or_default()
    }

    /// While there is a trial, results must neither come from nor go to the caches that nodes
    /// share.
    pub fn trial(&self) -> Option<&Trial> {
        self.trial.as_ref()
    }

    /// A file's data (`None` if it is absent), with the trial definition if that is in this file.
    pub fn tried(&self, file: Source, data: Option<Arc<Map>>) -> Option<Arc<Map>> {
        match &self.trial {
            Some(trial) if trial.file == file => {
                Some(trial.path.set(&data.unwrap_or_default(), trial.value.clone()).into())
            }
            _ => data,
        }
    }
}
