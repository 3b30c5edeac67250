//! The values of an INI inventory: a Python literal where the text is one, else the text.

use crate::diagnostic::{Diagnostic, Result};
use crate::format::yaml::python::{digits_in, same_key};
use crate::python::unescape;
use crate::value::{Key, Kind, Map, Origin, Value};

/// Python's parser gives up at this many open brackets, and the value is then text.
const MAX_BRACKETS: usize = 200;

pub fn value(text: &str, origin: Origin) -> Result<Value> {
    let mut reader = Reader { rest: text, origin, is_unhashable: false, takes_json_words: false };
    match reader.sequence(None, 0) {
        Some(_) if reader.is_unhashable => {
            let message = "Ansible reads this value as a Python set or dictionary with a collection for a key, and fails";
            Err(Diagnostic::at(origin, message)
                .with_help("put one more pair of quotes around the value"))
        }
        Some(value) => Ok(value),
        None => Ok(Value::text(text, origin)),
    }
}

/// The data that a template's text spells, as Ansible reads it back up to 2.18.
pub fn rendered(text: &str, takes_json_words: bool) -> Option<Value> {
    let mut reader =
        Reader { rest: text, origin: Origin::BUILT_IN, is_unhashable: false, takes_json_words };
    reader.sequence(None, 0).filter(|_| !reader.is_unhashable && !text.starts_with([' ', '\t']))
}

struct Reader<'a> {
    rest: &'a str,
    origin: Origin,
    is_unhashable: bool,
    takes_json_words: bool,
}

impl<'a> Reader<'a> {
    /// Items up to `close`, or the end. Without a comma, anything but `[…]` is its one item.
    fn sequence(&mut self, close: Option<char>, depth: usize) -> Option<Value> {
        let (mut items, mut has_comma) = (Vec::new(), false);
        while self.peek() != close {
            items.push(self.item(depth)?);
            if !self.take(',') {
                break;
            }
            has_comma = true;
        }
        close
            .map_or(self.peek().is_none() && !items.is_empty(), |close| self.take(close))
            .then_some(())?;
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
            '.' if self.word("...") => Kind::Str("...".into()),
            '+' | '-' | '.' | '0'..='9' => self.number()?,
            'T' if self.word("True") => Kind::Bool(true),
            'F' if self.word("False") => Kind::Bool(false),
            'N' if self.word("None") => Kind::Null,
            't' if self.takes_json_words && self.word("true") => Kind::Bool(true),
            'f' if self.takes_json_words && self.word("false") => Kind::Bool(false),
            'n' if self.takes_json_words && self.word("null") => Kind::Null,
            's' if self.word("set()") => Kind::List(Vec::new().into()),
            _ => {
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

    /// A dictionary, or a set, which becomes a list.
    fn braces(&mut self, depth: usize) -> Option<Value> {
        let (mut map, mut is_set) = (Map::default(), None);
        while self.peek() != Some('}') {
            let member = self.item(depth)?;
            let stands_alone = !self.take(':');
            (*is_set.get_or_insert(stands_alone) == stands_alone).then_some(())?;
            let key = Key::from_value(&member);
            let value = if stands_alone { member } else { self.item(depth)? };
            match key {
                Some(key) => drop(map.insert(same_key(&map, &key).unwrap_or(key), value)),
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
        // The commonest value of all is an IP address.
        (word.bytes().filter(|byte| *byte == b'.').count() <= 1).then_some(())?;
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
        digits.match_indices('_').all(|(at, _)| joins_digits(at)).then_some(())?;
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
        while !self.word(quote) {
            match self.letter()? {
                '\\' if is_raw => text.extend(['\\', self.letter()?]),
                '\\' => self.rest = unescape(self.rest, &mut text)?,
                letter => text.push(letter),
            }
        }
        Some(text)
    }

    /// The next letter that is no space; a comment is the end.
    fn peek(&mut self) -> Option<char> {
        self.rest = self.rest.trim_start_matches([' ', '\t', '\n']);
        self.rest.chars().next().filter(|letter| *letter != '#')
    }

    fn take(&mut self, letter: char) -> bool {
        self.peek() == Some(letter) && self.letter().is_some()
    }

    fn word(&mut self, word: &str) -> bool {
        self.rest.strip_prefix(word).map(|rest| self.rest = rest).is_some()
    }

    fn letter(&mut self) -> Option<char> {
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
