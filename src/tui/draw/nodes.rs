//! The Nodes pane.

use ratatui::layout::Rect;

use super::canvas::{Border, Canvas};
use super::{has_focus, paragraph, position};
use crate::tui::look::{Line, Role};
use crate::tui::state::{Pane, State};
use crate::tui::work::select::Targets;

pub fn draw(canvas: &mut Canvas, state: &State, area: Rect) {
    let nodes = &state.nodes;
    let preview = nodes.targets.as_ref().and_then(|targets| targets.preview.as_ref());
    let border = match preview {
        Some(preview) => Border {
            title: Line::of(format!("preview of {preview}"), Role::Warning),
            ..Border::default()
        },
        None => Border {
            title: Line::plain("Nodes"),
            top_right: position(nodes.cursor, nodes.rows()),
            ..Border::default()
        },
    };
    let area = canvas.border(area, Border { has_focus: has_focus(state, Pane::Nodes), ..border });
    let Some(targets) = &nodes.targets else { return };
    if targets.rows() == 0 {
        let text =
            if targets.loaded.all.is_empty() { "There are no nodes." } else { "No node matches." };
        return paragraph(canvas, area, &Line::muted(text));
    }
    let width = usize::from(area.width.saturating_sub(2));
    // The cursor stays lit while the pattern is typed, since the arrows still move it.
    let has_focus = state.focus == Pane::Nodes && state.dialogs.is_empty();
    canvas.rows(area, nodes.cursor, nodes.rows(), has_focus, |at| row(state, targets, at, width));
}

fn row(state: &State, targets: &Targets, at: usize, width: usize) -> Line {
    let nodes = &state.nodes;
    let Some(name) = nodes.name(at) else { return Line::default() };
    let is_doubtful = at >= targets.nodes.len();
    let mut marks = Line::default();
    if nodes.marked.as_ref() == Some(name) {
        marks = marks.and("●", Role::Accent);
    }
    if targets.row(at).is_some_and(|node| targets.loaded.fleet().is_made_up(node)) {
        marks = marks.and("~", Role::Warning);
    }
    if is_doubtful && targets.preview.is_none() {
        marks = marks.and("?", Role::Warning);
    }
    if state.session.fleet_problems.affected_nodes.contains(name) {
        marks = marks.and("!", Role::Error);
    }
    if state.session.change_count.as_ref().is_some_and(|count| count.nodes.contains_key(name)) {
        marks = marks.and("*", Role::Changed);
    }
    let role = if is_doubtful || state.pattern.error.is_some() { Role::Muted } else { Role::Text };
    // A name that is cut should still differ from those beside it.
    let neighbours =
        [at.checked_sub(1), Some(at + 1)].into_iter().filter_map(|row| nodes.name(row?));
    let shared_start = neighbours
        .map(|other| name.chars().zip(other.chars()).take_while(|(a, b)| a == b).count())
        .max()
        .unwrap_or(0);
    let room = width.saturating_sub(marks.width() + usize::from(!marks.is_empty()));
    Line::plain(" ").and(name, role).cut_keeping(1 + shared_start, room).spread(marks, width)
}
