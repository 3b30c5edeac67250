//! Where everything is on the screen. Drawing, scrolling and the mouse all ask here.

use ratatui::layout::{Margin, Rect};

use super::{Pane, State};

/// In a tall window, Why gets no more rows than this, and the lists get the rest.
const TALLEST_WHY: u16 = 20;
const LOWEST_LIST: usize = 8;

#[derive(Clone, Debug, Default)]
pub struct Layout {
    pub size: Size,
    pub header: Rect,
    pub pattern: Rect,
    /// The area of each pane that shows, with its border.
    pub panes: Vec<(Pane, Rect)>,
    /// The line for what was assumed or is missing; it has no height if there is no need.
    pub notice: Rect,
    pub status: Rect,
    pub hints: Rect,
    /// The rows that a list's introduction and headings take.
    above_list: u16,
    above_detail: u16,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Size {
    /// Only the focused pane shows.
    #[default]
    Tiny,
    /// Nodes and Groups share one place, and the pattern has no border.
    Compact,
    Full,
}

impl Layout {
    pub fn of(state: &State) -> Self {
        let size = match (state.area.width, state.area.height) {
            (100.., 28..) => Size::Full,
            (60.., 16..) => Size::Compact,
            _ => Size::Tiny,
        };
        let session = &state.session;
        let has_assumed = session.shown.iter().any(|shown| !shown.assumed.is_empty());
        let has_notice = size != Size::Tiny
            && (has_assumed || session.has_met_gaps && session.transition.is_some());
        let (header, rest) = split_rows(state.area, 1);
        let (pattern, rest) = split_rows(rest, if size == Size::Full { 3 } else { 1 });
        let (body, rest) = split_rows(rest, rest.height.saturating_sub(2 + u16::from(has_notice)));
        let (notice, rest) = split_rows(rest, has_notice.into());
        let (status, hints) = split_rows(rest, 1);
        let mut layout = Self {
            size,
            header,
            pattern,
            panes: panes(state, size, body),
            notice,
            status,
            hints,
            above_list: 0,
            above_detail: 0,
        };
        layout.above_list = layout.rows_above(state, Pane::List);
        layout.above_detail = layout.rows_above(state, Pane::Detail);
        layout
    }

    /// The rows that the introduction and the headings of a list get.
    fn rows_above(&self, state: &State, pane: Pane) -> u16 {
        let Some(listing) = state.list_in(pane).and_then(|list| list.listing.as_ref()) else {
            return 0;
        };
        let room = self.inside(pane);
        let most = if listing.items.is_empty() { room.height } else { room.height / 2 };
        listing.rows_above(room.width.saturating_sub(2).into()).min(most.into()) as u16
    }

    /// The room for a pane's rows.
    pub fn inside(&self, pane: Pane) -> Rect {
        let room = self
            .panes
            .iter()
            .find(|(shown, _)| *shown == pane)
            .map_or(Rect::ZERO, |(_, area)| inside(*area));
        let above = match pane {
            Pane::List => self.above_list,
            Pane::Detail => self.above_detail,
            _ => 0,
        };
        split_rows(room, above).1
    }

    pub fn why_width(&self) -> usize {
        self.inside(Pane::Why).width.saturating_sub(2).into()
    }
}

fn panes(state: &State, size: Size, body: Rect) -> Vec<(Pane, Rect)> {
    if size == Size::Tiny || state.is_zoomed || state.panes().len() == 1 {
        return vec![(state.focus, body)];
    }
    let share = if size == Size::Full {
        (u32::from(body.height) * 7).div_ceil(13) as u16
    } else {
        body.height / 2
    };
    let upper = share.max(body.height.saturating_sub(TALLEST_WHY));
    if state.panes().contains(&Pane::Detail) {
        return list_detail_and_why(state, size, body);
    }
    if state.view.is_some() {
        return list_and_why(state, body, upper);
    }
    let longest =
        state.session.shown.as_ref().map_or(0, |shown| shown.longest_name.min(200) as u16);
    let (left, right) = match size {
        Size::Full => split_columns(body, (longest + 6).clamp(30, (body.width / 10 * 3).max(30))),
        _ if state.focus == Pane::Groups => split_columns(body, (body.width / 5 * 2).min(40)),
        _ => split_columns(body, (longest + 6).clamp(20, (body.width / 4).max(20))),
    };
    let (variables, why) = split_rows(right, upper);
    let mut panes = vec![(Pane::Variables, variables), (Pane::Why, why)];
    if size == Size::Full {
        let (nodes, groups) = split_rows(left, upper);
        panes.extend([(Pane::Nodes, nodes), (Pane::Groups, groups)]);
    } else if state.focus == Pane::Groups {
        panes.push((Pane::Groups, left));
    } else {
        panes.push((Pane::Nodes, left));
    }
    panes
}

/// The panes of a view with a list, which gets at most `most` rows. A short list leaves its room to
/// Why, and an empty one has nothing to explain.
fn list_and_why(state: &State, body: Rect, most: u16) -> Vec<(Pane, Rect)> {
    let wanted = match state.list().and_then(|list| Some((list.rows.len(), list.listing.as_ref()?)))
    {
        Some((0, _)) if state.focus == Pane::List => return vec![(Pane::List, body)],
        Some((rows, listing)) => {
            // The introduction may take only half of the pane, so its rows count twice.
            2 + listing.rows_above(body.width.saturating_sub(4).into()) * 2 + rows
        }
        None => most.into(),
    };
    let (list, why) = split_rows(body, wanted.max(LOWEST_LIST).min(most.into()) as u16);
    vec![(Pane::List, list), (Pane::Why, why)]
}

/// The panes of a view with two lists. The second gets the most room, and more while it has the focus.
fn list_detail_and_why(state: &State, size: Size, body: Rect) -> Vec<(Pane, Rect)> {
    let listing = state.list().and_then(|list| list.listing.as_ref());
    if listing.is_some_and(|listing| listing.items.is_empty()) && state.focus == Pane::List {
        return vec![(Pane::List, body)];
    }
    let why_height = if state.focus == Pane::Why { body.height / 2 } else { body.height / 3 };
    let (upper, why) = split_rows(body, body.height - why_height.min(TALLEST_WHY));
    if size == Size::Compact && state.focus != Pane::List {
        return vec![(Pane::Detail, upper), (Pane::Why, why)];
    }
    let widest = listing.and_then(|listing| listing.columns.first()).map_or(0, |width| *width);
    let (list, detail) =
        split_columns(upper, (widest.min(200) as u16 + 8).max(32).min(body.width / 3));
    vec![(Pane::List, list), (Pane::Detail, detail), (Pane::Why, why)]
}

/// The area without its border.
pub fn inside(area: Rect) -> Rect {
    area.inner(Margin::new(1, 1))
}

/// The first `rows` rows, and the rest.
pub fn split_rows(area: Rect, rows: u16) -> (Rect, Rect) {
    let rows = rows.min(area.height);
    (Rect { height: rows, ..area }, Rect { y: area.y + rows, height: area.height - rows, ..area })
}

fn split_columns(area: Rect, columns: u16) -> (Rect, Rect) {
    let columns = columns.min(area.width);
    (
        Rect { width: columns, ..area },
        Rect { x: area.x + columns, width: area.width - columns, ..area },
    )
}
