//! Salt's paths into data, `users:alice:shell` (`salt.utils.data.traverse_dict_and_list`).

use super::yaml::typed_word;
use crate::format::yaml::python::same_key;
use crate::value::{Key, KeyPath, Kind, Map, Text, Value};

/// The value at the end of `steps`. A step into something unknown or encrypted gives that thing.
pub fn traverse(data: &Map, steps: impl IntoIterator<Item = impl AsRef<str>>) -> Option<&Value> {
    let mut steps = steps.into_iter();
    let (_, first) = entry(data, steps.next()?.as_ref())?;
    steps.try_fold(first, |value, step| descend(value, step.as_ref(), &mut |_| {}))
}

/// What a key that the user has typed means in `data`: a top-level key, a path with dots, or a path
/// with colons.
pub fn path_of_key(key: &str, data: &Map) -> KeyPath {
    let dotted = KeyPath::within(key, data);
    let colons: KeyPath = key.split(':').collect();
    let has_root = |path: &KeyPath| entry(data, path.root()).is_some();
    spelled_out(data, &dotted).or_else(|| spelled_out(data, &colons)).unwrap_or_else(|| {
        let means_colons = colons.steps().len() > 1 && !has_root(&dotted);
        if means_colons { colons } else { dotted }
    })
}

/// The plain path to what Salt finds by `path`.
fn spelled_out(data: &Map, path: &KeyPath) -> Option<KeyPath> {
    let (first, rest) = path.steps().split_first()?;
    let (key, mut value) = entry(data, first)?;
    let mut steps: Vec<Text> = vec![key.text().into()];
    for step in rest {
        value = descend(value, step, &mut |taken| steps.push(taken.text().into()))?;
    }
    Some(steps.into_iter().collect())
}

/// Takes one step into a value, and tells `taken` of the keys and indexes that this comes to.
fn descend<'a>(value: &'a Value, step: &str, taken: &mut impl FnMut(&Key)) -> Option<&'a Value> {
    match &value.kind {
        Kind::Map(map) => {
            let (key, found) = entry(map, step)?;
            taken(key);
            Some(found)
        }
        Kind::List(items) => {
            let number = step.trim().parse::<i64>().ok();
            let key = number.map_or_else(|| step.into(), Key::Int);
            // Salt looks into the dictionaries of a list before it takes the step for an index.
            let mut dictionaries = items.iter().enumerate();
            if let Some((index, found)) =
                dictionaries.find_map(|(index, item)| Some((index, item.as_map()?.get(&key)?)))
            {
                taken(&Key::Int(index as i64));
                taken(&key);
                return Some(found);
            }
            let index = number
                .map(|number| if number < 0 { number + items.len() as i64 } else { number })?;
            taken(&Key::Int(index));
            items.get(usize::try_from(index).ok()?)
        }
        Kind::Unknown(_) | Kind::Encrypted(_) => {
            taken(&step.into());
            Some(value)
        }
        _ => None,
    }
}

/// The entry under `step` as text, or else as YAML types it.
fn entry<'a>(map: &'a Map, step: &str) -> Option<(&'a Key, &'a Value)> {
    map.get_key_value(step)
        .or_else(|| map.get_key_value(&same_key(map, &Key::from_value(&typed_word(step)?)?)?))
}
