//! The names and patterns in a manifest's `node` blocks. They are found without a parser, so that a broken
//! manifest hides none.

use std::path::Path;
use std::sync::Arc;

use crate::hiera::path_pattern::{PathPattern, Syntax};
use crate::project::Snapshot;
use crate::value::{Source, Value};

/// What the heads of `node` blocks hold, in their order. Each text's origin is its block.
#[derive(Default)]
pub struct BlockHeads {
    pub names: Vec<Value>,
    /// The regular expressions, without their slashes.
    pub patterns: Vec<Value>,
}

/// Reads the heads of the blocks in `manifest`, which is a file or a directory.
pub fn heads(files: &Snapshot, manifest: &Path) -> BlockHeads {
    let below = PathPattern {
        directory: manifest.to_string_lossy().into_owned(),
        path: "**/*.pp".into(),
        syntax: Syntax::Glob,
    };
    let paths = if files.is_file(manifest) {
        vec![manifest.to_owned()]
    } else {
        below.files(files).unwrap_or_default().into_iter().map(|found| found.path).collect()
    };
    let read = |path| {
        files.parse(path, "node blocks", |bytes, source| {
            Ok(Arc::new(scan(&String::from_utf8_lossy(bytes), source)))
        })
    };
    let mut heads = BlockHeads::default();
    for of_file in paths.iter().flat_map(read) {
        heads.names.extend_from_slice(&of_file.names);
        heads.patterns.extend_from_slice(&of_file.patterns);
    }
    heads
}

fn scan(text: &str, source: Source) -> BlockHeads {
    let mut heads = BlockHeads::default();
    let mut rest = text;
    let mut line = 1;
    // The head of a block lies between `node` and its `{`.
    let mut is_in_head = false;
    let mut starts_statement = true;
    let mut previous = "";
    while let Some(first) = rest.chars().next() {
        let length = match first {
            '#' => rest.find('\n').unwrap_or(rest.len()),
            '/' if rest.starts_with("/*") => {
                rest[2..].find("*/").map_or(rest.len(), |at| at + "/**/".len())
            }
            '/' if is_in_head => quoted_length(rest, first),
            '"' | '\'' => quoted_length(rest, first),
            _ if is_word(first) => rest.find(|letter| !is_word(letter)).unwrap_or(rest.len()),
            _ => first.len_utf8(),
        };
        let token = &rest[..length];
        rest = &rest[length..];
        match first {
            '"' | '\'' if is_in_head => {
                let name = token.trim_matches(first);
                if name != "default"
                    && !name.is_empty()
                    && name.chars().all(|letter| is_word(letter) && letter != '$')
                {
                    heads.names.push(Value::text(name, source.line(line)));
                }
            }
            '/' if is_in_head && length > 2 && !token.starts_with("/*") => {
                heads.patterns.push(Value::text(&token[1..length - 1], source.line(line)));
            }
            _ if token == "node" && starts_statement => is_in_head = true,
            _ if matches!(token, "{" | "=" | "inherits") => is_in_head = false,
            _ if is_in_head && is_bare_name(previous, token, rest) => {
                heads.names.push(Value::text(token, source.line(line)));
            }
            _ => {}
        }
        starts_statement =
            matches!(token, "\n" | "}" | "\u{feff}") || (starts_statement && first.is_whitespace());
        if !first.is_whitespace() && first != '#' {
            previous = token;
        }
        line += token.matches('\n').count() as u32;
    }
    heads
}

/// Whether a token of a head is a name without quotes. What stands around it tells it from prose.
fn is_bare_name(previous: &str, token: &str, rest: &str) -> bool {
    matches!(previous, "node" | ",")
        && token.starts_with(char::is_alphanumeric)
        && token != "default"
        && rest.trim_start().starts_with(['{', ','])
}

fn is_word(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || "_-.$".contains(letter)
}

/// The length of the quoted text with which `text` starts. A quote that its line does not close
/// counts alone, since it may stand in a heredoc or an expression.
fn quoted_length(text: &str, quote: char) -> usize {
    let mut letters = text.char_indices().skip(1).take_while(|(_, letter)| *letter != '\n');
    while let Some((at, letter)) = letters.next() {
        if letter == quote {
            return at + 1;
        }
        if letter == '\\' {
            letters.next();
        }
    }
    1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_needs_no_quotes() {
        let text = "node a.shop.test,\n  b {}\nnode default {}\n$motd = @(END)\nnode is down, sorry\nEND\n";
        let names = scan(text, Source::BUILT_IN).names;
        assert_eq!(Vec::from_iter(names.iter().filter_map(Value::as_str)), ["a.shop.test", "b"]);
    }

    #[test]
    fn only_the_names_in_the_heads_of_blocks_count() {
        let text = "node 'a',\n  /^'x'{2}/, \"b\" { notify { 'n': } } node 'c' inherits 'd' {}\n\
                    /* \nnode 'old' {} */\n# node 'e' {}\nf { 'x':\n  node => 'g',\n}\n$node = 'h'\nnode 'default' {}";
        let BlockHeads { names, patterns } = scan(text, Source::BUILT_IN);
        assert_eq!(Vec::from_iter(patterns.iter().filter_map(Value::as_str)), ["^'x'{2}"]);
        let found: Vec<_> =
            names.iter().map(|name| (name.as_str().unwrap(), name.origin.line)).collect();
        assert_eq!(found, [("a", 1), ("b", 2), ("c", 2)]);
    }
}
