//! Which definitions meet on which nodes.
//!
//! Definitions are numbered once for each layer. A node then costs a few array writes for each of
//! its keys, and the values are looked at once for each distinct run of definitions.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use indexmap::IndexSet;

use crate::diagnostic::Diagnostic;
use crate::fleet::check::{
    Checks, Definition, Finding, LayerRole, Merging, Overlap, Stack, StackLayer,
};
use crate::fleet::{Cx, NodeId};
use crate::insight::each::for_each;
use crate::value::{Key, KeyPath, Map, OrderedMap, OrderedSet, Origin, Source, Text, Value};

/// The layers that are remembered by their address are kept alive, up to this many keys in all.
const MAX_REMEMBERED_KEYS: usize = 1_000_000;

/// Where a key is written, and its name there. Aliases can bring one spot to several paths.
pub type Spot = (Origin, Text);

pub struct Tally {
    pub keys: OrderedSet<Key>,
    pub definitions: Vec<IndexedDefinition>,
    /// Each distinct layer, as indexes into `definitions`.
    pub layers: OrderedSet<Vec<u32>>,
    /// Each node's layers, strongest first.
    pub stacks: Vec<(NodeId, Vec<u32>)>,
    pub overlaps: Vec<Overlap>,
    /// What no other layer of some node sets, though it sets the dictionary above.
    pub unopposed: HashMap<Spot, Value>,
    /// The dictionaries that merge with others on some node.
    pub merged: HashSet<Spot>,
    /// What the system met on the way.
    pub findings: Vec<Finding>,
}

/// A top-level key in one layer.
pub struct IndexedDefinition {
    /// An index into `Tally::keys`.
    pub key: usize,
    pub value: Value,
    pub role: LayerRole,
    mark: u64,
    /// On some node no other layer sets the key.
    pub is_ever_alone: bool,
    /// A node of the fleet itself gets it, and not only those of its companions.
    pub is_own: bool,
}

/// Definitions of one key, strongest first, each with `Definition::is_above_unread`.
type Run = Vec<(u32, bool)>;

/// Where a layer's data lies in memory, with its role, mark and key prefix.
type Address = (usize, LayerRole, u64, Option<Text>);

#[derive(Default)]
struct Counter {
    keys: OrderedSet<Key>,
    definitions: Vec<IndexedDefinition>,
    numbers: HashMap<(usize, Origin, Value, LayerRole, u64), u32>,
    layers: OrderedSet<Vec<u32>>,
    by_address: HashMap<Address, (Arc<Map>, u32)>,
    remembered_keys: usize,
    stacks: Vec<(NodeId, Vec<u32>)>,
    runs: OrderedMap<(Run, Merging), Vec<NodeId>>,
    /// For each key: the present node's run, and how many unread layers were above its last member.
    present: Vec<(Run, usize)>,
    findings: Vec<Finding>,
}

impl Tally {
    /// The errors are those that the tool stops at. `broken` files count as unread.
    pub fn of(
        checks: &dyn Checks,
        broken: &IndexSet<Source>,
        cx: &mut Cx,
    ) -> Result<Self, Vec<Diagnostic>> {
        let mut counter = Counter::default();
        let mut faults = IndexSet::new();
        let mut missed = Cx::default();
        missed.progress = cx.progress.clone();
        each_node(checks, &mut missed, |node, stacks| match stacks {
            Ok(stacks) => {
                stacks.into_iter().for_each(|stack| counter.add(Some(node), stack, broken))
            }
            Err(fault) => drop(faults.insert(fault)),
        })?;
        if !faults.is_empty() {
            return Err(faults.into_iter().collect());
        }
        cx.absorb(&missed);
        for companion in checks.companions() {
            let Some(checks) = companion.checks() else { continue };
            each_node(&*checks, &mut missed, |_, stacks| {
                stacks.into_iter().flatten().for_each(|stack| counter.add(None, stack, broken));
            })?;
        }
        Ok(counter.finish())
    }
}

fn each_node(
    checks: &dyn Checks,
    cx: &mut Cx,
    mut take: impl FnMut(NodeId, Result<Vec<Stack>, Diagnostic>),
) -> Result<(), Vec<Diagnostic>> {
    let keep = |node: &NodeId, stacks| {
        take(*node, stacks);
        Ok(())
    };
    for_each(&checks.nodes(), cx, |node, cx| Ok(checks.stacks(*node, cx)), keep)
        .map_err(|error: Diagnostic| vec![error])
}

impl Counter {
    /// `node` is `None` for a companion's.
    fn add(&mut self, node: Option<NodeId>, stack: Stack, broken: &IndexSet<Source>) {
        let (mut layers, mut keys, mut unread) =
            (Vec::with_capacity(stack.layers.len()), Vec::new(), 0);
        for stack_layer in &stack.layers {
            let Some(data) =
                stack_layer.data.as_ref().filter(|_| !broken.contains(&stack_layer.source))
            else {
                unread += 1;
                continue;
            };
            let layer = self.layer(stack_layer, data);
            layers.push(layer);
            for &number in &self.layers[layer as usize] {
                let definition = &mut self.definitions[number as usize];
                definition.is_own |= node.is_some();
                let (run, unread_before) = &mut self.present[definition.key];
                match run.last_mut() {
                    Some((_, is_above_unread)) => *is_above_unread = *unread_before < unread,
                    None => keys.push(definition.key),
                }
                *unread_before = unread;
                run.push((number, false));
            }
        }
        for key in keys {
            let mut run = std::mem::take(&mut self.present[key].0);
            if let [(only, _)] = run[..] {
                self.definitions[only as usize].is_ever_alone = true;
            } else {
                let entry = (run, (stack.merging)(&self.keys[key]));
                match self.runs.get_mut(&entry) {
                    Some(nodes) => nodes.extend(node),
                    None => drop(self.runs.insert(entry.clone(), Vec::from_iter(node))),
                }
                run = entry.0;
            }
            run.clear();
            self.present[key].0 = run;
        }
        if let Some(node) = node {
            self.stacks.push((node, layers));
            self.findings.extend(stack.findings.into_iter().map(|finding| finding.on(&[node])));
        }
    }

    fn layer(&mut self, stack_layer: &StackLayer, data: &Arc<Map>) -> u32 {
        let &StackLayer { role, mark, ref key_prefix, .. } = stack_layer;
        let address = (Arc::as_ptr(data).addr(), role, mark, key_prefix.clone());
        if let Some((_, layer)) = self.by_address.get(&address) {
            return *layer;
        }
        let is_served = |key: &Key| {
            key_prefix.as_ref().is_none_or(|prefix| key.text().starts_with(prefix.as_str()))
        };
        let numbers = data.iter().filter(|(key, _)| is_served(key)).map(|(key, value)| {
            let key =
                self.keys.get_index_of(key).unwrap_or_else(|| self.keys.insert_full(key.clone()).0);
            *self.numbers.entry((key, value.origin, value.clone(), role, mark)).or_insert_with(
                || {
                    let value = value.clone();
                    self.definitions.push(IndexedDefinition {
                        key,
                        value,
                        role,
                        mark,
                        is_ever_alone: false,
                        is_own: false,
                    });
                    self.definitions.len() as u32 - 1
                },
            )
        });
        let layer = self.layers.insert_full(numbers.collect()).0 as u32;
        self.present.resize_with(self.keys.len(), Default::default);
        self.remembered_keys += data.len();
        if self.remembered_keys > MAX_REMEMBERED_KEYS {
            self.by_address.clear();
            self.remembered_keys = 0;
        }
        self.by_address.insert(address, (data.clone(), layer));
        layer
    }

    fn finish(self) -> Tally {
        let Self { keys, definitions, layers, stacks, runs, findings, .. } = self;
        let mut splitter = Splitter::default();
        for ((run, merging), nodes) in runs {
            let mut rivals: Vec<Definition> = Vec::with_capacity(run.len());
            for &(number, is_above_unread) in &run {
                let IndexedDefinition { value, role, mark, .. } = &definitions[number as usize];
                // A file that applies twice is no rival of itself.
                match rivals
                    .iter_mut()
                    .find(|rival| rival.value.origin == value.origin && rival.value == *value)
                {
                    Some(first) if *role != LayerRole::Override => first.role = *role,
                    Some(_) => {}
                    None => rivals.push(Definition {
                        value: value.clone(),
                        role: *role,
                        mark: *mark,
                        is_above_unread,
                    }),
                }
                rivals
                    .last_mut()
                    .into_iter()
                    .for_each(|last| last.is_above_unread |= is_above_unread);
            }
            let key = &keys[definitions[run[0].0 as usize].key];
            splitter.split(&KeyPath::default(), key, rivals, merging, &nodes.into());
        }
        let Splitter { overlaps, unopposed, merged } = splitter;
        Tally { keys, definitions, layers, stacks, overlaps, unopposed, merged, findings }
    }
}

#[derive(Default)]
struct Splitter {
    overlaps: Vec<Overlap>,
    unopposed: HashMap<Spot, Value>,
    merged: HashSet<Spot>,
}

impl Splitter {
    /// Descends into dictionaries for as long as all the rivals merge.
    fn split(
        &mut self,
        above: &KeyPath,
        key: &Key,
        rivals: Vec<Definition>,
        merging: Merging,
        nodes: &Arc<[NodeId]>,
    ) {
        let maps: Option<Vec<_>> = rivals.iter().map(|rival| rival.value.as_map()).collect();
        let Some(maps) = maps.filter(|_| merging.is_deep() && rivals.len() > 1) else {
            match rivals.as_slice() {
                [only] => self.leave_unopposed(key, &only.value),
                _ => self.overlaps.push(Overlap {
                    path: above.child(key.text()),
                    definitions: rivals,
                    merging,
                    nodes: nodes.clone(),
                }),
            }
            return;
        };
        let path = above.child(key.text());
        for (position, map) in maps.iter().enumerate() {
            self.merged.insert(spot(key, &rivals[position].value));
            for (key, value) in map.iter() {
                if maps[..position].iter().any(|stronger| stronger.contains_key(key)) {
                    continue;
                }
                if !maps[position + 1..].iter().any(|weaker| weaker.contains_key(key)) {
                    self.leave_unopposed(key, value);
                    continue;
                }
                let mut inner: Vec<Definition> = Vec::new();
                for (rival, map) in rivals.iter().zip(&maps).skip(position) {
                    match (map.get(key), inner.last_mut()) {
                        (Some(value), _) => {
                            inner.push(Definition { value: value.clone(), ..*rival })
                        }
                        (None, Some(last)) => last.is_above_unread |= rival.is_above_unread,
                        (None, None) => {}
                    }
                }
                self.split(&path, key, inner, merging, nodes);
            }
        }
    }

    fn leave_unopposed(&mut self, key: &Key, value: &Value) {
        self.unopposed.entry(spot(key, value)).or_insert_with(|| value.clone());
    }
}

pub fn spot(key: &Key, value: &Value) -> Spot {
    match key {
        Key::Str(text) => (value.origin, text.clone()),
        other => (value.origin, other.text().into()),
    }
}
