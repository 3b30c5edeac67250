//! A host's layers as `check` wants them, from the same fold that gives its variables.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use foldhash::HashSet;

use super::AnsibleChecks;
use crate::ansible::config::HashBehaviour;
use crate::ansible::inventory::{DirectGroups, GroupId};
use crate::ansible::owners::Owners;
use crate::ansible::playbook::{ActivePlay, Play};
use crate::ansible::precedence::Tier;
use crate::ansible::variables::{
    Fold, FoldedLayer, HostTiers, LayerPosition, Owner, PlayVariables, Viewpoint, default_behaviour,
};
use crate::diagnostic::Result;
use crate::fleet::check::{LayerRole, Merging, Stack, StackLayer};
use crate::fleet::{Cx, NodeId};
use crate::project::BoundedMemo;
use crate::value::OrderedMap;
use crate::value::trace::Content;

/// How many layers are kept for hosts of the same groups. Past that, each host gathers its own.
const MAX_SHARED_LAYERS: usize = 1_000_000;

/// What the stacks of all hosts have in common.
#[derive(Default)]
pub struct SharedLayers {
    /// The layers up to those of groups. Without this, `check` on 10,000 hosts runs 1.27 times as
    /// many instructions.
    of_groups: BoundedMemo<GroupsInPlay, Arc<Layers>, MAX_SHARED_LAYERS>,
    merging: OnceLock<Merging>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct GroupsInPlay {
    groups: DirectGroups,
    play: Option<usize>,
}

struct Layers {
    /// Strongest first.
    layers: Vec<StackLayer>,
    /// The gaps and warnings of reading them.
    cx: Cx,
}

/// What `StackLayer::mark` says about the layer of a group. The mark of any other layer is 0.
#[derive(Clone, Copy)]
pub struct GroupMark {
    /// Equal for the layers of one tier and source, which only their groups put in order.
    pub tier_and_source: u32,
    /// The index of the group.
    pub group: usize,
}

impl GroupMark {
    /// No tier of groups is the first, so no mark of a group is 0.
    fn encode(position: &LayerPosition) -> u64 {
        let Owner::Group(group) = position.owner else { return 0 };
        (position.tier as u64) << 56 | (position.source_number as u64) << 32 | group.index() as u64
    }

    pub fn decode(mark: u64) -> Option<Self> {
        let decoded = Self { tier_and_source: (mark >> 32) as u32, group: mark as u32 as usize };
        (mark > 0).then_some(decoded)
    }
}

impl AnsibleChecks<'_> {
    /// Returns a stack for each play that targets the host, and one without a play where those may
    /// not be all.
    pub(super) fn stacks_of(&self, node: NodeId, cx: &mut Cx) -> Result<Vec<Stack<'_>>> {
        let plays = self.plays();
        let mut stacks = Vec::new();
        let mut is_complete = !plays.may_have_other_hosts;
        for play in plays.of_node(node) {
            if plays.are_chosen {
                stacks.push(self.stack(node, Some(play), cx)?);
                continue;
            }
            // A playbook that nobody named may need `-e`, or files that only its operator has.
            match self.stack(node, Some(play), &mut Cx::default()) {
                Ok(stack) => stacks.push(stack),
                Err(_) => is_complete = false,
            }
        }
        if stacks.is_empty() || !is_complete {
            stacks.push(self.stack(node, None, cx)?);
        } else if !plays.are_chosen {
            // This is only for the gaps and faults of the host's own files.
            self.stack(node, None, cx)?;
        }
        Ok(stacks)
    }

    /// Sorts the hosts into sets that have a file of variables among their layers alike, as far as
    /// the file's name and the plays tell that.
    pub(super) fn hosts_alike_in(&self, path: &Path, nodes: &[NodeId]) -> Option<Vec<Vec<NodeId>>> {
        let plays = self.plays();
        if plays.all().any(Play::has_templated_vars_files) {
            return None;
        }
        let of_role = || self.role_files().iter().any(|it| *it == path).then(Owners::default);
        let owners = Owners::of(self.model, &[path]).or_else(of_role)?;
        let named: HashSet<NodeId> = owners.nodes(self.model)?.into_iter().collect();
        let mut sets: OrderedMap<_, Vec<NodeId>> = OrderedMap::default();
        for node in nodes {
            let has_left_ungrouped = self.model.inventory().host(*node).has_left_ungrouped;
            let kind = (named.contains(node), has_left_ungrouped, plays.indexes_of(*node));
            sets.entry(kind).or_default().push(*node);
        }
        Some(sets.into_values().collect())
    }

    fn stack(&self, node: NodeId, active: Option<&ActivePlay>, cx: &mut Cx) -> Result<Stack<'_>> {
        let merging = *self.shared_layers.merging.get_or_init(|| self.merging());
        let viewpoint = Viewpoint::Task(active.map(|active| active as &dyn PlayVariables));
        let tiers = self.model.variables().tiers(node, viewpoint);
        if let Some(play) = active.map(ActivePlay::play) {
            cx.absorb(play.load_cx());
            // The name of a file of `vars_files` may depend on all that is below it.
            if play.has_templated_vars_files() {
                let mut fold = Fold::recording(self.project.config().hash_behaviour.value, cx);
                tiers.fold_up_to_groups(&mut fold)?;
                tiers.fold_above_groups(&mut fold)?;
                return Ok(Stack::new(self.strongest_first(fold), merging));
            }
        }
        let groups = self.model.inventory().host(node).groups.clone();
        let key = GroupsInPlay { groups, play: active.map(PlayVariables::number) };
        let weaker = self.layers_up_to_groups(key, &tiers)?;
        let mut own = self.layers(|fold| tiers.fold_above_groups(fold))?;
        cx.absorb(&weaker.cx);
        cx.absorb(&own.cx);
        own.layers.extend(weaker.layers.iter().cloned());
        Ok(Stack::new(own.layers, merging))
    }

    fn layers_up_to_groups(&self, key: GroupsInPlay, tiers: &HostTiers) -> Result<Arc<Layers>> {
        let memo = &self.shared_layers.of_groups;
        if let Some(shared) = memo.get(&key) {
            return Ok(shared);
        }
        let layers = self.layers(|fold| tiers.fold_up_to_groups(fold))?;
        let size = layers.layers.len();
        let (shared, _) = memo.offer(key, Arc::new(layers), size);
        Ok(shared)
    }

    fn merging(&self) -> Merging {
        let config = self.project.config();
        if config.hash_behaviour.value == HashBehaviour::Merge {
            return Merging::Deep;
        }
        // A template of the server's configuration may say that dictionaries merge there.
        if config.assumes_hash_behaviour()
            && default_behaviour(self.project).contradicted_at.is_some()
        {
            return Merging::PerhapsDeep;
        }
        Merging::Replace
    }

    /// Returns the layers that `fill` adds to an empty fold.
    fn layers(&self, fill: impl FnOnce(&mut Fold) -> Result<()>) -> Result<Layers> {
        let mut cx = Cx::default();
        let mut fold = Fold::listing(self.project.config().hash_behaviour.value, &mut cx);
        fill(&mut fold)?;
        Ok(Layers { layers: self.strongest_first(fold), cx })
    }

    fn strongest_first(&self, fold: Fold) -> Vec<StackLayer> {
        fold.into_layers().into_iter().rev().filter_map(|layer| self.stack_layer(layer)).collect()
    }

    fn stack_layer(&self, layer: FoldedLayer) -> Option<StackLayer> {
        let FoldedLayer { position, source, content } = layer;
        let role = match (position.tier, &position.owner) {
            // These come with one run, and say nothing about the project.
            (Tier::ExtraVars | Tier::Facts, _) => return None,
            // In its own tasks, a role's vars beat those of the play's other roles.
            (Tier::RoleDefaults | Tier::RoleVars, _) => LayerRole::Packaged,
            // A play that loads the file puts it above all of the inventory.
            _ if self.playbook_scan().could_load(source) => LayerRole::Packaged,
            // It may be needed in a play whose hosts only a run can tell.
            (Tier::PlayVars | Tier::VarsFiles, _) if self.plays().may_have_other_hosts => {
                LayerRole::Packaged
            }
            (_, Owner::Group(GroupId::ALL)) => LayerRole::Default,
            _ => LayerRole::Override,
        };
        let data = match content {
            Content::Data(data) => Some(data),
            Content::Skipped(_) => None,
            Content::NoFile => return None,
        };
        Some(StackLayer {
            mark: GroupMark::encode(&position),
            ..StackLayer::new(source, data, role)
        })
    }
}
