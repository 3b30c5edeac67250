//! The state of the render that runs on this thread: what is left of its budget, and whether a
//! secret has been looked at. It is not passed around, so that no filter can forget either.

use std::cell::Cell;

use super::{Error, Object, Result, Undefined};

/// How many expressions, turns of a loop and visited values one render may take.
pub const MAX_STEPS: usize = 10_000_000;
/// How much text and how many items one render may build, in bytes.
pub const MAX_BYTES: usize = 128 << 20;
/// How deep expressions, macros, includes, variables and data may nest while a template runs.
pub const MAX_NESTING: usize = 300;

thread_local! {
    static STEPS: Cell<usize> = const { Cell::new(0) };
    static BYTES: Cell<usize> = const { Cell::new(0) };
    /// What all renders on this thread have taken, but for the innermost one that is running.
    static SPENT: Cell<Cost> = const { Cell::new(Cost { steps: 0, bytes: 0 }) };
    static DEPTH: Cell<usize> = const { Cell::new(0) };
    static SAW_SECRET: Cell<bool> = const { Cell::new(false) };
    static UNDEFINED: Cell<Undefined> = const { Cell::new(Undefined::Strict) };
}

/// A reading of this thread's meter, or the difference of two.
#[derive(Clone, Copy)]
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

    /// Whether it is more than this many renders may take.
    pub fn exceeds(self, budgets: usize) -> bool {
        self.steps > budgets * MAX_STEPS || self.bytes > budgets * MAX_BYTES
    }
}

/// Runs `work` with a whole budget. Only the depth carries over from a render around it.
pub fn fresh<T>(undefined: Undefined, work: impl FnOnce() -> Result<T>) -> Result<T> {
    SPENT.set(Cost::so_far());
    let outer = (
        STEPS.replace(0),
        BYTES.replace(0),
        SAW_SECRET.replace(false),
        UNDEFINED.replace(undefined),
    );
    // No step follows the last one, to notice what that has built.
    let result = nested(work).and_then(|result| reserve(0).map(|()| result));
    SPENT.set(Cost::so_far().since(Cost { steps: outer.0, bytes: outer.1 }));
    STEPS.set(outer.0);
    BYTES.set(outer.1);
    SAW_SECRET.set(outer.2);
    UNDEFINED.set(outer.3);
    result
}

pub fn undefined() -> Undefined {
    UNDEFINED.get()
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

/// Fails unless this much more fits the budget. Call it before building what can be far larger
/// than its ingredients.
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

/// Runs `work` one level down; `None` at the limit.
fn deeper<T>(work: impl FnOnce() -> T) -> Option<T> {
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

pub fn note_secret() {
    SAW_SECRET.set(true);
}

/// Whether the expression in hand has looked at a secret.
pub fn has_seen_secret() -> bool {
    SAW_SECRET.get()
}

/// Runs `work`, and says whether it looked at a secret.
pub fn watch<T>(work: impl FnOnce() -> Result<T>) -> (Result<T>, bool) {
    let outer = SAW_SECRET.replace(false);
    let result = work();
    let saw_secret = SAW_SECRET.replace(outer);
    (if saw_secret { result.map_err(Error::without_secrets) } else { result }, saw_secret)
}

/// The value of `work`: a secret if it looked at one, unknown or encrypted if it needed such a value.
pub fn derive(work: impl FnOnce() -> Result<Object>) -> Result<Object> {
    let (result, saw_secret) = watch(work);
    // The expression around may have handed on a secret that it has opened.
    let is_risky = |error: &Error| has_seen_secret() && matches!(error, Error::Unknown(_));
    match (
        result.map_err(|error| if is_risky(&error) { error.without_secrets() } else { error }),
        saw_secret,
    ) {
        (Ok(object), true) => Ok(object.into_secret()),
        (Err(Error::Unknown(reason)), _) => Ok(Object::Unknown(reason)),
        (Err(Error::Encrypted), _) => Ok(Object::Encrypted),
        (result, _) => result,
    }
}
