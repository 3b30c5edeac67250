//! A name or a path as code spells it: text that knows where each of its bytes is written, with a
//! hole for each part that is computed.

use std::ops::Range;

use crate::format::yaml::events::Scalar;

/// Stands for any text, the empty one too.
pub const HOLE: char = '\0';

/// The offset of a byte that does not stand in the file as it is.
const NOWHERE: u32 = u32::MAX;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Spelling {
    text: String,
    /// One for each byte of the text.
    offsets: Vec<u32>,
}

impl Spelling {
    /// Text that stands in the file from the offset `start` on.
    pub fn written(text: &str, start: usize) -> Self {
        let offsets = (start..start + text.len()).map(|offset| offset as u32).collect();
        Self { text: text.to_owned(), offsets }
    }

    /// Text that does not stand in the file as it is.
    pub fn unplaced(text: &str) -> Self {
        Self { text: text.to_owned(), offsets: vec![NOWHERE; text.len()] }
    }

    /// A text of which nothing is known.
    pub fn hole() -> Self {
        Self { text: HOLE.into(), offsets: vec![NOWHERE] }
    }

    /// The text of a YAML scalar. `file` is the text that the scalar was parsed from.
    pub fn of_scalar(scalar: &Scalar, file: &str) -> Self {
        let text = scalar.text.as_str();
        let written = file.get(scalar.bytes.clone()).unwrap_or_default();
        if let Some(start) = written.rfind(text) {
            return Self::written(text, scalar.bytes.start + start);
        }
        let (mut position, quote) = start_of_content(written, scalar);
        let mut offsets = Vec::with_capacity(text.len());
        for letter in text.chars() {
            // White space is folded and trimmed, so only the other letters are lined up.
            let mut length = 0;
            if !letter.is_whitespace() {
                position += blank_length(written.get(position..).unwrap_or_default(), quote);
                length = written_length(written.get(position..).unwrap_or_default(), quote);
            }
            let start = scalar.bytes.start + position;
            offsets.extend((start..start + letter.len_utf8()).map(|offset| offset as u32));
            position += length;
        }
        Self { text: text.to_owned(), offsets }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Where the byte at this position of the text is written.
    pub fn offset(&self, position: usize) -> Option<usize> {
        self.offsets.get(position).filter(|offset| **offset != NOWHERE).map(|it| *it as usize)
    }

    /// From the first byte that is written in the file to the last.
    pub fn extent(&self) -> Option<Range<usize>> {
        let placed = || self.offsets.iter().filter(|offset| **offset != NOWHERE);
        Some(*placed().min()? as usize..*placed().max()? as usize + 1)
    }

    /// The bytes of the file that are this text, if it is written in one piece.
    pub fn bytes(&self) -> Option<Range<usize>> {
        let start = self.offset(0)?;
        let is_in_one_piece = self.offsets.iter().zip(start..).all(|(at, to)| *at as usize == to);
        is_in_one_piece.then(|| start..start + self.text.len())
    }

    pub fn push(&mut self, other: &Self) {
        self.text.push_str(&other.text);
        self.offsets.extend(&other.offsets);
    }

    /// The part at these bytes of the text.
    pub fn part(&self, range: Range<usize>) -> Self {
        Self { text: self.text[range.clone()].to_owned(), offsets: self.offsets[range].to_vec() }
    }

    pub fn split(&self, delimiter: &str) -> Vec<Self> {
        let mut start = 0;
        let mut parts = Vec::new();
        for part in self.text.split(delimiter) {
            parts.push(self.part(start..start + part.len()));
            start += part.len() + delimiter.len();
        }
        parts
    }

    /// The same text with a hole in place of each of these ranges of it, which come in order.
    pub fn with_holes(&self, ranges: impl IntoIterator<Item = Range<usize>>) -> Self {
        let mut result = Self::default();
        let mut copied_to = 0;
        for range in ranges {
            result.push(&self.part(copied_to..range.start));
            result.push(&Self::hole());
            copied_to = range.end;
        }
        result.push(&self.part(copied_to..self.text.len()));
        result
    }
}

/// Whether a text with holes could be `name`.
pub fn could_be(pattern: &str, name: &str) -> bool {
    let Some((first, others)) = pattern.split_once(HOLE) else { return pattern == name };
    let (middle, last) = others.rsplit_once(HOLE).unwrap_or(("", others));
    let Some(mut rest) = name.strip_prefix(first).and_then(|rest| rest.strip_suffix(last)) else {
        return false;
    };
    for piece in middle.split(HOLE) {
        let Some((_, after)) = rest.split_once(piece) else { return false };
        rest = after;
    }
    true
}

/// Where a scalar's content starts, after its tag, its anchor and its quote or header, and which
/// quote that is.
fn start_of_content(written: &str, scalar: &Scalar) -> (usize, Option<char>) {
    let properties = &scalar.properties;
    let mut rest = written;
    for _ in properties.anchor.iter().chain(&properties.tag) {
        rest = rest.trim_start_matches(|letter: char| !letter.is_whitespace()).trim_start();
    }
    let start = written.len() - rest.len();
    match rest.chars().next().filter(|_| !scalar.is_plain) {
        Some(quote @ ('"' | '\'')) => (start + 1, Some(quote)),
        Some(_) => (start + rest.find('\n').unwrap_or(0), None),
        None => (start, None),
    }
}

/// The length of the white space at the start, escapes that stand for some included.
fn blank_length(written: &str, quote: Option<char>) -> usize {
    let mut rest = written.trim_start();
    while quote == Some('"')
        && let Some(escaped) = rest.strip_prefix('\\')
        && let Some(after) = escaped.strip_prefix(|it| "ntrfvNLP_ \t\r\n".contains(it))
    {
        rest = after.trim_start();
    }
    written.len() - rest.len()
}

/// How many bytes at the start stand for one letter.
fn written_length(written: &str, quote: Option<char>) -> usize {
    match (quote, written.as_bytes()) {
        (Some('"'), [b'\\', b'x', ..]) => 4,
        (Some('"'), [b'\\', b'u', ..]) => 6,
        (Some('"'), [b'\\', b'U', ..]) => 10,
        (Some('"'), [b'\\', ..]) | (Some('\''), [b'\'', ..]) => 2,
        _ => written.chars().next().map_or(0, char::len_utf8),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::outline::Node;

    #[test]
    fn a_word_of_a_scalar_is_found_in_each_style() {
        for file in [
            "a port",
            "&port !port 'it''s é\n  port'",
            "\"\\u00e9\\n\\\"a\\\n  b\\\\ port\\t\"",
            ">- # port\n  a\n\n   b\n  port\n\n",
            "|\r\n  a\r\n  port\r\n",
        ] {
            let node = Node::parse(file.as_bytes()).unwrap();
            let spelling = Spelling::of_scalar(node.scalar().unwrap(), file);
            let position = spelling.text().find("port").unwrap();
            let start = file.rfind("port").unwrap();
            assert_eq!(spelling.part(position..position + 4).bytes(), Some(start..start + 4));
        }
    }

    #[test]
    fn a_hole_stands_for_any_text() {
        let fits = |pattern: &str, name| could_be(&pattern.replace('*', "\0"), name);
        assert!(fits("*", "") && fits("a*c*c", "acc") && fits("*_port", "db_port"));
        assert!(!fits("a*a", "a") && !fits("a*b*c", "ac") && !fits("a", "ab"));
    }
}
