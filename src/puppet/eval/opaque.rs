//! Going on past modules that the project names, and that are not installed.
//!
//! A class or a defined type of such a module gets a stand-in without code. Its resource stays in
//! the catalog. What it would declare is one gap for the module, and whatever could hang on that
//! is unknown.

use std::rc::Rc;
use std::sync::Arc;

use super::Compiler;
use super::loader::DefinitionId;
use super::scope::ScopeId;
use crate::diagnostic::Diagnostic;
use crate::fleet::catalog::ResourceId;
use crate::puppet::catalog::Reference;
use crate::puppet::data::{Flow, Unknown, Val};
use crate::puppet::syntax::ast::{Definition, Lambda, Role, canonical};
use crate::value::{Origin, Source, Text};

/// What a compilation has met of the modules that are missing.
#[derive(Default)]
pub struct Absences {
    /// The stand-ins for classes, by name.
    classes: super::Names<DefinitionId>,
    /// The modules whose classes or instances would have run by now. Each has its gap.
    passed: indexmap::IndexSet<Text>,
    /// The keys of the node's data that start with a class's name, by that name.
    keys: Option<Rc<super::Names<Vec<Text>>>>,
}

/// `nginx`, for `nginx::resource::server`.
pub fn module_of(name: &str) -> &str {
    let name = name.trim_start_matches("::");
    name.split_once("::").map_or(name, |(module, _)| module)
}

impl Compiler<'_> {
    /// Whether this canonical name is of a module that is missing.
    pub fn is_missing(&self, name: &str) -> bool {
        self.environment.lacks(module_of(name))
    }

    /// The stand-in for a class, if its module is missing.
    pub(super) fn opaque_class(&mut self, name: &Text) -> Option<DefinitionId> {
        if !self.is_missing(name) {
            return None;
        }
        if !self.absences.classes.contains_key(name) {
            let id = self.stand_in(name, Role::Class { parent: None });
            self.absences.classes.insert(name.clone(), id);
        }
        self.absences.classes.get(name).copied()
    }

    pub(super) fn stand_in(&mut self, name: &Text, role: Role) -> DefinitionId {
        let definition = Definition::new(name.clone(), role, Lambda::default(), Origin::BUILT_IN);
        let id = self.loaded.add(&Arc::new(definition), Some(module_of(name)));
        self.loaded.all[id].is_opaque = true;
        id
    }

    /// Stands for running an opaque class or instance. Hiera's keys for a class are taken to be
    /// its parameters, but only what the manifest gives it is certain to be a variable.
    pub(super) fn pass_over(&mut self, id: ResourceId, definition: &Definition) -> Flow<()> {
        self.report_missing(module_of(&definition.name), self.standings[id].at);
        for (name, attribute) in self.table[id].attributes.clone() {
            if !attribute.value.is_undef() {
                self.assign(&name, attribute.value, attribute.keys)?;
            }
        }
        if !matches!(definition.role, Role::Class { .. }) {
            return Ok(());
        }
        self.class_scopes.insert(definition.name.clone(), self.current);
        for name in self.parameters_in_hiera()?.get(&definition.name).into_iter().flatten() {
            let key = format!("{}::{name}", definition.name).into();
            if self.table[id].get(name).is_none()
                && let Some(answer) = self.ask_hiera(&key, definition.at, false)?
            {
                self.table[id].set(name, answer)?;
            }
        }
        Ok(())
    }

    fn parameters_in_hiera(&mut self) -> Flow<Rc<super::Names<Vec<Text>>>> {
        if let Some(known) = &self.absences.keys {
            return Ok(known.clone());
        }
        let mut by_class = super::Names::<Vec<Text>>::default();
        for key in self.hiera_keys()? {
            if let Some((class, name)) = key.rsplit_once("::").filter(|_| !key.contains('.')) {
                by_class.entry(class.into()).or_default().push(name.into());
            }
        }
        Ok(self.absences.keys.insert(Rc::new(by_class)).clone())
    }

    /// Reports, once, that a module's code would have run here.
    pub(super) fn report_missing(&mut self, module: &str, at: Origin) {
        self.missing.anything = true;
        if self.absences.passed.insert(module.into()) {
            let message =
                format!("the module {module} is not installed, so what it adds is left out");
            let gap = Diagnostic::at(at, message)
                .with_help(self.environment.advice(module))
                .lacking(Source::named(module));
            self.missing.causes.push(gap.clone());
            self.report(gap);
        }
    }

    /// The unknown for something that a missing module would give.
    pub fn of_missing_module(&mut self, what: String, module: &str, at: Origin) -> Val {
        let message = format!("{what} needs the module {module}, which is not installed");
        let gap = Diagnostic::at(at, message).with_help(self.environment.advice(module));
        self.report(gap.lacking(Source::named(module)));
        Unknown::value(what)
    }

    /// The unknown for something that hangs on a missing module's code. That has its gap already if
    /// it would have run.
    pub fn hanging_on(&mut self, what: String, module: &str, at: Origin) -> Val {
        if self.absences.passed.contains(module) {
            return Unknown::value(what);
        }
        self.of_missing_module(what, module, at)
    }

    /// The missing module whose code might have declared this resource by now.
    pub fn might_have_declared(&self, reference: &Reference) -> Option<Text> {
        // A module that is fetched from elsewhere knows nothing of the project's own.
        let name = canonical(if reference.is_class() { &reference.title } else { &reference.kind });
        let module = module_of(&name);
        let is_own =
            self.environment.modules.contains_key(module) && !self.environment.names(module);
        self.absences.passed.first().filter(|_| !is_own).cloned()
    }

    /// The missing module that might have set a variable which is not found from this scope.
    pub(super) fn might_have_set(&self, from: ScopeId) -> Option<Text> {
        if self.absences.passed.is_empty() {
            return None;
        }
        let mut known = self.visible_from(from).map(|scope| &self.loaded.all[scope.definition]);
        known.find(|it| it.is_opaque)?.module.clone()
    }

    pub(super) fn has_passed_a_module(&self) -> bool {
        !self.absences.passed.is_empty()
    }
}
