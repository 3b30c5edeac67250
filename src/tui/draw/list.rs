//! The list of any view but Explore.

use ratatui::layout::Rect;

use super::canvas::{Border, Canvas, padded};
use super::{fold_mark, has_focus, paragraph, position, slow_work};
use crate::tui::look::{Line, Role, table};
use crate::tui::state::variables::Fold;
use crate::tui::state::{Pane, State};
use crate::tui::work::JobKind;

/// The columns that the cursor's mark, a space and the fold's arrow take.
const MARGIN: usize = 4;

pub fn draw(canvas: &mut Canvas, state: &State, pane: Pane, area: Rect) {
    let has_focus = has_focus(state, pane);
    let job = if pane == Pane::Detail { JobKind::ListDetail } else { JobKind::ListView };
    let working = slow_work(state, job);
    let Some((list, listing)) =
        state.list_in(pane).and_then(|list| Some((list, list.listing.as_ref()?)))
    else {
        let view = state.view.filter(|_| pane == Pane::List).zip(state.session.shown.as_ref());
        let title =
            Line::plain(view.map(|(view, shown)| view.name_in(shown.fleet())).unwrap_or_default());
        let area = canvas.border(area, Border { has_focus, title, ..Border::default() });
        return paragraph(canvas, area, &working.unwrap_or_default());
    };
    let rows = state.layout.inside(pane);
    let mut top_right = Vec::new();
    if !list.filter.is_empty() {
        top_right.push(Line::of(format!("/{}", list.filter), Role::Changed));
    }
    top_right.push(working.unwrap_or_else(|| listing.summary.clone()));
    if list.rows.len() > rows.height.into() {
        top_right.push(position(list.cursor, list.rows.len()));
    }
    let top_right =
        Line::joined(top_right.into_iter().filter(|part| !part.is_empty()), &Line::plain("  "));
    let bottom_right = Line::muted(listing.command.as_deref().unwrap_or_default());
    let area = canvas
        .border(area, Border { has_focus, title: listing.title.clone(), top_right, bottom_right });

    // In a view with two lists, the room of the folds goes to the text.
    let has_folds = !state.panes().contains(&Pane::Detail);
    let margin = if has_folds { MARGIN } else { 2 };
    let columns =
        table::fitted(&listing.columns, usize::from(area.width).saturating_sub(margin + 1));
    let above = Rect { height: area.height.saturating_sub(rows.height), ..area };
    let heading = (!listing.headings.is_empty() && !listing.items.is_empty())
        .then(|| Line::default().gap(MARGIN - 1).then(table::row(&listing.headings, &columns)));
    let intro = listing.intro_lines(area.width.saturating_sub(2).into()).into_iter();
    let intro = intro.take(usize::from(above.height).saturating_sub(heading.iter().count()));
    canvas.put_all(padded(above, 1), intro.chain(heading));

    canvas.rows(rows, list.cursor, list.rows.len(), has_focus, |at| {
        let Some((item, member)) = list.get(at) else { return Line::default() };
        let indent = (list.depth(at) * 2).min(usize::from(area.width) / 2);
        let mut columns = columns.clone();
        if let Some(first) = columns.first_mut() {
            *first = first.saturating_sub(indent);
        }
        if pane == Pane::Detail {
            return text_and_source(&item.cells, usize::from(area.width).saturating_sub(2));
        }
        let text = member.map_or_else(|| table::row(&item.cells, &columns), Line::plain);
        if !has_folds && list.rows[at].fold == Fold::Leaf {
            return Line::default().gap(1 + indent).then(text);
        }
        Line::default().gap(1 + indent).then(fold_mark(list.rows[at].fold)).then(text)
    });
    if state.flash_until.is_some() {
        for (y, at) in list.cursor.visible(list.rows.len(), rows.height.into()).enumerate() {
            if list.get(at).is_some_and(|(item, _)| item.is_changed) {
                canvas.tint(rows, y, Role::Flash);
            }
        }
    }
}

/// A row of a second list. Its text may fill the row, but for the source at the right, if it has one.
fn text_and_source(cells: &[Line], width: usize) -> Line {
    let text = cells.first().cloned().unwrap_or_default();
    let room = width.saturating_sub(text.width() + 2).max(width / 3);
    text.spread(cells.get(1).cloned().unwrap_or_default().cut_path(room), width)
}
