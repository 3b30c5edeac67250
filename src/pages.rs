//! Keeping huge pages out of an explorer that stays open.
//!
//! The allocator asks for transparent huge pages, which make large work a fifth quicker. In a process
//! that lives for hours, though, one small value that is kept holds on to 2 MiB. Without this module,
//! an idle explorer on 3,000 nodes takes 1.3 times as much memory after 40 saves.
//!
//! The kernel hands the setting down to child processes, so every program is started by [`spawn`].

use std::io;
use std::process::{Child, Command};
use std::sync::{PoisonError, RwLock};

/// Whether whowins has switched huge pages off. It stays false where they were off from the start.
static HAS_SWITCHED_OFF: RwLock<bool> = RwLock::new(false);

/// Does without huge pages from now on.
pub fn stay_small() {
    // This lets the allocator give back less than 2 MiB at a time.
    mimalloc::option_set_enabled(mimalloc::sys::mi_option_allow_thp, false);
    let mut has_switched_off = HAS_SWITCHED_OFF.write().unwrap_or_else(PoisonError::into_inner);
    *has_switched_off |= switch(HugePages::Off);
}

/// Starts a program with the page setting that whowins itself was started with.
pub fn spawn(command: &mut Command) -> io::Result<Child> {
    let has_switched_off = HAS_SWITCHED_OFF.read().unwrap_or_else(PoisonError::into_inner);
    if !*has_switched_off {
        return command.spawn();
    }
    drop(has_switched_off);
    // The setting is the whole process's, so no other thread may restore it meanwhile.
    let _alone = HAS_SWITCHED_OFF.write().unwrap_or_else(PoisonError::into_inner);
    switch(HugePages::On);
    let child = command.spawn();
    switch(HugePages::Off);
    child
}

#[derive(PartialEq, Eq)]
enum HugePages {
    On,
    Off,
}

/// Sets the kernel's switch for this process, and returns whether it stood the other way before.
#[cfg(target_os = "linux")]
fn switch(wanted: HugePages) -> bool {
    let disable = wanted == HugePages::Off;
    rustix::thread::transparent_huge_pages_are_disabled() == Ok(!disable)
        && rustix::thread::disable_transparent_huge_pages(disable).is_ok()
}

#[cfg(not(target_os = "linux"))]
fn switch(_: HugePages) -> bool {
    false
}
