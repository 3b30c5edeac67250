//! `check`, in the background.

use std::collections::HashSet;

use super::load::Loaded;
use crate::diagnostic::Diagnostic;
use crate::fleet::Cx;
use crate::fleet::check::Severity;
use crate::insight::check::{self, Problem, RuleChoice};
use crate::value::Origin;

#[derive(Default)]
pub struct Findings {
    pub revision: u64,
    /// Errors first.
    pub problems: Vec<Problem>,
    /// Why some rules, or all, did not run.
    pub silence: Vec<Diagnostic>,
    /// How many are worse than a note.
    pub serious: usize,
    errors: HashSet<Origin>,
}

pub fn findings(loaded: &Loaded, cx: &mut Cx) -> Findings {
    let mut findings = Findings { revision: loaded.revision, ..Findings::default() };
    if !loaded.may_survey() {
        return findings;
    }
    match check::run(&loaded.project, Some(loaded.opened.clone()), &RuleChoice::default(), cx) {
        Ok(report) => {
            findings.problems = report.problems().into_iter().cloned().collect();
            findings.silence = Vec::from_iter(report.silence);
        }
        Err(fault) => findings.silence = vec![fault],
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
    pub fn tell_of(&self, fault: &Diagnostic) -> bool {
        fault.origin.is_some_and(|at| self.errors.contains(&Origin { line: at.line.max(1), ..at }))
    }
}
