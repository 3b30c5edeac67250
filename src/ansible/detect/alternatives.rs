//! Telling the parts of one inventory from alternatives that lie in one directory.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::sniff;
use crate::ansible::config::{Config, short_name};
use crate::ansible::files::{extension, file_name};
use crate::ansible::inventory::tree::{self, Syntax};
use crate::ansible::inventory::{GroupId, Inventory, InventoryBuilder, ini};
use crate::ansible::vault;
use crate::fleet::Cx;
use crate::project::Snapshot;
use crate::value::{Key, Source, Text, Value};

/// Something that a file settles. Parts settle different things, and alternatives the same.
#[derive(PartialEq, Eq, Hash)]
enum Subject {
    HostsOf(Text),
    GroupVariable(Text, Key),
    HostVariable(Text, Key),
    /// The hosts that this plugin finds.
    Plugin(String),
    /// Whatever an encrypted file holds.
    Encrypted,
}

/// Whether the files could each stand for the whole, so that reading them together would be a
/// guess.
pub fn could_be_alternatives(files: &Snapshot, config: &Config, sources: &[PathBuf]) -> bool {
    // Numbers before the names give an order, which only files that are read together need.
    let is_numbered =
        |path: &PathBuf| file_name(path).starts_with(|first: char| first.is_ascii_digit());
    if sources.len() < 2 || sources.iter().all(is_numbered) {
        return false;
    }
    let mut settled = HashSet::new();
    for path in sources {
        let own = subjects(files, config, path);
        if !own.is_disjoint(&settled) {
            return true;
        }
        settled.extend(own);
    }
    false
}

fn subjects(files: &Snapshot, config: &Config, path: &Path) -> HashSet<Subject> {
    let Ok(contents) = files.store().read(path) else { return HashSet::new() };
    if vault::is_encrypted(&contents.bytes) {
        return HashSet::from([Subject::Encrypted]);
    }
    // Scripts lie beside other sources to add to them, and each is named before it may run.
    if sniff::is_opaque(files, path) {
        return HashSet::new();
    }
    let document = match extension(path) {
        ".ini" => None,
        _ => sniff::parse_tree(&String::from_utf8_lossy(&contents.bytes), path),
    };
    let mut inventory = InventoryBuilder::new(config);
    let mut ignored = Cx::default();
    // A broken file counts as far as it can be read.
    match document.filter(|document| document.as_map().is_some()) {
        Some(document) => match document.get("plugin").and_then(Value::as_str).map(short_name) {
            Some("constructed") => {}
            Some(plugin) => return HashSet::from([Subject::Plugin(plugin.to_owned())]),
            None => {
                let syntax = if extension(path) == ".toml" { Syntax::Toml } else { Syntax::Yaml };
                tree::read(&document, syntax, &mut inventory, &mut ignored).ok();
            }
        },
        None => {
            ini::read(&contents.bytes, Source::BUILT_IN, &mut inventory, &mut ignored).ok();
        }
    }

    subjects_in(&inventory)
}

fn subjects_in(inventory: &Inventory) -> HashSet<Subject> {
    let mut subjects = HashSet::new();
    for (id, group) in inventory.groups() {
        if !group.hosts.is_empty() {
            // Hosts directly under `all` and hosts without any group are the same thing.
            let id = if id == GroupId::ALL { GroupId::UNGROUPED } else { id };
            subjects.insert(Subject::HostsOf(inventory.group(id).name.clone()));
        }
        for (key, _) in &group.variables {
            subjects.insert(Subject::GroupVariable(group.name.clone(), key.clone()));
        }
    }
    for node in inventory.listed_hosts() {
        let name = inventory.host_name(node);
        let keys = inventory.host(node).variables.iter().map(|(key, _)| key);
        subjects.extend(keys.map(|key| Subject::HostVariable(name.clone(), key.clone())));
    }
    subjects
}
