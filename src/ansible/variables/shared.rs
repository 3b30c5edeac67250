//! Folding the tiers of groups once for all hosts that are in the same groups.

use std::sync::Arc;

use smallvec::SmallVec;

use super::fold::{Fold, FoldedLayer};
use super::tiers::HostTiers;
use super::{PlayVariables, magic};
use crate::ansible::config::VarsStage;
use crate::ansible::inventory::DirectGroups;
use crate::diagnostic::Result;
use crate::fleet::Cx;
use crate::project::BoundedMemo;
use crate::value::{Map, NodeData};

/// How many variables the shared folds may hold in all. Past that, a fold is redone for each host.
const MAX_SHARED_VARIABLES: usize = 1_000_000;

/// The result of `HostTiers::fold_up_to_groups` for each set of groups and each viewpoint. Without
/// it, `vars --all` on 10,000 hosts takes 3.4 times as long.
#[derive(Default)]
pub struct SharedFolds(BoundedMemo<FoldKey, Arc<SharedFold>, MAX_SHARED_VARIABLES>);

/// All that such a result depends on.
#[derive(Clone, PartialEq, Eq, Hash)]
struct FoldKey {
    groups: DirectGroups,
    has_left_ungrouped: bool,
    play: Option<usize>,
    /// The addresses of the playbook's directories, which live as long as the project.
    base_dirs: SmallVec<[usize; 2]>,
    stage: VarsStage,
    is_traced: bool,
}

struct SharedFold {
    data: Arc<Map>,
    /// The magic variables that were removed from `data`, so that no host has to search it.
    magic_names: Vec<&'static str>,
    layers: Option<Vec<FoldedLayer>>,
    /// The gaps, warnings and notes that folding gave.
    cx: Cx,
}

impl SharedFolds {
    /// Does to an empty fold what `tiers.fold_up_to_groups` does. It may also remove magic
    /// variables, and then returns their names.
    pub fn fold_up_to_groups(
        &self,
        tiers: &HostTiers,
        fold: &mut Fold,
    ) -> Result<Vec<&'static str>> {
        // A trial changes what a file says, so nothing may come from or go to other hosts.
        if fold.cx.trial().is_some() {
            tiers.fold_up_to_groups(fold)?;
            return Ok(Vec::new());
        }
        let key = FoldKey::new(tiers, fold);
        let (shared, is_kept) = match self.0.get(&key) {
            Some(shared) => (shared, true),
            None => {
                let shared = SharedFold::new(tiers, &key)?;
                let layer_count = shared.layers.as_ref().map_or(0, Vec::len);
                let size = shared.data.len() + key.groups.len() + 2 * layer_count;
                self.0.offer(key, Arc::new(shared), size)
            }
        };
        let data = shared.data.clone();
        fold.data = if is_kept { NodeData::over(data) } else { data.into() };
        fold.layers.clone_from(&shared.layers);
        fold.cx.absorb_with_notes(&shared.cx);
        Ok(shared.magic_names.clone())
    }
}

impl FoldKey {
    fn new(tiers: &HostTiers, fold: &Fold) -> Self {
        let host = tiers.variables.inventory.host(tiers.node);
        let of_project = std::slice::from_ref(tiers.variables.project.playbook_dir());
        let base_dirs = tiers.viewpoint.base_dirs().unwrap_or(of_project);
        Self {
            groups: host.groups.clone(),
            has_left_ungrouped: host.has_left_ungrouped,
            play: tiers.viewpoint.play().map(PlayVariables::number),
            base_dirs: base_dirs.iter().map(|base_dir| Arc::as_ptr(base_dir).addr()).collect(),
            stage: tiers.viewpoint.stage(),
            is_traced: fold.layers.is_some(),
        }
    }
}

impl SharedFold {
    fn new(tiers: &HostTiers, key: &FoldKey) -> Result<Self> {
        let mut cx = if key.is_traced { Cx::tracing() } else { Cx::default() };
        let mut fold = Fold::new(tiers.variables.project.config().hash_behaviour.value, &mut cx);
        tiers.fold_up_to_groups(&mut fold)?;
        let Fold { mut data, layers, .. } = fold;
        let magic_names = magic::remove_from(&mut data);
        Ok(Self { data: data.into_compact(), magic_names, layers, cx })
    }
}
