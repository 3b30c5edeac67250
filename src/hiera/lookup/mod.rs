//! Looking keys up for one node, as Puppet's `LookupAdapter` does.
//!
//! This file has the order of the search. Each of the others adds one part to the `Resolver`.

mod all;
mod convert;
mod hiera3;
mod interpolate;
mod layers;
mod memory;
mod options;
mod shared;
mod trace;
mod unknowns;
mod written;

use std::rc::Rc;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use layers::{Module, OwnLayers};
pub use memory::Memory;
use options::OptionsTable;
pub use options::OptionsTables;
use smallvec::SmallVec;
use unknowns::Cause;

use super::data::LOOKUP_OPTIONS;
use super::hierarchy::Hierarchy;
use super::key::{DottedKey, dig};
use super::layer::{PathState, RenderedLayer, RenderedLevel, SearchedPath};
use super::merge::Merge;
use super::nodes::{Node, Variable};
use super::{Engine, HieraFleet};
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::Cx;
use crate::value::trace::Note;
use crate::value::{Key, OrderedMap, OrderedSet, Origin, Text, Value};

/// Variables that a manifest has set, by their name as `%{...}` spells it. They beat the node's.
pub type Variables<'a> = dyn Fn(&str) -> Option<Value> + 'a;

/// Only a configuration of version 3 has these.
const VERSION_3_VARIABLES: [&str; 3] = ["calling_class", "calling_class_path", "calling_module"];

/// Where a lookup takes its variables from.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub fleet: &'a HieraFleet,
    pub node: &'a Node,
    /// The variables that the manifests have set, or `None` outside a compilation.
    pub variables: Option<&'a Variables<'a>>,
}

/// Makes any number of lookups for one node, in one scope.
pub struct Resolver<'a> {
    hierarchy: &'a Hierarchy,
    tables: &'a OptionsTables,
    scope: Scope<'a>,
    cx: &'a mut Cx,
    own_layers: Rc<OwnLayers<'a>>,
    /// The `lookup_options` of the global and the environment layer.
    options: Arc<OptionsTable>,
    pub reads_modules: bool,
    /// The layer of each module that a key has named so far, or `None` if the module has no data.
    modules: OrderedMap<Text, Result<Option<Rc<Module<'a>>>>>,
    /// What earlier lookups of the same compilation have rendered.
    remembered: Option<&'a Memory>,

    /// The keys and variables that are being looked up, outermost first.
    stack: Vec<Text>,
    /// The keys that interpolation has looked up before. Without them, values that each use the
    /// next one twice would take exponential time.
    known: HashMap<Text, Option<Value>>,
    /// How many bytes interpolation may still add to the outermost key's value.
    budget: usize,
    /// The value that is being interpolated stands in a file of a version 3 configuration.
    is_in_version_3: bool,
    /// This is set while data is worked out for other nodes too. It collects the top-level keys
    /// that interpolation asks for.
    interpolated: Option<HashSet<Text>>,

    /// What the outermost key's values interpolated, or `None` if there is no trace.
    notes: Option<Vec<Note>>,
    /// The places of the items that knocked others out of the outermost key's value.
    knockouts: Vec<Origin>,

    /// The unknown value that stands for the key if no file has it, since a path with unknown
    /// variables might lead to one that does.
    doubt: Option<Value>,
    /// Why each unknown value that was made here is unknown, by the reason that it shows.
    causes: HashMap<Text, Cause>,
    /// The unknown variables for which a gap has been reported.
    lacking: HashSet<String>,
}

impl Scope<'_> {
    /// Whether the variable that the key starts with is certainly not set, not even to `undef`.
    pub fn lacks(&self, key: &DottedKey) -> bool {
        let root = DottedKey::top(key.root.clone());
        let name = key.root.trim_start_matches("::");
        let is_set_by_code = match self.variables {
            Some(variables) => variables(&key.root).is_some(),
            None => self.fleet.set_by_manifest(self.node, &root).is_some(),
        };
        // Outside a compilation, a class may be yet to set its variable.
        let is_beyond_sight = name.contains("::") && self.variables.is_none();
        !is_set_by_code
            && !is_beyond_sight
            && !self.node.is_given(name)
            && !matches!(
                name,
                "module_name" | "caller_module_name" | "clientversion" | "clientnoop"
            )
            && matches!(self.variable(&root, Engine::Puppet, false), Ok(Variable::Unset))
    }

    pub fn variable(
        &self,
        key: &DottedKey,
        engine: Engine,
        is_in_version_3: bool,
    ) -> Result<Variable> {
        let Some(variables) = self.variables else {
            return self.fleet.variable(self.node, key, engine);
        };
        let is_visible = is_in_version_3 || !VERSION_3_VARIABLES.contains(&key.root.as_str());
        match variables(&key.root).filter(|_| is_visible) {
            Some(value) => dig(&value, &key.steps, engine).map(Variable::from),
            None => self.fleet.given_variable(self.node, key, engine),
        }
    }
}

impl<'a> Resolver<'a> {
    /// Renders the node's own layers, and reads their `lookup_options`. An error here is one that
    /// fails every key.
    pub fn new(
        hierarchy: &'a Hierarchy,
        tables: &'a OptionsTables,
        scope: Scope<'a>,
        cx: &'a mut Cx,
    ) -> Result<Self> {
        let mut resolver = Self::without_layers(hierarchy, tables, scope, cx);
        let own = Rc::new(resolver.render_own_layers()?);
        resolver.own_layers = own.clone();
        // The gem knows no `lookup_options`.
        if hierarchy.engine == Engine::Puppet {
            resolver.options = resolver.options_table(&own.both(), None, &tables.empty)?;
        }
        Ok(resolver)
    }

    fn without_layers(
        hierarchy: &'a Hierarchy,
        tables: &'a OptionsTables,
        scope: Scope<'a>,
        cx: &'a mut Cx,
    ) -> Self {
        let notes = cx.trace().map(|_| Vec::new());
        Self {
            hierarchy,
            tables,
            scope,
            cx,
            own_layers: Rc::default(),
            options: tables.empty.clone(),
            reads_modules: true,
            modules: OrderedMap::default(),
            remembered: None,
            stack: Vec::new(),
            known: HashMap::default(),
            budget: interpolate::MAX_GROWTH,
            is_in_version_3: false,
            interpolated: None,
            notes,
            knockouts: Vec::new(),
            doubt: None,
            causes: HashMap::default(),
            lacking: HashSet::default(),
        }
    }

    /// Looks a key up, and reports a gap for each unknown part of its value. `merge` replaces the
    /// one that `lookup_options` give.
    pub fn get(&mut self, key: &DottedKey, merge: Option<&Merge>) -> Result<Option<Value>> {
        let found = self.find(key, merge).map_err(|error| about(key, error))?;
        Ok(found.inspect(|value| self.report_unknowns(value, key)))
    }

    /// The top-level keys of the node's global and environment files.
    pub fn keys(&self) -> Result<OrderedSet<Text>> {
        let mut keys = OrderedSet::default();
        for (level, searched) in self.own_layers.paths() {
            let Some(file) = searched.target.file(&level.config, &self.hierarchy.files)? else {
                continue;
            };
            keys.extend(file.data.keys().filter_map(Key::as_str).map(Text::from));
        }
        Ok(keys)
    }

    /// Looks a key up as the outermost one, without a report on its unknown parts.
    fn find(&mut self, key: &DottedKey, merge: Option<&Merge>) -> Result<Option<Value>> {
        self.budget = interpolate::MAX_GROWTH;
        self.knockouts.clear();
        if let Some(notes) = &mut self.notes {
            notes.clear();
        }
        if merge.is_some() {
            // Under another merge, what was fine before may lead back to this key.
            self.known.clear();
        }
        let name = match self.hierarchy.engine {
            // The gem watches only the keys that interpolation reaches.
            Engine::Hiera3 => Text::new(),
            Engine::Puppet if key.steps.is_empty() && !key.root.contains('.') => key.root.clone(),
            Engine::Puppet => key.to_string().into(),
        };
        self.lookup(key, name, merge)
    }

    /// Looks a key up, for the caller or for an interpolation. `name` stands for it on the stack.
    fn lookup(
        &mut self,
        key: &DottedKey,
        name: Text,
        merge: Option<&Merge>,
    ) -> Result<Option<Value>> {
        let outer = self.doubt.take();
        let found = self.within(name, |resolver| match resolver.hierarchy.engine {
            Engine::Hiera3 => resolver.search_as_hiera_3(key, merge),
            Engine::Puppet if key.root == LOOKUP_OPTIONS => Ok(None),
            Engine::Puppet => resolver.search(key, merge),
        });
        let doubt = std::mem::replace(&mut self.doubt, outer);
        Ok(found?.or(doubt))
    }

    /// Puppet's search: the global, environment and module layers are merged, and the module's
    /// `default_hierarchy` is tried only if they give nothing. `convert_to` comes last.
    fn search(&mut self, key: &DottedKey, merge: Option<&Merge>) -> Result<Option<Value>> {
        if self.interpolated.is_some() && self.hierarchy.may_have_module(&key.root) {
            self.leave_to_each_node()?;
        }
        let own = self.own_layers.clone();
        let module = self.module(key)?;
        let table = module.as_ref().map_or(&self.options, |module| &module.options);
        let options = table.of(&key.root)?;
        // Puppet always merges over three layers, even if some of them are not configured.
        let module_layer = module.as_ref().map(|module| &module.layer);
        let layers = [Some(&own.global), Some(&own.environment), module_layer];
        self.doubt_options(&key.root, merge, &options, layers.iter().flatten().copied());
        let merge = match merge {
            Some(merge) => merge,
            None => options.merge()?,
        };
        let merged = self.merge_found(&layers, merge, |resolver, layer| match layer {
            Some(layer) => resolver.in_layer(layer, &key.root, merge),
            None => Ok(None),
        })?;
        let mut found = self.follow_if_found(merged, key)?;
        if found.is_none()
            && let Some(module) = module
        {
            found = self.in_default_hierarchy(&module.default_hierarchy, key)?;
        }
        match (found, &options.convert_to) {
            (Some(value), Some(wanted)) => convert::convert(value, wanted).map(Some),
            (found, _) => Ok(found),
        }
    }

    /// A `default_hierarchy` is merged by its own `lookup_options` alone.
    fn in_default_hierarchy(
        &mut self,
        layer: &RenderedLayer,
        key: &DottedKey,
    ) -> Result<Option<Value>> {
        if layer.levels.is_empty() {
            return Ok(None);
        }
        let table = self.options_table(&[layer], key.module(), &self.tables.empty)?;
        let default = self.in_layer(layer, &key.root, table.of(&key.root)?.merge()?)?;
        self.follow_if_found(default, key)
    }

    fn follow_if_found(&self, found: Option<Value>, key: &DottedKey) -> Result<Option<Value>> {
        match found {
            Some(value) if !key.steps.is_empty() => self.follow(&value, key),
            found => Ok(found),
        }
    }

    /// Takes the key's steps into its value. A step that cannot be taken is the fault of the text
    /// or the code that asks for it, which gives the error its place.
    fn follow(&self, value: &Value, key: &DottedKey) -> Result<Option<Value>> {
        let is_asked_by_user = self.stack.len() == 1 && self.scope.variables.is_none();
        dig(value, &key.steps, self.hierarchy.engine).map_err(|error| match error.origin {
            Some(at) if !is_asked_by_user => {
                Diagnostic::new(format!("cannot follow {key}: {} (at {at})", error.message))
            }
            _ => error,
        })
    }

    /// The merge of a layer's levels, each of which is the merge of its paths.
    fn in_layer(
        &mut self,
        layer: &RenderedLayer,
        key: &str,
        merge: &Merge,
    ) -> Result<Option<Value>> {
        self.merge_found(&layer.levels, merge, |resolver, level| {
            resolver.merge_found(&level.paths, merge, |resolver, searched| {
                resolver.at_path(level, searched, key)
            })
        })
    }

    /// Merges what `find` gives for each member, strongest first. This is Puppet's
    /// `MergeStrategy#lookup`, which treats a lone member in its own way.
    fn merge_found<T>(
        &mut self,
        members: &[T],
        merge: &Merge,
        mut find: impl FnMut(&mut Self, &T) -> Result<Option<Value>>,
    ) -> Result<Option<Value>> {
        if let [only] = members {
            return Ok(find(self, only)?.map(|value| merge.alone(value)));
        }
        let mut values = SmallVec::<[Value; 4]>::new();
        for member in members {
            match find(self, member)? {
                Some(value) if matches!(merge, Merge::First) => return Ok(Some(value)),
                found => values.extend(found),
            }
        }
        merge.merge_all(&values, &mut self.knockouts)
    }

    /// One file's value for a top-level key, decrypted and interpolated.
    fn at_path(
        &mut self,
        level: &RenderedLevel,
        searched: &SearchedPath,
        key: &str,
    ) -> Result<Option<Value>> {
        if let PathState::NeedsVariables(possible) = &searched.target.state
            && key != LOOKUP_OPTIONS
            && possible.may_have(key)
        {
            self.doubt(level, possible);
        }
        let file = searched.target.file(&level.config, &self.hierarchy.files)?;
        let Some(definition) = file.and_then(|file| file.get(key)) else { return Ok(None) };
        if !searched.target.is_shared {
            self.leave_to_each_node()?;
        }
        if definition.is_plain {
            return Ok(Some(definition.value.clone()));
        }
        if self.stack.len() == 1 && key != LOOKUP_OPTIONS {
            self.note_raw(definition.value);
        }
        self.expand(definition.value, &level.config).map(Some)
    }

    /// Runs `work` with `name` on the stack, which catches loops and deep nesting.
    fn within<T>(&mut self, name: Text, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if let Some(start) = self.stack.iter().position(|open| *open == name) {
            let cycle = self.stack[start..].join(" -> ");
            let message = format!("interpolation goes round in a loop: {cycle} -> {name}");
            return Err(Diagnostic::new(message));
        }
        if self.stack.len() >= interpolate::MAX_NESTING {
            let limit = interpolate::MAX_NESTING;
            let message = format!("interpolation nests deeper than the limit of {limit}");
            return Err(Diagnostic::new(message).cannot_know());
        }
        self.stack.push(name);
        let result = work(self);
        self.stack.pop();
        result
    }
}

/// The error of Puppet 8 for a variable that is interpolated and not set.
fn not_set(key: &DottedKey) -> Diagnostic {
    Diagnostic::new(format!("the variable {} is not set, which Puppet 8 refuses", key.root))
}

/// Puts the key in front of an error's message.
fn about(key: &DottedKey, error: Diagnostic) -> Diagnostic {
    Diagnostic { message: format!("{key}: {}", error.message), ..error }
}
