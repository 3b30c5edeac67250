//! The places in data and configuration that Puppet 8 reads otherwise than Puppet 7.

use super::{HieraChecks, ReadFile};
use crate::diagnostic::Diagnostic;
use crate::fleet::check::{Audit, Finding, Needs, Rule, Severity, Taken};
use crate::fleet::{Fleet, NodeId};
use crate::hiera::key::{DottedKey, KeyStep};
use crate::hiera::lookup::Scope;
use crate::hiera::template::{Expression, split};
use crate::hiera::version::legacy_fact_in_use;
use crate::hiera::{Engine, Version};
use crate::value::{Origin, Value};

pub static PUPPET_8: Rule = Rule {
    id: "puppet-8",
    severity: Severity::Note,
    needs: Needs::AnyNodes,
    text: "\
Puppet 8 and OpenVox would fail here, or read this otherwise than Puppet 7.

Their agents send no legacy facts, and their servers are strict by default.

    hiera.yaml          path: \"os/%{::osfamily}.yaml\"     # no file of this level is read
    manifests/site.pp   $workers = $facts['cores'] * 2    # fails if the fact is a string

Reported are legacy facts; a variable that is not set, in a manifest, a value or a datadir; a data file that is no
hash; a version 3 configuration below the global layer; a string used as a number; a key written twice in a hash; and
an override of an instance that has run. `--puppet-version 8` shows the answers that follow.",
};

/// The finding for something that Puppet 8 does in another way.
pub fn difference(diagnostic: &Diagnostic) -> Option<Finding> {
    let finding = PUPPET_8.finding(diagnostic.origin?, &diagnostic.message, &diagnostic.message);
    Some(finding.with_fix(diagnostic.help.as_deref().unwrap_or("mend it before the upgrade")))
}

/// A variable that a text interpolates.
struct Use {
    at: Origin,
    variable: DottedKey,
}

impl HieraChecks<'_> {
    pub(super) fn differences_in_8(&self, files: &[ReadFile], audit: &mut Audit) {
        if !audit.wants(&PUPPET_8) {
            return;
        }
        let hierarchy = &self.fleet.hierarchy;
        let modules = self.module_configs();
        let mut in_paths = Vec::new();
        let mut in_settings = Vec::new();
        for config in hierarchy.configs().chain(modules.iter().flatten()) {
            for level in config.all_levels() {
                let paths = level.locations.iter().map(|location| &location.path);
                in_paths.extend(paths.flat_map(|path| uses_in(&path.written, path.origin)));
                in_settings.extend(level.settings().flat_map(|it| uses_in(&it.written, it.origin)));
            }
        }
        let mut found: Vec<_> = in_paths.iter().chain(&in_settings).filter_map(legacy).collect();
        let readers: foldhash::HashMap<_, _> =
            files.iter().map(|it| (it.source, &it.nodes[..])).collect();
        for (path, level) in self.matched() {
            let Ok(file) = self.read(path, level) else { continue };
            let uses = uses_in_values(file.data.values());
            found.extend(uses.iter().filter_map(legacy));
            // Under Puppet 8 itself, the rest are errors of loading.
            if hierarchy.server.version == Version::Seven {
                found.extend(file.strict_refusal.iter().map(refused));
                audit.extend(
                    self.unset(&uses, readers.get(&file.source).copied().unwrap_or_default()),
                );
            }
        }
        if hierarchy.server.version == Version::Seven {
            found.extend(hierarchy.old_configs().iter().map(refused));
            audit.extend(self.unset(&in_settings, &self.fleet.nodes().ids().collect::<Vec<_>>()));
        }
        audit.extend(found.iter().filter_map(difference));
    }

    /// The findings for the variables that one of these nodes lacks, and that no manifest sets.
    fn unset(&self, uses: &[Use], nodes: &[NodeId]) -> Vec<Finding> {
        let may_be_unset = |it: &&Use| {
            let root = it.variable.root.trim_start_matches("::");
            !matches!(root, "facts" | "trusted" | "environment")
                && !root.starts_with("calling_")
                && self.code.sets(root) != Taken::Yes
                && !root.contains("::")
        };
        let mut suspects: Vec<_> =
            uses.iter().filter(may_be_unset).map(|it| (it, Vec::new())).collect();
        for id in nodes {
            if suspects.is_empty() {
                break;
            }
            let Ok(node) = self.fleet.node(*id) else { continue };
            let scope = Scope { fleet: self.fleet, node: &node, variables: None };
            for (used, lacking) in &mut suspects {
                lacking.extend(scope.lacks(&used.variable).then_some(*id));
            }
        }
        let finding = |(used, lacking): (&Use, Vec<NodeId>)| {
            let error =
                Diagnostic::at(used.at, format!("the variable {} is not set", used.variable.root));
            Some(difference(&refused(&error))?.on(&lacking)).filter(|_| !lacking.is_empty())
        };
        suspects.into_iter().filter_map(finding).collect()
    }
}

fn uses_in_values<'v>(values: impl Iterator<Item = &'v Value>) -> Vec<Use> {
    let mut waiting: Vec<_> = values.collect();
    let mut uses = Vec::new();
    while let Some(value) = waiting.pop() {
        uses.extend(value.as_str().into_iter().flat_map(|text| uses_in(text, value.origin)));
        waiting.extend(value.children());
    }
    uses
}

fn uses_in(mut text: &str, at: Origin) -> Vec<Use> {
    let mut uses = Vec::new();
    while let Some((_, written, after)) = split(text) {
        text = after;
        if let Ok(Expression::Variable(name) | Expression::Scope(name)) =
            Expression::parse(written, Engine::Puppet)
        {
            let variable = DottedKey::parse(name, Engine::Puppet);
            uses.extend(variable.map(|variable| Use { at, variable }));
        }
    }
    uses
}

fn legacy(used: &Use) -> Option<Diagnostic> {
    match (used.variable.root.trim_start_matches("::"), used.variable.steps.first()) {
        ("facts", Some(KeyStep::Word(fact))) => legacy_fact_in_use(fact, used.at),
        (root, _) => legacy_fact_in_use(root, used.at),
    }
}

fn refused(error: &Diagnostic) -> Diagnostic {
    Diagnostic { message: format!("Puppet 8 fails here: {}", error.message), ..error.clone() }
}
