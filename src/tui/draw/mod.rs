//! The state as cells. Only the rows that are in sight are formatted.

mod canvas;
mod dialog;
mod footer;
mod groups;
mod header;
mod list;
mod nodes;
mod pattern;
mod variables;
mod why;

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};

use super::look::glyphs::Glyphs;
use super::look::{Line, Theme};
use super::state::variables::Fold;
use super::state::{Cursor, Mode, Pane, State};
use super::work::JobKind;
use canvas::Canvas;

/// Shorter work would only flicker.
const WORTH_MENTIONING: Duration = Duration::from_millis(200);

/// One frame: all cells of the screen, and where the terminal's own cursor goes.
#[derive(Default, PartialEq)]
pub struct Picture {
    pub cells: Buffer,
    pub caret: Option<Position>,
}

pub fn draw(state: &State, theme: &Theme, glyphs: Glyphs) -> Picture {
    let canvas = &mut Canvas::new(state.area, theme);
    header::draw(canvas, state);
    // Before the first choice there is nothing to put behind the chooser.
    let is_blank =
        state.session.shown.is_none() && state.session.fault.is_none() && !state.dialogs.is_empty();
    if !is_blank {
        pattern::draw(canvas, state);
        for &(pane, area) in &state.layout.panes {
            match pane {
                Pane::Nodes => nodes::draw(canvas, state, area),
                Pane::Variables => variables::draw(canvas, state, area),
                Pane::Groups => groups::draw(canvas, state, area),
                Pane::Why => why::draw(canvas, state, area),
                Pane::List | Pane::Detail => list::draw(canvas, state, pane, area),
            }
        }
    }
    footer::draw(canvas, state);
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

/// The cursor's place in its list: `4/38`.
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
    canvas.put_all(area, text.wrap(area.width.into()));
}

/// How far a job is, in words, if it has taken long.
fn slow_work(state: &State, kind: JobKind) -> Option<Line> {
    let (since, progress) = state.jobs.pending(kind)?;
    if state.now < since + WORTH_MENTIONING {
        return None;
    }
    let percent = (progress.done.load(Relaxed) * 100).checked_div(progress.total.load(Relaxed));
    Some(match percent {
        Some(percent) => Line::muted(format!("working… {percent}%")),
        None => Line::muted("working…"),
    })
}
