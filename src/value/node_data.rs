//! A node's data as a dictionary that many nodes share, and the few entries in which it differs.
//! Work on the shared part (writing it, comparing it) can then be done once for all of them.

use std::ops::Range;
use std::sync::Arc;

use indexmap::map::Entry;

use super::{Key, Map, OrderedMap, Value, merge};

#[derive(Clone, Debug, Default)]
pub struct NodeData {
    base: Arc<Map>,
    /// If not, the base itself takes the changes, and `own` stays empty.
    is_shared: bool,
    own: OrderedMap<Key, Own>,
}

#[derive(Clone, Debug)]
struct Own {
    value: Value,
    /// The entry of the base before which it stands.
    position: usize,
    /// The entry of the base with the same key.
    hides: Option<usize>,
}

/// A stretch of the entries.
pub enum Segment<'a> {
    Base(Range<usize>),
    Own(&'a Key, &'a Value),
}

impl NodeData {
    /// `base` is one that other nodes get too, by the same pointer.
    pub fn over(base: Arc<Map>) -> Self {
        Self { base, is_shared: true, own: OrderedMap::default() }
    }

    pub fn base(&self) -> &Arc<Map> {
        &self.base
    }

    pub fn has_shared_base(&self) -> bool {
        self.is_shared
    }

    /// The keys at which it may differ from the base.
    pub fn own_keys(&self) -> impl ExactSizeIterator<Item = &Key> {
        self.own.keys()
    }

    /// How many values its own entries hold, at any depth.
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

    /// A key that is there keeps its place, and a new one comes last.
    pub fn insert(&mut self, key: Key, value: Value) {
        if self.is_shared {
            self.insert_by(self.base.len(), key, value);
        } else {
            Arc::make_mut(&mut self.base).insert(key, value);
        }
    }

    /// Like `insert`, but the key stands no later than before this entry of the base, which must be shared.
    pub fn insert_by(&mut self, position: usize, key: Key, value: Value) {
        match self.own.entry(key) {
            Entry::Occupied(own) => own.into_mut().value = value,
            Entry::Vacant(room) => {
                let hides = self.base.get_index_of(room.key());
                room.insert(Own {
                    value,
                    position: hides.map_or(position, |at| at.min(position)),
                    hides,
                });
            }
        }
    }

    /// Like `insert`, for each entry.
    pub fn replace(&mut self, stronger: &Map) {
        if !self.is_shared {
            return merge::replace(Arc::make_mut(&mut self.base), stronger);
        }
        self.own.reserve(stronger.len());
        stronger.iter().for_each(|(key, value)| self.insert(key.clone(), value.clone()));
    }

    /// Merges `stronger` over it by a rule under which each top-level key merges on its own.
    pub fn merge(&mut self, stronger: &Map, rule: impl FnOnce(&mut Map, &Map)) {
        if !self.is_shared {
            return rule(Arc::make_mut(&mut self.base), stronger);
        }
        let mut met =
            stronger.keys().filter_map(|key| Some((key.clone(), self.get(key)?.clone()))).collect();
        rule(&mut met, stronger);
        met.into_iter().for_each(|(key, value)| self.insert(key, value));
    }

    /// All entries, in order.
    pub fn segments(&self) -> Vec<Segment<'_>> {
        const HIDDEN: usize = usize::MAX;
        let mut marks = Vec::with_capacity(self.own.len() * 2);
        for (index, own) in self.own.values().enumerate() {
            marks.push((own.position, index));
            marks.extend(own.hides.map(|at| (at, HIDDEN)));
        }
        marks.sort_unstable();
        let (mut segments, mut next) = (Vec::with_capacity(marks.len() + 1), 0);
        for (position, index) in marks {
            segments.extend((next < position).then_some(Segment::Base(next..position)));
            segments
                .extend(self.own.get_index(index).map(|(key, own)| Segment::Own(key, &own.value)));
            next = position + usize::from(index == HIDDEN);
        }
        segments.extend((next < self.base.len()).then_some(Segment::Base(next..self.base.len())));
        segments
    }

    /// Like `whole`, but right only at the top-level keys that this typed path could start with. That seldom takes a copy.
    pub fn whole_for(&self, typed: &str) -> Arc<Map> {
        let is_literal =
            typed.chars().all(|letter| letter.is_alphanumeric() || "_-.:/".contains(letter));
        let is_apart = |key: &Key| key.as_str().is_some_and(|key| !typed.contains(key));
        if is_literal && self.own.keys().all(is_apart) { self.base.clone() } else { self.whole() }
    }

    /// Like `whole`, without spare room, for keeping.
    pub fn into_compact(self) -> Arc<Map> {
        let mut whole = self.whole();
        drop(self);
        Arc::get_mut(&mut whole).into_iter().for_each(Map::shrink_to_fit);
        whole
    }

    /// As one dictionary. That is a copy only if something is patched.
    pub fn whole(&self) -> Arc<Map> {
        if self.own.is_empty() {
            return self.base.clone();
        }
        let mut map =
            Map::with_capacity_and_hasher(self.base.len() + self.own.len(), Default::default());
        for segment in self.segments() {
            match segment {
                Segment::Base(range) => {
                    map.extend(self.base[range].iter().map(|(key, it)| (key.clone(), it.clone())))
                }
                Segment::Own(key, value) => drop(map.insert(key.clone(), value.clone())),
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
    pub fn random_patched(dice: &mut fastrand::Rng, bases: &[Arc<Map>]) -> NodeData {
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
    fn patching_gives_what_merging_into_a_copy_gives() {
        let mut dice = fastrand::Rng::with_seed(2);
        let rule =
            |data: &mut Map, stronger: &Map| merge::recurse(data, stronger, &merge::stronger_wins);
        for _ in 0..1000 {
            let mut plain = random_map(&mut dice, 2);
            let mut patched = NodeData::over(plain.clone().into());
            for _ in 0..dice.usize(..4) {
                let stronger = random_map(&mut dice, 2);
                if dice.bool() {
                    rule(&mut plain, &stronger);
                    patched.merge(&stronger, rule);
                } else {
                    plain.extend(stronger.clone());
                    patched.replace(&stronger);
                }
            }
            assert_eq!(format!("{:?}", patched.whole()), format!("{plain:?}"));
            assert!(plain.iter().all(|(key, value)| patched.get(key) == Some(value)));
        }
    }
}
