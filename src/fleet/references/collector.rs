//! Gathers what a system finds in one file.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::{Definition, FileReferences, Kind, Name, NamedFile, Reference, Section};
use crate::format::yaml::events::Scalar;
use crate::jinja::Layout;
use crate::project::Snapshot;
use crate::source::outline::{Node, Shape};
use crate::source::{HOLE, Spelling};
use crate::value::{Source, Text};

/// A longer string is no name.
const MAX_NAME_BYTES: usize = 200;

pub struct Collector<'a> {
    /// All of the file.
    pub text: &'a str,
    pub source: Source,
    /// The lines of its references and definitions are filled in at the end.
    pub found: FileReferences,
    /// The definition whose value is being read.
    pub within: Option<usize>,
}

/// What a system does with each scalar in a value.
pub type ReadScalar<'a> = &'a dyn Fn(&mut Collector, &Scalar);

impl Collector<'_> {
    /// What `read` finds in a file. It is kept for each content and `format`, as `Snapshot::parse`
    /// keeps it.
    pub fn cached(
        files: &Snapshot,
        path: &Path,
        format: &'static str,
        read: impl FnOnce(&mut Collector),
    ) -> Arc<FileReferences> {
        let parse = |bytes: &[u8], source| Ok(Self::run(bytes, source, read));
        files.parse(path, format, parse).unwrap_or_default()
    }

    /// What `read` finds in these bytes. A binary file has nothing.
    pub fn run(
        bytes: &[u8],
        source: Source,
        read: impl FnOnce(&mut Collector),
    ) -> Arc<FileReferences> {
        if bytes.contains(&0) {
            return Arc::default();
        }
        // Each byte that is no UTF-8 gives way to one other byte, so that the offsets hold.
        let mut text = String::with_capacity(bytes.len());
        for chunk in bytes.utf8_chunks() {
            text.push_str(chunk.valid());
            text.extend(chunk.invalid().iter().map(|_| '?'));
        }
        let found = FileReferences::default();
        let mut collector = Collector { text: &text, source, found, within: None };
        read(&mut collector);
        collector.finish().into()
    }

    /// Makes a reference. `place` is where it stands if none of its names is written out.
    pub fn reference(&self, path: &[Spelling], kind: Kind, place: Range<usize>) -> Reference {
        let mut extents = path.iter().filter_map(Spelling::extent);
        let bytes = extents.next().map_or(place, |first| {
            first.start..extents.next_back().map_or(first.end, |last| last.end.max(first.end))
        });
        let path = path.iter().map(Name::from).collect();
        Reference {
            path,
            kind,
            bytes,
            line: 0,
            within: self.within,
            is_guarded: false,
            sees_inside: true,
            call: None,
            assigned_to: None,
        }
    }

    /// Adds a reference, as `reference` makes it.
    pub fn refer(&mut self, path: &[Spelling], kind: Kind, place: Range<usize>) -> &mut Reference {
        let reference = self.reference(path, kind, place);
        self.found.references.push_mut(reference)
    }

    /// Runs `read`, which works on the text of `inner`, and moves what it finds to where that text
    /// is written in the file.
    pub fn inside(&mut self, inner: &Spelling, read: impl FnOnce(&mut Self)) {
        self.moving(|position| inner.offset(position), inner.extent(), read);
    }

    /// Like `inside`, for a `read` that takes the text of `inner` for a whole file.
    pub fn as_file(&mut self, inner: &Spelling, read: impl FnOnce(&mut Collector)) {
        self.inside(inner, |outer| {
            let found = std::mem::take(&mut outer.found);
            let mut collector = Collector { text: inner.text(), found, ..*outer };
            read(&mut collector);
            outer.found = collector.found;
        });
    }

    /// Runs `read`, and moves each offset of what it finds. One that `to` has no
    /// place for is put at `fallback`.
    pub fn moving(
        &mut self,
        to: impl Fn(usize) -> Option<usize>,
        fallback: Option<Range<usize>>,
        read: impl FnOnce(&mut Self),
    ) {
        let first = self.found.references.len();
        let first_definition = self.found.definitions.len();
        let first_echo = self.found.echoes.len();
        let first_named = self.found.named_files.len();
        let first_section = self.found.sections.len();
        read(self);
        let start = fallback.as_ref().map_or(0, |bytes| bytes.start);
        let moved = |bytes: &Range<usize>| Some(to(bytes.start)?..to(bytes.end.max(1) - 1)? + 1);
        for file in &mut self.found.named_files[first_named..] {
            file.offset = to(file.offset).unwrap_or(start);
        }
        for section in &mut self.found.sections[first_section..] {
            section.bytes = moved(&section.bytes).or(fallback.clone()).unwrap_or_default();
        }
        for definition in &mut self.found.definitions[first_definition..] {
            let is_item = definition.bytes.is_empty();
            let bytes = moved(&definition.bytes).filter(|_| !is_item);
            definition.bytes = bytes.unwrap_or(start..start);
        }
        let FileReferences { references, echoes, .. } = &mut self.found;
        for reference in references[first..].iter_mut().chain(&mut echoes[first_echo..]) {
            reference.bytes = moved(&reference.bytes).or(fallback.clone()).unwrap_or_default();
            for name in &mut reference.path {
                let bytes = name.bytes.as_ref().and_then(moved);
                name.bytes = bytes.filter(|bytes| bytes.len() == name.text.len());
            }
        }
    }

    /// Adds a definition inside the present one, and returns its index.
    pub fn define(&mut self, name: &Spelling) -> usize {
        self.found.definitions.push(Definition {
            name: name.text().into(),
            bytes: name.extent().unwrap_or_default(),
            line: 0,
            parent: self.within,
            is_anchored: false,
        });
        self.found.definitions.len() - 1
    }

    /// Adds the keys of a mapping as definitions, at any depth.
    pub fn data(&mut self, node: &Node, read: ReadScalar) {
        match &node.shape {
            Shape::Scalar(scalar) => read(self, scalar),
            Shape::Alias => {}
            Shape::List(items) => {
                for (position, item) in items.iter().enumerate() {
                    // Only what holds keys needs a path of its own.
                    if matches!(item.shape, Shape::Map(_) | Shape::List(_)) {
                        self.entry(&Spelling::unplaced(&position.to_string()), item, read);
                    } else {
                        self.data(item, read);
                    }
                }
            }
            Shape::Map(entries) => {
                for entry in entries {
                    match entry.key.scalar() {
                        Some(key) if key.text != "<<" => {
                            self.entry(&Spelling::of_scalar(key, self.text), &entry.value, read);
                        }
                        _ => self.data(&entry.value, read),
                    }
                }
            }
        }
    }

    /// Adds one definition with its value.
    pub fn entry(&mut self, name: &Spelling, value: &Node, read: ReadScalar) {
        let index = self.define(name);
        let definition = &mut self.found.definitions[index];
        definition.is_anchored = value.is_anchored;
        if name.extent().is_none() {
            definition.line = value.start.line;
        }
        let outer = self.within.replace(index);
        self.data(value, read);
        self.within = outer;
    }

    /// A path without a written directory, such as `${config}`, tells less than the label, and is dropped.
    pub fn section(&mut self, label: &str, bytes: Range<usize>, writes: Option<Text>) {
        let writes = writes.filter(|path| path.contains(['/', '\\']));
        self.found.sections.push(Section { label: label.into(), bytes, lines: 0..=0, writes });
    }

    /// Notes that the code at `offset` has a file read: as a template, if there is a `layout`.
    pub fn name_file(&mut self, name: &str, layout: Option<&Layout>, offset: usize) {
        let layout = layout.map(|it| Arc::new(Layout { skipped_lines: 0, ..it.clone() }));
        self.found.named_files.push(NamedFile { name: name.into(), layout, offset });
    }

    /// Keeps a string if it looks like a name, or a path of names.
    pub fn string(&mut self, text: &str) {
        let is_of_name = |it: char| it.is_alphanumeric() || it == HOLE || "_-:.".contains(it);
        if text.len() <= MAX_NAME_BYTES
            && text.contains(char::is_alphabetic)
            && text.chars().all(is_of_name)
        {
            self.found.strings.push(text.into());
        }
    }

    fn finish(self) -> FileReferences {
        let Self { text, mut found, .. } = self;
        let line_ends: Vec<usize> = memchr::memchr_iter(b'\n', text.as_bytes()).collect();
        let line_of = |offset: usize| line_ends.partition_point(|end| *end < offset) as u32 + 1;
        for reference in found.references.iter_mut().chain(&mut found.echoes) {
            reference.line = line_of(reference.bytes.start);
        }
        for definition in found.definitions.iter_mut().filter(|it| it.line == 0) {
            definition.line = line_of(definition.bytes.start);
        }
        for local in &mut found.locals {
            local.line = line_of(local.bytes.start);
        }
        found.locals.sort_by_key(|local| local.bytes.start);
        for section in &mut found.sections {
            section.lines = line_of(section.bytes.start)..=line_of(section.bytes.end.max(1) - 1);
        }
        found.references.sort_by_key(|reference| reference.bytes.start);
        found.references.dedup();
        found
    }
}
