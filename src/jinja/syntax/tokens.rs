//! minijinja's tokens, with Python's string literals and the lines of the file.

use minijinja::machinery::{self, Token as Raw};
use minijinja::syntax::SyntaxConfig;

use super::{Expr, Node, Place};
use crate::diagnostic::{Diagnostic, DiagnosticKind, Result};
use crate::jinja::Syntax;
use crate::jinja::object::HUGE_INTEGER;
use crate::value::{Origin, Text};

/// How deep brackets and blocks may nest in a template's text.
const MAX_SYNTAX_DEPTH: usize = 64;
/// How many operators, filters and attributes one tag may have.
const MAX_OPERATORS: usize = 5_000;

#[derive(Clone, PartialEq)]
pub enum Token {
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

pub struct Parser {
    tokens: Vec<(Token, Origin)>,
    next: usize,
    depth: usize,
    operators: usize,
    pub syntax: Syntax,
    pub open_loops: usize,
    /// How often `varargs` or `kwargs` has been named so far.
    pub further_arguments: usize,
}

impl Parser {
    pub fn new(text: &str, place: Place, syntax: Syntax) -> Result<Self> {
        let tokens = tokenize(&text.replace("\r\n", "\n").replace('\r', "\n"), place, syntax)?;
        Ok(Self {
            tokens,
            next: 0,
            depth: 0,
            operators: 0,
            syntax,
            open_loops: 0,
            further_arguments: 0,
        })
    }

    fn ahead(&self, distance: usize) -> &(Token, Origin) {
        &self.tokens[(self.next + distance).min(self.tokens.len() - 1)]
    }

    pub fn peek(&self) -> &Token {
        &self.ahead(0).0
    }

    pub fn origin(&self) -> Origin {
        self.ahead(0).1
    }

    pub fn take(&mut self) -> Token {
        let token = self.peek().clone();
        self.next += 1;
        if matches!(token, Token::PrintStart | Token::TagStart) {
            self.operators = 0;
        }
        token
    }

    /// The next token if it is a word, else the empty text.
    pub fn word(&self) -> &str {
        self.word_ahead(0)
    }

    pub fn word_ahead(&self, distance: usize) -> &str {
        match &self.ahead(distance).0 {
            Token::Word(word) => word,
            _ => "",
        }
    }

    pub fn at_name(&self) -> bool {
        self.word().starts_with(|first: char| first.is_alphabetic() || first == '_')
    }

    /// Takes these words if they all come next.
    pub fn skip_all(&mut self, words: &[&str]) -> bool {
        let found =
            words.iter().enumerate().all(|(distance, word)| self.word_ahead(distance) == *word);
        self.next += if found { words.len() } else { 0 };
        found
    }

    pub fn skip(&mut self, word: &str) -> bool {
        self.skip_all(&[word])
    }

    pub fn expect(&mut self, word: &str) -> Result<()> {
        if self.skip(word) { Ok(()) } else { Err(self.unexpected(&format!("`{word}`"))) }
    }

    pub fn expect_end(&mut self, end: &Token) -> Result<()> {
        if self.peek() != end {
            return Err(self.unexpected(&end.description()));
        }
        self.take();
        Ok(())
    }

    pub fn name(&mut self) -> Result<Text> {
        match self.peek().clone() {
            Token::Word(name) if self.at_name() => {
                self.take();
                Ok(name)
            }
            _ => Err(self.unexpected("a name")),
        }
    }

    pub fn unexpected(&self, expected: &str) -> Diagnostic {
        self.error(&format!("expected {expected}, found {}", self.peek().description()))
    }

    pub fn error(&self, cause: &str) -> Diagnostic {
        syntax_error(self.origin(), cause)
    }

    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_SYNTAX_DEPTH {
            return Err(self
                .error(&format!("it nests deeper than the limit of {MAX_SYNTAX_DEPTH}"))
                .cannot_know());
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    /// An expression that has another as its left side. Chains of these are as deep as they are long.
    pub fn link(&mut self, origin: Origin, node: Node) -> Result<Expr> {
        self.operators += 1;
        if self.operators > MAX_OPERATORS {
            return Err(self
                .error(&format!("one tag has more than the limit of {MAX_OPERATORS} operators"))
                .cannot_know());
        }
        Ok(Expr::new(origin, node))
    }
}

impl Expr {
    pub fn new(origin: Origin, node: Node) -> Self {
        Self { node: Box::new(node), origin }
    }
}

impl Token {
    fn description(&self) -> String {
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

fn syntax_error(origin: Origin, cause: &str) -> Diagnostic {
    Diagnostic::at(origin, format!("bad template syntax: {cause}"))
        .with_kind(DiagnosticKind::BadSyntax)
}

fn tokenize(text: &str, place: Place, syntax: Syntax) -> Result<Vec<(Token, Origin)>> {
    let text =
        if matches!(place, Place::File(_)) { text.trim_start_matches('\u{feff}') } else { text };
    let line_ends: Vec<usize> = text.match_indices('\n').map(|(offset, _)| offset).collect();
    let origin_at = |offset: usize| match place {
        Place::File(source) => {
            source.line(line_ends.partition_point(|end| *end < offset) as u32 + 1)
        }
        Place::Value(origin) => origin,
    };
    let failure = |offset: usize, error: minijinja::Error| {
        syntax_error(origin_at(offset), error.detail().unwrap_or("unreadable text"))
    };
    let mut config = SyntaxConfig::builder();
    config.trim_blocks(syntax.trim_blocks).lstrip_blocks(syntax.lstrip_blocks);
    let config = config
        .keep_trailing_newline(syntax.keep_trailing_newline)
        .build()
        .map_err(|error| failure(0, error))?;
    let masked = masked(text);
    let (mut tokens, mut end, mut is_printing) = (Vec::new(), 0, false);
    for token in machinery::tokenize(&masked, false, config) {
        let (token, span) = token.map_err(|error| failure(end, error))?;
        let mut start = span.start_offset as usize;
        if syntax.trim_blocks && matches!(token, Raw::TemplateData(_)) {
            start -= line_break_after_raw(text.get(..start).unwrap_or_default()).unwrap_or(0);
        }
        end = span.end_offset as usize;
        let (written, origin) = (text.get(start..end).unwrap_or_default(), origin_at(start));
        is_printing = matches!(token, Raw::VariableStart)
            || (is_printing && !matches!(token, Raw::VariableEnd));
        let token = match token {
            Raw::TemplateData(_) if matches!(place, Place::File(_)) => {
                let lines = written.split_inclusive('\n').zip(origin.line..);
                tokens.extend(
                    lines.map(|(text, line)| (Token::Data(text.into()), origin.source.line(line))),
                );
                continue;
            }
            Raw::TemplateData(_) => Token::Data(written.into()),
            Raw::VariableStart => Token::PrintStart,
            Raw::VariableEnd => Token::PrintEnd,
            Raw::BlockStart => Token::TagStart,
            Raw::BlockEnd => Token::TagEnd,
            Raw::Str(_) | Raw::String(_) => {
                let inside = written.get(1..written.len().saturating_sub(1)).unwrap_or_default();
                let text = if is_printing && syntax.literal_backslashes {
                    Some(inside.into())
                } else {
                    unescaped(inside)
                };
                Token::Str(
                    text.ok_or_else(|| syntax_error(origin, "a string has a malformed escape"))?
                        .into(),
                )
            }
            Raw::Int(number) => Token::Int(number.into()),
            Raw::Int128(number) => Token::Int(
                (*number)
                    .try_into()
                    .map_err(|_| syntax_error(origin, HUGE_INTEGER).cannot_know())?,
            ),
            Raw::Float(number) => Token::Float(number),
            _ => Token::Word(written.into()),
        };
        tokens.push((token, origin));
    }
    tokens.push((Token::End, origin_at(end)));
    Ok(tokens)
}

/// The length of the line break that ends the text, if it follows `{% raw %}`. minijinja lets
/// `trim_blocks` remove that one, and Jinja keeps it.
fn line_break_after_raw(text: &str) -> Option<usize> {
    let line = text.strip_suffix('\n')?;
    let line = line.strip_suffix('\r').unwrap_or(line);
    let opening = line.strip_suffix("%}")?.trim_end().strip_suffix("raw")?.trim_end();
    opening.trim_end_matches(['-', '+']).ends_with("{%").then_some(text.len() - line.len())
}

/// The text with each escape, and each letter beyond ASCII, replaced by as many harmless bytes.
/// minijinja reads escapes as JSON does and names as ASCII; this way it only finds where tokens lie.
fn masked(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    let mut letters = text.chars().peekable();
    while let Some(letter) = letters.next() {
        match letter {
            '\\' if letters.next_if(|next| matches!(next, '\\' | '\'' | '"')).is_some() => {
                out.push_str("??")
            }
            '\\' => out.push('?'),
            _ if !letter.is_ascii() && letter.is_alphabetic() => {
                out.extend(std::iter::repeat_n('_', letter.len_utf8()))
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
            None => crate::python::unescape(after, &mut out)?,
        };
    }
    Some(out + rest)
}
