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

#[cfg(test)]
#[cfg(target_os = "linux")]
mod tests {
    use rustix::thread::transparent_huge_pages_are_disabled as are_forbidden;

    use super::*;

    /// The setting is the process's, and other tests change it.
    #[test]
    fn only_what_was_postponed_is_switched_on() {
        const ALONE: &str = "WHOWINS_TEST_ALONE";
        if std::env::var_os(ALONE).is_none() {
            let name = std::thread::current().name().unwrap().to_owned();
            let mut again = std::process::Command::new(std::env::current_exe().unwrap());
            let said = again.args(["--exact", &name]).env(ALONE, "1").output().unwrap().stdout;
            let said = String::from_utf8_lossy(&said);
            return assert!(said.contains("ok. 1 passed"), "{said}");
        }
        let after = |steps: &[fn()]| {
            steps.iter().for_each(|step| step());
            are_forbidden().unwrap()
        };
        forbid_huge(false);
        assert!(after(&[start_small]));
        assert!(!after(&[expect_large_work]));
        assert!(after(&[start_small, stay_small, expect_large_work]));
        // It was off before this start.
        assert!(after(&[start_small, expect_large_work]));
    }
}
