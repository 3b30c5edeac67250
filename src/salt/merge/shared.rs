//! Merging a minion's files, with the work shared among minions that have the same ones.
//!
//! Each top-level key merges on its own. So the parts that several minions share are merged once,
//! and only the keys that a minion's own parts set are merged again.

use std::sync::Arc;

use super::{Merging, aliases};
use crate::project::BoundedMemo;
use crate::value::{Map, NodeData};

/// How many top-level keys the remembered merges may hold together.
const MAX_REMEMBERED_KEYS: usize = 1_000_000;

/// Data on its way into a pillar.
#[derive(Clone, Default)]
pub struct PillarPart {
    pub data: NodeData,
    pub(super) has_aliases: bool,
}

impl PillarPart {
    /// Data in which a dictionary that stands in two places counts as two.
    pub fn new(data: Arc<Map>) -> Self {
        Self { data: data.into(), has_aliases: false }
    }

    /// Data as YAML gave it: a dictionary that stands in two places is an anchor and its alias.
    pub fn parsed(data: Arc<Map>) -> Self {
        Self { has_aliases: aliases::found_in(&data), data: data.into() }
    }

    /// Marks the data as what other minions get too, by the same pointer.
    pub fn shared(self) -> Self {
        Self { data: NodeData::over(self.data.whole()), ..self }
    }

    /// Other data that was made from this part, and so has its aliases.
    pub fn with_data(&self, data: Arc<Map>) -> Self {
        let is_same = self.data.own_keys().len() == 0 && Arc::ptr_eq(&data, self.data.base());
        if is_same { self.clone() } else { Self { data: data.into(), ..*self } }
    }
}

/// Merges the parts of a pillar by the master's strategy.
pub struct Merger {
    merging: Merging,
    /// The merges of shared parts, by the addresses of those parts. Without it, `vars --all` on
    /// 10,000 minions takes 2.8 times as long.
    known: BoundedMemo<Vec<usize>, Arc<SharedMerge>, MAX_REMEMBERED_KEYS>,
}

struct SharedMerge {
    data: Arc<Map>,
    steps: Vec<MergeStep>,
}

struct MergeStep {
    /// Holding the part keeps its address, which is in the table's key, from being used again.
    _part: Arc<Map>,
    /// How many top-level keys there were once this part was merged.
    keys_after: usize,
}

impl Merger {
    pub fn new(merging: Merging) -> Self {
        Self { merging, known: BoundedMemo::default() }
    }

    /// The parts merged, weakest first.
    pub fn merge(&self, mut parts: Vec<PillarPart>) -> PillarPart {
        parts.retain(|part| !part.data.is_empty());
        if parts.len() <= 1 {
            return parts.pop().unwrap_or_default();
        }
        if let Merging::Recurse(lists) = self.merging
            && parts.iter().any(|part| part.has_aliases)
        {
            return PillarPart { data: aliases::merge(&parts, lists).into(), has_aliases: true };
        }
        let mut parts: Vec<NodeData> = parts.into_iter().map(|part| part.data).collect();
        // A part with entries of its own over a shared base counts as the minion's own as a whole.
        for part in parts.iter_mut().filter(|part| part.own_keys().len() > 0) {
            *part = part.whole().into();
        }
        let (shared_merge, is_remembered) = self.merge_shared_parts(&parts);
        let data = self.with_own_parts(&shared_merge, &parts);
        let is_worth_sharing = is_remembered && !shared_merge.data.is_empty();
        PillarPart {
            data: if is_worth_sharing { data } else { data.whole().into() },
            has_aliases: false,
        }
    }

    /// Returns the merge of those parts that are shared, and whether it is remembered for other
    /// minions.
    fn merge_shared_parts(&self, parts: &[NodeData]) -> (Arc<SharedMerge>, bool) {
        let shared = || parts.iter().filter(|part| part.has_shared_base()).map(NodeData::base);
        self.known.get_or_make(shared().map(|data| Arc::as_ptr(data).addr()).collect(), || {
            let mut data = Map::default();
            let mut steps = Vec::new();
            for part in shared() {
                if data.is_empty() {
                    data.clone_from(part);
                } else {
                    self.merging.apply(&mut data, part);
                }
                steps.push(MergeStep { _part: part.clone(), keys_after: data.len() });
            }
            let size = data.len();
            data.shrink_to_fit();
            (Arc::new(SharedMerge { steps, data: Arc::new(data) }), size)
        })
    }

    /// Lays over the shared merge the keys that the minion's own parts set, each merged again
    /// through all parts.
    fn with_own_parts(&self, shared_merge: &SharedMerge, parts: &[NodeData]) -> NodeData {
        let own: Vec<_> = parts
            .iter()
            .filter(|part| !part.has_shared_base())
            .flat_map(|it| it.base().keys())
            .collect();
        let mut redone = Map::default();
        for part in parts {
            if part.has_shared_base() {
                let met =
                    own.iter().filter_map(|key| Some(((*key).clone(), part.get(*key)?.clone())));
                self.merging.apply(&mut redone, &met.collect());
            } else {
                self.merging.apply(&mut redone, part.base());
            }
        }
        // Keys stand in the order in which the parts first set them.
        let mut data = NodeData::over(shared_merge.data.clone());
        let mut steps = shared_merge.steps.iter();
        let mut shared_keys = 0;
        for part in parts {
            if part.has_shared_base() {
                shared_keys = steps.next().map_or(shared_keys, |step| step.keys_after);
                continue;
            }
            for (key, value) in part.base().keys().filter_map(|key| redone.swap_remove_entry(key)) {
                data.insert_by(shared_keys, key, value);
            }
        }
        data
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::salt::merge::Lists;
    use crate::value::{Kind, Source, Tag, Value};

    fn random_map(dice: &mut fastrand::Rng, depth: usize) -> Map {
        let entries = (0..dice.usize(..4)).map(|_| {
            let origin = Source::BUILT_IN.line(dice.u32(..));
            let number = Value::new(Kind::Int(dice.i64(0..3)), origin);
            let value = match dice.usize(..3) {
                0 if depth > 0 => Value::map(random_map(dice, depth - 1), origin),
                1 => Value::list(vec![number], origin),
                _ => number,
            };
            (
                ["a", "b", "c", "d"][dice.usize(..4)].into(),
                value.tagged([Tag::None, Tag::Aggregate][dice.usize(..2)]),
            )
        });
        entries.collect()
    }

    #[test]
    fn sharing_changes_neither_values_nor_origins_nor_order() {
        let mut dice = fastrand::Rng::with_seed(5);
        let recursing = [Merging::Recurse(Lists::Replace), Merging::Recurse(Lists::Extend)];
        for merging in recursing.into_iter().chain([Merging::Overwrite, Merging::Aggregate]) {
            let merger = Merger::new(merging);
            let files: Vec<_> =
                (0..6).map(|_| PillarPart::new(Arc::new(random_map(&mut dice, 2)))).collect();
            for _ in 0..500 {
                let parts = (0..dice.usize(..5)).map(|_| match files[dice.usize(..6)].clone() {
                    part if dice.bool() => part.shared(),
                    part => part,
                });
                let parts: Vec<_> = parts.collect();
                let mut plain = Map::default();
                for part in &parts {
                    merging.apply(&mut plain, part.data.base());
                }
                assert_eq!(format!("{:?}", merger.merge(parts).data.whole()), format!("{plain:?}"));
            }
        }
    }
}
