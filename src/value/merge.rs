//! The merge rules that more than one system has. Values keep their origins through them.

use std::sync::Arc;

use super::{Kind, Map, Value};

/// Each top-level entry of `stronger` replaces that of `data`, whole.
pub fn replace(data: &mut Map, stronger: &Map) {
    // `extend` would make room for keys that are there already.
    for (key, value) in stronger {
        data.insert(key.clone(), value.clone());
    }
}

/// Dictionaries merge at any depth; where any other two values meet, `other(weak, strong)` decides.
pub fn recurse(data: &mut Map, stronger: &Map, other: &impl Fn(&Value, &Value) -> Value) {
    for (key, strong) in stronger {
        let Some(weak) = data.get_mut(key) else {
            data.insert(key.clone(), strong.clone());
            continue;
        };
        if let (Kind::Map(inner), Kind::Map(stronger)) = (&mut weak.kind, &strong.kind) {
            if !stronger.is_empty() {
                recurse(Arc::make_mut(inner), stronger, other);
                weak.origin = strong.origin;
            }
        } else {
            *weak = other(weak, strong);
        }
    }
}

/// The usual `other` for `recurse`.
pub fn stronger_wins(_weak: &Value, strong: &Value) -> Value {
    strong.clone()
}
