//! Data as the manifests take it (`--as-taken`): under the merges that their calls ask for, which
//! may differ from call to call.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::key::DottedKey;
use super::lookup::{OptionsTables, Resolver, Scope};
use super::{HieraFleet, Merge};
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::{Cx, DataVariant, NodeId};
use crate::format::glob::Glob;
use crate::value::{Map, NodeData, Origin, Text, Value};

/// More keys than this are quicker to take from a node's whole data, most of which it shares with
/// others.
const MAX_KEYS_ASKED_SINGLY: usize = 32;

/// The merges that replace those of `lookup_options`, for top-level keys.
#[derive(Default)]
pub struct TakenMerges {
    pub by_key: HashMap<Text, Merge>,
    /// These apply to the keys that `by_key` lacks.
    pub by_pattern: Vec<(Glob, Merge)>,
}

/// One merge that some calls ask for, and the keys for which data is shown under another.
pub struct OtherMerge {
    /// `None` stands for the merge that `lookup_options` give.
    pub merge: Option<Merge>,
    pub keys: HashSet<Text>,
    /// The keys of calls that put their key together from text and variables.
    pub patterns: Vec<Glob>,
    /// The place of a call that computes its whole key or its merge, and so may ask for something
    /// else.
    pub guessed_from: Option<Origin>,
}

/// An `OtherMerge`, with the tables that nodes share under it.
pub(super) struct Alternative {
    asked: OtherMerge,
    tables: OptionsTables,
}

struct AlternativeVariant<'a> {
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

impl Alternative {
    fn new(asked: OtherMerge) -> Self {
        let mut taken = TakenMerges::default();
        if let Some(merge) = &asked.merge {
            for key in &asked.keys {
                taken.by_key.insert(key.clone(), merge.clone());
            }
            for pattern in &asked.patterns {
                taken.by_pattern.push((pattern.clone(), merge.clone()));
            }
        }
        Self { asked, tables: OptionsTables::new(taken) }
    }
}

impl HieraFleet {
    /// From now on, keys are shown under the merges in `shown`. `diff` also looks at the `others`.
    pub fn merge_keys_as(&mut self, shown: HashMap<Text, Merge>, others: Vec<OtherMerge>) {
        self.tables = OptionsTables::new(TakenMerges { by_key: shown, by_pattern: Vec::new() });
        self.alternatives = others.into_iter().map(Alternative::new).collect();
    }

    pub(super) fn alternative_variants(&self) -> Vec<Box<dyn DataVariant + '_>> {
        let variant = |alternative| {
            Box::new(AlternativeVariant { fleet: self, alternative }) as Box<dyn DataVariant>
        };
        self.alternatives.iter().map(variant).collect()
    }

    /// The gap in advice on a key for which some calls are known to ask under another merge than
    /// the one that is shown.
    pub(super) fn disputed(&self, key: &str) -> Option<Diagnostic> {
        let mut asked = self.alternatives.iter().map(|alternative| &alternative.asked);
        asked.find(|asked| asked.guessed_from.is_none() && asked.covers(key))?;
        let gap = Diagnostic::new(format!("the manifests ask for {key} under more than one merge"));
        Some(gap.with_help("--merge chooses one").cannot_know())
    }
}

impl DataVariant for AlternativeVariant<'_> {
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
        let mut resolver = Resolver::new(&self.fleet.hierarchy, tables, scope, &mut unheard)?;
        if !asked.patterns.is_empty() || asked.keys.len() > MAX_KEYS_ASKED_SINGLY {
            return resolver.all(None);
        }
        let mut data = Map::default();
        for key in &asked.keys {
            let value = match resolver.get(&DottedKey::top(key.clone()), asked.merge.as_ref()) {
                Ok(Some(value)) => value,
                Ok(None) => continue,
                Err(error) => {
                    Value::unknown(error.message, error.origin.unwrap_or(Origin::BUILT_IN))
                }
            };
            data.insert(key.clone().into(), value);
        }
        Ok(Arc::new(data).into())
    }
}
