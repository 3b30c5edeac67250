//! The rules of `check`, run in the background for the Problems view and the count in the header.

use std::collections::HashSet;

use super::load::LoadedProject;
use crate::diagnostic::Diagnostic;
use crate::fleet::Cx;
use crate::fleet::check::Severity;
use crate::insight::check::{self, Problem, RuleChoice};
use crate::value::Origin;

#[derive(Default)]
pub struct Findings {
    /// The revision of the opening that was checked; 0 before the first.
    pub revision: u64,
    /// The findings, errors first.
    pub problems: Vec<Problem>,
    /// Why some rules, or all, did not run.
    pub skipped: Vec<Diagnostic>,
    /// How many findings are worse than a note.
    pub serious: usize,
    /// The places of the errors.
    errors: HashSet<Origin>,
}

pub fn check(loaded: &LoadedProject, cx: &mut Cx) -> Findings {
    let mut findings = Findings { revision: loaded.revision, ..Findings::default() };
    if !loaded.may_resolve_all() {
        return findings;
    }
    match check::run(&loaded.project, Some(loaded.opened.clone()), &RuleChoice::default(), cx) {
        Ok(report) => {
            findings.problems = report.problems().into_iter().cloned().collect();
            findings.skipped = Vec::from_iter(report.silence);
        }
        Err(fault) => findings.skipped = vec![fault],
    }
    findings.problems.sort_by_key(|problem| std::cmp::Reverse(problem.severity));
    findings.serious =
        findings.problems.partition_point(|problem| problem.severity > Severity::Note);
    let errors = findings.problems.iter().take_while(|problem| problem.severity == Severity::Error);
    findings.errors = errors.map(|problem| problem.at).collect();
    findings
}

impl Findings {
    /// Whether an error stands at the place of this fault, which then need not be listed twice.
    pub fn covers(&self, fault: &Diagnostic) -> bool {
        fault.origin.is_some_and(|at| self.errors.contains(&Origin { line: at.line.max(1), ..at }))
    }
}
