//! The data of nodes that were resolved before, so that after a save only the new side is worked
//! out.

use crate::diagnostic::Result;
use crate::fleet::{Cx, Fleet, NodeId};
use crate::project::BoundedMemo;
use crate::value::NodeData;

/// In values that are a node's own.
const ROOM: usize = 200_000;

/// For one fleet. It keeps only what is small and came without a remark.
#[derive(Default)]
pub struct DataCache(BoundedMemo<NodeId, NodeData, ROOM>);

impl DataCache {
    /// `Fleet::data`, without a trace.
    pub fn data(&self, fleet: &dyn Fleet, node: NodeId, cx: &mut Cx) -> Result<NodeData> {
        if let Some(known) = self.0.get(&node) {
            return Ok(known);
        }
        let mut own = Cx::default();
        let data = fleet.data(node, &mut own);
        cx.absorb(&own);
        data.map(|data| {
            let is_kept = data.has_shared_base() && own.gaps.is_empty() && own.warnings.is_empty();
            let size = data.own_size();
            if is_kept { self.0.offer(node, data, size).0 } else { data }
        })
    }
}
