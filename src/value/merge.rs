//! The merge rules that more than one system has. Values keep their origins through them.

use std::hash::BuildHasher;
use std::sync::Arc;

use indexmap::map::raw_entry_v1::{RawEntryApiV1, RawEntryMut};

use super::{Kind, Map, Value};

/// Each top-level entry of `stronger` replaces that of `data`, whole.
pub fn replace(data: &mut Map, stronger: &Map) {
    // `insert` would copy keys that are there already, and `extend` would make room for them.
    for (key, value) in stronger {
        let hash = data.hasher().hash_one(key);
        match data.raw_entry_mut_v1().from_key_hashed_nocheck(hash, key) {
            RawEntryMut::Occupied(weak) => *weak.into_mut() = value.clone(),
            RawEntryMut::Vacant(slot) => {
                slot.insert_hashed_nocheck(hash, key.clone(), value.clone());
            }
        }
    }
}

/// Merges `stronger` into `data`. Dictionaries merge at any depth; where any other two values
/// meet, `resolve(weak, strong)` gives the result.
pub fn recurse(data: &mut Map, stronger: &Map, resolve: &impl Fn(&Value, &Value) -> Value) {
    for (key, strong) in stronger {
        let Some(weak) = data.get_mut(key) else {
            data.insert(key.clone(), strong.clone());
            continue;
        };
        if let (Kind::Map(inner), Kind::Map(stronger)) = (&mut weak.kind, &strong.kind) {
            // An empty dictionary adds nothing, so the weaker keeps its origin and stays shared.
            if !stronger.is_empty() {
                recurse(Arc::make_mut(inner), stronger, resolve);
                weak.origin = strong.origin;
            }
        } else {
            *weak = resolve(weak, strong);
        }
    }
}

/// The usual `resolve` for `recurse`.
pub fn stronger_wins(_weak: &Value, strong: &Value) -> Value {
    strong.clone()
}
