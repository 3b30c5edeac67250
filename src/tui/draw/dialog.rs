//! A dialog, over the panes.

use ratatui::layout::{Margin, Rect};

use super::canvas::{Canvas, Frame, padded};
use super::{paragraph, position};
use crate::tui::look::{Line, table};
use crate::tui::state::dialog::Dialog;
use crate::tui::state::layout::inside;

pub fn draw(canvas: &mut Canvas, dialog: &Dialog, screen: Rect) {
    let parts = dialog.parts(screen);
    if !dialog.is_live() {
        canvas.fade(Rect { height: screen.height.saturating_sub(2), ..screen });
    }
    canvas.clear(parts.frame.outer(Margin::new(1, 0)));
    let overflows = dialog.rows.len() > parts.rows.height.into();
    let top_right =
        if overflows { position(dialog.cursor, dialog.rows.len()) } else { Line::default() };
    canvas.frame(
        parts.frame,
        Frame { has_focus: true, title: Line::plain(&dialog.title), top_right, ..Frame::default() },
    );
    for (row, line) in parts.intro.into_iter().enumerate() {
        canvas.put(padded(inside(parts.frame), 2), row, line);
    }
    canvas.caret = None;
    if let Some(placeholder) = dialog.placeholder() {
        let (field, typed) = (padded(parts.field, 2), dialog.input.value());
        canvas.put(field, 0, Line::muted(if typed.is_empty() { placeholder } else { "" }));
        let shown =
            if dialog.is_secret() { "•".repeat(typed.chars().count()) } else { typed.to_owned() };
        canvas.field(field, &dialog.input, Line::plain(shown));
    }
    if dialog.rows.is_empty() && !dialog.input.value().is_empty() {
        paragraph(canvas, padded(parts.rows, 1), &Line::muted("Nothing matches."));
    }
    let columns = table::fitted(&parts.columns, parts.rows.width.saturating_sub(3).into());
    canvas.rows(parts.rows, dialog.cursor, dialog.rows.len(), true, |at| {
        Line::plain(" ").then(table::row(&dialog.rows[at].cells, &columns))
    });
}
