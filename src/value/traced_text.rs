//! The text of a file that a node gets, with the origin of each part. Every template engine ends in
//! this type, so that files are shown, masked and compared by one piece of code.

use std::ops::Range;

use super::{Origin, Source, Text};

/// Text that knows which template line made each part, which keys it prints, and which parts may
/// not simply be shown. All offsets count bytes of `text`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TracedText {
    /// Secrets stand here in the clear, and what is unknown stands as a placeholder or not at all.
    /// Nothing may show this text without heeding `hidden`.
    pub text: String,
    /// Where each stretch of the text was written, in order. A stretch ends where the next starts.
    /// It may be empty unless `Detail::Sources` was asked for.
    pub stretches: Vec<Stretch>,
    /// The parts that are secret or unknown. They are in order, never overlap, and may be empty, as
    /// for a branch that hangs on an unknown.
    pub hidden: Vec<HiddenPart>,
    /// The keys that the text prints, in order. It may be empty unless `Detail::Sources` was asked
    /// for.
    pub keys: Vec<PrintedKey>,
}

/// How much a caller wants to know about a text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Detail {
    /// Only the text and its hidden parts, which is quicker and lets nodes share one rendering.
    #[default]
    Text,
    /// The template lines and the printed keys too.
    Sources,
}

/// A part of a text that one line of a template, or one argument of a step, made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stretch {
    pub start: usize,
    pub origin: Origin,
}

/// A part of a text that cannot simply be shown.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HiddenPart {
    pub range: Range<usize>,
    pub reason: Hidden,
}

/// Why a part of a text is hidden.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Hidden {
    /// It is made from a secret, and `--reveal` shows it.
    Secret,
    /// It is made from ciphertext that no key at hand opens.
    Encrypted,
    /// It cannot be computed here, for this reason.
    Unknown(Text),
}

/// A value of the node's data that a text prints.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PrintedKey {
    pub range: Range<usize>,
    /// The longest dotted path that is known: `servers.0`.
    pub key: Text,
    /// The line that won for this key.
    pub origin: Origin,
}

impl TracedText {
    /// Plain text that stands whole at one place.
    pub fn plain(text: impl Into<String>, origin: Origin) -> Self {
        Self { text: text.into(), stretches: vec![Stretch { start: 0, origin }], ..Self::default() }
    }

    /// A text of which nothing is known.
    pub fn unknown(reason: impl Into<Text>) -> Self {
        let part = HiddenPart { range: 0..0, reason: Hidden::Unknown(reason.into()) };
        Self { hidden: vec![part], ..Self::default() }
    }

    /// The whole text of a file, each line standing where it is written.
    pub fn of_file(text: &str, file: Source) -> Self {
        let mut traced = Self::default();
        for (line, number) in text.split_inclusive('\n').zip(1..) {
            traced.stretches.push(Stretch { start: traced.text.len(), origin: file.line(number) });
            traced.text.push_str(line);
        }
        traced
    }

    /// Adds another text at the end, with all that is known about it.
    pub fn append(&mut self, other: &Self) {
        let offset = self.text.len();
        let moved = |range: &Range<usize>| range.start + offset..range.end + offset;
        self.text.push_str(&other.text);
        for stretch in &other.stretches {
            let start = stretch.start + offset;
            self.stretches.pop_if(|last| last.start == start);
            self.stretches.push(Stretch { start, ..*stretch });
        }
        for part in &other.hidden {
            self.hidden.push(HiddenPart { range: moved(&part.range), ..part.clone() });
        }
        for key in &other.keys {
            self.keys.push(PrintedKey { range: moved(&key.range), ..key.clone() });
        }
    }

    /// Adds text that cannot simply be shown.
    pub fn push_hidden(&mut self, text: &str, reason: Hidden) {
        let start = self.text.len();
        self.text.push_str(text);
        self.hidden.push(HiddenPart { range: start..self.text.len(), reason });
    }

    /// Makes a secret of all text from `start` on that is not hidden yet. `parts_before` counts
    /// the hidden parts that come before it.
    pub fn hide_from(&mut self, mut start: usize, parts_before: usize) {
        let secret = |range| HiddenPart { range, reason: Hidden::Secret };
        for part in self.hidden.split_off(parts_before) {
            if start < part.range.start {
                self.hidden.push(secret(start..part.range.start));
            }
            start = part.range.end;
            self.hidden.push(part);
        }
        if start < self.text.len() || self.hidden.len() == parts_before {
            self.hidden.push(secret(start..self.text.len()));
        }
    }
}
