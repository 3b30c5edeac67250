//! The threads that turn keys and signals into messages.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;
use std::{io, process, thread};

use signal_hook::consts::{SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGSTOP, SIGTERM, SIGTSTP, SIGWINCH};
use signal_hook::iterator::Signals;

use super::{Message, terminal};
use crate::tui::update::Event;

/// A reader that is stuck in half an escape sequence is not waited for any longer.
const STOP_PATIENCE: Duration = Duration::from_millis(500);

/// Reads the terminal until it is stopped.
pub struct KeyReader {
    is_stopped: Arc<AtomicBool>,
    /// Hangs up when the thread ends.
    running: Receiver<()>,
}

impl KeyReader {
    pub fn start(messages: Sender<Message>) -> Self {
        // The first poll makes crossterm listen for SIGWINCH, on which `stop` relies.
        let _ = crossterm::event::poll(Duration::ZERO);
        let is_stopped = Arc::new(AtomicBool::new(false));
        let (alive, running) = mpsc::channel();
        let must_stop = is_stopped.clone();
        thread::spawn(move || {
            let _alive = alive;
            while !must_stop.load(Ordering::SeqCst) {
                let Ok(input) = crossterm::event::read() else {
                    // The terminal is gone.
                    let _ = messages.send(Message::Signal(SIGHUP));
                    return;
                };
                let _ = messages.send(Message::Event(Event::Input(input)));
            }
        });
        Self { is_stopped, running }
    }

    /// Ends the thread. That must come before another program gets the terminal, or the two compete
    /// for keys.
    pub fn stop(&self) {
        self.is_stopped.store(true, Ordering::SeqCst);
        // A resize is the one event that we can cause, and it ends the blocking read.
        let _ = signal_hook::low_level::raise(SIGWINCH);
        let _ = self.running.recv_timeout(STOP_PATIENCE);
    }
}

/// Starts the thread that sends signals to the loop. While `is_lent` is set, `^C` is meant for the
/// editor, and `^Z` stops both.
pub fn forward_signals(messages: Sender<Message>, is_lent: Arc<AtomicBool>) -> io::Result<()> {
    let mut signals = Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGCONT, SIGWINCH])?;
    thread::spawn(move || {
        for signal in &mut signals {
            match signal {
                // crossterm can spin for ever on a closed terminal, so nobody is waited for.
                SIGHUP => {
                    terminal::leave();
                    crate::outside::clean_up();
                    process::exit(128 + SIGHUP)
                }
                SIGINT | SIGQUIT | SIGCONT if is_lent.load(Ordering::SeqCst) => {}
                SIGTSTP if is_lent.load(Ordering::SeqCst) => {
                    let _ = signal_hook::low_level::raise(SIGSTOP);
                }
                _ => {
                    let _ = messages.send(Message::Signal(signal));
                }
            }
        }
    });
    Ok(())
}
