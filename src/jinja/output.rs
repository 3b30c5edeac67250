//! Text that a template made, with the place that each part came from and what is tainted in it.

use std::ops::Range;
use std::rc::Rc;

use super::stdlib::{self, PYTHON_QUOTING, Quoting};
use super::taint::Taint;
use super::{Error, Object, Omission, Result, ambient};
use crate::diagnostic::Diagnostic;
use crate::python::Writer;
use crate::python::strings::is_space;
use crate::value::{Origin, Source, Text};

/// Printed for an unknown or encrypted value, and found again by its position. It is a digit
/// because that is valid nearly anywhere in YAML and JSON, inside quotes and out.
pub(super) const PLACEHOLDER: &str = "1";

#[derive(Clone, Default)]
pub struct Output {
    text: String,
    parts: Vec<Part>,
    pub(super) taints: Vec<(Range<usize>, Taint)>,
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
            && self.taints == other.taints
            && self.has_secret_documents == other.has_secret_documents
    }
}

impl Writer for Output {
    fn push_text(&mut self, text: &str) {
        self.push(text);
    }
}

impl Output {
    /// Whether it holds neither a secret nor an unknown.
    pub fn is_clear(&self) -> bool {
        self.taints.is_empty()
    }

    /// The text itself. It has secrets in the clear and placeholders for unknowns: `read_yaml`
    /// and `read_json` taint them again, and `into_object` does.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The place in a template that printed the byte at `offset`.
    pub fn origin_at(&self, offset: usize) -> Origin {
        let index = self.parts.partition_point(|part| part.start <= offset).saturating_sub(1);
        self.parts.get(index).map_or(Origin::BUILT_IN, |part| part.origin)
    }

    /// The string. Printed or read as data, its parts keep their places and taints; used in any
    /// other way it is as secret or unknown as its most tainted part.
    pub fn into_object(self) -> Object {
        let plain = self.taint_of(0..self.text.len()).apply_to(self.text.as_str().into());
        if self.parts.is_empty() && self.taints.is_empty() {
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
        if self.taint_of(0..self.text.len()).is_secret()? {
            ambient::note_secret();
        }
        Ok(self.text.into())
    }

    pub(super) fn taint_of(&self, range: Range<usize>) -> Taint {
        let mut strongest = Taint::None;
        self.taints_in(range).for_each(|(_, taint)| strongest.raise_to(taint));
        strongest
    }

    /// Those that overlap the range. Taints are in order, and never overlap each other.
    pub(super) fn taints_in(
        &self,
        range: Range<usize>,
    ) -> impl Iterator<Item = &(Range<usize>, Taint)> {
        let first = self.taints.partition_point(|(tainted, _)| tainted.end < range.start);
        let near =
            self.taints[first..].iter().take_while(move |(tainted, _)| tainted.start <= range.end);
        near.filter(move |(tainted, _)| {
            tainted.is_empty() || (tainted.end > range.start && tainted.start < range.end)
        })
    }

    pub fn push(&mut self, text: &str) {
        ambient::count_bytes(text.len());
        self.text.push_str(text);
    }

    pub(super) fn push_tainted(&mut self, text: &str, taint: Taint) {
        if taint != Taint::None {
            self.taints.push((self.text.len()..self.text.len() + text.len(), taint));
        }
        self.push(text);
    }

    /// Without the white space at its ends.
    pub fn trimmed(&self) -> Self {
        let end = self.text.trim_end_matches(is_space).len();
        let mut out = Self::default();
        out.append(self, end - self.text[..end].trim_start_matches(is_space).len()..end);
        // A secret that is all white space has still decided what is left.
        if out.taints.is_empty() {
            out.push_tainted("", self.taint_of(0..self.text.len()));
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
        self.print_quoting(object, PYTHON_QUOTING)
    }

    pub(super) fn print_quoting(&mut self, object: &Object, quoting: Quoting) -> Result<()> {
        match object {
            Object::Printed(printed) => self.append(&printed.0, 0..printed.0.text.len()),
            _ => self.write(object, |out, opened| stdlib::write_str(opened, quoting, out))?,
        }
        Ok(())
    }

    /// Has `write` write the opened object, and taints that text as the object is tainted.
    pub fn write(
        &mut self,
        object: &Object,
        write: impl FnOnce(&mut Self, &Object) -> Result<()>,
    ) -> Result<()> {
        let (start, taints) = (self.text.len(), self.taints.len());
        let (result, is_secret) =
            ambient::watch(|| ambient::nested(|| write(self, object.open()?)));
        let taint = match result {
            Ok(()) if is_secret => self.taint_of(start..self.text.len()),
            Ok(()) => return Ok(()),
            Err(error) => {
                let taint = Taint::of(&error).ok_or(error)?;
                self.text.truncate(start);
                self.push(PLACEHOLDER);
                taint
            }
        };
        self.taints.truncate(taints);
        self.taints.push((
            start..self.text.len(),
            if taint == Taint::None { Taint::Secret } else { taint },
        ));
        Ok(())
    }

    /// Adds a stretch of other output, with its places and taints.
    pub(super) fn append(&mut self, other: &Self, range: Range<usize>) {
        let shifted =
            |offset: usize, base: usize| base + offset.clamp(range.start, range.end) - range.start;
        let base = self.text.len();
        let first = other.parts.partition_point(|part| part.start <= range.start).saturating_sub(1);
        let parts = other.parts[first..].iter().take_while(|part| part.start < range.end);
        let before = self.parts.len();
        self.parts.extend(parts.map(|part| Part { start: shifted(part.start, base), ..*part }));
        ambient::count_bytes(size_of_val(&self.parts[before..]));
        for (tainted, taint) in other.taints_in(range.clone()) {
            ambient::count_bytes(size_of::<(Range<usize>, Taint)>());
            self.taints
                .push((shifted(tainted.start, base)..shifted(tainted.end, base), taint.clone()));
        }
        self.push(&other.text[range]);
    }

    /// Where it stands now, to go back to.
    pub(super) fn position(&self) -> (usize, usize, usize) {
        (self.text.len(), self.parts.len(), self.taints.len())
    }

    pub(super) fn rewind(&mut self, (text, parts, taints): (usize, usize, usize)) {
        self.text.truncate(text);
        self.parts.truncate(parts);
        self.taints.truncate(taints);
    }

    /// Notes a statement that was left out for this reason.
    pub(super) fn note_gap(&mut self, origin: Origin, cause: Error) {
        let gap = Omission { origin, reason: Diagnostic::from(cause).message.into() };
        if !self.gaps.contains(&gap) {
            self.gaps.push(gap);
        }
    }
}
