//! Why a formula has its values: what each of them has beaten, as the layers of a trace.

use std::sync::Arc;

use foldhash::HashMap;

use super::formulas::Formula;
use crate::value::trace::{Content, Layer, Trace, stage};
use crate::value::{Key, Kind, Map, OrderedMap, Origin, Source, Value};

/// How the pillar came about, for the values that a formula takes from it.
pub struct PillarTrace {
    trace: Trace,
    /// The path of each entry of the pillar, by its own key and line.
    paths: HashMap<(Key, Origin), Vec<Key>>,
}

impl PillarTrace {
    pub fn new(pillar: &Map, trace: Trace) -> Self {
        let mut paths = HashMap::default();
        for (path, value) in all_entries(pillar) {
            paths.extend(path.last().map(|key| ((key.clone(), value.origin), path.clone())));
        }
        Self { trace, paths }
    }

    /// The values that this one has beaten within the pillar, strongest first.
    fn beaten_by(&self, key: &Key, winner: &Value) -> Vec<&Value> {
        let path = self.paths.get(&(key.clone(), winner.origin));
        let Some((first, rest)) = path.and_then(|path| path.split_first()) else {
            return Vec::new();
        };
        let found = self.trace.layers().filter_map(|layer| {
            rest.iter().try_fold(layer.data()?.get(first)?, |value, key| value.as_map()?.get(key))
        });
        found.filter(|value| value.origin != winner.origin && winner.as_map().is_none()).collect()
    }

    fn layer_of(&self, file: Source) -> Option<&Layer> {
        self.trace.layers().find(|layer| layer.source == file)
    }
}

impl Formula {
    /// Reports the values that won and lost.
    pub fn explain(&self, pillar: PillarTrace, trace: &mut Trace) {
        let mut layers = Layers::default();
        for (path, value) in all_entries(&self.values) {
            if let Some(key) = path.last() {
                layers.add(&path, &self.contenders(key, value, &pillar));
            }
        }
        let formula = format!("formula {}", self.name);
        for (source, data) in layers.weakest_first() {
            let name = pillar.layer_of(source).map_or(formula.as_str(), |layer| &layer.name);
            let layer = Layer::new(name, source, Content::Data(Arc::new(data)));
            trace.add_stronger(Layer { stage: stage(source), ..layer });
        }
        trace.set_reason(move |stronger, weaker| {
            match (pillar.layer_of(stronger.source), pillar.layer_of(weaker.source)) {
                _ if stronger.source == weaker.source => {
                    format!("the {formula} merges that branch over this one")
                }
                (Some(stronger), Some(weaker)) => pillar.trace.why(stronger, weaker),
                (Some(_), None) => format!("the {formula} merges the pillar over it"),
                (None, _) => format!("the {formula} merges {} over it", stronger.source),
            }
        });
    }

    /// The value under a key and those that it has beaten, weakest first. A dictionary that has
    /// beaten nothing is told by its entries alone.
    fn contenders<'a>(
        &'a self,
        key: &Key,
        winner: &'a Value,
        pillar: &'a PillarTrace,
    ) -> Vec<&'a Value> {
        let mut chain: Vec<&Value> = Vec::new();
        let mut next = Some(winner);
        while let Some(value) =
            next.filter(|it| chain.iter().all(|known| known.origin != it.origin))
        {
            chain.push(value);
            chain.extend(pillar.beaten_by(key, value));
            next = self.losers.get(&(key.clone(), value.origin));
        }
        if chain.len() == 1 && winner.as_map().is_some_and(|entries| !entries.is_empty()) {
            chain.clear();
        }
        chain.reverse();
        chain
    }
}

/// Each entry of a dictionary and of those inside it, with its path. One comes before its own.
fn all_entries(data: &Map) -> Vec<(Vec<Key>, &Value)> {
    let mut found = Vec::new();
    let mut pending: Vec<_> = data.iter().rev().map(|(key, it)| (vec![key.clone()], it)).collect();
    while let Some((path, value)) = pending.pop() {
        for (key, entry) in value.as_map().into_iter().flat_map(|entries| entries.iter().rev()) {
            pending.push(([path.as_slice(), std::slice::from_ref(key)].concat(), entry));
        }
        found.push((path, value));
    }
    found
}

/// What each file gives a formula. One that sets a key several times, as in a base entry and in a
/// branch, makes a layer for each time.
#[derive(Default)]
struct Layers {
    data: OrderedMap<(Source, usize), Map>,
    /// The indexes of a weaker and a stronger layer, for each time that one beat the other.
    contests: Vec<(usize, usize)>,
}

impl Layers {
    fn add(&mut self, path: &[Key], contenders: &[&Value]) {
        let mut weaker = None;
        for (place, value) in contenders.iter().enumerate() {
            let source = value.origin.source;
            let earlier =
                contenders[..place].iter().filter(|it| it.origin.source == source).count();
            let entry = self.data.entry((source, earlier));
            let index = entry.index();
            let is_winner = place + 1 == contenders.len();
            // The entries of a winning dictionary are added one by one, each to its own layer.
            let own = match value.as_map() {
                Some(_) if is_winner => Value::map(Map::default(), value.origin),
                _ => (*value).clone(),
            };
            insert(entry.or_default(), path, own);
            self.contests.extend(weaker.map(|weaker| (weaker, index)));
            weaker = Some(index);
        }
    }

    /// Each layer comes after all that it beats, as far as there is such an order.
    fn weakest_first(mut self) -> Vec<(Source, Map)> {
        let mut left: Vec<usize> = (0..self.data.len()).collect();
        let mut sorted = Vec::new();
        while !left.is_empty() {
            let beats_none =
                |layer: &usize| self.contests.iter().all(|(_, stronger)| stronger != layer);
            let next = left.remove(left.iter().position(beats_none).unwrap_or(0));
            self.contests.retain(|(weaker, _)| *weaker != next);
            let layer = self.data.get_index_mut(next);
            sorted.extend(layer.map(|((source, _), data)| (*source, std::mem::take(data))));
        }
        sorted
    }
}

/// Sets a path, making the dictionaries on the way.
fn insert(data: &mut Map, path: &[Key], value: Value) {
    let Some((key, rest)) = path.split_first() else { return };
    if rest.is_empty() {
        data.insert(key.clone(), value);
        return;
    }
    let holder =
        data.entry(key.clone()).or_insert_with(|| Value::map(Map::default(), value.origin));
    if let Kind::Map(entries) = &mut holder.kind {
        insert(Arc::make_mut(entries), rest, value);
    }
}
