//! Which layers each tier of precedence holds for a host. This follows Ansible's
//! `VariableManager.get_vars`, and each `Fold::part` stands for one of its inner `combine_vars`.

use std::sync::Arc;

use super::fold::Fold;
use super::position::{LayerPosition, Owner};
use super::{PlayVariables, Variables, Viewpoint};
use crate::ansible::config::VarsStage;
use crate::ansible::facts::is_withheld;
use crate::ansible::inventory::GroupId;
use crate::ansible::loader::VarsFile;
use crate::ansible::precedence::Tier;
use crate::ansible::project::AnsibleProject;
use crate::ansible::vars_dir::{BaseDir, FoundFiles, VarsDir};
use crate::diagnostic::Result;
use crate::fleet::{Cx, NodeId};
use crate::value::trace::Note;
use crate::value::{Map, NodeData, Origin, Source, Value};

/// The tiers of one host, as seen from one viewpoint.
pub struct HostTiers<'a> {
    pub(super) variables: &'a Variables,
    pub(super) node: NodeId,
    pub(super) viewpoint: Viewpoint<'a>,
}

/// Whose files are read from a base directory.
#[derive(Clone, Copy)]
enum FilesOf<'a> {
    /// The `group_vars` of these groups, weakest first.
    Groups(&'a [GroupId]),
    /// The host's `host_vars`.
    Host,
}

impl HostTiers<'_> {
    /// Folds the role defaults and the tiers of groups, in the order of the setting `precedence`.
    /// These depend on the host only through its groups.
    pub fn fold_up_to_groups(&self, fold: &mut Fold) -> Result<()> {
        let groups = self.variables.inventory.groups_except_all(self.node);
        self.fold_tier(Tier::RoleDefaults, &groups, fold)?;
        for tier in &self.project().config().precedence.value {
            self.fold_tier(*tier, &groups, fold)?;
        }
        Ok(())
    }

    /// Folds the tiers from the host's inline variables up to the extra vars.
    pub fn fold_above_groups(&self, fold: &mut Fold) -> Result<()> {
        for tier in Tier::ABOVE_GROUPS {
            self.fold_tier(tier, &[], fold)?;
        }
        Ok(())
    }

    /// Folds each tier on its own, and returns those that hold anything, weakest first.
    pub(super) fn each_apart(&self, cx: &mut Cx) -> Result<Vec<Arc<NodeData>>> {
        let config = self.project().config();
        let groups = self.variables.inventory.groups_except_all(self.node);
        let mut layers = Vec::new();
        for tier in config.precedence.value.iter().chain(&Tier::ABOVE_GROUPS) {
            let mut fold = Fold::new(config.hash_behaviour.value, cx);
            self.fold_tier(*tier, &groups, &mut fold)?;
            if !fold.data.is_empty() {
                layers.push(fold.data.into());
            }
        }
        Ok(layers)
    }

    /// Folds one tier. `groups` are the host's groups without `all`, weakest first.
    fn fold_tier(&self, tier: Tier, groups: &[GroupId], fold: &mut Fold) -> Result<()> {
        let all = &[GroupId::ALL];
        match tier {
            Tier::InlineAll => self.fold_inline_groups(tier, all, fold),
            Tier::InlineGroups => self.fold_inline_groups(tier, groups, fold),
            Tier::AllBesideInventory | Tier::AllBesidePlaybook => {
                self.fold_vars_dirs(tier, FilesOf::Groups(all), fold)
            }
            Tier::GroupsBesideInventory | Tier::GroupsBesidePlaybook => {
                self.fold_vars_dirs(tier, FilesOf::Groups(groups), fold)
            }
            Tier::InlineHost => self.fold_inline_host(fold),
            Tier::HostBesideInventory | Tier::HostBesidePlaybook => {
                self.fold_vars_dirs(tier, FilesOf::Host, fold)
            }
            Tier::Facts => fold.files(&LayerPosition::of(tier), &self.fact_variables()?),
            Tier::ExtraVars if matches!(self.viewpoint, Viewpoint::HostAlone(_)) => Ok(()),
            Tier::ExtraVars => fold.files(&LayerPosition::of(tier), self.project().extra_vars()),
            _ => match self.viewpoint.play() {
                Some(play) => play.fold_tier(tier, Some(self.node), fold),
                None => Ok(()),
            },
        }
    }

    fn fold_inline_groups(&self, tier: Tier, groups: &[GroupId], fold: &mut Fold) -> Result<()> {
        fold.part(|fold| {
            for group in groups {
                let position = LayerPosition::new(tier, Owner::Group(*group));
                let inline = &self.variables.inventory.group(*group).variables;
                if !self.reads_files_at(VarsStage::Inventory) {
                    fold.inline(&position, inline)?;
                    continue;
                }
                fold.part(|fold| {
                    fold.inline(&position, inline)?;
                    self.fold_files_read_with_inventory(&position, FilesOf::Groups(&[*group]), fold)
                })?;
            }
            Ok(())
        })
    }

    fn fold_inline_host(&self, fold: &mut Fold) -> Result<()> {
        let inventory = &self.variables.inventory;
        let position = LayerPosition::of(Tier::InlineHost);
        fold.part(|fold| {
            fold.inline(&position, &inventory.host(self.node).variables)?;
            // The implicit localhost does not exist yet when the inventory is read.
            if self.reads_files_at(VarsStage::Inventory) && !inventory.is_implicit(self.node) {
                self.fold_files_read_with_inventory(&position, FilesOf::Host, fold)?;
            }
            Ok(())
        })
    }

    /// Folds the files beside the sources over the inline variables of their group or host. That is
    /// where they rank if Ansible reads them right after it has parsed the sources.
    fn fold_files_read_with_inventory(
        &self,
        inline: &LayerPosition,
        whose: FilesOf,
        fold: &mut Fold,
    ) -> Result<()> {
        let position = LayerPosition { joins_inline: true, ..inline.clone() };
        fold.part(|fold| {
            for base_dir in &self.variables.source_dirs {
                fold.part(|fold| self.fold_base_dir(&position, base_dir, whose, fold))?;
            }
            Ok(())
        })
    }

    /// Folds `group_vars` or `host_vars`: those beside each source in turn, or beside the playbook.
    fn fold_vars_dirs(&self, tier: Tier, whose: FilesOf, fold: &mut Fold) -> Result<()> {
        if !self.reads_files_at(self.viewpoint.stage()) {
            return Ok(());
        }
        let base_dirs = if tier.is_beside_playbook() {
            let of_project = std::slice::from_ref(self.project().playbook_dir());
            self.viewpoint.base_dirs().unwrap_or(of_project)
        } else {
            &self.variables.source_dirs
        };
        fold.part(|fold| {
            for (source_number, base_dir) in base_dirs.iter().enumerate() {
                let position = LayerPosition { source_number, ..LayerPosition::of(tier) };
                fold.part(|fold| self.fold_base_dir(&position, base_dir, whose, fold))?;
            }
            Ok(())
        })
    }

    fn fold_base_dir(
        &self,
        position: &LayerPosition,
        base_dir: &BaseDir,
        whose: FilesOf,
        fold: &mut Fold,
    ) -> Result<()> {
        let inventory = &self.variables.inventory;
        let loader = self.project().loader();
        match whose {
            FilesOf::Groups(groups) => {
                for group in groups {
                    let name = &inventory.group(*group).name;
                    let position = LayerPosition { owner: Owner::Group(*group), ..*position };
                    let found = base_dir.group_vars.load_group(name, loader)?;
                    self.fold_found(&position, name, &base_dir.group_vars, &found, fold);
                }
            }
            FilesOf::Host => {
                let name = inventory.host_name(self.node);
                let found = base_dir.host_vars.load(name, loader)?;
                self.fold_found(position, name, &base_dir.host_vars, &found, fold);
            }
        }
        Ok(())
    }

    /// Folds the files that a directory has for the name of one group or host.
    fn fold_found(
        &self,
        position: &LayerPosition,
        name: &str,
        directory: &VarsDir,
        found: &FoundFiles,
        fold: &mut Fold,
    ) {
        for link in &found.dangling {
            fold.cx.warn(link.clone());
            if let Some(trace) = fold.cx.trace() {
                trace.note_all(Note::Remark { text: link.message.clone(), at: link.origin });
            }
        }
        for file in &found.files {
            fold.file(position, file);
        }
        // An explanation shows the file that could be created, and a trial may define a key in it.
        if found.files.is_empty()
            && fold.wants_absent_files()
            && directory.path.parent() == Some(&self.variables.dir_for_new_files().path)
            && let Some(file) = directory.new_file(name, self.project().files())
        {
            fold.file(position, &VarsFile::absent(file));
        }
    }

    /// Returns the host's facts that are variables too, weakest first.
    pub fn fact_variables(&self) -> Result<Vec<VarsFile>> {
        let project = self.project();
        let injects = project.config().injects_facts;
        // `ansible_local` is a variable whatever `inject_facts_as_vars` says, even if it is empty.
        let is_variable = |name: &str| name == "ansible_local" || (injects && !is_withheld(name));
        let mut files = Vec::new();
        if !injects {
            let no_local_facts = Value::map(Map::default(), Origin::BUILT_IN);
            let data = Map::from_iter([("ansible_local".into(), no_local_facts)]);
            files.push(VarsFile::new(Source::BUILT_IN, data.into()));
        }
        let only_variables = |facts: &Arc<Map>| {
            let kept = facts.iter().filter(|(name, _)| is_variable(&name.text()));
            kept.map(|(name, value)| (name.clone(), value.clone())).collect()
        };
        let host = self.variables.inventory.host_name(self.node);
        for file in project.facts().of(host, project.loader())? {
            files.push(file.map_data(only_variables));
        }
        Ok(files)
    }

    fn reads_files_at(&self, stage: VarsStage) -> bool {
        self.project().config().vars_stages.has(stage)
    }

    fn project(&self) -> &AnsibleProject {
        &self.variables.project
    }
}

/// Folds the tiers that need no host. A fault in one is passed over here, and shows once a host is
/// asked about.
pub fn fold_without_host(project: &AnsibleProject, play: &dyn PlayVariables, fold: &mut Fold) {
    for tier in [Tier::RoleDefaults].into_iter().chain(Tier::ABOVE_GROUPS) {
        if tier.is_of_play() {
            play.fold_tier(tier, None, fold).ok();
        }
    }
    fold.files(&LayerPosition::of(Tier::ExtraVars), project.extra_vars()).ok();
}
