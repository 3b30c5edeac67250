//! All ids of one minion in one table, which Salt calls the high data, and what `extend`,
//! `exclude`, `use` and the `_in` requisites do to it (`State.call_high`).

use std::sync::Arc;

use super::gather::GatheredFile;
use super::highstate::Faults;
use super::requisite::{self, Reference, is_unknown};
use super::sls::{Argument, Block, Declaration, Exclusion};
use crate::diagnostic::Diagnostic;
use crate::format::glob::Glob;
use crate::salt::master::{Master, Version};
use crate::value::{Kind, Map, OrderedMap, Origin, Text, Value};

/// The arguments that `use` does not copy, besides those that the state has already.
const NOT_INHERITED: [&str; 15] = [
    "name",
    "names",
    "require",
    "require_in",
    "watch",
    "watch_in",
    "onchanges",
    "onchanges_in",
    "onfail",
    "onfail_in",
    "onfail_stop",
    "prereq",
    "prereq_in",
    "use",
    "use_in",
];

pub struct High<'a> {
    pub files: &'a [GatheredFile],
    pub ids: OrderedMap<Text, Placed>,
}

/// A block, with the index of its file.
pub struct Placed {
    pub block: Block,
    pub file: usize,
}

/// Whether an extension may add a module to an id, as one that the user has written may.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Extending {
    AnyModule,
    DeclaredModule,
}

/// What the `_in` requisites and `use` add to other states, by the name that they are given.
#[derive(Default)]
struct Implied(OrderedMap<Text, Placed>);

impl<'a> High<'a> {
    pub fn new(files: &'a [GatheredFile], master: &Master, faults: &mut Faults) -> Self {
        let mut high = Self { files, ids: OrderedMap::default() };
        for index in 0..files.len() {
            high.add_file(index, master, faults);
        }
        for (file, gathered) in files.iter().enumerate() {
            for block in gathered.states().iter().flat_map(|states| &states.extensions) {
                high.extend(block, file, Extending::AnyModule, faults);
            }
        }
        for Placed { block, .. } in high.ids.values() {
            for declaration in &block.declarations {
                faults.errors.extend(verify(&block.id, declaration, master.version).err());
            }
        }
        for Placed { block, file } in high.implied().0.values() {
            high.extend(block, *file, Extending::DeclaredModule, faults);
        }
        high.exclude();
        high
    }

    fn add_file(&mut self, file: usize, master: &Master, faults: &mut Faults) {
        let gathered = &self.files[file];
        let mut number = gathered.first_number as i64;
        for block in gathered.states().iter().flat_map(|states| &states.blocks) {
            if let Some(Placed { block: first, .. }) = self.ids.get(&block.id) {
                let message = format!("the id {} is taken already, at {}", block.id, first.at);
                let help = "an id may stand in one state file only; extend changes it from another";
                faults.errors.push(Diagnostic::at(block.at, message).with_help(help));
                continue;
            }
            let mut block = block.clone();
            for declaration in &mut block.declarations {
                if master.settings.states.numbers_states && declaration.argument("order").is_none()
                {
                    let order = Value::new(Kind::Int(number), declaration.at);
                    declaration.arguments.push(Argument::new(arcstr::literal!("order"), order));
                    number += 1;
                }
            }
            self.ids.insert(block.id.clone(), Placed { block, file });
        }
    }

    fn exclusions(&self) -> impl Iterator<Item = &'a Exclusion> + use<'a> {
        self.files.iter().filter_map(GatheredFile::states).flat_map(|states| &states.exclusions)
    }

    fn exclude(&mut self) {
        let files = self.files;
        let mut ids = foldhash::HashSet::default();
        let mut globs = Vec::new();
        for exclusion in self.exclusions() {
            match exclusion {
                Exclusion::Id(id) => drop(ids.insert(id)),
                Exclusion::Sls(name) => globs.push(Glob::new(name)),
            }
        }
        self.ids.retain(|id, placed| {
            !ids.contains(id) && !globs.iter().any(|glob| glob.matches(&files[placed.file].sls))
        });
    }

    /// The indexes of the ids that a name stands for in a module (`salt.state.find_name`). Failing
    /// an id of that name, Salt takes each state that has the name as the value of any argument.
    fn find(&self, name: &str, module: &str, extending: Extending) -> Vec<usize> {
        if let Some((index, _, placed)) = self.ids.get_full(name)
            && (extending == Extending::AnyModule || placed.block.declaration(module).is_some())
        {
            return vec![index];
        }
        let mut found = Vec::new();
        for (index, placed) in self.ids.values().enumerate() {
            let arguments =
                placed.block.declaration(module).into_iter().flat_map(|it| &it.arguments);
            let is_name = |it: &&Argument| it.value.exposed().as_str() == Some(name);
            found.extend(arguments.filter(is_name).map(|_| index));
        }
        found
    }

    /// `State.reconcile_extend`, for one extension that stands in this file.
    fn extend(&mut self, extension: &Block, file: usize, how: Extending, faults: &mut Faults) {
        let Some(Declaration { module, .. }) = extension.declarations.first() else { return };
        let found = self.find(&extension.id, module, how);
        let [index] = found[..] else {
            let what = match how {
                Extending::AnyModule => "extend",
                Extending::DeclaredModule => "this requisite",
            };
            let count = if found.is_empty() { "no" } else { "more than one" };
            let message =
                format!("{what} names {module}: {}, which is {count} state", extension.id);
            let ids = self.ids.keys().map(Text::as_str);
            let fault = Diagnostic::at(extension.at, message);
            return faults.unresolved.push(fault.suggesting(&extension.id, ids));
        };
        let sls = &self.files[file].sls;
        if self.exclusions().any(|it| matches!(it, Exclusion::Sls(name) if name == sls)) {
            return;
        }
        let declarations = &mut self.ids[index].block.declarations;
        for added in &extension.declarations {
            match declarations.iter_mut().find(|own| own.module == added.module) {
                Some(own) => own.extend(added),
                None => declarations.push(added.clone()),
            }
        }
    }

    /// `State.requisite_in`
    fn implied(&self) -> Implied {
        let mut implied = Implied::default();
        for placed in self.ids.values() {
            for declaration in &placed.block.declarations {
                for argument in &declaration.arguments {
                    if matches!(
                        argument.name.as_str(),
                        "require_in" | "watch_in" | "onchanges_in" | "onfail_in" | "prereq_in"
                    ) {
                        self.turn_round(placed, declaration, argument, &mut implied);
                    } else if matches!(argument.name.as_str(), "use" | "use_in") {
                        self.inherit(placed, declaration, argument, &mut implied);
                    }
                }
            }
        }
        implied
    }

    /// Gives each state that an `_in` requisite names the plain requisite on its `owner`.
    fn turn_round(&self, placed: &Placed, owner: &Declaration, list: &Argument, to: &mut Implied) {
        let word = list.name.trim_end_matches("_in");
        for Named { module, name, at } in self.named_by(&list.value) {
            let id = Value::text(placed.block.id.clone(), at);
            let item = Value::map(Map::from_iter([(owner.module.clone().into(), id)]), at);
            let requisite = Argument::new(word, Value::list(vec![item], at));
            to.declaration(&name, &module, placed.file, at).extend_by(&requisite);
        }
    }

    /// Copies arguments from the states that `use` names, or to those that `use_in` names.
    fn inherit(&self, placed: &Placed, owner: &Declaration, list: &Argument, to: &mut Implied) {
        for Named { module, name, at } in self.named_by(&list.value) {
            for index in self.find(&name, &module, Extending::DeclaredModule) {
                let named = &self.ids[index];
                let Some(declared) = named.block.declaration(&module) else { continue };
                let (giver, heir, heir_place) = if list.name == "use" {
                    (declared, owner, placed)
                } else {
                    (owner, declared, named)
                };
                let added = to.declaration(&heir_place.block.id, &heir.module, heir_place.file, at);
                added.unknown_arguments = giver.unknown_arguments.clone();
                let is_inherited = |it: &&Argument| {
                    it.crowd.is_none()
                        && !NOT_INHERITED.contains(&it.name.as_str())
                        && heir.argument(&it.name).is_none()
                };
                added.arguments.extend(giver.arguments.iter().filter(is_inherited).cloned());
            }
        }
    }

    /// The states that the list of an `_in` requisite or of `use` names. Globs have no meaning
    /// here, and a bare name that fits nothing is passed over.
    fn named_by(&self, list: &Value) -> Vec<Named> {
        let in_map = list.as_map().into_iter().flat_map(|entries| entries.iter());
        let in_map = in_map.map(|(module, target)| Reference {
            module: module.as_str(),
            target,
            at: target.origin,
        });
        let in_list = list.as_list().into_iter().flatten().filter_map(Reference::read);
        let mut named = Vec::new();
        for reference in in_map.chain(in_list).filter(|it| !is_unknown(it.target)) {
            let at = reference.at;
            let of = |placed: &Placed, declaration: &Declaration| Named {
                module: declaration.module.clone(),
                name: placed.block.id.clone(),
                at,
            };
            let states = || {
                let ids = self.ids.values();
                ids.flat_map(|placed| placed.block.declarations.iter().map(move |it| (placed, it)))
            };
            let name = reference.name();
            match reference.module {
                Some("sls") => {
                    let inside = states().filter(|(it, _)| Some(&*self.files[it.file].sls) == name);
                    named.extend(inside.map(|(placed, declaration)| of(placed, declaration)));
                }
                // A message may quote the name, so a secret one is looked up at once.
                Some(module) if reference.target.has_secret() => {
                    let found =
                        self.find(name.unwrap_or_default(), module, Extending::DeclaredModule);
                    let id = found.first().map(|index| self.ids[*index].block.id.clone());
                    let name = id.unwrap_or_else(|| requisite::shown(reference.target));
                    named.push(Named { module: module.into(), name, at });
                }
                Some(module) => {
                    let name = requisite::shown(reference.target);
                    named.push(Named { module: module.into(), name, at });
                }
                None => {
                    let by_id = name.and_then(|name| self.ids.get(name));
                    let by_id = by_id.and_then(|it| Some((it, it.block.declarations.first()?)));
                    let found = by_id.or_else(|| {
                        states().find(|(_, it)| it.argument("name") == Some(reference.target))
                    });
                    named.extend(found.map(|(placed, declaration)| of(placed, declaration)));
                }
            }
        }
        named
    }
}

/// A state as an `_in` requisite names it: by its id, or by the value of an argument.
struct Named {
    module: Text,
    name: Text,
    at: Origin,
}

impl Implied {
    fn declaration(
        &mut self,
        name: &Text,
        module: &str,
        file: usize,
        at: Origin,
    ) -> &mut Declaration {
        let placed = self.0.entry(name.clone()).or_insert_with(|| Placed {
            block: Block { id: name.clone(), at, declarations: Vec::new() },
            file,
        });
        // Salt takes all that is added to one state to come from the last file that adds to it.
        placed.file = file;
        let declarations = &mut placed.block.declarations;
        let index = declarations.iter().position(|it| it.module == module).unwrap_or_else(|| {
            declarations.push(Declaration { module: module.into(), ..Declaration::new("", at) });
            declarations.len() - 1
        });
        &mut declarations[index]
    }
}

impl Declaration {
    fn extend(&mut self, extension: &Self) {
        if let Some(function) = extension.functions.last() {
            self.functions = vec![function.clone(); self.functions.len().max(1)];
        }
        if extension.unknown_arguments.is_some() {
            self.unknown_arguments.clone_from(&extension.unknown_arguments);
        }
        for argument in &extension.arguments {
            self.extend_by(argument);
        }
    }

    fn extend_by(&mut self, added: &Argument) {
        if added.name == "name" {
            self.arguments.retain(|own| own.name != "names");
        }
        let mut is_new = true;
        for own in self.arguments.iter_mut().filter(|own| own.name == added.name) {
            is_new = false;
            match (&mut own.value.kind, added.value.as_list()) {
                (Kind::List(items), Some(more)) if requisite::is_added_to(&added.name) => {
                    Arc::make_mut(items).extend_from_slice(more);
                }
                // An unknown list of requisites is a gap already, and the known ones still count.
                (Kind::List(_), None)
                    if requisite::is_added_to(&added.name) && is_unknown(&added.value) => {}
                _ => *own = added.clone(),
            }
        }
        if is_new {
            self.arguments.push(added.clone());
        }
    }
}

/// `salt.state._verify_high`, for one state.
fn verify(id: &str, declaration: &Declaration, version: Version) -> Result<(), Diagnostic> {
    let Declaration { module, functions, at, .. } = declaration;
    if let Some(text) = functions.iter().find(|function| function.trim().contains(' ')) {
        let fault = Diagnostic::at(*at, format!("{id} has the function \"{text}\""));
        return Err(fault.with_help("is it an argument that lacks its colon?"));
    }
    let is_stray_requisite = matches!(module.as_str(), "require" | "watch");
    match functions.len() {
        0 if declaration.unknown_arguments.is_some() => {}
        0 if is_stray_requisite && version == Version::V3007 => {}
        0 if requisite::is_requisite(module) => {
            let fault =
                Diagnostic::at(*at, format!("{module} stands as a state of its own in {id}"));
            return Err(fault.with_help(format!("make it an item of the state: - {module}:")));
        }
        0 => return Err(Diagnostic::at(*at, format!("{id} names no function of {module}"))),
        1 => {}
        _ => {
            let message = format!("{id} names several functions: {}", functions.join(", "));
            return Err(Diagnostic::at(*at, message));
        }
    }
    for argument in &declaration.arguments {
        verify_argument(argument, version)?;
    }
    Ok(())
}

fn verify_argument(argument: &Argument, version: Version) -> Result<(), Diagnostic> {
    let Argument { name, value, crowd } = argument;
    let is_requisite = match version {
        Version::V3007 => matches!(name.as_str(), "require" | "watch" | "prereq" | "onchanges"),
        Version::V3008 => requisite::is_added_to(name),
    };
    if !is_requisite && name != "names" || is_unknown(value) {
        return Ok(());
    }
    let Some(items) = value.exposed().as_list() else {
        let message = format!("{name} is a list, not {}", value.type_name());
        return Err(Diagnostic::at(value.origin, message));
    };
    if !is_requisite {
        return Ok(());
    }
    if crowd.is_some() {
        let fault =
            Diagnostic::at(value.origin, format!("{name} shares its item with another key"));
        return Err(fault.with_help("does the next argument lack its dash?"));
    }
    for item in items.iter().filter(|item| !is_unknown(item)).map(Value::exposed) {
        let is_well_formed = match &item.kind {
            Kind::Map(entries) => entries.len() == 1 || version == Version::V3007,
            other => matches!(other, Kind::Str(_)),
        };
        if !is_well_formed {
            return Err(Diagnostic::at(item.origin, "a requisite is an id, or one module: name"));
        }
        let module = Reference::read(item).and_then(|reference| reference.module);
        if let Some((stem, _)) = module.and_then(|module| module.split_once('.')) {
            let fault = Diagnostic::at(item.origin, "a requisite names a module, not a function");
            return Err(fault.with_help(format!("did you mean {stem}?")));
        }
    }
    Ok(())
}
