//! What Salt reports under `_errors`: files that do not render, and names without a file.

use std::path::Path;

use foldhash::HashSet;

use super::SaltChecks;
use crate::diagnostic::{Diagnostic, DiagnosticKind};
use crate::fleet::check::text::is_in_submodule;
use crate::fleet::check::{Audit, Finding, Needs, Rule, Severity, load_error};
use crate::fleet::{Cx, SourceState};
use crate::salt::Job;
use crate::salt::compile::{Fault, Sls, included_names};
use crate::salt::fleet::{ANY_ID, as_any_minion};
use crate::salt::top::Top;
use crate::salt::tree::Environment;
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
leads nowhere, or at a path that `.gitignore` or `[expected] absent` names.",
};

/// For a suggestion. A name that is computed can be missing in another way for every minion.
const MAX_NAMES_TRIED: usize = 200;

impl SaltChecks<'_> {
    pub(super) fn findings_of(&self, top: &Top, faults: &[Fault]) -> Vec<Finding> {
        let of_files = faults.iter().filter_map(|fault| match fault {
            Fault::Unrendered(cause) => self.unrendered(cause),
            Fault::MissingImport { cause, file } => self.missing_import(cause, *file),
            Fault::Missing { environment, name, named_at } => {
                self.missing(environment, name, *named_at)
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
        let master = &self.fleet.master;
        as_any_minion(master, |job| {
            let top =
                Top::read(job, &self.fleet.tree, master.pillarenv.as_deref(), &mut Cx::default());
            let top = top.unwrap_or_else(|crash| Top { faults: vec![crash], ..Top::default() });
            // A template may fail for want of the grains that a real minion has.
            let is_plain = |cause: &&Diagnostic| {
                cause.kind == DiagnosticKind::BadSyntax
                    || cause.origin.is_some_and(|at| !self.is_template(at.source))
            };
            audit.extend(
                top.faults.iter().filter(is_plain).filter_map(|cause| self.unrendered(cause)),
            );
            let missing = top.missing.iter().filter(|(_, name, _)| !name.contains(ANY_ID));
            audit.extend(
                missing.filter_map(|(environment, name, at)| self.missing(environment, name, *at)),
            );
            for section in &top.sections {
                let entries = section.entries();
                let faulty = entries.iter().filter_map(|entry| entry.target.as_ref().err());
                audit.extend(faulty.filter_map(load_error));
                let environment = self.fleet.tree.environment(&section.environment);
                let expanded = |(name, at): &(Text, Origin)| match environment
                    .and_then(|it| it.globbed(name))
                {
                    Some(names) => names.iter().map(|name| (name.clone(), *at)).collect(),
                    None => vec![(name.clone(), *at)],
                };
                let mut waiting: Vec<_> =
                    entries.iter().flat_map(|entry| &entry.names).flat_map(expanded).collect();
                let mut seen = HashSet::default();
                while let Some((name, at)) = waiting.pop() {
                    match environment.filter(|environment| environment.sls(&name).is_ok()) {
                        Some(environment) if seen.insert(name.clone()) => {
                            waiting.extend(self.includes(job, environment, &name, audit));
                        }
                        None if !section.excuses(&name) && !name.contains(ANY_ID) => {
                            audit.extend(self.missing(&section.environment, &name, at));
                        }
                        _ => {}
                    }
                }
            }
        });
    }

    /// Reports the file's own fault too, unless a minion has got the file and told better.
    fn includes(
        &self,
        job: Job,
        environment: &Environment,
        name: &Text,
        audit: &mut Audit,
    ) -> Vec<(Text, Origin)> {
        let Ok(template) = environment.sls(name) else { return Vec::new() };
        if self.applied.get(&template.file.source).is_some() {
            return Vec::new();
        }
        let rendering = template.render(job, environment, None, Sls::read);
        let cause = rendering.data.as_ref().map_or_else(Some, |sls| sls.complaint.as_deref());
        audit.extend(
            cause
                .filter(|_| template.fails_alike(job.master))
                .and_then(|cause| self.unrendered(cause)),
        );
        let includes = rendering.data.iter().flat_map(|sls| &sls.includes).flatten();
        let named = includes
            .map(|include| (included_names(environment, &template, &include.name), include.origin));
        named.flat_map(|(names, at)| names.into_iter().map(move |name| (name, at))).collect()
    }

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

    fn missing(&self, environment: &Text, name: &Text, named_at: Origin) -> Option<Finding> {
        let Some(found) = self.fleet.tree.environment(environment) else {
            let problem = format!(
                "{name} cannot be found: the environment {environment} is not in pillar_roots"
            );
            let is_certain = self.fleet.master.option("pillar_roots").is_some()
                && !self.has_git_pillar(|_| true);
            return is_certain.then(|| {
                MISSING_SLS.finding(named_at, name, problem).with_fix("add the environment")
            });
        };
        let place = found.place_of(name)?;
        let inside = format!("{}.sls", name.replace('.', "/"));
        let mut places =
            found.roots.iter().map(|root| self.files.source(root.directory.join(&inside)));
        if matches!(found.sls(name), Err(Some(_)))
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

    /// It may add filters and tests to Jinja.
    fn has_own_python(&self) -> bool {
        let mut python = self
            .files
            .survey()
            .files
            .iter()
            .filter(|path| path.extension().is_some_and(|it| it == "py"));
        python.any(|path| path.iter().any(|name| name.as_encoded_bytes().starts_with(b"_")))
    }

    fn has_git_pillar(&self, test: impl Fn(&SourceState) -> bool) -> bool {
        let externals = &self.fleet.externals;
        externals
            .names()
            .iter()
            .zip(externals.statuses())
            .any(|(name, it)| name.ends_with(":git") && test(&it.state))
    }

    fn is_template(&self, file: Source) -> bool {
        self.files
            .read_text(file.name().as_str())
            .is_ok_and(|text| crate::jinja::is_template(&text))
    }
}
