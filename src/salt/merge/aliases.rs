//! Merging where YAML aliases are in play. To Python an alias is the same dictionary as its anchor,
//! so what is merged into one shows in both. Here two values are one dictionary if they share it.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;

use super::{Lists, PillarPart, meet};
use crate::format::MAX_DEPTH;
use crate::value::{Key, Kind, Map, Value};

/// Whether one dictionary stands in two places that merging can reach.
pub fn found_in(data: &Map) -> bool {
    fn search(data: &Map, seen: &mut HashSet<*const Map>) -> bool {
        let mut inner = data.values().filter_map(Value::as_map);
        inner.any(|map| {
            Arc::strong_count(map) > 1 && !seen.insert(Arc::as_ptr(map)) || search(map, seen)
        })
    }
    search(data, &mut HashSet::default())
}

/// Merges the parts by `recurse`, weakest first. The result shares a dictionary only among aliases.
pub fn merge(parts: &[PillarPart], lists: Lists) -> Arc<Map> {
    let mut heap = Heap { dictionaries: vec![IndexMap::new()], lists };
    for part in parts {
        let stronger = heap.load(&part.data.whole(), &mut part.has_aliases.then(HashMap::default));
        heap.update(0, stronger, 0);
    }
    heap.store(0, &mut HashMap::default()).unwrap_or_default()
}

/// Dictionaries that can change in place, as Python's do. They refer to each other by index, and
/// the first is the result.
struct Heap {
    dictionaries: Vec<IndexMap<Key, Slot>>,
    lists: Lists,
}

#[derive(Clone)]
struct Slot {
    value: Value,
    /// If `value` is a dictionary, the index of its present contents.
    dictionary: Option<usize>,
}

impl Heap {
    /// Copies a dictionary to the heap, and returns its index. With `loaded`, a dictionary that is
    /// met again gets the same index.
    fn load(&mut self, map: &Arc<Map>, loaded: &mut Option<HashMap<*const Map, usize>>) -> usize {
        if let Some(known) = loaded.as_ref().and_then(|loaded| loaded.get(&Arc::as_ptr(map))) {
            return *known;
        }
        let slots = map.iter().map(|(key, value)| {
            let dictionary = value.as_map().map(|inner| self.load(inner, loaded));
            (key.clone(), Slot { value: value.clone(), dictionary })
        });
        let slots = slots.collect();
        self.dictionaries.push(slots);
        let index = self.dictionaries.len() - 1;
        if let Some(loaded) = loaded {
            loaded.insert(Arc::as_ptr(map), index);
        }
        index
    }

    /// `salt.utils.dictupdate.update`, which changes `weaker` in place.
    fn update(&mut self, weaker: usize, stronger: usize, depth: usize) {
        for (key, mut strong) in self.dictionaries[stronger].clone() {
            let weak = self.dictionaries[weaker].get(&key);
            match (weak, weak.and_then(|weak| weak.dictionary).zip(strong.dictionary)) {
                (_, Some((_, new))) if self.dictionaries[new].is_empty() || depth > MAX_DEPTH => {
                    continue;
                }
                (_, Some((old, new))) => {
                    self.update(old, new, depth + 1);
                    strong.dictionary = Some(old);
                }
                (Some(weak), None) => {
                    strong.value = meet(&weak.value, &strong.value, self.lists);
                    strong.dictionary =
                        strong.dictionary.filter(|_| strong.value.as_map().is_some());
                }
                (None, None) => {}
            }
            self.dictionaries[weaker].insert(key, strong);
        }
    }

    /// Turns a dictionary of the heap back into data. The result is `None` for one that merging has
    /// put inside itself.
    fn store(
        &self,
        index: usize,
        stored: &mut HashMap<usize, Option<Arc<Map>>>,
    ) -> Option<Arc<Map>> {
        if let Some(known) = stored.get(&index) {
            return known.clone();
        }
        stored.insert(index, None);
        let entries = self.dictionaries[index].iter().map(|(key, slot)| {
            let kind = match slot.dictionary.map(|inner| self.store(inner, stored)) {
                None => slot.value.kind.clone(),
                Some(Some(map)) => Kind::Map(map),
                Some(None) => Kind::Unknown("aliases make this dictionary hold itself".into()),
            };
            (key.clone(), Value { kind, ..slot.value })
        });
        let map = Some(Arc::new(entries.collect::<Map>()));
        stored.insert(index, map.clone());
        map
    }
}
