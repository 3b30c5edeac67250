//! Python's regular expressions (`re`).

use std::cell::RefCell;
use std::rc::Rc;

use foldhash::HashMap;

use crate::format::regex::{self, Captures, Regex};
use crate::jinja::{Error, Object, Result, budget, fail};
use crate::python::control_letter;

/// How many compiled patterns a thread keeps.
const KEPT_PATTERNS: usize = 512;
/// How many steps of the budget compiling a pattern takes.
const COMPILING_STEPS: usize = 1_000;
/// How many steps of the budget one search takes.
const SEARCH_STEPS: usize = 8;

thread_local! {
    static COMPILED: RefCell<HashMap<String, Rc<Regex>>> = RefCell::default();
}

#[derive(Clone, Copy, Default)]
pub struct Flags {
    pub ignore_case: bool,
    pub multiline: bool,
}

pub struct Pattern {
    text: String,
    regex: Rc<Regex>,
}

pub struct Match<'t>(Captures<'t, str>);

fn compiled(pattern: &str) -> Result<Rc<Regex>> {
    COMPILED.with_borrow_mut(|compiled| {
        if let Some(regex) = compiled.get(pattern) {
            return Ok(regex.clone());
        }
        budget::steps(COMPILING_STEPS)?;
        let regex = Rc::new(
            regex::python(pattern)
                .map_err(|cause| Error::new(format!("bad regular expression: {cause}")))?,
        );
        if compiled.len() == KEPT_PATTERNS {
            compiled.clear();
        }
        compiled.insert(pattern.to_owned(), regex.clone());
        Ok(regex)
    })
}

impl Pattern {
    pub fn new(pattern: &str, flags: Flags) -> Result<Self> {
        let flag = |is_set, flag| if is_set { flag } else { "" };
        let text =
            [flag(flags.ignore_case, "(?i)"), flag(flags.multiline, "(?m)"), pattern].concat();
        Ok(Self { regex: compiled(&text)?, text })
    }

    pub fn search<'t>(&self, text: &'t str) -> Result<Option<Match<'t>>> {
        budget::steps(text.len() / 64)?;
        search_from(&self.regex, text, 0)
    }

    /// `re.match`
    pub fn match_start<'t>(&self, text: &'t str) -> Result<Option<Match<'t>>> {
        Ok(self.search(text)?.filter(|found| found.span().start == 0))
    }

    pub fn full_match<'t>(&self, text: &'t str) -> Result<Option<Match<'t>>> {
        search_from(&*compiled(&format!(r"\A(?:{})\Z", self.text))?, text, 0)
    }

    /// All matches, as `re.finditer` gives them. Unlike in Rust, an empty match counts right after
    /// another match.
    fn matches<'t>(&self, text: &'t str) -> impl Iterator<Item = Result<Match<'t>>> {
        let mut from = Some(0);
        std::iter::from_fn(move || {
            let found = search_from(&self.regex, text, from.take()?).transpose()?;
            if let Ok(found) = &found {
                let span = found.span();
                from = if span.is_empty() {
                    text[span.end..].chars().next().map(|letter| span.end + letter.len_utf8())
                } else {
                    Some(span.end)
                };
            }
            Some(found)
        })
    }

    /// `re.subn`, which returns the new text and the number of replacements. A `count` of 0
    /// replaces all.
    pub fn sub(&self, text: &str, replacement: &str, count: usize) -> Result<(String, usize)> {
        let mut out = String::new();
        let mut copied = 0;
        let mut replaced = 0;
        for found in self.matches(text).take(if count == 0 { usize::MAX } else { count }) {
            let found = found?;
            out.push_str(text.get(copied..found.span().start).unwrap_or_default());
            self.expand(&found, replacement, &mut out)?;
            copied = found.span().end;
            replaced += 1;
        }
        Ok((out + &text[copied..], replaced))
    }

    /// Adds the replacement for one match to `out`.
    fn expand(&self, found: &Match, replacement: &str, out: &mut String) -> Result<()> {
        let mut rest = replacement;
        while let Some((before, after)) = rest.split_once('\\') {
            out.push_str(before);
            rest = self.expand_escape(found, after, out)?;
            budget::reserve(out.len())?;
        }
        out.push_str(rest);
        budget::reserve(out.len())
    }

    /// Adds what the escape after a backslash stands for, and returns the text that follows it. A
    /// replacement has other escapes than a string literal: `\1` and `\g<name>` are groups.
    fn expand_escape<'r>(
        &self,
        found: &Match,
        after: &'r str,
        out: &mut String,
    ) -> Result<&'r str> {
        let octal = after.bytes().take(3).take_while(|digit| matches!(digit, b'0'..=b'7')).count();
        if octal == 3 || after.starts_with('0') {
            out.extend(u32::from_str_radix(&after[..octal], 8).ok().and_then(char::from_u32));
            return Ok(&after[octal..]);
        }
        let digits = after.bytes().take(2).take_while(u8::is_ascii_digit).count();
        let named = after.strip_prefix("g<").and_then(|after| after.split_once('>'));
        if let Some((group, rest)) = named.or((digits > 0).then(|| after.split_at(digits))) {
            out.push_str(self.group(found, group)?.unwrap_or_default());
            return Ok(rest);
        }
        let mut letters = after.chars();
        match letters.next() {
            Some('\\') => out.push('\\'),
            Some(letter) if let Some(control) = control_letter(letter) => out.push(control),
            Some(letter) if !letter.is_ascii_alphabetic() => out.extend(['\\', letter]),
            _ => return fail("the replacement has a bad escape"),
        }
        Ok(letters.as_str())
    }

    /// The text of the group with this number or name, which must exist.
    pub fn group<'t>(&self, found: &Match<'t>, group: &str) -> Result<Option<&'t str>> {
        let named = || self.regex.capture_names().position(|name| name == Some(group));
        match group.parse().ok().or_else(named).filter(|index| *index < found.0.len()) {
            Some(index) => Ok(found.0.get(index).map(|group| group.as_str())),
            None => fail(format!("the regular expression has no group {group}")),
        }
    }

    /// `re.findall`
    pub fn find_all(&self, text: &str) -> Result<Object> {
        let entry = |found: Match| {
            let group = |index| Object::from(found.0.get(index).map_or("", |group| group.as_str()));
            match found.0.len() {
                count @ (1 | 2) => group(count - 1),
                count => Object::tuple((1..count).map(group).collect()),
            }
        };
        self.matches(text).map(|found| found.map(entry)).collect()
    }
}

fn search_from<'t>(regex: &Regex, text: &'t str, offset: usize) -> Result<Option<Match<'t>>> {
    budget::steps(SEARCH_STEPS)?;
    let too_long = |_| {
        let limit = regex::MAX_BACKTRACKING;
        Error::past_limit(format!(
            "a regular expression backtracks more than the limit of {limit} steps"
        ))
    };
    Ok(regex.captures_from_pos(text, offset).map_err(too_long)?.map(Match))
}

impl<'t> Match<'t> {
    fn span(&self) -> std::ops::Range<usize> {
        self.0.get(0).map_or(0..0, |whole| whole.range())
    }

    pub fn whole(&self) -> &'t str {
        self.0.get(0).map_or("", |whole| whole.as_str())
    }

    /// The text of each group, or `None` for a group that took no part in the match.
    pub fn groups(&self) -> Vec<Object> {
        (1..self.0.len())
            .map(|index| self.0.get(index).map(|group| group.as_str()).into())
            .collect()
    }
}

/// `re.escape`
pub fn escape(text: &str) -> String {
    escape_these(text, "()[]{}?*+-|^$\\.&~# \t\n\r\x0b\x0c")
}

/// The text with a backslash before each of the `special` letters.
pub fn escape_these(text: &str, special: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for letter in text.chars() {
        if special.contains(letter) {
            escaped.push('\\');
        }
        escaped.push(letter);
    }
    escaped
}
