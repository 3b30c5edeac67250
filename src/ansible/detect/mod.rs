//! Finding a project's inventories, playbooks and configuration where nothing names them.

mod rivals;
mod sniff;

use std::path::{Path, PathBuf};

use indexmap::IndexSet;
pub use sniff::is_inventory;

use super::config::{self, Config};
use super::vars_dir::extension;
use crate::fleet::{Candidate, Options};
use crate::project::{Entry, Kind, Snapshot};
use crate::value::Origin;

/// What lies in these is never an inventory or a playbook of the project.
const INSIDE_SOMETHING_ELSE: [&str; 14] = [
    "roles",
    "tasks",
    "handlers",
    "templates",
    "files",
    "defaults",
    "vars",
    "meta",
    "group_vars",
    "host_vars",
    "ansible_collections",
    "molecule",
    "library",
    "fixtures",
];
/// How far below `inventories/` one inventory may lie.
const MAX_NESTING: usize = 3;
/// How many files one search opens.
const MAX_SNIFFED_FILES: usize = 2000;

/// All that could be chosen in this project.
pub struct Surroundings {
    pub inventories: Vec<PathBuf>,
    pub playbooks: Vec<PathBuf>,
    /// Those of playbooks that have `group_vars` or `host_vars` beside them.
    pub playbook_directories: Vec<PathBuf>,
    pub configurations: Vec<Configuration>,
}

/// An `ansible.cfg`, or a template of the server's.
pub struct Configuration {
    pub path: PathBuf,
    /// Its `hash_behaviour = merge`.
    pub merges_at: Option<Origin>,
}

struct Search<'a> {
    files: &'a Snapshot,
    config: &'a Config,
}

pub fn candidates(files: &Snapshot, options: &Options) -> Vec<Candidate> {
    let is_marked = files.is_file("ansible.cfg") || options.has("ansible-config");
    let settled = |label: String, is_configured| {
        vec![Candidate { label, options: Vec::new(), is_configured }]
    };
    if options.has("inventory") {
        return settled(options.all("inventory").join(" + "), true);
    }
    // Opening will say what is wrong with the configuration.
    let Ok(config) = Config::load(files, options) else {
        return settled("ansible.cfg".to_owned(), is_marked);
    };
    if !config.inventory.is_empty() {
        let names: Vec<_> =
            config.inventory.iter().map(|source| files.source(&source.value).to_string()).collect();
        return settled(names.join(" + "), is_marked);
    }
    let search = Search { files, config: &config };
    let mut found = search.usual();
    let is_configured = is_marked && !found.is_empty();
    if found.is_empty() {
        found = search.anywhere();
    }
    if found.is_empty() {
        let made_up = made_up(files, options);
        // No hosts are made up over a broken inventory. Opening it says what is wrong with it.
        found = if made_up.is_empty() { Vec::new() } else { search.broken() };
        if found.is_empty() {
            return made_up;
        }
    }
    let candidate = |path: PathBuf| {
        let name = files.source(&path).to_string();
        let label = if files.is_dir(&path) { format!("{name}/") } else { name.clone() };
        let options =
            [("inventory", name)].into_iter().chain(home_options(files, &path, options)).collect();
        Candidate { label, options, is_configured }
    };
    found.into_iter().map(candidate).collect()
}

pub fn option_for(files: &Snapshot, path: &Path) -> Option<&'static str> {
    if files.is_dir(path) {
        let listing = files.list(path)?;
        let is_source = |entry: &Entry| {
            entry.kind == Kind::File && sniff::is_inventory(files, &path.join(entry.name.as_str()))
        };
        let has_playbook = listing
            .entries()
            .iter()
            .any(|entry| sniff::is_playbook(files, &path.join(entry.name.as_str())));
        return (listing.entries().iter().any(is_source) && !has_playbook).then_some("inventory");
    }
    Some(match extension(path) {
        _ if is_configuration(path) => "ansible-config",
        ".cfg" if !sniff::is_inventory(files, path) => "ansible-config",
        _ if sniff::is_playbook(files, path) => "playbook",
        _ => "inventory",
    })
}

pub fn has_variables(files: &Snapshot, directory: &Path) -> bool {
    ["group_vars", "host_vars"].iter().any(|name| files.is_dir(directory.join(name)))
}

/// For an inventory deep in a repository: the configuration and the variables of the directory
/// from which Ansible would be run.
fn home_options(
    files: &Snapshot,
    inventory: &Path,
    options: &Options,
) -> Vec<(&'static str, String)> {
    let above =
        || inventory.ancestors().skip(1).filter(|directory| !directory.as_os_str().is_empty());
    let configuration =
        above().map(|directory| directory.join("ansible.cfg")).find(|path| files.is_file(path));
    let beside_it = usize::from(!files.is_dir(inventory));
    let home = above().skip(beside_it).find(|directory| has_variables(files, directory));
    let found = [("ansible-config", configuration.as_deref()), ("playbook-dir", home)];
    let unset = found.into_iter().filter(|(option, _)| !options.has(option));
    unset.filter_map(|(option, path)| Some((option, path?.display().to_string()))).collect()
}

/// A project whose inventory is private still has its groups' variables to show.
fn made_up(files: &Snapshot, options: &Options) -> Vec<Candidate> {
    let in_group_vars = files.survey().files.iter().filter_map(|path| {
        let directory = path.ancestors().find(|above| above.ends_with("group_vars"))?.parent()?;
        (!is_inside_something_else(&directory.join("group_vars"))).then_some(directory)
    });
    let mut homes: IndexSet<&Path> = in_group_vars.collect();
    if files.is_dir("group_vars") || options.has("playbook") || options.has("playbook-dir") {
        homes = IndexSet::from_iter(files.is_dir("group_vars").then_some(Path::new("")));
    }
    let candidate = |home: &Path| {
        let directory = Some(home.display().to_string()).filter(|name| !name.is_empty());
        let options = [("made-up-hosts", String::new())]
            .into_iter()
            .chain(directory.map(|name| ("playbook-dir", name)));
        let label =
            format!("a made-up host for each group in {}", home.join("group_vars").display());
        Candidate { label, options: options.collect(), is_configured: false }
    };
    homes.into_iter().map(candidate).collect()
}

impl Surroundings {
    pub fn of(files: &Snapshot, config: &Config) -> Self {
        let search = Search { files, config };
        let named = config
            .inventory
            .iter()
            .map(|source| source.value.clone())
            .filter(|_| config.inventory.len() == 1);
        let inventories: IndexSet<_> =
            named.chain(search.usual()).chain(search.anywhere()).collect();
        let surveyed = &files.survey().files;
        let yaml = surveyed.iter().filter(|path| {
            matches!(extension(path), ".yml" | ".yaml") && !is_inside_something_else(path)
        });
        let playbooks: Vec<_> = yaml
            .take(MAX_SNIFFED_FILES)
            .filter(|path| sniff::is_playbook(files, path))
            .cloned()
            .collect();
        let homes: IndexSet<_> = playbooks.iter().filter_map(|path| path.parent()).collect();
        let playbook_directories = homes
            .into_iter()
            .filter(|home| has_variables(files, home))
            .map(Path::to_owned)
            .collect();
        let configurations = surveyed.iter().filter(|path| is_configuration(path));
        let configurations = configurations.map(|path| Configuration {
            path: path.clone(),
            merges_at: config::merges_at(files, path),
        });
        Self {
            inventories: inventories.into_iter().collect(),
            playbooks,
            playbook_directories,
            configurations: configurations.collect(),
        }
    }
}

impl Search<'_> {
    fn usual(&self) -> Vec<PathBuf> {
        let Some(listing) = self.files.list("") else { return Vec::new() };
        let entries = listing
            .entries()
            .iter()
            .filter(|entry| !entry.name.starts_with('.') && !is_backup(&entry.name));
        let usual = entries.filter(|entry| {
            sniff::is_inventory_name(&entry.name) || entry.name.starts_with("hosts")
        });
        likeliest_first(
            usual
                .flat_map(|entry| self.inventories_at(Path::new(entry.name.as_str()), 0))
                .collect(),
        )
    }

    fn anywhere(&self) -> Vec<PathBuf> {
        let surveyed = &self.files.survey().files;
        let beside_variables: IndexSet<&Path> = surveyed
            .iter()
            .filter_map(|path| {
                path.ancestors().find(|above| above.ends_with("group_vars"))?.parent()
            })
            .collect();
        let is_home = |directory: &&Path| matches!(name_of(directory), "inventory" | "inventories");
        let mut places = IndexSet::new();
        for path in surveyed
            .iter()
            .filter(|path| !is_inside_something_else(path) && !is_backup(name_of(path)))
        {
            let is_beside_variables =
                path.parent().is_some_and(|directory| beside_variables.contains(directory));
            if let Some(home) = path.ancestors().skip(1).filter(is_home).last() {
                places.insert(home);
            } else if is_beside_variables
                || sniff::is_inventory_name(name_of(path))
                || extension(path) == ".ini"
            {
                places.insert(path);
            }
        }
        likeliest_first(
            places
                .into_iter()
                .take(MAX_SNIFFED_FILES)
                .flat_map(|place| self.inventories_at(place, 0))
                .collect(),
        )
    }

    /// The files that only their names tell as inventories.
    fn broken(&self) -> Vec<PathBuf> {
        let outside =
            self.files.survey().files.iter().filter(|path| !is_inside_something_else(path));
        let is_near = |path: &&PathBuf| {
            let directory = path.parent().unwrap_or(path);
            directory.as_os_str().is_empty()
                || sniff::is_home(directory)
                || has_variables(self.files, directory)
        };
        let named = outside.filter(|path| sniff::is_meant_as_inventory(self.files, path));
        likeliest_first(named.filter(is_near).cloned().collect())
    }

    /// A directory is one inventory if its files are the parts of one. It is several if they are
    /// named after environments, or lie in directories of their own. Where its files could be
    /// either, each is offered, and so is the whole.
    fn inventories_at(&self, path: &Path, depth: usize) -> Vec<PathBuf> {
        let Some(listing) = self.files.is_dir(path).then(|| self.files.list(path)).flatten() else {
            return Vec::from_iter(sniff::is_inventory(self.files, path).then(|| path.to_owned()));
        };
        let entries = listing
            .entries()
            .iter()
            .filter(|entry| !self.config.ignores(&entry.name) || entry.name.ends_with(".ini"));
        let (directories, plain): (Vec<_>, Vec<_>) =
            entries.take(MAX_SNIFFED_FILES).partition(|entry| entry.kind == Kind::Directory);
        let inside = |entry: &&Entry| path.join(entry.name.as_str());
        let is_home = sniff::is_home(path);
        let is_source = |path: &PathBuf| {
            sniff::is_inventory(self.files, path) || (is_home && sniff::is_opaque(self.files, path))
        };
        let sources: Vec<_> = plain.iter().map(inside).filter(is_source).collect();
        let below = directories.iter().filter(|entry| {
            depth < MAX_NESTING
                && !entry.is_link
                && !INSIDE_SOMETHING_ELSE.contains(&entry.name.as_str())
        });
        let below: Vec<_> =
            below.flat_map(|entry| self.inventories_at(&inside(entry), depth + 1)).collect();
        let environments: IndexSet<_> =
            sources.iter().filter_map(|path| sniff::environment_in(name_of(path))).collect();
        let is_whole = !sources.is_empty()
            && below.is_empty()
            && environments.len() < 2
            && (sources.len() == plain.len() + directories.len()
                || (sources.len() > 1 && sources.len() * 2 > plain.len()))
            && !sources
                .iter()
                .any(|path| self.config.ignores(name_of(path)) || is_sample(name_of(path)));
        if !is_whole {
            return sources.into_iter().chain(below).collect();
        }
        let has_rivals = rivals::could_be_alternatives(self.files, self.config, &sources);
        sources.into_iter().filter(|_| has_rivals).chain([path.to_owned()]).collect()
    }
}

/// Shallow before deep, production before staging, and samples and tests last.
fn likeliest_first(mut paths: Vec<PathBuf>) -> Vec<PathBuf> {
    paths.sort_by_cached_key(|path| {
        let names = || path.iter().filter_map(|name| name.to_str());
        let is_aside = names()
            .any(|name| is_sample(name) || matches!(name, "tests" | "test" | "contrib" | "docs"));
        (
            is_aside,
            names().count(),
            names().find_map(sniff::environment_rank).map_or(1, |rank| rank * 2),
        )
    });
    paths
}

fn is_inside_something_else(path: &Path) -> bool {
    path.parent().is_some_and(|above| {
        above.iter().any(|name| INSIDE_SOMETHING_ELSE.iter().any(|known| name == *known))
    })
}

fn is_configuration(path: &Path) -> bool {
    name_of(path).contains("ansible.cfg")
}

fn is_sample(name: &str) -> bool {
    name.split(['.', '_', '-'])
        .any(|word| matches!(word, "sample" | "example" | "examples" | "dist" | "template"))
}

fn is_backup(name: &str) -> bool {
    ["~", ".bak", ".orig", ".retry", ".swp"].iter().any(|ending| name.ends_with(ending))
}

fn name_of(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}
