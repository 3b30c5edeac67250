//! Puppet hands a template the very strings, arrays and hashes of its variables. What the template
//! changes in place therefore shows in every variable and parameter that holds the same value.

use std::rc::Rc;

use super::{Loans, Wrapper};
use crate::erb::Object;
use crate::puppet::data::{Flow, Val};
use crate::puppet::eval::scope::Scope;

/// The new values, by the addresses of the old ones.
type Changes = foldhash::HashMap<usize, Val>;

impl Loans {
    /// Notes that this object stands for this value, from now on and in every template.
    pub(super) fn lend(&mut self, value: &Val, object: &Object) {
        if value.address().is_some() || value.as_text().is_some() {
            object.watch(&self.changed, self.lent.len());
            self.lent.push((value.clone(), object.clone()));
            self.share(value, object);
        }
    }

    fn share(&mut self, value: &Val, object: &Object) {
        if let (Val::Array(_) | Val::Hash(_), Some(address)) = (value, value.address()) {
            self.collections.insert(address, object.clone());
        }
    }
}

impl Wrapper<'_, '_> {
    /// Carries the changes over to the compiler's values, once the outermost template has ended.
    pub(super) fn keep_changes(&mut self) -> Flow<()> {
        if self.compiler.loans.running > 0 {
            return Ok(());
        }
        let mut changes = Changes::default();
        for token in self.compiler.loans.changed.take() {
            let (old, object) = self.compiler.loans.lent[token].clone();
            let new = self.value(&object)?;
            let loans = &mut self.compiler.loans;
            loans.has_changes = true;
            loans.share(&new, &object);
            loans.lent[token].0 = new.clone();
            changes.extend(old.address().map(|address| (address, new)));
            // Its address is still in use as a key.
            loans.lent.push((old, object));
        }
        if changes.is_empty() {
            return Ok(());
        }
        let compiler = &mut *self.compiler;
        for resource in &mut compiler.table.resources {
            resource.may_be_renamed = true;
        }
        let variables = compiler.scopes.iter_mut().flat_map(Scope::values_mut);
        let attributes =
            compiler.table.resources.iter_mut().flat_map(|it| it.attributes.values_mut());
        // Many variables hold one value, and must go on doing so.
        let mut copies = changes;
        // No address may be used again before all are replaced.
        let mut old_values = Vec::new();
        for value in variables.chain(attributes.map(|attribute| &mut attribute.value)) {
            compiler.budget.spend(value.measure().depth)?;
            let new = changed(value, &mut copies);
            old_values.push(std::mem::replace(value, new));
        }
        Ok(())
    }
}

/// The value with the changes in it. Each collection is looked into once.
fn changed(value: &Val, copies: &mut Changes) -> Val {
    let Some(address) = value.address() else { return value.clone() };
    if let Some(copy) = copies.get(&address) {
        return copy.clone();
    }
    let copy: Val = match value {
        Val::Array(items) => items.iter().map(|item| changed(item, copies)).collect(),
        Val::Hash(entries) => {
            entries.iter().map(|(key, entry)| (key.clone(), changed(entry, copies))).collect()
        }
        Val::Sensitive(inner) => Val::Sensitive(Rc::new(changed(inner, copies))),
        _ => return value.clone(),
    };
    let is_same = copy.children().zip(value.children()).all(|(new, old)| new.is_same(old));
    let copy = if is_same { value.clone() } else { copy };
    copies.insert(address, copy.clone());
    copy
}
