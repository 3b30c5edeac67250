//! The sources of this inventory, and the project's other inventories.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use indexmap::{IndexMap, IndexSet};

use super::AnsibleChecks;
use crate::ansible::detect::{has_variables, is_inventory};
use crate::ansible::files::is_program;
use crate::ansible::model::Model;
use crate::ansible::project::AnsibleProject;
use crate::ansible::sources::{Parser, SourceOutcome};
use crate::ansible::vars_dir::BaseDir;
use crate::fleet::check::{Audit, DataFile, Form, is_meant_to_be_skipped, load_error};
use crate::fleet::{Cx, SourceState};
use crate::outside::Consent;
use crate::project::Kind;
use crate::value::{Key, Source, Value};

/// How many of the project's other inventories are opened at most.
const MAX_OTHER_INVENTORIES: usize = 64;

/// A static inventory that was not chosen.
pub struct OtherInventory {
    pub path: PathBuf,
    /// The directories whose `group_vars` and `host_vars` its hosts get too.
    pub shared_dirs: Vec<PathBuf>,
    model: OnceLock<Option<Arc<Model>>>,
}

impl OtherInventory {
    /// Opens the inventory with the options of the chosen one, but without consent to run anything.
    pub fn model(&self, own: &AnsibleProject) -> Option<&Arc<Model>> {
        let open = || {
            let options = own.options().with_inventory(&self.path);
            let outside = own.outside().with_consent(Consent::default());
            Model::open(own.files(), options, &outside, &mut Cx::default()).ok().map(Arc::new)
        };
        self.model.get_or_init(open).as_ref()
    }
}

impl AnsibleChecks<'_> {
    pub(super) fn ini_files(&self) -> impl Iterator<Item = &Path> {
        let read = self
            .model
            .sources()
            .outcomes()
            .iter()
            .filter(|source| source.parser == Some(Parser::Ini));
        read.map(|source| source.path.as_path())
    }

    /// Returns the variables that each source sets. A range of hosts sets one for each host.
    pub(super) fn inline_variables(&self) -> IndexMap<Source, Vec<(Key, Value)>> {
        let inventory = self.model.inventory();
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
        self.model.sources().outcomes().iter().filter_map(file).collect()
    }

    /// Says why there may be more hosts than those that were read.
    pub(super) fn missing_hosts(&self) -> Option<String> {
        if self.model.sources().has_made_up_hosts() {
            return Some("the hosts are made up".to_owned());
        }
        self.model.sources().outcomes().iter().find_map(|source| match source.state {
            SourceState::NotAllowed { .. } => {
                Some(format!("{} was not run", self.files.source(&source.path)))
            }
            SourceState::Failed(_) => {
                Some(format!("{} was not read", self.files.source(&source.path)))
            }
            _ => None,
        })
    }

    /// Reports each source that cannot be parsed. Ansible only warns of one, and goes on without
    /// its hosts.
    pub(super) fn faulty_inventories(&self, audit: &mut Audit) {
        for source in self.model.sources().outcomes() {
            // A program that fails here, or a plugin that is not enabled, may work on the server.
            if let SourceState::Failed(fault) = &source.state
                && fault.is_failure()
                && self.is_static(&source.path)
            {
                audit.extend(load_error(fault));
            }
        }
    }

    /// Returns each directory whose `group_vars` and `host_vars` some host gets, once.
    pub(super) fn base_dirs(&self) -> Vec<&BaseDir> {
        if self.project.config().vars_stages.is_empty() {
            return Vec::new();
        }
        let of_plays = self.model.chosen_plays().map(|active| active.play().base_dir());
        let mut by_path = IndexMap::new();
        for base_dir in self.model.variables().base_dirs().chain(of_plays) {
            if has_variables(self.files, &base_dir.path) {
                by_path.insert(&base_dir.path, &**base_dir);
            }
        }
        by_path.into_values().collect()
    }

    pub(super) fn other_inventories(&self) -> &[OtherInventory] {
        self.other_inventories.get_or_init(|| {
            let base_dirs = self.base_dirs();
            let siblings =
                base_dirs.iter().flat_map(|base_dir| self.inventories_in(&base_dir.path));
            let discovered = self.project.discovered().inventories.iter().cloned();
            let own = self.model.sources().outcomes();
            let is_own = |path: &PathBuf| own.iter().any(|source| source.path.starts_with(path));
            let paths: IndexSet<_> =
                siblings.chain(discovered).filter(|path| !is_own(path)).collect();
            let paths =
                paths.into_iter().filter(|path| self.files.is_dir(path) || self.is_static(path));
            let other = |path: PathBuf| {
                let shared = base_dirs.iter().filter(|base_dir| self.is_shared(base_dir, &path));
                OtherInventory {
                    shared_dirs: shared.map(|base_dir| base_dir.path.clone()).collect(),
                    path,
                    model: OnceLock::new(),
                }
            };
            paths.take(MAX_OTHER_INVENTORIES).map(other).collect()
        })
    }

    /// Lists the files directly in the directory that look like inventories.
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

    /// Whether the hosts of another inventory get the variables of this directory too.
    fn is_shared(&self, base_dir: &BaseDir, inventory: &Path) -> bool {
        let its_dir = if self.files.is_dir(inventory) {
            inventory
        } else {
            inventory.parent().unwrap_or(inventory)
        };
        let real = |directory: &Path| {
            self.files.absolute(directory.join("group_vars")).canonicalize().ok()
        };
        let is_linked = || real(its_dir).is_some_and(|its| Some(its) == real(&base_dir.path));
        // What lies beside the playbooks applies to every inventory below them.
        let is_above_it = base_dir.path == self.project.playbook_dir().path
            && inventory.starts_with(&base_dir.path);
        let source_dirs = self.model.sources().source_dirs();
        let is_only_of_playbook = source_dirs.iter().all(|own| own.path != base_dir.path);
        its_dir == base_dir.path || is_linked() || is_above_it || is_only_of_playbook
    }

    /// Whether the file is neither a program nor the settings of a plugin.
    fn is_static(&self, path: &Path) -> bool {
        self.files.read(path).is_ok_and(|contents| {
            let mut lines = contents.bytes.split(|byte| *byte == b'\n');
            !is_program(&contents.bytes) && !lines.any(|line| line.starts_with(b"plugin:"))
        })
    }
}
