//! How a source has fared over all the minions that asked it: its row in the Sources view.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::{ExtPillar, Reply};
use crate::fleet::{SourceState, SourceStatus};
use crate::value::Source;

/// An answer that comes sooner than this was not waited for.
const AT_HAND: Duration = Duration::from_micros(300);

#[derive(Default)]
pub struct History(Mutex<Summary>);

#[derive(Default)]
struct Summary {
    /// The first failure. It stays, whichever minion was answered later.
    error: Option<SourceState>,
    /// The first thing that was read.
    source: Option<Source>,
    has_other_sources: bool,
    /// The most keys that one minion got.
    keys: usize,
    /// When the oldest answer was asked for, and how long the slowest took.
    timing: Option<(Instant, Duration)>,
    /// Whether the last minion needed only answers that were already there. It is `None` until a
    /// minion has asked.
    was_at_hand: Option<bool>,
}

impl History {
    pub fn add(&self, reply: &Reply, started: Instant) {
        let mut summary = self.summary();
        if summary.error.is_none() {
            summary.error.clone_from(&reply.error);
        }
        summary.has_other_sources |=
            summary.source.zip(reply.source).is_some_and(|(first, own)| first != own);
        summary.source = summary.source.or(reply.source);
        summary.keys = summary.keys.max(reply.part.data.whole().len());
        summary.was_at_hand = Some(reply.timing.is_none() || started.elapsed() < AT_HAND);
        if let Some((asked, took)) = reply.timing {
            let (oldest, slowest) = summary.timing.unwrap_or((asked, took));
            summary.timing = Some((oldest.min(asked), slowest.max(took)));
        }
    }

    /// Whether asking the source on a thread of its own is likely to be worth the thread.
    pub fn may_wait(&self) -> bool {
        self.summary().was_at_hand != Some(true)
    }

    pub fn status(&self, entry: &ExtPillar) -> SourceStatus {
        let summary = self.summary();
        let was_asked = summary.was_at_hand.is_some();
        let state = summary.error.clone().unwrap_or(if was_asked {
            SourceState::Read
        } else {
            SourceState::NotAsked
        });
        let detail = match summary.source {
            Some(source) if summary.has_other_sources => format!("{source}, and others"),
            Some(source) => source.to_string(),
            None => "external pillar".to_owned(),
        };
        SourceStatus {
            origin: Some(entry.arguments.origin),
            keys: (summary.keys > 0 || matches!(state, SourceState::Read)).then_some(summary.keys),
            timing: summary.timing,
            ..SourceStatus::new(entry.node_group.as_str(), detail, state)
        }
    }

    fn summary(&self) -> MutexGuard<'_, Summary> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
