//! One thread for each kind of work. A job that was cancelled while it waited is never started.

use std::collections::HashMap;
use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::Duration;

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::Message;
use crate::STACK_BYTES;
use crate::tui::update::Event;
use crate::tui::work::{Answer, Job, Slot};

/// A worker that has had no job for so long gives back the memory that it has freed.
const REST: Duration = Duration::from_millis(250);

pub struct Workers {
    messages: Sender<Message>,
    slots: HashMap<Slot, Sender<Job>>,
    /// For work that spans the fleet, so that a reload never queues behind it.
    background: Arc<ThreadPool>,
    /// It leaves a core free. A low priority is not enough: a key press passes through several
    /// threads, and each would wait for a time slice to end.
    unhurried: Arc<ThreadPool>,
}

impl Workers {
    pub fn new(messages: Sender<Message>) -> io::Result<Self> {
        let pool = |threads| {
            let pool = ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES);
            pool.start_handler(|_| give_way()).build().map(Arc::new).map_err(io::Error::other)
        };
        let background = pool(0)?;
        let unhurried = pool(background.current_num_threads().max(2) - 1)?;
        Ok(Self { messages, slots: HashMap::new(), background, unhurried })
    }

    pub fn start(&mut self, job: Job) -> io::Result<()> {
        let slot = job.ticket.slot;
        if !self.slots.contains_key(&slot) {
            self.slots.insert(slot, self.spawn(slot)?);
        }
        self.slots[&slot].send(job).map_err(|_| io::Error::other("a worker has ended"))
    }

    pub fn discard(&self, garbage: impl Send + 'static) {
        self.background.spawn(move || drop(garbage));
    }

    fn spawn(&self, slot: Slot) -> io::Result<Sender<Job>> {
        let (jobs, waiting) = mpsc::channel::<Job>();
        let messages = self.messages.clone();
        let pool = if slot.is_unhurried() { &self.unhurried } else { &self.background }.clone();
        let work = move || {
            let after_rest = || {
                super::memory::give_back(&pool);
                waiting.recv().ok()
            };
            let jobs = std::iter::from_fn(|| waiting.recv_timeout(REST).ok().or_else(after_rest));
            for job in jobs.filter(|job| !job.progress.is_cancelled.load(Relaxed)) {
                let ticket = job.ticket;
                let run = || if slot.spans_fleet() { pool.install(|| job.run()) } else { job.run() };
                let answer = panic::catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(|panic| {
                    let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
                    Answer::Crashed(text.unwrap_or("no message").to_owned())
                });
                let _ = messages.send(Message::Event(Event::Answered(ticket, answer)));
            }
        };
        thread::Builder::new().stack_size(STACK_BYTES).spawn(work)?;
        Ok(jobs)
    }
}

/// Lets key presses go before this thread. Only Linux keeps a priority for each thread.
fn give_way() {
    if cfg!(target_os = "linux") {
        let _ = rustix::process::nice(10);
    }
}
