//! minijinja's tokens, with Python's string literals and the lines of the file.

use minijinja::machinery::{self, Token as RawToken};
use minijinja::syntax::SyntaxConfig;

use super::{Layout, Place, Span, without_byte_order_mark};
use crate::diagnostic::{Diagnostic, DiagnosticKind, Result};
use crate::jinja::Syntax;
use crate::jinja::object::HUGE_INTEGER;
use crate::python;
use crate::value::{Origin, Text};

#[derive(Clone, PartialEq)]
pub enum Token {
    /// Text outside the tags.
    Data(Text),
    PrintStart,
    PrintEnd,
    TagStart,
    TagEnd,
    /// A name, a keyword, an operator or a bracket.
    Word(Text),
    Str(Text),
    Int(i128),
    Float(f64),
    End,
}

pub struct PlacedToken {
    pub token: Token,
    pub origin: Origin,
    pub span: Span,
}

impl Token {
    /// The token as an error message names it.
    pub fn description(&self) -> String {
        match self {
            Self::Data(_) => "text".into(),
            Self::PrintStart => "`{{`".into(),
            Self::PrintEnd => "`}}`".into(),
            Self::TagStart => "`{%`".into(),
            Self::TagEnd => "`%}`".into(),
            Self::Word(word) => format!("`{word}`"),
            Self::Str(_) => "a string".into(),
            Self::Int(_) | Self::Float(_) => "a number".into(),
            Self::End => "the end of the template".into(),
        }
    }
}

pub fn syntax_error(origin: Origin, cause: &str) -> Diagnostic {
    Diagnostic::at(origin, format!("bad template syntax: {cause}"))
        .with_kind(DiagnosticKind::BadSyntax)
}

/// The tokens of a template, the last of which is [`Token::End`].
pub fn tokenize(text: &str, place: Place, syntax: Syntax) -> Result<Vec<PlacedToken>> {
    tokenize_laid_out(without_byte_order_mark(text, place), place, syntax, &Layout::default())
}

pub fn tokenize_laid_out(
    text: &str,
    place: Place,
    syntax: Syntax,
    layout: &Layout,
) -> Result<Vec<PlacedToken>> {
    let is_file = matches!(place, Place::File(_));
    let line_ends: Vec<usize> = text.match_indices('\n').map(|(offset, _)| offset).collect();
    let origin_at = |offset: usize| match place {
        Place::File(source) => {
            let before = line_ends.partition_point(|end| *end < offset) as u32;
            source.line(layout.skipped_lines + before + 1)
        }
        Place::Value(origin) => origin,
    };
    let failure = |offset: usize, error: minijinja::Error| {
        syntax_error(origin_at(offset), error.detail().unwrap_or("unreadable text"))
    };
    let config = configuration(syntax, layout).map_err(|error| failure(0, error))?;

    let masked = masked(text);
    let mut tokens = Vec::new();
    let mut end = 0;
    let mut backslashes = Backslashes::Escape;
    for raw in machinery::tokenize(&masked, false, config) {
        let (raw, raw_span) = raw.map_err(|error| failure(end, error))?;
        let mut start = raw_span.start_offset as usize;
        end = raw_span.end_offset as usize;
        match raw {
            RawToken::TemplateData(_) if syntax.trim_blocks => {
                let before = text.get(..start).unwrap_or_default();
                start -= line_break_after_raw(before, layout).unwrap_or(0);
            }
            RawToken::VariableStart if syntax.literal_backslashes => {
                backslashes = Backslashes::Literal;
            }
            RawToken::VariableEnd => backslashes = Backslashes::Escape,
            _ => {}
        }
        let written = text.get(start..end).unwrap_or_default();
        let origin = origin_at(start);
        if is_file && matches!(raw, RawToken::TemplateData(_)) {
            push_lines(written, start, origin, layout, &mut tokens);
        } else {
            let written =
                if layout.newline == "\n" { written } else { &layout.with_newlines(written) };
            let token = converted(raw, written, backslashes, origin)?;
            tokens.push(PlacedToken { token, origin, span: span(start, end) });
        }
    }
    tokens.push(PlacedToken { token: Token::End, origin: origin_at(end), span: span(end, end) });
    Ok(tokens)
}

fn configuration(
    syntax: Syntax,
    layout: &Layout,
) -> std::result::Result<SyntaxConfig, minijinja::Error> {
    let mut builder = SyntaxConfig::builder();
    if !layout.has_usual_marks() {
        let Layout { block, variable, comment, .. } = layout;
        builder
            .block_delimiters(block[0].to_string(), block[1].to_string())
            .variable_delimiters(variable[0].to_string(), variable[1].to_string())
            .comment_delimiters(comment[0].to_string(), comment[1].to_string());
    }
    builder
        .trim_blocks(syntax.trim_blocks)
        .lstrip_blocks(syntax.lstrip_blocks)
        .keep_trailing_newline(syntax.keep_trailing_newline)
        .build()
}

fn span(start: usize, end: usize) -> Span {
    Span { start: start as u32, end: end as u32 }
}

/// Adds a token for each line of `data`, which lies at the offset `start` and the line `first`.
fn push_lines(
    data: &str,
    mut start: usize,
    first: Origin,
    layout: &Layout,
    tokens: &mut Vec<PlacedToken>,
) {
    for (line, number) in data.split_inclusive('\n').zip(first.line..) {
        let end = start + line.len();
        let origin = first.source.line(number);
        tokens.push(PlacedToken {
            token: Token::Data(layout.with_newlines(line)),
            origin,
            span: span(start, end),
        });
        start = end;
    }
}

/// What a backslash in a string literal does.
#[derive(Clone, Copy)]
enum Backslashes {
    Escape,
    Literal,
}

/// minijinja has seen only the masked text, so words and strings are taken from what is `written`.
fn converted(
    raw: RawToken,
    written: &str,
    backslashes: Backslashes,
    origin: Origin,
) -> Result<Token> {
    Ok(match raw {
        RawToken::TemplateData(_) => Token::Data(written.into()),
        RawToken::VariableStart => Token::PrintStart,
        RawToken::VariableEnd => Token::PrintEnd,
        RawToken::BlockStart => Token::TagStart,
        RawToken::BlockEnd => Token::TagEnd,
        RawToken::Str(_) | RawToken::String(_) => {
            let inside = written.get(1..written.len().saturating_sub(1)).unwrap_or_default();
            let malformed = || syntax_error(origin, "a string has a malformed escape");
            match backslashes {
                Backslashes::Escape => Token::Str(unescaped(inside).ok_or_else(malformed)?.into()),
                Backslashes::Literal => Token::Str(inside.into()),
            }
        }
        RawToken::Int(number) => Token::Int(number.into()),
        RawToken::Int128(number) => {
            let too_large = |_| syntax_error(origin, HUGE_INTEGER).cannot_know();
            Token::Int((*number).try_into().map_err(too_large)?)
        }
        RawToken::Float(number) => Token::Float(number),
        _ => Token::Word(written.into()),
    })
}

/// The length of the line break that ends the text, if it follows `{% raw %}`. minijinja lets
/// `trim_blocks` remove that one, and Jinja keeps it.
fn line_break_after_raw(text: &str, layout: &Layout) -> Option<usize> {
    let line = text.strip_suffix('\n')?;
    let line = line.strip_suffix('\r').unwrap_or(line);
    let opening =
        line.strip_suffix(layout.block[1].as_str())?.trim_end().strip_suffix("raw")?.trim_end();
    opening
        .trim_end_matches(['-', '+'])
        .ends_with(layout.block[0].as_str())
        .then_some(text.len() - line.len())
}

/// The text with each escape, and each letter beyond ASCII, replaced by as many harmless bytes.
/// minijinja reads escapes as JSON does and names as ASCII; this way it only finds where tokens
/// lie.
fn masked(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    let mut letters = text.chars().peekable();
    while let Some(letter) = letters.next() {
        match letter {
            '\\' if letters.next_if(|next| matches!(next, '\\' | '\'' | '"')).is_some() => {
                out.push_str("??");
            }
            '\\' => out.push('?'),
            _ if !letter.is_ascii() && letter.is_alphabetic() => {
                out.extend(std::iter::repeat_n('_', letter.len_utf8()));
            }
            _ => out.push(letter),
        }
    }
    out
}

/// The value of a string literal, or `None` if one of its escapes is malformed.
fn unescaped(literal: &str) -> Option<String> {
    let mut out = String::new();
    let mut rest = literal;
    while let Some((before, after)) = rest.split_once('\\') {
        out.push_str(before);
        rest = match after.strip_prefix('\n') {
            Some(next_line) => next_line,
            None => python::unescape(after, &mut out)?,
        };
    }
    Some(out + rest)
}
