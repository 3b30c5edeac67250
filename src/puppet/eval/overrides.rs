//! Changing a resource after its declaration: `File['/a'] { ... }`, and a collector's block.

use std::rc::Rc;

use super::Compiler;
use super::loader::DefinitionId;
use crate::diagnostic::Diagnostic;
use crate::fleet::catalog::ResourceId;
use crate::puppet::catalog::{Attribute, Attributes};
use crate::puppet::data::{Flow, Val, fail, flatten};
use crate::puppet::syntax::ast::{self, Expr, Role};
use crate::puppet::types::Type;
use crate::value::Origin;

#[derive(Clone)]
pub struct Override {
    pub attributes: Attributes,
    pub author: DefinitionId,
    pub at: Origin,
}

impl Compiler<'_> {
    /// Braces after a type set defaults, and after references they override.
    pub(super) fn amend(
        &mut self,
        target: &Expr,
        attributes: &[ast::Attribute],
        at: Origin,
    ) -> Flow<Val> {
        let target = self.eval_holder(target)?;
        let given = self.given(attributes)?;
        if let Some(Type::Resource(Some(kind))) = target.as_type().map(|it| it.resolved())
            && kind != "Class"
        {
            self.set_defaults(kind, given)?;
            return Ok(target);
        }
        let change = Override { attributes: given.attributes, author: self.scope().definition, at };
        for item in target.flattened() {
            let reference = match (&item, item.as_type().and_then(|it| it.reference())) {
                (Val::Unknown(cause), _) => {
                    self.gap(
                        at,
                        format!(
                            "what this overrides depends on {}, so it is left out",
                            cause.reason
                        ),
                    );
                    continue;
                }
                (_, Some(reference)) if !reference.is_class() => reference,
                _ => {
                    return fail(format!(
                        "only a resource can be overridden, not {}",
                        item.describe()
                    ));
                }
            };
            match self.table.find(reference) {
                Some(id) => self.apply_override(id, &change)?,
                None => self.late_overrides.push((reference.clone(), change.clone())),
            }
        }
        Ok(target)
    }

    /// Puppet::Parser::Resource#merge
    pub(super) fn apply_override(&mut self, id: ResourceId, change: &Override) -> Flow<()> {
        self.budget.spend(1 + change.attributes.len())?;
        let owner = self.scopes[self.standings[id].scope].definition;
        if change.author != owner && !self.may_override(change.author, owner)? {
            let message = format!(
                "only a subclass of the class that declares {} can override it",
                self.name_of(id)
            );
            return Err(Diagnostic::at(change.at, message).into());
        }
        if self.standings[id].has_run {
            let name = self.name_of(id);
            self.refuse_if_strict(change.at, || format!("{name} is overridden after it has run"))
                .map_err(|stop| stop.or_at(change.at))?;
        }
        for (name, new) in &change.attributes {
            self.budget.read(&new.value)?;
            let mut new = new.clone();
            if let Some(old) = self.table[id].attributes.get(name).cloned() {
                if self.is_default(id, name, &new.value) {
                    continue;
                }
                let replaces_default =
                    new.author == old.author && self.is_default(id, name, &old.value);
                if !replaces_default && !self.may_override(new.author, old.author)? {
                    let message =
                        format!("{name} is already set on {} at {}", self.name_of(id), old.at);
                    return Err(Diagnostic::at(new.at, message)
                        .with_help("only a subclass or a collector can change it")
                        .into());
                }
                if new.appends {
                    let value =
                        self.budget.admit(flatten(&[old.value.clone(), new.value]).into())?;
                    let earlier = Attribute { value: old.value.flattened().into(), ..old };
                    new = Attribute { value, earlier: Some(Rc::new(earlier)), ..new };
                }
            }
            self.table[id].set(name, new)?;
        }
        Ok(())
    }

    pub(super) fn name_of(&self, id: ResourceId) -> String {
        self.table[id].reference.to_string()
    }

    /// Whether any scope above the resource has this value as a default.
    fn is_default(&self, id: ResourceId, name: &str, value: &Val) -> bool {
        let kind = &self.table[id].reference.kind;
        let mut defaults = self
            .lineage(self.standings[id].scope)
            .filter_map(|scope| scope.defaults.get(kind)?.get(name));
        defaults.any(|default| default.value == *value)
    }

    fn may_override(&mut self, author: DefinitionId, owner: DefinitionId) -> Flow<bool> {
        let mut heir = author;
        // Its ancestors have all run, so they form no circle.
        while !self.loaded.all[heir].overrides_anything {
            let Role::Class { parent: Some(parent) } = &self.definition(heir).role else {
                return Ok(false);
            };
            match self.find_class(&parent.clone())? {
                Some(parent) if parent != owner => heir = parent,
                found => return Ok(found.is_some()),
            }
        }
        Ok(true)
    }

    pub(super) fn apply_late_overrides(&mut self) -> Flow<()> {
        for (reference, change) in std::mem::take(&mut self.late_overrides) {
            match self.table.find(&reference) {
                Some(id) => self.apply_override(id, &change)?,
                None if self.missing.may_be(&reference) => {}
                None => {
                    let message = format!("{reference} is overridden, but not declared");
                    return Err(self.table.absent(&reference, message).or_at(change.at).into());
                }
            }
        }
        Ok(())
    }
}
