//! Data types: what they are called, how brackets narrow them, and what they accept.

mod accept;
mod build;
mod infer;

use std::cell::OnceCell;
use std::fmt;
use std::rc::Rc;
use std::sync::Arc;

pub use build::patterns;
pub use infer::Detail;

use super::catalog::Reference;
use super::data::{Measure, Style, Val};
use crate::ruby::Regexp;
use crate::value::Text;

#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    /// A type that takes no brackets, or whose brackets are not modelled.
    Plain(Plain),
    Boolean(Option<bool>),
    Integer(Bounds<i64>),
    Float(Bounds<f64>),
    Numeric(Bounds<f64>),
    String(Size),
    Enum(Vec<Text>, Letters),
    Pattern(Vec<Arc<Regexp>>),
    Regexp(Option<Arc<Regexp>>),
    Collection(Size),
    Array(Rc<Type>, Size),
    Hash(Rc<Type>, Rc<Type>, Size),
    /// Without a size, it has as many items as types.
    Tuple(Vec<Rc<Type>>, Option<Size>),
    Struct(Vec<Member>),
    Variant(Vec<Rc<Type>>),
    Around(Wrapper, Rc<Type>),
    /// `Resource`, or with a name `File` or `Class`.
    Resource(Option<Text>),
    Reference(Reference),
    Alias(Alias),
    /// A type whose values are never made here, so that no known value is one: `Timestamp`.
    Foreign(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Plain {
    Any,
    Undef,
    Default,
    Scalar,
    ScalarData,
    Data,
    RichData,
    Iterable,
    CatalogEntry,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wrapper {
    Optional,
    NotUndef,
    Sensitive,
    Type,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Letters {
    Exact,
    AnyCase,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Bounds<T> {
    pub min: Option<T>,
    pub max: Option<T>,
}

pub type Size = Bounds<i64>;

#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    pub key: Text,
    pub is_optional: bool,
    pub of_type: Rc<Type>,
}

/// It is named before it is resolved, so that it can refer to itself.
#[derive(Clone)]
pub struct Alias {
    pub name: Text,
    pub target: Rc<OnceCell<Rc<Type>>>,
}

impl Type {
    pub const ANY: Self = Self::Plain(Plain::Any);

    pub fn reference(&self) -> Option<&Reference> {
        match self {
            Self::Reference(reference) => Some(reference),
            _ => None,
        }
    }

    /// Whether it leads only to aliases, and to variants of them. One that is still being defined may yet lead on.
    pub fn is_circular(&self) -> bool {
        let mut waiting = vec![self];
        let mut seen = Vec::new();
        while let Some(next) = waiting.pop() {
            match next {
                Self::Alias(alias) if seen.contains(&alias) => {}
                Self::Alias(alias) if seen.len() < super::syntax::MAX_NESTING => {
                    let Some(target) = alias.target.get() else { return false };
                    seen.push(alias);
                    waiting.push(target);
                }
                Self::Variant(types) if !types.is_empty() => {
                    waiting.extend(types.iter().map(|it| &**it));
                }
                _ => return false,
            }
        }
        true
    }

    /// What an alias stands for.
    pub fn resolved(&self) -> &Self {
        let targets = std::iter::successors(Some(self), |it| match it {
            Self::Alias(alias) => alias.target.get().map(|target| &**target),
            _ => None,
        });
        targets.take(super::syntax::MAX_NESTING).last().unwrap_or(self)
    }

    pub fn measure(&self) -> Measure {
        let parts: Vec<&Rc<Type>> = match self {
            Self::Reference(reference) => return Val::text(&reference.title).measure(),
            Self::Array(inner, _) | Self::Around(_, inner) => vec![inner],
            Self::Hash(key, value, _) => vec![key, value],
            Self::Tuple(parts, _) | Self::Variant(parts) => parts.iter().collect(),
            Self::Struct(members) => members.iter().map(|member| &member.of_type).collect(),
            _ => Vec::new(),
        };
        Measure::enclosing(parts.into_iter().map(|part| part.measure()))
    }

    /// Its name and what stands in its brackets.
    fn spelling(&self) -> (String, Vec<String>) {
        let quoted = |text: &Text| Val::text(text).shown(Style::Source);
        let narrowing =
            |inner: &Type| if *inner == Self::ANY { Vec::new() } else { vec![inner.to_string()] };
        let (name, parameters) = match self {
            Self::Plain(plain) => return (format!("{plain:?}"), Vec::new()),
            Self::Around(wrapper, inner) => match &**inner {
                Self::Enum(words, _)
                    if words.len() == 1
                        && matches!(wrapper, Wrapper::Optional | Wrapper::NotUndef) =>
                {
                    return (format!("{wrapper:?}"), words.iter().map(quoted).collect());
                }
                _ => return (format!("{wrapper:?}"), narrowing(inner)),
            },
            Self::Array(_, size) if size.max == Some(0) => ("Array", all([0, 0])),
            Self::Hash(_, _, size) if size.max == Some(0) => ("Hash", all([0, 0])),
            Self::Boolean(flag) => ("Boolean", all(flag)),
            Self::Integer(bounds) => ("Integer", bounds.spelling(Val::Int)),
            Self::Float(bounds) => ("Float", bounds.spelling(Val::Float)),
            Self::Numeric(bounds) => ("Numeric", bounds.spelling(Val::Float)),
            Self::String(size) => ("String", size.spelling(Val::Int)),
            Self::Enum(words, _) => ("Enum", words.iter().map(quoted).collect()),
            Self::Pattern(patterns) => ("Pattern", all(patterns)),
            Self::Regexp(pattern) => ("Regexp", all(pattern)),
            Self::Collection(size) => ("Collection", size.spelling(Val::Int)),
            Self::Array(item, size) if *size == Size::default() => ("Array", narrowing(item)),
            Self::Array(item, size) => ("Array", [all([item]), size.spelling(Val::Int)].concat()),
            Self::Hash(key, value, size)
                if [key, value].iter().all(|it| ***it == Self::ANY) && size.is_open() =>
            {
                ("Hash", Vec::new())
            }
            Self::Hash(key, value, size) => {
                ("Hash", [all([key, value]), size.spelling(Val::Int)].concat())
            }
            Self::Tuple(items, size) => {
                ("Tuple", [all(items), size.unwrap_or_default().spelling(Val::Int)].concat())
            }
            Self::Struct(members) => {
                let members = members.iter().map(|Member { key, is_optional, of_type }| {
                    if *is_optional && !of_type.accepts_undef() {
                        return format!("Optional[{}] => {of_type}", quoted(key));
                    }
                    format!("{} => {of_type}", quoted(key))
                });
                ("Struct", vec![format!("{{{}}}", all(members).join(", "))])
            }
            Self::Variant(types) => ("Variant", all(types)),
            Self::Resource(kind) => (kind.as_deref().unwrap_or("Resource"), Vec::new()),
            Self::Reference(it) if it.is_class() => ("Class", vec![it.title.to_lowercase()]),
            Self::Reference(it) => (it.kind.as_str(), vec![quoted(&it.title)]),
            Self::Alias(alias) => (alias.name.as_str(), Vec::new()),
            Self::Foreign(name) => (*name, Vec::new()),
        };
        (name.to_owned(), parameters)
    }
}

fn all(items: impl IntoIterator<Item = impl fmt::Display>) -> Vec<String> {
    items.into_iter().map(|item| item.to_string()).collect()
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.spelling() {
            (name, parameters) if parameters.is_empty() => out.write_str(&name),
            (name, parameters) => write!(out, "{name}[{}]", parameters.join(", ")),
        }
    }
}

impl<T: Copy + PartialOrd> Bounds<T> {
    pub fn exactly(value: T) -> Self {
        Self { min: Some(value), max: Some(value) }
    }

    fn is_open(self) -> bool {
        self.min.is_none() && self.max.is_none()
    }

    fn holds(self, value: T) -> bool {
        self.covers(Self::exactly(value))
    }

    fn covers(self, other: Self) -> bool {
        self.min.is_none_or(|min| other.min.is_some_and(|it| it >= min))
            && self.max.is_none_or(|max| other.max.is_some_and(|it| it <= max))
    }

    fn spelling(self, value: fn(T) -> Val) -> Vec<String> {
        match (self.min, self.max) {
            (min, None) => all(min.map(value)),
            (min, Some(max)) => all([min.map_or(Val::Default, value), value(max)]),
        }
    }
}

impl PartialEq for Alias {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl fmt::Debug for Alias {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.name)
    }
}
