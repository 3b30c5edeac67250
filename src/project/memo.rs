//! A table that many threads fill and none changes.

use std::collections::HashMap;
use std::hash::{BuildHasher, Hash};
use std::sync::{PoisonError, RwLock};

use foldhash::fast::{FixedState, RandomState};

const SHARDS: usize = 16;

pub struct Memo<K, V>([RwLock<HashMap<K, V, RandomState>>; SHARDS]);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(std::array::from_fn(|_| RwLock::default()))
    }
}

impl<K: Clone + Eq + Hash, V: Clone> Memo<K, V> {
    pub fn get(&self, key: &K) -> Option<V> {
        self.shard(key).read().unwrap_or_else(PoisonError::into_inner).get(key).cloned()
    }

    /// No lock is held while `make` runs, so it may use the table. Two threads may both make a
    /// value; both get the one that was stored first.
    pub fn get_or_make(&self, key: &K, make: impl FnOnce() -> V) -> V {
        self.get(key).unwrap_or_else(|| self.keep(key.clone(), make()))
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
        for shard in &self.0 {
            let shard = shard.read().unwrap_or_else(PoisonError::into_inner);
            entries.extend(shard.iter().map(|(key, value)| (key.clone(), value.clone())));
        }
        entries
    }

    fn shard(&self, key: &K) -> &RwLock<HashMap<K, V, RandomState>> {
        &self.0[FixedState::default().hash_one(key) as usize % SHARDS]
    }
}
