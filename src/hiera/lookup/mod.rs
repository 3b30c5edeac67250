//! Looking keys up for one node, as Puppet's `LookupAdapter` does.

mod all;
mod convert;
mod fold;
mod interpolate;
mod old;
mod options;
mod trace;
mod unknowns;
mod written;

use std::rc::Rc;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
pub use options::Tables;
use options::{KeyOptions, Table};
use smallvec::SmallVec;
use unknowns::Cause;

use super::chain::{Chain, State, Stop, Tier};
use super::config::Level;
use super::data::LOOKUP_OPTIONS;
use super::hierarchy::Hierarchy;
use super::key::{DottedKey, dig};
use super::merge::Merge;
use super::nodes::{Node, Variable};
use super::{HieraFleet, Rules};
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::Cx;
use crate::value::trace::Note;
use crate::value::{OrderedMap, Origin, Text, Value};

/// Variables that a manifest has set, by their name as `%{...}` spells it. They beat the node's.
pub type Variables<'a> = dyn Fn(&str) -> Option<Value> + 'a;

/// Only a configuration of version 3 has these.
const VERSION_3_VARIABLES: [&str; 3] = ["calling_class", "calling_class_path", "calling_module"];

/// Where a lookup takes its variables from.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub fleet: &'a HieraFleet,
    pub node: &'a Node,
    /// `None` outside a compilation.
    pub variables: Option<&'a Variables<'a>>,
}

/// Any number of lookups in one scope.
pub struct Run<'a> {
    hierarchy: &'a Hierarchy,
    tables: &'a Tables,
    scope: Scope<'a>,
    cx: &'a mut Cx,
    /// The global and the environment layer.
    own: Rc<[Chain<'a>; 2]>,
    options: Arc<Table>,
    pub reads_modules: bool,
    modules: OrderedMap<Text, Result<Option<Rc<Module<'a>>>>>,
    /// The keys and variables that are being looked up, outermost first.
    stack: Vec<Text>,
    /// What interpolation has looked up before.
    known: HashMap<Text, Option<Value>>,
    /// The top-level keys that it has asked for, while a fold is made for other nodes too.
    interpolated: Option<HashSet<Text>>,
    /// How much interpolation may still add to the outermost key's value.
    budget: usize,
    /// What the outermost key's texts used; `None` if nobody asks why.
    notes: Option<Vec<Note>>,
    knockouts: Vec<Origin>,
    /// What stands for the key if no file has it, since a path that cannot be rendered might.
    doubt: Option<Value>,
    /// Why each unknown value that this run made is unknown, by the reason that it shows.
    causes: HashMap<Text, Cause>,
    /// The value that is being interpolated stands in a file of a version 3 configuration.
    is_in_version_3: bool,
    /// The variables that have their gap.
    lacking: HashSet<String>,
}

struct Module<'a> {
    chain: Chain<'a>,
    options: Arc<Table>,
    default_hierarchy: Chain<'a>,
}

impl Scope<'_> {
    pub fn variable(
        &self,
        key: &DottedKey,
        rules: Rules,
        is_in_version_3: bool,
    ) -> Result<Variable> {
        let Some(variables) = self.variables else {
            return self.fleet.variable(self.node, key, rules);
        };
        let is_visible = is_in_version_3 || !VERSION_3_VARIABLES.contains(&key.root.as_str());
        match variables(&key.root).filter(|_| is_visible) {
            Some(value) => dig(&value, &key.steps, rules).map(Variable::from),
            None => self.fleet.given_variable(self.node, key, rules),
        }
    }
}

impl<'a> Run<'a> {
    /// An error is one that fails every key.
    pub fn new(
        hierarchy: &'a Hierarchy,
        tables: &'a Tables,
        scope: Scope<'a>,
        cx: &'a mut Cx,
    ) -> Result<Self> {
        let notes = cx.trace().map(|_| Vec::new());
        let (own, modules, stack, known, knockouts) = Default::default();
        let budget = interpolate::MAX_GROWTH;
        let mut run = Self {
            hierarchy,
            tables,
            scope,
            cx,
            own,
            options: tables.empty.clone(),
            reads_modules: true,
            modules,
            stack,
            known,
            interpolated: None,
            budget,
            notes,
            knockouts,
            doubt: None,
            causes: HashMap::default(),
            is_in_version_3: false,
            lacking: HashSet::default(),
        };
        let levels = |config: &'a Option<Arc<super::config::Config>>| {
            config.as_ref().map_or(&[][..], |it| &it.levels)
        };
        let own = Rc::new([
            run.chain(levels(&hierarchy.global), true)?,
            run.chain(levels(&hierarchy.environment), true)?,
        ]);
        run.own = own.clone();
        if hierarchy.rules == Rules::Puppet {
            run.options = run.table(&[&own[0], &own[1]], None, &tables.empty)?;
        }
        Ok(run)
    }

    /// `merge` replaces the one that `lookup_options` give.
    pub fn get(&mut self, key: &DottedKey, merge: Option<&Merge>) -> Result<Option<Value>> {
        let found = self.find(key, merge).map_err(|error| about(key, error))?;
        Ok(found.inspect(|value| self.report_unknowns(value, key)))
    }

    fn find(&mut self, key: &DottedKey, merge: Option<&Merge>) -> Result<Option<Value>> {
        self.budget = interpolate::MAX_GROWTH;
        self.knockouts.clear();
        self.notes.iter_mut().for_each(Vec::clear);
        if merge.is_some() {
            // Under another merge, what was fine before may lead back to this key.
            self.known.clear();
        }
        let name = match self.hierarchy.rules {
            // The gem watches only the keys that interpolation reaches.
            Rules::Hiera3 => Text::new(),
            Rules::Puppet if key.steps.is_empty() && !key.root.contains('.') => key.root.clone(),
            Rules::Puppet => key.to_string().into(),
        };
        self.lookup(key, name, merge)
    }

    /// `name` is how the key is told from others that are being looked up.
    fn lookup(
        &mut self,
        key: &DottedKey,
        name: Text,
        merge: Option<&Merge>,
    ) -> Result<Option<Value>> {
        let outer = self.doubt.take();
        let found = self.within(name, |run| match run.hierarchy.rules {
            Rules::Hiera3 => run.search_as_hiera_3(key, merge),
            Rules::Puppet if key.root == LOOKUP_OPTIONS => Ok(None),
            Rules::Puppet => run.search(key, merge),
        });
        let doubt = std::mem::replace(&mut self.doubt, outer);
        Ok(found?.or(doubt))
    }

    fn search(&mut self, key: &DottedKey, merge: Option<&Merge>) -> Result<Option<Value>> {
        if self.interpolated.is_some() && self.hierarchy.may_have_module(&key.root) {
            self.leave_to_each_node()?;
        }
        let (own, module) = (self.own.clone(), self.module(key)?);
        let options =
            module.as_ref().map_or(&self.options, |module| &module.options).of(&key.root)?;
        let layers = [Some(&own[0]), Some(&own[1]), module.as_ref().map(|module| &module.chain)];
        self.doubt_options(&key.root, merge, &options, layers.iter().flatten().copied());
        let merge = match merge {
            Some(merge) => merge,
            None => options.merge()?,
        };
        let merged = self.fold(&layers, merge, |run, layer| match layer {
            Some(chain) => run.in_chain(chain, &key.root, merge),
            None => Ok(None),
        })?;
        let follow = |run: &Self, found: Option<Value>| match found {
            Some(value) if !key.steps.is_empty() => run.follow(&value, key),
            found => Ok(found),
        };
        let mut found = follow(self, merged)?;
        if let Some(module) =
            module.filter(|module| found.is_none() && !module.default_hierarchy.tiers.is_empty())
        {
            let own_options = self
                .table(&[&module.default_hierarchy], key.module(), &self.tables.empty)?
                .of(&key.root)?;
            let default =
                self.in_chain(&module.default_hierarchy, &key.root, own_options.merge()?)?;
            found = follow(self, default)?;
        }
        match (found, &options.convert_to) {
            (Some(value), Some(wanted)) => convert::convert(value, wanted).map(Some),
            (found, _) => Ok(found),
        }
    }

    /// Takes the key's steps into its value. A step that cannot be taken is the fault of the text or
    /// the code that asks for it, which gives the error its place.
    fn follow(&self, value: &Value, key: &DottedKey) -> Result<Option<Value>> {
        let is_typed = self.stack.len() == 1 && self.scope.variables.is_none();
        dig(value, &key.steps, self.hierarchy.rules).map_err(|error| match error.origin {
            Some(at) if !is_typed => {
                Diagnostic::new(format!("cannot follow {key}: {} (at {at})", error.message))
            }
            _ => error,
        })
    }

    fn in_chain(&mut self, chain: &Chain, key: &str, merge: &Merge) -> Result<Option<Value>> {
        self.fold(&chain.tiers, merge, |run, tier| {
            run.fold(&tier.stops, merge, |run, stop| run.at_stop(tier, stop, key))
        })
    }

    /// `MergeStrategy#lookup`, which treats a lone member in its own way.
    fn fold<T>(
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
        merge.fold(&values, &mut self.knockouts)
    }

    /// One file's value for a top-level key, decrypted and interpolated.
    fn at_stop(&mut self, tier: &Tier, stop: &Stop, key: &str) -> Result<Option<Value>> {
        if let State::Open(candidates) = &stop.spot.state
            && key != LOOKUP_OPTIONS
            && candidates.may_have(key)
        {
            self.doubt(tier, candidates);
        }
        let file = stop.spot.file(&tier.level, &self.hierarchy.files)?;
        let Some(definition) = file.and_then(|file| file.get(key)) else { return Ok(None) };
        if !stop.spot.is_shared {
            self.leave_to_each_node()?;
        }
        if definition.is_plain {
            return Ok(Some(definition.value.clone()));
        }
        if self.stack.len() == 1 && key != LOOKUP_OPTIONS {
            self.note_raw(definition.value);
        }
        self.expand(definition.value, &tier.level).map(Some)
    }

    /// A file that the node might read could set other options for the key.
    fn doubt_options<'c>(
        &mut self,
        key: &str,
        merge: Option<&Merge>,
        in_force: &KeyOptions,
        chains: impl Iterator<Item = &'c Chain<'c>> + Clone,
    ) {
        let files = &self.hierarchy.files;
        let sets_key = |(tier, stop): &(&Tier, &Stop)| matches!(stop.spot.file(&tier.level, files), Ok(Some(file)) if file.data.contains_key(key));
        for (tier, stop) in chains.clone().flat_map(Chain::stops) {
            let State::Open(candidates) = &stop.spot.state else { continue };
            let others = candidates
                .lookup_options
                .iter()
                .filter_map(|options| options::entry_for(options, key).ok()?);
            let others: Vec<_> =
                others.filter(|other| Some(*other) != in_force.written.as_ref()).collect();
            if others.is_empty() {
                continue;
            }
            let definitions = chains.clone().flat_map(Chain::stops).filter(sets_key).count();
            let converts =
                others.iter().any(|other| other.get("convert_to") != in_force.convert_to.as_ref());
            if (definitions > 1 && merge.is_none()) || (definitions > 0 && converts) {
                self.doubt(tier, candidates);
            }
        }
    }

    /// Runs `work` with `name` on the stack.
    fn within<T>(&mut self, name: Text, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if let Some(start) = self.stack.iter().position(|open| *open == name) {
            return Err(Diagnostic::new(format!(
                "interpolation goes round in a loop: {} -> {name}",
                self.stack[start..].join(" -> ")
            )));
        }
        if self.stack.len() >= interpolate::MAX_NESTING {
            let limit = interpolate::MAX_NESTING;
            return Err(Diagnostic::new(format!(
                "interpolation nests deeper than the limit of {limit}"
            ))
            .cannot_know());
        }
        self.stack.push(name);
        let result = work(self);
        self.stack.pop();
        result
    }

    fn module(&mut self, key: &DottedKey) -> Result<Option<Rc<Module<'a>>>> {
        let Some(name) =
            (self.reads_modules && self.hierarchy.has_modules()).then(|| key.module()).flatten()
        else {
            return Ok(None);
        };
        if let Some(known) = self.modules.get(name) {
            return known.clone();
        }
        let module = self.hierarchy.module(name).and_then(|config| {
            let Some(config) = config else { return Ok(None) };
            let chain = self.chain(&config.levels, false)?;
            let options = self.table(&[&chain], Some(name), &self.options.clone())?;
            Ok(Some(Rc::new(Module {
                chain,
                options,
                default_hierarchy: self.chain(&config.default_hierarchy, false)?,
            })))
        });
        self.modules.insert(name.into(), module.clone());
        module
    }

    /// Renders a layer, and reports what it lacks.
    fn chain(&mut self, levels: &[Arc<Level>], names_unset: bool) -> Result<Chain<'a>> {
        let scope = self.scope;
        let is_version_3 = levels.first().is_some_and(|level| level.is_of_version_3);
        let mut unset = Vec::new();
        let mut chain = self.hierarchy.chain(levels, &mut |key, name| {
            let variable = scope.variable(key, self.hierarchy.rules, is_version_3)?;
            if matches!(variable, Variable::Unset)
                && names_unset
                && !unset.iter().any(|known| known == name)
            {
                unset.push(name.to_owned());
            }
            Ok(variable)
        })?;
        if scope.variables.is_none() && scope.node.has_all_facts {
            self.cx.warnings.extend(unset.iter().map(|name| unset_warning(name)));
        }
        for tier in &chain.tiers {
            if let Some((configured, found)) = &tier.guess {
                self.cx.warn(Diagnostic::new(format!(
                    "{configured} is not here, so {found} is read in its place"
                )));
            }
            for stop in &tier.stops {
                if let State::Unavailable(_, gap) = &stop.spot.state {
                    self.cx.gap(gap.clone());
                }
            }
        }
        for warning in chain.near_misses() {
            self.cx.warn(warning);
        }
        if let Some(trial) = self.cx.trial() {
            chain.try_out(trial, &self.hierarchy.files, self.cx)?;
        }
        Ok(chain)
    }
}

/// Puts the key in front of an error's message.
fn about(key: &DottedKey, error: Diagnostic) -> Diagnostic {
    Diagnostic { message: format!("{key}: {}", error.message), ..error }
}

fn unset_warning(variable: &str) -> Diagnostic {
    Diagnostic::new(format!(
        "the hierarchy uses {variable}, which reads as empty where a node's facts lack it"
    ))
}
