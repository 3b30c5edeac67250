//! whowins shows which layer wins in Ansible, Hiera and Salt data.
//!
//! The library exists for the program: it exports [`run`] and nothing else. `docs/architecture.md`
//! describes the modules.

mod ansible;
mod cli;
mod diagnostic;
mod erb;
mod fleet;
mod format;
#[cfg(any(test, feature = "fuzzing"))]
#[doc(hidden)]
pub mod fuzzing;
#[cfg(test)]
mod generated;
mod hiera;
mod insight;
mod jinja;
mod live;
mod log;
mod lsp;
mod open;
mod outside;
mod pages;
mod parallel;
mod project;
#[cfg(test)]
mod properties;
mod puppet;
mod python;
mod ruby;
mod salt;
mod source;
mod suggest;
mod systems;
mod tui;
mod value;

/// The stack of every thread that reads or resolves a project. All recursion is bounded, and this
/// leaves room for the deepest that the bounds allow; only the pages that are used take memory.
const STACK_BYTES: usize = 128 << 20;

/// Runs whowins with the process's arguments, environment and terminal.
pub fn run() -> std::process::ExitCode {
    // Nodes that wait for a program or a server need more threads than there are cores.
    if std::env::args_os().any(|word| word == "--allow-net" || word == "--allow-exec") {
        parallel::widen_to(outside::MAX_WAITS);
    }
    // The process's own first thread has too small a stack.
    let main = std::thread::Builder::new().name("main".to_owned()).stack_size(STACK_BYTES);
    match main.spawn(cli::run) {
        Ok(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
        // The system refuses so large a stack, and most projects do not need it.
        Err(_) => cli::run(),
    }
}
