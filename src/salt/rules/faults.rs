//! What Salt reports under `_errors`: files that do not render, and names without a file.

use std::path::Path;

use foldhash::HashSet;

use super::SaltChecks;
use crate::diagnostic::{Diagnostic, DiagnosticKind};
use crate::fleet::SourceState;
use crate::fleet::check::text::is_in_submodule;
use crate::fleet::check::{Audit, Finding, Needs, Rule, Severity, load_error};
use crate::salt::MinionView;
use crate::salt::compile::{Sls, SlsFault, included_names};
use crate::salt::fleet::{ANY_ID, as_any_minion};
use crate::salt::top::{MissingSls, Section, Top};
use crate::salt::tree::{Environment, NoFile};
use crate::suggest;
use crate::value::{Origin, Source, Text};

pub static MISSING_SLS: Rule = Rule {
    id: "missing-sls",
    severity: Severity::Error,
    needs: Needs::AnyNodes,
    text: "\
A top file or an `include` names an SLS that does not exist.

Salt puts an error into the pillar of each minion that gets there, and then refuses to run states on it.

    'web*':
      - web_tls     # there is neither web_tls.sls nor web_tls/init.sls

Mend the name, add the file, or put `- ignore_missing: True` under the target. Left alone is an SLS that may be
elsewhere: in a git pillar that was not read, a pillar root or submodule that is not checked out, behind a link that
leads nowhere, or at a path that `.gitignore` or `[expected] absent` names. If the master's `pillar_roots` are not
known and the top file names 20 or more missing files, it likely has another root, and these findings are notes.",
};

/// How many SLS names are tried for a suggestion. A name that is computed can be missing in another
/// way for every minion.
const MAX_NAMES_TRIED: usize = 200;

impl SaltChecks<'_> {
    pub(super) fn findings_of(&self, top: &Top, faults: &[SlsFault]) -> Vec<Finding> {
        let of_files = faults.iter().filter_map(|fault| match fault {
            SlsFault::Unrendered(cause) => self.unrendered(cause),
            SlsFault::MissingImport { cause, file } => self.missing_import(cause, *file),
            SlsFault::Missing(missing) => {
                self.missing(&missing.environment, &missing.name, missing.named_at)
            }
        });
        let of_top = top.faults.iter().filter(|_| !top.has_gaps).filter_map(|cause| {
            match cause.unavailable() {
                Some(file) if top.missing_imports.contains(&file) => {
                    self.missing_import(cause, file)
                }
                _ => self.unrendered(cause),
            }
        });
        of_top.chain(of_files).collect()
    }

    /// Follows the targets that all minions have, also those that none of the known ones matches.
    pub(super) fn faults_without_minions(&self, audit: &mut Audit) {
        as_any_minion(&self.fleet.master, |view| {
            let top = Top::read_quietly(view, &self.fleet.tree).unwrap_or_else(Top::of_crash);
            // A template may fail for want of the grains that a real minion has.
            let is_general = |cause: &&Diagnostic| {
                cause.kind == DiagnosticKind::BadSyntax
                    || cause.origin.is_some_and(|at| !self.is_template(at.source))
            };
            for cause in top.faults.iter().filter(is_general) {
                audit.extend(self.unrendered(cause));
            }
            for MissingSls { environment, name, named_at } in &top.missing {
                if !name.contains(ANY_ID) {
                    audit.extend(self.missing(environment, name, *named_at));
                }
            }
            for section in &top.sections {
                self.faults_of_section(view, section, audit);
            }
        });
    }

    fn faults_of_section(&self, view: MinionView, section: &Section, audit: &mut Audit) {
        let entries = section.entries();
        let faulty = entries.iter().filter_map(|entry| entry.target.as_ref().err());
        audit.extend(faulty.filter_map(load_error));
        let environment = self.fleet.tree.environment(&section.environment);
        let mut waiting = Vec::new();
        for (pattern, at) in entries.iter().flat_map(|entry| &entry.names) {
            let globbed = environment.and_then(|environment| environment.globbed(pattern));
            let names = globbed.as_deref().unwrap_or(std::slice::from_ref(pattern));
            waiting.extend(names.iter().map(|name| (name.clone(), *at)));
        }
        let mut seen = HashSet::default();
        while let Some((name, at)) = waiting.pop() {
            match environment.filter(|environment| environment.sls(&name).is_ok()) {
                Some(environment) if seen.insert(name.clone()) => {
                    waiting.extend(self.includes(view, environment, &name, audit));
                }
                None if !section.excuses(&name) && !name.contains(ANY_ID) => {
                    audit.extend(self.missing(&section.environment, &name, at));
                }
                _ => {}
            }
        }
    }

    /// Returns the names that a file includes, each with its line, and reports the file's own
    /// fault. A file that some minion gets is passed over, since that minion has told better.
    fn includes(
        &self,
        view: MinionView,
        environment: &Environment,
        name: &Text,
        audit: &mut Audit,
    ) -> Vec<(Text, Origin)> {
        let Ok(template) = environment.sls(name) else { return Vec::new() };
        if self.applied.get(&template.file.source).is_some() {
            return Vec::new();
        }
        let rendering = template.render(view, environment, None, Sls::read);
        let cause = rendering.data.as_ref().map_or_else(Some, |sls| sls.complaint.as_deref());
        if let Some(cause) = cause
            && template.fails_alike(view.master)
        {
            audit.extend(self.unrendered(cause));
        }
        let includes = rendering.data.iter().flat_map(|sls| &sls.includes).flatten();
        let named = includes
            .map(|include| (included_names(environment, &template, &include.name), include.origin));
        named.flat_map(|(names, at)| names.into_iter().map(move |name| (name, at))).collect()
    }

    /// The finding for a file that does not render, if Salt is sure to fail on it too.
    fn unrendered(&self, cause: &Diagnostic) -> Option<Finding> {
        let is_certain = match cause.kind {
            DiagnosticKind::MissingFilter => !self.has_own_python(),
            _ => cause.is_failure(),
        };
        load_error(cause).filter(|_| is_certain)
    }

    fn missing_import(&self, cause: &Diagnostic, file: Source) -> Option<Finding> {
        let finding = load_error(cause).filter(|_| !self.may_be_elsewhere(file))?;
        Some(Finding { lacking: Some(file), ..finding })
    }

    /// The finding for a name without a file, unless the file may be elsewhere.
    fn missing(&self, environment: &Text, name: &Text, named_at: Origin) -> Option<Finding> {
        let Some(found) = self.fleet.tree.environment(environment) else {
            let problem = format!(
                "{name} cannot be found: the environment {environment} is not in pillar_roots"
            );
            let is_certain =
                self.fleet.master.settings.pillar_roots.is_some() && !self.has_git_pillar(|_| true);
            return is_certain.then(|| {
                MISSING_SLS.finding(named_at, name, problem).with_fix("add the environment")
            });
        };
        let place = found.place_of(name)?;
        let inside = format!("{}.sls", name.replace('.', "/"));
        let mut places =
            found.roots.iter().map(|root| self.files.source(root.directory.join(&inside)));
        if matches!(found.sls(name), Err(NoFile { dangling_link: Some(_) }))
            || places.any(|place| self.may_be_elsewhere(place))
        {
            return None;
        }
        let start = name.chars().next().map(|first| format!("{first}*")).unwrap_or_default();
        let names = found.names_matching(&start.into());
        let meant = names.iter().take(MAX_NAMES_TRIED).find(|real| suggest::is_slip(name, real));
        let fix = meant.map_or_else(
            || format!("mend the name, or add {place}"),
            |meant| format!("did you mean {meant}?"),
        );
        let problem = format!("there is no SLS {name} in the environment {environment}");
        Some(Finding {
            lacking: Some(place),
            lowered_to: self.fleet.seems_to_lack_a_root().then_some(Severity::Note),
            ..MISSING_SLS.finding(named_at, name, problem).with_fix(fix)
        })
    }

    fn may_be_elsewhere(&self, file: Source) -> bool {
        let name = file.name();
        let path = Path::new(name.as_str());
        self.fleet.roots.iter().any(|root| !self.files.is_dir(&root.directory))
            || self.has_git_pillar(|state| !matches!(state, SourceState::Read))
            || is_in_submodule(self.files, path)
            || self.files.is_ignored(path)
    }

    /// Whether the project has Python modules, which may add filters and tests to Jinja.
    fn has_own_python(&self) -> bool {
        let mut python = self
            .files
            .survey()
            .files
            .iter()
            .filter(|path| path.extension().is_some_and(|it| it == "py"));
        python.any(|path| path.iter().any(|name| name.as_encoded_bytes().starts_with(b"_")))
    }

    /// Whether there is a git pillar whose state passes the test.
    fn has_git_pillar(&self, test: impl Fn(&SourceState) -> bool) -> bool {
        let ext_pillars = &self.fleet.ext_pillars;
        ext_pillars
            .names()
            .iter()
            .zip(ext_pillars.statuses())
            .any(|(name, it)| name.ends_with(":git") && test(&it.state))
    }

    fn is_template(&self, file: Source) -> bool {
        self.files
            .read_text(file.name().as_str())
            .is_ok_and(|text| crate::jinja::is_template(&text))
    }
}
