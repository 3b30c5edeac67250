//! The Groups pane: the node's rungs, and what each makes of the selected key.

use ratatui::layout::Rect;

use super::canvas::{Canvas, Frame};
use super::has_focus;
use crate::fleet::Rung;
use crate::insight::explain::Definition;
use crate::tui::look::{Line, Role, values};
use crate::tui::state::groups::{DOT, Row};
use crate::tui::state::{Pane, State};

/// Without this much room a value shows only as its mark.
const NARROWEST_VALUE: usize = 4;

pub fn draw(canvas: &mut Canvas, state: &State, area: Rect) {
    let (pane, has_focus) = (&state.groups, has_focus(state, Pane::Groups));
    let hidden = pane.rows.iter().skip(pane.cursor.top + usize::from(area.height.saturating_sub(2)));
    let hidden = Some(hidden.filter(|row| row.rung.is_some()).count()).filter(|count| *count > 0);
    let bottom_right = Line::muted(hidden.map(|count| format!("↓ {count} more")).unwrap_or_default());
    let frame =
        Frame { has_focus, title: Line::plain("Groups"), top_right: Line::muted("strongest first"), bottom_right };
    let area = canvas.frame(area, frame);
    let Some(inspection) = &state.variables.inspection else { return };
    let width = usize::from(area.width.saturating_sub(2));
    let line = |at: usize| {
        let row = &pane.rows[at];
        let Some(rung) = row.rung.map(|rung| &inspection.rungs[rung]) else {
            return Line::of(&row.lanes, Role::Border);
        };
        let definition = state.why.detail.by_rung.get(&rung.name);
        let lanes = lanes(row, definition).gap(1);
        let room = width.saturating_sub(lanes.width());
        let parents = rung.parents.iter().filter_map(|parent| Some(inspection.rungs.get(*parent)?.name.as_str()));
        let parents = parents.filter(|_| pane.is_list).collect::<Vec<_>>().join(", ");
        let outcome = definition.map(|definition| {
            let spare = room.saturating_sub(Line::plain(&rung.name).width() + 3);
            let value = values::definition(definition.outcome, &definition.value, state.secrets, spare);
            let fits = spare >= NARROWEST_VALUE || spare > 0 && !value.to_string().ends_with('…');
            values::mark(definition.outcome).then(if fits { Line::plain(" ").then(value) } else { Line::default() })
        });
        let outcome = outcome.unwrap_or_default();
        let name = name(rung, &parents, room.saturating_sub(outcome.width() + usize::from(!outcome.is_empty())));
        lanes.then(name.spread(outcome, room))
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
    let dot = definition
        .map_or_else(|| Line::muted(DOT.to_string()), |definition| Line::of("●", values::role_of(definition.outcome)));
    Line::of(left, Role::Border).then(dot).and(right, Role::Border)
}

fn name(rung: &Rung, parents: &str, width: usize) -> Line {
    let name = Line::of(&rung.name, if rung.applies { Role::Text } else { Role::Muted }).cut_path(width);
    let room = width.saturating_sub(name.width() + 1);
    let after = match &rung.detail {
        _ if room < 6 => return name,
        _ if !parents.is_empty() => Line::muted(format!("‹ {parents}")).cut(room),
        Some(detail) => Line::muted(detail).cut_path(room),
        None => return name,
    };
    name.gap(1).then(after)
}
