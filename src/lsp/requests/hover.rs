//! `textDocument/hover`: the values that a use gets, or where a definition wins.

use gen_lsp_types::{Contents, Hover, HoverParams, MarkupContent, MarkupKind};
use unicode_width::UnicodeWidthStr;

use super::Context;
use crate::diagnostic::Result;
use crate::fleet::{Cx, NodeId};
use crate::format::write::text::{counted, printable, some_of};
use crate::insight::lines::{Contest, DistinctValue, Role, Subject, Values};

const MOST_ROWS: usize = 8;
const NODES_NAMED: usize = 2;
const WIDEST_VALUE: usize = 44;
/// A value that has no other beside it may take more room.
const WIDEST_ONLY_VALUE: usize = 160;

pub fn hover(context: &Context, asked: HoverParams, cx: &mut Cx) -> Result<Option<Hover>> {
    let Some((page, subject)) = context.subject(&asked.text_document_position_params) else {
        return Ok(None);
    };
    let inspector = context.inspector();
    let mut lines = match subject.role {
        Role::Use { .. } => of_use(context, &subject, &inspector.values(&subject, cx)?),
        Role::Definition => of_definition(context, &inspector.contest(&subject, cx)?),
    };
    let gaps: Vec<_> = inspector.gaps(cx).collect();
    if let [first, others @ ..] = gaps.as_slice() {
        let more =
            if others.is_empty() { String::new() } else { format!(" (and {} more)", others.len()) };
        lines.push(format!("may be incomplete: {first}{more}"));
    }
    if let Some(fault) = context.workspace.faults.first() {
        let place = fault.place().unwrap_or_else(|| "the project".to_owned());
        lines.push(format!("as it was before {place} broke"));
    }
    let text = lines.iter().map(|line| printable(line)).collect::<Vec<_>>().join("\n");
    let contents = if context.editor.abilities.lacks_markdown {
        MarkupContent { kind: MarkupKind::PlainText, value: text }
    } else {
        MarkupContent { kind: MarkupKind::Markdown, value: fenced(&text) }
    };
    Ok(Some(Hover {
        contents: Contents::MarkupContent(contents),
        range: page.range(&subject.bytes),
    }))
}

fn of_use(context: &Context, subject: &Subject, values: &Values) -> Vec<String> {
    let key = &subject.key;
    let headline = match (values.is_reached, values.node_count) {
        (true, count) => format!("{key} here, on {}", counted(count, "node")),
        (false, 0) => format!("no node is known to come to this line, and none has {key}"),
        (false, _) => format!("no node is known to come to this line; elsewhere {key} is"),
    };
    [vec![headline], rows(context, values)].concat()
}

fn of_definition(context: &Context, contest: &Contest) -> Vec<String> {
    let Contest { key, wins, undecided, beaten_by } = contest;
    let all = counted(contest.node_count(), "node");
    let mut lines = vec![match (wins.len(), contest.node_count()) {
        (_, 0) => format!("no node is known to get this definition of {key}"),
        (0, _) => format!("{key} wins on 0 of {all}"),
        (count, _) => format!("{key} wins on {count} of {all}: {}", names(context, wins)),
    }];
    if beaten_by.node_count > 0 {
        lines.push(format!("on {}, it loses to", counted(beaten_by.node_count, "node")));
        lines.extend(rows(context, beaten_by));
    }
    if !undecided.is_empty() {
        let nodes = counted(undecided.len(), "node");
        lines.push(format!("on {nodes}, the value is not known: {}", names(context, undecided)));
    }
    lines
}

/// A table of the values: each with its count of nodes, the line that wins, and some names.
fn rows(context: &Context, values: &Values) -> Vec<String> {
    let distinct = &values.distinct;
    let widest = if distinct.len() == 1 { WIDEST_ONLY_VALUE } else { WIDEST_VALUE };
    // That a key is undefined somewhere is too important to be cut off.
    let is_shown = |(index, it): &(usize, &DistinctValue)| *index < MOST_ROWS || it.value.is_none();
    let cells_of = |(_, DistinctValue { value, nodes, winners }): (usize, &DistinctValue)| {
        let winner = match winners.as_slice() {
            [] => String::new(),
            [(only, _)] => only.to_string(),
            [(first, _), others @ ..] => format!("{first} +{}", others.len()),
        };
        let value = context.shown(value.as_ref(), widest);
        [value, counted(nodes.len(), "node"), winner, names(context, nodes)]
    };
    let table: Vec<[String; 4]> =
        distinct.iter().enumerate().filter(is_shown).map(cells_of).collect();
    let width_of = |column: usize| table.iter().map(|row| row[column].width()).max().unwrap_or(0);
    let mut lines = Vec::new();
    for row in &table {
        let padded = |(column, cell): (usize, &String)| {
            format!("  {cell}{}", " ".repeat(width_of(column) - cell.width()))
        };
        lines.push(row.iter().enumerate().map(padded).collect::<String>().trim_end().to_owned());
    }
    if table.len() < distinct.len() {
        lines.push(format!("  and {}", counted(distinct.len() - table.len(), "more value")));
    }
    lines
}

fn names(context: &Context, nodes: &[NodeId]) -> String {
    let all = context.inspector().fleet().nodes();
    some_of(nodes.iter().map(|node| all.name(*node)), NODES_NAMED)
}

/// The text as a block of Markdown in which nothing that the project wrote can be markup.
fn fenced(text: &str) -> String {
    let longest = text.split(|letter| letter != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}text\n{text}\n{fence}")
}
