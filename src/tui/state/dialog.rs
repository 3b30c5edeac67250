//! Every dialog is one thing: some words, perhaps a field, and rows that each hold a command.

use ratatui::layout::Rect;
use tui_input::Input;

use super::layout::{inside, split_rows};
use super::{Command, Cursor, Needle};
use crate::fleet::{Setting, SettingKind};
use crate::tui::look::{Line, Role, table};
use crate::tui::views::changes::Baseline;

const WIDEST: u16 = 112;
const NARROWEST: usize = 54;

pub struct Dialog {
    pub purpose: Purpose,
    pub title: String,
    pub intro: Vec<Line>,
    pub input: Input,
    pub cursor: Cursor,
    /// Those of `all` that pass the filter, and one for the typed text where any text will do.
    pub rows: Vec<Row>,
    all: Vec<Row>,
}

pub enum Purpose {
    Help,
    Settings,
    Chooser,
    Confirm,
    Value(Setting),
    Baseline,
}

#[derive(Clone)]
pub struct Row {
    pub cells: Vec<Line>,
    pub command: Command,
}

/// Where a dialog's parts are.
pub struct Parts {
    pub frame: Rect,
    pub intro: Vec<Line>,
    pub field: Rect,
    pub rows: Rect,
    pub columns: Vec<usize>,
}

impl Dialog {
    pub fn new(
        purpose: Purpose,
        title: impl Into<String>,
        intro: Vec<Line>,
        rows: Vec<Row>,
    ) -> Self {
        let (input, cursor) = Default::default();
        Self { purpose, title: title.into(), intro, input, cursor, rows: rows.clone(), all: rows }
    }

    /// `Enter` alone declines, so that nothing is allowed by a slip.
    pub fn confirm(title: &str, question: Line, yes: &str, command: Command) -> Self {
        let row = |text, command| Row { cells: vec![Line::plain(text)], command };
        Self::new(
            Purpose::Confirm,
            title,
            vec![question],
            vec![row("No", Command::Close), row(yes, command)],
        )
    }

    /// What the empty field says, if there is a field.
    pub fn placeholder(&self) -> Option<&'static str> {
        match &self.purpose {
            Purpose::Settings | Purpose::Confirm => None,
            Purpose::Value(setting) if setting.kind == SettingKind::Text => Some("type a value"),
            Purpose::Value(_) if self.is_secret() => Some("type it; it is never shown or saved"),
            Purpose::Baseline => Some("choose one, or type a branch, tag or commit"),
            Purpose::Help | Purpose::Chooser | Purpose::Value(_) => Some("type to filter"),
        }
    }

    pub fn is_secret(&self) -> bool {
        matches!(&self.purpose, Purpose::Value(setting) if setting.kind == SettingKind::Secret)
    }

    pub fn command(&self) -> Option<&Command> {
        self.rows.get(self.cursor.at).map(|row| &row.command)
    }

    pub fn set_rows(&mut self, rows: Vec<Row>) {
        self.all = rows;
        self.filter();
    }

    pub fn filter(&mut self) {
        let typed = self.input.value();
        let needle = Needle::new(typed);
        let passes = |row: &&Row| {
            !self.is_secret() && row.cells.iter().any(|cell| needle.is_in(&cell.to_string()))
        };
        let mut rows: Vec<_> =
            self.all.iter().filter(|row| typed.is_empty() || passes(row)).cloned().collect();
        let own = match &self.purpose {
            _ if typed.is_empty() => None,
            Purpose::Value(setting) if setting.kind != SettingKind::Pick => {
                Some(Command::Set(Box::new(setting.clone()), Some(typed.to_owned())))
            }
            Purpose::Baseline => Some(Command::Baseline(Baseline::Revision(typed.to_owned()))),
            _ => None,
        };
        if let Some(command) = own {
            let label = if self.is_secret() {
                Line::plain("Use it")
            } else {
                Line::of(typed, Role::Strong)
            };
            rows.insert(0, Row { cells: vec![label, Line::muted("as typed")], command });
        }
        self.rows = rows;
    }

    /// Whether the screen behind it follows each choice.
    pub fn is_live(&self) -> bool {
        matches!(self.purpose, Purpose::Settings | Purpose::Value(_))
    }

    /// It keeps its width while it is filtered. A live one sits low, so that the values stay in sight.
    pub fn parts(&self, screen: Rect) -> Parts {
        let columns =
            table::natural_widths(self.all.iter().chain(&self.rows).map(|row| &row.cells[..]));
        let intro_width = self.intro.iter().map(Line::width).max().unwrap_or(0).min(70);
        let wanted = (columns.iter().map(|width| width + 2).sum::<usize>().max(intro_width + 2)
            + 4)
        .max(NARROWEST);
        let width = (wanted.min(WIDEST.into()) as u16).min(screen.width);
        let mut intro: Vec<_> =
            self.intro.iter().flat_map(|line| line.wrap(width.saturating_sub(6).into())).collect();
        intro.extend((!intro.is_empty()).then(Line::default));
        let field_height = if self.placeholder().is_some() { 2 } else { 0 };
        // A field above the rows would jump with each letter if a low dialog shrank.
        let rows = if self.is_live() {
            self.all.len() + usize::from(field_height > 0)
        } else {
            self.rows.len()
        };
        let wanted = intro.len() + usize::from(field_height) + rows.max(1) + 2;
        let tallest = screen.height.saturating_sub(3).min(if self.is_live() {
            (screen.height / 2).max(14)
        } else {
            u16::MAX
        });
        let height = wanted.min(tallest.into()) as u16;
        let lowest = screen.height.saturating_sub(height + 2);
        let y = if self.is_live() { lowest } else { lowest.min(screen.height / 8) };
        let frame = Rect::new((screen.width - width) / 2, y, width, height);
        // In a low window the rows matter more than the words.
        intro.truncate(
            usize::from(height.saturating_sub(field_height + 2))
                .saturating_sub(self.rows.len().clamp(1, 3)),
        );
        let (field, rows) =
            split_rows(split_rows(inside(frame), intro.len() as u16).1, field_height);
        Parts { frame, intro, field, rows, columns }
    }
}
