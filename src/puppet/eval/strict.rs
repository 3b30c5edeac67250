//! What Puppet 8 refuses, or reads otherwise, where Puppet 7 goes on.

use super::{Compiler, Purpose};
use crate::diagnostic::Diagnostic;
use crate::hiera::{is_legacy_fact, legacy_fact_in_use};
use crate::puppet::data::{Flow, Val, fail};
use crate::value::Origin;

impl Compiler<'_> {
    /// Fails if the server is strict. Otherwise it is only noted for `check`.
    pub(super) fn refuse_if_strict(
        &mut self,
        at: Origin,
        problem: impl FnOnce() -> String,
    ) -> Flow<()> {
        if self.hiera.server().is_strict() {
            return fail(problem());
        }
        self.note_refusal(at, problem);
        Ok(())
    }

    fn note_refusal(&mut self, at: Origin, problem: impl FnOnce() -> String) {
        if self.purpose == Purpose::Check {
            let message = format!("Puppet 8 fails here: {}", problem());
            self.differences.push(Diagnostic::at(at, message));
        }
    }

    /// An operand or an index that is a string is read as a number.
    pub(super) fn note_coercion(&mut self, value: &Val, at: Origin) -> Flow<()> {
        if value.as_text().is_none() || value.to_number().is_err() {
            return Ok(());
        }
        self.refuse_if_strict(at, || {
            "a string is used as a number; Integer() converts it".to_owned()
        })
    }

    pub(super) fn note_unset_variable(&mut self, name: &str, at: Origin) -> Flow<()> {
        let is_built_in =
            matches!(name.trim_start_matches("::"), "module_name" | "caller_module_name");
        if is_built_in || name.parse::<usize>().is_ok() {
            return Ok(());
        }
        // Without its facts, a node may well have a fact of this name.
        let is_certain = self.node.has_all_facts || name.contains("::") || is_legacy_fact(name);
        let problem = || format!("the variable ${name} is not set");
        if self.hiera.server().has_strict_variables() {
            return fail(problem());
        } else if is_certain && !self.missing.anything {
            self.note_refusal(at, problem);
        }
        self.cx.gaps.extend(self.hiera.server().unset_variable(name));
        Ok(())
    }

    /// Notes for `check` that this line reads a fact.
    pub(super) fn note_fact(&mut self, name: &str, at: Origin) {
        if self.purpose == Purpose::Check {
            self.differences.extend(legacy_fact_in_use(name.trim_start_matches("::"), at));
        }
    }
}
