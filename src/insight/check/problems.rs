//! From what the rules found to what is shown: silenced, sorted, and one for each place and rule.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use indexmap::IndexMap;
use sha2::{Digest, Sha256};

use super::RuleChoice;
use super::silence::Silenced;
use crate::diagnostic::Diagnostic;
use crate::fleet::Cx;
use crate::fleet::check::{Checks, DUPLICATE_KEY, Finding, LOAD_ERROR, Rule, Severity};
use crate::format::write::text::{counted, some_of};
use crate::insight::redaction::Redactor;
use crate::open::Opened;
use crate::project::Snapshot;
use crate::value::{Origin, Source, Text};

const NODES_NAMED: usize = 3;

/// The result of `check`.
#[derive(Default)]
pub struct Report {
    /// By file, line and rule. A line may have several of one rule, for different keys.
    pub(super) all: Vec<Problem>,
    /// `None` if the project does not load.
    pub opened: Option<Opened>,
    /// Why some rules did not run.
    pub silence: Option<Diagnostic>,
}

/// A finding as it is shown: with the severity in force, and the names of its nodes.
#[derive(Clone, Debug)]
pub struct Problem {
    pub rule: &'static Rule,
    pub severity: Severity,
    pub at: Origin,
    /// The bytes of the file that it is about, where those are known.
    pub bytes: Option<std::ops::Range<usize>>,
    pub key: String,
    /// What is wrong, with the other place.
    pub what: String,
    pub fix: Option<String>,
    pub other: Option<Origin>,
    /// Sorted.
    pub nodes: Vec<Text>,
    /// How many problems before this one have the same rule, file and key.
    repeats: usize,
}

impl Report {
    /// `fleet` is `None` if the project does not load.
    pub(super) fn new(
        findings: Vec<Finding>,
        files: &Snapshot,
        fleet: Option<(&Opened, &dyn Checks)>,
        choice: &RuleChoice,
    ) -> Self {
        let (opened, checks) = fleet.unzip();
        let mut comments_by_file: HashMap<Source, Option<Silenced>> = HashMap::new();
        let mut all = Vec::new();
        for finding in united(without_echoes(findings)) {
            let Finding { rule, at, .. } = finding;
            if let Some(file) = finding.lacking
                && opened.is_some_and(|opened| opened.expects_absent(file))
            {
                continue;
            }
            let comments = comments_by_file
                .entry(at.source)
                .or_insert_with(|| comments_in_own_file(at.source, files, checks));
            let Some(comments) = comments else { continue };
            if comments.covers(rule.id, at.line) || choice.ignores(rule, &at.source.name()) {
                continue;
            }
            let Some(mut severity) = choice.severity(rule) else { continue };
            if let Some(lower) = finding.lowered_to.filter(|_| severity == rule.severity) {
                severity = lower;
            }
            all.push(Problem::new(finding, severity, opened));
        }
        all.sort_by_cached_key(|problem| {
            (problem.at.sort_key(), problem.rule.id, problem.key.clone())
        });
        count_repeats(&mut all);
        Self { all, opened: opened.cloned(), silence: None }
    }

    /// Notes why some rules did not run, which is also a gap in `cx`.
    pub(super) fn with_silence(self, silence: Option<Diagnostic>, cx: &mut Cx) -> Self {
        cx.gaps.extend(silence.clone());
        Self { silence, ..self }
    }

    /// Takes the credentials out of every message.
    pub(super) fn redact(&mut self, redactor: &Redactor) {
        for problem in &mut self.all {
            problem.what = redactor.text(&problem.what);
            problem.fix = problem.fix.as_deref().map(|fix| redactor.text(fix));
        }
    }

    /// One problem for each place and rule, sorted by file, line and rule.
    pub fn problems(&self) -> Vec<&Problem> {
        let mut problems: Vec<_> = self.all.iter().collect();
        problems.dedup_by_key(|problem| (problem.at, problem.rule.id));
        problems
    }

    /// Drops what an earlier report has too, wherever its lines have moved.
    pub fn keep_new(&mut self, earlier: &Self) {
        let known: HashSet<_> = earlier.all.iter().map(|problem| problem.fingerprint("")).collect();
        self.all.retain(|problem| !known.contains(&problem.fingerprint("")));
    }

    /// Whether an error stands at the place of this gap, which then need not be told twice.
    pub(super) fn has_error_at(&self, gap: &Diagnostic) -> bool {
        let at = gap.origin.map(|at| Origin { line: at.line.max(1), ..at });
        self.all.iter().any(|problem| Some(problem.at) == at && problem.severity == Severity::Error)
    }
}

impl Problem {
    fn new(finding: Finding, severity: Severity, opened: Option<&Opened>) -> Self {
        let Finding { rule, at, bytes, key, problem: what, fix, other, nodes, .. } = finding;
        let mut nodes: Vec<Text> = nodes
            .iter()
            .filter_map(|node| Some(opened?.fleet.nodes().name(*node).clone()))
            .collect();
        nodes.sort_unstable();
        Self { rule, severity, at, bytes, key, what, fix, other, nodes, repeats: 0 }
    }

    /// One line that says what is wrong, on which nodes, and how to mend it.
    pub fn message(&self) -> String {
        let mut message = self.what.clone();
        if !self.nodes.is_empty() {
            message += &format!(
                " ({}: {})",
                counted(self.nodes.len(), "node"),
                some_of(self.nodes.iter(), NODES_NAMED)
            );
        }
        if let Some(fix) = &self.fix {
            message += &format!("; {fix}");
        }
        message
    }

    /// An id that stays the same for as long as the rule, the file and the key are. `top` leads
    /// from the top of the repository to the project, and tells two projects of one repository
    /// apart.
    pub fn fingerprint(&self, top: &str) -> String {
        let identity =
            format!("{}\0{top}{}\0{}\0{}", self.rule.id, self.at.source, self.key, self.repeats);
        hex::encode(&Sha256::digest(identity)[..16])
    }
}

/// What a file's comments silence. `None` if the file is not the project's own, so that nothing in
/// it is reported.
fn comments_in_own_file(
    file: Source,
    files: &Snapshot,
    checks: Option<&dyn Checks>,
) -> Option<Silenced> {
    let name = file.name();
    let path = Path::new(name.as_str());
    if !file.is_file() || path.is_absolute() || checks.is_some_and(|it| it.is_installed(path)) {
        return None;
    }
    Some(match files.read(path) {
        Ok(contents) => Silenced::in_text(&String::from_utf8_lossy(&contents.bytes)),
        Err(_) => Silenced::default(),
    })
}

fn count_repeats(sorted: &mut [Problem]) {
    let mut seen: HashMap<_, usize> = HashMap::new();
    for problem in sorted {
        let count =
            seen.entry((problem.rule.id, problem.at.source, problem.key.clone())).or_default();
        problem.repeats = *count;
        *count += 1;
    }
}

/// Drops the findings that only follow from another. A fault that a rule of its own names is no
/// `load-error` besides, and a repeated key is no override of itself.
fn without_echoes(mut findings: Vec<Finding>) -> Vec<Finding> {
    let is_load_error = |finding: &Finding| finding.rule.id == LOAD_ERROR.id;
    let is_duplicate = |finding: &Finding| finding.rule.id == DUPLICATE_KEY.id;
    let named_errors: HashSet<Origin> = findings
        .iter()
        .filter(|finding| finding.rule.severity == Severity::Error && !is_load_error(finding))
        .filter(|finding| finding.lowered_to != Some(Severity::Warning))
        .map(|finding| finding.at)
        .collect();
    let duplicates: HashSet<_> =
        findings.iter().filter(|finding| is_duplicate(finding)).filter_map(both_lines).collect();
    findings.retain(|finding| {
        let is_echo = if finding.other.is_some_and(|other| other.source == finding.at.source) {
            !is_duplicate(finding) && both_lines(finding).is_some_and(|it| duplicates.contains(&it))
        } else {
            is_load_error(finding) && named_errors.contains(&finding.at)
        };
        !is_echo
    });
    findings
}

/// The file of a finding that has two places, and their lines with the earlier first.
fn both_lines(finding: &Finding) -> Option<(Source, u32, u32)> {
    let Origin { source, line } = finding.at;
    let other_line = finding.other?.line;
    Some((source, line.min(other_line), line.max(other_line)))
}

/// One finding for each place, rule and key, with all its nodes.
fn united(findings: Vec<Finding>) -> Vec<Finding> {
    let mut united: IndexMap<_, Finding> = IndexMap::new();
    for mut finding in findings {
        let nodes = std::mem::take(&mut finding.nodes);
        let identity = (finding.at, finding.rule.id, finding.key.clone());
        united.entry(identity).or_insert(finding).nodes.extend(nodes);
    }
    for finding in united.values_mut() {
        finding.nodes.sort_unstable();
        finding.nodes.dedup();
    }
    united.into_values().collect()
}
