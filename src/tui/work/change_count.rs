//! What a save changed across the fleet, for the status line and the marks in Nodes.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::load::LoadedProject;
use crate::diagnostic::Result;
use crate::fleet::catalog::Catalogs;
use crate::fleet::steps::Steps;
use crate::fleet::{Cx, Fleet};
use crate::format::write::text::{counted, some_of};
use crate::insight::diff::{Diff, FileDiff, Grouping, Question, Sides};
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
    /// For each node that changed, its first changed key, if it has one.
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
    let files = changed_files(question, cx)?;
    let mut nodes: HashMap<_, _> = diff.added.iter().map(|node| (node.clone(), None)).collect();
    for change in &diff.changes {
        for on_node in &change.nodes {
            nodes
                .entry(on_node.node.clone())
                .or_insert_with(|| Some(change.difference.path.clone()));
        }
    }
    for node in files.changes.iter().flat_map(|change| &change.nodes) {
        nodes.entry(node.clone()).or_default();
    }
    // An edit to code may change steps that write no file, and those are not compared here.
    let has_code = now.steps().is_some() || now.fleet().catalogs().is_some_and(Catalogs::has_code);
    let is_quiet = diff.is_empty() && diff.idle.is_empty() && files.changes.is_empty();
    let outcome = match files.uncompared.len() {
        _ if !has_code || !is_quiet => outcome(&diff, &files),
        0 => Line::plain("changed no value and no file"),
        count => {
            Line::plain(format!("changed no value; {} cannot be compared", counted(count, "file")))
        }
    };
    Ok(ChangeCount { summary: transition.cause().gap(1).then(outcome).and(".", Role::Text), nodes })
}

/// The files that change, if either side has code that writes any.
pub fn changed_files(question: Question, cx: &mut Cx) -> Result<FileDiff> {
    let has_code = |fleet: &dyn Fleet| fleet.steps().is_some_and(Steps::has_code);
    if !has_code(question.old) && !has_code(question.new) {
        return Ok(FileDiff::default());
    }
    FileDiff::ask(question, Grouping::SameLines, cx)
}

/// What the diffs amount to: `changed 9 values and 1 file on 9 nodes, and would trigger reload nginx`.
pub fn outcome(diff: &Diff, files: &FileDiff) -> Line {
    let mut parts = Vec::new();
    for (verb, nodes) in [("added", &diff.added), ("removed", &diff.removed)] {
        if !nodes.is_empty() {
            parts.push(format!("{verb} {}", counted(nodes.len(), "node")));
        }
    }
    let values = counted(diff.values(), "value");
    let paths = counted(files.by_path().count(), "file");
    let with_values = counted(diff.touched, "node");
    let with_files = counted(files.touched, "node");
    match (diff.touched, files.touched) {
        (0, 0) => {}
        (_, 0) => parts.push(format!("changed {values} on {with_values}")),
        (0, _) => parts.push(format!("changed {paths} on {with_files}")),
        (a, b) if a == b => parts.push(format!("changed {values} and {paths} on {with_files}")),
        _ => parts
            .push(format!("changed {values} on {with_values} and {paths} on {}", files.touched)),
    }
    let restarts = files.restarts();
    if !restarts.is_empty() {
        parts.push(format!("and would trigger {}", some_of(restarts.iter(), 1)));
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
