//! The keys that Hiera's data files set, and those that their `%{...}` look up.

use std::path::PathBuf;
use std::sync::Arc;

use indexmap::IndexMap;

use super::config::{Config, Level};
use super::data::LOOKUP_OPTIONS;
use super::hierarchy::Hierarchy;
use super::template::{Expression, split};
use super::{Engine, HieraFleet};
use crate::fleet::references::{Call, Collector, Kind};
use crate::source::Spelling;
use crate::source::outline::Node;

const DATA_ENDINGS: [&str; 6] = ["yaml", "yml", "json", "eyaml", "conf", "hocon"];

impl HieraFleet {
    /// Every data file that a level of the project or of a module could name.
    pub fn data_paths(&self) -> Vec<PathBuf> {
        let hierarchy = &self.hierarchy;
        let listings = hierarchy.module_path.iter().filter_map(|above| hierarchy.files.list(above));
        let mut modules = Vec::new();
        for listing in listings {
            let names = listing.entries().iter().map(|entry| &entry.name);
            modules.extend(names.filter_map(|name| hierarchy.module(name).ok().flatten()));
        }
        hierarchy.data_files(&modules).into_keys().collect()
    }
}

impl Hierarchy {
    /// Every data file that a level of this hierarchy or of these modules could name, with the first
    /// such level.
    pub fn data_files(&self, modules: &[Arc<Config>]) -> IndexMap<PathBuf, Arc<Level>> {
        let mut matched = IndexMap::new();
        for level in self.levels().chain(modules.iter().flat_map(|config| config.all_levels())) {
            for found in level.locations.iter().flat_map(|location| self.matches(level, location)) {
                matched.entry(found.path).or_insert_with(|| level.clone());
            }
        }
        // A variable may well stand for a name that is no data file: `%{role}` fits `README.md`.
        matched.retain(|path, _| self.files.is_file(path) && could_be_data(path));
        // It may also fit a file that is written for a custom backend.
        for path in self.files_of_custom_backends() {
            matched.shift_remove(&path);
        }
        matched
    }
}

pub fn could_be_data(path: &std::path::Path) -> bool {
    path.extension().is_some_and(|extension| DATA_ENDINGS.iter().any(|known| extension == *known))
}

/// Reads a data file in YAML or JSON.
pub fn data_file(out: &mut Collector) {
    let Some(document) = Node::parse(out.text.as_bytes()) else { return };
    out.data(&document, &|out, scalar| {
        if scalar.text.contains("%{") {
            interpolations(out, &Spelling::of_scalar(scalar, out.text));
        } else {
            out.string(&scalar.text);
        }
    });
    // The keys of a hash are interpolated too.
    for index in 0..out.found.definitions.len() {
        let bytes = out.found.definitions[index].bytes.clone();
        if let Some(name) = out.text.get(bytes.clone()).filter(|name| name.contains("%{")) {
            out.within = Some(index);
            interpolations(out, &Spelling::written(name, bytes.start));
        }
    }
    out.within = None;
    for entry in document.get(LOOKUP_OPTIONS).into_iter().flat_map(Node::entries) {
        if let Some(key) = entry.key.scalar() {
            let echo = out.reference(&[Spelling::of_scalar(key, out.text)], Kind::Lookup, 0..0);
            out.found.echoes.push(echo);
        }
    }
}

fn interpolations(out: &mut Collector, written: &Spelling) {
    let text = written.text();
    let mut rest = text;
    let mut holes = Vec::new();
    while let Some((_, inside, after)) = split(rest) {
        let end = text.len() - after.len();
        let start = end - inside.len() - 1;
        holes.push(start - 2..end);
        rest = after;
        let Ok(Expression::Lookup(key) | Expression::Alias(key)) =
            Expression::parse(inside, Engine::Puppet)
        else {
            continue;
        };
        let key_start = start + inside.rfind(key).unwrap_or_default();
        let path = steps_of(&written.part(key_start..key_start + key.len()));
        let function = inside.trim_start().split('(').next().unwrap_or_default();
        let reference = out.refer(&path, Kind::Lookup, 0..0);
        reference.call = Some(Call { function: function.into(), merge: None });
        // A key that is not found reads as the empty text.
        reference.is_guarded = true;
    }
    out.string(written.with_holes(holes).text());
}

/// Splits a key at its dots. A step in quotes may hold some.
pub fn steps_of(key: &Spelling) -> Vec<Spelling> {
    let text = key.text();
    let mut steps = Vec::new();
    let mut start = 0;
    loop {
        let rest = &text[start..];
        let quote = rest.chars().next().filter(|first| matches!(first, '"' | '\''));
        let quoted_length = quote.and_then(|quote| rest[1..].find(quote));
        let skipped = quoted_length.map_or(0, |length| length + 2);
        let dot = rest[skipped..].find('.').map(|distance| start + skipped + distance);
        steps.push(key.part(match quoted_length {
            Some(length) => start + 1..start + 1 + length,
            None => start..dot.unwrap_or(text.len()),
        }));
        let Some(dot) = dot else { return steps };
        start = dot + 1;
    }
}
