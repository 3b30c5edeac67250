//! The immutable, cheaply shared value tree. Every key and item knows where it was written.

mod build;
pub mod credentials;
mod key;
pub mod merge;
pub mod node_data;
mod origin;
mod path;
pub mod trace;
pub mod traced_text;

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

pub use build::record;
pub use key::Key;
pub use node_data::{NodeData, Segment};
pub use origin::{Origin, Source};
pub use path::KeyPath;

/// Shared text: a clone copies a pointer.
pub type Text = arcstr::ArcStr;

/// A map that keeps the order of insertion, with a fast hasher.
pub type OrderedMap<K, V> = indexmap::IndexMap<K, V, foldhash::fast::RandomState>;
/// A set that keeps the order of insertion, with a fast hasher.
pub type OrderedSet<T> = indexmap::IndexSet<T, foldhash::fast::RandomState>;

/// A dictionary that keeps the order of its keys. `map.get("name")` finds a text key.
pub type Map = OrderedMap<Key, Value>;

/// A piece of data and where it was written. Equality and hashing look at the data alone: not at
/// the origin, the tag or whether it is secret.
///
/// # Pointer identity matters
///
/// A clone shares its list or dictionary with the original. Two values that are equal are
/// therefore not always interchangeable, because code also asks whether they share one `Arc`:
///
/// - **It decides answers.** A YAML alias shares the `Arc` of its anchor. To Python they are one
///   dictionary, so what Salt merges into one shows in both (`salt::merge::aliases`). Rebuilding a
///   dictionary of Salt's data loses an alias, and sharing two equal ones invents one.
/// - **It keys caches.** Merges, written text and comparisons are remembered by the addresses of
///   their inputs. A needless rebuild gives the right answer slowly. Such a cache must keep a clone
///   of each `Arc` whose address it uses, or make sure that something else does: that keeps the
///   address from being used again, and makes `Arc::make_mut` copy.
///
/// So pass on by `clone` what you do not change. `all_at`, `map_children` and `map_scalars` rebuild
/// every list and dictionary that they visit.
#[derive(Clone, Debug)]
pub struct Value {
    pub kind: Kind,
    /// The line of the key that holds this value, or of the item in a list.
    pub origin: Origin,
    pub tag: Tag,
}

#[derive(Clone, Debug)]
pub enum Kind {
    Null,
    Bool(bool),
    Int(i64),
    /// The decimal digits of an integer that does not fit `Int`.
    BigInt(Text),
    Float(f64),
    Str(Text),
    /// A date or a time, as ISO 8601.
    Time(Text),
    List(Arc<Vec<Value>>),
    Map(Arc<Map>),
    /// What cannot be computed here, and why.
    Unknown(Text),
    /// Ciphertext that no key at hand opens.
    Encrypted(Text),
    /// A value that is shown only on request. It is a wrapper, so that code has to ask for what is
    /// inside.
    Secret(Arc<Value>),
}

/// What a YAML tag said about a value, beyond its type.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tag {
    #[default]
    None,
    /// Text that must never be rendered (`!unsafe`).
    Unsafe,
    /// A value that a merge joins with the one that it meets (`!aggregate`).
    Aggregate,
    /// A Ruby symbol; the text is its name.
    Symbol,
    /// Puppet's `Sensitive`, which is a type of its own.
    Sensitive,
}

/// Whether secrets are shown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Secrets {
    #[default]
    Masked,
    Revealed,
}

impl Value {
    pub fn new(kind: Kind, origin: Origin) -> Self {
        Self { kind, origin, tag: Tag::None }
    }

    pub fn text(text: impl Into<Text>, origin: Origin) -> Self {
        Self::new(Kind::Str(text.into()), origin)
    }

    pub fn list(items: Vec<Value>, origin: Origin) -> Self {
        Self::new(Kind::List(Arc::new(items)), origin)
    }

    pub fn map(map: impl Into<Arc<Map>>, origin: Origin) -> Self {
        Self::new(Kind::Map(map.into()), origin)
    }

    pub fn unknown(reason: impl Into<Text>, origin: Origin) -> Self {
        Self::new(Kind::Unknown(reason.into()), origin)
    }

    /// The same value, held by a key at another place. What is inside keeps its own origins.
    pub fn at(self, origin: Origin) -> Self {
        Self { origin, ..self }
    }

    /// The same value with everything in it placed at `origin`.
    pub fn all_at(&self, origin: Origin) -> Self {
        self.map_children(|child| child.all_at(origin)).at(origin)
    }

    pub fn tagged(self, tag: Tag) -> Self {
        Self { tag, ..self }
    }

    /// Wraps the whole value as one secret, unless it cannot be shown anyway.
    pub fn into_secret(self) -> Self {
        match self.kind {
            Kind::Secret(_) | Kind::Encrypted(_) | Kind::Unknown(_) => self,
            _ => Self { origin: self.origin, tag: self.tag, kind: Kind::Secret(Arc::new(self)) },
        }
    }

    /// This value with each scalar a secret; keys and shapes stay visible.
    pub fn with_secret_scalars(&self) -> Self {
        self.map_scalars(&mut |scalar| scalar.clone().into_secret())
    }

    /// The value inside a secret, or else this value. The caller must treat whatever it makes from
    /// an exposed secret as a secret too.
    pub fn exposed(&self) -> &Value {
        match &self.kind {
            Kind::Secret(inner) => inner.exposed(),
            _ => self,
        }
    }

    /// A copy in which `change` has replaced everything that is neither a list nor a dictionary.
    pub fn map_scalars(&self, change: &mut impl FnMut(&Value) -> Value) -> Self {
        match self.kind {
            Kind::List(_) | Kind::Map(_) => self.map_children(|child| child.map_scalars(change)),
            _ => change(self),
        }
    }

    /// A copy in which `change` has replaced each direct item or entry.
    pub fn map_children(&self, mut change: impl FnMut(&Value) -> Value) -> Self {
        let kind = match &self.kind {
            Kind::List(items) => Kind::List(Arc::new(items.iter().map(change).collect())),
            Kind::Map(map) => Kind::Map(Arc::new(
                map.iter().map(|(key, value)| (key.clone(), change(value))).collect(),
            )),
            other => other.clone(),
        };
        Self { kind, ..*self }
    }

    /// The direct items or entries.
    pub fn children(&self) -> impl Iterator<Item = &Value> {
        let items = self.as_list().into_iter().flatten();
        items.chain(self.as_map().into_iter().flat_map(|map| map.values()))
    }

    /// Whether this value, or anything in it, passes the test. Secrets are not looked into.
    pub fn any(&self, test: &impl Fn(&Value) -> bool) -> bool {
        test(self)
            || match &self.kind {
                Kind::List(items) => items.iter().any(|item| item.any(test)),
                Kind::Map(map) => map.values().any(|value| value.any(test)),
                _ => false,
            }
    }

    pub fn has_secret(&self) -> bool {
        self.any(&|value| matches!(value.kind, Kind::Secret(_)))
    }

    /// A pattern of where in the value its secrets are, which is only good for comparing.
    /// Equality ignores secrecy, so whatever groups equal
    /// values must add this: a secret that is grouped with its equal in the clear is given away.
    pub fn secrecy(&self) -> Vec<bool> {
        if !self.has_secret() {
            return Vec::new();
        }
        if let Kind::Secret(_) = self.kind {
            return vec![true];
        }
        let mut pattern = Vec::new();
        for child in self.children() {
            pattern.push(false);
            pattern.extend(child.secrecy());
        }
        pattern
    }

    pub fn as_str(&self) -> Option<&str> {
        match &self.kind {
            Kind::Str(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_bool(&self) -> Option<bool> {
        match self.kind {
            Kind::Bool(flag) => Some(flag),
            _ => None,
        }
    }

    pub fn as_int(&self) -> Option<i64> {
        match self.kind {
            Kind::Int(number) => Some(number),
            _ => None,
        }
    }

    pub fn as_list(&self) -> Option<&[Value]> {
        match &self.kind {
            Kind::List(items) => Some(items),
            _ => None,
        }
    }

    /// The items of a list, or else this value as the only item.
    pub fn items_or_self(&self) -> &[Value] {
        self.as_list().unwrap_or(std::slice::from_ref(self))
    }

    pub fn as_map(&self) -> Option<&Arc<Map>> {
        match &self.kind {
            Kind::Map(map) => Some(map),
            _ => None,
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.kind, Kind::Null)
    }

    /// The entry of a dictionary under a text key.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.as_map()?.get(key)
    }

    /// The type, in words for a message: "a list".
    pub fn type_name(&self) -> &'static str {
        match &self.kind {
            Kind::Null => "null",
            Kind::Bool(_) => "a boolean",
            Kind::Int(_) | Kind::BigInt(_) | Kind::Float(_) => "a number",
            Kind::Str(_) => "a string",
            Kind::Time(_) => "a date",
            Kind::List(_) => "a list",
            Kind::Map(_) => "a dictionary",
            Kind::Unknown(_) => "an unknown value",
            Kind::Encrypted(_) => "an encrypted value",
            Kind::Secret(inner) => inner.type_name(),
        }
    }
}

/// Types count (`1`, `1.0` and `"1"` differ); the order of a dictionary's keys does not.
impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        use Kind::*;
        match (&self.exposed().kind, &other.exposed().kind) {
            (Null, Null) => true,
            (Bool(a), Bool(b)) => a == b,
            (Int(a), Int(b)) => a == b,
            (Float(a), Float(b)) => a.to_bits() == b.to_bits(),
            (BigInt(a), BigInt(b))
            | (Str(a), Str(b))
            | (Time(a), Time(b))
            | (Unknown(a), Unknown(b))
            | (Encrypted(a), Encrypted(b)) => a == b,
            (List(a), List(b)) => Arc::ptr_eq(a, b) || a == b,
            (Map(a), Map(b)) => Arc::ptr_eq(a, b) || a == b,
            _ => false,
        }
    }
}

impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match &self.kind {
            Kind::Null => state.write_u8(0),
            Kind::Bool(flag) => flag.hash(state),
            Kind::Int(number) => number.hash(state),
            Kind::Float(number) => number.to_bits().hash(state),
            Kind::BigInt(text)
            | Kind::Str(text)
            | Kind::Time(text)
            | Kind::Unknown(text)
            | Kind::Encrypted(text) => {
                text.hash(state);
            }
            Kind::List(items) => items.hash(state),
            Kind::Map(map) => {
                // A sum is the same in any order of the keys, as equality is.
                let hasher = foldhash::fast::FixedState::default();
                let hashes = map.iter().map(|entry| hasher.hash_one(entry));
                state.write_u64(hashes.fold(0, u64::wrapping_add));
            }
            Kind::Secret(inner) => inner.hash(state),
        }
    }
}

/// A float as Python's JSON spells it: `1.0`, `1e+16`, `1e-05`, `Infinity`, `NaN`.
pub fn float_text(number: f64) -> String {
    if number.is_infinite() {
        return if number > 0.0 { "Infinity" } else { "-Infinity" }.to_owned();
    }
    let text = format!("{number:?}");
    match text.split_once('e') {
        Some((digits, exponent)) => match exponent.strip_prefix('-') {
            Some(exponent) => format!("{digits}e-{exponent:0>2}"),
            None => format!("{digits}e+{exponent}"),
        },
        None => text,
    }
}
