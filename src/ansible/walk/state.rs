//! What the tasks so far have left behind on one host.

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

use foldhash::quality::FixedState;

use super::growing_map::GrowingMap;
use super::itinerary::Doubt;
use crate::ansible::config::HashBehaviour;
use crate::ansible::playbook::unique_number;
use crate::ansible::render::RunFacts;
use crate::ansible::variables::{Doubtful, DoubtfulVariables, VariableStack, merged};
use crate::value::{Key, Kind, Map, Value};

/// How many values a doubtful variable may have. Past that, the last one is unknown.
const MAX_ALTERNATIVES: usize = 16;

#[derive(Clone, Default)]
pub struct HostState {
    /// No state with other contents has this number.
    pub number: usize,
    /// What `include_vars` has loaded.
    pub included: SetVariables,
    /// What `set_fact` and `register` have set.
    pub set: SetVariables,
    /// The variables of `set` that `register` has set. Only its keys count.
    pub registered: GrowingMap,
    /// The facts that modules have added, as variables.
    pub fact_variables: Arc<Map>,
    pub facts: RunFacts,
}

#[derive(Clone, Default)]
pub struct SetVariables {
    pub sure: GrowingMap,
    /// What undecided tasks have set since. It lies over `sure`.
    pub doubtful: Arc<DoubtfulVariables>,
}

/// What a task does to a host's state.
#[derive(Clone)]
pub struct Change {
    pub kind: ChangeKind,
    pub values: Map,
    pub doubt: Option<Arc<Doubt>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ChangeKind {
    IncludeVars,
    SetFact,
    /// `set_fact` with `cacheable`, whose values are facts too.
    CacheableFact,
    Register,
    Gather,
    /// A module adds facts of these names, or of any names if there are no values.
    AddFacts,
    /// `meta: clear_facts`
    ClearFacts,
}

impl Change {
    /// Whether this change leaves nothing of an earlier one.
    pub fn replaces(&self, earlier: &Change) -> bool {
        self.kind == ChangeKind::SetFact
            && earlier.kind == ChangeKind::SetFact
            && self.doubt.is_none()
            && earlier.values.keys().all(|key| self.values.contains_key(key))
    }
}

impl HostState {
    pub fn apply(&mut self, change: &Change, behaviour: HashBehaviour) {
        self.number = unique_number();
        if change.kind == ChangeKind::Register {
            for (key, value) in &change.values {
                if self.registered.get(key).is_none() {
                    self.registered.insert(key.clone(), value.clone());
                }
            }
        }
        match change.kind {
            ChangeKind::IncludeVars => self.included.apply(change, behaviour),
            ChangeKind::SetFact | ChangeKind::Register => {
                self.set.apply(change, HashBehaviour::Replace);
            }
            ChangeKind::CacheableFact => {
                self.set.apply(change, HashBehaviour::Replace);
                for (key, value) in &change.values {
                    let fact = match &change.doubt {
                        Some(doubt) => Value::unknown(doubt.hanging(key), value.origin),
                        None => value.clone(),
                    };
                    Arc::make_mut(&mut self.facts.added).insert(key.clone(), fact);
                }
            }
            ChangeKind::ClearFacts => {
                for fact in Arc::make_mut(&mut self.facts.added).values_mut() {
                    *fact = Value::unknown("meta: clear_facts may have cleared it", fact.origin);
                }
            }
            ChangeKind::Gather => self.facts.may_be_gathered = true,
            ChangeKind::AddFacts if change.values.is_empty() => self.facts.may_be_extended = true,
            ChangeKind::AddFacts => {
                Arc::make_mut(&mut self.facts.added).extend(change.values.clone());
                Arc::make_mut(&mut self.fact_variables).extend(change.values.clone());
            }
        }
    }

    /// Equal for states with the same values, wherever those were written. An unknown value counts
    /// without its reason, which names lines.
    pub fn fingerprint(&self) -> u64 {
        let mut hasher = FixedState::default().build_hasher();
        let without_reason = &mut |scalar: &Value| match scalar.kind {
            Kind::Unknown(_) => Value::unknown("", scalar.origin),
            _ => scalar.clone(),
        };
        let of_facts = [&self.fact_variables, &self.facts.added];
        let layers = [self.included.sure.parts(), self.set.sure.parts(), of_facts];
        for (layer, parts) in layers.iter().enumerate() {
            for (key, value) in parts.iter().flat_map(|part| part.iter()) {
                (layer, key, value.map_scalars(without_reason)).hash(&mut hasher);
            }
        }
        for (key, doubtful) in self.included.doubtful.iter().chain(self.set.doubtful.iter()) {
            for value in &doubtful.values {
                (key, value.map_scalars(without_reason)).hash(&mut hasher);
            }
        }
        (self.facts.may_be_gathered, self.facts.may_be_extended).hash(&mut hasher);
        hasher.finish()
    }

    /// Adds what tasks have set to a task's weaker layers.
    pub fn push_onto(&self, stack: &mut VariableStack) {
        for variables in [&self.included, &self.set] {
            for part in variables.sure.parts() {
                stack.push(part);
            }
            stack.push_doubtful(&variables.doubtful);
        }
    }
}

impl SetVariables {
    fn apply(&mut self, change: &Change, behaviour: HashBehaviour) {
        for (key, value) in &change.values {
            let merges = behaviour == HashBehaviour::Merge && value.as_map().is_some();
            let value = match self.sure.get(key).filter(|_| merges) {
                Some(earlier) => merged(earlier.clone(), value),
                None => value.clone(),
            };
            if let Some(doubt) = &change.doubt {
                add_alternative(Arc::make_mut(&mut self.doubtful), key, value, doubt);
                continue;
            }
            // What a dictionary merges with stays in doubt.
            if !merges && self.doubtful.contains_key(key) {
                Arc::make_mut(&mut self.doubtful).shift_remove(key);
            }
            self.sure.insert(key.clone(), value);
        }
    }
}

/// Records that a variable has this value if what is in doubt happens.
pub fn add_alternative(variables: &mut DoubtfulVariables, key: &Key, value: Value, doubt: &Doubt) {
    let doubtful = variables
        .entry(key.clone())
        .or_insert_with(|| Doubtful { values: Vec::new(), reason: doubt.hanging(key).into() });
    if doubtful.values.len() == MAX_ALTERNATIVES {
        doubtful.values[MAX_ALTERNATIVES - 1] = doubtful.unknown();
    } else if !doubtful.values.contains(&value) {
        doubtful.values.push(value);
    }
}
