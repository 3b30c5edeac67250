//! Which keys of Hiera a value is, or is made from, so that a file's line can name what it prints.

use std::rc::Rc;

use super::Val;
use crate::value::{OrderedMap, Origin, Text, Value};

/// What one value owes to Hiera. The default is a value that owes it nothing.
#[derive(Clone, Default)]
pub struct Provenance(Option<Rc<Debt>>);

enum Debt {
    /// The value is what Hiera has at this dotted path.
    Key(Text, Value),
    /// The value is computed from these keys.
    Computed(Vec<KeyLine>),
    /// The value is a collection whose parts, by index or key, have provenances of their own.
    Parts(OrderedMap<Val, Provenance>),
}

/// A dotted path, and the line that wins for it.
pub type KeyLine = (Text, Origin);

/// A value that the code has computed, with its provenance.
#[derive(Clone)]
pub struct Traced {
    pub value: Val,
    pub provenance: Provenance,
}

impl Provenance {
    pub fn of_key(path: Text, value: Value) -> Self {
        Self(Some(Rc::new(Debt::Key(path, value))))
    }

    pub fn computed_from(keys: impl IntoIterator<Item = KeyLine>) -> Self {
        let keys: indexmap::IndexSet<KeyLine> = keys.into_iter().collect();
        Self((!keys.is_empty()).then(|| Rc::new(Debt::Computed(keys.into_iter().collect()))))
    }

    pub fn of_parts(parts: impl IntoIterator<Item = (Val, Self)>) -> Self {
        let parts: OrderedMap<_, _> = parts.into_iter().filter(|(_, it)| !it.is_none()).collect();
        Self((!parts.is_empty()).then(|| Rc::new(Debt::Parts(parts))))
    }

    pub fn of_items(items: impl IntoIterator<Item = Self>) -> Self {
        Self::of_parts(items.into_iter().enumerate().map(|(index, it)| (Val::count(index), it)))
    }

    pub fn is_none(&self) -> bool {
        self.0.is_none()
    }

    /// The provenance of the item or entry at this index or key.
    pub fn part(&self, step: &Val) -> Self {
        match self.0.as_deref() {
            None | Some(Debt::Computed(_)) => self.clone(),
            Some(Debt::Parts(parts)) => parts.get(step).cloned().unwrap_or_default(),
            Some(Debt::Key(path, value)) => {
                let part = match (value.as_list(), step) {
                    (Some(items), Val::Int(index)) => {
                        usize::try_from(*index).ok().and_then(|index| items.get(index))
                    }
                    _ => value.as_map().and_then(|map| map.get(&step.to_key())),
                };
                match part {
                    Some(part) => Self::of_key(format!("{path}.{step}").into(), part.clone()),
                    None if value.as_map().is_some() => Self::default(),
                    None => Self::computed_from(self.keys()),
                }
            }
        }
    }

    pub fn item(&self, index: usize) -> Self {
        self.part(&Val::count(index))
    }

    /// The keys that a line prints if it prints the whole value.
    pub fn keys(&self) -> Vec<KeyLine> {
        match self.0.as_deref() {
            None => Vec::new(),
            Some(Debt::Key(path, value)) => vec![(path.clone(), value.origin)],
            Some(Debt::Computed(keys)) => keys.clone(),
            Some(Debt::Parts(parts)) => {
                let keys: indexmap::IndexSet<_> = parts.values().flat_map(Self::keys).collect();
                keys.into_iter().collect()
            }
        }
    }

    /// Like `keys`, without those that only its parts have.
    pub fn own_keys(&self) -> Vec<KeyLine> {
        if matches!(self.0.as_deref(), Some(Debt::Parts(_))) { Vec::new() } else { self.keys() }
    }

    /// The provenance of what a function or an operator made of its operands. Most of them only
    /// pick, filter, sort or merge, so the result and its parts are looked for among the operands.
    pub fn derived(result: &Val, operands: &[Traced]) -> Self {
        if operands.iter().all(|operand| operand.provenance.is_none()) {
            return Self::default();
        }
        if let Some(same) = operands.iter().find(|it| it.value.is_same(result)) {
            return same.provenance.clone();
        }
        let parts = Parts::of(operands);
        let blend = Self::computed_from(operands.iter().flat_map(|it| it.provenance.keys()));
        let of_part = |part: &Val| parts.find(part).unwrap_or_else(|| blend.clone());
        match result {
            Val::Array(items) => Self::of_items(items.iter().map(of_part)),
            Val::Hash(entries) => Self::of_parts(entries.iter().map(|(key, entry)| {
                // In a merge, the last hash with the key gives the entry.
                let holder = operands.iter().rfind(|it| {
                    let own = it.value.as_hash().and_then(|hash| hash.get(key));
                    own.is_some_and(|own| own.is_same(entry))
                });
                (key.clone(), holder.map_or_else(|| of_part(entry), |it| it.provenance.part(key)))
            })),
            // A number may equal an item by chance, as a length does.
            _ if result.address().is_some() => of_part(result),
            _ => blend,
        }
    }
}

/// The items and entries of some operands, by value.
#[derive(Default)]
pub struct Parts(OrderedMap<Val, Vec<Traced>>);

impl Parts {
    pub fn of(operands: &[Traced]) -> Self {
        let mut parts = Self::default();
        for Traced { value, provenance } in operands {
            for (index, item) in value.as_array().into_iter().flatten().enumerate() {
                parts.add(item, provenance.item(index));
            }
            for (key, entry) in value.as_hash().into_iter().flatten() {
                parts.add(entry, provenance.part(key));
            }
            parts.add(value, provenance.clone());
        }
        parts
    }

    fn add(&mut self, value: &Val, provenance: Provenance) {
        self.0.entry(value.clone()).or_default().push(Traced { value: value.clone(), provenance });
    }

    /// The provenance of the one part that is this very value.
    pub fn find(&self, value: &Val) -> Option<Provenance> {
        let mut same = self.0.get(value)?.iter().filter(|part| part.value.is_same(value));
        let first = same.next()?;
        same.next().is_none().then(|| first.provenance.clone())
    }
}
