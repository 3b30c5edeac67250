//! A dictionary of which a copy is kept after each new key.

use std::sync::Arc;

use crate::value::{Key, Map, Value};

/// How many keys are added before the copies stop sharing all the older ones.
const MAX_RECENT: usize = 10;

/// A host's state is kept for each task, and most tasks that change it register one more result.
#[derive(Clone, Default)]
pub struct GrowingMap {
    older: Arc<Map>,
    /// It has none of the keys of `older`.
    recent: Arc<Map>,
}

impl GrowingMap {
    pub fn insert(&mut self, key: Key, value: Value) {
        if self.older.contains_key(&key) {
            Arc::make_mut(&mut self.older).insert(key, value);
            return;
        }
        let recent = Arc::make_mut(&mut self.recent);
        recent.insert(key, value);
        if recent.len() > MAX_RECENT {
            Arc::make_mut(&mut self.older).extend(std::mem::take(recent));
        }
    }

    pub fn get(&self, key: &Key) -> Option<&Value> {
        self.recent.get(key).or_else(|| self.older.get(key))
    }

    pub fn contains(&self, name: &str) -> bool {
        self.recent.contains_key(name) || self.older.contains_key(name)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Key, &Value)> {
        self.older.iter().chain(self.recent.iter())
    }

    /// Returns the two dictionaries that hold it. No key is in both.
    pub fn parts(&self) -> [&Arc<Map>; 2] {
        [&self.older, &self.recent]
    }

    /// Whether this is a copy of the other that nothing has changed.
    pub fn is_copy_of(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.older, &other.older) && Arc::ptr_eq(&self.recent, &other.recent)
    }
}
