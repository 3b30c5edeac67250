//! Keeping a project's plain-text credentials out of what is published, wherever they were copied
//! to.

use std::collections::BTreeSet;

use crate::diagnostic::Diagnostic;
use crate::fleet::{Cx, Fleet};
use crate::value::credentials::{self, is_placeholder, names_credential};
use crate::value::{Key, KeyPath, Kind, Text, Value};

/// A shorter text stands in too many values by chance.
const SHORTEST: usize = 6;

/// The credentials that were found in some data.
#[derive(Clone, Default)]
pub struct Redactor {
    /// In lower case.
    known: BTreeSet<String>,
}

impl Redactor {
    /// Learns the credentials of the node of this name, if the fleet has one.
    pub fn learn_from_node(&mut self, fleet: &dyn Fleet, name: &str) {
        let data =
            fleet.nodes().id(name).and_then(|node| fleet.resolve(node, &mut Cx::default()).ok());
        for (key, value) in data.iter().flat_map(|data| data.iter()) {
            self.learn(key, value);
        }
    }

    /// Learns the credentials in the value of one top-level key.
    pub fn learn(&mut self, key: &Key, value: &Value) {
        let key = key.text();
        self.collect(&key, &credentials::masked(&key, value));
    }

    fn collect(&mut self, key: &str, masked: &Value) {
        if !matches!(masked.kind, Kind::Secret(_)) {
            for child in masked.children() {
                self.collect(key, child);
            }
            return;
        }
        let Some(text) =
            Key::from_value(masked.exposed()).map(|text| text.text().trim().to_ascii_lowercase())
        else {
            return;
        };
        // Under a name such as `key`, a plain word is more likely a setting than a credential.
        let is_likely = names_credential(key) || !is_word(&text);
        if text.len() >= SHORTEST && is_likely && !is_placeholder(key, &text) {
            self.known.insert(text);
        }
    }

    /// The value at this path, with each credential and each copy of one wrapped as a secret.
    pub fn value(&self, path: &KeyPath, value: &Value) -> Value {
        let masked = credentials::masked_at(path.steps().iter().map(Text::as_str), value);
        masked.map_scalars(&mut |scalar| match (&scalar.kind, Key::from_value(scalar)) {
            (Kind::Unknown(reason), _) => Value::unknown(self.text(reason), scalar.origin),
            (_, Some(text)) if self.is_in(&text.text()) => scalar.clone().into_secret(),
            _ => scalar.clone(),
        })
    }

    /// Takes the credentials out of the gaps and warnings.
    pub fn diagnostics(&self, cx: &mut Cx) {
        for list in [&mut cx.gaps, &mut cx.warnings] {
            *list = list
                .drain(..)
                .map(|it| Diagnostic { message: self.text(&it.message), ..it })
                .collect();
        }
    }

    /// Whether a known credential stands in the text.
    pub fn is_in(&self, text: &str) -> bool {
        let text = text.to_ascii_lowercase();
        self.known.iter().any(|credential| text.contains(credential))
    }

    /// The text with `<secret>` in place of each credential.
    pub fn text(&self, text: &str) -> String {
        let mut text = text.to_owned();
        // In reverse order, so that a credential goes before one that it starts with.
        for credential in self.known.iter().rev() {
            let lower = text.to_ascii_lowercase();
            for (at, _) in lower.rmatch_indices(credential) {
                let end = at + credential.len();
                let is_in_name = |letter: char| letter.is_alphanumeric() || "_-./".contains(letter);
                let is_part_of_name =
                    lower[..at].ends_with(is_in_name) || lower[end..].starts_with(is_in_name);
                // A password that is a plain word is also a part of keys and paths, by chance.
                if !(is_word(credential) && is_part_of_name) {
                    text.replace_range(at..end, "<secret>");
                }
            }
        }
        text
    }
}

fn is_word(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_alphabetic())
}
