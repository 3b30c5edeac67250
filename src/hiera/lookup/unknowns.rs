//! The unknown values that a lookup makes, and the gap that each of them leaves.

use super::Run;
use crate::diagnostic::Diagnostic;
use crate::hiera::Rules;
use crate::hiera::chain::{Candidates, Chain, State, Tier};
use crate::hiera::config::Backend;
use crate::hiera::key::DottedKey;
use crate::hiera::nodes::needs;
use crate::value::{Kind, Origin, Text, Value};

#[derive(Clone)]
pub enum Cause {
    /// These variables are not known.
    Variables(Vec<String>),
    /// A source that is not read may have a key. Its gap came with its layer.
    UnreadSource,
}

impl Run<'_> {
    /// Stands for something that needs these variables.
    pub(super) fn needing(&mut self, variables: Vec<String>, origin: Origin) -> Value {
        let reason = Text::from(needs(&variables.join(", ")));
        self.causes.insert(reason.clone(), Cause::Variables(variables));
        Value::unknown(reason, origin)
    }

    /// Stands for a key that no file here has, if one of its layers has a source that is not read:
    /// a backend in Ruby, or a directory that is absent.
    pub fn in_unread_source(&mut self, key: &DottedKey) -> Option<Value> {
        let module = self.module(key).ok().flatten();
        let of_module = module.iter().flat_map(|module| [&module.chain, &module.default_hierarchy]);
        let mut stops = self.own.iter().chain(of_module).flat_map(Chain::stops);
        let (tier, stop) =
            stops.find(|(_, stop)| matches!(stop.spot.state, State::Unavailable(..)))?;
        let reason = Text::from(match &tier.level.backend {
            Backend::Custom(name) => {
                format!("it looks up a key that may come from the backend {name}")
            }
            _ => format!("{key} may come from {}, which is not here", stop.spot.path.display()),
        });
        let unknown = Value::unknown(reason.clone(), tier.level.origin);
        self.causes.insert(reason, Cause::UnreadSource);
        Some(unknown)
    }

    /// Says that a path which cannot be rendered might have changed the answer.
    pub(super) fn doubt(&mut self, tier: &Tier, candidates: &Candidates) {
        if self.doubt.is_none() {
            self.doubt = Some(self.needing(candidates.variables.clone(), tier.level.origin));
        }
        for name in &candidates.variables {
            self.lack(name);
        }
    }

    pub(super) fn report_unknowns(&mut self, value: &Value, key: &DottedKey) {
        let Kind::Unknown(reason) = &value.exposed().kind else {
            for child in value.exposed().children() {
                self.report_unknowns(child, key);
            }
            return;
        };
        match self.causes.get(reason).cloned() {
            Some(Cause::UnreadSource) => {}
            Some(Cause::Variables(names)) => {
                for name in names {
                    self.lack(&name);
                }
            }
            None => {
                self.cx.gap(Diagnostic::at(value.origin, format!("{key}: {reason}")).cannot_know())
            }
        }
    }

    /// One gap for each variable, however many paths and values need it.
    fn lack(&mut self, variable: &str) {
        if !self.lacking.insert(variable.to_owned()) {
            return;
        }
        let example =
            self.hierarchy.suggested_values().get(variable).and_then(|values| values.first());
        let help = example.map(|value| format!("for example, --fact {variable}={value}"));
        let gap = self
            .unknown_in_manifest(variable)
            .unwrap_or_else(|| Diagnostic::new(format!("nobody supplied the variable {variable}")));
        self.cx.gap(Diagnostic { help, ..gap.cannot_know() });
    }

    /// Why the main manifest, which sets this variable, gives no value for it.
    fn unknown_in_manifest(&self, variable: &str) -> Option<Diagnostic> {
        let key = DottedKey::parse(variable, Rules::Puppet)
            .ok()
            .filter(|_| self.scope.variables.is_none())?;
        let value = self.scope.fleet.set_by_manifest(self.scope.node, &key)?;
        let Kind::Unknown(reason) = &value.kind else { return None };
        Some(Diagnostic::at(
            value.origin,
            format!("the variable {variable} depends on {reason}, so it is not known"),
        ))
    }
}
