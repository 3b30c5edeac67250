//! Copies of the lists and dictionaries that a template spells out.
//!
//! Since 2.19, Ansible wraps such a collection in a lazy one with members of its own whenever it
//! passes into a call, or out of a call or a filter. What is then changed in the one does not show in
//! the other. See [`Host::copies_literals`](super::Host::copies_literals).

use super::{Dict, List, Object, Result, budget};
use crate::value::Key;

/// How deep a result is searched for literals. `items()` has them in the pairs of a list.
const SEARCHED_LEVELS: usize = 2;

impl Object {
    /// Notes that the template has spelled out this list or dictionary.
    pub(super) fn marked_as_literal(self) -> Self {
        match &self {
            Self::List(list) => list.is_literal().set(true),
            Self::Dict(dict) => dict.is_literal().set(true),
            _ => {}
        }
        self
    }

    /// The object with a copy in place of each literal.
    pub(super) fn with_literals_copied(&self) -> Result<Self> {
        self.copying_literals(SEARCHED_LEVELS)
    }

    fn copying_literals(&self, levels: usize) -> Result<Self> {
        let members = |list: &List, levels| -> Result<Vec<Self>> {
            list.to_vec().iter().map(|item| item.copying_literals(levels)).collect()
        };
        match (self, self.peek()) {
            (Self::List(list), Ok((_, false))) if list.is_literal().get() => {
                budget::nested(|| members(list, levels).map(Self::from))
            }
            (Self::List(list), Ok((_, false))) if levels > 0 && list.base().is_none() => {
                let copied = members(list, levels - 1)?;
                *list.edit() = copied;
                Ok(self.clone())
            }
            (Self::Dict(dict), Ok((_, false))) if dict.is_literal().get() => budget::nested(|| {
                let copy = |(key, value): (Key, Self)| Ok((key, value.copying_literals(levels)?));
                dict.entries().into_iter().map(copy).collect::<Result<Dict>>().map(Self::Dict)
            }),
            _ => Ok(self.clone()),
        }
    }
}
