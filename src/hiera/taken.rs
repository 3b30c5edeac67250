//! Data under the merges that manifests ask for, which may differ from call to call.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::key::DottedKey;
use super::lookup::{Run, Scope, Tables};
use super::{HieraFleet, Merge};
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::{Cx, DataVariant, NodeId};
use crate::format::glob::Glob;
use crate::value::{Map, NodeData, Origin, Text, Value};

/// More keys than this are quicker to take from a node's whole data, most of which it shares with others.
const MAX_KEYS_ASKED_SINGLY: usize = 32;

/// The merges of top-level keys.
#[derive(Default)]
pub struct TakenMerges {
    pub by_key: HashMap<Text, Merge>,
    /// For the keys that fit a pattern, where none is named for them.
    pub by_pattern: Vec<(Glob, Merge)>,
}

/// One merge that some calls ask for, and the keys for which data is shown under another.
pub struct OtherMerge {
    /// `None` for that of `lookup_options`.
    pub merge: Option<Merge>,
    pub keys: HashSet<Text>,
    /// Those of calls that put their key together.
    pub patterns: Vec<Glob>,
    /// A call that computes its whole key or its merge, so that it may ask for something else.
    pub guessed_from: Option<Origin>,
}

/// An `OtherMerge`, with what nodes share under it.
pub(super) struct Alternative {
    asked: OtherMerge,
    tables: Tables,
}

struct AlternativeReading<'a> {
    fleet: &'a HieraFleet,
    alternative: &'a Alternative,
}

impl TakenMerges {
    pub fn of(&self, key: &str) -> Option<&Merge> {
        let by_pattern = || {
            self.by_pattern.iter().find(|(pattern, _)| pattern.matches(key)).map(|(_, merge)| merge)
        };
        self.by_key.get(key).or_else(by_pattern)
    }
}

impl OtherMerge {
    fn covers(&self, key: &str) -> bool {
        self.keys.contains(key) || self.patterns.iter().any(|pattern| pattern.matches(key))
    }
}

impl HieraFleet {
    /// From now on, keys are shown under the merges in `shown`. `diff` also looks at the `others`.
    pub fn merge_keys_as(&mut self, shown: HashMap<Text, Merge>, others: Vec<OtherMerge>) {
        self.tables = Tables::new(TakenMerges { by_key: shown, by_pattern: Vec::new() });
        let alternative = |asked: OtherMerge| {
            let mut taken = TakenMerges::default();
            if let Some(merge) = &asked.merge {
                taken.by_key.extend(asked.keys.iter().map(|key| (key.clone(), merge.clone())));
                taken
                    .by_pattern
                    .extend(asked.patterns.iter().map(|pattern| (pattern.clone(), merge.clone())));
            }
            Alternative { asked, tables: Tables::new(taken) }
        };
        self.alternatives = others.into_iter().map(alternative).collect();
    }

    pub(super) fn alternative_readings(&self) -> Vec<Box<dyn DataVariant + '_>> {
        let reading = |alternative| {
            Box::new(AlternativeReading { fleet: self, alternative }) as Box<dyn DataVariant>
        };
        self.alternatives.iter().map(reading).collect()
    }

    /// The gap in advice on a key that some calls are known to ask for under another merge than the one shown.
    pub(super) fn disputed(&self, key: &str) -> Option<Diagnostic> {
        let mut asked = self.alternatives.iter().map(|alternative| &alternative.asked);
        asked.find(|asked| asked.guessed_from.is_none() && asked.covers(key))?;
        let gap = Diagnostic::new(format!("the manifests ask for {key} under more than one merge"));
        Some(gap.with_help("--merge chooses one").cannot_know())
    }
}

impl DataVariant for AlternativeReading<'_> {
    fn name(&self) -> String {
        let OtherMerge { merge, guessed_from, .. } = &self.alternative.asked;
        let merge = merge.as_ref().map_or_else(|| "as configured".to_owned(), Merge::to_string);
        if guessed_from.is_some() { format!("perhaps {merge}") } else { merge }
    }

    fn covers(&self, key: &str) -> bool {
        self.alternative.asked.covers(key)
    }

    fn doubt(&self, key: &str) -> Option<Diagnostic> {
        let at = self.alternative.asked.guessed_from?;
        let message = format!("{key} changes under a merge, and this call may ask for it so");
        Some(Diagnostic::at(at, message).with_help("--resources runs the call").cannot_know())
    }

    fn data(&self, id: NodeId) -> Result<NodeData> {
        let node = self.fleet.node(id)?;
        let scope = Scope { fleet: self.fleet, node: &node, variables: None };
        let Alternative { asked, tables } = self.alternative;
        let mut unheard = Cx::default();
        let mut run = Run::new(&self.fleet.hierarchy, tables, scope, &mut unheard)?;
        if !asked.patterns.is_empty() || asked.keys.len() > MAX_KEYS_ASKED_SINGLY {
            return run.all(None);
        }
        let mut data = Map::default();
        for key in &asked.keys {
            let found = run.get(&DottedKey::top(key.clone()), asked.merge.as_ref());
            let failed = |error: Diagnostic| {
                Some(Value::unknown(error.message, error.origin.unwrap_or(Origin::BUILT_IN)))
            };
            data.extend(found.unwrap_or_else(failed).map(|value| (key.clone().into(), value)));
        }
        Ok(Arc::new(data).into())
    }
}
