//! The syntax tree. Every expression knows its file and line.

use std::iter::once;
use std::sync::Arc;

use super::{MAX_HEIGHT, Number};
use crate::diagnostic::{Diagnostic, Result};
use crate::ruby::Regexp;
use crate::value::{Origin, Text};

/// One file. Its definitions are lifted out of the statements, nested ones too.
#[derive(Debug, Default)]
pub struct Manifest {
    pub body: Block,
    pub definitions: Vec<Arc<Definition>>,
}

pub type Block = Vec<Expr>;

#[derive(Debug)]
pub struct Definition {
    /// In lower case and in full. A node block's is empty.
    pub name: Text,
    pub role: Role,
    /// The body of a type alias is its one expression.
    pub code: Lambda,
    /// The Hiera key of each parameter of a class. Other definitions have none.
    pub keys: Vec<Text>,
    pub at: Origin,
}

impl Definition {
    pub fn new(name: Text, role: Role, code: Lambda, at: Origin) -> Self {
        let mut keys = Vec::new();
        if matches!(role, Role::Class { .. }) {
            keys.extend(code.parameters().iter().map(|it| format!("{name}::{}", it.name).into()));
        }
        Self { name, role, code, keys, at }
    }
}

/// Classes and defined types share their names; functions and types each have their own.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Space {
    Containers,
    Functions,
    Types,
}

impl Space {
    pub fn of(role: &Role) -> Self {
        match role {
            Role::Class { .. } | Role::DefinedType | Role::Node(_) => Self::Containers,
            Role::Function => Self::Functions,
            Role::TypeAlias => Self::Types,
        }
    }
}

#[derive(Debug)]
pub enum Role {
    Class { parent: Option<Text> },
    DefinedType,
    Node(Vec<NodeName>),
    Function,
    TypeAlias,
}

#[derive(Debug)]
pub enum NodeName {
    /// In lower case; `default` is one too.
    Exact(Text),
    Matching(Arc<Regexp>),
}

#[derive(Debug, Default)]
pub struct Lambda {
    /// `None` for a template that declares none, and so takes any.
    pub parameters: Option<Vec<Parameter>>,
    pub returns: Option<Expr>,
    pub body: Block,
}

#[derive(Debug)]
pub struct Parameter {
    pub name: Text,
    pub of_type: Option<Expr>,
    pub default: Option<Expr>,
    pub takes_rest: bool,
    pub at: Origin,
}

#[derive(Debug)]
pub struct Expr {
    pub kind: Kind,
    pub at: Origin,
    height: u16,
}

#[derive(Debug)]
pub enum Kind {
    Undef,
    Default,
    Bool(bool),
    Number(Number),
    Text(Text),
    /// An unquoted string.
    Word(Text),
    Regex(Arc<Regexp>),
    TypeName(Text),
    Variable(Text),
    Interpolated(Vec<Expr>),
    Array(Vec<Expr>),
    Hash(Vec<(Expr, Expr)>),
    Not(Box<Expr>),
    Negate(Box<Expr>),
    Splat(Box<Expr>),
    Binary(Operator, Box<Expr>, Box<Expr>),
    Access(Box<Expr>, Vec<Expr>),
    Assign(Box<Expr>, Box<Expr>),
    Arrow(Arrow, Box<Expr>, Box<Expr>),
    If(Box<Expr>, Block, Block),
    Case(Box<Expr>, Vec<Choice>),
    Selector(Box<Expr>, Vec<Choice>),
    Call(Call),
    /// `file { '/a': ... }`
    Declare(Form, Box<Expr>, Vec<Body>),
    /// Defaults for a type, `File { ... }`, or an override of resources, `File['/a'] { ... }`.
    Amend(Box<Expr>, Vec<Attribute>),
    Collect(Collector),
    /// A template's own text.
    Verbatim(Text),
    /// A template prints this.
    Render(Box<Expr>),
    /// Where a definition stood.
    Definition,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Or,
    And,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Equal,
    Unequal,
    ShiftLeft,
    ShiftRight,
    Add,
    Subtract,
    Multiply,
    Divide,
    Modulo,
    Match,
    Mismatch,
    In,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Arrow {
    pub is_backward: bool,
    pub refreshes: bool,
}

#[derive(Debug)]
pub struct Choice {
    pub options: Vec<Expr>,
    pub body: Block,
}

/// `x.f(y)` is `f(x, y)`, and `Integer(x)` is `new(Integer, x)`.
#[derive(Debug)]
pub struct Call {
    pub name: Text,
    pub arguments: Vec<Expr>,
    pub lambda: Option<Box<Lambda>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Real,
    Virtual,
    Exported,
}

#[derive(Debug)]
pub struct Body {
    pub title: Expr,
    pub attributes: Vec<Attribute>,
}

#[derive(Debug)]
pub struct Attribute {
    /// `None` for `* => $hash`.
    pub name: Option<Text>,
    pub appends: bool,
    pub value: Expr,
    pub at: Origin,
}

#[derive(Debug)]
pub struct Collector {
    pub kind: Text,
    /// `Virtual` for `<| |>`, `Exported` for `<<| |>>`.
    pub form: Form,
    pub query: Option<Box<Expr>>,
    pub attributes: Vec<Attribute>,
}

impl Manifest {
    /// Its statements, and the types, defaults and statements of its definitions.
    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        self.body.iter().chain(self.definitions.iter().flat_map(|it| it.code.expressions()))
    }
}

impl Expr {
    /// Refuses a collector as a value, and a tree so high that walking it could exhaust the stack.
    pub fn new(kind: Kind, at: Origin) -> Result<Self> {
        let values = match &kind {
            Kind::Assign(_, value) => std::slice::from_ref(&**value),
            Kind::Array(items) | Kind::Call(Call { arguments: items, .. }) => items,
            _ => &[],
        };
        if let Some(collector) = values.iter().find(|value| matches!(value.kind, Kind::Collect(_)))
        {
            return Err(Diagnostic::at(
                collector.at,
                "a collector gives no value: it stands alone or beside an arrow",
            ));
        }
        let mut expr = Self { kind, at, height: 0 };
        let mut below = 0;
        expr.each_child(&mut |child| below = below.max(child.height));
        if below >= MAX_HEIGHT {
            return Err(Diagnostic::at(
                at,
                format!("this expression stacks more than {MAX_HEIGHT} operators"),
            )
            .cannot_know());
        }
        expr.height = below + 1;
        Ok(expr)
    }

    /// The text of a string without interpolation.
    pub fn literal(&self) -> Option<&Text> {
        match &self.kind {
            Kind::Text(text) | Kind::Word(text) => Some(text),
            _ => None,
        }
    }

    /// The error of Puppet 8, if this is a hash with the same literal as two of its keys.
    pub fn repeated_key(&self) -> Option<Diagnostic> {
        let Kind::Hash(entries) = &self.kind else { return None };
        let mut seen = std::collections::HashSet::new();
        let (key, _) = entries.iter().find(|(key, _)| match &key.kind {
            Kind::Text(text) | Kind::Word(text) => !seen.insert(format!("{text:?}")),
            kind @ (Kind::Number(_) | Kind::Bool(_) | Kind::Undef) => {
                !seen.insert(format!("{kind:?}"))
            }
            _ => false,
        })?;
        Some(Diagnostic::at(key.at, "this key stands twice in its hash"))
    }

    /// Visits this expression and everything in it, outer ones first.
    pub fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Expr)) {
        visit(self);
        self.each_child(&mut |child| child.walk(visit));
    }

    pub fn each_child<'a>(&'a self, visit: &mut dyn FnMut(&'a Expr)) {
        let values = |attributes: &'a [Attribute]| attributes.iter().map(|it| &it.value);
        let mut visit_all = |children: &mut dyn Iterator<Item = &'a Expr>| {
            for child in children {
                visit(child);
            }
        };
        match &self.kind {
            Kind::Interpolated(items) | Kind::Array(items) => visit_all(&mut items.iter()),
            Kind::Hash(entries) => {
                visit_all(&mut entries.iter().flat_map(|(key, value)| [key, value]));
            }
            Kind::Not(inner) | Kind::Negate(inner) | Kind::Splat(inner) | Kind::Render(inner) => {
                visit_all(&mut once(&**inner));
            }
            Kind::Binary(_, left, right)
            | Kind::Assign(left, right)
            | Kind::Arrow(_, left, right) => visit_all(&mut [&**left, &**right].into_iter()),
            Kind::Access(target, keys) => visit_all(&mut once(&**target).chain(keys)),
            Kind::If(test, then, otherwise) => {
                visit_all(&mut once(&**test).chain(then).chain(otherwise));
            }
            Kind::Case(test, choices) | Kind::Selector(test, choices) => {
                let rest = choices.iter().flat_map(|it| it.options.iter().chain(&it.body));
                visit_all(&mut once(&**test).chain(rest));
            }
            Kind::Call(call) => {
                let in_lambda = call.lambda.iter().flat_map(|it| it.expressions());
                visit_all(&mut call.arguments.iter().chain(in_lambda));
            }
            Kind::Declare(_, kind, bodies) => {
                let rest =
                    bodies.iter().flat_map(|it| once(&it.title).chain(values(&it.attributes)));
                visit_all(&mut once(&**kind).chain(rest));
            }
            Kind::Amend(target, attributes) => {
                visit_all(&mut once(&**target).chain(values(attributes)));
            }
            Kind::Collect(it) => {
                visit_all(&mut it.query.as_deref().into_iter().chain(values(&it.attributes)));
            }
            _ => {}
        }
    }

    /// The variables that it may assign in its own scope, which a lambda's are not.
    pub fn assigned_variables(&self) -> Vec<&Text> {
        let mut names = Vec::new();
        match &self.kind {
            Kind::Assign(target, value) => {
                target.walk(&mut |part| {
                    if let Kind::Variable(name) = &part.kind {
                        names.push(name);
                    }
                });
                names.extend(value.assigned_variables());
            }
            Kind::Call(call) => {
                names.extend(call.arguments.iter().flat_map(Expr::assigned_variables));
            }
            _ => self.each_child(&mut |child| names.extend(child.assigned_variables())),
        }
        names
    }

    /// Whether it only gives a value, so that as a statement it is a mistake (Checker4_0#idem).
    pub fn has_no_effect(&self) -> bool {
        match &self.kind {
            Kind::Binary(operator, ..) => !matches!(operator, Operator::Match | Operator::Mismatch),
            Kind::If(..) | Kind::Case(..) => {
                let mut is_idle = true;
                self.each_child(&mut |child| is_idle = is_idle && child.has_no_effect());
                is_idle
            }
            Kind::Assign(..)
            | Kind::Arrow(..)
            | Kind::Call(_)
            | Kind::Verbatim(_)
            | Kind::Render(_)
            | Kind::Definition => false,
            Kind::Declare(..) | Kind::Amend(..) | Kind::Collect(_) => false,
            _ => true,
        }
    }
}

impl NodeName {
    /// The title of the `Node` resource.
    pub fn title(&self) -> Text {
        match self {
            Self::Exact(name) => name.clone(),
            Self::Matching(pattern) => {
                let mut kept = pattern.source.to_lowercase();
                kept.retain(|letter| letter.is_ascii_alphanumeric() || "-_:.".contains(letter));
                format!("__node_regexp__{}", kept.trim_start_matches('.')).into()
            }
        }
    }
}

impl Arrow {
    pub fn spelling(self) -> &'static str {
        [["->", "~>"], ["<-", "<~"]][usize::from(self.is_backward)][usize::from(self.refreshes)]
    }
}

impl Lambda {
    pub fn parameters(&self) -> &[Parameter] {
        self.parameters.as_deref().unwrap_or_default()
    }

    pub fn parameter(&self, name: &str) -> Option<&Parameter> {
        self.parameters().iter().find(|parameter| parameter.name == name)
    }

    /// Its types, defaults and statements.
    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        let heads = self.parameters().iter().flat_map(|it| it.of_type.iter().chain(&it.default));
        heads.chain(&self.returns).chain(&self.body)
    }
}

/// A class's or a type's name in the one spelling by which it is found.
pub fn canonical(name: &str) -> Text {
    in_lower_case(name.strip_prefix("::").unwrap_or(name))
}

/// Shares the text if it is in lower case already.
pub fn lowercase(text: &Text) -> Text {
    let is_lower = text.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase());
    if is_lower { text.clone() } else { in_lower_case(text) }
}

fn in_lower_case(text: &str) -> Text {
    if text.is_ascii() {
        recased(text, <[u8]>::make_ascii_lowercase)
    } else {
        text.to_lowercase().into()
    }
}

/// A copy of the text, in which `change` has changed the case of ASCII letters.
pub fn recased(text: &str, change: impl FnOnce(&mut [u8])) -> Text {
    let fill = |bytes: &mut [u8]| {
        bytes.copy_from_slice(text.as_bytes());
        change(bytes);
    };
    Text::init_with(text.len(), fill).expect("the case of ASCII letters has no bearing on UTF-8")
}
