//! What Ansible and Salt have in common in reading a Jinja template for its references.

use std::ops::Range;

use super::{Collector, Kind};
use crate::fleet::check::text::words;
use crate::jinja::{Given, Layout, Names, Outline, Step, Syntax, TagKind, Template};
use crate::source::Spelling;

/// The tests that take an undefined value.
const GUARDS: [&str; 2] = ["defined", "undefined"];

/// The keys that some steps lead through.
pub struct Descent<'a> {
    pub keys: Vec<Spelling>,
    /// What is done with the value that they lead to.
    pub rest: &'a [Step],
    /// The last key, at least, need not exist.
    pub is_guarded: bool,
    /// A `set` gave a key's value a name, and the further steps are taken of that name.
    pub is_echo: bool,
}

impl<'a> Descent<'a> {
    /// Goes on from `keys` for as long as the steps pick parts of a value. The result is `None` if
    /// the steps use a name that a `set` gave to something made from the value.
    pub fn along(mut keys: Vec<Spelling>, mut steps: &'a [Step]) -> Option<Self> {
        let mut is_guarded = false;
        let mut is_echo = false;
        let mut has_default = false;
        loop {
            steps = match steps {
                [Step::Key(method), Step::Call(given), rest @ ..] => {
                    let key = given.first().and_then(|key| key.texts.first());
                    let Some(key) = key.filter(|_| method.text() == "get") else { break };
                    keys.push(key.clone());
                    is_guarded = true;
                    rest
                }
                [Step::Key(key), rest @ ..] => {
                    keys.push(key.clone());
                    is_guarded = false;
                    rest
                }
                [Step::Filter(name, given), rest @ ..] if name == "traverse" => {
                    let Some(path) = path_argument(given, 0, 2) else { break };
                    keys.extend(path);
                    is_guarded = true;
                    rest
                }
                [Step::Filter(name, _), rest @ ..] if is_default(name) => {
                    has_default = true;
                    rest
                }
                [Step::Contains(key), rest @ ..] if keys.is_empty() => {
                    keys.push(key.clone());
                    is_guarded = true;
                    rest
                }
                [Step::Recalled, rest @ ..] => {
                    is_echo |= !keys.is_empty();
                    rest
                }
                _ => break,
            };
        }
        if !keys.is_empty() && steps.contains(&Step::Recalled) {
            return None;
        }
        is_guarded |= matches!(steps, [Step::Test(name), ..] if GUARDS.contains(&name.as_str()));
        Some(Self { keys, rest: steps, is_guarded: is_guarded || has_default, is_echo })
    }

    /// Whether all of the data is printed or gone through, where no key was picked.
    fn reads_everything(&self) -> bool {
        match self.rest {
            [Step::Filter(name, _), ..] => {
                ["json", "yaml", "pprint"].iter().any(|it| name.contains(it))
                    && !name.contains("query")
            }
            _ => true,
        }
    }

    /// Whether any of the data is read, where no key was picked. Its names alone are no values.
    fn reads_values(&self) -> bool {
        match self.rest {
            [Step::Assigned | Step::Test(_) | Step::Loop, ..] => false,
            [Step::Key(method), Step::Call(_), ..] => method.text() != "keys",
            [Step::Filter(name, _), ..] => !["length", "count"].contains(&name.as_str()),
            _ => true,
        }
    }
}

fn is_default(filter: &str) -> bool {
    matches!(filter.rsplit('.').next(), Some("default" | "d"))
}

/// The steps of an argument such as `'a:b'`, which are split at the argument `delimiter`.
pub fn path_argument(given: &[Given], key_at: usize, delimiter_at: usize) -> Option<Vec<Spelling>> {
    let key = Given::among(given, key_at, "key")?.texts.first()?;
    let delimiter = Given::among(given, delimiter_at, "delimiter").and_then(|it| it.texts.first());
    Some(key.split(delimiter.map(Spelling::text).filter(|it| !it.is_empty()).unwrap_or(":")))
}

impl Collector<'_> {
    /// Adds the reference that a descent ends at.
    pub fn descend(&mut self, descent: &Descent, kind: Kind, place: Range<usize>) {
        let keys = match descent.keys.as_slice() {
            [] if !descent.reads_values() => return,
            [] if !descent.reads_everything() => &[Spelling::hole()],
            keys => keys,
        };
        let mut reference = self.reference(keys, kind, place);
        reference.is_guarded = descent.is_guarded;
        reference.sees_inside = !matches!(descent.rest, [Step::Assigned | Step::Test(_)]);
        if !descent.is_echo {
            return self.found.references.push(reference);
        }
        reference.bytes = keys.last().and_then(Spelling::extent).unwrap_or(reference.bytes);
        self.found.echoes.push(reference);
    }

    /// Reads a template, and returns what it names for the system to make sense of. Where it does
    /// not parse, each word in its tags is a guess, and there is a fault if it starts at a `line`.
    pub fn template(&mut self, text: &str, layout: &Layout, line: Option<u32>) -> Names {
        let Ok(names) = Names::of(text, layout) else {
            self.guess_at_tags(text);
            self.add_fault(text, layout, line);
            return Names::default();
        };
        for string in &names.strings {
            self.string(string);
            for (_, word) in words(string).filter(|(_, word)| word.len() < string.len()) {
                self.string(word);
            }
        }
        for name in &names.templates {
            self.name_file(name.text(), Some(layout), name.extent().unwrap_or_default().start);
        }
        names
    }

    fn guess_at_tags(&mut self, text: &str) {
        let is_code = |kind| matches!(kind, TagKind::Print | TagKind::Statement);
        for tag in Outline::of(text).tags.into_iter().filter(|tag| is_code(tag.kind)) {
            self.guess_at(&text[tag.bytes.clone()], tag.bytes.start);
        }
    }

    /// Takes each word of a text that starts at the offset `start` for a key that may be read.
    pub fn guess_at(&mut self, text: &str, start: usize) {
        for (offset, word) in words(text) {
            self.refer(&[Spelling::written(word, start + offset)], Kind::Guess, 0..0);
        }
    }

    /// Moves the faults from the `first` on, which are those of one value, to the line of the value.
    pub fn place_faults(&mut self, first: usize, offset: usize) {
        for fault in &mut self.found.faults[first..] {
            let line = self.text.as_bytes()[..offset].iter().filter(|it| **it == b'\n').count() + 1;
            fault.origin = Some(self.source.line(line as u32));
        }
    }

    fn add_fault(&mut self, text: &str, layout: &Layout, line: Option<u32>) {
        let Some(line) = line else { return };
        let layout = Layout { skipped_lines: line - 1, ..layout.clone() };
        let syntax = Syntax { data_tags: true, ..Syntax::default() };
        self.found.faults.extend(Template::laid_out(text, self.source, syntax, &layout).err());
    }
}

/// The text with a hole for each of its tags. A statement may choose any text, so with one the
/// whole is a hole.
pub fn without_tags(template: &Spelling) -> Spelling {
    let tags = Outline::of(template.text()).tags;
    if tags.iter().any(|tag| tag.kind == TagKind::Statement) {
        return Spelling::hole();
    }
    template.with_holes(tags.into_iter().map(|tag| tag.bytes))
}
