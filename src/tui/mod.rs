//! The explorer. Keys become actions, actions change the state, and drawing only reads it.
//!
//! | folder | its job | it never |
//! |---|---|---|
//! | `state` | what is shown, and where the cursors are | asks the fleet |
//! | `update` | events to changes of the state, and to effects | waits, or does I/O |
//! | `work`, `views` | the jobs, which run on worker threads | sees the state |
//! | `draw`, `look` | the state as cells | changes the state |
//! | `host` | the terminal, threads, the watcher, the editor | decides anything |
//!
//! This is the way of one key press, `↓` in the Nodes pane:
//!
//! 1. The thread of `host::input` reads the key and sends it to the loop in `host`.
//! 2. That calls `update::update`. The table in `keys` turns the key into an `Action`, and
//!    `update::browse` moves the cursor.
//! 3. `update::questions` sees that the cursor is now on another node, and returns a `Job` among the
//!    effects. `host::workers` runs it on a thread: here, `work::open_node`.
//! 4. The job's `Answer` comes back to the loop as one more event, and `update::answers` puts it into
//!    the state. That leads to the next job, `work::why`, for the key under the cursor.
//! 5. Once those have answered, or after a few milliseconds, the loop calls `draw::draw`, and
//!    `host::terminal` sends the cells that differ from the last frame.
//!
//! A save takes the same way. It starts in `host::watcher`, and its first job is `work::load`.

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
