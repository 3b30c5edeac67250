//! The paths that a pattern such as `secret/{pillar[roles]}/{minion}` stands for.

use super::{Call, Result, cannot_know};
use crate::salt::master::Version;
use crate::value::{Key, Kind, Value};

/// How many paths one pattern may stand for.
const MAX_PATHS: usize = 10_000;

/// The paths for one minion. A list or a dictionary gives a path for each item or key, and a key
/// that the pillar lacks gives none.
pub fn expand(call: &Call, pattern: &str) -> Result<Vec<String>> {
    let mut fields: Vec<&str> = Vec::new();
    for field in pattern.split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0)) {
        if !fields.contains(&field) && field != "minion" {
            fields.push(field);
        }
    }
    let mut paths = vec![call.with_id_in_path(pattern, "{minion}")?];
    for field in fields {
        let placeholder = format!("{{{field}}}");
        let choices = choices(call, field)?;
        if paths.len() * choices.len() > MAX_PATHS {
            return cannot_know(format!("{pattern} stands for more than {MAX_PATHS} paths"));
        }
        paths = paths
            .iter()
            .flat_map(|path| choices.iter().map(|choice| path.replace(&placeholder, choice)))
            .collect();
    }
    Ok(paths)
}

/// The texts that one `{field}` of the pattern stands for.
fn choices(call: &Call, field: &str) -> Result<Vec<String>> {
    let Some(steps) = field.strip_prefix("pillar[").and_then(|steps| steps.strip_suffix(']'))
    else {
        return Ok(Vec::new());
    };
    let pillar = Value::from(call.view.pillar.clone());
    // A step into something unknown gives that thing.
    let into = |value: Value, step| {
        if matches!(value.kind, Kind::Unknown(_)) { Some(value) } else { value.step(step) }
    };
    let found = steps.split("][").try_fold(pillar, into);
    let items = match found.as_ref().map(|found| (&found.kind, found)) {
        None => Vec::new(),
        Some((Kind::List(items), _)) => items.to_vec(),
        // Salt 3007 pastes a dictionary in as Python prints it.
        Some((Kind::Map(map), found)) if call.master.version == Version::V3008 => {
            map.keys().map(|key: &Key| key.to_value(found.origin)).collect()
        }
        Some((_, found)) => vec![found.clone()],
    };
    items.iter().map(|item| call.text_of(item, field)).collect()
}
