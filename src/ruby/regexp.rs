//! Ruby's regular expressions, each compiled once. `format::regex` translates their syntax.

use std::fmt;
use std::sync::{Arc, LazyLock, OnceLock};

use crate::diagnostic::{Diagnostic, Result};
use crate::format::regex::{self, Regex};
use crate::project::Memo;
use crate::value::Text;

/// `find_all` gives up beyond this many matches.
const MAX_MATCHES: usize = 1_000_000;

/// Ruby's `Regexp`. It compiles on first use, since most of those in a Puppet module are never
/// tried. Two are equal if their sources are.
#[derive(Debug)]
pub struct Regexp {
    pub source: Text,
    compiled: OnceLock<std::result::Result<Regex, String>>,
}

/// One match of a `Regexp`.
pub struct Match {
    /// The bytes of the text that matched.
    pub range: std::ops::Range<usize>,
    /// The whole match, followed by each group. A group that took no part is `None`.
    pub groups: Vec<Option<Text>>,
}

/// Compiles a pattern that has no `Regexp` to live in, such as a key of `lookup_options`. The
/// result is kept until the program ends. Without that, `vars --all --json` on 10,000 Hiera nodes
/// takes 2.2 times as long.
pub fn cached_regex(pattern: &str) -> std::result::Result<Arc<Regex>, String> {
    type Compiled = std::result::Result<Arc<Regex>, String>;
    static COMPILED: LazyLock<Memo<String, Compiled>> = LazyLock::new(Memo::default);
    COMPILED.get_or_make(pattern, || regex::ruby(pattern).map(Arc::new))
}

impl Regexp {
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
        let Some(captures) = captures else { return Ok(None) };
        let group = |index| captures.get(index).map(|group| group.as_str().into());
        let groups = self.groups().map(|(index, _)| group(index)).collect();
        Ok(captures.get(0).map(|whole| Match { range: whole.range(), groups }))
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
                let cause = format!("it matches more than {MAX_MATCHES} times");
                return Err(self.failure(cause).cannot_know());
            }
        }
        Ok(matches)
    }

    /// The number of the group with this name.
    pub fn group_named(&self, name: &str) -> Option<usize> {
        self.groups().position(|(_, known)| known == Some(name))
    }

    /// The number and name of the whole match and of each group that captures. In Ruby, a group
    /// without a name does not capture if another group has a name.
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

impl PartialEq for Regexp {
    fn eq(&self, other: &Self) -> bool {
        self.source == other.source
    }
}

/// `Regexp#inspect`: the source between slashes.
impl fmt::Display for Regexp {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            out,
            "/{}/",
            self.source.replace("\\/", "/").replace('/', "\\/").replace('\n', "\\n")
        )
    }
}
