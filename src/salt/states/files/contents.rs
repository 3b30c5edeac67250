//! The text of `contents`, `contents_pillar` and `contents_grains` (`salt.states.file.managed`).

use super::plan::unknown_argument;
use crate::diagnostic::{Diagnostic, Result};
use crate::project::Audience;
use crate::python;
use crate::salt::render::PillarLines;
use crate::salt::states::requisite::is_unknown;
use crate::salt::states::state::State;
use crate::salt::{MinionView, path};
use crate::value::credentials;
use crate::value::traced_text::{Hidden, HiddenPart, PrintedKey, Stretch, TracedText};
use crate::value::{Kind, Origin, Text, Value};

/// A value that a file's text is made from.
pub struct Ingredient {
    pub value: Value,
    /// Its dotted path, if it is a key of the pillar.
    pub key: Option<Text>,
    /// The argument that gives or names it.
    pub at: Origin,
}

pub fn text(state: &State, view: MinionView, lines: Option<&PillarLines>) -> Result<TracedText> {
    let ingredients = ingredients(state, view, lines)?;
    let is_empty = |it: &Ingredient| !is_unknown(&it.value) && !python::is_true(it.value.exposed());
    if ingredients.iter().all(is_empty) && !is_on(state, "allow_empty")? {
        return Err(Diagnostic::at(state.at, "the contents are empty, and allow_empty is off"));
    }
    let is_dictionary = |value: &Value| value.exposed().as_map().is_some();
    if let Some(Ingredient { at, .. }) =
        ingredients.iter().find(|it| it.value.exposed().any(&is_dictionary))
    {
        let message = "how a dictionary prints as contents depends on the minion's Python";
        return Err(Diagnostic::at(*at, message).cannot_know());
    }
    let mut text = TracedText::default();
    for ingredient in &ingredients {
        match ingredient.value.as_list() {
            Some([]) => {
                return Err(Diagnostic::at(ingredient.at, "the contents are an empty list"));
            }
            Some(items) => {
                for (index, item) in items.iter().enumerate() {
                    let key = ingredient.key.as_ref().map(|key| format!("{key}.{index}").into());
                    let key = key.or_else(|| lines?.path_of(item).map(Text::from));
                    push_lines(
                        &mut text,
                        &Ingredient { value: item.clone(), key, at: ingredient.at },
                    );
                }
            }
            None => push_lines(&mut text, ingredient),
        }
    }
    if !is_on(state, "contents_newline")? {
        let length = text.text.trim_end_matches('\n').len();
        text.text.truncate(length);
        text.stretches.retain(|stretch| stretch.start <= length);
        let ranges = text.hidden.iter_mut().map(|part| &mut part.range);
        for range in ranges.chain(text.keys.iter_mut().map(|key| &mut key.range)) {
            *range = range.start.min(length)..range.end.min(length);
        }
    }
    Ok(text)
}

/// The truth of an argument that is on by default.
fn is_on(state: &State, name: &str) -> Result<bool> {
    match state.arguments.get(name) {
        Some(value) if is_unknown(value) => Err(unknown_argument(name, value)),
        value => Ok(value.is_none_or(|value| python::is_true(value.exposed()))),
    }
}

fn ingredients(
    state: &State,
    view: MinionView,
    lines: Option<&PillarLines>,
) -> Result<Vec<Ingredient>> {
    if let Some(value) = state.argument("contents") {
        let key = lines.and_then(|lines| lines.path_of(value)).map(Text::from);
        // The value may have the line that it won on, which is no line of the state.
        let at = if value.origin.source == state.at.source { value.origin } else { state.at };
        return Ok(vec![Ingredient { value: value.clone(), key, at }]);
    }
    let delimiter = state.argument("contents_delimiter").and_then(Value::as_str).unwrap_or(":");
    let (paths, look_up): (_, fn(_, _, _) -> _) = match state.argument("contents_pillar") {
        Some(paths) => (Some(paths), in_pillar),
        None => (state.argument("contents_grains"), in_grains),
    };
    let paths = paths.map(Value::items_or_self).unwrap_or_default();
    let mut found =
        paths.iter().map(|path| look_up(view, path, delimiter)).collect::<Result<Vec<_>>>()?;
    // Salt joins several values by line breaks, so one that ends in a break is followed by an
    // empty line.
    for ingredient in found.iter_mut().rev().skip(1) {
        if let Some(text) = ingredient.value.exposed().as_str() {
            let longer = Value::text(format!("{text}\n"), ingredient.value.origin);
            ingredient.value =
                if ingredient.value.has_secret() { longer.into_secret() } else { longer };
        }
    }
    Ok(found)
}

/// The value at the path that an argument gives.
pub fn in_pillar(view: MinionView, path: &Value, delimiter: &str) -> Result<Ingredient> {
    let written = path.as_str().ok_or_else(|| unknown_argument("the key", path))?;
    let Some(value) = path::traverse(view.pillar, written.split(delimiter)) else {
        let steps: Vec<&str> = written.split(delimiter).collect();
        let is_missing = |count: &usize| path::traverse(view.pillar, &steps[..*count]).is_none();
        let missing = (1..steps.len()).find(is_missing).unwrap_or(steps.len());
        let cause = Diagnostic::at(path.origin, format!("the pillar has no key {written}"));
        return Err(cause.for_want_of(steps[missing - 1]));
    };
    let value = match view.master.files.audience() {
        Audience::Public => credentials::masked_at(written.split(delimiter), value),
        _ => value.clone(),
    };
    let key = Some(written.replace(delimiter, ".").into());
    Ok(Ingredient { value, key, at: path.origin })
}

fn in_grains(view: MinionView, path: &Value, delimiter: &str) -> Result<Ingredient> {
    let written = path.as_str().ok_or_else(|| unknown_argument("the grain", path))?;
    let found = path::traverse(&view.minion.grains, written.split(delimiter)).cloned();
    let unsupplied = || view.minion.grain(written.split(delimiter).next()?).filter(is_unknown);
    match found.or_else(unsupplied) {
        Some(value) => Ok(Ingredient { value, key: None, at: path.origin }),
        None => Err(Diagnostic::at(path.origin, format!("the minion has no grain {written}"))),
    }
}

/// Adds a value as Python prints it, with a plain line break after each of its lines.
fn push_lines(text: &mut TracedText, ingredient: &Ingredient) {
    let Ingredient { value, key, at } = ingredient;
    let start = text.text.len();
    text.stretches.pop_if(|last| last.start == start);
    text.stretches.push(Stretch { start, origin: *at });
    let reason = hidden_in(value);
    if matches!(reason, None | Some(Hidden::Secret)) {
        // A list that is a secret as a whole still gives a line for each item.
        let parts = if let Kind::Secret(inner) = &value.kind {
            inner.items_or_self()
        } else {
            std::slice::from_ref(value)
        };
        for part in parts {
            for line in python::strings::lines(&python::text(&without_secrecy(part))) {
                text.text.push_str(line.content);
                text.text.push('\n');
            }
        }
    } else {
        text.text.push('\n');
    }
    let range = start..text.text.len().saturating_sub(1).max(start);
    text.hidden.extend(reason.map(|reason| HiddenPart { range: range.clone(), reason }));
    text.keys.extend(key.clone().map(|key| PrintedKey { range, key, origin: value.origin }));
}

/// Why a text that prints all of this value cannot simply be shown.
fn hidden_in(value: &Value) -> Option<Hidden> {
    let own = match &value.kind {
        Kind::Unknown(reason) => return Some(Hidden::Unknown(reason.clone())),
        Kind::Encrypted(_) => Some(Hidden::Encrypted),
        Kind::Secret(_) => Some(Hidden::Secret),
        _ => None,
    };
    let all = value.exposed().children().filter_map(hidden_in).chain(own);
    all.max_by_key(|reason| (matches!(reason, Hidden::Unknown(_)), *reason == Hidden::Encrypted))
}

fn without_secrecy(value: &Value) -> Value {
    value.exposed().map_children(without_secrecy)
}
