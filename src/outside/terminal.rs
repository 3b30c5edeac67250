//! Letting a program ask the user something.
//!
//! A program runs in a process group of its own, so the kernel stops it when it reads from the
//! terminal or changes its modes. A command then lends it the terminal. The explorer cannot, and
//! ends the program.

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Mutex, MutexGuard, PoisonError};

use nix::sys::signal::{SigSet, SigmaskHow, Signal::SIGTTOU};
use rustix::process::{Pid, Signal, getpgrp, kill_current_process_group, kill_process_group};
use rustix::termios::{
    OptionalActions, QueueSelector, Termios, tcflush, tcgetattr, tcgetpgrp, tcsetattr, tcsetpgrp,
};
use signal_hook::consts::SIGINT;

use super::Interaction;

/// Programs may have the terminal. That is so for a command, and never for the explorer.
static IS_SHARED: AtomicBool = AtomicBool::new(false);
/// A program has tried to use the terminal of the explorer.
static WAS_DISTURBED: AtomicBool = AtomicBool::new(false);
static OPEN_PROMPTS: AtomicUsize = AtomicUsize::new(0);
/// Held by the one program that has the terminal.
static TURN: Mutex<()> = Mutex::new(());

/// From now on, programs may ask on the terminal.
pub fn share() {
    IS_SHARED.store(true, SeqCst);
}

pub(super) fn is_shared() -> bool {
    IS_SHARED.load(SeqCst)
}

/// Whether a program may be showing a prompt, which nothing must overwrite.
pub fn is_asking() -> bool {
    OPEN_PROMPTS.load(SeqCst) > 0
}

/// Whether a program was refused the terminal since the last call. Its prompt may be on the screen.
pub fn take_disturbance() -> bool {
    WAS_DISTURBED.swap(false, SeqCst)
}

/// What passes between one running program and the user: the terminal, and the program's stderr.
pub(super) struct Prompting {
    loan: Option<TerminalLoan>,
    /// How much of the program's stderr the user has seen; `None` while it is not shown.
    seen: Option<usize>,
    _prompt: Option<OpenPrompt>,
}

impl Prompting {
    pub fn new(interaction: Interaction) -> Self {
        let is_asked = interaction == Interaction::Asks && is_shared();
        Self { loan: None, seen: is_asked.then_some(0), _prompt: is_asked.then(OpenPrompt::begin) }
    }

    /// Lends the terminal to a program that has stopped for want of it. Returns whether that worked.
    pub fn hand_over(&mut self, group: Pid, stderr: &[u8]) -> bool {
        // An earlier loan must end first, since only one can exist.
        self.loan = None;
        self.loan = TerminalLoan::to(group);
        if self.loan.is_none() {
            return false;
        }
        // Its prompt may be in what it has written to stderr.
        self.seen.get_or_insert(0);
        self.show(stderr);
        resume(group);
        true
    }

    /// Prints the part of `stderr` that the user has not seen yet, if it is to be shown.
    pub fn show(&mut self, stderr: &[u8]) {
        if let Some(seen) =
            self.seen.filter(|seen| *seen < stderr.len() && io::stderr().is_terminal())
        {
            let _ = io::stderr().write_all(&stderr[seen..]);
            self.seen = Some(stderr.len());
        }
    }

    /// Takes the terminal back from a program that has ended with `status`.
    pub fn take_back(&mut self, status: ExitStatus) {
        if !status.success() {
            self.discard_input();
        }
        // A `^C` reached only the group that had the terminal, but was meant for the whole command.
        let is_interrupted = status.signal() == Some(SIGINT) || status.code() == Some(128 + SIGINT);
        if self.loan.take().is_some() && is_interrupted {
            let _ = kill_current_process_group(Signal::INT);
        }
    }

    pub fn discard_input(&self) {
        if let Some(loan) = &self.loan {
            loan.discard_input();
        }
    }
}

/// Lets a stopped process group go on. That fails only if the group has ended.
pub(super) fn resume(group: Pid) {
    let _ = kill_process_group(group, Signal::CONT);
}

/// Makes `is_asking` true while it lives.
pub(super) struct OpenPrompt(());

impl OpenPrompt {
    pub fn begin() -> Self {
        OPEN_PROMPTS.fetch_add(1, SeqCst);
        Self(())
    }
}

impl Drop for OpenPrompt {
    fn drop(&mut self) {
        OPEN_PROMPTS.fetch_sub(1, SeqCst);
    }
}

/// The terminal in a program's hands. Dropping this takes it back, with the modes that it had.
struct TerminalLoan {
    terminal: File,
    modes: Termios,
    _prompt: OpenPrompt,
    _turn: MutexGuard<'static, ()>,
}

impl TerminalLoan {
    /// Lends the terminal to a process group. That is impossible in the explorer, and while whowins is
    /// in the background itself.
    fn to(group: Pid) -> Option<Self> {
        if !is_shared() {
            WAS_DISTURBED.store(true, SeqCst);
            return None;
        }
        let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let terminal = File::options().read(true).write(true).open("/dev/tty").ok()?;
        if tcgetpgrp(&terminal).ok()? != getpgrp() {
            return None;
        }
        let modes = tcgetattr(&terminal).ok()?;
        tcsetpgrp(&terminal, group).ok()?;
        Some(Self { terminal, modes, _prompt: OpenPrompt::begin(), _turn: turn })
    }

    /// Drops what was typed and not read, so that half a password does not reach the shell.
    fn discard_input(&self) {
        from_the_background(|| tcflush(&self.terminal, QueueSelector::IFlush));
    }
}

impl Drop for TerminalLoan {
    fn drop(&mut self) {
        from_the_background(|| {
            tcsetpgrp(&self.terminal, getpgrp())?;
            tcsetattr(&self.terminal, OptionalActions::Now, &self.modes)
        });
    }
}

/// The kernel lets a background process change its terminal only while it blocks `SIGTTOU`. A
/// change fails only if the terminal is gone, and then there is nothing to restore.
fn from_the_background(change: impl FnOnce() -> rustix::io::Result<()>) {
    if let Ok(before) = SigSet::from(SIGTTOU).thread_swap_mask(SigmaskHow::SIG_BLOCK) {
        let _ = change();
        let _ = before.thread_set_mask();
    }
}
