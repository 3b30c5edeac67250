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
        let (before, after) =
            (difference.left.as_ref()?.as_list()?, difference.right.as_ref()?.as_list()?);
        Some(Self { removed: without(before, after), added: without(after, before) })
    }

    pub fn is_reordering(&self) -> bool {
        self.removed.is_empty() && self.added.is_empty()
    }
}

/// Each of `others` cancels one equal item.
fn without<'a>(items: &'a [Value], others: &'a [Value]) -> Vec<Value> {
    let mut counts: HashMap<&Value, usize> = HashMap::new();
    others.iter().for_each(|other| *counts.entry(other).or_default() += 1);
    let is_left = |item: &&'a Value| {
        counts.get_mut(item).filter(|count| **count > 0).map(|count| *count -= 1).is_none()
    };
    items.iter().filter(is_left).cloned().collect()
}
