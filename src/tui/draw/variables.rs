//! The Variables pane: key, value, and the source that wins.

use ratatui::layout::Rect;

use super::canvas::{Border, Canvas};
use super::{fold_mark, has_focus, paragraph, position};
use crate::diagnostic::Diagnostic;
use crate::format::write::text::counted;
use crate::insight::explain::Outcome;
use crate::tui::keys::{self, Action};
use crate::tui::look::{Line, Role, values};
use crate::tui::state::layout::Size;
use crate::tui::state::variables::{Change, Fold, VariableRow, VariablesPane, Widths};
use crate::tui::state::{Pane, State};
use crate::tui::work::load::LoadedProject;
use crate::tui::work::open_node::OpenNode;
use crate::value::{Kind, Secrets, Value};

/// The columns that the cursor's mark, the mark of a change, a space and the fold's arrow take.
const MARGIN: usize = 5;
/// The spaces after the key, the value and the source.
const GAPS: usize = 2 + 2 + 1;

pub fn draw(canvas: &mut Canvas, state: &State, area: Rect) {
    let pane = &state.variables;
    let has_focus = has_focus(state, Pane::Variables);
    let area = canvas.border(area, border(pane, has_focus));
    let Some(open_node) = &pane.open_node else {
        return paragraph(canvas, area, &without_node(state));
    };
    let text = match &open_node.data {
        Err(fault) => Line::of("! ", Role::Error).then(values::diagnostic(fault)),
        Ok(_) if !pane.rows.is_empty() => Line::default(),
        Ok(_) if !pane.filter.is_empty() => Line::muted("No key matches."),
        Ok(_) if pane.is_contested_only => {
            Line::muted("No key of this node is set in more than one place.")
        }
        Ok(_) => {
            why_empty("Nothing sets a value for this node.", &open_node.loaded, &open_node.gaps)
        }
    };
    paragraph(canvas, area, &text);

    let columns = Columns::new(&pane.widths, state.layout.size, area.width.into());
    canvas.rows(area, pane.cursor, pane.rows.len(), has_focus, |at| {
        let row = &pane.rows[at];
        if row.is_heading() {
            return heading(row);
        }
        marks(row, pane).then(columns.line(row, open_node, state.secrets))
    });
    if state.flash_until.is_some() {
        for (y, at) in pane.cursor.visible(pane.rows.len(), area.height.into()).enumerate() {
            if pane.rows[at].is_changed() {
                canvas.tint(area, y, Role::Flash);
            }
        }
    }
}

fn border(pane: &VariablesPane, has_focus: bool) -> Border {
    let mut title = Line::plain("Variables");
    if let Some(open_node) = &pane.open_node {
        title = title.and(" of ", Role::Text).and(&open_node.name, Role::Strong);
        let fleet = open_node.loaded.fleet();
        if fleet.nodes().id(&open_node.name).is_some_and(|node| fleet.is_made_up(node)) {
            title = title.and(" (made up)", Role::Warning);
        }
        if let Some(viewpoint) = &open_node.viewpoint {
            title = title.and(" as seen by ", Role::Text).and(&viewpoint.label, Role::Changed);
        }
    }
    let mut top_right = Vec::new();
    if pane.is_contested_only {
        top_right.push(Line::of("contested only", Role::Changed));
    }
    if !pane.filter.is_empty() {
        top_right.push(Line::of(format!("/{}", pane.filter), Role::Changed));
    }
    top_right.push(position(pane.cursor, pane.rows.len()));
    let top_right = Line::joined(top_right, &Line::plain("  "));
    Border { has_focus, title, top_right, ..Border::default() }
}

/// The width of each column.
struct Columns {
    key: usize,
    value: usize,
    source: usize,
    /// For `beats 2`, which only a full-size window has.
    beats: usize,
}

impl Columns {
    /// The value takes what is left, as Why has the whole of it.
    fn new(widest: &Widths, size: Size, width: usize) -> Self {
        /// The width of `✓ `.
        const MARK: usize = 2;
        /// The width of `…/`.
        const CUT: usize = 2;
        let has_beats = size == Size::Full && widest.losers > 0;
        let beats = if has_beats { format!(" beats {} ", widest.losers).len() } else { 0 };
        let room = width.saturating_sub(MARGIN + GAPS + beats);
        let key = widest.key.max(12).min(if room < 60 { room / 3 } else { room * 2 / 5 });
        let rest = room - key;
        // A source gets about half of the rest, and more if its file's name needs that.
        let for_file_name = (MARK + CUT + widest.file_name).min(rest * 2 / 3).min(20);
        let whole_source = MARK + widest.source.max("merged from 2".len());
        let source = whole_source.min((rest * 5 / 9).max(for_file_name));
        Self { key, value: rest - source, source, beats }
    }

    fn line(&self, row: &VariableRow, open_node: &OpenNode, secrets: Secrets) -> Line {
        let indent = (row.indent() * 2).min(self.key / 2);
        let role = match (&row.value, &row.change) {
            (None, Change::Was(_)) => Role::Overridden,
            (None, _) => Role::Muted,
            _ => Role::Key,
        };
        let key = Line::of(row.label(), role).cut_path(self.key - indent).fit(self.key - indent);
        let beats = match open_node.contests.get(row.path.root()) {
            Some(contest) if contest.overridden > 0 && row.path.steps().len() == 1 => {
                Line::muted(format!("beats {} ", contest.overridden))
            }
            _ => Line::default(),
        };
        Line::default()
            .gap(indent)
            .then(fold_mark(row.fold))
            .then(key)
            .gap(2)
            .then(value(row, secrets, self.value).fit(self.value))
            .gap(2)
            .then(source(row, open_node, self.source).fit(self.source))
            .gap(1)
            .then(beats.fit_right(self.beats))
    }
}

/// The two columns before a row: whether it changed, and whether some step sees another value.
fn marks(row: &VariableRow, pane: &VariablesPane) -> Line {
    let is_top_key = row.scope.is_none() && row.depth == 0;
    let differs = is_top_key
        && pane.own_steps().is_some_and(|steps| steps.differences.contains_key(row.path.root()));
    Line::of(if row.is_changed() { "*" } else { " " }, Role::Changed)
        .and(if differs { "≠" } else { " " }, Role::Warning)
}

/// The row that heads the fold of a role or formula.
fn heading(row: &VariableRow) -> Line {
    let count = row.value.as_ref().and_then(Value::as_map).map_or(0, |keys| keys.len());
    Line::of(if row.is_changed() { "* " } else { "  " }, Role::Changed)
        .then(fold_mark(row.fold))
        .and(row.scope.as_deref().unwrap_or_default(), Role::Strong)
        .and(format!("  {} of its own", counted(count, "key")), Role::Muted)
}

/// Says that there is nothing to show, why that is, and which key may help.
fn why_empty(lack: &str, loaded: &LoadedProject, gaps: &[Diagnostic]) -> Line {
    let step = loaded.next_step.as_ref();
    let reason = match (gaps.first().or(loaded.warnings.first()), step) {
        (_, Some(step)) if step.is_consent() || gaps.is_empty() => Line::muted(&step.reason).gap(1),
        (Some(gap), _) => values::diagnostic(gap).and(". ", Role::Muted),
        (None, _) => Line::default(),
    };
    let key = |key| Line::of(key, Role::Accent);
    let keys = match (step, loaded.steps()) {
        (Some(step), _) => Line::muted("Press ")
            .then(key(keys::key_for(Action::NextStep)))
            .and(format!(" to {}.", step.deed), Role::Muted),
        (None, Some(steps)) if !loaded.all.is_empty() => key("7")
            .and(format!(" shows its {}, and ", steps.noun()), Role::Muted)
            .then(key("6"))
            .and(" what was read.", Role::Muted),
        (None, _) => key("6")
            .and(" shows what was read, and ", Role::Muted)
            .then(key(keys::key_for(Action::Settings)))
            .and(" has the settings.", Role::Muted),
    };
    Line::muted(lack).gap(1).then(reason).then(keys)
}

fn without_node(state: &State) -> Line {
    match &state.nodes.targets {
        Some(targets) if targets.loaded.all.is_empty() => {
            why_empty("This project names no node.", &targets.loaded, &targets.loaded.gaps)
        }
        None if state.dialogs.is_empty() => Line::muted("Opening the project…"),
        _ => Line::default(),
    }
}

/// The value, with what it was before the last save if there is room.
fn value(row: &VariableRow, secrets: Secrets, width: usize) -> Line {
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

/// How many members an unfolded value has: `{3}` or `[3]`.
fn size(value: &Value) -> Line {
    match &value.exposed().kind {
        Kind::Map(map) => Line::muted(format!("{{{}}}", map.len())),
        _ => Line::muted(format!("[{}]", value.exposed().as_list().map_or(0, <[_]>::len))),
    }
}

/// Where a row's value comes from, after the mark for how it won.
fn source(row: &VariableRow, open_node: &OpenNode, width: usize) -> Line {
    let Some(value) = &row.value else {
        return if row.is_changed() {
            Line::of("✗ removed", Role::Changed)
        } else {
            Line::muted("· not set")
        };
    };
    let merged = open_node.contests.get(row.path.root()).map_or(0, |contest| contest.merged);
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
