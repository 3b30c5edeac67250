//! The limits of the render that runs on this thread, and how much of them it has used. This state
//! is not passed around, so that no filter can forget it.

use std::cell::Cell;

use super::{Error, Result};

/// How many expressions, turns of a loop and visited values one render may take.
pub const MAX_STEPS: usize = 10_000_000;
/// How much text and how many items one render may build, in bytes.
pub const MAX_BYTES: usize = 128 << 20;
/// How deep expressions, macros, includes, variables and data may nest while a template runs.
pub const MAX_NESTING: usize = 300;

thread_local! {
    /// The steps and the bytes that the innermost render has taken.
    static STEPS: Cell<usize> = const { Cell::new(0) };
    static BYTES: Cell<usize> = const { Cell::new(0) };
    /// What all renders on this thread have taken, but for the innermost one that is running.
    static SPENT: Cell<Cost> = const { Cell::new(Cost { steps: 0, bytes: 0 }) };
    static DEPTH: Cell<usize> = const { Cell::new(0) };
}

/// The work that the renders on this thread have done up to some moment, or between two moments.
#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub steps: usize,
    bytes: usize,
}

impl Cost {
    pub fn so_far() -> Self {
        let spent = SPENT.get();
        Self {
            steps: spent.steps.wrapping_add(STEPS.get()),
            bytes: spent.bytes.wrapping_add(BYTES.get()),
        }
    }

    pub fn since(self, earlier: Self) -> Self {
        Self {
            steps: self.steps.wrapping_sub(earlier.steps),
            bytes: self.bytes.wrapping_sub(earlier.bytes),
        }
    }

    pub fn plus(self, other: Self) -> Self {
        Self {
            steps: self.steps.saturating_add(other.steps),
            bytes: self.bytes.saturating_add(other.bytes),
        }
    }

    /// Whether this cost is more than the given number of renders may take together.
    pub fn exceeds(self, budgets: usize) -> bool {
        self.steps > budgets * MAX_STEPS || self.bytes > budgets * MAX_BYTES
    }
}

/// Runs `work` with a whole budget of its own. Only the depth carries over from a render around it.
pub fn renewed<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    SPENT.set(Cost::so_far());
    let outer = Cost { steps: STEPS.replace(0), bytes: BYTES.replace(0) };
    // No step follows the last one, to notice what that has built.
    let result = nested(work).and_then(|result| reserve(0).map(|()| result));
    SPENT.set(Cost::so_far().since(outer));
    STEPS.set(outer.steps);
    BYTES.set(outer.bytes);
    result
}

/// Counts one step, and fails if the budget is used up.
pub fn step() -> Result<()> {
    steps(1)
}

pub fn steps(count: usize) -> Result<()> {
    STEPS.set(STEPS.get().saturating_add(count.min(MAX_STEPS + 1)));
    if STEPS.get() > MAX_STEPS {
        return Err(Error::past_limit(format!(
            "the template takes more than the limit of {MAX_STEPS} steps"
        )));
    }
    reserve(0)
}

/// Counts memory that has been taken; the next step fails if it was too much.
pub fn count_bytes(bytes: usize) {
    BYTES.set(BYTES.get().saturating_add(bytes));
}

/// Fails unless this many more bytes fit the budget. Call it before building something that can be
/// far larger than its ingredients.
pub fn reserve(bytes: usize) -> Result<()> {
    if BYTES.get().saturating_add(bytes) > MAX_BYTES {
        return Err(Error::past_limit(format!(
            "the template builds more than the limit of {} MiB",
            MAX_BYTES >> 20
        )));
    }
    Ok(())
}

/// Runs one level of anything that recurses, as one step.
pub fn nested<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    step()?;
    let too_deep = || {
        Err(Error::past_limit(format!("the template nests deeper than the limit of {MAX_NESTING}")))
    };
    deeper(work).unwrap_or_else(too_deep)
}

/// Runs `work` one level down, or returns `None` at the limit.
fn deeper<T>(work: impl FnOnce() -> T) -> Option<T> {
    // The depth is restored on drop, so that a panic in `work` does not leave it raised.
    struct Level(usize);
    impl Drop for Level {
        fn drop(&mut self) {
            DEPTH.set(self.0);
        }
    }
    let level = Level(DEPTH.get());
    DEPTH.set(level.0 + 1);
    (level.0 < MAX_NESTING).then(work)
}

/// Frees a collection's members. What a loop has nested beyond the limit is leaked instead, since
/// freeing it would overflow the stack.
pub fn free<T>(members: T) {
    let members = std::mem::ManuallyDrop::new(members);
    deeper(|| drop(std::mem::ManuallyDrop::into_inner(members)));
}
