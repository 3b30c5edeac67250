//! An unfinished command line, split into words at the cursor.

pub struct Line {
    /// The finished words, from the program's name on.
    pub before: Vec<String>,
    /// The start of the word at the cursor, without its quotes.
    pub current: String,
    pub open_quote: Option<char>,
    /// The whole words after the one at the cursor.
    pub after: Vec<String>,
}

impl Line {
    pub fn split(before: &str, after: &str) -> Self {
        // The letter makes a word where none has begun, and ends a lone backslash.
        let closed = |quote: Option<char>| {
            Some((shlex::split(&format!("{before}x{}", String::from_iter(quote)))?, quote))
        };
        let (mut before, open_quote) =
            [None, Some('\''), Some('"')].into_iter().find_map(closed).unwrap_or_default();
        let mut current = before.pop().unwrap_or_default();
        current.pop();
        let later = after.trim_start_matches(|letter: char| !letter.is_whitespace());
        let after = shlex::split(later).unwrap_or_default();
        Self {
            before: before.into_iter().map(expand_tilde).collect(),
            current,
            open_quote,
            after: after.into_iter().map(expand_tilde).collect(),
        }
    }
}

/// Replaces a leading `~/`, since the shell has not expanded anything yet.
fn expand_tilde(word: String) -> String {
    match (word.strip_prefix("~/"), std::env::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest).to_string_lossy().into_owned(),
        _ => word,
    }
}
