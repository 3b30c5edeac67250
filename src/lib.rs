//! whowins shows which layer wins in Ansible, Hiera and Salt data.
//!
//! The library exists for the program: it exports [`run`] and nothing else. `docs/architecture.md`
//! describes the modules.

mod diagnostic;
mod fleet;
mod format;
mod outside;
mod project;
mod suggest;
mod systems;
mod value;

/// Runs whowins with the process's arguments, environment and terminal.
pub fn run() -> std::process::ExitCode {
    std::process::ExitCode::from(2)
}
