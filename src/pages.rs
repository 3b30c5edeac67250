//! The size of the heap's pages. Huge ones speed up large work, but clearing the first few adds a
//! sixth to a question about one node. So they wait until the work proves large.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

/// Only what was switched off here is switched on again.
static IS_POSTPONED: AtomicBool = AtomicBool::new(false);

pub fn start_small() {
    IS_POSTPONED.store(forbid_huge(true), Relaxed);
}

pub fn expect_large_work() {
    if IS_POSTPONED.swap(false, Relaxed) {
        forbid_huge(false);
    }
}

/// For a process that stays open, where one value that is kept would hold on to 2 MiB.
pub fn stay_small() {
    IS_POSTPONED.store(false, Relaxed);
    mimalloc::option_set_enabled(mimalloc::sys::mi_option_allow_thp, false);
    forbid_huge(true);
}

/// Whether that changed anything.
#[cfg(target_os = "linux")]
fn forbid_huge(is_forbidden: bool) -> bool {
    rustix::thread::transparent_huge_pages_are_disabled() == Ok(!is_forbidden)
        && rustix::thread::disable_transparent_huge_pages(is_forbidden).is_ok()
}

#[cfg(not(target_os = "linux"))]
fn forbid_huge(_: bool) -> bool {
    false
}
