//! A count of nodes, or else of seconds, on a terminal, for work that takes over a second.

use std::io::{IsTerminal, Write, stderr};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::fleet::Progress;

/// Quicker work shows no count.
const PATIENCE: Duration = Duration::from_secs(1);
const INTERVAL: Duration = Duration::from_millis(100);
const ERASE_LINE: &str = "\r\x1b[K";

#[derive(PartialEq, Eq)]
enum CountLine {
    Blank,
    Shown,
    /// The answer has begun on the same terminal.
    Retired,
}

static COUNT_LINE: Mutex<CountLine> = Mutex::new(CountLine::Blank);

/// Does `work`, while another thread shows how far it is.
pub fn while_showing<T>(progress: Arc<Progress>, work: impl FnOnce() -> T) -> T {
    if !stderr().is_terminal() {
        return work();
    }
    let (finish, finished) = mpsc::channel::<()>();
    std::thread::spawn(move || {
        let started = Instant::now();
        let mut wait = PATIENCE;
        while finished.recv_timeout(wait) == Err(RecvTimeoutError::Timeout) {
            show(&progress, started);
            wait = INTERVAL;
        }
    });
    let result = work();
    retire();
    drop(finish);
    result
}

fn show(progress: &Progress, started: Instant) {
    let mut line = count_line();
    if *line == CountLine::Retired {
        return;
    }
    if crate::outside::terminal::is_asking() {
        // The line now belongs to a program's prompt.
        *line = CountLine::Blank;
        return;
    }
    let text = match progress.total.load(Relaxed) {
        0 => format!("reading the project, {} s", started.elapsed().as_secs()),
        total => format!("{} of {total} nodes", progress.done.load(Relaxed)),
    };
    if write!(stderr(), "{ERASE_LINE}{text}").is_ok() {
        *line = CountLine::Shown;
    }
}

/// Keeps the count off the terminal while the user is asked something.
pub fn without<T>(ask: impl FnOnce() -> T) -> T {
    let mut line = count_line();
    if *line == CountLine::Shown && stderr().write_all(ERASE_LINE.as_bytes()).is_ok() {
        *line = CountLine::Blank;
    }
    ask()
}

/// Clears the count for good, before something else is printed on the terminal.
pub fn retire() {
    let mut line = count_line();
    if std::mem::replace(&mut *line, CountLine::Retired) == CountLine::Shown {
        // If the terminal is gone, so is the count.
        let _ = stderr().write_all(ERASE_LINE.as_bytes());
    }
}

fn count_line() -> MutexGuard<'static, CountLine> {
    COUNT_LINE.lock().unwrap_or_else(PoisonError::into_inner)
}
