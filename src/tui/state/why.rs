//! The Why pane: an answer laid out as lines for the pane's width.

use super::Cursor;
use crate::tui::look::{Line, Role, values};
use crate::tui::work::detail::{Detail, Entry, Excerpt};
use crate::value::{Kind, Secrets};

/// A reason that would get fewer columns beside its source goes under it.
const NARROWEST_REASON: usize = 34;
/// Of a longer value, only the copy is whole.
const LONGEST_VALUE: usize = 20_000;

#[derive(Default)]
pub struct WhyPane {
    pub detail: Detail,
    /// Each with the index of its entry.
    pub lines: Vec<(usize, Line)>,
    pub cursor: Cursor,
    width: Option<usize>,
}

impl WhyPane {
    pub fn show(&mut self, detail: Detail) {
        let cursor = if detail.subject == self.detail.subject { self.cursor } else { Cursor::default() };
        *self = Self { detail, cursor, ..Self::default() };
    }

    pub fn entry(&self) -> Option<&Entry> {
        self.detail.entries.get(self.lines.get(self.cursor.at)?.0)
    }

    /// That of the entry under the cursor, or else the first that there is.
    pub fn excerpt(&self) -> Option<&Excerpt> {
        self.entry().into_iter().chain(&self.detail.entries).find(|entry| entry.origin.is_some())?.excerpt.as_ref()
    }

    pub fn arrange(&mut self, width: usize) {
        if self.width.replace(width) == Some(width) {
            return;
        }
        let Detail { entries, secrets, .. } = &self.detail;
        let definitions = || entries.iter().filter_map(|entry| entry.definition.as_ref().map(|(_, value)| value));
        let origin =
            definitions().map(|value| values::origin(value.origin).width()).max().unwrap_or(0).min(width * 3 / 5);
        let value_within =
            |room| definitions().map(|value| values::value(value, *secrets, room).width()).max().unwrap_or(0);
        let beside = value_within(width / 4);
        let reason = entries.iter().filter(|entry| entry.definition.is_some()).map(|entry| entry.text.width()).max();
        let reason = reason.unwrap_or(0).min(NARROWEST_REASON);
        let is_stacked = width < 2 + beside + 2 + origin + 3 + reason;
        let kept_for_reason =
            if is_stacked { "wins".len() } else { reason.max(width / 2 * usize::from(reason == NARROWEST_REASON)) };
        let value = value_within(width.saturating_sub(origin + 7 + kept_for_reason).max(beside));
        let columns = Columns { value, origin, is_stacked, width, secrets: *secrets };

        let lines =
            entries.iter().enumerate().flat_map(|(index, entry)| std::iter::repeat(index).zip(columns.lines(entry)));
        self.lines = lines.collect();
        // The whole value goes under the definitions, before the lesser notes.
        let at =
            self.lines.iter().position(|(index, _)| entries[*index].definition.is_none()).unwrap_or(self.lines.len());
        let whole = self.whole_value(value, width);
        self.lines.splice(at..at, std::iter::repeat(0).zip(whole));
    }

    /// The value, wrapped, unless it shows whole in the title or within `column`.
    fn whole_value(&self, column: usize, width: usize) -> Vec<Line> {
        let Some(value) = &self.detail.value else { return Vec::new() };
        let whole = values::value(value, self.detail.secrets, LONGEST_VALUE);
        let is_in_column = self.detail.entries.iter().flat_map(|entry| &entry.definition).any(|(_, own)| own == value);
        if whole.width() <= column && is_in_column || whole.width() <= 40 && self.detail.title.width() <= width {
            return Vec::new();
        }
        let shown = if self.detail.secrets == Secrets::Revealed { value.exposed() } else { value };
        match &shown.kind {
            Kind::Str(text) if text.trim_end().contains('\n') && text.len() < LONGEST_VALUE => {
                text.lines().flat_map(|line| hanging(Line::muted("│ "), &Line::of(line, Role::String), width)).collect()
            }
            _ => hanging(Line::muted("= "), &whole, width),
        }
    }
}

struct Columns {
    value: usize,
    origin: usize,
    is_stacked: bool,
    width: usize,
    secrets: Secrets,
}

impl Columns {
    fn lines(&self, entry: &Entry) -> Vec<Line> {
        let mark = if entry.mark.is_empty() { Line::default() } else { entry.mark.clone().fit(2) };
        let origin = entry.origin.map(values::origin).unwrap_or_default();
        let Some((outcome, value)) = &entry.definition else {
            let parts = [entry.text.clone(), origin].into_iter().filter(|part| !part.is_empty());
            return hanging(mark, &Line::joined(parts, &Line::plain("  ")), self.width);
        };
        let value = values::definition(*outcome, value, self.secrets, self.value).fit(self.value);
        let head = mark.then(value).gap(2).then(origin.cut_path(self.origin).fit(self.origin)).gap(3);
        if !self.is_stacked || head.width() + entry.text.width() <= self.width {
            return hanging(head, &entry.text, self.width);
        }
        [head.columns(0, self.width)]
            .into_iter()
            .chain(hanging(Line::default().gap(4), &entry.text, self.width))
            .collect()
    }
}

/// `text` wrapped beside `head`.
fn hanging(head: Line, text: &Line, width: usize) -> Vec<Line> {
    let indent = Line::default().gap(head.width());
    let lines = text.wrap(width.saturating_sub(head.width()).max(10));
    [head].into_iter().chain(std::iter::repeat(indent)).zip(lines).map(|(start, line)| start.then(line)).collect()
}
