//! Merging any number of values, such as those of a glob's files.

use super::{Conflicts, Merge};
use crate::diagnostic::Result;
use crate::value::{Kind, OrderedMap, Origin, Value};

/// Up to this many values are simply merged in turn.
const FEW: usize = 16;

impl Merge {
    /// Merges the values, which are given strongest first. `knockouts` gets the places of the items
    /// that removed others.
    pub fn merge_all(
        &self,
        values: &[Value],
        knockouts: &mut Vec<Origin>,
    ) -> Result<Option<Value>> {
        // Each step copies the sum so far, so many values in turn take quadratic time.
        if values.len() > FEW && self.may_regroup(values) {
            // An error has to name the first value at fault, so it is left to the merge in turn.
            if let Ok(sum) = self.by_halves(values) {
                return Ok(Some(sum));
            }
        }
        self.in_turn(values, knockouts)
    }

    fn in_turn(&self, values: &[Value], knockouts: &mut Vec<Origin>) -> Result<Option<Value>> {
        let Some((first, others)) = values.split_first() else { return Ok(None) };
        let mut sum = self.start(first.clone());
        for value in others {
            sum = self.join(sum, value.clone(), knockouts)?;
        }
        Ok(Some(sum))
    }

    /// Merges each half and then the two results, which copies far less than a merge in turn.
    fn by_halves(&self, values: &[Value]) -> Result<Value> {
        if let [only] = values {
            return Ok(only.clone());
        }
        let (stronger, weaker) = values.split_at(values.len() / 2);
        self.join(self.by_halves(stronger)?, self.by_halves(weaker)?, &mut Vec::new())
    }

    /// Whether the result is the same however the values are bracketed.
    fn may_regroup(&self, values: &[Value]) -> bool {
        match self {
            Self::First | Self::Unique => true,
            Self::Hash => values.iter().all(|value| value.as_map().is_some()),
            Self::Deep(deep) => {
                let is_plain = deep.knockout_prefix.is_none()
                    && !deep.merge_hash_arrays
                    && !deep.sort_merged_arrays;
                is_plain
                    && deep.conflicts == Conflicts::Stronger
                    && are_of_one_shape(&Vec::from_iter(values))
            }
        }
    }
}

/// Whether, at every depth, hashes meet only hashes, lists only lists, and scalars only scalars.
fn are_of_one_shape(values: &[&Value]) -> bool {
    let is_scalar = |value: &&Value| {
        !matches!(value.kind, Kind::Map(_) | Kind::List(_) | Kind::Null | Kind::Unknown(_))
    };
    if values.len() == 1
        || values.iter().all(is_scalar)
        || values.iter().all(|value| value.as_list().is_some())
    {
        return true;
    }
    let mut by_key: OrderedMap<_, Vec<&Value>> = OrderedMap::default();
    for value in values {
        let Some(map) = value.as_map().filter(|map| !map.is_empty()) else { return false };
        for (key, entry) in map.iter() {
            by_key.entry(key).or_default().push(entry);
        }
    }
    by_key.values().all(|entries| are_of_one_shape(entries))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::{Key, Map, Source};

    /// The kind of each entry follows from its key.
    fn hash(random: &mut fastrand::Rng, at: Origin, depth: usize) -> Value {
        let mut map = Map::default();
        for _ in 0..random.usize(1..4) {
            let number = random.usize(..30);
            let entry = match number % 3 {
                0 if depth < 2 => hash(random, at, depth + 1),
                1 => list(random, at),
                _ => Value::new(
                    if random.bool() {
                        Kind::Bool(random.bool())
                    } else {
                        Kind::Int(random.i64(..9))
                    },
                    at,
                ),
            };
            map.insert(Key::from(format!("k{number}").as_str()), entry);
        }
        Value::map(map, at)
    }

    fn list(random: &mut fastrand::Rng, at: Origin) -> Value {
        Value::list(
            (0..random.usize(..4)).map(|_| Value::new(Kind::Int(random.i64(0..6)), at)).collect(),
            at,
        )
    }

    #[test]
    fn halves_give_the_value_the_order_and_the_origins_of_a_merge_in_turn() {
        for seed in 0..200 {
            let mut random = fastrand::Rng::with_seed(seed);
            for name in ["unique", "hash", "deep"] {
                let merge = Merge::named(name).unwrap();
                let value = |line| match name {
                    "unique" => list(&mut random, Source::file("a").line(line)),
                    _ => hash(&mut random, Source::file("a").line(line), 0),
                };
                let values: Vec<Value> = (1..30).map(value).collect();
                assert!(merge.may_regroup(&values));
                let expected = merge.in_turn(&values, &mut Vec::new()).unwrap().unwrap();
                assert_eq!(
                    format!("{:?}", merge.by_halves(&values).unwrap()),
                    format!("{expected:?}"),
                    "{name} {seed}"
                );
            }
        }
    }
}
