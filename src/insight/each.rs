//! Doing something for many nodes: in parallel, in order, and without holding every result.

use std::sync::atomic::Ordering::Relaxed;

use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::{Cx, Progress};
use crate::parallel;

/// How many items are one task of the pool.
const CHUNK: usize = 16;
/// How many chunks may be begun, and wait in memory, before the first of them is taken.
const CHUNKS_AHEAD: usize = 64;

/// Runs `work` for each item on the thread pool, and hands the results to `take` in order, while
/// later ones are being worked on. The first error, or cancellation, ends it.
pub fn for_each<I: Sync, T: Send, E: From<Diagnostic>>(
    items: &[I],
    cx: &mut Cx,
    work: impl Fn(&I, &mut Cx) -> Result<T> + Sync,
    mut take: impl FnMut(&I, T) -> std::result::Result<(), E>,
) -> std::result::Result<(), E> {
    let progress = cx.progress.clone();
    progress.total.fetch_add(items.len(), Relaxed);
    let run = |items| Chunk::run(items, &progress, &work);
    parallel::in_order(items.chunks(CHUNK), CHUNKS_AHEAD, run, |chunk| {
        cx.absorb(&chunk.cx);
        for (item, result) in chunk.items.iter().zip(chunk.results?) {
            take(item, result)?;
        }
        Ok(())
    })
}

/// Some consecutive items, their results, and the gaps that they met.
struct Chunk<'a, I, T> {
    items: &'a [I],
    results: Result<Vec<T>>,
    cx: Cx,
}

impl<'a, I, T> Chunk<'a, I, T> {
    fn run(items: &'a [I], progress: &Progress, work: &impl Fn(&I, &mut Cx) -> Result<T>) -> Self {
        let mut cx = Cx::default();
        let one = |item| {
            if progress.is_cancelled.load(Relaxed) {
                Err(Diagnostic::new("cancelled"))
            } else {
                work(item, &mut cx)
            }
        };
        let results = items.iter().map(one).collect();
        progress.done.fetch_add(items.len(), Relaxed);
        Self { items, results, cx }
    }
}
