//! The sources of this inventory, and the project's other inventories.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use indexmap::{IndexMap, IndexSet};

use super::AnsibleChecks;
use crate::ansible::detect::{has_variables, is_inventory};
use crate::ansible::fleet::AnsibleFleet;
use crate::ansible::sources::{Given, Parser, SourceOutcome, is_program};
use crate::ansible::vars_dir::Beside;
use crate::fleet::check::{Audit, DataFile, Form, is_meant_to_be_skipped, load_error};
use crate::fleet::{Cx, SourceState};
use crate::outside::Consent;
use crate::project::Kind;
use crate::value::{Key, Source, Value};

/// More of the project's inventories than this are not opened.
const MAX_OTHER_INVENTORIES: usize = 64;

/// A static inventory that was not chosen.
pub struct Other {
    pub path: PathBuf,
    /// The directories whose `group_vars` and `host_vars` its hosts get too.
    pub shares: Vec<PathBuf>,
    fleet: OnceLock<Option<Arc<AnsibleFleet>>>,
}

impl Other {
    /// Opened like `own`, but without consent.
    pub fn fleet(&self, own: &AnsibleFleet) -> Option<&Arc<AnsibleFleet>> {
        let open = || {
            let mut options = own.options.clone();
            options.set("inventory", vec![self.path.to_string_lossy().into_owned()]);
            let outside = own.outside.with_consent(Consent::default());
            AnsibleFleet::open(&own.loader.files, &options, &outside, &mut Cx::default())
                .ok()
                .map(Arc::new)
        };
        self.fleet.get_or_init(open).as_ref()
    }
}

impl AnsibleChecks<'_> {
    pub(super) fn given_paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.fleet.given.iter().filter_map(|given| match given {
            Given::Path(path) => Some(path),
            Given::Hosts(_) => None,
        })
    }

    pub(super) fn ini_files(&self) -> impl Iterator<Item = &Path> {
        let read = self.fleet.outcomes.iter().filter(|source| source.parser == Some(Parser::Ini));
        read.map(|source| source.path.as_path())
    }

    /// The variables that the sources set, for each source. A range sets one for each host.
    pub(super) fn inline_variables(&self) -> IndexMap<Source, Vec<(Key, Value)>> {
        let inventory = &self.fleet.inventory;
        let of_hosts = inventory.listed_hosts().flat_map(|node| &inventory.host(node).variables);
        let mut by_source: IndexMap<Source, Vec<_>> = IndexMap::new();
        for entry in inventory.groups().flat_map(|(_, group)| &group.variables).chain(of_hosts) {
            by_source.entry(entry.1.origin.source).or_default().push(entry.clone());
        }
        by_source
    }

    pub(super) fn inventory_files(&self) -> Vec<DataFile> {
        let mut variables = self.inline_variables();
        let file = |source: &SourceOutcome| {
            let form = match source.parser {
                Some(Parser::Yaml) => Form::Yaml,
                _ => Form::Other(variables.swap_remove(&self.files.source(&source.path))?),
            };
            Some(DataFile::new(&source.path, form))
        };
        self.fleet.outcomes.iter().filter_map(file).collect()
    }

    /// Why there may be more hosts than those that were read.
    pub(super) fn missing_hosts(&self) -> Option<String> {
        if self.fleet.options.has("made-up-hosts") {
            return Some("the hosts are made up".to_owned());
        }
        self.fleet.outcomes.iter().find_map(|source| match source.state {
            SourceState::NotAllowed { .. } => {
                Some(format!("{} was not run", self.files.source(&source.path)))
            }
            SourceState::Failed(_) => {
                Some(format!("{} was not read", self.files.source(&source.path)))
            }
            _ => None,
        })
    }

    /// Ansible warns of a source that it cannot parse, and goes on without its hosts.
    pub(super) fn faulty_inventories(&self, audit: &mut Audit) {
        for source in &self.fleet.outcomes {
            // A program that fails here, or a plugin that is not enabled, may work on the server.
            if let SourceState::Failed(fault) = &source.state
                && fault.is_failure()
                && self.is_static(&source.path)
            {
                audit.extend(load_error(fault));
            }
        }
    }

    /// The directories of `group_vars` and `host_vars` that some host gets.
    pub(super) fn besides(&self) -> Vec<&Beside> {
        let fleet = self.fleet;
        let of_plays = fleet
            .playbook
            .iter()
            .flat_map(|playbook| playbook.chosen_plays())
            .map(|play| &play.beside);
        let all = fleet.beside_sources.iter().chain([&fleet.beside_project]).chain(of_plays);
        let all = all.filter(|beside| {
            !fleet.config.stages.is_empty() && has_variables(self.files, &beside.directory)
        });
        all.map(|beside| (&beside.directory, &**beside))
            .collect::<IndexMap<_, _>>()
            .into_values()
            .collect()
    }

    pub(super) fn others(&self) -> &[Other] {
        self.others.get_or_init(|| {
            let besides = self.besides();
            let siblings = besides.iter().flat_map(|beside| self.inventories_in(&beside.directory));
            let around = self.fleet.surroundings().inventories.iter().cloned();
            let is_own =
                |path: &PathBuf| self.fleet.outcomes.iter().any(|own| own.path.starts_with(path));
            let paths: IndexSet<_> = siblings.chain(around).filter(|path| !is_own(path)).collect();
            let paths =
                paths.into_iter().filter(|path| self.files.is_dir(path) || self.is_static(path));
            let other = |path: PathBuf| {
                let shared = besides.iter().filter(|beside| self.is_shared(beside, &path));
                Other {
                    shares: shared.map(|beside| beside.directory.clone()).collect(),
                    path,
                    fleet: OnceLock::new(),
                }
            };
            paths.take(MAX_OTHER_INVENTORIES).map(other).collect()
        })
    }

    /// The files directly in the directory that look like inventories.
    pub(super) fn inventories_in(&self, directory: &Path) -> Vec<PathBuf> {
        let listing = self.files.list(directory);
        let entries = listing.iter().flat_map(|listing| listing.entries());
        let plain = entries
            .filter(|entry| entry.kind == Kind::File && !is_meant_to_be_skipped(&entry.name));
        plain
            .map(|entry| directory.join(entry.name.as_str()))
            .filter(|path| !self.files.leaves_out(path) && is_inventory(self.files, path))
            .collect()
    }

    /// What lies beside the playbooks applies to every inventory below them.
    fn is_shared(&self, beside: &Beside, inventory: &Path) -> bool {
        let home = if self.files.is_dir(inventory) {
            inventory
        } else {
            inventory.parent().unwrap_or(inventory)
        };
        let real = |directory: &Path| {
            self.files.absolute(directory.join("group_vars")).canonicalize().ok()
        };
        let is_of_source =
            self.fleet.beside_sources.iter().any(|own| own.directory == beside.directory);
        home == beside.directory
            || real(home).is_some_and(|home| Some(home) == real(&beside.directory))
            || (beside.directory == self.fleet.beside_project.directory
                && inventory.starts_with(&beside.directory))
            || !is_of_source
    }

    fn is_static(&self, path: &Path) -> bool {
        self.files.read(path).is_ok_and(|contents| {
            let mut lines = contents.bytes.split(|byte| *byte == b'\n');
            !is_program(&contents.bytes) && !lines.any(|line| line.starts_with(b"plugin:"))
        })
    }
}
