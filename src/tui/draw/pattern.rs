//! The pattern box: the text, each term's count, and a calm word on what is wrong with it.

use ratatui::layout::Rect;

use super::canvas::{Border, Canvas, padded};
use crate::fleet::PatternError;
use crate::format::write::text::counted;
use crate::tui::look::{Line, Role};
use crate::tui::state::layout::Size;
use crate::tui::state::nodes::PatternBox;
use crate::tui::state::{Mode, State};
use crate::tui::views::QueryStatus;
use crate::tui::work::select::Targets;

pub fn draw(canvas: &mut Canvas, state: &State) {
    let has_query = state.has_query();
    let listing = state.list().and_then(|list| list.listing.as_ref());
    let view = BoxView {
        state,
        typed: state.active_box(),
        is_typing: matches!(state.mode, Mode::Pattern { .. }) && state.dialogs.is_empty(),
        targets: state.nodes.targets.as_deref().filter(|_| !has_query),
        query_status: listing.map(|listing| &listing.query_status).filter(|_| has_query),
    };
    view.draw(canvas);
}

/// The box holds either a pattern, which has `targets`, or a view's query, which has a status.
struct BoxView<'a> {
    state: &'a State,
    typed: &'a PatternBox,
    is_typing: bool,
    targets: Option<&'a Targets>,
    query_status: Option<&'a QueryStatus>,
}

impl BoxView<'_> {
    fn draw(&self, canvas: &mut Canvas) {
        let has_border = self.state.layout.size == Size::Full;
        let (area, aside) =
            if has_border { self.draw_border(canvas) } else { self.draw_label(canvas) };
        let text = self.typed.input.value();
        let width = usize::from(area.width);
        // The text keeps up to half of the line.
        let aside = aside.cut(width.saturating_sub((text.len() + 3).min(width / 2)));
        let field = Rect { width: area.width.saturating_sub(aside.width() as u16 + 1), ..area };
        canvas.put(area, 0, aside.fit_right(width));
        if text.is_empty() {
            canvas.put(field, 0, self.invitation(field.width.into()));
        }
        if self.is_typing {
            canvas.field(field, &self.typed.input, self.styled_text());
        } else {
            canvas.put(field, 0, self.styled_text());
        }
        if has_border && let Some(error) = self.firm_error() {
            // The mark goes onto the border, under the place of the error.
            let column = Line::plain(text.get(..error.at).unwrap_or_default()).width();
            if column < field.width.into() {
                let below = Rect::new(field.x + column as u16, field.y + 1, 1, 1);
                canvas.put(below, 0, Line::of("^", Role::Error));
            }
        }
    }

    /// Draws the border of a full-size box. Returns the line within it, and what to say at its right.
    fn draw_border(&self, canvas: &mut Canvas) -> (Rect, Line) {
        let border = Border {
            has_focus: self.is_typing,
            title: Line::plain(self.title()),
            top_right: self.count(),
            ..Border::default()
        };
        let area = padded(canvas.border(self.state.layout.pattern, border), 1);
        (area, self.remark().or_else(|| self.targets.map(terms)).unwrap_or_default())
    }

    /// Like `draw_border` for a small window, where the title and the count share the one line.
    fn draw_label(&self, canvas: &mut Canvas) -> (Rect, Line) {
        let whole = self.state.layout.pattern;
        let role = if self.is_typing { Role::Accent } else { Role::Muted };
        canvas.put(whole, 0, Line::of(format!(" {} ", self.title()), role));
        let label = whole.width.min(9);
        let area =
            Rect { x: whole.x + label, width: whole.width.saturating_sub(label + 1), ..whole };
        let count = self.count();
        let room = usize::from(area.width)
            .saturating_sub(self.typed.input.value().len() + count.width() + 6);
        let remark =
            self.remark().or_else(|| self.targets.map(terms).filter(|terms| terms.width() <= room));
        let parts = [remark.unwrap_or_default(), count].into_iter().filter(|part| !part.is_empty());
        (area, Line::joined(parts, &Line::plain("   ")))
    }

    fn title(&self) -> &'static str {
        if self.state.has_query() { "Query" } else { "Pattern" }
    }

    fn count(&self) -> Line {
        match (self.targets, self.query_status) {
            _ if self.typed.error.is_some() => Line::default(),
            (Some(targets), _) => count(targets),
            (None, Some(query_status)) => query_status.count.clone(),
            (None, None) => Line::default(),
        }
    }

    /// What the empty box says: an example, with as many words before it as fit.
    fn invitation(&self, width: usize) -> Line {
        let (everything, example) = if self.state.has_query() {
            ("every resource", self.query_status.map(|query_status| &query_status.example))
        } else {
            ("every node", self.state.session.shown.as_ref().map(|shown| &shown.pattern_example))
        };
        let Some(example) = example.filter(|example| !example.is_empty()) else {
            return Line::default();
        };
        let lead = if self.is_typing {
            "for example".to_owned()
        } else {
            format!("{everything}; press p and type one like")
        };
        let lead = if lead.len() + example.len() < width { &lead } else { "e.g." };
        Line::muted(format!("{lead} {example}"))
    }

    /// The error, once the user has left or entered the text. Until then it may only be unfinished.
    fn firm_error(&self) -> Option<&PatternError> {
        self.typed.error.as_ref().filter(|_| self.typed.is_submitted || !self.is_typing)
    }

    /// The targets, if they are those of the text in the box.
    fn current_targets(&self) -> Option<&Targets> {
        self.targets.filter(|targets| targets.pattern == self.typed.input.value())
    }

    /// The text, with a term that matches nothing underlined, and all from an error on marked.
    fn styled_text(&self) -> Line {
        let terms = self.current_targets().map_or(&[][..], |targets| &targets.terms);
        let mut line = Line::default();
        for (at, letter) in self.typed.input.value().char_indices() {
            let role = if self.firm_error().is_some_and(|error| at >= error.at) {
                Role::Error
            } else if terms.iter().any(|term| term.matches_nothing && term.name.contains(&at)) {
                Role::Unmatched
            } else {
                Role::Strong
            };
            line = line.and(letter.to_string(), role);
        }
        line
    }

    /// What is wrong with the text, or else which of its terms matches nothing.
    fn remark(&self) -> Option<Line> {
        if let Some(error) = self.firm_error() {
            return Some(Line::of(format!("! {}", error.message), Role::Error));
        }
        if let Some(error) = &self.typed.error {
            return Some(Line::muted(&error.message));
        }
        let remark = self.current_targets()?.remark.as_ref()?;
        Some(Line::of(remark, if self.is_typing { Role::Muted } else { Role::Warning }))
    }
}

/// Each term with its count of nodes: `web 40 › &prod 14`.
fn terms(targets: &Targets) -> Line {
    let terms = targets
        .terms
        .iter()
        .map(|term| Line::muted(&term.text).and(format!(" {}", term.count), Role::Number));
    Line::joined(terms, &Line::muted(" › "))
}

fn count(targets: &Targets) -> Line {
    let count = targets.nodes.len();
    let all = targets.loaded.all.len();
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
