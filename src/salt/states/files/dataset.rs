//! The text that `file.serialize` makes of a dataset.

use std::sync::Arc;

use super::contents::{Ingredient, in_pillar};
use super::plan::unknown_argument;
use crate::diagnostic::{Diagnostic, Result};
use crate::jinja::{self, Object};
use crate::python;
use crate::salt::states::requisite::is_unknown;
use crate::salt::states::state::State;
use crate::salt::{MinionView, render};
use crate::value::traced_text::{Detail, PrintedKey, Stretch, TracedText};
use crate::value::{Kind, OrderedMap, Text, Value};

pub fn text(state: &State, view: MinionView) -> Result<TracedText> {
    if let Some(merges) = state.argument("merge_if_exists").filter(|it| python::is_true(it)) {
        let message = "merge_if_exists needs the file that the minion has";
        return Err(Diagnostic::at(merges.origin, message).cannot_know());
    }
    let serializer = match (state.argument("serializer"), state.argument("formatter")) {
        (Some(_), Some(other)) => {
            return Err(Diagnostic::at(other.origin, "formatter is the old name of serializer"));
        }
        (Some(name), None) | (None, Some(name)) => {
            name.as_str().ok_or_else(|| unknown_argument("serializer", name))?.to_lowercase()
        }
        (None, None) => "yaml".to_owned(),
    };
    let Ingredient { value, key, at } = dataset(state, view)?;
    if serializer == "yaml" && key.is_none() && has_alias(&value, &mut Default::default()) {
        return Err(
            Diagnostic::at(at, "Salt writes an alias here, which is not followed").cannot_know()
        );
    }
    let options = options(state, &serializer)?;
    let output =
        jinja::with_budget(|| render::serialize(&serializer, &Object::from(&value), options));
    let mut text =
        output.map_err(|error| Diagnostic::from(error).or_at(at))?.into_traced_text(Detail::Text);
    let range = 0..text.text.len();
    text.keys.extend(key.map(|key| PrintedKey { range, key, origin: value.origin }));
    text.stretches.push(Stretch { start: 0, origin: at });
    text.text.push('\n');
    Ok(text)
}

fn dataset(state: &State, view: MinionView) -> Result<Ingredient> {
    let given = state.argument("dataset");
    match (given, state.argument("dataset_pillar").filter(|path| python::is_true(path))) {
        (Some(value), Some(_)) if python::is_true(value) => Err(Diagnostic::at(
            state.at,
            "file.serialize takes dataset or dataset_pillar, not both",
        )),
        (_, Some(path)) => match in_pillar(view, path, ":") {
            Ok(found) if found.value.is_null() => {
                Err(Diagnostic::at(path.origin, "the dataset is null"))
            }
            // Salt takes a key that is missing as an empty string.
            Err(_) if path.as_str().is_some() => {
                Ok(Ingredient { value: "".into(), key: None, at: path.origin })
            }
            found => found,
        },
        (Some(value), None) => {
            let at = if value.origin.source == state.at.source { value.origin } else { state.at };
            Ok(Ingredient { value: value.clone(), key: None, at })
        }
        (None, None) => {
            Err(Diagnostic::at(state.at, "file.serialize needs dataset or dataset_pillar"))
        }
    }
}

/// The serializer's options: those of `serializer_opts` over the state's own.
fn options(state: &State, serializer: &str) -> Result<Vec<(Text, Object)>> {
    let has_encoding = state.argument("encoding").is_some();
    let own: Vec<(&str, Object)> = match serializer {
        "json" => vec![
            ("indent", 2.into()),
            ("separators", Object::from_iter([",", ": "])),
            ("sort_keys", true.into()),
        ],
        _ => vec![("default_flow_style", false.into()), ("allow_unicode", has_encoding.into())],
    };
    let mut options: OrderedMap<Text, Object> =
        own.into_iter().map(|(name, it)| (name.into(), it)).collect();
    if let Some(given) = state.argument("serializer_opts") {
        if given.any(&is_unknown) || given.has_secret() {
            return Err(unknown_argument("serializer_opts", given));
        }
        let entries =
            given.items_or_self().iter().filter_map(Value::as_map).flat_map(|it| it.iter());
        options.extend(entries.map(|(name, value)| (name.text().as_ref().into(), value.into())));
    }
    Ok(options.into_iter().collect())
}

/// Whether the data holds one list or dictionary twice. `seen` has the addresses of those met.
fn has_alias(value: &Value, seen: &mut foldhash::HashSet<usize>) -> bool {
    let address = match &value.exposed().kind {
        Kind::List(items) => Arc::as_ptr(items).addr(),
        Kind::Map(entries) => Arc::as_ptr(entries).addr(),
        _ => return false,
    };
    !seen.insert(address) || value.exposed().children().any(|child| has_alias(child, seen))
}
