//! Waiting for several programs or servers at once.

use std::panic::resume_unwind;
use std::thread;

/// How many programs or servers are waited for at once, however few cores there are.
pub const MAX_WAITS: usize = 16;

/// Does `work` on each item, and gives the results in order. It has threads of its own, not the
/// pool's, so it may run while other threads wait for its caller.
pub fn side_by_side<I: Sync, T: Send>(items: &[I], work: impl Fn(&I) -> T + Sync) -> Vec<T> {
    let run = |share: &[I]| share.iter().map(&work).collect::<Vec<T>>();
    if items.len() < 2 {
        return run(items);
    }
    thread::scope(|scope| {
        let mut started = Vec::new();
        for share in items.chunks(items.len().div_ceil(MAX_WAITS)) {
            let builder = thread::Builder::new().stack_size(crate::STACK_BYTES);
            started.push((share, builder.spawn_scoped(scope, move || run(share))));
        }
        let mut results = Vec::with_capacity(items.len());
        for (share, thread) in started {
            results.extend(match thread {
                Ok(thread) => thread.join().unwrap_or_else(|panic| resume_unwind(panic)),
                // The system has no more threads to give, so this one does the work.
                Err(_) => run(share),
            });
        }
        results
    })
}
