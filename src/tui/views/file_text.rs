//! One file of the open node, line by line, each line beside the winner of the value that it prints.

use super::{Item, Listing, ViewInputs};
use crate::diagnostic::Result;
use crate::fleet::Cx;
use crate::fleet::steps::{FileQuestion, NodeFile};
use crate::insight::files::{self, PieceKind, Sign};
use crate::tui::look::{Line, Role, values};
use crate::tui::work::viewpoint::Viewpoint;
use crate::tui::work::why::{SeenKey, Subject};
use crate::value::traced_text::{Detail, Hidden, TracedText};
use crate::value::{KeyPath, Origin, Secrets, Source, Text};

/// Of a longer file, only the command prints the rest.
const MOST_LINES: usize = 20_000;
/// No screen shows more of a line than this many characters.
const LONGEST_LINE: usize = 400;
const WIDEST_OLD_VALUE: usize = 24;

/// A line as it stands now, or as it stood before the last save removed it.
struct Row {
    sign: Sign,
    /// A removed line has the number of the line that follows it now.
    number: usize,
    line: files::Line,
    /// The line that this one replaced.
    was: Option<files::Line>,
}

pub fn list(inputs: &ViewInputs, path: &str, cx: &mut Cx) -> Result<Listing> {
    let Some(name) = &inputs.node else { return Ok(Listing::default()) };
    let fleet = inputs.loaded.fleet();
    let steps = files::steps_of(fleet)?;
    let now = files::file_at(steps, fleet.nodes().require(name)?, path, Detail::Sources, cx)?;
    let before = inputs
        .files_before_save(FileQuestion::at(path, Detail::Sources))
        .map(|files| files.into_iter().find(|file| file.path == path));
    let Some(file) = now.as_ref().or(before.iter().flatten().next()) else {
        return Ok(Listing::default());
    };
    let content =
        |file: &Option<NodeFile>| file.as_ref().map(files::content_of).unwrap_or_default();
    let old = before.as_ref().map(content);
    let rows = rows(old.as_deref(), &content(&now), inputs.secrets);

    let options = steps.options_for_view(file.writer.at);
    let maker = ItemMaker {
        node: name,
        viewpoint: Viewpoint { label: file.writer.label.to_string(), options },
        digits: rows.last().map_or(1, |row| row.number.to_string().len()),
    };
    let mut intro = Vec::new();
    if let Some(doubt) = &file.doubt {
        intro.push(Line::of("? ", Role::Warning).then(values::diagnostic(doubt)));
    }
    if rows.is_empty() {
        intro.push(Line::muted("The file is empty."));
    } else if rows.len() > MOST_LINES {
        intro.push(Line::muted(format!("These are its first {MOST_LINES} lines.")));
    }
    let template = file.template.map_or(file.writer.at, Source::whole);
    Ok(Listing {
        title: Line::of(path, Role::Strong),
        summary: values::origin(template),
        intro,
        items: rows.iter().take(MOST_LINES).map(|row| maker.item(row)).collect(),
        command: Some(inputs.loaded.project.command(&["files", name, path])),
        ..Listing::default()
    })
}

/// The lines of the new text, among which those that the last save removed still stand.
fn rows(old: Option<&TracedText>, new: &TracedText, secrets: Secrets) -> Vec<Row> {
    let mut unchanged = files::lines(new, secrets).into_iter().zip(1..).peekable();
    let kept = |(line, number)| Row { sign: Sign::Kept, number, line, was: None };
    let mut rows = Vec::new();
    for hunk in old.map(|old| files::hunks(old, new, secrets)).unwrap_or_default() {
        while let Some(line) = unchanged.next_if(|(_, number)| *number <= hunk.new.start) {
            rows.push(kept(line));
        }
        // The hunk has its own copy of the lines that it covers.
        while unchanged.next_if(|(_, number)| *number <= hunk.new.end).is_some() {}
        let mut number = hunk.new.start + 1;
        for run in hunk.lines.chunk_by(|a, b| (a.0 == Sign::Kept) == (b.0 == Sign::Kept)) {
            let (removed, present) = run.split_at(run.partition_point(|it| it.0 == Sign::Removed));
            // Where as many lines come as go, each replaces one.
            let is_replaced = removed.len() == present.len();
            for (_, line) in removed.iter().filter(|_| !is_replaced) {
                rows.push(Row { sign: Sign::Removed, number, line: line.clone(), was: None });
            }
            for (index, (sign, line)) in present.iter().enumerate() {
                let was = is_replaced.then(|| removed[index].1.clone());
                rows.push(Row { sign: *sign, number, line: line.clone(), was });
                number += 1;
            }
        }
    }
    rows.extend(unchanged.map(kept));
    rows
}

struct ItemMaker<'a> {
    node: &'a Text,
    /// That of the step which writes the file.
    viewpoint: Viewpoint,
    /// The width of the line numbers.
    digits: usize,
}

impl ItemMaker<'_> {
    fn item(&self, row: &Row) -> Item {
        let Row { sign, number, line, was } = row;
        let digits = self.digits;
        if *sign == Sign::Removed {
            let text = Line::of("-", Role::Changed).gap(digits + 2);
            return Item {
                id: format!("{number} {:?}", line.span),
                cells: vec![text.then(shown(line).in_role(Role::Overridden)), Line::default()],
                is_changed: true,
                ..Item::default()
            };
        }
        let is_changed = *sign == Sign::Added;
        let mut text = Line::of(if is_changed { "*" } else { " " }, Role::Changed)
            .and(format!(" {number:>digits$} "), Role::Muted)
            .then(shown(line));
        if let Some(was) = was {
            text = text.and("   was ", Role::Changed).then(old_part(was, line));
        }
        let keys = line.distinct_keys();
        let mut winners: Vec<Origin> = keys.iter().map(|printed| printed.origin).collect();
        winners.dedup();
        let keys = keys.iter().map(|printed| SeenKey {
            path: KeyPath::parse(&printed.key),
            winner: Some(printed.origin),
        });
        Item {
            id: number.to_string(),
            cells: vec![text, values::origins(&winners)],
            is_changed,
            subject: Subject::Seen {
                node: self.node.clone(),
                viewpoint: self.viewpoint.clone(),
                keys: keys.collect(),
                unknowns: line
                    .hidden
                    .iter()
                    .filter_map(|part| unknown_reason(&part.reason))
                    .collect(),
                printed_by: line.template,
            },
            origin: line.template,
            ..Item::default()
        }
    }
}

fn unknown_reason(hidden: &Hidden) -> Option<Text> {
    match hidden {
        Hidden::Unknown(reason) => Some(reason.clone()),
        Hidden::Secret | Hidden::Encrypted => None,
    }
}

/// A line of a file, with the parts that came from data highlighted.
pub fn shown(line: &files::Line) -> Line {
    let mut shown = Line::default();
    let mut room = LONGEST_LINE;
    for piece in line.pieces() {
        let role = match piece.kind {
            PieceKind::Written => Role::Text,
            PieceKind::Data => Role::Accent,
            PieceKind::Placeholder if piece.text.starts_with("<unknown") => Role::Unknown,
            PieceKind::Placeholder => Role::Masked,
        };
        let text: String = piece.text.chars().take(room).collect();
        room -= text.chars().count();
        shown = shown.and(text.replace('\t', "    "), role);
    }
    shown
}

/// What a changed line was: only its old values, if the template's own text is the same.
fn old_part(old: &files::Line, new: &files::Line) -> Line {
    let old_pieces = old.pieces();
    let new_pieces = new.pieces();
    let pairs = old_pieces.iter().zip(&new_pieces);
    let differing: Vec<_> = pairs.filter(|(old, new)| old != new).map(|(old, _)| old).collect();
    let is_only_data = old_pieces.len() == new_pieces.len()
        && !differing.is_empty()
        && differing.iter().all(|piece| piece.kind == PieceKind::Data);
    let text = if is_only_data {
        differing.iter().map(|piece| piece.text).collect::<Vec<_>>().join(", ")
    } else {
        old.text.trim().chars().take(LONGEST_LINE).collect()
    };
    Line::of(text, Role::Changed).cut(WIDEST_OLD_VALUE)
}
