//! Noticing saves. It says only "something may have changed"; the snapshot finds out what.
//!
//! Editors save by renaming or by truncating, so directories are watched and not files, and a
//! burst of events is reported once it has gone quiet.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use notify::{Config, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _};

use super::Message;
use crate::project::Snapshot;
use crate::tui::state::Watching;
use crate::tui::update::Event;

const QUIET: Duration = Duration::from_millis(30);
/// A directory that never goes quiet is still looked at this often.
const LONGEST_BURST: Duration = Duration::from_millis(500);
const POLL_EVERY: Duration = Duration::from_secs(1);
/// Times as long as it took. In a large fleet each key press reads a file, and following visits all.
const REST_AFTER_FOLLOWING: u32 = 20;

pub struct Watcher {
    notices: Sender<Notice>,
    /// How many paths the snapshot had looked at when it was last followed.
    followed: Option<usize>,
}

enum Notice {
    /// Watch what this snapshot has read.
    Follow(Snapshot),
    /// With the paths that the event names.
    Stirred(Vec<PathBuf>),
}

struct Watch {
    /// `None` while polling.
    notifier: Option<RecommendedWatcher>,
    directories: BTreeSet<PathBuf>,
    messages: Sender<Message>,
}

impl Watcher {
    pub fn start(watching: Watching, messages: Sender<Message>) -> Self {
        let (sender, notices) = mpsc::channel();
        let stirred = sender.clone();
        thread::spawn(move || {
            // An error or an overflow is a reason to look, like any event. Our own reads are none.
            let on_event = move |event: notify::Result<notify::Event>| {
                let paths = event.map(|event| event.paths).unwrap_or_default();
                // Each look at the disk adds to the log, which would then cause the next look.
                if !matches!(paths.as_slice(), [only] if crate::log::is_log_file(only)) {
                    let _ = stirred.send(Notice::Stirred(paths));
                }
            };
            let config = Config::default().with_event_kinds(EventKindMask::CORE);
            let notifier = (watching == Watching::Live)
                .then(|| RecommendedWatcher::new(on_event, config).ok());
            Watch { notifier: notifier.flatten(), directories: BTreeSet::new(), messages }
                .run(&notices);
        });
        Self { notices: sender, followed: None }
    }

    /// Files are read on first use, so what must be watched grows as the user looks around.
    pub fn follow(&mut self, files: &Snapshot) {
        let seen = files.paths_seen();
        if self.followed.replace(seen) != Some(seen) {
            let _ = self.notices.send(Notice::Follow(files.clone()));
        }
    }

    /// The next `follow` watches everything anew.
    pub fn forget(&mut self) {
        self.followed = None;
    }
}

impl Watch {
    fn run(&mut self, notices: &Receiver<Notice>) {
        let mut burst: Option<Instant> = None;
        let mut next_look: Option<Instant> = None;
        let (mut newest, mut next_follow) = (None, Instant::now());
        loop {
            let next = next_look.into_iter().chain(newest.is_some().then_some(next_follow)).min();
            match notices.recv_timeout(
                next.map_or(Duration::MAX, |at| at.saturating_duration_since(Instant::now())),
            ) {
                Ok(Notice::Follow(files)) => newest = Some(files),
                Ok(Notice::Stirred(paths)) => {
                    // A directory that was replaced has lost its watch, so it counts as new when it is next followed.
                    paths.iter().for_each(|path| _ = self.directories.remove(path));
                    let began = *burst.get_or_insert_with(Instant::now);
                    next_look = Some((Instant::now() + QUIET).min(began + LONGEST_BURST));
                }
                Err(RecvTimeoutError::Timeout) => {
                    let began = Instant::now();
                    if let Some(files) = newest.take_if(|_| next_follow <= began) {
                        // A save may have slipped in between reading a directory and watching it.
                        if self.follow(&files) {
                            next_look.get_or_insert(began);
                        }
                        next_follow = Instant::now()
                            + (began.elapsed() * REST_AFTER_FOLLOWING).min(POLL_EVERY);
                    }
                }
                Err(RecvTimeoutError::Disconnected) => return,
            }
            if next_look.is_some_and(|at| at <= Instant::now()) {
                let watching =
                    if self.notifier.is_some() { Watching::Live } else { Watching::Polling };
                let _ = self.messages.send(Message::Event(Event::Stirred(watching)));
                burst = None;
                next_look = self.notifier.is_none().then(|| Instant::now() + POLL_EVERY);
            }
        }
    }

    /// Whether anything is watched now that was not before.
    fn follow(&mut self, files: &Snapshot) -> bool {
        let Some(notifier) = &mut self.notifier else { return true };
        let wanted = files.directories_to_watch();
        for gone in self.directories.difference(&wanted) {
            let _ = notifier.unwatch(gone);
        }
        // All are watched again: a directory that was replaced by one of its name has lost its watch.
        let fails = |directory: &PathBuf| {
            is_remote(directory)
                || notifier.watch(directory, RecursiveMode::NonRecursive).is_err()
                    && directory.is_dir()
        };
        if wanted.iter().any(fails) {
            self.notifier = None;
        }
        let has_grown = !wanted.is_subset(&self.directories);
        self.directories = wanted;
        has_grown || self.notifier.is_none()
    }
}

/// Changes made on another machine, or on Windows' side of WSL, raise no events.
#[cfg(target_os = "linux")]
fn is_remote(directory: &Path) -> bool {
    // The magic numbers of NFS, SMB, CIFS, SMB2, 9P, WSL, FUSE and VirtualBox.
    const REMOTE: [u32; 8] = [
        0x6969,
        0x517b,
        0xff53_4d42,
        0xfe53_4d42,
        0x0102_1997,
        0x5346_4846,
        0x6573_5546,
        0x786f_4256,
    ];
    rustix::fs::statfs(directory).is_ok_and(|found| REMOTE.contains(&(found.f_type as u32)))
}

#[cfg(not(target_os = "linux"))]
fn is_remote(_directory: &Path) -> bool {
    false
}
