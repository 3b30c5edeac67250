//! The changes that only a step sees: those of a role's defaults, variables and parameters.

use std::sync::Arc;

use super::{NodePair, Question, Sides, before_the_change};
use crate::fleet::Cx;
use crate::fleet::steps::{Reading, Steps};
use crate::insight::leaves::{Difference, differences};
use crate::value::{Kind, Map, NodeData, OrderedMap, Text, Value};

/// A difference, and the scopes whose steps see it. There are none if it is in the node's data.
pub struct SeenDifference {
    pub difference: Difference,
    pub scopes: Vec<Text>,
}

/// Compares what the steps of both sides read.
pub struct ReadingComparer<'a> {
    steps: Sides<&'a dyn Steps>,
}

impl<'a> ReadingComparer<'a> {
    /// `None` if neither side has code.
    pub fn new(question: Question<'a>) -> Option<Self> {
        let steps = Sides { old: question.old.steps()?, new: question.new.steps()? };
        (steps.old.has_code() || steps.new.has_code()).then_some(Self { steps })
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
        let new = self.steps.new.readings(pair.new, cx);
        let old = self.steps.old.readings(pair.old, cx);
        let readings = match (old.map_err(before_the_change), new) {
            (Ok(old), Ok(new)) => Sides { old, new },
            (_, Err(error)) | (Err(error), _) => return cx.gap(error),
        };
        let of_data = found.len();
        for ((scope, key), seen) in by_scope_and_key(&readings) {
            let in_data = data.as_ref().map(|data| data.get(key.as_str()));
            let Some(seen) = self.completed(seen, pair, (scope, key), in_data) else { continue };
            for values in changed_values(&seen) {
                for difference in leaf_differences(key, values) {
                    match found.iter().position(|known| known.difference == difference) {
                        Some(index) if index < of_data => {}
                        Some(index) if found[index].scopes.contains(scope) => {}
                        Some(index) => found[index].scopes.push(scope.clone()),
                        None => {
                            found.push(SeenDifference { difference, scopes: vec![scope.clone()] })
                        }
                    }
                }
            }
        }
    }

    /// The values that a scope sees for a key on each side. A side on which no step reads the key
    /// has the values that its steps would see. `None` if those cover what the other side reads.
    fn completed(
        &self,
        seen: Seen,
        pair: NodePair,
        (scope, key): (&Text, &Text),
        in_data: Sides<Option<&Value>>,
    ) -> Option<Sides<Vec<Option<Value>>>> {
        let read = seen.map(|side| side.iter().map(|it| it.value.clone()).collect::<Vec<_>>());
        let unread = |steps: &dyn Steps, node, in_data: Option<&Value>, other: &[Option<Value>]| {
            let mut values = steps.values_in_scope(node, scope, key).unwrap_or_default();
            values.extend(values.is_empty().then(|| in_data.cloned()));
            other.iter().any(|value| !values.contains(value)).then_some(values)
        };
        Some(if read.old.is_empty() {
            Sides { old: unread(self.steps.old, pair.old, in_data.old, &read.new)?, ..read }
        } else if read.new.is_empty() {
            Sides { new: unread(self.steps.new, pair.new, in_data.new, &read.old)?, ..read }
        } else {
            read
        })
    }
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

/// Pairs the values that one scope no longer sees for a key with those that it sees instead.
fn changed_values(seen: &Sides<Vec<Option<Value>>>) -> Vec<Sides<Option<&Value>>> {
    let Sides { old, new } =
        seen.as_ref().map(|values| values.iter().map(Option::as_ref).collect::<Vec<_>>());
    let lost: Vec<_> = old.iter().filter(|value| !new.contains(value)).collect();
    let gained: Vec<_> = new.iter().filter(|value| !old.contains(value)).collect();
    let mut pairs = Vec::new();
    for index in 0..lost.len().max(gained.len()) {
        pairs.push(Sides {
            old: **lost.get(index).or(lost.last()).unwrap_or(&&old[0]),
            new: **gained.get(index).or(gained.last()).unwrap_or(&&new[0]),
        });
    }
    pairs
}

fn leaf_differences(key: &Text, values: Sides<Option<&Value>>) -> Vec<Difference> {
    let maps = values.map(|value| {
        Arc::new(Map::from_iter(value.map(|value| (key.clone().into(), value.clone()))))
    });
    let mut found = differences(&maps.old, &maps.new);
    // The reason why a value is unknown names a line, which any edit may move.
    let is_unknown = |side: &Option<Value>| {
        side.as_ref().is_some_and(|value| matches!(value.kind, Kind::Unknown(_)))
    };
    found.retain(|difference| !(is_unknown(&difference.left) && is_unknown(&difference.right)));
    found
}
