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

pub type Side<'a> = (&'a dyn Fleet, NodeId);

impl Comparison {
    pub fn of(left: Side, right: Side, keys: &KeyFilter, cx: &mut Cx) -> Result<Self> {
        let mut differences =
            differences(&left.0.resolve(left.1, cx)?, &right.0.resolve(right.1, cx)?);
        differences.retain(|difference| keys.passes(&difference.path));
        let (left, right) = (groups(left, cx), groups(right, cx));
        let only = |own: &[Text], other: &[Text]| {
            own.iter().filter(|name| !other.contains(name)).cloned().collect()
        };
        Ok(Self { only_left: only(&left, &right), only_right: only(&right, &left), differences })
    }
}

/// A Hiera level has one name for all nodes, so its detail, the path, tells them apart.
fn groups((fleet, node): Side, cx: &mut Cx) -> Vec<Text> {
    let own_name = fleet.nodes().name(node);
    let node_groups = fleet
        .groups_of_node(node, cx)
        .into_iter()
        .filter(|node_group| node_group.applies && node_group.name != *own_name);
    node_groups
        .map(|node_group| {
            node_group.detail.map_or(node_group.name.clone(), |detail| {
                format!("{} ({detail})", node_group.name).into()
            })
        })
        .collect()
}
