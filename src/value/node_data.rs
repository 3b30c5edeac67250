//! A node's data as a dictionary that many nodes share, and the few entries in which it differs.
//! Work on the shared part (writing it, comparing it) can then be done once for all of them.

use std::ops::Range;
use std::sync::Arc;

use indexmap::map::Entry;

use super::{Key, Map, OrderedMap, Value, merge};

/// A node's top-level keys and values, in order: a base, with the node's own entries laid over it.
#[derive(Clone, Debug, Default)]
pub struct NodeData {
    base: Arc<Map>,
    /// Whether other nodes have the same base. If not, changes go to the base itself, and `own`
    /// stays empty.
    is_shared: bool,
    own: OrderedMap<Key, OwnEntry>,
}

#[derive(Clone, Debug)]
struct OwnEntry {
    value: Value,
    /// The index of the base's entry before which this one stands.
    position: usize,
    /// The index of the base's entry with the same key, which this one replaces.
    hides: Option<usize>,
}

/// Consecutive entries of a `NodeData`.
pub enum Segment<'a> {
    /// The entries at these indexes of the base.
    Base(Range<usize>),
    Own(&'a Key, &'a Value),
}

impl NodeData {
    /// Data that starts as `base`, which other nodes get too, by the same pointer.
    pub fn over(base: Arc<Map>) -> Self {
        Self { base, is_shared: true, own: OrderedMap::default() }
    }

    pub fn base(&self) -> &Arc<Map> {
        &self.base
    }

    pub fn has_shared_base(&self) -> bool {
        self.is_shared
    }

    /// The keys at which the data may differ from the base.
    pub fn own_keys(&self) -> impl ExactSizeIterator<Item = &Key> {
        self.own.keys()
    }

    /// How many values the node's own entries hold, at any depth.
    pub fn own_size(&self) -> usize {
        fn size(value: &Value) -> usize {
            1 + value.exposed().children().map(size).sum::<usize>()
        }
        self.own.values().map(|own| size(&own.value)).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.base.is_empty() && self.own.is_empty()
    }

    pub fn get<K: std::hash::Hash + indexmap::Equivalent<Key> + ?Sized>(
        &self,
        key: &K,
    ) -> Option<&Value> {
        self.own.get(key).map(|own| &own.value).or_else(|| self.base.get(key))
    }

    /// Sets a key. One that is there already keeps its place, and a new one comes last.
    pub fn insert(&mut self, key: Key, value: Value) {
        if self.is_shared {
            self.insert_by(self.base.len(), key, value);
        } else {
            Arc::make_mut(&mut self.base).insert(key, value);
        }
    }

    /// Like `insert`, but the key stands before the base's entry at `position`, unless the base has
    /// it earlier. The base must be shared.
    pub fn insert_by(&mut self, position: usize, key: Key, value: Value) {
        match self.own.entry(key) {
            Entry::Occupied(own) => own.into_mut().value = value,
            Entry::Vacant(slot) => {
                let hides = self.base.get_index_of(slot.key());
                slot.insert(OwnEntry {
                    value,
                    position: hides.map_or(position, |at| at.min(position)),
                    hides,
                });
            }
        }
    }

    /// Sets each key of `stronger`, as `insert` does.
    pub fn replace(&mut self, stronger: &Map) {
        if !self.is_shared {
            merge::replace(Arc::make_mut(&mut self.base), stronger);
            return;
        }
        self.own.reserve(stronger.len());
        for (key, value) in stronger {
            self.insert(key.clone(), value.clone());
        }
    }

    /// Merges `stronger` into the data. Under `rule`, each top-level key must merge on its own.
    pub fn merge(&mut self, stronger: &Map, rule: impl FnOnce(&mut Map, &Map)) {
        if !self.is_shared {
            rule(Arc::make_mut(&mut self.base), stronger);
            return;
        }
        // Only the keys that `stronger` has are copied out of the base.
        let mut affected: Map =
            stronger.keys().filter_map(|key| Some((key.clone(), self.get(key)?.clone()))).collect();
        rule(&mut affected, stronger);
        for (key, value) in affected {
            self.insert(key, value);
        }
    }

    /// All entries, in order.
    pub fn segments(&self) -> Vec<Segment<'_>> {
        // The run of the base's entries is cut where an own entry stands, and where one is hidden.
        // Each cut is a position in the base, with the own entry's index or else `HIDDEN`.
        const HIDDEN: usize = usize::MAX;
        let mut cuts = Vec::with_capacity(self.own.len() * 2);
        for (index, own) in self.own.values().enumerate() {
            cuts.push((own.position, index));
            if let Some(position) = own.hides {
                cuts.push((position, HIDDEN));
            }
        }
        cuts.sort_unstable();

        let mut segments = Vec::with_capacity(cuts.len() + 1);
        let mut next = 0;
        for (position, index) in cuts {
            if next < position {
                segments.push(Segment::Base(next..position));
            }
            next = position;
            match self.own.get_index(index) {
                Some((key, own)) => segments.push(Segment::Own(key, &own.value)),
                None => next += 1,
            }
        }
        if next < self.base.len() {
            segments.push(Segment::Base(next..self.base.len()));
        }
        segments
    }

    /// A dictionary in which to look up a key path as the user typed it. Unlike `whole`, it is
    /// right only at the top-level keys that the path could start with, and so is seldom a copy.
    pub fn whole_for(&self, typed: &str) -> Arc<Map> {
        // With quotes, a path can spell a key without containing it.
        let is_literal =
            typed.chars().all(|letter| letter.is_alphanumeric() || "_-.:/".contains(letter));
        let is_unrelated = |key: &Key| key.as_str().is_some_and(|key| !typed.contains(key));
        if is_literal && self.own.keys().all(is_unrelated) {
            self.base.clone()
        } else {
            self.whole()
        }
    }

    /// Like `whole`, but without spare capacity, for a dictionary that will be kept.
    pub fn into_compact(self) -> Arc<Map> {
        let mut whole = self.whole();
        // If the result is the base, this may leave it with one owner.
        drop(self);
        if let Some(map) = Arc::get_mut(&mut whole) {
            map.shrink_to_fit();
        }
        whole
    }

    /// The data as one dictionary. That is a copy only if the node has entries of its own.
    pub fn whole(&self) -> Arc<Map> {
        if self.own.is_empty() {
            return self.base.clone();
        }
        let mut map =
            Map::with_capacity_and_hasher(self.base.len() + self.own.len(), Default::default());
        for segment in self.segments() {
            match segment {
                Segment::Base(range) => {
                    let entries = self.base[range].iter();
                    map.extend(entries.map(|(key, value)| (key.clone(), value.clone())));
                }
                Segment::Own(key, value) => {
                    map.insert(key.clone(), value.clone());
                }
            }
        }
        map.into()
    }
}

/// Data that is one node's alone.
impl From<Arc<Map>> for NodeData {
    fn from(base: Arc<Map>) -> Self {
        Self { base, is_shared: false, own: OrderedMap::default() }
    }
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::value::KeyPath;

    pub fn random_map(dice: &mut fastrand::Rng, depth: usize) -> Map {
        let entries = (0..dice.usize(..5)).map(|_| {
            let value = if depth > 0 && dice.bool() {
                random_map(dice, depth - 1).into()
            } else {
                dice.u32(..3).into()
            };
            (dice.char('a'..='f').to_string().into(), value)
        });
        entries.collect()
    }

    /// One of the bases with some entries of its own.
    pub fn random_node_data(dice: &mut fastrand::Rng, bases: &[Arc<Map>]) -> NodeData {
        let mut data = NodeData::over(bases[dice.usize(..bases.len())].clone());
        for (key, value) in random_map(dice, 1) {
            data.insert_by(dice.usize(..=data.base.len()), key, value);
        }
        data
    }

    #[test]
    fn a_typed_path_finds_an_own_entry_however_it_is_spelled() {
        let keys = [
            ("port".into(), "port"),
            ("a.b".into(), "a.b"),
            ("it's".into(), "'it''s'"),
            (Key::Int(80), "80"),
        ];
        for (key, typed) in keys {
            let mut data = NodeData::over(
                Map::from_iter([(key.clone(), 1.into()), ("x".into(), 3.into())]).into(),
            );
            data.insert(key, 2.into());
            let find =
                |typed| KeyPath::within(typed, &data.whole_for(typed)).find(&data.whole_for(typed));
            assert_eq!([find(typed), find("x")], [Some(2.into()), Some(3.into())], "{typed}");
        }
    }

    #[test]
    fn merging_over_a_base_gives_what_merging_into_a_copy_gives() {
        let mut dice = fastrand::Rng::with_seed(2);
        let rule =
            |data: &mut Map, stronger: &Map| merge::recurse(data, stronger, &merge::stronger_wins);
        for _ in 0..1000 {
            let mut plain = random_map(&mut dice, 2);
            let mut layered = NodeData::over(plain.clone().into());
            for _ in 0..dice.usize(..4) {
                let stronger = random_map(&mut dice, 2);
                if dice.bool() {
                    rule(&mut plain, &stronger);
                    layered.merge(&stronger, rule);
                } else {
                    plain.extend(stronger.clone());
                    layered.replace(&stronger);
                }
            }
            assert_eq!(format!("{:?}", layered.whole()), format!("{plain:?}"));
            assert!(plain.iter().all(|(key, value)| layered.get(key) == Some(value)));
        }
    }
}
