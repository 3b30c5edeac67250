//! Secrets, unknowns and ciphertext that leave as plain text, and are recognised when they come
//! back.

use crate::outside::escape_segment;
use crate::python;
use crate::value::{Kind, Map, Text, Value};

/// A secret number or boolean that is shorter is recognised only as a whole value.
const SHORTEST_TELLING_NUMBER: usize = 6;

/// Remembers the tainted values that have left as plain text, to know them again by that text.
#[derive(Clone, Default)]
pub struct TaintTracker {
    secrets: Vec<Text>,
    short_secrets: Vec<Value>,
    /// The text that stands for each unknown or encrypted value.
    stand_ins: Vec<(Text, Kind)>,
}

impl TaintTracker {
    pub fn of(data: &Map) -> Self {
        let mut taints = Self::default();
        for value in data.values() {
            taints.find_secrets(value);
        }
        taints
    }

    fn find_secrets(&mut self, value: &Value) {
        if let Kind::Secret(inner) = &value.kind {
            self.add_secret(inner);
        }
        for child in value.children() {
            self.find_secrets(child);
        }
    }

    /// Remembers each scalar of a value that is a secret as a whole.
    fn add_secret(&mut self, secret: &Value) {
        let secret = secret.exposed();
        if matches!(secret.kind, Kind::List(_) | Kind::Map(_)) {
            for child in secret.children() {
                self.add_secret(child);
            }
            return;
        }
        let text = python::text(secret);
        if text.is_empty() {
            return;
        }
        if secret.as_str().is_some() || text.len() >= SHORTEST_TELLING_NUMBER {
            self.secrets.push(text.as_ref().into());
        } else {
            self.short_secrets.push(secret.clone());
        }
    }

    /// The value with its secrets in the clear, and with a stand-in for each unknown or encrypted
    /// part.
    pub fn strip(&mut self, value: &Value) -> Value {
        self.find_secrets(value);
        self.plain(value)
    }

    fn plain(&mut self, value: &Value) -> Value {
        let stand_in = match &value.kind {
            Kind::Secret(inner) => return self.plain(inner),
            Kind::Unknown(_) => format!("<unknown {}>", self.stand_ins.len()).into(),
            Kind::Encrypted(ciphertext) => ciphertext.clone(),
            _ => return value.map_children(|child| self.plain(child)),
        };
        self.stand_ins.push((stand_in.clone(), value.kind.clone()));
        Value::text(stand_in, value.origin)
    }

    /// Notes that `stand_in` has taken the place of something that is unknown for this reason.
    pub fn stands_for(&mut self, stand_in: String, why: &str) {
        self.stand_ins.push((stand_in.into(), Kind::Unknown(why.into())));
    }

    /// Makes each scalar secret, unknown or encrypted again if it holds the text of such a value.
    pub fn restore(&self, value: &Value) -> Value {
        value.map_scalars(&mut |scalar| {
            let text = python::text(scalar);
            match self.stand_ins.iter().find(|(stand_in, _)| text.contains(stand_in.as_str())) {
                Some((_, kind)) => Value::new(kind.clone(), scalar.origin),
                None if self.short_secrets.contains(scalar)
                    || self.secrets.iter().any(|it| text.contains(it.as_str())) =>
                {
                    scalar.clone().into_secret()
                }
                None => scalar.clone(),
            }
        })
    }

    /// The text with `***` for each secret, also where that is escaped for a URL.
    pub fn censored(&self, text: &str) -> String {
        let mut spellings: Vec<String> =
            self.secrets.iter().flat_map(|it| [it.to_string(), escape_segment(it)]).collect();
        // A secret that is a part of another must not break that one up first.
        spellings.sort_by_key(|spelling| std::cmp::Reverse(spelling.len()));
        spellings.iter().fold(text.to_owned(), |text, spelling| text.replace(spelling, "***"))
    }
}
