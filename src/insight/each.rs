//! Doing something for many nodes: in parallel, in order, and without holding every result.

use std::sync::atomic::Ordering::Relaxed;

use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::{Cx, Progress};
use crate::parallel::{self, ParallelIterator};

/// Results wait in memory for at most two batches.
const BATCH: usize = 512;
const CHUNK: usize = 16;

/// Runs `work` for each item on the thread pool, and hands the results to `take` in order, while
/// the next batch is being worked on. The first error, or cancellation, ends it.
pub fn for_each<I: Sync, T: Send, E: From<Diagnostic>>(
    items: &[I],
    cx: &mut Cx,
    work: impl Fn(&I, &mut Cx) -> Result<T> + Sync,
    mut take: impl FnMut(&I, T) -> std::result::Result<(), E>,
) -> std::result::Result<(), E> {
    let progress = cx.progress.clone();
    progress.total.fetch_add(items.len(), Relaxed);
    let mut ready: Vec<Chunk<I, T>> = Vec::new();
    for batch in items.chunks(BATCH).chain([&items[..0]]) {
        let mut next = Vec::new();
        let run = || next = parallel::chunks(batch, CHUNK).map(|items| Chunk::run(items, &progress, &work)).collect();
        parallel::meanwhile(run, || {
            ready.drain(..).try_for_each(|chunk| {
                cx.absorb(&chunk.cx);
                chunk.items.iter().zip(chunk.results?).try_for_each(|(item, result)| take(item, result))
            })
        })?;
        ready = next;
    }
    Ok(())
}

struct Chunk<'a, I, T> {
    items: &'a [I],
    results: Result<Vec<T>>,
    cx: Cx,
}

impl<'a, I, T> Chunk<'a, I, T> {
    fn run(items: &'a [I], progress: &Progress, work: &impl Fn(&I, &mut Cx) -> Result<T>) -> Self {
        let mut cx = Cx::default();
        let one = |item| {
            if progress.is_cancelled.load(Relaxed) { Err(Diagnostic::new("cancelled")) } else { work(item, &mut cx) }
        };
        let results = items.iter().map(one).collect();
        progress.done.fetch_add(items.len(), Relaxed);
        Self { items, results, cx }
    }
}
