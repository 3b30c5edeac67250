//! The thread pool. It starts on first use, since a question about one node is answered sooner without it.
#![allow(clippy::disallowed_methods)]

use std::sync::Once;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub use rayon::iter::{ParallelExtend, ParallelIterator};
use rayon::prelude::{IndexedParallelIterator, IntoParallelIterator, ParallelSlice};

/// 0 leaves it to rayon: one for each core.
static THREADS: AtomicUsize = AtomicUsize::new(0);

/// Has the pool start with so many threads, however few cores there are.
pub fn widen_to(threads: usize) {
    THREADS.store(std::thread::available_parallelism().map_or(1, usize::from).max(threads), Relaxed);
}

pub fn over<I: IntoParallelIterator>(items: I) -> I::Iter {
    start();
    items.into_par_iter()
}

pub fn chunks<T: Sync>(items: &[T], size: usize) -> impl IndexedParallelIterator<Item = &[T]> {
    start();
    items.par_chunks(size)
}

pub fn join<A: Send, B: Send>(first: impl FnOnce() -> A + Send, second: impl FnOnce() -> B + Send) -> (A, B) {
    start();
    rayon::join(first, second)
}

/// Like `join`, where `here` has to stay on this thread.
pub fn meanwhile<T>(in_pool: impl FnOnce() + Send, here: impl FnOnce() -> T) -> T {
    start();
    rayon::in_place_scope(|scope| {
        scope.spawn(|_| in_pool());
        here()
    })
}

/// It does not wait for the work.
pub fn on_each_thread(work: fn()) {
    start();
    rayon::spawn_broadcast(move |_| work());
}

fn start() {
    static STARTED: Once = Once::new();
    STARTED.call_once(|| {
        crate::pages::expect_large_work();
        let pool = rayon::ThreadPoolBuilder::new().num_threads(THREADS.load(Relaxed)).stack_size(crate::STACK_BYTES);
        // Where a program that calls `run` has a pool already, that serves as it is.
        let _ = pool.build_global();
    });
}
