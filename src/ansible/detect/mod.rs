//! Finding a project's inventories, playbooks and configuration where nothing names them.

mod alternatives;
mod examples;
mod roles;
mod search;
mod sniff;

use std::path::{Path, PathBuf};

use indexmap::IndexSet;
pub use roles::{LoneRoles, MADE_UP_PLAYBOOK};
pub use search::{has_variables, is_sample};
pub use sniff::is_inventory;

use super::config::{self, Config};
use super::files::{extension, file_name, has_yaml_extension};
use super::options::AnsibleOptions;
use crate::fleet::{Candidate, Evidence};
use crate::project::{Entry, Kind, Snapshot, Survey};
use crate::value::Origin;
use search::{
    InventorySearch, MAX_SNIFFED_FILES, base_dir_of, is_inside_something_else, is_something_else,
};

/// How many YAML files, the shallowest first, are opened to see whether there is any playbook.
const MAX_FILES_BEFORE_A_PLAYBOOK: usize = 200;

/// All the inventories, playbooks and configurations that could be chosen in a project.
pub struct Discovered {
    pub inventories: Vec<PathBuf>,
    pub playbooks: Vec<PathBuf>,
    /// The directories of playbooks that have `group_vars` or `host_vars` beside them.
    pub playbook_directories: Vec<PathBuf>,
    pub configurations: Vec<Configuration>,
}

/// An `ansible.cfg`, or a template of the server's.
pub struct Configuration {
    pub path: PathBuf,
    /// The line at which it says `hash_behaviour = merge`.
    pub merges_at: Option<Origin>,
}

/// Lists the ways to open the project, likeliest first.
pub fn candidates(files: &Snapshot, options: &AnsibleOptions) -> Vec<Candidate> {
    let has_config = files.is_file("ansible.cfg") || options.config_file.is_given();
    let settled = |label: String, is_configured| {
        vec![Candidate {
            label,
            options: Vec::new(),
            evidence: Evidence::configured_if(is_configured),
        }]
    };
    if let Some(typed) = &options.inventory {
        return settled(typed.join(" + "), true);
    }
    // Opening will say what is wrong with the configuration.
    let Ok(config) = Config::load(files, options) else {
        return settled("ansible.cfg".to_owned(), has_config);
    };
    if !config.inventory.sources.is_empty() {
        let names: Vec<_> = config
            .inventory
            .sources
            .iter()
            .map(|source| files.source(&source.value).to_string())
            .collect();
        return settled(names.join(" + "), has_config);
    }
    let search = InventorySearch { files, config: &config };
    let mut found = search.usual();
    let is_real = |path: &PathBuf| !examples::is_unfilled(files, path);
    let evidence = Evidence::configured_if(has_config && found.iter().any(is_real));
    if !found.iter().any(is_real) {
        found = search.anywhere();
    }
    let mut candidates = Vec::new();
    if !found.iter().any(is_real) {
        let made_up = made_up_candidates(files, options);
        if !made_up.is_empty() {
            // No hosts are made up over a broken inventory. Opening it says what is wrong with it.
            found = search.broken().into_iter().filter(is_real).collect();
            if found.is_empty() {
                return made_up;
            }
        }
    } else if found.iter().all(|path| search::is_aside(path))
        && let Some(of_roles) = roles_candidate(files, options)
    {
        // Such an inventory is only there to try the roles out.
        return vec![of_roles];
    } else if found.len() > 1 && found.iter().all(|path| search::is_aside(path)) {
        // The user has to choose anyway, and none of these inventories is a fleet's.
        candidates.extend(playbooks_candidate(files, options));
        if options.makes_up_hosts && !candidates.is_empty() {
            return candidates;
        }
    }
    if found.len() > 1 {
        found.sort_by_cached_key(|path| {
            (search::is_aside(path), examples::is_only_local(files, path))
        });
    }
    let candidate = |path: PathBuf| {
        let name = files.source(&path).to_string();
        let label = if files.is_dir(&path) { format!("{name}/") } else { name.clone() };
        let mut choosing = vec![("inventory", name)];
        choosing.extend(options_for_nested(files, &path, options));
        Candidate { label, options: choosing, evidence }
    };
    candidates.extend(found.into_iter().map(candidate));
    candidates
}

/// Finds the inventories that are only examples for the user to fill in.
pub fn unfilled_examples(files: &Snapshot, config: &Config) -> IndexSet<PathBuf> {
    let search = InventorySearch { files, config };
    let found = search.anywhere().into_iter().chain(search.broken());
    found.filter(|path| examples::is_unfilled(files, path)).collect()
}

/// Returns the option that takes this path, when the user types `whowins PATH`.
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

/// For an inventory deep in a repository, returns the options that choose the configuration and the
/// variables of the directory from which Ansible would be run.
fn options_for_nested(
    files: &Snapshot,
    inventory: &Path,
    options: &AnsibleOptions,
) -> Vec<(&'static str, String)> {
    // The variables right beside an inventory file are read anyway.
    let beside_it = usize::from(!files.is_dir(inventory));
    let playbook_dir = directories_above(inventory)
        .skip(beside_it)
        .find(|directory| has_variables(files, directory));
    let mut found = Vec::from_iter(nested_configuration(files, inventory, options));
    if let Some(path) = playbook_dir
        && !options.playbook_dir.is_given()
    {
        found.push(("playbook-dir", path.display().to_string()));
    }
    found
}

/// Returns the option that chooses the nearest `ansible.cfg` above a path deep in a repository.
fn nested_configuration(
    files: &Snapshot,
    path: &Path,
    options: &AnsibleOptions,
) -> Option<(&'static str, String)> {
    let mut places = directories_above(path).map(|directory| directory.join("ansible.cfg"));
    let found = places.find(|place| files.is_file(place))?;
    (!options.config_file.is_given()).then(|| ("ansible-config", found.display().to_string()))
}

/// Lists the directories above a path, nearest first and without the project's root.
fn directories_above(path: &Path) -> impl Iterator<Item = &Path> {
    path.ancestors().skip(1).filter(|directory| !directory.as_os_str().is_empty())
}

/// Offers made-up hosts for each `group_vars`, or else for the plays. A project whose inventory is
/// private still has the variables of its groups and roles to show.
fn made_up_candidates(files: &Snapshot, options: &AnsibleOptions) -> Vec<Candidate> {
    let surveyed = files.survey().files.iter();
    let mut base_dirs: IndexSet<&Path> = surveyed
        .filter_map(|path| base_dir_of(path))
        .filter(|directory| !is_inside_something_else(&directory.join("group_vars")))
        .collect();
    if files.is_dir("group_vars") {
        base_dirs = IndexSet::from([Path::new("")]);
    } else if options.playbook.is_given() || options.playbook_dir.is_given() {
        base_dirs.clear();
    }
    let candidate = |base_dir: &Path| {
        let mut choosing = vec![("made-up-hosts", String::new())];
        if !base_dir.as_os_str().is_empty() {
            choosing.push(("playbook-dir", base_dir.display().to_string()));
        }
        let group_vars = base_dir.join("group_vars");
        choosing.extend(nested_configuration(files, &group_vars, options));
        let label = format!("a made-up host for each group in {}", group_vars.display());
        Candidate { label, options: choosing, evidence: Evidence::Found }
    };
    if base_dirs.is_empty() {
        let of_plays = playbooks_candidate(files, options);
        return Vec::from_iter(of_plays.or_else(|| roles_candidate(files, options)));
    }
    base_dirs.into_iter().map(candidate).collect()
}

/// Offers made-up hosts for the plays, if there are playbooks and the user has named none.
fn playbooks_candidate(files: &Snapshot, options: &AnsibleOptions) -> Option<Candidate> {
    if options.playbook.is_given() || options.playbook_dir.is_given() {
        return None;
    }
    let first = first_playbook(files)?;
    let mut choosing = vec![("made-up-hosts", String::new())];
    choosing.extend(nested_configuration(files, first, options));
    let label = "a made-up host for each group that the plays target".to_owned();
    Some(Candidate { label, options: choosing, evidence: Evidence::Slight })
}

/// Offers a made-up host for each role, if no playbook applies the roles.
fn roles_candidate(files: &Snapshot, options: &AnsibleOptions) -> Option<Candidate> {
    lone_roles(files, options)?;
    Some(Candidate {
        label: "a made-up host for each role".to_owned(),
        options: vec![("made-up-hosts", String::new())],
        evidence: Evidence::Slight,
    })
}

/// Finds the roles of a project that has playbooks only among its tests and examples.
pub fn lone_roles(files: &Snapshot, options: &AnsibleOptions) -> Option<LoneRoles> {
    if options.playbook.is_given() || first_playbook(files).is_some() {
        return None;
    }
    LoneRoles::find(files)
}

fn first_playbook(files: &Snapshot) -> Option<&PathBuf> {
    let surveyed = files.survey().files.iter().filter(|path| may_be_playbook(path));
    surveyed.take(MAX_FILES_BEFORE_A_PLAYBOOK).find(|path| sniff::is_playbook(files, path))
}

fn may_be_playbook(path: &Path) -> bool {
    has_yaml_extension(path) && !is_inside_something_else(path) && !search::is_aside(path)
}

/// Finds the project's playbooks. The directories of roles, of variables and of `facts` are not
/// entered, so this is quick in a large fleet.
pub fn playbooks(files: &Snapshot, facts: Option<&Path>) -> Survey {
    let mut survey =
        files.survey_within(|it| !is_something_else(file_name(it)) && Some(it) != facts);
    survey.files.retain(|path| has_yaml_extension(path));
    survey.is_cut_short |= survey.files.len() > MAX_SNIFFED_FILES;
    survey.files.truncate(MAX_SNIFFED_FILES);
    survey.files.retain(|path| sniff::is_playbook(files, path));
    survey
}

impl Discovered {
    pub fn of(files: &Snapshot, config: &Config, playbooks: Vec<PathBuf>) -> Self {
        let search = InventorySearch { files, config };
        // Several configured sources are one inventory, which no single path can choose.
        let configured = match &config.inventory.sources[..] {
            [only] => Some(only.value.clone()),
            _ => None,
        };
        let inventories: IndexSet<_> =
            configured.into_iter().chain(search.usual()).chain(search.anywhere()).collect();
        let surveyed = &files.survey().files;
        let directories: IndexSet<_> = playbooks.iter().filter_map(|path| path.parent()).collect();
        let playbook_directories = directories
            .into_iter()
            .filter(|directory| has_variables(files, directory))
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

fn is_configuration(path: &Path) -> bool {
    file_name(path).contains("ansible.cfg")
}
