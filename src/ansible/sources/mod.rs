//! Filling the inventory from its sources: the counterpart of Ansible's `InventoryManager`.

mod assumed;
mod constructed;
mod made_up;
mod parsers;
mod plugin;
mod plugin_secrets;
mod reader;
mod script;

use std::path::PathBuf;
use std::sync::Arc;

pub use parsers::Parser;

use super::inventory::Inventory;
use super::inventory::address::is_controller;
use super::project::AnsibleProject;
use super::vars_dir::BaseDir;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::{Cx, SourceState, SourceStatus};
use reader::InventoryReader;

/// The finished inventory, and how its sources fared.
pub struct LoadedInventory {
    inventory: Arc<Inventory>,
    source_dirs: Vec<Arc<BaseDir>>,
    outcomes: Vec<SourceOutcome>,
    statuses: Vec<SourceStatus>,
    has_plugins: bool,
    has_made_up_hosts: bool,
}

/// A file among the sources, or a path that should have been one.
pub struct SourceOutcome {
    pub path: PathBuf,
    /// The parser that read the file to its end.
    pub parser: Option<Parser>,
    pub state: SourceState,
}

impl SourceOutcome {
    fn is_broken(&self) -> bool {
        matches!(&self.state, SourceState::Failed(fault) if fault.is_failure())
    }
}

impl LoadedInventory {
    pub fn load(project: &AnsibleProject, cx: &mut Cx) -> Result<Self> {
        let mut reader = InventoryReader::new(project, cx);
        let has_parsed = reader.read_all()?;
        let InventoryReader {
            mut inventory, mut statuses, outcomes, source_dirs, has_plugins, ..
        } = reader;

        let options = project.options();
        // An empty screen helps nobody. A broken source stays in sight, and is not papered over.
        let is_local = |node| is_controller(inventory.host_name(node));
        let is_in_want = options.is_explored
            && inventory.listed_hosts().all(is_local)
            && !outcomes.iter().any(SourceOutcome::is_broken);
        let mut has_made_up_hosts = options.makes_up_hosts;
        if has_made_up_hosts || is_in_want {
            let hosts_before = inventory.nodes().len();
            let base_dirs = source_dirs.iter().chain([project.playbook_dir()]);
            let group_vars = base_dirs.map(|base_dir| &base_dir.group_vars);
            let status = made_up::add_hosts(&mut inventory, group_vars, project)?;
            // The explorer says so in its header.
            if !options.is_explored {
                let warning = Diagnostic::new(format!("this answer has {}", status.detail));
                cx.warn(warning.with_help("-i names an inventory"));
            }
            has_made_up_hosts |= inventory.nodes().len() > hosts_before;
            statuses.extend(has_made_up_hosts.then_some(status));
        }
        statuses.extend(assumed::join_groups(&mut inventory, project.facts().assumptions()));
        // Ansible's `parse_sources` reconciles only if some source could be read.
        if has_parsed || has_made_up_hosts {
            inventory.reconcile()?;
        }
        let inventory = Arc::new(inventory.finish());
        Ok(Self { inventory, source_dirs, outcomes, statuses, has_plugins, has_made_up_hosts })
    }

    pub fn inventory(&self) -> &Arc<Inventory> {
        &self.inventory
    }

    /// Returns the directory of each source that is a path, in order.
    pub fn source_dirs(&self) -> &[Arc<BaseDir>] {
        &self.source_dirs
    }

    pub fn outcomes(&self) -> &[SourceOutcome] {
        &self.outcomes
    }

    /// Returns a row for the Sources view for each source, and for what was assumed.
    pub fn statuses(&self) -> &[SourceStatus] {
        &self.statuses
    }

    /// Whether hosts were made up, on request or because the explorer had none to show.
    pub fn has_made_up_hosts(&self) -> bool {
        self.has_made_up_hosts
    }

    /// Whether a source is for an inventory plugin, so that groups may depend on any variable or
    /// fact.
    pub fn has_plugins(&self) -> bool {
        self.has_plugins
    }
}
