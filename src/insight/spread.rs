//! One key across the fleet: its distinct values, and where each definition wins and loses.

use super::each::for_each;
use super::explain::{Explanation, Outcome, Reasons};
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::{Cx, Fleet, NodeId};
use crate::value::{OrderedMap, OrderedSet, Origin, Value};

/// The answer of `where`. Every list of nodes in it is sorted by name.
#[derive(Clone, Debug, Default)]
pub struct Spread {
    /// Most nodes first, then by first node.
    pub values: Vec<DistinctValue>,
    pub undefined: Vec<NodeId>,
    /// By file and line.
    pub sites: Vec<DefinitionSite>,
}

/// One value of the key, and the nodes that have it.
#[derive(Clone, Debug)]
pub struct DistinctValue {
    pub value: Value,
    pub nodes: Vec<NodeId>,
    /// The places that win or merge for any of them, by file and line.
    pub sources: Vec<Origin>,
}

/// A place that sets the key.
#[derive(Clone, Debug)]
pub struct DefinitionSite {
    /// As the place gives it to its first node; its origin is the place.
    pub value: Value,
    /// The nodes on which it wins or merges.
    pub wins: Vec<NodeId>,
    pub loses: Vec<NodeId>,
}

/// What one place gives one node.
struct Contribution {
    /// Its origin is the place.
    value: Value,
    /// It wins, or is merged.
    counts: bool,
}

#[derive(Default)]
struct SpreadBuilder {
    /// By the value and its `Value::secrecy`, which keeps a secret apart from an equal value in the
    /// clear.
    holders: OrderedMap<(Value, Vec<bool>), Holders>,
    undefined: Vec<NodeId>,
    sites: OrderedMap<Origin, DefinitionSite>,
}

/// The nodes that have one value, and the places that give it to them.
#[derive(Default)]
struct Holders {
    nodes: Vec<NodeId>,
    sources: OrderedSet<Origin>,
}

impl Spread {
    /// `key` is as the user typed it.
    pub fn of(fleet: &dyn Fleet, nodes: &[NodeId], key: &str, cx: &mut Cx) -> Result<Self> {
        let nodes = fleet.nodes().by_name(nodes.to_vec());
        let ask = |node: &NodeId, cx: &mut Cx| {
            let Explanation { value, sources, .. } =
                Explanation::ask_with(Reasons::Spared, fleet, *node, key, cx)?;
            let contributions = sources.into_iter().map(|source| Contribution {
                value: source.value,
                counts: source.outcome != Outcome::Overridden,
            });
            Ok((value, contributions.collect()))
        };
        let mut builder = SpreadBuilder::default();
        for_each(&nodes, cx, ask, |node, (value, contributions)| {
            builder.add(*node, value, contributions);
            Ok::<_, Diagnostic>(())
        })?;
        Ok(builder.finish())
    }
}

impl SpreadBuilder {
    fn add(&mut self, node: NodeId, value: Option<Value>, contributions: Vec<Contribution>) {
        if let Some(value) = value {
            let secrecy = value.secrecy();
            let holders = self.holders.entry((value, secrecy)).or_default();
            holders.nodes.push(node);
            let counted = contributions.iter().filter(|contribution| contribution.counts);
            holders.sources.extend(counted.map(|contribution| contribution.value.origin));
        } else {
            self.undefined.push(node);
        }
        for Contribution { value, counts } in contributions {
            let site = self.sites.entry(value.origin).or_insert(DefinitionSite {
                value,
                wins: Vec::new(),
                loses: Vec::new(),
            });
            // Of two definitions on one line, only the stronger is counted for the node.
            if site.wins.last() == Some(&node) || site.loses.last() == Some(&node) {
                continue;
            }
            if counts {
                site.wins.push(node);
            } else {
                site.loses.push(node);
            }
        }
    }

    fn finish(self) -> Spread {
        let mut values = Vec::new();
        for ((value, _), Holders { nodes, sources }) in self.holders {
            let mut sources = Vec::from_iter(sources);
            sources.sort_by_cached_key(|origin| origin.sort_key());
            values.push(DistinctValue { value, nodes, sources });
        }
        values.sort_by_key(|value| std::cmp::Reverse(value.nodes.len()));
        let mut sites: Vec<DefinitionSite> = self.sites.into_values().collect();
        sites.sort_by_cached_key(|site| site.value.origin.sort_key());
        Spread { values, undefined: self.undefined, sites }
    }
}
