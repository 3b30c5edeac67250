//! Classes, instances of defined types and node blocks: when they are declared, and how they run.

use arcstr::literal;

use super::Compiler;
use super::loader::DefinitionId;
use super::resources::Given;
use super::scope::{MAIN_CLASS, MODULE_NAME, NAME, ScopeId, TITLE};
use crate::diagnostic::Diagnostic;
use crate::fleet::catalog::ResourceId;
use crate::puppet::catalog::{Attribute, Class, Reference, Resource, kinds};
use crate::puppet::data::{Flow, Stop, Val, fail};
use crate::puppet::syntax::ast::{Role, canonical};
use crate::value::{Origin, Text};

const MAIN: Text = literal!("main");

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
