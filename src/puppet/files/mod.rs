//! The files that a catalog gives a node: `file` resources with `content`, and `concat`.

mod concat;
mod structured;

use std::sync::Arc;

use super::catalog::{Attribute, Resource, normal_path};
use super::data::{Val, secret};
use super::eval::Compiled;
use super::graph;
use super::syntax::ast::Form;
use crate::diagnostic::Diagnostic;
use crate::fleet::catalog::Catalog;
use crate::fleet::steps::{NodeFile, StepName};
use crate::value::traced_text::{PrintedKey, TracedText};
use crate::value::{Origin, Source, Text};

/// The types that edit a file in place, each with the attribute that names the file.
const EDITORS: [(&str, &str); 4] = [
    ("File_line", "path"),
    ("Ini_setting", "path"),
    ("Ini_subsetting", "path"),
    ("Augeas", "incl"),
];

/// The files of one compilation.
#[derive(Default)]
pub struct Found {
    /// Sorted by path.
    pub files: Vec<NodeFile>,
    /// The resources that write a file whose path is not known.
    pub without_path: Vec<Diagnostic>,
}

/// A file's text, and the template that it starts from.
struct Content {
    text: TracedText,
    template: Option<Source>,
}

/// Finds the files, or only the one at `wanted`. Their `restarts` are left for `add_restarts`.
pub fn find(compiled: &Compiled, wanted: Option<&str>) -> Found {
    let real: Vec<&Resource> =
        compiled.table.resources.iter().filter(|it| it.form == Form::Real).collect();
    let fragments = concat::Fragments::among(&real);
    let editors = editors(&real);
    let mut found = Found::default();
    for resource in real.iter().filter(|it| writes_text(it)) {
        let Some(path) = path_of(resource) else {
            let message = format!("the path of {} is not known", resource.reference);
            found.without_path.push(doubt_at(resource, message));
            continue;
        };
        if wanted.is_some_and(|wanted| wanted != path.as_str()) {
            continue;
        }
        let mut doubt = doubt_about(resource, compiled);
        let content = match resource.attributes.get("content") {
            Some(attribute) => Ok(content_of(attribute, compiled)),
            None => {
                doubt = doubt.or_else(|| concat::doubt(resource, compiled));
                fragments.joined(resource, &path, compiled)
            }
        };
        found.files.push(NodeFile {
            writer: name_of(resource),
            template: content.as_ref().ok().and_then(|content| content.template),
            content: content.map(|content| Arc::new(content.text)),
            doubt,
            restarts: Vec::new(),
            editors: editors.get(&path).cloned().unwrap_or_default(),
            path,
        });
    }
    found.files.sort_by(|a, b| a.path.cmp(&b.path));
    found.files.dedup_by(|a, b| a.path == b.path);
    found
}

/// Adds to each file what its change refreshes. Anchors and packages only pass a refresh on.
pub fn add_restarts(files: &mut [NodeFile], catalog: &Catalog) {
    let refreshes = graph::refreshes(catalog);
    let ids: foldhash::HashMap<&Text, usize> =
        catalog.resources.iter().enumerate().map(|(id, it)| (&it.reference, id)).collect();
    for file in files {
        let Some(&writer) = ids.get(&file.writer.label) else { continue };
        let refreshed = refreshes(&[writer]).into_iter().map(|id| &catalog.resources[id]);
        let restarted = refreshed.filter(|it| !matches!(it.kind.as_str(), "Anchor" | "Package"));
        file.restarts = restarted.map(|it| it.reference.clone()).collect();
        file.restarts.sort();
    }
}

fn writes_text(resource: &Resource) -> bool {
    let ensure = resource.text("ensure").map(Text::as_str);
    let is_text = match resource.reference.kind.as_str() {
        "File" => resource.get("content").is_some_and(|it| *it != Val::Bool(false)),
        _ => concat::is_whole(resource),
    };
    is_text && ensure != Some("absent") && resource.get("ensure") != Some(&Val::Bool(false))
}

fn path_of(resource: &Resource) -> Option<Text> {
    match resource.get("path") {
        Some(path) => path.as_text().map(normal_path),
        None => resource.name().as_text().map(normal_path),
    }
}

fn name_of(resource: &Resource) -> StepName {
    StepName { label: resource.reference.text(), at: place_of(resource) }
}

fn place_of(resource: &Resource) -> Origin {
    resource.at.unwrap_or(Origin::BUILT_IN)
}

fn doubt_at(resource: &Resource, message: String) -> Diagnostic {
    Diagnostic::at(place_of(resource), message).cannot_know()
}

/// Why the node may not get the text that the resource has.
fn doubt_about(resource: &Resource, compiled: &Compiled) -> Option<Diagnostic> {
    if let Some(Val::Unknown(cause)) = resource.get("ensure") {
        let message =
            format!("whether {} is there depends on {}", resource.reference, cause.reason);
        return Some(doubt_at(resource, message));
    }
    compiled.missing.overrides.get(&resource.reference.kind).cloned()
}

fn editors(resources: &[&Resource]) -> foldhash::HashMap<Text, Vec<StepName>> {
    let mut editors = foldhash::HashMap::<_, Vec<_>>::default();
    for resource in resources {
        let editor = EDITORS.iter().find(|(kind, _)| resource.reference.kind == *kind);
        if let Some(path) = editor.and_then(|(_, attribute)| resource.text(attribute)) {
            editors.entry(normal_path(path)).or_default().push(name_of(resource));
        }
    }
    editors
}

fn content_of(attribute: &Attribute, compiled: &Compiled) -> Content {
    let value = &attribute.value;
    if let Some(draft) = compiled.texts.get(value) {
        return Content { text: draft.traced.clone(), template: draft.template };
    }
    let draft = compiled.texts.get(value.unwrapped());
    let mut text = draft.map_or_else(|| plain(attribute), |draft| draft.traced.clone());
    if matches!(value, Val::Sensitive(_)) {
        text.hide_from(0, 0);
    }
    Content { text, template: draft.and_then(|draft| draft.template) }
}

/// The text of content that no template or interpolation made.
fn plain(attribute: &Attribute) -> TracedText {
    let mut text = TracedText::plain("", attribute.at);
    match attribute.value.unwrapped() {
        value @ (Val::Str(_) | Val::Unknown(_)) => secret::write_traced(value, &mut text),
        _ => return TracedText::unknown("content that is no string"),
    }
    let range = 0..text.text.len();
    let printed = |(key, origin)| PrintedKey { range: range.clone(), key, origin };
    text.keys = attribute.keys.provenance.keys().into_iter().map(printed).collect();
    text
}
