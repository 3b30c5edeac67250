//! Every definition of a top-level key in the fleet, and which of them meet on which nodes.
//!
//! Definitions are numbered once for each layer. A node then costs a few array writes for each of
//! its keys, and the values are looked at once for each distinct chain of definitions.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use indexmap::IndexSet;

use super::overlaps::{KeySite, OverlapFinder};
use crate::diagnostic::Diagnostic;
use crate::fleet::check::{
    Checks, Definition, Finding, LayerRole, Merging, Overlap, Stack, StackLayer,
};
use crate::fleet::{Cx, NodeId};
use crate::insight::each::for_each;
use crate::value::{Key, KeyPath, Map, OrderedMap, OrderedSet, Origin, Source, Text, Value};

/// The layers that are remembered by their address are kept alive, up to this many keys in all.
const MAX_REMEMBERED_KEYS: usize = 1_000_000;

/// An index into `DefinitionIndex::definitions`.
pub type DefinitionId = u32;
/// An index into `DefinitionIndex::layers`.
pub type LayerId = u32;

pub struct DefinitionIndex {
    /// The top-level keys.
    pub keys: OrderedSet<Key>,
    pub definitions: Vec<IndexedDefinition>,
    /// The definitions of each distinct layer.
    pub layers: OrderedSet<Vec<DefinitionId>>,
    /// Each node's layers, strongest first.
    pub stacks: Vec<(NodeId, Vec<LayerId>)>,
    pub overlaps: Vec<Overlap>,
    /// See `OverlapFinder::unopposed`.
    pub unopposed: HashMap<KeySite, Value>,
    /// See `OverlapFinder::merged`.
    pub merged: HashSet<KeySite>,
    /// What the system found while it made the nodes' stacks.
    pub findings: Vec<Finding>,
}

/// A top-level key in one layer.
pub struct IndexedDefinition {
    /// An index into `DefinitionIndex::keys`.
    pub key: usize,
    pub value: Value,
    pub role: LayerRole,
    mark: u64,
    /// On some node no other layer sets the key.
    pub is_ever_alone: bool,
    /// A node of the fleet itself gets this definition, and not only those of `Checks::companions`.
    pub is_own: bool,
}

impl DefinitionIndex {
    /// Indexes the fleet and its companions. The errors are those that the tool stops at. The
    /// `broken` files count as unread.
    pub fn of(
        checks: &dyn Checks,
        broken: &IndexSet<Source>,
        cx: &mut Cx,
    ) -> Result<Self, Vec<Diagnostic>> {
        let mut builder = IndexBuilder::default();
        let mut faults = IndexSet::new();
        let mut own_cx = cx.sibling();
        for_each_node(checks, &mut own_cx, |node, stacks| match stacks {
            Ok(stacks) => {
                for stack in stacks {
                    builder.add(Some(node), stack, broken);
                }
            }
            Err(fault) => {
                faults.insert(fault);
            }
        })?;
        if !faults.is_empty() {
            return Err(faults.into_iter().collect());
        }
        cx.absorb(&own_cx);

        // A companion's faults and gaps are left to a check of its own.
        for companion in checks.companions() {
            let Some(checks) = companion.checks() else { continue };
            for_each_node(&*checks, &mut cx.sibling(), |_, stacks| {
                for stack in stacks.unwrap_or_default() {
                    builder.add(None, stack, broken);
                }
            })?;
        }
        Ok(builder.finish())
    }

    pub fn definition(&self, id: DefinitionId) -> &IndexedDefinition {
        &self.definitions[id as usize]
    }
}

/// Hands each node's stacks, or its fault, to `take`. It fails only when it is cancelled.
fn for_each_node(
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

/// The definitions of one key on one node, strongest first.
type Chain = Vec<ChainLink>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct ChainLink {
    definition: DefinitionId,
    /// See `Definition::is_above_unread`.
    is_above_unread: bool,
}

/// A key's chain on the node that is being added.
#[derive(Default)]
struct OpenChain {
    links: Chain,
    /// How many unread layers were above the last link.
    unread_above: usize,
}

/// Two layers' definitions are one if all of this is equal.
#[derive(PartialEq, Eq, Hash)]
struct DefinitionIdentity {
    key: usize,
    origin: Origin,
    value: Value,
    role: LayerRole,
    mark: u64,
}

/// Tells a layer that was seen before, without a look at its data.
#[derive(PartialEq, Eq, Hash)]
struct LayerAddress {
    data: usize,
    role: LayerRole,
    mark: u64,
    key_prefix: Option<Text>,
}

#[derive(Default)]
struct IndexBuilder {
    keys: OrderedSet<Key>,
    definitions: Vec<IndexedDefinition>,
    definition_ids: HashMap<DefinitionIdentity, DefinitionId>,
    layers: OrderedSet<Vec<DefinitionId>>,
    /// Each layer is kept with its data, so that the address is not used again.
    layers_by_address: HashMap<LayerAddress, (Arc<Map>, LayerId)>,
    /// How many keys the layers in `layers_by_address` have.
    remembered_keys: usize,
    stacks: Vec<(NodeId, Vec<LayerId>)>,
    /// The nodes that have each chain of two or more definitions.
    chains: OrderedMap<(Chain, Merging), Vec<NodeId>>,
    /// One for each key. They are empty between nodes, and kept for their capacity.
    open_chains: Vec<OpenChain>,
    findings: Vec<Finding>,
}

impl IndexBuilder {
    /// `node` is `None` for a node of a companion fleet.
    fn add(&mut self, node: Option<NodeId>, stack: Stack, broken: &IndexSet<Source>) {
        let mut layers = Vec::with_capacity(stack.layers.len());
        let mut keys_set = Vec::new();
        let mut unread = 0;
        for stack_layer in &stack.layers {
            let Some(data) =
                stack_layer.data.as_ref().filter(|_| !broken.contains(&stack_layer.source))
            else {
                unread += 1;
                continue;
            };
            let layer = self.layer_id(stack_layer, data);
            layers.push(layer);
            for &id in &self.layers[layer as usize] {
                let definition = &mut self.definitions[id as usize];
                definition.is_own |= node.is_some();
                let chain = &mut self.open_chains[definition.key];
                match chain.links.last_mut() {
                    Some(stronger) => stronger.is_above_unread = chain.unread_above < unread,
                    None => keys_set.push(definition.key),
                }
                chain.unread_above = unread;
                chain.links.push(ChainLink { definition: id, is_above_unread: false });
            }
        }
        for key in keys_set {
            self.close_chain(key, node, &stack);
        }
        if let Some(node) = node {
            self.stacks.push((node, layers));
            self.findings.extend(stack.findings.into_iter().map(|finding| finding.on(&[node])));
        }
    }

    /// Records a key's chain on the node that is being added, and empties it for the next node.
    fn close_chain(&mut self, key: usize, node: Option<NodeId>, stack: &Stack) {
        let mut links = std::mem::take(&mut self.open_chains[key].links);
        if let [only] = links[..] {
            self.definitions[only.definition as usize].is_ever_alone = true;
        } else {
            let chain = (links, (stack.merging)(&self.keys[key]));
            // Most chains are known already, and are not copied.
            if let Some(nodes) = self.chains.get_mut(&chain) {
                nodes.extend(node);
            } else {
                self.chains.insert(chain.clone(), Vec::from_iter(node));
            }
            links = chain.0;
        }
        links.clear();
        self.open_chains[key].links = links;
    }

    /// Like `index_layer`, but quick for a layer whose data was seen before.
    fn layer_id(&mut self, layer: &StackLayer, data: &Arc<Map>) -> LayerId {
        let address = LayerAddress {
            data: Arc::as_ptr(data).addr(),
            role: layer.role,
            mark: layer.mark,
            key_prefix: layer.key_prefix.clone(),
        };
        if let Some((_, id)) = self.layers_by_address.get(&address) {
            return *id;
        }
        let id = self.index_layer(layer, data);
        self.remembered_keys += data.len();
        if self.remembered_keys > MAX_REMEMBERED_KEYS {
            self.layers_by_address.clear();
            self.remembered_keys = 0;
        }
        self.layers_by_address.insert(address, (data.clone(), id));
        id
    }

    /// Numbers a layer and its definitions. What was numbered before keeps its number.
    fn index_layer(&mut self, layer: &StackLayer, data: &Map) -> LayerId {
        let is_served = |key: &Key| {
            layer.key_prefix.as_ref().is_none_or(|prefix| key.text().starts_with(prefix.as_str()))
        };
        let served = data.iter().filter(|(key, _)| is_served(key));
        let ids = served.map(|(key, value)| self.definition_id(layer, key, value)).collect();
        self.open_chains.resize_with(self.keys.len(), OpenChain::default);
        self.layers.insert_full(ids).0 as LayerId
    }

    fn definition_id(&mut self, layer: &StackLayer, key: &Key, value: &Value) -> DefinitionId {
        let key =
            self.keys.get_index_of(key).unwrap_or_else(|| self.keys.insert_full(key.clone()).0);
        let &StackLayer { role, mark, .. } = layer;
        let identity =
            DefinitionIdentity { key, origin: value.origin, value: value.clone(), role, mark };
        *self.definition_ids.entry(identity).or_insert_with(|| {
            self.definitions.push(IndexedDefinition {
                key,
                value: value.clone(),
                role,
                mark,
                is_ever_alone: false,
                is_own: false,
            });
            self.definitions.len() as DefinitionId - 1
        })
    }

    fn finish(self) -> DefinitionIndex {
        let Self { keys, definitions, layers, stacks, chains, findings, .. } = self;
        let mut finder = OverlapFinder::default();
        for ((chain, merging), nodes) in chains {
            let key = &keys[definitions[chain[0].definition as usize].key];
            let distinct = distinct_definitions(&chain, &definitions);
            finder.add(&KeyPath::default(), key, distinct, merging, &nodes.into());
        }
        let OverlapFinder { overlaps, unopposed, merged } = finder;
        DefinitionIndex { keys, definitions, layers, stacks, overlaps, unopposed, merged, findings }
    }
}

/// A chain's definitions. A file that applies twice does not override itself, and is listed once.
fn distinct_definitions(chain: &Chain, all: &[IndexedDefinition]) -> Vec<Definition> {
    let mut distinct: Vec<Definition> = Vec::with_capacity(chain.len());
    for &ChainLink { definition, is_above_unread } in chain {
        let &IndexedDefinition { ref value, role, mark, .. } = &all[definition as usize];
        let is_same =
            |other: &&mut Definition| other.value.origin == value.origin && other.value == *value;
        match distinct.iter_mut().find(is_same) {
            // If it applies as a default even once, it counts as one.
            Some(first) if role != LayerRole::Override => first.role = role,
            Some(_) => {}
            None => distinct.push(Definition { value: value.clone(), role, mark, is_above_unread }),
        }
        if let Some(last) = distinct.last_mut() {
            last.is_above_unread |= is_above_unread;
        }
    }
    distinct
}
