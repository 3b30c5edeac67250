//! Changes: what differs from the last save, the start or a revision. Equal changes are one row.

use super::{Inputs, Item, Listing, View, WIDEST_VALUE};
use crate::diagnostic::Result;
use crate::fleet::Cx;
use crate::format::write::text::{counted, some_of};
use crate::insight::diff::{Change, Diff, IdleEdit, ItemChanges, Question, Revisions, Sides};
use crate::insight::leaves::KeyFilter;
use crate::project::Audience;
use crate::tui::keys::Action;
use crate::tui::look::{Line, Role, values};
use crate::tui::work::detail::About;
use crate::tui::work::tally;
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

fn list(inputs: &Inputs, cx: &mut Cx) -> Result<Listing> {
    let (loaded, keys) = (&inputs.loaded, KeyFilter::default());
    let limit = Some(inputs.targets.pattern.trim()).filter(|pattern| !pattern.is_empty());
    let ask = |question: Question, cx: &mut Cx| Diff::ask(question, cx)?.described(question, cx);
    let of = |diff: &Diff, since: &str, cx: &Cx| {
        let is_whole = cx.gaps.iter().all(|gap| loaded.opened.expects(gap));
        listing(diff, since, is_whole, inputs.secrets)
    };
    let against = |revision: &str, cx: &mut Cx| {
        let diff = Revisions::open(&loaded.project, revision, None, Audience::User, cx)?
            .ask(limit, &keys, cx, ask)?;
        Ok(Listing {
            command: Some(inputs.limited_command(&["diff", revision])),
            ..of(&diff, revision, cx)
        })
    };
    match (&inputs.baseline, &inputs.transition) {
        (Baseline::Revision(revision), _) => against(revision, cx),
        (Baseline::LastSave, Some(transition)) => {
            let since = if transition.saved.is_empty() { "just before" } else { "the last save" };
            Ok(of(&ask(transition.question(loaded, limit, &keys), cx)?, since, cx))
        }
        (Baseline::LastSave, None) => against("HEAD", cx).or_else(|_| {
            Ok(Listing::saying(
                CHANGES.name,
                "Nothing has been saved yet. Save a file, or press b to compare with a revision.",
            ))
        }),
        (Baseline::Start, _) => {
            // The files of the start under the present settings, so that only edits show.
            let mut start = inputs.start.clone().unwrap_or_else(|| loaded.project.clone());
            start.chosen = loaded.project.chosen.clone();
            let old = start.open(cx)?.fleet;
            let question = Question {
                old: &*old,
                new: loaded.fleet(),
                changed: None,
                limit,
                keys: &keys,
                caches: None,
            };
            Ok(of(&ask(question, cx)?, "the start", cx))
        }
    }
}

fn listing(diff: &Diff, since: &str, is_whole: bool, secrets: Secrets) -> Listing {
    let regrouped = diff.regroupings.iter().flat_map(|moves| {
        [
            moved('+', format!("joined {}", moves.group), &moves.joined),
            moved('-', format!("left {}", moves.group), &moves.left),
        ]
    });
    let moves =
        [moved('+', "added".into(), &diff.added), moved('-', "removed".into(), &diff.removed)];
    let changes = diff.changes.iter().map(|change| changed(change, secrets));
    let items: Vec<_> = moves
        .into_iter()
        .chain(regrouped)
        .flatten()
        .chain(changes)
        .chain(diff.idle.iter().map(idle))
        .collect();
    let nodes = counted(diff.compared, "node");
    let same = if is_whole {
        format!("No value differs on {nodes}. b compares with something else.")
    } else {
        format!(
            "No difference is known on {nodes}, but some sources could not be read. b compares with something else."
        )
    };
    Listing {
        title: Line::plain("Changes since ").and(since, Role::Strong),
        summary: if diff.is_empty() {
            Line::default()
        } else {
            tally::outcome(diff).in_role(Role::Muted)
        },
        intro: diff.is_empty().then(|| Line::muted(same)).into_iter().collect(),
        items,
        ..Listing::default()
    }
}

fn moved(sign: char, verb: String, nodes: &[Text]) -> Option<Item> {
    let what =
        Line::of(format!("{sign} {verb}"), if sign == '+' { Role::Winner } else { Role::Error });
    let cells = vec![
        what,
        Line::plain(some_of(nodes.iter(), 3)),
        Line::default(),
        Line::plain(counted(nodes.len(), "node")),
    ];
    let about = About::Notes {
        title: format!("Who {verb}"),
        notes: vec![(Line::plain(some_of(nodes.iter(), 100)), None)],
    };
    (!nodes.is_empty()).then(|| Item {
        id: verb,
        cells,
        members: nodes.to_vec(),
        about,
        ..Item::default()
    })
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
    let members: Vec<_> = change.nodes.iter().map(|hit| hit.node.clone()).collect();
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
        about: members.first().map(|node| About::key(node, &difference.path)).unwrap_or_default(),
        origin: sources.first().copied(),
        members,
        ..Item::default()
    }
}

fn idle(edit: &IdleEdit) -> Item {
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
        about: About::key(&edit.node, &edit.path),
        origin: Some(edit.at),
        ..Item::default()
    }
}
