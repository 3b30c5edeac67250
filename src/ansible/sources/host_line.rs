//! One line of an INI inventory, taken as a line of hosts. That needs no other line, so many can be
//! read at once.

use std::borrow::Cow;

use smallvec::SmallVec;

use super::literal;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::{NodeId, Nodes};
use crate::value::{Key, Origin, Value};

pub struct HostLine<'a> {
    pub pattern: Cow<'a, str>,
    /// The host that has the pattern for its name, if there is one yet.
    pub namesake: Option<NodeId>,
    /// A fault in the pattern goes before one in these.
    pub variables: std::result::Result<Vec<(Key, Value)>, Box<Diagnostic>>,
}

/// What a line is, if it turns out to stand in a section of hosts. `None` if it has no word.
pub type AsHosts<'a> = std::result::Result<Option<HostLine<'a>>, Box<Diagnostic>>;

impl<'a> HostLine<'a> {
    pub fn read_all(lines: &[(&'a str, Origin)], known: &Nodes) -> Vec<AsHosts<'a>> {
        let mut key = Key::Null;
        let read = |(line, origin): &(&'a str, Origin)| Self::read(line, *origin, &mut key).map_err(Box::new);
        let mut readings: Vec<_> = lines.iter().map(read).collect();
        // In a loop of their own, the lookups wait for memory side by side.
        readings.iter_mut().flatten().flatten().for_each(|line| line.namesake = known.id(&line.pattern));
        readings
    }

    /// `key` is the last variable's name, which line after line tends to repeat.
    fn read(line: &'a str, origin: Origin, key: &mut Key) -> Result<Option<Self>> {
        let mut words = words(line)?.into_iter();
        Ok(words.next().map(|pattern| Self {
            namesake: None,
            pattern,
            variables: variables(words.as_slice(), origin, key).map_err(Box::new),
        }))
    }
}

fn variables(words: &[Cow<str>], origin: Origin, key: &mut Key) -> Result<Vec<(Key, Value)>> {
    let mut variables: Vec<(Key, Value)> = Vec::with_capacity(words.len());
    for (word, position) in words.iter().zip(2..) {
        let Some((name, text)) = word.split_once('=') else {
            let error = Diagnostic::new(format!("word {position} of this host line is not key=value"));
            return Err(error.with_help("quote a value that has spaces, and put none around ="));
        };
        if key.as_str() != Some(name) {
            *key = name.into();
        }
        variables.retain(|(earlier, _)| earlier != key);
        variables.push((key.clone(), literal::value(text, origin)?));
    }
    Ok(variables)
}

/// As Python's `shlex` splits, for which a `#` starts a comment even inside a word.
fn words(line: &str) -> Result<SmallVec<[Cow<'_, str>; 4]>> {
    if !line.bytes().fold(false, |is_special, byte| is_special | matches!(byte, b'"' | b'\'' | b'\\' | b'#')) {
        return Ok(line.split_ascii_whitespace().map(Cow::Borrowed).collect());
    }
    let (mut words, mut word, mut quote) = (SmallVec::new(), None::<String>, None);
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
                let escaped =
                    letters.next().ok_or_else(|| Diagnostic::new("a host line cannot be continued with \\"))?;
                let is_kept = quote.is_some() && !matches!(escaped, '"' | '\\');
                word.get_or_insert_default().extend(is_kept.then_some('\\').into_iter().chain([escaped]));
            }
            _ => word.get_or_insert_default().push(letter),
        }
    }
    words.extend(word.map(Cow::Owned));
    quote.map_or(Ok(words), |quote| Err(Diagnostic::new(format!("the quote {quote} is not closed"))))
}
