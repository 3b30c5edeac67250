//! The parser's place among the tokens, and its limits. The grammar is in `statements` and
//! `expressions`.

use std::ops::Range;

use super::tokens::{PlacedToken, Token, syntax_error};
use super::{Expr, Node, Span};
use crate::diagnostic::{Diagnostic, Result};
use crate::jinja::Syntax;
use crate::value::{Origin, Text};

/// How deep brackets and blocks may nest in a template's text.
const MAX_SYNTAX_DEPTH: usize = 64;
/// How many operators, filters and attributes one tag may have.
const MAX_OPERATORS: usize = 5_000;

pub struct Parser<'a> {
    /// The last one is [`Token::End`], which can be taken any number of times.
    tokens: &'a [PlacedToken],
    next: usize,
    depth: usize,
    operators_in_tag: usize,
    pub syntax: Syntax,
    /// How many loops around this place a `break` could leave.
    pub open_loops: usize,
    /// How often `varargs` or `kwargs` has been named so far.
    pub varargs_mentions: usize,
    /// The bytes of each body read so far whose text is not simply printed in its place.
    pub captures: Vec<Range<usize>>,
}

impl<'a> Parser<'a> {
    pub fn new(tokens: &'a [PlacedToken], syntax: Syntax) -> Self {
        Self {
            tokens,
            next: 0,
            depth: 0,
            operators_in_tag: 0,
            syntax,
            open_loops: 0,
            varargs_mentions: 0,
            captures: Vec::new(),
        }
    }

    fn ahead(&self, distance: usize) -> &PlacedToken {
        &self.tokens[(self.next + distance).min(self.tokens.len() - 1)]
    }

    pub fn peek(&self) -> &Token {
        &self.ahead(0).token
    }

    /// The line of the next token.
    pub fn origin(&self) -> Origin {
        self.ahead(0).origin
    }

    /// The bytes of the next token.
    pub fn span(&self) -> Span {
        self.ahead(0).span
    }

    pub fn take(&mut self) -> Token {
        let token = self.peek().clone();
        self.next += 1;
        if matches!(token, Token::PrintStart | Token::TagStart) {
            self.operators_in_tag = 0;
        }
        token
    }

    /// The next token if it is a word, else the empty text.
    pub fn word(&self) -> &str {
        self.word_ahead(0)
    }

    pub fn word_ahead(&self, distance: usize) -> &str {
        match &self.ahead(distance).token {
            Token::Word(word) => word,
            _ => "",
        }
    }

    pub fn is_at_name(&self) -> bool {
        self.word().starts_with(|first: char| first.is_alphabetic() || first == '_')
    }

    /// Takes these words if they all come next, and says whether they did.
    pub fn skip_all(&mut self, words: &[&str]) -> bool {
        let are_next =
            words.iter().enumerate().all(|(distance, word)| self.word_ahead(distance) == *word);
        if are_next {
            self.next += words.len();
        }
        are_next
    }

    /// Takes this word if it comes next, and says whether it did.
    pub fn skip(&mut self, word: &str) -> bool {
        self.skip_all(&[word])
    }

    pub fn expect(&mut self, word: &str) -> Result<()> {
        if self.skip(word) { Ok(()) } else { Err(self.unexpected(&format!("`{word}`"))) }
    }

    /// Takes the token that closes a tag.
    pub fn expect_end(&mut self, end: &Token) -> Result<()> {
        if self.peek() != end {
            return Err(self.unexpected(&end.description()));
        }
        self.take();
        Ok(())
    }

    pub fn name(&mut self) -> Result<Text> {
        match self.peek().clone() {
            Token::Word(name) if self.is_at_name() => {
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

    /// Runs a rule of the grammar that may recurse, one level deeper.
    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_SYNTAX_DEPTH {
            let cause = format!("it nests deeper than the limit of {MAX_SYNTAX_DEPTH}");
            return Err(self.error(&cause).cannot_know());
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    /// Makes an expression that has another as its left side. The parser builds such a chain in a
    /// loop, but its tree is as deep as it is long, so the length has a limit of its own.
    pub fn chained(&mut self, origin: Origin, node: Node) -> Result<Expr> {
        self.operators_in_tag += 1;
        if self.operators_in_tag > MAX_OPERATORS {
            let cause = format!("one tag has more than the limit of {MAX_OPERATORS} operators");
            return Err(self.error(&cause).cannot_know());
        }
        Ok(Expr::new(origin, node))
    }
}
