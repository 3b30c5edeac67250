//! Brackets: indexes, slices, keys, references and the parameters of types.

use std::ops::Range;

use super::Compiler;
use crate::hiera::is_legacy_fact;
use crate::puppet::catalog::{Class, Reference, capitalized};
use crate::puppet::data::{Flow, Val, fail, flatten};
use crate::puppet::syntax::Number;
use crate::puppet::syntax::ast::{Expr, canonical};
use crate::puppet::types::Type;
use crate::value::{Origin, Text};

impl Compiler<'_> {
    pub(super) fn access(&mut self, target: &Expr, keys: &[Expr], at: Origin) -> Flow<Val> {
        let target = self.eval_holder(target)?;
        let keys = self.eval_all(keys)?;
        for key in keys.iter().filter(|_| matches!(target, Val::Array(_) | Val::Str(_))) {
            self.note_coercion(key, at)?;
        }
        if let [key] = keys.as_slice()
            && let Some(entry) = entry(&target, key.wholly_known()?)
        {
            let is_dropped = |fact: &str| self.node.lacks_legacy_facts && is_legacy_fact(fact);
            return Ok(match entry {
                Err(path) if !is_dropped(&path) => self.unknown_fact(&path, at),
                entry => entry.unwrap_or_default(),
            });
        }
        let Val::Type(of_type) = target.known()? else {
            return index(&target, &keys)
                .and_then(|part| if keys.len() > 1 { self.budget.admit(part) } else { Ok(part) });
        };
        let made = match &**of_type {
            Type::Resource(None) => {
                let Some((kind, titles)) = keys.split_first() else {
                    return fail("Resource[] needs a type");
                };
                let kind = self.resource_kind(kind)?;
                if titles.is_empty() {
                    Type::Resource(Some(kind)).into()
                } else {
                    references(&kind, titles)?
                }
            }
            Type::Resource(Some(kind)) => references(kind, &keys)?,
            Type::Reference(reference) => return self.attributes_of(reference, &keys, at),
            Type::Alias(alias) if alias.target.get().is_none() => target.clone(),
            other => other.narrowed(&keys)?.into(),
        };
        self.budget.admit(made)
    }

    /// The capitalized name of a resource type that is given as a string or as a type.
    pub(super) fn resource_kind(&mut self, value: &Val) -> Flow<Text> {
        match (value.known()?, value.as_type().map(|it| it.resolved())) {
            (Val::Str(name), _) => Ok(capitalized(name)),
            (_, Some(Type::Resource(Some(kind)))) => Ok(kind.clone()),
            _ => fail(format!("expected a resource type, not {}", value.describe())),
        }
    }

    /// `File['/a']['mode']`
    fn attributes_of(&mut self, reference: &Reference, names: &[Val], at: Origin) -> Flow<Val> {
        let found = self.table.find(reference);
        if found.is_none_or(|id| self.table[id].class == Class::Opaque)
            && let Some(module) = self.might_have_declared(reference)
        {
            return Ok(self.hanging_on(format!("an attribute of {reference}"), &module, at));
        }
        let Some(id) = found else {
            return fail(format!("{reference} is not declared yet"));
        };
        let value = |name: &Val| {
            let name = name.known()?.to_string();
            Ok(self.attribute_of(id, &canonical(&name)).cloned().unwrap_or_default())
        };
        match names {
            [name] if name.as_array().is_none() => value(name),
            _ => flatten(names).iter().map(value).collect::<Flow<Vec<_>>>().map(Val::array),
        }
    }
}

/// For a hash of which only some facts are known: the entry, or the path of the fact that is not.
pub fn entry(holder: &Val, key: &Val) -> Option<Result<Val, String>> {
    match holder {
        Val::Unknown(unknown) => unknown.fact(key),
        _ => holder.as_hash()?.get(key).cloned().map(Ok),
    }
}

/// One title gives a reference; several, or an array, give an array.
fn references(kind: &str, titles: &[Val]) -> Flow<Val> {
    let reference = |title: &Val| match title {
        Val::Str(title) => Ok(Type::Reference(Reference::new(kind, title)).into()),
        Val::Unknown(unknown) => Ok(unknown.clone().anything()),
        _ => match title.as_type().map(|it| it.resolved()) {
            Some(Type::Resource(Some(name))) if kind == "Class" => {
                Ok(Type::Reference(Reference::class(name)).into())
            }
            _ => fail(format!("a title in {kind}[] must be a string, not {}", title.describe())),
        },
    };
    match titles {
        [Val::Undef] => Ok(Val::Undef),
        [title] if title.as_array().is_none() => reference(title),
        _ => flatten(titles)
            .iter()
            .filter(|title| !title.is_undef())
            .map(reference)
            .collect::<Flow<Vec<_>>>()
            .map(Val::array),
    }
}

/// `target[keys]` on a string, an array or a hash.
fn index(target: &Val, keys: &[Val]) -> Flow<Val> {
    keys.iter().try_for_each(|key| key.wholly_known().map(drop))?;
    match (target.known()?, keys) {
        (Val::Hash(entries), [key]) => Ok(entries.get(key).cloned().unwrap_or_default()),
        (Val::Hash(entries), _) => Ok(keys
            .iter()
            .filter_map(|key| entries.get(key))
            .filter(|value| !value.is_undef())
            .cloned()
            .collect()),
        (Val::Array(items), [position]) => {
            let position = integer(position)?;
            let position = if position < 0 { position + items.len() as i64 } else { position };
            Ok(usize::try_from(position)
                .ok()
                .and_then(|position| items.get(position))
                .cloned()
                .unwrap_or_default())
        }
        (Val::Array(items), [start, count]) => {
            Ok(Val::array(items[span(items.len(), start, count)?].to_vec()))
        }
        (Val::Str(text), [start] | [start, _]) => {
            let span = span(text.chars().count(), start, keys.get(1).unwrap_or(&Val::Int(1)))?;
            Ok(Val::text(text.chars().skip(span.start).take(span.len()).collect::<String>()))
        }
        (Val::Array(_) | Val::Str(_), _) => fail("brackets take an index, or an index and a count"),
        _ => fail(format!("brackets cannot be applied to {}", target.describe())),
    }
}

fn integer(key: &Val) -> Flow<i64> {
    match key.to_number() {
        Ok(Number::Int(number)) => Ok(number),
        _ => fail(format!("an index must be an integer, not {}", key.describe())),
    }
}

/// A negative start counts from the end, and a negative count says where to stop.
fn span(length: usize, start: &Val, count: &Val) -> Flow<Range<usize>> {
    let start = i128::from(integer(start)?);
    let count = i128::from(integer(count)?);
    let length = length as i128;
    let start = if start < 0 { start + length } else { start };
    let end = if count < 0 { length + count + 1 } else { start + count };
    let start = start.clamp(0, length);
    Ok(start as usize..end.clamp(start, length) as usize)
}
