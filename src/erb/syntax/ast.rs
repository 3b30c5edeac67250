//! The tree of a template: the part of Ruby that is evaluated, and a mark for all the rest.

use std::sync::Arc;

use crate::erb::stop::Jump;
use crate::ruby::Regexp;
use crate::value::{Origin, Text};

pub struct Expr {
    pub node: Node,
    pub at: Origin,
}

pub enum Node {
    Nil,
    Bool(bool),
    Int(i64),
    Float(f64),
    Str(Text),
    Symbol(Text),
    Regexp(Arc<Regexp>),
    /// A string with `#{...}` in it. Symbols and regular expressions are made from one by a call.
    Interpolated(Vec<Expr>),
    Array(Vec<Expr>),
    /// Keys and values in turn.
    Hash(Vec<Expr>),
    /// `*list`, among items or arguments.
    Splat(Box<Expr>),
    /// The two ends, and whether the second is excluded.
    Range(Box<[Expr; 2]>, bool),
    Constant(Text),
    Read(Variable),
    /// `$1`. The whole match is 0.
    Capture(usize),
    /// `$~`
    LastMatch,
    Assign(Target, Box<Expr>),
    /// `a += 1`, `a ||= 1` and `a &&= 1`, with the operator before the `=`.
    Update(Target, Text, Box<Expr>),
    And(Box<[Expr; 2]>),
    Or(Box<[Expr; 2]>),
    /// The test, and the two branches.
    If(Box<[Expr; 3]>),
    Case(Box<Case>),
    /// The test, and the body.
    While(Box<[Expr; 2]>),
    Sequence(Vec<Expr>),
    Call(Box<Call>),
    Jump(Jump, Box<Expr>),
    Defined(Box<Expr>),
    Def(Text, Arc<Code>),
    Rescue(Box<Expr>, Vec<Handler>),
    /// The template's own text.
    Verbatim(Text),
    /// `<%= ... %>`
    Print(Box<Expr>),
    /// `_erbout`
    Output,
    /// A value that is written in a way that is not provided, and that changes nothing.
    Lacking(Text),
    /// Code that is not provided, and that may do anything to the rest of the template.
    Obstacle(Text),
}

#[derive(Clone)]
pub enum Variable {
    /// A name, and how many blocks further out it lives.
    Local(Text, usize),
    /// A name without its `@`.
    Instance(Text),
}

/// What is assigned to, or a parameter.
pub enum Target {
    Variable(Variable),
    /// The receiver, and the key.
    Index(Box<[Expr; 2]>),
    /// `a, *b = ...`, or `|(a, b)|`.
    Several(Vec<Target>),
    /// `*rest`, among several.
    Rest(Box<Target>),
    /// A parameter with its default.
    Optional(Box<Target>, Box<Expr>),
    /// A place without a name, as in `|a, *|`.
    Nowhere,
}

pub struct Case {
    pub subject: Option<Expr>,
    /// The patterns of each `when`, and its body.
    pub choices: Vec<(Vec<Expr>, Expr)>,
    pub otherwise: Expr,
}

pub struct Call {
    pub receiver: Option<Expr>,
    pub name: Text,
    pub arguments: Vec<Expr>,
    pub block: Option<BlockArgument>,
    /// It is written with `&.`, and so gives nil for nil.
    pub skips_nil: bool,
}

pub enum BlockArgument {
    Code(Code),
    /// `&:upcase`
    Method(Text),
}

/// A block or a method.
pub struct Code {
    pub parameters: Vec<Target>,
    pub body: Expr,
    /// The body of a `for` has no variables of its own.
    pub has_own_variables: bool,
}

pub struct Handler {
    pub classes: Vec<Expr>,
    pub target: Target,
    pub body: Expr,
}

impl Expr {
    /// The expressions directly inside, without the code of blocks and methods.
    pub fn children(&self) -> Vec<&Expr> {
        match &self.node {
            Node::Interpolated(all) | Node::Array(all) | Node::Hash(all) | Node::Sequence(all) => {
                all.iter().collect()
            }
            Node::Range(pair, _) | Node::And(pair) | Node::Or(pair) | Node::While(pair) => {
                pair.iter().collect()
            }
            Node::If(parts) => parts.iter().collect(),
            Node::Splat(inner) | Node::Jump(_, inner) | Node::Print(inner) => vec![inner],
            Node::Assign(_, value) | Node::Update(_, _, value) => vec![value],
            Node::Case(case) => {
                let choices = case.choices.iter().flat_map(|(all, body)| all.iter().chain([body]));
                case.subject.iter().chain(choices).chain([&case.otherwise]).collect()
            }
            Node::Call(call) => call.receiver.iter().chain(&call.arguments).collect(),
            Node::Rescue(body, handlers) => {
                handlers.iter().map(|handler| &handler.body).chain([&**body]).collect()
            }
            _ => Vec::new(),
        }
    }
}
