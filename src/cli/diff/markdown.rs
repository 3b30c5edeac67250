//! A diff as a pull-request comment. It is made to be published: secrets left in the clear are
//! masked too, and a project's text only ever stands in code spans, where it cannot be markup, a
//! link or a mention.

use super::resources::{self, Row, Shown};
use super::wording;
use crate::format::write::text::{counted, inline_up_to, printable, some_of};
use crate::insight::diff::{Change, Diff, ItemChanges, ResourceChange};
use crate::insight::leaves::Difference;
use crate::insight::secrets;
use crate::value::{Secrets, Text, Value};

/// GitHub takes 65,536 characters; this leaves room for the headings and the last lines.
const MAX_BYTES: usize = 60_000;
/// Later rows are folded.
const OPEN_ROWS: usize = 15;
const MAX_LISTED: usize = 12;
const MAX_SPAN: usize = 160;
const HEAD: &str = "| key | before | after | nodes | source |\n|---|---|---|---|---|\n";

/// `gaps` is the count of reasons for which the answer may be incomplete.
pub fn render(diff: &Diff, resources: Option<&[ResourceChange]>, gaps: usize, secrets: Secrets) -> String {
    let mut page = Page { text: format!("### whowins: {}\n\n", wording::summary(diff)), left_out: 0 };
    if gaps > 0 {
        page.text += &format!(
            "> **Incomplete:** {} could not be read or computed; the job's log names them.\n\n",
            counted(gaps, "part")
        );
    }
    let mut moved = |verb: String, nodes: &[Text]| {
        if !nodes.is_empty() {
            page.add(&format!("- {verb}: {}\n", some_of(nodes.iter().map(|node| code(node)), MAX_LISTED)));
        }
    };
    moved("**Added**".into(), &diff.added);
    moved("**Removed**".into(), &diff.removed);
    for moves in diff.regroupings.iter().take(MAX_LISTED) {
        moved(format!("Joins {}", code(&moves.group)), &moves.joined);
        moved(format!("Leaves {}", code(&moves.group)), &moves.left);
    }
    for edit in diff.idle.iter().take(MAX_LISTED) {
        let [at, path, winner] =
            [edit.at.to_string(), edit.path.to_string(), edit.winner.to_string()].map(|text| code(&text));
        page.add(&format!("- {path} is edited at {at}, but {winner} still wins on {}\n", code(&edit.node)));
    }
    page.left_out += diff.regroupings.len().saturating_sub(MAX_LISTED) + diff.idle.len().saturating_sub(MAX_LISTED);

    let rows = wording::by_key(diff, false).flat_map(|(changes, rest)| {
        changes.iter().map(|change| row(change, diff, secrets)).chain(rest.map(|rest| format!("| | | | {rest} | |\n")))
    });
    let rows: Vec<String> = rows.collect();
    let (open, folded) = rows.split_at(rows.len().min(OPEN_ROWS));
    if !open.is_empty() {
        page.text += &format!("\n{HEAD}");
        open.iter().for_each(|row| page.add(row));
    }
    if !folded.is_empty() {
        page.text += &format!("\n<details><summary>{}</summary>\n\n{HEAD}", counted(folded.len(), "more row"));
        folded.iter().for_each(|row| page.add(row));
        page.text += "\n</details>\n";
    }
    if let Some(changes) = resources {
        page.text += &format!("\n#### {}\n", resources::summary(changes));
        if !changes.is_empty() {
            page.text += "\n| resource | change | nodes | source |\n|---|---|---|---|\n";
        }
        resource_rows(changes, secrets).iter().for_each(|row| page.add(row));
    }
    if page.left_out > 0 {
        page.text +=
            &format!("\n{} did not fit; `whowins diff --verbose` lists everything.\n", counted(page.left_out, "row"));
    }
    page.text.replace("\n\n\n", "\n\n")
}

struct Page {
    text: String,
    left_out: usize,
}

impl Page {
    fn add(&mut self, line: &str) {
        if self.text.len() + line.len() <= MAX_BYTES { self.text += line } else { self.left_out += 1 }
    }
}

fn row(change: &Change, diff: &Diff, secrets: Secrets) -> String {
    let Difference { path, left, right } = &change.difference;
    let key = path.steps().last().map_or("", Text::as_str);
    let shown = |value: &Value| code(&inline_up_to(&secrets::masked(key, value), secrets, MAX_SPAN));
    let [before, after] = match ItemChanges::of(&change.difference).filter(|items| !items.is_reordering()) {
        Some(items) => [('−', items.removed), ('+', items.added)]
            .map(|(sign, items)| some_of(items.iter().map(|item| format!("{sign} {}", shown(item))), MAX_LISTED)),
        None => [left, right].map(|side| side.as_ref().map_or_else(|| "*undefined*".to_owned(), shown)),
    };
    let cells =
        [code(&path.to_string()), before, after, code(&wording::nodes(change, diff)), code(&wording::cause(change))];
    table_row(cells)
}

fn resource_rows(changes: &[ResourceChange], secrets: Secrets) -> Vec<String> {
    let shown = |value: &Value, is_private| {
        Shown::new(&if is_private { value.clone().into_secret() } else { value.clone() }, secrets)
    };
    let row = |Row { change, what, lines, nodes }| {
        let signed = ['−', '+']
            .into_iter()
            .zip(&lines)
            .flat_map(|(sign, lines)| lines.iter().take(MAX_LISTED).map(move |it| format!("{sign} {it}")));
        let what = [what].into_iter().chain(signed).map(|part| code(&part)).collect::<Vec<_>>().join("<br>");
        table_row([
            code(&change.resource),
            what,
            code(&nodes),
            code(&change.at.map(|at| at.to_string()).unwrap_or_default()),
        ])
    };
    resources::rows(changes, shown).into_iter().map(row).collect()
}

/// In a table a bar ends the cell even inside a code span.
fn table_row<const N: usize>(cells: [String; N]) -> String {
    format!("| {} |\n", cells.map(|cell| cell.replace('|', "\\|")).join(" | "))
}

/// A code span on one line, fenced by more backticks than it holds in a row.
fn code(text: &str) -> String {
    let mut text = printable(text).into_owned();
    if let Some((end, _)) = text.char_indices().nth(MAX_SPAN) {
        text.replace_range(end.., "…");
    }
    // Renderers disagree on whether a backslash before an escaped bar undoes the escape.
    let text = text.replace("\\|", "\\\u{200b}|");
    let fence = "`".repeat(text.split(|letter| letter != '`').map(str::len).max().unwrap_or(0) + 1);
    let pad = if text.contains('`') || text.is_empty() { " " } else { "" };
    format!("{fence}{pad}{text}{pad}{fence}")
}
