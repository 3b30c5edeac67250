//! Python's and Ruby's regular expressions, translated for one engine with a backtracking limit.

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
    python(pattern)?;
    compile(&format!(r"\A(?:{})", translate(pattern, Language::Python)))
}

/// Compiles as Ruby does: `^` and `$` match at every line, and `(?m)` lets `.` take a newline.
pub fn ruby(pattern: &str) -> Result<Regex, String> {
    compile(&format!("(?m){}", translate(pattern, Language::Ruby)))
}

fn compile(pattern: &str) -> Result<Regex, String> {
    fancy_regex::RegexBuilder::new(pattern).backtrack_limit(MAX_BACKTRACKING).build().map_err(
        |error| match error {
            fancy_regex::Error::ParseError(_, cause) => cause.to_string().to_lowercase(),
            other => other.to_string(),
        },
    )
}

fn translate(pattern: &str, language: Language) -> String {
    use Language::{Python, Ruby};
    let has_multiline_flag = pattern
        .split("(?")
        .skip(1)
        .any(|group| group.chars().take_while(char::is_ascii_lowercase).any(|flag| flag == 'm'));
    let mut out = String::with_capacity(pattern.len());
    let mut letters = pattern.chars().peekable();
    let mut open_sets = 0;
    while let Some(letter) = letters.next() {
        match (letter, language, open_sets > 0) {
            ('\\', _, in_set) => match (letters.next(), language) {
                (Some('Z'), Python) => out.push_str(r"\z"),
                (Some('Z'), Ruby) => out.push_str(r"(?=\n?\z)"),
                (Some('d'), Ruby) => out.push_str("[0-9]"),
                (Some('w'), Ruby) => out.push_str("[0-9A-Za-z_]"),
                (Some('h'), Ruby) => out.push_str("[0-9A-Fa-f]"),
                (Some('s'), Ruby) => out.push_str(r"[\t-\r\x20]"),
                (Some('D'), Ruby) => out.push_str("[^0-9]"),
                (Some('W'), Ruby) => out.push_str("[^0-9A-Za-z_]"),
                (Some('S'), Ruby) => out.push_str(r"[^\t-\r\x20]"),
                (Some('0'), _) => {
                    let digits = std::iter::from_fn(|| {
                        letters.next_if(|digit| digit.is_digit(8))?.to_digit(8)
                    });
                    out.push_str(&format!(
                        r"\x{:02x}",
                        digits.take(2).fold(0, |code, digit| code * 8 + digit)
                    ));
                }
                (Some('b'), _) if in_set => out.push_str(r"\x08"),
                // Here these two are word boundaries; in both languages they are plain letters.
                (Some(plain @ ('<' | '>')), _) => out.push(plain),
                (escaped, _) => out.extend(['\\'].into_iter().chain(escaped)),
            },
            ('[', Python, true) | ('&', Python, true) | ('~', _, true) => {
                out.extend(['\\', letter])
            }
            ('[', ..) => {
                open_sets += 1;
                out.push('[');
                out.extend(letters.next_if_eq(&'^'));
                if letters.next_if_eq(&']').is_some() {
                    out.push_str(r"\]");
                }
            }
            (']', _, true) => {
                open_sets -= 1;
                out.push(']');
            }
            ('$', Python, false) if !has_multiline_flag => out.push_str(r"(?=\n?\z)"),
            ('(', Ruby, false) if letters.next_if_eq(&'?').is_some() => {
                out.push_str("(?");
                while let Some(flag) = letters.next_if(|flag| matches!(flag, 'i' | 'm' | 'x' | '-'))
                {
                    out.push(if flag == 'm' { 's' } else { flag });
                }
            }
            _ => out.push(letter),
        }
    }
    out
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
