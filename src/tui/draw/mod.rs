//! The state as cells. Only the rows that are in sight are formatted.

mod canvas;
mod dialog;
mod edges;
mod groups;
mod list;
mod nodes;
mod pattern;
mod variables;
mod why;

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};

use super::look::glyphs::Glyphs;
use super::look::{Line, Theme};
use super::state::variables::Fold;
use super::state::{Cursor, Mode, Pane, State};
use canvas::Canvas;

#[derive(Default, PartialEq)]
pub struct Picture {
    pub cells: Buffer,
    pub caret: Option<Position>,
}

pub fn draw(state: &State, theme: &Theme, glyphs: Glyphs) -> Picture {
    let canvas = &mut Canvas::new(state.area, theme);
    edges::header(canvas, state);
    // Before the first choice there is nothing to put behind the chooser.
    let is_blank =
        state.session.shown.is_none() && state.session.fault.is_none() && !state.dialogs.is_empty();
    if !is_blank {
        pattern::draw(canvas, state);
    }
    for (pane, area) in state.layout.panes.iter().filter(|_| !is_blank) {
        let draw = match pane {
            Pane::Nodes => nodes::draw,
            Pane::Variables => variables::draw,
            Pane::Groups => groups::draw,
            Pane::Why => why::draw,
            Pane::List => list::draw,
        };
        draw(canvas, state, *area);
    }
    edges::footer(canvas, state);
    if let Some(dialog) = state.dialogs.last() {
        dialog::draw(canvas, dialog, state.area);
    }
    glyphs.apply(&mut canvas.cells);
    Picture { cells: std::mem::take(&mut canvas.cells), caret: canvas.caret }
}

/// Whether the pane gets the heavy border.
fn has_focus(state: &State, pane: Pane) -> bool {
    state.focus == pane && state.dialogs.is_empty() && !matches!(state.mode, Mode::Pattern { .. })
}

/// `4/38`
fn position(cursor: Cursor, rows: usize) -> Line {
    Line::muted(if rows == 0 { String::new() } else { format!("{}/{rows}", cursor.at + 1) })
}

fn fold_mark(fold: Fold) -> Line {
    Line::muted(match fold {
        Fold::Leaf => "  ",
        Fold::Folded => "▸ ",
        Fold::Unfolded => "▾ ",
    })
}

/// Words in place of a pane's rows.
fn paragraph(canvas: &mut Canvas, area: Rect, text: &Line) {
    let area = canvas::padded(area, 1);
    text.wrap(area.width.into())
        .into_iter()
        .enumerate()
        .for_each(|(row, line)| canvas.put(area, row, line));
}
