//! Why two nodes differ. They may be of two fleets: two environments or inventories.

use super::leaves::{Difference, KeyFilter, differences};
use crate::diagnostic::Result;
use crate::fleet::{Cx, Fleet, NodeId};
use crate::value::Text;

#[derive(Clone, Debug, Default)]
pub struct Comparison {
    /// The groups, levels or targets that only the left node has, strongest first.
    pub only_left: Vec<Text>,
    pub only_right: Vec<Text>,
    /// Sorted by key. Each value's origin is its source.
    pub differences: Vec<Difference>,
}

/// A node, with its fleet.
pub type Side<'a> = (&'a dyn Fleet, NodeId);

impl Comparison {
    pub fn of(left: Side, right: Side, keys: &KeyFilter, cx: &mut Cx) -> Result<Self> {
        let mut resolve = |(fleet, node): Side| fleet.resolve(node, cx);
        let mut differences = differences(&resolve(left)?, &resolve(right)?);
        differences.retain(|difference| keys.passes(&difference.path));
        let left_groups = groups(left, cx);
        let right_groups = groups(right, cx);
        Ok(Self {
            only_left: without(&left_groups, &right_groups),
            only_right: without(&right_groups, &left_groups),
            differences,
        })
    }
}

fn without(names: &[Text], others: &[Text]) -> Vec<Text> {
    names.iter().filter(|name| !others.contains(name)).cloned().collect()
}

/// The names of the groups that apply to a node, strongest first, without the node's own.
fn groups((fleet, node): Side, cx: &mut Cx) -> Vec<Text> {
    let own_name = fleet.nodes().name(node);
    fleet
        .groups_of_node(node, cx)
        .into_iter()
        .filter(|group| group.applies && group.name != *own_name)
        .map(|group| match group.detail {
            // A Hiera level has one name for all nodes, so its detail, the path, tells them apart.
            Some(detail) => format!("{} ({detail})", group.name).into(),
            None => group.name,
        })
        .collect()
}
