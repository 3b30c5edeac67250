//! The tree of a template. It has fewer kinds of statement than Jinja has tags: see `statements`.

use std::ops::Range;
use std::sync::Arc;

use crate::value::{Origin, Text};

pub struct Statement {
    pub action: Action,
    pub origin: Origin,
}

pub enum Action {
    /// Text to print. In a file it is at most one line, so that each line has its own origin.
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
    Include(Include),
    Break,
    Continue,
}

pub struct Loop {
    pub target: Target,
    pub over: Expr,
    /// The `if` of `for a in b if c`.
    pub filter: Option<Expr>,
    pub is_recursive: bool,
    pub body: Vec<Statement>,
    pub otherwise: Vec<Statement>,
}

pub struct Include {
    /// The name of a template, or a list of names of which the first that exists counts.
    pub name: Expr,
    pub ignores_missing: bool,
    pub context: Context,
}

pub struct Macro {
    pub name: Text,
    pub parameters: Vec<Parameter>,
    pub body: Vec<Statement>,
    /// Its body names `varargs` or `kwargs`, so it takes further arguments.
    pub takes_more: bool,
}

pub struct Parameter {
    pub name: Text,
    pub default: Option<Expr>,
}

/// Whether an imported or included template sees the variables of the one that names it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Context {
    With,
    Without,
}

/// What `set`, `for` or `with` assigns to.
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
    /// The bytes of a name, a string or an attribute's name. Other expressions have no use for it.
    pub span: Span,
}

/// A range of bytes in the text that was parsed. It is small, since every expression has one.
#[derive(Clone, Copy, Default)]
pub struct Span {
    pub start: u32,
    pub end: u32,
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
    /// `subject[start:stop:step]`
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
    /// A chain such as `a < b <= c`.
    Compare(Expr, Vec<(Comparison, Expr)>),
    /// `then if test else otherwise`
    InlineIf {
        test: Expr,
        then: Expr,
        otherwise: Option<Expr>,
    },
    /// What the statements print: the body of `set`, `filter` or `load_yaml`.
    Capture(Vec<Statement>),
    Macro(Arc<Macro>),
    /// The names that the template of this name sets: the value of `import`.
    Module(Expr, Context),
    /// What the template of this name prints: the text of `import_yaml`.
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

impl Target {
    /// The variables that an assignment to it sets.
    pub fn names(&self) -> Vec<&Text> {
        match self {
            Self::Name(name) => vec![name],
            Self::Attribute(..) => Vec::new(),
            Self::Tuple(targets) => targets.iter().flat_map(Self::names).collect(),
            Self::Imports(names) => names.iter().map(|(_, alias)| alias).collect(),
        }
    }
}

impl Expr {
    pub fn new(origin: Origin, node: Node) -> Self {
        Self { node: Box::new(node), origin, span: Span::default() }
    }
}

impl Span {
    pub fn bytes(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

impl Node {
    /// The expressions that an operator, a call or a literal is made of.
    pub fn operands(&self) -> Vec<&Expr> {
        match self {
            Self::List(items) | Self::Tuple(items) => items.iter().collect(),
            Self::Dict(entries) => entries.iter().flat_map(|(key, value)| [key, value]).collect(),
            Self::Attribute(only, _)
            | Self::Not(only)
            | Self::Negative(only)
            | Self::Positive(only) => vec![only],
            Self::Item(left, right)
            | Self::Binary(_, left, right)
            | Self::And(left, right)
            | Self::Or(left, right) => vec![left, right],
            Self::Slice(subject, bounds) => bounds.iter().flatten().chain([subject]).collect(),
            Self::Call(subject, arguments)
            | Self::Filter(subject, _, arguments)
            | Self::Test(subject, _, arguments) => {
                arguments.iter().map(Argument::value).chain([subject]).collect()
            }
            Self::Compare(first, rest) => {
                rest.iter().map(|(_, operand)| operand).chain([first]).collect()
            }
            Self::InlineIf { test, then, otherwise } => {
                [test, then].into_iter().chain(otherwise).collect()
            }
            _ => Vec::new(),
        }
    }
}

impl Argument {
    pub fn value(&self) -> &Expr {
        match self {
            Self::Positional(expr)
            | Self::Named(_, expr)
            | Self::Spread(expr)
            | Self::SpreadNamed(expr) => expr,
        }
    }
}
