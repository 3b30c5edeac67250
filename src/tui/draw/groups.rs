//! The Groups pane: the node's groups, and what each makes of the selected key.

use ratatui::layout::Rect;

use super::canvas::{Border, Canvas};
use super::has_focus;
use crate::fleet::NodeGroup;
use crate::insight::explain::Definition;
use crate::tui::look::{Line, Role, values};
use crate::tui::state::groups::{DOT, GroupRow, GroupsPane};
use crate::tui::state::{Pane, State};
use crate::value::Secrets;

/// Without this much room a value shows only as its mark.
const NARROWEST_VALUE: usize = 4;

pub fn draw(canvas: &mut Canvas, state: &State, area: Rect) {
    let pane = &state.groups;
    let has_focus = has_focus(state, Pane::Groups);
    let border = Border {
        has_focus,
        title: Line::plain("Groups"),
        top_right: Line::muted("strongest first"),
        bottom_right: groups_below(pane, area.height.saturating_sub(2).into()),
    };
    let area = canvas.border(area, border);
    let Some(open_node) = &state.variables.open_node else { return };
    let columns = Columns::new(state, &open_node.groups, area.width.saturating_sub(2).into());
    let line = |at: usize| columns.line(&pane.rows[at]);
    if has_focus {
        canvas.rows(area, pane.cursor, pane.rows.len(), true, line);
    } else {
        let visible = pane.cursor.visible(pane.rows.len(), area.height.into());
        canvas.put_all(area, visible.map(|at| Line::plain(" ").then(line(at))));
    }
}

/// How many groups lie below the rows that show: `↓ 3 more`.
fn groups_below(pane: &GroupsPane, height: usize) -> Line {
    let below = pane.rows.iter().skip(pane.cursor.top + height).filter(|row| row.group.is_some());
    match below.map(|row| row.not_applying.max(1)).sum::<usize>() {
        0 => Line::default(),
        count => Line::muted(format!("↓ {count} more")),
    }
}

/// The widths that all rows share. Marks and values stand in one column, and so do details, as far as
/// the longest name allows.
struct Columns<'a> {
    state: &'a State,
    groups: &'a [NodeGroup],
    /// The room to the right of the lanes.
    room: usize,
    /// The room that the longest name leaves for a value.
    room_for_value: usize,
    widest_value: usize,
    /// The column at which a group's detail starts.
    detail_start: usize,
}

impl<'a> Columns<'a> {
    fn new(state: &'a State, groups: &'a [NodeGroup], width: usize) -> Self {
        let definitions = &state.why.content.by_group;
        let lanes = state.groups.rows.first().map_or(0, |row| row.lanes.chars().count());
        let room = width.saturating_sub(lanes + 1);
        let with_value = groups.iter().filter(|group| definitions.contains_key(&group.name));
        let room_for_value = room.saturating_sub(widest_name(with_value) + 3);
        let values =
            definitions.values().map(|definition| value(definition, state.secrets, room_for_value));
        let widest_value = values.map(|value| value.width()).max().unwrap_or(0);
        let with_detail = groups.iter().filter(|group| group.detail.is_some());
        let detail_start = widest_name(with_detail).min(room / 3);
        Self { state, groups, room, room_for_value, widest_value, detail_start }
    }

    fn line(&self, row: &GroupRow) -> Line {
        let Some(index) = row.group else { return Line::of(&row.lanes, Role::Border) };
        if row.not_applying > 1 {
            return lanes(row, None)
                .and(format!(" {} that do not apply", row.not_applying), Role::Muted);
        }
        let group = &self.groups[index];
        let definition = self.state.why.content.by_group.get(&group.name);
        let outcome = definition.map(|definition| self.outcome(definition)).unwrap_or_default();
        let for_name = self.room.saturating_sub(outcome.width() + usize::from(!outcome.is_empty()));
        let name = name(group, &self.parents(group), self.detail_start, for_name);
        lanes(row, definition).gap(1).then(name.spread(outcome, self.room))
    }

    /// The mark and the value of what a group makes of the key.
    fn outcome(&self, definition: &Definition) -> Line {
        let value = value(definition, self.state.secrets, self.room_for_value);
        values::mark(definition.outcome)
            .gap(self.widest_value.min(1))
            .then(value.fit(self.widest_value))
    }

    /// The names of a group's parents, where no lanes lead to them.
    fn parents(&self, group: &NodeGroup) -> String {
        if !self.state.groups.is_list {
            return String::new();
        }
        let parents = group.parents.iter().filter_map(|parent| self.groups.get(*parent));
        parents.map(|parent| parent.name.as_str()).collect::<Vec<_>>().join(", ")
    }
}

fn widest_name<'a>(groups: impl Iterator<Item = &'a NodeGroup>) -> usize {
    groups.map(|group| Line::plain(group.shown_name()).width()).max().unwrap_or(0)
}

/// The value within `room`, or nothing if only a stub of it would show.
fn value(definition: &Definition, secrets: Secrets, room: usize) -> Line {
    let value = values::definition(definition.outcome, &definition.value, secrets, room);
    if room < NARROWEST_VALUE && value.to_string().ends_with('…') {
        Line::default()
    } else {
        value
    }
}

/// A row's lanes, with a full dot for a group that sets the key.
fn lanes(row: &GroupRow, definition: Option<&Definition>) -> Line {
    let (left, right) = row.lanes.split_once(DOT).unwrap_or((&row.lanes, ""));
    let dot = definition.map_or_else(
        || Line::muted(DOT.to_string()),
        |definition| Line::of("●", values::role_of(definition.outcome)),
    );
    Line::of(left, Role::Border).then(dot).and(right, Role::Border)
}

/// A group's name and then its parents or its detail, which start at `column` if they can.
fn name(group: &NodeGroup, parents: &str, column: usize, width: usize) -> Line {
    let name = Line::of(group.shown_name(), if group.applies { Role::Text } else { Role::Muted })
        .cut_path(width);
    let column = column.max(name.width()) + 1;
    let room = width.saturating_sub(column);
    let after = match &group.detail {
        _ if room < 9 => return name,
        _ if !parents.is_empty() => Line::muted(format!("‹ {parents}")).cut(room),
        Some(detail) if detail.contains('/') => Line::muted(detail).cut_path(room),
        Some(detail) => Line::muted(detail).cut(room),
        None => return name,
    };
    name.fit(column).then(after)
}
