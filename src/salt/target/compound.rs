//! Compound expressions (`salt.matchers.compound_match`): `web* and not G@stage:dev`.

use std::collections::VecDeque;
use std::ops::Range;

use super::{Nodegroups, Target, network};
use crate::fleet::PatternError;

/// How deep parentheses may nest.
const MAX_NESTING: usize = 100;

pub(super) const OPERATORS: [&str; 5] = ["and", "or", "not", "(", ")"];

/// What becomes of a term that makes no sense, such as `S@nonsense`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum BadTerms {
    Refused,
    MatchNobody,
}

/// The terms of a pattern, without its operators, each with its bytes.
pub fn words(pattern: &str) -> impl Iterator<Item = (Range<usize>, &str)> {
    split(pattern)
        .filter(|(_, word)| !OPERATORS.contains(word))
        .map(|(at, word)| (at..at + word.len(), word))
}

fn split(pattern: &str) -> impl Iterator<Item = (usize, &str)> {
    pattern
        .split_whitespace()
        .map(move |word| (word.as_ptr().addr() - pattern.as_ptr().addr(), word))
}

pub(super) fn parse(
    pattern: &str,
    nodegroups: &Nodegroups,
    bad_terms: BadTerms,
) -> Result<Target, PatternError> {
    let mut words: VecDeque<(usize, String)> = VecDeque::new();
    let mut unknown_group = None;
    for (at, word) in split(pattern) {
        let pasted = match engine(word) {
            Some(('N', _, name)) => {
                if !nodegroups.contains(name) {
                    unknown_group.get_or_insert((at, name));
                }
                nodegroups.expand(name)
            }
            _ => vec![word.to_owned()],
        };
        for word in pasted {
            // Salt reads `a not b` as `a and not b`.
            let is_term =
                |(_, last): &(usize, String)| !["and", "or", "("].contains(&last.as_str());
            if word == "not" && words.back().is_some_and(is_term) {
                words.push_back((at, "and".to_owned()));
            }
            words.push_back((at, word));
        }
    }
    // Salt gives up on a range, which needs a server of its own.
    if words.iter().any(|(_, word)| matches!(engine(word), Some(('R', ..)))) {
        return Ok(Target::Nobody);
    }
    let mut parser = Parser { words, end: pattern.len(), nodegroups, bad_terms };
    let parsed = parser.or_expression(0).and_then(|target| parser.finish().map(|()| target));
    // A nodegroup that does not exist expands to nothing, which is the likely cause of the error.
    parsed.map_err(|error| match unknown_group {
        Some((at, name)) => {
            let nearest = crate::suggest::nearest(name, nodegroups.names());
            let hint =
                nearest.map(|nearest| format!("; did you mean {nearest}?")).unwrap_or_default();
            PatternError { message: format!("there is no nodegroup {name}{hint}"), at }
        }
        None => error,
    })
}

/// Takes a term such as `G|@a|b` apart into the letter of its matcher, its delimiter and the rest.
fn engine(word: &str) -> Option<(char, &str, &str)> {
    let letter = word.chars().next().filter(|letter| "GPIJLNSERTM".contains(*letter))?;
    let rest = &word[1..];
    let with_delimiter =
        rest.chars().next().filter(|_| "GPIJ".contains(letter)).and_then(|delimiter| {
            let (delimiter, rest) = rest.split_at(delimiter.len_utf8());
            Some((delimiter, rest.strip_prefix('@').filter(|rest| !rest.is_empty())?))
        });
    let (delimiter, rest) = with_delimiter.or_else(|| Some((":", rest.strip_prefix('@')?)))?;
    (!rest.is_empty()).then_some((letter, delimiter, rest))
}

struct Parser<'a> {
    /// The words that are left, each with its offset in the pattern.
    words: VecDeque<(usize, String)>,
    /// The length of the pattern.
    end: usize,
    nodegroups: &'a Nodegroups,
    bad_terms: BadTerms,
}

impl Parser<'_> {
    fn or_expression(&mut self, depth: usize) -> Result<Target, PatternError> {
        let mut parts = vec![self.and_expression(depth)?];
        while self.take("or") {
            parts.push(self.and_expression(depth)?);
        }
        Ok(if parts.len() == 1 { parts.remove(0) } else { Target::Any(parts) })
    }

    fn and_expression(&mut self, depth: usize) -> Result<Target, PatternError> {
        let mut parts = Vec::new();
        while parts.is_empty() || self.take("and") {
            let is_negated = self.take("not");
            let term = self.term(depth)?;
            parts.push(if is_negated { Target::Not(Box::new(term)) } else { term });
        }
        Ok(if parts.len() == 1 { parts.remove(0) } else { Target::All(parts) })
    }

    fn term(&mut self, depth: usize) -> Result<Target, PatternError> {
        let Some((at, word)) = self.words.pop_front() else {
            return Err(self.unfinished("waiting for a term"));
        };
        match word.as_str() {
            "(" if depth >= MAX_NESTING => Err(malformed(
                at,
                format!("parentheses nest deeper than the limit of {MAX_NESTING}"),
            )),
            // Python reads `( )` as an empty tuple, which is false.
            "(" if self.take(")") => Ok(Target::Nobody),
            "(" => {
                let inner = self.or_expression(depth + 1)?;
                if self.take(")") {
                    return Ok(inner);
                }
                self.finish()?;
                Err(self.unfinished("waiting for ), with a space before it"))
            }
            "and" | "or" | ")" => Err(malformed(at, format!("expected a term, not {word}"))),
            _ => self.simple_term(at, &word),
        }
    }

    fn simple_term(&self, at: usize, word: &str) -> Result<Target, PatternError> {
        let (letter, delimiter, text) = engine(word).unwrap_or((' ', ":", word));
        let matcher = match letter {
            'G' => "grain",
            'P' => "grain_pcre",
            'I' => "pillar",
            'J' => "pillar_pcre",
            'L' | 'M' => "list",
            'S' => "ipcidr",
            'E' => "pcre",
            'T' | 'N' => return Ok(Target::Nobody),
            _ => "glob",
        };
        let target =
            Target::of_matcher(matcher, text, delimiter, self.nodegroups).unwrap_or(Target::Nobody);
        let flaw = match &target {
            _ if self.bad_terms == BadTerms::MatchNobody => None,
            Target::Regex(regex) => regex.compiled().err(),
            _ if letter == 'S' && network(text).is_none() => {
                Some(format!("{text} is no address or network"))
            }
            _ => None,
        };
        match flaw {
            Some(message) => Err(PatternError { message, at }),
            None => Ok(target),
        }
    }

    /// Fails if a word is left.
    fn finish(&self) -> Result<(), PatternError> {
        let Some((at, word)) = self.words.front() else { return Ok(()) };
        let is_last = at + word.len() == self.end;
        Err(match word.as_str() {
            ")" => malformed(*at, "this ) closes nothing".to_owned()),
            // The user may be in the middle of typing an operator.
            _ if is_last
                && ["and", "or", "not"].iter().any(|operator| operator.starts_with(word)) =>
            {
                PatternError { at: *at, ..self.unfinished("waiting for and, or or not") }
            }
            _ => malformed(*at, format!("expected and, or or not before {word}")),
        })
    }

    fn take(&mut self, operator: &str) -> bool {
        self.words.pop_front_if(|(_, word)| word == operator).is_some()
    }

    fn unfinished(&self, message: &str) -> PatternError {
        PatternError { message: message.to_owned(), at: self.end }
    }
}

fn malformed(at: usize, message: String) -> PatternError {
    PatternError { message, at }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fault(pattern: &str) -> Option<usize> {
        Target::compound(pattern, &Nodegroups::default()).err().map(|error| error.at)
    }

    #[test]
    fn a_fault_points_at_its_word_or_at_the_end() {
        assert_eq!(fault("web* and"), Some(8));
        assert_eq!(fault("web* an"), Some(5));
        assert_eq!(fault("( a or b"), Some(8));
        assert_eq!(fault("E@web(1"), Some(0));
        assert_eq!(fault("a b"), Some(2));
        assert_eq!(fault("not not a"), Some(4));
        assert_eq!(fault("a )"), Some(2));
        assert_eq!(fault("a not ( b or G@ )"), None);
    }

    #[test]
    fn no_text_panics_or_points_outside_itself() {
        let pieces = [
            "(", ")", " ", " ", "not", "and", "or", "G", "E", "N", "S", "@", "é", ":", "*", "[",
            "\\",
        ];
        let mut dice = fastrand::Rng::with_seed(2);
        for _ in 0..3000 {
            let pattern: String =
                (0..dice.usize(..9)).map(|_| pieces[dice.usize(..pieces.len())]).collect();
            assert!(fault(&pattern).is_none_or(|at| pattern.is_char_boundary(at)), "{pattern}");
        }
    }
}
