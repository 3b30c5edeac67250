//! What changes on which nodes between two openings of a project.

mod file_causes;
mod files;
mod hidden;
mod idle;
mod items;
mod pairing;
mod readings;
mod regrouping;
mod resources;
mod revisions;
mod sides;

use std::cmp::Reverse;
use std::path::PathBuf;

pub use file_causes::{FileStory, Showing};
pub use files::{FileChange, FileDiff, Grouping};
use hidden::HiddenChanges;
pub use idle::IdleEdit;
use indexmap::IndexSet;
pub use items::ItemChanges;
use pairing::{NodePair, Pairing};
use readings::{ReadingComparer, SeenDifference};
pub use regrouping::Regrouping;
pub use resources::{Effect, ResourceChange, resource_changes};
pub use revisions::Revisions;
pub use sides::Sides;

use super::data_cache::DataCache;
use super::each::for_each;
use super::groups::Membership;
use super::leaves::{Comparer, Difference, KeyFilter};
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::{Cx, Fleet, NodeId};
use crate::parallel;
use crate::value::{NodeData, OrderedMap, Origin, Text, Value};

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
    /// For the data of fleets that will be compared again.
    pub caches: Option<Sides<&'a DataCache>>,
}

/// The answer to a `Question`. Every list of nodes in it is sorted by name.
#[derive(Clone, Debug, Default)]
pub struct Diff {
    pub added: Vec<Text>,
    pub removed: Vec<Text>,
    pub regroupings: Vec<Regrouping>,
    /// Equal changes are one, and so are lists that gain and lose the same items. Sorted by key,
    /// then most nodes first.
    pub changes: Vec<Change>,
    /// If no value changes: the edits that lose to something else.
    pub idle: Vec<IdleEdit>,
    /// How many nodes are on both sides.
    pub compared: usize,
    /// How many of them have a changed value.
    pub touched: usize,
    /// The nodes that the edit could have changed.
    reached: Vec<NodePair>,
}

/// One change of one key, and all the nodes that get it.
#[derive(Clone, Debug)]
pub struct Change {
    /// `left` is before and `right` after, as the first node has them.
    pub difference: Difference,
    pub nodes: Vec<NodeChange>,
    /// The group whose members the nodes are, if they are exactly those of one group and not the
    /// whole fleet.
    pub group: Option<Text>,
}

/// A change as one node gets it.
#[derive(Clone, Debug)]
pub struct NodeChange {
    pub node: Text,
    /// With the origins that they have on this node. `None` is undefined.
    pub values: Sides<Option<Value>>,
    /// The playbooks and roles whose steps see the change. There are none if it is in the node's
    /// own data.
    pub scopes: Vec<Text>,
    /// The values' origins. For a list, those of the first item that goes and the first that comes.
    causes: Sides<Option<Origin>>,
}

/// The differences of two nodes are one change if this is equal for both.
#[derive(PartialEq, Eq, Hash)]
struct ChangeKey {
    /// For a list, it has only the items that go and come, so that lists which gain and lose the
    /// same items are one change.
    difference: Difference,
    are_items: bool,
    /// Keeps a secret apart from an equal value in the clear, which would give it away.
    secrecy: Sides<Vec<bool>>,
}

impl Diff {
    /// Compares the nodes' values. `described` adds the rest.
    pub fn ask(question: Question, cx: &mut Cx) -> Result<Self> {
        let Pairing { added, removed, kept } = question.pair_nodes(cx)?;
        if kept.is_empty() && added.is_empty() && removed.is_empty() && question.limit.is_none() {
            let gap =
                Diagnostic::new("the project has no nodes, so nothing was compared").cannot_know();
            cx.gap(gap.with_help("name the inventory, or a folder of facts or grains"));
        }
        let readings = ReadingComparer::new(question);
        let reached = match readings {
            Some(_) => question.reached_by_steps(&kept),
            None => question.reached(&kept),
        };

        let comparer = Comparer::default();
        let hidden = HiddenChanges::new(question, cx);
        let compare = |pair: &NodePair, cx: &mut Cx| {
            let data = question.data_of(*pair, cx)?;
            let mut differences = comparer.differences(&data.old, &data.new);
            hidden.add_to(&mut differences, *pair, cx)?;
            let of_data = |difference| SeenDifference { difference, scopes: Vec::new() };
            let mut found: Vec<_> = differences.into_iter().map(of_data).collect();
            if let Some(readings) = &readings {
                readings.add_to(&mut found, *pair, &data, cx);
            }
            found.retain(|seen| question.keys.passes(&seen.difference.path));
            let keyed = found.into_iter().map(|seen| (ChangeKey::of(&seen.difference), seen));
            Ok(keyed.collect::<Vec<_>>())
        };
        let mut changes: OrderedMap<ChangeKey, Change> = OrderedMap::default();
        let mut touched = 0;
        for_each(&reached, cx, compare, |pair, differences| {
            if !differences.is_empty() {
                touched += 1;
            }
            for (key, SeenDifference { difference, scopes }) in differences {
                let of_node = NodeChange {
                    node: question.new.nodes().name(pair.new).clone(),
                    values: Sides { old: difference.left.clone(), new: difference.right.clone() },
                    scopes,
                    causes: key.origins(),
                };
                let first = || Change { difference, nodes: Vec::new(), group: None };
                changes.entry(key).or_insert_with(first).nodes.push(of_node);
            }
            Ok::<_, Diagnostic>(())
        })?;

        let mut changes: Vec<Change> = changes.into_values().collect();
        changes.sort_by_cached_key(|change| {
            (change.difference.path.to_string(), Reverse(change.nodes.len()))
        });
        Ok(Self {
            added,
            removed,
            changes,
            compared: kept.len(),
            touched,
            reached,
            ..Self::default()
        })
    }

    /// Adds what people want to read besides the values: changes of membership, the names of
    /// groups, and why an edit changes nothing.
    pub fn described(mut self, question: Question, cx: &mut Cx) -> Result<Self> {
        if self.reached.is_empty() {
            return Ok(self);
        }
        let Question { old, new, changed, .. } = question;
        let holds_only_values =
            |path: &PathBuf| old.holds_only_values(path) && new.holds_only_values(path);
        let may_regroup = !changed.is_some_and(|changed| changed.iter().all(holds_only_values));
        // The graph of a large fleet is costly, and is made only if it is needed.
        let mut new_groups = None;
        if may_regroup {
            let kept = question.pair_nodes(cx)?.kept;
            let membership = |fleet, side: fn(&NodePair) -> NodeId| match question.limit {
                Some(_) => Membership::among(fleet, &Vec::from_iter(kept.iter().map(side))),
                None => Membership::of(fleet),
            };
            let (mut before, mut after) =
                parallel::join(|| membership(old, |it| it.old), || membership(new, |it| it.new));
            self.regroupings = regrouping::between(&mut before, &mut after, question, &kept);
            new_groups = question.limit.is_none().then_some(after);
        }
        for change in &mut self.changes {
            if (2..self.compared).contains(&change.nodes.len()) {
                let nodes: Vec<NodeId> =
                    change.nodes.iter().filter_map(|it| new.nodes().id(&it.node)).collect();
                change.group =
                    new_groups.get_or_insert_with(|| Membership::of(new)).name_for(&nodes);
            }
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
    /// The distinct playbooks and roles whose steps see the change, in the order of the nodes.
    pub fn scopes(&self) -> Vec<&Text> {
        let all: IndexSet<&Text> = self.nodes.iter().flat_map(|node| &node.scopes).collect();
        Vec::from_iter(all)
    }

    /// The distinct sources before and after, in the order of the nodes.
    pub fn sources(&self) -> Sides<Vec<Origin>> {
        let old: IndexSet<Origin> = self.nodes.iter().filter_map(|node| node.causes.old).collect();
        let new: IndexSet<Origin> = self.nodes.iter().filter_map(|node| node.causes.new).collect();
        Sides { old, new }.map(Vec::from_iter)
    }
}

impl ChangeKey {
    fn of(difference: &Difference) -> Self {
        let items = ItemChanges::of(difference).filter(|items| !items.is_reordering());
        let are_items = items.is_some();
        let values = match items {
            Some(items) => Sides { old: items.removed, new: items.added }.map(|items| {
                let origin = items.first()?.origin;
                Some(Value::list(items, origin))
            }),
            None => Sides { old: difference.left.clone(), new: difference.right.clone() },
        };
        let secrecy = secrecy_of(&values);
        let path = difference.path.clone();
        Self {
            difference: Difference { path, left: values.old, right: values.new },
            are_items,
            secrecy,
        }
    }

    /// See `NodeChange::causes`.
    fn origins(&self) -> Sides<Option<Origin>> {
        let Difference { left, right, .. } = &self.difference;
        Sides { old: left, new: right }.map(|value| Some(value.as_ref()?.origin))
    }
}

impl Question<'_> {
    fn data_of(&self, pair: NodePair, cx: &mut Cx) -> Result<Sides<NodeData>> {
        let mut data = |fleet: &dyn Fleet, cache: Option<&DataCache>, node| match cache {
            Some(cache) => cache.data(fleet, node, cx),
            None => fleet.data(node, cx),
        };
        // The new side goes first: the old one takes over the files that it has parsed.
        let new = data(self.new, self.caches.map(|caches| caches.new), pair.new)?;
        let old = data(self.old, self.caches.map(|caches| caches.old), pair.old);
        Ok(Sides { old: old.map_err(before_the_change)?, new })
    }
}

fn secrecy_of(values: &Sides<Option<Value>>) -> Sides<Vec<bool>> {
    values.as_ref().map(|value| value.as_ref().map(Value::secrecy).unwrap_or_default())
}

/// Says that a fault is on the old side, since it is at a line that the working tree may not have.
fn before_the_change(error: Diagnostic) -> Diagnostic {
    Diagnostic { message: format!("before the change: {}", error.message), ..error }
}
