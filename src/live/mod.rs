//! What a face needs that stays open while the project is edited, as the explorer and the language
//! server do: noticing saves, doing work that a newer question cancels, and telling a broken edit
//! from a good one.

mod faults;
mod jobs;
mod watcher;
mod workers;

use std::time::{Duration, Instant};

pub use faults::faults_in;
pub use jobs::{Job, JobId, JobKind, Jobs, Pace};
pub use watcher::{Watcher, Watching};
pub use workers::{REST, Workers};

use crate::open::Opened;

/// With consent, each node can cost a run of a program or a request to a server.
const MOST_NODES_WITH_CONSENT: usize = 500;

/// Whether so many nodes may be resolved without the user asking.
pub fn may_resolve_unasked(opened: &Opened, nodes: usize) -> bool {
    let consent = opened.common.consent;
    !(consent.exec || consent.net) || nodes <= MOST_NODES_WITH_CONSENT
}

/// The time that is left until then.
pub fn until(time: Instant) -> Duration {
    time.saturating_duration_since(Instant::now())
}
