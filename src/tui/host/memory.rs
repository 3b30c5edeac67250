//! Giving freed memory back to the system, so that an explorer which stays open does not grow.

/// Each thread has to call it: the allocator tidies a thread's pages only while that thread
/// allocates, and so never in an idle explorer.
pub fn give_back() {
    mimalloc::collect(true);
}

/// They speed up the first load, but later one value that is kept would hold on to 2 MiB.
pub fn leave_huge_pages() {
    mimalloc::option_set_enabled(mimalloc::sys::mi_option_allow_thp, false);
    #[cfg(target_os = "linux")]
    let _ = rustix::thread::disable_transparent_huge_pages(true);
}
