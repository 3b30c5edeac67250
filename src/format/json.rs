//! JSON data, with the line of every key and item.

use super::MAX_DEPTH;
use super::scan::Stops;
use crate::diagnostic::{Diagnostic, Result};
use crate::value::{Key, Kind, Map, Origin, Source, Text, Value};

const STRING_STOPS: Stops<2> = Stops { bytes: *b"\"\\", with_high: false };

/// What each language's reader takes beyond strict JSON.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flavor {
    /// `NaN`, `Infinity` and `-Infinity`.
    Python,
    /// `/* */` and `//` comments, and a backslash before any letter.
    Ruby,
}

/// Reads one JSON value. The last of two equal keys wins.
pub fn parse(text: &str, source: Source, flavor: Flavor) -> Result<Value> {
    let mut parser =
        JsonParser { text, at: 0, line: 1, source, flavor, entries: Vec::with_capacity(16) };
    let value = parser.value(0)?;
    match parser.peek() {
        None => Ok(value),
        Some(_) => Err(parser.error("there is more text after the JSON value")),
    }
}

struct JsonParser<'a> {
    text: &'a str,
    /// The offset of the next byte.
    at: usize,
    line: u32,
    source: Source,
    flavor: Flavor,
    /// The entries so far of all dictionaries that are open, so that each can be made at its final
    /// size.
    entries: Vec<(Key, Value)>,
}

impl<'a> JsonParser<'a> {
    fn value(&mut self, depth: usize) -> Result<Value> {
        if depth > MAX_DEPTH {
            return Err(self
                .error(format!("lists and dictionaries nest deeper than the limit of {MAX_DEPTH}"))
                .cannot_know());
        }
        let first = self.peek();
        let origin = self.origin();
        let kind = match first {
            Some(b'{') => self.dictionary(depth)?,
            Some(b'[') => self.list(depth)?,
            Some(b'"') => Kind::Str(self.string()?),
            _ => self.word()?,
        };
        Ok(Value::new(kind, origin))
    }

    fn dictionary(&mut self, depth: usize) -> Result<Kind> {
        let first_entry = self.entries.len();
        self.members(b'}', |parser| {
            if parser.peek() != Some(b'"') {
                return Err(parser.error("expected a key in double quotes"));
            }
            let origin = parser.origin();
            let key = parser.string()?;
            if !parser.take(b':') {
                return Err(parser.error("expected `:` after the key"));
            }
            let value = parser.value(depth + 1)?.at(origin);
            parser.entries.push((Key::Str(key), value));
            Ok(())
        })?;
        Ok(Kind::Map(self.entries.drain(first_entry..).collect::<Map>().into()))
    }

    fn list(&mut self, depth: usize) -> Result<Kind> {
        let mut items = Vec::new();
        self.members(b']', |parser| {
            items.push(parser.value(depth + 1)?);
            Ok(())
        })?;
        Ok(Kind::List(items.into()))
    }

    /// Reads from an opening bracket to `close`, calling `member` for what stands between the
    /// commas.
    fn members(
        &mut self,
        close: u8,
        mut member: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        self.at += 1;
        if self.take(close) {
            return Ok(());
        }
        loop {
            member(self)?;
            if self.take(close) {
                return Ok(());
            }
            if !self.take(b',') {
                return Err(self.error(format!("expected `,` or `{}`", char::from(close))));
            }
        }
    }

    /// Reads a number, or a constant such as `true`.
    fn word(&mut self) -> Result<Kind> {
        let rest = self.rest();
        let end =
            rest.find(|letter: char| !letter.is_ascii_alphanumeric() && !"+-.".contains(letter));
        let word = &rest[..end.unwrap_or(rest.len())];
        let kind = match (word, self.flavor) {
            ("true", _) => Kind::Bool(true),
            ("false", _) => Kind::Bool(false),
            ("null", _) => Kind::Null,
            ("NaN", Flavor::Python) => Kind::Float(f64::NAN),
            ("Infinity", Flavor::Python) => Kind::Float(f64::INFINITY),
            ("-Infinity", Flavor::Python) => Kind::Float(f64::NEG_INFINITY),
            _ if rest.starts_with('\u{feff}') => {
                return Err(self.error("JSON may not start with a byte-order mark"));
            }
            _ => number(word).ok_or_else(|| self.error("expected a JSON value"))?,
        };
        self.at += word.len();
        Ok(kind)
    }

    fn string(&mut self) -> Result<Text> {
        self.at += 1;
        let mut text = String::new();
        loop {
            let rest = self.rest();
            let end = STRING_STOPS.until(rest);
            self.at += end;
            let stop = rest.as_bytes().get(end);
            if !matches!(stop, Some(b'"' | b'\\')) {
                return Err(self.error("the string is not closed, or holds a control character"));
            }
            self.at += 1;
            if stop == Some(&b'"') {
                return Ok(if text.is_empty() {
                    rest[..end].into()
                } else {
                    (text + &rest[..end]).into()
                });
            }
            text.push_str(&rest[..end]);
            text.push(self.escape().ok_or_else(|| self.error("this escape is not valid in JSON"))?);
        }
    }

    fn escape(&mut self) -> Option<char> {
        let letter = self.rest().chars().next()?;
        self.at += letter.len_utf8();
        Some(match letter {
            'n' => '\n',
            't' => '\t',
            'r' => '\r',
            'b' => '\u{8}',
            'f' => '\u{c}',
            'u' => {
                let mut units = vec![self.code_unit()?];
                // A high surrogate goes together with the next unit.
                if (0xd800..0xdc00).contains(&units[0]) && self.rest().starts_with("\\u") {
                    self.at += 2;
                    units.push(self.code_unit()?);
                }
                char::decode_utf16(units).next()?.unwrap_or(char::REPLACEMENT_CHARACTER)
            }
            '"' | '\\' | '/' => letter,
            _ if self.flavor == Flavor::Ruby && letter >= ' ' => letter,
            _ => return None,
        })
    }

    fn code_unit(&mut self) -> Option<u16> {
        let digits = self.rest().get(..4).filter(|digits| !digits.starts_with('+'))?;
        self.at += 4;
        u16::from_str_radix(digits, 16).ok()
    }

    /// The next byte that is neither space nor comment.
    fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.text.as_bytes().get(self.at)? {
                b' ' | b'\t' | b'\r' => self.at += 1,
                b'\n' => {
                    self.at += 1;
                    self.line += 1;
                }
                b'/' if self.flavor == Flavor::Ruby && self.skip_comment() => {}
                byte => return Some(byte),
            }
        }
    }

    /// Passes over a comment, and says whether there was one.
    #[cold]
    fn skip_comment(&mut self) -> bool {
        let rest = self.rest();
        let length = match rest.as_bytes() {
            [b'/', b'/', ..] => rest.find('\n').unwrap_or(rest.len()),
            [b'/', b'*', ..] => rest[2..].find("*/").map_or(0, |end| end + 4),
            _ => 0,
        };
        self.line += rest[..length].bytes().filter(|byte| *byte == b'\n').count() as u32;
        self.at += length;
        length > 0
    }

    fn take(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        if found {
            self.at += 1;
        }
        found
    }

    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn origin(&self) -> Origin {
        self.source.line(self.line)
    }

    fn error(&self, message: impl Into<String>) -> Diagnostic {
        let column =
            self.text[..self.at].chars().rev().take_while(|letter| *letter != '\n').count() + 1;
        Diagnostic::at(self.origin(), message).with_column(column as u32)
    }
}

fn number(word: &str) -> Option<Kind> {
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let unsigned = word.strip_prefix('-').unwrap_or(word);
    let mantissa = unsigned.split(['e', 'E']).next()?;
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, "0"));
    if !is_digits(whole) || !is_digits(fraction) || (whole.len() > 1 && whole.starts_with('0')) {
        None
    } else if whole == unsigned {
        Some(word.parse().map_or_else(|_| Kind::BigInt(word.into()), Kind::Int))
    } else {
        word.parse().ok().map(Kind::Float)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str, flavor: Flavor) -> Result<Value> {
        parse(text, Source::file("a.json"), flavor)
    }

    #[test]
    fn keys_and_items_have_their_lines() {
        let value = read("{\n \"a\":\n [1e3,\n \"\\ud83d\\ude00\\n\"]}", Flavor::Python).unwrap();
        let list = value.get("a").unwrap();
        let items = list.as_list().unwrap();
        assert_eq!([list.origin.line, items[0].origin.line, items[1].origin.line], [2, 3, 4]);
        assert!(matches!(items[0].kind, Kind::Float(1000.0)));
        assert_eq!(items[1].as_str(), Some("😀\n"));
    }

    #[test]
    fn what_is_no_json_is_refused_at_its_place() {
        for text in ["{a: 1}", "[1,]", "01", "1.", "\"a\nb\"", "{} x", "// c\n1", "", "\"\\é\""] {
            assert!(read(text, Flavor::Python).is_err(), "{text}");
        }
        assert!(read("// c\n1", Flavor::Ruby).is_ok());
        assert_eq!(
            read("{\n  \"a\" 1}", Flavor::Python).unwrap_err().place().unwrap(),
            "a.json:2:7"
        );
    }
}
