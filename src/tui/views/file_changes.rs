//! The rows of Changes for the files that change, each with its diff folded under it.

use super::{Item, file_text};
use crate::diagnostic::Result;
use crate::format::write::text::{counted, some_of};
use crate::insight::diff::{Diff, FileChange, FileDiff, FileStory, Question, Showing};
use crate::insight::files::Sign;
use crate::tui::look::{Line, Role, values};
use crate::tui::work::why::{Remark, Subject};
use crate::value::{Origin, Secrets};

/// Each change that is listed has its file rendered once more, with its sources.
const MOST_CHANGES: usize = 200;
const MOST_LINES: usize = 400;
/// A diff with more lines starts folded.
const MOST_LINES_UNFOLDED: usize = 16;
const MOST_NODES_NAMED: usize = 30;

pub fn items(
    question: Question,
    diff: &Diff,
    files: &FileDiff,
    secrets: Secrets,
) -> Result<Vec<Item>> {
    let mut items = Vec::new();
    for change in files.changes.iter().take(MOST_CHANGES) {
        let story = change.story(question, diff, Showing::ToUser(secrets))?;
        let heading = heading(change, &story);
        let lines = lines(&heading, &story);
        let starts_unfolded = files.changes.len() <= 3 && lines.len() <= MOST_LINES_UNFOLDED;
        items.push(Item { starts_unfolded, ..heading });
        items.extend(lines);
    }
    if let Some(rest) = files.changes.len().checked_sub(MOST_CHANGES).filter(|rest| *rest > 0) {
        let words = format!(
            "{} of files are not listed; a pattern narrows them.",
            counted(rest, "more change")
        );
        items.push(Item { cells: vec![Line::muted(words)], ..Item::default() });
    }
    Ok(items)
}

fn heading(change: &FileChange, story: &FileStory) -> Item {
    let count = |sign| {
        let lines = story.hunks.iter().flat_map(|hunk| &hunk.lines);
        lines.filter(|(own, _)| *own == sign).count()
    };
    let mut what = Line::of(format!("+{}", count(Sign::Added)), Role::Winner)
        .and(format!(" -{}", count(Sign::Removed)), Role::Error);
    if !change.restarts.is_empty() {
        what = what.and("  ~> ", Role::Changed).and(some_of(change.restarts.iter(), 1), Role::Text);
    }
    let causes: Vec<Origin> = story.causes.iter().map(|cause| cause.at).collect();
    let whom = match change.nodes.as_slice() {
        [only] => only.to_string(),
        nodes => counted(nodes.len(), "node"),
    };
    Item {
        id: format!("{} {:?}", change.path, change.nodes.first()),
        cells: vec![
            Line::of(&change.path, Role::Strong),
            what,
            values::origins(&causes),
            Line::plain(whom),
        ],
        subject: Subject::Remarks {
            title: format!("Why {} changes", change.path),
            remarks: remarks(change, story),
        },
        origin: causes.first().copied(),
        ..Item::default()
    }
}

fn remarks(change: &FileChange, story: &FileStory) -> Vec<Remark> {
    let mut remarks = Vec::new();
    for cause in &story.causes {
        let what = match &cause.key {
            Some(key) => Line::of(key.to_string(), Role::Key),
            None => Line::plain("the edit of"),
        };
        let label = Remark::label("*", "caused by", Role::Changed);
        remarks.push(Remark::labelled(label, what, Some(cause.at)));
    }
    if !change.restarts.is_empty() {
        let names = Line::plain(some_of(change.restarts.iter(), MOST_NODES_NAMED));
        remarks.push(Remark::labelled(Remark::label("~>", "restarts", Role::Changed), names, None));
    }
    let nodes = Line::plain(some_of(change.nodes.iter(), MOST_NODES_NAMED));
    remarks.push(Remark::labelled(Remark::label("", "on", Role::Muted), nodes, None));
    remarks
}

/// The lines of the diff. Each leads where the heading does.
fn lines(heading: &Item, story: &FileStory) -> Vec<Item> {
    let mut texts = Vec::new();
    for hunk in &story.hunks {
        texts.push(Line::muted(hunk.heading()));
        for (sign, line) in hunk.lines.iter().take(MOST_LINES) {
            let role = match sign {
                Sign::Kept => Role::Muted,
                Sign::Removed => Role::Error,
                Sign::Added => Role::Winner,
            };
            let text = Line::plain(sign.letter().to_string()).then(file_text::shown(line));
            texts.push(text.in_role(role));
        }
    }
    if texts.len() > MOST_LINES {
        texts.truncate(MOST_LINES);
        texts.push(Line::muted("…"));
    }
    let item = |(index, text): (usize, Line)| Item {
        id: format!("{} {index}", heading.id),
        depth: 1,
        cells: vec![text],
        subject: heading.subject.clone(),
        origin: heading.origin,
        ..Item::default()
    };
    texts.into_iter().enumerate().map(item).collect()
}
