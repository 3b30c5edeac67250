//! The lines at the bottom: what was assumed, the status, and the hints at keys.

use super::canvas::{Canvas, padded};
use crate::format::write::text::some_of;
use crate::tui::keys::{self, Action, Context};
use crate::tui::look::{Line, Role, values};
use crate::tui::state::nodes::Completion;
use crate::tui::state::{Mode, Pane, State};

/// A key, and the word for what it does.
type Hint<'a> = (&'a str, &'a str);

/// Words for the status line or the notice above it, and the keys that go with them.
#[derive(Default)]
struct Status {
    text: Line,
    keys: &'static [Hint<'static>],
}

pub fn draw(canvas: &mut Canvas, state: &State) {
    let layout = &state.layout;
    let width = usize::from(layout.status.width.saturating_sub(2));
    canvas.put(padded(layout.notice, 1), 0, notice(state).fitted(width));
    if let Mode::Find { input, .. } = &state.mode
        && state.dialogs.is_empty()
    {
        canvas.put(layout.status, 0, Line::of(" / ", Role::Accent));
        canvas.field(padded(layout.status, 3), input, Line::plain(input.value()));
    } else {
        canvas.put(padded(layout.status, 1), 0, status(state, width).fitted(width));
    }
    canvas.put(padded(layout.hints, 1), 0, hint_line(state, width));
}

impl Status {
    fn without_keys(text: Line) -> Self {
        Self { text, keys: &[] }
    }

    /// The text, with the keys at the right. They are given up if that lets the text be read to its
    /// end, unless there is only one and it is short.
    fn fitted(self, width: usize) -> Line {
        let Self { text, keys } = self;
        let shown_keys = Line::default().gap(2).then(hints(keys));
        let beside = text.clone().squeezed(width.saturating_sub(shown_keys.width() + 1));
        let is_cut = beside.width() + shown_keys.width() >= width;
        let is_one_short_key = keys.len() == 1 && shown_keys.width() * 3 <= width;
        if keys.is_empty() || (is_cut && !is_one_short_key) {
            return text.squeezed(width);
        }
        beside.spread(shown_keys, width)
    }
}

/// What was assumed, or what is missing while the status line is taken by the last save.
fn notice(state: &State) -> Status {
    if state.session.transition.is_some()
        && let Some(missing) = missing(state)
    {
        return missing;
    }
    let assumed = state.session.shown.as_ref().and_then(|shown| shown.assumed.split_first());
    let Some((first, others)) = assumed else { return Status::default() };
    let more =
        if others.is_empty() { String::new() } else { format!(" (and {} more)", others.len()) };
    let name = if first.detail.contains(&first.name) {
        String::new()
    } else {
        format!("{}: ", first.name)
    };
    let text =
        Line::of(format!("? Assumed{more}: "), Role::Warning).and(name + &first.detail, Role::Text);
    Status { text, keys: &[("6", "sources")] }
}

/// The most pressing thing to say.
fn status(state: &State, width: usize) -> Status {
    if let Some(message) = &state.message {
        return Status::without_keys(message.clone());
    }
    if let Some(completion) = &state.pattern.completion
        && completion.words.len() > 1
    {
        return Status::without_keys(completions(completion, width));
    }
    if matches!(state.mode, Mode::Copying) {
        return Status::without_keys(Line::plain("Copy what?"));
    }
    if let Some(fault) = &state.session.fault {
        let text = Line::of("! ", Role::Error).then(values::diagnostic(fault));
        let can_edit = fault.origin.is_some() && state.view.is_none();
        return Status {
            text,
            keys: if can_edit { &[("e", "edit")] } else { &[("5", "problems")] },
        };
    }
    if state.focus == Pane::Groups
        && let Some(group) = state.selected_group()
    {
        let name = Line::of(&group.name, Role::Strong).gap(2);
        return Status::without_keys(
            name.and(group.detail.as_deref().unwrap_or_default(), Role::Text),
        );
    }
    last_save(state).or_else(|| missing(state)).unwrap_or_default()
}

/// The words that `Tab` goes round, from two before the chosen one.
fn completions(completion: &Completion, width: usize) -> Line {
    let words = completion.words.iter().enumerate().skip(completion.at.saturating_sub(2));
    let words = words.take(width / 3).map(|(at, word)| {
        Line::of(word, if at == completion.at { Role::Cursor } else { Role::Text })
    });
    Line::joined(words, &Line::plain("  "))
}

/// What the last save changed, or that this is still being counted.
fn last_save(state: &State) -> Option<Status> {
    let mark = Line::of("* ", Role::Changed);
    let Some(count) = &state.session.change_count else {
        let cause = state.session.transition.as_ref()?.cause();
        return Some(Status {
            text: mark.then(cause).and("…", Role::Muted),
            keys: &[("4", "see all")],
        });
    };
    let keys: &[_] =
        if count.nodes.is_empty() { &[] } else { &[("n", "next change"), ("4", "see all")] };
    Some(Status { text: mark.then(count.summary.clone()), keys })
}

/// What the open node's data lacks.
fn missing(state: &State) -> Option<Status> {
    let next_step = state.session.shown.as_ref().and_then(|shown| shown.next_step.as_ref());
    if let Some(step) = next_step.filter(|step| step.is_consent()) {
        let text = Line::of("? Incomplete: ", Role::Warning)
            .and("it takes your consent to ", Role::Text)
            .and(&step.deed, Role::Strong);
        return Some(Status { text, keys: &[("A", "allow")] });
    }
    let gaps = match &state.variables.open_node {
        Some(open_node) => &open_node.gaps,
        None => &state.session.shown.as_ref()?.gaps,
    };
    let sources: indexmap::IndexSet<_> =
        gaps.iter().filter_map(|gap| Some(gap.unavailable()?.name())).collect();
    let what = if sources.len() > 1 {
        Line::plain(format!("lacking {}", some_of(sources.iter(), 3)))
    } else {
        values::diagnostic(gaps.first()?)
    };
    let count = if gaps.len() > 1 { format!(" ({})", gaps.len()) } else { String::new() };
    let text = Line::of(format!("? Incomplete{count}: "), Role::Warning).then(what);
    Some(Status { text, keys: &[("5", "problems")] })
}

/// As many keys of the focused pane as fit, and at the right those for help and for quitting.
fn hint_line(state: &State, width: usize) -> Line {
    let always = if state.context() == Context::Browsing {
        hints(&[(keys::key_for(Action::Help), "help"), (keys::key_for(Action::Quit), "quit")])
    } else {
        hints(&[("^C", "quit")])
    };
    let own = own_hints(state);
    let own: Vec<Hint> = own.iter().map(|(keys, word)| (keys.as_str(), *word)).collect();
    let mut longest_first = (0..=own.len()).rev().map(|count| hints(&own[..count]));
    let fitting = longest_first.find(|own| own.width() + always.width() + 3 <= width);
    fitting.unwrap_or_default().spread(always, width)
}

/// The keys of the focused pane or dialog, most useful first.
fn own_hints(state: &State) -> Vec<(String, &'static str)> {
    // The table gives hints by pane. Settings borrows those of Variables, whose arrows act on a row too,
    // and the pattern box those of Nodes, which has the completion.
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
        (Pane::List | Pane::Detail, Some(view)) => view.hint,
        (Pane::Variables, _) if state.variables.has_viewpoints() => {
            Some((Action::Viewpoint, "as seen by"))
        }
        _ => None,
    };
    if state.panes().contains(&Pane::Detail) {
        // The arrows lead from one list to the other, and fold nothing.
        own.retain(|(_, word)| *word != "fold");
    }
    if let Some((action, word)) = extra {
        own.insert(1, (keys::key_for(action).to_owned(), word));
    }
    own
}

fn hints(hints: &[Hint]) -> Line {
    let spelled =
        |(keys, word): &Hint| Line::of(keys, Role::Accent).and(format!(" {word}"), Role::Muted);
    Line::joined(hints.iter().map(spelled), &Line::plain("   "))
}
