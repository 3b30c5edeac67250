//! What an edit can change besides a node's `data`, which `diff` has to look at too.

use std::sync::Arc;

use super::NodeId;
use crate::diagnostic::{Diagnostic, Result};
use crate::value::{Map, NodeData, Source, Value};

/// A node's data as some of the project's code takes it, for instance under another merge.
pub trait DataVariant: Sync {
    /// It is the same for this reading in another revision.
    fn name(&self) -> String;

    /// Whether some code takes this top-level key so.
    fn covers(&self, key: &str) -> bool;

    /// Where it is not sure that any code does, the gap that stands for a change of the key.
    fn doubt(&self, key: &str) -> Option<Diagnostic>;

    /// It has at least the keys that the reading covers.
    fn data(&self, node: NodeId) -> Result<NodeData>;
}

/// A data file with keys that a node's `data` may lack, though `lookup` or the real tool finds them.
pub struct UnlistedFile {
    pub source: Source,
    pub data: Arc<Map>,
    /// What the file says about how keys are merged.
    pub options: Option<Value>,
    /// The text of the configuration that leads to the file, if an edit of that bears on all its keys.
    pub setup: Option<Arc<[u8]>>,
    /// Where it is not known which nodes read the file, the gap that stands for an edit.
    pub doubt: Option<Diagnostic>,
}
