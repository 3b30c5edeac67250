//! How a source has fared over all the minions that asked it: its row in the Sources view.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::{Entry, Reply};
use crate::fleet::{SourceState, SourceStatus};
use crate::value::Source;

#[derive(Default)]
pub struct Record(Mutex<Facts>);

#[derive(Default)]
struct Facts {
    /// The first failure stays, whoever was answered later.
    trouble: Option<SourceState>,
    source: Option<Source>,
    has_other_sources: bool,
    /// The most that one minion got.
    keys: usize,
    /// The oldest answer, and the slowest.
    timing: Option<(Instant, Duration)>,
    /// The last minion needed nothing that was not already there.
    was_at_hand: Option<bool>,
}

impl Record {
    pub fn add(&self, reply: &Reply, started: Instant) {
        let mut facts = self.facts();
        if facts.trouble.is_none() {
            facts.trouble.clone_from(&reply.trouble);
        }
        facts.has_other_sources |=
            facts.source.zip(reply.source).is_some_and(|(first, own)| first != own);
        facts.source = facts.source.or(reply.source);
        facts.keys = facts.keys.max(reply.part.data.whole().len());
        facts.was_at_hand =
            Some(reply.timing.is_none() || started.elapsed() < Duration::from_micros(300));
        if let Some((asked, took)) = reply.timing {
            let (oldest, slowest) = facts.timing.unwrap_or((asked, took));
            facts.timing = Some((oldest.min(asked), slowest.max(took)));
        }
    }

    /// Whether asking it on a thread of its own is likely to be worth the thread.
    pub fn may_wait(&self) -> bool {
        self.facts().was_at_hand != Some(true)
    }

    pub fn status(&self, entry: &Entry) -> SourceStatus {
        let facts = self.facts();
        let was_asked = facts.was_at_hand.is_some();
        let state = facts.trouble.clone().unwrap_or(if was_asked {
            SourceState::Read
        } else {
            SourceState::NotAsked
        });
        let detail = match facts.source {
            Some(source) if facts.has_other_sources => format!("{source}, and others"),
            Some(source) => source.to_string(),
            None => "external pillar".to_owned(),
        };
        SourceStatus {
            origin: Some(entry.arguments.origin),
            keys: (facts.keys > 0 || matches!(state, SourceState::Read)).then_some(facts.keys),
            timing: facts.timing,
            ..SourceStatus::new(entry.node_group.as_str(), detail, state)
        }
    }

    fn facts(&self) -> MutexGuard<'_, Facts> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
