//! What `.whowins.toml` gives as the results of functions that whowins cannot run:
//!
//! ```toml
//! [functions]
//! "mine.get" = { web1 = "10.0.0.1" }
//! ```

use std::sync::Arc;

use super::{Options, SourceState, SourceStatus, table_of};
use crate::diagnostic::{Diagnostic, Result};
use crate::value::trace::{Note, Trace};
use crate::value::{Map, Value};

/// The `[functions]` table. A function gives its stand-in whatever its arguments are.
#[derive(Clone, Debug, Default)]
pub struct StandIns(Arc<Map>);

impl StandIns {
    pub fn read(options: &Options) -> Result<Self> {
        match options.project_file.get("functions") {
            Some(table) => Ok(Self(Arc::new(table_of(table)?.clone()))),
            None => Ok(Self::default()),
        }
    }

    pub fn result_of(&self, function: &str) -> Option<&Value> {
        self.0.get(function)
    }

    /// One warning for each stand-in.
    pub fn warnings(&self) -> impl Iterator<Item = Diagnostic> {
        self.0.iter().map(|(name, result)| {
            Diagnostic::at(result.origin, format!("the result of {name} is assumed to be this"))
        })
    }

    /// One row of the Sources view for each stand-in.
    pub fn statuses(&self) -> impl Iterator<Item = SourceStatus> {
        self.0.iter().map(|(name, result)| {
            let state = SourceState::Assumed { offer: None };
            let status = SourceStatus::new(name.to_string(), "a stand-in gives its result", state);
            SourceStatus { origin: Some(result.origin), ..status }
        })
    }

    /// Tells the trace that its values may rest on each stand-in.
    pub fn note(&self, trace: &mut Trace) {
        for (name, result) in self.0.iter() {
            let text = format!("wherever {name} is called, a stand-in gives its result");
            trace.note_all(Note::Assumed { text, at: Some(result.origin) });
        }
    }
}
