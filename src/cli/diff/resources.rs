//! What `--resources` adds to a diff, in each format.

use std::collections::HashSet;

use crate::cli::output::{self, Output};
use crate::cli::style::{self, BAD, Cell, DOUBTFUL, FAINT, GOOD, PLACE, PLAIN, STRONG, cell};
use crate::format::write::text::{counted, some_of};
use crate::insight::diff::{Effect, ResourceChange};
use crate::value::{Secrets, Value, record};

/// Without `--verbose`, this many rows of changes are shown, and as many of refreshes.
const MAX_ROWS: usize = 40;

/// A row for each node and change, by node.
pub fn as_data(changes: &[ResourceChange]) -> Value {
    let mut rows: Vec<_> =
        changes.iter().flat_map(|change| change.nodes.iter().map(move |node| (node, change))).collect();
    rows.sort_by_key(|(node, _)| *node);
    let row = |(node, change): (&crate::value::Text, &ResourceChange)| {
        let [before, after] =
            if let Effect::Changed { values, .. } = &change.effect { values.clone() } else { [None, None] };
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

pub fn as_text(changes: &[ResourceChange], is_verbose: bool, out: &Output) -> String {
    let (paint, most) = (out.paint, if is_verbose { usize::MAX } else { MAX_ROWS });
    let row = |change: &ResourceChange| -> Vec<Cell> {
        let (style, mark) = match change.effect {
            Effect::Added => (GOOD, "+"),
            Effect::Removed => (BAD, "-"),
            Effect::Refreshed => (DOUBTFUL, "~>"),
            Effect::MayChange { .. } | Effect::MayBeRefreshed => (FAINT, "?"),
            Effect::Changed { .. } | Effect::FileEdited { .. } => (PLAIN, "*"),
        };
        let what = wording(&change.effect, |value| style::short_value_cell(value, out.secrets).1, out.secrets);
        let place = change.at.map(|at| at.to_string()).unwrap_or_default();
        vec![cell(style, mark), cell(STRONG, &change.resource), (PLAIN, what), (PLACE, place), (PLAIN, nodes(change))]
    };
    let parts = || changes.chunk_by(|a, b| a.effect.is_refresh() == b.effect.is_refresh());
    let rows: Vec<_> = parts().flat_map(|part| part.iter().take(most).map(row)).collect();
    let rest = paint.rest(changes.len(), rows.len(), "--verbose");
    format!("\n{}{rest}{}\n", paint.table(&rows), paint.with(STRONG, summary(changes)))
}

/// "content: "80" → "8080"", "refreshed". Of a text, only the lines that differ are given.
pub fn wording(effect: &Effect, shown: impl Fn(&Value) -> String, secrets: Secrets) -> String {
    let Effect::Changed { parameter, values: [before, after], .. } = effect else {
        return effect.parameter().map(|name| format!("{name}: ")).unwrap_or_default() + effect.word();
    };
    let [before, after] = [(before, after), (after, before)].map(|(own, other)| match own {
        Some(own) => {
            shown(&other.as_ref().and_then(|other| own_lines(own, other, secrets)).unwrap_or_else(|| own.clone()))
        }
        None => "undefined".to_owned(),
    });
    format!("{parameter}: {before} → {after}")
}

/// The lines of a text between the start and the end that it shares with the other.
fn own_lines(own: &Value, other: &Value, secrets: Secrets) -> Option<Value> {
    let lines = |value: &Value| {
        let text = if secrets == Secrets::Revealed { value.exposed() } else { value }.as_str()?;
        Some(text.split_inclusive('\n').map(str::to_owned).collect::<Vec<_>>())
    };
    let (own, other) = (lines(own)?, lines(other)?);
    let start = own.iter().zip(&other).take_while(|(a, b)| a == b).count();
    let end = own[start..].iter().rev().zip(other[start..].iter().rev()).take_while(|(a, b)| a == b).count();
    (start + end > 0).then(|| own[start..own.len() - end].concat().trim().into())
}

pub fn nodes(change: &ResourceChange) -> String {
    match change.nodes.len() {
        ..=2 => some_of(change.nodes.iter(), 2),
        count => format!("{count} nodes: {}", some_of(change.nodes.iter(), 1)),
    }
}

pub fn summary(changes: &[ResourceChange]) -> String {
    let count = |test: fn(&Effect) -> bool| {
        changes
            .iter()
            .filter(|change| test(&change.effect))
            .map(|change| &change.resource)
            .collect::<HashSet<_>>()
            .len()
    };
    let nodes = counted(changes.iter().flat_map(|change| &change.nodes).collect::<HashSet<_>>().len(), "node");
    let perhaps = count(|effect| matches!(effect, Effect::MayChange { .. }));
    let changed = count(|effect| !effect.is_refresh() && !matches!(effect, Effect::MayChange { .. }));
    let head = match (changed, perhaps) {
        (0, 0) => return "No resource changes".to_owned(),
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
