//! Removing entries from YAML mappings that have a line for each key.

use std::collections::HashMap;
use std::ops::Range;

use super::{Line, LineEdits, WrittenKey, lines_of};
use crate::source::Position;
use crate::source::outline::{Entry, Node, Shape};
use crate::source::position::Within;

/// Removes the keys that can be removed, and says for each key whether it was.
/// `document` is the outline of `yaml`.
pub(super) fn remove_keys(
    edits: &mut LineEdits,
    yaml: &str,
    document: &Node,
    keys: &[WrittenKey],
) -> Vec<bool> {
    let mut by_position = HashMap::new();
    for (index, key) in keys.iter().enumerate() {
        // Only a key that starts its line can go with its lines.
        if let Some(position) = first_position(edits, key.line)
            && let Within::Key(written) = document.at(position)
            && written.steps().last() == key.path.steps().last()
        {
            by_position.entry(position).or_insert(index);
        }
    }
    let mut remover = EntryRemover {
        edits,
        yaml_lines: lines_of(yaml),
        keys,
        by_position,
        are_removed: vec![false; keys.len()],
    };
    remover.edit_mapping(document, u32::MAX);
    remover.are_removed
}

struct EntryRemover<'a, 'text> {
    edits: &'a mut LineEdits<'text>,
    /// The lines of the text that was parsed, which scalars' spans refer to.
    yaml_lines: Vec<Line<'a>>,
    keys: &'a [WrittenKey],
    /// Indexes into `keys`, by where each key starts.
    by_position: HashMap<Position, usize>,
    are_removed: Vec<bool>,
}

/// An entry of a mapping that is to go.
struct DoomedEntry<'a> {
    entry: &'a Entry,
    /// The first line after it.
    end_line: u32,
    /// How many of the keys above it are keys of the data. Those further up are the file's own
    /// structure, such as `hosts:` in an inventory, and stay even if nothing is left in them.
    data_keys_above: usize,
}

impl EntryRemover<'_, '_> {
    /// Removes the wanted keys, at any depth, from a mapping that ends before `end_line`.
    ///
    /// If all its entries are to go and its own key is a key of the data, nothing is edited: the
    /// caller removes that key, whose `DoomedEntry::data_keys_above` is returned.
    fn edit_mapping(&mut self, node: &Node, end_line: u32) -> Option<usize> {
        let Shape::Map(entries) = &node.shape else { return None };
        let doomed = self.doomed_entries(entries, end_line);
        let data_keys_above = doomed.iter().map(|entry| entry.data_keys_above).min()?;
        let is_emptied = doomed.len() == entries.len();
        if is_emptied && data_keys_above > 0 {
            return Some(data_keys_above - 1);
        }
        for entry in &doomed {
            self.remove_lines(entry);
        }
        if is_emptied {
            // A mapping without entries would be null, which not all the tools take for empty.
            self.write_empty_mapping(entries[0].key.start.line as usize - 1);
        }
        None
    }

    /// The entries that are wanted gone, and those in which nothing would be left.
    fn doomed_entries<'e>(&mut self, entries: &'e [Entry], end_line: u32) -> Vec<DoomedEntry<'e>> {
        let mut doomed = Vec::new();
        for (index, entry) in entries.iter().enumerate() {
            let start = entry.key.start;
            if first_position(self.edits, start.line) != Some(start) {
                continue;
            }
            let end_line = entries.get(index + 1).map_or(end_line, |next| next.key.start.line);
            let data_keys_above = match self.by_position.get(&start) {
                Some(&wanted) if end_line > start.line => {
                    self.are_removed[wanted] = true;
                    Some(self.keys[wanted].path.steps().len() - 1)
                }
                _ => self.edit_mapping(&entry.value, end_line),
            };
            if let Some(data_keys_above) = data_keys_above {
                doomed.push(DoomedEntry { entry, end_line, data_keys_above });
            }
        }
        doomed
    }

    /// Removes an entry's lines. Their comments stay, and so do the blank lines after the last.
    fn remove_lines(&mut self, doomed: &DoomedEntry) {
        let mut scalars = Vec::new();
        collect_scalar_spans(&doomed.entry.key, &mut scalars);
        collect_scalar_spans(&doomed.entry.value, &mut scalars);
        let first = doomed.entry.key.start.line as usize - 1;
        let end = (doomed.end_line as usize - 1).min(self.yaml_lines.len());
        let mut pending_blanks = Vec::new();
        for index in first..end {
            let line = self.yaml_lines[index];
            let (code, comment) = line.text.split_at(comment_start(line, &scalars));
            if matches!(code.trim_end(), "---" | "...") {
                break;
            }
            let original = self.edits.lines[index].text;
            if original.trim().is_empty() {
                pending_blanks.push(index);
            } else if !code.trim().is_empty() {
                let indent = if comment.is_empty() { "" } else { indent_of(original) };
                self.edits.replace(index, format!("{indent}{comment}"));
                for blank in pending_blanks.drain(..) {
                    self.edits.replace(blank, String::new());
                }
            }
        }
    }

    /// Puts `{}` on a line whose entry was removed, before the comment that is left of it.
    fn write_empty_mapping(&mut self, index: usize) {
        let original = self.edits.lines[index].text;
        let left = self.edits.current(index).unwrap_or_default();
        let comment = &left[indent_of(left).len()..];
        let indent = indent_of(original);
        let line = if comment.is_empty() {
            format!("{indent}{{}}{}", line_end(original))
        } else {
            format!("{indent}{{}}  {comment}")
        };
        self.edits.replace(index, line);
    }
}

/// Where the original text's line starts, after its indentation.
fn first_position(edits: &LineEdits, line: u32) -> Option<Position> {
    let text = edits.lines.get(line as usize - 1)?.text.trim_start_matches('\u{feff}');
    let spaces = text.len() - text.trim_start_matches(' ').len();
    Some(Position { line, column: spaces as u32 + 1 })
}

/// Where the line's comment starts, or else the line's length. `scalars` are sorted spans, in
/// which a `#` is text.
fn comment_start(line: Line, scalars: &[Range<usize>]) -> usize {
    let is_in_scalar = |offset: usize| {
        let next = scalars.partition_point(|scalar| scalar.end <= offset);
        scalars.get(next).is_some_and(|scalar| scalar.contains(&offset))
    };
    let follows_space = |at: usize| at == 0 || line.text[..at].ends_with([' ', '\t']);
    let mut hashes = line.text.match_indices('#').map(|(at, _)| at);
    hashes
        .find(|&at| follows_space(at) && !is_in_scalar(line.start + at))
        .unwrap_or(line.text.len())
}

fn collect_scalar_spans(node: &Node, spans: &mut Vec<Range<usize>>) {
    match &node.shape {
        Shape::Scalar(scalar) => spans.push(scalar.bytes.clone()),
        Shape::Alias => {}
        Shape::List(items) => {
            for item in items {
                collect_scalar_spans(item, spans);
            }
        }
        Shape::Map(entries) => {
            for entry in entries {
                collect_scalar_spans(&entry.key, spans);
                collect_scalar_spans(&entry.value, spans);
            }
        }
    }
}

/// The spaces at the start of a line, with the byte-order mark of a first line.
fn indent_of(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches(['\u{feff}', ' ']).len()]
}

fn line_end(line: &str) -> &str {
    &line[line.trim_end_matches(['\r', '\n']).len()..]
}
