//! How Python classes letters, changes their case, and splits text into lines.

/// `str.isspace`, which has four separators that Rust does not count as white space.
pub fn is_space(letter: char) -> bool {
    letter.is_whitespace() || matches!(letter, '\x1c'..='\x1f')
}

/// Whether `\w` matches the letter.
pub fn is_word_letter(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

/// `str.isprintable`. It is false for controls, spaces other than ASCII's, marks for layout, and
/// letters for private use.
pub fn is_printable(letter: char) -> bool {
    let is_unseen = matches!(
        u32::from(letter),
        0xad | 0x200b..=0x200f | 0x202a..=0x202e | 0x2060..=0x206f | 0xe000..=0xf8ff | 0xfeff
    );
    letter == ' ' || !(letter.is_control() || letter.is_whitespace() || is_unseen)
}

/// `str.capitalize`
pub fn capitalized(text: &str) -> String {
    let mut letters = text.chars();
    let first = letters.next().into_iter().flat_map(char::to_uppercase);
    first.chain(letters.flat_map(char::to_lowercase)).collect()
}

/// `str.title`, for which any letter without a case ends a word.
pub fn titled(text: &str) -> String {
    let ends_word = |letter: char| !letter.is_lowercase() && !letter.is_uppercase();
    text.split_inclusive(ends_word).map(capitalized).collect()
}

/// `str.swapcase`
pub fn with_case_swapped(text: &str) -> String {
    let mut swapped = String::with_capacity(text.len());
    for letter in text.chars() {
        if letter.is_lowercase() {
            swapped.extend(letter.to_uppercase());
        } else {
            swapped.extend(letter.to_lowercase());
        }
    }
    swapped
}

/// One line of a text.
pub struct Line<'a> {
    pub content: &'a str,
    pub with_ending: &'a str,
}

/// `str.splitlines`, which knows more line breaks than Rust does.
pub fn lines(text: &str) -> impl Iterator<Item = Line<'_>> {
    let mut rest = text;
    std::iter::from_fn(move || {
        let (content, after) = rest.split_at(rest.find(is_line_break).unwrap_or(rest.len()));
        let ending = if after.starts_with("\r\n") {
            2
        } else {
            after.chars().next().map_or(0, char::len_utf8)
        };
        let (with_ending, later_lines) = rest.split_at(content.len() + ending);
        rest = later_lines;
        (!with_ending.is_empty()).then_some(Line { content, with_ending })
    })
}

fn is_line_break(letter: char) -> bool {
    matches!(letter, '\n'..='\r' | '\x1c'..='\x1e' | '\u{85}' | '\u{2028}' | '\u{2029}')
}
