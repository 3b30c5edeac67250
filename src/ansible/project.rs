//! The first stage of opening: all that is settled before an inventory source is read.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::config::{Config, DEFAULT_INVENTORY};
use super::detect::{self, Discovered, LoneRoles, MADE_UP_PLAYBOOK};
use super::extra_vars;
use super::facts::Facts;
use super::files::guessed_path_warning;
use super::loader::{Loaded, Loader, Secrecy, VarsFile};
use super::options::AnsibleOptions;
use super::plugins::Plugins;
use super::vars_dir::BaseDir;
use super::vault::Keyring;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::{Cx, SourceState, SourceStatus, StandIns};
use crate::outside::Outside;
use crate::project::{Located, Memo, Snapshot, Survey};
use crate::value::{Map, Source, Value};

/// A project's files, with what a run of Ansible is given: settings, vault passwords, extra vars,
/// facts, and the names of its inventory sources.
pub struct AnsibleProject {
    options: AnsibleOptions,
    config: Config,
    outside: Outside,
    loader: Loader,
    facts: Facts,
    stand_ins: StandIns,
    extra_vars: Vec<VarsFile>,
    inventory_sources: Vec<InventorySource>,
    playbook_dir: Arc<BaseDir>,
    statuses: Vec<SourceStatus>,
    /// The roles for which a playbook is made up.
    lone_roles: Option<LoneRoles>,
    /// Sources and plays in one directory share what was read there. Without this, `vars --all`
    /// with a playbook of 300 plays runs 1.15 times as many instructions.
    base_dirs: Memo<PathBuf, Arc<BaseDir>>,
    /// Finding these walks the whole project, and most commands never ask.
    discovered: OnceLock<Discovered>,
    playbooks: OnceLock<Survey>,
}

/// One source of the inventory, as an option or the configuration names it.
#[derive(Clone, Debug)]
pub enum InventorySource {
    Path(PathBuf),
    /// `web1,web2:2222`
    Hosts(String),
}

impl AnsibleProject {
    pub fn open(
        files: &Snapshot,
        options: AnsibleOptions,
        outside: &Outside,
        cx: &mut Cx,
    ) -> Result<Self> {
        let config = Config::load(files, &options)?;
        cx.warnings.extend(config.warning.clone());
        let keyring = Keyring::gather(files, &config, &options, outside, cx)?;
        let mut statuses = keyring.statuses().to_vec();
        let asked_hosts = options.asked_hosts.clone();
        let loader = Loader::new(files.clone(), keyring, asked_hosts, config.duplicate_keys);
        let facts = Facts::open(files, &options)?;
        let extra_vars = extra_vars::read(&loader, &options)?;
        let inventory_sources = match &options.inventory {
            Some(typed) => typed_sources(typed, files, &options),
            None if !config.inventory.sources.is_empty() => {
                configured_sources(files, &config, &mut statuses, cx)
            }
            None if options.makes_up_hosts => Vec::new(),
            None => vec![default_source(files, cx)],
        };
        let playbook_path = playbook_directory(files, &config, &options)?;
        let playbook_dir = Arc::new(BaseDir::new(&playbook_path, &config.yaml_extensions));
        let base_dirs = Memo::default();
        base_dirs.keep(playbook_path, playbook_dir.clone());
        let lone_roles =
            options.makes_up_hosts.then(|| detect::lone_roles(files, &options)).flatten();
        if lone_roles.is_some() {
            let detail = "there is no playbook, so each role is applied to a host of its own";
            let state = SourceState::Assumed { offer: None };
            statuses.push(SourceStatus::new(MADE_UP_PLAYBOOK, detail, state));
        }
        Ok(Self {
            lone_roles,
            stand_ins: options.stand_ins()?,
            options,
            config,
            outside: outside.clone(),
            loader,
            facts,
            extra_vars,
            inventory_sources,
            playbook_dir,
            statuses,
            base_dirs,
            discovered: OnceLock::new(),
            playbooks: OnceLock::new(),
        })
    }

    pub fn options(&self) -> &AnsibleOptions {
        &self.options
    }

    pub fn config(&self) -> &Config {
        &self.config
    }

    pub fn outside(&self) -> &Outside {
        &self.outside
    }

    pub fn loader(&self) -> &Loader {
        &self.loader
    }

    pub fn files(&self) -> &Snapshot {
        self.loader.files()
    }

    pub fn facts(&self) -> &Facts {
        &self.facts
    }

    pub fn stand_ins(&self) -> &StandIns {
        &self.stand_ins
    }

    /// Returns one file of variables for each `-e`, weakest first.
    pub fn extra_vars(&self) -> &[VarsFile] {
        &self.extra_vars
    }

    /// Returns the data of each `-e` that could be read, weakest first.
    pub fn extra_vars_data(&self) -> impl Iterator<Item = &Arc<Map>> {
        self.extra_vars.iter().filter_map(VarsFile::data)
    }

    pub fn inventory_sources(&self) -> &[InventorySource] {
        &self.inventory_sources
    }

    /// Returns the paths among the inventory sources.
    pub fn inventory_paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.inventory_sources.iter().filter_map(|source| match source {
            InventorySource::Path(path) => Some(path),
            InventorySource::Hosts(_) => None,
        })
    }

    /// Names the inventory for people: `inventory/ + extra.ini`.
    pub fn inventory_label(&self) -> String {
        let files = self.files();
        let mut names = Vec::new();
        for source in &self.inventory_sources {
            names.push(match source {
                InventorySource::Path(path) if files.is_dir(path) => {
                    format!("{}/", files.source(path))
                }
                InventorySource::Path(path) => files.source(path).to_string(),
                InventorySource::Hosts(list) => list.clone(),
            });
        }
        if self.options.makes_up_hosts {
            names.push("made-up hosts".to_owned());
        }
        names.join(" + ")
    }

    /// Returns the directory that counts as the playbook's wherever no play brings its own.
    pub fn playbook_dir(&self) -> &Arc<BaseDir> {
        &self.playbook_dir
    }

    /// Returns the `group_vars` and `host_vars` in a directory.
    pub fn base_dir(&self, path: &Path) -> Arc<BaseDir> {
        self.base_dirs.get_or_make(path, || BaseDir::new(path, &self.config.yaml_extensions).into())
    }

    /// Returns the Python plugins that Ansible finds before it has loaded a playbook.
    pub fn plugins(&self) -> Plugins {
        Plugins::new(self.files(), &self.config, [self.playbook_dir.path.clone()])
    }

    /// Returns how each vault password fared, and which paths of sources were guessed.
    pub fn statuses(&self) -> &[SourceStatus] {
        &self.statuses
    }

    /// Returns all the inventories, playbooks and configurations in the project, chosen or not.
    pub fn discovered(&self) -> &Discovered {
        self.discovered.get_or_init(|| {
            Discovered::of(self.files(), &self.config, self.playbooks().files.clone())
        })
    }

    /// Returns the playbooks of `discovered`, without the work of finding the rest.
    pub fn playbooks(&self) -> &Survey {
        let facts = self.facts.directory().map(|directory| directory.path.as_path());
        self.playbooks.get_or_init(|| detect::playbooks(self.files(), facts))
    }

    /// Returns the playbooks that count where none is chosen: the project's, or a made-up one.
    pub fn playbooks_to_follow(&self) -> Vec<PathBuf> {
        match self.lone_roles {
            Some(_) => vec![MADE_UP_PLAYBOOK.into()],
            None => self.playbooks().files.clone(),
        }
    }

    /// Parses a playbook, which may be the made-up one. Errors are as for `Loader::document`.
    pub fn playbook_document(&self, path: &Path) -> Result<Loaded<Value>> {
        let Some(roles) = self.lone_roles.as_ref().filter(|_| path == MADE_UP_PLAYBOOK) else {
            return self.loader.document(path);
        };
        let source = Source::remote(MADE_UP_PLAYBOOK);
        let contents = self.loader.parse_bytes(roles.playbook().as_bytes(), source)?;
        Ok(Loaded { contents, secrecy: Secrecy::Public })
    }

    /// Returns the directory of a role that the made-up playbook applies.
    pub fn lone_role(&self, name: &str) -> Option<&PathBuf> {
        self.lone_roles.as_ref()?.directory(name)
    }
}

fn typed_sources(
    typed: &[String],
    files: &Snapshot,
    options: &AnsibleOptions,
) -> Vec<InventorySource> {
    let source = |text: &String| {
        let path = options.expand_path(text);
        match files.locate(&path) {
            _ if text.contains(',') && !files.exists(&path) => InventorySource::Hosts(text.clone()),
            Some(Located { path, is_guess: false }) => InventorySource::Path(path),
            _ => InventorySource::Path(files.relative(path)),
        }
    };
    typed.iter().filter(|text| !text.is_empty()).map(source).collect()
}

/// Finds the sources that the configuration names. Those may be paths on the server, and the user
/// is told of each guess at where they are here.
fn configured_sources(
    files: &Snapshot,
    config: &Config,
    statuses: &mut Vec<SourceStatus>,
    cx: &mut Cx,
) -> Vec<InventorySource> {
    let configured = &config.inventory.sources;
    let paths: Vec<&PathBuf> = configured.iter().map(|source| &source.value).collect();
    let mut sources = Vec::new();
    for (source, located) in configured.iter().zip(files.locate_together(&paths, |_, _| 0)) {
        let Some(located) = located else {
            sources.push(InventorySource::Path(source.value.clone()));
            continue;
        };
        if let Some(guess) = guessed_path_warning(files, &source.value, &located, source.at) {
            let state = SourceState::Assumed { offer: None };
            let status = SourceStatus::new("inventory", &guess.message, state);
            statuses.push(SourceStatus { origin: source.at, ..status });
            cx.warn(guess);
        }
        sources.push(InventorySource::Path(located.path));
    }
    sources
}

fn default_source(files: &Snapshot, cx: &mut Cx) -> InventorySource {
    if !files.exists(DEFAULT_INVENTORY) {
        cx.warn(Diagnostic::new("nothing names an inventory").with_help("name one with -i"));
    }
    InventorySource::Path(DEFAULT_INVENTORY.into())
}

/// Returns the directory of `--playbook`, else `--playbook-dir`, else the setting `playbook_dir`,
/// else the project's root.
fn playbook_directory(
    files: &Snapshot,
    config: &Config,
    options: &AnsibleOptions,
) -> Result<PathBuf> {
    if let Some(typed) = options.playbook.get() {
        let playbook = files.relative(options.expand_path(typed));
        return Ok(playbook.parent().map(Path::to_owned).unwrap_or_default());
    }
    if let Some(typed) = options.playbook_dir.get() {
        let directory = files.relative(options.expand_path(typed));
        if !files.is_dir(&directory) {
            return Err(Diagnostic::new(format!("--playbook-dir: there is no directory {typed}")));
        }
        return Ok(directory);
    }
    Ok(config.playbook_dir.as_ref().map(|directory| directory.value.clone()).unwrap_or_default())
}
