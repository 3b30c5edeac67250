//! A diff for the terminal: who comes, goes and moves, then a row for each change.

use super::abridge::abridge_distinctly;
use super::wording;
use crate::cli::Completeness;
use crate::cli::output::Output;
use crate::cli::style::{BAD, Cell, FAINT, GOOD, PLACE, PLAIN, STRONG, Verbosity, cell};
use crate::format::write::text::{inline, some_of};
use crate::insight::diff::{Change, Diff, ItemChanges};
use crate::value::{Secrets, Text, Value};

/// Without `--verbose`, lists of names, items and groups end after this many.
const MAX_LISTED: usize = 6;
/// A value is cut to this many characters.
const MAX_VALUE: usize = 56;

pub fn render(
    diff: &Diff,
    completeness: Completeness,
    verbosity: Verbosity,
    out: &Output,
) -> String {
    let paint = out.paint;
    let most = verbosity.most(MAX_LISTED);
    let mut changes = Vec::new();
    for key in wording::by_key(diff, verbosity) {
        for change in key.shown {
            add_change_rows(&mut changes, change, diff, most, out.secrets);
        }
        if let Some(rest) = key.rest {
            changes.push(vec![cell(PLAIN, ""), cell(FAINT, rest + " (--verbose lists them)")]);
        }
    }
    let idle_edits = diff.idle.iter().take(most).map(|edit| {
        let verdict = format!("is edited, but {} still wins on {}", edit.winner, edit.node);
        vec![cell(PLACE, edit.at), cell(STRONG, &edit.path), (PLAIN, verdict)]
    });
    [
        paint.table(&move_rows(diff, most)),
        paint.rest(diff.regroupings.len(), most, "--verbose"),
        paint.table(&changes),
        paint.with(STRONG, wording::summary(diff, completeness)) + "\n",
        paint.table(&idle_edits.collect::<Vec<_>>()),
        paint.rest(diff.idle.len(), most, "--verbose"),
    ]
    .concat()
}

/// The nodes that are added or removed, and those that join or leave a group.
fn move_rows(diff: &Diff, most: usize) -> Vec<Vec<Cell>> {
    let mut rows = Vec::new();
    let mut add = |style, verb: String, nodes: &[Text]| {
        if !nodes.is_empty() {
            rows.push(vec![(style, verb), (PLAIN, some_of(nodes.iter(), most))]);
        }
    };
    add(GOOD, "+ added".into(), &diff.added);
    add(BAD, "- removed".into(), &diff.removed);
    for moves in diff.regroupings.iter().take(most) {
        add(GOOD, format!("+ joins {}", moves.group), &moves.joined);
        add(BAD, format!("- leaves {}", moves.group), &moves.left);
    }
    rows
}

/// Adds a row for the change, and for a list one more for each item that it loses or gains.
fn add_change_rows(
    rows: &mut Vec<Vec<Cell>>,
    change: &Change,
    diff: &Diff,
    most: usize,
    secrets: Secrets,
) {
    let difference = &change.difference;
    let items = ItemChanges::of(difference);
    let values = match &items {
        Some(items) if !items.is_reordering() => {
            format!("items: +{} -{}", items.added.len(), items.removed.len())
        }
        _ => {
            let shown = |value: &Option<Value>| {
                value.as_ref().map_or_else(|| "undefined".into(), |value| inline(value, secrets))
            };
            let sides =
                abridge_distinctly(&[shown(&difference.left), shown(&difference.right)], MAX_VALUE);
            if items.is_some() { format!("reordered: {}", sides[1]) } else { sides.join(" → ") }
        }
    };
    rows.push(vec![
        cell(STRONG, &difference.path),
        (PLAIN, values),
        (PLACE, wording::cause(change)),
        (PLAIN, wording::nodes(change, diff)),
        (FAINT, wording::scopes(change).map(|scopes| format!("in {scopes}")).unwrap_or_default()),
    ]);
    let Some(items) = items else { return };
    // The items of both sides are cut together, so that no two look alike.
    let listed = items.removed.iter().take(most).chain(items.added.iter().take(most));
    let mut texts = abridge_distinctly(
        &listed.map(|item| inline(item, secrets)).collect::<Vec<_>>(),
        MAX_VALUE,
    )
    .into_iter();
    for (style, sign, items) in [(BAD, '-', &items.removed), (GOOD, '+', &items.added)] {
        for (item, text) in items.iter().take(most).zip(&mut texts) {
            rows.push(vec![
                cell(PLAIN, ""),
                (style, format!("{sign} {text}")),
                cell(PLACE, item.origin),
            ]);
        }
        if items.len() > most {
            rows.push(vec![
                cell(PLAIN, ""),
                cell(FAINT, format!("{sign} and {} more", items.len() - most)),
            ]);
        }
    }
}
