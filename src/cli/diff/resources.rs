//! What `--resources` adds to a diff, in each format.

use std::collections::{BTreeSet, HashSet};

use indexmap::IndexMap;

use super::contrast::cut_apart;
use crate::cli::output::{self, Output};
use crate::cli::style::{BAD, Cell, DOUBTFUL, FAINT, GOOD, PLACE, PLAIN, STRONG, cell};
use crate::format::write::text::{counted, inline, some_of};
use crate::insight::diff::{Effect, ResourceChange};
use crate::value::{Secrets, Text, Value, record};

/// Without `--verbose`, this many rows of changes are shown, and as many of refreshes.
const MAX_ROWS: usize = 40;
/// And this many rows of one resource, or lines of one text.
const MAX_OF_ONE: usize = 6;
/// A value, and a line of a text, is cut to so many characters.
const MAX_VALUE: usize = 56;
const MAX_LINE: usize = 160;

/// A row for each node and change, by node.
pub fn as_data(changes: &[ResourceChange]) -> Value {
    let mut rows: Vec<_> = changes
        .iter()
        .flat_map(|change| change.nodes.iter().map(move |node| (node, change)))
        .collect();
    rows.sort_by_key(|(node, _)| *node);
    let row = |(node, change): (&Text, &ResourceChange)| {
        let [before, after] = if let Effect::Changed { values, .. } = &change.effect {
            values.clone()
        } else {
            [None, None]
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

/// The changes that read alike, on all their nodes.
pub struct Row<'a> {
    pub change: &'a ResourceChange,
    /// "mode: "0644" → "0600"", "refreshed"
    pub what: String,
    /// The lines that a text loses, and those that it gains.
    pub lines: [Vec<String>; 2],
    pub nodes: String,
}

/// `shown` spells a value, and is told whether it is private.
pub fn rows<'a>(
    changes: &'a [ResourceChange],
    shown: impl Fn(&Value, bool) -> Shown,
) -> Vec<Row<'a>> {
    let mut alike: IndexMap<_, (&ResourceChange, BTreeSet<&Text>)> = IndexMap::new();
    for change in changes {
        let (what, lines) = wording(&change.effect, &shown);
        let (_, nodes) = alike
            .entry((&change.resource, change.at, what, lines))
            .or_insert((change, BTreeSet::new()));
        nodes.extend(&change.nodes);
    }
    let row = |((_, _, what, lines), (change, nodes)): (_, (_, BTreeSet<_>))| {
        let nodes = match nodes.len() {
            ..=2 => some_of(nodes.iter(), 2),
            count => format!("{count} nodes: {}", some_of(nodes.iter(), 1)),
        };
        Row { change, what, lines, nodes }
    };
    alike.into_iter().map(row).collect()
}

/// A value on one line, and its text if that may be shown.
pub struct Shown {
    pub inline: String,
    pub text: Option<Text>,
}

impl Shown {
    pub fn new(value: &Value, secrets: Secrets) -> Self {
        let text = if secrets == Secrets::Revealed { value.exposed() } else { value }
            .as_str()
            .map(Text::from);
        Self { inline: inline(value, secrets), text }
    }
}

fn wording(effect: &Effect, shown: impl Fn(&Value, bool) -> Shown) -> (String, [Vec<String>; 2]) {
    let Effect::Changed { parameter, values, is_private, .. } = effect else {
        return (
            effect.parameter().map(|name| format!("{name}: ")).unwrap_or_default() + effect.word(),
            Default::default(),
        );
    };
    let undefined = || Shown { inline: "undefined".to_owned(), text: None };
    let [before, after] = values
        .each_ref()
        .map(|value| value.as_ref().map_or_else(undefined, |it| shown(it, *is_private)));
    let texts =
        before.text.zip(after.text).filter(|(old, new)| old.contains('\n') || new.contains('\n'));
    match texts.map(|(old, new)| [own_lines(&old, &new), own_lines(&new, &old)]) {
        Some([lost, gained]) if !lost.is_empty() || !gained.is_empty() => {
            let mut lines = cut_apart(&[lost.as_slice(), &gained].concat(), MAX_LINE);
            let gained = lines.split_off(lost.len());
            (parameter.to_string(), [lines, gained])
        }
        _ => {
            let sides = cut_apart(&[before.inline, after.inline], MAX_VALUE);
            (format!("{parameter}: {}", sides.join(" → ")), Default::default())
        }
    }
}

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
    is_complete: bool,
    is_verbose: bool,
    out: &Output,
) -> String {
    let (paint, all) = (out.paint, rows(changes, |value, _| Shown::new(value, out.secrets)));
    let most = |most: usize| if is_verbose { usize::MAX } else { most };
    let (mut table, mut count) = (Vec::<Vec<Cell>>::new(), 0);
    for part in all.chunk_by(|a, b| a.change.effect.is_refresh() == b.change.effect.is_refresh()) {
        let resources = part.chunk_by(|a, b| a.change.resource == b.change.resource);
        for Row { change, what, lines, nodes } in
            resources.flat_map(|it| it.iter().take(most(MAX_OF_ONE))).take(most(MAX_ROWS))
        {
            let (style, mark) = match change.effect {
                Effect::Added => (GOOD, "+"),
                Effect::Removed => (BAD, "-"),
                Effect::Refreshed => (DOUBTFUL, "~>"),
                Effect::MayChange { .. } | Effect::MayBeRefreshed => (FAINT, "?"),
                Effect::Changed { .. } | Effect::FileEdited { .. } => (PLAIN, "*"),
            };
            let place = change.at.map(|at| at.to_string()).unwrap_or_default();
            table.push(vec![
                cell(style, mark),
                cell(STRONG, &change.resource),
                cell(PLAIN, what),
                (PLACE, place),
                cell(PLAIN, nodes),
            ]);
            for ((style, sign), lines) in [(BAD, '-'), (GOOD, '+')].into_iter().zip(lines) {
                let rest = lines
                    .get(most(MAX_OF_ONE))
                    .map(|_| format!("and {} more", lines.len() - MAX_OF_ONE));
                let shown = lines.iter().take(most(MAX_OF_ONE)).chain(&rest);
                table.extend(
                    shown.map(|line| vec![cell(PLAIN, ""), (style, format!("  {sign} {line}"))]),
                );
            }
            count += 1;
        }
    }
    let rest = paint.rest(all.len(), count, "--verbose");
    format!(
        "\n{}{rest}{}\n",
        paint.table(&table),
        paint.with(STRONG, summary(changes, is_complete))
    )
}

pub fn summary(changes: &[ResourceChange], is_complete: bool) -> String {
    let count = |test: fn(&Effect) -> bool| {
        changes
            .iter()
            .filter(|change| test(&change.effect))
            .map(|change| &change.resource)
            .collect::<HashSet<_>>()
            .len()
    };
    let nodes = counted(
        changes.iter().flat_map(|change| &change.nodes).collect::<HashSet<_>>().len(),
        "node",
    );
    let perhaps = count(|effect| matches!(effect, Effect::MayChange { .. }));
    let changed =
        count(|effect| !effect.is_refresh() && !matches!(effect, Effect::MayChange { .. }));
    let head = match (changed, perhaps) {
        (0, 0) if is_complete => return "No resource changes".to_owned(),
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
