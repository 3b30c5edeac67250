//! Tables that many threads fill and none changes: the building blocks of whowins's caches.

use std::borrow::Borrow;
use std::hash::{BuildHasher, Hash};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use foldhash::quality::RandomState;

const ROOTS: usize = 64;
const BRANCHES: usize = 4;

/// A map that can be added to through `&self`, and whose entries never change.
///
/// It is a tree in which the bits of a key's hash lead to its entry. Entries never move, so reading
/// takes no lock, and threads do not slow each other.
pub struct Memo<K, V> {
    roots: Box<[Slot<K, V>; ROOTS]>,
    hasher: RandomState,
    count: AtomicUsize,
}

type Slot<K, V> = OnceLock<Box<Entry<K, V>>>;

struct Entry<K, V> {
    hash: u64,
    branches: [Slot<K, V>; BRANCHES],
    key: K,
    value: V,
}

/// A `Memo` that keeps nothing more once the sizes of its values add up to `CAPACITY`, in whatever
/// unit the caller counts. A full one must make work slower, and never different.
pub struct BoundedMemo<K, V, const CAPACITY: usize> {
    kept: Memo<K, V>,
    used: AtomicUsize,
}

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        let roots = Box::new([const { OnceLock::new() }; ROOTS]);
        Self { roots, hasher: RandomState::default(), count: AtomicUsize::new(0) }
    }
}

impl<K: Eq + Hash, V> Memo<K, V> {
    pub fn find<Q: Eq + Hash + ?Sized>(&self, key: &Q) -> Option<&V>
    where
        K: Borrow<Q>,
    {
        self.search(self.hasher.hash_one(key), key).ok()
    }

    /// The key's value, which `make` gives if there is none yet. `make` may use the table. If two
    /// threads both make a value, both get the one that was stored first.
    pub fn find_or_make<Q: Eq + Hash + ToOwned<Owned = K> + ?Sized>(
        &self,
        key: &Q,
        make: impl FnOnce() -> V,
    ) -> &V
    where
        K: Borrow<Q>,
    {
        self.find(key).unwrap_or_else(|| self.keep(key.to_owned(), make()))
    }

    /// Stores `value` unless the key has one, and returns what the key then has.
    pub fn keep(&self, key: K, value: V) -> &V {
        let hash = self.hasher.hash_one(&key);
        let mut entry = Box::new(Entry { hash, branches: Default::default(), key, value });
        loop {
            let free = match self.search(hash, &entry.key) {
                Ok(known) => return known,
                Err(free) => free,
            };
            let mut offered = Some(entry);
            let stored = free.get_or_init(|| offered.take().expect("this runs at most once"));
            let Some(refused) = offered else {
                self.count.fetch_add(1, Ordering::Relaxed);
                return &stored.value;
            };
            // Another thread took the slot first, perhaps for the same key.
            entry = refused;
        }
    }

    pub fn count(&self) -> usize {
        self.count.load(Ordering::Relaxed)
    }

    /// The entries, in no particular order.
    pub fn iter(&self) -> impl Iterator<Item = (&K, &V)> {
        let mut waiting: Vec<_> = self.roots.iter().filter_map(OnceLock::get).collect();
        std::iter::from_fn(move || {
            let entry = waiting.pop()?;
            waiting.extend(entry.branches.iter().filter_map(OnceLock::get));
            Some((&entry.key, &entry.value))
        })
    }

    /// The key's value, or else the free slot where its entry belongs.
    fn search<Q: Eq + ?Sized>(&self, hash: u64, key: &Q) -> Result<&V, &Slot<K, V>>
    where
        K: Borrow<Q>,
    {
        let mut slot = &self.roots[hash as usize % ROOTS];
        let mut unused_bits = hash as usize / ROOTS;
        while let Some(entry) = slot.get() {
            if entry.hash == hash && entry.key.borrow() == key {
                return Ok(&entry.value);
            }
            slot = &entry.branches[unused_bits % BRANCHES];
            unused_bits /= BRANCHES;
        }
        Err(slot)
    }
}

/// `get` and `get_or_make` are `find` and `find_or_make`, but give clones.
impl<K: Eq + Hash, V: Clone> Memo<K, V> {
    pub fn get<Q: Eq + Hash + ?Sized>(&self, key: &Q) -> Option<V>
    where
        K: Borrow<Q>,
    {
        self.find(key).cloned()
    }

    pub fn get_or_make<Q: Eq + Hash + ToOwned<Owned = K> + ?Sized>(
        &self,
        key: &Q,
        make: impl FnOnce() -> V,
    ) -> V
    where
        K: Borrow<Q>,
    {
        self.find_or_make(key, make).clone()
    }
}

impl<K, V, const CAPACITY: usize> Default for BoundedMemo<K, V, CAPACITY> {
    fn default() -> Self {
        Self { kept: Memo::default(), used: AtomicUsize::new(0) }
    }
}

impl<K: Clone + Eq + Hash, V: Clone, const CAPACITY: usize> BoundedMemo<K, V, CAPACITY> {
    pub fn find(&self, key: &K) -> Option<&V> {
        self.kept.find(key)
    }

    pub fn get(&self, key: &K) -> Option<V> {
        self.find(key).cloned()
    }

    /// Like `Memo::keep` while there is room. Returns the value to use, and whether it is kept, so
    /// that others will get it too.
    pub fn offer(&self, key: K, value: V, size: usize) -> (V, bool) {
        if self.used.load(Ordering::Relaxed) >= CAPACITY {
            return (value, false);
        }
        // Even an empty value takes room.
        self.used.fetch_add(size + 1, Ordering::Relaxed);
        (self.kept.keep(key, value).clone(), true)
    }

    /// `make` gives a value and its size. Returns the value to use, and whether it is kept.
    pub fn get_or_make(&self, key: K, make: impl FnOnce() -> (V, usize)) -> (V, bool) {
        if let Some(known) = self.get(&key) {
            return (known, true);
        }
        let (value, size) = make();
        self.offer(key, value, size)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn threads_that_race_agree_on_each_value() {
        let memo = Memo::<u32, u32>::default();
        let fill = |thread| {
            (0..20_000).map(|key| *memo.find_or_make(&key, || key * 4 + thread)).collect::<Vec<_>>()
        };
        let seen = std::thread::scope(|scope| {
            [0, 1, 2, 3]
                .map(|thread| scope.spawn(move || fill(thread)))
                .map(|thread| thread.join().unwrap())
        });
        let mut kept: Vec<_> = memo.iter().map(|(_, value)| *value).collect();
        kept.sort_unstable();
        assert!(seen.iter().all(|values| *values == kept));
        assert!(kept.iter().map(|value| value / 4).eq(0..20_000));
        assert_eq!(memo.count(), 20_000);
    }

    #[test]
    fn a_full_bounded_memo_still_answers() {
        let memo = BoundedMemo::<u8, u8, 10>::default();
        assert_eq!(memo.get_or_make(1, || (1, 20)), (1, true));
        assert_eq!(memo.get_or_make(2, || (2, 1)), (2, false));
        assert_eq!([memo.get(&1), memo.get(&2)], [Some(1), None]);
    }
}
