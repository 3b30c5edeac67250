//! The header's tabs, and where they are. Drawing and the mouse both ask here.

use ratatui::layout::Rect;

use super::State;
use crate::tui::keys::EXPLORE;
use crate::tui::look::{Line, Role};
use crate::tui::views::problems::PROBLEMS;
use crate::tui::views::{VIEWS, View};

/// For the word at the right end: `live`, `stale`, `polling`.
pub const STATUS_WIDTH: u16 = 9;
/// The tabs lose their names before the project's label gets less room than this.
const NARROWEST_LABEL: u16 = 28;

pub struct Tab {
    pub key: &'static str,
    pub label: Line,
    pub area: Rect,
}

pub fn tabs(state: &State) -> Vec<Tab> {
    let shown = state.session.shown.as_ref();
    let is_only_tab = |view: &View| view.key == PROBLEMS.key && state.session.fault.is_some();
    let exists = VIEWS.iter().filter(|view| {
        view.is_tab() && shown.map_or(is_only_tab(view), |shown| (view.exists)(shown.fleet()))
    });
    // The views without a tab are reached from Explore, and lead back to it.
    let active = state.view.filter(|view| view.is_tab()).map_or(EXPLORE, |view| view.key);
    let views: Vec<_> = shown
        .map(|_| (EXPLORE, "Explore"))
        .into_iter()
        .chain(exists.map(|view| (view.key, view.name)))
        .collect();
    let label = |(key, name): &(&str, &str), is_named: bool| {
        let problems =
            Some(state.session.problem_count()).filter(|count| *key == PROBLEMS.key && *count > 0);
        let count = problems
            .map(|count| format!("{}({count})", if is_named { " " } else { "" }))
            .unwrap_or_default();
        match (*key == active, is_named) {
            (true, _) => Line::of(
                format!(
                    "[{key} {name}{}{count}]",
                    if is_named || count.is_empty() { "" } else { " " }
                ),
                Role::Accent,
            ),
            (false, true) => Line::of(format!(" {key} "), Role::Muted)
                .and(name, Role::Text)
                .and(count, Role::Warning)
                .gap(1),
            (false, false) => {
                Line::of(format!(" {key}"), Role::Muted).and(count, Role::Warning).gap(1)
            }
        }
    };
    let header = state.layout.header;
    let width = |labels: &[Line]| labels.iter().map(|label| label.width() as u16).sum::<u16>();
    let mut labels: Vec<_> = views.iter().map(|view| label(view, true)).collect();
    if width(&labels) + STATUS_WIDTH + NARROWEST_LABEL > header.width {
        labels = views.iter().map(|view| label(view, false)).collect();
    }
    let mut x = header.width.saturating_sub(width(&labels) + STATUS_WIDTH);
    let place = |((key, _), label): ((&'static str, &str), Line)| {
        let area = Rect { x, width: label.width() as u16, ..header };
        x = area.right();
        Tab { key, label, area: area.intersection(header) }
    };
    views.into_iter().zip(labels).map(place).collect()
}
