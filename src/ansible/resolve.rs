//! A host's variables: climbing the tiers, and telling the trace about it.

use std::sync::Arc;

use super::config::{HashBehaviour, Stage};
use super::fleet::AnsibleFleet;
use super::fold::{Fold, Step};
use super::inventory::{DirectGroups, GroupId};
use super::loader::VarsFile;
use super::playbook::Play;
use super::precedence::{self, Owner, Standing, Tier};
use super::render::has_template;
use super::vars_dir::{Beside, Found, VarsDir};
use crate::diagnostic::Result;
use crate::fleet::{Cx, NodeId};
use crate::project::BoundedMemo;
use crate::value::trace::{Content, Layer, Note, Trace, stage};
use crate::value::{Map, NodeData, Value};

/// How many variables the shared folds may hold in all. Past that, a fold is redone for each host.
const MAX_SHARED_VARIABLES: usize = 1_000_000;

/// Ansible sets these itself, over whatever a file says, and leaves them out of its listings.
const MAGIC_VARIABLES: [&str; 33] = [
    "ansible_async_path",
    "ansible_collection_name",
    "ansible_config_file",
    "ansible_dependent_role_names",
    "ansible_diff_mode",
    "ansible_facts",
    "ansible_forks",
    "ansible_inventory_sources",
    "ansible_limit",
    "ansible_play_batch",
    "ansible_play_hosts",
    "ansible_play_hosts_all",
    "ansible_play_role_names",
    "ansible_playbook_python",
    "ansible_role_name",
    "ansible_role_names",
    "ansible_run_tags",
    "ansible_skip_tags",
    "ansible_verbosity",
    "ansible_version",
    "group_names",
    "groups",
    "hostvars",
    "inventory_dir",
    "inventory_file",
    "inventory_hostname",
    "inventory_hostname_short",
    "play_hosts",
    "playbook_dir",
    "role_name",
    "role_names",
    "role_path",
    "role_uuid",
];

/// The tiers below the host's own, folded once for each set of groups and each play.
pub type SharedFolds = BoundedMemo<FoldKey, Arc<SharedFold>, MAX_SHARED_VARIABLES>;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct FoldKey {
    groups: DirectGroups,
    has_left_ungrouped: bool,
    from: VantageId,
    is_traced: bool,
}

pub struct SharedFold {
    data: Arc<Map>,
    /// The magic variables that were dropped from it.
    dropped: Vec<&'static str>,
    steps: Option<Vec<Step>>,
    cx: Cx,
}

/// From where a host's variables are seen.
#[derive(Clone, Copy, Default)]
pub struct Vantage<'a> {
    /// The play whose own variables and roles count.
    pub play: Option<&'a Play>,
    /// The play whose directory is the playbook's. It still counts in `hostvars`.
    pub home: Option<&'a Play>,
    /// Who asks: a task, or `ansible-inventory`.
    pub stage: Stage,
}

/// The numbers of a vantage's plays, and its stage.
pub type VantageId = ([Option<usize>; 2], Stage);

impl<'a> Vantage<'a> {
    pub fn of_task(play: Option<&'a Play>) -> Self {
        Self { play, home: play, stage: Stage::Task }
    }

    pub fn id(self) -> VantageId {
        ([self.play, self.home].map(|play| play.map(|play| play.number)), self.stage)
    }
}

/// Whose variables are being folded.
struct Subject<'a> {
    node: NodeId,
    from: Vantage<'a>,
    /// Weakest first, without `all`.
    groups: &'a [GroupId],
}

impl AnsibleFleet {
    /// The view that the options choose, for a host that is shown in this play.
    pub(super) fn vantage<'a>(&self, play: Option<&'a Play>) -> Vantage<'a> {
        if self.options.has("playbook") { Vantage::of_task(play) } else { Vantage::default() }
    }

    /// A host's variables before rendering. `!vault` values are opened where a key fits.
    pub(super) fn variables(&self, node: NodeId, from: Vantage, cx: &mut Cx) -> Result<NodeData> {
        self.unopened_variables(node, from, cx).map(|data| self.loader.unlock_patched(data))
    }

    pub(super) fn unopened_variables(
        &self,
        node: NodeId,
        from: Vantage,
        cx: &mut Cx,
    ) -> Result<NodeData> {
        let node = self.inventory.actual(node);
        let mut fold = Fold::new(self.config.hash_behaviour.value, cx);
        let mut dropped = Vec::new();
        if fold.cx.trial().is_some() {
            self.fold_shared_tiers(node, from, &mut fold)?;
        } else {
            let (shared, is_kept) = self.shared_fold(node, from, fold.steps.is_some())?;
            fold.data = if is_kept {
                NodeData::over(shared.data.clone())
            } else {
                shared.data.clone().into()
            };
            fold.steps.clone_from(&shared.steps);
            fold.cx.absorb_with_notes(&shared.cx);
            dropped.clone_from(&shared.dropped);
        }
        self.fold_own_tiers(node, from, &mut fold)?;
        let Fold { mut data, steps, .. } = fold;
        if let Some(play) = from.play {
            cx.absorb(&play.missed);
        }
        if let (Some(steps), Some(trace)) = (steps, cx.trace()) {
            self.report(node, steps, trace);
            self.note_assumptions(node, trace);
            if let Some((playbook, play)) = self.playbook.as_ref().zip(from.play) {
                playbook.note_changes(play, node, trace);
            }
        }
        dropped.extend(drop_magic_variables(&mut data));
        if let Some(trace) = cx.trace() {
            for name in MAGIC_VARIABLES.into_iter().filter(|name| dropped.contains(name)) {
                trace.note(
                    name,
                    Note::Remark {
                        text: "Ansible keeps this name for itself".to_owned(),
                        at: None,
                    },
                );
            }
        }
        Ok(data)
    }

    /// What a play knows while it loads. A fault in it shows once a host is asked about.
    pub(super) fn variables_before_hosts(&self, play: Option<&Play>) -> Arc<Map> {
        let mut unheard = Cx::default();
        let mut fold = Fold::new(self.config.hash_behaviour.value, &mut unheard);
        for tier in [Tier::RoleDefaults].into_iter().chain(Tier::OF_HOST) {
            self.fold_play_tier(tier, None, play, &mut fold).ok();
        }
        self.loader.unlock(fold.data.whole())
    }

    pub(super) fn render_before_hosts(
        &self,
        written: &Value,
        play: Option<&Play>,
    ) -> Result<Value> {
        if !has_template(written) {
            return Ok(written.clone());
        }
        self.render_name(written, None, play, &self.variables_before_hosts(play))
    }

    fn shared_fold(
        &self,
        node: NodeId,
        from: Vantage,
        is_traced: bool,
    ) -> Result<(Arc<SharedFold>, bool)> {
        let host = self.inventory.host(node);
        let key = FoldKey {
            groups: host.groups.clone(),
            has_left_ungrouped: host.has_left_ungrouped,
            from: from.id(),
            is_traced,
        };
        if let Some(shared) = self.shared.get(&key) {
            return Ok((shared, true));
        }
        let mut cx = if is_traced { Cx::tracing() } else { Cx::default() };
        let mut fold = Fold::new(self.config.hash_behaviour.value, &mut cx);
        self.fold_shared_tiers(node, from, &mut fold)?;
        let Fold { mut data, steps, .. } = fold;
        let dropped = drop_magic_variables(&mut data);
        let data = data.into_compact();
        let size = data.len() + key.groups.len() + 2 * steps.as_ref().map_or(0, Vec::len);
        Ok(self.shared.offer(key, Arc::new(SharedFold { data, dropped, steps, cx }), size))
    }

    pub(super) fn fold_own_tiers(
        &self,
        node: NodeId,
        from: Vantage,
        fold: &mut Fold,
    ) -> Result<()> {
        let subject = Subject { node, from, groups: &[] };
        Tier::OF_HOST.into_iter().try_for_each(|tier| self.fold_tier(tier, &subject, fold))
    }

    pub(super) fn fold_shared_tiers(
        &self,
        node: NodeId,
        from: Vantage,
        fold: &mut Fold,
    ) -> Result<()> {
        let mut groups = self.inventory.groups_of(node);
        groups.retain(|group| *group != GroupId::ALL);
        let subject = Subject { node, from, groups: &groups };
        Tier::shared(&self.config).try_for_each(|tier| self.fold_tier(tier, &subject, fold))
    }

    fn fold_tier(&self, tier: Tier, subject: &Subject, fold: &mut Fold) -> Result<()> {
        let &Subject { node, from, groups } = subject;
        let plain = Standing::new(tier, Owner::Tier);
        match tier {
            Tier::InlineAll => self.fold_inline(tier, &[GroupId::ALL], fold),
            Tier::InlineGroups => self.fold_inline(tier, groups, fold),
            Tier::AllBesideInventory | Tier::AllBesidePlaybook => {
                self.fold_beside(tier, from, fold, |standing, beside, fold| {
                    self.fold_groups(standing, &[GroupId::ALL], beside, fold)
                })
            }
            Tier::GroupsBesideInventory | Tier::GroupsBesidePlaybook => {
                self.fold_beside(tier, from, fold, |standing, beside, fold| {
                    self.fold_groups(standing, groups, beside, fold)
                })
            }
            Tier::InlineHost => fold.part(|fold| {
                fold.inline(&plain, &self.inventory.host(node).variables)?;
                // The implicit localhost does not exist yet when the inventory is read.
                if self.inventory.is_implicit(node) {
                    return Ok(());
                }
                self.fold_with_inventory(&plain, fold, |standing, beside, fold| {
                    self.fold_host(standing, node, beside, fold)
                })
            }),
            Tier::HostBesideInventory | Tier::HostBesidePlaybook => {
                self.fold_beside(tier, from, fold, |standing, beside, fold| {
                    self.fold_host(standing, node, beside, fold)
                })
            }
            Tier::Facts => fold.files(&plain, &self.fact_variables(node)?),
            _ => self.fold_play_tier(tier, Some(node), from.play, fold),
        }
    }

    fn fold_play_tier(
        &self,
        tier: Tier,
        node: Option<NodeId>,
        play: Option<&Play>,
        fold: &mut Fold,
    ) -> Result<()> {
        let plain = Standing::new(tier, Owner::Tier);
        match (tier, play) {
            (Tier::ExtraVars, _) => fold.files(&plain, &self.extra_vars),
            (Tier::PlayVars, Some(play)) => fold.replacing_files(&plain, &play.variables),
            (Tier::VarsFiles, Some(play)) => self.fold_vars_files(node, play, fold),
            (Tier::RoleDefaults | Tier::RoleVars, Some(play)) => {
                play.roles.fold(tier, fold);
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn fold_inline(&self, tier: Tier, groups: &[GroupId], fold: &mut Fold) -> Result<()> {
        fold.part(|fold| {
            for group in groups {
                let standing = Standing::new(tier, Owner::Group(*group));
                let inline = &self.inventory.group(*group).variables;
                if !self.config.stages.has(Stage::Inventory) {
                    fold.inline(&standing, inline)?;
                    continue;
                }
                fold.part(|fold| {
                    fold.inline(&standing, inline)?;
                    self.fold_with_inventory(&standing, fold, |standing, beside, fold| {
                        self.fold_groups(standing, &[*group], beside, fold)
                    })
                })?;
            }
            Ok(())
        })
    }

    /// Calls `add` for each source's directory, if its files join the inline variables that stand
    /// at `inline`.
    fn fold_with_inventory(
        &self,
        inline: &Standing,
        fold: &mut Fold,
        add: impl Fn(&Standing, &Beside, &mut Fold) -> Result<()>,
    ) -> Result<()> {
        if !self.config.stages.has(Stage::Inventory) {
            return Ok(());
        }
        let standing = Standing { joins_inline: true, ..inline.clone() };
        fold.part(|fold| {
            for beside in &self.beside_sources {
                fold.part(|fold| add(&standing, beside, fold))?;
            }
            Ok(())
        })
    }

    fn fold_host(
        &self,
        standing: &Standing,
        node: NodeId,
        beside: &Beside,
        fold: &mut Fold,
    ) -> Result<()> {
        let name = self.inventory.nodes.name(node);
        self.fold_found(
            standing,
            name,
            &beside.host_vars,
            &beside.host_vars.load(name, &self.loader)?,
            fold,
        );
        Ok(())
    }

    /// Calls `add` for each directory of the tier: those of the sources, or the playbook's.
    fn fold_beside(
        &self,
        tier: Tier,
        from: Vantage,
        fold: &mut Fold,
        add: impl Fn(&Standing, &Beside, &mut Fold) -> Result<()>,
    ) -> Result<()> {
        if !self.config.stages.has(from.stage) {
            return Ok(());
        }
        let directories = if tier.is_beside_playbook() {
            std::slice::from_ref(self.beside_playbook(from.home))
        } else {
            &self.beside_sources
        };
        fold.part(|fold| {
            directories.iter().enumerate().try_for_each(|(source_number, beside)| {
                fold.part(|fold| {
                    add(
                        &Standing { source_number, ..Standing::new(tier, Owner::Tier) },
                        beside,
                        fold,
                    )
                })
            })
        })
    }

    fn fold_groups(
        &self,
        standing: &Standing,
        groups: &[GroupId],
        beside: &Beside,
        fold: &mut Fold,
    ) -> Result<()> {
        for group in groups {
            let (name, standing) = (
                &self.inventory.group(*group).name,
                Standing { owner: Owner::Group(*group), ..*standing },
            );
            self.fold_found(
                &standing,
                name,
                &beside.group_vars,
                &*beside.group_vars.load_shared(name, &self.loader)?,
                fold,
            );
        }
        Ok(())
    }

    fn fold_found(
        &self,
        standing: &Standing,
        name: &str,
        directory: &VarsDir,
        found: &Found,
        fold: &mut Fold,
    ) {
        fold.cx.warnings.extend(found.dangling.iter().cloned());
        if let Some(trace) = fold.cx.trace() {
            found.dangling.iter().for_each(|link| {
                trace.note_all(Note::Remark { text: link.message.clone(), at: link.origin })
            });
        }
        found.files.iter().for_each(|file| fold.file(standing, file));
        if found.files.is_empty()
            && fold.is_watched()
            && directory.path.parent() == Some(&self.beside_last_source().directory)
            && let Some(file) = directory.new_file(name, &self.loader.files)
        {
            fold.file(standing, &VarsFile::absent(file));
        }
    }

    /// A file that applies twice is listed once, at its stronger place.
    fn report(&self, node: NodeId, steps: Vec<Step>, trace: &mut Trace) {
        let (mut seen, mut standings) = (foldhash::HashSet::default(), Vec::new());
        for Step { standing, source, content } in steps.into_iter().rev() {
            let first_line = match &content {
                Content::Data(data) => data.first().map(|(key, value)| (key.clone(), value.origin)),
                _ => None,
            };
            if !standing.is_inline() && !seen.insert((source, first_line)) {
                continue;
            }
            let content = match content {
                Content::Data(data) => Content::Data(self.loader.unlock(data)),
                other => other,
            };
            trace.add_weaker(Layer {
                node_group: Some(self.node_group_name(node, &standing)),
                rank: standings.len(),
                stage: stage((standing.tier as u8, standing.source_number)),
                is_default: standing.tier == Tier::RoleDefaults
                    || standing.owner == Owner::Group(GroupId::ALL),
                ..Layer::new(standing.layer_name(&self.inventory), source, content)
            });
            standings.push(standing);
        }
        let inventory = self.inventory.clone();
        trace.set_reason(move |stronger, weaker| {
            precedence::why(&inventory, &standings, stronger, weaker)
        });
        if self.config.hash_behaviour.value == HashBehaviour::Merge {
            let text =
                "hash_behaviour is merge: dictionaries merge in depth, lists do not".to_owned();
            trace.note_all(Note::Remark { text, at: self.config.hash_behaviour.at });
        }
    }
}

/// Returns those that it had. A shared base has none left.
fn drop_magic_variables(data: &mut NodeData) -> Vec<&'static str> {
    let found: Vec<_> = if data.has_shared_base() {
        let own = data
            .own_keys()
            .filter_map(|key| MAGIC_VARIABLES.into_iter().find(|name| key.as_str() == Some(name)));
        own.collect()
    } else {
        MAGIC_VARIABLES.into_iter().filter(|name| data.get(*name).is_some()).collect()
    };
    if !found.is_empty() {
        let mut whole = data.whole();
        found.iter().for_each(|name| _ = Arc::make_mut(&mut whole).shift_remove(*name));
        *data = whole.into();
    }
    found
}
