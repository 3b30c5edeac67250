//! What changes on which nodes between two openings of a project.

mod beyond;
mod idle;
mod items;
mod regrouping;
mod resources;
mod revisions;

use std::collections::HashSet;
use std::path::PathBuf;

use indexmap::IndexSet;

use beyond::Beyond;
pub use idle::IdleEdit;
pub use items::ItemChanges;
pub use regrouping::Regrouping;
pub use resources::{Effect, ResourceChange, resource_changes};
pub use revisions::Revisions;

use super::data_cache::DataCache;
use super::each::for_each;
use super::groups::Membership;
use super::leaves::{Comparer, Difference, KeyFilter};
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::{Cx, Fleet, NodeId, Reach};
use crate::parallel;
use crate::value::{OrderedMap, Origin, Text, Value};

/// What to compare.
#[derive(Clone, Copy)]
pub struct Question<'a> {
    pub old: &'a dyn Fleet,
    pub new: &'a dyn Fleet,
    /// The only paths at which the two differ, where that is known. It spares the nodes out of
    /// reach.
    pub changed: Option<&'a [PathBuf]>,
    /// Only the nodes that this pattern lets through on either side.
    pub limit: Option<&'a str>,
    pub keys: &'a KeyFilter,
    /// Of the old and the new side, where they will be asked again.
    pub caches: Option<[&'a DataCache; 2]>,
}

/// Every list of nodes in it is sorted by name.
#[derive(Clone, Debug, Default)]
pub struct Diff {
    pub added: Vec<Text>,
    pub removed: Vec<Text>,
    pub regroupings: Vec<Regrouping>,
    /// Equal changes are one, and so are lists that gain and lose the same items. Sorted by key,
    /// then most nodes first.
    pub changes: Vec<Change>,
    /// Where nothing changes: the edits that lose to something else.
    pub idle: Vec<IdleEdit>,
    /// How many nodes are on both sides.
    pub compared: usize,
    /// How many of them have a changed value.
    pub touched: usize,
    /// The nodes that the edit could have changed.
    reached: Vec<NodePair>,
}

#[derive(Clone, Debug)]
pub struct Change {
    /// `left` is before and `right` after, as the first node has them.
    pub difference: Difference,
    pub nodes: Vec<NodeChange>,
    /// The group whose members the nodes are, if they are exactly one and not the whole fleet.
    pub group: Option<Text>,
}

/// One node of a change.
#[derive(Clone, Debug)]
pub struct NodeChange {
    pub node: Text,
    /// Before and after, with the origins that they have on this node.
    pub values: [Option<Value>; 2],
    /// Those origins; of a list, those of the first item that goes and the first that comes.
    causes: [Option<Origin>; 2],
}

/// What makes two nodes' differences one change. A secret is kept apart from an equal value in the
/// clear, which would give it away.
#[derive(PartialEq, Eq, Hash)]
struct Likeness {
    difference: Difference,
    are_items: bool,
    secrecy: [Vec<bool>; 2],
}

/// A node that both sides have.
#[derive(Clone, Copy, Debug)]
pub struct NodePair {
    pub old: NodeId,
    pub new: NodeId,
}

impl Diff {
    pub fn ask(question: Question, cx: &mut Cx) -> Result<Self> {
        let Question { old, new, keys, caches, .. } = question;
        let Pairing { added, removed, kept } = question.pair_nodes(cx)?;
        if kept.is_empty() && added.is_empty() && removed.is_empty() && question.limit.is_none() {
            let gap =
                Diagnostic::new("the project has no nodes, so nothing was compared").cannot_know();
            cx.gap(gap.with_help("name the inventory, or a folder of facts or grains"));
        }
        let reached = question.reached(&kept);
        let mut diff = Self { added, removed, compared: kept.len(), ..Self::default() };

        let mut rows: OrderedMap<Likeness, Change> = OrderedMap::default();
        let comparer = Comparer::default();
        let beyond = Beyond::new(question, cx);
        let data = |side: usize, node, cx: &mut Cx| match caches {
            Some(caches) => caches[side].data([old, new][side], node, cx),
            None => [old, new][side].data(node, cx),
        };
        let compare = |pair: &NodePair, cx: &mut Cx| {
            // The new side goes first: the old one takes over the files that it has parsed.
            let after = data(1, pair.new, cx)?;
            let mut found =
                comparer.differences(&data(0, pair.old, cx).map_err(before_the_change)?, &after);
            beyond.add_to(&mut found, *pair, cx)?;
            found.retain(|difference| keys.passes(&difference.path));
            Ok(found
                .into_iter()
                .map(|difference| (Likeness::of(&difference), difference))
                .collect::<Vec<_>>())
        };
        for_each(&reached, cx, compare, |pair, found| {
            diff.touched += usize::from(!found.is_empty());
            for ((likeness, causes), difference) in found {
                let values = [difference.left.clone(), difference.right.clone()];
                let hit = NodeChange { node: new.nodes().name(pair.new).clone(), values, causes };
                rows.entry(likeness)
                    .or_insert_with(|| Change { difference, nodes: Vec::new(), group: None })
                    .nodes
                    .push(hit);
            }
            Ok::<_, Diagnostic>(())
        })?;
        (diff.changes, diff.reached) = (rows.into_values().collect(), reached);
        diff.changes.sort_by_cached_key(|change| {
            (change.difference.path.to_string(), usize::MAX - change.nodes.len())
        });
        Ok(diff)
    }

    /// Adds what people want to read besides the values: changes of membership, the names of
    /// groups, and why an edit changes nothing.
    pub fn described(mut self, question: Question, cx: &mut Cx) -> Result<Self> {
        if self.reached.is_empty() {
            return Ok(self);
        }
        let Question { old, new, changed, .. } = question;
        let is_plain = |path: &PathBuf| old.holds_only_values(path) && new.holds_only_values(path);
        let mut groups = None;
        if !changed.is_some_and(|changed| changed.iter().all(is_plain)) {
            let (mut before, mut after) =
                parallel::join(|| Membership::of(old), || Membership::of(new));
            self.regroupings = regrouping::between(
                &mut before,
                &mut after,
                question,
                &question.pair_nodes(cx)?.kept,
            );
            groups = Some(after);
        }
        for change in self
            .changes
            .iter_mut()
            .filter(|change| (2..self.compared).contains(&change.nodes.len()))
        {
            let nodes: Vec<NodeId> =
                change.nodes.iter().filter_map(|hit| new.nodes().id(&hit.node)).collect();
            change.group = groups.get_or_insert_with(|| Membership::of(new)).name_for(&nodes);
        }
        if self.changes.is_empty() {
            self.idle = idle::edits(question, &self.reached);
        }
        Ok(self)
    }

    /// Whether no node comes, goes or gets another value.
    pub fn is_empty(&self) -> bool {
        self.added.is_empty() && self.removed.is_empty() && self.changes.is_empty()
    }

    /// How many values change, counting each node's.
    pub fn values(&self) -> usize {
        self.changes.iter().map(|change| change.nodes.len()).sum()
    }
}

impl Change {
    /// The distinct sources before and after, in the order of the nodes.
    pub fn sources(&self) -> [Vec<Origin>; 2] {
        [0, 1]
            .map(|side| {
                self.nodes.iter().filter_map(|hit| hit.causes[side]).collect::<IndexSet<_>>()
            })
            .map(Vec::from_iter)
    }
}

impl Likeness {
    /// With the causes of a `NodeChange`.
    fn of(difference: &Difference) -> (Self, [Option<Origin>; 2]) {
        let items = ItemChanges::of(difference).filter(|items| !items.is_reordering());
        let are_items = items.is_some();
        let sides = match items {
            Some(items) => [items.removed, items.added].map(|items| {
                let origin = items.first()?.origin;
                Some(Value { origin, ..items.into_iter().collect() })
            }),
            None => [difference.left.clone(), difference.right.clone()],
        };
        let causes = sides.each_ref().map(|side| side.as_ref().map(|value| value.origin));
        let secrecy =
            sides.each_ref().map(|side| side.as_ref().map(Value::secrecy).unwrap_or_default());
        let [left, right] = sides;
        (
            Self {
                difference: Difference { path: difference.path.clone(), left, right },
                are_items,
                secrecy,
            },
            causes,
        )
    }
}

/// Who is on which side.
pub struct Pairing {
    pub added: Vec<Text>,
    pub removed: Vec<Text>,
    pub kept: Vec<NodePair>,
}

impl Question<'_> {
    pub fn pair_nodes(&self, cx: &mut Cx) -> Result<Pairing> {
        let (old, new) =
            (Listed::of(self.old, self.limit, cx)?, Listed::of(self.new, self.limit, cx)?);
        let mut pairing = Pairing { added: Vec::new(), removed: Vec::new(), kept: Vec::new() };
        for node in &new.nodes {
            let name = self.new.nodes().name(*node);
            match old.id(name) {
                Some(before) if old.lets_through(before) || new.lets_through(*node) => {
                    pairing.kept.push(NodePair { old: before, new: *node });
                }
                None if new.lets_through(*node) => pairing.added.push(name.clone()),
                _ => {}
            }
        }
        let names = old
            .nodes
            .iter()
            .filter(|node| old.lets_through(**node))
            .map(|node| self.old.nodes().name(*node));
        pairing.removed = names.filter(|name| new.id(name).is_none()).cloned().collect();
        Ok(pairing)
    }

    /// Those of the pairs that the changed paths could affect.
    pub fn reached(&self, pairs: &[NodePair]) -> Vec<NodePair> {
        match self.changed.map(|changed| (self.old.reach(changed), self.new.reach(changed))) {
            _ if self.changed.is_some_and(<[PathBuf]>::is_empty) => Vec::new(),
            Some((Reach::Nodes(old), Reach::Nodes(new))) => {
                let (old, new) =
                    (HashSet::<NodeId>::from_iter(old), HashSet::<NodeId>::from_iter(new));
                pairs
                    .iter()
                    .filter(|pair| old.contains(&pair.old) || new.contains(&pair.new))
                    .copied()
                    .collect()
            }
            _ => pairs.to_vec(),
        }
    }
}

/// The nodes of one side.
struct Listed<'a> {
    fleet: &'a dyn Fleet,
    /// Sorted by name.
    nodes: Vec<NodeId>,
    is_listed: Vec<bool>,
    limit: Option<HashSet<NodeId>>,
}

impl<'a> Listed<'a> {
    fn of(fleet: &'a dyn Fleet, limit: Option<&str>, cx: &mut Cx) -> Result<Self> {
        let nodes = fleet
            .nodes()
            .by_name(fleet.select(None, cx).map_err(|error| error.in_pattern(""))?.nodes);
        let mut is_listed = vec![false; fleet.nodes().len()];
        nodes.iter().for_each(|node| is_listed[node.index()] = true);
        let limit = limit
            .map(|pattern| fleet.limit(pattern, cx).map_err(|error| error.in_pattern(pattern)));
        let limit = limit.transpose()?.map(|selection| selection.nodes.into_iter().collect());
        Ok(Self { fleet, nodes, is_listed, limit })
    }

    fn id(&self, name: &str) -> Option<NodeId> {
        self.fleet.nodes().id(name).filter(|node| self.is_listed[node.index()])
    }

    fn lets_through(&self, node: NodeId) -> bool {
        self.limit.as_ref().is_none_or(|limit| limit.contains(&node))
    }
}

/// A fault on the old side is at a line that the working tree may not have.
fn before_the_change(error: Diagnostic) -> Diagnostic {
    Diagnostic { message: format!("before the change: {}", error.message), ..error }
}
