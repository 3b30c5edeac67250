//! Python that has read a secret may have made anything of it: a digest, an encoding, its letters.
//! So all that it returns is a secret, but for what it has or was given in the clear.

use foldhash::HashSet;

use crate::diagnostic::Diagnostic;
use crate::value::{Key, Kind, Map, Value, record};

/// The keys that lead to each entry with a secret, through dictionaries only. The host watches
/// those entries.
pub fn paths_of_secrets(data: &Value) -> Vec<Value> {
    let mut paths = Vec::new();
    for (key, value) in data.as_map().into_iter().flat_map(|map| map.iter()) {
        let key = key.to_value(value.origin);
        if value.as_map().is_some() {
            for inner in paths_of_secrets(value) {
                paths.push([key.clone()].into_iter().chain(inner.children().cloned()).collect());
            }
        } else if value.has_secret() {
            paths.push(Value::from_iter([key]));
        }
    }
    paths
}

/// The scalars and keys that tell nothing of a secret.
pub struct PublicValues(HashSet<Value>);

impl PublicValues {
    /// Takes what the code was given in the clear, and the `constants` that it spells out.
    pub fn new(request: &Value, constants: &Value) -> Self {
        let mut public = Self(HashSet::default());
        public.add(request);
        public.add(constants);
        public
    }

    fn add(&mut self, value: &Value) {
        match &value.kind {
            Kind::Secret(_) => {}
            Kind::Map(map) => {
                for (key, inner) in map.iter() {
                    self.0.insert(key.to_value(inner.origin));
                    self.add(inner);
                }
            }
            Kind::List(items) => {
                for item in items.iter() {
                    self.add(item);
                }
            }
            _ => {
                self.0.insert(value.clone());
            }
        }
    }

    /// Masks the data and the changed pillar of the host's report. A top-level key cannot be
    /// masked, so one that may be made from a secret is left out, and added to `gaps`.
    pub fn mask_report(&self, report: &Value, gaps: &mut Vec<Diagnostic>) -> Value {
        let mut mask_top = |data: &Value| {
            let Some(map) = data.as_map() else { return self.mask(data) };
            let kept = map.iter().filter(|(key, _)| self.has_key(key, data));
            let kept: Map = kept.map(|(key, value)| (key.clone(), self.mask(value))).collect();
            if kept.len() < map.len() {
                let message = "a top-level key is left out, since it may be made from a secret";
                gaps.push(Diagnostic::at(data.origin, message).cannot_know());
            }
            Value::map(kept, data.origin)
        };
        record(["data", "pillar"].map(|name| (name, report.get(name).map(&mut mask_top))))
    }

    fn mask(&self, value: &Value) -> Value {
        match &value.kind {
            Kind::Secret(_) | Kind::Unknown(_) | Kind::Encrypted(_) => value.clone(),
            Kind::Map(map) if !map.keys().all(|key| self.has_key(key, value)) => {
                value.clone().into_secret()
            }
            Kind::Map(_) | Kind::List(_) => value.map_children(|child| self.mask(child)),
            _ if self.0.contains(value) => value.clone(),
            _ => value.clone().into_secret(),
        }
    }

    fn has_key(&self, key: &Key, holder: &Value) -> bool {
        self.0.contains(&key.to_value(holder.origin))
    }
}
