//! Classes, instances of defined types and node blocks: when they are declared, and how they run.

use std::ops::Range;
use std::rc::Rc;

use arcstr::literal;

use super::Compiler;
use super::loader::DefinitionId;
use super::resources::Given;
use super::scope::{MAIN_CLASS, ScopeId};
use crate::diagnostic::Diagnostic;
use crate::fleet::catalog::ResourceId;
use crate::hiera::{Caller, LookupRequest};
use crate::puppet::catalog::{
    Attribute, Class, Keys, Reference, Resource, is_metaparameter, kinds,
};
use crate::puppet::data::{Flow, Stop, Val, fail};
use crate::puppet::syntax::ast::{Definition, Parameter, Role, canonical};
use crate::value::{Origin, Text};

const MAIN: Text = literal!("main");
const NAME: Text = literal!("name");
const TITLE: Text = literal!("title");
const MODULE_NAME: Text = literal!("module_name");

impl Compiler<'_> {
    pub(super) fn add_mains(&mut self) -> Flow<()> {
        let stage = kinds::named("stage").map_or(Class::Container, Class::Modelled);
        for (kind, class) in [("Stage", stage), ("Class", Class::Container)] {
            let mut resource = Resource::new(Reference::new(kind, &MAIN), class, None);
            resource.set(&NAME, Attribute::new(Val::text(MAIN), Origin::BUILT_IN))?;
            let id = self.add(resource, &Given::default(), None, Origin::BUILT_IN)?;
            self.table[id].tags.remove("main");
        }
        // No collector finds the two.
        self.by_kind.clear();
        for (name, value) in [(NAME, MAIN), (TITLE, MAIN), (MODULE_NAME, Text::new())] {
            self.assign_if_unset(&name, Val::text(value));
        }
        self.add_to_stage(MAIN_CLASS)
    }

    /// Puts all the classes in the catalog, and then runs those that have not run.
    pub fn include(&mut self, names: &[Text], at: Origin) -> Flow<Vec<ResourceId>> {
        let classes =
            names.iter().map(|name| self.require_class(name)).collect::<Flow<Vec<_>>>()?;
        let ids = classes
            .into_iter()
            .map(|class| self.ensure_class(class, at))
            .collect::<Flow<Vec<_>>>()?;
        ids.iter().try_for_each(|id| self.run_container(*id))?;
        Ok(ids)
    }

    fn require_class(&mut self, name: &Text) -> Flow<DefinitionId> {
        let name = canonical(name);
        let found = self.find_class(&name)?.or_else(|| self.opaque_class(&name));
        found.ok_or_else(|| self.not_found("class", &name).into())
    }

    fn ensure_class(&mut self, class: DefinitionId, at: Origin) -> Flow<ResourceId> {
        let reference = Reference::class(&self.definition(class).name);
        if let Some(id) = self.table.find(&reference) {
            return Ok(id);
        }
        self.ensure_parent(class, at)?;
        self.add(
            Resource::new(reference, self.class_of(class), None),
            &Given::default(),
            Some(class),
            at,
        )
    }

    /// What the resources of a class or a defined type are.
    pub(super) fn class_of(&self, definition: DefinitionId) -> Class {
        if self.loaded.all[definition].is_opaque { Class::Opaque } else { Class::Container }
    }

    fn ensure_parent(&mut self, class: DefinitionId, at: Origin) -> Flow<Option<ResourceId>> {
        let definition = self.definition(class).clone();
        let Role::Class { parent: Some(parent) } = &definition.role else { return Ok(None) };
        let ensured = self
            .nested(|it| it.require_class(parent).and_then(|parent| it.ensure_class(parent, at)));
        ensured.map(Some).map_err(|stop| stop.or_at(definition.at))
    }

    pub(super) fn declare_class(
        &mut self,
        reference: &Reference,
        given: &Given,
        at: Origin,
    ) -> Flow<()> {
        let class = self.require_class(&reference.title)?;
        if let Some(earlier) = self.table.find(reference) {
            let message = format!(
                "duplicate declaration: {reference} is already declared at {}",
                self.standings[earlier].at
            );
            return Err(Diagnostic::new(message)
                .with_help("a declaration with parameters must come first")
                .into());
        }
        self.ensure_parent(class, at)?;
        let id = self.add(
            Resource::new(reference.clone(), self.class_of(class), Some(at)),
            given,
            Some(class),
            at,
        )?;
        self.run_container(id)
    }

    pub(super) fn run_node_block(&mut self) -> Flow<()> {
        let main = self.environment.main()?;
        let name = &self.node.name;
        let block = main.block_for(name);
        let is_unmatched =
            block.as_ref().map_or(true, |it| it.as_ref().is_some_and(|it| it.title == "default"));
        if is_unmatched
            && !self.node.has_all_facts
            && !name.contains('.')
            && let Some(at) = main.first_with_a_domain()
        {
            let message =
                format!("{name} may be short for a certificate name that a node block takes");
            self.left_out(at, message);
            if block.is_err() {
                return Ok(());
            }
        }
        let Some(block) = block? else { return Ok(()) };
        let definition = self.loaded.add(&block.definition, None);
        let resource = Resource::new(Reference::new("Node", &block.title), Class::Container, None);
        let id = self.add(resource, &Given::default(), Some(definition), block.definition.at)?;
        let captures = block.captures.into_iter().map(|group| group.map_or(Val::Undef, Val::text));
        self.run_with_captures(id, captures.collect())
    }

    pub(super) fn run_container(&mut self, id: ResourceId) -> Flow<()> {
        self.run_with_captures(id, Vec::new())
    }

    /// Puppet::Resource::Type#evaluate_code
    fn run_with_captures(&mut self, id: ResourceId, captures: Vec<Val>) -> Flow<()> {
        let standing = &mut self.standings[id];
        let (false, Some(of), at) =
            (std::mem::replace(&mut standing.has_run, true), standing.definition, standing.at)
        else {
            return Ok(());
        };
        self.inherit_tags(id).map_err(|stop| stop.or_at(at))?;
        let inherited = self.run_parent(of, at)?;
        let scope = self.open_scope(id, of, inherited);
        let definition = self.definition(of).clone();
        self.note_file(definition.at.source);
        let was_in_function = std::mem::replace(&mut self.is_in_function, false);
        let keys_so_far = self.keys_used.len();
        let result = self.in_scope(scope, |it| {
            it.set_variables(id, &definition)
                .and_then(|()| it.add_to_stage(id))
                .map_err(|stop| stop.or_at(at))?;
            if !captures.is_empty() {
                it.capture(captures);
            }
            match definition.role {
                Role::Node(_) => it.main_statements(definition.code.body.iter()),
                _ => it.statements(&definition.code.body).map(drop),
            }
        });
        self.is_in_function = was_in_function;
        self.keys_used.truncate(keys_so_far);
        match result {
            Ok(()) | Err(Stop::Return(_) | Stop::Next(_)) => Ok(()),
            Err(stop) => Err(Diagnostic::from(stop).or_at(at).into()),
        }
    }

    fn run_parent(&mut self, class: DefinitionId, at: Origin) -> Flow<Option<ScopeId>> {
        let Some(parent) = self.ensure_parent(class, at)? else { return Ok(None) };
        self.run_container(parent)?;
        let name = canonical(&self.table[parent].reference.title);
        let scope = self.class_scopes.get(&name).copied();
        scope.map_or_else(
            || fail(format!("the parent class {name} has not begun to run")),
            |scope| Ok(Some(scope)),
        )
    }

    pub(super) fn inherit_tags(&mut self, id: ResourceId) -> Flow<()> {
        let declarer = self.scopes[self.standings[id].scope].resource;
        self.budget.spend(self.table[declarer].tags.len() / 2)?;
        self.table.pass_tags(declarer, id);
        Ok(())
    }

    fn set_variables(&mut self, id: ResourceId, definition: &Definition) -> Flow<()> {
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
        self.table[id].attributes.reserve_exact(definition.code.parameters().len());
        let mut without_value = Vec::new();
        for (index, parameter) in definition.code.parameters().iter().enumerate() {
            let Parameter { name, at, default, .. } = parameter;
            let is_given = given > 0 && self.table[id].get(name).is_some();
            let has_value = match definition.keys.get(index) {
                Some(key) if !is_given => self.ask_hiera(id, name, key, *at, default.is_none())?,
                _ => is_given,
            };
            if !has_value {
                without_value.push(parameter);
            }
        }
        if is_class {
            self.class_scopes.insert(definition.name.clone(), self.current);
        }
        let title =
            if is_class { Val::text(&definition.name) } else { self.standings[id].title.clone() };
        let name = self.table[id].get("name").cloned().unwrap_or_else(|| title.clone());
        self.assign(&TITLE, title, Keys::default())?;
        self.assign(&NAME, name, Keys::default())?;
        self.check_attributes(id, definition, 0..given)?;
        self.set_parameters(id, definition, without_value)?;
        self.standings[id].checked_attributes = self.table[id].attributes.len();
        Ok(())
    }

    /// Sets a parameter that the declaration leaves open, and tells whether it has a value now. One
    /// that `is_required` has no default.
    pub(super) fn ask_hiera(
        &mut self,
        id: ResourceId,
        name: &Text,
        key: &Text,
        asker: Origin,
        is_required: bool,
    ) -> Flow<bool> {
        let request = LookupRequest { key, merge: None, caller: Caller::Lookup, is_required };
        let Some((found, at)) = self.lookup(&request, asker)? else {
            return Ok(false);
        };
        let has_value = !found.is_undef();
        if !has_value && !is_required {
            return Ok(false);
        }
        let names = self.purpose.names_keys().then(|| Rc::from([key.clone()]));
        let keys = Keys { names, provenance: self.last_provenance() };
        let attribute = Attribute { keys, ..self.attribute(found, at) };
        self.table[id].set(name, attribute)?;
        Ok(has_value)
    }

    /// `open` are the parameters that have no value so far.
    fn set_parameters(
        &mut self,
        id: ResourceId,
        definition: &Definition,
        mut open: Vec<&Parameter>,
    ) -> Flow<()> {
        let parameters = definition.code.parameters();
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
        let is_noted = self.asked.is_some() && matches!(definition.role, Role::Class { .. });
        for parameter in parameters.iter().filter(|it| is_noted || it.of_type.is_some()) {
            let Some(Attribute { value, at, .. }) =
                self.table[id].attributes.get(&parameter.name).cloned()
            else {
                continue;
            };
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

    fn add_to_stage(&mut self, id: ResourceId) -> Flow<()> {
        if !self.table[id].reference.is_class() {
            return Ok(());
        }
        let declarer = self.scopes[self.standings[id].scope].resource;
        let chosen = [id, declarer].into_iter().find(|id| self.table[*id].get("stage").is_some());
        let attribute = chosen.and_then(|id| self.table[id].attributes.get("stage")).cloned();
        let title = match attribute.as_ref().map(|attribute| &attribute.value) {
            None | Some(Val::Unknown(_)) => MAIN,
            Some(value) => value.to_string().into(),
        };
        let reference = Reference { kind: literal!("Stage"), title };
        let Some(stage) = self.table.find(&reference).or(self.missing.anything.then_some(0)) else {
            return Err(self
                .table
                .absent(
                    &reference,
                    format!("{} is in {reference}, which is not declared yet", self.name_of(id)),
                )
                .into());
        };
        self.table[id].containers.push(stage);
        attribute
            .filter(|_| reference.title != "main")
            .map_or(Ok(()), |attribute| self.table[id].set(&"stage".into(), attribute))
    }
}
