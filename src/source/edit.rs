//! Changes to a text, as byte ranges and what replaces them.

use std::ops::Range;

use crate::value::Text;

/// An empty range inserts, and an empty replacement deletes.
pub struct Edit {
    /// Bytes of the original text.
    pub range: Range<usize>,
    pub replacement: String,
}

/// A text and the edits to it, in the order of the text.
pub struct EditedText {
    original: Text,
    edits: Vec<Edit>,
}

impl EditedText {
    /// The edits may come in any order, but must not overlap.
    pub fn new(original: Text, mut edits: Vec<Edit>) -> Self {
        edits.sort_by_key(|edit| (edit.range.start, edit.range.end));
        debug_assert!(edits.is_sorted_by(|one, next| one.range.end <= next.range.start));
        Self { original, edits }
    }

    pub fn original(&self) -> &str {
        &self.original
    }

    pub fn edits(&self) -> &[Edit] {
        &self.edits
    }

    /// The text with all edits made.
    pub fn result(&self) -> String {
        let mut result = String::with_capacity(self.original.len());
        let mut copied_to = 0;
        for edit in &self.edits {
            result += &self.original[copied_to..edit.range.start];
            result += &edit.replacement;
            copied_to = edit.range.end;
        }
        result + &self.original[copied_to..]
    }

    /// The same changes as edits that replace whole lines with whole lines. Edits that share a
    /// line become one.
    pub(super) fn edits_of_whole_lines(&self) -> Vec<Edit> {
        let text = self.original();
        let mut widened = Vec::new();
        let mut edits = self.edits.iter().peekable();
        while let Some(first) = edits.next() {
            let start = text[..first.range.start].rfind('\n').map_or(0, |at| at + 1);
            let mut end = first.range.end;
            let mut replacement = [&text[start..first.range.start], &first.replacement].concat();
            while !is_whole_lines(&text[start..end]) || !is_whole_lines(&replacement) {
                let line_end = text[end..].find('\n').map_or(text.len(), |at| end + at + 1);
                // The last line also takes what is appended to the text.
                let is_on_line =
                    |next: &&Edit| next.range.start < line_end || line_end == text.len();
                let Some(next) = edits.next_if(is_on_line) else {
                    replacement += &text[end..line_end];
                    end = line_end;
                    break;
                };
                replacement += &text[end..next.range.start];
                replacement += &next.replacement;
                end = next.range.end;
            }
            widened.push(Edit { range: start..end, replacement });
        }
        widened
    }
}

fn is_whole_lines(text: &str) -> bool {
    text.is_empty() || text.ends_with('\n')
}
