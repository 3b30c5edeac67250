//! Shell patterns as Python's `fnmatch` reads them: `*`, `?`, `[a-z]`, `[!a]`. A `*` crosses `/`.

#[derive(Clone, Debug)]
pub struct Glob(Vec<Part>);

#[derive(Clone, Debug)]
enum Part {
    Letter(char),
    AnyOne,
    AnyRun,
    Set { ranges: Vec<(char, char)>, negated: bool },
}

impl Glob {
    /// Any text is a pattern: a `[` that is not closed is a letter.
    pub fn new(pattern: &str) -> Self {
        let letters: Vec<char> = pattern.chars().collect();
        let mut rest = letters.as_slice();
        let mut parts = Vec::with_capacity(letters.len());
        while let Some((&first, after)) = rest.split_first() {
            let (part, after) = match first {
                '*' => (Part::AnyRun, after),
                '?' => (Part::AnyOne, after),
                '[' => set(after).unwrap_or((Part::Letter('['), after)),
                letter => (Part::Letter(letter), after),
            };
            parts.push(part);
            rest = after;
        }
        Self(parts)
    }

    /// Whether the pattern matches all of `text`.
    pub fn matches(&self, text: &str) -> bool {
        let mut parts = self.0.as_slice();
        let mut text = text.chars();
        // The parts after the last `*`, and the text that this `*` has not taken yet. Only the last
        // `*` ever needs to take more, so there is no backtracking to explode.
        let mut last_star = None;
        loop {
            let mut after_letter = text.clone();
            match (parts.split_first(), after_letter.next()) {
                (Some((Part::AnyRun, [])), _) | (None, None) => return true,
                (Some((Part::AnyRun, rest)), _) => {
                    parts = rest;
                    last_star = Some((rest, text.clone()));
                }
                (Some((part, rest)), Some(letter)) if part.takes(letter) => {
                    parts = rest;
                    text = after_letter;
                }
                _ => {
                    let Some((after_star, untaken)) = &mut last_star else { return false };
                    if untaken.next().is_none() {
                        return false;
                    }
                    parts = after_star;
                    text = untaken.clone();
                }
            }
        }
    }
}

pub fn has_wildcards(text: &str) -> bool {
    text.contains(['*', '?', '['])
}

impl Part {
    fn takes(&self, letter: char) -> bool {
        match self {
            Self::Letter(own) => *own == letter,
            Self::AnyOne | Self::AnyRun => true,
            Self::Set { ranges, negated } => {
                ranges.iter().any(|(low, high)| (*low..=*high).contains(&letter)) != *negated
            }
        }
    }
}

/// The set whose `[` came just before `letters`, and what follows it.
fn set(letters: &[char]) -> Option<(Part, &[char])> {
    let negated = letters.first() == Some(&'!');
    let letters = &letters[usize::from(negated)..];
    // A `]` in the first place is a member.
    let end = letters.iter().skip(1).position(|letter| *letter == ']')? + 1;
    let mut members = &letters[..end];
    let mut ranges = Vec::new();
    loop {
        let (range, rest) = match members {
            [low, '-', high, rest @ ..] => ((*low, *high), rest),
            [only, rest @ ..] => ((*only, *only), rest),
            [] => return Some((Part::Set { ranges, negated }, &letters[end + 1..])),
        };
        ranges.push(range);
        members = rest;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_like_fnmatch() {
        for (pattern, text, expected) in [
            ("web*", "web1.fra", true),
            ("*.org", "a.org.org", true),
            ("*a*b", "aabc", false),
            ("db?.[!o]*", "db2.net", true),
            ("db?.[!o]*", "db1.org", false),
            ("[a-c-]x", "-x", true),
            ("[]]", "]", true),
            ("web[", "web[", true),
            ("", "a", false),
        ] {
            assert_eq!(Glob::new(pattern).matches(text), expected, "{pattern} on {text}");
        }
    }
}
