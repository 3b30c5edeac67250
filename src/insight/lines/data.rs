//! What a node has for a top-level key: in its data, unless its steps have something else.

use smallvec::SmallVec;

use super::Inspector;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::lines::{Seen, on_each};
use crate::fleet::{Cx, NodeId};
use crate::value::{KeyPath, NodeData, Value};

pub struct KeptData {
    data: Result<NodeData>,
    /// The sources that were not read. A value that is not known says so itself.
    gaps: Vec<Diagnostic>,
}

/// The values that steps have for one top-level key.
pub struct StepValues {
    seen: Vec<Seen>,
    /// For each node, the indexes of its entries in `seen`.
    by_node: Vec<SmallVec<[u32; 2]>>,
}

/// What a node has for a top-level key, as it is written.
pub enum Outcome {
    /// Its data and its steps agree, as far as they have the key.
    Settled(Option<Value>),
    /// They disagree, so it matters which steps read the key.
    Disputed,
}

impl Inspector {
    /// What the steps of these nodes have for a key.
    pub(super) fn step_values(
        &self,
        key: &str,
        nodes: &[NodeId],
        cx: &mut Cx,
    ) -> Result<StepValues> {
        let has_it = |node: &NodeId, cx: &mut Cx| Ok(self.data_of(*node, cx)?.get(key).is_some());
        let is_in_data = self.fleet().lists_every_key()
            && !on_each(nodes, &mut cx.sibling(), has_it)?.contains(&false);
        let seen = match self.fleet().lines() {
            Some(lines) => lines.values_in_steps(key, is_in_data, cx)?,
            None => Vec::new(),
        };
        let mut by_node = Vec::new();
        for (index, Seen { nodes, .. }) in seen.iter().enumerate() {
            by_node.resize_with(self.fleet().nodes().len(), SmallVec::new);
            for node in nodes {
                by_node[node.index()].push(index as u32);
            }
        }
        Ok(StepValues { seen, by_node })
    }

    pub(super) fn outcome(
        &self,
        node: NodeId,
        key: &str,
        of_steps: &StepValues,
        cx: &mut Cx,
    ) -> Result<Outcome> {
        let indexes = of_steps.by_node.get(node.index()).into_iter().flatten();
        let mut settled = self.value_in_data(node, key, cx)?;
        for value in indexes.filter_map(|index| of_steps.seen[*index as usize].value.as_ref()) {
            match &settled {
                Some(known) if known.origin == value.origin && known == value => {}
                Some(_) => return Ok(Outcome::Disputed),
                None => settled = Some(value.clone()),
            }
        }
        Ok(Outcome::Settled(settled))
    }

    pub(super) fn value_in_data(
        &self,
        node: NodeId,
        key: &str,
        cx: &mut Cx,
    ) -> Result<Option<Value>> {
        match self.data_of(node, cx).map(|data| data.get(key)) {
            Ok(Some(value)) => Ok(Some(value.clone())),
            found if self.fleet().lists_every_key() => found.map(|_| None),
            _ => Ok(self.fleet().lookup(node, &KeyPath::top(key).to_string(), cx)?.value),
        }
    }

    pub(super) fn data_of(&self, node: NodeId, cx: &mut Cx) -> Result<&NodeData> {
        let kept = self.data.find_or_make(&node, || {
            let mut cx = Cx::default();
            let data = self.fleet().data(node, &mut cx);
            let is_of_source = |gap: &Diagnostic| gap.is_failure() || gap.unavailable().is_some();
            KeptData { data, gaps: cx.gaps.into_iter().filter(is_of_source).collect() }
        });
        cx.gaps.extend(kept.gaps.iter().cloned());
        kept.data.as_ref().map_err(Diagnostic::clone)
    }
}

/// The part of a top-level key's value that the rest of the path leads to.
pub fn at_path(whole: &Value, key: &KeyPath) -> Option<Value> {
    key.steps()[1..].iter().try_fold(whole.clone(), |value, step| value.step(step))
}
