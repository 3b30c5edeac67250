//! The files that the modules `template` and `copy` write on a host.
//!
//! `plan.rs` lists what the tasks of one run do to which paths, and renders no text. `outcome.rs`
//! finds the task that has the last word on a path, and renders only that one's text. Here the runs
//! of several playbooks are put together.

mod arguments;
mod delegation;
mod destination;
mod outcome;
mod plan;
mod text;

use std::sync::OnceLock;

use super::walk::{Run, Runs};
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::steps::{FileQuestion, NodeFile};
use crate::fleet::{Cx, NodeId};
use crate::format::write::text::some_of;
use crate::value::Text;
use delegation::Delegations;
use outcome::RunOnHost;
pub use text::template_failure;

/// Answers which files a host gets, and keeps what that takes for all hosts.
#[derive(Default)]
pub struct Writes {
    /// One for each run.
    delegations: OnceLock<Vec<Delegations>>,
}

impl Writes {
    /// Lists the hosts that plays run on, and those that their tasks delegate files to.
    pub fn receivers(&self, runs: &Runs) -> Result<Vec<NodeId>> {
        let mut nodes = Vec::new();
        for (run, delegations) in self.each_run(runs) {
            nodes.extend(delegations.delegates(run)?);
            nodes.extend(run.hosts()?);
        }
        Ok(nodes)
    }

    fn each_run<'a>(&'a self, runs: &'a Runs) -> impl Iterator<Item = (&'a Run, &'a Delegations)> {
        let survey = || runs.all().iter().map(Delegations::of).collect();
        runs.all().iter().zip(self.delegations.get_or_init(survey))
    }

    /// Returns the host's files, sorted by path.
    pub fn files(
        &self,
        runs: &Runs,
        node: NodeId,
        question: FileQuestion,
        cx: &mut Cx,
    ) -> Result<Vec<NodeFile>> {
        let mut missed = Cx::default();
        runs.report(&mut missed);
        let mut files = Vec::new();
        for (run, delegations) in self.each_run(runs) {
            let Some(on_host) = RunOnHost::new(run, delegations, node, &mut missed)? else {
                continue;
            };
            files.extend(
                on_host.files(question, &mut missed)?.into_iter().map(|it| (run.name(), it)),
            );
        }
        // Where another task fails has no bearing on one file.
        if question.path.is_some() && !files.is_empty() {
            missed.gaps.retain(|gap| !gap.is_failure());
        }
        cx.absorb(&missed);
        files.sort_by(|(_, a), (_, b)| a.path.cmp(&b.path));
        if runs.all().len() == 1 {
            return Ok(files.into_iter().map(|(_, file)| file).collect());
        }
        Ok(files.chunk_by(|(_, a), (_, b)| a.path == b.path).map(agreed).collect())
    }
}

/// Makes one file of what the runs of these playbooks write to one path.
fn agreed(versions: &[(&Text, NodeFile)]) -> NodeFile {
    let files = || versions.iter().map(|(_, file)| file);
    let mut file = files().min_by_key(|it| it.doubt.is_some()).unwrap_or(&versions[0].1).clone();
    for other in files() {
        file.restarts.extend(other.restarts.iter().cloned());
        for editor in &other.editors {
            if !file.editors.contains(editor) {
                file.editors.push(editor.clone());
            }
        }
    }
    file.restarts.sort();
    file.restarts.dedup();
    if files().all(|other| outcome::is_same_text(&file.content, &other.content)) {
        return file;
    }
    // A run whose text is not known may or may not agree with the others.
    let mut known = files().filter(|it| it.doubt.is_none() && outcome::is_known(&it.content));
    let first = known.next();
    let do_differ =
        first.is_some_and(|a| known.any(|b| !outcome::is_same_text(&a.content, &b.content)));
    let names = some_of(versions.iter().map(|(name, _)| name), 8);
    let help = "--playbook chooses one, and so does `playbooks` under [options]";
    if do_differ {
        let message = format!("the playbooks {names} disagree about {}", file.path);
        file.content = Err(Diagnostic::new(message).with_help(help));
    } else if file.doubt.is_none() && outcome::is_known(&file.content) {
        let message =
            format!("the playbooks {names} write it, and not all of their texts are known");
        file.doubt = Some(Diagnostic::new(message).with_help(help).cannot_know());
    }
    file
}
