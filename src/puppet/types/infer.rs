//! The type of a value, as the function `type` gives it.

use std::rc::Rc;

use super::{Bounds, Member, Plain, Size, Type, Wrapper};
use crate::puppet::data::Val;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// `Tuple[Integer[1, 1], String]`
    Full,
    /// `Array[ScalarData]`
    General,
}

impl Type {
    pub fn of(value: &Val, detail: Detail) -> Self {
        fn bounds<T: Copy + PartialOrd + Default>(value: T, detail: Detail) -> Bounds<T> {
            if detail == Detail::Full { Bounds::exactly(value) } else { Bounds::default() }
        }
        let of = |value: &Val| Rc::new(Self::of(value, detail));
        match value {
            Val::Undef => Self::Plain(Plain::Undef),
            Val::Default => Self::Plain(Plain::Default),
            Val::Bool(flag) => Self::Boolean((detail == Detail::Full).then_some(*flag)),
            Val::Int(number) => Self::Integer(bounds(*number, detail)),
            Val::Float(number) => Self::Float(bounds(*number, detail)),
            Val::Str(_) => Self::String(Size::default()),
            Val::Regex(pattern) => Self::Regexp((detail == Detail::Full).then(|| pattern.clone())),
            Val::Type(inner) => Self::Around(Wrapper::Type, inner.clone()),
            Val::Sensitive(inner) => {
                Self::Around(Wrapper::Sensitive, Rc::new(Self::of(inner, Detail::General)))
            }
            Val::Array(items) if detail == Detail::Full && !items.is_empty() => {
                Self::Tuple(items.iter().map(of).collect(), None)
            }
            Val::Array(items) => {
                Self::Array(common(items.iter()), bounds(items.len() as i64, detail))
            }
            Val::Hash(entries) => {
                let member = |(key, value): (&Val, &Val)| {
                    Some(Member {
                        key: key.as_text()?.clone(),
                        is_optional: value.is_undef(),
                        of_type: of(value),
                    })
                };
                let is_struct = detail == Detail::Full && !entries.is_empty();
                match is_struct.then(|| entries.iter().map(member).collect()).flatten() {
                    Some(members) => Self::Struct(members),
                    None => Self::Hash(
                        common(entries.keys()),
                        common(entries.values()),
                        bounds(entries.len() as i64, detail),
                    ),
                }
            }
            Val::Unknown(_) | Val::Collector(_) => Self::ANY,
        }
    }
}

/// The narrowest general type of all these values.
fn common<'a>(values: impl Iterator<Item = &'a Val>) -> Rc<Type> {
    let types: Vec<Type> = values.map(|value| Type::of(value, Detail::General)).collect();
    let wider = [Plain::ScalarData, Plain::Scalar, Plain::Data].map(Type::Plain);
    let mut candidates = types
        .first()
        .into_iter()
        .flat_map(|first| [first.clone(), Type::Numeric(Bounds::default())])
        .chain(wider);
    let fitting = candidates
        .find(|candidate| !types.is_empty() && types.iter().all(|it| candidate.accepts_type(it)));
    Rc::new(fitting.unwrap_or(Type::ANY))
}
