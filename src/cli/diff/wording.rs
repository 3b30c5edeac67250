//! What the text and the Markdown of a diff both say.

use crate::cli::Completeness;
use crate::cli::style::{Verbosity, nodes_in_words};
use crate::format::write::text::{counted, some_of};
use crate::insight::diff::{Change, Diff, Sides};
use crate::value::Origin;

/// A key with more distinct changes than this is cut short: a template can give each node its own.
const MAX_CHANGES_OF_KEY: usize = 4;

/// The changes of one key.
pub struct KeyChanges<'a> {
    pub shown: &'a [Change],
    /// The others in words: "and 7 other changes on 9 nodes".
    pub rest: Option<String>,
}

pub fn by_key(diff: &Diff, verbosity: Verbosity) -> impl Iterator<Item = KeyChanges<'_>> {
    diff.changes.chunk_by(|a, b| a.difference.path == b.difference.path).map(move |changes| {
        if changes.len() <= verbosity.most(MAX_CHANGES_OF_KEY) {
            return KeyChanges { shown: changes, rest: None };
        }
        let (shown, rest) = changes.split_at(MAX_CHANGES_OF_KEY - 1);
        let nodes = rest.iter().map(|change| change.nodes.len()).sum();
        let rest =
            format!("and {} on {}", counted(rest.len(), "other change"), counted(nodes, "node"));
        KeyChanges { shown, rest: Some(rest) }
    })
}

/// The headline: "2 keys change on 9 of 24 nodes; 1 node added".
pub fn summary(diff: &Diff, completeness: Completeness) -> String {
    let keys = diff.changes.chunk_by(|a, b| a.difference.path == b.difference.path).count();
    let compared = counted(diff.compared, "node");
    let mut text = match (keys, completeness) {
        (0, Completeness::Incomplete) => format!("no change is known on {compared}"),
        (0, Completeness::Whole) => format!("No value changes on {compared}"),
        (1, _) => format!("1 key changes on {} of {compared}", diff.touched),
        _ => format!("{keys} keys change on {} of {compared}", diff.touched),
    };
    if completeness == Completeness::Incomplete {
        text.insert_str(0, "Incomplete: ");
    }
    for (nodes, verb) in [(&diff.added, "added"), (&diff.removed, "removed")] {
        if !nodes.is_empty() {
            text += &format!("; {} {verb}", counted(nodes.len(), "node"));
        }
    }
    text
}

/// The nodes of a change in a few words: "web1, web2", "9 nodes: group web", "all 24 nodes".
pub fn nodes(change: &Change, diff: &Diff) -> String {
    let names = change.nodes.iter().map(|on_node| &on_node.node);
    nodes_in_words(names, change.group.as_deref(), diff.compared)
}

/// The playbooks and roles whose steps see a change, if only steps see it.
pub fn scopes(change: &Change) -> Option<String> {
    let scopes = change.scopes();
    match scopes.as_slice() {
        [] => None,
        [only] => Some(only.to_string()),
        // A scope may have a comma in it.
        [first, second] => Some(format!("{first}; {second}")),
        [first, others @ ..] => Some(format!("{first}; and {} more", others.len())),
    }
}

/// The file:line behind a change; both, where another file wins now.
pub fn cause(change: &Change) -> String {
    let Sides { old: before, new: after } = change.sources();
    let listed = |origins: &[Origin]| some_of(origins.iter().map(ToString::to_string), 1);
    let is_same_file =
        before.iter().map(|origin| origin.source).eq(after.iter().map(|origin| origin.source));
    if before.is_empty() || is_same_file {
        listed(&after)
    } else if after.is_empty() {
        format!("was {}", listed(&before))
    } else {
        format!("{}, was {}", listed(&after), listed(&before))
    }
}
