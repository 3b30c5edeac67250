//! Removing `key=value` from an INI inventory.

use std::ops::Range;

use super::{LineEdits, WrittenKey};

/// Removes the keys that can be removed, and says for each key whether it was.
pub(super) fn remove_keys(edits: &mut LineEdits, keys: &[WrittenKey]) -> Vec<bool> {
    let mut are_removed = Vec::new();
    for key in keys {
        let index = key.line as usize - 1;
        let shortened = match (edits.current(index), key.path.steps()) {
            (Some(line), [name]) => without_assignment(line, name),
            _ => None,
        };
        are_removed.push(shortened.is_some());
        if let Some(line) = shortened {
            edits.replace(index, line);
        }
    }
    are_removed
}

/// In a `:vars` section the assignment is the whole line; on a host's line it is one word.
fn without_assignment(line: &str, name: &str) -> Option<String> {
    if line.split_once('=')?.0.trim() == name {
        return Some(String::new());
    }
    let words = shell_words(line);
    let sets_name = |word: &Range<usize>| line[word.clone()].split('=').next() == Some(name);
    // The last assignment is the one that counts.
    let position = words.iter().rposition(sets_name)?;
    let previous = words[..position].last()?;
    Some([&line[..previous.end], &line[words[position].end..]].concat())
}

/// The spans of the words before a comment, with their quotes.
fn shell_words(line: &str) -> Vec<Range<usize>> {
    let mut words: Vec<Range<usize>> = Vec::new();
    let mut quote = None;
    let mut is_escaped = false;
    for (at, letter) in line.char_indices() {
        match (letter, quote) {
            _ if is_escaped => is_escaped = false,
            ('#', None) => break,
            (' ' | '\t' | '\r' | '\n', None) => continue,
            ('\\', None | Some('"')) => is_escaped = true,
            ('"' | '\'', None) => quote = Some(letter),
            _ if quote == Some(letter) => quote = None,
            _ => {}
        }
        match words.last_mut() {
            Some(word) if word.end == at => word.end += letter.len_utf8(),
            _ => words.push(at..at + letter.len_utf8()),
        }
    }
    words
}
