//! The result of walking all hosts of a playbook in step.

use std::sync::Arc;

use foldhash::HashMap;

use super::itinerary::Itinerary;
use super::state::HostState;
use crate::fleet::{Cx, NodeId};
use crate::value::OrderedMap;

pub struct Company {
    pub itineraries: OrderedMap<NodeId, Arc<Itinerary>>,
    pub timelines: Timelines,
    /// The gaps that may concern any host.
    pub cx: Cx,
}

/// Each host's states, each with the moment of the task that made it.
#[derive(Default)]
pub struct Timelines(HashMap<NodeId, Timeline>);

type Timeline = Vec<(usize, Arc<HostState>)>;

impl Company {
    pub fn itinerary(&self, node: NodeId) -> Option<&Arc<Itinerary>> {
        self.itineraries.get(&node)
    }

    pub fn hosts(&self) -> impl Iterator<Item = NodeId> {
        self.itineraries.keys().copied()
    }
}

impl Timelines {
    /// Records a host's state after the task of this moment.
    pub fn add(&mut self, node: NodeId, moment: usize, state: Arc<HostState>) {
        let timeline = self.0.entry(node).or_default();
        timeline.pop_if(|(last, _)| *last == moment);
        timeline.push((moment, state));
    }

    /// Returns a host's state before the task of this moment, or at the end if there is none.
    pub fn state_at(&self, node: NodeId, moment: Option<usize>) -> Arc<HostState> {
        let timeline = self.0.get(&node).map(Vec::as_slice).unwrap_or_default();
        let count = timeline.partition_point(|(at, _)| moment.is_none_or(|moment| *at < moment));
        timeline[..count].last().map(|(_, state)| state.clone()).unwrap_or_default()
    }
}
