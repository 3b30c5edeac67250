//! Expressions, from the loosest binding to the tightest.

use super::tokens::{Parser, Token};
use super::{Argument, Comparison, Expr, Node, Operator};
use crate::diagnostic::Result;
use crate::value::Text;

impl Parser {
    /// One `member`, or several with commas as a tuple without brackets.
    pub fn tuple_of(&mut self, member: fn(&mut Self) -> Result<Expr>) -> Result<Expr> {
        let first = member(self)?;
        if self.word() != "," {
            return Ok(first);
        }
        let (origin, mut items) = (first.origin, vec![first]);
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
                let otherwise = parser.skip("else").then(|| parser.expression()).transpose()?;
                then = parser.link(then.origin, Node::Choice { test, then, otherwise })?;
            }
            Ok(then)
        })
    }

    /// An expression without an inline `if`.
    pub fn condition(&mut self) -> Result<Expr> {
        self.joined("or", Node::Or, |parser| parser.joined("and", Node::And, Self::negation))
    }

    fn joined(
        &mut self,
        word: &str,
        join: fn(Expr, Expr) -> Node,
        side: fn(&mut Self) -> Result<Expr>,
    ) -> Result<Expr> {
        let mut left = side(self)?;
        while self.skip(word) {
            let right = side(self)?;
            left = self.link(left.origin, join(left, right))?;
        }
        Ok(left)
    }

    fn negation(&mut self) -> Result<Expr> {
        let origin = self.origin();
        if self.skip("not") {
            return Ok(Expr::new(origin, Node::Not(self.nested(Self::negation)?)));
        }
        let (first, mut rest) = (self.arithmetic(0)?, Vec::new());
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
            left = self.link(left.origin, Node::Binary(operator, left, right))?;
        }
    }

    fn operand(&mut self) -> Result<Expr> {
        let mut subject = self.signed()?;
        loop {
            let origin = self.origin();
            subject = match self.word() {
                "|" => self.filters(subject)?,
                "is" => self.test(subject)?,
                "(" => {
                    let arguments = self.arguments()?;
                    self.link(origin, Node::Call(subject, arguments))?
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

    /// Any number of `| name(...)`.
    pub fn filters(&mut self, mut subject: Expr) -> Result<Expr> {
        while self.skip("|") {
            let (origin, (name, arguments)) = (self.origin(), self.filter()?);
            subject = self.link(origin, Node::Filter(subject, name, arguments))?;
        }
        Ok(subject)
    }

    pub fn filter(&mut self) -> Result<(Text, Vec<Argument>)> {
        let name = self.dotted_name()?;
        Ok((name, if self.word() == "(" { self.arguments()? } else { Vec::new() }))
    }

    fn test(&mut self, subject: Expr) -> Result<Expr> {
        let origin = self.origin();
        self.take();
        let is_negated = self.skip("not");
        let name = self.dotted_name()?;
        let arguments = match (self.peek(), self.word()) {
            (_, "(") => self.arguments()?,
            (_, "else" | "or" | "and") => Vec::new(),
            (_, "is") => return Err(self.error("tests cannot be chained with `is`")),
            (Token::Str(_) | Token::Int(_) | Token::Float(_), _) | (_, "[" | "{") => {
                vec![Argument::Positional(self.postfixed()?)]
            }
            _ if self.at_name() => vec![Argument::Positional(self.postfixed()?)],
            _ => Vec::new(),
        };
        let test = self.link(origin, Node::Test(subject, name, arguments))?;
        Ok(if is_negated { Expr::new(origin, Node::Not(test)) } else { test })
    }

    fn dotted_name(&mut self) -> Result<Text> {
        let mut name = self.name()?.to_string();
        while self.skip(".") {
            name = format!("{name}.{}", self.name()?);
        }
        Ok(name.into())
    }

    fn postfixed(&mut self) -> Result<Expr> {
        let mut subject = self.primary()?;
        loop {
            let origin = self.origin();
            let node = if self.skip(".") {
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
            subject = self.link(origin, node)?;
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

    /// What stands between commas, up to and with the closing bracket.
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

    fn primary(&mut self) -> Result<Expr> {
        let origin = self.origin();
        let is_value = matches!(self.peek(), Token::Str(_) | Token::Int(_) | Token::Float(_));
        if !is_value && !self.at_name() && !matches!(self.word(), "(" | "[" | "{") {
            return Err(self.unexpected("an expression"));
        }
        let node = match self.take() {
            Token::Int(number) => Node::Int(number),
            Token::Float(number) => Node::Float(number),
            Token::Str(first) => {
                let mut text = first.to_string();
                while let Token::Str(more) = self.peek() {
                    text.push_str(more);
                    self.take();
                }
                Node::Str(text.into())
            }
            Token::Word(word) => self.bracketed_or_named(word)?,
            _ => Node::None,
        };
        Ok(Expr::new(origin, node))
    }

    fn bracketed_or_named(&mut self, word: Text) -> Result<Node> {
        Ok(match word.as_str() {
            "true" | "True" => Node::Bool(true),
            "false" | "False" => Node::Bool(false),
            "none" | "None" => Node::None,
            "(" if self.skip(")") => Node::Tuple(Vec::new()),
            "(" => {
                let inside = self.tuple_of(Self::expression)?;
                self.expect(")")?;
                *inside.node
            }
            "[" => Node::List(self.members("]", Self::expression)?),
            "{" => Node::Dict(self.members("}", |parser| {
                let key = parser.expression()?;
                parser.expect(":")?;
                Ok((key, parser.expression()?))
            })?),
            name => {
                self.further_arguments += usize::from(matches!(name, "varargs" | "kwargs"));
                Node::Name(word)
            }
        })
    }
}
