//! The master's `nodegroups`, and how they are pasted into an expression (`nodegroup_comp`).

use indexmap::IndexMap;

use super::compound::OPERATORS;
use crate::diagnostic::{Diagnostic, Result};
use crate::python;
use crate::value::{Text, Value};

/// How many words one nodegroup may expand to.
const MAX_WORDS: usize = 100_000;
/// How deep nodegroups may name each other.
const MAX_NESTING: usize = 50;

/// The words of each nodegroup, by its name.
#[derive(Default)]
pub struct Nodegroups(IndexMap<Text, Vec<String>>);

impl Nodegroups {
    /// `option` is a dictionary, or a list of dictionaries with one key each.
    pub fn new(option: Option<&Value>) -> Result<Self> {
        let maps = option
            .map(|option| option.as_list().unwrap_or(std::slice::from_ref(option)))
            .unwrap_or_default();
        let entries = maps.iter().filter_map(Value::as_map).flat_map(|map| map.iter());
        let mut named = entries.filter_map(|(name, group)| Some((name.as_str()?, group)));
        let words = |group: &Value| match group.as_str() {
            Some(text) => text.split_whitespace().map(str::to_owned).collect(),
            None => group.children().map(|word| python::text(word).into_owned()).collect(),
        };
        let this = Self(named.clone().map(|(name, group)| (name.into(), words(group))).collect());
        let Some((name, group)) = named.find(|(name, _)| this.try_expand(name).is_none()) else {
            return Ok(this);
        };
        let message = format!(
            "the nodegroup {name} expands past the limit of {MAX_WORDS} words or \
            {MAX_NESTING} levels"
        );
        Err(Diagnostic::at(group.origin, message))
    }

    /// Defines a group that holds just the minion of the same name, unless the name is taken.
    /// Returns whether it did.
    pub fn assume(&mut self, name: &Text) -> bool {
        if self.contains(name) {
            return false;
        }
        self.0.insert(name.clone(), vec![format!("L@{name}")]);
        true
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(Text::as_str)
    }

    pub fn contains(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// The group's words as one compound expression. A list of ids is malformed as such, since only
    /// `N@` knows it for a list.
    pub fn written(&self, name: &str) -> String {
        self.0.get(name).map(|words| words.join(" ")).unwrap_or_default()
    }

    /// The words that stand for `N@name`. A group that is not known has none.
    pub(super) fn expand(&self, name: &str) -> Vec<String> {
        self.try_expand(name).unwrap_or_default()
    }

    /// Like `expand`, but the result is `None` past a limit.
    fn try_expand(&self, name: &str) -> Option<Vec<String>> {
        let Some(words) = self.0.get(name) else { return Some(Vec::new()) };
        if !words.iter().any(|word| nested_name(word).is_some()) {
            return Some(as_one_term(words).map_or_else(|| words.clone(), |term| vec![term]));
        }
        let mut pasted = Vec::new();
        let mut budget = MAX_WORDS;
        self.paste(name, &mut Vec::new(), &mut pasted, &mut budget).map(|()| pasted)
    }

    /// Adds a group's words to `out`, in brackets. One of the `enclosing` groups that comes again
    /// adds nothing. The result is `None` past a limit.
    fn paste<'a>(
        &'a self,
        name: &'a str,
        enclosing: &mut Vec<&'a str>,
        out: &mut Vec<String>,
        budget: &mut usize,
    ) -> Option<()> {
        let Some(words) = self.0.get(name).filter(|_| !enclosing.contains(&name)) else {
            return Some(());
        };
        *budget = budget.checked_sub(words.len() + 1).filter(|_| enclosing.len() < MAX_NESTING)?;
        if let Some(term) = as_one_term(words) {
            out.push(term);
            return Some(());
        }
        let start = out.len();
        enclosing.push(name);
        for word in words {
            match nested_name(word) {
                Some(inner) => self.paste(inner, enclosing, out, budget)?,
                None => out.push(word.clone()),
            }
        }
        enclosing.pop();
        if out.len() > start {
            out.insert(start, "(".to_owned());
            out.push(")".to_owned());
        }
        Some(())
    }
}

fn nested_name(word: &str) -> Option<&str> {
    word.strip_prefix("N@").filter(|name| !name.is_empty())
}

/// Words without operators, matchers or `*` are a list of ids, or with brackets one regular
/// expression.
fn as_one_term(words: &[String]) -> Option<String> {
    let is_syntax = |word: &String| {
        OPERATORS.contains(&word.as_str())
            || word.contains('*')
            || matches!(word.as_bytes(), [b'A'..=b'Z', b'@', ..])
    };
    let is_regex =
        words.iter().any(|word| word.contains(['(', '[', '{', '\\', '?', '}', ']', ')']));
    (!words.iter().any(is_syntax))
        .then(|| format!("{}@{}", if is_regex { 'E' } else { 'L' }, words.join(",")))
}
