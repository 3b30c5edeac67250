//! What a save changed across the fleet, for the status line and the marks in Nodes.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::load::LoadedProject;
use crate::diagnostic::Result;
use crate::fleet::Cx;
use crate::fleet::catalog::Catalogs;
use crate::format::write::text::{counted, some_of};
use crate::insight::diff::{Diff, Question, Sides};
use crate::insight::leaves::KeyFilter;
use crate::open::PROJECT_FILE;
use crate::tui::look::{Line, Role};
use crate::value::{KeyPath, Text};

/// How the opening that is shown came from the one before it.
#[derive(Clone)]
pub struct Transition {
    pub before: Arc<LoadedProject>,
    /// The paths that changed. With none, it was a what-if or a reload.
    pub saved: Arc<[PathBuf]>,
    /// Nothing else differs: no setting, and no answer of a program or a server.
    pub is_only_saved: bool,
    /// The project was read again, as opposed to a setting being tried.
    pub is_reload: bool,
}

pub struct ChangeCount {
    /// The sentence for the status line.
    pub summary: Line,
    /// For each node that changed, its first changed key; none for a node that is new.
    pub nodes: HashMap<Text, Option<KeyPath>>,
}

pub fn count_changes(
    transition: &Transition,
    now: &LoadedProject,
    cx: &mut Cx,
) -> Result<ChangeCount> {
    let keys = KeyFilter::default();
    let question = transition.question(now, None, &keys);
    let mut diff = Diff::ask(question, cx)?;
    if diff.is_empty() {
        // This finds the edits that another file overrides, which say why nothing changed.
        diff = diff.described(question, cx)?;
    }
    let mut nodes: HashMap<_, _> = diff.added.iter().map(|node| (node.clone(), None)).collect();
    for change in &diff.changes {
        for on_node in &change.nodes {
            nodes
                .entry(on_node.node.clone())
                .or_insert_with(|| Some(change.difference.path.clone()));
        }
    }
    // An edit to code may change resources, which are not compared here.
    let has_code = now.fleet().catalogs().is_some_and(Catalogs::has_code);
    let outcome = if has_code && diff.is_empty() && diff.idle.is_empty() {
        Line::plain("changed no value")
    } else {
        outcome(&diff)
    };
    Ok(ChangeCount { summary: transition.cause().gap(1).then(outcome).and(".", Role::Text), nodes })
}

/// What the diff amounts to: `changed 9 values on 9 nodes`.
pub fn outcome(diff: &Diff) -> Line {
    let mut parts = Vec::new();
    for (verb, nodes) in [("added", &diff.added), ("removed", &diff.removed)] {
        if !nodes.is_empty() {
            parts.push(format!("{verb} {}", counted(nodes.len(), "node")));
        }
    }
    if diff.touched > 0 {
        parts.push(format!(
            "changed {} on {}",
            counted(diff.values(), "value"),
            counted(diff.touched, "node")
        ));
    }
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
    /// The start of that sentence: `Saving group_vars/web.yml`.
    pub fn cause(&self) -> Line {
        let paths = some_of(self.saved.iter().map(|path| path.to_string_lossy()), 1);
        if paths.is_empty() {
            Line::plain(if self.is_reload { "Reloading" } else { "That setting" })
        } else {
            Line::plain("Saving ").and(paths, Role::Source)
        }
    }

    /// The question of what differs between the opening before and `now`.
    pub fn question<'a>(
        &'a self,
        now: &'a LoadedProject,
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
        let caches = Some(Sides { old: &self.before.data_cache, new: &now.data_cache });
        Question { old: self.before.fleet(), new: now.fleet(), changed, limit, keys, caches }
    }
}
