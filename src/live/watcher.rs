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

use crate::project::Snapshot;

/// A burst of events has ended after so long without one.
const QUIET: Duration = Duration::from_millis(30);
/// A directory that never goes quiet is still looked at this often.
const LONGEST_BURST: Duration = Duration::from_millis(500);
const POLL_EVERY: Duration = Duration::from_secs(1);
/// After following a snapshot, the thread waits this many times as long as that took before it
/// follows the next. In a large fleet each key press reads a file, and following visits all that
/// were read.
const REST_AFTER_FOLLOWING: u32 = 20;

/// How saves are noticed: by events from the system, or by looking every second.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Watching {
    Live,
    Polling,
}

/// Tells the loop that the disk may have changed, and how that was noticed.
type Tell = Box<dyn Fn(Watching) + Send>;

/// The loop's handle on the thread that watches.
pub struct Watcher {
    notices: Sender<Notice>,
    /// How many paths the snapshot had looked at when it was last followed.
    followed: Option<usize>,
}

enum Notice {
    /// Watch what this snapshot has read.
    Follow(Snapshot),
    /// The system reports an event at these paths.
    FileEvent(Vec<PathBuf>),
}

struct WatchThread {
    /// `None` while polling.
    notifier: Option<RecommendedWatcher>,
    directories: BTreeSet<PathBuf>,
    tell: Tell,
    /// When the present burst of events began.
    burst_start: Option<Instant>,
    /// When the loop is next told to look at the disk.
    next_look: Option<Instant>,
    /// The newest snapshot that has yet to be followed, which is not done before `next_follow`.
    unfollowed: Option<Snapshot>,
    next_follow: Instant,
}

impl Watcher {
    pub fn start(watching: Watching, tell: impl Fn(Watching) + Send + 'static) -> Self {
        let (sender, notices) = mpsc::channel();
        let file_events = sender.clone();
        thread::spawn(move || {
            // An error or an overflow is a reason to look, like any event. Our own reads are none.
            let on_event = move |event: notify::Result<notify::Event>| {
                let paths = event.map(|event| event.paths).unwrap_or_default();
                // Each look at the disk adds to the log, which would then cause the next look.
                if !matches!(paths.as_slice(), [only] if crate::log::is_log_file(only)) {
                    let _ = file_events.send(Notice::FileEvent(paths));
                }
            };
            let config = Config::default().with_event_kinds(EventKindMask::CORE);
            let notifier = match watching {
                Watching::Live => RecommendedWatcher::new(on_event, config).ok(),
                Watching::Polling => None,
            };
            WatchThread::new(notifier, Box::new(tell)).run(&notices);
        });
        Self { notices: sender, followed: None }
    }

    /// Has all that the snapshot has read watched. Files are read on first use, so that grows as
    /// the user looks around.
    pub fn follow(&mut self, files: &Snapshot) {
        let seen = files.paths_seen();
        if self.followed.replace(seen) != Some(seen) {
            let _ = self.notices.send(Notice::Follow(files.clone()));
        }
    }

    /// Makes the next `follow` watch everything anew.
    pub fn forget(&mut self) {
        self.followed = None;
    }
}

impl WatchThread {
    fn new(notifier: Option<RecommendedWatcher>, tell: Tell) -> Self {
        Self {
            notifier,
            directories: BTreeSet::new(),
            tell,
            burst_start: None,
            next_look: None,
            unfollowed: None,
            next_follow: Instant::now(),
        }
    }

    fn run(mut self, notices: &Receiver<Notice>) {
        loop {
            let next_follow = self.unfollowed.is_some().then_some(self.next_follow);
            let wake_at = [self.next_look, next_follow].into_iter().flatten().min();
            match notices.recv_timeout(wake_at.map_or(Duration::MAX, super::until)) {
                Ok(Notice::Follow(files)) => self.unfollowed = Some(files),
                Ok(Notice::FileEvent(paths)) => self.on_file_event(&paths),
                Err(RecvTimeoutError::Timeout) => self.follow_if_due(),
                Err(RecvTimeoutError::Disconnected) => return,
            }
            if self.next_look.is_some_and(|at| at <= Instant::now()) {
                self.ask_for_look();
            }
        }
    }

    fn on_file_event(&mut self, paths: &[PathBuf]) {
        // A directory that was replaced has lost its watch, so it counts as new when it is next followed.
        for path in paths {
            self.directories.remove(path);
        }
        let burst_start = *self.burst_start.get_or_insert_with(Instant::now);
        self.next_look = Some((Instant::now() + QUIET).min(burst_start + LONGEST_BURST));
    }

    fn follow_if_due(&mut self) {
        let began = Instant::now();
        let Some(files) = self.unfollowed.take_if(|_| self.next_follow <= began) else { return };
        // A save may have slipped in between reading a directory and watching it.
        if self.follow(&files) {
            self.next_look.get_or_insert(began);
        }
        self.next_follow =
            Instant::now() + (began.elapsed() * REST_AFTER_FOLLOWING).min(POLL_EVERY);
    }

    fn ask_for_look(&mut self) {
        let watching = if self.notifier.is_some() { Watching::Live } else { Watching::Polling };
        (self.tell)(watching);
        self.burst_start = None;
        self.next_look = self.notifier.is_none().then(|| Instant::now() + POLL_EVERY);
    }

    /// Watches the directories that the snapshot rests on, and says whether any was not watched
    /// before. If one cannot be watched, polling takes over.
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

/// Whether the directory is on another machine, or on Windows' side of WSL. Changes made there
/// raise no events.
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
