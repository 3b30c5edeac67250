//! Ansible's short form of arguments, `a=1 b="two words"`, as `-e`, tasks and lookups take it.

use super::config::unquote;
use crate::diagnostic::{Diagnostic, Result};
use crate::python::unescape;
use crate::value::{Map, Origin, Value};

/// Parses arguments as Ansible's `parse_kv` does. Every value is text, and the words without a `=`
/// are gathered under `_raw_params`.
pub fn key_values(text: &str, at: Origin) -> Result<Map> {
    let words = words(text).ok_or_else(|| Diagnostic::at(at, "a quote or a {{ is not closed"))?;
    let mut arguments = Map::default();
    let mut raw_params = Vec::new();
    for word in words {
        match split_at_equals_sign(&unescaped(word)) {
            Some((key, value)) => {
                arguments.insert(key.trim().into(), Value::text(unquote(value.trim()), at));
            }
            None => raw_params.push(word.replace("\\=", "=")),
        }
    }
    if !raw_params.is_empty() {
        arguments.insert("_raw_params".into(), Value::text(raw_params.join(" "), at));
    }
    Ok(arguments)
}

/// Splits at the first `=` that neither starts the word nor follows a backslash.
fn split_at_equals_sign(word: &str) -> Option<(&str, &str)> {
    let mut signs = word.match_indices('=').map(|(at, _)| at);
    let sign = signs.find(|at| *at > 0 && !word[..*at].ends_with('\\'))?;
    Some((&word[..sign], &word[sign + 1..]))
}

/// Splits at white space outside quotes and templates. Returns `None` if one of those is left open.
pub fn words(text: &str) -> Option<Vec<&str>> {
    let mut quote = None;
    let mut open_tags = 0_usize;
    let mut previous = ' ';
    let is_separator = |letter: char| {
        match (std::mem::replace(&mut previous, letter), letter) {
            (before, '"' | '\'') if before != '\\' && quote.is_none_or(|open| open == letter) => {
                quote = if quote.is_some() { None } else { Some(letter) };
            }
            // The second letter of a delimiter is forgotten, so that it cannot start another.
            ('{', '{' | '%' | '#') => {
                open_tags += 1;
                previous = ' ';
            }
            ('}' | '%' | '#', '}') => {
                open_tags = open_tags.saturating_sub(1);
                previous = ' ';
            }
            _ => {}
        }
        matches!(letter, ' ' | '\n') && quote.is_none() && open_tags == 0
    };
    let words = text.split(is_separator).filter(|word| !word.is_empty()).collect();
    (quote.is_none() && open_tags == 0).then_some(words)
}

/// Decodes Python's escapes, except the octal ones, as Ansible's `_decode_escapes` does.
fn unescaped(mut rest: &str) -> String {
    let mut text = String::new();
    while let Some((before, after)) = rest.split_once('\\') {
        text.push_str(before);
        let is_octal = after.starts_with(|letter: char| letter.is_ascii_digit());
        if !is_octal && let Some(after_escape) = unescape(after, &mut text) {
            rest = after_escape;
        } else {
            text.push('\\');
            rest = after;
        }
    }
    text + rest
}
