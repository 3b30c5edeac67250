//! Quoted strings and heredocs, with their escapes and interpolations.

use super::lexer::{Lexer, length_before};
use super::token::{Kind, Piece, Token};
use super::{MAX_NESTING, too_deep};
use crate::diagnostic::{Diagnostic, Result};

/// How the inside of a string is read.
struct Quoting<'a> {
    /// The letters that a backslash escapes; `L` stands for a line break.
    escapes: &'a str,
    interpolates: bool,
    /// Without one, the string runs to the end of the text.
    closer: Option<char>,
}

impl Lexer<'_> {
    pub(super) fn single_quoted(&mut self) -> Result<Kind> {
        let length = length_before(&self.rest()[1..], b'\'').ok_or_else(|| self.unclosed())?;
        let inside = &self.advance(length + 2)[1..=length];
        if !inside.contains('\\') {
            return Ok(Kind::Text(inside.into()));
        }
        Lexer::new(inside, self.at).pieces(&Quoting {
            escapes: "\\'",
            interpolates: false,
            closer: None,
        })
    }

    pub(super) fn double_quoted(&mut self) -> Result<Kind> {
        self.advance(1);
        self.pieces(&Quoting { escapes: "\\$'\"rntsuL", interpolates: true, closer: Some('"') })
    }

    /// `@("END":syntax/escapes)`, whose text starts on the next line.
    pub(super) fn heredoc(&mut self) -> Result<Kind> {
        let header = self.rest()[2..]
            .split_once(')')
            .map(|(header, _)| header)
            .filter(|it| !it.contains('\n'));
        let header =
            header.ok_or_else(|| self.error("this heredoc's parenthesis is never closed"))?;
        let (tag, escapes) =
            match header.split_once('/').map(|(tag, escapes)| (tag, escapes.trim())) {
                None => (header, String::new()),
                Some((tag, "")) => (tag, "\\trnsuL$".to_owned()),
                Some((tag, escapes)) if escapes.chars().all(|it| "trnsuL$".contains(it)) => {
                    (tag, format!("\\{escapes}"))
                }
                Some(_) => return Err(self.error("a heredoc's escapes are t, r, n, s, u, L and $")),
            };
        let tag = tag.split(':').next().unwrap_or(tag).trim();
        let quoted = tag.strip_prefix('"').and_then(|tag| tag.strip_suffix('"')).map(str::trim);
        let tag = quoted.unwrap_or(tag);
        let endless = || self.error(format!("no line ends this heredoc with {tag}"));
        let (lines, offset, first_line) =
            self.following_lines().filter(|_| !tag.is_empty()).ok_or_else(endless)?;
        let (text, length) = heredoc_text(lines, tag).ok_or_else(endless)?;
        self.after_heredoc = Some(offset + length);
        self.advance(header.len() + 3);
        let mut inside = Lexer::new(&text, first_line);
        inside.depth = self.depth;
        inside.pieces(&Quoting { escapes: &escapes, interpolates: quoted.is_some(), closer: None })
    }

    fn pieces(&mut self, quoting: &Quoting) -> Result<Kind> {
        let opening = self.here(Kind::End);
        let mut pieces = Vec::new();
        let mut text = String::new();
        loop {
            let rest = self.rest();
            text.push_str(self.advance(rest.find(['\\', '$', '"']).unwrap_or(rest.len())));
            let Some(special) = self.rest().chars().next() else {
                if quoting.closer.is_some() {
                    return Err(
                        Diagnostic::at(opening.at, UNCLOSED).with_column(opening.column - 1)
                    );
                }
                break;
            };
            self.advance(1);
            match special {
                '\\' => self.escape(quoting.escapes, &mut text),
                '$' if quoting.interpolates => match self.interpolation()? {
                    Some(code) => pieces
                        .extend([Piece::Text(std::mem::take(&mut text).into()), Piece::Code(code)]),
                    None => text.push('$'),
                },
                _ if quoting.closer == Some(special) => break,
                _ => text.push(special),
            }
        }
        if pieces.is_empty() {
            return Ok(Kind::Text(text.into()));
        }
        pieces.push(Piece::Text(text.into()));
        Ok(Kind::Interpolated(pieces))
    }

    /// What follows a backslash. One that escapes nothing stays.
    fn escape(&mut self, escapes: &str, text: &mut String) {
        if escapes.contains('L') && (self.eat("\n") || self.eat("\r\n")) {
            return;
        }
        let rest = self.rest();
        let escaped = match rest
            .chars()
            .next()
            .filter(|letter| *letter != 'L' && escapes.contains(*letter))
        {
            Some('r') => Some(('\r', 1)),
            Some('n') => Some(('\n', 1)),
            Some('t') => Some(('\t', 1)),
            Some('s') => Some((' ', 1)),
            Some('u') => code_point(&rest[1..]).map(|(letter, length)| (letter, length + 1)),
            other => other.map(|letter| (letter, 1)),
        };
        let (letter, length) = escaped.unwrap_or(('\\', 0));
        text.push(letter);
        self.advance(length);
    }

    /// The code after a `$`, if there is any.
    fn interpolation(&mut self) -> Result<Option<Vec<Token>>> {
        if !self.eat("{") {
            return Ok(self
                .variable()?
                .map(|variable| vec![self.here(variable), self.here(Kind::End)]));
        }
        self.depth += 1;
        if self.depth > MAX_NESTING {
            return Err(too_deep(self.at));
        }
        let opened_at = self.at;
        let mut tokens: Vec<Token> = Vec::new();
        let mut open_braces = 1;
        while open_braces > 0 {
            if !self.skip_blanks()? {
                return Err(Diagnostic::at(opened_at, "this ${ is never closed"));
            }
            let token = self.token(tokens.last())?;
            open_braces += i32::from(token.kind.is("{")) - i32::from(token.kind.is("}"));
            tokens.push(if open_braces > 0 { token } else { Token { kind: Kind::End, ..token } });
        }
        self.depth -= 1;
        name_the_variable(&mut tokens);
        Ok(Some(tokens))
    }

    fn unclosed(&self) -> Diagnostic {
        self.error(UNCLOSED)
    }
}

const UNCLOSED: &str = "this quote is never closed";

/// In `${name}`, `${name[0]}` and `${name.upcase}` the first word is a variable.
fn name_the_variable(tokens: &mut [Token]) {
    let [first, second, ..] = tokens else { return };
    if matches!(second.kind, Kind::End) || second.kind.is(".") || second.kind.is("[") {
        let name = match &first.kind {
            Kind::Number(_, digits) => Some(digits.clone()),
            other => other.word(),
        };
        if let Some(name) = name {
            first.kind = Kind::Variable(name);
        }
    }
}

/// The letter of `00e9` or `{1F600}`, and how long that spelling is.
fn code_point(text: &str) -> Option<(char, usize)> {
    let (digits, length) = match text.strip_prefix('{') {
        Some(braced) => braced.split_once('}').map(|(digits, _)| (digits, digits.len() + 2))?,
        None => (text.get(..4)?, 4),
    };
    Some((char::from_u32(u32::from_str_radix(digits, 16).ok()?)?, length))
}

/// The text before the line that ends with `tag`, without its margin, and the bytes up to that line's end.
fn heredoc_text(lines: &str, tag: &str) -> Option<(String, usize)> {
    let mut length = 0;
    let last = lines.split_inclusive('\n').find(|line| {
        length += line.len();
        line.trim_end().ends_with(tag)
    })?;
    let marks = last.trim_end().strip_suffix(tag)?.trim_end();
    let trimmed = marks.strip_suffix('-').map(str::trim_end);
    let before_bar = trimmed.unwrap_or(marks).strip_suffix('|').unwrap_or("");
    let margin = &before_bar[before_bar.trim_end().len()..];
    let body = lines[..length - last.len()].split_inclusive('\n');
    let mut text: String = body.map(|line| line.strip_prefix(margin).unwrap_or(line)).collect();
    if trimmed.is_some() && text.pop().is_some() && text.ends_with('\r') {
        text.pop();
    }
    Some((text, length))
}
