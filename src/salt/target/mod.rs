//! Targets: which minions a line of a top file, or a pattern, means.

mod compound;
mod nested;
mod nodegroups;

use std::net::IpAddr;
use std::sync::{Arc, OnceLock};

pub use compound::words;
use ipnet::IpNet;
use nested::{Nested, Style};
pub use nodegroups::Nodegroups;

use super::doubt::Doubt;
use super::minions::Minion;
use crate::fleet::PatternError;
use crate::format::glob::{Glob, has_wildcards};
use crate::format::regex::{self, Regex};
use crate::value::{Map, Text, Value};

pub enum Target {
    Nobody,
    Glob(Text, Glob),
    Regex(IdRegex),
    List(Vec<Text>),
    Network(IpNet),
    Grain(Nested),
    Pillar(Nested),
    Not(Box<Target>),
    All(Vec<Target>),
    Any(Vec<Target>),
}

/// Compiled when first needed: a top file may hold thousands, and a minion meet few.
pub struct IdRegex {
    pattern: Text,
    compiled: OnceLock<Result<Regex, String>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Yes,
    No,
    /// Nobody can tell.
    Undecided(Doubt),
    /// Salt stops with an error here.
    Broken(String),
}

/// What a target is tested against.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    /// As a rule the minion's.
    pub id: &'a str,
    pub minion: &'a Minion,
    pub pillar: &'a Arc<Map>,
}

/// What must hold for a target to match. An index by these spares testing most targets.
pub enum Clue<'a> {
    IdStartsWith(&'a str),
    IdEndsWith(&'a str),
    /// The grain, or one of its items, is this in lower case.
    Grain(&'a str, &'a str),
}

/// The values of `match:` in a top file.
pub const MATCHERS: &[&str] = &[
    "compound",
    "glob",
    "pcre",
    "list",
    "grain",
    "grain_pcre",
    "pillar",
    "pillar_pcre",
    "ipcidr",
    "nodegroup",
];

impl Target {
    /// A compound expression.
    pub fn compound(pattern: &str, nodegroups: &Nodegroups) -> Result<Self, PatternError> {
        compound::parse(pattern, nodegroups, compound::Slips::Refused)
    }

    /// `text` as the named matcher reads it; `None` if there is no such matcher. What is malformed
    /// matches nobody.
    pub fn of_matcher(
        matcher: &str,
        text: &str,
        delimiter: &str,
        nodegroups: &Nodegroups,
    ) -> Option<Self> {
        let lenient = |text: &str| {
            compound::parse(text, nodegroups, compound::Slips::MatchNobody).unwrap_or(Self::Nobody)
        };
        Some(match matcher {
            "compound" | "compound_pillar_exact" => lenient(text),
            "nodegroup" if nodegroups.contains(text) => lenient(&nodegroups.expand(text).join(" ")),
            "nodegroup" | "data" | "range" => Self::Nobody,
            "glob" => Self::Glob(text.into(), Glob::new(text)),
            "pcre" => Self::Regex(IdRegex { pattern: text.into(), compiled: OnceLock::new() }),
            "list" => Self::List(text.split(',').map(Text::from).collect()),
            "ipcidr" => network(text).map_or(Self::Nobody, Self::Network),
            "grain" => Self::Grain(Nested::new(text, delimiter, Style::Glob)),
            "grain_pcre" => Self::Grain(Nested::new(text, delimiter, Style::Regex)),
            "pillar" => Self::Pillar(Nested::new(text, delimiter, Style::Glob)),
            "pillar_pcre" => Self::Pillar(Nested::new(text, delimiter, Style::Regex)),
            "pillar_exact" => Self::Pillar(Nested::new(text, delimiter, Style::Exact)),
            _ => return None,
        })
    }

    pub fn test(&self, subject: Subject) -> Verdict {
        let Subject { id, minion, pillar } = subject;
        match self {
            Self::Nobody => Verdict::No,
            Self::Glob(_, glob) => glob.matches(id).into(),
            Self::List(ids) => ids.iter().any(|listed| listed == id).into(),
            Self::Regex(regex) => regex.test(id),
            Self::Network(network) => {
                let name = if network.addr().is_ipv4() { "ipv4" } else { "ipv6" };
                match minion.grains.get(name) {
                    Some(grain) => {
                        addresses(grain).any(|address| network.contains(&address)).into()
                    }
                    None => minion.lacking(name),
                }
            }
            Self::Grain(nested) => match nested.test(&minion.grains) {
                Verdict::No
                    if nested.root().is_some_and(|root| !minion.grains.contains_key(root)) =>
                {
                    minion.lacking(nested.root().unwrap_or_default())
                }
                verdict => verdict,
            },
            Self::Pillar(nested) => nested.test(pillar),
            Self::Not(inner) => match inner.test(subject) {
                Verdict::Yes => Verdict::No,
                Verdict::No => Verdict::Yes,
                other => other,
            },
            Self::All(parts) => {
                Verdict::settled_by(Verdict::No, parts.iter().map(|part| part.test(subject)))
            }
            Self::Any(parts) => {
                Verdict::settled_by(Verdict::Yes, parts.iter().map(|part| part.test(subject)))
            }
        }
    }

    /// The simple tests that it is made of.
    pub fn tests(&self) -> Vec<&Self> {
        match self {
            Self::Not(inner) => inner.tests(),
            Self::All(parts) | Self::Any(parts) => parts.iter().flat_map(Self::tests).collect(),
            simple => vec![simple],
        }
    }

    /// The ids that it spells out.
    pub fn named_ids(&self) -> Vec<Text> {
        let ids = self.tests().into_iter().flat_map(|test| match test {
            Self::Glob(text, _) if !has_wildcards(text) => std::slice::from_ref(text),
            Self::List(ids) => ids,
            _ => &[],
        });
        ids.filter(|id| !id.is_empty() && !id.contains([':', '@', ' ', '(', ')', ',']))
            .cloned()
            .collect()
    }

    /// The grains that it looks at.
    pub fn grains(&self) -> Vec<&str> {
        let names = self.tests().into_iter().filter_map(|test| match test {
            Self::Grain(nested) => nested.root(),
            Self::Network(network) => Some(if network.addr().is_ipv4() { "ipv4" } else { "ipv6" }),
            _ => None,
        });
        names.collect()
    }

    /// The plain values that it tests a grain for.
    pub fn grain_values(&self, grain: &str) -> Vec<&str> {
        let tests = self.tests().into_iter().filter_map(|test| {
            if let Self::Grain(nested) = test { nested.written() } else { None }
        });
        tests
            .filter(|(name, value)| *name == grain && !has_wildcards(value))
            .map(|(_, value)| value)
            .collect()
    }

    pub fn reads_id(&self) -> bool {
        self.tests()
            .iter()
            .any(|test| matches!(test, Self::Glob(..) | Self::Regex(_) | Self::List(_)))
    }

    /// Whether one of its tests could hold for an id that ends like this.
    pub fn may_match_id_ending(&self, ending: &str) -> bool {
        self.tests().iter().any(|test| match test {
            Self::Glob(text, _) => {
                let end = text.rsplit(['*', '?', '[', ']']).next().unwrap_or_default();
                end.ends_with(ending) || has_wildcards(text) && ending.ends_with(end)
            }
            Self::List(ids) => ids.iter().any(|id| id.ends_with(ending)),
            Self::Regex(_) => true,
            _ => false,
        })
    }

    pub fn reads_pillar(&self) -> bool {
        self.tests().iter().any(|test| matches!(test, Self::Pillar(_)))
    }

    /// Clues of which at least one holds for each minion that is not ruled out; `None` if there are none.
    pub fn clues(&self) -> Option<Vec<Clue<'_>>> {
        match self {
            Self::Nobody => Some(Vec::new()),
            Self::Glob(text, _) => {
                let (start, end) = (
                    text.split(['*', '?', '[']).next()?,
                    text.rsplit(['*', '?', '[', ']']).next()?,
                );
                Some(vec![if start.is_empty() && !end.is_empty() {
                    Clue::IdEndsWith(end)
                } else {
                    Clue::IdStartsWith(start)
                }])
            }
            Self::Regex(regex) => Some(vec![Clue::IdStartsWith(regex.literal_start())]),
            Self::List(ids) => Some(ids.iter().map(|id| Clue::IdStartsWith(id)).collect()),
            Self::Grain(nested) => {
                nested.literal().map(|(grain, value)| vec![Clue::Grain(grain, value)])
            }
            Self::All(parts) => {
                let is_telling = |clues: &Vec<Clue>| {
                    !clues.iter().any(|clue| matches!(clue, Clue::IdStartsWith("")))
                };
                parts.iter().filter_map(Self::clues).find(is_telling)
            }
            Self::Any(parts) => Some(
                parts
                    .iter()
                    .map(Self::clues)
                    .collect::<Option<Vec<_>>>()?
                    .into_iter()
                    .flatten()
                    .collect(),
            ),
            Self::Network(_) | Self::Pillar(_) | Self::Not(_) => None,
        }
    }
}

impl IdRegex {
    fn compiled(&self) -> Result<&Regex, String> {
        let compiled = self.compiled.get_or_init(|| regex::python_at_start(&self.pattern));
        compiled
            .as_ref()
            .map_err(|cause| format!("{} is no regular expression: {cause}", self.pattern))
    }

    fn test(&self, id: &str) -> Verdict {
        match self.compiled().map(|regex| regex.is_match(id)) {
            Ok(Ok(found)) => found.into(),
            Ok(Err(_)) => too_much_backtracking(),
            Err(cause) => Verdict::Broken(cause),
        }
    }

    /// Letters that every match starts with. None if brackets could make the pattern malformed,
    /// which Salt trips over whatever the id.
    fn literal_start(&self) -> &str {
        let pattern = self.pattern.strip_prefix('^').unwrap_or(&self.pattern);
        let count = |bracket: char| pattern.matches(bracket).count();
        if pattern.contains('|') || count('(') != count(')') || count('[') != count(']') {
            return "";
        }
        let end =
            pattern.find(|letter: char| !letter.is_ascii_alphanumeric() && !"-_".contains(letter));
        match end {
            Some(end) if pattern[end..].starts_with(['*', '?', '{']) => {
                &pattern[..end.saturating_sub(1)]
            }
            Some(end) => &pattern[..end],
            None => pattern,
        }
    }
}

fn too_much_backtracking() -> Verdict {
    let reason = format!(
        "a regular expression takes more than the limit of {} steps",
        regex::MAX_BACKTRACKING
    );
    Verdict::Undecided(Doubt::Other(reason.into()))
}

impl From<bool> for Verdict {
    fn from(matches: bool) -> Self {
        if matches { Self::Yes } else { Self::No }
    }
}

impl Verdict {
    /// `decisive` if any verdict is; else what leaves the matter open; else the opposite.
    fn settled_by(decisive: Self, verdicts: impl IntoIterator<Item = Self>) -> Self {
        let mut result = Self::from(decisive == Self::No);
        for verdict in verdicts {
            match verdict {
                Self::Broken(_) => return verdict,
                _ if verdict == decisive => return verdict,
                Self::Undecided(_) if !matches!(result, Self::Undecided(_)) => result = verdict,
                _ => {}
            }
        }
        result
    }
}

/// An address, or a network as Python's `ip_network` takes it: without host bits.
pub fn network(text: &str) -> Option<IpNet> {
    let Some((address, size)) = text.split_once('/') else {
        return text.parse::<IpAddr>().ok().map(IpNet::from);
    };
    let address: IpAddr = address.parse().ok()?;
    let network = match size.parse::<IpAddr>() {
        Ok(mask) => IpNet::with_netmask(address, mask),
        Err(_) => IpNet::new(address, size.parse().ok()?),
    };
    network.ok().filter(|network| network.network() == address)
}

fn addresses(grain: &Value) -> impl Iterator<Item = IpAddr> {
    grain
        .as_list()
        .unwrap_or(std::slice::from_ref(grain))
        .iter()
        .filter_map(|item| item.as_str()?.parse().ok())
}
