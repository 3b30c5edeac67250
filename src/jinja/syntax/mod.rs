//! The tree of a template, and the parser that builds it.

mod expressions;
mod names;
mod statements;
mod tokens;

use std::sync::Arc;

pub use names::fetched_first;

use super::Syntax;
use crate::diagnostic::Result;
use crate::value::{Origin, Source, Text};

#[derive(Clone, Copy)]
pub enum Place {
    File(Source),
    Value(Origin),
}

pub fn template(text: &str, place: Place, syntax: Syntax) -> Result<Vec<Statement>> {
    // Jinja does not notice a comment that opens at the very end.
    let text = text.strip_suffix("{#").unwrap_or(text);
    tokens::Parser::new(text, place, syntax)?.body(&[]).map(|(body, _)| body)
}

pub struct Statement {
    pub action: Action,
    pub origin: Origin,
}

pub enum Action {
    /// At most one line.
    Text(Text),
    Print(Expr),
    Do(Expr),
    Set(Target, Expr),
    If {
        branches: Vec<(Expr, Vec<Statement>)>,
        otherwise: Vec<Statement>,
    },
    For(Arc<Loop>),
    With(Vec<(Target, Expr)>, Vec<Statement>),
    Block(Text, Arc<Vec<Statement>>),
    Extends(Expr),
    Include {
        name: Expr,
        ignores_missing: bool,
        context: Context,
    },
    Break,
    Continue,
}

pub struct Loop {
    pub target: Target,
    pub over: Expr,
    pub filter: Option<Expr>,
    pub is_recursive: bool,
    pub body: Vec<Statement>,
    pub otherwise: Vec<Statement>,
}

pub struct Macro {
    pub name: Text,
    pub parameters: Vec<(Text, Option<Expr>)>,
    pub body: Vec<Statement>,
    /// Its body names `varargs` or `kwargs`, so it takes further arguments.
    pub takes_more: bool,
}

/// Whether another template sees this one's own variables.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Context {
    With,
    Without,
}

pub enum Target {
    Name(Text),
    /// `namespace.name`
    Attribute(Text, Text),
    Tuple(Vec<Target>),
    /// The names of `from ... import`, each with the name that it gets here.
    Imports(Vec<(Text, Text)>),
}

pub struct Expr {
    pub node: Box<Node>,
    pub origin: Origin,
}

pub enum Node {
    None,
    Bool(bool),
    Int(i128),
    Float(f64),
    Str(Text),
    Name(Text),
    List(Vec<Expr>),
    Tuple(Vec<Expr>),
    Dict(Vec<(Expr, Expr)>),
    Attribute(Expr, Text),
    Item(Expr, Expr),
    Slice(Expr, [Option<Expr>; 3]),
    Call(Expr, Vec<Argument>),
    Filter(Expr, Text, Vec<Argument>),
    Test(Expr, Text, Vec<Argument>),
    Not(Expr),
    Negative(Expr),
    Positive(Expr),
    Binary(Operator, Expr, Expr),
    And(Expr, Expr),
    Or(Expr, Expr),
    Compare(Expr, Vec<(Comparison, Expr)>),
    Choice {
        test: Expr,
        then: Expr,
        otherwise: Option<Expr>,
    },
    /// What the statements print: the body of `set`, `filter` or `load_yaml`.
    Capture(Vec<Statement>),
    Macro(Arc<Macro>),
    /// The names that the template sets.
    Module(Expr, Context),
    /// What the template prints.
    Rendering(Expr, Context),
}

pub enum Argument {
    Positional(Expr),
    Named(Text, Expr),
    /// `*list`
    Spread(Expr),
    /// `**dictionary`
    SpreadNamed(Expr),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    Add,
    Subtract,
    Concatenate,
    Multiply,
    Divide,
    FloorDivide,
    Modulo,
    Power,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    In,
    NotIn,
}

pub fn bare_name(body: &[Statement]) -> Option<&str> {
    let [Statement { action: Action::Print(expr), .. }] = body else { return None };
    if let Node::Name(name) = &*expr.node { Some(name) } else { None }
}
