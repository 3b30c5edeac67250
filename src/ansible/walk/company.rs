//! The result of walking all hosts of a playbook, or of one of its circles, in step.

use std::sync::Arc;

use foldhash::HashMap;

use super::itinerary::{Itinerary, Place};
use super::run::Run;
use super::state::HostState;
use crate::fleet::{Cx, NodeId};
use crate::value::OrderedMap;

pub struct Company {
    pub itineraries: OrderedMap<NodeId, Arc<Itinerary>>,
    pub timelines: Timelines,
    /// The gaps that may concern any host.
    pub cx: Cx,
}

/// Each host's states, each with the time of the task that made it.
pub struct Timelines {
    /// The position of the circle whose hosts were walked, unless all were.
    pub circle: Option<usize>,
    of_hosts: HashMap<NodeId, Timeline>,
}

type Timeline = Vec<(Time, Arc<HostState>)>;

/// Moments can be compared only within one walk, but plays across all.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Time {
    pub play: usize,
    pub moment: usize,
}

impl Company {
    pub fn itinerary(&self, node: NodeId) -> Option<&Arc<Itinerary>> {
        self.itineraries.get(&node)
    }

    pub fn hosts(&self) -> impl Iterator<Item = NodeId> {
        self.itineraries.keys().copied()
    }
}

impl Timelines {
    pub fn new(circle: Option<usize>) -> Self {
        Self { circle, of_hosts: HashMap::default() }
    }

    /// Records a host's state after the task of this time.
    pub fn add(&mut self, node: NodeId, time: Time, state: Arc<HostState>) {
        let timeline = self.of_hosts.entry(node).or_default();
        timeline.pop_if(|(last, _)| *last == time);
        timeline.push((time, state));
    }

    /// Returns a host's state before the task at this place. Returns `None` if the walk of another
    /// circle has to tell that.
    pub fn state_at(&self, run: &Run, node: NodeId, place: &Place) -> Option<Arc<HostState>> {
        let play = place.stage.play;
        let is_elsewhere = |circle| run.circle_of(node).is_some_and(|it| it.index != circle);
        if self.circle.is_some_and(is_elsewhere) && run.has_begun_by(node, play) {
            return None;
        }
        let now = place.moment.map(|moment| Time { play, moment });
        let timeline = self.of_hosts.get(&node).map(Vec::as_slice).unwrap_or_default();
        let count = timeline.partition_point(|(time, _)| now.is_none_or(|now| *time < now));
        Some(timeline[..count].last().map_or(&run.first_state, |(_, state)| state).clone())
    }
}
