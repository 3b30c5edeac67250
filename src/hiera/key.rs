//! Dotted keys and variables, as Puppet (`SubLookup`) and the Hiera 3 gem split and follow them.

use std::fmt;

use super::Rules;
use super::data::type_name;
use crate::diagnostic::{Diagnostic, Result};
use crate::value::{Key, KeyPath, Kind, Tag, Text, Value};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct DottedKey {
    pub root: Text,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    Word(Text),
    /// An index, or for Puppet also an integer key.
    Number(i64),
}

impl DottedKey {
    /// A top-level key, whatever it holds.
    pub fn top(root: impl Into<Text>) -> Self {
        Self { root: root.into(), steps: Vec::new() }
    }

    pub fn parse(text: &str, rules: Rules) -> Result<Self> {
        if !text.contains(['.', '"', '\'']) {
            return Ok(Self::top(text));
        }
        let mut segments = Vec::new();
        let mut rest = Some(text);
        while let Some(text_left) = rest {
            let (segment, after) = segment(text_left, rules).ok_or_else(|| {
                Diagnostic::new(format!("{text} is no key: a dot or a quote is out of place"))
            })?;
            segments.push(segment);
            rest = after;
        }
        Ok(Self { root: segments.remove(0).text(), steps: segments })
    }

    pub fn of_path(path: &KeyPath) -> Self {
        Self {
            root: path.root().into(),
            steps: path.steps().iter().skip(1).cloned().map(Step::Word).collect(),
        }
    }

    /// The module whose data may hold it.
    pub fn module(&self) -> Option<&str> {
        self.root.split_once("::").map(|(module, _)| module)
    }

    pub fn path(&self) -> KeyPath {
        [self.root.clone()].into_iter().chain(self.steps.iter().map(Step::text)).collect()
    }
}

impl fmt::Display for DottedKey {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path().fmt(out)
    }
}

impl Step {
    pub fn text(&self) -> Text {
        match self {
            Self::Word(word) => word.clone(),
            Self::Number(number) => number.to_string().into(),
        }
    }
}

/// The first segment, and what follows its dot.
fn segment(text: &str, rules: Rules) -> Option<(Step, Option<&str>)> {
    let trim = |text| if rules == Rules::Puppet { str::trim(text) } else { text };
    let quote = trim(text).chars().next().filter(|first| matches!(first, '"' | '\''));
    let (word, after) = match quote {
        Some(quote) => {
            trim(text)[1..].split_once(quote).map(|(word, after)| (word, trim(after)))?
        }
        None => text.split_at(text.find(['.', '"', '\'']).unwrap_or(text.len())),
    };
    if word.is_empty() {
        return None;
    }
    let word = if quote.is_some() { word } else { trim(word) };
    let may_be_number = match rules {
        Rules::Puppet => quote.is_none(),
        Rules::Hiera3 => !word.starts_with(['+', '-']),
    };
    let step = word
        .parse()
        .ok()
        .filter(|_| may_be_number)
        .map_or_else(|| Step::Word(word.into()), Step::Number);
    Some((step, if after.is_empty() { None } else { Some(after.strip_prefix('.')?) }))
}

/// `None` where a step is missing; an error where a step cannot be taken into such a value.
pub fn dig(value: &Value, steps: &[Step], rules: Rules) -> Result<Option<Value>> {
    let mut value = value;
    for step in steps {
        let next = match (&value.kind, step) {
            (Kind::Null, _) => None,
            (Kind::Unknown(_), _) if value.tag != Tag::Sensitive => Some(value),
            (Kind::Map(map), Step::Word(word)) => map.get(word.as_str()),
            (Kind::Map(map), Step::Number(number)) if rules == Rules::Puppet => {
                map.get(&Key::Int(*number))
            }
            (Kind::List(items), Step::Number(index)) => {
                usize::try_from(*index).ok().and_then(|index| items.get(index))
            }
            _ => {
                let message = format!("{} has no entry {}", type_name(value), step.text());
                return Err(Diagnostic::at(value.origin, message));
            }
        };
        let Some(next) = next else { return Ok(None) };
        value = next;
    }
    Ok(Some(value.clone()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_unquoted_number_is_one_for_puppet() {
        let key = DottedKey::parse(r#"a. "b.c" .0.'1'"#, Rules::Puppet).unwrap();
        assert_eq!(key.steps, [Step::Word("b.c".into()), Step::Number(0), Step::Word("1".into())]);
        assert_eq!(DottedKey::parse("a.'1'", Rules::Hiera3).unwrap().steps, [Step::Number(1)]);
        for text in ["a..b", ".a", "a.", "a'b", "'a", "''", "'a'b"] {
            assert!(DottedKey::parse(text, Rules::Puppet).is_err(), "{text}");
        }
    }
}
