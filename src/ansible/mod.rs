//! Ansible: inventories, `group_vars` and `host_vars`, playbooks with their roles, and the vault.
//!
//! A project is opened in stages, and `model.rs` builds each one whole from the earlier ones:
//!
//! | stage | type | what it knows |
//! |---|---|---|
//! | `options`, `config` | `AnsibleOptions`, `Config` | the command line and `ansible.cfg` |
//! | `project` | `AnsibleProject` | the files, vault passwords, extra vars and facts |
//! | `sources` | `LoadedInventory` | the hosts and groups, and how each source fared |
//! | `variables` | `Variables` | a host's variables, in the order of `precedence.rs` |
//! | `render` | `Renderer` | what their templates give |
//! | `playbook` | `Playbook` | the plays, roles and tasks |
//! | `walk` | `Runs` | what each task does and sees on a host; it is made on first use |
//! | `writes` | `Writes` | the files that those tasks write |
//!
//! `fleet` answers the questions of the `Fleet` trait from that model. The modules import one way,
//! and `tests/suite/architecture.rs` lists their order. There `sources` comes after `render`,
//! because the inventory plugin `constructed` renders templates.

mod admissions;
mod arguments;
mod config;
mod detect;
mod dialect;
mod distributions;
mod extra_vars;
mod facts;
mod files;
mod fleet;
mod inventory;
mod keywords;
mod literal;
mod loader;
mod model;
mod options;
mod owners;
mod playbook;
mod plugins;
mod precedence;
mod project;
mod references;
mod render;
mod rules;
mod sources;
mod variables;
mod vars_dir;
mod vault;
mod walk;
mod writes;

use std::path::Path;
use std::sync::Arc;

use crate::diagnostic::Result;
use crate::fleet::check::Rule;
use crate::fleet::{Candidate, Cx, Fleet, OptionSpec, Options, System};
use crate::outside::Outside;
use crate::project::{Admission, Snapshot};
use fleet::AnsibleFleet;
use model::Model;
use options::{AnsibleOptions, OPTIONS};

pub struct Ansible;

impl System for Ansible {
    fn name(&self) -> &'static str {
        "ansible"
    }

    fn options(&self) -> &'static [OptionSpec] {
        OPTIONS
    }

    fn file_settings(&self) -> &'static [&'static str] {
        config::FILE_SETTINGS
    }

    fn option_for(&self, files: &Snapshot, path: &Path) -> Option<&'static str> {
        detect::option_for(files, path)
    }

    fn rules(&self) -> &'static [&'static Rule] {
        rules::RULES
    }

    fn admissions(&self, files: &Snapshot, options: &Options, of_user: &Options) -> Vec<Admission> {
        admissions::admissions(files, &AnsibleOptions::new(options), &AnsibleOptions::new(of_user))
    }

    fn looks_for(&self) -> &'static str {
        "ansible.cfg, inventory, inventories/*, hosts*, production, staging, and inventories or \
         group_vars further down"
    }

    fn detect(&self, files: &Snapshot, options: &Options) -> Vec<Candidate> {
        detect::candidates(files, &AnsibleOptions::new(options))
    }

    fn open(
        &self,
        files: &Snapshot,
        options: &Options,
        outside: &Outside,
        cx: &mut Cx,
    ) -> Result<Arc<dyn Fleet>> {
        let model = Model::open(files, AnsibleOptions::new(options), outside, cx)?;
        Ok(AnsibleFleet::over(Arc::new(model)))
    }
}
