//! Lookups that fail. Each suspect is really looked up, so that no error is a guess.

use super::{HieraChecks, ReadFile};
use crate::diagnostic::{Diagnostic, DiagnosticKind};
use crate::fleet::check::{
    Audit, Finding, LOAD_ERROR, Merging, Needs, Overlap, Rule, Severity, load_error,
};
use crate::hiera::Engine;
use crate::hiera::data::{is_plain, type_name};
use crate::hiera::key::DottedKey;
use crate::hiera::lookup::Resolver;
use crate::hiera::merge::{Merge, has_key_that_is_no_string};
use crate::parallel::{self, ParallelIterator};
use crate::value::{Key, Origin, Text, Value};

pub static MERGE_TYPE_MISMATCH: Rule = Rule {
    id: "merge-type-mismatch",
    severity: Severity::Error,
    needs: Needs::AnyNodes,
    text: "\
A value that its key's merge cannot take, so that the lookup fails.

A `hash` merge of two or more values takes only hashes, and a `unique` merge no hash after its first value.

    data/common.yaml       lookup_options: {mounts: {merge: hash}}
                           mounts: {/home: nfs}
    data/roles/web.yaml    mounts: [/srv]

Give the value the kind that the merge takes, or change the merge. Scalars under `unique` and a lone value are fine.
Under `deep` the stronger value wins, which `type-change` reports.",
};

impl HieraChecks<'_> {
    pub(super) fn failing_lookups(&self, files: &[ReadFile], audit: &mut Audit) {
        if audit.wants(&MERGE_TYPE_MISMATCH) {
            let suspects = parallel::over(audit.overlaps).filter(|overlap| is_suspect(overlap));
            audit.extend(
                suspects.flat_map_iter(|overlap| self.mismatches(overlap)).collect::<Vec<_>>(),
            );
        }
        // What the Hiera 3 gem refuses, the Puppet that reads the same configuration may well take.
        if audit.wants(&LOAD_ERROR) && self.fleet.hierarchy.engine == Engine::Puppet {
            audit.extend(
                parallel::over(files)
                    .flat_map_iter(|file| self.refused_values(file))
                    .collect::<Vec<_>>(),
            );
        }
    }

    /// One finding for each value of the key that its merge cannot take.
    fn mismatches(&self, overlap: &Overlap) -> Vec<Finding> {
        let key = Text::from(overlap.path.root());
        let Some(node) = overlap.nodes.first() else { return Vec::new() };
        let failure =
            self.on_node(*node, |resolver, _| self.failing_merge(&key, resolver)).flatten();
        let Some((merge, error)) = failure else { return Vec::new() };

        // The lookup ends at the first value that does not fit, and there may be more.
        let values = || overlap.definitions.iter().map(|definition| &definition.value);
        let mut problems = Vec::new();
        for (position, value) in values().enumerate() {
            let is_misfit = match merge {
                Merge::Unique => position > 0 && value.as_map().is_some(),
                _ => is_plain(value) && value.as_map().is_none(),
            };
            if is_misfit {
                let kind = type_name(value);
                let problem =
                    format!("{key} is {kind}, which a {} merge cannot take", merge.name());
                problems.push((value.origin, problem));
            }
        }
        if let Some(at) = error.origin {
            problems.push((at, error.message));
        }

        let finding = |(at, problem): (Origin, String)| {
            let other = values().map(|value| value.origin).find(|other| *other != at).unwrap_or(at);
            let problem = format!("{problem}, so the lookup fails where it meets {other}");
            let finding = MERGE_TYPE_MISMATCH.finding(at, &key, problem);
            finding.against(other).on(&overlap.nodes).with_fix("change the value or the merge")
        };
        problems.into_iter().map(finding).collect()
    }

    /// The first of the key's merges, configured or asked for by a manifest, that meets a value of
    /// the wrong type.
    fn failing_merge(&self, key: &Text, resolver: &mut Resolver) -> Option<(Merge, Diagnostic)> {
        // This finds the modules whose `lookup_options` count.
        resolver.written_layers().ok()?;
        let configured = self.fleet.chosen_merge().cloned().or_else(|| resolver.merges()(key));
        let asked = self.code.merges(key).into_iter().flatten();
        configured.into_iter().chain(asked).find_map(|merge| {
            let error = resolver.get(&DottedKey::top(key.clone()), Some(&merge)).err()?;
            is_mismatch(&error).then_some((merge, error))
        })
    }

    /// The values of the file that Puppet refuses, such as a loop of interpolations, an unknown
    /// function or a symbol. They are looked up for the first node that reads the file.
    fn refused_values(&self, file: &ReadFile) -> Vec<Finding> {
        let mut suspects = file.data.iter().filter(|(_, value)| !is_plain(value)).peekable();
        let Some(node) = suspects.peek().and(file.nodes.first()) else { return Vec::new() };
        let mut findings = Vec::new();
        self.on_node(*node, |resolver, _| {
            for (key, value) in suspects {
                let Key::Str(key) = key else { continue };
                let Err(error) = resolver.get(&DottedKey::top(key.clone()), None) else { continue };
                if !is_mismatch(&error) && error.is_failure() {
                    findings.extend(load_error(&error.or_at(value.origin)));
                }
            }
        });
        findings
    }
}

/// Whether the key's merge could fail. It cannot if it takes anything, or if only hashes meet under
/// `hash`.
fn is_suspect(overlap: &Overlap) -> bool {
    let fits_hash =
        |value: &Value| value.as_map().is_some() && !value.any(&has_key_that_is_no_string);
    match overlap.merging {
        Merging::Shallow => {
            !overlap.definitions.iter().all(|definition| fits_hash(&definition.value))
        }
        merging => merging == Merging::Joined,
    }
}

fn is_mismatch(error: &Diagnostic) -> bool {
    error.kind == DiagnosticKind::MergeMismatch
}
