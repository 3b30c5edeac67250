//! The pattern box: the text, each term's count, and a calm word on what is wrong with it.

use ratatui::layout::Rect;

use super::canvas::{Canvas, Frame, padded};
use crate::format::write::text::counted;
use crate::tui::look::{Line, Role};
use crate::tui::state::layout::Size;
use crate::tui::state::{Mode, State};
use crate::tui::work::select::Targets;

pub fn draw(canvas: &mut Canvas, state: &State) {
    let is_typing = matches!(state.mode, Mode::Pattern { .. }) && state.dialogs.is_empty();
    let (pattern, targets) =
        (state.in_box(), state.nodes.targets.as_deref().filter(|_| !state.has_query()));
    let queried = state
        .list()
        .and_then(|list| Some(&list.listing.as_ref()?.queried))
        .filter(|_| state.has_query());
    let count = targets.map(count).or_else(|| Some(queried?.count.clone()));
    let count = count.filter(|_| pattern.error.is_none()).unwrap_or_default();
    let (title, everything) =
        if state.has_query() { ("Query", "every resource") } else { ("Pattern", "every node") };
    let mut area = state.layout.pattern;
    let remark = remark(state, is_typing);
    let right = if state.layout.size == Size::Full {
        let frame = Frame {
            has_focus: is_typing,
            title: Line::plain(title),
            top_right: count,
            ..Frame::default()
        };
        area = padded(canvas.frame(area, frame), 1);
        remark.or_else(|| targets.map(terms)).unwrap_or_default()
    } else {
        canvas.put(
            area,
            0,
            Line::of(format!(" {title} "), if is_typing { Role::Accent } else { Role::Muted }),
        );
        let label = area.width.min(9);
        area = Rect { x: area.x + label, width: area.width.saturating_sub(label + 1), ..area };
        let room =
            usize::from(area.width).saturating_sub(pattern.input.value().len() + count.width() + 6);
        let said = remark.or_else(|| targets.map(terms).filter(|terms| terms.width() <= room));
        Line::joined(
            said.into_iter().chain([count]).filter(|part| !part.is_empty()),
            &Line::plain("   "),
        )
    };

    let width = usize::from(area.width);
    let right = right.cut(width.saturating_sub((pattern.input.value().len() + 3).min(width / 2)));
    canvas.put(area, 0, right.clone().fit_right(width));
    let field = Rect { width: area.width.saturating_sub(right.width() as u16 + 1), ..area };
    if pattern.input.value().is_empty() {
        let of_nodes = state
            .session
            .shown
            .as_ref()
            .filter(|_| !state.has_query())
            .map(|shown| &shown.pattern_example);
        let example = of_nodes
            .or(queried.map(|queried| &queried.example))
            .filter(|example| !example.is_empty());
        let invitation = format!("{everything}; press p and type one like");
        let lead = if is_typing { "for example" } else { &invitation };
        let lead = if lead.len() + example.map_or(0, String::len) < field.width.into() {
            lead
        } else {
            "e.g."
        };
        canvas.put(
            field,
            0,
            Line::muted(example.map(|example| format!("{lead} {example}")).unwrap_or_default()),
        );
    }
    if is_typing {
        canvas.field(field, &pattern.input, text(state, is_typing));
    } else {
        canvas.put(field, 0, text(state, is_typing));
    }
    if let Some(error) = pattern
        .error
        .as_ref()
        .filter(|_| is_wrong(state, is_typing) && state.layout.size == Size::Full)
    {
        let column = Line::plain(pattern.input.value().get(..error.at).unwrap_or_default()).width();
        if column < field.width.into() {
            canvas.put(
                Rect::new(field.x + column as u16, field.y + 1, 1, 1),
                0,
                Line::of("^", Role::Error),
            );
        }
    }
}

fn is_wrong(state: &State, is_typing: bool) -> bool {
    state.in_box().is_submitted || !is_typing
}

/// The targets, if they are those of the text in the box.
fn current(state: &State) -> Option<&Targets> {
    state
        .nodes
        .targets
        .as_deref()
        .filter(|targets| !state.has_query() && targets.pattern == state.pattern.input.value())
}

/// With a term that matches nothing underlined, and the place of an error marked.
fn text(state: &State, is_typing: bool) -> Line {
    let text = state.in_box().input.value();
    let terms = current(state).into_iter().flat_map(|targets| &targets.terms);
    let idle: Vec<_> = terms.filter(|term| term.matches_nothing).map(|term| &term.name).collect();
    let fault =
        state.in_box().error.as_ref().filter(|_| is_wrong(state, is_typing)).map(|error| error.at);
    let role = |at: usize| match at {
        _ if fault.is_some_and(|fault| at >= fault) => Role::Error,
        _ if idle.iter().any(|name| name.contains(&at)) => Role::Unmatched,
        _ => Role::Strong,
    };
    text.char_indices()
        .fold(Line::default(), |line, (at, letter)| line.and(letter.to_string(), role(at)))
}

fn remark(state: &State, is_typing: bool) -> Option<Line> {
    match &state.in_box().error {
        Some(error) if is_wrong(state, is_typing) => {
            Some(Line::of(format!("! {}", error.message), Role::Error))
        }
        Some(error) => Some(Line::muted(&error.message)),
        None => Some(Line::of(
            current(state)?.remark.as_ref()?,
            if is_typing { Role::Muted } else { Role::Warning },
        )),
    }
}

/// `web 40 › &prod 14`
fn terms(targets: &Targets) -> Line {
    let terms = targets
        .terms
        .iter()
        .map(|term| Line::muted(&term.text).and(format!(" {}", term.count), Role::Number));
    Line::joined(terms, &Line::muted(" › "))
}

fn count(targets: &Targets) -> Line {
    let (count, all) = (targets.nodes.len(), targets.loaded.all.len());
    let line = match count {
        _ if count == 0 || targets.pattern.trim().is_empty() => {
            Line::of(counted(count, "node"), Role::Strong)
        }
        _ => Line::of(count.to_string(), Role::Strong)
            .and(format!(" of {}", counted(all, "node")), Role::Text),
    };
    match targets.undecided() {
        0 => line,
        undecided => line.and(format!(", {undecided} undecided"), Role::Warning),
    }
}
