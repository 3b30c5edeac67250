//! Python's and Ruby's regular expressions, translated for one engine with a backtracking limit.

use std::iter::Peekable;
use std::str::Chars;

use Language::{Python, Ruby};
pub use fancy_regex::{Captures, Regex};

/// Steps of backtracking after which a match fails with an error.
pub const MAX_BACKTRACKING: usize = 1_000_000;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Language {
    Python,
    Ruby,
}

/// Compiles as Python's `re` does. For flags, put `(?i)` and the like in front.
pub fn python(pattern: &str) -> Result<Regex, String> {
    compile(&translate(pattern, Language::Python))
}

/// Like `python`, but it matches only at the start, as `re.match` does.
pub fn python_at_start(pattern: &str) -> Result<Regex, String> {
    // Inside the group, a pattern such as `a)(b` would become valid.
    python(pattern)?;
    compile(&format!(r"\A(?:{})", translate(pattern, Language::Python)))
}

/// Compiles as Ruby does: `^` and `$` match at every line, and `(?m)` lets `.` take a newline.
pub fn ruby(pattern: &str) -> Result<Regex, String> {
    compile(&format!("(?m){}", translate(pattern, Language::Ruby)))
}

/// The syntax tree of an expression that has no look-around and no back-reference. Ruby and Python
/// agree on nearly all of those.
pub(super) fn syntax_tree(pattern: &str) -> Option<regex_syntax::hir::Hir> {
    regex_syntax::parse(&translate(pattern, Language::Ruby)).ok()
}

fn compile(pattern: &str) -> Result<Regex, String> {
    fancy_regex::RegexBuilder::new(pattern).backtrack_limit(MAX_BACKTRACKING).build().map_err(
        |error| match error {
            fancy_regex::Error::ParseError(_, cause) => cause.to_string().to_lowercase(),
            other => other.to_string(),
        },
    )
}

/// Rewrites what the language means differently from `fancy_regex`.
fn translate(pattern: &str, language: Language) -> String {
    let has_multiline_flag = pattern
        .split("(?")
        .skip(1)
        .any(|group| group.chars().take_while(char::is_ascii_lowercase).any(|flag| flag == 'm'));
    let mut translator = Translator {
        language,
        has_multiline_flag,
        letters: pattern.chars().peekable(),
        open_sets: 0,
        out: String::with_capacity(pattern.len()),
    };
    while let Some(letter) = translator.letters.next() {
        translator.letter(letter);
    }
    translator.out
}

/// Matches at the end of the text, or before a line break that ends it.
const BEFORE_LAST_LINE_BREAK: &str = r"(?=\n?\z)";

struct Translator<'a> {
    language: Language,
    has_multiline_flag: bool,
    letters: Peekable<Chars<'a>>,
    /// How many `[` are open. Sets nest only in Ruby.
    open_sets: usize,
    out: String,
}

impl Translator<'_> {
    fn letter(&mut self, letter: char) {
        let is_in_set = self.open_sets > 0;
        match (letter, self.language) {
            ('\\', _) => self.escape(),
            // In a set the engine would take these for operators.
            ('[' | '&', Python) | ('~', _) if is_in_set => self.out.extend(['\\', letter]),
            ('[', _) => self.open_set(),
            (']', _) if is_in_set => {
                self.open_sets -= 1;
                self.out.push(']');
            }
            ('$', Python) if !is_in_set && !self.has_multiline_flag => {
                self.out.push_str(BEFORE_LAST_LINE_BREAK);
            }
            ('(', Ruby) if !is_in_set && self.letters.next_if_eq(&'?').is_some() => {
                self.out.push_str("(?");
                while let Some(flag) = self.letters.next_if(|flag| "imx-".contains(*flag)) {
                    // Ruby's `m` is what others call `s`.
                    self.out.push(if flag == 'm' { 's' } else { flag });
                }
            }
            _ => self.out.push(letter),
        }
    }

    fn open_set(&mut self) {
        self.open_sets += 1;
        self.out.push('[');
        if self.letters.next_if_eq(&'^').is_some() {
            self.out.push('^');
        }
        // A `]` in the first place is a member.
        if self.letters.next_if_eq(&']').is_some() {
            self.out.push_str(r"\]");
        }
    }

    /// Translates what follows a backslash.
    fn escape(&mut self) {
        let Some(letter) = self.letters.next() else {
            self.out.push('\\');
            return;
        };
        match (letter, self.language) {
            ('Z', Python) => self.out.push_str(r"\z"),
            ('Z', Ruby) => self.out.push_str(BEFORE_LAST_LINE_BREAK),
            // Ruby's classes hold only ASCII.
            ('d', Ruby) => self.out.push_str("[0-9]"),
            ('w', Ruby) => self.out.push_str("[0-9A-Za-z_]"),
            ('h', Ruby) => self.out.push_str("[0-9A-Fa-f]"),
            ('s', Ruby) => self.out.push_str(r"[\t-\r\x20]"),
            ('D', Ruby) => self.out.push_str("[^0-9]"),
            ('W', Ruby) => self.out.push_str("[^0-9A-Za-z_]"),
            ('S', Ruby) => self.out.push_str(r"[^\t-\r\x20]"),
            ('0', _) => self.octal_escape(),
            ('b', _) if self.open_sets > 0 => self.out.push_str(r"\x08"),
            // To the engine these two are word boundaries; in both languages they are plain
            // letters.
            ('<' | '>', _) => self.out.push(letter),
            _ => self.out.extend(['\\', letter]),
        }
    }

    /// Translates the digits after `\0`, of which at most two count.
    fn octal_escape(&mut self) {
        let digits =
            std::iter::from_fn(|| self.letters.next_if(|digit| digit.is_digit(8))?.to_digit(8));
        let code = digits.take(2).fold(0, |code, digit| code * 8 + digit);
        self.out.push_str(&format!(r"\x{code:02x}"));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn finds(regex: Result<Regex, String>, text: &str) -> bool {
        regex.unwrap().is_match(text).unwrap()
    }

    #[test]
    fn anchors_follow_each_language() {
        assert!(finds(python("a$"), "a\n"));
        assert!(!finds(python("a$"), "a\nb"));
        assert!(finds(ruby("a$"), "a\nb"));
        assert!(finds(ruby("(?m)a.b"), "a\nb"));
        assert!(!finds(python_at_start("b|c"), "ac"));
    }

    #[test]
    fn a_zero_starts_an_octal_escape() {
        assert!(finds(ruby(r"\A[^\0]+\z"), "/a0"));
        assert!(!finds(ruby(r"\A[^\0]+\z"), "a\0"));
        assert!(finds(python(r"a\0401"), "a 1"));
    }

    #[test]
    fn python_sets_do_not_nest() {
        assert!(finds(python("^[[a]$"), "["));
        assert!(finds(ruby("^[[:digit:]x]$"), "7"));
        assert!(python_at_start("a)(b").is_err());
    }
}
