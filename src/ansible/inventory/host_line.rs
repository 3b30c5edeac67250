//! The words of an INI inventory's line of hosts.

use std::borrow::Cow;

use crate::ansible::literal;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::NodeId;
use crate::format::scan::Stops;
use crate::value::{Key, Origin, Text, Value};

const ENDS_A_PLAIN_WORD: Stops<5> = Stops { bytes: *b" \"'\\#", with_high: false };

/// A line in a section of any kind.
pub struct Line<'a> {
    pub text: &'a str,
    pub origin: Origin,
    /// The text up to the first space, quote or the like.
    pub start: &'a str,
    /// The host that has `start` for its name, if one is known.
    pub known_host: Option<NodeId>,
}

/// Splits one host line after another, and reuses its buffers from line to line.
#[derive(Default)]
pub struct HostLineParser<'a> {
    /// The words after the pattern of hosts.
    words: Vec<Cow<'a, str>>,
    variables: Vec<(Key, Value)>,
    /// The name of the last variable. The next line tends to repeat it, and then shares the text.
    last_name: Text,
}

impl<'a> Line<'a> {
    pub fn new(text: &'a str, origin: Origin) -> Self {
        Self { text, origin, start: &text[..ENDS_A_PLAIN_WORD.until(text)], known_host: None }
    }
}

impl<'a> HostLineParser<'a> {
    /// Moves on to this line, and returns its first word.
    pub fn split(&mut self, line: &Line<'a>) -> Result<Option<Cow<'a, str>>> {
        self.words.clear();
        let mut word = line.start;
        let mut rest = line.text;
        // Words without quotes, escapes or comments are borrowed. The first other word ends the
        // loop.
        while let [] | [b' ' | b'\t', ..] = rest.as_bytes()[word.len()..] {
            self.words.push(word.into());
            rest = rest[word.len()..].trim_ascii_start();
            if rest.is_empty() {
                break;
            }
            word = &rest[..ENDS_A_PLAIN_WORD.until(rest)];
        }
        split_quoted(rest, &mut self.words)?;
        Ok((!self.words.is_empty()).then(|| self.words.remove(0)))
    }

    /// Returns the variables on the line that was split last. Of a name that is set twice, the last
    /// counts.
    pub fn variables(&mut self, origin: Origin) -> Result<&[(Key, Value)]> {
        self.variables.clear();
        for (word, position) in self.words.iter().zip(2..) {
            let Some((name, text)) = word.split_once('=') else {
                let error =
                    Diagnostic::new(format!("word {position} of this host line is not key=value"));
                return Err(error.with_help("quote a value that has spaces, and put none around ="));
            };
            if self.last_name != name {
                self.last_name = name.into();
            }
            self.variables.retain(|(earlier, _)| earlier.as_str() != Some(name));
            self.variables.push((self.last_name.clone().into(), literal::value(text, origin)?));
        }
        Ok(&self.variables)
    }
}

/// Adds the words of the line as Python's `shlex` splits it, for which a `#` starts a comment even
/// inside a word.
fn split_quoted(line: &str, words: &mut Vec<Cow<str>>) -> Result<()> {
    let mut word: Option<String> = None;
    let mut quote = None;
    let mut letters = line.chars();
    while let Some(letter) = letters.next() {
        match (letter, quote) {
            ('#', None) => break,
            (' ' | '\t', None) => words.extend(word.take().map(Cow::Owned)),
            ('"' | '\'', None) => {
                word.get_or_insert_default();
                quote = Some(letter);
            }
            _ if quote == Some(letter) => quote = None,
            ('\\', None | Some('"')) => {
                let escaped = letters
                    .next()
                    .ok_or_else(|| Diagnostic::new("a host line cannot be continued with \\"))?;
                let word = word.get_or_insert_default();
                // Inside double quotes, a backslash escapes only a quote or itself.
                if quote.is_some() && !matches!(escaped, '"' | '\\') {
                    word.push('\\');
                }
                word.push(escaped);
            }
            _ => word.get_or_insert_default().push(letter),
        }
    }
    words.extend(word.map(Cow::Owned));
    match quote {
        Some(quote) => Err(Diagnostic::new(format!("the quote {quote} is not closed"))),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::write::text::inline;
    use crate::value::Secrets;

    #[test]
    fn a_line_keeps_nothing_of_the_one_before() {
        let mut reader = HostLineParser::default();
        for (text, expected) in [
            ("web1 a=1 b=2\tc=3", "web1 a=1 b=2 c=3"),
            ("web2  b=4 a=5 b=6", "web2 a=5 b=6"),
            ("web3", "web3"),
            ("we'b'4 a=\"x y\" d=7#8 e=9", "web4 a=\"x y\" d=7"),
        ] {
            let pattern = reader.split(&Line::new(text, Origin::BUILT_IN)).unwrap().unwrap();
            let variables = reader.variables(Origin::BUILT_IN).unwrap().iter();
            let shown: String = variables
                .map(|(key, it)| format!(" {key}={}", inline(it, Secrets::Masked)))
                .collect();
            assert_eq!(format!("{pattern}{shown}"), expected);
        }
    }
}
