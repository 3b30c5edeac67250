//! The Why pane: every definition, and in the room that is left, the lines of the chosen one's file.

use ratatui::layout::Rect;

use super::canvas::{Border, Canvas};
use super::{has_focus, position};
use crate::tui::look::{Line, Role};
use crate::tui::state::layout::split_rows;
use crate::tui::state::{Pane, State};
use crate::tui::work::why::Excerpt;

/// The rows that an excerpt wants at least: a blank line, the file's name, and two of its lines.
const EXCERPT_ROWS: usize = 4;

pub fn draw(canvas: &mut Canvas, state: &State, area: Rect) {
    let why = &state.why;
    let has_focus = has_focus(state, Pane::Why);
    let title =
        if why.content.title.is_empty() { Line::plain("Why") } else { why.content.title.clone() };
    let height = usize::from(area.height.saturating_sub(2));
    let is_brief = !has_focus && why.cursor.at == 0 && why.lines.len() + EXCERPT_ROWS > height;
    // One line more than fits shows that there are more.
    let lines: Vec<_> = if is_brief {
        why.brief(height + 1)
    } else {
        why.lines
            .iter()
            .skip(why.cursor.top)
            .take(height + 1)
            .map(|line| line.text.clone())
            .collect()
    };
    let overflows = lines.len() > height || why.cursor.top > 0;
    let top_right = if overflows { position(why.cursor, why.lines.len()) } else { Line::default() };
    let bottom_right = Line::muted(why.content.command.as_deref().unwrap_or_default());
    let area = canvas.border(area, Border { has_focus, title, top_right, bottom_right });
    let (_, rest) = split_rows(area, lines.len() as u16);
    if has_focus {
        canvas.rows(area, why.cursor, why.lines.len(), true, |at| why.lines[at].text.clone());
    } else {
        canvas.put_all(area, lines.into_iter().map(|line| Line::plain(" ").then(line)));
    }
    if let Some(excerpt) = why.excerpt().filter(|_| rest.height >= 2) {
        // The blank line is given up before the file's name, and that before the line itself.
        let (_, below_blank) = split_rows(rest, (rest.height > 2).into());
        draw_excerpt(canvas, excerpt, below_blank);
    }
}

fn draw_excerpt(canvas: &mut Canvas, excerpt: &Excerpt, area: Rect) {
    let name = Line::of(excerpt.origin.source.name(), Role::Source)
        .cut_path(area.width.saturating_sub(2).into());
    canvas.put(area, 0, Line::plain(" ").then(name));
    let rows = usize::from(area.height - 1);
    let own = excerpt.origin.line as usize - excerpt.first;
    // The line that matters stands a third of the way down, as far as the file allows.
    let start = own.saturating_sub(rows / 3).min(excerpt.lines.len().saturating_sub(rows));
    let digits = (excerpt.first + (start + rows).min(excerpt.lines.len()) - 1).to_string().len();
    for (row, (index, line)) in excerpt.lines.iter().enumerate().skip(start).take(rows).enumerate()
    {
        let (mark, role) =
            if index == own { (" ▸ ", Role::Accent) } else { ("   ", Role::Muted) };
        let number = Line::of(format!("{mark}{:>digits$}", excerpt.first + index), role)
            .and(" │ ", Role::Border);
        canvas.put(
            area,
            row + 1,
            number.then(if index == own { line.clone().emphasised() } else { line.clone() }),
        );
    }
}
