//! What the text and the Markdown of a diff both say.

use crate::format::write::text::{counted, some_of};
use crate::insight::diff::{Change, Diff};
use crate::value::Origin;

/// A key with more distinct changes than this is cut short: a template can give each node its own.
const MAX_CHANGES_OF_KEY: usize = 4;

/// The changes of one key: those to show, and the rest in words.
pub fn by_key(diff: &Diff, is_verbose: bool) -> impl Iterator<Item = (&[Change], Option<String>)> {
    diff.changes.chunk_by(|a, b| a.difference.path == b.difference.path).map(move |changes| {
        if is_verbose || changes.len() <= MAX_CHANGES_OF_KEY {
            return (changes, None);
        }
        let (shown, rest) = changes.split_at(MAX_CHANGES_OF_KEY - 1);
        let nodes = rest.iter().map(|change| change.nodes.len()).sum();
        (
            shown,
            Some(format!(
                "and {} on {}",
                counted(rest.len(), "other change"),
                counted(nodes, "node")
            )),
        )
    })
}

/// `is_whole` unless some source could not be read, or some value not be computed.
pub fn summary(diff: &Diff, is_whole: bool) -> String {
    let keys = diff.changes.chunk_by(|a, b| a.difference.path == b.difference.path).count();
    let values = match keys {
        0 if !is_whole => format!("no change is known on {}", counted(diff.compared, "node")),
        0 => format!("No value changes on {}", counted(diff.compared, "node")),
        1 => format!("1 key changes on {} of {}", diff.touched, counted(diff.compared, "node")),
        _ => {
            format!("{keys} keys change on {} of {}", diff.touched, counted(diff.compared, "node"))
        }
    };
    let values = if is_whole { values } else { format!("Incomplete: {values}") };
    let moves = [(diff.added.len(), "added"), (diff.removed.len(), "removed")]
        .into_iter()
        .filter(|(count, _)| *count > 0);
    moves.fold(values, |text, (count, verb)| format!("{text}; {} {verb}", counted(count, "node")))
}

/// "web1, web2", "9 nodes: group web", "all 24 nodes".
pub fn nodes(change: &Change, diff: &Diff) -> String {
    let (count, names) = (change.nodes.len(), change.nodes.iter().map(|hit| &hit.node));
    match &change.group {
        _ if count == diff.compared && count > 2 => format!("all {count} nodes"),
        Some(group) => format!("{count} nodes: group {group}"),
        None if count <= 3 => some_of(names, 3),
        None => format!("{count} nodes: {}", some_of(names, 2)),
    }
}

/// The file:line behind a change; both, where another file wins now.
pub fn cause(change: &Change) -> String {
    let [before, after] = change.sources();
    let listed = |origins: &[Origin]| some_of(origins.iter().map(ToString::to_string), 1);
    let is_same_file =
        before.iter().map(|origin| origin.source).eq(after.iter().map(|origin| origin.source));
    match (before.is_empty() || is_same_file, after.is_empty()) {
        (true, _) => listed(&after),
        (false, true) => format!("was {}", listed(&before)),
        (false, false) => format!("{}, was {}", listed(&after), listed(&before)),
    }
}
