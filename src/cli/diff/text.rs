//! A diff for the terminal: who comes, goes and moves, then a row for each change.

use super::contrast::cut_apart;
use super::wording;
use crate::cli::output::Output;
use crate::cli::style::{BAD, Cell, FAINT, GOOD, PLACE, PLAIN, STRONG, cell};
use crate::format::write::text::{inline, some_of};
use crate::insight::diff::{Change, Diff, ItemChanges};
use crate::value::{Secrets, Text, Value};

/// Without `--verbose`, lists of names, items and groups end after this many.
const MAX_LISTED: usize = 6;
/// A value is cut to this many characters.
const MAX_VALUE: usize = 56;

pub fn render(diff: &Diff, is_whole: bool, is_verbose: bool, out: &Output) -> String {
    let (paint, most) = (out.paint, if is_verbose { usize::MAX - 1 } else { MAX_LISTED });
    let moved = |style, verb: String, nodes: &[Text]| {
        (!nodes.is_empty()).then(|| vec![(style, verb), (PLAIN, some_of(nodes.iter(), most))])
    };
    let regrouped = diff.regroupings.iter().take(most).flat_map(|moves| {
        [
            moved(GOOD, format!("+ joins {}", moves.group), &moves.joined),
            moved(BAD, format!("- leaves {}", moves.group), &moves.left),
        ]
    });
    let moves =
        [moved(GOOD, "+ added".into(), &diff.added), moved(BAD, "- removed".into(), &diff.removed)];
    let moves: Vec<_> = moves.into_iter().chain(regrouped).flatten().collect();

    let mut rows = Vec::new();
    for (changes, rest) in wording::by_key(diff, is_verbose) {
        changes.iter().for_each(|change| add_rows(&mut rows, change, diff, most, out.secrets));
        rows.extend(
            rest.map(|rest| vec![cell(PLAIN, ""), cell(FAINT, rest + " (--verbose lists them)")]),
        );
    }
    let idle = diff.idle.iter().take(most).map(|edit| {
        let verdict = format!("is edited, but {} still wins on {}", edit.winner, edit.node);
        vec![cell(PLACE, edit.at), cell(STRONG, &edit.path), (PLAIN, verdict)]
    });
    [
        paint.table(&moves) + &paint.rest(diff.regroupings.len(), most, "--verbose"),
        paint.table(&rows),
        paint.with(STRONG, wording::summary(diff, is_whole)) + "\n",
        paint.table(&idle.collect::<Vec<_>>()) + &paint.rest(diff.idle.len(), most, "--verbose"),
    ]
    .concat()
}

fn add_rows(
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
                value.as_ref().map_or_else(|| "undefined".into(), |it| inline(it, secrets))
            };
            let sides = cut_apart(&[shown(&difference.left), shown(&difference.right)], MAX_VALUE);
            if items.is_some() { format!("reordered: {}", sides[1]) } else { sides.join(" → ") }
        }
    };
    rows.push(vec![
        cell(STRONG, &difference.path),
        (PLAIN, values),
        (PLACE, wording::cause(change)),
        (PLAIN, wording::nodes(change, diff)),
    ]);
    let Some(items) = items else { return };
    let listed = items.removed.iter().take(most).chain(items.added.iter().take(most));
    let mut texts =
        cut_apart(&listed.map(|item| inline(item, secrets)).collect::<Vec<_>>(), MAX_VALUE)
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
