//! The built-in types by name, and what brackets make of them.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use super::{Bounds, Letters, Member, Plain, Size, Type, Wrapper};
use crate::puppet::data::{Flow, Val, fail, flatten};
use crate::ruby::Regexp;

const FOREIGN: [&str; 14] = [
    "Binary",
    "Callable",
    "Deferred",
    "Error",
    "Init",
    "Iterator",
    "Object",
    "Runtime",
    "SemVer",
    "SemVerRange",
    "Timespan",
    "Timestamp",
    "TypeSet",
    "URI",
];

impl Type {
    /// `name` is in lower case.
    pub fn built_in(name: &str) -> Option<Self> {
        let any = || Rc::new(Self::ANY);
        Some(match name {
            "any" => Self::ANY,
            "undef" => Self::Plain(Plain::Undef),
            "default" => Self::Plain(Plain::Default),
            "scalar" => Self::Plain(Plain::Scalar),
            "scalardata" => Self::Plain(Plain::ScalarData),
            "data" => Self::Plain(Plain::Data),
            "richdata" => Self::Plain(Plain::RichData),
            "iterable" => Self::Plain(Plain::Iterable),
            "catalogentry" => Self::Plain(Plain::CatalogEntry),
            "boolean" => Self::Boolean(None),
            "integer" => Self::Integer(Bounds::default()),
            "float" => Self::Float(Bounds::default()),
            "numeric" => Self::Numeric(Bounds::default()),
            "string" => Self::String(Size::default()),
            "enum" => Self::Enum(Vec::new(), Letters::Exact),
            "pattern" => Self::Pattern(Vec::new()),
            "regexp" => Self::Regexp(None),
            "collection" => Self::Collection(Size::default()),
            "array" => Self::Array(any(), Size::default()),
            "hash" | "struct" => Self::Hash(any(), any(), Size::default()),
            "tuple" => Self::Tuple(Vec::new(), Some(Size::default())),
            "variant" => Self::Variant(Vec::new()),
            "optional" => Self::Around(Wrapper::Optional, any()),
            "notundef" => Self::Around(Wrapper::NotUndef, any()),
            "sensitive" => Self::Around(Wrapper::Sensitive, any()),
            "type" => Self::Around(Wrapper::Type, any()),
            "resource" => Self::Resource(None),
            "class" => Self::Resource(Some("Class".into())),
            _ => Self::Foreign(FOREIGN.iter().find(|known| known.eq_ignore_ascii_case(name))?),
        })
    }

    /// `self[parameters]`, for a data type.
    pub fn narrowed(&self, parameters: &[Val]) -> Flow<Self> {
        let parameters = flatten(parameters);
        parameters.iter().try_for_each(|parameter| parameter.wholly_known().map(drop))?;
        let narrowed = self.narrowed_by(&parameters);
        narrowed
            .map_or_else(|| fail(format!("{self} cannot take these parameters in brackets")), Ok)
    }

    fn narrowed_by(&self, parameters: &[Val]) -> Option<Self> {
        let types = |values: &[Val]| {
            values.iter().map(|value| value.as_type().cloned()).collect::<Option<Vec<_>>>()
        };
        let words = |values: &[Val]| {
            values
                .iter()
                .map(|value| value.as_text().cloned())
                .collect::<Option<BTreeSet<_>>>()
                .map(Vec::from_iter)
        };
        Some(match (self, parameters) {
            (Self::Boolean(_), [Val::Bool(flag)]) => Self::Boolean(Some(*flag)),
            (Self::Integer(_), _) => Self::Integer(size(parameters)?),
            (Self::Float(_), _) => Self::Float(bounds(parameters, Val::as_float)?),

            (Self::String(_), _) => Self::String(size(parameters)?),
            (Self::Collection(_), _) => Self::Collection(size(parameters)?),
            (Self::Enum(..), [rest @ .., Val::Bool(true)]) => {
                Self::Enum(words(rest)?, Letters::AnyCase)
            }
            (Self::Enum(..), [rest @ .., Val::Bool(false)] | rest) => {
                Self::Enum(words(rest)?, Letters::Exact)
            }
            (Self::Pattern(_), _) => {
                Self::Pattern(parameters.iter().map(patterns).collect::<Option<Vec<_>>>()?.concat())
            }
            (Self::Regexp(_), [pattern]) => Self::Regexp(patterns(pattern)?.pop()),
            (Self::Array(..), [Val::Type(item), rest @ ..]) => {
                Self::Array(item.clone(), size(rest)?)
            }
            (Self::Array(item, _), _) => Self::Array(item.clone(), size(parameters)?),
            (Self::Hash(..), [Val::Type(key), Val::Type(value), rest @ ..]) => {
                Self::Hash(key.clone(), value.clone(), size(rest)?)
            }
            (Self::Hash(..), [Val::Hash(members)]) => {
                Self::Struct(members.iter().map(member).collect::<Option<_>>()?)
            }
            (Self::Hash(key, value, _), _) => {
                Self::Hash(key.clone(), value.clone(), size(parameters)?)
            }
            (Self::Tuple(..), _) => {
                let (items, rest) =
                    parameters.split_at(parameters.iter().map_while(Val::as_type).count());
                Self::Tuple(types(items)?, if rest.is_empty() { None } else { Some(size(rest)?) })
            }
            (Self::Variant(_), _) => Self::Variant(types(parameters)?),
            // Puppet checks no bounds inside `Sensitive`, since that would tell of the value.
            (Self::Around(Wrapper::Sensitive, _), [Val::Type(inner)])
                if matches!(**inner, Self::String(_)) =>
            {
                Self::Around(Wrapper::Sensitive, Rc::new(Self::String(Size::default())))
            }
            (Self::Around(wrapper, _), [Val::Type(inner)]) => Self::Around(*wrapper, inner.clone()),
            (Self::Around(wrapper, _), [Val::Str(word)]) => {
                Self::Around(*wrapper, Rc::new(Self::Enum(vec![word.clone()], Letters::Exact)))
            }
            (Self::Foreign(_) | Self::Plain(Plain::Iterable), _) => self.clone(),
            _ => return None,
        })
    }
}

fn size(parameters: &[Val]) -> Option<Size> {
    if let [Val::Type(of_type)] = parameters {
        return if let Type::Integer(bounds) = of_type.resolved() { Some(*bounds) } else { None };
    }
    bounds(parameters, |value| if let Val::Int(number) = value { Some(*number) } else { None })
}

fn bounds<T: PartialOrd>(parameters: &[Val], read: fn(&Val) -> Option<T>) -> Option<Bounds<T>> {
    let bound = |index: usize| match parameters.get(index) {
        None | Some(Val::Default) => Some(None),
        Some(value) => read(value).map(Some),
    };
    let min = bound(0)?;
    let max = bound(1)?;
    (parameters.len() <= 2 && (max.is_none() || min <= max)).then_some(Bounds { min, max })
}

/// The regular expressions that a value spells, if it is of a kind that can.
pub fn patterns(parameter: &Val) -> Option<Vec<Arc<Regexp>>> {
    match parameter {
        Val::Regex(pattern) => Some(vec![pattern.clone()]),
        Val::Str(source) => Some(vec![Arc::new(Regexp::new(source))]),
        _ => match parameter.as_type()?.resolved() {
            Type::Pattern(patterns) => Some(patterns.clone()),
            Type::Regexp(pattern) => Some(pattern.iter().cloned().collect()),
            _ => None,
        },
    }
}

fn member((key, of_type): (&Val, &Val)) -> Option<Member> {
    let of_type = of_type.as_type()?.clone();
    let only_word = |of_type: &Type| match of_type {
        Type::Enum(words, _) if words.len() == 1 => words.first().cloned(),
        _ => None,
    };
    let (key, is_optional) = match key.as_type().map(|key| key.resolved()) {
        None => (key.as_text()?.clone(), of_type.accepts_undef()),
        Some(Type::Around(wrapper, inner)) => (only_word(inner)?, *wrapper == Wrapper::Optional),
        Some(other) => (only_word(other)?, false),
    };
    Some(Member { key, is_optional, of_type })
}
