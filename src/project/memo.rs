//! Tables that many threads fill and none changes.

use std::borrow::Borrow;
use std::collections::HashMap;
use std::hash::{BuildHasher, Hash};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{PoisonError, RwLock};

use foldhash::fast::{FixedState, RandomState};

const SHARDS: usize = 16;

pub struct Memo<K, V>([RwLock<HashMap<K, V, RandomState>>; SHARDS]);

/// A `Memo` that keeps nothing more once the sizes of its values add up to `ROOM`.
pub struct Shelf<K, V, const ROOM: usize> {
    kept: Memo<K, V>,
    used: AtomicUsize,
}

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(std::array::from_fn(|_| RwLock::default()))
    }
}

impl<K: Clone + Eq + Hash, V: Clone> Memo<K, V> {
    pub fn get<Q: Eq + Hash + ?Sized>(&self, key: &Q) -> Option<V>
    where
        K: Borrow<Q>,
    {
        self.shard(key).read().unwrap_or_else(PoisonError::into_inner).get(key).cloned()
    }

    /// No lock is held while `make` runs, so it may use the table. Two threads may both make a
    /// value; both get the one that was stored first.
    pub fn get_or_make<Q: Eq + Hash + ToOwned<Owned = K> + ?Sized>(&self, key: &Q, make: impl FnOnce() -> V) -> V
    where
        K: Borrow<Q>,
    {
        self.get(key).unwrap_or_else(|| self.keep(key.to_owned(), make()))
    }

    /// Stores `value` unless the key has one, and returns what the key then has.
    pub fn keep(&self, key: K, value: V) -> V {
        self.shard(&key).write().unwrap_or_else(PoisonError::into_inner).entry(key).or_insert(value).clone()
    }

    pub fn count(&self) -> usize {
        self.0.iter().map(|shard| shard.read().unwrap_or_else(PoisonError::into_inner).len()).sum()
    }

    pub fn entries(&self) -> Vec<(K, V)> {
        let mut entries = Vec::new();
        self.visit(|key, value| entries.push((key.clone(), value.clone())));
        entries
    }

    /// `each` must not use the table.
    pub fn visit(&self, mut each: impl FnMut(&K, &V)) {
        for shard in &self.0 {
            shard.read().unwrap_or_else(PoisonError::into_inner).iter().for_each(|(key, value)| each(key, value));
        }
    }

    fn shard(&self, key: &(impl Hash + ?Sized)) -> &RwLock<HashMap<K, V, RandomState>> {
        &self.0[FixedState::default().hash_one(key) as usize % SHARDS]
    }
}

impl<K, V, const ROOM: usize> Default for Shelf<K, V, ROOM> {
    fn default() -> Self {
        Self { kept: Memo::default(), used: AtomicUsize::new(0) }
    }
}

impl<K: Clone + Eq + Hash, V: Clone, const ROOM: usize> Shelf<K, V, ROOM> {
    pub fn get(&self, key: &K) -> Option<V> {
        self.kept.get(key)
    }

    /// Like `Memo::keep` while there is room. Returns whether others will get that value too.
    pub fn offer(&self, key: K, value: V, size: usize) -> (V, bool) {
        let has_room = self.used.load(Ordering::Relaxed) < ROOM;
        self.used.fetch_add(if has_room { size + 1 } else { 0 }, Ordering::Relaxed);
        (if has_room { self.kept.keep(key, value) } else { value }, has_room)
    }

    /// `make` gives a value and its size. Returns what `offer` does.
    pub fn get_or_make(&self, key: K, make: impl FnOnce() -> (V, usize)) -> (V, bool) {
        self.get(&key).map(|known| (known, true)).unwrap_or_else(|| {
            let (value, size) = make();
            self.offer(key, value, size)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_shelf_still_answers() {
        let shelf = Shelf::<u8, u8, 10>::default();
        assert_eq!(shelf.get_or_make(1, || (1, 20)), (1, true));
        assert_eq!(shelf.get_or_make(2, || (2, 1)), (2, false));
        assert_eq!([shelf.get(&1), shelf.get(&2)], [Some(1), None]);
    }
}
