//! Waiting for several programs or servers at once.

use std::panic::resume_unwind;
use std::thread;

/// How many are waited for at once, however few cores there are.
pub const MAX_WAITS: usize = 16;

/// `work` on each item, with the results in order. It has threads of its own, not the pool's, so it
/// may run while other threads wait for its caller.
pub fn side_by_side<I: Sync, T: Send>(items: &[I], work: impl Fn(&I) -> T + Sync) -> Vec<T> {
    let run = |share: &[I]| share.iter().map(&work).collect::<Vec<T>>();
    if items.len() < 2 {
        return run(items);
    }
    thread::scope(|scope| {
        let start = |share| {
            (
                share,
                thread::Builder::new()
                    .stack_size(crate::STACK_BYTES)
                    .spawn_scoped(scope, move || run(share)),
            )
        };
        let started: Vec<_> = items.chunks(items.len().div_ceil(MAX_WAITS)).map(start).collect();
        let finished = started.into_iter().map(|(share, thread)| match thread {
            Ok(thread) => thread.join().unwrap_or_else(|panic| resume_unwind(panic)),
            Err(_) => run(share),
        });
        finished.flatten().collect()
    })
}
