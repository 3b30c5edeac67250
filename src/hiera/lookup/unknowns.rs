//! The unknown values that a lookup makes, and the gap that each of them leaves.

use super::Resolver;
use super::options::{self, KeyOptions};
use crate::diagnostic::Diagnostic;
use crate::hiera::Engine;
use crate::hiera::config::Backend;
use crate::hiera::key::DottedKey;
use crate::hiera::layer::{PathState, PossibleFiles, RenderedLayer, RenderedLevel, SearchedPath};
use crate::hiera::merge::Merge;
use crate::hiera::nodes::needs;
use crate::value::{Kind, Origin, Text, Value};

/// Why a value is unknown, which decides the gap that it leaves.
#[derive(Clone)]
pub enum Cause {
    /// These variables are not known.
    Variables(Vec<String>),
    /// A source that is not read may have a key. Its gap came with its layer.
    UnreadSource,
}

impl Resolver<'_> {
    /// The unknown value that stands for something which needs these variables.
    pub(super) fn unknown_for_variables(
        &mut self,
        variables: Vec<String>,
        origin: Origin,
    ) -> Value {
        let reason = Text::from(needs(&variables.join(", ")));
        self.causes.insert(reason.clone(), Cause::Variables(variables));
        Value::unknown(reason, origin)
    }

    /// The unknown value that stands for a key which no file here has, if one of the key's layers
    /// has a source that is not read: a backend in Ruby, or a directory that is absent.
    pub fn in_unread_source(&mut self, key: &DottedKey) -> Option<Value> {
        let module = self.module(key).ok().flatten();
        let of_module = module.iter().flat_map(|module| [&module.layer, &module.default_hierarchy]);
        let mut paths =
            self.own_layers.both().into_iter().chain(of_module).flat_map(RenderedLayer::paths);
        let (level, searched) = paths
            .find(|(_, searched)| matches!(searched.target.state, PathState::Unavailable { .. }))?;
        let reason = Text::from(match &level.config.backend {
            Backend::Custom(name) => {
                format!("it looks up a key that may come from the backend {name}")
            }
            _ => {
                format!("{key} may come from {}, which is not here", searched.target.path.display())
            }
        });
        let unknown = Value::unknown(reason.clone(), level.config.origin);
        self.causes.insert(reason, Cause::UnreadSource);
        Some(unknown)
    }

    /// The unknown value for a key that code needs and that no file has, if a file that is named for
    /// secrets is not in the checkout.
    pub fn in_absent_secrets(&mut self, key: &DottedKey) -> Option<Value> {
        let (level, searched) = self.absent_secrets()?;
        let source = searched.target.source();
        let origin = level.config.origin;
        let message = format!("{source} is not here, and may hold keys that no other file has");
        self.cx.gap(Diagnostic::at(origin, message).lacking(source));
        Some(Value::unknown(format!("key {key}, which {source} may hold"), origin))
    }

    /// Notes that a path with unknown variables might have changed the answer.
    pub(super) fn doubt(&mut self, level: &RenderedLevel, possible: &PossibleFiles) {
        if self.doubt.is_none() {
            self.doubt =
                Some(self.unknown_for_variables(possible.variables.clone(), level.config.origin));
        }
        for name in &possible.variables {
            self.report_unknown_variable(name);
        }
    }

    /// Doubts the answer if a file that the node might read sets other `lookup_options` for the
    /// key, and they could make a difference.
    pub(super) fn doubt_options<'c>(
        &mut self,
        key: &str,
        merge: Option<&Merge>,
        in_force: &KeyOptions,
        layers: impl Iterator<Item = &'c RenderedLayer<'c>> + Clone,
    ) {
        let files = &self.hierarchy.files;
        let sets_key = |(level, searched): &(&RenderedLevel, &SearchedPath)| match searched
            .target
            .file(&level.config, files)
        {
            Ok(Some(file)) => file.data.contains_key(key),
            _ => false,
        };
        for (level, searched) in layers.clone().flat_map(RenderedLayer::paths) {
            let PathState::NeedsVariables(possible) = &searched.target.state else { continue };
            let others = possible
                .lookup_options
                .iter()
                .filter_map(|options| options::entry_for(options, key).ok()?);
            let others: Vec<_> =
                others.filter(|other| Some(*other) != in_force.written.as_ref()).collect();
            if others.is_empty() {
                continue;
            }
            let definitions =
                layers.clone().flat_map(RenderedLayer::paths).filter(sets_key).count();
            let converts =
                others.iter().any(|other| other.get("convert_to") != in_force.convert_to.as_ref());
            if (definitions > 1 && merge.is_none()) || (definitions > 0 && converts) {
                self.doubt(level, possible);
            }
        }
    }

    /// Reports the gap behind each unknown part of the key's value.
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
                    self.report_unknown_variable(&name);
                }
            }
            None => {
                self.cx.gap(Diagnostic::at(value.origin, format!("{key}: {reason}")).cannot_know());
            }
        }
    }

    /// Reports one gap for a variable that is not known, however many paths and values need it.
    fn report_unknown_variable(&mut self, variable: &str) {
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
        let key = DottedKey::parse(variable, Engine::Puppet)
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
