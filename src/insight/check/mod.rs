//! `check`: the mistakes that take two files to see.
//!
//! A run reads every data file, sets aside those that the tool fails on, gathers each node's layers
//! into overlaps, and lets the shared rules and the system's own look at both.

mod choice;
mod manual;
mod mentions;
pub mod patch;
mod problems;
mod rules;
mod silence;
mod tally;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use choice::RuleChoice;
use indexmap::IndexSet;
pub use manual::explain;
pub use problems::{Problem, Report};
use tally::Tally;

use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::Cx;
use crate::fleet::check::{
    Audit, Checks, DataFile, Finding, Form, LOAD_ERROR, Needs, Rule, load_error,
};
use crate::format::write::text::some_of;
use crate::insight::redaction::Redactor;
use crate::open::{Opened, PROJECT_FILE, Project, Version};
use crate::project::git::Repository;
use crate::project::{Audience, Edited, Snapshot};
use crate::value::Source;

/// How often a project is opened again because more of its files turned out to be broken.
const MAX_REOPENINGS: usize = 16;

/// Checks the project. `opened` spares opening it, where the caller has done that.
pub fn run(
    project: &Project,
    mut opened: Option<Opened>,
    choice: &RuleChoice,
    cx: &mut Cx,
) -> Result<Report> {
    let choice = choice.with_settings(&project.options()?.project_file)?;
    let mut run = Run {
        project,
        choice: &choice,
        broken: IndexSet::new(),
        is_misshapen: false,
        doubt: None,
        silence: None,
        findings: Vec::new(),
        redactor: Redactor::default(),
    };
    let mut mended = project.clone();
    for _ in 0..MAX_REOPENINGS {
        let mut attempt = Cx::default();
        attempt.progress = cx.progress.clone();
        let faults = match opened.take().map_or_else(|| mended.open(&mut attempt), Ok) {
            Err(fault) => {
                run.is_misshapen = true;
                run.doubt_over(&fault);
                vec![fault]
            }
            Ok(opened) => match run.on(&mended.files, &opened, &mut attempt) {
                Ok(()) => {
                    let checks = checks_of(&opened)?;
                    excuse_encrypted_files(&*checks, project, &mut run.findings, &mut attempt);
                    let mut report = Report::new(
                        run.findings,
                        &project.files,
                        Some((&opened, &*checks)),
                        &choice,
                    );
                    report.redact(&run.redactor);
                    run.redactor.diagnostics(&mut attempt);
                    attempt.gaps.retain(|gap| !report.tells_of(gap));
                    cx.absorb(&attempt);
                    return Ok(report.with_silence(run.silence, cx));
                }
                Err(faults) => faults,
            },
        };
        let known = run.broken.len();
        faults.iter().for_each(|fault| run.set_aside(fault));
        match faults.into_iter().next() {
            Some(fault) if run.broken.is_empty() => return Err(fault),
            _ if run.broken.len() == known => break,
            _ => mended = run.without_broken_files(),
        }
    }
    let silence = Diagnostic::new("the other rules cannot run until the project loads");
    Ok(Report::new(run.findings, &project.files, None, &choice).with_silence(Some(silence), cx))
}

/// Checks the project as a git revision has it, with the present settings for `check`.
pub fn run_at(project: &Project, revision: &str, choice: &RuleChoice) -> Result<Report> {
    let repository = Arc::new(Repository::around(project.files.root())?);
    let commit = Version::Commit(repository.commit(revision)?);
    let versions = project.versions(Some(repository), &[commit], Audience::Job)?;
    let report = run(&versions.sides[0].project, None, choice, &mut Cx::default());
    versions.check()?;
    // A revision from before the project began has no findings.
    Ok(report.unwrap_or_default())
}

/// What is in them cannot be told, whether no key opens them or they seem to be damaged.
fn excuse_encrypted_files(
    checks: &dyn Checks,
    project: &Project,
    findings: &mut Vec<Finding>,
    cx: &mut Cx,
) {
    let is_fault = |finding: &Finding| finding.rule.id == LOAD_ERROR.id;
    let faulty =
        findings.iter().filter(|finding| is_fault(finding)).map(|finding| finding.at.source);
    let unread = cx
        .gaps
        .iter()
        .filter_map(|gap| gap.unavailable())
        .chain(faulty)
        .filter(|file| file.is_file());
    let is_encrypted = |file: &Source| {
        let (files, name) = (&project.files, file.name());
        files.is_file(name.as_str())
            && files.read(name.as_str()).is_ok_and(|it| checks.is_encrypted(&it.bytes))
    };
    let locked: IndexSet<Source> = unread.filter(is_encrypted).collect();
    if !locked.is_empty() {
        findings.retain(|finding| !is_fault(finding) || !locked.contains(&finding.at.source));
        cx.gaps.retain(|gap| gap.unavailable().is_none_or(|file| !locked.contains(&file)));
        let names = some_of(locked.iter().map(|file| file.name()), 3);
        cx.warn(Diagnostic::new(format!("what could not be decrypted was not checked: {names}")));
    }
}

fn checks_of(opened: &Opened) -> Result<Box<dyn Checks + '_>> {
    opened
        .fleet
        .checks()
        .ok_or_else(|| Diagnostic::new(format!("there are no rules for {}", opened.system.name())))
}

struct Run<'a> {
    project: &'a Project,
    choice: &'a RuleChoice,
    /// The files that the tool fails on.
    broken: IndexSet<Source>,
    /// One of them bears on how the others are ordered or merged.
    is_misshapen: bool,
    /// One of them bears on which nodes there are, or on their facts.
    doubt: Option<String>,
    silence: Option<Diagnostic>,
    findings: Vec<Finding>,
    /// The plain-text credentials of the data, which no message may quote.
    redactor: Redactor,
}

/// What the shared rules look at.
struct Subject<'a> {
    files: &'a Snapshot,
    checks: &'a dyn Checks,
    data_files: &'a [DataFile],
    tally: &'a Tally,
}

impl Run<'_> {
    /// Runs the rules, unless the tool would stop at some faults first.
    fn on(
        &mut self,
        files: &Snapshot,
        opened: &Opened,
        cx: &mut Cx,
    ) -> std::result::Result<(), Vec<Diagnostic>> {
        let checks = checks_of(opened).map_err(|error| vec![error])?;
        let (locked, faults): (Vec<_>, Vec<_>) =
            checks.faults().into_iter().partition(|it| it.unavailable().is_some());
        if !faults.is_empty() {
            return Err(faults);
        }
        cx.gaps.extend(locked);
        let mut data_files = checks.data_files();
        let is_data = |fault: &Diagnostic| {
            fault.origin.is_some_and(|at| {
                data_files.iter().any(|file| file.path == Path::new(at.source.name().as_str()))
            })
        };
        let mut tally = Tally::of(&*checks, &self.broken, cx).inspect_err(|faults| {
            faults
                .iter()
                .find(|fault| !is_data(fault))
                .into_iter()
                .for_each(|fault| self.doubt_over(fault));
        })?;
        for definition in &tally.definitions {
            self.redactor.learn(&tally.keys[definition.key], &definition.value);
        }
        let sets_merging = |file: &Source| {
            let contents = self.project.files.read(file.name().as_str());
            contents.is_ok_and(|contents| {
                checks.may_set_merging(&String::from_utf8_lossy(&contents.bytes))
            })
        };
        if self.is_misshapen || self.broken.iter().any(sets_merging) {
            tally.overlaps.clear();
        }
        data_files.extend(unlisted_files(&tally, &data_files));
        let rules = self.rules_that_can_run(opened, &*checks);
        let findings = std::mem::take(&mut tally.findings);
        let mut audit = Audit::new(&rules, &tally.overlaps, !self.broken.is_empty());
        audit.extend(findings);
        // What is written in a broken file counts as far as it can be read.
        rules::as_written(&self.project.files, &*checks, &data_files, &mut audit);
        rules::across_files(
            &Subject { files, checks: &*checks, data_files: &data_files, tally: &tally },
            &mut audit,
        );
        checks.run(&mut audit);
        self.findings.extend(audit.into_findings());
        Ok(())
    }

    fn rules_that_can_run(&mut self, opened: &Opened, checks: &dyn Checks) -> Vec<&'static Rule> {
        let all = rules::SHARED.iter().chain(opened.system.rules()).copied();
        let mut chosen: Vec<_> = all.filter(|rule| self.choice.severity(rule).is_some()).collect();
        let silent: Vec<_> = chosen
            .iter()
            .filter(|rule| rule.needs == Needs::WholeFleet)
            .map(|rule| rule.id)
            .collect();
        if let Some(doubt) =
            (!silent.is_empty()).then(|| self.doubt.clone().or_else(|| checks.doubt())).flatten()
        {
            self.silence = Some(Diagnostic::new(format!(
                "{doubt}, so these rules stay silent: {}",
                silent.join(", ")
            )));
            chosen.retain(|rule| rule.needs != Needs::WholeFleet);
        }
        chosen
    }

    fn doubt_over(&mut self, fault: &Diagnostic) {
        self.doubt =
            self.doubt.take().or_else(|| Some(format!("{} does not load", fault.origin?.source)));
    }

    /// Reports a fault, if it lies in a file that the rest of the project can do without.
    fn set_aside(&mut self, fault: &Diagnostic) {
        let is_data = |finding: &Finding| {
            let name = finding.at.source.name();
            name != PROJECT_FILE && self.project.files.is_file(name.as_str())
        };
        if let Some(finding) = load_error(fault).filter(is_data).filter(|_| fault.is_failure()) {
            self.broken.insert(finding.at.source);
            self.findings.push(finding);
        }
    }

    fn without_broken_files(&self) -> Project {
        let emptied = self.broken.iter().map(|source| {
            let path = PathBuf::from(source.name().as_str());
            let nothing = if is_yaml(&path) { "{}" } else { "" }.as_bytes().into();
            (path, nothing)
        });
        with_edited_files(self.project, emptied.collect())
    }
}

/// The YAML files that give some node data, and that the system could not list beforehand.
fn unlisted_files(tally: &Tally, listed: &[DataFile]) -> Vec<DataFile> {
    let listed: HashSet<&Path> = listed.iter().map(|file| file.path.as_path()).collect();
    let own = tally.definitions.iter().filter(|definition| definition.is_own);
    let sources: IndexSet<Source> = own.map(|definition| definition.value.origin.source).collect();
    let paths = sources
        .into_iter()
        .filter(|source| source.is_file())
        .map(|file| PathBuf::from(file.name().as_str()));
    paths
        .filter(|path| is_yaml(path) && !listed.contains(path.as_path()))
        .map(|path| DataFile::new(path, Form::Yaml))
        .collect()
}

fn is_yaml(path: &Path) -> bool {
    path.extension().is_some_and(|extension| {
        ["json", "yaml", "yml", "eyaml"].iter().any(|known| extension == *known)
    })
}

fn with_edited_files(project: &Project, contents: HashMap<PathBuf, Arc<[u8]>>) -> Project {
    project.in_store(Arc::new(Edited { base: project.files.store().clone(), contents }))
}
