//! The names of a fleet's nodes. Names survive a reload; ids do not.

use crate::diagnostic::{Diagnostic, Result};
use crate::value::{OrderedSet, Text};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NodeId(u32);

impl NodeId {
    /// The inverse of `index`.
    pub fn from_index(index: usize) -> Self {
        Self(index as u32)
    }

    /// Ids count from 0 in the order of `Nodes::add`.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Debug, Default)]
pub struct Nodes(OrderedSet<Text>);

impl Nodes {
    /// A name that is added again keeps its id.
    pub fn add(&mut self, name: impl Into<Text>) -> NodeId {
        NodeId(self.0.insert_full(name.into()).0 as u32)
    }

    pub fn id(&self, name: &str) -> Option<NodeId> {
        self.0.get_index_of(name).map(|index| NodeId(index as u32))
    }

    /// Like `id`, for a name that the user typed.
    pub fn require(&self, name: &str) -> Result<NodeId> {
        let names = self.0.iter().map(Text::as_str);
        self.id(name).ok_or_else(|| {
            Diagnostic::new(format!("there is no node {name}")).suggesting(name, names)
        })
    }

    pub fn name(&self, node: NodeId) -> &Text {
        &self.0[node.index()]
    }

    /// The nodes, sorted by name.
    pub fn by_name(&self, mut nodes: Vec<NodeId>) -> Vec<NodeId> {
        nodes.sort_by_cached_key(|node| (sort_prefix(self.name(*node)), self.name(*node)));
        nodes
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = NodeId> + ExactSizeIterator + use<> {
        (0..self.0.len() as u32).map(NodeId)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// The start of a name, as a number that sorts alike. It settles most comparisons without fetching
/// the names, which in a large fleet do not fit the processor's cache.
fn sort_prefix(name: &str) -> u128 {
    let byte_at = |index| name.as_bytes().get(index).copied().unwrap_or(0);
    u128::from_be_bytes(std::array::from_fn(byte_at))
}

impl<T: Into<Text>> FromIterator<T> for Nodes {
    fn from_iter<I: IntoIterator<Item = T>>(names: I) -> Self {
        Self(names.into_iter().map(Into::into).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_sort_as_text_whatever_they_have_in_common() {
        let mut random = fastrand::Rng::with_seed(1);
        let pieces = ["", "\0", "a", "b", "é", "web0001", "a-start-that-is-longer-than-the-head"];
        let name = |_| (0..4).map(|_| pieces[random.usize(..pieces.len())]).collect::<String>();
        let nodes: Nodes = (0..2000).map(name).collect();
        let mut expected: Vec<&Text> = nodes.ids().map(|node| nodes.name(node)).collect();
        expected.sort();
        let sorted = nodes.by_name(nodes.ids().collect());
        assert_eq!(Vec::from_iter(sorted.into_iter().map(|node| nodes.name(node))), expected);
    }
}
