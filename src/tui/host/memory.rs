//! Giving freed memory back to the system, so that an explorer which stays open does not grow.

use rayon::ThreadPool;

use crate::parallel;

/// For this thread, those of `pool` and those of the common pool. The allocator tidies a thread's
/// pages only while that thread allocates, and so never in an idle explorer.
pub fn give_back(pool: &ThreadPool) {
    leave_huge_pages();
    let collect = || mimalloc::collect(true);
    collect();
    pool.spawn_broadcast(move |_| collect());
    parallel::on_each_thread(collect);
}

/// They speed up the first load, but later one value that is kept holds on to 2 MiB.
fn leave_huge_pages() {
    mimalloc::option_set_enabled(mimalloc::sys::mi_option_allow_thp, false);
    #[cfg(target_os = "linux")]
    let _ = rustix::thread::disable_transparent_huge_pages(true);
}
