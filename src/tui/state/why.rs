//! The Why pane: an answer laid out as lines for the pane's width.

use super::Cursor;
use crate::insight::explain::Outcome;
use crate::tui::look::{Line, Role, values};
use crate::tui::work::why::{Excerpt, WhyContent, WhyEntry};
use crate::value::{Kind, Secrets};

/// The columns that the mark and the spaces after the value and the source take.
const GAPS: usize = 6;
/// Of a longer value, only the copy is whole.
const LONGEST_VALUE: usize = 20_000;

#[derive(Default)]
pub struct WhyPane {
    pub content: WhyContent,
    /// The lines, of which one entry may have several.
    pub lines: Vec<WhyLine>,
    pub cursor: Cursor,
    /// The width for which `lines` were laid out.
    width: Option<usize>,
}

pub struct WhyLine {
    /// The index of the entry to which it belongs.
    entry: usize,
    pub text: Line,
}

impl WhyPane {
    pub fn show(&mut self, content: WhyContent) {
        let cursor =
            if content.subject == self.content.subject { self.cursor } else { Cursor::default() };
        *self = Self { content, cursor, ..Self::default() };
    }

    pub fn entry(&self) -> Option<&WhyEntry> {
        self.content.entries.get(self.lines.get(self.cursor.at)?.entry)
    }

    /// The excerpt of the entry under the cursor, or else of the first entry that has a place.
    pub fn excerpt(&self) -> Option<&Excerpt> {
        self.entry()
            .into_iter()
            .chain(&self.content.entries)
            .find(|entry| entry.origin.is_some())?
            .excerpt
            .as_ref()
    }

    /// The first `most` lines with each minor entry cut to one, for a pane that is too small for
    /// all.
    pub fn brief(&self, most: usize) -> Vec<Line> {
        let mut brief = Vec::new();
        for lines in self.lines.chunk_by(|a, b| a.entry == b.entry).take(most) {
            let entry = &self.content.entries[lines[0].entry];
            if entry.is_minor && lines.len() > 1 {
                brief.push(
                    entry.mark.clone().fit(2).then(entry.text.clone()).cut(self.width.unwrap_or(0)),
                );
            } else {
                brief.extend(lines.iter().take(most).map(|line| line.text.clone()));
            }
        }
        brief.truncate(most);
        brief
    }

    /// Lays the entries out as lines, unless that was done for this width.
    pub fn arrange(&mut self, width: usize) {
        if self.width.replace(width) == Some(width) {
            return;
        }
        let entries = &self.content.entries;
        let columns = Columns::of(&self.content, width);
        self.lines.clear();
        for (index, entry) in entries.iter().enumerate() {
            self.lines.extend(
                columns.lines(entry).into_iter().map(|text| WhyLine { entry: index, text }),
            );
        }
        // The whole value goes under the definitions, before the minor notes.
        let at =
            self.lines.iter().take_while(|line| entries[line.entry].definition.is_some()).count();
        let whole = self.whole_value(columns.value, width);
        self.lines.splice(at..at, whole.into_iter().map(|text| WhyLine { entry: 0, text }));
    }

    /// The value, wrapped, unless it shows whole in the title or within `column`.
    fn whole_value(&self, column: usize, width: usize) -> Vec<Line> {
        let Some(value) = &self.content.value else { return Vec::new() };
        let whole = values::value(value, self.content.secrets, LONGEST_VALUE);
        let is_in_column = self
            .content
            .entries
            .iter()
            .flat_map(|entry| &entry.definition)
            .any(|(_, own)| own == value);
        let shows_in_column = is_in_column && whole.width() <= column;
        let shows_in_title = whole.width() <= 40 && self.content.title.width() <= width;
        if shows_in_column || shows_in_title {
            return Vec::new();
        }
        let shown = if self.content.secrets == Secrets::Revealed { value.exposed() } else { value };
        match &shown.kind {
            Kind::Str(text) if text.trim_end().contains('\n') && text.len() < LONGEST_VALUE => text
                .lines()
                .flat_map(|line| hanging(Line::muted("│ "), &Line::of(line, Role::String), width))
                .collect(),
            _ => hanging(Line::muted("= "), &whole, width),
        }
    }
}

/// The widths in which definitions line up.
struct Columns {
    value: usize,
    origin: usize,
    width: usize,
    secrets: Secrets,
}

impl Columns {
    /// Shares `width` among the values, the places and the reasons of the definitions.
    fn of(content: &WhyContent, width: usize) -> Self {
        let WhyContent { entries, secrets, .. } = content;
        let defined =
            || entries.iter().filter_map(|entry| entry.definition.as_ref().map(|(_, value)| value));
        let widest_value = |room| {
            defined().map(|value| values::value(value, *secrets, room).width()).max().unwrap_or(0)
        };
        // The values get up to a third in any case.
        let least_value = widest_value(width / 3);
        let definitions = entries.iter().filter(|entry| entry.definition.is_some());
        let reason = definitions.map(|entry| entry.text.width()).max().unwrap_or(0);
        let origins: Vec<_> = defined().map(|value| values::origin(value.origin)).collect();
        let origin = origin_width(
            &origins,
            width.saturating_sub(GAPS + least_value + reason),
            width * 3 / 5,
        );
        // A reason that has no room beside its source goes under it, and leaves that room to the values.
        let is_stacked = width < GAPS + least_value + origin + reason;
        let kept_for_reason = match width {
            _ if !is_stacked => reason,
            70.. => "wins".len(),
            _ => 0,
        };
        let room = width.saturating_sub(GAPS + origin + kept_for_reason).max(least_value);
        Self { value: widest_value(room), origin, width, secrets: *secrets }
    }

    fn lines(&self, entry: &WhyEntry) -> Vec<Line> {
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
        let mut lines = vec![head.columns(0, self.width)];
        // The mark says "wins" too, so that word is not worth a line.
        if *outcome == Outcome::Overridden {
            lines.extend(hanging(Line::default().gap(4), &entry.text, self.width));
        }
        lines
    }
}

/// The width of the column of places. Those that are wider than `wished` lose a first folder that
/// they all share, and those wider than `most` lose more.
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

/// The text wrapped beside `head`, with its further lines indented to match.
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
