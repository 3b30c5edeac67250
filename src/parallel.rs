//! The thread pool. It starts on first use, since a question about one node is answered sooner without it.
#![allow(clippy::disallowed_methods, reason = "these are the counterparts of the disallowed calls")]

use std::collections::VecDeque;
use std::sync::Once;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, sync_channel};

pub use rayon::iter::{ParallelExtend, ParallelIterator};
use rayon::prelude::{IndexedParallelIterator, IntoParallelIterator, ParallelSlice};

/// How many threads the pool starts with. 0 leaves it to rayon, which takes one for each core.
static THREADS: AtomicUsize = AtomicUsize::new(0);

/// Has the pool start with so many threads, however few cores there are.
pub fn widen_to(threads: usize) {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    THREADS.store(cores.max(threads), Relaxed);
}

/// Rayon's `into_par_iter`, on this pool.
pub fn over<I: IntoParallelIterator>(items: I) -> I::Iter {
    start();
    items.into_par_iter()
}

/// Rayon's `par_chunks`, on this pool.
pub fn chunks<T: Sync>(items: &[T], size: usize) -> impl IndexedParallelIterator<Item = &[T]> {
    start();
    items.par_chunks(size)
}

/// Rayon's `join`, on this pool.
pub fn join<A: Send, B: Send>(
    first: impl FnOnce() -> A + Send,
    second: impl FnOnce() -> B + Send,
) -> (A, B) {
    start();
    rayon::join(first, second)
}

/// Hands the results of `work` to `take`, on this thread and in order, while the pool goes on with up to
/// `ahead` further items. The first error ends it.
pub fn in_order<I: Send, T: Send, E>(
    items: impl Iterator<Item = I>,
    ahead: usize,
    work: impl Fn(I) -> T + Sync,
    mut take: impl FnMut(T) -> Result<(), E>,
) -> Result<(), E> {
    start();
    let work = &work;
    let has_failed = &AtomicBool::new(false);
    rayon::in_place_scope_fifo(|scope| {
        // An item's work begins when this iterator is advanced to it.
        let mut begun = items.map(|item| {
            let (sender, receiver) = sync_channel(1);
            scope.spawn_fifo(move |_| {
                if !has_failed.load(Relaxed) {
                    let _ = sender.send(work(item));
                }
            });
            receiver
        });
        let mut waiting: VecDeque<_> = begun.by_ref().take(ahead).collect();
        while let Some(result) = waiting.pop_front().and_then(wait_for) {
            waiting.extend(begun.next());
            if let Err(error) = take(result) {
                has_failed.store(true, Relaxed);
                return Err(error);
            }
        }
        Ok(())
    })
}

/// Waits for the result of one item. It is `None` if the work panicked, which its scope passes on.
/// A thread of the pool does other work meanwhile, or all of them could end up waiting.
fn wait_for<T>(receiver: Receiver<T>) -> Option<T> {
    loop {
        match receiver.try_recv() {
            Ok(result) => return Some(result),
            Err(_) if rayon::yield_now() == Some(rayon::Yield::Executed) => {}
            Err(_) => return receiver.recv().ok(),
        }
    }
}

/// Has each thread of the pool do `work`, without waiting for that.
pub fn on_each_thread(work: fn()) {
    start();
    rayon::spawn_broadcast(move |_| work());
}

fn start() {
    static STARTED: Once = Once::new();
    STARTED.call_once(|| {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(THREADS.load(Relaxed))
            .stack_size(crate::STACK_BYTES);
        // Where a program that calls `run` has a pool already, that serves as it is.
        let _ = pool.build_global();
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_come_in_order_even_where_all_threads_of_the_pool_wait_for_some() {
        over(0..32).for_each(|_| {
            let mut taken = Vec::new();
            let take = |square| {
                if square >= 400 {
                    return Err(square);
                }
                taken.push(square);
                Ok(())
            };
            assert_eq!(in_order(0.., 4, |number: usize| number * number, take), Err(400));
            assert!(taken.into_iter().eq((0..20).map(|number| number * number)));
        });
    }

    #[test]
    #[should_panic(expected = "at the fifth")]
    fn a_panic_is_no_short_answer() {
        let _ = in_order(0..100, 4, |number| assert_ne!(number, 5, "at the fifth"), Ok::<(), ()>);
    }
}
