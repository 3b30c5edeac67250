//! One run of `check`. Where the tool would stop at a broken file, the run reports that file, and
//! opens the project again as if the file were empty.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use indexmap::IndexSet;

use super::index::DefinitionIndex;
use super::rules::{self, CheckedProject};
use super::{Report, RuleChoice, checks_of, with_edited_files};
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::Cx;
use crate::fleet::check::{
    Audit, Checks, DataFile, Finding, Form, LOAD_ERROR, Needs, Rule, load_error,
};
use crate::format::write::text::some_of;
use crate::insight::redaction::Redactor;
use crate::open::{Opened, PROJECT_FILE, Project};
use crate::project::Snapshot;
use crate::value::Source;

/// How often a project is opened again because more of its files turned out to be broken.
const MAX_REOPENINGS: usize = 16;
const FILES_NAMED: usize = 3;

pub struct Checker<'a> {
    /// The project as it is, with its broken files.
    project: &'a Project,
    choice: &'a RuleChoice,
    /// The files that the tool fails on.
    broken: IndexSet<Source>,
    /// A broken file kept the project from opening, so the order of its layers is not known.
    has_broken_structure: bool,
    /// Why the fleet may lack nodes or facts: a broken file that holds more than data.
    doubt: Option<String>,
    /// Why some rules did not run.
    silence: Option<Diagnostic>,
    findings: Vec<Finding>,
    /// The plain-text credentials of the data, which no message may quote.
    redactor: Redactor,
}

impl<'a> Checker<'a> {
    pub fn new(project: &'a Project, choice: &'a RuleChoice) -> Self {
        Self {
            project,
            choice,
            broken: IndexSet::new(),
            has_broken_structure: false,
            doubt: None,
            silence: None,
            findings: Vec::new(),
            redactor: Redactor::default(),
        }
    }

    /// `already_opened` is used in place of opening the project for the first time.
    pub fn check(mut self, mut already_opened: Option<Opened>, cx: &mut Cx) -> Result<Report> {
        let mut mended = self.project.clone();
        for _ in 0..MAX_REOPENINGS {
            // The gaps of an attempt that is given up are dropped with it.
            let mut attempt = cx.sibling();
            let opening = match already_opened.take() {
                Some(opened) => Ok(opened),
                None => mended.open(&mut attempt),
            };
            let faults = match opening {
                Ok(opened) => match self.run_rules(&mended.files, &opened, &mut attempt) {
                    Ok(()) => return self.report(&opened, attempt, cx),
                    Err(faults) => faults,
                },
                Err(fault) => {
                    self.has_broken_structure = true;
                    self.doubt_the_fleet(&fault);
                    vec![fault]
                }
            };
            let known_before = self.broken.len();
            for fault in &faults {
                self.set_aside(fault);
            }
            match faults.into_iter().next() {
                // No file is to blame, so the fault is one of the command or its settings.
                Some(fault) if self.broken.is_empty() => return Err(fault),
                _ if self.broken.len() == known_before => break,
                _ => mended = self.without_broken_files(),
            }
        }
        let silence = Diagnostic::new("the other rules cannot run until the project loads");
        let report = Report::new(self.findings, &self.project.files, None, self.choice);
        Ok(report.with_silence(Some(silence), cx))
    }

    /// Runs the rules, or returns the faults at which the tool would stop first. In `mended_files`,
    /// the broken files are empty.
    fn run_rules(
        &mut self,
        mended_files: &Snapshot,
        opened: &Opened,
        cx: &mut Cx,
    ) -> std::result::Result<(), Vec<Diagnostic>> {
        let checks = &*checks_of(opened).map_err(|error| vec![error])?;
        let (unavailable, faults): (Vec<_>, Vec<_>) =
            checks.faults().into_iter().partition(|fault| fault.unavailable().is_some());
        if !faults.is_empty() {
            return Err(faults);
        }
        cx.gaps.extend(unavailable);

        let mut data_files = checks.data_files();
        let mut index = match DefinitionIndex::of(checks, &self.broken, cx) {
            Ok(index) => index,
            Err(faults) => {
                if let Some(fault) = faults.iter().find(|fault| !lies_in(&data_files, fault)) {
                    self.doubt_the_fleet(fault);
                }
                return Err(faults);
            }
        };
        for definition in &index.definitions {
            self.redactor.learn(&index.keys[definition.key], &definition.value);
        }
        if self.is_precedence_unknown(checks) {
            index.overlaps.clear();
        }
        data_files.extend(unlisted_files(&index, &data_files));

        let rules = self.rules_that_can_run(opened, checks);
        let findings_of_system = std::mem::take(&mut index.findings);
        let mut audit = Audit::new(&rules, &index.overlaps, !self.broken.is_empty());
        audit.extend(findings_of_system);
        // What is written in a broken file counts as far as it can be read.
        rules::as_written(&self.project.files, checks, &data_files, &mut audit);
        let project = CheckedProject {
            files: mended_files,
            checks,
            index: &index,
            choice: self.choice,
            references: opened.fleet.references(),
            code: OnceLock::new(),
        };
        rules::across_files(&project, &mut audit);
        checks.run(&mut audit);
        rules::after_system(&project, &mut audit);
        self.findings.extend(audit.into_findings());
        Ok(())
    }

    /// Whether a broken file bears on how the other files are ordered or merged.
    fn is_precedence_unknown(&self, checks: &dyn Checks) -> bool {
        let may_set_merging = |file: &Source| {
            let contents = self.project.files.read(file.name().as_str());
            contents.is_ok_and(|contents| {
                checks.may_set_merging(&String::from_utf8_lossy(&contents.bytes))
            })
        };
        self.has_broken_structure || self.broken.iter().any(may_set_merging)
    }

    /// The chosen rules, without those that need the whole fleet if there may be more nodes.
    fn rules_that_can_run(&mut self, opened: &Opened, checks: &dyn Checks) -> Vec<&'static Rule> {
        let all = rules::SHARED.iter().chain(opened.system.rules()).copied();
        let mut chosen: Vec<_> = all.filter(|rule| self.choice.severity(rule).is_some()).collect();
        let needing_all: Vec<&str> = chosen
            .iter()
            .filter(|rule| rule.needs == Needs::WholeFleet)
            .map(|rule| rule.id)
            .collect();
        if !needing_all.is_empty()
            && let Some(doubt) = self.doubt.clone().or_else(|| checks.doubt())
        {
            let message =
                format!("{doubt}, so these rules stay silent: {}", needing_all.join(", "));
            self.silence = Some(Diagnostic::new(message));
            chosen.retain(|rule| rule.needs != Needs::WholeFleet);
        }
        chosen
    }

    /// Notes that the fleet may lack nodes because of this fault, unless there is a doubt already.
    fn doubt_the_fleet(&mut self, fault: &Diagnostic) {
        if self.doubt.is_none() {
            self.doubt = fault.origin.map(|at| format!("{} does not load", at.source));
        }
    }

    /// Reports a fault and counts its file as broken, if the project can do without that file.
    fn set_aside(&mut self, fault: &Diagnostic) {
        let Some(finding) = load_error(fault) else { return };
        let name = finding.at.source.name();
        if name != PROJECT_FILE && self.project.files.is_file(name.as_str()) && fault.is_failure() {
            self.broken.insert(finding.at.source);
            self.findings.push(finding);
        }
    }

    fn without_broken_files(&self) -> Project {
        let emptied = self.broken.iter().map(|source| {
            let path = PathBuf::from(source.name().as_str());
            let nothing = if is_yaml(&path) { "{}" } else { "" };
            (path, nothing.as_bytes().into())
        });
        with_edited_files(self.project, emptied.collect())
    }

    /// Makes the report once the rules have run, and passes the gaps of `attempt` on to `cx`.
    fn report(mut self, opened: &Opened, mut attempt: Cx, cx: &mut Cx) -> Result<Report> {
        let checks = &*checks_of(opened)?;
        self.excuse_encrypted_files(checks, &mut attempt);
        let mut report =
            Report::new(self.findings, &self.project.files, Some((opened, checks)), self.choice);
        report.redact(&self.redactor);
        self.redactor.diagnostics(&mut attempt);
        attempt.gaps.retain(|gap| !report.has_error_at(gap));
        cx.absorb(&attempt);
        Ok(report.with_silence(self.silence, cx))
    }

    /// Replaces the gaps and load errors of encrypted files with one warning. What is in such a
    /// file cannot be told, whether no key opens it or it seems to be damaged.
    fn excuse_encrypted_files(&mut self, checks: &dyn Checks, cx: &mut Cx) {
        let files = &self.project.files;
        let is_encrypted = |file: &Source| {
            let name = file.name();
            file.is_file()
                && files.is_file(name.as_str())
                && files.read(name.as_str()).is_ok_and(|it| checks.is_encrypted(&it.bytes))
        };
        let is_load_error = |finding: &Finding| finding.rule.id == LOAD_ERROR.id;
        let unavailable = cx.gaps.iter().filter_map(Diagnostic::unavailable);
        let faulty = self.findings.iter().filter(|it| is_load_error(it)).map(|it| it.at.source);
        let locked: IndexSet<Source> = unavailable.chain(faulty).filter(is_encrypted).collect();
        if locked.is_empty() {
            return;
        }
        self.findings
            .retain(|finding| !is_load_error(finding) || !locked.contains(&finding.at.source));
        cx.gaps.retain(|gap| gap.unavailable().is_none_or(|file| !locked.contains(&file)));
        let names = some_of(locked.iter().map(|file| file.name()), FILES_NAMED);
        cx.warn(Diagnostic::new(format!("what could not be decrypted was not checked: {names}")));
    }
}

fn lies_in(data_files: &[DataFile], fault: &Diagnostic) -> bool {
    let Some(at) = fault.origin else { return false };
    let name = at.source.name();
    data_files.iter().any(|file| file.path == Path::new(name.as_str()))
}

/// The YAML files that give some node data, and that the system could not list beforehand.
fn unlisted_files(index: &DefinitionIndex, listed: &[DataFile]) -> Vec<DataFile> {
    let listed: HashSet<&Path> = listed.iter().map(|file| file.path.as_path()).collect();
    let own = index.definitions.iter().filter(|definition| definition.is_own);
    let sources: IndexSet<Source> = own.map(|definition| definition.value.origin.source).collect();
    sources
        .into_iter()
        .filter(|source| source.is_file())
        .map(|file| PathBuf::from(file.name().as_str()))
        .filter(|path| is_yaml(path) && !listed.contains(path.as_path()))
        .map(|path| DataFile::new(path, Form::Yaml))
        .collect()
}

fn is_yaml(path: &Path) -> bool {
    path.extension().is_some_and(|extension| {
        ["json", "yaml", "yml", "eyaml"].iter().any(|known| extension == *known)
    })
}
