//! What a template depended on. That explains its result, and says which hosts may share it.

use foldhash::fast::FixedState;
use indexmap::IndexSet;

use super::scope::Scope;
use crate::diagnostic::Diagnostic;
use crate::jinja;
use crate::value::trace::Note;
use crate::value::{Text, Value};

/// How many of the things that a template used are told.
const MAX_USES: usize = 40;

#[derive(Clone, Default)]
pub struct Dependencies {
    /// The variables that the template read, itself or through other templates.
    pub names: IndexSet<Text, FixedState>,
    /// The gaps that it met, itself or through other templates.
    pub gaps: IndexSet<Diagnostic, FixedState>,
    /// What it used itself. This is filled only in a traced scope.
    pub uses: Vec<Used>,
}

/// Something that an explanation lists as used by a template.
#[derive(Clone, PartialEq)]
pub enum Used {
    Variable(Text),
    /// Another host's variable, a fact, a group or a lookup.
    Other {
        name: String,
        value: Option<Value>,
    },
}

impl Dependencies {
    /// Takes over what a template depended on that this one has read.
    pub fn absorb(&mut self, inner: &Dependencies) {
        self.names.extend(inner.names.iter().cloned());
        self.gaps.extend(inner.gaps.iter().cloned());
    }

    /// Whether the result holds for one host only.
    pub fn include_host(&self) -> bool {
        self.names.contains("inventory_hostname")
    }
}

impl Used {
    pub fn other(name: String, value: Option<Value>) -> Self {
        Self::Other { name, value }
    }
}

impl Scope<'_> {
    /// Keeps the results of the running templates from being shared with other hosts.
    pub fn depend_on_host(&mut self) {
        self.dependencies.names.insert(arcstr::literal!("inventory_hostname"));
    }

    /// Records a use, if the scope is traced. What is picked by way of a secret is not recorded,
    /// since its name may be that secret.
    pub fn note_use(&mut self, used: impl FnOnce() -> Used) {
        let uses = &mut self.dependencies.uses;
        if self.is_traced && !jinja::has_seen_secret() && uses.len() < MAX_USES {
            let used = used();
            if !uses.contains(&used) {
                uses.push(used);
            }
        }
    }

    /// Does some rendering, and returns its result with what it used.
    pub fn noting_uses<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> (T, Vec<Used>) {
        self.dependencies.uses.clear();
        let result = work(self);
        (result, std::mem::take(&mut self.dependencies.uses))
    }

    /// Turns a use into a note for the trace, with the rendered value of what was used.
    pub fn describe(&mut self, used: Used) -> Note {
        match used {
            Used::Other { name, value } => Note::Used { name, value, key: None },
            Used::Variable(name) => {
                let value = self
                    .unrendered(&name)
                    .map(|written| self.render(&name, &written).or_unknown(written.origin));
                let key = self.variables.contains_key(name.as_str()).then(|| name.to_string());
                Note::Used { name: name.to_string(), value, key }
            }
        }
    }
}
