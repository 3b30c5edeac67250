//! Between the evaluator's values and the data of all other rooms.

use std::rc::Rc;

use super::unknown::{Nature, Unknown};
use super::{Entries, Secret, Val, secret};
use crate::value::{Key, Kind, Map, Origin, Tag, Value};

impl From<&Value> for Val {
    fn from(value: &Value) -> Self {
        match &value.kind {
            Kind::Null => Self::Undef,
            Kind::Bool(flag) => Self::Bool(*flag),
            Kind::Int(number) => Self::Int(*number),
            Kind::Float(number) => Self::Float(*number),
            Kind::BigInt(_) => Unknown::value("an integer of more than 64 bits"),
            Kind::Str(text) | Kind::Time(text) => Self::text(text),
            Kind::List(items) => items.iter().map(Self::from).collect(),
            Kind::Map(map) => Self::from(&**map),
            Kind::Unknown(reason) => Unknown::value(reason),
            Kind::Encrypted(text) if value.tag == Tag::Sensitive => {
                Self::Sensitive(Rc::new(secret::encrypted(text.clone())))
            }
            Kind::Encrypted(text) => secret::encrypted(text.clone()),
            Kind::Secret(inner) if value.tag == Tag::Sensitive => {
                Self::Sensitive(Rc::new(Self::from(&Value::clone(inner).tagged(Tag::None))))
            }
            Kind::Secret(inner) => Secret::decrypted(Self::from(inner.exposed())),
        }
    }
}

impl From<&Map> for Val {
    fn from(map: &Map) -> Self {
        let mut entries = Entries::with_capacity_and_hasher(map.len(), Default::default());
        for (key, value) in map {
            entries.insert(Self::from(key), Self::from(value));
        }
        Self::hash(entries)
    }
}

impl From<&Key> for Val {
    fn from(key: &Key) -> Self {
        match key {
            Key::Str(text) => Self::text(text),
            _ => Self::from(&key.to_value(Origin::BUILT_IN)),
        }
    }
}

impl Val {
    /// As a catalog holds it, with everything in it placed at `at`.
    pub fn to_value(&self, at: Origin) -> Value {
        let kind = match self {
            Self::Undef => Kind::Null,
            Self::Bool(flag) => Kind::Bool(*flag),
            Self::Int(number) => Kind::Int(*number),
            Self::Float(number) => Kind::Float(*number),
            Self::Str(text) => Kind::Str(text.clone()),
            Self::Array(items) => {
                return Value::list(items.iter().map(|item| item.to_value(at)).collect(), at);
            }
            Self::Hash(entries) => {
                let map: Map =
                    entries.iter().map(|(key, value)| (key.to_key(), value.to_value(at))).collect();
                return Value::map(map, at);
            }
            Self::Sensitive(inner) => return inner.to_value(at).into_secret(),
            Self::Unknown(unknown) => match &unknown.nature {
                Nature::Encrypted(text) => Kind::Encrypted(text.clone()),
                Nature::Secret(secret) => return secret.to_value(at),
                _ => Kind::Unknown(unknown.reason.clone()),
            },
            Self::Type(of_type) => Kind::Str(
                of_type.reference().map_or_else(|| self.to_string(), ToString::to_string).into(),
            ),
            Self::Default | Self::Regex(_) | Self::Collector(_) => {
                Kind::Str(self.to_string().into())
            }
        };
        Value::new(kind, at)
    }

    pub(super) fn to_key(&self) -> Key {
        Key::from_value(self.to_value(Origin::BUILT_IN).exposed())
            .unwrap_or_else(|| self.ruby_text().into())
    }
}
