//! What an edit can change besides a node's `data`, which `diff` has to look at too.

use std::sync::Arc;

use super::NodeId;
use crate::diagnostic::{Diagnostic, Result};
use crate::value::{Map, NodeData, Source, Value};

/// A node's data as some of the project's code reads it, for instance under another merge.
pub trait DataVariant: Sync {
    /// A name that this variant has in every revision, by which `diff` pairs the two sides'
    /// variants.
    fn name(&self) -> String;

    /// Whether some code reads this top-level key in this way.
    fn covers(&self, key: &str) -> bool;

    /// If it is not certain that any code reads the key in this way: the gap to report in place of
    /// a change.
    fn doubt(&self, key: &str) -> Option<Diagnostic>;

    /// The node's data in this variant. It has at least the keys that the variant covers.
    fn data(&self, node: NodeId) -> Result<NodeData>;
}

/// A data file with keys that a node's `data` may lack, though `lookup` or the real tool finds
/// them.
pub struct UnlistedFile {
    pub source: Source,
    pub data: Arc<Map>,
    /// What the file says about how keys are merged.
    pub options: Option<Value>,
    /// The text of the configuration that leads to the file, if an edit of that bears on all its
    /// keys.
    pub setup: Option<Arc<[u8]>>,
    /// If it is not known which nodes read the file: the gap to report when it is edited.
    pub doubt: Option<Diagnostic>,
}
