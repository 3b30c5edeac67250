//! Jobs, the newest one of each kind, and whether it has answered.

use std::collections::HashMap;
use std::fmt::Debug;
use std::hash::{BuildHasher, Hash};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use crate::fleet::{Cx, Progress};

/// The kinds of work that a face has. Each kind has a thread of its own.
pub trait JobKind: Copy + Debug + Eq + Hash + Send + 'static {
    /// What a job of any kind gives.
    type Answer: Send + 'static;

    fn pace(self) -> Pace;

    /// Whether it follows the cursor. Such answers take a moment, and a late one is better than none.
    fn follows_cursor(self) -> bool {
        false
    }

    /// The answer of a job that panicked with this message.
    fn crashed(message: String) -> Self::Answer;
}

/// Where a job does the part of its work that runs in parallel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pace {
    /// On the global pool, at full priority.
    Prompt,
    /// On the pool of this number, at a low priority. Jobs that share a pool wait for each other.
    Background(u8),
    /// At a low priority, and with a core left free.
    Unhurried,
}

/// Comes back with a job's answer, so that the answer to an outdated job can be told apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct JobId<K> {
    pub kind: K,
    pub number: u64,
}

pub struct Job<K: JobKind> {
    pub id: JobId<K>,
    /// Through this the face follows the job, and cancels it.
    pub progress: Arc<Progress>,
    work: Box<Work<K::Answer>>,
}

type Work<Answer> = dyn FnOnce(&mut Cx) -> Answer + Send;

pub struct Jobs<K> {
    latest: HashMap<K, LatestJob>,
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

impl<K: JobKind> Job<K> {
    pub fn run(self) -> K::Answer {
        let _step = tracing::info_span!("job", kind = ?self.id.kind).entered();
        let mut cx = Cx::default();
        cx.progress = self.progress;
        (self.work)(&mut cx)
    }
}

impl<K> Default for Jobs<K> {
    fn default() -> Self {
        Self { latest: HashMap::new(), last_number: 0 }
    }
}

impl<K: JobKind> Jobs<K> {
    /// A job that does `work`, unless `question` is the same as for the last job of this kind. The
    /// new job cancels that one.
    pub fn ask(
        &mut self,
        kind: K,
        question: impl Hash,
        now: Instant,
        work: impl FnOnce(&mut Cx) -> K::Answer + Send + 'static,
    ) -> Option<Job<K>> {
        let question = foldhash::quality::FixedState::default().hash_one(question);
        if self.latest.get(&kind).is_some_and(|job| job.question == question) {
            return None;
        }
        self.withdraw(kind);
        let job = self.apart(kind, work);
        let progress = job.progress.clone();
        let latest =
            LatestJob { question, number: job.id.number, progress, pending_since: Some(now) };
        self.latest.insert(kind, latest);
        Some(job)
    }

    /// A job that is not kept track of here, so that no later one cancels it.
    pub fn apart(
        &mut self,
        kind: K,
        work: impl FnOnce(&mut Cx) -> K::Answer + Send + 'static,
    ) -> Job<K> {
        let id = JobId { kind, number: self.fresh_number() };
        Job { id, progress: Arc::default(), work: Box::new(work) }
    }

    /// Cancels the job of this kind, and forgets its question.
    pub fn withdraw(&mut self, kind: K) {
        if let Some(job) = self.latest.remove(&kind) {
            job.progress.is_cancelled.store(true, Relaxed);
        }
    }

    /// Notes that a job has answered, and says whether its answer is of use.
    pub fn accept(&mut self, job_id: JobId<K>) -> bool {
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

    pub fn is_pending(&self, kind: K) -> bool {
        self.pending(kind).is_some()
    }

    /// Since when a job of this kind has been at work, and how far it is.
    pub fn pending(&self, kind: K) -> Option<(Instant, &Progress)> {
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
