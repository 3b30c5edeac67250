//! Which nodes are on which side of a diff, and which of them an edit could have changed.

use std::collections::HashSet;
use std::path::PathBuf;

use super::{Question, Sides};
use crate::diagnostic::Result;
use crate::fleet::steps::Steps;
use crate::fleet::{Cx, Fleet, NodeId, Reach};
use crate::value::Text;

/// A node that both sides have, by its id on each.
pub type NodePair = Sides<NodeId>;

/// The nodes that the limit lets through. Each list is sorted by name.
#[derive(Default)]
pub struct Pairing {
    pub added: Vec<Text>,
    pub removed: Vec<Text>,
    pub kept: Vec<NodePair>,
}

impl Question<'_> {
    /// Matches the two sides' nodes by name.
    pub fn pair_nodes(&self, cx: &mut Cx) -> Result<Pairing> {
        let old = ListedNodes::of(self.old, self.limit, cx)?;
        let new = ListedNodes::of(self.new, self.limit, cx)?;
        let mut pairing = Pairing::default();
        for &node in &new.nodes {
            let name = self.new.nodes().name(node);
            match old.id(name) {
                Some(before) if old.lets_through(before) || new.lets_through(node) => {
                    pairing.kept.push(NodePair { old: before, new: node });
                }
                None if new.lets_through(node) => pairing.added.push(name.clone()),
                _ => {}
            }
        }
        for &node in &old.nodes {
            let name = self.old.nodes().name(node);
            if old.lets_through(node) && new.id(name).is_none() {
                pairing.removed.push(name.clone());
            }
        }
        Ok(pairing)
    }

    /// The pairs, and the other nodes of both sides that may get files. All are sorted by name.
    pub fn with_further_nodes(
        &self,
        mut pairs: Vec<NodePair>,
        steps: Sides<&dyn Steps>,
    ) -> Result<Vec<NodePair>> {
        let count = pairs.len();
        let mut seen: HashSet<NodeId> = pairs.iter().map(|pair| pair.new).collect();
        let on_new_side = |old: NodeId| self.new.nodes().id(self.old.nodes().name(old));
        let of_old_side = steps.old.further_nodes()?.into_iter().filter_map(on_new_side);
        for new in steps.new.further_nodes()?.into_iter().chain(of_old_side) {
            if seen.insert(new)
                && let Some(old) = self.old.nodes().id(self.new.nodes().name(new))
            {
                pairs.push(NodePair { old, new });
            }
        }
        if pairs.len() > count {
            pairs.sort_by_key(|pair| self.new.nodes().name(pair.new));
        }
        Ok(pairs)
    }

    /// Those of the pairs whose data the changed paths could affect.
    pub fn reached(&self, pairs: &[NodePair]) -> Vec<NodePair> {
        self.within(pairs, |fleet, changed| fleet.reach(changed))
    }

    /// Those of the pairs whose data, steps or files the changed paths could affect.
    pub fn reached_by_steps(&self, pairs: &[NodePair]) -> Vec<NodePair> {
        self.within(pairs, |fleet, changed| {
            let Some(Reach::Nodes(of_steps)) = fleet.steps().map(|steps| steps.reach(changed))
            else {
                return Reach::All;
            };
            match fleet.reach(changed) {
                Reach::Nodes(of_data) => Reach::Nodes([of_steps, of_data].concat()),
                Reach::All => Reach::All,
            }
        })
    }

    fn within(
        &self,
        pairs: &[NodePair],
        reach: impl Fn(&dyn Fleet, &[PathBuf]) -> Reach,
    ) -> Vec<NodePair> {
        let Some(changed) = self.changed else { return pairs.to_vec() };
        if changed.is_empty() {
            return Vec::new();
        }
        let reach = Sides { old: self.old, new: self.new }.map(|fleet| reach(fleet, changed));
        let Sides { old: Reach::Nodes(old), new: Reach::Nodes(new) } = reach else {
            return pairs.to_vec();
        };
        let old: HashSet<NodeId> = old.into_iter().collect();
        let new: HashSet<NodeId> = new.into_iter().collect();
        let is_reached = |pair: &&NodePair| old.contains(&pair.old) || new.contains(&pair.new);
        pairs.iter().filter(is_reached).copied().collect()
    }
}

/// The nodes of one side.
struct ListedNodes<'a> {
    fleet: &'a dyn Fleet,
    /// Sorted by name.
    nodes: Vec<NodeId>,
    /// For each id of the fleet, whether it is among `nodes`.
    is_listed: Vec<bool>,
    /// The nodes that `--limit` lets through, if it is given.
    limit: Option<HashSet<NodeId>>,
}

impl<'a> ListedNodes<'a> {
    fn of(fleet: &'a dyn Fleet, limit: Option<&str>, cx: &mut Cx) -> Result<Self> {
        let nodes = fleet
            .nodes()
            .by_name(fleet.select(None, cx).map_err(|error| error.in_pattern(""))?.nodes);
        let mut is_listed = vec![false; fleet.nodes().len()];
        for node in &nodes {
            is_listed[node.index()] = true;
        }
        let limit = match limit {
            Some(pattern) => {
                let selection =
                    fleet.limit(pattern, cx).map_err(|error| error.in_pattern(pattern))?;
                Some(selection.nodes.into_iter().collect())
            }
            None => None,
        };
        Ok(Self { fleet, nodes, is_listed, limit })
    }

    fn id(&self, name: &str) -> Option<NodeId> {
        self.fleet.nodes().id(name).filter(|node| self.is_listed[node.index()])
    }

    fn lets_through(&self, node: NodeId) -> bool {
        self.limit.as_ref().is_none_or(|limit| limit.contains(&node))
    }
}
