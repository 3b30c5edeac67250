//! The header's tabs, and where they are. Drawing and the mouse both ask here.

use ratatui::layout::Rect;

use super::State;
use crate::tui::keys::EXPLORE;
use crate::tui::look::{Line, Role};

use crate::tui::views::View;
use crate::tui::views::compare::COMPARE;
use crate::tui::views::fleet::FLEET;
use crate::tui::views::problems::PROBLEMS;
use crate::tui::views::sources::SOURCES;

/// The room for the word at the right end: `live`, `stale`, `polling`.
pub const STATUS_WIDTH: u16 = 9;
/// The tabs lose their names before the project's label gets less room than this.
const NARROWEST_LABEL: u16 = 23;
/// These tabs lose their names first, one by one. If that is not enough, all do.
const LESSER_TABS: [&View; 3] = [&SOURCES, &COMPARE, &FLEET];

pub struct Tab {
    pub key: &'static str,
    pub label: Line,
    pub area: Rect,
}

/// Whether the tabs that are not active have their names, or only their keys.
#[derive(Clone, Copy)]
enum Labels {
    /// All have their names, but for so many of the lesser tabs.
    NamedBut(usize),
    KeysOnly,
}

pub fn tabs(state: &State) -> Vec<Tab> {
    let header = state.layout.header;
    let width = |tabs: &[Tab]| tabs.iter().map(|tab| tab.area.width).sum::<u16>();
    let fits = |tabs: &Vec<Tab>| width(tabs) + STATUS_WIDTH + NARROWEST_LABEL <= header.width;
    let mut named = (0..=LESSER_TABS.len()).map(|but| unplaced_tabs(state, Labels::NamedBut(but)));
    let mut tabs = named.find(fits).unwrap_or_else(|| unplaced_tabs(state, Labels::KeysOnly));
    let mut x = header.width.saturating_sub(width(&tabs) + STATUS_WIDTH);
    for tab in &mut tabs {
        let area = Rect { x, ..tab.area };
        x = area.right();
        tab.area = area.intersection(header);
    }
    tabs
}

/// The tabs at their widths, all at the left end of the header.
fn unplaced_tabs(state: &State, labels: Labels) -> Vec<Tab> {
    let tab = |key: &'static str, name: &str| {
        let label = label(state, key, name, labels);
        Tab { key, area: Rect { width: label.width() as u16, ..state.layout.header }, label }
    };
    let Some(shown) = &state.session.shown else {
        // A project that does not open has only its problem to show.
        return state.session.fault.iter().map(|_| tab(PROBLEMS.key, PROBLEMS.name)).collect();
    };
    let views = shown.views.iter().filter(|view| view.is_tab());
    [tab(EXPLORE, "Explore")]
        .into_iter()
        .chain(views.map(|view| tab(view.key, &view.name_in(shown.fleet()))))
        .collect()
}

fn label(state: &State, key: &str, name: &str, labels: Labels) -> Line {
    // The views without a tab are reached from Explore, and lead back to it.
    let active = state.view.filter(|view| view.is_tab()).map_or(EXPLORE, |view| view.key);
    let has_name = match labels {
        _ if key == active => true,
        Labels::NamedBut(count) => LESSER_TABS[..count].iter().all(|view| view.key != key),
        Labels::KeysOnly => false,
    };
    let problems = if key == PROBLEMS.key { state.session.problem_count() } else { 0 };
    let count = match problems {
        0 => String::new(),
        _ if has_name => format!(" ({problems})"),
        _ => format!("({problems})"),
    };
    if key == active {
        return Line::of(format!("[{key} {name}{count}]"), Role::Accent);
    }
    let head = if has_name {
        Line::muted(format!(" {key} ")).and(name, Role::Text)
    } else {
        Line::muted(format!(" {key}"))
    };
    head.and(count, Role::Warning).gap(1)
}
