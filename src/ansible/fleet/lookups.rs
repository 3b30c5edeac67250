//! Whether the variables that some plays set may come from a lookup, and so from any file.

use std::sync::{Arc, OnceLock};

use foldhash::{HashMap, HashSet};

use crate::ansible::dialect::has_template;
use crate::ansible::model::Model;
use crate::ansible::walk::{Footprint, add_templates};
use crate::fleet::NodeId;
use crate::parallel::{self, ParallelIterator};
use crate::value::{Key, Map, OrderedSet, Text, Value};

const FUNCTIONS: [&str; 3] = ["lookup", "query", "q"];
/// The lookups that give what a file holds, or a variable that may be such a lookup in turn.
const READING: [&str; 6] = ["csvfile", "file", "ini", "template", "unvault", "vars"];
/// The lookups that run a command, if that is allowed.
const RUNNING: [&str; 2] = ["lines", "pipe"];

pub struct LookupSearch<'a> {
    model: &'a Model,
    /// The definitions in the inventory that have a template, by their names.
    of_inventory: OnceLock<HashMap<Text, Vec<Value>>>,
}

impl<'a> LookupSearch<'a> {
    pub fn new(model: &'a Model) -> Self {
        Self { model, of_inventory: OnceLock::new() }
    }

    /// Follows each word that the plays' setters have to all definitions of that name.
    pub fn finds_one_in(&self, footprint: &Footprint) -> bool {
        let mut texts: OrderedSet<Text> = footprint.texts_of_setters().clone();
        let may_run = self.model.project().outside().consent().exec;
        let mut names = HashSet::default();
        let mut followed = 0;
        while let Some(text) = texts.get_index(followed).cloned() {
            followed += 1;
            if reads_a_file(&text, may_run) {
                return true;
            }
            for name in words(&text).filter(|name| names.insert(Text::from(*name))) {
                let of_inventory = self.of_inventory().get(name).into_iter().flatten();
                for definition in footprint.definitions(name).chain(of_inventory) {
                    add_templates(definition, &mut texts);
                }
            }
        }
        false
    }

    fn of_inventory(&self) -> &HashMap<Text, Vec<Value>> {
        // No thread waits for another here, since the search itself runs on the pool.
        self.of_inventory.get().unwrap_or_else(|| {
            let found = templates_of_inventory(self.model);
            self.of_inventory.get_or_init(|| found)
        })
    }
}

/// Whether a template may read a file itself. It goes by the words, and so errs on the safe side.
fn reads_a_file(text: &str, may_run: bool) -> bool {
    let has_one_of = |wanted: &[&str]| words(text).any(|word| wanted.contains(&word));
    let reads_any_variable = words(text).any(|word| word == "vars") && text.contains("vars[");
    let has_plugin = || has_one_of(&READING) || (may_run && has_one_of(&RUNNING));
    reads_any_variable || (has_one_of(&FUNCTIONS) && has_plugin())
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_')
        .filter(|it| !it.is_empty())
}

fn templates_of_inventory(model: &Model) -> HashMap<Text, Vec<Value>> {
    let inventory = model.inventory();
    let loader = model.project().loader();
    let mut definitions = Vec::new();
    for (_, group) in inventory.groups() {
        definitions.extend(group.variables.iter().filter(|(_, it)| has_template(it)).cloned());
        for directory in model.variables().base_dirs() {
            let Ok(found) = directory.group_vars.load_group(&group.name, loader) else { continue };
            definitions.extend(found.files.iter().flat_map(|file| with_templates(file.data())));
        }
    }
    let of_host = |node: NodeId| {
        let inline = inventory.host(node).variables.iter();
        let mut own: Vec<_> = inline.filter(|(_, it)| has_template(it)).cloned().collect();
        for directory in model.variables().base_dirs() {
            let Ok(found) = directory.host_vars.load(inventory.host_name(node), loader) else {
                continue;
            };
            own.extend(found.files.iter().flat_map(|file| with_templates(file.data())));
        }
        own
    };
    let of_hosts: Vec<_> =
        parallel::over(Vec::from_iter(inventory.listed_hosts())).map(of_host).collect();
    let mut by_name = HashMap::<Text, Vec<Value>>::default();
    for (key, value) in definitions.into_iter().chain(of_hosts.into_iter().flatten()) {
        by_name.entry(key.text().into()).or_default().push(value);
    }
    by_name
}

fn with_templates(data: Option<&Arc<Map>>) -> impl Iterator<Item = (Key, Value)> {
    let entries = data.into_iter().flat_map(|data| data.iter());
    entries
        .filter(|(_, value)| has_template(value))
        .map(|(key, value)| (key.clone(), value.clone()))
}
