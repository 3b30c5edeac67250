//! The explorer. Keys become actions, actions change the state, and drawing only reads it.
//!
//! | folder | its job | it never |
//! |---|---|---|
//! | `state` | what is shown, and where the cursors are | asks the fleet |
//! | `update` | events to changes of the state, and to effects | waits, or does I/O |
//! | `work`, `views` | the jobs, which run on worker threads | sees the state |
//! | `draw`, `look` | the state as cells | changes the state |
//! | `host` | the terminal, the loop, the editor | decides anything |
//!
//! `docs/architecture.md` follows one key press through them.

mod draw;
mod host;
mod keys;
mod look;
mod state;
#[cfg(test)]
mod tests;
mod update;
mod views;
mod work;

pub use host::run;
