//! The newest job of each kind, and whether it has answered.

use std::collections::HashMap;
use std::hash::{BuildHasher, Hash};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use crate::fleet::{Cx, Progress};
use crate::tui::work::{Answer, Job, JobId, JobKind};

#[derive(Default)]
pub struct Jobs {
    latest: HashMap<JobKind, LatestJob>,
    last_number: u64,
}

struct LatestJob {
    /// The hash of all that the answer depends on.
    question: u64,
    number: u64,
    progress: Arc<Progress>,
    /// When it was started; `None` once it has answered.
    pending_since: Option<Instant>,
}

impl Jobs {
    /// A job that does `work`, unless `question` is the same as for the last job of this kind. The
    /// new job cancels that one.
    pub fn ask(
        &mut self,
        kind: JobKind,
        question: impl Hash,
        now: Instant,
        work: impl FnOnce(&mut Cx) -> Answer + Send + 'static,
    ) -> Option<Job> {
        let question = foldhash::quality::FixedState::default().hash_one(question);
        if self.latest.get(&kind).is_some_and(|job| job.question == question) {
            return None;
        }
        self.withdraw(kind);
        let number = self.fresh_number();
        let progress = Arc::<Progress>::default();
        self.latest.insert(
            kind,
            LatestJob { question, number, progress: progress.clone(), pending_since: Some(now) },
        );
        Some(Job { id: JobId { kind, number }, progress, work: Box::new(work) })
    }

    /// Cancels the job of this kind, and forgets its question.
    pub fn withdraw(&mut self, kind: JobKind) {
        if let Some(job) = self.latest.remove(&kind) {
            job.progress.is_cancelled.store(true, Relaxed);
        }
    }

    /// Notes that a job has answered, and says whether its answer is of use.
    pub fn accept(&mut self, job_id: JobId) -> bool {
        let Some(job) = self.latest.get_mut(&job_id.kind) else { return false };
        if job.number == job_id.number {
            job.pending_since = None;
        }
        job.number == job_id.number || job_id.kind.follows_cursor()
    }

    pub fn fresh_number(&mut self) -> u64 {
        self.last_number += 1;
        self.last_number
    }

    pub fn is_pending(&self, kind: JobKind) -> bool {
        self.pending(kind).is_some()
    }

    /// Since when a job of this kind has been at work, and how far it is.
    pub fn pending(&self, kind: JobKind) -> Option<(Instant, &Progress)> {
        self.latest.get(&kind).and_then(|job| Some((job.pending_since?, &*job.progress)))
    }

    pub fn are_answered(&self) -> bool {
        self.latest.values().all(|job| job.pending_since.is_none())
    }

    /// Whether a pane has yet to catch up with the cursor.
    pub fn is_catching_up(&self) -> bool {
        self.latest.iter().any(|(kind, job)| kind.follows_cursor() && job.pending_since.is_some())
    }
}
