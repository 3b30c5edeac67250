//! Host names that a regular expression is likely to match, for making up nodes.

use regex_syntax::hir::{Class, Hir, HirKind, Look, Repetition};

use super::regex;

/// How many names are made for one expression.
const MAX_NAMES: usize = 12;
/// How long a host's name may be.
const MAX_LENGTH: usize = 253;
/// How many parts of an expression are visited. Nested repetitions multiply them.
const MAX_STEPS: usize = 5000;
/// The letters that stand for a set, the best first.
const LETTERS: &str = "1234567890abcdefghijklmnopqrstuvwxyz-._";

/// What an expression says of the names that it matches.
#[derive(Default)]
pub struct Examples {
    /// The plainest comes first. Anchors play no part in them, so the caller must test each.
    pub names: Vec<String>,
    /// The text with which every matching name starts. It may be empty.
    pub start: String,
}

impl Examples {
    /// There are no names for an expression with look-around or a back-reference.
    pub fn of(pattern: &str) -> Self {
        let Some(tree) = regex::syntax_tree(pattern) else { return Self::default() };
        let texts = Speller { steps: 0 }.extend(vec![String::new()], &tree);
        let names = texts.iter().map(|text| completed(text)).collect();
        Self { names, start: fixed_start(&tree).unwrap_or_default() }
    }
}

fn fixed_start(tree: &Hir) -> Option<String> {
    let HirKind::Concat(parts) = tree.kind() else { return None };
    match (parts.first()?.kind(), parts.get(1)?.kind()) {
        (HirKind::Look(Look::Start), HirKind::Literal(text)) => {
            String::from_utf8(text.0.to_vec()).ok()
        }
        _ => None,
    }
}

/// Makes a whole name of a text that is only a part of one, such as `web.` or `.example.com`.
fn completed(text: &str) -> String {
    let before = if text.is_empty() || text.starts_with(['.', '-']) { "host" } else { "" };
    let after = match text.chars().last() {
        Some('.') => "example",
        Some('-') => "1",
        _ => "",
    };
    [before, text, after].concat()
}

struct Speller {
    steps: usize,
}

impl Speller {
    /// Continues each of the texts in the ways that `part` allows.
    fn extend(&mut self, texts: Vec<String>, part: &Hir) -> Vec<String> {
        self.steps += 1;
        if self.steps > MAX_STEPS || texts.is_empty() {
            return Vec::new();
        }
        let mut longer = match part.kind() {
            HirKind::Empty | HirKind::Look(_) => texts,
            HirKind::Literal(text) => followed_by(&texts, &[&String::from_utf8_lossy(&text.0)]),
            // A lone `.` in a host's pattern is nearly always meant as a dot.
            HirKind::Class(set) if is_anything(set) => followed_by(&texts, &["."]),
            HirKind::Class(set) => followed_by(&texts, &members(set)),
            HirKind::Capture(group) => self.extend(texts, &group.sub),
            HirKind::Concat(parts) => {
                parts.iter().fold(texts, |texts, part| self.extend(texts, part))
            }
            HirKind::Alternation(choices) => {
                let mut longer = Vec::new();
                for text in texts {
                    for choice in choices.iter().take(MAX_NAMES) {
                        longer.extend(self.extend(vec![text.clone()], choice));
                    }
                }
                longer
            }
            HirKind::Repetition(repetition) => self.repeat(texts, repetition),
        };
        longer.retain(|text| text.len() <= MAX_LENGTH);
        longer.truncate(MAX_NAMES);
        longer
    }

    fn repeat(&mut self, mut texts: Vec<String>, repetition: &Repetition) -> Vec<String> {
        let Repetition { min, max, sub, .. } = repetition;
        if let (HirKind::Class(set), 0 | 1, None) = (sub.kind(), min, max)
            && is_anything(set)
        {
            return texts.into_iter().map(with_filler).collect();
        }
        if *min == 0 {
            let once = self.extend(texts.clone(), sub);
            // `web\d*` is better shown by `web1`, and `webs?` by `web`.
            return if max.is_none() { [once, texts] } else { [texts, once] }.concat();
        }
        for _ in 0..(*min as usize).min(MAX_LENGTH + 1) {
            texts = self.extend(texts, sub);
        }
        texts
    }
}

/// Adds what stands for `.*` at the end of this text.
fn with_filler(text: String) -> String {
    let filler = match text.chars().last() {
        None => "host",
        Some('.') => "example",
        Some(_) => "1",
    };
    text + filler
}

fn followed_by(texts: &[String], endings: &[&str]) -> Vec<String> {
    texts.iter().flat_map(|text| endings.iter().map(move |end| format!("{text}{end}"))).collect()
}

/// Two members of the set that can be in a host's name.
fn members(set: &Class) -> Vec<&'static str> {
    let letters = LETTERS.char_indices().filter(|(_, letter)| contains(set, *letter));
    letters.take(2).map(|(at, _)| &LETTERS[at..=at]).collect()
}

fn is_anything(set: &Class) -> bool {
    LETTERS.chars().all(|letter| contains(set, letter))
}

fn contains(set: &Class, letter: char) -> bool {
    match set {
        Class::Unicode(set) => {
            set.iter().any(|range| (range.start()..=range.end()).contains(&letter))
        }
        Class::Bytes(set) => {
            set.iter().any(|range| (range.start()..=range.end()).contains(&(letter as u8)))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_example_is_a_plain_name_that_matches() {
        for (pattern, name) in [
            (r"^web\d+\.example\.com$", "web1.example.com"),
            (r"^db[3-5]{2}\.(fra|ams)\.", "db33.fra.example"),
            (r"\.lab.example.org$", "host.lab.example.org"),
            (r"^mail-.*$", "mail-1"),
            (r"^caches?(-\w+)?$", "cache"),
            (r".*", "host"),
        ] {
            assert_eq!(Examples::of(pattern).names[0], name);
            assert!(regex::ruby(pattern).unwrap().is_match(name).unwrap(), "{pattern}");
        }
    }

    #[test]
    fn only_an_anchored_text_is_a_start() {
        assert_eq!(Examples::of(r"^web\d").start, "web");
        assert_eq!(Examples::of(r"^webs?").start, "web");
        assert_eq!(Examples::of(r"web\d").start, "");
        assert_eq!(Examples::of(r"^web|db").start, "");
    }

    #[test]
    fn an_expression_that_is_too_large_has_no_examples() {
        assert!(Examples::of("(((a?b?){250}){250}){250}").names.is_empty());
    }
}
