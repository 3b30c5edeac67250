//! Lines and borders, put into cells in the theme's styles. What lies outside the screen is dropped.

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::style::{Modifier, Style};
use ratatui::widgets::{Block, BorderType, Clear, Widget};
use tui_input::Input;

use crate::tui::look::{Line, Role, Theme};
use crate::tui::state::Cursor;
use crate::tui::state::layout::inside;

pub struct Canvas<'a> {
    pub cells: Buffer,
    /// Where the terminal's own cursor goes, while something is typed.
    pub caret: Option<Position>,
    theme: &'a Theme,
}

/// What a pane's border says: its title at the top left, and words in two other corners.
#[derive(Default)]
pub struct Border {
    pub has_focus: bool,
    pub title: Line,
    pub top_right: Line,
    pub bottom_right: Line,
}

impl<'a> Canvas<'a> {
    pub fn new(area: Rect, theme: &'a Theme) -> Self {
        let mut canvas = Self { cells: Buffer::empty(area), caret: None, theme };
        canvas.clear(area);
        canvas
    }

    pub fn clear(&mut self, area: Rect) {
        let area = area.intersection(self.cells.area);
        Clear.render(area, &mut self.cells);
        self.cells.set_style(area, self.theme.style(Role::Text));
    }

    /// Puts what was drawn into the background.
    pub fn fade(&mut self, area: Rect) {
        let style = self.theme.style(Role::Text).patch(self.theme.style(Role::Border));
        self.cells.set_style(area, Style::reset().patch(style));
    }

    /// Writes in one row of `area`, cut to its width.
    pub fn put(&mut self, area: Rect, row: usize, line: Line) {
        let Some(Rect { mut x, y, width, .. }) = self.row(area, row) else { return };
        let end = x + width;
        for (text, role) in line.cut(width.into()).pieces() {
            let room = usize::from(end - x);
            x = self.cells.set_stringn(x, y, text, room, self.theme.style(role)).0;
        }
    }

    /// Writes lines from the top of `area` down.
    pub fn put_all(&mut self, area: Rect, lines: impl IntoIterator<Item = Line>) {
        for (row, line) in lines.into_iter().enumerate() {
            self.put(area, row, line);
        }
    }

    /// Lays a role over a whole row. In a reversed bar, dim text would show as blotches, so it is
    /// made plain.
    pub fn tint(&mut self, area: Rect, row: usize, role: Role) {
        let style = self.theme.style(role);
        let is_bar = style.add_modifier.contains(Modifier::REVERSED);
        if let Some(row) = self.row(area, row) {
            self.cells
                .set_style(row, if is_bar { style.remove_modifier(Modifier::DIM) } else { style });
        }
    }

    /// Draws the rows of a list that are in sight, with the cursor's mark before each.
    pub fn rows(
        &mut self,
        area: Rect,
        cursor: Cursor,
        count: usize,
        has_focus: bool,
        row: impl Fn(usize) -> Line,
    ) {
        for (y, at) in cursor.visible(count, area.height.into()).enumerate() {
            let mark = if at == cursor.at { "›" } else { " " };
            self.put(area, y, Line::of(mark, Role::Accent).then(row(at)));
            if at == cursor.at {
                self.tint(area, y, if has_focus { Role::Cursor } else { Role::RestingCursor });
            }
        }
    }

    /// Draws a border, heavy for the focus, and gives the room inside it.
    pub fn border(&mut self, area: Rect, border: Border) -> Rect {
        let area = area.intersection(self.cells.area);
        let (shape, role) = if border.has_focus {
            (BorderType::Thick, Role::Focus)
        } else {
            (BorderType::Rounded, Role::Border)
        };
        Block::bordered()
            .border_type(shape)
            .border_style(self.theme.style(role))
            .render(area, &mut self.cells);
        // The title keeps up to half of the top edge, and gets whatever the other corner leaves.
        let room = usize::from(area.width.saturating_sub(7));
        let top_right =
            border.top_right.cut(room.saturating_sub(border.title.width().min(room / 2) + 2));
        let taken = if top_right.is_empty() { 0 } else { top_right.width() + 2 };
        let title = border.title.cut((room + 2).saturating_sub(taken));
        self.label(area, 0, Some(1), if border.has_focus { title.emphasised() } else { title });
        self.label(area, 0, None, top_right);
        self.label(area, area.height.saturating_sub(1), None, border.bottom_right.cut(room + 1));
        inside(area)
    }

    /// Draws one row of typed text, scrolled to keep the caret in sight. `shown` is that text in
    /// its roles.
    pub fn field(&mut self, area: Rect, input: &Input, shown: Line) {
        let head: String = shown.to_string().chars().take(input.cursor()).collect();
        let column = Line::plain(head).width();
        let hidden = (column + 1).saturating_sub(area.width.into());
        self.put(area, 0, shown.columns(hidden, usize::MAX));
        self.caret =
            self.row(area, 0).map(|row| Position::new(row.x + (column - hidden) as u16, row.y));
    }

    /// Writes on a border, from a column or else at the right.
    fn label(&mut self, area: Rect, row: u16, column: Option<u16>, text: Line) {
        if text.is_empty() {
            return;
        }
        let text = Line::plain(" ").then(text).gap(1);
        let width = text.width() as u16;
        let x = column.map_or(area.right().saturating_sub(width + 2), |column| area.x + column);
        let place = Rect::new(x, area.y + row, width, 1).intersection(area);
        self.clear(place);
        self.put(place, 0, text);
    }

    /// One row of `area`, if it is on the screen.
    fn row(&self, area: Rect, row: usize) -> Option<Rect> {
        let area = area.intersection(self.cells.area);
        (row < area.height.into() && area.width > 0).then(|| Rect {
            y: area.y + row as u16,
            height: 1,
            ..area
        })
    }
}

/// `area` without some columns at each side.
pub fn padded(area: Rect, columns: u16) -> Rect {
    area.inner(ratatui::layout::Margin::new(columns, 0))
}
