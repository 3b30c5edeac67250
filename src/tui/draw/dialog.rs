//! A dialog, over the panes.

use ratatui::layout::{Margin, Rect};

use super::canvas::{Border, Canvas, padded};
use super::{paragraph, position};
use crate::tui::look::{Line, table};
use crate::tui::state::dialog::Dialog;
use crate::tui::state::layout::inside;

pub fn draw(canvas: &mut Canvas, dialog: &Dialog, screen: Rect) {
    let layout = dialog.layout(screen);
    if !dialog.is_live() {
        canvas.fade(Rect { height: screen.height.saturating_sub(2), ..screen });
    }
    canvas.clear(layout.frame.outer(Margin::new(1, 0)));
    let overflows = dialog.rows.len() > layout.rows.height.into();
    let top_right =
        if overflows { position(dialog.cursor, dialog.rows.len()) } else { Line::default() };
    canvas.border(
        layout.frame,
        Border {
            has_focus: true,
            title: Line::plain(&dialog.title),
            top_right,
            ..Border::default()
        },
    );
    canvas.put_all(padded(inside(layout.frame), 2), layout.intro);
    canvas.caret = None;
    if let Some(placeholder) = dialog.placeholder() {
        let field = padded(layout.field, 2);
        let typed = dialog.input.value();
        canvas.put(field, 0, Line::muted(if typed.is_empty() { placeholder } else { "" }));
        let shown =
            if dialog.is_secret() { "•".repeat(typed.chars().count()) } else { typed.to_owned() };
        canvas.field(field, &dialog.input, Line::plain(shown));
    }
    if dialog.rows.is_empty() && !dialog.input.value().is_empty() {
        paragraph(canvas, padded(layout.rows, 1), &Line::muted("Nothing matches."));
    }
    let columns = table::fitted(&layout.columns, layout.rows.width.saturating_sub(3).into());
    canvas.rows(layout.rows, dialog.cursor, dialog.rows.len(), true, |at| {
        Line::plain(" ").then(table::row(&dialog.rows[at].cells, &columns))
    });
}
