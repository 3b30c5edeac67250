//! Giving freed memory back to the system, so that an explorer which stays open does not grow.

/// Gives back what this thread has freed. Each thread has to call it: the allocator tidies a
/// thread's pages only while that thread allocates, and so never in an idle explorer.
pub fn give_back() {
    mimalloc::collect(true);
}
