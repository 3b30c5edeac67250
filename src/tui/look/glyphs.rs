//! ASCII in place of every glyph that the explorer draws. Each swap keeps the width, so it is made
//! on the finished screen and no pane needs to know.

use ratatui::buffer::Buffer;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Glyphs {
    Unicode,
    Ascii,
}

/// Some glyphs, and the letter that stands for each of them.
const SWAPS: &[(&str, char)] = &[
    ("╭╮╰╯├┤┬┴┼▸", '+'),
    ("┏┓┗┛┃█▌", '#'),
    ("─▾", '-'),
    ("━", '='),
    ("│", '|'),
    ("✓↓", 'v'),
    ("✗", 'x'),
    ("·", '.'),
    ("…", '~'),
    ("›→↪", '>'),
    ("‹←", '<'),
    ("↑", '^'),
    ("●•", '@'),
    ("○", 'o'),
    ("≠", '%'),
];

impl Glyphs {
    /// `locale` is the first of `LC_ALL`, `LC_CTYPE` and `LANG` that is set. With none, as in most
    /// containers, the terminal at the other end still speaks UTF-8.
    pub fn for_locale(locale: Option<&str>) -> Self {
        let is_utf8 =
            locale.is_none_or(|locale| locale.to_lowercase().replace('-', "").contains("utf8"));
        if is_utf8 { Self::Unicode } else { Self::Ascii }
    }

    pub fn apply(self, screen: &mut Buffer) {
        if self == Self::Unicode {
            return;
        }
        for cell in screen.content.iter_mut().filter(|cell| !cell.symbol().is_ascii()) {
            if let Some((_, plain)) =
                SWAPS.iter().find(|(glyphs, _)| glyphs.contains(cell.symbol()))
            {
                cell.set_char(*plain);
            }
        }
    }
}
