//! Tests of grains and pillar, `path:value` (`salt.utils.data.subdict_match`).

use std::sync::OnceLock;

use super::{Verdict, too_much_backtracking};
use crate::format::glob::{Glob, has_wildcards};
use crate::format::regex::{self, Regex};
use crate::python;
use crate::salt::doubt::Doubt;
use crate::salt::path;
use crate::value::{Kind, Map, Origin, Value};

/// Text that may be a value's pattern, or a path and a value split at any delimiter. Each reading
/// is prepared when data first calls for it.
pub struct Nested {
    text: String,
    lowered: String,
    delimiter: String,
    style: Style,
    matcher: OnceLock<Matcher>,
    /// Longest path first.
    splits: OnceLock<Vec<(Vec<String>, Nested)>>,
    /// The text after a leading `*:`.
    for_any_key: OnceLock<Option<Box<Nested>>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    Glob,
    Regex,
    Exact,
}

enum Matcher {
    Equal,
    Glob(Glob),
    /// A malformed one matches nothing.
    Regex(Option<Regex>),
}

impl Nested {
    pub fn new(text: &str, delimiter: &str, style: Style) -> Self {
        let (matcher, splits, for_any_key) = Default::default();
        let (text, lowered, delimiter) =
            (text.to_owned(), text.to_lowercase(), delimiter.to_owned());
        Self { text, lowered, delimiter, style, matcher, splits, for_any_key }
    }

    /// The first step of the path; `None` if there is no path, so that nothing matches.
    pub fn root(&self) -> Option<&str> {
        self.text.split_once(&self.delimiter).map(|(root, _)| root)
    }

    /// For `name:glob`, both as they are written.
    pub fn written(&self) -> Option<(&str, &str)> {
        self.text
            .split_once(&self.delimiter)
            .filter(|(_, value)| self.style == Style::Glob && !value.contains(&self.delimiter))
    }

    /// For a plain `name:value`, the name and the value in lower case.
    pub fn literal(&self) -> Option<(&str, &str)> {
        match self.splits() {
            [(path, value)] if self.style == Style::Glob && !has_wildcards(&self.text) => {
                Some((path.first()?, &value.lowered))
            }
            _ => None,
        }
    }

    pub fn test(&self, data: &Map) -> Verdict {
        any(self.splits().iter().map(|(path, value)| {
            if path == &["*"] {
                return if data.is_empty() { Verdict::No } else { value.test_dictionary(data) };
            }
            let Some(found) = path::traverse(data, path) else { return Verdict::No };
            match &found.exposed().kind {
                Kind::Map(map) if map.is_empty() => Verdict::No,
                Kind::Map(map) => value.test_dictionary(map),
                Kind::List(items) => any(items.iter().flat_map(|item| {
                    item.as_map()
                        .map(|map| value.test_dictionary(map))
                        .into_iter()
                        .chain([value.test_value(item)])
                })),
                _ => value.test_value(found),
            }
        }))
    }

    fn splits(&self) -> &[(Vec<String>, Nested)] {
        self.splits.get_or_init(|| {
            let steps: Vec<&str> = self.text.split(&self.delimiter).collect();
            let splits = (1..steps.len()).rev().map(|count| {
                let (path, rest) = steps.split_at(count);
                let value =
                    if path == ["*"] { self.text.clone() } else { rest.join(&self.delimiter) };
                (
                    path.iter().map(|step| (*step).to_owned()).collect(),
                    Self::new(&value, ":", self.style),
                )
            });
            splits.collect()
        })
    }

    fn test_dictionary(&self, map: &Map) -> Verdict {
        let rest =
            || self.text.strip_prefix("*:").map(|rest| Box::new(Self::new(rest, ":", self.style)));
        let for_any_key = self.for_any_key.get_or_init(rest).as_deref();
        let pattern = for_any_key.unwrap_or(self);
        if pattern.text == "*" || map.contains_key(pattern.text.as_str()) {
            return Verdict::Yes;
        }
        let keys = map.keys().map(|key| pattern.test_value(&key.to_value(Origin::BUILT_IN)));
        let values =
            map.values().filter(|_| for_any_key.is_some()).map(|value| match &value.kind {
                Kind::Map(inner) => pattern.test_dictionary(inner),
                Kind::List(items) => any(items.iter().map(|item| pattern.test_value(item))),
                _ => pattern.test_value(value),
            });
        any(keys.chain(std::iter::once_with(|| pattern.test(map))).chain(values))
    }

    fn test_value(&self, value: &Value) -> Verdict {
        match &value.kind {
            Kind::Unknown(reason) => return Verdict::Undecided(Doubt::Other(reason.clone())),
            Kind::Encrypted(_) => {
                return Verdict::Undecided(Doubt::Other("the value is encrypted".into()));
            }
            _ => {}
        }
        let text = python::text(value).to_lowercase();
        let matcher = self.matcher.get_or_init(|| match self.style {
            Style::Glob if has_wildcards(&self.lowered) => Matcher::Glob(Glob::new(&self.lowered)),
            Style::Glob | Style::Exact => Matcher::Equal,
            Style::Regex => Matcher::Regex(regex::python_at_start(&self.lowered).ok()),
        });
        match matcher {
            Matcher::Equal => (text == self.lowered).into(),
            Matcher::Glob(glob) => glob.matches(&text).into(),
            Matcher::Regex(None) => Verdict::No,
            Matcher::Regex(Some(regex)) => {
                regex.is_match(&text).map_or_else(|_| too_much_backtracking(), Verdict::from)
            }
        }
    }
}

fn any(verdicts: impl IntoIterator<Item = Verdict>) -> Verdict {
    Verdict::settled_by(Verdict::Yes, verdicts)
}
