//! What stands in a template's output for a branch or loop that was left out.
//!
//! The text that the statement could have printed is sketched from its source. For each level of
//! YAML that the sketch adds to, a stand-in is printed. Once the output is parsed, the stand-ins
//! show which lists and dictionaries lack something, and those become unknown.

use super::output::PLACEHOLDER;
use super::taint::Taint;
use super::{Error, Object, Output, Result};
use crate::diagnostic::Diagnostic;
use crate::value::{Kind, Map, Origin, Text, Value};

/// The character, one for private use, that starts each stand-in. In a sketch it stands for
/// whatever `{{ }}` prints.
pub(super) const MARK: char = '\u{f8f0}';

/// A branch or loop that was left out, because it depends on an unknown.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Omission {
    pub origin: Origin,
    pub reason: Text,
}

impl Omission {
    /// Adds to `omissions` that the statement at `origin` was left out, unless that is known.
    pub(super) fn record(omissions: &mut Vec<Self>, origin: Origin, cause: Error) {
        let omission = Self { origin, reason: Diagnostic::from(cause).message.into() };
        if !omissions.contains(&omission) {
            omissions.push(omission);
        }
    }
}

/// A line to print in place of those that were left out.
struct StandInLine {
    indentation: usize,
    text: String,
}

impl Output {
    /// The last line, as far as it has been printed.
    pub(super) fn open_line(&self) -> &str {
        self.text().rsplit('\n').next().unwrap_or_default()
    }

    /// Prints the stand-ins for a statement that is left out. `sketch` is the open line, followed
    /// by the text that the statement could have printed.
    pub(super) fn stand_in_for(&mut self, sketch: &str, taint: &Taint) {
        let open_line = self.open_line().to_owned();
        let mut lines = sketch.split('\n');
        let is_in_line = !open_line.trim().is_empty();
        let is_one_word =
            !sketch.contains('\n') && !sketch.contains(": ") && !is_item(sketch.trim_start());
        if is_in_line || is_one_word {
            let first = lines.next().unwrap_or_default();
            self.stand_in_within_line(first.get(open_line.len()..).unwrap_or_default(), taint);
        }
        let last_printed = self.text().lines().rev().find(|line| !line.trim().is_empty());
        let stand_ins = stand_ins_for_lines(lines, last_printed.unwrap_or_default());
        for stand_in in &stand_ins {
            self.push(&format!("\n{}", " ".repeat(stand_in.indentation)));
            self.push_tainted(&stand_in.text, taint.clone());
        }
        // What follows the statement gets back the indentation that stood before it.
        if !stand_ins.is_empty() && !is_in_line {
            self.push(&format!("\n{open_line}"));
        }
    }

    /// Marks the place in a file's text of a statement that is left out, if it could print anything.
    /// `sketch` is roughly what it could print.
    pub(super) fn gap_for(&mut self, sketch: &str, taint: Taint) {
        if !sketch.is_empty() {
            self.push_tainted("", taint);
        }
        // Whole lines are missing, so what follows them starts a line of its own.
        if sketch.ends_with('\n') {
            self.push("\n");
        }
    }

    /// Stands in for text that the statement would have `added` to the open line: for members of a
    /// list or dictionary in brackets, or else for a part of a scalar.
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

    /// The taint of the first stand-in, if there is a stand-in.
    pub(super) fn first_stand_in(&self) -> Option<&Taint> {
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

    /// The output without each indented key that is partly unknown, and without the lines under it.
    /// Each of those counts as an omission.
    pub fn without_unknown_keys(&self) -> Result<Self> {
        let text = self.text();
        let mut omissions = Vec::new();
        let mut cuts = Vec::new();
        let mut cut_until = 0;
        for (range, taint) in &self.taints {
            let Taint::Unknown(reason) = taint else { continue };
            if range.start < cut_until {
                continue;
            }
            let start = text[..range.start].rfind('\n').map_or(0, |at| at + 1);
            let mut lines = text[start..].split_inclusive('\n');
            let line = lines.next().unwrap_or_default();
            let depth = indentation(line);
            if depth == 0 || !line.trim_end().ends_with(':') || is_item(line.trim_start()) {
                continue;
            }
            // The items of a list may be indented no further than their key.
            let is_under = |next: &&str| {
                next.trim().is_empty()
                    || next.trim_start().starts_with('#')
                    || indentation(next) > depth
                    || (indentation(next) == depth && is_item(next.trim_start()))
            };
            cut_until =
                start + line.len() + lines.take_while(is_under).map(str::len).sum::<usize>();
            cuts.push((start..cut_until, Object::from("")));
            omissions
                .push(Omission { origin: self.origin_at(range.start), reason: reason.clone() });
        }
        let mut output = self.replaced(cuts)?;
        output.omissions.extend(omissions);
        Ok(output)
    }
}

/// The stand-ins for the lines of a sketch. `before` is the last line that was printed.
fn stand_ins_for_lines<'a>(lines: impl Iterator<Item = &'a str>, before: &str) -> Vec<StandInLine> {
    let mut stand_ins = Vec::new();
    let mut outermost = None;
    for line in lines.filter(|line| !line.trim().is_empty()) {
        let depth = indentation(line);
        // A line that is indented further belongs to one that is left out with it.
        if outermost.is_some_and(|outermost| depth > outermost) {
            continue;
        }
        let content = line.trim();
        let text = match stand_in_text(content, before) {
            Some(text) => text,
            // A macro or an included file may indent its lines by itself, and so add to what came
            // before.
            None if outermost.is_none() && depth <= indentation(before) => {
                let inner = stand_in_below(before);
                let is_deeper = inner.indentation > depth;
                stand_ins.push(inner);
                outermost = Some(depth);
                if !is_deeper {
                    continue;
                }
                any_entry()
            }
            None => any_entry(),
        };
        stand_ins.push(StandInLine { indentation: depth, text });
        if !content.starts_with('#') {
            outermost = Some(depth);
        }
    }
    stand_ins
}

/// What stands in for a line with this content, or `None` if the template computes the whole line.
fn stand_in_text(content: &str, before: &str) -> Option<String> {
    if content.starts_with('#') {
        // In a block of text, it is no comment.
        return Some(format!("#{MARK}"));
    }
    if is_item(content) {
        return Some(any_item());
    }
    let is_in_brackets = before.trim_end().ends_with(['[', '{', ',']);
    if is_in_brackets && (content.ends_with([',', MARK]) || content.starts_with(',')) {
        return Some(format!("{MARK},"));
    }
    let key = content.split_once(": ").map(|(key, _)| key).or(content.strip_suffix(':'));
    match key.map(|key| key.trim_end().trim_matches(['"', '\''])) {
        Some(key) if is_plain_key(key) => Some(format!("{MARK}{key}: \"\"")),
        None if content.starts_with(MARK) => None,
        _ => Some(any_entry()),
    }
}

/// A stand-in that adds to the list or dictionary that the line `before` opens or is a part of.
fn stand_in_below(before: &str) -> StandInLine {
    let depth = indentation(before);
    if before.trim_end().ends_with(':') {
        StandInLine { indentation: depth + 4, text: any_entry() }
    } else if is_item(before.trim()) {
        StandInLine { indentation: depth, text: any_item() }
    } else {
        StandInLine { indentation: depth, text: any_entry() }
    }
}

fn any_entry() -> String {
    format!("{MARK}: \"\"")
}

fn any_item() -> String {
    format!("- {MARK}")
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

/// The stand-ins that the YAML parser has met. In the parsed data, each is a string that gives its
/// index here.
#[derive(Default)]
pub(super) struct StandIns(Vec<StandIn>);

struct StandIn {
    /// The key that the statement would have set, if it is spelled out.
    key: Option<Text>,
    /// The unknown value that takes the place of what is missing.
    missing: Value,
}

impl StandIns {
    /// Records the stand-in that is `written` in the text, and returns the string that names it in
    /// the data.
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

    /// Replaces each stand-in by the unknown that it means. A top-level dictionary keeps the
    /// entries that are known, whatever else it lacks.
    pub fn resolve_document(&self, document: &Value) -> Value {
        match document.as_map() {
            Some(map) => Value::map(self.resolve_entries(map), document.origin),
            None => self.resolve(document),
        }
    }

    /// Whether the document may have top-level keys whose names are not known.
    pub fn hides_keys(&self, document: &Value) -> bool {
        let mut keys = document.as_map().into_iter().flat_map(|map| map.keys());
        keys.any(|key| self.named(key.as_str()).is_some_and(|stand_in| stand_in.key.is_none()))
    }

    fn resolve(&self, value: &Value) -> Value {
        let unknown = |stand_in: &StandIn| stand_in.missing.clone();
        if let Some(stand_in) =
            value.children().chain([value]).find_map(|part| self.named(part.as_str()))
        {
            return unknown(stand_in);
        }
        let Kind::Map(map) = &value.kind else {
            return value.map_children(|item| self.resolve(item));
        };
        let stand_ins: Vec<&StandIn> =
            map.keys().filter_map(|key| self.named(key.as_str())).collect();
        // Without an entry that is sure to be there, it may be null and no dictionary at all.
        let may_be_null = stand_ins.len() == map.len();
        match stand_ins.iter().find(|stand_in| may_be_null || stand_in.key.is_none()) {
            Some(stand_in) => unknown(stand_in),
            None => Value { kind: Kind::Map(self.resolve_entries(map).into()), ..*value },
        }
    }

    fn resolve_entries(&self, map: &Map) -> Map {
        let mut entries = Map::default();
        for (key, value) in map {
            match self.named(key.as_str()) {
                None => {
                    entries.insert(key.clone(), self.resolve(value));
                }
                Some(StandIn { key: Some(key), missing }) if !map.contains_key(key.as_str()) => {
                    entries.entry(key.clone().into()).or_insert_with(|| missing.clone());
                }
                Some(_) => {}
            }
        }
        entries
    }
}
