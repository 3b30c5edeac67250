//! One thread for each kind of job. A job that was cancelled while it waited is never started.

use std::collections::HashMap;
use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Sender};
use std::thread;

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::{Message, memory};
use crate::STACK_BYTES;
use crate::tui::update::Event;
use crate::tui::work::{Answer, Job, JobKind};

pub struct Workers {
    messages: Sender<Message>,
    /// The queue of each thread that has been started.
    threads: HashMap<JobKind, Sender<Task>>,
    /// The pool for jobs that span the fleet. It is not the global one, so a reload never queues
    /// behind them.
    background: Arc<ThreadPool>,
    /// The pool for jobs that nobody waits for, which leaves a core free. A low priority is not
    /// enough: a key press passes through several threads, and each would wait for a time slice to
    /// end.
    unhurried: Arc<ThreadPool>,
    /// Something was discarded since memory was last given back.
    pub has_freed: bool,
}

enum Task {
    Run(Job),
    GiveBackMemory,
}

impl Workers {
    pub fn new(messages: Sender<Message>) -> io::Result<Self> {
        let pool = |size| {
            let pool = ThreadPoolBuilder::new().num_threads(size).stack_size(STACK_BYTES);
            pool.start_handler(|_| lower_priority()).build().map(Arc::new).map_err(io::Error::other)
        };
        let background = pool(0)?;
        let unhurried = pool(background.current_num_threads().max(2) - 1)?;
        Ok(Self { messages, threads: HashMap::new(), background, unhurried, has_freed: false })
    }

    pub fn start(&mut self, job: Job) -> io::Result<()> {
        let kind = job.id.kind;
        if !self.threads.contains_key(&kind) {
            self.threads.insert(kind, self.spawn(kind)?);
        }
        self.threads[&kind].send(Task::Run(job)).map_err(|_| io::Error::other("a worker has ended"))
    }

    pub fn discard(&mut self, garbage: impl Send + 'static) {
        self.has_freed = true;
        self.background.spawn(move || drop(garbage));
    }

    /// Has every thread, this one too, give freed memory back. That would hold up a frame, so it is
    /// for when nothing else goes on.
    pub fn give_back_memory(&mut self) {
        self.has_freed = false;
        crate::pages::stay_small();
        memory::give_back();
        for thread in self.threads.values() {
            let _ = thread.send(Task::GiveBackMemory);
        }
        for pool in [&self.background, &self.unhurried] {
            pool.spawn_broadcast(|_| memory::give_back());
        }
        crate::parallel::on_each_thread(memory::give_back);
    }

    fn spawn(&self, kind: JobKind) -> io::Result<Sender<Task>> {
        let (tasks, waiting) = mpsc::channel();
        let messages = self.messages.clone();
        let pool = Arc::clone(if kind.is_unhurried() { &self.unhurried } else { &self.background });
        let work = move || {
            for task in waiting {
                match task {
                    Task::Run(job) if job.progress.is_cancelled.load(Relaxed) => {}
                    Task::Run(job) => {
                        let event = Event::Answered(job.id, answer(job, &pool));
                        let _ = messages.send(Message::Event(event));
                    }
                    Task::GiveBackMemory => memory::give_back(),
                }
            }
        };
        thread::Builder::new().stack_size(STACK_BYTES).spawn(work)?;
        Ok(tasks)
    }
}

/// Runs the job. A panic becomes an answer, so that the explorer can show it and go on.
fn answer(job: Job, pool: &ThreadPool) -> Answer {
    let run = || if job.id.kind.spans_fleet() { pool.install(|| job.run()) } else { job.run() };
    panic::catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(|panic| {
        let text =
            panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
        Answer::Crashed(text.unwrap_or("no message").to_owned())
    })
}

/// Lets key presses go before this thread. Only Linux keeps a priority for each thread.
fn lower_priority() {
    if cfg!(target_os = "linux") {
        let _ = rustix::process::nice(10);
    }
}
