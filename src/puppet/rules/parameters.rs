//! Keys that look like a class's parameter, and set none.

use std::collections::HashSet;

use super::Manifests;
use super::catalogs::Classes;
use crate::fleet::check::{Audit, Finding, Needs, Rule, Severity};
use crate::fleet::references::{Kind, References};
use crate::hiera::ReadFile;
use crate::parallel::{self, ParallelIterator};
use crate::suggest;
use crate::value::Origin;

pub static UNKNOWN_PARAMETER: Rule = Rule {
    id: "unknown-parameter",
    severity: Severity::Warning,
    needs: Needs::AnyNodes,
    text: "\
A key `CLASS::NAME` whose class has no such parameter.

Puppet never asks for it, so the parameter that was meant keeps its default, and nothing says so.

    class nginx (Integer $workers = 2) { }
    data/common.yaml    nginx::worker_count: 8

Mend the name, or remove the key. A class that is not found does not count, nor does a key that a `lookup`, a `hiera`
function or an `alias` names or could compute.",
};

pub static UNDECLARED_CLASS: Rule = Rule {
    id: "undeclared-class",
    severity: Severity::Note,
    needs: Needs::WholeFleet,
    text: "\
A parameter of a class that none of the file's nodes declares.

The class was removed from those nodes and its data stayed, or the `include` was forgotten.

    data/roles/web.yaml    redis::port: 6380     # no web node includes redis

Remove the key, or include the class. The rule is silent for a key that is looked up by name, where a node does not
compile or some of its code cannot be run, and where there are signs of an external node classifier.",
};

impl Manifests<'_> {
    pub(super) fn idle_parameters(&self, files: &[ReadFile], classes: &Classes, audit: &mut Audit) {
        let mut suspects = Vec::new();
        for file in files
            .iter()
            .filter(|_| audit.wants(&UNKNOWN_PARAMETER) || audit.wants(&UNDECLARED_CLASS))
        {
            let keys =
                file.data.iter().filter_map(|(key, value)| Some((key.as_str()?, value.origin)));
            suspects
                .extend(keys.filter_map(|(key, at)| self.idle_parameter(key, at, file, classes)));
        }
        let asked = self.asked_outside_manifests(
            &suspects.iter().map(|finding| finding.key.as_str()).collect(),
        );
        audit.extend(suspects.into_iter().filter(|finding| !asked.contains(&finding.key)));
    }

    fn idle_parameter(
        &self,
        key: &str,
        at: Origin,
        file: &ReadFile,
        classes: &Classes,
    ) -> Option<Finding> {
        let (class, name) = self.takers.class_of(key, self.environment)?;
        if !self.takers.calls(key).is_empty() || self.takers.could_compute(key) {
            return None;
        }
        if class.code.parameter(name).is_none() {
            let names = class.code.parameters().iter().map(|parameter| parameter.name.as_str());
            // `redis_url` is a few edits from `redis_port`, and another thing.
            let meant = suggest::nearest(
                name,
                names.filter(|own| suggest::is_slip(name, own) || own.contains(name)),
            );
            let fix = meant.map_or_else(
                || "remove it".to_owned(),
                |it| format!("did you mean {}::{it}?", class.name),
            );
            let problem =
                format!("the class {} ({}) has no parameter {name}", class.name, class.at);
            return Some(
                UNKNOWN_PARAMETER.finding(at, key, problem).against(class.at).with_fix(fix),
            );
        }
        // A node without any class gets them from elsewhere.
        let lacks_it = |node| {
            classes
                .get(node)
                .is_some_and(|all| !all.is_empty() && all.binary_search(&class.name).is_err())
        };
        (!self.has_classifier && !file.nodes.is_empty() && file.nodes.iter().all(lacks_it)).then(
            || {
                let problem = format!(
                    "{key} is set, but no node that reads this file declares the class {}",
                    class.name
                );
                UNDECLARED_CLASS
                    .finding(at, key, problem)
                    .on(&file.nodes)
                    .with_fix("remove it, or include the class")
            },
        )
    }

    /// Those of the keys that an interpolation, an ERB template or a function in Ruby looks up.
    fn asked_outside_manifests(&self, keys: &HashSet<&str>) -> HashSet<String> {
        let mut asked = HashSet::new();
        let paths = if keys.is_empty() { Vec::new() } else { References::files(self.fleet) };
        for found in parallel::over(paths).map(|path| self.fleet.of_file(&path)).collect::<Vec<_>>()
        {
            let calls = found.references.iter().filter(|it| it.kind != Kind::Parameter);
            let names = calls.filter_map(|call| call.path.first()).map(|name| name.text.as_str());
            asked.extend(names.filter(|name| keys.contains(name)).map(str::to_owned));
        }
        asked
    }
}
