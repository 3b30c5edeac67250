//! The Why pane: an answer laid out as lines for the pane's width.

use super::Cursor;
use crate::insight::explain::Outcome;
use crate::tui::look::{Line, Role, values};
use crate::tui::work::detail::{Detail, Entry, Excerpt};
use crate::value::{Kind, Secrets};

/// The mark, and the space after the value and after the source.
const GAPS: usize = 6;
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
        let cursor =
            if detail.subject == self.detail.subject { self.cursor } else { Cursor::default() };
        *self = Self { detail, cursor, ..Self::default() };
    }

    pub fn entry(&self) -> Option<&Entry> {
        self.detail.entries.get(self.lines.get(self.cursor.at)?.0)
    }

    /// That of the entry under the cursor, or else the first that there is.
    pub fn excerpt(&self) -> Option<&Excerpt> {
        self.entry()
            .into_iter()
            .chain(&self.detail.entries)
            .find(|entry| entry.origin.is_some())?
            .excerpt
            .as_ref()
    }

    /// The lines with each lesser entry cut to one, for a glance at a pane that is too small for all.
    pub fn brief(&self) -> impl Iterator<Item = Line> {
        let width = self.width.unwrap_or(0);
        self.lines.chunk_by(|a, b| a.0 == b.0).flat_map(move |lines| {
            let entry = &self.detail.entries[lines[0].0];
            let is_cut = entry.is_lesser && lines.len() > 1;
            let short =
                is_cut.then(|| entry.mark.clone().fit(2).then(entry.text.clone()).cut(width));
            short
                .into_iter()
                .chain(lines.iter().filter(move |_| !is_cut).map(|(_, line)| line.clone()))
        })
    }

    pub fn arrange(&mut self, width: usize) {
        if self.width.replace(width) == Some(width) {
            return;
        }
        let Detail { entries, secrets, .. } = &self.detail;
        let definitions =
            || entries.iter().filter_map(|entry| entry.definition.as_ref().map(|(_, value)| value));
        let value_within = |room| {
            definitions()
                .map(|value| values::value(value, *secrets, room).width())
                .max()
                .unwrap_or(0)
        };
        let beside = value_within(width / 3);
        let reasons = entries
            .iter()
            .filter(|entry| entry.definition.is_some())
            .map(|entry| entry.text.width());
        let reason = reasons.max().unwrap_or(0);
        let origins: Vec<_> = definitions().map(|value| values::origin(value.origin)).collect();
        let origin =
            origin_width(&origins, width.saturating_sub(GAPS + beside + reason), width * 3 / 5);
        // A reason that has no room beside its source goes under it, and leaves that room to the values.
        let is_stacked = width < GAPS + beside + origin + reason;
        let kept_for_reason =
            if is_stacked { "wins".len() * usize::from(width >= 70) } else { reason };
        let value = value_within(width.saturating_sub(GAPS + origin + kept_for_reason).max(beside));
        let columns = Columns { value, origin, width, secrets: *secrets };

        let lines = entries
            .iter()
            .enumerate()
            .flat_map(|(index, entry)| std::iter::repeat(index).zip(columns.lines(entry)));
        self.lines = lines.collect();
        // The whole value goes under the definitions, before the lesser notes.
        let at = self
            .lines
            .iter()
            .position(|(index, _)| entries[*index].definition.is_none())
            .unwrap_or(self.lines.len());
        let whole = self.whole_value(value, width);
        self.lines.splice(at..at, std::iter::repeat(0).zip(whole));
    }

    /// The value, wrapped, unless it shows whole in the title or within `column`.
    fn whole_value(&self, column: usize, width: usize) -> Vec<Line> {
        let Some(value) = &self.detail.value else { return Vec::new() };
        let whole = values::value(value, self.detail.secrets, LONGEST_VALUE);
        let is_in_column = self
            .detail
            .entries
            .iter()
            .flat_map(|entry| &entry.definition)
            .any(|(_, own)| own == value);
        if whole.width() <= column && is_in_column
            || whole.width() <= 40 && self.detail.title.width() <= width
        {
            return Vec::new();
        }
        let shown = if self.detail.secrets == Secrets::Revealed { value.exposed() } else { value };
        match &shown.kind {
            Kind::Str(text) if text.trim_end().contains('\n') && text.len() < LONGEST_VALUE => text
                .lines()
                .flat_map(|line| hanging(Line::muted("│ "), &Line::of(line, Role::String), width))
                .collect(),
            _ => hanging(Line::muted("= "), &whole, width),
        }
    }
}

struct Columns {
    value: usize,
    origin: usize,
    width: usize,
    secrets: Secrets,
}

impl Columns {
    fn lines(&self, entry: &Entry) -> Vec<Line> {
        let mark = if entry.mark.is_empty() { Line::default() } else { entry.mark.clone().gap(1) };
        let origin = entry.origin.map(values::origin).unwrap_or_default();
        let Some((outcome, value)) = &entry.definition else {
            let parts = [entry.text.clone(), origin].into_iter().filter(|part| !part.is_empty());
            return hanging(mark, &Line::joined(parts, &Line::plain("  ")), self.width);
        };
        let value = values::definition(*outcome, value, self.secrets, self.value).fit(self.value);
        let head =
            mark.then(value).gap(2).then(origin.cut_path(self.origin).fit(self.origin)).gap(2);
        if head.width() + entry.text.width() <= self.width {
            return hanging(head, &entry.text, self.width);
        }
        // The mark says "wins" too, so that word is not worth a line.
        let reason = (*outcome == Outcome::Overridden)
            .then(|| hanging(Line::default().gap(4), &entry.text, self.width));
        [head.columns(0, self.width)].into_iter().chain(reason.into_iter().flatten()).collect()
    }
}

/// Places that are wider than `wished` lose a first folder that they all share, and those wider than
/// `most` lose more.
fn origin_width(origins: &[Line], wished: usize, most: usize) -> usize {
    let widest = |width: usize| {
        origins.iter().map(|origin| origin.clone().cut_path(width).width()).max().unwrap_or(0)
    };
    let paths: Vec<_> = origins.iter().map(Line::to_string).collect();
    let first_folder =
        paths.first().and_then(|path| path.split_once('/')).map(|(folder, _)| format!("{folder}/"));
    let is_shared = |folder: &String| {
        paths.iter().all(|path| path.strip_prefix(folder).is_some_and(|rest| rest.contains('/')))
    };
    let whole = widest(usize::MAX);
    let spared = first_folder
        .filter(is_shared)
        .filter(|_| whole > wished)
        .map_or(0, |folder| Line::plain(folder).width());
    widest((whole + Line::plain("…/").width()).saturating_sub(spared).min(whole).min(most))
}

/// `text` wrapped beside `head`.
fn hanging(head: Line, text: &Line, width: usize) -> Vec<Line> {
    let indent = Line::default().gap(head.width());
    let lines = text.wrap(width.saturating_sub(head.width()).max(10));
    [head]
        .into_iter()
        .chain(std::iter::repeat(indent))
        .zip(lines)
        .map(|(start, line)| start.then(line))
        .collect()
}
