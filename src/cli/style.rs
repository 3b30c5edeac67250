//! Colour and columns for text output. Colour only repeats what the text says.

use anstyle::{AnsiColor, Style};
use unicode_width::UnicodeWidthStr;

use crate::fleet::{Fleet, NodeId};
use crate::format::write::text::{inline, inline_up_to, printable, some_of};
use crate::value::{Kind, Origin, Secrets, Text, Value};

pub const PLAIN: Style = Style::new();
pub const STRONG: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();
pub const PLACE: Style = AnsiColor::Cyan.on_default();
/// The part of a file that comes from data.
pub const DATA: Style = AnsiColor::Green.on_default();
pub const GAINED: Style = AnsiColor::Green.on_default();
pub const LOST: Style = AnsiColor::Red.on_default();
pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const DOUBTFUL: Style = AnsiColor::Yellow.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const STRUCK: Style = Style::new().dimmed().strikethrough();

/// A column is no wider than this; a longer cell pushes the rest of its own row.
const MAX_COLUMN: usize = 56;

/// Whether long lists are cut short.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verbosity {
    Brief,
    Full,
}

impl Verbosity {
    /// How many items of a list are shown, where `usual` are shown in brief.
    pub fn most(self, usual: usize) -> usize {
        match self {
            Self::Brief => usual,
            // One is left, so that a caller may look one item further.
            Self::Full => usize::MAX - 1,
        }
    }
}

/// Turns text into what is printed: escaped, and coloured if the stream takes colour.
#[derive(Clone, Copy)]
pub struct Paint {
    has_colour: bool,
}

/// One piece of a table's row.
pub type Cell = (Style, String);

impl Paint {
    /// The paint for this stream, by whether it is a pipe, `NO_COLOR` and `CLICOLOR_FORCE`.
    pub fn for_stream(stream: &impl anstream::stream::RawStream) -> Self {
        Self { has_colour: anstream::AutoStream::choice(stream) != anstream::ColorChoice::Never }
    }

    /// The text in that style, with its control characters as escapes.
    pub fn with(self, style: Style, text: impl AsRef<str>) -> String {
        let text = printable(text.as_ref());
        if self.has_colour && !text.is_empty() {
            format!("{style}{text}{style:#}")
        } else {
            text.into_owned()
        }
    }

    /// Like `with`, for a line of a file, in which `tab` stands for each tab.
    pub fn with_tabs(self, style: Style, text: &str, tab: &str) -> String {
        text.split('\t').map(|part| self.with(style, part)).collect::<Vec<_>>().join(tab)
    }

    /// The line that follows the first `most` of `count` rows, if that is not all of them.
    pub fn rest(self, count: usize, most: usize, option: &str) -> String {
        if count > most {
            self.with(FAINT, format!("  and {} more ({option} lists them)", count - most)) + "\n"
        } else {
            String::new()
        }
    }

    pub fn cell(self, (style, text): &Cell) -> PaintedCell {
        PaintedCell { width: printable(text).width(), text: self.with(*style, text) }
    }

    /// The rows as lines, with their cells in columns.
    pub fn table(self, rows: &[Vec<Cell>]) -> String {
        let rows: Vec<Vec<_>> =
            rows.iter().map(|row| row.iter().map(|cell| self.cell(cell)).collect()).collect();
        lined_up(rows.iter().map(Vec::as_slice))
    }
}

/// A cell as it is printed.
pub struct PaintedCell {
    text: String,
    /// The text's width in columns of the terminal.
    width: usize,
}

/// Like `Paint::table`, for cells that are painted already.
pub fn lined_up<'a>(rows: impl Iterator<Item = &'a [PaintedCell]> + Clone) -> String {
    // A row's last cell has nothing after it to line up.
    let rows = rows.map(|row| {
        let filled = row.iter().rposition(|cell| !cell.text.is_empty()).map_or(0, |last| last + 1);
        row[..filled].split_last()
    });
    let mut widths: Vec<usize> = Vec::new();
    for (_, leading) in rows.clone().flatten() {
        widths.resize(widths.len().max(leading.len()), 0);
        for (width, cell) in widths.iter_mut().zip(leading) {
            if cell.width <= MAX_COLUMN {
                *width = cell.width.max(*width);
            }
        }
    }
    let spaces = " ".repeat(MAX_COLUMN + 2);
    let mut out = String::new();
    for row in rows {
        if let Some((last, leading)) = row {
            for (cell, width) in leading.iter().zip(&widths) {
                out += &cell.text;
                // A column that is empty in every row takes no room.
                if *width > 0 || !cell.text.is_empty() {
                    out += &spaces[..width.saturating_sub(cell.width) + 2];
                }
            }
            out += &last.text;
        }
        out.push('\n');
    }
    out
}

/// The value on one line, coloured by its type.
pub fn value_cell(value: &Value, secrets: Secrets) -> Cell {
    (style_of(value), inline(value, secrets))
}

fn style_of(value: &Value) -> Style {
    match value.kind {
        Kind::Str(_) => AnsiColor::Green.on_default(),
        Kind::List(_) | Kind::Map(_) => PLAIN,
        Kind::Unknown(_) | Kind::Encrypted(_) | Kind::Secret(_) => AnsiColor::Yellow.on_default(),
        _ => AnsiColor::Magenta.on_default(),
    }
}

/// Like `value_cell`, cut to fit a column.
pub fn short_value_cell(value: &Value, secrets: Secrets) -> Cell {
    let mut text = inline_up_to(value, secrets, 4 * MAX_COLUMN);
    if let Some((end, _)) = text.char_indices().nth(MAX_COLUMN - 1) {
        text.replace_range(end.., "…");
    }
    (style_of(value), text)
}

/// The first nodes by name, and a count of the rest: "web1, web2 and 7 more".
pub fn some_nodes(fleet: &dyn Fleet, nodes: &[NodeId]) -> String {
    some_of(nodes.iter().map(|node| fleet.nodes().name(*node)), 2)
}

/// Some of `total` nodes in a few words: "web1, web2", "9 nodes: group web", "all 24 nodes". `group`
/// is the one whose members they are, if there is one.
pub fn nodes_in_words<'a>(
    names: impl ExactSizeIterator<Item = &'a Text>,
    group: Option<&str>,
    total: usize,
) -> String {
    let count = names.len();
    match group {
        _ if count == total && count > 2 => format!("all {count} nodes"),
        Some(group) => format!("{count} nodes: group {group}"),
        None if count <= 3 => some_of(names, 3),
        None => format!("{count} nodes: {}", some_of(names, 2)),
    }
}

pub fn cell(style: Style, text: impl ToString) -> Cell {
    (style, text.to_string())
}

/// A place, or an empty cell if there is none.
pub fn place_cell(origin: Option<Origin>) -> Cell {
    (PLACE, origin.map(|origin| origin.to_string()).unwrap_or_default())
}
