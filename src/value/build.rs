//! Values that whowins makes itself, for its JSON and YAML output.

use std::sync::Arc;

use super::{Kind, Map, Origin, Text, Value};

/// A dictionary of the fields that have a value, in the given order.
pub fn record<'a>(fields: impl IntoIterator<Item = (&'a str, Option<Value>)>) -> Value {
    fields
        .into_iter()
        .filter_map(|(name, value)| Some((name.into(), value?)))
        .collect::<Map>()
        .into()
}

impl From<Kind> for Value {
    fn from(kind: Kind) -> Self {
        Self::new(kind, Origin::BUILT_IN)
    }
}

impl From<Text> for Value {
    fn from(text: Text) -> Self {
        Kind::Str(text).into()
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Text::from(text).into()
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Text::from(text).into()
    }
}

impl From<bool> for Value {
    fn from(flag: bool) -> Self {
        Kind::Bool(flag).into()
    }
}

impl From<u32> for Value {
    fn from(number: u32) -> Self {
        Kind::Int(number.into()).into()
    }
}

impl From<Map> for Value {
    fn from(map: Map) -> Self {
        Arc::new(map).into()
    }
}

impl From<Arc<Map>> for Value {
    fn from(map: Arc<Map>) -> Self {
        Kind::Map(map).into()
    }
}

/// Collects into a list.
impl<T: Into<Value>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::list(items.into_iter().map(Into::into).collect(), Origin::BUILT_IN)
    }
}
