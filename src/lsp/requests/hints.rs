//! `textDocument/inlayHint`: the value beside a use, and the score beside a definition that does
//! not always win.

use gen_lsp_types::{InlayHint, InlayHintParams, Label, Position};

use super::Context;
use crate::diagnostic::Result;
use crate::fleet::Cx;
use crate::insight::lines::{Contest, Role, Subject, Values};
use crate::lsp::page::Page;
use crate::value::{KeyPath, Kind};

const WIDEST_VALUE: usize = 30;
/// Each key is a question about the whole fleet, and some clients ask for all of a file at once.
const MOST_KEYS: usize = 1000;

pub fn hints(context: &Context, asked: InlayHintParams, cx: &mut Cx) -> Result<Vec<InlayHint>> {
    let inspector = context.inspector();
    let may_ask = crate::live::may_resolve_unasked(&inspector.opened, inspector.nodes.len());
    let Some(page) = context.page(&asked.text_document.uri).filter(|_| may_ask) else {
        return Ok(Vec::new());
    };
    let [first, last] = [asked.range.start, asked.range.end].map(|it| page.line_near(it.line));
    let lines = first.saturating_add(1)..last.saturating_add(2);
    let mut hints = Vec::new();
    // The score of the last definition that has one. The keys inside it need not repeat that.
    let mut outer: Option<(KeyPath, String)> = None;
    for subject in inspector.subjects_on(&page.path, lines).into_iter().take(MOST_KEYS) {
        let label = match subject.role {
            Role::Use { .. } => of_use(context, &inspector.values(&subject, cx)?),
            Role::Definition => of_definition(&inspector.contest(&subject, cx)?).filter(|score| {
                let is_told = outer
                    .as_ref()
                    .is_some_and(|it| subject.key.starts_with(&it.0) && it.1 == *score);
                if !is_told {
                    outer = Some((subject.key.clone(), score.clone()));
                }
                !is_told
            }),
        };
        hints.extend(label.zip(place_of(&page, &subject)).map(|(label, at)| hint(label, at)));
    }
    hints.sort_by_key(|hint| hint.position);
    Ok(hints)
}

fn of_use(context: &Context, values: &Values) -> Option<String> {
    match values.distinct.as_slice() {
        _ if !values.is_reached => None,
        // The hover says why.
        [only] if only.value.as_ref().is_some_and(|it| matches!(it.kind, Kind::Unknown(_))) => None,
        [only] => Some(context.shown(only.value.as_ref(), WIDEST_VALUE)),
        several => Some(format!("{} values", several.len())),
    }
}

fn of_definition(contest: &Contest) -> Option<String> {
    match contest.wins.len() {
        _ if contest.beaten_by.node_count == 0 => None,
        0 if contest.undecided.is_empty() => Some("never wins".to_owned()),
        wins => Some(format!("wins on {wins} of {}", contest.node_count())),
    }
}

/// A use's hint stands after the key's closing quote, and a definition's at the end of its line.
fn place_of(page: &Page, subject: &Subject) -> Option<Position> {
    let (start, line) = page.read.line(page.read.position(subject.bytes.end).line as usize);
    let rest = line.get(subject.bytes.end.checked_sub(start)?..)?;
    let is_quoted = page
        .read
        .text
        .get(subject.bytes.clone())
        .is_some_and(|it| it.contains(['\'', '"']))
        || page.read.text.get(..subject.bytes.start).is_some_and(|it| it.ends_with(['\'', '"']));
    let after = match subject.role {
        Role::Definition => "",
        Role::Use { .. } => match rest.strip_prefix(['\'', '"']).filter(|_| is_quoted) {
            Some(unquoted) => unquoted.strip_prefix([']', ')']).unwrap_or(unquoted),
            None => rest,
        },
    };
    page.position(start + line.len() - after.len())
}

fn hint(label: String, position: Position) -> InlayHint {
    InlayHint {
        position,
        label: Label::String(label),
        kind: None,
        text_edits: None,
        tooltip: None,
        padding_left: Some(true),
        padding_right: None,
        data: None,
    }
}
