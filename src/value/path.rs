//! Key paths: `users.alice.shell`, `servers.0`, `sysctl."vm.swappiness"`.

use std::fmt;

use super::{Key, Kind, Map, Text, Value};

/// The steps from a node's data to one value in it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct KeyPath(Vec<Text>);

impl KeyPath {
    /// Splits at dots outside quotes. Any text is a path: a quote that is not closed is a letter.
    pub fn parse(text: &str) -> Self {
        let mut steps = Vec::new();
        let mut rest = Some(text);
        while let Some(text) = rest {
            let (step, after) = quoted_step(text).unwrap_or_else(|| match text.split_once('.') {
                Some((step, after)) => (step.into(), Some(after)),
                None => (text.into(), None),
            });
            steps.push(step);
            rest = after;
        }
        Self(steps)
    }

    /// Like `parse`, but a top-level key of `data` that is spelled like the whole text comes first.
    pub fn within(text: &str, data: &Map) -> Self {
        if entry(data, text).is_some() { Self::top(text) } else { Self::parse(text) }
    }

    /// The path of one top-level key, whatever dots it has.
    pub fn top(key: impl Into<Text>) -> Self {
        Self(vec![key.into()])
    }

    pub fn steps(&self) -> &[Text] {
        &self.0
    }

    /// The top-level key.
    pub fn root(&self) -> &str {
        self.0.first().map_or("", |step| step)
    }

    pub fn child(&self, step: impl Into<Text>) -> Self {
        Self(self.0.iter().cloned().chain([step.into()]).collect())
    }

    /// `None` for a top-level key.
    pub fn parent(&self) -> Option<Self> {
        let (_, above) = self.0.split_last()?;
        (!above.is_empty()).then(|| Self(above.to_vec()))
    }

    pub fn starts_with(&self, other: &Self) -> bool {
        self.0.starts_with(&other.0)
    }

    /// The value at this path. A step into something unknown or encrypted gives that thing, and a
    /// step into a secret gives a secret.
    pub fn find(&self, data: &Map) -> Option<Value> {
        let (first, rest) = self.0.split_first()?;
        rest.iter().try_fold(entry(data, first)?.clone(), |value, step| value.step(step))
    }

    /// `data` with `value` at this path. What stands in the way is replaced by dictionaries.
    pub fn set(&self, data: &Map, value: Value) -> Map {
        set(data, &self.0, value)
    }
}

impl Value {
    /// One step of `KeyPath::find`.
    pub fn step(&self, step: &str) -> Option<Value> {
        match &self.kind {
            Kind::Map(map) => entry(map, step).cloned(),
            Kind::List(items) if step.bytes().all(|byte| byte.is_ascii_digit()) => {
                items.get(step.parse::<usize>().ok()?).cloned()
            }
            Kind::Secret(inner) => inner.step(step).map(Value::into_secret),
            Kind::Unknown(_) | Kind::Encrypted(_) => Some(self.clone()),
            _ => None,
        }
    }
}

/// The entry whose key is spelled `step`: a text key, or else one of another type.
fn entry<'a>(map: &'a Map, step: &str) -> Option<&'a Value> {
    map.get(step).or_else(|| typed_key(map, step).and_then(|key| map.get(key)))
}

/// The key, of any type, that is spelled `step`. Text that no other type spells is not searched
/// for.
fn typed_key<'a>(map: &'a Map, step: &str) -> Option<&'a Key> {
    let could_be_typed = step.starts_with(|first: char| first.is_ascii_digit() || first == '-')
        || matches!(step, "true" | "false" | "null" | "Infinity" | "NaN");
    if could_be_typed { map.keys().find(|key| key.text() == step) } else { None }
}

fn set(data: &Map, steps: &[Text], value: Value) -> Map {
    let mut data = data.clone();
    if let Some((first, rest)) = steps.split_first() {
        let key = typed_key(&data, first).cloned().unwrap_or_else(|| first.clone().into());
        let origin = value.origin;
        let value = match data.get(&key).and_then(Value::as_map) {
            _ if rest.is_empty() => value,
            Some(inner) => Value::map(set(inner, rest, value), origin),
            None => Value::map(set(&Map::default(), rest, value), origin),
        };
        data.insert(key, value);
    }
    data
}

/// Reads a step in quotes, in which a doubled quote stands for one. Returns the step, and the text
/// after its dot if it has one.
fn quoted_step(text: &str) -> Option<(Text, Option<&str>)> {
    let quote = text.chars().next().filter(|first| matches!(first, '"' | '\''))?;
    let mut step = String::new();
    let mut rest = &text[1..];
    loop {
        let (part, after) = rest.split_once(quote)?;
        step.push_str(part);
        match after.strip_prefix(quote) {
            Some(after) => {
                step.push(quote);
                rest = after;
            }
            None if after.is_empty() => return Some((step.into(), None)),
            None => return Some((step.into(), Some(after.strip_prefix('.')?))),
        }
    }
}

impl<T: Into<Text>> FromIterator<T> for KeyPath {
    fn from_iter<I: IntoIterator<Item = T>>(steps: I) -> Self {
        Self(steps.into_iter().map(Into::into).collect())
    }
}

impl fmt::Display for KeyPath {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let spelled = self.0.iter().map(|step| {
            if step.is_empty() || step.contains('.') || step.starts_with(['"', '\'']) {
                format!("\"{}\"", step.replace('"', "\"\""))
            } else {
                step.to_string()
            }
        });
        out.pad(&spelled.collect::<Vec<_>>().join("."))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_keep_dots_in_a_step() {
        assert_eq!(
            KeyPath::parse(r#"sysctl."vm.swappiness".0"#).steps(),
            ["sysctl", "vm.swappiness", "0"]
        );
        assert_eq!(KeyPath::parse(r#"a."b.c"#).steps(), ["a", "\"b", "c"]);
    }

    #[test]
    fn any_path_survives_printing_and_parsing() {
        let mut dice = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let step = |dice: &mut fastrand::Rng| -> String {
                (0..dice.usize(..4)).map(|_| ['a', '.', '"', '\'', 'é'][dice.usize(..5)]).collect()
            };
            let path: KeyPath = (0..dice.usize(1..4)).map(|_| step(&mut dice)).collect();
            assert_eq!(KeyPath::parse(&path.to_string()), path);
        }
    }
}
