//! HOCON text to a list of assignments.

use super::{Assignment, Piece};
use crate::diagnostic::{Diagnostic, Result};
use crate::format::MAX_DEPTH;
use crate::format::json::{self, Flavor};
use crate::format::yaml::python::digits_in;
use crate::value::{Kind, Origin, Source, Text, Value};

/// The characters that end an unquoted word.
const RESERVED: &str = "$\"{}[]:=,+#`^?!@*&\\";

pub(super) fn assignments(text: &str, source: Source) -> Result<Vec<Assignment>> {
    let mut parser = HoconParser { rest: text, line: 1, source };
    parser.skip_blank();
    if parser.rest.starts_with('[') {
        return Err(parser.error("a HOCON file must hold an object"));
    }
    // The braces around the whole file are optional.
    let close = parser.take("{").then_some("}");
    let assignments = parser.fields(close, 0)?;
    parser.skip_blank();
    if !parser.rest.is_empty() {
        return Err(parser.error("there is more text after the closing }"));
    }
    Ok(assignments)
}

struct HoconParser<'a> {
    rest: &'a str,
    line: u32,
    source: Source,
}

impl<'a> HoconParser<'a> {
    /// Reads an object's fields, up to `close` or else the end of the text.
    fn fields(&mut self, close: Option<&str>, depth: usize) -> Result<Vec<Assignment>> {
        let mut all = Vec::new();
        while !self.take_end(close)? {
            let assignment = self.field(depth)?;
            match assignment.pieces.as_slice() {
                // An object's fields are assignments of their own, so that they can refer to each
                // other.
                [Piece::Object(fields)] if !fields.is_empty() => {
                    for field in fields.iter() {
                        let path = [&assignment.path[..], &field.path].concat();
                        all.push(Assignment { path, pieces: field.pieces.clone() });
                    }
                }
                _ => all.push(assignment),
            }
            self.separator();
        }
        Ok(all)
    }

    fn field(&mut self, depth: usize) -> Result<Assignment> {
        if self.is_at_include() {
            return Err(self.error("whowins does not follow a HOCON include"));
        }
        let origin = self.origin();
        let path: Vec<_> = self.path()?.into_iter().map(|step| (step, origin)).collect();
        self.skip_blank();
        let appends = self.take("+=");
        if !appends && !self.take("=") && !self.take(":") && !self.rest.starts_with('{') {
            return Err(self.error("expected =, : or { after the key"));
        }
        self.skip_blank();
        let mut pieces = self.pieces(depth + path.len())?;
        if appends {
            pieces = vec![Piece::Previous, Piece::List(vec![(origin, pieces)])];
        }
        Ok(Assignment { path, pieces })
    }

    /// Whether an `include` comes next, and not a key of that name.
    fn is_at_include(&self) -> bool {
        self.rest.strip_prefix("include").is_some_and(|rest| {
            rest.starts_with([' ', '\t']) && !rest.trim_start().starts_with(['=', ':', '{', '+'])
        })
    }

    /// Reads a path. A step may be made of several words and quoted strings, with the spaces
    /// between them.
    fn path(&mut self) -> Result<Vec<Text>> {
        // A step is `None` until something is written for it. `""` is a step, and nothing is none.
        let mut steps: Vec<Option<String>> = Vec::new();
        let mut step: Option<String> = None;
        loop {
            if self.rest.starts_with('"') {
                step.get_or_insert_default().push_str(&self.quoted()?);
            }
            let word = self.word();
            for (index, part) in word.split('.').enumerate() {
                if index > 0 {
                    steps.push(step.replace(part.to_owned()));
                } else if !part.is_empty() {
                    step.get_or_insert_default().push_str(part);
                }
            }
            let space = self.space();
            if self.is_at_end_of_path() {
                steps.push(step);
                let steps: Option<_> = steps.into_iter().map(|step| step.map(Text::from)).collect();
                let has_empty_step = word.ends_with('.') || word.contains("..");
                return steps
                    .filter(|_| !has_empty_step)
                    .ok_or_else(|| self.error("expected a key"));
            }
            step.get_or_insert_default().push_str(space);
        }
    }

    fn is_at_end_of_path(&self) -> bool {
        let ends_path = |next| next == '\n' || (next != '"' && RESERVED.contains(next));
        self.rest.is_empty() || self.rest.starts_with(ends_path) || self.rest.starts_with("//")
    }

    /// The parts of one value, up to the end of its line.
    fn pieces(&mut self, depth: usize) -> Result<Vec<Piece>> {
        if depth > MAX_DEPTH {
            return Err(
                self.error(format!("lists and objects nest deeper than the limit of {MAX_DEPTH}"))
            );
        }
        let mut pieces = Vec::new();
        loop {
            let space = self.space();
            if self.rest.is_empty()
                || self.rest.starts_with(['\n', ',', '}', ']', '#'])
                || self.rest.starts_with("//")
            {
                return if pieces.is_empty() {
                    Err(self.error("expected a value"))
                } else {
                    Ok(pieces)
                };
            }
            if !space.is_empty() {
                pieces.push(Piece::Space(space.into()));
            }
            pieces.push(self.piece(depth)?);
        }
    }

    fn piece(&mut self, depth: usize) -> Result<Piece> {
        let origin = self.origin();
        if self.take("{") {
            Ok(Piece::Object(self.fields(Some("}"), depth)?.into()))
        } else if self.take("[") {
            let mut items = Vec::new();
            while !self.take_end(Some("]"))? {
                items.push((self.origin(), self.pieces(depth + 1)?));
                self.separator();
            }
            Ok(Piece::List(items))
        } else if self.take("${") {
            let is_optional = self.take("?");
            self.space();
            let path = self.path()?;
            if self.take("}") {
                Ok(Piece::Substitution { path, is_optional })
            } else {
                Err(self.error("expected } after the path"))
            }
        } else if self.rest.starts_with('"') {
            let text = self.quoted()?;
            Ok(Piece::Scalar(Value::text(text.clone(), origin), text))
        } else {
            let word = self.number_with_plus().unwrap_or_else(|| self.word());
            if word.is_empty() {
                return Err(self.error("this character needs quotes around it"));
            }
            Ok(Piece::Scalar(Value::new(typed(word), origin), word.into()))
        }
    }

    /// Reads a number such as `1e+5`, whose `+` would end a word.
    fn number_with_plus(&mut self) -> Option<&'a str> {
        let is_in_number = |letter: char| letter.is_ascii_digit() || "+-.eE".contains(letter);
        let length = self.rest.len() - self.rest.trim_start_matches(is_in_number).len();
        let number = &self.rest[..length];
        if number.contains('+') && number.parse::<f64>().is_ok() {
            Some(self.advance(length))
        } else {
            None
        }
    }

    fn quoted(&mut self) -> Result<Text> {
        let unclosed = self.error("this string is never closed");
        if let Some(inside) = self.rest.strip_prefix("\"\"\"") {
            let end = inside.find("\"\"\"").ok_or(unclosed)?;
            // Of more than three quotes at the end, the first belong to the text.
            let extra = inside[end + 3..].bytes().take_while(|byte| *byte == b'"').count();
            self.advance(end + extra + 6);
            return Ok(inside[..end + extra].into());
        }
        let origin = self.origin();
        let end = closing_quote(&self.rest[1..]).ok_or(unclosed)?;
        // A string in single pairs of quotes is one of JSON.
        match json::parse(self.advance(end + 2), self.source, Flavor::Python) {
            Ok(text) => Ok(text.as_str().unwrap_or_default().into()),
            Err(error) => Err(Diagnostic::at(origin, error.message)),
        }
    }

    fn word(&mut self) -> &'a str {
        let ends = |(at, letter): &(usize, char)| {
            is_space(*letter) || RESERVED.contains(*letter) || self.rest[*at..].starts_with("//")
        };
        self.advance(self.rest.char_indices().find(ends).map_or(self.rest.len(), |(at, _)| at))
    }

    /// Whether the fields or items end here. If they do, `close` is taken.
    fn take_end(&mut self, close: Option<&str>) -> Result<bool> {
        self.skip_blank();
        match close {
            Some(close) if self.rest.is_empty() => {
                Err(self.error(format!("the file ends before its {close}")))
            }
            Some(close) => Ok(self.take(close)),
            None => Ok(self.rest.is_empty()),
        }
    }

    fn separator(&mut self) {
        self.skip_blank();
        self.take(",");
    }

    /// Passes over white space and comments.
    fn skip_blank(&mut self) {
        loop {
            self.advance(self.rest.len() - self.rest.trim_start_matches(is_space).len());
            if !self.rest.starts_with('#') && !self.rest.starts_with("//") {
                return;
            }
            self.advance(self.rest.find('\n').unwrap_or(self.rest.len()));
        }
    }

    /// Reads white space, up to the end of the line.
    fn space(&mut self) -> &'a str {
        self.advance(
            self.rest.len()
                - self.rest.trim_start_matches(|letter| is_space(letter) && letter != '\n').len(),
        )
    }

    fn take(&mut self, symbol: &str) -> bool {
        let is_next = self.rest.starts_with(symbol);
        if is_next {
            self.advance(symbol.len());
        }
        is_next
    }

    fn advance(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        self.line += taken.matches('\n').count() as u32;
        taken
    }

    fn origin(&self) -> Origin {
        self.source.line(self.line)
    }

    fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::at(self.origin(), message)
    }
}

/// The offset of the first quote that no backslash escapes.
fn closing_quote(text: &str) -> Option<usize> {
    let mut is_escaped = false;
    for (at, letter) in text.char_indices() {
        match letter {
            _ if is_escaped => is_escaped = false,
            '\\' => is_escaped = true,
            '"' => return Some(at),
            _ => {}
        }
    }
    None
}

fn is_space(letter: char) -> bool {
    letter.is_whitespace() || letter == '\u{feff}'
}

/// What an unquoted word means.
fn typed(word: &str) -> Kind {
    let digits = word.strip_prefix('-').unwrap_or(word);
    let is_numeric =
        digits.starts_with(|first: char| first.is_ascii_digit()) && !digits.ends_with('.');
    let number = match word {
        "true" | "false" => return Kind::Bool(word == "true"),
        "null" => return Kind::Null,
        _ if !is_numeric => None,
        _ if word.contains(['.', 'e', 'E']) => word.parse().ok().map(|number: f64| {
            // The gem makes an integer of a float that is whole.
            if number.fract() == 0.0 && number.abs() < 1e18 {
                Kind::Int(number as i64)
            } else {
                Kind::Float(number)
            }
        }),
        _ => {
            let radix = if digits.starts_with('0') { 8 } else { 10 };
            let fits = digits.chars().all(|digit| digit.is_digit(radix));
            fits.then(|| digits_in(radix, word != digits, digits)).flatten()
        }
    };
    number.unwrap_or_else(|| Kind::Str(word.into()))
}
