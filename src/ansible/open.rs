//! Opening a project: its settings, its keys, its inventory, then its playbook.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::assumed;
use super::config::{Concern, Config, Unfollowed, expand_path};
use super::extra_vars;
use super::facts::Facts;
use super::fleet::AnsibleFleet;
use super::loader::Loader;
use super::playbook::Playbook;
use super::plugins::Plugins;
use super::sources::{Given, Reader, Setup};
use super::vars_dir::Besides;
use super::vault::Keyring;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::{Cx, Options, SourceState, SourceStatus};
use crate::outside::Outside;
use crate::project::{Located, Snapshot};
use crate::value::Origin;

/// What Ansible reads where nothing names an inventory.
pub const DEFAULT_INVENTORY: &str = "/etc/ansible/hosts";

impl AnsibleFleet {
    pub fn open(
        files: &Snapshot,
        options: &Options,
        outside: &Outside,
        cx: &mut Cx,
    ) -> Result<Self> {
        let config = Config::load(files, options)?;
        cx.warnings.extend(config.warning.clone());
        let keyring = Keyring::gather(files, &config, options, outside, cx)?;
        let mut statuses = keyring.statuses.clone();
        let loader =
            Loader::new(files.clone(), keyring, options.asked.clone(), config.duplicate_keys);
        let facts = Facts::open(files, options)?;
        let extra_vars = extra_vars::read(&loader, options)?;
        let given = inventory_sources(files, &config, options, &mut statuses, cx);
        let playbook_dir = playbook_directory(files, &config, options)?;
        let plugins = Plugins::new(files, &config, [playbook_dir.clone()]);

        let setup = Setup {
            config: &config,
            loader: &loader,
            facts: &facts,
            extra_vars: &extra_vars,
            plugins: &plugins,
            playbook_dir: &playbook_dir,
            options,
            outside,
        };
        let mut reader = Reader::new(setup, cx);
        let has_parsed = reader.read_all(&given)?;
        let Reader { mut inventory, statuses: read, outcomes, directories, has_plugins, .. } =
            reader;
        statuses.extend(read);
        let besides = Besides::default();
        let beside_sources: Vec<_> =
            directories.iter().map(|directory| besides.of(directory, &config)).collect();
        let beside_project = besides.of(&playbook_dir, &config);
        let has_made_up = options.has("made-up-hosts");
        if has_made_up {
            let directories =
                beside_sources.iter().chain([&beside_project]).map(|beside| &beside.group_vars);
            let status = assumed::make_up_hosts(&mut inventory, directories, files)?;
            // The explorer says so in its header.
            if !options.is_explored {
                cx.warn(
                    Diagnostic::new(format!("this answer has {}", status.detail))
                        .with_help("-i names an inventory"),
                );
            }
            statuses.push(status);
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
            plugins,
            statuses,
        };
        fleet.playbook = Playbook::chosen(&fleet)?;
        fleet.plugins = Plugins::new(files, &fleet.config, fleet.plugin_homes());
        for gap in fleet.plugins.vars_gaps(&fleet.config) {
            let name = gap.unavailable().map(|source| source.to_string()).unwrap_or_default();
            fleet.leave_out(name, "vars plugin", gap, cx);
        }
        for gap in fleet.unfollowed_settings() {
            let name = gap.origin.map(|at| at.source.to_string()).unwrap_or_default();
            fleet.leave_out(name, "setting", gap, cx);
        }
        Ok(fleet)
    }

    fn leave_out(&mut self, name: String, what: &str, gap: Diagnostic, cx: &mut Cx) {
        let status = SourceStatus::new(name, what, SourceState::Failed(gap.clone()));
        self.statuses.push(SourceStatus { origin: gap.origin, ..status });
        cx.gap(gap);
    }

    /// The directories beside which Ansible looks for plugins.
    fn plugin_homes(&self) -> Vec<PathBuf> {
        let mut homes = vec![self.beside_project.directory.clone()];
        for play in self.playbook.iter().flat_map(Playbook::chosen_plays) {
            homes.push(play.beside.directory.clone());
            homes.extend(play.roles.with_defaults.iter().map(|role| role.path.clone()));
        }
        homes
    }

    /// The gaps of the settings that are not followed, and that bear on what this opening shows.
    fn unfollowed_settings(&self) -> Vec<Diagnostic> {
        let plays = || self.playbook.iter().flat_map(Playbook::chosen_plays);
        let matters = |setting: &&Unfollowed| match setting.concern {
            Concern::Templates => self.options.has("render") || self.has_plugins,
            Concern::TasksElsewhere => plays().any(|play| play.has_tasks_elsewhere),
            Concern::Export => false,
        };
        self.config.unfollowed.iter().filter(matters).map(|setting| setting.gap.clone()).collect()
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
    let configured: Vec<&PathBuf> = config.inventory.iter().map(|source| &source.value).collect();
    for (source, located) in
        config.inventory.iter().zip(files.locate_together(&configured, |_, _| 0))
    {
        if let Some(guess) =
            located.as_ref().and_then(|located| guess_of(files, &source.value, located, source.at))
        {
            let status = SourceStatus::new(
                "inventory",
                &guess.message,
                SourceState::Assumed { offer: None },
            );
            statuses.push(SourceStatus { origin: source.at, ..status });
            cx.warn(guess);
        }
        given.push(Given::Path(
            located.map_or_else(|| source.value.clone(), |located| located.path),
        ));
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
pub fn guess_of(
    files: &Snapshot,
    written: &Path,
    located: &Located,
    at: Option<Origin>,
) -> Option<Diagnostic> {
    let message = format!("{} is taken to be {}", written.display(), files.source(&located.path));
    let guess = Diagnostic { origin: at, ..Diagnostic::new(message) }
        .with_help("--map FROM=TO settles where a server path is");
    located.is_guess.then_some(guess)
}

fn playbook_directory(files: &Snapshot, config: &Config, options: &Options) -> Result<PathBuf> {
    if let Some(playbook) = options.one("playbook") {
        return Ok(files
            .relative(expand_path(playbook, options))
            .parent()
            .map(Path::to_owned)
            .unwrap_or_default());
    }
    let Some(typed) = options.one("playbook-dir") else {
        return Ok(config
            .playbook_dir
            .as_ref()
            .map(|directory| directory.value.clone())
            .unwrap_or_default());
    };
    let directory = files.relative(expand_path(typed, options));
    if files.is_dir(&directory) {
        Ok(directory)
    } else {
        Err(Diagnostic::new(format!("--playbook-dir: there is no directory {typed}")))
    }
}
