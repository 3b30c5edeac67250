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
pub struct SubdictMatch {
    text: String,
    lowered: String,
    delimiter: String,
    style: Style,
    matcher: OnceLock<Matcher>,
    /// The ways to cut the text at a delimiter, with the longest path first.
    splits: OnceLock<Vec<Split>>,
    /// The text after a leading `*:`.
    for_any_key: OnceLock<Option<Box<SubdictMatch>>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    Glob,
    Regex,
    Exact,
}

/// One reading of the text: a path into the data, and a pattern for what is found there.
struct Split {
    path: Vec<String>,
    value: SubdictMatch,
}

enum Matcher {
    Equal,
    Glob(Glob),
    /// A malformed one matches nothing.
    Regex(Option<Regex>),
}

impl SubdictMatch {
    pub fn new(text: &str, delimiter: &str, style: Style) -> Self {
        Self {
            text: text.to_owned(),
            lowered: text.to_lowercase(),
            delimiter: delimiter.to_owned(),
            style,
            matcher: OnceLock::new(),
            splits: OnceLock::new(),
            for_any_key: OnceLock::new(),
        }
    }

    /// The first step of the path, or `None` if there is no path, in which case nothing matches.
    pub fn root(&self) -> Option<&str> {
        self.text.split_once(&self.delimiter).map(|(root, _)| root)
    }

    /// The name and the glob as they are written, if the text is just `name:glob`.
    pub fn written(&self) -> Option<(&str, &str)> {
        self.text
            .split_once(&self.delimiter)
            .filter(|(_, value)| self.style == Style::Glob && !value.contains(&self.delimiter))
    }

    /// For a plain `name:value`, the name and the value in lower case.
    pub fn literal(&self) -> Option<(&str, &str)> {
        match self.splits() {
            [Split { path, value }] if self.style == Style::Glob && !has_wildcards(&self.text) => {
                Some((path.first()?, &value.lowered))
            }
            _ => None,
        }
    }

    pub fn test(&self, data: &Map) -> Verdict {
        any(self.splits().iter().map(|Split { path, value }| {
            if path == &["*"] {
                return if data.is_empty() { Verdict::No } else { value.test_dictionary(data) };
            }
            path::traverse(data, path).map_or(Verdict::No, |found| value.test_found(found))
        }))
    }

    /// Tests what a path has led to.
    fn test_found(&self, found: &Value) -> Verdict {
        match &found.exposed().kind {
            Kind::Map(map) if map.is_empty() => Verdict::No,
            Kind::Map(map) => self.test_dictionary(map),
            Kind::List(items) => any(items.iter().flat_map(|item| {
                let as_dictionary = item.as_map().map(|map| self.test_dictionary(map));
                as_dictionary.into_iter().chain([self.test_value(item)])
            })),
            _ => self.test_value(found),
        }
    }

    fn splits(&self) -> &[Split] {
        self.splits.get_or_init(|| {
            let steps: Vec<&str> = self.text.split(&self.delimiter).collect();
            let splits = (1..steps.len()).rev().map(|count| {
                let (path, rest) = steps.split_at(count);
                let value =
                    if path == ["*"] { self.text.clone() } else { rest.join(&self.delimiter) };
                let path = path.iter().map(|step| (*step).to_owned()).collect();
                Split { path, value: Self::new(&value, ":", self.style) }
            });
            splits.collect()
        })
    }

    /// Salt's `_dict_match`: the pattern may fit a key, be a path further down, or after `*:` fit
    /// any value.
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
