//! Opening a project: its settings, its keys, its inventory, then its playbook.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::assumed;
use super::config::{Config, built_in, expand_path};
use super::extra_vars;
use super::facts::Facts;
use super::fleet::AnsibleFleet;
use super::loader::Loader;
use super::playbook::Playbook;
use super::sources::{Given, Reader};
use super::vars_dir::Besides;
use super::vault::Keyring;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::{Cx, Options, SourceState, SourceStatus};
use crate::outside::Outside;
use crate::project::{Located, Snapshot};
use crate::value::{Origin, Source};

/// What Ansible reads where nothing names an inventory.
const DEFAULT_INVENTORY: &str = "/etc/ansible/hosts";

impl AnsibleFleet {
    pub fn open(files: &Snapshot, options: &Options, outside: &Outside, cx: &mut Cx) -> Result<Self> {
        let config = Config::load(files, options)?;
        cx.warnings.extend(config.warning.clone());
        let keyring = Keyring::gather(files, &config, options, outside, cx)?;
        let mut statuses = keyring.statuses.clone();
        let loader = Loader::new(files.clone(), keyring, options.asked.clone(), config.duplicate_keys);
        let facts = Facts::open(files, options)?;
        let extra_vars = extra_vars::read(&loader, options)?;
        let given = inventory_sources(files, &config, options, &mut statuses, cx);
        let playbook_dir = playbook_directory(files, &config, options)?;

        let mut reader = Reader::new(&config, &loader, &facts, &extra_vars, options, outside, cx);
        let has_parsed = reader.read_all(&given)?;
        let Reader { mut inventory, statuses: read, outcomes, directories, has_plugins, .. } = reader;
        statuses.extend(read);
        let besides = Besides::default();
        let beside_sources: Vec<_> = directories.iter().map(|directory| besides.of(directory, &config)).collect();
        let beside_project = besides.of(&playbook_dir, &config);
        let has_made_up = options.has("made-up-hosts");
        if has_made_up {
            let directories = beside_sources.iter().chain([&beside_project]).map(|beside| &beside.group_vars);
            statuses.push(assumed::make_up_hosts(&mut inventory, directories, files)?);
        }
        statuses.extend(assumed::join_groups(&mut inventory, &facts.assumptions)?);
        if has_parsed || has_made_up {
            inventory.reconcile()?;
        }
        inventory.finish();

        let mut fleet = Self {
            inventory: Arc::new(inventory),
            options: options.clone(),
            outside: outside.clone(),
            playbook: None,
            shared: Default::default(),
            rendering: Default::default(),
            surroundings: Default::default(),
            config,
            loader,
            given,
            outcomes,
            besides,
            beside_sources,
            beside_project,
            extra_vars,
            facts,
            has_plugins,
            statuses,
        };
        fleet.playbook = Playbook::chosen(&fleet)?;
        for gap in fleet.unrun_vars_plugins() {
            let name = gap.unavailable().map(|source| source.to_string()).unwrap_or_default();
            let status = SourceStatus::new(name, "vars plugin", SourceState::Failed(gap.clone()));
            fleet.statuses.push(SourceStatus { origin: gap.origin, ..status });
            cx.gap(gap);
        }
        Ok(fleet)
    }

    /// Python that could add variables to any host.
    fn unrun_vars_plugins(&self) -> Vec<Diagnostic> {
        let files = &self.loader.files;
        let plays = self.playbook.iter().flat_map(Playbook::chosen_plays);
        let homes = plays.flat_map(|play| {
            [&play.beside.directory].into_iter().chain(play.roles.with_defaults.iter().map(|role| &role.path))
        });
        let own = homes.chain([&self.beside_project.directory]).map(|home| home.join("vars_plugins"));
        let mut directories: Vec<_> =
            own.chain(self.config.vars_plugin_path.iter().map(|path| path.value.clone())).collect();
        directories.sort();
        directories.dedup();
        let has_python = |directory: &&PathBuf| {
            files.is_dir(directory)
                && files
                    .list(directory)
                    .is_some_and(|found| found.entries().iter().any(|entry| entry.name.ends_with(".py")))
        };
        let found = directories.iter().filter(has_python).map(|directory| files.source(directory)).map(|source| {
            Diagnostic::at(source.whole(), "Python plugins are not run, and these may add variables").lacking(source)
        });
        let enabled = &self.config.vars_plugins;
        let named = enabled.value.iter().filter(|name| built_in(name) != "host_group_vars").map(|name| {
            let gap = Diagnostic::new(format!("the vars plugin {name} is not run, and may add variables"));
            Diagnostic { origin: enabled.at, ..gap }.lacking(Source::named(name))
        });
        found.chain(named).collect()
    }
}

/// `-i`, else what the configuration names, else Ansible's default.
fn inventory_sources(
    files: &Snapshot,
    config: &Config,
    options: &Options,
    statuses: &mut Vec<SourceStatus>,
    cx: &mut Cx,
) -> Vec<Given> {
    let typed = options.all("inventory").iter().filter(|text| !text.is_empty()).map(|text| {
        let path = expand_path(text, options);
        match files.locate(&path) {
            _ if text.contains(',') && !files.exists(&path) => Given::Hosts(text.clone()),
            Some(Located { path, is_guess: false }) => Given::Path(path),
            _ => Given::Path(files.relative(path)),
        }
    });
    if options.has("inventory") {
        return typed.collect();
    }
    let mut given = Vec::new();
    for source in &config.inventory {
        let located = files.locate(&source.value);
        if let Some(guess) = located.as_ref().and_then(|located| guess_of(files, &source.value, located, source.at)) {
            let status = SourceStatus::new("inventory", &guess.message, SourceState::Assumed { offer: None });
            statuses.push(SourceStatus { origin: source.at, ..status });
            cx.warn(guess);
        }
        given.push(Given::Path(located.map_or_else(|| source.value.clone(), |located| located.path)));
    }
    if given.is_empty() && !options.has("made-up-hosts") {
        given.push(Given::Path(DEFAULT_INVENTORY.into()));
        if !files.exists(DEFAULT_INVENTORY) {
            cx.warn(Diagnostic::new("nothing names an inventory").with_help("name one with -i"));
        }
    }
    given
}

/// What the user is told where a server's path was found by its tail.
pub fn guess_of(files: &Snapshot, written: &Path, located: &Located, at: Option<Origin>) -> Option<Diagnostic> {
    let message = format!("{} is taken to be {}", written.display(), files.source(&located.path));
    let guess =
        Diagnostic { origin: at, ..Diagnostic::new(message) }.with_help("--map FROM=TO settles where a server path is");
    located.is_guess.then_some(guess)
}

fn playbook_directory(files: &Snapshot, config: &Config, options: &Options) -> Result<PathBuf> {
    if let Some(playbook) = options.one("playbook") {
        return Ok(files.relative(expand_path(playbook, options)).parent().map(Path::to_owned).unwrap_or_default());
    }
    let Some(typed) = options.one("playbook-dir") else {
        return Ok(config.playbook_dir.as_ref().map(|directory| directory.value.clone()).unwrap_or_default());
    };
    let directory = files.relative(expand_path(typed, options));
    if files.is_dir(&directory) {
        Ok(directory)
    } else {
        Err(Diagnostic::new(format!("--playbook-dir: there is no directory {typed}")))
    }
}
