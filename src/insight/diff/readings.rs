//! The changes that only a step sees: those of a role's defaults, variables and parameters.

use std::path::PathBuf;
use std::sync::Arc;

use super::{NodePair, Question, Sides, before_the_change};
use crate::fleet::steps::{Edit, Reading, ReadingsAfter, Steps};
use crate::fleet::{Cx, NodeId};
use crate::insight::leaves::{Difference, differences};
use crate::parallel;
use crate::value::{Kind, Map, NodeData, OrderedMap, Text, Value};

/// A difference, and the scopes whose steps see it. There are none if it is in the node's data.
pub struct SeenDifference {
    pub difference: Difference,
    pub scopes: Vec<Text>,
}

/// Compares what the steps of both sides read.
pub struct ReadingComparer<'a> {
    steps: Sides<&'a dyn Steps>,
    /// The quicker way to a side's readings, if it has one.
    after_edit: Sides<Option<ReadingsAfter<'a>>>,
}

impl<'a> ReadingComparer<'a> {
    /// `None` if neither side has code, or if the change has no bearing on what that reads.
    pub fn new(question: Question<'a>) -> Option<Self> {
        let steps = Sides { old: question.old.steps()?, new: question.new.steps()? };
        let has_readings = |steps: &dyn Steps| {
            question.changed.is_none_or(|paths| steps.has_readings_in(paths))
                && steps.lists_steps()
                && steps.has_code()
        };
        (has_readings(steps.old) || has_readings(steps.new)).then(|| {
            let edit = question.changed.map(|changed| edit_of(changed, steps));
            let after_edit = |steps: &'a dyn Steps| steps.readings_after(edit.as_ref()?);
            let (old, new) = parallel::join(|| after_edit(steps.old), || after_edit(steps.new));
            Self { steps, after_edit: Sides { old, new } }
        })
    }

    /// Adds what the node's steps see differently to `found`, unless that is there already. Code at
    /// which the real tool stops is a gap, since the node's data is compared all the same.
    pub fn add_to(
        &self,
        found: &mut Vec<SeenDifference>,
        pair: NodePair,
        data: &Sides<NodeData>,
        cx: &mut Cx,
    ) {
        let mut read =
            |steps: &dyn Steps, after_edit: &Option<ReadingsAfter>, node, data| match after_edit {
                Some(readings) => readings(node, data, cx),
                None => steps.readings(node, cx),
            };
        let new = read(self.steps.new, &self.after_edit.new, pair.new, &data.new);
        let old = read(self.steps.old, &self.after_edit.old, pair.old, &data.old);
        let readings = match (old.map_err(before_the_change), new) {
            (Ok(old), Ok(new)) => Sides { old, new },
            (_, Err(error)) | (Err(error), _) => return cx.gap(error),
        };
        let of_data = found.len();
        for ((scope, key), seen) in by_scope_and_key(&readings) {
            // That a minion gains or loses a formula is no change to the formula's values.
            if (seen.old.is_empty() || seen.new.is_empty())
                && !self.steps.new.readings_shadow_data()
            {
                continue;
            }
            let reading = ScopedKey { scope, key, pair, readings: &readings, data };
            for values in self.changed_values(&reading, seen) {
                for difference in leaf_differences(key, values) {
                    add_difference(found, of_data, difference, scope);
                }
            }
        }
    }

    /// Pairs the values that one scope no longer sees for a key with those that it sees instead.
    fn changed_values(&self, at: &ScopedKey, seen: Seen) -> Vec<Sides<Option<Value>>> {
        let Sides { mut old, mut new } =
            seen.map(|readings| Vec::from_iter(readings.into_iter().map(|it| it.value.clone())));
        let mut lost: Vec<_> = old.iter().filter(|it| !new.contains(it)).cloned().collect();
        let mut gained: Vec<_> = new.iter().filter(|it| !old.contains(it)).cloned().collect();
        // A side without readings does not read the key, or sees what the node's data has.
        if old.is_empty() {
            old = at.unread_values(self.steps.old, at.pair.old, &at.readings.old, &at.data.old);
            gained.retain(|value| !old.contains(value));
        } else if new.is_empty() {
            let has_scope = at.readings.new.iter().any(|reading| reading.scope == *at.scope);
            new = self.steps.new.values_in_scope(at.pair.new, at.scope, at.key).unwrap_or_default();
            if new.is_empty() && has_scope {
                new.push(at.data.new.get(at.key.as_str()).cloned());
            }
            // In a scope that is gone, no step sees another value.
            lost.retain(|value| !new.is_empty() && !new.contains(value));
        }
        let nth = |own: &[Option<Value>], all: &[Option<Value>], index: usize| {
            own.get(index).or(own.last()).or(all.first()).cloned().flatten()
        };
        (0..lost.len().max(gained.len()))
            .map(|index| Sides { old: nth(&lost, &old, index), new: nth(&gained, &new, index) })
            .collect()
    }
}

/// One key in one scope of one node, with all that the node has on both sides.
struct ScopedKey<'a> {
    scope: &'a Text,
    key: &'a Text,
    pair: NodePair,
    readings: &'a Sides<Vec<Reading>>,
    data: &'a Sides<NodeData>,
}

impl ScopedKey<'_> {
    /// What a side has for the key, where the scope has no reading of it. If the scope is not there
    /// at all, its steps may have come from another, so the readings of all scopes count.
    fn unread_values(
        &self,
        steps: &dyn Steps,
        node: NodeId,
        readings: &[Reading],
        data: &NodeData,
    ) -> Vec<Option<Value>> {
        let mut values = steps.values_in_scope(node, self.scope, self.key).unwrap_or_default();
        if values.is_empty() {
            let of_key = readings.iter().filter(|reading| reading.key == *self.key);
            values.extend(of_key.map(|reading| reading.value.clone()));
            values.push(data.get(self.key.as_str()).cloned());
        }
        values
    }
}

/// The first `of_data` of `found` are differences of the node's data, which need no scope.
fn add_difference(
    found: &mut Vec<SeenDifference>,
    of_data: usize,
    difference: Difference,
    scope: &Text,
) {
    match found.iter().position(|known| known.difference == difference) {
        Some(index) if index < of_data || found[index].scopes.contains(scope) => {}
        Some(index) => found[index].scopes.push(scope.clone()),
        None => found.push(SeenDifference { difference, scopes: vec![scope.clone()] }),
    }
}

/// Tells the changed files of variables, with the keys that differ in them, from the other files.
/// It also finds the playbooks in which the edit cannot spread.
fn edit_of(changed: &[PathBuf], steps: Sides<&dyn Steps>) -> Edit {
    let mut edit = Edit::default();
    for path in changed {
        let (Some(old), Some(new)) = (steps.old.variables_in(path), steps.new.variables_in(path))
        else {
            edit.others.push(path.clone());
            continue;
        };
        let keys = new.keys().chain(old.keys().filter(|key| !new.contains_key(*key)));
        let differing = keys.filter(|key| old.get(*key) != new.get(*key));
        edit.variables
            .push((path.clone(), differing.map(|key| key.text().as_ref().into()).collect()));
    }
    let (old, new) =
        parallel::join(|| steps.old.traces_after(&edit), || steps.new.traces_after(&edit));
    let alike = new.into_iter().filter(|(playbook, traces)| old.get(playbook) == Some(traces));
    edit.confined_in = alike.map(|(playbook, _)| playbook).collect();
    edit
}

type Seen<'r> = Sides<Vec<&'r Reading>>;

/// The readings of each scope and key, unless the two lists are the same from start to end.
fn by_scope_and_key(readings: &Sides<Vec<Reading>>) -> OrderedMap<(&Text, &Text), Seen<'_>> {
    let mut grouped: OrderedMap<_, Seen> = OrderedMap::default();
    let is_same =
        |(a, b): (&Reading, &Reading)| a.key == b.key && a.scope == b.scope && a.value == b.value;
    if readings.old.len() == readings.new.len()
        && readings.old.iter().zip(&readings.new).all(is_same)
    {
        return grouped;
    }
    for reading in &readings.new {
        grouped.entry((&reading.scope, &reading.key)).or_default().new.push(reading);
    }
    for reading in &readings.old {
        grouped.entry((&reading.scope, &reading.key)).or_default().old.push(reading);
    }
    grouped
}

fn leaf_differences(key: &Text, values: Sides<Option<Value>>) -> Vec<Difference> {
    let maps = values
        .map(|value| Arc::new(Map::from_iter(value.map(|value| (key.clone().into(), value)))));
    let mut found = differences(&maps.old, &maps.new);
    // The reason why a value is unknown names a line, which any edit may move.
    let is_unknown = |side: &Option<Value>| {
        side.as_ref().is_some_and(|value| matches!(value.kind, Kind::Unknown(_)))
    };
    found.retain(|difference| !(is_unknown(&difference.left) && is_unknown(&difference.right)));
    found
}
