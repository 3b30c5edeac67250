//! Text that is put together from values: an interpolated string, or what a template prints.
//!
//! A value is one string, or one unknown. A file shows more than that: the lines that are known
//! around an unknown or a secret, and where each came from. `Texts` keeps this beside the values.

use std::rc::Rc;

use super::budget::MAX_VALUE_BYTES;
use crate::puppet::data::{Flow, KeyLine, Stop, Unknown, Val, give_up, secret};
use crate::value::traced_text::{Detail, Hidden, HiddenPart, PrintedKey, Stretch, TracedText};
use crate::value::{Origin, Source, Text};

/// Few templates print less than this.
const USUAL_TEMPLATE_BYTES: usize = 256;

/// What is known of the strings that templates and interpolations made, by their addresses.
#[derive(Default)]
pub struct Texts(foldhash::HashMap<usize, Draft>);

/// How one string was made.
pub struct Draft {
    /// Keeping the value keeps its address from being used again.
    _value: Val,
    pub template: Option<Source>,
    pub traced: TracedText,
}

impl Texts {
    pub fn get(&self, value: &Val) -> Option<&Draft> {
        self.0.get(&value.address()?)
    }
}

pub struct Printed {
    detail: Detail,
    traced: TracedText,
    /// Everything up to the last secret or encrypted value, if there is one.
    parts: Vec<Val>,
    /// Where the text that follows those parts starts.
    rest: usize,
    unknown: Option<Rc<Unknown>>,
    /// A template that prints a sensitive value is sensitive as a whole.
    is_sensitive: bool,
    /// The first template file that took part.
    template: Option<Source>,
    /// The names of the template files that it is the output of.
    names: Vec<Text>,
}

impl Printed {
    pub fn new(detail: Detail) -> Self {
        Self {
            detail,
            traced: TracedText::default(),
            parts: Vec::new(),
            rest: 0,
            unknown: None,
            is_sensitive: false,
            template: None,
            names: Vec::new(),
        }
    }

    /// Notes that a template file prints here. `name` is how the manifest names it.
    pub fn enter_template(&mut self, name: &Text, file: Source) {
        self.traced.text.reserve(USUAL_TEMPLATE_BYTES);
        self.template.get_or_insert(file);
        self.names.push(name.clone());
    }

    /// What has been printed so far, secrets included.
    pub(super) fn text(&self) -> &str {
        &self.traced.text
    }

    /// Adds text that one line makes.
    pub fn add_text(&mut self, text: &str, at: Origin) {
        self.start_stretch(at);
        self.traced.text.push_str(text);
    }

    /// Adds a template's own text, whose first line stands at `at`.
    pub fn add_lines(&mut self, text: &str, at: Origin) {
        if self.detail == Detail::Text {
            self.traced.text.push_str(text);
            return;
        }
        for (line, number) in text.split_inclusive('\n').zip(at.line..) {
            self.add_text(line, at.source.line(number));
        }
    }

    /// Adds a value as a string interpolates it. `keys` are those that it is made from.
    pub fn add(&mut self, value: &Val, at: Origin, keys: Vec<KeyLine>, texts: &Texts) -> Flow<()> {
        let start = self.traced.text.len();
        self.start_stretch(at);
        // A string shows a sensitive value as a notice, whatever it holds.
        let draft = texts.get(value).filter(|_| !matches!(value, Val::Sensitive(_)));
        match draft {
            Some(draft) => {
                self.template = self.template.or(draft.template);
                // A string that the manifest put together is only a value in this line.
                let stretches =
                    draft.template.is_none().then(|| std::mem::take(&mut self.traced.stretches));
                self.traced.append(&draft.traced);
                if let Some(own) = stretches {
                    self.traced.stretches = own;
                }
            }
            None => secret::write_traced(value, &mut self.traced),
        }
        let range = start..self.traced.text.len();
        if draft.is_none() {
            let printed = |(key, origin)| PrintedKey { range: range.clone(), key, origin };
            self.traced.keys.extend(keys.into_iter().map(printed));
        }
        if let Err(Stop::Unknown(unknown)) = value.known_but_for_hidden() {
            self.unknown.get_or_insert(unknown);
        } else if value.has_hidden() {
            self.parts.extend([Val::text(&self.traced.text[self.rest..start]), value.clone()]);
            self.rest = range.end;
        }
        if range.end > MAX_VALUE_BYTES { too_long() } else { Ok(()) }
    }

    /// Adds what is inside a sensitive value, as EPP does.
    pub fn add_sensitive(
        &mut self,
        value: &Val,
        at: Origin,
        keys: Vec<KeyLine>,
        texts: &Texts,
    ) -> Flow<()> {
        let start = self.traced.text.len();
        let parts_before = self.traced.hidden.len();
        self.is_sensitive = true;
        self.add(value.unwrapped(), at, keys, texts)?;
        // Text that another template made sensitive has its secret parts marked already.
        if texts.get(value).is_none() {
            self.traced.hide_from(start, parts_before);
        }
        Ok(())
    }

    /// Notes that code which could not be run might have printed something here.
    pub fn spoil(&mut self, unknown: Rc<Unknown>) {
        let end = self.traced.text.len();
        let part = HiddenPart { range: end..end, reason: Hidden::Unknown(unknown.reason.clone()) };
        if self.traced.hidden.last() != Some(&part) {
            self.traced.hidden.push(part);
        }
        self.unknown.get_or_insert(unknown);
    }

    fn start_stretch(&mut self, origin: Origin) {
        if self.detail == Detail::Text {
            return;
        }
        let start = self.traced.text.len();
        self.traced.stretches.pop_if(|last| last.start == start);
        self.traced.stretches.push(Stretch { start, origin });
    }

    /// The text as one value. How it was made is kept in `texts`, if that says more than the value.
    pub fn into_value(mut self, texts: &mut Texts) -> Flow<Val> {
        let rest = Val::text(&self.traced.text[self.rest..]);
        let value = match self.unknown {
            // Facts that are known in part have yet to be reported as a gap.
            Some(unknown) if unknown.fact_path().is_some() => return Err(Stop::Unknown(unknown)),
            Some(unknown) => unknown.text_of_templates(self.names),
            None if self.parts.is_empty() => rest,
            None => {
                self.parts.push(rest);
                let weight: usize = self.parts.iter().map(|part| part.measure().weight).sum();
                if weight > MAX_VALUE_BYTES {
                    return too_long();
                }
                secret::joined(&self.parts)
            }
        };
        let is_telling = self.detail == Detail::Sources
            || self.template.is_some()
            || !self.traced.hidden.is_empty();
        let mut keep = |value: &Val, traced| {
            if let Some(address) = value.address().filter(|_| is_telling) {
                let draft = Draft { _value: value.clone(), template: self.template, traced };
                texts.0.insert(address, draft);
            }
        };
        if !self.is_sensitive {
            keep(&value, self.traced);
            return Ok(value);
        }
        keep(&value, self.traced.clone());
        let is_unknown = value.known_but_for_hidden().is_err();
        let sensitive = if is_unknown { value } else { Val::Sensitive(Rc::new(value)) };
        keep(&sensitive, self.traced);
        Ok(sensitive)
    }
}

fn too_long<T>() -> Flow<T> {
    give_up(format!("this text grows beyond {} MiB", MAX_VALUE_BYTES >> 20))
}
