//! What the manifests tell `check` about the data, and the rules that need them.

mod catalogs;
mod eight;
mod parameters;

use std::collections::HashSet;
use std::sync::OnceLock;

use super::environment::Environment;
use super::fleet::PuppetFleet;
use super::syntax::ast::{Expr, Kind};
use super::takers::{Asked, Takers, walk_file};
use crate::diagnostic::Diagnostic;
use crate::fleet::check::text::{code_lines, search};
use crate::fleet::check::{Audit, LOAD_ERROR, Rule, Taken, load_error};
use crate::hiera::{ManifestCode, Merge, ReadFile};
use crate::parallel::{self, ParallelIterator};
use crate::value::Text;

pub static RULES: &[&Rule] = &[
    &parameters::UNKNOWN_PARAMETER,
    &parameters::UNDECLARED_CLASS,
    &catalogs::REDUNDANT_RELATIONSHIP,
];

pub struct Manifests<'a> {
    fleet: &'a PuppetFleet,
    environment: &'a Environment,
    takers: &'a Takers,
    exists: bool,
    /// A program outside the manifests may add classes and variables.
    has_classifier: bool,
    /// The variables that code assigns or takes as parameters, without their classes.
    variables: OnceLock<HashSet<Text>>,
}

impl<'a> Manifests<'a> {
    pub fn new(fleet: &'a PuppetFleet) -> Self {
        let environment = fleet.environment();
        let exists = !environment.main_manifests().is_empty();
        let has_classifier = exists && has_classifier(environment);
        Self {
            fleet,
            environment,
            takers: fleet.takers(),
            exists,
            has_classifier,
            variables: OnceLock::new(),
        }
    }

    fn variables(&self) -> HashSet<Text> {
        let mut names = HashSet::new();
        for path in self.environment.all_code() {
            walk_file(self.environment, &path, &mut |expr| {
                if let Kind::Assign(target, _) = &expr.kind {
                    target.walk(&mut |part| names.extend(variable(part)));
                }
            });
            for definition in self
                .environment
                .manifest_at(&path)
                .iter()
                .flat_map(|manifest| &manifest.definitions)
            {
                names.extend(
                    definition.code.parameters().iter().map(|parameter| parameter.name.clone()),
                );
            }
        }
        names
    }

    fn syntax_errors(&self, audit: &mut Audit) {
        let faults = parallel::over(self.environment.all_code()).filter_map(|path| {
            match path.extension()?.to_str()? {
                "epp" => self.environment.template_at(&path).err(),
                _ => self.environment.manifest_at(&path).err(),
            }
        });
        audit.extend(
            faults
                .filter(Diagnostic::is_failure)
                .filter_map(|fault| load_error(&fault))
                .collect::<Vec<_>>(),
        );
    }
}

impl ManifestCode for Manifests<'_> {
    fn merges(&self, key: &str) -> Vec<Option<Merge>> {
        let calls = self.takers.calls(key).iter().chain(self.takers.likely_calls(key));
        let merges = calls.filter_map(|call| match &call.merge {
            Asked::AsConfigured => None,
            Asked::Merge(merge) => Some(Some(merge.clone())),
            Asked::Computed => Some(None),
        });
        merges.collect()
    }

    fn takes(&self, key: &str) -> Taken {
        let class = self.takers.class_of(key, self.environment);
        let is_elsewhere = || {
            key.split_once("::")
                .is_some_and(|(module, _)| !self.environment.modules.contains_key(module))
        };
        match class {
            _ if !self.takers.calls(key).is_empty() => Taken::Yes,
            Some((class, name)) if class.code.parameter(name).is_some() => Taken::Yes,
            _ if !self.exists || self.takers.could_compute(key) => Taken::Perhaps,
            None if is_elsewhere() => Taken::Perhaps,
            _ => Taken::No,
        }
    }

    fn sets(&self, variable: &str) -> Taken {
        let name = variable.rsplit("::").next().unwrap_or(variable);
        match self.variables.get_or_init(|| self.variables()).contains(name) {
            true => Taken::Yes,
            false if !self.exists || self.has_classifier || name != variable => Taken::Perhaps,
            false => Taken::No,
        }
    }

    fn exists(&self) -> bool {
        self.exists
    }

    fn fetches(&self, module: &str) -> bool {
        self.environment.fetches(module)
    }

    fn run(&self, files: &[ReadFile], audit: &mut Audit) {
        if audit.wants(&LOAD_ERROR) {
            self.syntax_errors(audit);
        }
        self.written_differences(audit);
        let classes = self.compile_all(audit);
        self.idle_parameters(files, &classes, audit);
    }
}

fn variable(expr: &Expr) -> Option<Text> {
    if let Kind::Variable(name) = &expr.kind { Some(name.clone()) } else { None }
}

/// Whether any file speaks of the settings by which Puppet is given an external node classifier.
fn has_classifier(environment: &Environment) -> bool {
    let is_sign = |line: &str| {
        ["node_terminus", "external_nodes"].iter().any(|setting| line.contains(setting))
    };
    search(&environment.files, [], |_, text| is_sign(text) && code_lines(text).any(is_sign))
        .contains(&true)
}
