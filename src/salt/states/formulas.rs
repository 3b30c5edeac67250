//! A formula's final values: the dictionaries that a minion's states and templates take from its
//! `map.jinja`, each part at the line that won, and the values that lost.

use std::sync::Arc;

use foldhash::HashMap;

use super::run::Run;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::steps::{Reading, Scope, StepName};
use crate::fleet::{Cx, Fleet, NodeId};
use crate::jinja::Replacement;
use crate::salt::doubt::unknown_parts;
use crate::salt::fleet::SaltFleet;
use crate::salt::render::{Import, PillarLines, Rendering};
use crate::value::trace::{Content, Layer, Trace, stage};
use crate::value::traced_text::Detail;
use crate::value::{Key, Kind, Map, NodeData, OrderedMap, Origin, Source, Text, Value};

/// Names that say nothing of their formula. A dictionary of such a name goes by the formula's.
const GENERIC_NAMES: [&str; 3] = ["map", "mapdata", "defaults"];

pub struct Formula {
    /// The directory of its `map.jinja`, with dots: `nginx`.
    name: Text,
    values: Map,
    /// The first state of the first file that takes its values.
    step: StepName,
    /// The values that lost, by the key and the line of the value that beat them.
    losers: HashMap<(Key, Origin), Value>,
}

/// The formulas of one minion, by their names, as they are being found.
#[derive(Default)]
struct Formulas(OrderedMap<Text, Formula>);

impl SaltFleet {
    pub(super) fn formulas(&self, node: NodeId, cx: &mut Cx) -> Result<Vec<Formula>> {
        let run = self.run(node, Detail::Sources, cx)?;
        cx.gaps.extend(run.holes.iter().cloned());
        Ok(formulas_of(&run))
    }

    /// A formula's values as the node's data, which is what `--formula` shows.
    pub(in crate::salt) fn formula_data(
        &self,
        node: NodeId,
        name: &str,
        cx: &mut Cx,
    ) -> Result<NodeData> {
        let run = self.run(node, Detail::Sources, cx)?;
        let formulas = formulas_of(&run);
        let Some(formula) = formulas.iter().find(|formula| formula.name == name) else {
            cx.gaps.extend(run.holes.iter().cloned());
            let minion = self.nodes().name(node);
            let absent =
                Diagnostic::new(format!("no state of {minion} takes values from a formula {name}"));
            cx.warn(absent.suggesting(name, formulas.iter().map(|formula| formula.name.as_str())));
            return Ok(NodeData::default());
        };
        for unknown in formula.values.values().flat_map(unknown_parts) {
            cx.gap(unknown.gap("this value is unknown", &[]));
        }
        if let Some(trace) = cx.trace() {
            formula.explain(run.pillar_lines(), trace);
        }
        Ok(Arc::new(formula.values.clone()).into())
    }
}

fn formulas_of(run: &Run) -> Vec<Formula> {
    let highstate = &run.highstate;
    let mut first_states = vec![None; highstate.files.0.len()];
    for state in highstate.states.iter().rev() {
        first_states[state.file] = Some(state);
    }
    let mut formulas = Formulas::default();
    for (file, state) in highstate.files.0.iter().zip(first_states) {
        let whole = || StepName { label: file.sls.clone(), at: file.source.whole() };
        let step = state.map_or_else(whole, |state| state.step_name());
        formulas.add(run, &file.environment, &file.rendering, &step);
    }
    for (state, rendering) in run.template_renderings() {
        formulas.add(run, &highstate.file_of(state).environment, &rendering, &state.step_name());
    }
    formulas.0.into_values().collect()
}

impl Formulas {
    fn add<T>(&mut self, run: &Run, environment: &str, rendering: &Rendering<T>, step: &StepName) {
        for Import { from, name, value } in &rendering.imports {
            let formula_name = formula_of(run, environment, *from);
            let formula = self.0.entry(formula_name).or_insert_with_key(|name| Formula {
                name: name.clone(),
                values: Map::default(),
                step: step.clone(),
                losers: HashMap::default(),
            });
            let own_name = Key::from(formula.name.rsplit('.').next().unwrap_or_default());
            let is_other = formula.values.get(&own_name).is_some_and(|known| known != value);
            let is_generic = GENERIC_NAMES.contains(&name.as_str());
            let key = if is_generic && !is_other { own_name } else { name.clone().into() };
            if formula.values.contains_key(&key) {
                continue;
            }
            formula.values.insert(key, value.clone());
            for Replacement { key, winner, loser } in &rendering.replacements {
                formula.losers.entry((key.clone(), *winner)).or_insert_with(|| loser.clone());
            }
        }
    }
}

/// The name of the formula that a file belongs to: its directory, or else its own stem.
fn formula_of(run: &Run, environment: &str, file: Source) -> Text {
    let shown = file.name();
    let tree = run.tree.environment(environment);
    let path = tree.and_then(|tree| tree.files.name_of(shown.as_str().as_ref()));
    let path = path.as_deref().unwrap_or(&shown);
    match path.rsplit_once('/') {
        Some((directory, _)) => directory.replace('/', ".").into(),
        None => path.split('.').next().unwrap_or_default().into(),
    }
}

impl Formula {
    pub fn readings(&self) -> impl Iterator<Item = Reading> {
        self.values.iter().map(|(key, value)| Reading {
            key: key.text().as_ref().into(),
            value: Some(value.clone()),
            scope: format!("formula {}", self.name).into(),
            step: self.step.clone(),
        })
    }

    pub fn scope(&self) -> Scope {
        Scope {
            name: self.name.clone(),
            options: vec![("formula", self.name.to_string())],
            values: Arc::new(self.values.clone()),
        }
    }

    /// Reports the values that won and lost, as layers.
    fn explain(&self, pillar: &PillarLines, trace: &mut Trace) {
        let mut layers = Layers::default();
        let mut pending: Vec<_> =
            self.values.iter().map(|(key, it)| (vec![key.clone()], it)).collect();
        while let Some((path, value)) = pending.pop() {
            layers.add(&path, &self.contenders(&path, value));
            for (key, entry) in value.as_map().into_iter().flat_map(|entries| entries.iter()) {
                pending.push(([path.as_slice(), std::slice::from_ref(key)].concat(), entry));
            }
        }
        for (source, data) in layers.weakest_first() {
            let name = if pillar.has_file(source) {
                "pillar".to_owned()
            } else {
                format!("formula {}", self.name)
            };
            let layer = Layer::new(name, source, Content::Data(Arc::new(data)));
            trace.add_stronger(Layer { stage: stage(source), ..layer });
        }
        let name = self.name.clone();
        trace.set_reason(move |stronger, weaker| {
            if stronger.source == weaker.source {
                return format!("the formula {name} merges this branch over that one");
            }
            format!("the formula {name} merges {} over {}", stronger.source, weaker.source)
        });
    }

    /// The value at a path and those that it has beaten, weakest first. A dictionary that has
    /// beaten nothing is told by its entries alone.
    fn contenders<'a>(&'a self, path: &[Key], winner: &'a Value) -> Vec<&'a Value> {
        let mut chain = vec![winner];
        while let Some((key, stronger)) = path.last().zip(chain.last())
            && let Some(loser) = self.losers.get(&(key.clone(), stronger.origin))
            && chain.iter().all(|known| known.origin != loser.origin)
        {
            chain.push(loser);
        }
        if chain.len() == 1 && winner.as_map().is_some_and(|entries| !entries.is_empty()) {
            chain.clear();
        }
        chain.reverse();
        chain
    }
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
