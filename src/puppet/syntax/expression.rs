//! Expressions, by the precedence of their operators.

use std::sync::Arc;

use super::ast::{Block, Call, Choice, Expr, Kind, Operator};
use super::parser::{Parser, Place};
use super::token::{self, LIST_START, LONE_PARENTHESIS, Piece};
use crate::diagnostic::{Diagnostic, Result};
use crate::ruby::Regexp;
use crate::value::{Origin, Text};

/// How tightly a selector's `?` binds: between `and` and the comparisons.
const SELECTOR: u8 = 3;
/// Tighter than every binary operator.
const PREFIX: u8 = 11;

fn binary(symbol: &str) -> Option<(Operator, u8)> {
    Some(match symbol {
        "or" => (Operator::Or, 1),
        "and" => (Operator::And, 2),
        "<" => (Operator::Less, 4),
        "<=" => (Operator::LessOrEqual, 4),
        ">" => (Operator::Greater, 4),
        ">=" => (Operator::GreaterOrEqual, 4),
        "==" => (Operator::Equal, 5),
        "!=" => (Operator::Unequal, 5),
        "<<" => (Operator::ShiftLeft, 6),
        ">>" => (Operator::ShiftRight, 6),
        "+" => (Operator::Add, 7),
        "-" => (Operator::Subtract, 7),
        "*" => (Operator::Multiply, 8),
        "/" => (Operator::Divide, 8),
        "%" => (Operator::Modulo, 8),
        "=~" => (Operator::Match, 9),
        "!~" => (Operator::Mismatch, 9),
        "in" => (Operator::In, 10),
        _ => return None,
    })
}

impl Parser<'_> {
    pub(super) fn expression(&mut self) -> Result<Expr> {
        self.tighter_than(0)
    }

    fn tighter_than(&mut self, floor: u8) -> Result<Expr> {
        let mut left = self.nested(Self::primary)?;
        while let token::Kind::Symbol(symbol) = self.peek() {
            let start = left.at;
            let at = self.at();
            left = match (*symbol, binary(symbol)) {
                (_, Some((operator, strength))) if strength > floor => {
                    self.take();
                    Expr::new(
                        Kind::Binary(operator, left.into(), self.tighter_than(strength)?.into()),
                        at,
                    )?
                }
                ("?", _) if SELECTOR > floor => {
                    Expr::new(self.nested(|it| it.selector(left))?, start)?
                }
                ("[", _) => Expr::new(self.nested(|it| it.access(left))?, start)?,
                (".", _) => Expr::new(self.nested(|it| it.method(left))?, at)?,
                ("(", _) if is_callable(&left) => {
                    Expr::new(self.nested(|it| it.call(left))?, start)?
                }
                ("<|" | "<<|", _) => Expr::new(self.nested(|it| it.collector(&left))?, start)?,
                _ => break,
            };
        }
        Ok(left)
    }

    fn primary(&mut self) -> Result<Expr> {
        let at = self.at();
        let kind = match self.peek() {
            token::Kind::Symbol(symbol) => return self.after_symbol(symbol, at),
            token::Kind::End => return Err(self.unexpected("a value")),
            token::Kind::Word(word) => Kind::Word(word.clone()),
            token::Kind::TypeName(name) => Kind::TypeName(name.clone()),
            token::Kind::Variable(name) => Kind::Variable(name.clone()),
            token::Kind::Number(number, _) => Kind::Number(*number),
            token::Kind::Text(text) => Kind::Text(text.clone()),
            token::Kind::Regex(source) => Kind::Regex(Arc::new(Regexp::new(source.clone()))),
            token::Kind::Verbatim(text) => Kind::Verbatim(text.clone()),
            token::Kind::Interpolated(pieces) => Kind::Interpolated(
                pieces.iter().map(|piece| self.piece(piece, at)).collect::<Result<_>>()?,
            ),
        };
        self.take();
        Expr::new(kind, at)
    }

    fn after_symbol(&mut self, symbol: &str, at: Origin) -> Result<Expr> {
        let read: fn(&mut Self) -> Result<Kind> = match symbol {
            "undef" => |_| Ok(Kind::Undef),
            "default" => |_| Ok(Kind::Default),
            "true" => |_| Ok(Kind::Bool(true)),
            "false" => |_| Ok(Kind::Bool(false)),
            "!" => |it| Ok(Kind::Not(it.tighter_than(PREFIX)?.into())),
            "-" => |it| Ok(Kind::Negate(it.tighter_than(PREFIX)?.into())),
            "*" => |it| Ok(Kind::Splat(it.tighter_than(PREFIX)?.into())),
            "[" | LIST_START => |it| Ok(Kind::Array(it.arguments("]")?)),
            "{" => Self::hash,
            "if" => Self::conditional,
            "unless" => Self::unless,
            "case" => Self::case,
            "<%=" => Self::render,
            "type" if self.peek_second().is("(") => |_| Ok(Kind::Word("type".into())),
            "class" | "define" | "node" | "function" | "type" => return self.definition(),
            "(" | LONE_PARENTHESIS => {
                self.take();
                let inner = self.assignment()?;
                return self.expect(")").map(|()| inner);
            }
            _ => return Err(self.unexpected("a value")),
        };
        self.take();
        Expr::new(read(self)?, at)
    }

    fn piece(&self, piece: &Piece, at: Origin) -> Result<Expr> {
        match piece {
            Piece::Text(text) => Expr::new(Kind::Text(text.clone()), at),
            Piece::Code(tokens) => {
                let mut inside = Parser::new(tokens);
                (inside.depth, inside.place) = (self.depth, Place::Elsewhere);
                let expr = inside.assignment()?;
                inside.expect_end().map(|()| expr)
            }
        }
    }

    /// An item of an array or a hash, where two keywords are plain words.
    fn entry(&mut self) -> Result<Expr> {
        let is_keyword = self.is_at("type") || self.is_at("function");
        match self.peek().word().filter(|_| is_keyword && !self.peek_second().is("(")) {
            Some(word) => Expr::new(Kind::Text(word), self.take().at),
            None => self.assignment(),
        }
    }

    /// Neighbouring `key => value` pairs among them are one hash.
    fn arguments(&mut self, closer: &str) -> Result<Vec<Expr>> {
        let items = self.list(closer, |it| {
            Ok((it.entry()?, if it.eat("=>") { Some(it.entry()?) } else { None }))
        })?;
        let mut items = items.into_iter().peekable();
        let mut arguments = Vec::new();
        while let Some((first, value)) = items.next() {
            let Some(value) = value else {
                arguments.push(first);
                continue;
            };
            let at = first.at;
            let mut entries = vec![(first, value)];
            while let Some((key, Some(value))) = items.next_if(|(_, value)| value.is_some()) {
                entries.push((key, value));
            }
            arguments.push(Expr::new(Kind::Hash(entries), at)?);
        }
        Ok(arguments)
    }

    fn hash(&mut self) -> Result<Kind> {
        Ok(Kind::Hash(self.list("}", |it| {
            let key = it.entry()?;
            it.expect("=>")?;
            Ok((key, it.entry()?))
        })?))
    }

    pub(super) fn access(&mut self, target: Expr) -> Result<Kind> {
        self.take();
        if self.is_at("]") {
            return Err(self.unexpected("a key"));
        }
        Ok(Kind::Access(target.into(), self.arguments("]")?))
    }

    fn call(&mut self, callee: Expr) -> Result<Kind> {
        match &callee.kind {
            Kind::Word(name) => self.rest_of_call(name.clone(), Vec::new()),
            _ => self.rest_of_call("new".into(), vec![callee]),
        }
    }

    fn method(&mut self, receiver: Expr) -> Result<Kind> {
        self.take();
        let name = self.peek().word().ok_or_else(|| self.unexpected("a function's name"))?;
        self.take();
        self.rest_of_call(name, vec![receiver])
    }

    fn rest_of_call(&mut self, name: Text, mut arguments: Vec<Expr>) -> Result<Kind> {
        if self.eat("(") {
            arguments.extend(self.arguments(")")?);
        }
        let lambda = if self.is_at_lambda() { Some(self.lambda()?.into()) } else { None };
        Ok(Kind::Call(Call { name, arguments, lambda }))
    }

    /// A `|` after a call may also close the parameters among which the call is a default.
    fn is_at_lambda(&self) -> bool {
        let next = self.peek_second();
        let starts_parameters = matches!(next, token::Kind::Variable(_) | token::Kind::TypeName(_));
        self.is_at("|") && (starts_parameters || next.is("|") || next.is("*"))
    }

    fn conditional(&mut self) -> Result<Kind> {
        let mut branches = vec![(self.at(), self.expression()?, self.block()?)];
        while self.eat("elsif") {
            branches.push((self.at(), self.expression()?, self.block()?));
        }
        let mut otherwise = self.otherwise()?;
        let (_, first_test, first_body) = branches.remove(0);
        for (at, test, body) in branches.into_iter().rev() {
            otherwise = vec![Expr::new(Kind::If(test.into(), body, otherwise), at)?];
        }
        Ok(Kind::If(first_test.into(), first_body, otherwise))
    }

    fn unless(&mut self) -> Result<Kind> {
        let test = self.expression()?;
        let body = self.block()?;
        Ok(Kind::If(test.into(), self.otherwise()?, body))
    }

    fn otherwise(&mut self) -> Result<Block> {
        if self.eat("else") { self.block() } else { Ok(Block::new()) }
    }

    fn case(&mut self) -> Result<Kind> {
        let test = self.expression()?;
        self.expect("{")?;
        let mut choices = Vec::new();
        while choices.is_empty() || !self.eat("}") {
            choices
                .push(Choice { options: self.list(":", Self::expression)?, body: self.block()? });
        }
        refuse_second_default(&choices)?;
        Ok(Kind::Case(test.into(), choices))
    }

    fn selector(&mut self, test: Expr) -> Result<Kind> {
        self.take();
        let choice = |it: &mut Self| {
            let options = vec![it.expression()?];
            it.expect("=>")?;
            Ok(Choice { options, body: vec![it.expression()?] })
        };
        let choices = if self.eat("{") { self.list("}", choice)? } else { vec![choice(self)?] };
        refuse_second_default(&choices)?;
        Ok(Kind::Selector(test.into(), choices))
    }

    fn render(&mut self) -> Result<Kind> {
        let body = Box::new(self.expression()?);
        self.expect("%>")?;
        Ok(Kind::Render(body))
    }
}

fn is_callable(expr: &Expr) -> bool {
    match &expr.kind {
        Kind::Access(target, _) => matches!(target.kind, Kind::TypeName(_)),
        other => matches!(other, Kind::Word(_) | Kind::TypeName(_)),
    }
}

fn refuse_second_default(choices: &[Choice]) -> Result<()> {
    let mut defaults = choices
        .iter()
        .flat_map(|choice| &choice.options)
        .filter(|it| matches!(it.kind, Kind::Default));
    defaults
        .nth(1)
        .map_or(Ok(()), |second| Err(Diagnostic::at(second.at, "there is a default already")))
}
