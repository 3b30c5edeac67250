//! Data as leaves: a non-empty dictionary is descended into, and anything else is a leaf.

use std::sync::Arc;

use crate::format::glob::Glob;
use crate::project::BoundedMemo;
use crate::value::{Key, KeyPath, Map, NodeData, OrderedSet, Value};

const MAX_KEPT_KEYS: usize = 1_000_000;

/// One leaf on which two nodes, or two revisions, differ. `None` is undefined.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Difference {
    pub path: KeyPath,
    pub left: Option<Value>,
    pub right: Option<Value>,
}

/// The leaves that differ, sorted by key. What both sides share is skipped without a look.
pub fn differences(left: &Arc<Map>, right: &Arc<Map>) -> Vec<Difference> {
    let mut found = Vec::new();
    if !Arc::ptr_eq(left, right) {
        compare_maps(left, right, &KeyPath::default(), &mut found);
    }
    found.sort_by_cached_key(|difference| difference.path.to_string());
    found
}

/// Compares many pairs of nodes. What both nodes of a pair share with others is compared once.
#[derive(Default)]
pub struct Comparer(BoundedMemo<[usize; 2], Arc<Unlike>, MAX_KEPT_KEYS>);

/// The top-level keys at which two dictionaries differ.
struct Unlike {
    keys: Vec<Key>,
    /// Keeps their addresses from being used again.
    _maps: [Arc<Map>; 2],
}

impl Comparer {
    /// As `differences` gives them.
    pub fn differences(&self, left: &NodeData, right: &NodeData) -> Vec<Difference> {
        let maps = [left.base(), right.base()];
        let compare_bases = || {
            let mut keys = Vec::new();
            each_unlike(maps[0], maps[1], |key, _, _| keys.push(key.clone()));
            let size = keys.len();
            (Arc::new(Unlike { keys, _maps: maps.map(Arc::clone) }), size)
        };
        let unlike = if left.has_shared_base() && right.has_shared_base() {
            self.0.get_or_make(maps.map(|map| Arc::as_ptr(map).addr()), compare_bases).0
        } else {
            compare_bases().0
        };
        let keys: OrderedSet<_> =
            unlike.keys.iter().chain(left.own_keys()).chain(right.own_keys()).collect();
        let mut found = Vec::new();
        for key in keys.into_iter().filter(|key| left.get(*key) != right.get(*key)) {
            compare(left.get(key), right.get(key), KeyPath::top(key.text().as_ref()), &mut found);
        }
        found.sort_by_cached_key(|difference| difference.path.to_string());
        found
    }
}

fn compare_maps(left: &Map, right: &Map, path: &KeyPath, found: &mut Vec<Difference>) {
    each_unlike(left, right, |key, own, other| {
        compare(own, other, path.child(key.text().as_ref()), found)
    });
}

fn each_unlike(
    left: &Map,
    right: &Map,
    mut take: impl FnMut(&Key, Option<&Value>, Option<&Value>),
) {
    let mut shared = 0;
    for (position, (key, own)) in left.iter().enumerate() {
        // The keys are mostly in the same order on both sides.
        let aligned = right.get_index(position).filter(|(other, _)| *other == key);
        let other = aligned.map(|(_, other)| other).or_else(|| right.get(key));
        shared += usize::from(other.is_some());
        if other != Some(own) {
            take(key, Some(own), other);
        }
    }
    if shared < right.len() {
        for (key, other) in right.iter().filter(|(key, _)| !left.contains_key(*key)) {
            take(key, None, Some(other));
        }
    }
}

fn compare(
    left: Option<&Value>,
    right: Option<&Value>,
    path: KeyPath,
    found: &mut Vec<Difference>,
) {
    let ((left_leaf, left_map), (right_leaf, right_map)) = (split(left), split(right));
    if left_map.is_some() || right_map.is_some() {
        let empty = Map::default();
        compare_maps(left_map.unwrap_or(&empty), right_map.unwrap_or(&empty), &path, found);
    }
    if left_leaf.is_some() || right_leaf.is_some() {
        found.push(Difference { path, left: left_leaf.cloned(), right: right_leaf.cloned() });
    }
}

/// The value as a leaf, or as a dictionary to descend into.
fn split(value: Option<&Value>) -> (Option<&Value>, Option<&Map>) {
    match value.and_then(Value::as_map) {
        Some(map) if !map.is_empty() => (None, Some(map)),
        _ => (value, None),
    }
}

/// The `--key` globs. Without any, every key passes.
#[derive(Clone, Default)]
pub struct KeyFilter(Vec<Glob>);

impl KeyFilter {
    pub fn new(globs: &[&str]) -> Self {
        Self(globs.iter().map(|glob| Glob::new(glob)).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether the path, or a parent of it, matches.
    pub fn passes(&self, path: &KeyPath) -> bool {
        self.0.is_empty()
            || self.matches(path)
            || path.parent().is_some_and(|parent| self.passes(&parent))
    }

    /// The part of the data that passes.
    pub fn apply(&self, data: Arc<Map>) -> Arc<Map> {
        if self.0.is_empty() { data } else { self.prune(&data, &KeyPath::default()).into() }
    }

    fn matches(&self, path: &KeyPath) -> bool {
        let spellings = [path.to_string(), path.steps().join(".")];
        self.0.iter().any(|glob| spellings.iter().any(|text| glob.matches(text)))
    }

    fn prune(&self, data: &Map, above: &KeyPath) -> Map {
        let kept = data.iter().filter_map(|(key, value)| {
            let path = above.child(key.text().as_ref());
            if self.matches(&path) {
                return Some((key.clone(), value.clone()));
            }
            let inner = self.prune(value.as_map()?, &path);
            (!inner.is_empty()).then(|| (key.clone(), Value::map(inner, value.origin)))
        });
        kept.collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::node_data::tests::{random_map, random_node_data};

    #[test]
    fn sharing_changes_no_difference() {
        let (mut dice, comparer) = (fastrand::Rng::with_seed(6), Comparer::default());
        let bases: Vec<_> = (0..8).map(|_| Arc::new(random_map(&mut dice, 2))).collect();
        for _ in 0..1000 {
            let [left, right] = [(); 2].map(|()| random_node_data(&mut dice, &bases));
            assert_eq!(
                comparer.differences(&left, &right),
                differences(&left.whole(), &right.whole())
            );
        }
    }
}
