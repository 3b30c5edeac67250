//! The names in a manifest's `node` blocks. It takes no parser, so a broken manifest hides none.

use std::path::Path;
use std::sync::Arc;

use crate::hiera::shape::{Shape, Syntax};
use crate::project::Snapshot;
use crate::value::{Source, Value};

/// `manifest` is a file or a directory. Each name's origin is its block.
pub fn names(files: &Snapshot, manifest: &Path) -> Vec<Value> {
    let below = Shape {
        directory: manifest.to_string_lossy().into_owned(),
        path: "**/*.pp".into(),
        syntax: Syntax::Glob,
    };
    let paths = match files.is_file(manifest) {
        true => vec![manifest.to_owned()],
        false => {
            below.files(files).unwrap_or_default().into_iter().map(|found| found.path).collect()
        }
    };
    let read = |path| {
        files.parse(path, "node blocks", |bytes, source| {
            Ok(Arc::new(scan(&String::from_utf8_lossy(bytes), source)))
        })
    };
    paths.iter().flat_map(read).flat_map(|names| names.to_vec()).collect()
}

fn scan(text: &str, source: Source) -> Vec<Value> {
    let mut names = Vec::new();
    let (mut rest, mut line) = (text, 1);
    // Between `node` and its `{`.
    let mut is_in_head = false;
    let mut starts_statement = true;
    while let Some(first) = rest.chars().next() {
        let until = |end: &str, from: usize| {
            rest[from..].find(end).map_or(rest.len(), |at| from + at + end.len())
        };
        let length = match first {
            '#' => rest.find('\n').unwrap_or(rest.len()),
            '/' if rest.starts_with("/*") => until("*/", 2),
            '/' if is_in_head => quoted_length(rest, first),
            '"' | '\'' => quoted_length(rest, first),
            _ if is_word(first) => rest.find(|letter| !is_word(letter)).unwrap_or(rest.len()),
            _ => first.len_utf8(),
        };
        let token;
        (token, rest) = rest.split_at(length);
        match first {
            '"' | '\'' if is_in_head => {
                let name = token.trim_matches(first);
                if name != "default"
                    && !name.is_empty()
                    && name.chars().all(|letter| is_word(letter) && letter != '$')
                {
                    names.push(Value::text(name, source.line(line)));
                }
            }
            _ if token == "node" && starts_statement => is_in_head = true,
            _ if matches!(token, "{" | "=" | "inherits") => is_in_head = false,
            _ => {}
        }
        starts_statement =
            matches!(token, "\n" | "}" | "\u{feff}") || (starts_statement && first.is_whitespace());
        line += token.matches('\n').count() as u32;
    }
    names
}

fn is_word(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || "_-.$".contains(letter)
}

/// A quote that its line does not close counts alone: it may stand in a heredoc or an expression.
fn quoted_length(text: &str, quote: char) -> usize {
    let mut letters = text.char_indices().skip(1).take_while(|(_, letter)| *letter != '\n');
    while let Some((at, letter)) = letters.next() {
        match letter {
            '\\' => drop(letters.next()),
            _ if letter == quote => return at + 1,
            _ => {}
        }
    }
    1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_quoted_names_of_blocks_count() {
        let text = "node 'a',\n  /^'x'{2}/, \"b\" { notify { 'n': } } node 'c' inherits 'd' {}\n\
                    /* \nnode 'old' {} */\n# node 'e' {}\nf { 'x':\n  node => 'g',\n}\n$node = 'h'\nnode 'default' {}";
        let names = scan(text, Source::BUILT_IN);
        let found: Vec<_> =
            names.iter().map(|name| (name.as_str().unwrap(), name.origin.line)).collect();
        assert_eq!(found, [("a", 1), ("b", 2), ("c", 2)]);
    }
}
