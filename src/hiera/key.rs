//! Dotted keys and variables, as Puppet (`SubLookup`) and the Hiera 3 gem split and follow them.

use std::fmt;

use super::Engine;
use super::data::type_name;
use crate::diagnostic::{Diagnostic, Result};
use crate::value::{Key, KeyPath, Kind, Tag, Text, Value};

/// A key or a variable such as `users.alice.uid`: a top-level name, and the steps into its value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct DottedKey {
    pub root: Text,
    pub steps: Vec<KeyStep>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum KeyStep {
    Word(Text),
    /// An index, or for Puppet also an integer key.
    Number(i64),
}

impl DottedKey {
    /// The top-level key with exactly this name, even if the name has dots.
    pub fn top(root: impl Into<Text>) -> Self {
        Self { root: root.into(), steps: Vec::new() }
    }

    /// Whether the text is a top-level key as it stands.
    pub fn is_top(text: &str) -> bool {
        memchr::memchr3(b'.', b'"', b'\'', text.as_bytes()).is_none()
    }

    pub fn parse(text: &str, engine: Engine) -> Result<Self> {
        if Self::is_top(text) {
            return Ok(Self::top(text));
        }
        let mut segments = Vec::new();
        let mut rest = Some(text);
        while let Some(text_left) = rest {
            let (segment, after) = segment(text_left, engine).ok_or_else(|| {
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
            steps: path.steps().iter().skip(1).cloned().map(KeyStep::Word).collect(),
        }
    }

    /// The module whose data may hold this key.
    pub fn module(&self) -> Option<&str> {
        module_of(&self.root)
    }

    pub fn path(&self) -> KeyPath {
        [self.root.clone()].into_iter().chain(self.steps.iter().map(KeyStep::text)).collect()
    }
}

impl fmt::Display for DottedKey {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path().fmt(out)
    }
}

impl KeyStep {
    pub fn text(&self) -> Text {
        match self {
            Self::Word(word) => word.clone(),
            Self::Number(number) => number.to_string().into(),
        }
    }
}

/// What stands before the first `::` of a key. A search for one character is much the quicker.
pub fn module_of(key: &str) -> Option<&str> {
    key.split_once(':').filter(|(_, rest)| rest.starts_with(':')).map(|(module, _)| module)
}

/// Splits off the first segment, and gives it with what follows its dot. `None` is a syntax error.
fn segment(text: &str, engine: Engine) -> Option<(KeyStep, Option<&str>)> {
    let trim = |text| if engine == Engine::Puppet { str::trim(text) } else { text };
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
    let may_be_number = match engine {
        Engine::Puppet => quote.is_none(),
        Engine::Hiera3 => !word.starts_with(['+', '-']),
    };
    let step = match word.parse() {
        Ok(number) if may_be_number => KeyStep::Number(number),
        _ => KeyStep::Word(word.into()),
    };
    let rest = if after.is_empty() { None } else { Some(after.strip_prefix('.')?) };
    Some((step, rest))
}

/// Follows the steps into a value. The result is `None` where an entry is missing, and an error
/// where a step cannot be taken into a value of that type.
pub fn dig(value: &Value, steps: &[KeyStep], engine: Engine) -> Result<Option<Value>> {
    let mut value = value;
    for step in steps {
        let next = match (&value.kind, step) {
            (Kind::Null, _) => None,
            // Any part of an unknown value is unknown for the same reason.
            (Kind::Unknown(_), _) if value.tag != Tag::Sensitive => Some(value),
            (Kind::Map(map), KeyStep::Word(word)) => map.get(word.as_str()),
            (Kind::Map(map), KeyStep::Number(number)) if engine == Engine::Puppet => {
                map.get(&Key::Int(*number))
            }
            (Kind::List(items), KeyStep::Number(index)) => {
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
        let key = DottedKey::parse(r#"a. "b.c" .0.'1'"#, Engine::Puppet).unwrap();
        assert_eq!(
            key.steps,
            [KeyStep::Word("b.c".into()), KeyStep::Number(0), KeyStep::Word("1".into())]
        );
        assert_eq!(DottedKey::parse("a.'1'", Engine::Hiera3).unwrap().steps, [KeyStep::Number(1)]);
        for text in ["a..b", ".a", "a.", "a'b", "'a", "''", "'a'b"] {
            assert!(DottedKey::parse(text, Engine::Puppet).is_err(), "{text}");
        }
    }
}
