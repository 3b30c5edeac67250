//! The grammar of expressions, from the loosest binding to the tightest.

use super::parser::Parser;
use super::tokens::Token;
use super::{Argument, Comparison, Expr, Node, Operator, Span};
use crate::diagnostic::Result;
use crate::value::Text;

/// A filter with its arguments, before it has a subject.
pub struct FilterCall {
    pub name: Text,
    pub arguments: Vec<Argument>,
}

impl Parser<'_> {
    /// Reads one `member`, or several with commas between them, which are a tuple.
    pub fn tuple_of(&mut self, member: fn(&mut Self) -> Result<Expr>) -> Result<Expr> {
        let first = member(self)?;
        if self.word() != "," {
            return Ok(first);
        }
        let origin = first.origin;
        let mut items = vec![first];
        while self.skip(",")
            && !matches!(self.peek(), Token::TagEnd | Token::PrintEnd)
            && !matches!(self.word(), ")" | "]" | "recursive")
        {
            items.push(member(self)?);
        }
        Ok(Expr::new(origin, Node::Tuple(items)))
    }

    pub fn expression(&mut self) -> Result<Expr> {
        self.nested(|parser| {
            let mut then = parser.condition()?;
            while parser.skip("if") {
                let test = parser.condition()?;
                let otherwise = parser.expression_after("else")?;
                then = parser.chained(then.origin, Node::InlineIf { test, then, otherwise })?;
            }
            Ok(then)
        })
    }

    /// Reads `word` and an expression, if that word comes next.
    pub fn expression_after(&mut self, word: &str) -> Result<Option<Expr>> {
        if self.skip(word) { self.expression().map(Some) } else { Ok(None) }
    }

    /// Reads an expression without an inline `if`.
    pub fn condition(&mut self) -> Result<Expr> {
        self.joined("or", Node::Or, |parser| parser.joined("and", Node::And, Self::negation))
    }

    /// Reads one or more of `side` with `word` between them, grouped from the left.
    fn joined(
        &mut self,
        word: &str,
        join: fn(Expr, Expr) -> Node,
        side: fn(&mut Self) -> Result<Expr>,
    ) -> Result<Expr> {
        let mut left = side(self)?;
        while self.skip(word) {
            let right = side(self)?;
            left = self.chained(left.origin, join(left, right))?;
        }
        Ok(left)
    }

    fn negation(&mut self) -> Result<Expr> {
        let origin = self.origin();
        if self.skip("not") {
            return Ok(Expr::new(origin, Node::Not(self.nested(Self::negation)?)));
        }
        let first = self.arithmetic(0)?;
        let mut rest = Vec::new();
        while let Some(comparison) = self.comparison() {
            rest.push((comparison, self.arithmetic(0)?));
        }
        Ok(if rest.is_empty() { first } else { Expr::new(origin, Node::Compare(first, rest)) })
    }

    fn comparison(&mut self) -> Option<Comparison> {
        let comparison = match self.word() {
            "==" => Comparison::Equal,
            "!=" => Comparison::NotEqual,
            "<" => Comparison::Less,
            "<=" => Comparison::LessOrEqual,
            ">" => Comparison::Greater,
            ">=" => Comparison::GreaterOrEqual,
            "in" => Comparison::In,
            _ => return self.skip_all(&["not", "in"]).then_some(Comparison::NotIn),
        };
        self.take();
        Some(comparison)
    }

    /// Takes the operators that bind at least this tightly. In Jinja `**` too groups from the left.
    fn arithmetic(&mut self, loosest: u8) -> Result<Expr> {
        let mut left = self.operand()?;
        loop {
            let (operator, binding) = match self.word() {
                "+" => (Operator::Add, 0),
                "-" => (Operator::Subtract, 0),
                "~" => (Operator::Concatenate, 1),
                "*" => (Operator::Multiply, 2),
                "/" => (Operator::Divide, 2),
                "//" => (Operator::FloorDivide, 2),
                "%" => (Operator::Modulo, 2),
                "**" => (Operator::Power, 3),
                _ => return Ok(left),
            };
            if binding < loosest {
                return Ok(left);
            }
            self.take();
            let right = self.arithmetic(binding + 1)?;
            left = self.chained(left.origin, Node::Binary(operator, left, right))?;
        }
    }

    /// Reads a value with the filters and tests that follow it.
    fn operand(&mut self) -> Result<Expr> {
        let mut subject = self.signed()?;
        loop {
            let origin = self.origin();
            subject = match self.word() {
                "|" => self.filters(subject)?,
                "is" => self.test(subject)?,
                "(" => {
                    let arguments = self.arguments()?;
                    self.chained(origin, Node::Call(subject, arguments))?
                }
                _ => return Ok(subject),
            };
        }
    }

    fn signed(&mut self) -> Result<Expr> {
        let origin = self.origin();
        let sign: fn(Expr) -> Node = match self.word() {
            "-" => Node::Negative,
            "+" => Node::Positive,
            _ => return self.postfixed(),
        };
        self.take();
        Ok(Expr::new(origin, sign(self.nested(Self::signed)?)))
    }

    /// Reads any number of `| name(...)`.
    fn filters(&mut self, mut subject: Expr) -> Result<Expr> {
        while self.skip("|") {
            let origin = self.origin();
            let FilterCall { name, arguments } = self.filter()?;
            subject = self.chained(origin, Node::Filter(subject, name, arguments))?;
        }
        Ok(subject)
    }

    pub fn filter(&mut self) -> Result<FilterCall> {
        let name = self.dotted_name()?;
        let arguments = if self.word() == "(" { self.arguments()? } else { Vec::new() };
        Ok(FilterCall { name, arguments })
    }

    fn test(&mut self, subject: Expr) -> Result<Expr> {
        let origin = self.origin();
        self.take();
        let is_negated = self.skip("not");
        let name = self.dotted_name()?;
        // A single argument needs no brackets: `is divisibleby 3`.
        let arguments = match (self.peek(), self.word()) {
            (_, "(") => self.arguments()?,
            (_, "else" | "or" | "and") => Vec::new(),
            (_, "is") => return Err(self.error("tests cannot be chained with `is`")),
            (Token::Str(_) | Token::Int(_) | Token::Float(_), _) | (_, "[" | "{") => {
                vec![Argument::Positional(self.postfixed()?)]
            }
            _ if self.is_at_name() => vec![Argument::Positional(self.postfixed()?)],
            _ => Vec::new(),
        };
        let test = self.chained(origin, Node::Test(subject, name, arguments))?;
        Ok(if is_negated { Expr::new(origin, Node::Not(test)) } else { test })
    }

    fn dotted_name(&mut self) -> Result<Text> {
        let mut name = self.name()?.to_string();
        while self.skip(".") {
            name = format!("{name}.{}", self.name()?);
        }
        Ok(name.into())
    }

    /// Reads a name or a literal with the attributes, items and calls that follow it.
    fn postfixed(&mut self) -> Result<Expr> {
        let mut subject = self.primary()?;
        loop {
            let origin = self.origin();
            let mut span = Span::default();
            let node = if self.skip(".") {
                span = self.span();
                match self.peek() {
                    Token::Int(_) => Node::Item(subject, self.primary()?),
                    _ => Node::Attribute(subject, self.name()?),
                }
            } else if self.skip("[") {
                self.subscript(subject)?
            } else if self.word() == "(" {
                Node::Call(subject, self.arguments()?)
            } else {
                return Ok(subject);
            };
            subject = Expr { span, ..self.chained(origin, node)? };
        }
    }

    fn subscript(&mut self, subject: Expr) -> Result<Node> {
        let mut bounds = [None, None, None];
        if self.word() != ":" {
            let key = self.tuple_of(Self::expression)?;
            if self.skip("]") {
                return Ok(Node::Item(subject, key));
            }
            bounds[0] = Some(key);
        }
        for bound in &mut bounds[1..] {
            if self.skip(":") && !matches!(self.word(), ":" | "]") {
                *bound = Some(self.expression()?);
            }
        }
        self.expect("]")?;
        Ok(Node::Slice(subject, bounds))
    }

    fn arguments(&mut self) -> Result<Vec<Argument>> {
        self.expect("(")?;
        let mut has_named = false;
        self.members(")", |parser| {
            if parser.skip("*") {
                return parser.expression().map(Argument::Spread);
            }
            if parser.skip("**") {
                return parser.expression().map(Argument::SpreadNamed);
            }
            if parser.word_ahead(1) == "=" {
                has_named = true;
                let name = parser.name()?;
                parser.take();
                return Ok(Argument::Named(name, parser.expression()?));
            }
            if has_named {
                return Err(parser.error("an argument without a name follows one with a name"));
            }
            parser.expression().map(Argument::Positional)
        })
    }

    /// Reads the members of a list with commas, and then the bracket `close`.
    pub fn members<T>(
        &mut self,
        close: &str,
        mut member: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut members = Vec::new();
        while !self.skip(close) {
            members.push(member(self)?);
            if !self.skip(",") {
                self.expect(close)?;
                break;
            }
        }
        Ok(members)
    }

    /// Reads a name, a literal, or an expression in round brackets.
    fn primary(&mut self) -> Result<Expr> {
        let origin = self.origin();
        let mut span = self.span();
        let is_value = matches!(self.peek(), Token::Str(_) | Token::Int(_) | Token::Float(_));
        if !is_value && !self.is_at_name() && !matches!(self.word(), "(" | "[" | "{") {
            return Err(self.unexpected("an expression"));
        }
        let node = match self.take() {
            Token::Int(number) => Node::Int(number),
            Token::Float(number) => Node::Float(number),
            Token::Str(first) => {
                // As in Python, strings side by side are one string.
                let mut text = first.to_string();
                while let Token::Str(more) = self.peek() {
                    text.push_str(more);
                    span.end = self.span().end;
                    self.take();
                }
                Node::Str(text.into())
            }
            Token::Word(word) if word == "(" && self.word() != ")" => {
                let inside = self.tuple_of(Self::expression)?;
                self.expect(")")?;
                return Ok(Expr { origin, ..inside });
            }
            Token::Word(word) => self.literal_or_name(word)?,
            _ => Node::None,
        };
        Ok(Expr { span, ..Expr::new(origin, node) })
    }

    /// Reads what starts with `word`, which has been taken.
    fn literal_or_name(&mut self, word: Text) -> Result<Node> {
        Ok(match word.as_str() {
            "true" | "True" => Node::Bool(true),
            "false" | "False" => Node::Bool(false),
            "none" | "None" => Node::None,
            "(" => {
                self.expect(")")?;
                Node::Tuple(Vec::new())
            }
            "[" => Node::List(self.members("]", Self::expression)?),
            "{" => Node::Dict(self.members("}", |parser| {
                let key = parser.expression()?;
                parser.expect(":")?;
                Ok((key, parser.expression()?))
            })?),
            "varargs" | "kwargs" => {
                self.varargs_mentions += 1;
                Node::Name(word)
            }
            _ => Node::Name(word),
        })
    }
}
