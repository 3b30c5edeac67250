//! Classes, defined types, node blocks, functions, type aliases, and their parameters.

use std::sync::Arc;

use super::ast::{Block, Definition, Expr, Kind, Lambda, NodeName, Parameter, Role, canonical};
use super::parser::{Parser, Place, refuse_idle};
use super::token::{self, LONE_PARENTHESIS};
use crate::diagnostic::{Diagnostic, Result};
use crate::ruby::Regexp;
use crate::value::Text;

const RESERVED_NAMES: &str = "any array boolean collection enum float hash init integer numeric object optional \
    pattern regexp runtime scalar semver semverrange sensitive string struct timespan timestamp tuple typeset unit \
    variant";

impl Parser<'_> {
    pub(super) fn definition(&mut self) -> Result<Expr> {
        let at = self.at();
        let keyword = self.take().kind.word().unwrap_or_default();
        let may_nest = !matches!(keyword.as_str(), "function" | "type");
        if self.place == Place::Elsewhere || (self.place != Place::Top && !may_nest) {
            let places = if may_nest {
                "at the top of a file or in a class"
            } else {
                "at the top of a file"
            };
            let error = Diagnostic::at(at, format!("a {keyword} can be defined only {places}"));
            return Err(error.with_help(format!("as a plain word, '{keyword}' needs quotes")));
        }
        let (name, role, code) = match keyword.as_str() {
            "class" => self.class()?,
            "define" => (self.nested_name()?, Role::DefinedType, self.container_code()?),
            "node" => (Text::new(), Role::Node(self.node_names()?), self.container_code()?),
            "function" => (self.name()?, Role::Function, self.function_code()?),
            _ => (self.name()?, Role::TypeAlias, self.aliased_type()?),
        };
        self.definitions.push(Arc::new(Definition::new(name, role, code, at)));
        Expr::new(Kind::Definition, at)
    }

    fn class(&mut self) -> Result<(Text, Role, Lambda)> {
        let name = self.nested_name()?;
        let parameters = self.container_parameters()?;
        let parent = if self.eat("inherits") { Some(self.name()?) } else { None };
        let body = self.container_body(Place::Class(name.clone()))?;
        Ok((name, Role::Class { parent }, Lambda { parameters, returns: None, body }))
    }

    fn container_code(&mut self) -> Result<Lambda> {
        let parameters = self.container_parameters()?;
        Ok(Lambda { parameters, returns: None, body: self.container_body(Place::Elsewhere)? })
    }

    fn container_parameters(&mut self) -> Result<Option<Vec<Parameter>>> {
        let parameters = self.optional_parameters()?;
        for Parameter { name, takes_rest, at, .. } in &parameters {
            if *takes_rest || name == "name" || name == "title" {
                let star = if *takes_rest { "*" } else { "" };
                return Err(Diagnostic::at(
                    *at,
                    format!("a class or a defined type cannot declare {star}${name}"),
                ));
            }
        }
        Ok(Some(parameters))
    }

    /// It gives no value, so not even its last statement may be one.
    fn container_body(&mut self, place: Place) -> Result<Block> {
        let body = self.block_in(place)?;
        body.last().map_or(Ok(()), refuse_idle).map(|()| body)
    }

    fn function_code(&mut self) -> Result<Lambda> {
        let parameters = self.optional_parameters()?;
        self.after_parameters(parameters)
    }

    pub(super) fn lambda(&mut self) -> Result<Lambda> {
        self.take();
        let parameters = self.parameters("|")?;
        self.after_parameters(parameters)
    }

    fn after_parameters(&mut self, parameters: Vec<Parameter>) -> Result<Lambda> {
        let returns = if self.eat(">>") { self.optional_type()? } else { None };
        Ok(Lambda { parameters: Some(parameters), returns, body: self.block()? })
    }

    fn aliased_type(&mut self) -> Result<Lambda> {
        self.expect("=")?;
        let aliased = match self.optional_type()? {
            Some(aliased) if !self.is_at("{") => aliased,
            // Attributes in braces make an Object type, of which only the name is kept.
            _ => Expr::new(Kind::TypeName("Object".into()), self.expression()?.at)?,
        };
        Ok(Lambda { body: vec![aliased], ..Lambda::default() })
    }

    fn name(&mut self) -> Result<Text> {
        match self.peek() {
            token::Kind::Word(name) | token::Kind::TypeName(name) if !name.contains('-') => {
                self.take();
                Ok(canonical(name))
            }
            _ => Err(self.unexpected("a name of letters, digits and underscores")),
        }
    }

    /// What a class defines is named after it.
    fn nested_name(&mut self) -> Result<Text> {
        if matches!(self.peek(), token::Kind::TypeName(_)) {
            return Err(self.unexpected("a name in lower case"));
        }
        let at = self.at();
        let name = self.name()?;
        Ok(match &self.place {
            Place::Top if RESERVED_NAMES.split(' ').any(|reserved| reserved == name) => {
                return Err(Diagnostic::at(at, format!("the name {name} belongs to a data type")));
            }
            Place::Class(outer) => format!("{outer}::{name}").into(),
            _ => name,
        })
    }

    fn node_names(&mut self) -> Result<Vec<NodeName>> {
        let mut names = vec![self.node_name()?];
        while self.eat(",") && !self.is_at("{") {
            names.push(self.node_name()?);
        }
        if self.is_at("inherits") {
            return Err(Diagnostic::at(self.at(), "Puppet 4 removed the inheritance of nodes"));
        }
        Ok(names)
    }

    fn node_name(&mut self) -> Result<NodeName> {
        let mut name = String::new();
        loop {
            match self.peek() {
                token::Kind::Regex(source) if name.is_empty() => {
                    self.take();
                    return Ok(NodeName::Matching(Arc::new(Regexp::new(source.clone()))));
                }
                token::Kind::Text(part)
                | token::Kind::Word(part)
                | token::Kind::Number(_, part) => name.push_str(part),
                token::Kind::Symbol("default") => name.push_str("default"),
                _ => return Err(self.unexpected("a node's name")),
            }
            let at = self.take().at;
            if !name.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_.".contains(letter))
            {
                return Err(Diagnostic::at(
                    at,
                    "a node's name has only letters, digits, '_', '-' and '.'",
                ));
            }
            if !self.eat(".") {
                return Ok(NodeName::Exact(name.to_lowercase().into()));
            }
            name.push('.');
        }
    }

    fn optional_parameters(&mut self) -> Result<Vec<Parameter>> {
        if self.eat("(") || self.eat(LONE_PARENTHESIS) {
            self.parameters(")")
        } else {
            Ok(Vec::new())
        }
    }

    pub(super) fn parameters(&mut self, closer: &str) -> Result<Vec<Parameter>> {
        let parameters = self.list(closer, Self::parameter)?;
        let mut names = std::collections::HashSet::new();
        match parameters.iter().find(|parameter| !names.insert(&parameter.name)) {
            Some(twin) => Err(Diagnostic::at(
                twin.at,
                format!("the parameter ${} is declared twice", twin.name),
            )),
            None => Ok(parameters),
        }
    }

    fn parameter(&mut self) -> Result<Parameter> {
        let of_type = self.optional_type()?;
        let takes_rest = self.eat("*");
        let token::Kind::Variable(name) = self.peek() else {
            return Err(self.unexpected("a parameter"));
        };
        if name.contains("::") || name.starts_with(|first: char| first.is_ascii_digit()) {
            return Err(self.unexpected("a parameter with a plain name"));
        }
        let at = self.take().at;
        let default = if self.eat("=") { Some(self.expression()?) } else { None };
        Ok(Parameter { name: name.clone(), of_type, default, takes_rest, at })
    }

    fn optional_type(&mut self) -> Result<Option<Expr>> {
        let token::Kind::TypeName(name) = self.peek() else {
            return Ok(None);
        };
        let at = self.take().at;
        let bare = Expr::new(Kind::TypeName(name.clone()), at)?;
        Ok(Some(if self.is_at("[") { Expr::new(self.access(bare)?, at)? } else { bare }))
    }
}
