//! Python's `re`.

use std::cell::RefCell;
use std::rc::Rc;

use foldhash::HashMap;

use super::super::{Error, Object, Result, ambient, fail};
use crate::format::regex::{self, Captures, Regex};

/// How many compiled patterns a thread keeps.
const KEPT_PATTERNS: usize = 512;
/// What compiling and what one search count for, in steps.
const COMPILING_STEPS: usize = 1_000;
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
        ambient::steps(COMPILING_STEPS)?;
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
        ambient::steps(text.len() / 64)?;
        search_from(&self.regex, text, 0)
    }

    /// `re.match`
    pub fn match_start<'t>(&self, text: &'t str) -> Result<Option<Match<'t>>> {
        Ok(self.search(text)?.filter(|found| found.span().start == 0))
    }

    pub fn full_match<'t>(&self, text: &'t str) -> Result<Option<Match<'t>>> {
        search_from(&*compiled(&format!(r"\A(?:{})\Z", self.text))?, text, 0)
    }

    /// Unlike in Rust, an empty match counts right after another match.
    fn each<'t>(&self, text: &'t str) -> impl Iterator<Item = Result<Match<'t>>> {
        let mut from = Some(0);
        std::iter::from_fn(move || {
            let found = search_from(&self.regex, text, from.take()?).transpose()?;
            from = found.as_ref().ok().map(Match::span).and_then(|span| match span.is_empty() {
                true => text[span.end..].chars().next().map(|letter| span.end + letter.len_utf8()),
                false => Some(span.end),
            });
            Some(found)
        })
    }

    /// `re.subn`: a `count` of 0 replaces all.
    pub fn sub(&self, text: &str, replacement: &str, count: usize) -> Result<(String, usize)> {
        let (mut out, mut done, mut replaced) = (String::new(), 0, 0);
        for found in self.each(text).take(if count == 0 { usize::MAX } else { count }) {
            let found = found?;
            out.push_str(text.get(done..found.span().start).unwrap_or_default());
            self.expand(&found, replacement, &mut out)?;
            (done, replaced) = (found.span().end, replaced + 1);
        }
        Ok((out + &text[done..], replaced))
    }

    fn expand(&self, found: &Match, replacement: &str, out: &mut String) -> Result<()> {
        let mut rest = replacement;
        while let Some((before, after)) = rest.split_once('\\') {
            out.push_str(before);
            let digits = after.bytes().take(2).take_while(u8::is_ascii_digit).count();
            let octal =
                after.bytes().take(3).take_while(|digit| matches!(digit, b'0'..=b'7')).count();
            let named = after.strip_prefix("g<").and_then(|after| after.split_once('>'));
            let mut letters = after.chars();
            rest = if octal == 3 || after.starts_with('0') {
                out.extend(u32::from_str_radix(&after[..octal], 8).ok().and_then(char::from_u32));
                &after[octal..]
            } else if let Some((group, after)) =
                named.or((digits > 0).then(|| after.split_at(digits)))
            {
                out.push_str(self.group(found, group)?.unwrap_or_default());
                after
            } else {
                match letters.next().map(|letter| (letter, crate::python::control_letter(letter))) {
                    Some((_, Some(letter)) | (letter @ '\\', _)) => out.push(letter),
                    Some((letter, _)) if !letter.is_ascii_alphabetic() => {
                        out.extend(['\\', letter])
                    }
                    _ => return fail("the replacement has a bad escape"),
                }
                letters.as_str()
            };
            ambient::reserve(out.len())?;
        }
        out.push_str(rest);
        ambient::reserve(out.len())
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
        self.each(text).map(|found| found.map(entry)).collect()
    }
}

fn search_from<'t>(regex: &Regex, text: &'t str, offset: usize) -> Result<Option<Match<'t>>> {
    ambient::steps(SEARCH_STEPS)?;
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

    /// `None` for one that took no part.
    pub fn groups(&self) -> Vec<Object> {
        (1..self.0.len())
            .map(|index| self.0.get(index).map(|group| group.as_str()).into())
            .collect()
    }
}

pub fn escape(text: &str) -> String {
    escape_these(text, "()[]{}?*+-|^$\\.&~# \t\n\r\x0b\x0c")
}

/// With a backslash before each of the `special` letters.
pub fn escape_these(text: &str, special: &str) -> String {
    text.chars()
        .flat_map(|letter| special.contains(letter).then_some('\\').into_iter().chain([letter]))
        .collect()
}
