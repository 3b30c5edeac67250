//! A node's layers as the rules see them, and the keys over which they meet.

use std::sync::Arc;

use super::Finding;
use crate::fleet::NodeId;
use crate::value::{Key, KeyPath, Map, Source, Text, Value};

pub struct Stack<'a> {
    /// Strongest first, without what is given on the command line.
    pub layers: Vec<StackLayer>,
    /// How the definitions of a top-level key combine for this node.
    pub merging: Box<dyn Fn(&Key) -> Merging + Send + 'a>,
    /// What the tool would report for this node.
    pub findings: Vec<Finding>,
}

/// One file or other source, with its templates as they are written.
#[derive(Clone)]
pub struct StackLayer {
    pub source: Source,
    /// `None` if it cannot be read.
    pub data: Option<Arc<Map>>,
    pub role: LayerRole,
    /// Only the top-level keys that start with this count.
    pub key_prefix: Option<Text>,
    /// Free for the system's own rules. It should be the same for all nodes that get the layer.
    pub mark: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LayerRole {
    Override,
    /// Defaults for nodes to come: group `all`, the last level, an SLS under `'*'`.
    Default,
    /// The defaults of a role or module, which a project may well pin.
    Packaged,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Merging {
    /// The strongest definition is the value.
    Replace,
    /// Dictionaries merge at the first level only.
    Shallow,
    /// Dictionaries merge at any depth, and all else is replaced.
    Deep,
    /// Like `Deep`, but lists are joined.
    DeepWithLists,
    /// `Deep` or `Replace`, so that a dictionary is neither taken apart nor taken for replaced.
    PerhapsDeep,
    /// Some of the code merges in depth and some does not, so that any definition may count.
    DeepForSome,
    /// Every definition may add to the value.
    Joined,
}

/// The definitions of one key, on the nodes that have just these. Where dictionaries merge in depth
/// it is about what is inside them.
pub struct Overlap {
    pub path: KeyPath,
    /// Two or more, strongest first.
    pub definitions: Vec<Definition>,
    pub merging: Merging,
    /// Empty if only the nodes of a companion fleet have these definitions.
    pub nodes: Arc<[NodeId]>,
}

#[derive(Clone)]
pub struct Definition {
    /// Its origin is the place of the definition.
    pub value: Value,
    pub role: LayerRole,
    pub mark: u64,
    /// A layer that cannot be read lies between this rival and the next weaker one.
    pub is_above_unread: bool,
}

impl Stack<'_> {
    /// For a system in which all keys combine alike.
    pub fn new(layers: Vec<StackLayer>, merging: Merging) -> Self {
        Self { layers, merging: Box::new(move |_| merging), findings: Vec::new() }
    }
}

impl StackLayer {
    pub fn new(source: Source, data: Option<Arc<Map>>, role: LayerRole) -> Self {
        Self { source, data, role, key_prefix: None, mark: 0 }
    }
}

impl Merging {
    pub fn is_deep(self) -> bool {
        matches!(self, Self::Deep | Self::DeepWithLists | Self::DeepForSome)
    }
}

impl Overlap {
    /// The winner and the next weaker definition.
    pub fn first_two(&self) -> (&Definition, &Definition) {
        (&self.definitions[0], &self.definitions[1])
    }
}
