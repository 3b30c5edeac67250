//! "Did you mean" and completion. A fuzzy match is only ever a suggestion, never a target.

use std::cmp::Reverse;

use fuzzy_matcher::FuzzyMatcher;
use fuzzy_matcher::skim::SkimMatcherV2;

/// The name that was most likely meant: one that is a few slips away, or else one that holds the
/// typed letters in order.
pub fn nearest<'a>(wrong: &str, names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let names: Vec<&str> = names.into_iter().filter(|name| *name != wrong).collect();
    let wrong_folded = wrong.to_lowercase();
    let allowed = (wrong.chars().count() / 3).clamp(1, 3);
    let close = names
        .iter()
        .filter(|name| name.len().abs_diff(wrong.len()) <= allowed)
        .map(|name| (edits(&wrong_folded, &name.to_lowercase()), *name))
        .filter(|(edits, _)| *edits <= allowed)
        .min_by_key(|(edits, _)| *edits);
    match close {
        Some((_, name)) => Some(name),
        // A single letter is in too many names to point to one.
        None if wrong.len() > 1 => ranked(wrong, names).first().copied(),
        None => None,
    }
}

/// The names that hold the letters of `typed` in order, best first.
pub fn ranked<'a>(typed: &str, names: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    let matcher = SkimMatcherV2::default().smart_case();
    let mut scored: Vec<_> = names
        .into_iter()
        .filter_map(|name| Some((matcher.fuzzy_match(name, typed)?, name)))
        .collect();
    scored.sort_by_key(|(score, name)| (!name.starts_with(typed), Reverse(*score), name.len()));
    scored.into_iter().map(|(_, name)| name).collect()
}

/// Whether two names are so close that a finding may offer one for the other.
pub fn is_slip(a: &str, b: &str) -> bool {
    let allowed = if a.len() < 8 { 1 } else { 2 };
    a.len().abs_diff(b.len()) <= allowed && edits(a, b) <= allowed
}

/// How many insertions, deletions, replacements and swaps of neighbours turn `a` into `b`.
pub fn edits(a: &str, b: &str) -> usize {
    strsim::osa_distance(a, b)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slips_come_before_fuzzy_matches() {
        let names = ["canary", "web", "webservers_backend", "db"];
        assert_eq!(nearest("wbe", names), Some("web"));
        assert_eq!(nearest("canry", names), Some("canary"));
        assert_eq!(nearest("backend", names), Some("webservers_backend"));
        assert_eq!(nearest("zzz", names), None);
    }
}
