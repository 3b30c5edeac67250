//! Text that a template made, with the place that each part came from and the parts that are secret
//! or unknown.

use std::ops::Range;
use std::rc::Rc;

use super::stdlib::{self, PYTHON_QUOTING, Quoting};
use super::taint::Taint;
use super::{DataKey, Object, Omission, Result, budget, secrecy};
use crate::python::Writer;
use crate::python::strings::is_space;
use crate::value::traced_text::{Detail, Hidden, HiddenPart, PrintedKey, Stretch, TracedText};
use crate::value::{Origin, Source, Text};

/// What is printed for an unknown or encrypted value, and found again by its position. It is a
/// digit because that is valid nearly anywhere in YAML and JSON, inside quotes and out.
pub(super) const PLACEHOLDER: &str = "1";

#[derive(Clone, Default)]
pub struct Output {
    text: String,
    /// Where each stretch of the text came from, in order.
    parts: Vec<Part>,
    /// The tainted ranges of the text. They are in order, and never overlap each other.
    pub(super) taints: Vec<(Range<usize>, Taint)>,
    /// The keys of the data that the text prints, in the order in which their ranges end.
    keys: Vec<(Range<usize>, DataKey)>,
    /// Where each printed value starts, with the place that it is written at in the data. There are
    /// none unless keys are traced.
    values: Vec<Part>,
    /// The branches and loops that were left out because they depend on an unknown.
    pub omissions: Vec<Omission>,
    /// The secrets in the text are whole documents, as a decrypted file is, so the keys in them
    /// stay visible.
    pub has_secret_documents: bool,
}

#[derive(Clone, Copy, PartialEq)]
struct Part {
    start: usize,
    origin: Origin,
}

/// The inside of an [`Object::Printed`].
pub struct Printed {
    output: Output,
    /// The same text as one string, with the strongest taint of any of its parts.
    pub string: Object,
}

impl Printed {
    pub(super) fn data_keys(&self) -> impl Iterator<Item = &DataKey> {
        self.output.keys.iter().map(|(_, key)| key)
    }
}

/// How far an output had come at some moment.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Checkpoint {
    text: usize,
    parts: usize,
    taints: usize,
    keys: usize,
    values: usize,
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
    /// Whether the text holds neither a secret nor an unknown.
    pub fn is_untainted(&self) -> bool {
        self.taints.is_empty()
    }

    /// The text itself, with secrets in the clear and placeholders for unknowns. `read_yaml`,
    /// `read_json` and `into_object` mark those again.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The place in a template that printed the byte at `offset`.
    pub fn origin_at(&self, offset: usize) -> Origin {
        let index = self.parts.partition_point(|part| part.start <= offset).saturating_sub(1);
        self.parts.get(index).map_or(Origin::BUILT_IN, |part| part.origin)
    }

    /// The text as a string. Where that is printed or read as data, its parts keep their places and
    /// taints. Used in any other way, it is as secret or unknown as its most tainted part.
    pub fn into_object(self) -> Object {
        let plain = self.taint_of(0..self.text.len()).apply_to(self.text.as_str().into());
        if self.parts.is_empty() && self.taints.is_empty() && self.values.is_empty() {
            plain
        } else {
            Object::Printed(Rc::new(Printed { output: self, string: plain }))
        }
    }

    /// The keys of the data that these bytes print. There are none without `Detail::Sources`.
    pub fn keys_in(&self, range: Range<usize>) -> impl Iterator<Item = &(Range<usize>, DataKey)> {
        let first = self.keys.partition_point(|(printed, _)| printed.end < range.start);
        self.keys[first..].iter().filter(move |(printed, _)| {
            printed.start <= range.end
                && (printed.is_empty() || (printed.end > range.start && printed.start < range.end))
        })
    }

    /// The text as that of a file.
    pub fn into_traced_text(self, detail: Detail) -> TracedText {
        let mut traced = TracedText { text: self.text, ..TracedText::default() };
        for (range, taint) in self.taints {
            let reason = match taint {
                Taint::None => continue,
                Taint::Secret => Hidden::Secret,
                Taint::Encrypted => Hidden::Encrypted,
                Taint::Unknown(reason) => Hidden::Unknown(reason),
            };
            match traced.hidden.last_mut() {
                Some(last) if last.range.end == range.start && last.reason == reason => {
                    last.range.end = range.end;
                }
                _ => traced.hidden.push(HiddenPart { range, reason }),
            }
        }
        if detail == Detail::Text {
            return traced;
        }
        for Part { start, origin } in self.parts {
            traced.stretches.pop_if(|last| last.start == start);
            traced.stretches.push(Stretch { start, origin });
        }
        for (range, DataKey { path, origin }) in self.keys {
            traced.keys.push(PrintedKey { range, key: path, origin });
        }
        traced.keys.sort_by_key(|key| key.range.start);
        traced
    }

    /// The output that `write` makes.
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
            omissions: self.omissions.clone(),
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

    /// The text as one string. Like [`Object::open`], this notes a secret and fails on an unknown.
    pub(super) fn plain_text(self) -> Result<Text> {
        if self.taint_of(0..self.text.len()).is_secret()? {
            secrecy::note_secret();
        }
        Ok(self.text.into())
    }

    /// The strongest taint of any of these bytes.
    pub(super) fn taint_of(&self, range: Range<usize>) -> Taint {
        let mut strongest = Taint::None;
        for (_, taint) in self.taints_in(range) {
            strongest.raise_to(taint);
        }
        strongest
    }

    /// The tainted ranges that overlap `range`. An empty one counts also where it only touches.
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
        budget::count_bytes(text.len());
        self.text.push_str(text);
    }

    pub(super) fn push_tainted(&mut self, text: &str, taint: Taint) {
        if taint != Taint::None {
            self.taints.push((self.text.len()..self.text.len() + text.len(), taint));
        }
        self.push(text);
    }

    /// The output without the white space at its ends.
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

    /// Notes that a value starts here which is written at this place in the data.
    pub(super) fn note_value(&mut self, written_at: Option<Origin>) {
        if let Some(origin) = written_at {
            budget::count_bytes(size_of::<Part>());
            self.values.push(Part { start: self.text.len(), origin });
        }
    }

    /// The same text, in which each printed value, with the key before it, has the place that the
    /// value is written at in the data. So values keep their lines when the text is read as YAML.
    pub fn with_origins_of_values(&self) -> Self {
        let mut parts = Vec::new();
        let mut own = self.parts.iter().copied().peekable();
        let mut done = 0;
        for value in &self.values {
            let Some(before) = self.text.as_bytes().get(done..value.start) else { continue };
            let entry = before.iter().rposition(|byte| b",\n".contains(byte));
            let start = entry.map_or(done, |separator| done + separator + 1);
            parts.extend(std::iter::from_fn(|| own.next_if(|part| part.start < start)));
            parts.push(Part { start, origin: value.origin });
            done = value.start + 1;
            while own.next_if(|part| part.start <= done).is_some() {}
            parts.push(Part { start: done, origin: self.origin_at(done) });
        }
        parts.extend(own);
        Self { parts, ..self.clone() }
    }

    /// Notes that the text that follows comes from this place.
    pub(super) fn mark(&mut self, origin: Origin) {
        if self.parts.last().is_none_or(|part| part.origin != origin) {
            budget::count_bytes(size_of::<Part>());
            self.parts.push(Part { start: self.text.len(), origin });
        }
    }

    /// Notes that what was printed since the checkpoint stands for these keys.
    pub(super) fn note_keys(&mut self, start: Checkpoint, keys: Vec<DataKey>) {
        for key in keys {
            budget::count_bytes(size_of::<(Range<usize>, DataKey)>());
            self.keys.push((start.text..self.text.len(), key));
        }
    }

    /// Makes a secret of all that was printed since the checkpoint and is not hidden yet. A last
    /// line break stays, so that the next line is not drawn into the secret one.
    pub(super) fn conceal_since(&mut self, start: Checkpoint) {
        let mut from = start.text;
        for (range, taint) in self.taints.split_off(start.taints) {
            if from < range.start {
                self.taints.push((from..range.start, Taint::Secret));
            }
            from = range.end;
            self.taints.push((range, taint));
        }
        let end = self.text.strip_suffix('\n').unwrap_or(&self.text).len().max(from);
        if from < end || self.taints.len() == start.taints {
            self.taints.push((from..end, Taint::Secret));
        }
    }

    pub(super) fn print(&mut self, object: &Object) -> Result<()> {
        self.print_quoting(object, PYTHON_QUOTING)
    }

    pub(super) fn print_quoting(&mut self, object: &Object, quoting: Quoting) -> Result<()> {
        match object.untraced() {
            Object::Printed(printed) => self.append(&printed.output, 0..printed.output.text.len()),
            _ => self.write(object, |out, opened| stdlib::write_str(opened, quoting, out))?,
        }
        Ok(())
    }

    /// Calls `write` with the opened object, and taints what it writes as the object is tainted. An
    /// unknown or encrypted object is written as a placeholder.
    pub fn write(
        &mut self,
        object: &Object,
        write: impl FnOnce(&mut Self, &Object) -> Result<()>,
    ) -> Result<()> {
        self.note_value(object.won_at());
        let earlier = self.checkpoint();
        let start = earlier.text;
        let (result, is_secret) = secrecy::watch(|| budget::nested(|| write(self, object.open()?)));
        let mut taint = match result {
            Ok(()) if is_secret => self.taint_of(start..self.text.len()),
            Ok(()) => return Ok(()),
            Err(error) => {
                let taint = Taint::of(&error).ok_or(error)?;
                self.text.truncate(start);
                self.parts.truncate(earlier.parts);
                self.keys.truncate(earlier.keys);
                self.values.truncate(earlier.values);
                self.push(PLACEHOLDER);
                taint
            }
        };
        // One range replaces those that the object's members have added.
        self.taints.truncate(earlier.taints);
        taint.raise_to(&Taint::Secret);
        self.taints.push((start..self.text.len(), taint));
        Ok(())
    }

    /// Adds a stretch of other output, with its places and taints.
    pub(super) fn append(&mut self, other: &Self, range: Range<usize>) {
        let base = self.text.len();
        let shifted = |offset: usize| base + offset.clamp(range.start, range.end) - range.start;
        let first = other.parts.partition_point(|part| part.start <= range.start).saturating_sub(1);
        let parts = other.parts[first..].iter().take_while(|part| part.start < range.end);
        let before = self.parts.len();
        self.parts.extend(parts.map(|part| Part { start: shifted(part.start), ..*part }));
        budget::count_bytes(size_of_val(&self.parts[before..]));
        for (tainted, taint) in other.taints_in(range.clone()) {
            budget::count_bytes(size_of::<(Range<usize>, Taint)>());
            self.taints.push((shifted(tainted.start)..shifted(tainted.end), taint.clone()));
        }
        let first = other.values.partition_point(|value| value.start < range.start);
        let values = other.values[first..].iter().take_while(|value| value.start < range.end);
        let before = self.values.len();
        self.values.extend(values.map(|value| Part { start: shifted(value.start), ..*value }));
        budget::count_bytes(size_of_val(&self.values[before..]));
        for (printed, key) in other.keys_in(range.clone()) {
            budget::count_bytes(size_of::<(Range<usize>, DataKey)>());
            self.keys.push((shifted(printed.start)..shifted(printed.end), key.clone()));
        }
        self.push(&other.text[range]);
    }

    pub(super) fn checkpoint(&self) -> Checkpoint {
        Checkpoint {
            text: self.text.len(),
            parts: self.parts.len(),
            taints: self.taints.len(),
            keys: self.keys.len(),
            values: self.values.len(),
        }
    }

    /// Takes back all that was printed since the checkpoint.
    pub(super) fn rewind(&mut self, checkpoint: Checkpoint) {
        self.text.truncate(checkpoint.text);
        self.parts.truncate(checkpoint.parts);
        self.taints.truncate(checkpoint.taints);
        self.keys.truncate(checkpoint.keys);
        self.values.truncate(checkpoint.values);
    }
}
