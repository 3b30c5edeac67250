//! Regular expressions. Most of those in a module are never tried, so each compiles on first use.

use std::fmt;
use std::sync::OnceLock;

use crate::diagnostic::{Diagnostic, Result};
use crate::format::regex::{self, Regex};
use crate::value::Text;

const MAX_MATCHES: usize = 1_000_000;

#[derive(Debug)]
pub struct Pattern {
    pub source: Text,
    compiled: OnceLock<std::result::Result<Regex, String>>,
}

/// One match: where it lies, and the whole of it followed by each group.
pub struct Match {
    pub range: std::ops::Range<usize>,
    pub groups: Vec<Option<Text>>,
}

impl Pattern {
    pub fn new(source: impl Into<Text>) -> Self {
        Self { source: source.into(), compiled: OnceLock::new() }
    }

    pub fn is_match(&self, text: &str) -> Result<bool> {
        self.regex()?.is_match(text).map_err(|error| self.failure(error).cannot_know())
    }

    /// The first match that starts at or after the byte `from`.
    pub fn find(&self, text: &str, from: usize) -> Result<Option<Match>> {
        let captures = self
            .regex()?
            .captures_from_pos(text, from)
            .map_err(|error| self.failure(error).cannot_know())?;
        Ok(captures.and_then(|captures| {
            let groups = self
                .groups()
                .map(|(index, _)| captures.get(index).map(|it| it.as_str().into()))
                .collect();
            Some(Match { range: captures.get(0)?.range(), groups })
        }))
    }

    /// Every match, as Ruby's `scan` finds them: an empty one may follow another directly.
    pub fn find_all(&self, text: &str) -> Result<Vec<Match>> {
        let mut matches = Vec::new();
        let mut from = 0;
        while from <= text.len()
            && let Some(found) = self.find(text, from)?
        {
            from = found.range.end;
            if found.range.is_empty() {
                from += text[from..].chars().next().map_or(1, char::len_utf8);
            }
            matches.push(found);
            if matches.len() > MAX_MATCHES {
                return Err(self
                    .failure(format!("it matches more than {MAX_MATCHES} times"))
                    .cannot_know());
            }
        }
        Ok(matches)
    }

    /// The number of the group with this name.
    pub fn group_named(&self, name: &str) -> Option<usize> {
        self.groups().position(|(_, known)| known == Some(name))
    }

    /// The whole match and the groups that capture. Where one has a name, Ruby's others do not.
    fn groups(&self) -> impl Iterator<Item = (usize, Option<&str>)> {
        let all = || self.regex().into_iter().flat_map(Regex::capture_names).enumerate();
        let has_names = all().any(|(_, name)| name.is_some());
        all().filter(move |(index, name)| *index == 0 || name.is_some() == has_names)
    }

    fn regex(&self) -> Result<&Regex> {
        self.compiled
            .get_or_init(|| regex::ruby(&self.source))
            .as_ref()
            .map_err(|cause| self.failure(cause))
    }

    fn failure(&self, cause: impl fmt::Display) -> Diagnostic {
        Diagnostic::new(format!("the regular expression {self} cannot be used: {cause}"))
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.source == other.source
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            out,
            "/{}/",
            self.source.replace("\\/", "/").replace('/', "\\/").replace('\n', "\\n")
        )
    }
}
