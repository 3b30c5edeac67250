//! Lookups that fail. Each suspect is really looked up, so that no error is a guess.

use super::{HieraChecks, ReadFile};
use crate::diagnostic::{Diagnostic, DiagnosticKind};
use crate::fleet::check::{
    Audit, Finding, LOAD_ERROR, Merging, Needs, Overlap, Rule, Severity, load_error,
};
use crate::hiera::Rules;
use crate::hiera::data::{is_plain, type_name};
use crate::hiera::key::DottedKey;
use crate::hiera::merge::Merge;
use crate::parallel::{self, ParallelIterator};
use crate::value::{Key, Text, Value};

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
        if audit.wants(&LOAD_ERROR) && self.fleet.hierarchy.rules == Rules::Puppet {
            audit.extend(
                parallel::over(files)
                    .flat_map_iter(|file| self.refused_values(file))
                    .collect::<Vec<_>>(),
            );
        }
    }

    fn mismatches(&self, overlap: &Overlap) -> Vec<Finding> {
        let key = Text::from(overlap.path.root());
        let fail = overlap.nodes.first().and_then(|node| {
            self.on_node(*node, |run, _| {
                run.written_layers().ok()?;
                let configured = self.fleet.merge.clone().or_else(|| run.merges()(&key));
                let mut merges = configured
                    .into_iter()
                    .chain(self.asked(&key).iter().flatten().cloned().collect::<Vec<_>>());
                merges.find_map(|merge| {
                    let error = run
                        .get(&DottedKey::top(key.clone()), Some(&merge))
                        .err()
                        .filter(is_mismatch)?;
                    Some((merge, error))
                })
            })?
        });
        let Some((merge, error)) = fail else { return Vec::new() };
        // The lookup ends at the first value that does not fit, and there may be more.
        let does_not_fit = |position: usize, value: &Value| match merge {
            Merge::Unique => position > 0 && value.as_map().is_some(),
            _ => is_plain(value) && value.as_map().is_none(),
        };
        let values = || overlap.definitions.iter().map(|definition| &definition.value).enumerate();
        let misfits = values().filter(|(position, value)| does_not_fit(*position, value));
        let misfits = misfits.map(|(_, value)| {
            (
                value.origin,
                format!(
                    "{key} is {}, which a {} merge cannot take",
                    type_name(value),
                    merge.name()
                ),
            )
        });
        let findings =
            misfits.chain(error.origin.map(|at| (at, error.message))).map(|(at, problem)| {
                let other = values()
                    .map(|(_, value)| value.origin)
                    .find(|other| *other != at)
                    .unwrap_or(at);
                let finding = MERGE_TYPE_MISMATCH.finding(
                    at,
                    &key,
                    format!("{problem}, so the lookup fails where it meets {other}"),
                );
                finding.against(other).on(&overlap.nodes).with_fix("change the value or the merge")
            });
        findings.collect()
    }

    /// A loop of interpolations, an unknown function, a symbol: asked for the file's first node.
    fn refused_values(&self, file: &ReadFile) -> Vec<Finding> {
        let mut keys = file.data.iter().filter(|(_, value)| !is_plain(value)).peekable();
        let Some(node) = keys.peek().and(file.nodes.first()) else { return Vec::new() };
        let look_up = |run: &mut crate::hiera::lookup::Run, _: &_| {
            let errors = keys.filter_map(|(key, value)| match key {
                Key::Str(key) => {
                    Some(run.get(&DottedKey::top(key.clone()), None).err()?.or_at(value.origin))
                }
                _ => None,
            });
            let errors = errors.filter(|error| !is_mismatch(error) && error.is_failure());
            errors.filter_map(|error| load_error(&error)).collect()
        };
        self.on_node(*node, look_up).unwrap_or_default()
    }
}

/// Spares the lookup where the merge takes anything, or where hashes meet under `hash`.
fn is_suspect(overlap: &Overlap) -> bool {
    let has_odd_key = |value: &Value| {
        value.as_map().is_some_and(|map| map.keys().any(|key| key.as_str().is_none()))
    };
    let fits_hash = |value: &Value| value.as_map().is_some() && !value.any(&has_odd_key);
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
