//! The nodes that have one file among their layers.

use std::sync::Arc;

use super::{Inspector, settle};
use crate::diagnostic::Result;
use crate::fleet::lines::{HeldLayer, on_each};
use crate::fleet::{Cx, NodeId};
use crate::project::AnyName;
use crate::value::{KeyPath, Map, OrderedMap, Source, Text};

/// The layers of all nodes.
pub struct LayersBySource(OrderedMap<Source, Vec<HeldLayer>>);

pub struct Holders {
    pub layers: Vec<HeldLayer>,
    cx: Cx,
}

/// One node's layers that could be read and that serve every key, strongest first.
pub type Layers = Vec<(Source, Arc<Map>)>;

impl Inspector {
    pub(super) fn holders(&self, file: Source, cx: &mut Cx) -> Result<&Holders> {
        let holders = match self.holders.find(&file) {
            Some(known) => known,
            None => self.holders.keep(file, self.find_holders(file, cx.sibling())?),
        };
        cx.absorb(&holders.cx);
        Ok(holders)
    }

    fn find_holders(&self, file: Source, mut cx: Cx) -> Result<Holders> {
        let name = AnyName::of(&self.files, file);
        let mut layers = match self.layers_of_alike_nodes(&name) {
            Some(layers) => layers,
            None => self.all_layers(&cx)?.of_file(&name),
        };
        if layers.is_empty() && !self.fleet().lists_every_key() {
            layers.extend(self.packaged_layer(&name, &mut cx)?);
        }
        if let Some(lines) = self.fleet().lines() {
            layers.extend(lines.layers_in(file, &mut cx)?);
        }
        Ok(Holders { layers, cx })
    }

    /// Asks only one of each set of nodes that have the file alike, if the fleet knows such sets.
    fn layers_of_alike_nodes(&self, file: &AnyName) -> Option<Vec<HeldLayer>> {
        let checks = self.fleet().checks()?;
        let mut held: OrderedMap<usize, HeldLayer> = OrderedMap::default();
        for nodes in checks.nodes_alike_in(&file.path, &self.nodes)? {
            let stacks = nodes.iter().find_map(|it| checks.stacks(*it, &mut Cx::default()).ok());
            let layers = stacks.into_iter().flatten().flat_map(|stack| stack.layers);
            for data in layers.filter(|it| file.is(it.source)).filter_map(|it| it.data) {
                let layer = held.entry(Arc::as_ptr(&data).addr());
                let layer = layer.or_insert(HeldLayer { data, nodes: Vec::new(), merged: None });
                if layer.nodes.last() != nodes.last() {
                    layer.nodes.extend(&nodes);
                }
            }
        }
        Some(held.into_values().collect())
    }

    /// A file of a package, such as a Puppet module. It is consulted only for that package's keys,
    /// and so shows only in the traces of those.
    fn packaged_layer(&self, file: &AnyName, cx: &mut Cx) -> Result<Option<HeldLayer>> {
        let consulted = |node: NodeId, key: &Text| {
            let typed = KeyPath::top(key.clone()).to_string();
            let (_, trace) = Cx::default().traced(|cx| self.fleet().lookup(node, &typed, cx));
            trace.layers().filter(|it| file.is(it.source)).find_map(|it| it.data().cloned())
        };
        let found = self.references_in(&file.path);
        let keys = || found.definitions.iter().filter(|it| it.parent.is_none()).map(|it| &it.name);
        let Some(own_key) = keys().find(|key| key.contains(':')) else { return Ok(None) };
        let nodes =
            on_each(&self.nodes, cx, |node, _| Ok(consulted(*node, own_key).map(|_| *node)))?;
        let nodes: Vec<NodeId> = nodes.into_iter().flatten().collect();
        let Some(first) = nodes.first().copied() else { return Ok(None) };
        let data = keys().filter_map(|key| consulted(first, key)).flat_map(Arc::unwrap_or_clone);
        Ok(Some(HeldLayer { data: Arc::new(data.collect()), nodes, merged: None }))
    }

    fn all_layers(&self, cx: &Cx) -> Result<&LayersBySource> {
        if let Some(known) = self.layers.get() {
            return Ok(known);
        }
        let all = LayersBySource::of(self.layers_of(&self.nodes, cx)?);
        Ok(self.layers.get_or_init(|| all))
    }

    /// The layers of each node, once for each setting in which they differ. What keeps a node from
    /// having any shows again in its data.
    pub(super) fn layers_of(&self, nodes: &[NodeId], cx: &Cx) -> Result<Vec<(NodeId, Layers)>> {
        let Some(checks) = self.fleet().checks() else { return Ok(Vec::new()) };
        let stacks_of = |node: &NodeId, cx: &mut Cx| {
            let stacks = checks.stacks(*node, cx)?.into_iter().map(|stack| {
                let read = stack
                    .layers
                    .into_iter()
                    .filter(|it| it.key_prefix.is_none())
                    .filter_map(|it| Some((it.source, it.data?)));
                (*node, read.collect())
            });
            Ok(Vec::from_iter(stacks))
        };
        Ok(on_each(nodes, &mut cx.sibling(), stacks_of)?.into_iter().flatten().collect())
    }
}

impl LayersBySource {
    fn of(stacks: Vec<(NodeId, Layers)>) -> Self {
        let mut by_address: OrderedMap<(Source, usize), HeldLayer> = OrderedMap::default();
        for (node, layers) in stacks {
            for (source, data) in layers {
                let held = by_address.entry((source, Arc::as_ptr(&data).addr()));
                let held =
                    held.or_insert_with(|| HeldLayer { data, nodes: Vec::new(), merged: None });
                if held.nodes.last() != Some(&node) {
                    held.nodes.push(node);
                }
            }
        }
        let mut by_source: OrderedMap<Source, Vec<HeldLayer>> = OrderedMap::default();
        for ((source, _), held) in by_address {
            by_source.entry(source).or_default().push(held);
        }
        Self(by_source)
    }

    fn of_file(&self, file: &AnyName) -> Vec<HeldLayer> {
        let own = self.0.iter().filter(|(source, _)| file.is(**source));
        own.flat_map(|(_, layers)| layers.iter().cloned()).collect()
    }
}

impl Holders {
    pub fn nodes(&self) -> Vec<NodeId> {
        let mut nodes = self.layers.iter().flat_map(|layer| &layer.nodes).copied().collect();
        settle(&mut nodes);
        nodes
    }
}
