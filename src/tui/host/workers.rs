//! One thread for each kind of work. A job that was cancelled while it waited is never started.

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
use crate::tui::work::{Answer, Job, Slot};

pub struct Workers {
    messages: Sender<Message>,
    slots: HashMap<Slot, Sender<Task>>,
    /// For work that spans the fleet, so that a reload never queues behind it.
    background: Arc<ThreadPool>,
    /// It leaves a core free. A low priority is not enough: a key press passes through several
    /// threads, and each would wait for a time slice to end.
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
        let pool = |threads| {
            let pool = ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES);
            pool.start_handler(|_| give_way()).build().map(Arc::new).map_err(io::Error::other)
        };
        let background = pool(0)?;
        let unhurried = pool(background.current_num_threads().max(2) - 1)?;
        Ok(Self { messages, slots: HashMap::new(), background, unhurried, has_freed: false })
    }

    pub fn start(&mut self, job: Job) -> io::Result<()> {
        let slot = job.ticket.slot;
        if !self.slots.contains_key(&slot) {
            self.slots.insert(slot, self.spawn(slot)?);
        }
        self.slots[&slot].send(Task::Run(job)).map_err(|_| io::Error::other("a worker has ended"))
    }

    pub fn discard(&mut self, garbage: impl Send + 'static) {
        self.has_freed = true;
        self.background.spawn(move || drop(garbage));
    }

    /// On every thread, this one too. It would hold up a frame, so it is for when nothing else goes on.
    pub fn give_back_memory(&mut self) {
        self.has_freed = false;
        crate::pages::stay_small();
        memory::give_back();
        self.slots.values().for_each(|slot| _ = slot.send(Task::GiveBackMemory));
        [&self.background, &self.unhurried]
            .iter()
            .for_each(|pool| pool.spawn_broadcast(|_| memory::give_back()));
        crate::parallel::on_each_thread(memory::give_back);
    }

    fn spawn(&self, slot: Slot) -> io::Result<Sender<Task>> {
        let (tasks, waiting) = mpsc::channel();
        let messages = self.messages.clone();
        let pool = if slot.is_unhurried() { &self.unhurried } else { &self.background }.clone();
        let work = move || {
            for task in waiting {
                match task {
                    Task::Run(job) if job.progress.is_cancelled.load(Relaxed) => {}
                    Task::Run(job) => {
                        _ = messages
                            .send(Message::Event(Event::Answered(job.ticket, answer(job, &pool))))
                    }
                    Task::GiveBackMemory => memory::give_back(),
                }
            }
        };
        thread::Builder::new().stack_size(STACK_BYTES).spawn(work)?;
        Ok(tasks)
    }
}

fn answer(job: Job, pool: &ThreadPool) -> Answer {
    let run = || if job.ticket.slot.spans_fleet() { pool.install(|| job.run()) } else { job.run() };
    panic::catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(|panic| {
        let text =
            panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
        Answer::Crashed(text.unwrap_or("no message").to_owned())
    })
}

/// Lets key presses go before this thread. Only Linux keeps a priority for each thread.
fn give_way() {
    if cfg!(target_os = "linux") {
        let _ = rustix::process::nice(10);
    }
}
