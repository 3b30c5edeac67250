//! What stands in a template's output for a branch or loop that was left out.
//!
//! The text that the statement could have printed is sketched from its source. For each level of
//! YAML that the sketch adds to, a stand-in is printed. Once the output is parsed, the stand-ins show
//! which lists and dictionaries lack something, and those become unknown.

use super::output::PLACEHOLDER;
use super::taint::Taint;
use super::{Object, Output, Result};
use crate::value::{Kind, Map, Origin, Text, Value};

/// It starts each stand-in, and in a sketch it is whatever `{{ }}` prints. It is a character for private use.
pub(super) const MARK: char = '\u{f8f0}';

/// A branch or loop that was left out, because it depends on an unknown.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Omission {
    pub origin: Origin,
    pub reason: Text,
}

impl Output {
    /// The last line, as far as it is printed.
    pub(super) fn open_line(&self) -> &str {
        self.text().rsplit('\n').next().unwrap_or_default()
    }

    /// Prints the stand-ins for a statement. `sketch` starts with the open line.
    pub(super) fn stand_in_for(&mut self, sketch: &str, taint: &Taint) {
        let line = self.open_line().to_owned();
        let mut lines = sketch.split('\n');
        let is_in_line = !line.trim().is_empty();
        let is_one_word =
            !sketch.contains('\n') && !sketch.contains(": ") && !is_item(sketch.trim_start());
        if is_in_line || is_one_word {
            let first = lines.next().unwrap_or_default();
            self.stand_in_within_line(first.get(line.len()..).unwrap_or_default(), taint);
        }
        let before = self
            .text()
            .lines()
            .rev()
            .find(|line| !line.trim().is_empty())
            .unwrap_or_default()
            .to_owned();
        let mut stand_ins = Vec::new();
        let mut outermost = usize::MAX;
        for line in lines.filter(|line| !line.trim().is_empty()) {
            // A line that is indented further belongs to one that is left out with it.
            if indentation(line) <= outermost {
                stand_ins.extend(stand_in_for_line(line, &before, outermost == usize::MAX));
                if !line.trim_start().starts_with('#') {
                    outermost = indentation(line);
                }
            }
        }
        for (depth, text) in &stand_ins {
            self.push(&format!("\n{}", " ".repeat(*depth)));
            self.push_tainted(text, taint.clone());
        }
        if !stand_ins.is_empty() && !is_in_line {
            self.push(&format!("\n{line}"));
        }
    }

    fn stand_in_within_line(&mut self, added: &str, taint: &Taint) {
        if added.trim().is_empty() {
            return;
        }
        let line = self.open_line();
        let is_in_brackets = line.matches(['[', '{']).count() > line.matches([']', '}']).count();
        let may_add_members = added.contains(',') || line.trim_end().ends_with(['[', '{', ',']);
        let text = if is_in_brackets && may_add_members {
            MARK.to_string()
        } else {
            PLACEHOLDER.to_owned()
        };
        self.push_tainted(&text, taint.clone());
    }

    /// The first stand-in's taint, if there is a stand-in.
    pub(super) fn omitted(&self) -> Option<&Taint> {
        self.taints
            .iter()
            .find(|(range, _)| self.text()[range.clone()].contains(MARK))
            .map(|(_, taint)| taint)
    }

    /// The output as if the statements that were left out had printed nothing.
    pub fn without_stand_ins(&self) -> Result<Self> {
        let ranges = self.taints.iter().map(|(range, _)| range.clone());
        let stand_ins = ranges.filter(|range| self.text()[range.clone()].contains(MARK));
        self.replaced(stand_ins.map(|range| (range, Object::from(""))))
    }
}

/// The indentation and the text of each stand-in. `before` is the last line that was printed.
fn stand_in_for_line(line: &str, before: &str, is_first: bool) -> Vec<(usize, String)> {
    let depth = indentation(line);
    let content = line.trim();
    let any_entry = || format!("{MARK}: \"\"");
    let any_item = || format!("- {MARK}");
    if content.starts_with('#') {
        // In a block of text, it is no comment.
        return vec![(depth, format!("#{MARK}"))];
    }
    if is_item(content) {
        return vec![(depth, any_item())];
    }
    if before.trim_end().ends_with(['[', '{', ','])
        && (content.ends_with([',', MARK]) || content.starts_with(','))
    {
        return vec![(depth, format!("{MARK},"))];
    }
    let key = content.split_once(": ").map(|(key, _)| key).or(content.strip_suffix(':'));
    match key.map(|key| key.trim_end().trim_matches(['"', '\''])) {
        Some(key) if is_plain_key(key) => vec![(depth, format!("{MARK}{key}: \"\""))],
        // A macro or an included file may indent its lines by itself, and so add to what came before.
        None if content.starts_with(MARK) && is_first && depth <= indentation(before) => {
            let inner = match indentation(before) {
                outer if before.trim_end().ends_with(':') => (outer + 4, any_entry()),
                outer if is_item(before.trim()) => (outer, any_item()),
                outer => (outer, any_entry()),
            };
            let is_deeper = inner.0 > depth;
            [inner].into_iter().chain(is_deeper.then(|| (depth, any_entry()))).collect()
        }
        _ => vec![(depth, any_entry())],
    }
}

fn is_item(content: &str) -> bool {
    content == "-" || content.starts_with("- ")
}

fn is_plain_key(key: &str) -> bool {
    key.starts_with(char::is_alphabetic)
        && key.chars().all(|letter| letter.is_alphanumeric() || "_-.:/".contains(letter))
}

fn indentation(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}

/// The stand-ins that the parser has met. In the parsed data, each is a string that gives its index here.
#[derive(Default)]
pub(super) struct StandIns(Vec<StandIn>);

struct StandIn {
    /// The key that the statement would have set, if it is spelled out.
    key: Option<Text>,
    /// The unknown value that takes the place of what is missing.
    missing: Value,
}

impl StandIns {
    pub fn add(&mut self, written: &str, missing: Value) -> Value {
        let name = Value::text(format!("{MARK}{}", self.0.len()), missing.origin);
        let key = written.strip_prefix(MARK).filter(|key| is_plain_key(key)).map(Text::from);
        self.0.push(StandIn { key, missing });
        name
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn named(&self, name: Option<&str>) -> Option<&StandIn> {
        self.0.get(name?.strip_prefix(MARK)?.parse::<usize>().ok()?)
    }

    /// A top-level dictionary keeps the entries that are known, whatever else it lacks.
    pub fn settle_document(&self, document: &Value) -> Value {
        match document.as_map() {
            Some(map) => Value::map(self.entries(map), document.origin),
            None => self.settle(document),
        }
    }

    /// Whether the document may have top-level keys whose names are not known.
    pub fn hides_keys(&self, document: &Value) -> bool {
        let mut keys = document.as_map().into_iter().flat_map(|map| map.keys());
        keys.any(|key| self.named(key.as_str()).is_some_and(|stand_in| stand_in.key.is_none()))
    }

    fn settle(&self, value: &Value) -> Value {
        let unknown = |stand_in: &StandIn| stand_in.missing.clone();
        if let Some(stand_in) =
            value.children().chain([value]).find_map(|part| self.named(part.as_str()))
        {
            return unknown(stand_in);
        }
        let Kind::Map(map) = &value.kind else {
            return value.map_children(|item| self.settle(item));
        };
        let stand_ins: Vec<&StandIn> =
            map.keys().filter_map(|key| self.named(key.as_str())).collect();
        // Without an entry that is sure to be there, it may be null and no dictionary at all.
        let may_be_null = stand_ins.len() == map.len();
        match stand_ins.iter().find(|stand_in| may_be_null || stand_in.key.is_none()) {
            Some(stand_in) => unknown(stand_in),
            None => Value { kind: Kind::Map(self.entries(map).into()), ..*value },
        }
    }

    fn entries(&self, map: &Map) -> Map {
        let mut entries = Map::default();
        for (key, value) in map {
            match self.named(key.as_str()) {
                None => _ = entries.insert(key.clone(), self.settle(value)),
                Some(StandIn { key: Some(key), missing }) if !map.contains_key(key.as_str()) => {
                    entries.entry(key.clone().into()).or_insert_with(|| missing.clone());
                }
                Some(_) => {}
            }
        }
        entries
    }
}
