//! Patterns that select nodes by their names and facts: `web* and not os.family=Debian`.

use std::cmp::Ordering;
use std::ops::Range;
use std::sync::Arc;

use super::Engine;
use super::key::DottedKey;
use super::nodes::Variable;
use crate::fleet::PatternError;
use crate::format::glob::Glob;
use crate::format::regex::{self, Regex};
use crate::ruby;
use crate::value::Value;

/// How deep parentheses and `not` may nest.
const MAX_NESTING: usize = 100;

pub struct Pattern {
    /// Each test with its place in the text, in written order.
    pub tests: Vec<(Test, Range<usize>)>,
    logic: Logic,
}

/// The smallest part of a pattern. A glob and a regular expression test the node's name.
pub enum Test {
    All,
    Glob(Glob),
    Regex(Arc<Regex>),
    Fact(DottedKey, Condition),
}

/// What a fact test asks of the fact.
pub enum Condition {
    /// The fact, compared with this text, has one of these orderings.
    Compares(&'static [Ordering], String),
    Matches(Arc<Regex>),
}

/// How a pattern combines its tests, each of which is given by its index.
enum Logic {
    Test(usize),
    Not(Box<Logic>),
    And(Vec<Logic>),
    Or(Vec<Logic>),
}

/// Whether a node passes. The order makes `and` the least of its parts, and `or` the greatest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    No,
    NotKnown,
    Yes,
}

/// Each operator with the orderings that pass. One comes before any that is a prefix of it.
const OPERATORS: [(&str, &[Ordering]); 8] = [
    ("=~", &[]),
    ("==", &[Ordering::Equal]),
    ("!=", &[Ordering::Less, Ordering::Greater]),
    ("<=", &[Ordering::Less, Ordering::Equal]),
    (">=", &[Ordering::Greater, Ordering::Equal]),
    ("=", &[Ordering::Equal]),
    ("<", &[Ordering::Less]),
    (">", &[Ordering::Greater]),
];

type Parsed<T> = Result<T, PatternError>;

impl Pattern {
    pub fn parse(text: &str) -> Parsed<Self> {
        let mut parser = Parser { text, at: 0, tests: Vec::new() };
        let logic = parser.or(0)?;
        match parser.rest() {
            "" => Ok(Self { tests: parser.tests, logic }),
            rest if rest.starts_with(')') => Err(parser.error("this ) closes nothing")),
            rest if "and".starts_with(rest) || "or".starts_with(rest) => {
                Err(parser.waiting_for("and or or"))
            }
            _ => Err(parser.error("expected and, or, or a comma")),
        }
    }

    /// The verdict of the whole pattern. `of_test` gives that of a test by its index.
    pub fn verdict(&self, of_test: &impl Fn(usize) -> Verdict) -> Verdict {
        self.logic.verdict(of_test)
    }
}

impl Logic {
    fn verdict(&self, of_test: &impl Fn(usize) -> Verdict) -> Verdict {
        match self {
            Self::Test(index) => of_test(*index),
            Self::Not(inner) => match inner.verdict(of_test) {
                Verdict::No => Verdict::Yes,
                Verdict::NotKnown => Verdict::NotKnown,
                Verdict::Yes => Verdict::No,
            },
            Self::And(parts) => {
                parts.iter().map(|part| part.verdict(of_test)).min().unwrap_or(Verdict::Yes)
            }
            Self::Or(parts) => {
                parts.iter().map(|part| part.verdict(of_test)).max().unwrap_or(Verdict::No)
            }
        }
    }
}

impl From<bool> for Verdict {
    fn from(holds: bool) -> Self {
        if holds { Self::Yes } else { Self::No }
    }
}

/// Whether the expression matches the text. That is not known if it backtracks beyond the limit.
pub fn finds(regex: &Regex, text: &str) -> Verdict {
    regex.is_match(text).map_or(Verdict::NotKnown, Verdict::from)
}

impl Condition {
    pub fn verdict(&self, variable: &Variable) -> Verdict {
        match variable {
            Variable::Set(value) => self.of_value(value),
            Variable::Unset => Verdict::No,
            Variable::NotKnown => Verdict::NotKnown,
        }
    }

    /// A list passes if one of its items does. Two numbers compare as numbers, and all else as
    /// text.
    fn of_value(&self, value: &Value) -> Verdict {
        if let Some(items) = value.as_list() {
            return items.iter().map(|item| self.of_value(item)).max().unwrap_or(Verdict::No);
        }
        let text = value.as_str().map_or_else(|| ruby::to_s(value).into(), std::borrow::Cow::from);
        match self {
            Self::Matches(regex) => finds(regex, &text),
            Self::Compares(passing, wanted) => {
                let as_numbers =
                    number(wanted).and_then(|wanted| number(&text)?.partial_cmp(&wanted));
                passing.contains(&as_numbers.unwrap_or_else(|| text.as_ref().cmp(wanted))).into()
            }
        }
    }
}

fn number(text: &str) -> Option<f64> {
    // Rust would also read `inf` and `1e3`.
    let is_plain = text.bytes().all(|byte| byte.is_ascii_digit() || b"+-.".contains(&byte));
    if is_plain { text.parse().ok() } else { None }
}

/// The text as the right side of a test, in quotes if it needs them.
pub fn spelled(text: &str) -> String {
    let needs_quotes =
        text.is_empty() || text.starts_with(['/', '"', '\'', '=', '~']) || text.contains(ends_word);
    if !needs_quotes {
        text.to_owned()
    } else if text.contains('"') {
        format!("'{text}'")
    } else {
        format!("\"{text}\"")
    }
}

/// The length of the glob or the fact's name with which the text starts. An operator ends it,
/// except inside a glob's brackets.
fn name_length(text: &str) -> usize {
    let mut is_in_set = false;
    for (at, letter) in text.char_indices() {
        is_in_set = (is_in_set || letter == '[') && letter != ']';
        let is_operator = text[at..].starts_with("!=") || "=<>".contains(letter);
        if ends_word(letter) || (is_operator && !is_in_set) {
            return at;
        }
    }
    text.len()
}

/// The position of the first `/` that no backslash escapes.
fn closing_slash(text: &str) -> Option<usize> {
    let mut letters = text.char_indices();
    while let Some((at, letter)) = letters.next() {
        if letter == '/' {
            return Some(at);
        }
        if letter == '\\' {
            letters.next();
        }
    }
    None
}

fn ends_word(letter: char) -> bool {
    letter.is_whitespace() || "(),".contains(letter)
}

struct Parser<'a> {
    text: &'a str,
    at: usize,
    tests: Vec<(Test, Range<usize>)>,
}

impl<'a> Parser<'a> {
    fn or(&mut self, depth: usize) -> Parsed<Logic> {
        let mut parts = vec![self.and(depth)?];
        while self.take(",") || self.take_word("or") {
            parts.push(self.and(depth)?);
        }
        Ok(Logic::Or(parts))
    }

    fn and(&mut self, depth: usize) -> Parsed<Logic> {
        let mut parts = vec![self.not(depth)?];
        while self.take_word("and") {
            parts.push(self.not(depth)?);
        }
        Ok(Logic::And(parts))
    }

    fn not(&mut self, depth: usize) -> Parsed<Logic> {
        if depth > MAX_NESTING {
            return Err(self.error(format!("this nests deeper than the limit of {MAX_NESTING}")));
        }
        if self.take("!") || self.take_word("not") {
            return Ok(Logic::Not(self.not(depth + 1)?.into()));
        }
        if self.take("(") {
            let inner = self.or(depth + 1)?;
            return match self.rest() {
                _ if self.take(")") => Ok(inner),
                "" => Err(self.waiting_for(")")),
                _ => Err(self.error("expected and, or, or )")),
            };
        }
        let start = self.at;
        let (test, end) = self.test()?;
        self.tests.push((test, start..end));
        Ok(Logic::Test(self.tests.len() - 1))
    }

    /// Reads one test, and gives it with the position at which it ends.
    fn test(&mut self) -> Parsed<(Test, usize)> {
        if self.rest().starts_with('/') {
            return Ok((Test::Regex(self.regex()?), self.at));
        }
        let rest = self.rest();
        let word = &rest[..name_length(rest)];
        match word {
            "" if rest.is_empty() => return Err(self.waiting_for("a name or a fact test")),
            "" | "and" | "or" => return Err(self.error("expected a name or a fact test")),
            _ => {}
        }
        let start = self.at;
        let end = start + word.len();
        self.at = end;
        let Some((operator, passing)) =
            OPERATORS.into_iter().find(|(operator, _)| self.take(operator))
        else {
            return Ok((if word == "all" { Test::All } else { Test::Glob(Glob::new(word)) }, end));
        };
        let key = DottedKey::parse(word, Engine::Puppet)
            .map_err(|error| PatternError { at: start, ..self.error(error.message) })?;
        let condition = match operator {
            "=" | "==" | "=~" if self.rest().starts_with('/') => Condition::Matches(self.regex()?),
            "=~" => {
                let text = self.value()?;
                Condition::Matches(self.compiled(text)?)
            }
            _ => Condition::Compares(passing, self.value()?.to_owned()),
        };
        Ok((Test::Fact(key, condition), self.at))
    }

    fn value(&mut self) -> Parsed<&'a str> {
        let rest = self.rest();
        let (text, length) = match rest.chars().next() {
            None => return Err(self.waiting_for("a value")),
            Some(quote @ ('"' | '\'')) => {
                let (text, _) = rest[1..]
                    .split_once(quote)
                    .ok_or_else(|| self.waiting_for(&quote.to_string()))?;
                (text, text.len() + 2)
            }
            Some(first) if ends_word(first) => return Err(self.error("expected a value")),
            Some(_) => {
                rest.split(ends_word).next().map(|word| (word, word.len())).unwrap_or_default()
            }
        };
        self.at += length;
        Ok(text)
    }

    fn regex(&mut self) -> Parsed<Arc<Regex>> {
        let inside = &self.rest()[1..];
        let end = closing_slash(inside).ok_or_else(|| self.waiting_for("the closing /"))?;
        let regex = self.compiled(&inside[..end])?;
        self.at += end + 2;
        Ok(regex)
    }

    fn compiled(&self, source: &str) -> Parsed<Arc<Regex>> {
        regex::ruby(source)
            .map(Arc::new)
            .map_err(|cause| self.error(format!("bad regular expression: {cause}")))
    }

    /// Skips white space, and gives the text that is still to be read.
    fn rest(&mut self) -> &'a str {
        let rest = self.text[self.at..].trim_start();
        self.at = self.text.len() - rest.len();
        rest
    }

    fn take(&mut self, symbol: &str) -> bool {
        let is_next = self.rest().starts_with(symbol);
        if is_next {
            self.at += symbol.len();
        }
        is_next
    }

    fn take_word(&mut self, word: &str) -> bool {
        let Some(after) = self.rest().strip_prefix(word) else { return false };
        let is_whole = after.is_empty() || after.starts_with(ends_word) || after.starts_with('!');
        is_whole && self.take(word)
    }

    fn error(&self, message: impl Into<String>) -> PatternError {
        PatternError { message: message.into(), at: self.at }
    }

    /// The error for a pattern that is only unfinished, as it is while the user types.
    fn waiting_for(&self, what: &str) -> PatternError {
        PatternError { message: format!("waiting for {what}"), at: self.text.len() }
    }
}
