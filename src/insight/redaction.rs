//! Keeping a project's plain-text credentials out of what is published, wherever they were copied
//! to.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::diagnostic::Diagnostic;
use crate::fleet::{Cx, Fleet};
use crate::value::credentials::{self, is_placeholder, names_credential};
use crate::value::traced_text::{Hidden, HiddenPart, TracedText};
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
        let Some(node) = fleet.nodes().id(name) else { return };
        let cx = &mut Cx::default();
        for (key, value) in fleet.resolve(node, cx).unwrap_or_default().iter() {
            self.learn(key, value);
        }
        // A role's defaults and parameters are not in the node's data.
        let readings = fleet.steps().and_then(|steps| steps.readings(node, cx).ok());
        for reading in readings.into_iter().flatten() {
            if let Some(value) = &reading.value {
                self.learn(&reading.key.into(), value);
            }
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

    /// A file's text in which more is secret: each copy of a known credential, each value that is
    /// printed under a credential's name, and whatever looks like a credential.
    pub fn file(&self, traced: &TracedText) -> TracedText {
        let mut ranges = credentials::credentials_in(&traced.text);
        ranges.extend(self.copies_in(&traced.text));
        for printed in &traced.keys {
            let path = KeyPath::parse(&printed.key);
            let value = Value::from(&traced.text[printed.range.clone()]);
            if credentials::masked_at(path.steps().iter().map(Text::as_str), &value).has_secret() {
                ranges.push(printed.range.clone());
            }
        }
        let found = ranges.into_iter().map(|range| HiddenPart { range, reason: Hidden::Secret });
        let mut parts: Vec<HiddenPart> = traced.hidden.iter().cloned().chain(found).collect();
        parts.sort_by_key(|part| part.range.start);

        let mut hidden: Vec<HiddenPart> = Vec::new();
        for mut part in parts {
            if let Hidden::Unknown(reason) = &mut part.reason {
                *reason = self.text(reason).into();
            }
            match hidden.last_mut() {
                // Parts that overlap become one secret, so that an edit anywhere in them shows.
                Some(last) if part.range.start < last.range.end => {
                    last.range.end = last.range.end.max(part.range.end);
                    last.reason = Hidden::Secret;
                }
                _ => hidden.push(part),
            }
        }
        TracedText { hidden, ..traced.clone() }
    }

    /// Where the known credentials stand in the text. The ranges may overlap.
    fn copies_in(&self, text: &str) -> Vec<Range<usize>> {
        let lower = text.to_ascii_lowercase();
        self.known.iter().flat_map(|credential| copies_of(credential, &lower)).collect()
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
            for copy in copies_of(credential, &text.to_ascii_lowercase()).into_iter().rev() {
                text.replace_range(copy, "<secret>");
            }
        }
        text
    }
}

/// Where the credential stands in a text, in order. Both are in lower case.
fn copies_of(credential: &str, text: &str) -> Vec<Range<usize>> {
    let is_in_name = |letter: char| letter.is_alphanumeric() || "_-./".contains(letter);
    let is_part_of_name = |copy: &Range<usize>| {
        text[..copy.start].ends_with(is_in_name) || text[copy.end..].starts_with(is_in_name)
    };
    let copies = text.match_indices(credential).map(|(at, _)| at..at + credential.len());
    // A password that is a plain word is also a part of keys and paths, by chance.
    copies.filter(|copy| !(is_word(credential) && is_part_of_name(copy))).collect()
}

fn is_word(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_alphabetic())
}
