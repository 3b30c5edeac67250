//! Secrets, unknowns and ciphertext that leave as plain text, and are recognised when they come back.

use crate::outside::escape_segment;
use crate::python;
use crate::value::{Kind, Map, Text, Value};

/// A secret number or boolean that is shorter is recognised only as a whole value.
const SHORTEST_TELLING_NUMBER: usize = 6;

#[derive(Clone, Default)]
pub struct Veils {
    secrets: Vec<Text>,
    short_secrets: Vec<Value>,
    /// The text that stands for each unknown or encrypted value.
    stand_ins: Vec<(Text, Kind)>,
}

impl Veils {
    pub fn of(data: &Map) -> Self {
        let mut veils = Self::default();
        data.values().for_each(|value| veils.collect(value, false));
        veils
    }

    fn collect(&mut self, value: &Value, is_secret: bool) {
        match &value.kind {
            Kind::Secret(inner) => self.collect(inner, true),
            Kind::List(_) | Kind::Map(_) => {
                value.children().for_each(|child| self.collect(child, is_secret))
            }
            _ if is_secret => match python::text(value) {
                text if text.is_empty() => {}
                text if value.as_str().is_some() || text.len() >= SHORTEST_TELLING_NUMBER => {
                    self.secrets.push(text.as_ref().into())
                }
                _ => self.short_secrets.push(value.clone()),
            },
            _ => {}
        }
    }

    /// The value with nothing veiled in it.
    pub fn lifted(&mut self, value: &Value) -> Value {
        self.collect(value, false);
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

    /// `stand_in` took the place of something that is unknown for this reason.
    pub fn stands_for(&mut self, stand_in: String, why: &str) {
        self.stand_ins.push((stand_in.into(), Kind::Unknown(why.into())));
    }

    /// Veils each scalar that holds the text of something that was lifted.
    pub fn lowered(&self, value: &Value) -> Value {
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

    pub fn censored(&self, text: &str) -> String {
        let mut spellings: Vec<String> =
            self.secrets.iter().flat_map(|it| [it.to_string(), escape_segment(it)]).collect();
        // A secret that is a part of another must not break that one up first.
        spellings.sort_by_key(|spelling| std::cmp::Reverse(spelling.len()));
        spellings.iter().fold(text.to_owned(), |text, spelling| text.replace(spelling, "***"))
    }
}
