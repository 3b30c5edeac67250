//! Host patterns: `web:&prod:!staging`, `~db\d+`, `web[0:2]`.

use std::ops::Range;

use super::config::Version;
use super::inventory::address::{self, is_number};
use super::inventory::{GroupId, Inventory, LOCALHOST};
use crate::fleet::{NodeId, PatternError, Selection, Term};
use crate::format::glob::{self, Glob};
use crate::format::regex;

/// Whether a group's or a host's name fits a term.
type NameTest<'a> = Box<dyn Fn(&str) -> Result<bool> + 'a>;

type Result<T> = std::result::Result<T, PatternError>;

/// One term, and the byte of the pattern at which it starts.
#[derive(Clone, Copy)]
pub struct Written<'a> {
    pub text: &'a str,
    pub at: usize,
}

/// In the order in which Ansible applies them, wherever they stand.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Operator {
    Join,
    Intersect,
    Exclude,
}

enum Subscript {
    One(i64),
    /// From one position to another, which is included.
    Span(usize, usize),
}

/// Splits at commas; without any, and unless it is one address, at colons and spaces outside brackets.
pub fn split(pattern: &str, version: Version) -> Vec<Written<'_>> {
    let is_address = address::parse(pattern).is_some()
        || (version < Version::DATA_TAGGING && address::starts_like_ipv6(pattern));
    let pieces: Vec<&str> = if pattern.contains(',') || is_address {
        pattern.split(',').collect()
    } else {
        let last_close = pattern.rfind(']');
        let (mut at, mut in_brackets) = (0, false);
        let is_separator = |letter: char| {
            let was_inside = in_brackets;
            in_brackets =
                if was_inside { letter != ']' } else { letter == '[' && Some(at) < last_close };
            at += letter.len_utf8();
            !was_inside
                && !in_brackets
                && (letter.is_whitespace() || matches!(letter, ':' | '[' | ']'))
        };
        pattern.split(is_separator).collect()
    };
    let terms = pieces.into_iter().map(str::trim).filter(|text| !text.is_empty());
    terms.map(|text| Written { text, at: text.as_ptr().addr() - pattern.as_ptr().addr() }).collect()
}

pub fn select(inventory: &Inventory, terms: &[Written]) -> Result<Selection> {
    let mut terms: Vec<_> = terms.iter().map(|term| (term.operator(inventory), *term)).collect();
    terms.sort_by_key(|(operator, _)| *operator);
    let mut selection = Selection::default();
    if terms.first().is_none_or(|(operator, _)| *operator != Operator::Join) {
        selection.nodes = inventory.members(GroupId::ALL);
    }
    let (mut is_joined, mut localhost) = (vec![false; inventory.nodes.len()], None);
    for (operator, term) in terms {
        let name = if operator == Operator::Join {
            term
        } else {
            Written { text: &term.text[1..], at: term.at + 1 }
        };
        let exact = inventory.listed_host(name.text).filter(|_| operator == Operator::Join);
        let found = exact.map_or_else(|| name.hosts(inventory), |node| Ok(Some(vec![node])))?;
        // The implicit localhost is one host, which keeps the name that it was first called by.
        let hosts = found.iter().flatten().map(|&node| {
            if inventory.is_implicit(node) { *localhost.get_or_insert(node) } else { node }
        });
        if operator == Operator::Join {
            selection.nodes.extend(
                hosts.filter(|node| !std::mem::replace(&mut is_joined[node.index()], true)),
            );
        } else {
            let mut is_named = vec![false; inventory.nodes.len()];
            hosts.for_each(|node| is_named[node.index()] = true);
            selection
                .nodes
                .retain(|node| is_named[node.index()] == (operator == Operator::Intersect));
        }
        let (text, count) = (term.text.to_owned(), selection.nodes.len());
        selection.terms.push(Term {
            text,
            name: name.span(),
            count,
            matches_nothing: found.is_none(),
        });
    }
    Ok(selection)
}

impl Written<'_> {
    fn operator(self, inventory: &Inventory) -> Operator {
        match self.text.as_bytes().first() {
            _ if inventory.listed_host(self.text).is_some() => Operator::Join,
            Some(b'&') => Operator::Intersect,
            Some(b'!') => Operator::Exclude,
            _ => Operator::Join,
        }
    }

    fn span(self) -> Range<usize> {
        self.at..self.at + self.text.len()
    }

    /// `None` if the term names no group and no host.
    fn hosts(self, inventory: &Inventory) -> Result<Option<Vec<NodeId>>> {
        if self.text.is_empty() {
            return Err(PatternError {
                message: "waiting for a group or host".into(),
                at: self.at,
            });
        }
        let (name, subscript) = split_subscript(self.text);
        let (groups, mut named) = self.matches(name, inventory)?;
        if groups.is_empty() && named.is_empty() {
            let Some(implicit) = inventory.nodes.id(name).filter(|_| LOCALHOST.contains(&name))
            else {
                return Ok(None);
            };
            named.push(inventory.actual(implicit));
        }
        // Positions count a host once for each group that matched.
        let mut hosts = match subscript {
            Some(_) => groups.iter().flat_map(|group| inventory.members(*group)).collect(),
            None => inventory.members_of_any(&groups),
        };
        hosts.extend(named);
        match subscript.filter(|_| !hosts.is_empty()) {
            None => Ok(Some(hosts)),
            Some(Subscript::Span(first, last)) => {
                Ok(Some(hosts.into_iter().take(last.saturating_add(1)).skip(first).collect()))
            }
            Some(Subscript::One(position)) => {
                let index = usize::try_from(if position < 0 {
                    position + hosts.len() as i64
                } else {
                    position
                });
                let host =
                    index.ok().and_then(|index| hosts.get(index)).ok_or_else(|| PatternError {
                        message: format!(
                            "{name} has no host at position {position}: it has {}, counted from 0",
                            hosts.len()
                        ),
                        at: self.at + name.len(),
                    })?;
                Ok(Some(vec![*host]))
            }
        }
    }

    /// The groups that `name` matches, and the hosts, where Ansible looks at those too.
    fn matches(self, name: &str, inventory: &Inventory) -> Result<(Vec<GroupId>, Vec<NodeId>)> {
        let test: NameTest<'_> = if let Some(expression) = name.strip_prefix('~') {
            let regex =
                regex::python_at_start(expression).map_err(|cause| self.regex_error(&cause))?;
            Box::new(move |text| {
                regex.is_match(text).map_err(|cause| self.regex_error(&cause.to_string()))
            })
        } else if glob::has_wildcards(name) {
            let glob = Glob::new(name);
            Box::new(move |text| Ok(glob.matches(text)))
        } else {
            let group = inventory.group_id(name);
            let host =
                inventory.listed_host(name).filter(|_| group.is_none() || name.contains('.'));
            return Ok((group.into_iter().collect(), host.into_iter().collect()));
        };
        let groups = inventory.groups().map(|(id, group)| (id, group.name.as_str()));
        let hosts =
            inventory.listed_hosts().map(|node| (node, inventory.nodes.name(node).as_str()));
        Ok((passing(groups, &test)?, passing(hosts, &test)?))
    }

    fn regex_error(self, cause: &str) -> PatternError {
        match awaited(self.text) {
            Some(what) => {
                PatternError { message: format!("waiting for {what}"), at: self.span().end }
            }
            None => {
                PatternError { message: format!("bad regular expression: {cause}"), at: self.at }
            }
        }
    }
}

fn passing<'a, T>(
    items: impl Iterator<Item = (T, &'a str)>,
    test: &dyn Fn(&str) -> Result<bool>,
) -> Result<Vec<T>> {
    items
        .filter_map(|(item, name)| test(name).map(|passes| passes.then_some(item)).transpose())
        .collect()
}

/// What a regular expression that is cut short needs next.
fn awaited(expression: &str) -> Option<&'static str> {
    let (mut open, mut in_set, mut letters) = (0, false, expression.chars());
    while let Some(letter) = letters.next() {
        match (letter, in_set) {
            ('\\', _) if letters.next().is_none() => return Some("a letter after \\"),
            ('[', _) | (']', true) => in_set = letter == '[',
            ('(', false) => open += 1,
            (')', false) => open -= 1,
            _ => {}
        }
    }
    if in_set { Some("]") } else { (open > 0).then_some(")") }
}

fn split_subscript(term: &str) -> (&str, Option<Subscript>) {
    let split = || {
        let (name, inside) =
            term.strip_suffix(']')?.rsplit_once('[').filter(|(name, _)| !name.is_empty())?;
        let position = |digits: &str| is_number(digits).then(|| digits.parse().unwrap_or(i64::MAX));
        let subscript = match inside.split_once([':', '-']) {
            None => Subscript::One(position(inside)?),
            Some(("", digits)) if inside.starts_with('-') => Subscript::One(-position(digits)?),
            Some((first, "")) => Subscript::Span(position(first)? as usize, usize::MAX),
            Some((first, last)) => match (position(first)?, position(last)?) {
                (first, 0) => Subscript::One(first),
                (first, last) => Subscript::Span(first as usize, last as usize),
            },
        };
        Some((name, Some(subscript)))
    };
    split().filter(|_| !term.starts_with('~')).unwrap_or((term, None))
}

/// Ansible reads past a `[` that is never closed, which is not what was meant.
pub fn has_unclosed_bracket(pattern: &str) -> bool {
    pattern.rfind('[') > pattern.rfind(']')
}

/// A pattern for the group or host of this name, unless its letters would mean something else.
pub fn naming(name: &str) -> Option<String> {
    let is_plain = !name.starts_with(['&', '!', '~']) && !name.contains([',', '*', '?', '[', ']']);
    is_plain.then(|| {
        if split(name, Version::LATEST).len() == 1 { name.to_owned() } else { format!("{name},") }
    })
}
