//! A diff as a pull-request comment. It is made to be published: secrets left in the clear are
//! masked too, and a project's text only ever stands in code, where it cannot be markup, a
//! link or a mention.

use std::collections::BTreeSet;

use super::abridge::abridge_distinctly;
use super::files::{self, Told};
use super::resources::{self, ResourceRow, ShownValue};
use super::wording::{self, KeyChanges};
use crate::cli::Completeness;
use crate::cli::style::Verbosity;
use crate::diagnostic::Diagnostic;
use crate::format::write::text::{counted, inline, printable, some_of};
use crate::insight::diff::{Change, Diff, FileDiff, ItemChanges, ResourceChange};
use crate::insight::redaction::Redactor;
use crate::value::{KeyPath, Secrets, Text, Value};

/// GitHub takes 65,536 characters; this leaves room for the headings and the last lines.
const MAX_BYTES: usize = 60_000;
/// No more rows than this can fit.
const MAX_ROWS: usize = 2_000;
/// Later rows are folded.
const OPEN_ROWS: usize = 15;
/// The diffs of later files are folded.
const OPEN_DIFFS: usize = 6;
/// A line of a file is cut to this many characters.
const MAX_LINE: usize = 200;
const MAX_LISTED: usize = 12;
/// A value is cut to this many characters.
const MAX_VALUE: usize = 160;
/// Any code span is cut to this many characters.
const MAX_SPAN: usize = 2 * MAX_VALUE + 100;
const HEAD: &str = "| key | before | after | nodes | source |\n|---|---|---|---|---|\n";

pub struct Comment<'a> {
    pub diff: &'a Diff,
    pub resources: Option<&'a [ResourceChange]>,
    /// The files that change, and those of their changes that are told.
    pub files: Option<(&'a FileDiff, &'a [Told])>,
    /// Why the answer may be incomplete.
    pub gaps: &'a [Diagnostic],
    /// Whether the values and the resources are whole.
    pub completeness: Completeness,
    pub secrets: Secrets,
    /// The redactor knows the credentials of the `sample_nodes`.
    pub redactor: Redactor,
}

/// For each row of the comment, a node that has the row's values.
pub fn sample_nodes<'a>(
    diff: &'a Diff,
    resources: Option<&'a [ResourceChange]>,
) -> BTreeSet<&'a Text> {
    let changes = wording::by_key(diff, Verbosity::Brief).flat_map(|key| key.shown).take(MAX_ROWS);
    let of_values = changes.filter_map(|change| Some(&change.nodes.first()?.node));
    let of_resources = resources.into_iter().flatten().filter_map(|change| change.nodes.first());
    of_values.chain(of_resources).collect()
}

/// The text of the comment so far, and how many rows did not fit into it.
struct Body {
    text: String,
    left_out: usize,
    /// The length that rows may bring the text to.
    most_bytes: usize,
}

impl Body {
    /// Adds a row if there is room for it. Headings are added to `text` directly, so none is lost.
    fn add(&mut self, line: &str) {
        if self.text.len() + line.len() <= self.most_bytes {
            self.text += line;
        } else {
            self.left_out += 1;
        }
    }
}

impl Comment<'_> {
    pub fn render(&self) -> String {
        let headline = wording::summary(self.diff, self.completeness);
        let mut body = Body {
            text: format!("### whowins: {headline}\n\n"),
            left_out: 0,
            // The values leave half of the room to the files.
            most_bytes: if self.files.is_some() { MAX_BYTES / 2 } else { MAX_BYTES },
        };
        self.add_gaps(&mut body);
        self.add_moves(&mut body);
        self.add_changes(&mut body);
        if let Some(changes) = self.resources {
            self.add_resources(changes, &mut body);
        }
        if let Some((diff, told)) = self.files {
            body.most_bytes = MAX_BYTES;
            self.add_files(diff, told, &mut body);
        }
        if body.left_out > 0 {
            body.text += &format!(
                "\n{} did not fit; `whowins diff --verbose` lists everything.\n",
                counted(body.left_out, "row")
            );
        }
        body.text.replace("\n\n\n", "\n\n")
    }

    fn add_gaps(&self, body: &mut Body) {
        if self.gaps.is_empty() {
            return;
        }
        let parts = counted(self.gaps.len(), "part");
        body.text += &format!(
            "> **Incomplete:** {parts} could not be read or computed; the job's log says why.\n"
        );
        let sources: BTreeSet<Text> =
            self.gaps.iter().filter_map(|gap| Some(gap.unavailable()?.name())).collect();
        if !sources.is_empty() {
            body.text += &format!(
                "> Left out: {}\n",
                some_of(sources.iter().map(|name| self.code(name)), MAX_LISTED)
            );
        }
        body.text.push('\n');
    }

    /// Adds the nodes that come, go or change groups, and the edits that change nothing.
    fn add_moves(&self, body: &mut Body) {
        let diff = self.diff;
        let mut moved = |verb: String, nodes: &[Text]| {
            if !nodes.is_empty() {
                body.add(&format!(
                    "- {verb}: {}\n",
                    some_of(nodes.iter().map(|node| self.code(node)), MAX_LISTED)
                ));
            }
        };
        moved("**Added**".into(), &diff.added);
        moved("**Removed**".into(), &diff.removed);
        for moves in diff.regroupings.iter().take(MAX_LISTED) {
            moved(format!("Joins {}", self.code(&moves.group)), &moves.joined);
            moved(format!("Leaves {}", self.code(&moves.group)), &moves.left);
        }
        for edit in diff.idle.iter().take(MAX_LISTED) {
            let path = self.code(&edit.path.to_string());
            let at = self.code(&edit.at.to_string());
            let winner = self.code(&edit.winner.to_string());
            body.add(&format!(
                "- {path} is edited at {at}, but {winner} still wins on {}\n",
                self.code(&edit.node)
            ));
        }
        body.left_out += diff.regroupings.len().saturating_sub(MAX_LISTED)
            + diff.idle.len().saturating_sub(MAX_LISTED);
    }

    fn add_changes(&self, body: &mut Body) {
        let mut rows = Vec::new();
        for KeyChanges { shown: changes, rest } in wording::by_key(self.diff, Verbosity::Brief) {
            if rows.len() + changes.len() > MAX_ROWS {
                body.left_out += changes.len();
                continue;
            }
            rows.extend(changes.iter().map(|change| self.row(change)));
            if let Some(rest) = rest {
                rows.push(format!("| | | | {rest} | |\n"));
            }
        }
        let (open, folded) = rows.split_at(rows.len().min(OPEN_ROWS));
        if !open.is_empty() {
            body.text += &format!("\n{HEAD}");
            for row in open {
                body.add(row);
            }
        }
        if !folded.is_empty() {
            body.text += &format!(
                "\n<details><summary>{}</summary>\n\n{HEAD}",
                counted(folded.len(), "more row")
            );
            for row in folded {
                body.add(row);
            }
            body.text += "\n</details>\n";
        }
    }

    fn row(&self, change: &Change) -> String {
        let difference = &change.difference;
        let items = ItemChanges::of(difference).filter(|items| !items.is_reordering());
        let (before, after) = match &items {
            Some(items) => (items.removed.as_slice(), items.added.as_slice()),
            None => (difference.left.as_slice(), difference.right.as_slice()),
        };
        let spelled =
            |value: &Value| inline(&self.redactor.value(&difference.path, value), self.secrets);
        let texts = abridge_distinctly(
            &before.iter().chain(after).map(spelled).collect::<Vec<_>>(),
            MAX_VALUE,
        );
        let side = |sign: char, texts: &[String]| match texts {
            _ if items.is_some() => {
                some_of(texts.iter().map(|text| format!("{sign} {}", self.code(text))), MAX_LISTED)
            }
            [text] => self.code(text),
            _ => "*undefined*".to_owned(),
        };
        let (before, after) = texts.split_at(before.len());
        let mut source = self.code(&wording::cause(change));
        if let Some(scopes) = wording::scopes(change) {
            source += &format!("<br>in {}", self.code(&scopes));
        }
        table_row([
            self.code(&difference.path.to_string()),
            side('−', before),
            side('+', after),
            self.code(&wording::nodes(change, self.diff)),
            source,
        ])
    }

    fn add_resources(&self, changes: &[ResourceChange], body: &mut Body) {
        body.text += &format!("\n#### {}\n", resources::summary(changes, self.completeness));
        if !changes.is_empty() {
            body.text += "\n| resource | change | nodes | source |\n|---|---|---|---|\n";
        }
        let shown = |value: &Value, is_private| {
            let value = if is_private {
                value.clone().into_secret()
            } else {
                self.redactor.value(&KeyPath::default(), value)
            };
            ShownValue::new(&value, self.secrets)
        };
        for ResourceRow { change, wording, nodes } in resources::rows(changes, shown) {
            let mut parts = vec![self.code(&wording.what)];
            for (sign, lines) in [('−', &wording.lost_lines), ('+', &wording.gained_lines)] {
                parts.extend(
                    lines.iter().take(MAX_LISTED).map(|line| self.code(&format!("{sign} {line}"))),
                );
            }
            let place = change.at.map(|at| at.to_string()).unwrap_or_default();
            body.add(&table_row([
                self.code(&change.resource),
                parts.join("<br>"),
                self.code(&nodes),
                self.code(&place),
            ]));
        }
    }

    fn add_files(&self, diff: &FileDiff, told: &[Told], body: &mut Body) {
        let completeness = Completeness::with_gaps(self.gaps.len());
        body.text += &format!("\n#### {}\n", files::summary(diff, completeness));
        if let Some(lead) = files::uncompared_lead(diff) {
            let paths = diff.uncompared.iter().map(|file| self.code(&file.path));
            body.add(&format!("\n> {lead}: {}\n", some_of(paths, files::MAX_LISTED)));
        }
        for (index, change) in told.iter().enumerate() {
            body.add(&self.file_section(change, index));
        }
        let told_paths = told.chunk_by(|a, b| a.path == b.path).count();
        body.left_out += diff.by_path().count() - told_paths;
    }

    /// One change of a file. `index` counts the changes before it.
    fn file_section(&self, change: &Told, index: usize) -> String {
        let fate = change.fate.map(|fate| format!(" ({fate})")).unwrap_or_default();
        let mut text =
            format!("\n**{}**{fate} on {}\n", self.code(&change.path), self.code(&change.nodes));
        let causes = change.causes.iter().map(|(key, at)| match key {
            Some(key) => format!("{} at {}", self.code(key), self.code(at)),
            None => self.code(at),
        });
        text += &format!("- Cause: {}\n", some_of(causes, files::MAX_LISTED));
        if !change.restarts.is_empty() {
            let names = change.restarts.iter().map(|name| self.code(name));
            text += &format!("- Restarts: {}\n", some_of(names, MAX_LISTED));
        }
        if let Some(doubt) = &change.doubt {
            text += &format!("- Undecided: {}\n", self.code(doubt));
        }
        let mut block = diff_block(&change.lines);
        for remark in &change.remarks {
            block += &format!("*{remark}*\n");
        }
        if index < OPEN_DIFFS {
            format!("{text}\n{block}")
        } else {
            format!("{text}\n<details><summary>Diff</summary>\n\n{block}\n</details>\n")
        }
    }

    /// Text from the project as a code span, with any credential in it masked.
    fn code(&self, text: &str) -> String {
        code_span(&self.redactor.text(text))
    }
}

/// A row of a table. A bar is escaped, since it ends the cell even inside a code span.
fn table_row<const N: usize>(cells: [String; N]) -> String {
    format!("| {} |\n", cells.map(|cell| cell.replace('|', "\\|")).join(" | "))
}

/// The lines of a unified diff as a block of code, fenced by more backticks than they hold in a row.
fn diff_block(lines: &[String]) -> String {
    if lines.is_empty() {
        return String::new();
    }
    let text = abridge_lines(lines).join("\n");
    let fence = "`".repeat(longest_run_of_backticks(&text).max(2) + 1);
    format!("{fence}diff\n{text}\n{fence}\n")
}

/// Cuts the long lines, and keeps in sight where they differ.
fn abridge_lines(lines: &[String]) -> Vec<String> {
    // Each line starts with a sign of one byte.
    let bare: Vec<String> = lines.iter().map(|line| line[1..].to_owned()).collect();
    let cut = abridge_distinctly(&bare, MAX_LINE);
    lines.iter().zip(cut).map(|(line, cut)| format!("{}{cut}", &line[..1])).collect()
}

fn longest_run_of_backticks(text: &str) -> usize {
    text.split(|letter| letter != '`').map(str::len).max().unwrap_or(0)
}

/// A code span on one line, fenced by more backticks than it holds in a row.
fn code_span(text: &str) -> String {
    let mut text = printable(text).into_owned();
    if let Some((end, _)) = text.char_indices().nth(MAX_SPAN) {
        text.replace_range(end.., "…");
    }
    // Renderers disagree on whether a backslash before an escaped bar undoes the escape.
    let text = text.replace("\\|", "\\\u{200b}|");
    let fence = "`".repeat(longest_run_of_backticks(&text) + 1);
    let pad = if text.contains('`') || text.is_empty() { " " } else { "" };
    format!("{fence}{pad}{text}{pad}{fence}")
}
