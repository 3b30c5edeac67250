//! A `concat` whose fragments are data, which an agent merges and writes as YAML or JSON.

use std::sync::Arc;

use super::place_of;
use crate::diagnostic::{Diagnostic, Result};
use crate::format::json::{self, Flavor};
use crate::format::yaml::{self, psych::Psych};
use crate::puppet::catalog::Resource;
use crate::puppet::data::Val;
use crate::ruby;
use crate::value::traced_text::TracedText;
use crate::value::{Kind, Map, OrderedSet, Tag, Value};

/// The text of a file of this `format`. An error is what an agent fails with.
pub fn joined(whole: &Resource, format: &str, fragments: &[TracedText]) -> Result<TracedText> {
    let at = place_of(whole);
    let unknown = || TracedText::unknown(format!("these fragments in concat's format {format}"));
    let read = |fragment| data_in(fragment, format == "yaml", whole);
    let Some(documents) = fragments.iter().map(read).collect::<Option<Vec<_>>>() else {
        return Ok(unknown());
    };
    let data = if format.contains("array") {
        Value::list(documents, at)
    } else {
        let mut merged = Map::default();
        for document in documents.iter().filter(|document| !document.is_null()) {
            let Some(entries) = document.as_map() else { return Ok(unknown()) };
            merge(&mut merged, entries, whole)?;
        }
        Value::map(merged, at)
    };
    let text = match format {
        "yaml" => ruby::to_yaml(&data),
        "json" | "json-array" => ruby::to_json(&data),
        "json-pretty" | "json-array-pretty" => ruby::to_pretty_json(&data),
        _ => None,
    };
    Ok(text.map_or_else(unknown, |text| TracedText::plain(text, at)))
}

/// It is `None` where the fragment is not wholly known, or where an agent may read it otherwise.
fn data_in(fragment: &TracedText, is_yaml: bool, whole: &Resource) -> Option<Value> {
    let text = &fragment.text;
    let source = place_of(whole).source;
    if !fragment.hidden.is_empty() {
        return None;
    }
    if !is_yaml {
        return json::parse(text, source, Flavor::Ruby).ok();
    }
    // An agent refuses aliases and symbols, which Hiera takes.
    let has_alias = text.contains('&') && text.contains('*');
    let has_symbol = text.split_whitespace().any(|word| word.len() > 1 && word.starts_with(':'));
    let data = yaml::parse(text.as_bytes(), source, &Psych::Puppet).ok()?;
    (!has_alias && !has_symbol && !data.any(&|part| part.tag == Tag::Symbol)).then_some(data)
}

/// Hashes merge, and arrays are joined. Of two other values the earlier stays.
fn merge(earlier: &mut Map, later: &Map, whole: &Resource) -> Result<()> {
    let is_forced = whole.get("force").is_some_and(|force| force.to_string() == "true");
    for (key, new) in later {
        let Some(old) = earlier.get_mut(key) else {
            earlier.insert(key.clone(), new.clone());
            continue;
        };
        if let (Kind::Map(old), Kind::Map(new)) = (&mut old.kind, &new.kind) {
            merge(Arc::make_mut(old), new, whole)?;
        } else if let (Some(first), Some(second)) = (old.as_list(), new.as_list()) {
            *old = Value::list(united(first, second), new.origin);
        } else if !is_forced && old != new && !are_equal_numbers(old, new) {
            let message =
                format!("two fragments of {} give {key} different values", whole.reference);
            return Err(Diagnostic::at(place_of(whole), message).with_help("set force => true"));
        }
    }
    Ok(())
}

/// The items of both arrays, each once. Beside an empty array, the other stays as it is.
fn united(first: &[Value], second: &[Value]) -> Vec<Value> {
    let mut items = [first, second].concat();
    if !first.is_empty() && !second.is_empty() {
        let mut seen = OrderedSet::default();
        items.retain(|item| seen.insert(Val::from(item)));
    }
    items
}

fn are_equal_numbers(first: &Value, second: &Value) -> bool {
    let [first, second] = [first, second].map(|value| Val::from(value).as_float());
    first.is_some() && first == second
}
