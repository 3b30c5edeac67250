//! Where definitions overlap. Dictionaries that merge in depth do not overlap themselves: only the
//! keys in them that several set do.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use crate::fleet::NodeId;
use crate::fleet::check::{Definition, Merging, Overlap};
use crate::value::{Key, KeyPath, Map, Origin, Text, Value};

/// Where a key is written, and its name there. Aliases can bring one site to several paths.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct KeySite {
    pub origin: Origin,
    pub name: Text,
}

impl KeySite {
    pub fn of(key: &Key, value: &Value) -> Self {
        let name = match key {
            Key::Str(text) => text.clone(),
            other => other.text().into(),
        };
        Self { origin: value.origin, name }
    }
}

#[derive(Default)]
pub struct OverlapFinder {
    pub overlaps: Vec<Overlap>,
    /// The keys that, on some node, no other layer sets, though it sets the dictionary above.
    pub unopposed: HashMap<KeySite, Value>,
    /// The dictionaries that merge with others on some node.
    pub merged: HashSet<KeySite>,
}

impl OverlapFinder {
    /// Adds the definitions, strongest first, that these nodes have of `key` in the dictionary at
    /// the path `above`.
    pub fn add(
        &mut self,
        above: &KeyPath,
        key: &Key,
        definitions: Vec<Definition>,
        merging: Merging,
        nodes: &Arc<[NodeId]>,
    ) {
        if let [only] = definitions.as_slice() {
            self.add_unopposed(key, &only.value);
            return;
        }
        let path = above.child(key.text());
        let maps: Option<Vec<_>> = definitions.iter().map(|it| it.value.as_map()).collect();
        let Some(maps) = maps.filter(|_| merging.is_deep()) else {
            self.overlaps.push(Overlap { path, definitions, merging, nodes: nodes.clone() });
            return;
        };
        for (position, map) in maps.iter().enumerate() {
            self.merged.insert(KeySite::of(key, &definitions[position].value));
            for (key, value) in map.iter() {
                // Each key is dealt with at the strongest dictionary that has it.
                if maps[..position].iter().any(|stronger| stronger.contains_key(key)) {
                    continue;
                }
                if maps[position + 1..].iter().any(|weaker| weaker.contains_key(key)) {
                    let inner =
                        definitions_inside(&definitions[position..], &maps[position..], key);
                    self.add(&path, key, inner, merging, nodes);
                } else {
                    self.add_unopposed(key, value);
                }
            }
        }
    }

    fn add_unopposed(&mut self, key: &Key, value: &Value) {
        self.unopposed.entry(KeySite::of(key, value)).or_insert_with(|| value.clone());
    }
}

/// The definitions of a key inside `maps`, which are the values of `outer`.
fn definitions_inside(outer: &[Definition], maps: &[&Arc<Map>], key: &Key) -> Vec<Definition> {
    let mut inner: Vec<Definition> = Vec::new();
    for (definition, map) in outer.iter().zip(maps) {
        if let Some(value) = map.get(key) {
            inner.push(Definition { value: value.clone(), ..*definition });
        } else if let Some(stronger) = inner.last_mut() {
            stronger.is_above_unread |= definition.is_above_unread;
        }
    }
    inner
}
