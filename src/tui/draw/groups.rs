//! The Groups pane: the node's groups, and what each makes of the selected key.

use ratatui::layout::Rect;

use super::canvas::{Canvas, Frame};
use super::has_focus;
use crate::fleet::NodeGroup;
use crate::insight::explain::Definition;
use crate::tui::look::{Line, Role, values};
use crate::tui::state::groups::{DOT, Row};
use crate::tui::state::{Pane, State};

/// Without this much room a value shows only as its mark.
const NARROWEST_VALUE: usize = 4;

pub fn draw(canvas: &mut Canvas, state: &State, area: Rect) {
    let (pane, has_focus) = (&state.groups, has_focus(state, Pane::Groups));
    let hidden =
        pane.rows.iter().skip(pane.cursor.top + usize::from(area.height.saturating_sub(2)));
    let hidden = Some(
        hidden.filter(|row| row.node_group.is_some()).map(|row| row.idle.max(1)).sum::<usize>(),
    )
    .filter(|count| *count > 0);
    let bottom_right =
        Line::muted(hidden.map(|count| format!("↓ {count} more")).unwrap_or_default());
    let frame = Frame {
        has_focus,
        title: Line::plain("Groups"),
        top_right: Line::muted("strongest first"),
        bottom_right,
    };
    let area = canvas.frame(area, frame);
    let Some(inspection) = &state.variables.inspection else { return };
    let width = usize::from(area.width.saturating_sub(2));
    let definition = |node_group: &NodeGroup| state.why.detail.by_group.get(&node_group.name);
    let room =
        width.saturating_sub(pane.rows.first().map_or(0, |row| row.lanes.chars().count()) + 1);
    let widest = |counts: &dyn Fn(&NodeGroup) -> bool| {
        let node_groups = inspection.node_groups.iter().filter(|node_group| counts(node_group));
        node_groups
            .map(|node_group| Line::plain(node_group.shown_name()).width())
            .max()
            .unwrap_or(0)
    };
    // Marks and values stand in one column, and so do details, as far as the longest name allows.
    let spare = room.saturating_sub(widest(&|node_group| definition(node_group).is_some()) + 3);
    let value = |definition: &Definition| {
        let value = values::definition(definition.outcome, &definition.value, state.secrets, spare);
        if spare >= NARROWEST_VALUE || !value.to_string().ends_with('…') {
            value
        } else {
            Line::default()
        }
    };
    let values = state
        .why
        .detail
        .by_group
        .values()
        .map(|definition| value(definition).width())
        .max()
        .unwrap_or(0);
    let names = widest(&|node_group| node_group.detail.is_some()).min(room / 3);
    let line = |at: usize| {
        let row = &pane.rows[at];
        let Some(node_group) = row.node_group.map(|node_group| &inspection.node_groups[node_group])
        else {
            return Line::of(&row.lanes, Role::Border);
        };
        if row.idle > 1 {
            return lanes(row, None).and(format!(" {} that do not apply", row.idle), Role::Muted);
        }
        let parents = node_group
            .parents
            .iter()
            .filter_map(|parent| Some(inspection.node_groups.get(*parent)?.name.as_str()));
        let parents = parents.filter(|_| pane.is_list).collect::<Vec<_>>().join(", ");
        let outcome = definition(node_group).map(|definition| {
            values::mark(definition.outcome).gap(values.min(1)).then(value(definition).fit(values))
        });
        let outcome = outcome.unwrap_or_default();
        let for_name = room.saturating_sub(outcome.width() + usize::from(!outcome.is_empty()));
        lanes(row, definition(node_group))
            .gap(1)
            .then(name(node_group, &parents, names, for_name).spread(outcome, room))
    };
    if has_focus {
        return canvas.rows(area, pane.cursor, pane.rows.len(), true, line);
    }
    for (y, at) in pane.cursor.visible(pane.rows.len(), area.height.into()).enumerate() {
        canvas.put(area, y, Line::plain(" ").then(line(at)));
    }
}

fn lanes(row: &Row, definition: Option<&Definition>) -> Line {
    let (left, right) = row.lanes.split_once(DOT).unwrap_or((&row.lanes, ""));
    let dot = definition.map_or_else(
        || Line::muted(DOT.to_string()),
        |definition| Line::of("●", values::role_of(definition.outcome)),
    );
    Line::of(left, Role::Border).then(dot).and(right, Role::Border)
}

/// What follows the name starts at `column` if it can.
fn name(node_group: &NodeGroup, parents: &str, column: usize, width: usize) -> Line {
    let name = Line::of(
        node_group.shown_name(),
        if node_group.applies { Role::Text } else { Role::Muted },
    )
    .cut_path(width);
    let column = column.max(name.width()) + 1;
    let room = width.saturating_sub(column);
    let after = match &node_group.detail {
        _ if room < 9 => return name,
        _ if !parents.is_empty() => Line::muted(format!("‹ {parents}")).cut(room),
        Some(detail) if detail.contains('/') => Line::muted(detail).cut_path(room),
        Some(detail) => Line::muted(detail).cut(room),
        None => return name,
    };
    name.fit(column).then(after)
}
