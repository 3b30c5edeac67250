//! Cells as escape sequences. crossterm's own spell even the first 16 colours in the form that only
//! terminals of 256 know.

use std::io::{self, Write};

use ratatui::buffer::Cell;
use ratatui::style::{Color, Modifier};

/// Each attribute and its code in a "select graphic rendition" sequence.
const ATTRIBUTES: [(Modifier, u8); 6] = [
    (Modifier::BOLD, 1),
    (Modifier::DIM, 2),
    (Modifier::ITALIC, 3),
    (Modifier::UNDERLINED, 4),
    (Modifier::REVERSED, 7),
    (Modifier::CROSSED_OUT, 9),
];
const USUAL: [Color; 8] = [
    Color::Black,
    Color::Red,
    Color::Green,
    Color::Yellow,
    Color::Blue,
    Color::Magenta,
    Color::Cyan,
    Color::Gray,
];
const BRIGHT: [Color; 8] = [
    Color::DarkGray,
    Color::LightRed,
    Color::LightGreen,
    Color::LightYellow,
    Color::LightBlue,
    Color::LightMagenta,
    Color::LightCyan,
    Color::White,
];

/// Writes the cells, each of which comes with its column and row.
pub fn paint(out: &mut impl Write, cells: Vec<(u16, u16, &Cell)>) -> io::Result<()> {
    // Where the terminal's cursor is, and which style it has, as far as they are known.
    let mut next = None;
    let mut style = None;
    for (x, y, cell) in cells {
        if next != Some((x, y)) {
            write!(out, "\x1b[{};{}H", y + 1, x + 1)?;
        }
        let own = Some((cell.fg, cell.bg, cell.modifier));
        if std::mem::replace(&mut style, own) != own {
            let attributes =
                ATTRIBUTES.iter().filter(|(attribute, _)| cell.modifier.contains(*attribute));
            let attributes: String = attributes.map(|(_, code)| format!(";{code}")).collect();
            write!(out, "\x1b[0{attributes}{}{}m", colour(cell.fg, 30), colour(cell.bg, 40))?;
        }
        out.write_all(cell.symbol().as_bytes())?;
        // Terminals disagree on the width of a joined letter, which must not shift the rest of its row.
        next = (cell.symbol().chars().count() == 1).then_some((x + 1, y));
    }
    out.write_all(b"\x1b[0m")
}

/// The codes that select a colour. `base` is 30 for the text and 40 for the background.
fn colour(colour: Color, base: usize) -> String {
    let among = |colours: [Color; 8]| colours.iter().position(|known| *known == colour);
    let index = match colour {
        Color::Rgb(red, green, blue) => return format!(";{};2;{red};{green};{blue}", base + 8),
        Color::Indexed(index) => Some(usize::from(index)),
        _ => among(USUAL).or(among(BRIGHT).map(|index| index + 8)),
    };
    match index {
        None => String::new(),
        Some(index @ ..8) => format!(";{}", base + index),
        Some(index @ 8..16) => format!(";{}", base + 60 + index - 8),
        Some(index) => format!(";{};5;{index}", base + 8),
    }
}
