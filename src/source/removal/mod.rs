//! Taking keys out of a file's text, and leaving its comments, its order and its line ends.

mod ini;
mod yaml;

use std::collections::BTreeMap;

use super::outline::{Node, Shape};
use super::{Edit, EditedText};
use crate::value::{KeyPath, Text};

/// A key that a file sets.
pub struct WrittenKey {
    /// Counts from 1.
    pub line: u32,
    /// The key's path in a node's data, which may be only the end of its path in the file.
    pub path: KeyPath,
}

pub struct Removal {
    pub text: EditedText,
    /// For each key that was asked for, whether it is written in a way that could be removed.
    pub are_removed: Vec<bool>,
}

/// Removes keys from a YAML file or an INI inventory.
///
/// `parsable` is the text to parse. It is `text` itself, or for a template, `text` without its
/// tags and with every line in its place.
pub fn remove_keys(text: &Text, parsable: &str, keys: &[WrittenKey]) -> Removal {
    let mut edits = LineEdits { lines: lines_of(text), replacements: BTreeMap::new() };
    let are_removed = match Node::parse(parsable.as_bytes()) {
        Some(document) if matches!(document.shape, Shape::Map(_)) => {
            yaml::remove_keys(&mut edits, parsable, &document, keys)
        }
        _ => ini::remove_keys(&mut edits, keys),
    };
    Removal { text: EditedText::new(text.clone(), edits.into_edits()), are_removed }
}

#[derive(Clone, Copy)]
struct Line<'a> {
    /// The offset of the line's first byte.
    start: usize,
    /// With its line end.
    text: &'a str,
}

fn lines_of(text: &str) -> Vec<Line<'_>> {
    let mut lines = Vec::new();
    let mut start = 0;
    for text in text.split_inclusive('\n') {
        lines.push(Line { start, text });
        start += text.len();
    }
    lines
}

/// Edits that replace whole lines. A line may be replaced again, as when it loses a second word.
struct LineEdits<'a> {
    lines: Vec<Line<'a>>,
    /// The new lines, by their indexes in `lines`. A line that goes is replaced with nothing.
    replacements: BTreeMap<usize, String>,
}

impl LineEdits<'_> {
    /// The line at an index, with the edits so far.
    fn current(&self, index: usize) -> Option<&str> {
        match self.replacements.get(&index) {
            Some(replacement) => Some(replacement),
            None => Some(self.lines.get(index)?.text),
        }
    }

    fn replace(&mut self, index: usize, line: String) {
        self.replacements.insert(index, line);
    }

    fn into_edits(self) -> Vec<Edit> {
        let edits = self.replacements.into_iter().map(|(index, replacement)| {
            let Line { start, text } = self.lines[index];
            Edit { range: start..start + text.len(), replacement }
        });
        edits.collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn without(text: &str, keys: &[(u32, &str)]) -> Option<String> {
        let keys: Vec<_> = keys
            .iter()
            .map(|&(line, key)| WrittenKey { line, path: KeyPath::parse(key) })
            .collect();
        let removal = remove_keys(&text.into(), text, &keys);
        (!removal.are_removed.contains(&false)).then(|| removal.text.result())
    }

    #[test]
    fn comments_and_line_ends_stay() {
        let text = "# é\r\na: 'x # y'  # why\r\nb:\r\n- 1\r\n# inner\r\n- |\r\n  # text\r\n\r\n  more\r\n\r\n# on c\r\nc: 3";
        assert_eq!(
            without(text, &[(2, "a"), (3, "b")]).unwrap(),
            "# é\r\n# why\r\n# inner\r\n\r\n# on c\r\nc: 3"
        );
        assert_eq!(
            without("\u{feff}a: 1 # one\nb: '#' # two\nc: 3\n", &[(1, "a"), (2, "b")]).unwrap(),
            "\u{feff}# one\n# two\nc: 3\n"
        );
    }

    #[test]
    fn what_is_left_empty_goes_or_stays_a_dictionary() {
        assert_eq!(without("a:\n  b:\n    c: 1\nd: 2\n", &[(3, "a.b.c")]).unwrap(), "d: 2\n");
        assert_eq!(
            without("---\na: 1 # why\n...\n", &[(2, "a")]).unwrap(),
            "---\n{}  # why\n...\n"
        );
        assert_eq!(
            without("web:\n  hosts:\n    web1:\n      a: 1\n", &[(4, "a")]).unwrap(),
            "web:\n  hosts:\n    web1:\n      {}\n"
        );
    }

    #[test]
    fn a_key_that_shares_its_line_is_refused() {
        assert_eq!(without("a: {b: 1, c: 2}\n", &[(1, "a.b")]), None);
    }

    #[test]
    fn ini_loses_a_word_or_a_line() {
        let text = "[web]\nweb1 a=1 b='x y' c=3 # note\n[web:vars]\nd = 4\n";
        assert_eq!(
            without(text, &[(2, "b"), (2, "c"), (4, "d")]).unwrap(),
            "[web]\nweb1 a=1 # note\n[web:vars]\n"
        );
    }
}
