//! Data as leaves: a non-empty dictionary is descended into, and anything else is a leaf.

use std::sync::Arc;

use crate::format::glob::Glob;
use crate::value::{KeyPath, Map, Value};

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

fn compare_maps(left: &Map, right: &Map, path: &KeyPath, found: &mut Vec<Difference>) {
    let mut shared = 0;
    for (position, (key, own)) in left.iter().enumerate() {
        // The keys are mostly in the same order on both sides.
        let aligned = right.get_index(position).filter(|(other, _)| *other == key);
        let other = aligned.map(|(_, other)| other).or_else(|| right.get(key));
        shared += usize::from(other.is_some());
        if other != Some(own) {
            compare(Some(own), other, path.child(key.text().as_ref()), found);
        }
    }
    if shared < right.len() {
        for (key, other) in right.iter().filter(|(key, _)| !left.contains_key(*key)) {
            compare(None, Some(other), path.child(key.text().as_ref()), found);
        }
    }
}

fn compare(left: Option<&Value>, right: Option<&Value>, path: KeyPath, found: &mut Vec<Difference>) {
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

    /// Whether the path, or a parent of it, matches.
    pub fn passes(&self, path: &KeyPath) -> bool {
        self.0.is_empty() || self.matches(path) || path.parent().is_some_and(|parent| self.passes(&parent))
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
