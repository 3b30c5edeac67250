//! Changes: what differs from the last save, the start or a revision. Equal changes are one row.

use super::{Item, Listing, View, ViewInputs, WIDEST_VALUE, file_changes};
use crate::diagnostic::Result;
use crate::fleet::Cx;
use crate::format::write::text::{counted, some_of};
use crate::insight::diff::{Change, Diff, IdleEdit, ItemChanges, Question, Revisions, Sides};
use crate::insight::leaves::KeyFilter;
use crate::project::Audience;
use crate::tui::keys::Action;
use crate::tui::look::{Line, Role, values};
use crate::tui::work::change_count;
use crate::tui::work::why::{Remark, Subject};
use crate::value::{Secrets, Text, Value};

pub static CHANGES: View = View {
    key: "4",
    name: "Changes",
    help: "Changes: what differs from the last save, or from a revision",
    list,
    hint: Some((Action::Baseline, "since…")),
    ..View::PLAIN
};

/// What Changes compares with.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Baseline {
    /// Until there has been one, `HEAD`.
    #[default]
    LastSave,
    Start,
    Revision(String),
}

fn list(inputs: &ViewInputs, cx: &mut Cx) -> Result<Listing> {
    match (&inputs.baseline, &inputs.transition) {
        (Baseline::Revision(revision), _) => since_revision(inputs, revision, cx),
        (Baseline::Start, _) => since_start(inputs, cx),
        (Baseline::LastSave, Some(transition)) => {
            let keys = KeyFilter::default();
            let question = transition.question(&inputs.loaded, inputs.pattern(), &keys);
            let since = if transition.saved.is_empty() { "just before" } else { "the last save" };
            listing(inputs, question, since, cx)
        }
        (Baseline::LastSave, None) => {
            // Outside a repository there is no `HEAD`, which is no fault.
            let advice =
                "Nothing has been saved yet. Save a file, or press b to compare with a revision.";
            let listing = since_revision(inputs, "HEAD", cx);
            Ok(listing.unwrap_or_else(|_| Listing::saying(CHANGES.name, advice)))
        }
    }
}

fn since_revision(inputs: &ViewInputs, revision: &str, cx: &mut Cx) -> Result<Listing> {
    let revisions = Revisions::open(&inputs.loaded.project, revision, None, Audience::User, cx)?;
    let listing = revisions.ask(inputs.pattern(), &KeyFilter::default(), cx, |question, cx| {
        listing(inputs, question, revision, cx)
    })?;
    let mut words = vec!["diff", revision];
    if inputs.loaded.steps().is_some() {
        words.push("--files");
    }
    Ok(Listing { command: Some(inputs.limited_command(&words)), ..listing })
}

fn since_start(inputs: &ViewInputs, cx: &mut Cx) -> Result<Listing> {
    let loaded = &inputs.loaded;
    // The files of the start are opened under the present settings, so that only edits show.
    let mut start = inputs.at_start.clone().unwrap_or_else(|| loaded.project.clone());
    start.chosen = loaded.project.chosen.clone();
    let old = start.open(cx)?.fleet;
    let question = Question {
        old: &*old,
        new: loaded.fleet(),
        changed: None,
        limit: inputs.pattern(),
        keys: &KeyFilter::default(),
        caches: None,
    };
    listing(inputs, question, "the start", cx)
}

fn listing(inputs: &ViewInputs, question: Question, since: &str, cx: &mut Cx) -> Result<Listing> {
    let diff = Diff::ask(question, cx)?.described(question, cx)?;
    let files = change_count::changed_files(question, cx)?;
    let mut items = Vec::new();
    items.extend(moved('+', "added".into(), &diff.added));
    items.extend(moved('-', "removed".into(), &diff.removed));
    for moves in &diff.regroupings {
        items.extend(moved('+', format!("joined {}", moves.group), &moves.joined));
        items.extend(moved('-', format!("left {}", moves.group), &moves.left));
    }
    items.extend(diff.changes.iter().map(|change| changed(change, inputs.secrets)));
    items.extend(diff.idle.iter().map(overridden_edit));
    items.extend(file_changes::items(question, &diff, &files, inputs.secrets)?);

    let title = Line::plain("Changes since ").and(since, Role::Strong);
    if !diff.is_empty() || !files.changes.is_empty() {
        let summary = change_count::outcome(&diff, &files).in_role(Role::Muted);
        return Ok(Listing { title, summary, items, ..Listing::default() });
    }
    let nodes = counted(diff.compared, "node");
    let is_whole = cx.gaps.iter().all(|gap| inputs.loaded.opened.expects(gap));
    let verdict = if is_whole {
        format!("No value differs on {nodes}.")
    } else {
        format!("No difference is known on {nodes}, but not all could be read or computed.")
    };
    let intro = vec![Line::muted(verdict + " b compares with something else.")];
    Ok(Listing { title, intro, items, ..Listing::default() })
}

/// The row for the nodes that came or went, in the fleet or in a group, if there are any.
fn moved(sign: char, verb: String, nodes: &[Text]) -> Option<Item> {
    if nodes.is_empty() {
        return None;
    }
    let what =
        Line::of(format!("{sign} {verb}"), if sign == '+' { Role::Winner } else { Role::Error });
    let cells = vec![
        what,
        Line::plain(some_of(nodes.iter(), 3)),
        Line::default(),
        Line::plain(counted(nodes.len(), "node")),
    ];
    let remarks = vec![Remark::new(Line::plain(some_of(nodes.iter(), 100)), None)];
    let subject = Subject::Remarks { title: format!("Who {verb}"), remarks };
    Some(Item { id: verb, cells, members: nodes.to_vec(), subject, ..Item::default() })
}

fn changed(change: &Change, secrets: Secrets) -> Item {
    let difference = &change.difference;
    let shown = |value: Option<&Value>| values::optional(value, secrets, WIDEST_VALUE / 2);
    let what = match ItemChanges::of(difference) {
        Some(items) if items.is_reordering() => {
            Line::muted("reordered ").then(shown(difference.right.as_ref()))
        }
        Some(items) => {
            let added =
                items.added.iter().map(|item| Line::of("+", Role::Winner).then(shown(Some(item))));
            let removed =
                items.removed.iter().map(|item| Line::of("-", Role::Error).then(shown(Some(item))));
            Line::joined(added.take(10).chain(removed.take(10)), &Line::plain(" "))
        }
        None => shown(difference.left.as_ref())
            .in_role(Role::Muted)
            .and(" → ", Role::Changed)
            .then(shown(difference.right.as_ref())),
    };
    let members: Vec<_> = change.nodes.iter().map(|on_node| on_node.node.clone()).collect();
    let whom = match (members.as_slice(), &change.group) {
        ([only], _) => Line::plain(only),
        (_, group) => Line::plain(counted(members.len(), "node"))
            .and(group.as_ref().map(|group| format!(": {group}")).unwrap_or_default(), Role::Muted),
    };
    let Sides { old: before, new: after } = change.sources();
    let sources = if after.is_empty() { before } else { after };
    Item {
        id: format!("{} {:?}", difference.path, members.first()),
        cells: vec![
            Line::of(difference.path.to_string(), Role::Key),
            what,
            values::origins(&sources),
            whom,
        ],
        subject: members
            .first()
            .map(|node| Subject::key(node, &difference.path))
            .unwrap_or_default(),
        origin: sources.first().copied(),
        members,
        ..Item::default()
    }
}

fn overridden_edit(edit: &IdleEdit) -> Item {
    let verdict = Line::muted("edited, but ")
        .and(edit.winner.to_string(), Role::Source)
        .and(" still wins", Role::Muted);
    Item {
        id: format!("{} {}", edit.path, edit.at),
        cells: vec![
            Line::of(edit.path.to_string(), Role::Key),
            verdict,
            values::origin(edit.at),
            Line::plain(&edit.node),
        ],
        subject: Subject::key(&edit.node, &edit.path),
        origin: Some(edit.at),
        ..Item::default()
    }
}
