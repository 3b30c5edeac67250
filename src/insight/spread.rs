//! One key across the fleet: its distinct values, and where each definition wins and loses.

use super::each::for_each;
use super::explain::{Definition, Explanation, Outcome, Reasons};
use super::key_views::{ViewAnswers, data_with};
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::steps::KeyView;
use crate::fleet::{Cx, Fleet, NodeId};
use crate::value::{KeyPath, OrderedMap, OrderedSet, Origin, Value};

/// The answer of `where`. Every list of nodes in it is sorted by name.
#[derive(Clone, Debug, Default)]
pub struct Spread {
    /// Most nodes first, then by first node.
    pub values: Vec<DistinctValue>,
    pub undefined: Vec<NodeId>,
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
pub(super) struct Contribution {
    /// Its origin is the place.
    pub value: Value,
    /// It wins, or is merged.
    pub counts: bool,
}

#[derive(Default)]
struct SpreadBuilder {
    /// By the value and its `Value::secrecy`, which keeps a secret apart from an equal value in the
    /// clear.
    holders: OrderedMap<(Value, Vec<bool>), Holders>,
    undefined: Vec<NodeId>,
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
            Ok((value, sources.into_iter().map(Contribution::of).collect()))
        };
        let mut builder = SpreadBuilder::default();
        for_each(&nodes, cx, ask, |node, (value, contributions)| {
            builder.add(*node, value, contributions);
            Ok::<_, Diagnostic>(())
        })?;
        Ok(builder.finish())
    }
}

/// Every place that sets the key for one of the nodes or for one of their steps, by file and line.
/// A place wins on a node if it does for a step that reads the key there. Where no such step has
/// the place, the node's other steps decide, and without steps its data does.
pub fn definition_sites(
    fleet: &dyn Fleet,
    nodes: &[NodeId],
    key: &str,
    cx: &mut Cx,
) -> Result<Vec<DefinitionSite>> {
    let nodes = fleet.nodes().by_name(nodes.to_vec());
    let ask = |node: &NodeId, cx: &mut Cx| contributions_on(fleet, *node, key, cx);
    let mut sites: OrderedMap<Origin, DefinitionSite> = OrderedMap::default();
    for_each(&nodes, cx, ask, |node, contributions| {
        for Contribution { value, counts } in contributions {
            let blank = DefinitionSite { value, wins: Vec::new(), loses: Vec::new() };
            sites.entry(blank.value.origin).or_insert(blank).add(*node, counts);
        }
        Ok::<_, Diagnostic>(())
    })?;
    let mut sites: Vec<DefinitionSite> = sites.into_values().collect();
    sites.sort_by_cached_key(|site| site.value.origin.sort_key());
    Ok(sites)
}

/// What each place gives a node and its steps. The first contribution of a place decides on it.
pub(super) fn contributions_on(
    fleet: &dyn Fleet,
    node: NodeId,
    key: &str,
    cx: &mut Cx,
) -> Result<Vec<Contribution>> {
    let Explanation { path, sources, .. } =
        Explanation::ask_with(Reasons::Spared, fleet, node, key, cx)?;
    let views = ViewAnswers::ask(fleet, node, &path, cx, |view| contributions_in(view, &path));
    let mut all = Vec::new();
    for of_views in [views.of_readers, views.of_others] {
        let start = all.len();
        all.extend(of_views.into_iter().flatten());
        all[start..].sort_by_key(|contribution: &Contribution| !contribution.counts);
    }
    all.extend(sources.into_iter().map(Contribution::of));
    Ok(all)
}

impl DefinitionSite {
    /// Counts the node, unless that is done: only a line's first contribution to a node decides.
    fn add(&mut self, node: NodeId, wins: bool) {
        if self.wins.last() != Some(&node) && self.loses.last() != Some(&node) {
            let list = if wins { &mut self.wins } else { &mut self.loses };
            list.push(node);
        }
    }
}

/// What each place gives a view. One that wins only if an undecided step runs counts too.
fn contributions_in(view: &KeyView, path: &KeyPath) -> Result<Vec<Contribution>> {
    let (wholes, trace) = Cx::default().traced(|cx| (view.values)(cx));
    let mut contributions = Vec::new();
    for whole in wholes? {
        let explanation = Explanation::of(&data_with(path, whole), &trace, path);
        contributions.extend(explanation.sources.into_iter().map(Contribution::of));
    }
    Ok(contributions)
}

impl Contribution {
    fn of(definition: Definition) -> Self {
        Self { value: definition.value, counts: definition.outcome != Outcome::Overridden }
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
    }

    fn finish(self) -> Spread {
        let mut values = Vec::new();
        for ((value, _), Holders { nodes, sources }) in self.holders {
            let mut sources = Vec::from_iter(sources);
            sources.sort_by_cached_key(|origin| origin.sort_key());
            values.push(DistinctValue { value, nodes, sources });
        }
        values.sort_by_key(|value| std::cmp::Reverse(value.nodes.len()));
        Spread { values, undefined: self.undefined }
    }
}
