//! The top line: what is open, the tabs, and whether the view is fresh.

use ratatui::layout::Rect;

use super::canvas::Canvas;
use super::slow_work;
use crate::fleet::Options;
use crate::open::options;
use crate::tui::look::{Line, Role};
use crate::tui::state::{State, Watching, tabs};
use crate::tui::work::JobKind;
use crate::value::Secrets;

pub fn draw(canvas: &mut Canvas, state: &State) {
    let area = state.layout.header;
    let tabs = tabs::tabs(state);
    let tabs_start =
        tabs.first().map_or(area.width.saturating_sub(tabs::STATUS_WIDTH), |tab| tab.area.x);
    let room = tabs_start.saturating_sub(1);
    canvas.put(Rect { width: room, ..area }, 0, Line::plain(" ").then(title(state, room.into())));
    for tab in tabs {
        canvas.put(tab.area, 0, tab.label);
    }
    let width = tabs::STATUS_WIDTH.min(area.width);
    let right_end = Rect { x: area.right() - width, width, ..area };
    canvas.put(right_end, 0, freshness(state).gap(1).fit_right(width.into()));
}

/// The program's name, the project's, and the changed settings. Where room is short, the first ones go.
fn title(state: &State, room: usize) -> Line {
    let session = &state.session;
    let project = match &session.shown {
        Some(shown) => Line::plain(shown.opened.system.name())
            .and(" · ", Role::Muted)
            .and(&shown.label, Role::Text),
        None => Line::muted(
            session.project.files.root().file_name().unwrap_or_default().to_string_lossy(),
        ),
    };
    let mut parts = vec![Line::of("whowins", Role::Accent), project];
    let settings = changed_settings(state);
    if !settings.is_empty() {
        parts.push(settings);
    }
    loop {
        let filled = parts.iter().filter(|part| !part.is_empty()).cloned();
        let line = Line::joined(filled, &Line::plain("  "));
        if line.width() < room || parts.len() == 1 {
            return line;
        }
        parts.remove(0);
    }
}

/// How the settings differ from those of the start, in the words of the command line.
fn changed_settings(state: &State) -> Line {
    let now = &state.session.project.chosen;
    let initial = &state.session.initial_options;
    let mut added = Options::default();
    for (name, values) in now.iter() {
        let new: Vec<_> =
            values.iter().filter(|value| !initial.all(name).contains(value)).cloned().collect();
        if !new.is_empty() || !initial.has(name) {
            added.set(name, new);
        }
    }
    let mut words = Vec::new();
    if state.secrets == Secrets::Revealed {
        words.push("secrets shown".to_owned());
    }
    words.extend(options::words(&added));
    let dropped = initial.iter().filter(|(name, _)| !now.has(name));
    words.extend(dropped.map(|(name, _)| format!("no --{name}")));
    Line::of(words.join(" "), Role::Changed)
}

fn freshness(state: &State) -> Line {
    let session = &state.session;
    if slow_work(state, JobKind::Load).is_some() {
        return Line::muted("loading");
    }
    if session.fault.is_some() {
        return Line::of(if session.shown.is_some() { "stale" } else { "broken" }, Role::Error);
    }
    match session.watching {
        Watching::Live => Line::of("live", Role::Winner),
        Watching::Polling => Line::of("polling", Role::Winner),
    }
}
