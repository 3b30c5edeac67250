//! A node's layers as the rules see them, and the keys over which they meet.

use std::sync::Arc;

use super::Finding;
use crate::fleet::NodeId;
use crate::value::{Key, KeyPath, Map, Source, Text, Value};

/// The layers of one node, in one setting such as a play.
pub struct Stack<'a> {
    /// Strongest first, without what is given on the command line.
    pub layers: Vec<StackLayer>,
    /// How the definitions of a top-level key combine for this node.
    pub merging: Box<MergingOfKey<'a>>,
    /// What the tool would report for this node.
    pub findings: Vec<Finding>,
}

type MergingOfKey<'a> = dyn Fn(&Key) -> Merging + Send + 'a;

/// One file or other source, with its templates as they are written.
#[derive(Clone)]
pub struct StackLayer {
    pub source: Source,
    /// `None` if the source cannot be read.
    pub data: Option<Arc<Map>>,
    pub role: LayerRole,
    /// Only the top-level keys that start with this count.
    pub key_prefix: Option<Text>,
    /// A number that only the system's own rules interpret. It should be the same for all nodes
    /// that get the layer.
    pub mark: u64,
}

/// What a layer is for, which decides whether it is a mistake for it to lose or to be repeated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LayerRole {
    /// An ordinary layer, whose values are meant to win.
    Override,
    /// Defaults for nodes to come: group `all`, the last level, an SLS under `'*'`.
    Default,
    /// The defaults of a role or module, which a project may well pin.
    Packaged,
}

/// How the definitions of a key combine.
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
    /// It may be `Deep` or `Replace`. The rules then neither look into a dictionary nor count it as
    /// replaced.
    PerhapsDeep,
    /// Some of the code merges in depth and some does not, so that any definition may count.
    DeepForSome,
    /// Every definition may add to the value.
    Joined,
}

/// Several definitions of one key, and the nodes that get exactly these. Where dictionaries merge
/// in depth, the overlaps are those of the keys inside them.
pub struct Overlap {
    pub path: KeyPath,
    /// Two or more, strongest first.
    pub definitions: Vec<Definition>,
    pub merging: Merging,
    /// Empty if only the nodes of a companion fleet have these definitions.
    pub nodes: Arc<[NodeId]>,
}

/// What one layer gives the key of an `Overlap`.
#[derive(Clone)]
pub struct Definition {
    /// Its origin is the place of the definition.
    pub value: Value,
    pub role: LayerRole,
    /// The `StackLayer::mark` of its layer.
    pub mark: u64,
    /// A layer that cannot be read lies between this definition and the next weaker one.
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
