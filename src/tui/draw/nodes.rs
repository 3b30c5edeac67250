//! The Nodes pane.

use ratatui::layout::Rect;

use super::canvas::{Canvas, Frame};
use super::{has_focus, paragraph, position};
use crate::tui::look::{Line, Role};
use crate::tui::state::{Pane, State};

pub fn draw(canvas: &mut Canvas, state: &State, area: Rect) {
    let nodes = &state.nodes;
    let preview = nodes.targets.as_ref().and_then(|targets| targets.preview.as_ref());
    let frame = match preview {
        Some(preview) => Frame {
            title: Line::of(format!("preview of {preview}"), Role::Warning),
            ..Frame::default()
        },
        None => Frame {
            title: Line::plain("Nodes"),
            top_right: position(nodes.cursor, nodes.rows()),
            ..Frame::default()
        },
    };
    let area = canvas.frame(area, Frame { has_focus: has_focus(state, Pane::Nodes), ..frame });
    let Some(targets) = &nodes.targets else { return };
    if targets.rows() == 0 {
        let text =
            if targets.loaded.all.is_empty() { "There are no nodes." } else { "No node matches." };
        return paragraph(canvas, area, &Line::muted(text));
    }
    let width = usize::from(area.width.saturating_sub(2));
    let has_focus = state.focus == Pane::Nodes && state.dialogs.is_empty();
    canvas.rows(area, nodes.cursor, nodes.rows(), has_focus, |at| {
        let Some(name) = nodes.name(at) else { return Line::default() };
        let is_doubtful = at >= targets.nodes.len();
        let marks = [
            (nodes.marked.as_ref() == Some(name), "●", Role::Accent),
            (is_doubtful && preview.is_none(), "?", Role::Warning),
            (state.session.census.troubled.contains(name), "!", Role::Error),
            (
                state.session.tally.as_ref().is_some_and(|tally| tally.nodes.contains_key(name)),
                "*",
                Role::Changed,
            ),
        ];
        let marks = marks
            .into_iter()
            .filter(|(applies, ..)| *applies)
            .fold(Line::default(), |line, (_, mark, role)| line.and(mark, role));
        let role =
            if is_doubtful || state.pattern.error.is_some() { Role::Muted } else { Role::Text };
        // A name that is cut should still differ from those beside it.
        let beside =
            [at.checked_sub(1), Some(at + 1)].into_iter().filter_map(|row| nodes.name(row?));
        let alike = beside
            .map(|other| name.chars().zip(other.chars()).take_while(|(a, b)| a == b).count())
            .max();
        let room = width.saturating_sub(marks.width() + usize::from(!marks.is_empty()));
        Line::plain(" ")
            .and(name, role)
            .cut_keeping(1 + alike.unwrap_or(0), room)
            .spread(marks, width)
    });
}
