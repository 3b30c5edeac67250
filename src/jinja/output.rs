//! Text that a template made, with the place that each part came from and what is veiled in it.

use std::ops::Range;
use std::rc::Rc;

use super::collections::Veil;
use super::python::Quoting;
use super::python::strings::is_space;
use super::{Error, Object, Omission, Result, ambient};
use crate::diagnostic::Diagnostic;
use crate::value::{Origin, Source, Text};

/// Printed for an unknown or encrypted value, and found again by its position. It is a digit
/// because that is valid nearly anywhere in YAML and JSON, inside quotes and out.
pub(super) const PLACEHOLDER: &str = "1";

#[derive(Clone, Default)]
pub struct Output {
    text: String,
    parts: Vec<Part>,
    pub(super) veils: Vec<(Range<usize>, Veil)>,
    /// The branches and loops that were left out because they depend on an unknown.
    pub gaps: Vec<Omission>,
    /// Its secrets are whole documents, as a decrypted file is. The keys in them stay visible.
    pub has_secret_documents: bool,
}

#[derive(Clone, Copy, PartialEq)]
struct Part {
    start: usize,
    origin: Origin,
}

/// Equal outputs read as equal data, with equal origins.
impl PartialEq for Output {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
            && self.parts == other.parts
            && self.veils == other.veils
            && self.has_secret_documents == other.has_secret_documents
    }
}

impl Output {
    /// Whether it holds neither a secret nor an unknown.
    pub fn is_clear(&self) -> bool {
        self.veils.is_empty()
    }

    /// The text itself. It has secrets in the clear and placeholders for unknowns: `read_yaml`
    /// and `read_json` veil them again, and `into_object` does.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The place in a template that printed the byte at `offset`.
    pub fn origin_at(&self, offset: usize) -> Origin {
        let index = self.parts.partition_point(|part| part.start <= offset).saturating_sub(1);
        self.parts.get(index).map_or(Origin::BUILT_IN, |part| part.origin)
    }

    /// The string. Printed or read as data, its parts keep their places and veils; used in any
    /// other way it is as secret or unknown as its most veiled part.
    pub fn into_object(self) -> Object {
        let plain = self.veil_over(0..self.text.len()).cover(self.text.as_str().into());
        if self.parts.is_empty() && self.veils.is_empty() {
            plain
        } else {
            Object::Printed(Rc::new((self, plain)))
        }
    }

    /// What `write` writes.
    pub fn of(write: impl FnOnce(&mut Self) -> Result<()>) -> Result<Self> {
        let mut out = Self::default();
        write(&mut out)?;
        Ok(out)
    }

    /// The text of a file that is no template.
    pub fn of_file(text: &str, source: Source) -> Self {
        let mut out = Self::default();
        for (line, number) in text.split_inclusive('\n').zip(1..) {
            out.mark(source.line(number));
            out.push(line);
        }
        out
    }

    /// The same output, with an object printed in place of each range. The ranges are in order.
    pub fn replaced(
        &self,
        replacements: impl IntoIterator<Item = (Range<usize>, Object)>,
    ) -> Result<Self> {
        let mut out = Self {
            gaps: self.gaps.clone(),
            has_secret_documents: self.has_secret_documents,
            ..Self::default()
        };
        let mut copied = 0;
        for (range, object) in replacements {
            out.append(self, copied..range.start);
            out.mark(self.origin_at(range.start));
            out.print(&object)?;
            copied = range.end;
        }
        out.append(self, copied..self.text.len());
        Ok(out)
    }

    /// The object as `{{ }}` prints it.
    pub fn printing(object: &Object) -> Result<Self> {
        Self::of(|out| out.print(object))
    }

    pub(super) fn plain_text(self) -> Result<Text> {
        if self.veil_over(0..self.text.len()).is_secret()? {
            ambient::note_secret();
        }
        Ok(self.text.into())
    }

    pub(super) fn veil_over(&self, range: Range<usize>) -> Veil {
        let mut thickest = Veil::None;
        self.veils_near(range).for_each(|(_, veil)| thickest.thicken(veil));
        thickest
    }

    /// Those that overlap the range. Veils are in order, and never overlap each other.
    pub(super) fn veils_near(
        &self,
        range: Range<usize>,
    ) -> impl Iterator<Item = &(Range<usize>, Veil)> {
        let first = self.veils.partition_point(|(veiled, _)| veiled.end < range.start);
        let near =
            self.veils[first..].iter().take_while(move |(veiled, _)| veiled.start <= range.end);
        near.filter(move |(veiled, _)| {
            veiled.is_empty() || (veiled.end > range.start && veiled.start < range.end)
        })
    }

    pub fn push(&mut self, text: &str) {
        ambient::count_bytes(text.len());
        self.text.push_str(text);
    }

    pub(super) fn push_veiled(&mut self, text: &str, veil: Veil) {
        if veil != Veil::None {
            self.veils.push((self.text.len()..self.text.len() + text.len(), veil));
        }
        self.push(text);
    }

    /// Without the white space at its ends.
    pub fn trimmed(&self) -> Self {
        let end = self.text.trim_end_matches(is_space).len();
        let mut out = Self::default();
        out.append(self, end - self.text[..end].trim_start_matches(is_space).len()..end);
        // A secret that is all white space has still decided what is left.
        if out.veils.is_empty() {
            out.push_veiled("", self.veil_over(0..self.text.len()));
        }
        out
    }

    /// What follows comes from this place.
    pub(super) fn mark(&mut self, origin: Origin) {
        if self.parts.last().is_none_or(|part| part.origin != origin) {
            ambient::count_bytes(size_of::<Part>());
            self.parts.push(Part { start: self.text.len(), origin });
        }
    }

    pub(super) fn print(&mut self, object: &Object) -> Result<()> {
        self.print_quoting(object, |_| None)
    }

    pub(super) fn print_quoting(&mut self, object: &Object, quoting: Quoting) -> Result<()> {
        match object {
            Object::Printed(printed) => self.append(&printed.0, 0..printed.0.text.len()),
            _ => self
                .write(object, |out, opened| super::python::write_quoting(opened, quoting, out))?,
        }
        Ok(())
    }

    /// Has `write` write the opened object, and veils that text as the object is veiled.
    pub fn write(
        &mut self,
        object: &Object,
        write: impl FnOnce(&mut Self, &Object) -> Result<()>,
    ) -> Result<()> {
        let (start, veils) = (self.text.len(), self.veils.len());
        let (result, is_secret) =
            ambient::watch(|| ambient::nested(|| write(self, object.open()?)));
        let veil = match result {
            Ok(()) if is_secret => self.veil_over(start..self.text.len()),
            Ok(()) => return Ok(()),
            Err(error) => {
                let veil = Veil::of(&error).ok_or(error)?;
                self.text.truncate(start);
                self.push(PLACEHOLDER);
                veil
            }
        };
        self.veils.truncate(veils);
        self.veils
            .push((start..self.text.len(), if veil == Veil::None { Veil::Secret } else { veil }));
        Ok(())
    }

    /// Adds a stretch of other output, with its places and veils.
    pub(super) fn append(&mut self, other: &Self, range: Range<usize>) {
        let shifted =
            |offset: usize, base: usize| base + offset.clamp(range.start, range.end) - range.start;
        let base = self.text.len();
        let first = other.parts.partition_point(|part| part.start <= range.start).saturating_sub(1);
        let parts = other.parts[first..].iter().take_while(|part| part.start < range.end);
        let before = self.parts.len();
        self.parts.extend(parts.map(|part| Part { start: shifted(part.start, base), ..*part }));
        ambient::count_bytes(size_of_val(&self.parts[before..]));
        for (veiled, veil) in other.veils_near(range.clone()) {
            ambient::count_bytes(size_of::<(Range<usize>, Veil)>());
            self.veils.push((shifted(veiled.start, base)..shifted(veiled.end, base), veil.clone()));
        }
        self.push(&other.text[range]);
    }

    /// Where it stands now, to go back to.
    pub(super) fn position(&self) -> (usize, usize, usize) {
        (self.text.len(), self.parts.len(), self.veils.len())
    }

    pub(super) fn rewind(&mut self, (text, parts, veils): (usize, usize, usize)) {
        self.text.truncate(text);
        self.parts.truncate(parts);
        self.veils.truncate(veils);
    }

    /// Notes a statement that was left out for this reason.
    pub(super) fn note_gap(&mut self, origin: Origin, cause: Error) {
        let gap = Omission { origin, reason: Diagnostic::from(cause).message.into() };
        if !self.gaps.contains(&gap) {
            self.gaps.push(gap);
        }
    }
}
