//! `check --patch`: a patch that removes the redundant overrides, once it is proved to change no
//! node's data.

use std::collections::HashSet;
use std::sync::Arc;

use indexmap::IndexMap;

use super::rules::REDUNDANT_OVERRIDE;
use super::{Problem, Report, checks_of, with_edited_files};
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::Cx;
use crate::fleet::check::skeleton::without_jinja;
use crate::insight::each::for_each;
use crate::open::Project;
use crate::project::Snapshot;
use crate::source::removal::{Removal, WrittenKey, remove_keys};
use crate::source::{self, EditedText};
use crate::value::{KeyPath, Map, Source, Text};

/// Each proof resolves the whole fleet. What is not proved by then stays in place.
const MAX_PROOFS: usize = 64;

/// The rule whose findings a patch removes.
pub const RULE: &str = REDUNDANT_OVERRIDE.id;

pub struct Patch {
    /// A unified diff; empty if there is nothing to remove.
    pub text: String,
    pub removed: usize,
    pub nodes_compared: usize,
    /// Why each of the other redundant overrides stays.
    pub left: Vec<Diagnostic>,
}

impl Patch {
    pub fn of(project: &Project, report: &Report, cx: &mut Cx) -> Result<Self> {
        let before = FleetData::of(project, cx).map_err(|error| {
            error.with_help("a patch can be proved only for a project that loads")
        })?;
        let mut prover =
            Prover { project, before, proved: Vec::new(), proofs: 0, left: Vec::new() };
        let removable = prover.removable_overrides(report);
        prover.prove(&removable, cx);

        let Prover { before, mut proved, left, .. } = prover;
        proved.sort_by_cached_key(|problem| problem.at.sort_key());
        let files = files_without(&project.files, &proved).unwrap_or_default();
        let diffs = files.iter().map(|(file, text)| source::patch::unified(&file.name(), text));
        Ok(Self {
            text: diffs.collect(),
            removed: proved.len(),
            nodes_compared: before.nodes.len(),
            left,
        })
    }
}

/// The edits that remove one redundant override from its file, if that is proved to change no
/// node's data.
pub fn removal_of(project: &Project, problem: &Problem, cx: &mut Cx) -> Result<Option<EditedText>> {
    let report = Report { all: vec![problem.clone()], ..Report::default() };
    let before = FleetData::of(project, cx)?;
    let mut prover = Prover { project, before, proved: Vec::new(), proofs: 0, left: Vec::new() };
    let removable = prover.removable_overrides(&report);
    prover.prove(&removable, cx);
    Ok(files_without(&project.files, &prover.proved).and_then(|mut files| Some(files.pop()?.1)))
}

/// What a patch must leave as it is.
struct FleetData {
    /// The name and data of each node of the fleet, and of its companions.
    nodes: Vec<(Text, Arc<Map>)>,
    /// How many gaps resolving them met.
    gaps: usize,
}

impl FleetData {
    fn of(project: &Project, outer: &Cx) -> Result<Self> {
        let mut cx = outer.sibling();
        let opened = project.open(&mut cx)?;
        let checks = checks_of(&opened)?;
        let mut nodes = Vec::new();
        for fleet in [opened.fleet.clone()].into_iter().chain(checks.companions()) {
            let all = fleet.select(None, &mut cx).map_err(|error| error.in_pattern(""))?.nodes;
            for_each(
                &all,
                &mut cx,
                |node, cx| fleet.resolve(*node, cx),
                |node, data| {
                    nodes.push((fleet.nodes().name(*node).clone(), data));
                    Ok::<_, Diagnostic>(())
                },
            )?;
        }
        Ok(Self { nodes, gaps: cx.gaps.len() })
    }
}

/// Finds the overrides that can go together, by resolving the fleet without them.
struct Prover<'a> {
    project: &'a Project,
    before: FleetData,
    /// Removing all of these changes no node's data.
    proved: Vec<&'a Problem>,
    /// How many proofs were tried so far.
    proofs: usize,
    left: Vec<Diagnostic>,
}

impl<'a> Prover<'a> {
    /// The redundant overrides whose text can be removed. The others are left in place.
    fn removable_overrides(&mut self, report: &'a Report) -> Vec<&'a Problem> {
        let linked = linked_files(&self.project.files);
        let redundant: Vec<&Problem> =
            report.all.iter().filter(|problem| problem.rule.id == RULE).collect();
        let mut removable = Vec::new();
        for of_file in redundant.chunk_by(|one, next| one.at.source == next.at.source) {
            let file = of_file[0].at.source;
            let removal = file_without(&self.project.files, file, of_file);
            for (index, problem) in of_file.iter().enumerate() {
                if linked.contains(&file) {
                    self.leave(problem, "a link gives this file a second name");
                } else if removal.as_ref().is_some_and(|removal| removal.are_removed[index]) {
                    removable.push(*problem);
                } else {
                    self.leave(problem, "it is not written in a way that can be removed safely");
                }
            }
        }
        removable
    }

    /// Adds all of `more` to what is proved, or else as many as can be found by halving.
    fn prove(&mut self, more: &[&'a Problem], cx: &mut Cx) {
        if more.is_empty() {
            return;
        }
        if self.proofs == MAX_PROOFS {
            for problem in more {
                self.leave(problem, "apply this patch, and ask for another");
            }
            return;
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
        let Some(files) = files_without(&self.project.files, removals) else { return false };
        let contents = files
            .iter()
            .map(|(file, text)| (file.name().as_str().into(), text.result().into_bytes().into()));
        let after = FleetData::of(&with_edited_files(self.project, contents.collect()), cx);
        after.is_ok_and(|after| after.gaps <= self.before.gaps && after.nodes == self.before.nodes)
    }

    fn leave(&mut self, problem: &Problem, why: &str) {
        let message = format!("{} is not in the patch: {why}", problem.key);
        self.left.push(Diagnostic::at(problem.at, message));
    }
}

/// Each file that has some of the overrides, without them. `None` if a file cannot be read.
fn files_without(files: &Snapshot, overrides: &[&Problem]) -> Option<Vec<(Source, EditedText)>> {
    let mut by_file: IndexMap<Source, Vec<&Problem>> = IndexMap::new();
    for problem in overrides {
        by_file.entry(problem.at.source).or_default().push(problem);
    }
    by_file
        .into_iter()
        .map(|(file, overrides)| Some((file, file_without(files, file, &overrides)?.text)))
        .collect()
}

fn file_without(files: &Snapshot, file: Source, overrides: &[&Problem]) -> Option<Removal> {
    let text = files.read_text(file.name().as_str()).ok()?;
    let keys: Vec<WrittenKey> = overrides
        .iter()
        .map(|problem| WrittenKey { line: problem.at.line, path: KeyPath::parse(&problem.key) })
        .collect();
    let is_template = text.contains("{%") || text.contains("{#");
    let parsable = if is_template { without_jinja(&text).into() } else { text.clone() };
    Some(remove_keys(&text, &parsable, &keys))
}

/// The files that are links or that links lead to. An edit to one name would change the other too,
/// which the proof would not see.
fn linked_files(files: &Snapshot) -> HashSet<Source> {
    let mut linked = HashSet::new();
    for path in files.files_read() {
        let real = files.absolute(&path).canonicalize();
        let real = real.map(|real| files.relative(real)).unwrap_or_default();
        if real != path {
            linked.extend([files.source(real), files.source(path)]);
        }
    }
    linked
}
