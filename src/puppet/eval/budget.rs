//! The limits on what one compilation may take, so that no manifest can hang it or exhaust memory.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use super::Compiler;
use crate::fleet::Progress;
use crate::format::MAX_DEPTH;
use crate::puppet::data::{Flow, Val, fail, give_up};

/// A step is about the work of evaluating one expression.
const MAX_STEPS: usize = 5_000_000;
/// For work that steps do not measure well, such as many slow regular expressions.
const MAX_TIME: Duration = Duration::from_secs(30);
/// Expressions, calls and classes inside each other.
const MAX_EVALUATION_DEPTH: usize = 3_000;
pub const MAX_RESOURCES: usize = 100_000;
/// The same as Puppet's.
pub const MAX_ROUNDS: usize = 1000;
/// In a range.
pub const MAX_ITEMS: usize = 1_000_000;
pub const MAX_VALUE_BYTES: usize = 32 << 20;

pub const LOOKUP_STEPS: usize = 20;
pub const YIELD_STEPS: usize = 4;
pub const RESOURCE_STEPS: usize = 10;
pub const BYTES_PER_STEP: usize = 128;
const STEPS_BETWEEN_CLOCK_READINGS: usize = 256;

pub struct Budget {
    steps: usize,
    next_reading: usize,
    depth: usize,
    start: Instant,
    progress: Arc<Progress>,
}

impl Budget {
    pub fn new(progress: Arc<Progress>) -> Self {
        Self { steps: 0, next_reading: 0, depth: 0, start: Instant::now(), progress }
    }

    /// How many steps have been spent.
    pub fn steps(&self) -> usize {
        self.steps
    }

    pub fn spend(&mut self, steps: usize) -> Flow<()> {
        self.steps = self.steps.saturating_add(steps);
        if self.steps < self.next_reading {
            return Ok(());
        }
        self.next_reading = self.steps.saturating_add(STEPS_BETWEEN_CLOCK_READINGS);
        if self.steps > MAX_STEPS {
            return give_up(format!(
                "compiling takes more than {MAX_STEPS} steps; this may never end"
            ));
        }
        if self.start.elapsed() > MAX_TIME {
            return give_up(format!("compiling takes more than {} seconds", MAX_TIME.as_secs()));
        }
        if self.progress.is_cancelled.load(Ordering::Relaxed) {
            give_up("compiling was cancelled")
        } else {
            Ok(())
        }
    }

    /// Pays for a walk through all of a value.
    pub fn read(&mut self, value: &Val) -> Flow<()> {
        self.spend(1 + value.measure().weight / BYTES_PER_STEP)
    }

    /// Pays for a value that was just made, and refuses one that is too large.
    pub fn admit(&mut self, value: Val) -> Flow<Val> {
        let measure = value.measure();
        if measure.weight > MAX_VALUE_BYTES {
            return give_up(format!("this value grows beyond {} MiB", MAX_VALUE_BYTES >> 20));
        }
        if measure.depth > MAX_DEPTH {
            return give_up(format!("this value is nested more than {MAX_DEPTH} deep"));
        }
        self.skim(&value)?;
        Ok(value)
    }

    /// Pays for a walk through a value's own items.
    pub fn skim(&mut self, value: &Val) -> Flow<()> {
        self.spend(match value {
            Val::Array(items) => items.len() / 16,
            Val::Hash(entries) => entries.len() / 8,
            Val::Str(text) => text.len() / BYTES_PER_STEP,
            _ => 0,
        })
    }
}

impl Compiler<'_> {
    /// Runs something one level deeper.
    pub(super) fn nested<T>(&mut self, run: impl FnOnce(&mut Self) -> Flow<T>) -> Flow<T> {
        if self.budget.depth >= MAX_EVALUATION_DEPTH {
            return fail(format!(
                "calls nest more than {MAX_EVALUATION_DEPTH} deep; this recursion may never end"
            ));
        }
        self.budget.spend(1)?;
        self.budget.depth += 1;
        let result = run(self);
        self.budget.depth -= 1;
        result
    }
}
