//! Finds classes, defined types, functions and types by name, reading a module's file on first use.

use std::rc::Rc;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::scope::TOP;
use super::{Compiler, Names};
use crate::diagnostic::Diagnostic;
use crate::puppet::catalog::kinds::{self, Home};
use crate::puppet::catalog::{Class, capitalized};
use crate::puppet::data::{Flow, Unknown, Val, fail};
use crate::puppet::main_manifest::defined_twice;
use crate::puppet::syntax;
use crate::puppet::syntax::ast::{
    Definition, Expr, Kind, Lambda, Manifest, Role, Space, canonical,
};
use crate::puppet::types::{Alias, Type};
use crate::value::{Origin, Source, Text};

pub type DefinitionId = usize;

/// The code outside all definitions.
pub const MAIN: DefinitionId = 0;

pub struct Loaded {
    pub all: Vec<Known>,
    /// `None` for a name that was looked for in vain.
    names: HashMap<(Space, Text), Option<DefinitionId>>,
    files: HashSet<Source>,
    resource_types: Names<Option<ResourceType>>,
    /// The canonical name of each resource type, by its capitalized one.
    canonical_kinds: Names<Text>,
    data_types: Names<Val>,
    /// While an alias is read, a type that is not found only accepts nothing.
    is_in_alias: bool,
}

pub struct Known {
    pub definition: Arc<Definition>,
    pub module: Option<Text>,
    /// Once a collector of its own has overridden something, Puppet lets all its overrides pass.
    pub overrides_anything: bool,
    /// It stands in for the code of a module that is missing.
    pub is_opaque: bool,
}

#[derive(Clone)]
pub enum ResourceType {
    Defined(DefinitionId),
    Native(Class),
}

impl Loaded {
    pub fn new() -> Self {
        let role = Role::Class { parent: None };
        let main = Definition::new(Text::new(), role, Lambda::default(), Origin::BUILT_IN);
        let all = vec![Known {
            definition: Arc::new(main),
            module: None,
            overrides_anything: false,
            is_opaque: false,
        }];
        Self {
            all,
            names: HashMap::default(),
            files: HashSet::default(),
            resource_types: Names::default(),
            canonical_kinds: Names::default(),
            data_types: Names::default(),
            is_in_alias: false,
        }
    }

    /// Like `canonical`, for the few resource types that all declarations share.
    pub fn canonical_kind(&mut self, kind: &Text) -> Text {
        if let Some(known) = self.canonical_kinds.get(kind) {
            return known.clone();
        }
        self.canonical_kinds.entry(kind.clone()).or_insert(canonical(kind)).clone()
    }

    pub fn add(&mut self, definition: &Arc<Definition>, module: Option<&str>) -> DefinitionId {
        let module = module.map(Text::from);
        self.all.push(Known {
            definition: definition.clone(),
            module,
            overrides_anything: false,
            is_opaque: false,
        });
        self.all.len() - 1
    }
}

impl Compiler<'_> {
    pub fn definition(&self, id: DefinitionId) -> &Arc<Definition> {
        &self.loaded.all[id].definition
    }

    fn define_all(&mut self, manifest: &Manifest, module: &str) -> Flow<()> {
        for definition in &manifest.definitions {
            let key = (Space::of(&definition.role), definition.name.clone());
            let of_module =
                self.loaded.names.get(&key).copied().flatten().map(|id| self.definition(id));
            if let Some(earlier) = of_module.or(self.in_main_manifest(&key)) {
                return Err(defined_twice(&definition.name, definition, earlier).into());
            }
            let id = self.loaded.add(definition, Some(module));
            self.loaded.names.insert(key, Some(id));
        }
        Ok(())
    }

    fn in_main_manifest(&self, key: &(Space, Text)) -> Option<&Arc<Definition>> {
        self.environment.main().ok()?.definitions.get(key)
    }

    /// `name` is canonical.
    pub fn find(&mut self, space: Space, name: &Text) -> Flow<Option<DefinitionId>> {
        let key = (space, name.clone());
        if let Some(found) = self.loaded.names.get(&key) {
            return Ok(*found);
        }
        if let Some(definition) = self.in_main_manifest(&key).cloned() {
            let id = self.loaded.add(&definition, None);
            self.loaded.names.insert(key, Some(id));
            return Ok(Some(id));
        }
        let environment = self.environment;
        for file in environment.code_for(&key) {
            if !self.loaded.names.contains_key(&key) && self.loaded.files.insert(file.source) {
                self.load(environment.manifest_in(file)?, name.split(':').next().unwrap_or(name))?;
            }
        }
        Ok(*self.loaded.names.entry(key).or_default())
    }

    fn load(&mut self, manifest: &Manifest, module: &str) -> Flow<()> {
        if let Some(statement) =
            manifest.body.iter().find(|statement| !matches!(statement.kind, Kind::Definition))
        {
            return Err(Diagnostic::at(
                statement.at,
                "in a module, only definitions may stand at the top of a file",
            )
            .into());
        }
        if let Some(stray) =
            manifest.definitions.iter().find(|definition| !definition.name.starts_with(module))
        {
            return Err(Diagnostic::at(
                stray.at,
                format!("the module {module} cannot define this"),
            )
            .into());
        }
        self.define_all(manifest, module)
    }

    pub fn find_class(&mut self, name: &Text) -> Flow<Option<DefinitionId>> {
        let found = self.find(Space::Containers, name)?;
        Ok(found.filter(|id| matches!(self.definition(*id).role, Role::Class { .. })))
    }

    /// The error for a name that nothing defines.
    pub fn not_found(&self, what: &str, name: &str) -> Diagnostic {
        let error = Diagnostic::new(format!("there is no {what} {name}"));
        let module = name.split("::").next().unwrap_or(name).to_lowercase();
        // It may well come from a module that only the server has.
        let is_elsewhere = !self.environment.modules.contains_key(module.as_str());
        let error = if is_elsewhere { error.lacking(Source::named(&module)) } else { error };
        let in_main =
            self.environment.main().into_iter().flat_map(|main| main.definitions.values());
        let defined = self
            .loaded
            .all
            .iter()
            .map(|known| &known.definition)
            .chain(in_main)
            .map(|it| it.name.as_str());
        let modules =
            self.environment.modules.keys().map(Text::as_str).filter(|known| *known != name);
        error.suggesting(
            name,
            defined
                .chain(modules)
                .chain(kinds::names().map(|it| it as &str).filter(|_| what == "resource type")),
        )
    }

    /// `name` is canonical.
    pub(super) fn resource_type(&mut self, name: &Text) -> Flow<Option<ResourceType>> {
        if let Some(known) = self.loaded.resource_types.get(name) {
            return Ok(known.clone());
        }
        let modelled = kinds::named(name);
        let is_built_in = modelled.is_some_and(|kind| kind.home == Home::Puppet);
        let ruby =
            if is_built_in || name.contains(':') { None } else { self.environment.ruby_type(name) };
        let defined =
            if is_built_in || ruby.is_some() { None } else { self.find(Space::Containers, name)? };
        let defined = defined.filter(|id| matches!(self.definition(*id).role, Role::DefinedType));
        let found = match (defined, modelled, ruby) {
            (Some(id), ..) => Some(ResourceType::Defined(id)),
            (_, Some(kind), None)
                if kind.home == Home::Stdlib && !self.environment.has_stdlib() =>
            {
                None
            }
            (_, Some(kind), _) => Some(ResourceType::Native(Class::Modelled(kind))),
            (_, None, Some(source)) => {
                Some(ResourceType::Native(Class::Ruby(kinds::namevar_in(&source).into())))
            }
            _ if self.is_missing(name) => {
                Some(ResourceType::Defined(self.stand_in(name, Role::DefinedType)))
            }
            _ => (kinds::BUNDLED.contains(&name.as_str()) || self.may_be_missing_ruby(name))
                .then(|| ResourceType::Native(Class::Ruby("name".into()))),
        };
        self.loaded.resource_types.insert(name.clone(), found.clone());
        Ok(found)
    }

    /// A type or a function in Ruby need not start with its module's name, so any module that is
    /// missing may have this one.
    pub fn may_be_missing_ruby(&self, name: &str) -> bool {
        !name.contains("::")
            && !self.environment.modules.contains_key(name)
            && self.environment.first_missing().is_some()
    }

    /// Evaluates what stands before brackets or braces. There, a name of a missing module is that
    /// of a resource type, since an alias takes neither.
    pub(super) fn eval_holder(&mut self, expr: &Expr) -> Flow<Val> {
        // On a node without facts, a name that nothing sets and that is looked into is a custom fact.
        if let Kind::Variable(name) = &expr.kind
            && !self.node.has_all_facts
            && !name.contains("::")
            && self.variable(name, expr.at)?.is_none()
        {
            return Ok(self.unknown_fact(name, expr.at));
        }
        let value = self.eval(expr)?;
        Ok(match (&expr.kind, &value) {
            (Kind::TypeName(name), Val::Unknown(_)) => {
                Type::Resource(Some(capitalized(name))).into()
            }
            _ => value,
        })
    }

    pub fn has_resource_type(&mut self, name: &Text) -> Flow<bool> {
        Ok(self.resource_type(name)?.is_some())
    }

    /// What a capitalized word means.
    pub(super) fn type_named(&mut self, written: &str) -> Flow<Val> {
        if let Some(known) = self.loaded.data_types.get(written) {
            return Ok(known.clone());
        }
        let name = canonical(written);
        let found = if let Some(built_in) = Type::built_in(&name) {
            built_in.into()
        } else if let Some(id) = self.find(Space::Types, &name)? {
            return self.alias(written, id);
        } else if self.is_missing(&name) && kinds::named(&name).is_none() {
            Unknown::value(format!("type {written}"))
        } else if self.has_resource_type(&name)? || self.find_class(&name)?.is_some() {
            Type::Resource(Some(capitalized(&name))).into()
        } else if name.starts_with("stdlib::") && self.environment.has_stdlib() {
            Unknown::value(format!("type {written}"))
        } else if self.loaded.is_in_alias {
            let name = format!("{written} (a type that is not found)").into();
            return Ok(Type::Alias(Alias { name, target: Rc::default() }).into());
        } else {
            return Err(self.not_found("type", written).into());
        };
        Ok(self.loaded.data_types.entry(written.into()).or_insert(found).clone())
    }

    /// A type, or a string that spells one.
    pub fn type_from(&mut self, value: &Val, at: Origin) -> Flow<Rc<Type>> {
        let value = match value.known()? {
            Val::Str(text) => {
                match syntax::manifest(text, at.source).as_ref().map(|it| it.body.as_slice()) {
                    Ok([expr @ Expr { kind: Kind::TypeName(_) | Kind::Access(..), .. }]) => {
                        self.eval(expr)?
                    }
                    _ => value.clone(),
                }
            }
            other => other.clone(),
        };
        value
            .as_type()
            .cloned()
            .map_or_else(|| fail(format!("expected a type, not {}", value.describe())), Ok)
    }

    fn alias(&mut self, written: &str, id: DefinitionId) -> Flow<Val> {
        let alias = Alias { name: written.trim_start_matches("::").into(), target: Rc::default() };
        let named = Rc::new(Type::Alias(alias.clone()));
        self.loaded.data_types.insert(written.into(), Val::Type(named.clone()));
        let definition = self.definition(id).clone();
        for aliased in &definition.code.body {
            let outer = std::mem::replace(&mut self.loaded.is_in_alias, true);
            let target = self.in_bare_scope(TOP, |it| it.eval(aliased));
            self.loaded.is_in_alias = outer;
            let target = target?;
            let of_type = as_annotation(target.clone())?;
            alias.target.get_or_init(|| of_type);
            if let Val::Unknown(_) = target {
                self.loaded.data_types.insert(written.into(), target.clone());
                return Ok(target);
            }
        }
        if named.is_circular() {
            return fail(format!("the type alias {} leads to no type but itself", alias.name));
        }
        Ok(Val::Type(named))
    }

    /// The type in front of a parameter, or behind `>>` or `type X =`.
    pub(super) fn annotation(&mut self, expr: &Expr) -> Flow<Rc<Type>> {
        as_annotation(self.eval(expr)?)
    }
}

/// A type that is not known accepts anything.
fn as_annotation(value: Val) -> Flow<Rc<Type>> {
    match value {
        Val::Type(of_type) => Ok(of_type),
        Val::Unknown(_) => Ok(Rc::new(Type::ANY)),
        other => fail(format!("expected a type, not {}", other.describe())),
    }
}
