//! The keys of the pillar that a Jinja template reads.

use std::ops::Range;

use super::documents::{compound_target, pillar_target};
use crate::fleet::references::templates::{Descent, path_argument};
use crate::fleet::references::{Call, Collector, Kind, Local};
use crate::jinja::{Given, Layout, Reference, Step, is_template};

pub fn template(out: &mut Collector) {
    if !is_template(out.text) {
        return;
    }
    let names = out.template(out.text, &Layout::default(), Some(1));
    for Reference { name, bytes, assigned_to, .. } in names.locals {
        out.found.locals.push(Local { name, bytes, line: 0, assigned_to });
    }
    for reference in names.references {
        let first = out.found.references.len();
        variable(out, &reference.name, &reference.path, reference.bytes);
        for found in &mut out.found.references[first..] {
            found.assigned_to.clone_from(&reference.assigned_to);
        }
    }
}

fn variable(out: &mut Collector, name: &str, steps: &[Step], place: Range<usize>) {
    let steps = match (name, steps) {
        ("salt" | "__salt__", _) => return function(out, steps, place),
        ("pillar" | "__pillar__" | "stack", _) => steps,
        ("opts", [Step::Key(name), steps @ ..]) if name.text() == "pillar" => steps,
        _ => return,
    };
    if let Some(descent) = Descent::along(Vec::new(), steps) {
        out.descend(&descent, Kind::Expression, place);
    }
}

/// Reads what is done with `salt`: `['pillar.get'](...)` or `.pillar.get(...)`.
fn function(out: &mut Collector, steps: &[Step], place: Range<usize>) {
    let mut name = Vec::new();
    for (position, step) in steps.iter().enumerate() {
        match step {
            Step::Key(part) => name.push(part.text()),
            Step::Recalled => {}
            Step::Call(given) => {
                let rest = &steps[position + 1..];
                let first = out.found.references.len();
                let function = name.join(".");
                call(out, &function, given, rest, place);
                for reference in &mut out.found.references[first..] {
                    reference.call = Some(Call { function: function.as_str().into(), merge: None });
                    reference.is_guarded = true;
                }
                return;
            }
            _ => return,
        }
    }
}

fn call(out: &mut Collector, name: &str, given: &[Given], rest: &[Step], place: Range<usize>) {
    let positional = || given.iter().filter(|it| it.keyword.is_none()).flat_map(|it| &it.texts);
    let text = |position, keyword| Given::among(given, position, keyword)?.texts.first();
    let keys = match name {
        "pillar.get" | "pillar.fetch" => path_argument(given, 0, 4),
        "config.get" => path_argument(given, 0, 2),
        "config.option" => text(0, "value").map(|key| vec![key.clone()]),
        "pillar.raw" => Some(Vec::from_iter(text(0, "key").cloned())),
        "pillar.items" | "pillar.data" if positional().next().is_none() => Some(Vec::new()),
        _ => None,
    };
    if let Some(descent) = keys.and_then(|keys| Descent::along(keys, rest)) {
        return out.descend(&descent, Kind::Lookup, place);
    }
    // The same call has been read where its result was given a name.
    if rest.contains(&Step::Recalled) {
        return;
    }
    let matcher = text(usize::MAX, "tgt_type").or(text(usize::MAX, "expr_form")).or(text(2, ""));
    match name {
        "pillar.item" | "pillar.items" | "pillar.data" | "pillar.keys" | "pillar.ls" => {
            for key in positional() {
                out.refer(&key.split(":"), Kind::Lookup, place.clone());
            }
        }
        "pillar.filter_by" => {
            if let Some(key) = text(1, "pillar") {
                out.refer(&key.split(":"), Kind::Lookup, place);
            }
        }
        _ if let Some(target) = text(0, "tgt") => {
            let is_of_pillar = |name: &str| name.trim_start_matches("match.").starts_with("pillar");
            if name.starts_with("match.") && is_of_pillar(name)
                || matcher.is_some_and(|it| is_of_pillar(it.text()))
            {
                pillar_target(out, target, ":");
            } else {
                compound_target(out, target);
            }
        }
        _ => {}
    }
}
