//! Text to tokens. Strings are read in `strings`, and the text of templates in `epp`.

use super::token::{KEYWORDS, Kind, LIST_START, LONE_PARENTHESIS, PUNCTUATION, Token, number};
use crate::diagnostic::{Diagnostic, Result};
use crate::value::Origin;

pub struct Lexer<'a> {
    text: &'a str,
    position: usize,
    line_start: usize,
    pub(super) at: Origin,
    /// Where reading goes on after this line, whose heredocs have taken the lines between.
    pub(super) after_heredoc: Option<usize>,
    /// How many interpolations are open.
    pub(super) depth: usize,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str, at: Origin) -> Self {
        Self { text, position: 0, line_start: 0, at, after_heredoc: None, depth: 0 }
    }

    pub fn code(mut self) -> Result<Vec<Token>> {
        let mut tokens = Vec::with_capacity(self.text.len() / 12);
        while self.skip_blanks()? {
            tokens.push(self.token(tokens.last())?);
        }
        tokens.push(self.here(Kind::End));
        Ok(tokens)
    }

    pub(super) fn rest(&self) -> &'a str {
        &self.text[self.position..]
    }

    /// The text after the current line and its heredocs so far, its offset and its first line.
    pub(super) fn following_lines(&self) -> Option<(&'a str, usize, Origin)> {
        let start =
            self.after_heredoc.or_else(|| Some(self.position + self.rest().find('\n')? + 1))?;
        let skipped = self.text.get(self.position..start)?.matches('\n').count() as u32;
        Some((&self.text[start..], start, Origin { line: self.at.line + skipped, ..self.at }))
    }

    pub(super) fn advance(&mut self, bytes: usize) -> &'a str {
        let taken = &self.rest()[..bytes];
        for (offset, _) in taken.bytes().enumerate().filter(|(_, byte)| *byte == b'\n') {
            self.at.line += 1;
            self.line_start = self.position + offset + 1;
        }
        self.position += bytes;
        taken
    }

    pub(super) fn eat(&mut self, prefix: &str) -> bool {
        let is_there = self.rest().starts_with(prefix);
        if is_there {
            self.advance(prefix.len());
        }
        is_there
    }

    pub(super) fn here(&self, kind: Kind) -> Token {
        Token { kind, at: self.at, column: (self.position - self.line_start) as u32 + 1 }
    }

    pub(super) fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::at(self.at, message).with_column(self.here(Kind::End).column)
    }

    /// Skips spaces and comments, and says whether anything follows.
    pub(super) fn skip_blanks(&mut self) -> Result<bool> {
        self.skip_blanks_until(None)
    }

    /// Like `skip_blanks`, where `closer` ends a comment as the end of its line does.
    pub(super) fn skip_blanks_until(&mut self, closer: Option<&str>) -> Result<bool> {
        loop {
            let rest = self.rest();
            let length = match rest.chars().next() {
                None => return Ok(false),
                Some('\n') => self
                    .after_heredoc
                    .take()
                    .map_or(1, |end| end.saturating_sub(self.position).max(1)),
                Some('#') => {
                    let line = &rest[..rest.find('\n').unwrap_or(rest.len())];
                    let closed = closer.and_then(|closer| line.find(closer));
                    closed.map_or(line.len(), |end| end - usize::from(line[..end].ends_with('-')))
                }
                Some('/') if rest.starts_with("/*") => {
                    rest[2..]
                        .find("*/")
                        .ok_or_else(|| self.error("this comment is never closed"))?
                        + 4
                }
                Some(blank) if blank.is_whitespace() => blank.len_utf8(),
                Some(_) => return Ok(true),
            };
            self.advance(length);
        }
    }

    pub(super) fn token(&mut self, previous: Option<&Token>) -> Result<Token> {
        let start = self.here(Kind::End);
        let rest = self.rest();
        let kind = match rest.as_bytes() {
            [b'\'', ..] => self.single_quoted()?,
            [b'"', ..] => self.double_quoted()?,
            [b'@', b'(', ..] => self.heredoc()?,
            [b'$', ..] => {
                self.advance(1);
                self.variable()?.ok_or_else(|| self.error("a variable's name must follow '$'"))?
            }
            [b'0'..=b'9', ..] => self.number()?,
            [b'a'..=b'z' | b'_', ..] | [b':', b':', b'a'..=b'z' | b'_', ..] => self.word(),
            [b'A'..=b'Z', ..] | [b':', b':', b'A'..=b'Z', ..] => self.type_name()?,
            [b'/', ..] if !previous.is_some_and(|token| token.kind.ends_a_value()) => {
                self.regex()?
            }
            _ => self.punctuation()?,
        };
        Ok(Token { kind, ..start })
    }

    /// The name after a `$`, if there is one.
    pub(super) fn variable(&mut self) -> Result<Option<Kind>> {
        let name = self.advance(qualified_length(self.rest(), word_length));
        let last = name.rsplit("::").next().unwrap_or(name);
        let is_capture = name.bytes().all(|byte| byte.is_ascii_digit());
        if !is_capture
            && !last.starts_with(|first: char| first.is_ascii_lowercase() || first == '_')
        {
            return Err(self.error(format!(
                "${name} is no variable's name: it must start with a lower-case letter"
            )));
        }
        Ok((!name.is_empty()).then(|| Kind::Variable(name.into())))
    }

    fn word(&mut self) -> Kind {
        let word = self.advance(qualified_length(self.rest(), |text| {
            if !text.starts_with(|first: char| first.is_ascii_lowercase() || first == '_') {
                return 0;
            }
            let length =
                text.bytes().take_while(|byte| is_word_byte(*byte) || *byte == b'-').count();
            text[..length].trim_end_matches('-').len()
        }));
        KEYWORDS
            .iter()
            .find(|keyword| **keyword == word)
            .map_or_else(|| Kind::Word(word.into()), |it| Kind::Symbol(it))
    }

    fn type_name(&mut self) -> Result<Kind> {
        let capitalized = |text: &str| text.starts_with(|first: char| first.is_ascii_uppercase());
        let name = self.advance(qualified_length(self.rest(), |it| {
            if capitalized(it) { word_length(it) } else { 0 }
        }));
        if self.rest().starts_with("::") {
            return Err(self.error(format!(
                "each segment of a type's name starts with a capital, also after {name}"
            )));
        }
        Ok(Kind::TypeName(name.into()))
    }

    fn number(&mut self) -> Result<Kind> {
        let rest = self.rest();
        let digit_at = |index: usize| rest.as_bytes().get(index).is_some_and(u8::is_ascii_digit);
        let mut length = word_length(rest);
        if rest[length..].starts_with('.') && digit_at(length + 1) {
            length += 1 + word_length(&rest[length + 1..]);
        }
        let is_hexadecimal = rest.starts_with("0x") || rest.starts_with("0X");
        if !is_hexadecimal
            && rest[..length].ends_with(['e', 'E'])
            && rest[length..].starts_with('-')
        {
            length += 1 + word_length(&rest[length + 1..]);
        }
        let text = &rest[..length];
        let value = number(text)
            .ok_or_else(|| self.error(format!("{text} is no number")).with_help("quote it"))?;
        Ok(Kind::Number(value, self.advance(length).into()))
    }

    fn regex(&mut self) -> Result<Kind> {
        let Some(length) = length_before(&self.rest()[1..], b'/') else {
            return self.punctuation();
        };
        Ok(Kind::Regex(self.advance(length + 2)[1..=length].replace("\\/", "/").into()))
    }

    fn punctuation(&mut self) -> Result<Kind> {
        let (before, rest) = self.text.split_at(self.position);
        let Some(symbol) = PUNCTUATION.iter().find(|symbol| rest.starts_with(**symbol)) else {
            return Err(self
                .error(format!("syntax error at {:?}", rest.chars().next().unwrap_or_default())));
        };
        let kind = Kind::Symbol(match *symbol {
            "[" if before.is_empty() || before.ends_with(char::is_whitespace) => LIST_START,
            "(" if before[self.line_start..].trim_end().is_empty() => LONE_PARENTHESIS,
            other => other,
        });
        self.advance(symbol.len());
        Ok(kind)
    }
}

/// The bytes before the first `closer` that no backslash escapes.
pub(super) fn length_before(text: &str, closer: u8) -> Option<usize> {
    let mut is_escaped = false;
    text.bytes().position(|byte| {
        let closes = byte == closer && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        closes
    })
}

/// The length of segments that `::` joins and may precede.
fn qualified_length(text: &str, segment: impl Fn(&str) -> usize) -> usize {
    let mut length = segment(text);
    while let Some(next) = text[length..].strip_prefix("::").map(&segment).filter(|next| *next > 0)
    {
        length += 2 + next;
    }
    length
}

fn word_length(text: &str) -> usize {
    text.bytes().take_while(|byte| is_word_byte(*byte)).count()
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}
