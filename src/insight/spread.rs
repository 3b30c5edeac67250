//! One key across the fleet: its distinct values, and where each definition wins and loses.

use super::each::for_each;
use super::explain::{Explanation, Outcome, Reasons};
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::{Cx, Fleet, NodeId};
use crate::value::{OrderedMap, OrderedSet, Origin, Value};

/// Every list of nodes in it is sorted by name.
#[derive(Clone, Debug, Default)]
pub struct Spread {
    /// Most nodes first, then by first node.
    pub values: Vec<DistinctValue>,
    pub undefined: Vec<NodeId>,
    /// By file and line.
    pub sites: Vec<DefinitionSite>,
}

/// The nodes that have one value.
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

impl Spread {
    /// `key` is as the user typed it.
    pub fn of(fleet: &dyn Fleet, nodes: &[NodeId], key: &str, cx: &mut Cx) -> Result<Self> {
        let nodes = fleet.nodes().by_name(nodes.to_vec());
        // A secret is kept apart from an equal value in the clear, which would give it away.
        let mut values: OrderedMap<_, (Vec<NodeId>, OrderedSet<Origin>)> = OrderedMap::default();
        let mut sites: OrderedMap<Origin, DefinitionSite> = OrderedMap::default();
        let mut undefined = Vec::new();
        let ask = |node: &NodeId, cx: &mut Cx| {
            let Explanation { value, sources, .. } =
                Explanation::ask_with(Reasons::Spared, fleet, *node, key, cx)?;
            let sources = sources
                .into_iter()
                .map(|source| (source.value, source.outcome != Outcome::Overridden));
            Ok((value, sources.collect::<Vec<_>>()))
        };
        for_each(&nodes, cx, ask, |node, (value, sources)| {
            let winners = sources.iter().filter(|(_, wins)| *wins).map(|(value, _)| value.origin);
            match value {
                Some(value) => {
                    let secrecy = value.secrecy();
                    let (nodes, origins) = values.entry((value, secrecy)).or_default();
                    nodes.push(*node);
                    origins.extend(winners);
                }
                None => undefined.push(*node),
            }
            for (value, wins) in sources {
                let site = sites.entry(value.origin).or_insert(DefinitionSite {
                    value,
                    wins: Vec::new(),
                    loses: Vec::new(),
                });
                if site.wins.last() != Some(node) && site.loses.last() != Some(node) {
                    if wins { &mut site.wins } else { &mut site.loses }.push(*node);
                }
            }
            Ok::<_, Diagnostic>(())
        })?;

        let values = values.into_iter().map(|((value, _), (nodes, sources))| DistinctValue {
            value,
            nodes,
            sources: sorted(sources),
        });
        let mut values: Vec<DistinctValue> = values.collect();
        values.sort_by_key(|share| std::cmp::Reverse(share.nodes.len()));
        let mut sites: Vec<DefinitionSite> = sites.into_values().collect();
        sites.sort_by_cached_key(|site| site.value.origin.sort_key());
        Ok(Self { values, undefined, sites })
    }
}

fn sorted(origins: OrderedSet<Origin>) -> Vec<Origin> {
    let mut origins = Vec::from_iter(origins);
    origins.sort_by_cached_key(|origin| origin.sort_key());
    origins
}
