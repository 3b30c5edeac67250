//! A count of nodes, or else of seconds, on a terminal, for work that takes over a second.

use std::io::{IsTerminal, Write, stderr};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::fleet::Progress;

const PATIENCE: Duration = Duration::from_secs(1);
const INTERVAL: Duration = Duration::from_millis(100);
const ERASE_LINE: &str = "\r\x1b[K";

#[derive(PartialEq, Eq)]
enum Line {
    Blank,
    Shown,
    /// The answer has begun on the same terminal.
    Retired,
}

static LINE: Mutex<Line> = Mutex::new(Line::Blank);

pub fn while_showing<T>(progress: Arc<Progress>, work: impl FnOnce() -> T) -> T {
    if !stderr().is_terminal() {
        return work();
    }
    let (finish, finished) = mpsc::channel::<()>();
    std::thread::spawn(move || {
        let (mut wait, started) = (PATIENCE, Instant::now());
        while finished.recv_timeout(wait) == Err(RecvTimeoutError::Timeout) {
            let mut line = LINE.lock().unwrap_or_else(PoisonError::into_inner);
            let (done, total) = (progress.done.load(Relaxed), progress.total.load(Relaxed));
            let text = match total {
                0 => format!("reading the project, {} s", started.elapsed().as_secs()),
                _ => format!("{done} of {total} nodes"),
            };
            if *line != Line::Retired && crate::outside::terminal::is_asking() {
                // The line now belongs to a program's prompt.
                *line = Line::Blank;
            } else if *line != Line::Retired && write!(stderr(), "{ERASE_LINE}{text}").is_ok() {
                *line = Line::Shown;
            }
            wait = INTERVAL;
        }
    });
    let result = work();
    retire();
    drop(finish);
    result
}

/// Keeps the count off the terminal while the user is asked something.
pub fn without<T>(ask: impl FnOnce() -> T) -> T {
    let mut line = LINE.lock().unwrap_or_else(PoisonError::into_inner);
    if *line == Line::Shown && stderr().write_all(ERASE_LINE.as_bytes()).is_ok() {
        *line = Line::Blank;
    }
    ask()
}

/// Clears the count for good, before something else is printed on the terminal.
pub fn retire() {
    let mut line = LINE.lock().unwrap_or_else(PoisonError::into_inner);
    if std::mem::replace(&mut *line, Line::Retired) == Line::Shown {
        // If the terminal is gone, so is the count.
        let _ = stderr().write_all(ERASE_LINE.as_bytes());
    }
}
