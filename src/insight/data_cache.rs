//! The data of nodes that were resolved before, so that after a save only the new side is worked
//! out.

use crate::diagnostic::Result;
use crate::fleet::{Cx, Fleet, NodeId};
use crate::project::BoundedMemo;
use crate::value::NodeData;

/// Counts only the values that are a node's own, and not those of its shared base.
const MAX_KEPT_VALUES: usize = 200_000;

/// The data of one fleet's nodes. Without it, a save in the explorer on 10,000 nodes takes 1.2
/// (Ansible, Hiera) to 1.4 (Salt) times as much processor time.
#[derive(Default)]
pub struct DataCache(BoundedMemo<NodeId, NodeData, MAX_KEPT_VALUES>);

impl DataCache {
    /// `Fleet::data`, without a trace.
    pub fn data(&self, fleet: &dyn Fleet, node: NodeId, cx: &mut Cx) -> Result<NodeData> {
        if let Some(known) = self.0.get(&node) {
            return Ok(known);
        }
        let mut own_cx = Cx::default();
        let data = fleet.data(node, &mut own_cx);
        cx.absorb(&own_cx);
        let data = data?;
        // Data without a shared base is large, and gaps and warnings would not be told again.
        if !data.has_shared_base() || !own_cx.gaps.is_empty() || !own_cx.warnings.is_empty() {
            return Ok(data);
        }
        let size = data.own_size();
        let (data, _) = self.0.offer(node, data, size);
        Ok(data)
    }
}
