//! One thread for each kind of work. A job that was cancelled while it waited is never started.

use std::collections::HashMap;
use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Sender};
use std::thread;

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::Message;
use crate::STACK_BYTES;
use crate::tui::update::Event;
use crate::tui::work::{Answer, Job, Slot};

pub struct Workers {
    messages: Sender<Message>,
    slots: HashMap<Slot, Sender<Job>>,
    /// For work that spans the fleet, so that a reload never queues behind it.
    background: Arc<ThreadPool>,
}

impl Workers {
    pub fn new(messages: Sender<Message>) -> io::Result<Self> {
        let pool = ThreadPoolBuilder::new().stack_size(STACK_BYTES).start_handler(|_| give_way());
        let background = pool.build().map_err(io::Error::other)?;
        Ok(Self { messages, slots: HashMap::new(), background: Arc::new(background) })
    }

    pub fn start(&mut self, job: Job) -> io::Result<()> {
        let slot = job.ticket.slot;
        if !self.slots.contains_key(&slot) {
            self.slots.insert(slot, self.spawn()?);
        }
        self.slots[&slot].send(job).map_err(|_| io::Error::other("a worker has ended"))
    }

    pub fn discard(&self, garbage: impl Send + 'static) {
        self.background.spawn(move || drop(garbage));
    }

    fn spawn(&self) -> io::Result<Sender<Job>> {
        let (jobs, waiting) = mpsc::channel::<Job>();
        let (messages, background) = (self.messages.clone(), self.background.clone());
        let work = move || {
            for job in waiting.into_iter().filter(|job| !job.progress.is_cancelled.load(Relaxed)) {
                let ticket = job.ticket;
                let run = || if ticket.slot.spans_fleet() { background.install(|| job.run()) } else { job.run() };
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
