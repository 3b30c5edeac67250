//! Declaring resources, and the defaults that they take.

use smallvec::SmallVec;

use super::budget::{MAX_RESOURCES, RESOURCE_STEPS};
use super::loader::{DefinitionId, ResourceType};
use super::scope::ScopeId;
use super::{Compiler, Standing};
use crate::diagnostic::Diagnostic;
use crate::fleet::catalog::{CauseKind, ResourceId};
use crate::puppet::catalog::{Attribute, Attributes, Class, Reference, Resource, ruby_type_gap};
use crate::puppet::data::{Flat, Flow, Stop, Val, fail, give_up};
use crate::puppet::syntax::ast::{self, Body, Expr, Form};
use crate::puppet::types::Type;
use crate::value::{Origin, Text};

/// Attributes as a statement or a function gives them.
#[derive(Clone, Default)]
pub struct Given {
    pub attributes: Attributes,
    /// The unknown hash that holds more of them.
    pub further: Option<Val>,
}

/// What the resources of one body share.
pub struct Declaration {
    /// Capitalized.
    pub kind: Text,
    pub form: Form,
    pub given: Given,
    pub at: Origin,
}

impl Compiler<'_> {
    pub(super) fn declaration(
        &mut self,
        form: Form,
        kind: &Expr,
        bodies: &[Body],
        at: Origin,
    ) -> Flow<Val> {
        let kind = match self.eval_holder(kind)? {
            Val::Unknown(cause) => return Ok(self.undeclared(&Val::Unknown(cause), at)),
            known => self.resource_kind(&known)?,
        };
        let mut evaluated = SmallVec::<[(Flat, Given); 1]>::new();
        for body in bodies {
            let titles = self.eval(&body.title)?;
            self.budget.read(&titles)?;
            let titles = titles.flattened();
            if let Some(number) = titles.iter().find(|title| matches!(title, Val::Int(_))) {
                return fail(format!("a title is a string, not {}", number.describe()));
            }
            evaluated.push((titles, self.given(&body.attributes)?));
        }
        let is_default = |title: &Val| matches!(title, Val::Default);
        if evaluated.iter().flat_map(|body| &body.0).filter(|title| is_default(title)).count() > 1 {
            return fail("the title default stands twice in this declaration");
        }
        let shared =
            evaluated.iter().find(|body| body.0.iter().any(is_default)).map(|body| body.1.clone());
        let mut references = Vec::with_capacity(bodies.len());
        for (titles, own) in evaluated {
            let given = match shared.clone() {
                Some(mut shared) => {
                    shared.lay_over(own);
                    shared
                }
                None => own,
            };
            let declaration = Declaration { kind: kind.clone(), form, given, at };
            for title in titles.iter().filter(|title| !is_default(title)) {
                references.push(self.declare(&declaration, title)?);
            }
        }
        Ok(Val::array(references))
    }

    pub(super) fn given(&mut self, written: &[ast::Attribute]) -> Flow<Given> {
        let mut given = Given::default();
        given.attributes.reserve_exact(written.len());
        for ast::Attribute { name, appends, value, at } in written {
            let (value, keys) = self.with_keys(|it| it.eval(value))?;
            let attribute = Attribute { keys, appends: *appends, ..self.attribute(value, *at) };
            match name {
                Some(name) => given.add(name, attribute),
                None => self.unfold_into(&mut given, &attribute),
            }
            .map_err(|stop| stop.or_at(*at))?;
        }
        Ok(given)
    }

    /// An attribute that the running code sets.
    pub fn attribute(&mut self, value: Val, at: Origin) -> Attribute {
        if let Err(Stop::Unknown(unknown)) = value.wholly_known() {
            self.result_of(unknown, at);
        }
        Attribute { author: self.scope().definition, ..Attribute::new(value, at) }
    }

    /// Adds each entry of the hash in `holder` as an attribute.
    pub fn unfold_into(&mut self, given: &mut Given, holder: &Attribute) -> Flow<()> {
        match &holder.value {
            Val::Hash(entries) => entries.iter().try_for_each(|(name, value)| {
                given.add(
                    &name.to_string().into(),
                    Attribute {
                        value: value.clone(),
                        keys: holder.keys.part(name),
                        ..holder.clone()
                    },
                )
            }),
            Val::Unknown(cause) if holder.value.as_secret_text().is_none() => {
                self.left_out(
                    holder.at,
                    format!("these attributes depend on {}, so they are left out", cause.reason),
                );
                given.further = Some(cause.clone().anything());
                Ok(())
            }
            other => fail(format!("attributes come in a hash, not in {}", other.describe())),
        }
    }

    /// Declares one resource, and gives its reference. A function may give a number as the title.
    pub fn declare(&mut self, declaration: &Declaration, title: &Val) -> Flow<Val> {
        let Declaration { kind, form, given, at } = declaration;
        let reference = match title {
            Val::Unknown(_) => return Ok(self.undeclared(title, *at)),
            Val::Int(number) => Reference::new(kind, &number.to_string().into()),
            Val::Str(title) if !title.is_empty() => Reference::of_kind(kind.clone(), title),
            _ => {
                return fail(format!(
                    "a title is a string that is not empty, not {}",
                    title.describe()
                ));
            }
        };
        if reference.is_class() {
            if *form != Form::Real {
                return fail("a class cannot be virtual or exported");
            }
            self.declare_class(&reference, given, *at)?;
            return Ok(Type::Reference(reference).into());
        }
        let name = self.loaded.canonical_kind(kind);
        let (class, definition) = match self.resource_type(&name)? {
            Some(ResourceType::Defined(id)) => (self.class_of(id), Some(id)),
            Some(ResourceType::Native(class)) => (class, None),
            None => return Err(self.not_found("resource type", &name).into()),
        };
        if matches!(class, Class::Ruby(_)) && !self.by_kind.contains_key(&reference.kind) {
            self.gap(*at, ruby_type_gap(&reference.kind));
        }
        let resource =
            Resource { form: *form, ..Resource::new(reference.clone(), class, Some(*at)) };
        let id = self.add(resource, given, definition, *at)?;
        if self.table[id].get("stage").is_some() {
            return fail(format!("only a class can have a stage, not {reference}"));
        }
        if let Val::Int(_) = title {
            // Only a string is a tag.
            self.table[id].tags.remove(&reference.title);
        }
        self.standings[id].title = title.clone();
        self.waiting.extend(definition.map(|_| id));
        Ok(Type::Reference(reference).into())
    }

    fn undeclared(&mut self, unknown: &Val, at: Origin) -> Val {
        let Val::Unknown(cause) = unknown else { return unknown.clone() };
        self.left_out(
            at,
            format!("this resource's name depends on {}, so it is left out", cause.reason),
        );
        cause.clone().anything()
    }

    /// Puts a resource in the catalog, with the defaults of the current scope.
    pub(super) fn add(
        &mut self,
        mut resource: Resource,
        given: &Given,
        of: Option<DefinitionId>,
        at: Origin,
    ) -> Flow<ResourceId> {
        if self.standings.len() >= MAX_RESOURCES {
            return give_up(format!(
                "more than {MAX_RESOURCES} resources are declared; this may never end"
            ));
        }
        let Reference { kind, title } = resource.reference.clone();
        resource.tag(&self.loaded.canonical_kind(&kind));
        resource.tag(&title);
        let defaults = self.defaults(self.current, &kind);
        resource.attributes.reserve_exact(given.attributes.len() + defaults.len());
        let defaults = defaults.iter().filter(|(name, _)| !given.attributes.contains_key(*name));
        for (name, attribute) in given.attributes.iter().chain(defaults) {
            // Each copy will be written out.
            self.budget.read(&attribute.value)?;
            resource.set(name, attribute.clone())?;
        }
        self.budget.spend(RESOURCE_STEPS + title.len() / 16)?;
        if kind != "Class" && kind != "Stage" {
            resource.containers.push(self.container());
        }
        let is_exported = resource.form == Form::Exported;
        let id = self.table.add(resource).map_err(|error: Diagnostic| error.or_at(at))?;
        let further_attributes = given.further.clone();
        self.standings.push(Standing {
            scope: self.current,
            at,
            definition: of,
            has_run: false,
            checked_attributes: 0,
            is_exported,
            further_attributes,
            title: Val::Str(title),
        });
        self.by_kind.entry(kind).or_default().push(id);
        Ok(id)
    }

    /// The defaults for a type as they stand in a scope, where the nearest wins.
    pub(super) fn defaults(&self, scope: ScopeId, kind: &Text) -> Attributes {
        let mut found = Attributes::default();
        for (name, attribute) in
            self.lineage(scope).filter_map(|scope| scope.defaults.get(kind)).flatten()
        {
            found.entry(name.clone()).or_insert_with(|| attribute.clone());
        }
        found
    }

    pub(super) fn set_defaults(&mut self, kind: &Text, given: Given) -> Flow<()> {
        let defaults = self.scope_mut().defaults.entry(kind.clone()).or_default();
        for (name, attribute) in given.attributes {
            if let Some(earlier) = defaults
                .insert(name.clone(), Attribute { cause_kind: CauseKind::Wholesale, ..attribute })
            {
                return fail(format!(
                    "{kind} already has a default for {name} here, from {}",
                    earlier.at
                ));
            }
        }
        Ok(())
    }
}

impl Given {
    pub fn lay_over(&mut self, stronger: Given) {
        self.attributes.extend(stronger.attributes);
        self.further = stronger.further.or(self.further.take());
    }

    fn add(&mut self, name: &Text, attribute: Attribute) -> Flow<()> {
        match self.attributes.insert(name.clone(), attribute) {
            Some(_) => fail(format!("the attribute {name} is set twice")),
            None => Ok(()),
        }
    }
}
