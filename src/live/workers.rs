//! One thread for each kind of job. A job that was cancelled while it waited is never started.

use std::collections::HashMap;
use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::Duration;

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::{Job, JobId, JobKind, Pace};
use crate::STACK_BYTES;

/// After so long without input or any work, freed memory should go back to the system.
pub const REST: Duration = Duration::from_millis(250);

/// Takes each answer to the loop. It is called on the thread that did the job.
type Deliver<K> = dyn Fn(JobId<K>, <K as JobKind>::Answer) + Send + Sync;

pub struct Workers<K: JobKind> {
    deliver: Arc<Deliver<K>>,
    /// The queue of each thread that has been started.
    threads: HashMap<K, Sender<Task<K>>>,
    /// The pools that have been started. None is the global one, so prompt jobs never queue behind
    /// their work.
    pools: HashMap<Pace, Arc<ThreadPool>>,
    /// Something was discarded since memory was last given back.
    pub has_freed: bool,
}

enum Task<K: JobKind> {
    Run(Job<K>),
    GiveBackMemory,
}

impl<K: JobKind> Workers<K> {
    pub fn new(deliver: impl Fn(JobId<K>, K::Answer) + Send + Sync + 'static) -> Self {
        let deliver = Arc::new(deliver);
        Self { deliver, threads: HashMap::new(), pools: HashMap::new(), has_freed: false }
    }

    pub fn start(&mut self, job: Job<K>) -> io::Result<()> {
        let kind = job.id.kind;
        if !self.threads.contains_key(&kind) {
            let thread = self.spawn(kind)?;
            self.threads.insert(kind, thread);
        }
        self.threads[&kind].send(Task::Run(job)).map_err(|_| io::Error::other("a worker has ended"))
    }

    /// Frees something large on another thread.
    pub fn discard(&mut self, garbage: impl Send + 'static) {
        self.has_freed = true;
        if let Ok(pool) = self.pool(Pace::Background(0)) {
            pool.spawn(move || drop(garbage));
        }
    }

    /// Has every thread, this one too, give freed memory back. That would hold up an answer, so it
    /// is for when nothing else goes on.
    pub fn give_back_memory(&mut self) {
        self.has_freed = false;
        crate::pages::stay_small();
        give_back();
        for thread in self.threads.values() {
            let _ = thread.send(Task::GiveBackMemory);
        }
        for pool in self.pools.values() {
            pool.spawn_broadcast(|_| give_back());
        }
        crate::parallel::on_each_thread(give_back);
    }

    fn pool(&mut self, pace: Pace) -> io::Result<Arc<ThreadPool>> {
        if let Some(pool) = self.pools.get(&pace) {
            return Ok(pool.clone());
        }
        // A low priority is not enough for work that nobody waits for: a key press passes through
        // several threads, and each would wait for a time slice to end. So one core is left free.
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let size = if pace == Pace::Unhurried { cores.max(2) - 1 } else { 0 };
        let builder = ThreadPoolBuilder::new().num_threads(size).stack_size(STACK_BYTES);
        let pool = builder.start_handler(|_| lower_priority()).build().map_err(io::Error::other)?;
        Ok(self.pools.entry(pace).or_insert(pool.into()).clone())
    }

    fn spawn(&mut self, kind: K) -> io::Result<Sender<Task<K>>> {
        let (tasks, waiting) = mpsc::channel::<Task<K>>();
        let deliver = self.deliver.clone();
        let pool = match kind.pace() {
            Pace::Prompt => None,
            pace => Some(self.pool(pace)?),
        };
        let work = move || {
            for task in waiting {
                match task {
                    Task::Run(job) if job.progress.is_cancelled.load(Relaxed) => {}
                    Task::Run(job) => deliver(job.id, answer(job, pool.as_deref())),
                    Task::GiveBackMemory => give_back(),
                }
            }
        };
        thread::Builder::new().stack_size(STACK_BYTES).spawn(work)?;
        Ok(tasks)
    }
}

/// Runs the job. A panic becomes an answer, so that the face can show it and go on.
fn answer<K: JobKind>(job: Job<K>, pool: Option<&ThreadPool>) -> K::Answer {
    let run = || match pool {
        Some(pool) => pool.install(|| job.run()),
        None => job.run(),
    };
    panic::catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(|panic| {
        let text =
            panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
        K::crashed(text.unwrap_or("no message").to_owned())
    })
}

/// Gives back what this thread has freed. Each thread has to call it: the allocator tidies a
/// thread's pages only while that thread allocates, and so never in an idle program.
fn give_back() {
    mimalloc::collect(true);
}

/// Lets prompt work go before this thread. Only Linux keeps a priority for each thread.
fn lower_priority() {
    if cfg!(target_os = "linux") {
        let _ = rustix::process::nice(10);
    }
}
