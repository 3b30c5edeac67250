//! Which question each kind of work was last asked, and whether it has answered.

use std::collections::HashMap;
use std::hash::{BuildHasher, Hash};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use crate::fleet::{Cx, Progress};
use crate::tui::work::{Answer, Job, Slot, Ticket};

#[derive(Default)]
pub struct Requests {
    asked: HashMap<Slot, Asked>,
    count: u64,
}

struct Asked {
    /// The hash of all that the answer depends on.
    question: u64,
    number: u64,
    progress: Arc<Progress>,
    /// `None` once it is answered.
    since: Option<Instant>,
}

impl Requests {
    /// A job for the question, unless it is the one that was last asked. It cancels the earlier one.
    pub fn ask(
        &mut self,
        slot: Slot,
        question: impl Hash,
        now: Instant,
        work: impl FnOnce(&mut Cx) -> Answer + Send + 'static,
    ) -> Option<Job> {
        let question = foldhash::quality::FixedState::default().hash_one(question);
        if self.asked.get(&slot).is_some_and(|asked| asked.question == question) {
            return None;
        }
        self.withdraw(slot);
        let (number, progress) = (self.fresh_number(), Arc::<Progress>::default());
        self.asked
            .insert(slot, Asked { question, number, progress: progress.clone(), since: Some(now) });
        Some(Job { ticket: Ticket { slot, number }, progress, work: Box::new(work) })
    }

    pub fn withdraw(&mut self, slot: Slot) {
        if let Some(asked) = self.asked.remove(&slot) {
            asked.progress.is_cancelled.store(true, Relaxed);
        }
    }

    /// Notes an answer, and says whether it is of use.
    pub fn accept(&mut self, ticket: Ticket) -> bool {
        let Some(asked) = self.asked.get_mut(&ticket.slot) else { return false };
        if asked.number == ticket.number {
            asked.since = None;
        }
        asked.number == ticket.number || ticket.slot.is_quick()
    }

    pub fn fresh_number(&mut self) -> u64 {
        self.count += 1;
        self.count
    }

    pub fn is_pending(&self, slot: Slot) -> bool {
        self.pending(slot).is_some()
    }

    /// Since when the slot is at work, and how far it is.
    pub fn pending(&self, slot: Slot) -> Option<(Instant, &Progress)> {
        self.asked.get(&slot).and_then(|asked| Some((asked.since?, &*asked.progress)))
    }

    pub fn are_answered(&self) -> bool {
        self.asked.values().all(|asked| asked.since.is_none())
    }

    /// Whether a pane has yet to catch up with the cursor.
    pub fn is_catching_up(&self) -> bool {
        self.asked.iter().any(|(slot, asked)| slot.is_quick() && asked.since.is_some())
    }
}
