//! The parameters of a class or an instance: from its declaration, from Hiera, or by default.

use std::ops::Range;
use std::rc::Rc;

use arcstr::literal;

use super::scope::{MODULE_NAME, NAME, ScopeId, TITLE};
use super::{Compiler, Purpose};
use crate::diagnostic::Diagnostic;
use crate::fleet::catalog::ResourceId;
use crate::hiera::{Caller, LookupRequest};
use crate::puppet::catalog::{Attribute, Class, Keys, is_metaparameter};
use crate::puppet::data::{Flow, Val};
use crate::puppet::syntax::ast::{Definition, Parameter, Role, canonical};
use crate::value::{Origin, Text};

/// The parameters that a declaration has left open.
#[derive(Default)]
struct Remaining<'d> {
    without_value: Vec<&'d Parameter>,
    /// Hiera's answers that become variables alone, in order. Where only files are wanted, nobody
    /// lists a class's attributes, so no answer needs to be kept twice.
    only_variables: Vec<(&'d Parameter, Attribute)>,
}

impl Compiler<'_> {
    pub(super) fn set_variables(&mut self, id: ResourceId, definition: &Definition) -> Flow<()> {
        if self.table[id].class == Class::Opaque {
            return self.pass_over(id, definition);
        }
        let module_of =
            |scope: Option<ScopeId>| self.loaded.all[self.scopes[scope?].definition].module.clone();
        let modules = [
            (MODULE_NAME, Some(self.current)),
            (literal!("caller_module_name"), self.scope().parent),
        ];
        for (name, module) in modules.map(|(name, scope)| (name, module_of(scope))) {
            self.assign(&name, Val::text(module.unwrap_or_default()), Keys::default())?;
        }
        let is_class = matches!(definition.role, Role::Class { .. });
        let given = self.table[id].attributes.len();
        let remaining = self.remaining_parameters(id, definition)?;
        if is_class {
            self.class_scopes.insert(definition.name.clone(), self.current);
        }
        let title =
            if is_class { Val::text(&definition.name) } else { self.standings[id].title.clone() };
        let name = self.table[id].get("name").cloned().unwrap_or_else(|| title.clone());
        self.assign(&TITLE, title, Keys::default())?;
        self.assign(&NAME, name, Keys::default())?;
        self.check_attributes(id, definition, 0..given)?;
        self.set_parameters(id, definition, remaining)?;
        self.standings[id].checked_attributes = self.table[id].attributes.len();
        Ok(())
    }

    /// Asks Hiera for each parameter of a class that its declaration leaves open.
    fn remaining_parameters<'d>(
        &mut self,
        id: ResourceId,
        definition: &'d Definition,
    ) -> Flow<Remaining<'d>> {
        let parameters = definition.code.parameters();
        let has_given = !self.table[id].attributes.is_empty();
        let lists_attributes = !matches!(self.purpose, Purpose::Files(_));
        let mut remaining = Remaining::default();
        if lists_attributes {
            self.table[id].attributes.reserve_exact(parameters.len());
        } else {
            remaining.only_variables.reserve_exact(definition.keys.len());
        }
        for (index, parameter) in parameters.iter().enumerate() {
            let Parameter { name, at, default, .. } = parameter;
            if has_given && self.table[id].get(name).is_some() {
                continue;
            }
            let answer = match definition.keys.get(index) {
                Some(key) => self.ask_hiera(key, *at, default.is_none())?,
                None => None,
            };
            let Some(answer) = answer else {
                remaining.without_value.push(parameter);
                continue;
            };
            let is_given_as_undef = has_given && self.table[id].attributes.contains_key(name);
            if lists_attributes || is_given_as_undef || is_metaparameter(name) {
                self.table[id].set(name, answer)?;
            } else {
                remaining.only_variables.push((parameter, answer));
            }
        }
        Ok(remaining)
    }

    /// What Hiera gives a parameter. `undef` counts only for one that `is_required`, and so has no default.
    pub(super) fn ask_hiera(
        &mut self,
        key: &Text,
        asker: Origin,
        is_required: bool,
    ) -> Flow<Option<Attribute>> {
        let request = LookupRequest { key, merge: None, caller: Caller::Lookup, is_required };
        let found = self.lookup(&request, asker)?;
        let Some((value, at)) = found.filter(|(value, _)| is_required || !value.is_undef()) else {
            return Ok(None);
        };
        let names = self.purpose.names_keys().then(|| Rc::from([key.clone()]));
        let keys = Keys { names, provenance: self.last_provenance() };
        Ok(Some(Attribute { keys, ..self.attribute(value, at) }))
    }

    /// An attribute of a resource that is not `undef`, as code can read it.
    pub fn attribute_of(&self, id: ResourceId, name: &str) -> Option<&Val> {
        let resource = &self.table[id];
        if resource.attributes.contains_key(name) || !resource.reference.is_class() {
            return resource.get(name);
        }
        // See `Remaining::only_variables`.
        let scope = &self.scopes[*self.class_scopes.get(&canonical(&resource.reference.title))?];
        let parameters = self.definition(scope.definition).code.parameters();
        let variable =
            scope.outermost(name).filter(|_| parameters.iter().any(|it| it.name == name));
        variable.map(|variable| &variable.value).filter(|value| !value.is_undef())
    }

    fn set_parameters(
        &mut self,
        id: ResourceId,
        definition: &Definition,
        Remaining { without_value: mut open, only_variables }: Remaining,
    ) -> Flow<()> {
        let further = self.standings[id].further_attributes.clone();
        let resource = &self.table[id];
        // One that was given `undef`, and has no default, keeps that.
        open.retain(|it| it.default.is_some() || !resource.attributes.contains_key(&it.name));
        for index in 0..resource.attributes.len() {
            let Some((name, attribute)) = self.table[id].attributes.get_index(index) else { break };
            let takes_default =
                attribute.value.is_undef() && open.iter().any(|parameter| parameter.name == *name);
            if name != "name" && !takes_default {
                self.assign(&name.clone(), attribute.value.clone(), attribute.keys.clone())?;
            }
        }
        for (parameter, answer) in &only_variables {
            self.assign(&parameter.name, answer.value.clone(), answer.keys.clone())?;
        }
        self.scope_mut().unassigned = open.iter().map(|parameter| parameter.name.clone()).collect();
        for parameter in open {
            let (value, keys) = match (&further, &parameter.default) {
                (Some(unknown), _) => (unknown.clone(), Keys::default()),
                (None, Some(default)) => {
                    self.with_keys(|it| it.in_layer(Default::default(), |it| it.eval(default)))?
                }
                (None, None) => return Err(self.lacks_parameter(id, definition, parameter).into()),
            };
            let attribute =
                Attribute { keys: keys.clone(), ..self.attribute(value.clone(), parameter.at) };
            self.table[id].set(&parameter.name, attribute)?;
            self.assign(&parameter.name, value, keys)?;
        }
        self.scope_mut().unassigned.clear();
        self.check_parameters(id, definition, &only_variables)
    }

    /// Checks the type of each parameter, and notes its value where that is asked for.
    fn check_parameters(
        &mut self,
        id: ResourceId,
        definition: &Definition,
        only_variables: &[(&Parameter, Attribute)],
    ) -> Flow<()> {
        let is_noted = self.asked.is_some() && matches!(definition.role, Role::Class { .. });
        let mut only_variables = only_variables.iter().peekable();
        for parameter in definition.code.parameters() {
            let answer = only_variables.next_if(|(of, _)| std::ptr::eq(*of, parameter));
            if !is_noted && parameter.of_type.is_none() {
                continue;
            }
            let attribute =
                answer.map(|it| &it.1).or(self.table[id].attributes.get(&parameter.name));
            let Some(Attribute { value, at, .. }) = attribute.cloned() else { continue };
            if is_noted {
                let key = format!("{}::{}", definition.name, parameter.name);
                self.note_parameter(parameter.at, key.into(), value.to_value(at));
            }
            let owner = self.table[id].reference.clone();
            let subject = || format!("the parameter {} of {}, set at {at},", parameter.name, owner);
            self.check_parameter(parameter, &value, &subject)?;
        }
        Ok(())
    }

    fn lacks_parameter(
        &self,
        id: ResourceId,
        definition: &Definition,
        parameter: &Parameter,
    ) -> Diagnostic {
        let error = Diagnostic::new(format!(
            "{} expects a value for the parameter {}",
            self.name_of(id),
            parameter.name
        ));
        match definition.role {
            Role::Class { .. } => {
                let key = format!("{}::{}", definition.name, parameter.name);
                error.with_help(format!("set {key} in Hiera")).for_want_of(key)
            }
            _ => error,
        }
    }

    /// Fails if the definition does not take one of the attributes at these indexes.
    pub(super) fn check_attributes(
        &self,
        id: ResourceId,
        definition: &Definition,
        indexes: Range<usize>,
    ) -> Flow<()> {
        let declared = definition.code.parameters().iter().map(|parameter| parameter.name.as_str());
        let is_valid = |name: &str| {
            self.table[id].class == Class::Opaque
                || declared.clone().any(|it| it == name)
                || name == "name"
                || is_metaparameter(name)
        };
        match self.table[id].attributes[indexes].keys().find(|name| !is_valid(name)) {
            Some(name) => Err(self.table[id].lacks(name).suggesting(name, declared).into()),
            None => Ok(()),
        }
    }
}
