//! `check --patch`: a patch that removes the redundant overrides, once it is proved to change no
//! node's data.

mod removal;
mod unified;

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use indexmap::IndexMap;
use removal::Lines;

use super::rules::REDUNDANT_OVERRIDE;
use super::{Problem, Report, edited};
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::Cx;
use crate::insight::each::for_each;
use crate::open::Project;
use crate::value::{KeyPath, Map, Source, Text};

/// Each proof resolves the whole fleet. What is not proved by then stays in place.
const MAX_PROOFS: usize = 64;

pub const RULE: &str = REDUNDANT_OVERRIDE.id;

pub struct Patch {
    /// A unified diff; empty if there is nothing to remove.
    pub text: String,
    pub removed: usize,
    pub nodes_compared: usize,
    /// Why each of the other redundant overrides stays.
    pub left: Vec<Diagnostic>,
}

/// What must stay as it is, for each node of the fleet and of its companions.
type Outcome = Vec<(Text, Arc<Map>)>;

struct Prover<'a> {
    project: &'a Project,
    before: Outcome,
    gaps: usize,
    proved: Vec<&'a Problem>,
    proofs: usize,
    left: Vec<Diagnostic>,
}

impl Patch {
    pub fn of(project: &Project, report: &Report, cx: &mut Cx) -> Result<Self> {
        let unproved = |error: Diagnostic| {
            error.with_help("a patch can be proved only for a project that loads")
        };
        let (before, gaps) = outcome(project, cx).map_err(unproved)?;
        let mut prover =
            Prover { project, before, gaps, proved: Vec::new(), proofs: 0, left: Vec::new() };
        let linked = linked_files(project);
        let mut removable = Vec::new();
        let redundant: Vec<&Problem> =
            report.all.iter().filter(|problem| problem.rule.id == RULE).collect();
        for of_file in redundant.chunk_by(|one, next| one.at.source == next.at.source) {
            let file = of_file[0].at.source;
            let are_removed = prover
                .lines(file, of_file)
                .map_or_else(|| vec![false; of_file.len()], |(_, are)| are);
            for (problem, is_removed) in of_file.iter().zip(are_removed) {
                if linked.contains(&file) {
                    prover.leave(problem, "a link gives this file a second name");
                } else if !is_removed {
                    prover.leave(problem, "it is not written in a way that can be removed safely");
                } else {
                    removable.push(*problem);
                }
            }
        }
        prover.prove(&removable, cx);
        let mut proved = std::mem::take(&mut prover.proved);
        proved.sort_by_cached_key(|problem| problem.at.sort_key());
        let files = prover.edits(&proved).unwrap_or_default();
        let text = files.iter().map(|(file, lines)| unified::diff(&file.name(), lines)).collect();
        Ok(Self {
            text,
            removed: proved.len(),
            nodes_compared: prover.before.len(),
            left: prover.left,
        })
    }
}

impl<'a> Prover<'a> {
    /// Adds all of `more` to what is proved, or else as many as can be found by halving.
    fn prove(&mut self, more: &[&'a Problem], cx: &mut Cx) {
        if more.is_empty() {
            return;
        }
        if self.proofs == MAX_PROOFS {
            return more
                .iter()
                .for_each(|problem| self.leave(problem, "apply this patch, and ask for another"));
        }
        self.proofs += 1;
        let all = [&self.proved, more].concat();
        if self.changes_nothing(&all, cx) {
            self.proved = all;
        } else if let [only] = more {
            self.leave(only, "without it, some node's data would change");
        } else {
            let (first, second) = more.split_at(more.len() / 2);
            self.prove(first, cx);
            self.prove(second, cx);
        }
    }

    fn changes_nothing(&self, removals: &[&Problem], cx: &mut Cx) -> bool {
        let Some(files) = self.edits(removals) else { return false };
        let contents = files
            .iter()
            .map(|(file, lines)| (file.name().as_str().into(), lines.after().into_bytes().into()));
        let after = outcome(&edited(self.project, contents.collect()), cx);
        after.is_ok_and(|(after, gaps)| gaps <= self.gaps && after == self.before)
    }

    fn edits(&self, removals: &[&Problem]) -> Option<Vec<(Source, Lines)>> {
        let mut by_file: IndexMap<Source, Vec<&Problem>> = IndexMap::new();
        removals
            .iter()
            .for_each(|problem| by_file.entry(problem.at.source).or_default().push(problem));
        by_file
            .into_iter()
            .map(|(file, removals)| Some((file, self.lines(file, &removals)?.0)))
            .collect()
    }

    fn lines(&self, file: Source, removals: &[&Problem]) -> Option<(Lines, Vec<bool>)> {
        let text = self.project.files.read_text(file.name().as_str()).ok()?;
        let keys: Vec<_> = removals
            .iter()
            .map(|problem| (problem.at.line, KeyPath::parse(&problem.key)))
            .collect();
        Some(Lines::without(&text, &keys))
    }

    fn leave(&mut self, problem: &Problem, why: &str) {
        self.left.push(Diagnostic::at(
            problem.at,
            format!("{} is not in the patch: {why}", problem.key),
        ));
    }
}

/// The data of every node, and the count of gaps on the way.
fn outcome(project: &Project, outer: &Cx) -> Result<(Outcome, usize)> {
    let mut cx = Cx::default();
    cx.progress = outer.progress.clone();
    let opened = project.open(&mut cx)?;
    let checks = super::checks_of(&opened)?;
    let mut outcome = Vec::new();
    for fleet in [opened.fleet.clone()].into_iter().chain(checks.companions()) {
        let nodes = fleet.select(None, &mut cx).map_err(|error| error.in_pattern(""))?.nodes;
        for_each(
            &nodes,
            &mut cx,
            |node, cx| fleet.resolve(*node, cx),
            |node, data| {
                outcome.push((fleet.nodes().name(*node).clone(), data));
                Ok::<_, Diagnostic>(())
            },
        )?;
    }
    Ok((outcome, cx.gaps.len()))
}

/// The files that are links or that links lead to. An edit to one name would change the other too,
/// which the proof would not see.
fn linked_files(project: &Project) -> HashSet<Source> {
    let files = &project.files;
    let real =
        |path: &PathBuf| files.absolute(path).canonicalize().ok().map(|real| files.relative(real));
    let pairs = files.files_read().into_iter().map(|path| (real(&path).unwrap_or_default(), path));
    pairs
        .filter(|(real, path)| real != path)
        .flat_map(|(real, path)| [files.source(real), files.source(path)])
        .collect()
}
