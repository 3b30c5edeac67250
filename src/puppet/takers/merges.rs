//! Under which merge each key is shown, and under which others the manifests also ask for it.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;

use super::{Asked, Asking, Takers};
use crate::format::glob::Glob;
use crate::hiera::{Merge, OtherMerge};
use crate::puppet::environment::Environment;
use crate::value::{Origin, Text};

/// How to show a key for which calls ask with different merges.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Disagreement {
    /// As `lookup_options` say, unless only a class's parameter takes it so.
    AsConfigured,
    /// Under the merge that takes the most from weaker levels.
    Widest,
}

/// By the text of the merge, and whether it is a guess.
#[derive(Default)]
struct Others(IndexMap<(Option<String>, bool), OtherMerge>);

impl Takers {
    /// The keys that are not shown as `lookup_options` say, and the other merges that calls ask for.
    pub fn merges(
        &self,
        environment: &Environment,
        rule: Disagreement,
    ) -> (HashMap<Text, Merge>, Vec<OtherMerge>) {
        let mut shown = HashMap::new();
        let mut others = Others::default();
        // The order decides which call a gap names.
        let mut named: Vec<_> = self.named.iter().collect();
        named.sort_by_key(|(key, _)| *key);
        for (key, calls) in named {
            let asked = self.known_merges(key, calls, environment);
            let is_computed = |call: &&Asking| matches!(call.merge, Asked::Computed);
            let computed = calls.iter().find(is_computed);
            let chosen = match (&asked[..], rule) {
                ([only], _) if computed.is_none() => *only,
                (_, Disagreement::AsConfigured) => agreed(calls),
                (_, Disagreement::Widest) => {
                    asked.iter().copied().max_by_key(|merge| width(*merge)).flatten()
                }
            };
            shown.extend(chosen.map(|merge| (key.clone(), merge.clone())));
            for merge in asked.into_iter().filter(|merge| text_of(*merge) != text_of(chosen)) {
                others.of(merge, None).keys.insert(key.clone());
            }
            if let Some(call) = computed {
                for merge in guesses() {
                    others.of(Some(&merge), Some(call.at)).keys.insert(key.clone());
                }
            }
        }

        let anything = Glob::new("*");
        let in_part = self.computed.iter().map(|(pattern, call)| (pattern, call, None));
        let in_whole = self.unnamed.iter().map(|call| (&anything, call, Some(call.at)));
        for (pattern, call, guessed_from) in in_part.chain(in_whole) {
            match &call.merge {
                Asked::AsConfigured | Asked::Merge(Merge::First) => {}
                Asked::Merge(merge) => {
                    others.of(Some(merge), guessed_from).patterns.push(pattern.clone());
                }
                Asked::Computed => {
                    for merge in guesses() {
                        others.of(Some(&merge), Some(call.at)).patterns.push(pattern.clone());
                    }
                }
            }
        }
        (shown, others.0.into_values().collect())
    }

    /// Each merge once. `None` is that of `lookup_options`, which a class's parameter gets.
    fn known_merges<'a>(
        &self,
        key: &str,
        calls: &'a [Asking],
        environment: &Environment,
    ) -> Vec<Option<&'a Merge>> {
        let sets_parameter = self
            .class_of(key, environment)
            .is_some_and(|(class, name)| class.code.parameter(name).is_some());
        let mut merges = Vec::from_iter(sets_parameter.then_some(None));
        for call in calls {
            let merge = match &call.merge {
                Asked::Merge(merge) => Some(merge),
                Asked::AsConfigured => None,
                Asked::Computed => continue,
            };
            if merges.iter().all(|known| text_of(*known) != text_of(merge)) {
                merges.push(merge);
            }
        }
        merges
    }
}

impl Others {
    fn of(&mut self, merge: Option<&Merge>, guessed_from: Option<Origin>) -> &mut OtherMerge {
        let new = || OtherMerge {
            merge: merge.cloned(),
            keys: HashSet::new(),
            patterns: Vec::new(),
            guessed_from,
        };
        self.0.entry((text_of(merge), guessed_from.is_some())).or_insert_with(new)
    }
}

/// The merge that all calls name. A plain `hiera` says less than the `lookup_options` that a parameter gets.
fn agreed(calls: &[Asking]) -> Option<&Merge> {
    let Asked::Merge(merge) = &calls.first()?.merge else { return None };
    let is_same = |call: &Asking| matches!(&call.merge, Asked::Merge(other) if other.to_string() == merge.to_string());
    (!matches!(merge, Merge::First) && calls.iter().all(is_same)).then_some(merge)
}

/// Between them, these see every edit that any merge does.
fn guesses() -> impl Iterator<Item = Merge> {
    ["deep", "unique"].into_iter().filter_map(Merge::named)
}

fn text_of(merge: Option<&Merge>) -> Option<String> {
    merge.map(Merge::to_string)
}

fn width(merge: Option<&Merge>) -> u8 {
    match merge {
        Some(Merge::First) => 0,
        None => 1,
        Some(Merge::Unique) => 2,
        Some(Merge::Hash) => 3,
        Some(Merge::Deep(_)) => 4,
    }
}
