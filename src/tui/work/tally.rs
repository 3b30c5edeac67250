//! What a save changed across the fleet, for the status line and the marks in Nodes.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::load::Loaded;
use crate::diagnostic::Result;
use crate::fleet::Cx;
use crate::format::write::text::{counted, some_of};
use crate::insight::diff::{Diff, Question, Sides};
use crate::insight::leaves::KeyFilter;
use crate::open::PROJECT_FILE;
use crate::tui::look::{Line, Role};
use crate::value::{KeyPath, Text};

/// How the opening that is shown came from the one before it.
#[derive(Clone)]
pub struct Transition {
    pub before: Arc<Loaded>,
    /// The paths that changed. With none, it was a what-if or a reload.
    pub saved: Arc<[PathBuf]>,
    /// Nothing else differs: no setting, and no answer of a program or a server.
    pub is_only_saved: bool,
    pub is_reload: bool,
}

pub struct Tally {
    pub summary: Line,
    /// For each node that changed, its first changed key; none for a node that is new.
    pub nodes: HashMap<Text, Option<KeyPath>>,
}

pub fn tally(transition: &Transition, now: &Loaded, cx: &mut Cx) -> Result<Tally> {
    let keys = KeyFilter::default();
    let question = transition.question(now, None, &keys);
    let mut diff = Diff::ask(question, cx)?;
    if diff.is_empty() {
        diff = diff.described(question, cx)?;
    }
    let mut nodes: HashMap<_, _> = diff.added.iter().map(|node| (node.clone(), None)).collect();
    for change in &diff.changes {
        for hit in &change.nodes {
            nodes.entry(hit.node.clone()).or_insert_with(|| Some(change.difference.path.clone()));
        }
    }
    // An edit to code may change resources, which are not compared here.
    let has_code = now.fleet().catalogs().is_some_and(|catalogs| catalogs.has_code());
    let outcome = if has_code && diff.is_empty() && diff.idle.is_empty() {
        Line::plain("changed no value")
    } else {
        outcome(&diff)
    };
    Ok(Tally { summary: transition.cause().gap(1).then(outcome).and(".", Role::Text), nodes })
}

/// `changed 9 values on 9 nodes`
pub fn outcome(diff: &Diff) -> Line {
    let values =
        format!("changed {} on {}", counted(diff.values(), "value"), counted(diff.touched, "node"));
    let moves = [("added", &diff.added), ("removed", &diff.removed)]
        .into_iter()
        .filter(|(_, nodes)| !nodes.is_empty());
    let moves = moves.map(|(verb, nodes)| format!("{verb} {}", counted(nodes.len(), "node")));
    let parts: Vec<_> = moves.chain((diff.touched > 0).then_some(values)).collect();
    match diff.idle.first() {
        _ if !parts.is_empty() => Line::plain(parts.join(", ")),
        Some(edit) if edit.winner != edit.at => Line::plain("changed nothing: ")
            .and(edit.winner.to_string(), Role::Source)
            .and(" still wins", Role::Text),
        _ if !diff.regroupings.is_empty() => Line::plain("changed groups, and no value"),
        _ => Line::plain("changed nothing"),
    }
}

impl Transition {
    /// `Saving group_vars/web.yml`
    pub fn cause(&self) -> Line {
        let paths = some_of(self.saved.iter().map(|path| path.to_string_lossy()), 1);
        if paths.is_empty() {
            Line::plain(if self.is_reload { "Reloading" } else { "That setting" })
        } else {
            Line::plain("Saving ").and(paths, Role::Source)
        }
    }

    pub fn question<'a>(
        &'a self,
        now: &'a Loaded,
        limit: Option<&'a str>,
        keys: &'a KeyFilter,
    ) -> Question<'a> {
        // A fleet can say what a file reaches, but not what a folder or the options do.
        let is_file = |path: &PathBuf| {
            path != Path::new(PROJECT_FILE)
                && [&*self.before, now].iter().all(|side| !side.project.files.is_dir(path))
        };
        let changed =
            (self.is_only_saved && self.saved.iter().all(is_file)).then_some(&*self.saved);
        let caches = Some(Sides { old: &self.before.memory, new: &now.memory });
        Question { old: self.before.fleet(), new: now.fleet(), changed, limit, keys, caches }
    }
}
