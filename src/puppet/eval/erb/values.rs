//! Between the values of manifests and the objects of a template.

use std::rc::Rc;

use super::{Wrapper, too_deep};
use crate::erb::{self, Cause, HashKey, Kind, Object, Shape};
use crate::format::MAX_DEPTH;
use crate::puppet::data::{Flow, Provenance, Val};
use crate::puppet::eval::Printed;
use crate::value::Origin;

impl Wrapper<'_, '_> {
    /// A value as the template gets it. Each part knows the keys that it is.
    pub(super) fn object(&mut self, value: &Val, provenance: &Provenance) -> Flow<Object> {
        let is_collection = matches!(value, Val::Array(_) | Val::Hash(_));
        let address = value.address().filter(|_| is_collection);
        if let Some(known) =
            address.and_then(|address| self.compiler.loans.collections.get(&address))
        {
            return Ok(known.clone());
        }
        self.compiler.budget.skim(value)?;
        let kind = match value {
            Val::Undef => Kind::Nil,
            Val::Bool(flag) => Kind::Bool(*flag),
            Val::Int(number) => Kind::Int(*number),
            Val::Float(number) => Kind::Float(*number),
            Val::Str(text) => Kind::Str(text.clone()),
            Val::Regex(pattern) => Kind::Regexp(pattern.clone()),
            Val::Sensitive(inner) => {
                Kind::Sensitive(Rc::new(vec![self.object(inner, provenance)?]))
            }
            Val::Array(items) => {
                let item = |(index, item)| self.object(item, &provenance.item(index));
                Kind::Array(Rc::new(items.iter().enumerate().map(item).collect::<Flow<_>>()?))
            }
            Val::Hash(entries) => {
                let mut own = erb::Entries::default();
                for (key, entry) in entries.iter() {
                    let id = match key {
                        Val::Str(text) => HashKey::Str(text.clone()),
                        _ => HashKey::Inspected(key.shown(crate::puppet::data::Style::Ruby)),
                    };
                    let entry = self.object(entry, &provenance.part(key))?;
                    own.insert(id, (self.object(key, &Provenance::default())?, entry));
                }
                Kind::Hash(Rc::new(own))
            }
            Val::Unknown(_) | Val::Type(_) | Val::Default | Val::Collector(_) => {
                let opaque = &mut self.compiler.loans.opaque;
                opaque.push(value.clone());
                Object::opaque(Cause::Given(opaque.len() - 1), shape_of(value)).kind()
            }
        };
        let keys = provenance.own_keys();
        let object = Object::new(kind).with_keys((!keys.is_empty()).then(|| keys.into()));
        self.compiler.loans.lend(value, &object);
        Ok(object)
    }

    /// What the template hands back.
    pub(super) fn value(&mut self, object: &Object) -> Flow<Val> {
        self.value_at(object, 0)
    }

    fn value_at(&mut self, object: &Object, depth: usize) -> Flow<Val> {
        if depth > MAX_DEPTH {
            return too_deep();
        }
        self.compiler.budget.spend(1)?;
        let mut inner = |object: &Object| self.value_at(object, depth + 1);
        let value = match object.kind() {
            Kind::Nil => Val::Undef,
            Kind::Bool(flag) => Val::Bool(flag),
            Kind::Int(number) => Val::Int(number),
            Kind::Float(number) => Val::Float(number),
            Kind::Str(text) => return Ok(Val::Str(text)),
            Kind::Symbol(name) if name == "undef" => Val::Undef,
            Kind::Symbol(name) => Val::Str(name),
            Kind::Regexp(pattern) => Val::Regex(pattern),
            Kind::Sensitive(held) => Val::Sensitive(Rc::new(inner(&held[0])?)),
            Kind::Array(items) => items.iter().map(inner).collect::<Flow<_>>()?,
            Kind::Hash(entries) => {
                let entry = |(key, value): &(Object, Object)| Ok((inner(key)?, inner(value)?));
                entries.values().map(entry).collect::<Flow<_>>()?
            }
            Kind::Opaque(opaque) => self.opaque_value(&opaque.cause)?,
            other => self.lacking(&format!("a {} as a value of Puppet", other.class()), self.at),
        };
        self.compiler.budget.admit(value)
    }

    fn opaque_value(&mut self, cause: &Cause) -> Flow<Val> {
        Ok(match cause {
            Cause::Given(token) => self.compiler.loans.opaque[*token].clone(),
            Cause::Derived(token) => match self.compiler.loans.opaque[*token].clone() {
                Val::Unknown(unknown) => self.compiler.result_of(unknown, self.at),
                _ => self.lacking("the inside of a type", self.at),
            },
            Cause::Lacking(what, line) => self.lacking(what, *line),
            Cause::Joined(parts) => self.joined(parts, self.at)?,
        })
    }

    fn joined(&mut self, parts: &[Object], at: Origin) -> Flow<Val> {
        let whole = Printed::new(self.compiler.detail());
        let outer = std::mem::replace(self.printed, whole);
        let result = parts.iter().try_for_each(|part| self.print_part(part, at));
        let whole = std::mem::replace(self.printed, outer);
        result.and_then(|()| whole.into_value(&mut self.compiler.texts))
    }
}

fn shape_of(value: &Val) -> Shape {
    match value {
        _ if value.is_filled_secret() => Shape::FilledText,
        Val::Unknown(unknown) if unknown.is_text => Shape::Text,
        Val::Unknown(unknown) if unknown.fact_path().is_some() => Shape::Hash,
        _ => Shape::Anything,
    }
}
