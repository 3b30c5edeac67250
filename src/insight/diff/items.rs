//! A changed list, told by its items.

use std::collections::HashMap;

use crate::insight::leaves::Difference;
use crate::value::Value;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ItemChanges {
    pub removed: Vec<Value>,
    pub added: Vec<Value>,
}

impl ItemChanges {
    /// `None` unless both sides are lists.
    pub fn of(difference: &Difference) -> Option<Self> {
        let before = difference.left.as_ref()?.as_list()?;
        let after = difference.right.as_ref()?.as_list()?;
        Some(Self { removed: without(before, after), added: without(after, before) })
    }

    pub fn is_reordering(&self) -> bool {
        self.removed.is_empty() && self.added.is_empty()
    }
}

/// The items that are left when each of `others` has cancelled one equal item.
fn without(items: &[Value], others: &[Value]) -> Vec<Value> {
    let mut counts: HashMap<&Value, usize> = HashMap::new();
    for other in others {
        *counts.entry(other).or_default() += 1;
    }
    let mut left = Vec::new();
    for item in items {
        match counts.get_mut(item) {
            Some(count) if *count > 0 => *count -= 1,
            _ => left.push(item.clone()),
        }
    }
    left
}
