//! Host patterns: `web:&prod:!staging`, `~db\d+`, `web[0:2]`.

use std::ops::Range;

use super::address::{self, is_number};
use super::{GroupId, Inventory, LOCALHOST};
use crate::ansible::config::{Config, Version};
use crate::fleet::{NodeId, PatternError, Selection, Term};
use crate::format::glob::{self, Glob};
use crate::format::regex;

/// Whether a group's or a host's name fits a term.
type NameTest<'a> = Box<dyn Fn(&str) -> Result<bool> + 'a>;

type Result<T> = std::result::Result<T, PatternError>;

/// One term, and the byte of the pattern at which it starts.
#[derive(Clone, Copy)]
pub struct PatternTerm<'a> {
    pub text: &'a str,
    pub at: usize,
}

/// What a term does. Ansible applies the terms in this order, wherever they stand in the pattern.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Operator {
    Union,
    Intersect,
    Exclude,
}

enum Subscript {
    One(i64),
    /// From one position to another, which is included.
    Span(usize, usize),
}

/// Splits a pattern at commas. One without commas is split at colons and spaces outside brackets,
/// unless it is a single address. This follows Ansible's `split_host_pattern`.
pub fn split(pattern: &str, version: Version) -> Vec<PatternTerm<'_>> {
    let is_address = address::parse(pattern).is_some()
        || (version < Version::DATA_TAGGING && address::starts_like_ipv6(pattern));
    let pieces: Vec<&str> = if pattern.contains(',') || is_address {
        pattern.split(',').collect()
    } else {
        split_outside_brackets(pattern)
    };
    let terms = pieces.into_iter().map(str::trim).filter(|text| !text.is_empty());
    // Each term is a slice of the pattern, so its address gives its position.
    let offset = |text: &str| text.as_ptr().addr() - pattern.as_ptr().addr();
    terms.map(|text| PatternTerm { text, at: offset(text) }).collect()
}

fn split_outside_brackets(pattern: &str) -> Vec<&str> {
    let last_close = pattern.rfind(']');
    let mut pieces = Vec::new();
    let mut start = 0;
    let mut in_brackets = false;
    for (at, letter) in pattern.char_indices() {
        if in_brackets {
            in_brackets = letter != ']';
        } else if letter == '[' && Some(at) < last_close {
            in_brackets = true;
        } else if letter.is_whitespace() || matches!(letter, ':' | '[' | ']') {
            pieces.push(&pattern[start..at]);
            start = at + letter.len_utf8();
        }
    }
    pieces.push(&pattern[start..]);
    pieces
}

/// Like `select`, but fails at a term that matches nothing if `host_pattern_mismatch` says so.
pub fn select_as_configured(
    inventory: &Inventory,
    terms: &[PatternTerm],
    config: &Config,
) -> Result<Selection> {
    let selection = select(inventory, terms)?;
    if config.inventory.mismatch_is_error
        && let Some(term) = selection.terms.iter().find(|term| term.matches_nothing)
    {
        let message =
            format!("{} matches nothing, and host_pattern_mismatch makes that an error", term.text);
        return Err(PatternError { message, at: term.name.start });
    }
    Ok(selection)
}

/// Finds the hosts that the terms select, as Ansible's `_evaluate_patterns` does.
pub fn select(inventory: &Inventory, terms: &[PatternTerm]) -> Result<Selection> {
    let mut terms: Vec<_> = terms.iter().map(|term| (term.operator(inventory), *term)).collect();
    terms.sort_by_key(|(operator, _)| *operator);
    let mut selection = Selection::default();
    if terms.first().is_none_or(|(operator, _)| *operator != Operator::Union) {
        selection.nodes = inventory.members(GroupId::ALL);
    }
    let mut is_selected = vec![false; inventory.nodes().len()];
    let mut localhost = None;
    for (operator, term) in terms {
        let name = if operator == Operator::Union {
            term
        } else {
            PatternTerm { text: &term.text[1..], at: term.at + 1 }
        };
        let found = match inventory.listed_host(name.text) {
            Some(node) if operator == Operator::Union => Some(vec![node]),
            _ => name.hosts(inventory)?,
        };
        // The implicit localhost is one host, which keeps the name that it was first called by.
        let hosts = found.iter().flatten().map(|&node| {
            if inventory.is_implicit(node) { *localhost.get_or_insert(node) } else { node }
        });
        if operator == Operator::Union {
            for node in hosts {
                if !is_selected[node.index()] {
                    is_selected[node.index()] = true;
                    selection.nodes.push(node);
                }
            }
        } else {
            let mut is_named = vec![false; inventory.nodes().len()];
            for node in hosts {
                is_named[node.index()] = true;
            }
            let keeps_named = operator == Operator::Intersect;
            selection.nodes.retain(|node| is_named[node.index()] == keeps_named);
        }
        selection.terms.push(Term {
            text: term.text.to_owned(),
            name: name.span(),
            count: selection.nodes.len(),
            matches_nothing: found.is_none(),
        });
    }
    Ok(selection)
}

impl PatternTerm<'_> {
    fn operator(self, inventory: &Inventory) -> Operator {
        match self.text.as_bytes().first() {
            _ if inventory.listed_host(self.text).is_some() => Operator::Union,
            Some(b'&') => Operator::Intersect,
            Some(b'!') => Operator::Exclude,
            _ => Operator::Union,
        }
    }

    fn span(self) -> Range<usize> {
        self.at..self.at + self.text.len()
    }

    /// Returns the hosts that the term names, or `None` if it names no group and no host.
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
            let Some(implicit) = inventory.nodes().id(name).filter(|_| LOCALHOST.contains(&name))
            else {
                return Ok(None);
            };
            named.push(inventory.resolve_localhost(implicit));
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
                let index = if position < 0 { position + hosts.len() as i64 } else { position };
                if let Some(host) = usize::try_from(index).ok().and_then(|index| hosts.get(index)) {
                    return Ok(Some(vec![*host]));
                }
                let message = format!(
                    "{name} has no host at position {position}: it has {}, counted from 0",
                    hosts.len()
                );
                Err(PatternError { message, at: self.at + name.len() })
            }
        }
    }

    /// Returns the groups that `name` matches, and the hosts that it matches where Ansible looks at
    /// those too.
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
        let hosts = inventory.listed_hosts().map(|node| (node, inventory.host_name(node).as_str()));
        Ok((matching(groups, &test)?, matching(hosts, &test)?))
    }

    fn regex_error(self, cause: &str) -> PatternError {
        match missing_from_regex(self.text) {
            Some(what) => {
                PatternError { message: format!("waiting for {what}"), at: self.span().end }
            }
            None => {
                PatternError { message: format!("bad regular expression: {cause}"), at: self.at }
            }
        }
    }
}

fn matching<'a, T>(
    items: impl Iterator<Item = (T, &'a str)>,
    test: &dyn Fn(&str) -> Result<bool>,
) -> Result<Vec<T>> {
    let mut found = Vec::new();
    for (item, name) in items {
        if test(name)? {
            found.push(item);
        }
    }
    Ok(found)
}

/// Says what a regular expression that is cut short needs next.
fn missing_from_regex(expression: &str) -> Option<&'static str> {
    let mut open = 0;
    let mut in_set = false;
    let mut letters = expression.chars();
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

/// Splits `web[0:2]` into the name and the subscript. A regular expression has no subscript.
fn split_subscript(term: &str) -> (&str, Option<Subscript>) {
    if !term.starts_with('~')
        && let Some((name, inside)) = term.strip_suffix(']').and_then(|rest| rest.rsplit_once('['))
        && !name.is_empty()
        && let Some(subscript) = parse_subscript(inside)
    {
        return (name, Some(subscript));
    }
    (term, None)
}

fn parse_subscript(text: &str) -> Option<Subscript> {
    let position = |digits: &str| is_number(digits).then(|| digits.parse().unwrap_or(i64::MAX));
    Some(match text.split_once([':', '-']) {
        None => Subscript::One(position(text)?),
        Some(("", digits)) if text.starts_with('-') => Subscript::One(-position(digits)?),
        Some((first, "")) => Subscript::Span(position(first)? as usize, usize::MAX),
        Some((first, last)) => match (position(first)?, position(last)?) {
            // Ansible's `_apply_subscript` takes an end of 0 for no end.
            (first, 0) => Subscript::One(first),
            (first, last) => Subscript::Span(first as usize, last as usize),
        },
    })
}

/// Whether a `[` is never closed. Ansible reads past it, which is not what was meant.
pub fn has_unclosed_bracket(pattern: &str) -> bool {
    pattern.rfind('[') > pattern.rfind(']')
}

/// Returns a pattern for the group or host of this name, unless its letters would mean something
/// else.
pub fn naming(name: &str) -> Option<String> {
    let is_plain = !name.starts_with(['&', '!', '~']) && !name.contains([',', '*', '?', '[', ']']);
    is_plain.then(|| {
        if split(name, Version::LATEST).len() == 1 { name.to_owned() } else { format!("{name},") }
    })
}
