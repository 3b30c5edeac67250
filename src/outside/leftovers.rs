//! What must not outlive whowins: its private temporary folder, and the programs that it started.

use std::fs::Permissions;
use std::hash::{BuildHasher, Hash};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;

use rustix::process::{Pid, Signal, kill_process_group};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use tempfile::TempDir;

use super::Failure;

static LEFTOVERS: Mutex<Leftovers> =
    Mutex::new(Leftovers { folder: None, groups: Vec::new(), wants_watcher: false });

struct Leftovers {
    folder: Option<TempDir>,
    /// The process groups of the programs that are running.
    groups: Vec<Pid>,
    /// Signals are to be watched, and no thread does so yet.
    wants_watcher: bool,
}

/// Cleans up when it is dropped, so it is held for as long as whowins runs.
pub struct CleanupGuard;

impl CleanupGuard {
    /// Also cleans up when a signal ends whowins. Not for the explorer, which catches those itself.
    pub fn heed_signals(&self) {
        leftovers().wants_watcher = true;
    }
}

impl Drop for CleanupGuard {
    fn drop(&mut self) {
        clean_up();
    }
}

/// Kills the programs that still run, and removes the temporary folder.
pub fn clean_up() {
    leftovers().clear();
}

/// A private folder that `fill` has filled: the same one whenever `contents`, which stands for what
/// it puts there, is the same.
pub fn folder_for(
    contents: &impl Hash,
    fill: impl FnOnce(&Path) -> io::Result<()>,
) -> Result<PathBuf, Failure> {
    let name = format!("{:x}", foldhash::quality::FixedState::default().hash_one(contents));
    let made = leftovers().folder().and_then(|top| {
        let folder = top.join(name);
        if !folder.exists() {
            // Filled under another name, so that a failure leaves no half that passes for whole.
            let unfinished = private_folder_builder().tempdir_in(top)?;
            fill(unfinished.path())?;
            std::fs::rename(unfinished.keep(), &folder)?;
        }
        Ok(folder)
    });
    made.map_err(|error| Failure::Failed(format!("cannot write to the temporary folder: {error}")))
}

/// A program's process group, for as long as it is waited for.
pub(super) struct ProcessGroup(Pid);

impl ProcessGroup {
    pub fn new(group: Pid) -> Self {
        let mut leftovers = leftovers();
        leftovers.watch_signals();
        leftovers.groups.push(group);
        Self(group)
    }

    pub fn kill(self) {
        kill(self.0);
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        leftovers().groups.retain(|group| *group != self.0);
    }
}

impl Leftovers {
    fn folder(&mut self) -> io::Result<&Path> {
        self.watch_signals();
        let folder = self.folder.take().map_or_else(|| private_folder_builder().tempdir(), Ok)?;
        Ok(self.folder.insert(folder).path())
    }

    /// Starts the thread that cleans up on a signal. That waits until there is something to clean
    /// up, so that most runs pay nothing for it.
    fn watch_signals(&mut self) {
        if std::mem::take(&mut self.wants_watcher)
            && let Ok(mut signals) = Signals::new([SIGHUP, SIGINT, SIGTERM])
        {
            thread::spawn(move || {
                if let Some(signal) = signals.forever().next() {
                    // The lock is held to the end, so that no other thread starts anything new.
                    let mut leftovers = leftovers();
                    leftovers.clear();
                    let _ = signal_hook::low_level::emulate_default_handler(signal);
                }
            });
        }
    }

    fn clear(&mut self) {
        for group in self.groups.drain(..) {
            kill(group);
        }
        self.folder = None;
    }
}

fn leftovers() -> MutexGuard<'static, Leftovers> {
    LEFTOVERS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn private_folder_builder() -> tempfile::Builder<'static, 'static> {
    let mut builder = tempfile::Builder::new();
    builder.prefix("whowins-").permissions(Permissions::from_mode(0o700));
    builder
}

/// Kills a process group. That fails only if the whole group has just ended by itself.
fn kill(group: Pid) {
    let _ = kill_process_group(group, Signal::KILL);
}
