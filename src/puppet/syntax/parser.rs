//! Tokens to statements. Expressions, resources and definitions each have a file of their own.

use std::sync::Arc;

use super::ast::{Arrow, Block, Call, Definition, Expr, Kind, Lambda, Manifest};
use super::token::{self, Token};
use super::{MAX_NESTING, too_deep};
use crate::diagnostic::{Diagnostic, DiagnosticKind, Result};
use crate::value::{Origin, Text};

/// The functions that a statement may call without parentheses.
const STATEMENT_CALLS: [&str; 15] = [
    "include", "require", "contain", "realize", "tag", "fail", "debug", "info", "notice",
    "warning", "err", "import", "break", "next", "return",
];

pub struct Parser<'a> {
    /// What is left; the last one is `End`, and is never taken.
    tokens: &'a [Token],
    pub(super) depth: usize,
    pub(super) place: Place,
    pub(super) definitions: Vec<Arc<Definition>>,
}

/// Where the statements being read stand, which decides what may be defined among them.
#[derive(Clone, PartialEq)]
pub(super) enum Place {
    Top,
    Class(Text),
    Elsewhere,
}

impl<'a> Parser<'a> {
    pub fn new(tokens: &'a [Token]) -> Self {
        Self { tokens, depth: 0, place: Place::Top, definitions: Vec::new() }
    }

    pub fn manifest(mut self) -> Result<Manifest> {
        let body = self.statements()?;
        self.expect_end()?;
        Ok(Manifest { body, definitions: self.definitions })
    }

    pub fn template(mut self) -> Result<Lambda> {
        self.place = Place::Elsewhere;
        let parameters = if self.eat("|") { Some(self.parameters("|")?) } else { None };
        let body = self.statements()?;
        self.expect_end()?;
        Ok(Lambda { parameters, returns: None, body })
    }

    pub(super) fn block(&mut self) -> Result<Block> {
        self.block_in(Place::Elsewhere)
    }

    pub(super) fn block_in(&mut self, place: Place) -> Result<Block> {
        self.expect("{")?;
        let outer = std::mem::replace(&mut self.place, place);
        let body = self.statements()?;
        self.place = outer;
        self.expect("}")?;
        Ok(body)
    }

    fn statements(&mut self) -> Result<Block> {
        let mut body = Block::new();
        while !self.is_at_end_of_block() {
            let statement = self.statement()?;
            if let Some(previous) = body.last() {
                refuse_idle(previous)?;
            }
            body.push(statement);
            if self.eat(";") && self.is_at_end_of_block() {
                return Err(self.unexpected("a statement after ';'"));
            }
        }
        Ok(body)
    }

    fn statement(&mut self) -> Result<Expr> {
        let first = self.assignment()?;
        match &first.kind {
            Kind::Word(name)
                if STATEMENT_CALLS.contains(&name.as_str()) && !self.is_at_end_of_block() =>
            {
                let mut arguments = vec![self.assignment()?];
                while self.eat(",") {
                    arguments.push(self.assignment()?);
                }
                Expr::new(
                    Kind::Call(Call { name: name.clone(), arguments, lambda: None }),
                    first.at,
                )
            }
            _ => Ok(first),
        }
    }

    pub(super) fn assignment(&mut self) -> Result<Expr> {
        let target = self.chain()?;
        let at = self.at();
        if self.is_at("+=") || self.is_at("-=") {
            return Err(Diagnostic::at(at, "Puppet 4 removed += and -=")
                .with_help("assign the sum to a new variable"));
        }
        if !self.eat("=") {
            return Ok(target);
        }
        check_assignable(&target)?;
        let value = self.nested(Self::assignment)?;
        Expr::new(Kind::Assign(target.into(), value.into()), at)
    }

    fn chain(&mut self) -> Result<Expr> {
        let mut left = self.resource()?;
        while let token::Kind::Symbol(symbol @ ("->" | "~>" | "<-" | "<~")) = self.peek() {
            let arrow =
                Arrow { is_backward: symbol.starts_with('<'), refreshes: symbol.contains('~') };
            let at = self.take().at;
            left = Expr::new(Kind::Arrow(arrow, left.into(), self.resource()?.into()), at)?;
        }
        Ok(left)
    }

    /// Items with commas between them and perhaps after them, and then `closer`.
    pub(super) fn list<T>(
        &mut self,
        closer: &str,
        item: impl Fn(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(closer) {
            items.push(item(self)?);
            if !self.eat(",") && !self.is_at(closer) {
                return Err(self.unexpected(&format!("',' or '{closer}'")));
            }
        }
        Ok(items)
    }

    pub(super) fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth >= MAX_NESTING {
            return Err(too_deep(self.at()));
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    pub(super) fn peek(&self) -> &'a token::Kind {
        &self.tokens[0].kind
    }

    pub(super) fn peek_second(&self) -> &'a token::Kind {
        &self.tokens.get(1).unwrap_or(&self.tokens[0]).kind
    }

    pub(super) fn at(&self) -> Origin {
        self.tokens[0].at
    }

    pub(super) fn take(&mut self) -> &'a Token {
        let first = &self.tokens[0];
        if self.tokens.len() > 1 {
            self.tokens = &self.tokens[1..];
        }
        first
    }

    pub(super) fn is_at(&self, symbol: &str) -> bool {
        self.peek().is(symbol)
    }

    fn is_at_end_of_block(&self) -> bool {
        self.is_at("}") || self.tokens.len() == 1
    }

    pub(super) fn eat(&mut self, symbol: &str) -> bool {
        let is_there = self.is_at(symbol);
        if is_there {
            self.take();
        }
        is_there
    }

    pub(super) fn expect(&mut self, symbol: &str) -> Result<()> {
        if self.eat(symbol) { Ok(()) } else { Err(self.unexpected(&format!("'{symbol}'"))) }
    }

    pub(super) fn expect_end(&self) -> Result<()> {
        if self.tokens.len() == 1 { Ok(()) } else { Err(self.unexpected("nothing more")) }
    }

    pub(super) fn unexpected(&self, wanted: &str) -> Diagnostic {
        let Token { kind, at, column } = &self.tokens[0];
        if self.tokens.len() == 1 {
            let error = Diagnostic::at(*at, format!("syntax error at {kind}")).with_column(*column);
            return error
                .with_kind(DiagnosticKind::Unfinished)
                .with_help(format!("waiting for {wanted}"));
        }
        Diagnostic::at(*at, format!("syntax error at {kind}: expected {wanted}"))
            .with_column(*column)
    }
}

/// Only the last statement of a block may be a mere value.
pub(super) fn refuse_idle(statement: &Expr) -> Result<()> {
    if !statement.has_no_effect() {
        return Ok(());
    }
    let error =
        Diagnostic::at(statement.at, "this has no effect: a value is produced and then forgotten");
    Err(match &statement.kind {
        Kind::TypeName(name) => {
            error.with_help(format!("a reference has no space before its bracket: {name}[...]"))
        }
        Kind::Word(name) => error.with_help(format!("to call a function, write {name}(...)")),
        _ => error,
    })
}

fn check_assignable(target: &Expr) -> Result<()> {
    let problem = match &target.kind {
        Kind::Array(targets) => return targets.iter().try_for_each(check_assignable),
        Kind::Variable(name) if name.contains("::") => {
            "a variable of another scope cannot be assigned"
        }
        Kind::Variable(name) if name.starts_with(|first: char| first.is_ascii_digit()) => {
            "a match's variable cannot be assigned"
        }
        Kind::Variable(_) => return Ok(()),
        _ => "only a variable can be assigned",
    };
    Err(Diagnostic::at(target.at, problem))
}
