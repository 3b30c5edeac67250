//! What `--resources` adds to a diff, in each format.

use std::collections::{BTreeSet, HashSet};

use indexmap::IndexMap;

use super::abridge::abridge_distinctly;
use crate::cli::Completeness;
use crate::cli::output::{self, Output};
use crate::cli::style::{
    BAD, Cell, DOUBTFUL, FAINT, GOOD, PLAIN, STRONG, Verbosity, cell, place_cell,
};
use crate::format::write::text::{counted, inline, some_of};
use crate::insight::diff::{Effect, ResourceChange, Sides};
use crate::value::{Secrets, Text, Value, record};

/// Without `--verbose`, this many rows of changes are shown, and as many of refreshes.
const MAX_ROWS: usize = 40;
/// Without `--verbose`, this many rows of one resource are shown, and as many lines of one text.
const MAX_OF_ONE: usize = 6;
/// A value is cut to this many characters.
const MAX_VALUE: usize = 56;
/// A line of a text is cut to this many characters.
const MAX_LINE: usize = 160;

/// A row for each node and change, by node.
pub fn as_data(changes: &[ResourceChange]) -> Value {
    let mut rows: Vec<_> = changes
        .iter()
        .flat_map(|change| change.nodes.iter().map(move |node| (node, change)))
        .collect();
    rows.sort_by_key(|(node, _)| *node);
    let row = |(node, change): (&Text, &ResourceChange)| {
        let Sides { old: before, new: after } =
            if let Effect::Changed { values, .. } = &change.effect {
                values.clone()
            } else {
                Sides::default()
            };
        let fields = [
            ("node", Some(node.clone().into())),
            ("resource", Some(change.resource.clone().into())),
            ("change", Some(change.effect.word().into())),
            ("parameter", change.effect.parameter().map(|name| name.clone().into())),
            ("before", before),
            ("after", after),
        ];
        record(fields.into_iter().chain(change.at.into_iter().flat_map(output::place_fields)))
    };
    rows.into_iter().map(row).collect()
}

/// The changes of one resource that read alike, on all their nodes.
pub struct ResourceRow<'a> {
    /// The first of those changes.
    pub change: &'a ResourceChange,
    pub wording: Wording,
    /// The nodes in a few words: "9 nodes: web1 and 8 more".
    pub nodes: String,
}

/// What happens to a resource, in words.
#[derive(Default, PartialEq, Eq, Hash)]
pub struct Wording {
    /// `mode: "0644" → "0600"`, or `refreshed`.
    pub what: String,
    /// For a parameter that is a text of several lines, the lines that it loses and gains.
    pub lost_lines: Vec<String>,
    pub gained_lines: Vec<String>,
}

/// Groups the changes into rows. `shown` spells a value, and is told whether that is private.
pub fn rows<'a>(
    changes: &'a [ResourceChange],
    shown: impl Fn(&Value, bool) -> ShownValue,
) -> Vec<ResourceRow<'a>> {
    let mut alike: IndexMap<_, (&ResourceChange, BTreeSet<&Text>)> = IndexMap::new();
    for change in changes {
        let key = (&change.resource, change.at, wording(&change.effect, &shown));
        let (_, nodes) = alike.entry(key).or_insert((change, BTreeSet::new()));
        nodes.extend(&change.nodes);
    }
    let mut rows = Vec::new();
    for ((_, _, wording), (change, nodes)) in alike {
        let nodes = match nodes.len() {
            ..=2 => some_of(nodes.iter(), 2),
            count => format!("{count} nodes: {}", some_of(nodes.iter(), 1)),
        };
        rows.push(ResourceRow { change, wording, nodes });
    }
    rows
}

/// A value on one line, and its text if that may be shown.
pub struct ShownValue {
    pub inline: String,
    pub text: Option<Text>,
}

impl ShownValue {
    pub fn new(value: &Value, secrets: Secrets) -> Self {
        let visible = if secrets == Secrets::Revealed { value.exposed() } else { value };
        let text = visible.as_str().map(Text::from);
        Self { inline: inline(value, secrets), text }
    }
}

fn wording(effect: &Effect, shown: impl Fn(&Value, bool) -> ShownValue) -> Wording {
    let Effect::Changed { parameter, values, is_private, .. } = effect else {
        let parameter = effect.parameter().map(|name| format!("{name}: ")).unwrap_or_default();
        return Wording { what: parameter + effect.word(), ..Wording::default() };
    };
    let Sides { old: before, new: after } = values.as_ref().map(|value| match value {
        Some(value) => shown(value, *is_private),
        None => ShownValue { inline: "undefined".to_owned(), text: None },
    });
    if let (Some(old), Some(new)) = (&before.text, &after.text)
        && (old.contains('\n') || new.contains('\n'))
    {
        let lost = own_lines(old, new);
        let gained = own_lines(new, old);
        if !lost.is_empty() || !gained.is_empty() {
            let mut lost_lines = abridge_distinctly(&[lost.as_slice(), &gained].concat(), MAX_LINE);
            let gained_lines = lost_lines.split_off(lost.len());
            return Wording { what: parameter.to_string(), lost_lines, gained_lines };
        }
    }
    let sides = abridge_distinctly(&[before.inline, after.inline], MAX_VALUE);
    Wording { what: format!("{parameter}: {}", sides.join(" → ")), ..Wording::default() }
}

/// The lines of `own` that `other` lacks.
fn own_lines(own: &str, other: &str) -> Vec<String> {
    let shared: HashSet<&str> = other.lines().collect();
    let trimmed: HashSet<&str> = other.lines().map(str::trim).collect();
    // A line that differs only in its white space is quoted, or the difference would not show.
    let shown = |line: &str| {
        if trimmed.contains(line.trim()) { format!("{line:?}") } else { line.trim().to_owned() }
    };
    own.lines().filter(|line| !shared.contains(line)).map(shown).collect()
}

pub fn as_text(
    changes: &[ResourceChange],
    completeness: Completeness,
    verbosity: Verbosity,
    out: &Output,
) -> String {
    let paint = out.paint;
    let all = rows(changes, |value, _| ShownValue::new(value, out.secrets));
    let most_of_one = verbosity.most(MAX_OF_ONE);
    let mut table = Vec::new();
    let mut shown_rows = 0;
    // Changes and refreshes each have their own share of the room.
    for part in all.chunk_by(|a, b| a.change.effect.is_refresh() == b.change.effect.is_refresh()) {
        let by_resource = part.chunk_by(|a, b| a.change.resource == b.change.resource);
        let chosen = by_resource.flat_map(|rows| rows.iter().take(most_of_one));
        for row in chosen.take(verbosity.most(MAX_ROWS)) {
            add_to_table(&mut table, row, most_of_one);
            shown_rows += 1;
        }
    }
    let rest = paint.rest(all.len(), shown_rows, "--verbose");
    let summary = paint.with(STRONG, summary(changes, completeness));
    format!("\n{}{rest}{summary}\n", paint.table(&table))
}

/// Adds the row, and under it up to `most_lines` of the lines that a text loses, and of those it gains.
fn add_to_table(table: &mut Vec<Vec<Cell>>, row: &ResourceRow, most_lines: usize) {
    let ResourceRow { change, wording, nodes } = row;
    let mark = match change.effect {
        Effect::Added => cell(GOOD, "+"),
        Effect::Removed => cell(BAD, "-"),
        Effect::Refreshed => cell(DOUBTFUL, "~>"),
        Effect::MayChange { .. } | Effect::MayBeRefreshed => cell(FAINT, "?"),
        Effect::Changed { .. } | Effect::FileEdited { .. } => cell(PLAIN, "*"),
    };
    table.push(vec![
        mark,
        cell(STRONG, &change.resource),
        cell(PLAIN, &wording.what),
        place_cell(change.at),
        cell(PLAIN, nodes),
    ]);
    for (style, sign, lines) in
        [(BAD, '-', &wording.lost_lines), (GOOD, '+', &wording.gained_lines)]
    {
        let rest =
            (lines.len() > most_lines).then(|| format!("and {} more", lines.len() - most_lines));
        for line in lines.iter().take(most_lines).chain(&rest) {
            table.push(vec![cell(PLAIN, ""), (style, format!("  {sign} {line}"))]);
        }
    }
}

/// The headline: "3 resources change on 9 nodes, which refreshes 1".
pub fn summary(changes: &[ResourceChange], completeness: Completeness) -> String {
    // How many distinct resources have an effect that passes the test.
    let count = |test: fn(&Effect) -> bool| {
        let passing = changes.iter().filter(|change| test(&change.effect));
        passing.map(|change| &change.resource).collect::<HashSet<_>>().len()
    };
    let nodes: HashSet<_> = changes.iter().flat_map(|change| &change.nodes).collect();
    let nodes = counted(nodes.len(), "node");
    let perhaps = count(|effect| matches!(effect, Effect::MayChange { .. }));
    let changed =
        count(|effect| !effect.is_refresh() && !matches!(effect, Effect::MayChange { .. }));
    let head = match (changed, perhaps) {
        (0, 0) if completeness == Completeness::Whole => return "No resource changes".to_owned(),
        (0, 0) => return "Incomplete: it is not known whether any resource changes".to_owned(),
        (0, _) => format!("{} may change", counted(perhaps, "resource")),
        (1, 0) => "1 resource changes".to_owned(),
        (_, 0) => format!("{changed} resources change"),
        _ => format!("{changed} to {} resources change", changed + perhaps),
    };
    match count(|effect| *effect == Effect::Refreshed) {
        0 => format!("{head} on {nodes}"),
        refreshed => format!("{head} on {nodes}, which refreshes {refreshed}"),
    }
}
