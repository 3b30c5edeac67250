//! A host's layers, from the same fold that gives its variables.

use std::collections::HashSet;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use super::AnsibleChecks;
use super::playbooks::Code;
use crate::ansible::config::HashBehaviour;
use crate::ansible::fold::{Fold, Step};
use crate::ansible::inventory::GroupId;
use crate::ansible::playbook::Play;
use crate::ansible::precedence::{Owner, Tier};
use crate::ansible::resolve::Vantage;
use crate::diagnostic::Result;
use crate::fleet::check::{LayerRole, Merging, Stack, StackLayer};
use crate::fleet::{Cx, NodeId};
use crate::project::Memo;
use crate::value::trace::Content;

/// How many layers are kept for hosts of the same groups. Past that, each host gathers its own.
const MAX_SHARED_LAYERS: usize = 1_000_000;

/// The layers below the host's own, for each set of groups and each play.
#[derive(Default)]
pub struct Shared {
    layers: Memo<(Vec<GroupId>, Option<usize>), Arc<Layers>>,
    count: AtomicUsize,
    merging: OnceLock<Merging>,
    /// For each chosen play, its hosts.
    targets: OnceLock<Vec<HashSet<NodeId>>>,
}

struct Layers {
    /// Strongest first.
    layers: Vec<StackLayer>,
    missed: Cx,
}

/// A group's layer, as its `StackLayer::mark` holds it.
#[derive(Clone, Copy)]
pub struct Mark {
    /// Equal for layers of one tier and source, which only their groups put in order.
    pub shelf: u32,
    pub group: usize,
}

impl Mark {
    pub fn of(mark: u64) -> Option<Self> {
        (mark > 0).then_some(Self { shelf: (mark >> 32) as u32, group: mark as u32 as usize })
    }
}

impl AnsibleChecks<'_> {
    /// One for each chosen play that targets the host, or else one without a play.
    pub(super) fn stacks_of(&self, node: NodeId, cx: &mut Cx) -> Result<Vec<Stack<'_>>> {
        let chosen = || self.fleet.playbook.iter().flat_map(|playbook| playbook.chosen_plays());
        let targets = self
            .shared
            .targets
            .get_or_init(|| chosen().map(|play| play.hosts.iter().copied().collect()).collect());
        let mut plays: Vec<_> = chosen()
            .zip(targets)
            .filter(|(_, hosts)| hosts.contains(&node))
            .map(|(play, _)| Some(play))
            .collect();
        plays.extend(plays.is_empty().then_some(None));
        plays.into_iter().map(|play| self.stack(node, play, cx)).collect()
    }

    fn stack(&self, node: NodeId, play: Option<&Play>, cx: &mut Cx) -> Result<Stack<'_>> {
        let fleet = self.fleet;
        let merging = *self.shared.merging.get_or_init(|| self.merging());
        play.into_iter().for_each(|play| cx.absorb(&play.missed));
        // The name of a file of `vars_files` may depend on all that is below it.
        if play.is_some_and(|play| !play.vars_files.is_empty()) {
            let all = self.layers(|fold| {
                fleet
                    .fold_shared_tiers(node, Vantage::of_task(play), fold)
                    .and_then(|()| fleet.fold_own_tiers(node, Vantage::of_task(play), fold))
            })?;
            cx.absorb(&all.missed);
            return Ok(Stack::new(all.layers, merging));
        }
        let key = (fleet.inventory.host(node).groups.to_vec(), play.map(|play| play.number));
        let shared = match self.shared.layers.get(&key) {
            Some(shared) => shared,
            None => {
                let shared =
                    Arc::new(self.layers(|fold| {
                        fleet.fold_shared_tiers(node, Vantage::of_task(play), fold)
                    })?);
                let has_room = self.shared.count.fetch_add(shared.layers.len(), Ordering::Relaxed)
                    < MAX_SHARED_LAYERS;
                if has_room { self.shared.layers.keep(key, shared).clone() } else { shared }
            }
        };
        let Layers { mut layers, missed } =
            self.layers(|fold| fleet.fold_own_tiers(node, Vantage::of_task(play), fold))?;
        [&shared.missed, &missed].into_iter().for_each(|missed| cx.absorb(missed));
        layers.extend(shared.layers.iter().cloned());
        Ok(Stack::new(layers, merging))
    }

    /// Without a configuration, a template of the server's may say that dictionaries merge there.
    fn merging(&self) -> Merging {
        let config = &self.fleet.config;
        let is_assumed = config.file.is_none() && config.hash_behaviour.at.is_none();
        match config.hash_behaviour.value {
            HashBehaviour::Merge => Merging::Deep,
            _ if is_assumed && self.fleet.default_behaviour().1.is_some() => Merging::PerhapsDeep,
            HashBehaviour::Replace => Merging::Replace,
        }
    }

    fn layers(&self, fill: impl FnOnce(&mut Fold) -> Result<()>) -> Result<Layers> {
        let mut missed = Cx::default();
        let mut fold = Fold::new(self.fleet.config.hash_behaviour.value, &mut missed);
        fold.steps = Some(Vec::new());
        fill(&mut fold)?;
        let layers = fold
            .steps
            .into_iter()
            .flatten()
            .rev()
            .filter_map(|step| stack_layer(step, self.code()))
            .collect();
        Ok(Layers { layers, missed })
    }
}

/// `-e` and facts come with one run, and say nothing about the project.
fn stack_layer(Step { standing, source, content }: Step, code: &Code) -> Option<StackLayer> {
    let role = match (standing.tier, &standing.owner) {
        (Tier::ExtraVars | Tier::Facts, _) => return None,
        // In its own tasks, a role's vars beat those of the play's other roles.
        (Tier::RoleDefaults | Tier::RoleVars, _) => LayerRole::Packaged,
        // A play that loads the file puts it above all of the inventory.
        _ if code.could_load(source) => LayerRole::Packaged,
        (_, Owner::Group(GroupId::ALL)) => LayerRole::Default,
        _ => LayerRole::Override,
    };
    let data = match content {
        Content::Data(data) => Some(data),
        Content::Skipped(_) => None,
        Content::NoFile => return None,
    };
    let mark = match standing.owner {
        Owner::Group(group) => {
            (standing.tier as u64) << 56
                | (standing.source_number as u64) << 32
                | group.index() as u64
        }
        _ => 0,
    };
    Some(StackLayer { mark, ..StackLayer::new(source, data, role) })
}
