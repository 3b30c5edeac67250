//! The merge strategies, each over two values. Origins stay with the pieces.

mod deep;
mod many;

use std::fmt;
use std::sync::Arc;

pub use deep::{Conflicts, Deep};

use crate::diagnostic::{Diagnostic, DiagnosticKind, Result};
use crate::hiera::data::type_name;
use crate::ruby;
use crate::value::{Kind, OrderedMap, Origin, Tag, Value, merge};

/// A merge strategy, as `lookup_options` and `--merge` name it.
#[derive(Clone, Debug, Default)]
pub enum Merge {
    #[default]
    First,
    Unique,
    Hash,
    Deep(Deep),
}

impl Merge {
    pub const NAMES: [&str; 4] = ["first", "unique", "hash", "deep"];

    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "first" | "default" => Self::First,
            "unique" => Self::Unique,
            "hash" => Self::Hash,
            "deep" => Self::Deep(Deep::default()),
            _ => return None,
        })
    }

    /// Reads a name or a `{strategy, ...}` hash, as `lookup_options` and the `lookup` function take
    /// it.
    pub fn from_value(value: &Value) -> Result<Self> {
        let error = |message: String| Diagnostic::at(value.origin, message);
        let strategy = match &value.kind {
            _ if !ruby::is_truthy(value) => return Ok(Self::First),
            Kind::Map(map) => {
                map.get("strategy").ok_or_else(|| error("this merge names no strategy".into()))?
            }
            _ => value,
        };
        let name = strategy
            .as_str()
            .ok_or_else(|| error(format!("{} is no merge strategy", type_name(strategy))))?;
        let mut merge = Self::named(name).ok_or_else(|| {
            error(format!("there is no merge strategy {name}"))
                .with_help("there are first, unique, hash and deep")
        })?;
        let entries = value.as_map().into_iter().flat_map(|map| map.iter());
        for (option, setting) in entries.filter(|(option, _)| option.as_str() != Some("strategy")) {
            match &mut merge {
                Self::Deep(deep) => deep.set(&option.text(), setting)?,
                _ => {
                    return Err(Diagnostic::at(
                        setting.origin,
                        format!("a {name} merge takes no option {option}"),
                    ));
                }
            }
        }
        Ok(merge)
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::First => "first",
            Self::Unique => "unique",
            Self::Hash => "hash",
            Self::Deep(_) => "deep",
        }
    }

    /// The result where only one layer, level or path is searched. Puppet's `merge_single` neither
    /// flattens nor wraps it.
    pub(super) fn alone(&self, value: Value) -> Value {
        match (self, value.as_list()) {
            (Self::Unique, Some(items)) => {
                Value::list(distinct(items.iter(), Keep::First), value.origin)
            }
            _ => value,
        }
    }

    /// The first value that a search of several members finds, as Puppet's `convert_value` prepares
    /// it.
    fn start(&self, value: Value) -> Value {
        match self {
            Self::Unique => {
                Value::list(flattened(&value).into_iter().cloned().collect(), value.origin)
            }
            _ => value,
        }
    }

    /// Merges two values. `knockouts` gets the places of the items that removed others.
    fn join(&self, strong: Value, weak: Value, knockouts: &mut Vec<Origin>) -> Result<Value> {
        match self {
            Self::First => Ok(strong),
            Self::Deep(deep) => deep.merge(&strong, &weak, knockouts),
            Self::Unique => {
                let fits = |value: &Value| !matches!(value.kind, Kind::Null | Kind::Map(_));
                self.require_mergeable([&strong, &weak], fits, "lists and scalars")?;
                Ok(united([&strong, &weak], strong.origin))
            }
            Self::Hash => {
                let fits = |value: &Value| matches!(value.kind, Kind::Map(_) | Kind::Unknown(_));
                self.require_mergeable([&strong, &weak], fits, "hashes")?;
                Ok(laid_over(strong, weak))
            }
        }
    }

    /// Refuses the values that Puppet's strategy refuses by its type. `wanted` says what `fits`
    /// accepts.
    fn require_mergeable(
        &self,
        values: [&Value; 2],
        fits: impl Fn(&Value) -> bool,
        wanted: &str,
    ) -> Result<()> {
        for value in values {
            let trouble = if !fits(value) {
                format!("takes {wanted}, and this is {}", type_name(value))
            } else if value.any(&|inner| inner.tag == Tag::Sensitive) {
                "takes no Sensitive value".to_owned()
            } else if value.any(&has_key_that_is_no_string) {
                "takes only hashes whose keys are strings".to_owned()
            } else {
                continue;
            };
            let error = Diagnostic::at(value.origin, format!("a {} merge {trouble}", self.name()));
            return Err(error.with_kind(DiagnosticKind::MergeMismatch));
        }
        Ok(())
    }
}

/// The name, and a deep merge's options.
impl fmt::Display for Merge {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Deep(deep) => deep.fmt(out),
            _ => out.write_str(self.name()),
        }
    }
}

/// The weaker hash with the stronger one's top-level entries. If either is unknown, so is the
/// result.
pub(super) fn laid_over(strong: Value, weak: Value) -> Value {
    match (&strong.kind, weak.kind) {
        (Kind::Map(entries), Kind::Map(mut map)) => {
            merge::replace(Arc::make_mut(&mut map), entries);
            Value::map(map, if entries.is_empty() { weak.origin } else { strong.origin })
        }
        (Kind::Map(_), unknown) => Value::new(unknown, weak.origin),
        _ => strong,
    }
}

/// One flat list of the values' items, without repeats.
pub(super) fn united<'a>(values: impl IntoIterator<Item = &'a Value>, origin: Origin) -> Value {
    Value::list(distinct(values.into_iter().flat_map(flattened), Keep::First), origin)
}

fn flattened(value: &Value) -> Vec<&Value> {
    let mut flat = Vec::new();
    let mut pending = vec![value];
    while let Some(value) = pending.pop() {
        match value.as_list() {
            Some(items) => pending.extend(items.iter().rev()),
            None => flat.push(value),
        }
    }
    flat
}

/// Which copy of a repeated item gives it its origin. The item stands where it first occurs.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Keep {
    First,
    /// The first copy from this position on, where there is one.
    FirstFrom(usize),
}

/// Ruby's `uniq`.
fn distinct<'a>(items: impl Iterator<Item = &'a Value>, keep: Keep) -> Vec<Value> {
    let mut seen = OrderedMap::default();
    for (position, item) in items.enumerate() {
        // Two values that are unknown for the same reason need not be equal.
        let apart = item.any(&is_unknown).then_some(position);
        let kept = seen.entry((item, apart)).or_insert((position, item));
        let (kept_position, _) = *kept;
        if let Keep::FirstFrom(start) = keep
            && kept_position < start
            && position >= start
        {
            *kept = (position, item);
        }
    }
    seen.into_values().map(|(_, item)| item.clone()).collect()
}

pub fn is_unknown(value: &Value) -> bool {
    matches!(value.kind, Kind::Unknown(_))
}

pub fn has_key_that_is_no_string(value: &Value) -> bool {
    value.as_map().is_some_and(|map| map.keys().any(|key| key.as_str().is_none()))
}
