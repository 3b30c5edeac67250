//! The hosts that are walked along with one host, since its tasks hang on them.

use std::sync::atomic::Ordering;

use super::run::Run;
use super::walker::{Stop, Walk};
use crate::diagnostic::Result;
use crate::fleet::NodeId;
use crate::value::OrderedSet;

/// A party of more hosts than this counts as large.
const SMALL_PARTY: usize = 4;
/// After so many large parties, one walk of all hosts is likely to be less work than more of them.
const MAX_LARGE_PARTIES: usize = 4;

pub struct Party {
    node: NodeId,
    /// Whether the first host of each batch comes along.
    pub has_leaders: bool,
    /// For each play up to the host's last, whether whole batches come along.
    pub is_whole: Vec<bool>,
}

impl Party {
    pub fn new(run: &Run, node: NodeId) -> Result<Self> {
        let positions = 0..run.play_count_for(node)?;
        let is_whole = positions.map(|position| run.survey(position).crosses_batch).collect();
        Ok(Self { node, has_leaders: false, is_whole })
    }

    /// Lists the host, those that come along for it, those that come along for them, and so on.
    /// `is_tried` says that the walk has a trial definition, and so cannot serve other hosts.
    pub fn hosts(&self, run: &Run, is_tried: bool) -> Walk<Vec<NodeId>> {
        let mut hosts = OrderedSet::from_iter([self.node]);
        let mut batches = OrderedSet::default();
        let mut done = 0;
        while let Some(&node) = hosts.get_index(done) {
            done += 1;
            for (position, is_whole) in self.is_whole.iter().enumerate() {
                let count = if *is_whole { usize::MAX } else { usize::from(self.has_leaders) };
                let casting = run.first_casting(position)?;
                if let Some(seat) = casting.seat_of(node).filter(|_| count > 0)
                    && batches.insert((position, seat.batch))
                {
                    hosts.extend(casting.batches[seat.batch].batch.nodes.iter().take(count));
                }
            }
        }
        let is_large = hosts.len() > SMALL_PARTY && !is_tried;
        if is_large && run.large_parties.fetch_add(1, Ordering::Relaxed) >= MAX_LARGE_PARTIES {
            return Err(Stop::NeedsCompany);
        }
        Ok(hosts.into_iter().collect())
    }
}
