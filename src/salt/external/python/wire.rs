//! Values as one line of JSON. Python's keys have types, so a dictionary travels as `{"": [[key,
//! value], ...]}`.

use crate::diagnostic::Result;
use crate::format::json::{self, Flavor};
use crate::format::write::json::{Layout, to_string};
use crate::value::{Key, Map, Origin, Secrets, Value, record};

/// Nothing in `value` may be secret, unknown or encrypted.
pub fn encode(value: &Value) -> Vec<u8> {
    (to_string(&paired(value), Secrets::Masked, Layout::Compact) + "\n").into_bytes()
}

pub fn decode(line: &[u8], origin: Origin) -> Result<Value> {
    Ok(unpaired(&json::parse(&String::from_utf8_lossy(line), origin.source, Flavor::Python)?)
        .all_at(origin))
}

fn paired(value: &Value) -> Value {
    let Some(map) = value.as_map() else { return value.map_children(paired) };
    let pairs = map
        .iter()
        .map(|(key, value)| Value::from_iter([key.to_value(value.origin), paired(value)]));
    record([("", Some(pairs.collect()))])
}

fn unpaired(value: &Value) -> Value {
    let Some(pairs) = value.get("") else { return value.map_children(unpaired) };
    let entry = |pair: &Value| match pair.as_list()? {
        [key, value] => Some((Key::from_value(key)?, unpaired(value))),
        _ => None,
    };
    pairs.children().filter_map(entry).collect::<Map>().into()
}
