//! Python's literals, as `ast.literal_eval` reads them. Ansible takes the values of an INI
//! inventory for such literals, and up to 2.18 the results of templates too.

use crate::diagnostic::{Diagnostic, Result};
use crate::format::yaml::python::{digits_in, same_key};
use crate::python::unescape;
use crate::value::{Key, Kind, Map, Origin, Value};

/// Python's parser gives up at this many open brackets, and the value is then text.
const MAX_BRACKETS: usize = 200;

/// Reads a value of an INI inventory: a Python literal if the text is one, and else the text
/// itself.
pub fn value(text: &str, origin: Origin) -> Result<Value> {
    let mut parser =
        LiteralParser { rest: text, origin, is_unhashable: false, takes_json_words: false };
    match parser.sequence(None, 0) {
        Some(_) if parser.is_unhashable => {
            let message = "Ansible reads this value as a Python set or dictionary with a \
                collection for a key, and fails";
            Err(Diagnostic::at(origin, message)
                .with_help("put one more pair of quotes around the value"))
        }
        Some(value) => Ok(value),
        None => Ok(Value::text(text, origin)),
    }
}

/// Returns the data that a template's text spells, as Ansible reads it back up to 2.18.
pub fn rendered(text: &str, takes_json_words: bool) -> Option<Value> {
    let mut parser = LiteralParser {
        rest: text,
        origin: Origin::BUILT_IN,
        is_unhashable: false,
        takes_json_words,
    };
    parser.sequence(None, 0).filter(|_| !parser.is_unhashable && !text.starts_with([' ', '\t']))
}

/// Each method returns `None` where the text is no literal.
struct LiteralParser<'a> {
    rest: &'a str,
    origin: Origin,
    /// Whether a collection was used as a key or as a member of a set, at which Python fails.
    is_unhashable: bool,
    /// Whether `true`, `false` and `null` are literals too.
    takes_json_words: bool,
}

impl<'a> LiteralParser<'a> {
    /// Reads items up to `close`, or to the end of the text. One item without a comma stands for
    /// itself, except in `[…]`.
    fn sequence(&mut self, close: Option<char>, depth: usize) -> Option<Value> {
        let mut items = Vec::new();
        let mut has_comma = false;
        while self.peek() != close {
            items.push(self.item(depth)?);
            if !self.take(',') {
                break;
            }
            has_comma = true;
        }
        let is_closed = match close {
            Some(close) => self.take(close),
            None => self.peek().is_none() && !items.is_empty(),
        };
        if !is_closed {
            return None;
        }
        if items.len() == 1 && !has_comma && close != Some(']') {
            items.pop()
        } else {
            Some(Value::list(items, self.origin))
        }
    }

    fn item(&mut self, depth: usize) -> Option<Value> {
        let first = self.peek().filter(|_| depth < MAX_BRACKETS)?;
        let kind = match first {
            '(' | '[' | '{' => {
                self.take(first);
                return match first {
                    '(' => self.sequence(Some(')'), depth + 1),
                    '[' => self.sequence(Some(']'), depth + 1),
                    _ => self.braces(depth + 1),
                };
            }
            '.' if self.take_word("...") => Kind::Str("...".into()),
            '+' | '-' | '.' | '0'..='9' => self.number()?,
            'T' if self.take_word("True") => Kind::Bool(true),
            'F' if self.take_word("False") => Kind::Bool(false),
            'N' if self.take_word("None") => Kind::Null,
            't' if self.takes_json_words && self.take_word("true") => Kind::Bool(true),
            'f' if self.takes_json_words && self.take_word("false") => Kind::Bool(false),
            'n' if self.takes_json_words && self.take_word("null") => Kind::Null,
            's' if self.take_word("set()") => Kind::List(Vec::new().into()),
            _ => {
                // Strings that stand side by side are one.
                let mut text = self.string()?;
                while self
                    .peek()
                    .is_some_and(|next| matches!(next, '"' | '\'') || next.is_ascii_alphabetic())
                {
                    text += &self.string()?;
                }
                Kind::Str(text.into())
            }
        };
        Some(Value::new(kind, self.origin))
    }

    /// Reads a dictionary or a set. A set becomes a list.
    fn braces(&mut self, depth: usize) -> Option<Value> {
        let mut map = Map::default();
        // The first member decides which of the two it is.
        let mut is_set = None;
        while self.peek() != Some('}') {
            let member = self.item(depth)?;
            let stands_alone = !self.take(':');
            if *is_set.get_or_insert(stands_alone) != stands_alone {
                return None;
            }
            let key = Key::from_value(&member);
            let value = if stands_alone { member } else { self.item(depth)? };
            match key {
                Some(key) => {
                    map.insert(same_key(&map, &key).unwrap_or(key), value);
                }
                None => self.is_unhashable = true,
            }
            if !self.take(',') {
                break;
            }
        }
        self.take('}').then(|| match is_set {
            Some(true) => Value::list(map.into_values().collect(), self.origin),
            _ => Value::map(map, self.origin),
        })
    }

    fn number(&mut self) -> Option<Kind> {
        let negative = !self.take('+') && self.take('-');
        self.peek().filter(|first| first.is_ascii_digit() || *first == '.')?;
        let mut previous = ' ';
        let end = self.rest.find(|letter: char| {
            let follows_exponent = matches!(std::mem::replace(&mut previous, letter), 'e' | 'E');
            !(letter.is_ascii_alphanumeric()
                || matches!(letter, '.' | '_')
                || (follows_exponent && matches!(letter, '+' | '-')))
        });
        let word = self.advance(end.unwrap_or(self.rest.len()));
        // The commonest value of all is an IP address, so that is ruled out early.
        if word.bytes().filter(|byte| *byte == b'.').count() > 1 {
            return None;
        }
        let (radix, digits) = match word.get(..2) {
            Some("0x" | "0X") => (16, &word[2..]),
            Some("0o" | "0O") => (8, &word[2..]),
            Some("0b" | "0B") => (2, &word[2..]),
            _ => (10, word),
        };
        let is_digit = |letter: char| letter.is_digit(radix);
        let joins_digits = |at: usize| {
            (at == 0 || digits[..at].ends_with(is_digit)) && digits[at + 1..].starts_with(is_digit)
        };
        if !digits.match_indices('_').all(|(at, _)| joins_digits(at)) {
            return None;
        }
        let digits = digits.replace('_', "");
        if !digits.is_empty() && digits.chars().all(is_digit) {
            let is_old_octal =
                radix == 10 && digits.starts_with('0') && digits.contains(|digit| digit != '0');
            return digits_in(radix, negative, &digits).filter(|_| !is_old_octal);
        }
        let number: f64 = digits.parse().ok().filter(|_| radix == 10)?;
        Some(Kind::Float(if negative { -number } else { number }))
    }

    fn string(&mut self) -> Option<String> {
        let start = self.rest.bytes().take(3).position(|byte| matches!(byte, b'"' | b'\''))?;
        let is_raw = match self.advance(start).to_ascii_lowercase().as_str() {
            "" | "u" | "b" => false,
            "r" | "rb" | "br" => true,
            _ => return None,
        };
        let is_tripled = self.rest.starts_with("'''") || self.rest.starts_with("\"\"\"");
        let quote = self.advance(if is_tripled { 3 } else { 1 });
        let mut text = String::new();
        while !self.take_word(quote) {
            match self.next_letter()? {
                '\\' if is_raw => text.extend(['\\', self.next_letter()?]),
                '\\' => self.rest = unescape(self.rest, &mut text)?,
                letter => text.push(letter),
            }
        }
        Some(text)
    }

    /// Skips spaces and returns the next letter. A comment counts as the end of the text.
    fn peek(&mut self) -> Option<char> {
        self.rest = self.rest.trim_start_matches([' ', '\t', '\n']);
        self.rest.chars().next().filter(|letter| *letter != '#')
    }

    fn take(&mut self, letter: char) -> bool {
        self.peek() == Some(letter) && self.next_letter().is_some()
    }

    fn take_word(&mut self, word: &str) -> bool {
        let Some(rest) = self.rest.strip_prefix(word) else { return false };
        self.rest = rest;
        true
    }

    fn next_letter(&mut self) -> Option<char> {
        let letter = self.rest.chars().next()?;
        self.advance(letter.len_utf8());
        Some(letter)
    }

    fn advance(&mut self, bytes: usize) -> &'a str {
        let (passed, rest) = self.rest.split_at(bytes);
        self.rest = rest;
        passed
    }
}
