//! Ansible: inventories, `group_vars` and `host_vars`, playbooks with their roles, and the vault.

mod admissions;
mod assumed;
mod config;
mod detect;
mod dialect;
mod export;
mod extra_vars;
mod facts;
mod fleet;
mod fold;
mod groups;
mod identity;
mod inventory;
mod loader;
mod open;
mod pattern;
mod places;
mod playbook;
mod plugins;
mod precedence;
mod render;
mod resolve;
mod rules;
mod settings;
mod sources;
mod vars_dir;
mod vault;

use std::path::Path;
use std::sync::Arc;

use crate::diagnostic::Result;
use crate::fleet::Arity::{Flag, Many, One, Prompt};
use crate::fleet::Trust::{Project, ProjectPath, User};
use crate::fleet::check::Rule;
use crate::fleet::{Candidate, Cx, Fleet, OptionSpec, Options, PathSyntax, System};
use crate::outside::Outside;
use crate::project::{Admission, Snapshot};

pub struct Ansible;

static OPTIONS: &[OptionSpec] = &[
    OptionSpec::new(
        "inventory",
        Many("SOURCE"),
        ProjectPath,
        "An inventory file or directory, or hosts with commas",
    )
    .short('i'),
    OptionSpec::new(
        "ansible-config",
        One("FILE"),
        ProjectPath,
        "The ansible.cfg to use, or a template of it",
    ),
    OptionSpec::new(
        "ansible-version",
        One("X.Y"),
        Project,
        "The ansible-core to answer like (default 2.22)",
    ),
    OptionSpec::new(
        "playbook",
        One("FILE"),
        ProjectPath,
        "Show what the tasks of this playbook see",
    ),
    OptionSpec::new(
        "play",
        One("N|NAME"),
        Project,
        "Only this play of the playbook, counted from 1",
    ),
    OptionSpec::new(
        "playbook-dir",
        One("DIR"),
        ProjectPath,
        "Read group_vars and host_vars as for a playbook in DIR",
    ),
    OptionSpec::new(
        "extra-vars",
        Many("VARS"),
        ProjectPath,
        "Extra variables: key=value, {YAML} or @FILE",
    )
    .paths(PathSyntax::AfterAtSign)
    .short('e'),
    OptionSpec::new(
        "facts-dir",
        One("DIR"),
        ProjectPath,
        "Facts, as one NODE.json or NODE.yaml for each node",
    ),
    OptionSpec::new(
        "render",
        Flag,
        Project,
        "Fill in the templates, as a task would get the values",
    ),
    OptionSpec::new(
        "made-up-hosts",
        Flag,
        Project,
        "Add a host to each group that has group_vars and no hosts",
    ),
    OptionSpec::new(
        "vault-password-file",
        Many("FILE"),
        User,
        "A file or program that gives a vault password",
    ),
    OptionSpec::new("vault-id", Many("[LABEL@]FILE"), User, "A vault password with its label")
        .paths(PathSyntax::AfterLabel),
    OptionSpec::new("ask-vault-pass", Prompt("Vault password: "), User, "Ask for a vault password"),
];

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
        admissions::admissions(files, options, of_user)
    }

    fn looks_for(&self) -> &'static str {
        "ansible.cfg, inventory, inventories/*, hosts*, production, staging, and inventories or group_vars further down"
    }

    fn detect(&self, files: &Snapshot, options: &Options) -> Vec<Candidate> {
        detect::candidates(files, options)
    }

    fn open(
        &self,
        files: &Snapshot,
        options: &Options,
        outside: &Outside,
        cx: &mut Cx,
    ) -> Result<Arc<dyn Fleet>> {
        Ok(Arc::new(fleet::AnsibleFleet::open(files, options, outside, cx)?))
    }
}
