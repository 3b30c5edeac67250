//! A file's text as it may be shown: placeholders stand for its hidden parts, and each line knows
//! its template line and the keys that it prints.

use std::borrow::Cow;
use std::ops::Range;

use super::Standing;
use crate::value::traced_text::{Hidden, HiddenPart, PrintedKey, TracedText};
use crate::value::{Origin, Secrets};

/// One line of a file, with placeholders for what is hidden. A secret of several lines is one
/// placeholder, so that not even its length shows.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Line {
    /// Without the line break. It may hold control characters, which a terminal must not get.
    pub text: String,
    /// Only a file's last line can lack a line break.
    pub has_break: bool,
    /// The template line that made the first character that is not blank.
    pub template: Option<Origin>,
    /// The parts of `text` that came from data, in order.
    pub keys: Vec<PrintedKey>,
    /// The parts of `text` that are placeholders, in order.
    pub hidden: Vec<HiddenPart>,
    /// The bytes of the `TracedText` that the line stands for, with its line break.
    pub span: Range<usize>,
}

/// A part of a line that looks the same throughout.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Piece<'a> {
    pub text: &'a str,
    pub kind: PieceKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PieceKind {
    /// The template's own text.
    Written,
    /// The value of a key.
    Data,
    /// What stands for a secret, or for something encrypted or unknown.
    Placeholder,
}

impl Line {
    /// The keys that the line prints, sorted, and each once.
    pub fn distinct_keys(&self) -> Vec<&PrintedKey> {
        let mut keys: Vec<&PrintedKey> = self.keys.iter().collect();
        keys.sort_by_cached_key(|printed| (printed.key.clone(), printed.origin.sort_key()));
        keys.dedup_by(|a, b| a.key == b.key && a.origin == b.origin);
        keys
    }

    pub fn standing(&self) -> Standing {
        Standing::of_parts(self.hidden.iter().map(|part| &part.reason))
    }

    /// The whole of `text`, cut where its look changes.
    pub fn pieces(&self) -> Vec<Piece<'_>> {
        let mut kinds = vec![PieceKind::Written; self.text.len()];
        for printed in &self.keys {
            kinds[printed.range.clone()].fill(PieceKind::Data);
        }
        for part in &self.hidden {
            kinds[part.range.clone()].fill(PieceKind::Placeholder);
        }
        let mut pieces = Vec::new();
        let mut rest = self.text.as_str();
        for run in kinds.chunk_by(|a, b| a == b) {
            let (text, after) = rest.split_at(run.len());
            pieces.push(Piece { text, kind: run[0] });
            rest = after;
        }
        pieces
    }
}

/// The whole text, with placeholders for what is hidden.
pub fn shown_text(traced: &TracedText, secrets: Secrets) -> Cow<'_, str> {
    with_replaced_parts(traced, secrets, |part| placeholder(&part.reason))
}

/// The whole text, with the `replacement` of each part that is not to be shown.
pub(super) fn with_replaced_parts(
    traced: &TracedText,
    secrets: Secrets,
    replacement: impl Fn(&HiddenPart) -> Cow<'static, str>,
) -> Cow<'_, str> {
    if masked_parts(traced, secrets).next().is_none() {
        return Cow::Borrowed(&traced.text);
    }
    let mut text = String::new();
    let mut copied = 0;
    for part in masked_parts(traced, secrets) {
        text += &traced.text[copied..part.range.start];
        text += &replacement(part);
        copied = part.range.end;
    }
    Cow::Owned(text + &traced.text[copied..])
}

/// The lines of `shown_text`.
pub fn lines(traced: &TracedText, secrets: Secrets) -> Vec<Line> {
    let mut writer = LineWriter::new(traced);
    let mut copied = 0;
    for part in masked_parts(traced, secrets) {
        writer.add_text(copied..part.range.start);
        writer.add_placeholder(part);
        copied = part.range.end;
    }
    writer.add_text(copied..traced.text.len());
    if !writer.line.text.is_empty() {
        writer.end_line(traced.text.len());
    }
    writer.lines
}

fn masked_parts(traced: &TracedText, secrets: Secrets) -> impl Iterator<Item = &HiddenPart> {
    let is_revealed = secrets == Secrets::Revealed;
    traced.hidden.iter().filter(move |part| !(is_revealed && part.reason == Hidden::Secret))
}

fn placeholder(reason: &Hidden) -> Cow<'static, str> {
    match reason {
        Hidden::Secret => "<secret>".into(),
        Hidden::Encrypted => "<encrypted>".into(),
        Hidden::Unknown(reason) => format!("<unknown: {}>", reason.replace('\n', " ")).into(),
    }
}

/// Goes through a text once, from its start to its end.
struct LineWriter<'a> {
    traced: &'a TracedText,
    lines: Vec<Line>,
    /// The line that is being written.
    line: Line,
    /// The keys that start further on, with the nearest last.
    coming_keys: Vec<&'a PrintedKey>,
    /// The keys that have started, and may not have ended.
    open_keys: Vec<&'a PrintedKey>,
}

impl<'a> LineWriter<'a> {
    fn new(traced: &'a TracedText) -> Self {
        let mut coming_keys: Vec<&PrintedKey> = traced.keys.iter().collect();
        coming_keys.sort_by_key(|printed| printed.range.start);
        coming_keys.reverse();
        Self {
            traced,
            lines: Vec::new(),
            line: Line::default(),
            coming_keys,
            open_keys: Vec::new(),
        }
    }

    fn add_text(&mut self, range: Range<usize>) {
        let mut start = range.start;
        for chunk in self.traced.text[range].split_inclusive('\n') {
            let text = chunk.strip_suffix('\n').unwrap_or(chunk);
            let end = start + text.len();
            let blanks = text.len() - text.trim_start().len();
            if self.line.template.is_none() && blanks < text.len() {
                self.line.template = self.origin_at(start + blanks);
            }
            let offset = self.line.text.len();
            for printed in self.keys_touching(start..end) {
                let from = printed.range.start.max(start) - start;
                let to = printed.range.end.min(end) - start;
                // An empty value is printed too, but a neighbour that only touches this text is not.
                if from < to || printed.range.is_empty() {
                    let range = offset + from..offset + to;
                    self.line.keys.push(PrintedKey { range, ..printed.clone() });
                }
            }
            self.line.text += text;
            start += chunk.len();
            if text.len() < chunk.len() {
                self.line.has_break = true;
                self.end_line(start);
            }
        }
    }

    fn add_placeholder(&mut self, part: &HiddenPart) {
        if self.line.template.is_none() {
            self.line.template = self.origin_at(part.range.start);
        }
        let offset = self.line.text.len();
        self.line.text += &placeholder(&part.reason);
        let range = offset..self.line.text.len();
        for printed in self.keys_touching(part.range.clone()) {
            // The keys inside a hidden part would tell which of its branches was taken.
            let is_whole_part =
                printed.range.start <= part.range.start && part.range.end <= printed.range.end;
            if is_whole_part && (!part.range.is_empty() || printed.range.is_empty()) {
                self.line.keys.push(PrintedKey { range: range.clone(), ..printed.clone() });
            }
        }
        self.line.hidden.push(HiddenPart { range, reason: part.reason.clone() });
    }

    fn end_line(&mut self, end: usize) {
        let mut line = std::mem::take(&mut self.line);
        line.span = self.lines.last().map_or(0, |last| last.span.end)..end;
        if line.template.is_none() {
            line.template = self.origin_at(end.saturating_sub(1));
        }
        self.lines.push(line);
    }

    /// The keys that overlap the range or border on it. The ranges must be asked for in order.
    fn keys_touching(&mut self, range: Range<usize>) -> Vec<&'a PrintedKey> {
        while let Some(next) = self.coming_keys.pop_if(|next| next.range.start <= range.end) {
            self.open_keys.push(next);
        }
        self.open_keys.retain(|printed| printed.range.end >= range.start);
        self.open_keys.clone()
    }

    fn origin_at(&self, offset: usize) -> Option<Origin> {
        let stretches = &self.traced.stretches;
        let begun = stretches.partition_point(|stretch| stretch.start <= offset);
        stretches[..begun].last().map(|stretch| stretch.origin)
    }
}
