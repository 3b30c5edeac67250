//! The top line, and the lines at the bottom: what was assumed, the status, and the keys.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use ratatui::layout::Rect;

use super::canvas::{Canvas, padded};
use crate::format::write::text::some_of;
use crate::open::options;
use crate::tui::keys::{self, Action, Context};
use crate::tui::look::{Line, Role, values};
use crate::tui::state::{Mode, Pane, State, Watching, tabs};
use crate::tui::work::Slot;
use crate::value::Secrets;

/// Shorter work would only flicker.
const WORTH_MENTIONING: Duration = Duration::from_millis(200);

/// Words, and the keys that go with them.
type Said = (Line, &'static [(&'static str, &'static str)]);

pub fn header(canvas: &mut Canvas, state: &State) {
    let (area, session) = (state.layout.header, &state.session);
    let tabs = tabs::tabs(state);
    let room = tabs
        .first()
        .map_or(area.width.saturating_sub(tabs::STATUS_WIDTH), |tab| tab.area.x)
        .saturating_sub(1);
    let label = match &session.shown {
        Some(shown) => Line::plain(shown.opened.system.name())
            .and(" · ", Role::Muted)
            .and(&shown.label, Role::Text),
        None => Line::muted(
            session.project.files.root().file_name().unwrap_or_default().to_string_lossy(),
        ),
    };
    // What differs from the start matters more than the names before it.
    let differences = differences(state);
    let parts = [Line::of("whowins", Role::Accent), label, differences.clone()];
    let line = |from: usize| {
        Line::joined(
            parts[from..].iter().filter(|part| !part.is_empty()).cloned(),
            &Line::plain("  "),
        )
    };
    let choices = if differences.is_empty() { 0..2 } else { 0..3 };
    let fitting = choices.clone().map(line).find(|line| line.width() < room.into());
    canvas.put(
        Rect { width: room, ..area },
        0,
        Line::plain(" ").then(fitting.unwrap_or_else(|| line(choices.end - 1))),
    );
    tabs.into_iter().for_each(|tab| canvas.put(tab.area, 0, tab.label));

    let status = match session.watching {
        _ if slow_work(state, Slot::Load).is_some() => Line::muted("loading"),
        _ if session.fault.is_some() => {
            Line::of(if session.shown.is_some() { "stale" } else { "broken" }, Role::Error)
        }
        Watching::Live => Line::of("live", Role::Winner),
        Watching::Polling => Line::of("polling", Role::Winner),
    };
    let width = tabs::STATUS_WIDTH.min(area.width);
    canvas.put(
        Rect { x: area.right() - width, width, ..area },
        0,
        status.gap(1).fit_right(width.into()),
    );
}

fn differences(state: &State) -> Line {
    let (now, first) = (&state.session.project.chosen, &state.session.first);
    let mut added = crate::fleet::Options::default();
    for (name, values) in now.iter() {
        let new: Vec<_> =
            values.iter().filter(|value| !first.all(name).contains(value)).cloned().collect();
        if !new.is_empty() || !first.has(name) {
            added.set(name, new);
        }
    }
    let dropped =
        first.iter().filter(|(name, _)| !now.has(name)).map(|(name, _)| format!("no --{name}"));
    let revealed = (state.secrets == Secrets::Revealed).then(|| "secrets shown".to_owned());
    let words: Vec<_> = revealed.into_iter().chain(options::words(&added)).chain(dropped).collect();
    Line::of(words.join(" "), Role::Changed)
}

/// How far the work is, in words, if it has taken long.
pub fn slow_work(state: &State, slot: Slot) -> Option<Line> {
    let (_, progress) =
        state.requests.pending(slot).filter(|(since, _)| state.now >= *since + WORTH_MENTIONING)?;
    let share = (progress.done.load(Relaxed) * 100).checked_div(progress.total.load(Relaxed));
    Some(Line::muted(
        share.map_or_else(|| "working…".to_owned(), |share| format!("working… {share}%")),
    ))
}

pub fn footer(canvas: &mut Canvas, state: &State) {
    let layout = &state.layout;
    let width = usize::from(layout.status.width.saturating_sub(2));
    canvas.put(padded(layout.notice, 1), 0, with_keys(notice(state), width));
    if let (Mode::Find { input, .. }, true) = (&state.mode, state.dialogs.is_empty()) {
        canvas.put(layout.status, 0, Line::of(" / ", Role::Accent));
        canvas.field(padded(layout.status, 3), input, Line::plain(input.value()));
    } else {
        canvas.put(padded(layout.status, 1), 0, with_keys(status(state, width), width));
    }

    let is_browsing = state.context() == Context::Browsing;
    let always = [(keys::key_for(Action::Help), "help"), (keys::key_for(Action::Quit), "quit")];
    let always = hints(if is_browsing { &always } else { &[("^C", "quit")] });
    let own = own_hints(state);
    let own: Vec<_> = own.iter().map(|(keys, word)| (keys.as_str(), *word)).collect();
    let fitting = (0..=own.len())
        .rev()
        .map(|count| hints(&own[..count]))
        .find(|own| own.width() + always.width() + 3 <= width);
    canvas.put(padded(layout.hints, 1), 0, fitting.unwrap_or_default().spread(always, width));
}

/// Of several keys, all are given up if that lets the text be read to its end.
fn with_keys((text, keys): Said, width: usize) -> Line {
    let shown = Line::default().gap(2).then(hints(keys));
    let beside = text.clone().squeezed(width.saturating_sub(shown.width() + 1));
    let is_cut = beside.width() + shown.width() >= width;
    if keys.is_empty() || is_cut && (keys.len() > 1 || shown.width() * 3 > width) {
        return text.squeezed(width);
    }
    beside.spread(shown, width)
}

/// What was assumed, or what is missing while the status line is taken by the last save.
fn notice(state: &State) -> Said {
    let assumed = state.session.shown.as_ref().and_then(|shown| shown.assumed.split_first());
    match (missing(state).filter(|_| state.session.transition.is_some()), assumed) {
        (Some(missing), _) => missing,
        (None, None) => Said::default(),
        (None, Some((first, others))) => {
            let more = if others.is_empty() {
                String::new()
            } else {
                format!(" (and {} more)", others.len())
            };
            let name = if first.detail.contains(&first.name) {
                String::new()
            } else {
                format!("{}: ", first.name)
            };
            let text = Line::of(format!("? Assumed{more}: "), Role::Warning)
                .and(name + &first.detail, Role::Text);
            (text, &[("6", "sources")])
        }
    }
}

/// The keys of the focused pane or dialog, most useful first.
fn own_hints(state: &State) -> Vec<(String, &'static str)> {
    // Settings change like Variables fold, and completion belongs to the pattern over any pane.
    let pane = match (state.dialogs.last(), &state.mode) {
        (Some(dialog), _) if dialog.is_live() => Pane::Variables,
        (Some(_), _) => Pane::List,
        (None, Mode::Pattern { .. }) if !state.has_query() => Pane::Nodes,
        (None, _) => state.focus,
    };
    let mut own = keys::hints(state.context(), pane);
    let extra = match (pane, state.view) {
        _ if state.context() != Context::Browsing => None,
        (Pane::Nodes, _) => Some((Action::Unfold, "variables")),
        (Pane::List, Some(view)) => view.hint,
        _ => None,
    };
    own.splice(1..1, extra.map(|(action, word)| (keys::key_for(action).to_owned(), word)));
    own
}

fn hints(pairs: &[(&str, &str)]) -> Line {
    let hint = |(keys, word): &(&str, &str)| {
        Line::of(keys, Role::Accent).and(format!(" {word}"), Role::Muted)
    };
    Line::joined(pairs.iter().map(hint), &Line::plain("   "))
}

/// The most pressing thing to say.
fn status(state: &State, width: usize) -> Said {
    if let Some(message) = &state.message {
        return (message.clone(), &[]);
    }
    if let Some(completion) =
        state.pattern.completion.as_ref().filter(|completion| completion.words.len() > 1)
    {
        let words = completion
            .words
            .iter()
            .enumerate()
            .skip(completion.at.saturating_sub(2))
            .take(width / 3);
        let words = words.map(|(at, word)| {
            Line::of(word, if at == completion.at { Role::Cursor } else { Role::Text })
        });
        return (Line::joined(words, &Line::plain("  ")), &[]);
    }
    if matches!(state.mode, Mode::Copying) {
        return (Line::plain("Copy what?"), &[]);
    }
    if let Some(fault) = &state.session.fault {
        let keys: &[_] = if fault.origin.is_some() && state.view.is_none() {
            &[("e", "edit")]
        } else {
            &[("5", "problems")]
        };
        return (Line::of("! ", Role::Error).then(values::diagnostic(fault)), keys);
    }
    if let Some(node_group) = state.node_group().filter(|_| state.focus == Pane::Groups) {
        return (
            Line::of(&node_group.name, Role::Strong)
                .gap(2)
                .and(node_group.detail.as_deref().unwrap_or_default(), Role::Text),
            &[],
        );
    }
    let changed = Line::of("* ", Role::Changed);
    match (&state.session.tally, &state.session.transition) {
        (Some(tally), _) if tally.nodes.is_empty() => (changed.then(tally.summary.clone()), &[]),
        (Some(tally), _) => {
            (changed.then(tally.summary.clone()), &[("n", "next change"), ("4", "see all")])
        }
        (None, Some(transition)) => {
            (changed.then(transition.cause()).and("…", Role::Muted), &[("4", "see all")])
        }
        (None, None) => missing(state).unwrap_or_default(),
    }
}

/// What the open node's data lacks.
fn missing(state: &State) -> Option<Said> {
    let gaps = match (&state.variables.inspection, &state.session.shown) {
        (Some(inspection), _) => &inspection.gaps,
        (None, Some(shown)) => &shown.gaps,
        (None, None) => return None,
    };
    let sources: indexmap::IndexSet<_> =
        gaps.iter().filter_map(|gap| Some(gap.unavailable()?.name())).collect();
    let (count, what) = match gaps.as_slice() {
        [] => return None,
        [only] => (String::new(), values::diagnostic(only)),
        _ if sources.len() > 1 => (
            format!(" ({})", gaps.len()),
            Line::plain(format!("lacking {}", some_of(sources.iter(), 3))),
        ),
        [first, ..] => (format!(" ({})", gaps.len()), values::diagnostic(first)),
    };
    Some((
        Line::of(format!("? Incomplete{count}: "), Role::Warning).then(what),
        &[("5", "problems")],
    ))
}
