//! The list of a further view.

use ratatui::layout::Rect;

use super::canvas::{Canvas, Frame, padded};
use super::{edges, fold_mark, has_focus, paragraph, position};
use crate::tui::look::{Line, Role, table};
use crate::tui::state::{Pane, State};
use crate::tui::work::Slot;

/// The cursor's mark, a space and the fold's arrow.
const MARGIN: usize = 4;

pub fn draw(canvas: &mut Canvas, state: &State, area: Rect) {
    let has_focus = has_focus(state, Pane::List);
    let working = edges::slow_work(state, Slot::View);
    let Some((list, listing)) = state.list().and_then(|list| Some((list, list.listing.as_ref()?)))
    else {
        let title = Line::plain(state.view.map_or("", |view| view.name));
        let area = canvas.frame(area, Frame { has_focus, title, ..Frame::default() });
        return paragraph(canvas, area, &working.unwrap_or_default());
    };
    let filter =
        (!list.filter.is_empty()).then(|| Line::of(format!("/{}", list.filter), Role::Changed));
    let rows = state.layout.inside(Pane::List);
    let place =
        (list.rows.len() > rows.height.into()).then(|| position(list.cursor, list.rows.len()));
    let top_right =
        filter.into_iter().chain([working.unwrap_or_else(|| listing.summary.clone())]).chain(place);
    let top_right = Line::joined(top_right.filter(|part| !part.is_empty()), &Line::plain("  "));
    let bottom_right = Line::muted(listing.command.as_deref().unwrap_or_default());
    let area = canvas
        .frame(area, Frame { has_focus, title: listing.title.clone(), top_right, bottom_right });

    let columns =
        table::fitted(&listing.columns, usize::from(area.width).saturating_sub(MARGIN + 1));
    let above = Rect { height: area.height.saturating_sub(rows.height), ..area };
    let heading = (!listing.headings.is_empty() && !listing.items.is_empty())
        .then(|| Line::default().gap(MARGIN - 1).then(table::row(&listing.headings, &columns)));
    let intro = listing.intro_lines(area.width.saturating_sub(2).into()).into_iter();
    let intro = intro.take(usize::from(above.height).saturating_sub(heading.iter().count()));
    intro
        .chain(heading)
        .enumerate()
        .for_each(|(row, line)| canvas.put(padded(above, 1), row, line));

    canvas.rows(rows, list.cursor, list.rows.len(), has_focus, |at| {
        let Some((item, member)) = list.get(at) else { return Line::default() };
        let indent = (list.depth(at) * 2).min(usize::from(area.width) / 2);
        let mut columns = columns.clone();
        columns.iter_mut().take(1).for_each(|first| *first = first.saturating_sub(indent));
        let text = member.map_or_else(|| table::row(&item.cells, &columns), Line::plain);
        Line::default().gap(1 + indent).then(fold_mark(list.rows[at].fold)).then(text)
    });
}
