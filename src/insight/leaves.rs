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
pub struct Comparer {
    /// By the addresses of the left and the right base. Without it, `diff` on 10,000 Ansible hosts
    /// takes 1.5 times as long.
    bases: BoundedMemo<(usize, usize), Arc<BaseComparison>, MAX_KEPT_KEYS>,
}

struct BaseComparison {
    /// The top-level keys at which the two bases differ.
    keys: Vec<Key>,
    /// Keeps the bases' addresses from being used again.
    _bases: [Arc<Map>; 2],
}

impl BaseComparison {
    fn of(left: &Arc<Map>, right: &Arc<Map>) -> Arc<Self> {
        let mut keys = Vec::new();
        for_each_unequal(left, right, |key, _, _| keys.push(key.clone()));
        Arc::new(Self { keys, _bases: [left.clone(), right.clone()] })
    }
}

impl Comparer {
    fn compare_bases(&self, left: &NodeData, right: &NodeData) -> Arc<BaseComparison> {
        if !left.has_shared_base() || !right.has_shared_base() {
            return BaseComparison::of(left.base(), right.base());
        }
        let addresses = (Arc::as_ptr(left.base()).addr(), Arc::as_ptr(right.base()).addr());
        let (comparison, _) = self.bases.get_or_make(addresses, || {
            let comparison = BaseComparison::of(left.base(), right.base());
            let size = comparison.keys.len();
            (comparison, size)
        });
        comparison
    }

    /// Gives what the function `differences` gives for the whole data of the two nodes.
    pub fn differences(&self, left: &NodeData, right: &NodeData) -> Vec<Difference> {
        let bases = self.compare_bases(left, right);
        let keys: OrderedSet<_> =
            bases.keys.iter().chain(left.own_keys()).chain(right.own_keys()).collect();
        let mut found = Vec::new();
        for key in keys.into_iter().filter(|key| left.get(*key) != right.get(*key)) {
            compare(left.get(key), right.get(key), KeyPath::top(key.text().as_ref()), &mut found);
        }
        found.sort_by_cached_key(|difference| difference.path.to_string());
        found
    }
}

fn compare_maps(left: &Map, right: &Map, path: &KeyPath, found: &mut Vec<Difference>) {
    for_each_unequal(left, right, |key, own, other| {
        compare(own, other, path.child(key.text().as_ref()), found);
    });
}

/// Calls `take` with each key whose values differ, and its left and right value.
fn for_each_unequal(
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
    let (left_leaf, left_map) = split(left);
    let (right_leaf, right_map) = split(right);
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
        // A glob may leave out the quotes around a step that has dots.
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
        let mut dice = fastrand::Rng::with_seed(6);
        let comparer = Comparer::default();
        let bases: Vec<_> = (0..8).map(|_| Arc::new(random_map(&mut dice, 2))).collect();
        for _ in 0..1000 {
            let left = random_node_data(&mut dice, &bases);
            let right = random_node_data(&mut dice, &bases);
            assert_eq!(
                comparer.differences(&left, &right),
                differences(&left.whole(), &right.whole())
            );
        }
    }
}
