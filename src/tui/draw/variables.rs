//! The Variables pane: key, value, and the source that wins.

use ratatui::layout::Rect;

use super::canvas::{Canvas, Frame};
use super::{fold_mark, has_focus, paragraph, position};
use crate::insight::explain::Outcome;
use crate::tui::look::{Line, Role, values};
use crate::tui::state::layout::Size;
use crate::tui::state::variables::{Change, Fold, Row, Widths};
use crate::tui::state::{Pane, State};
use crate::tui::work::inspect::Inspection;
use crate::value::{Kind, Secrets, Value};

/// The cursor's mark, the mark of a change, a space and the fold's arrow.
const MARGIN: usize = 5;
/// After the key, the value and the source.
const GAPS: usize = 2 + 2 + 1;

pub fn draw(canvas: &mut Canvas, state: &State, area: Rect) {
    let pane = &state.variables;
    let mut title = Line::plain("Variables");
    if let Some(inspection) = &pane.inspection {
        title = title.and(" of ", Role::Text).and(&inspection.name, Role::Strong);
    }
    let narrowed = [
        pane.is_contested_only.then(|| "contested only".to_owned()),
        (!pane.filter.is_empty()).then(|| format!("/{}", pane.filter)),
    ];
    let narrowed = narrowed.into_iter().flatten().map(|text| Line::of(text, Role::Changed));
    let top_right =
        Line::joined(narrowed.chain([position(pane.cursor, pane.rows.len())]), &Line::plain("  "));
    let has_focus = has_focus(state, Pane::Variables);
    let area = canvas.frame(area, Frame { has_focus, title, top_right, ..Frame::default() });
    let Some(inspection) = &pane.inspection else {
        return paragraph(canvas, area, &without_node(state));
    };
    let text = match &inspection.data {
        Err(fault) => Line::of("! ", Role::Error).then(values::diagnostic(fault)),
        Ok(_) if !pane.rows.is_empty() => Line::default(),
        Ok(_) if !pane.filter.is_empty() => Line::muted("No key matches."),
        Ok(_) if pane.is_contested_only => {
            Line::muted("No key of this node is set in more than one place.")
        }
        Ok(_) => Line::muted("Nothing sets a value for this node."),
    };
    paragraph(canvas, area, &text);

    let has_beats = state.layout.size == Size::Full && pane.widths.losers > 0;
    let beats = if has_beats { format!(" beats {} ", pane.widths.losers).len() } else { 0 };
    let columns =
        columns(&pane.widths, usize::from(area.width).saturating_sub(MARGIN + GAPS + beats));
    canvas.rows(area, pane.cursor, pane.rows.len(), has_focus, |at| {
        let row = &pane.rows[at];
        let indent = (row.depth * 2).min(columns[0] / 2);
        let role = match (&row.value, &row.change) {
            (None, Change::Was(_)) => Role::Overridden,
            (None, _) => Role::Muted,
            _ => Role::Key,
        };
        let key =
            Line::of(row.label(), role).cut_path(columns[0] - indent).fit(columns[0] - indent);
        let losers = inspection
            .contests
            .get(row.path.root())
            .map(|contest| contest.overridden)
            .filter(|count| *count > 0);
        let losers =
            losers.filter(|_| row.path.steps().len() == 1).map(|count| format!("beats {count} "));
        Line::of(if row.is_changed() { "* " } else { "  " }, Role::Changed)
            .gap(indent)
            .then(fold_mark(row.fold))
            .then(key)
            .gap(2)
            .then(value(row, state.secrets, columns[1]).fit(columns[1]))
            .gap(2)
            .then(source(row, inspection, columns[2]).fit(columns[2]))
            .gap(1)
            .then(Line::muted(losers.unwrap_or_default()).fit_right(beats))
    });
    if state.flash_until.is_some() {
        let visible = pane.cursor.visible(pane.rows.len(), area.height.into()).enumerate();
        visible
            .filter(|(_, at)| pane.rows[*at].is_changed())
            .for_each(|(y, _)| canvas.tint(area, y, Role::Flash));
    }
}

/// The widths of key, value and source. The value takes what is left, as Why has the whole of it.
fn columns(widest: &Widths, room: usize) -> [usize; 3] {
    // `✓ ` and `…/`
    const MARK: usize = 2;
    const CUT: usize = 2;
    let key = widest.key.max(12).min(if room < 60 { room / 3 } else { room * 2 / 5 });
    let for_name = (MARK + CUT + widest.file_name).min((room - key) * 2 / 3).min(20);
    let source =
        (MARK + widest.source.max("merged from 2".len())).min(((room - key) * 5 / 9).max(for_name));
    [key, room - key - source, source]
}

fn without_node(state: &State) -> Line {
    match &state.nodes.targets {
        Some(targets) if targets.loaded.all.is_empty() => Line::muted(
            "This project names no node. 6 shows what was read, and s has the settings that add nodes.",
        ),
        None if state.dialogs.is_empty() => Line::muted("Opening the project…"),
        _ => Line::default(),
    }
}

fn value(row: &Row, secrets: Secrets, width: usize) -> Line {
    let now = |width| match &row.value {
        Some(value) if row.fold == Fold::Unfolded => size(value),
        value => values::optional(value.as_ref(), secrets, width),
    };
    match (&row.value, &row.change) {
        (None, Change::Was(old)) => values::definition(Outcome::Overridden, old, secrets, width),
        (Some(_), Change::Was(old)) if row.fold != Fold::Unfolded => {
            let old = values::value(old, secrets, 2 * width).in_role(Role::Changed);
            let both = now(2 * width).and("  was ", Role::Changed).then(old);
            // Two halves say less than one whole, and Why has the old value too.
            if both.width() <= width { both } else { now(width) }
        }
        (Some(_), Change::Added) if row.depth == 0 => {
            now(width.saturating_sub(5)).and("  new", Role::Changed)
        }
        _ => now(width),
    }
}

/// `{3}`
fn size(value: &Value) -> Line {
    match &value.exposed().kind {
        Kind::Map(map) => Line::muted(format!("{{{}}}", map.len())),
        _ => Line::muted(format!("[{}]", value.exposed().as_list().map_or(0, <[_]>::len))),
    }
}

fn source(row: &Row, inspection: &Inspection, width: usize) -> Line {
    let Some(value) = &row.value else {
        return if row.is_changed() {
            Line::of("✗ removed", Role::Changed)
        } else {
            Line::muted("· not set")
        };
    };
    let merged = inspection.contests.get(row.path.root()).map_or(0, |contest| contest.merged);
    let mark = match &value.kind {
        _ if merged > 0 && row.path.steps().len() == 1 => {
            return values::mark(Outcome::Merged)
                .and(format!(" merged from {merged}"), Role::Muted);
        }
        _ if merged > 0 && value.any(&|piece| piece.origin.source != value.origin.source) => {
            return values::mark(Outcome::Merged).and(" merged", Role::Muted);
        }
        Kind::Unknown(_) => Line::of("?", Role::Warning),
        _ => values::mark(Outcome::Wins),
    };
    mark.gap(1).then(values::origin(value.origin).cut_path(width.saturating_sub(2)))
}
