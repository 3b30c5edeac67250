//! Merging a minion's files, with the work shared among minions that have the same ones.
//!
//! Each top-level key merges on its own. So the parts that several minions share are merged once,
//! and only the keys that a minion's own parts set are merged again.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::{Merging, aliases};
use crate::project::Memo;
use crate::value::Map;

/// How many top-level keys the remembered merges may hold together.
const MAX_REMEMBERED_KEYS: usize = 1_000_000;

/// Data on its way into a pillar.
#[derive(Clone, Default)]
pub struct Part {
    pub data: Arc<Map>,
    pub(super) has_aliases: bool,
    is_shared: bool,
}

impl Part {
    /// Data in which a dictionary that stands in two places counts as two.
    pub fn new(data: Arc<Map>) -> Self {
        Self { data, has_aliases: false, is_shared: false }
    }

    /// Data as YAML gave it: a dictionary that stands in two places is an anchor and its alias.
    pub fn parsed(data: Arc<Map>) -> Self {
        Self { has_aliases: aliases::found_in(&data), data, is_shared: false }
    }

    /// Marks it as data that other minions get too, by the same pointer.
    pub fn shared(self) -> Self {
        Self { is_shared: true, ..self }
    }

    /// Other data that was made from this, and keeps its aliases.
    pub fn with_data(&self, data: Arc<Map>) -> Self {
        if Arc::ptr_eq(&data, &self.data) { self.clone() } else { Self { data, is_shared: false, ..*self } }
    }
}

pub struct Folds {
    merging: Merging,
    /// By the addresses of the parts.
    known: Memo<Vec<usize>, Arc<Fold>>,
    remembered_keys: AtomicUsize,
}

struct Fold {
    data: Arc<Map>,
    /// Each part, which keeps its address from being used again, and the count of keys after it.
    steps: Vec<(Arc<Map>, usize)>,
}

impl Folds {
    pub fn new(merging: Merging) -> Self {
        Self { merging, known: Memo::default(), remembered_keys: AtomicUsize::new(0) }
    }

    /// The parts merged, weakest first.
    pub fn merge(&self, mut parts: Vec<Part>) -> Part {
        parts.retain(|part| !part.data.is_empty());
        if parts.len() <= 1 {
            return parts.pop().unwrap_or_default();
        }
        if let Merging::Recurse(lists) = self.merging
            && parts.iter().any(|part| part.has_aliases)
        {
            return Part { data: aliases::merge(&parts, lists), has_aliases: true, is_shared: false };
        }
        let (fold, is_remembered) = self.shared_fold(&parts);
        if parts.iter().all(|part| part.is_shared) {
            return Part { data: fold.data.clone(), has_aliases: false, is_shared: is_remembered };
        }
        Part::new(Arc::new(self.with_own_parts(&fold, &parts)))
    }

    fn shared_fold(&self, parts: &[Part]) -> (Arc<Fold>, bool) {
        let shared = || parts.iter().filter(|part| part.is_shared).map(|part| &part.data);
        let addresses: Vec<usize> = shared().map(|data| Arc::as_ptr(data).addr()).collect();
        if let Some(fold) = self.known.get(&addresses) {
            return (fold, true);
        }
        let mut data = Map::default();
        let steps = shared().map(|part| {
            self.merging.apply(&mut data, part);
            (part.clone(), data.len())
        });
        let fold = Arc::new(Fold { steps: steps.collect(), data: Arc::new(data) });
        if self.remembered_keys.fetch_add(fold.data.len() + 1, Ordering::Relaxed) > MAX_REMEMBERED_KEYS {
            return (fold, false);
        }
        (self.known.keep(addresses, fold), true)
    }

    fn with_own_parts(&self, fold: &Fold, parts: &[Part]) -> Map {
        let own = || parts.iter().filter(|part| !part.is_shared).flat_map(|part| part.data.keys());
        let own_count = own().count();
        let mut redone = Map::default();
        for part in parts {
            if !part.is_shared {
                self.merging.apply(&mut redone, &part.data);
            } else if own_count > 0 {
                let met = own().filter_map(|key| Some((key.clone(), part.data.get(key)?.clone())));
                self.merging.apply(&mut redone, &met.collect());
            }
        }
        // Keys stand in the order in which the parts first set them.
        let mut data = Map::with_capacity_and_hasher(fold.data.len() + own_count, Default::default());
        let (mut steps, mut taken) = (fold.steps.iter(), 0);
        for part in parts {
            let step = if part.is_shared { steps.next() } else { None };
            let entries = match step {
                Some((_, count)) => &fold.data[std::mem::replace(&mut taken, *count)..*count],
                None => part.data.as_slice(),
            };
            data.extend(entries.iter().map(|(key, value)| (key.clone(), value.clone())));
        }
        data.extend(redone);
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
            (["a", "b", "c", "d"][dice.usize(..4)].into(), value.tagged([Tag::None, Tag::Aggregate][dice.usize(..2)]))
        });
        entries.collect()
    }

    #[test]
    fn sharing_changes_neither_values_nor_origins_nor_order() {
        let mut dice = fastrand::Rng::with_seed(5);
        let recursing = [Merging::Recurse(Lists::Replace), Merging::Recurse(Lists::Extend)];
        for merging in recursing.into_iter().chain([Merging::Overwrite, Merging::Aggregate]) {
            let folds = Folds::new(merging);
            let files: Vec<_> = (0..6).map(|_| Part::new(Arc::new(random_map(&mut dice, 2)))).collect();
            for _ in 0..500 {
                let parts = (0..dice.usize(..5)).map(|_| match files[dice.usize(..6)].clone() {
                    part if dice.bool() => part.shared(),
                    part => part,
                });
                let parts: Vec<_> = parts.collect();
                let mut plain = Map::default();
                parts.iter().for_each(|part| merging.apply(&mut plain, &part.data));
                assert_eq!(format!("{:?}", folds.merge(parts).data), format!("{plain:?}"));
            }
        }
    }
}
