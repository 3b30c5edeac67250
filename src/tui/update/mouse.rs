//! A click selects or folds, and the wheel scrolls the pane under the pointer.

use crossterm::event::{MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Position;

use crate::tui::keys::{Action, Direction, Motion};
use crate::tui::state::variables::{Fold, VariableRow};
use crate::tui::state::{Mode, Pane, State, tabs};

const ROWS_PER_NOTCH: usize = 3;
/// In a row that is not indented, a click left of this column is on the fold's arrow.
const ARROW_END: usize = 6;

impl State {
    pub(super) fn on_mouse(&mut self, event: MouseEvent) {
        let at = Position::new(event.column, event.row);
        match event.kind {
            MouseEventKind::Down(MouseButton::Left) if self.dialogs.is_empty() => self.click(at),
            MouseEventKind::Down(MouseButton::Left) => self.click_in_dialog(at),
            MouseEventKind::ScrollUp => self.scroll(at, Direction::Backward),
            MouseEventKind::ScrollDown => self.scroll(at, Direction::Forward),
            _ => {}
        }
    }

    fn click(&mut self, at: Position) {
        self.message = None;
        if self.layout.pattern.contains(at) {
            if !matches!(self.mode, Mode::Pattern { .. }) {
                self.start_pattern();
            }
            return;
        }
        self.mode = Mode::Browsing;
        self.pattern.completion = None;
        if let Some(tab) = tabs::tabs(self).iter().find(|tab| tab.area.contains(at)) {
            return self.browse(Action::View(tab.key));
        }
        let Some(pane) = self.pane_at(at) else { return };
        let inside = self.layout.inside(pane);
        let had_focus = std::mem::replace(&mut self.focus, pane) == pane;
        let (cursor, rows) = self.cursor_mut(pane);
        let was_at = cursor.at;
        let row = cursor.top + usize::from(at.y.saturating_sub(inside.y));
        if !inside.contains(at) || row >= rows {
            return;
        }
        self.select(pane, row);
        let depth = match pane {
            Pane::Variables => self.variables.row().map_or(0, VariableRow::indent),
            _ => self.list().map_or(0, |list| list.depth(row)),
        };
        let is_on_arrow = usize::from(at.x - inside.x) < ARROW_END + 2 * depth;
        let is_second_click = had_focus && was_at == row;
        if self.fold_state() != Fold::Leaf && (is_on_arrow || is_second_click) {
            self.toggle_fold();
        }
    }

    fn click_in_dialog(&mut self, at: Position) {
        let area = self.area;
        let Some(dialog) = self.dialogs.last_mut() else { return };
        let layout = dialog.layout(area);
        let row = dialog.cursor.top + usize::from(at.y.saturating_sub(layout.rows.y));
        if layout.rows.contains(at) && row < dialog.rows.len() {
            // The first click only selects, so that a slip of the hand allows nothing.
            if std::mem::replace(&mut dialog.cursor.at, row) == row {
                self.act_in_dialog(Action::Follow);
            }
        } else if !layout.frame.contains(at) {
            self.act_in_dialog(Action::Back);
        }
    }

    fn scroll(&mut self, at: Position, direction: Direction) {
        if !self.dialogs.is_empty() {
            return self.act_in_dialog(Action::Move(Motion::Row(direction)));
        }
        let Some(pane) = self.pane_at(at) else { return };
        let height = self.layout.inside(pane).height.into();
        let (cursor, rows) = self.cursor_mut(pane);
        let at = cursor.scroll(direction, ROWS_PER_NOTCH, rows, height);
        self.select(pane, at);
    }

    fn pane_at(&self, at: Position) -> Option<Pane> {
        self.layout.panes.iter().find(|(_, area)| area.contains(at)).map(|(pane, _)| *pane)
    }
}
