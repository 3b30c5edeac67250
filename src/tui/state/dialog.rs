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
    /// The rows that show: those that pass the filter, and one for the typed text where any text
    /// will do.
    pub rows: Vec<DialogRow>,
    all: Vec<DialogRow>,
}

pub enum Purpose {
    Help,
    Settings,
    /// It lists the ways to open the directory.
    Chooser,
    Confirm,
    /// It asks for the value of this setting.
    Value(Setting),
    /// It asks what Changes compares with.
    Baseline,
    /// It asks whose view of the data Variables shows.
    Viewpoint,
}

#[derive(Clone)]
pub struct DialogRow {
    pub cells: Vec<Line>,
    pub command: Command,
}

/// Where a dialog's parts are.
pub struct DialogLayout {
    pub frame: Rect,
    /// The introduction, wrapped and cut to fit.
    pub intro: Vec<Line>,
    pub field: Rect,
    pub rows: Rect,
    /// The width that each column would like.
    pub columns: Vec<usize>,
}

impl Dialog {
    pub fn new(
        purpose: Purpose,
        title: impl Into<String>,
        intro: Vec<Line>,
        rows: Vec<DialogRow>,
    ) -> Self {
        Self {
            purpose,
            title: title.into(),
            intro,
            input: Input::default(),
            cursor: Cursor::default(),
            rows: rows.clone(),
            all: rows,
        }
    }

    /// A question with yes and no. `Enter` alone declines, so that nothing is allowed by a slip.
    pub fn confirm(title: &str, question: Line, yes: &str, command: Command) -> Self {
        let row = |text, command| DialogRow { cells: vec![Line::plain(text)], command };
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
            Purpose::Help | Purpose::Chooser | Purpose::Viewpoint | Purpose::Value(_) => {
                Some("type to filter")
            }
        }
    }

    pub fn is_secret(&self) -> bool {
        matches!(&self.purpose, Purpose::Value(setting) if setting.kind == SettingKind::Secret)
    }

    pub fn command(&self) -> Option<&Command> {
        self.rows.get(self.cursor.at).map(|row| &row.command)
    }

    pub fn set_rows(&mut self, rows: Vec<DialogRow>) {
        self.all = rows;
        self.filter();
    }

    /// Brings `rows` into line with the typed text.
    pub fn filter(&mut self) {
        let typed = self.input.value();
        let needle = Needle::new(typed);
        let passes = |row: &&DialogRow| {
            !self.is_secret() && row.cells.iter().any(|cell| needle.is_in(&cell.to_string()))
        };
        let mut rows: Vec<_> =
            self.all.iter().filter(|row| typed.is_empty() || passes(row)).cloned().collect();
        let use_typed = match &self.purpose {
            _ if typed.is_empty() => None,
            Purpose::Value(setting) if setting.kind != SettingKind::Pick => {
                Some(Command::Set(Box::new(setting.clone()), Some(typed.to_owned())))
            }
            Purpose::Baseline => Some(Command::Baseline(Baseline::Revision(typed.to_owned()))),
            _ => None,
        };
        if let Some(command) = use_typed {
            let label = if self.is_secret() {
                Line::plain("Use it")
            } else {
                Line::of(typed, Role::Strong)
            };
            rows.insert(0, DialogRow { cells: vec![label, Line::muted("as typed")], command });
        }
        self.rows = rows;
    }

    /// Whether the screen behind it follows each choice.
    pub fn is_live(&self) -> bool {
        matches!(self.purpose, Purpose::Settings | Purpose::Value(_))
    }

    /// Lays the dialog out. A live one sits low on the screen, so that the values stay in sight.
    pub fn layout(&self, screen: Rect) -> DialogLayout {
        // Hidden rows count too, so that the dialog keeps its width while it is filtered.
        let columns =
            table::natural_widths(self.all.iter().chain(&self.rows).map(|row| &row.cells[..]));
        let width = self.wanted_width(&columns).min(screen.width);
        let mut intro: Vec<_> =
            self.intro.iter().flat_map(|line| line.wrap(width.saturating_sub(6).into())).collect();
        if !intro.is_empty() {
            intro.push(Line::default());
        }
        let field_height = if self.placeholder().is_some() { 2 } else { 0 };
        let height = self.height(intro.len(), field_height, screen);
        let lowest = screen.height.saturating_sub(height + 2);
        let y = if self.is_live() { lowest } else { lowest.min(screen.height / 8) };
        let frame = Rect::new((screen.width - width) / 2, y, width, height);
        // In a low window the rows matter more than the words.
        let room = usize::from(height.saturating_sub(field_height + 2));
        intro.truncate(room.saturating_sub(self.rows.len().clamp(1, 3)));
        let (_, below_intro) = split_rows(inside(frame), intro.len() as u16);
        let (field, rows) = split_rows(below_intro, field_height);
        DialogLayout { frame, intro, field, rows, columns }
    }

    /// The width that the rows and the introduction would like, with the border and the margins.
    fn wanted_width(&self, columns: &[usize]) -> u16 {
        let of_rows: usize = columns.iter().map(|width| width + 2).sum();
        let of_intro = self.intro.iter().map(Line::width).max().unwrap_or(0).min(70) + 2;
        (of_rows.max(of_intro) + 4).clamp(NARROWEST, WIDEST.into()) as u16
    }

    /// The height with the border, as far as the screen allows it.
    fn height(&self, intro_height: usize, field_height: u16, screen: Rect) -> u16 {
        let mut rows = self.rows.len();
        let mut tallest = screen.height.saturating_sub(3);
        if self.is_live() {
            // A field above the rows would jump with each letter if a low dialog shrank.
            rows = self.all.len() + usize::from(field_height > 0);
            tallest = tallest.min((screen.height / 2).max(14));
        }
        let wanted = intro_height + usize::from(field_height) + rows.max(1) + 2;
        wanted.min(tallest.into()) as u16
    }
}
