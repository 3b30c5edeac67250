//! How a file is merged into the stack: lists are joined, and a key `__` picks another rule.

use std::sync::Arc;

use crate::diagnostic::{Diagnostic, Result};
use crate::python;
use crate::value::{Kind, Map, Origin, Value};

const MARKER: &str = "__";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Strategy {
    MergeLast,
    MergeFirst,
    Overwrite,
    Remove,
}

/// Merges a file's data into the stack. `removals` gains the place of each `remove`, which shapes
/// the result and leaves nothing in it.
pub fn merge(stack: &mut Map, new: &Map, removals: &mut Vec<Origin>) -> Result<()> {
    let strategy = Strategy::of(new.get(MARKER), removals)?;
    if strategy == Strategy::Overwrite {
        stack.clear();
    }
    for (key, value) in new.iter().filter(|(key, _)| key.as_str() != Some(MARKER)) {
        if strategy == Strategy::Remove {
            stack.shift_remove(key);
        } else if let Some(old) = stack.get_mut(key) {
            if strategy == Strategy::MergeFirst {
                let first = std::mem::replace(old, without_markers(value));
                meet(old, &first, removals)?;
            } else {
                meet(old, value, removals)?;
            }
        } else {
            stack.insert(key.clone(), without_markers(value));
        }
    }
    Ok(())
}

fn meet(old: &mut Value, new: &Value, removals: &mut Vec<Origin>) -> Result<()> {
    let is_secret = matches!(old.kind, Kind::Secret(_)) || matches!(new.kind, Kind::Secret(_));
    if is_secret && old.exposed().as_map().is_some() && new.exposed().as_map().is_some() {
        let mut merged = old.exposed().clone();
        meet(&mut merged, new.exposed(), removals)?;
        *old = merged.into_secret();
        return Ok(());
    }
    match (&mut old.kind, &new.kind) {
        (Kind::Map(old), Kind::Map(new)) => merge(Arc::make_mut(old), new, removals)?,
        (Kind::List(old), Kind::List(new)) => {
            let (marker, new) = split_marker(new);
            let old = Arc::make_mut(old);
            match Strategy::of(marker, removals)? {
                Strategy::MergeLast => old.extend_from_slice(new),
                Strategy::MergeFirst => {
                    old.splice(..0, new.iter().cloned());
                }
                Strategy::Overwrite => *old = new.to_vec(),
                Strategy::Remove => {
                    old.retain(|item| !new.iter().any(|unwanted| python::equal(item, unwanted)));
                }
            }
        }
        // What is joined to something unknown is unknown too.
        (Kind::Unknown(_), Kind::Map(_) | Kind::List(_)) => {}
        _ => *old = without_markers(new),
    }
    old.origin = new.origin;
    Ok(())
}

/// The value without its `__` keys. Salt looks for those through dictionaries, but not inside the
/// items of a list.
pub fn without_markers(value: &Value) -> Value {
    match &value.kind {
        Kind::Map(map) => {
            let entries = map.iter().filter(|(key, _)| key.as_str() != Some(MARKER));
            Value::map(
                entries.map(|(key, value)| (key.clone(), without_markers(value))).collect::<Map>(),
                value.origin,
            )
        }
        Kind::List(items) => Value::list(split_marker(items).1.to_vec(), value.origin),
        _ => value.clone(),
    }
}

fn split_marker(items: &[Value]) -> (Option<&Value>, &[Value]) {
    let marker = items.first().and_then(|first| first.get(MARKER));
    (marker, &items[usize::from(marker.is_some())..])
}

impl Strategy {
    fn of(marker: Option<&Value>, removals: &mut Vec<Origin>) -> Result<Self> {
        let Some(marker) = marker else { return Ok(Self::MergeLast) };
        match marker.as_str() {
            Some("merge-last") => Ok(Self::MergeLast),
            Some("merge-first") => Ok(Self::MergeFirst),
            Some("overwrite") => Ok(Self::Overwrite),
            Some("remove") => {
                removals.push(marker.origin);
                Ok(Self::Remove)
            }
            _ => Err(Diagnostic::at(
                marker.origin,
                "__ must be merge-last, merge-first, overwrite or remove",
            )),
        }
    }
}
