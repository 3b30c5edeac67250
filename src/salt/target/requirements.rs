//! What a minion must have for a target to match. An index by these spares testing most targets.

use super::{IdRegex, Target};

pub enum Requirement<'a> {
    IdStartsWith(&'a str),
    IdEndsWith(&'a str),
    /// The grain of this name, or one of its items, has this value in lower case.
    Grain(&'a str, &'a str),
}

impl Target {
    /// Requirements of which every minion that may match meets at least one. The result is `None`
    /// if no such list can be told.
    pub fn requirements(&self) -> Option<Vec<Requirement<'_>>> {
        match self {
            Self::Nobody => Some(Vec::new()),
            Self::Glob(text, _) => {
                let start = text.split(['*', '?', '[']).next()?;
                let end = text.rsplit(['*', '?', '[', ']']).next()?;
                if start.is_empty() && !end.is_empty() {
                    Some(vec![Requirement::IdEndsWith(end)])
                } else {
                    Some(vec![Requirement::IdStartsWith(start)])
                }
            }
            Self::Regex(regex) => Some(vec![Requirement::IdStartsWith(regex.literal_start())]),
            Self::List(ids) => Some(ids.iter().map(|id| Requirement::IdStartsWith(id)).collect()),
            Self::Grain(subdict) => {
                let (grain, value) = subdict.literal()?;
                Some(vec![Requirement::Grain(grain, value)])
            }
            // The requirements of any one part will do, unless every minion meets them.
            Self::All(parts) => {
                let all_meet = |it: &Requirement| matches!(it, Requirement::IdStartsWith(""));
                parts.iter().filter_map(Self::requirements).find(|list| !list.iter().any(all_meet))
            }
            Self::Any(parts) => {
                let mut requirements = Vec::new();
                for part in parts {
                    requirements.extend(part.requirements()?);
                }
                Some(requirements)
            }
            Self::Network(_) | Self::Pillar(_) | Self::Not(_) => None,
        }
    }
}

impl IdRegex {
    /// The letters that every match starts with. There are none if brackets could make the pattern
    /// malformed, since Salt trips over that whatever the id.
    fn literal_start(&self) -> &str {
        let pattern = self.pattern.strip_prefix('^').unwrap_or(&self.pattern);
        let count = |bracket: char| pattern.matches(bracket).count();
        if pattern.contains('|') || count('(') != count(')') || count('[') != count(']') {
            return "";
        }
        let end =
            pattern.find(|letter: char| !letter.is_ascii_alphanumeric() && !"-_".contains(letter));
        match end {
            // A quantifier may take the last letter away.
            Some(end) if pattern[end..].starts_with(['*', '?', '{']) => {
                &pattern[..end.saturating_sub(1)]
            }
            Some(end) => &pattern[..end],
            None => pattern,
        }
    }
}
