//! Which keys of a node's data a value stands for, and where it was written.
//!
//! Only a render for [`Detail::Sources`](crate::value::traced_text::Detail) has any of this. The
//! host wraps the data that it hands out, member by member, so the keys travel with the values
//! through loops, `set`, macros, imports and merges. What is computed from them takes their keys.

use std::rc::Rc;

use super::run::Callable;
use super::{Dict, List, Object, budget};
use crate::value::{Key, Origin, Text, Value};

/// How many keys one value remembers. A reader has no use for more on one line.
const MAX_KEYS: usize = 100;
/// How many members are searched for keys. It also ends the search in a list that holds itself.
const MAX_SEARCHED_MEMBERS: usize = 1_000;

/// A key as a dotted path, with the line that won for it.
#[derive(Clone, PartialEq, Eq)]
pub struct DataKey {
    pub path: Text,
    pub origin: Origin,
}

/// The inside of an [`Object::Traced`].
pub struct Traced {
    pub(super) value: Object,
    /// Where this very value is written. A computed one has no such place.
    origin: Option<Origin>,
    keys: Vec<DataKey>,
}

impl Object {
    /// Says that this object is the value of the dotted path `key`, which is `written` so in the
    /// data. Its members get longer paths, and the origins that `written` has for them.
    pub fn with_key(&self, key: &str, written: &Value) -> Self {
        self.traced_deeply(key, written)
    }

    /// The object without what `with_key` or `spelled_at` has said of it. Its members keep theirs.
    pub fn untraced(&self) -> &Self {
        match self {
            Self::Traced(traced) => traced.value.untraced(),
            _ => self,
        }
    }

    /// Where this very value is written, if that is known.
    pub fn written_at(&self) -> Option<Origin> {
        self.trace()?.origin
    }

    /// Where the value is written, or else the first key that it was computed from.
    pub(super) fn won_at(&self) -> Option<Origin> {
        let traced = self.trace()?;
        traced.origin.or_else(|| Some(traced.keys.first()?.origin))
    }

    /// The keys that the object stands for or was computed from.
    pub fn data_keys(&self) -> Vec<DataKey> {
        let mut keys = Vec::new();
        let mut pending = vec![self.clone()];
        let mut searched = 0;
        while let Some(object) = pending.pop().filter(|_| searched < MAX_SEARCHED_MEMBERS) {
            searched += 1;
            match &object {
                Self::Traced(traced) if !traced.keys.is_empty() => add(&mut keys, &traced.keys),
                Self::Traced(traced) => pending.push(traced.value.clone()),
                Self::Secret(inner) => pending.push(Self::clone(inner)),
                Self::Printed(printed) => add(&mut keys, printed.data_keys()),
                Self::Lazy(lazy) => {
                    pending.extend(lazy.contents.get().cloned().and_then(Result::ok));
                }
                Self::Callable(callable) => {
                    if let Callable::Method(subject, _) = &**callable {
                        pending.push(subject.clone());
                    }
                }
                _ => pending.extend(object.changeable_members().into_iter().rev()),
            }
        }
        keys
    }

    /// The object with the keys of the values that it was computed from, unless it has its own.
    pub fn made_from(self, ingredients: &[Self]) -> Self {
        if matches!(self, Self::None) || !self.can_be_traced() || self.has_own_keys() {
            return self;
        }
        let mut keys = Vec::new();
        for ingredient in ingredients {
            add(&mut keys, &ingredient.data_keys());
        }
        // A text knows better than this which of its parts each of its keys made.
        if let Self::Printed(printed) = &self {
            keys.retain(|key| !printed.data_keys().any(|inner| inner == key));
        }
        if keys.is_empty() {
            return self;
        }
        let origin = self.written_at();
        self.wrapped(origin, keys)
    }

    /// The object as one that a template spells out at `origin`, unless it stands for a key.
    pub fn spelled_at(self, origin: Origin) -> Self {
        if self.trace().is_some() { self } else { self.wrapped(Some(origin), Vec::new()) }
    }

    /// Python's `deepcopy`, in which each part keeps its keys and its place.
    pub fn deep_copy(&self) -> super::Result<Self> {
        let copy = |member: &Self| budget::nested(|| member.deep_copy());
        Ok(match (self, self.peek()) {
            (Self::Traced(traced), _) => {
                copy(&traced.value)?.wrapped(traced.origin, traced.keys.clone())
            }
            (Self::Secret(inner), _) => copy(inner)?.into_secret(),
            (Self::None | Self::Bool(_) | Self::Int(_) | Self::Str(_), _) => self.clone(),
            (Self::List(list), Ok((_, false))) => match list.base() {
                Some(untouched) => Self::List(List::over(untouched)),
                None => list.to_vec().iter().map(copy).collect::<super::Result<Self>>()?,
            },
            (Self::Dict(dict), Ok((_, false))) => {
                let entries = dict.entries().into_iter().map(|(key, it)| Ok((key, copy(&it)?)));
                entries.collect::<super::Result<Dict>>()?.ordered_if(dict.is_ordered()).into()
            }
            _ => Self::from(&self.to_value(Origin::BUILT_IN)?),
        })
    }

    /// Gives each scalar inside this collection its key below `path`, in place, unless it has one.
    /// A scalar that has no place of its own gets that of what holds it.
    pub fn name_members(&self, path: &str, holder_at: Option<Origin>) {
        let holder_at = self.written_at().or(holder_at);
        let named = |member: &Self, step: &dyn std::fmt::Display| {
            let path = format!("{path}.{step}");
            if let Ok((Self::List(_) | Self::Dict(_), _)) = member.peek() {
                // The budget ends the naming of a collection that holds itself.
                let name = || {
                    member.name_members(&path, holder_at);
                    Ok(())
                };
                return budget::nested(name).ok().and(None);
            }
            let origin =
                member.written_at().or(holder_at).filter(|_| member.data_keys().is_empty())?;
            Some(member.clone().wrapped(Some(origin), vec![DataKey { path: path.into(), origin }]))
        };
        match self.peek() {
            Ok((Self::List(list), _)) => {
                for (index, item) in list.to_vec().iter().enumerate() {
                    if let Some(item) = named(item, &index) {
                        list.edit()[index] = item;
                    }
                }
            }
            Ok((Self::Dict(dict), _)) => {
                for (key, value) in dict.entries() {
                    if let Some(value) = named(&value, &key) {
                        dict.insert(key, value);
                    }
                }
            }
            _ => {}
        }
    }

    /// Gives the object this key if it has a place but no key yet.
    pub(super) fn named(self, path: impl FnOnce() -> Option<String>) -> Self {
        let Some(origin) = self.written_at().filter(|_| !self.has_own_keys()) else { return self };
        let Some(path) = path() else { return self };
        self.wrapped(Some(origin), vec![DataKey { path: path.into(), origin }])
    }

    /// The keys that all of the object's text stands for when it is printed.
    pub(super) fn keys_of_whole_text(&self) -> Vec<DataKey> {
        if matches!(self, Self::Printed(_)) { Vec::new() } else { self.data_keys() }
    }

    fn trace(&self) -> Option<&Traced> {
        match self {
            Self::Traced(traced) => Some(traced),
            Self::Secret(inner) => inner.trace(),
            _ => None,
        }
    }

    fn has_own_keys(&self) -> bool {
        self.trace().is_some_and(|traced| !traced.keys.is_empty())
    }

    /// The engine asks a lazy dictionary for single entries, so that must stay as it is.
    fn can_be_traced(&self) -> bool {
        match self {
            Self::Namespace(_) | Self::Function(_) | Self::Callable(_) | Self::Undefined(_) => {
                false
            }
            Self::Lazy(lazy) => !lazy.is_dictionary,
            _ => true,
        }
    }

    fn wrapped(self, origin: Option<Origin>, keys: Vec<DataKey>) -> Self {
        if !self.can_be_traced() {
            return self;
        }
        // A secret stays the outermost wrapper, since some hosts look for it there.
        if let Self::Secret(inner) = &self {
            return Self::clone(inner).wrapped(origin, keys).into_secret();
        }
        budget::count_bytes(size_of::<Traced>() + size_of_val(keys.as_slice()));
        Self::Traced(Rc::new(Traced { value: self.untraced().clone(), origin, keys }))
    }

    fn traced_deeply(&self, path: &str, written: &Value) -> Self {
        let member = |object: &Self, step: &dyn ToString, own: Option<&Value>| {
            let path = format!("{path}.{}", step.to_string());
            // What a template in the data has made has no lines of its own.
            let whole = Value::text("", written.origin);
            let traced = || Ok(object.traced_deeply(&path, own.unwrap_or(&whole)));
            budget::nested(traced).unwrap_or_else(|_| object.clone())
        };
        let data = written.exposed();
        let object = match (self.untraced(), self.peek()) {
            (Self::Secret(inner), _) => return inner.traced_deeply(path, written).into_secret(),
            (Self::List(list), Ok((_, false))) => {
                let own = data.as_list().filter(|items| items.len() == list.len());
                let items = list.to_vec().into_iter().enumerate().map(|(index, item)| {
                    member(&item, &index, own.and_then(|items| items.get(index)))
                });
                Self::List(List::new(list.shape(), items.collect()))
            }
            (Self::Dict(dict), Ok((_, false))) => {
                let entry = |(key, value): (Key, Self)| {
                    let own = data.as_map().and_then(|map| map.get(&key));
                    let traced = member(&value, &key.text(), own);
                    (key, traced)
                };
                Self::Dict(dict.entries().into_iter().map(entry).collect::<Dict>())
            }
            (other, _) => other.clone(),
        };
        let origin = written.origin;
        object.wrapped(Some(origin), vec![DataKey { path: path.into(), origin }])
    }
}

impl Dict {
    /// A key as a template gets it. It stands for the same keys of the data as its `value` does.
    pub fn key_object(key: &Key, value: &Object) -> Object {
        match value.trace() {
            Some(traced) => Object::from(key).wrapped(traced.origin, traced.keys.clone()),
            None => key.into(),
        }
    }
}

fn add<'a>(keys: &mut Vec<DataKey>, more: impl IntoIterator<Item = &'a DataKey>) {
    for key in more {
        if keys.len() < MAX_KEYS && !keys.contains(key) {
            keys.push(key.clone());
        }
    }
}
