//! Positions as a client counts them, and offsets in a text.

use gen_lsp_types::Position;

use crate::value::Text;

pub const BYTE_ORDER_MARK: &str = "\u{feff}";

/// What the columns of a position count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Utf8,
    Utf16,
}

/// A text with the start of each line. A line ends in `\n`, `\r\n` or `\r`.
#[derive(Clone)]
pub struct Lines {
    pub text: Text,
    starts: Vec<usize>,
    encoding: Encoding,
}

impl Lines {
    pub fn new(text: Text, encoding: Encoding) -> Self {
        let bytes = text.as_bytes();
        let is_end = |at: &usize| bytes[*at] == b'\n' || bytes.get(at + 1) != Some(&b'\n');
        let ends = memchr::memchr2_iter(b'\n', b'\r', bytes).filter(is_end);
        let starts = std::iter::once(0).chain(ends.map(|end| end + 1)).collect();
        Self { text, starts, encoding }
    }

    /// The same text for a client that takes a byte-order mark for no character, as editors do.
    pub fn without_mark(mut self) -> Self {
        if self.text.starts_with(BYTE_ORDER_MARK) {
            self.starts[0] = BYTE_ORDER_MARK.len();
        }
        self
    }

    pub fn count(&self) -> usize {
        self.starts.len()
    }

    /// The offset and the text of a line, without its line end. Past the last line, it is empty.
    pub fn line(&self, index: usize) -> (usize, &str) {
        let start_of = |index| self.starts.get(index).copied().unwrap_or(self.text.len());
        let start = start_of(index);
        (start, self.text[start..start_of(index + 1)].trim_end_matches(['\n', '\r']))
    }

    /// A position past the end of its line stands for that end.
    pub fn offset(&self, position: Position) -> usize {
        let (start, line) = self.line(position.line as usize);
        let mut column = 0;
        for (at, letter) in line.char_indices() {
            column += self.width(letter);
            if column > position.character as usize {
                return start + at;
            }
        }
        start + line.len()
    }

    pub fn position(&self, offset: usize) -> Position {
        let index = self.starts.partition_point(|start| *start <= offset).saturating_sub(1);
        let (start, line) = self.line(index);
        let before = line.char_indices().take_while(|(at, _)| start + at < offset);
        let column: usize = before.map(|(_, letter)| self.width(letter)).sum();
        Position { line: index as u32, character: column as u32 }
    }

    fn width(&self, letter: char) -> usize {
        match self.encoding {
            Encoding::Utf8 => letter.len_utf8(),
            Encoding::Utf16 => letter.len_utf16(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_count_what_the_client_counts() {
        let text = Text::from("\u{feff}a\r\né😀x\rb\n");
        let x = text.find('x').unwrap();
        for (encoding, character) in [(Encoding::Utf8, 6), (Encoding::Utf16, 3)] {
            let lines = Lines::new(text.clone(), encoding).without_mark();
            assert_eq!(lines.position(x), Position { line: 1, character });
            assert_eq!(lines.offset(Position { line: 1, character }), x);
            // The middle of a character stands for its start.
            assert_eq!(lines.offset(Position { line: 1, character: character - 1 }), x - 4);
            assert_eq!(lines.offset(Position { line: 0, character: 0 }), 3);
            assert_eq!(lines.offset(Position { line: 0, character: 99 }), 4);
            assert_eq!(lines.line(2).1, "b");
            assert_eq!(lines.offset(Position { line: 99, character: 0 }), text.len());
        }
    }
}
