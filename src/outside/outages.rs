//! Servers and commands that were given up on, so that they are not waited for once for each node.

use std::collections::HashMap;
use std::hash::{BuildHasher, Hash};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::Failure;

/// One slow answer may be down to the question. After this many in a row, it is the server.
const SLOW_ANSWERS_TO_GIVE_UP: u32 = 2;

/// How each server or command has fared lately, by the hash of its name.
#[derive(Default)]
pub(super) struct Outages(Mutex<HashMap<u64, Health>>);

#[derive(Default)]
struct Health {
    slow_answers: u32,
    given_up: Option<Failure>,
}

/// A failure, by what it says about the next question to the same party.
pub(super) enum Setback {
    /// It cannot be reached, and is not asked again.
    Down(Failure),
    /// It ran out of time, and gets one more chance.
    Slow(Failure),
    /// The next question may well succeed.
    Other(Failure),
}

impl Outages {
    /// Calls `ask`, unless `party` was given up on: then the failure that led to that is repeated.
    pub fn guard<T>(
        &self,
        party: &impl Hash,
        ask: impl FnOnce() -> Result<T, Setback>,
    ) -> Result<T, Failure> {
        let party = foldhash::quality::FixedState::default().hash_one(party);
        if let Some(failure) = self.records().get(&party).and_then(|record| record.given_up.clone())
        {
            return Err(failure);
        }
        let result = ask();
        let mut records = self.records();
        let (failure, strikes) = match result {
            Ok(answer) => {
                records.remove(&party);
                return Ok(answer);
            }
            Err(Setback::Other(failure)) => return Err(failure),
            Err(Setback::Slow(failure)) => (failure, 1),
            Err(Setback::Down(failure)) => (failure, SLOW_ANSWERS_TO_GIVE_UP),
        };
        let record = records.entry(party).or_default();
        record.slow_answers += strikes;
        if record.slow_answers >= SLOW_ANSWERS_TO_GIVE_UP {
            record.given_up = Some(failure.clone());
        }
        Err(failure)
    }

    fn records(&self) -> MutexGuard<'_, HashMap<u64, Health>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl From<Failure> for Setback {
    fn from(failure: Failure) -> Self {
        Self::Other(failure)
    }
}
