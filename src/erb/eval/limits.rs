//! The limits on what one template may take, so that none can hang or exhaust memory.

use super::Evaluator;
use crate::erb::stop::{Flow, Stop};

/// A step is about the work of evaluating one expression, or of making one item.
const MAX_STEPS: usize = 1_000_000;
/// Expressions, calls and collections inside each other.
const MAX_DEPTH: usize = 1_000;
/// For the output, and for any one string.
const MAX_BYTES: usize = 16 << 20;

const BYTES_PER_STEP: usize = 128;
/// The host hears of steps in batches of this size, and can then look at its clock.
const BATCH: usize = 64;

#[derive(Default)]
pub struct Limits {
    steps: usize,
    /// The steps that the host has not heard of.
    owed: usize,
    depth: usize,
    printed: usize,
}

impl Evaluator<'_> {
    pub fn spend(&mut self, steps: usize) -> Flow<()> {
        self.limits.steps = self.limits.steps.saturating_add(steps);
        if self.limits.steps > MAX_STEPS {
            return Err(Stop::Limit(format!("more than {MAX_STEPS} steps")));
        }
        self.limits.owed += steps;
        if self.limits.owed >= BATCH { self.settle_steps() } else { Ok(()) }
    }

    pub(super) fn settle_steps(&mut self) -> Flow<()> {
        self.host.spend(std::mem::take(&mut self.limits.owed))
    }

    /// Pays for reading or making a string. It must be called before a long one is made.
    pub fn pay_for_bytes(&mut self, length: usize) -> Flow<()> {
        Self::require_room(length)?;
        self.spend(length / BYTES_PER_STEP)
    }

    pub fn require_room(length: usize) -> Flow<()> {
        if length > MAX_BYTES {
            return Err(Stop::Limit(format!("more than {} MiB of text", MAX_BYTES >> 20)));
        }
        Ok(())
    }

    pub(super) fn pay_for_output(&mut self, length: usize) -> Flow<()> {
        self.limits.printed += length;
        Self::require_room(self.limits.printed)?;
        self.pay_for_bytes(length)
    }

    /// Runs something one level deeper.
    pub fn nested<T>(&mut self, run: impl FnOnce(&mut Self) -> Flow<T>) -> Flow<T> {
        if self.limits.depth >= MAX_DEPTH {
            return Err(Stop::Limit(format!("a depth of more than {MAX_DEPTH}")));
        }
        self.spend(1)?;
        self.limits.depth += 1;
        let result = run(self);
        self.limits.depth -= 1;
        result
    }
}
