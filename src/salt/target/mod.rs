//! Targets: which minions a line of a top file, or a pattern, means.

mod compound;
mod nodegroups;
mod requirements;
mod subdict;

use std::net::IpAddr;
use std::sync::{Arc, OnceLock};

pub use compound::words;
use ipnet::IpNet;
pub use nodegroups::Nodegroups;
pub use requirements::Requirement;
use subdict::{Style, SubdictMatch};

use super::doubt::Doubt;
use super::minions::Minion;
use crate::fleet::PatternError;
use crate::format::glob::{Glob, has_wildcards};
use crate::format::regex::{self, Regex};
use crate::value::{Map, Text, Value};

/// A parsed target.
pub enum Target {
    Nobody,
    /// A glob on the id, as it is written and compiled.
    Glob(Text, Glob),
    Regex(IdRegex),
    List(Vec<Text>),
    Network(IpNet),
    Grain(SubdictMatch),
    Pillar(SubdictMatch),
    Not(Box<Target>),
    All(Vec<Target>),
    Any(Vec<Target>),
}

/// A regular expression on the id. It is compiled when it is first needed, since a top file may
/// hold thousands and a minion meet few.
pub struct IdRegex {
    pattern: Text,
    compiled: OnceLock<Result<Regex, String>>,
}

/// Whether a target matches a minion.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Yes,
    No,
    /// It cannot be told here.
    Undecided(Doubt),
    /// Salt stops with an error here.
    Broken(String),
}

/// What a target is tested against.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    /// The id to test. It is the minion's, except where a template's `match` function is given
    /// another.
    pub id: &'a str,
    pub minion: &'a Minion,
    pub pillar: &'a Arc<Map>,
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
    /// Parses a pattern that the user has typed, and refuses a term that makes no sense.
    pub fn compound(pattern: &str, nodegroups: &Nodegroups) -> Result<Self, PatternError> {
        compound::parse(pattern, nodegroups, compound::BadTerms::Refused)
    }

    /// Reads `text` as the named matcher does, or returns `None` if there is no such matcher. A
    /// malformed target matches nobody.
    pub fn of_matcher(
        matcher: &str,
        text: &str,
        delimiter: &str,
        nodegroups: &Nodegroups,
    ) -> Option<Self> {
        let lenient = |text: &str| {
            compound::parse(text, nodegroups, compound::BadTerms::MatchNobody)
                .unwrap_or(Self::Nobody)
        };
        Some(match matcher {
            "compound" | "compound_pillar_exact" => lenient(text),
            "nodegroup" if nodegroups.contains(text) => lenient(&nodegroups.expand(text).join(" ")),
            "nodegroup" | "data" | "range" => Self::Nobody,
            "glob" => Self::Glob(text.into(), Glob::new(text)),
            "pcre" => Self::Regex(IdRegex { pattern: text.into(), compiled: OnceLock::new() }),
            "list" => Self::List(text.split(',').map(Text::from).collect()),
            "ipcidr" => network(text).map_or(Self::Nobody, Self::Network),
            "grain" => Self::Grain(SubdictMatch::new(text, delimiter, Style::Glob)),
            "grain_pcre" => Self::Grain(SubdictMatch::new(text, delimiter, Style::Regex)),
            "pillar" => Self::Pillar(SubdictMatch::new(text, delimiter, Style::Glob)),
            "pillar_pcre" => Self::Pillar(SubdictMatch::new(text, delimiter, Style::Regex)),
            "pillar_exact" => Self::Pillar(SubdictMatch::new(text, delimiter, Style::Exact)),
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
                let name = address_grain(network);
                match minion.grains.get(name) {
                    Some(grain) => {
                        addresses(grain).any(|address| network.contains(&address)).into()
                    }
                    None => minion.verdict_without(name),
                }
            }
            Self::Grain(subdict) => match (subdict.test(&minion.grains), subdict.root()) {
                (Verdict::No, Some(root)) if !minion.grains.contains_key(root) => {
                    minion.verdict_without(root)
                }
                (verdict, _) => verdict,
            },
            Self::Pillar(subdict) => subdict.test(pillar),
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

    /// The simple tests that the target is made of.
    pub fn tests(&self) -> Vec<&Self> {
        match self {
            Self::Not(inner) => inner.tests(),
            Self::All(parts) | Self::Any(parts) => parts.iter().flat_map(Self::tests).collect(),
            simple => vec![simple],
        }
    }

    /// The ids that the target spells out.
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

    /// The names of the grains that the target looks at.
    pub fn grains(&self) -> Vec<&str> {
        let names = self.tests().into_iter().filter_map(|test| match test {
            Self::Grain(subdict) => subdict.root(),
            Self::Network(network) => Some(address_grain(network)),
            _ => None,
        });
        names.collect()
    }

    /// The plain values that the target tests a grain for.
    pub fn grain_values(&self, grain: &str) -> Vec<&str> {
        let tests = self.tests().into_iter().filter_map(|test| {
            if let Self::Grain(subdict) = test { subdict.written() } else { None }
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
}

impl IdRegex {
    pub fn written(&self) -> &str {
        &self.pattern
    }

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
    /// Combines verdicts as `or` does if `decisive` is yes, and as `and` does if it is no. An
    /// undecided verdict counts only where none is decisive.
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

/// Parses an address, or a network as Python's `ip_network` takes it: without host bits.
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

/// The grain that lists a minion's addresses of this network's family.
fn address_grain(network: &IpNet) -> &'static str {
    if network.addr().is_ipv4() { "ipv4" } else { "ipv6" }
}

fn addresses(grain: &Value) -> impl Iterator<Item = IpAddr> {
    grain
        .as_list()
        .unwrap_or(std::slice::from_ref(grain))
        .iter()
        .filter_map(|item| item.as_str()?.parse().ok())
}
