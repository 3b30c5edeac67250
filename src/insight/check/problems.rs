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

#[derive(Default)]
pub struct Report {
    /// By file, line and rule. A line may have several of one rule, for different keys.
    pub(super) all: Vec<Problem>,
    /// `None` if the project does not load.
    pub opened: Option<Opened>,
    /// Why some rules did not run.
    pub silence: Option<Diagnostic>,
}

#[derive(Clone, Debug)]
pub struct Problem {
    pub rule: &'static Rule,
    pub severity: Severity,
    pub at: Origin,
    pub key: String,
    /// What is wrong, with the other place.
    pub what: String,
    pub fix: Option<String>,
    pub other: Option<Origin>,
    /// Sorted.
    pub nodes: Vec<Text>,
    /// How many before it have the same rule, file and key.
    repeats: usize,
}

impl Report {
    pub(super) fn new(
        findings: Vec<Finding>,
        files: &Snapshot,
        fleet: Option<(&Opened, &dyn Checks)>,
        choice: &RuleChoice,
    ) -> Self {
        let mut silenced: HashMap<Source, Option<Silenced>> = HashMap::new();
        let of_own_file = |file: Source| {
            let name = file.name();
            let path = Path::new(name.as_str());
            let is_own = file.is_file()
                && path.is_relative()
                && !fleet.is_some_and(|fleet| fleet.1.is_installed(path));
            let read = || {
                files
                    .read(path)
                    .map(|contents| Silenced::in_text(&String::from_utf8_lossy(&contents.bytes)))
            };
            is_own.then(|| read().unwrap_or_default())
        };
        let mut all = Vec::new();
        let is_expected = |finding: &Finding| {
            finding
                .lacking
                .zip(fleet)
                .is_some_and(|(file, fleet)| fleet.0.expects(&Diagnostic::new("").lacking(file)))
        };
        for finding in united(findings).into_iter().filter(|finding| !is_expected(finding)) {
            let Finding { rule, at, .. } = finding;
            let comments = silenced.entry(at.source).or_insert_with(|| of_own_file(at.source));
            let is_heard =
                comments.as_ref().is_some_and(|comments| !comments.covers(rule.id, at.line));
            if let Some(severity) = choice
                .severity(rule)
                .filter(|_| is_heard && !choice.ignores(rule, &at.source.name()))
            {
                let severity = if finding.is_minor && severity == rule.severity {
                    Severity::Note
                } else {
                    severity
                };
                all.push(Problem::new(finding, severity, fleet.map(|fleet| fleet.0)));
            }
        }
        all.sort_by_cached_key(|problem| {
            (problem.at.sort_key(), problem.rule.id, problem.key.clone())
        });
        let mut seen: HashMap<_, usize> = HashMap::new();
        for problem in &mut all {
            let count =
                seen.entry((problem.rule.id, problem.at.source, problem.key.clone())).or_default();
            problem.repeats = std::mem::replace(count, *count + 1);
        }
        Self { all, opened: fleet.map(|fleet| fleet.0.clone()), silence: None }
    }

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

    /// By file, line and rule.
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
    pub(super) fn tells_of(&self, gap: &Diagnostic) -> bool {
        let at = gap.origin.map(|at| Origin { line: at.line.max(1), ..at });
        self.all.iter().any(|problem| Some(problem.at) == at && problem.severity == Severity::Error)
    }
}

impl Problem {
    fn new(finding: Finding, severity: Severity, opened: Option<&Opened>) -> Self {
        let Finding { rule, at, key, problem: what, fix, other, nodes, .. } = finding;
        let mut nodes: Vec<Text> = nodes
            .iter()
            .filter_map(|node| Some(opened?.fleet.nodes().name(*node).clone()))
            .collect();
        nodes.sort_unstable();
        Self { rule, severity, at, key, what, fix, other, nodes, repeats: 0 }
    }

    /// What is wrong, the nodes and the fix.
    pub fn message(&self) -> String {
        let mut message = self.what.clone();
        if !self.nodes.is_empty() {
            message += &format!(
                " ({}: {})",
                counted(self.nodes.len(), "node"),
                some_of(self.nodes.iter(), NODES_NAMED)
            );
        }
        message.extend(self.fix.iter().flat_map(|fix| ["; ", fix]));
        message
    }

    /// The same for as long as the rule, the file and the key are. `top` leads from the top of the
    /// repository to the project, and tells two projects of one repository apart.
    pub fn fingerprint(&self, top: &str) -> String {
        let identity =
            format!("{}\0{top}{}\0{}\0{}", self.rule.id, self.at.source, self.key, self.repeats);
        hex::encode(&Sha256::digest(identity)[..16])
    }
}

/// One for each place, rule and key, with all its nodes. A fault that a rule of its own names is
/// no `load-error` besides, and a repeated key no override of itself.
fn united(findings: Vec<Finding>) -> Vec<Finding> {
    let is_general = |finding: &Finding| finding.rule.id == LOAD_ERROR.id;
    let named = findings
        .iter()
        .filter(|finding| finding.rule.severity == Severity::Error && !is_general(finding));
    let named: HashSet<Origin> = named.map(|finding| finding.at).collect();
    let pair = |finding: &Finding| {
        Some((
            finding.at.source,
            finding.at.line.min(finding.other?.line),
            finding.at.line.max(finding.other?.line),
        ))
    };
    let is_repeat = |finding: &&Finding| finding.rule.id == DUPLICATE_KEY.id;
    let repeats: HashSet<_> = findings.iter().filter(is_repeat).filter_map(pair).collect();
    let is_told =
        |finding: &Finding| match finding.other.filter(|other| other.source == finding.at.source) {
            Some(_) => {
                !is_repeat(&finding) && pair(finding).is_some_and(|pair| repeats.contains(&pair))
            }
            None => is_general(finding) && named.contains(&finding.at),
        };
    let mut united: IndexMap<_, Finding> = IndexMap::new();
    for mut finding in findings.into_iter().filter(|finding| !is_told(finding)) {
        let nodes = std::mem::take(&mut finding.nodes);
        united
            .entry((finding.at, finding.rule.id, finding.key.clone()))
            .or_insert(finding)
            .nodes
            .extend(nodes);
    }
    for finding in united.values_mut() {
        finding.nodes.sort_unstable();
        finding.nodes.dedup();
    }
    united.into_values().collect()
}
