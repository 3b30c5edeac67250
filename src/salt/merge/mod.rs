//! Salt's merging strategies (`salt.utils.dictupdate.merge`).

mod aliases;
mod shared;

use std::sync::Arc;

pub use shared::{Merger, PillarPart};

use crate::python;
use crate::value::{Kind, Map, Tag, Value, merge};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Merging {
    /// Dictionaries merge at any depth.
    Recurse(Lists),
    /// Each top-level key is replaced whole.
    Overwrite,
    /// What both sides tag `!aggregate` is joined.
    Aggregate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lists {
    Replace,
    /// A list gains the items that it lacked.
    Extend,
}

impl Lists {
    pub fn extend_if(merge_lists: bool) -> Self {
        if merge_lists { Self::Extend } else { Self::Replace }
    }
}

impl Merging {
    /// The merging that Salt's name for a strategy stands for. `renderer` decides what `smart`
    /// means.
    pub fn named(strategy: &str, renderer: &str, lists: Lists) -> Self {
        let is_yamlex =
            renderer.rsplit('|').next() == Some("yamlex") || renderer.starts_with("yamlex_");
        match strategy {
            "smart" if is_yamlex => Self::Aggregate,
            "smart" | "recurse" => Self::Recurse(lists),
            "aggregate" => Self::Aggregate,
            "overwrite" => Self::Overwrite,
            _ => Self::Recurse(Lists::Replace),
        }
    }

    /// Merges `stronger` over `data`.
    pub fn apply(self, data: &mut Map, stronger: &Map) {
        match self {
            Self::Recurse(lists) => {
                merge::recurse(data, stronger, &|weak, strong| meet(weak, strong, lists));
            }
            Self::Overwrite => merge::replace(data, stronger),
            Self::Aggregate => aggregate_entries(data, stronger),
        }
    }

    /// The rule in words, for an explanation.
    pub fn describe(self) -> &'static str {
        match self {
            Self::Recurse(Lists::Replace) => {
                "dictionaries merge at any depth; lists and all else are replaced"
            }
            Self::Recurse(Lists::Extend) => {
                "dictionaries merge at any depth, and a list gains the items that it lacked"
            }
            Self::Overwrite => "each top-level key is replaced whole",
            Self::Aggregate => {
                "values that both sides tag !aggregate are joined; all else is replaced"
            }
        }
    }
}

/// What `recurse` makes of two values that are not both dictionaries.
fn meet(weak: &Value, strong: &Value, lists: Lists) -> Value {
    if let Some(merged) = secret_dictionaries(weak, strong, Merging::Recurse(lists)) {
        return merged;
    }
    // Something unknown may be of the same kind, and then a part of it stays.
    let would_join =
        strong.as_map().is_some() || lists == Lists::Extend && strong.as_list().is_some();
    if would_join && matches!(weak.kind, Kind::Unknown(_)) {
        return weak.clone();
    }
    match lists {
        Lists::Extend => extended(weak, strong).unwrap_or_else(|| strong.clone()),
        Lists::Replace => strong.clone(),
    }
}

/// Merges two dictionaries of which one is a secret as a whole, because a key of it is. They merge
/// like any others, and the result is a secret.
fn secret_dictionaries(weak: &Value, strong: &Value, merging: Merging) -> Option<Value> {
    let mut merged = Map::clone(weak.exposed().as_map()?);
    merging.apply(&mut merged, strong.exposed().as_map()?);
    Some(Value::map(merged, strong.origin).into_secret())
}

/// The list `weak` with the items of the list `strong` that it lacks.
pub fn extended(weak: &Value, strong: &Value) -> Option<Value> {
    let old = weak.as_list()?;
    let new = strong.as_list()?;
    // Most long lists are names, which need no search.
    let names: foldhash::HashSet<&str> =
        old.iter().filter_map(|item| item.exposed().as_str()).collect();
    let is_new = |item: &&Value| match item.exposed().as_str() {
        Some(name) => !names.contains(name),
        None => !old.iter().any(|known| python::equal(known, item)),
    };
    let items: Vec<Value> = old.iter().chain(new.iter().filter(is_new)).cloned().collect();
    let origin = if items.len() > old.len() { strong.origin } else { weak.origin };
    Some(Value::list(items, origin).tagged(weak.tag))
}

/// `salt.utils.aggregation.aggregate`, below the top level.
pub fn aggregate(weak: &Value, strong: &Value) -> Value {
    let both_tagged = weak.tag == Tag::Aggregate && strong.tag == Tag::Aggregate;
    match (&weak.kind, &strong.kind) {
        (Kind::Map(old), Kind::Map(new)) => {
            // Without the tag on both sides, only the keys of the stronger dictionary stay, in its
            // order.
            let mut map = if both_tagged {
                Map::clone(old)
            } else {
                new.iter()
                    .filter_map(|(key, _)| Some((key.clone(), old.get(key)?.clone())))
                    .collect()
            };
            aggregate_entries(&mut map, new);
            if !both_tagged {
                map.sort_by_cached_key(|key, _| new.get_index_of(key));
            }
            Value { kind: Kind::Map(Arc::new(map)), ..*strong }
        }
        (Kind::Secret(_), _) | (_, Kind::Secret(_)) if strong.exposed().as_map().is_some() => {
            aggregate(weak.exposed(), strong.exposed()).into_secret()
        }
        (Kind::Unknown(_), _) if strong.tag == Tag::Aggregate => weak.clone(),
        _ if both_tagged => extended(weak, strong).unwrap_or_else(|| strong.clone()),
        _ => strong.clone(),
    }
}

fn aggregate_entries(data: &mut Map, stronger: &Map) {
    for (key, strong) in stronger {
        let value = data.get(key).map_or_else(|| strong.clone(), |weak| aggregate(weak, strong));
        data.insert(key.clone(), value);
    }
}
