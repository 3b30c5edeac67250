//! The uses and definitions of one file, as things to ask about.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::Inspector;
use crate::fleet::lines::Point;
use crate::fleet::references::{Collector, FileReferences, Kind, Reference};
use crate::source::Position;
use crate::source::outline::Node;
use crate::value::{KeyPath, Origin, Source};

/// A key where it stands in a file.
#[derive(Clone, Debug)]
pub struct Subject {
    pub key: KeyPath,
    pub at: Origin,
    pub bytes: Range<usize>,
    pub role: Role,
}

#[derive(Clone, Debug)]
pub enum Role {
    /// `within` is the definition in whose value the use stands.
    Use {
        within: Option<Box<Subject>>,
    },
    Definition,
}

impl Inspector {
    /// What a file uses and defines, be it keys of the nodes' data or values of the code's own.
    pub(super) fn references_in(&self, path: &Path) -> Arc<FileReferences> {
        if !self.has_values_of_code(path) {
            let references = self.fleet().references();
            return references.map(|references| references.of_file(path)).unwrap_or_default();
        }
        Collector::cached(&self.files, path, "keys of plain YAML", |out| {
            if let Some(document) = Node::parse(out.text.as_bytes()) {
                out.data(&document, &|_, _| {});
            }
        })
    }

    /// Whether the keys of a file are no keys of the nodes' data, so that nothing refers to them.
    pub fn has_values_of_code(&self, path: &Path) -> bool {
        self.fleet().lines().is_some_and(|lines| lines.has_own_values_in(path))
    }

    /// What stands at a byte of a file. In `nginx.port`, each name stands for the path up to it.
    pub fn subject_at(&self, path: &Path, offset: usize) -> Option<Subject> {
        let found = self.references_in(path);
        let source = self.files.source(path);
        let touches = |bytes: &Range<usize>| (bytes.start..=bytes.end).contains(&offset);
        let around = found.references.iter().filter(|it| touches(&it.bytes));
        let uses = around.filter_map(|reference| {
            let mut subject = use_of(&found, reference, source)?;
            let mut names = reference.path.iter().map(|name| name.bytes.clone());
            if reference.kind == Kind::Expression
                && let Some(step) = names.position(|bytes| bytes.as_ref().is_some_and(touches))
            {
                subject.key = subject.key.steps().get(..=step)?.iter().cloned().collect();
                subject.bytes = reference.path[step].bytes.clone()?;
            }
            Some(subject)
        });
        uses.min_by_key(|subject| subject.bytes.len()).or_else(|| {
            let mut definitions = found.definitions.iter();
            let index = definitions.rposition(|it| !it.bytes.is_empty() && touches(&it.bytes))?;
            Some(definition_of(&found, index, source))
        })
    }

    /// The definitions outside lists on some lines of a file, and the uses whose whole key is written,
    /// in the order of the file.
    pub fn subjects_on(&self, path: &Path, lines: Range<u32>) -> Vec<Subject> {
        let found = self.references_in(path);
        let source = self.files.source(path);
        let mut subjects = Vec::new();
        for (index, definition) in found.definitions.iter().enumerate() {
            if lines.contains(&definition.line) && outside_lists(&found, index) == index {
                subjects.push(definition_of(&found, index, source));
            }
        }
        for reference in found.references.iter().filter(|it| lines.contains(&it.line)) {
            let subject = use_of(&found, reference, source);
            subjects.extend(subject.filter(|it| it.key.steps().len() == reference.path.len()));
        }
        subjects.sort_by_key(|subject| subject.bytes.start);
        subjects
    }

    /// The definition that wins or loses in place of this one: the list that holds it, if one does.
    pub(super) fn contested(&self, definition: &Subject) -> Subject {
        let found = self.references_in(definition.at.source.name().as_str().as_ref());
        match found.definitions.iter().position(|it| it.bytes == definition.bytes) {
            Some(index) => {
                definition_of(&found, outside_lists(&found, index), definition.at.source)
            }
            None => definition.clone(),
        }
    }

    /// The line and column of a byte of a file.
    pub(super) fn point(&self, file: Source, offset: usize) -> Point {
        let bytes = self.files.read(file.name().as_str()).map(|it| it.bytes).unwrap_or_default();
        let before = String::from_utf8_lossy(&bytes[..offset.min(bytes.len())]);
        let on_line = before.rsplit('\n').next().unwrap_or_default().trim_start_matches('\u{feff}');
        let line = before.matches('\n').count() as u32 + 1;
        Point { file, position: Position { line, column: on_line.chars().count() as u32 + 1 } }
    }
}

fn use_of(found: &FileReferences, reference: &Reference, source: Source) -> Option<Subject> {
    let key = reference.known_path();
    if reference.kind == Kind::Guess || key.steps().is_empty() {
        return None;
    }
    let holder = reference.within.map(|index| outside_lists(found, index));
    let within = holder.map(|index| Box::new(definition_of(found, index, source)));
    let at = source.line(reference.line);
    Some(Subject { key, at, bytes: reference.bytes.clone(), role: Role::Use { within } })
}

fn definition_of(found: &FileReferences, index: usize, source: Source) -> Subject {
    let definition = &found.definitions[index];
    Subject {
        key: found.path_of(index),
        at: source.line(definition.line),
        bytes: definition.bytes.clone(),
        role: Role::Definition,
    }
}

/// The index of the outermost list that holds a definition, or else its own.
fn outside_lists(found: &FileReferences, index: usize) -> usize {
    let outwards = std::iter::successors(Some(index), |it| found.definitions[*it].parent);
    let items = outwards.map(|it| &found.definitions[it]).filter(|it| it.bytes.is_empty());
    items.last().and_then(|item| item.parent).unwrap_or(index)
}
