//! Ansible as `check` sees it, and the rules that only Ansible has.

mod directories;
mod entries;
mod groups;
mod ini;
mod inventories;
mod layers;
mod playbooks;
mod plays;
mod targets;
mod undefined;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use entries::VarsEntry;
use inventories::OtherInventory;
use layers::SharedLayers;
use playbooks::PlaybookScan;
use plays::CheckedPlays;

use super::config::DuplicateKeys;
use super::dialect::AnsibleYaml;
use super::files::has_yaml_extension;
use super::model::Model;
use super::project::AnsibleProject;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::check::text::is_in_submodule;
use crate::fleet::check::{Audit, Checks, DataFile, Form, Rule, Stack, Taken};
use crate::fleet::{Cx, Fleet, NodeId};
use crate::format::yaml::Dialect;
use crate::format::yaml::events::Scalar;
use crate::parallel::{self, ParallelExtend, ParallelIterator};
use crate::project::Snapshot;
use crate::value::{Origin, Value};

pub static RULES: &[&Rule] = &[
    &directories::SKIPPED_FILE,
    &directories::UNKNOWN_GROUP,
    &directories::UNKNOWN_HOST,
    &groups::ALPHABETICAL_TIE,
    &groups::INEFFECTIVE_PRIORITY,
    &ini::INI_BOOLEAN,
    &targets::EMPTY_TARGET,
];

/// One run of `check`. What several rules need is found once, when the first asks for it.
pub struct AnsibleChecks<'a> {
    model: &'a Model,
    project: &'a AnsibleProject,
    files: &'a Snapshot,
    /// Makes a fleet of another inventory's model, for the rules that all systems share.
    as_fleet: fn(Arc<Model>) -> Arc<dyn Fleet>,
    shared_layers: SharedLayers,
    entries: OnceLock<Vec<VarsEntry>>,
    other_inventories: OnceLock<Vec<OtherInventory>>,
    playbook_scan: OnceLock<PlaybookScan>,
    plays: OnceLock<CheckedPlays<'a>>,
}

impl<'a> AnsibleChecks<'a> {
    pub fn new(model: &'a Model, as_fleet: fn(Arc<Model>) -> Arc<dyn Fleet>) -> Self {
        Self {
            model,
            project: model.project(),
            files: model.project().files(),
            as_fleet,
            shared_layers: SharedLayers::default(),
            entries: OnceLock::new(),
            other_inventories: OnceLock::new(),
            playbook_scan: OnceLock::new(),
            plays: OnceLock::new(),
        }
    }

    fn plays(&self) -> &CheckedPlays<'a> {
        self.plays.get_or_init(|| CheckedPlays::of(self.model, self.playbook_scan().makes_groups))
    }

    /// Lists the defaults and vars of the project's own roles, whether or not a play has them.
    fn role_files(&self) -> Vec<&PathBuf> {
        let is_of_role = |path: &&PathBuf| {
            let directory = path
                .ancestors()
                .find(|above| above.ends_with("defaults") || above.ends_with("vars"));
            let role = directory
                .and_then(Path::parent)
                .filter(|role| role.iter().any(|name| name == "roles"));
            role.is_some_and(|role| {
                // A role may have nothing but defaults.
                let is_role = self.files.is_dir(role.join("tasks"))
                    || role.parent().is_some_and(|home| home.ends_with("roles"));
                is_role && !self.is_installed(path)
            })
        };
        let is_yaml = |path: &&PathBuf| has_yaml_extension(path);
        self.files.survey().files.iter().filter(is_yaml).filter(is_of_role).collect()
    }
}

impl Checks for AnsibleChecks<'_> {
    fn nodes(&self) -> Vec<NodeId> {
        self.model.inventory().listed_hosts().collect()
    }

    fn data_files(&self) -> Vec<DataFile> {
        let variables = self.entries().iter().flat_map(|entry| self.variables_of(entry));
        let variables = variables.map(|path| DataFile::new(path, Form::Yaml));
        let of_roles = self.role_files().into_iter().map(|path| DataFile::new(path, Form::Yaml));
        variables.chain(of_roles).chain(self.inventory_files()).collect()
    }

    fn faults(&self) -> Vec<Diagnostic> {
        let mut faults: Vec<_> =
            self.entries().iter().filter_map(|entry| self.fault_of(entry)).cloned().collect();
        let of_roles = parallel::over(self.role_files())
            .filter_map(|path| self.project.loader().document(path).err());
        faults.par_extend(of_roles.filter(Diagnostic::is_failure));
        faults
    }

    fn typed(&self, scalar: &Scalar) -> Option<Value> {
        AnsibleYaml(DuplicateKeys::LastWins).scalar(scalar, Origin::BUILT_IN).ok()
    }

    fn accepts_octal_modes(&self) -> bool {
        true
    }

    fn stacks(&self, node: NodeId, cx: &mut Cx) -> Result<Vec<Stack<'_>>> {
        self.stacks_of(node, cx)
    }

    fn nodes_alike_in(&self, path: &Path, nodes: &[NodeId]) -> Option<Vec<Vec<NodeId>>> {
        self.hosts_alike_in(path, nodes)
    }

    fn doubt(&self) -> Option<String> {
        self.missing_hosts()
    }

    fn companions(&self) -> Vec<Arc<dyn Fleet>> {
        let companions =
            self.other_inventories().iter().filter(|other| !other.shared_dirs.is_empty());
        companions
            .filter_map(|other| other.model(self.project).cloned())
            .map(self.as_fleet)
            .collect()
    }

    fn has_all_code(&self) -> bool {
        self.playbook_scan().has_all_roles
    }

    /// Ansible's own plugins read what starts with `ansible_`.
    fn takes(&self, key: &str) -> Taken {
        if key.starts_with("ansible_") { Taken::Perhaps } else { Taken::No }
    }

    fn packaged_files(&self) -> Vec<PathBuf> {
        let variables = self.entries().iter().flat_map(|entry| self.variables_of(entry));
        let is_loaded = |path: &&PathBuf| self.playbook_scan().could_load(self.files.source(path));
        self.role_files().into_iter().chain(variables.filter(is_loaded)).cloned().collect()
    }

    fn is_encrypted(&self, contents: &[u8]) -> bool {
        super::vault::is_encrypted(contents)
    }

    fn is_installed(&self, path: &Path) -> bool {
        let is_installed = |directory: &Path| {
            directory.ends_with("ansible_collections")
                || (self.files.is_dir(directory.join("tasks"))
                    && (self.files.is_file(directory.join("meta/.galaxy_install_info"))
                        || is_in_submodule(self.files, directory)
                        || self.is_required(directory)))
        };
        path.ancestors()
            .skip(1)
            .filter(|directory| !directory.as_os_str().is_empty())
            .any(is_installed)
    }

    fn run(&self, audit: &mut Audit) {
        self.faulty_inventories(audit);
        self.faulty_playbooks(audit);
        self.stray_files(audit);
        self.ties(audit);
        self.late_priorities(audit);
        self.ini_values(audit);
        self.empty_targets(audit);
        self.undefined_variables(audit);
    }
}
