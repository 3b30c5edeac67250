//! `union` and its kin. Ansible goes through Python's sets. Strings come out of those in an order
//! that differs from run to run, so here they keep the order in which they are written. Integers
//! always come out in the same order, which is imitated.

use super::Filter;
use crate::jinja::{self, Args, Object, Result, common};

pub fn named(name: &str) -> Option<Filter> {
    Some(match name {
        "union" => |a, args| combined(a, args, common::union, IntegerSet::union),
        "intersect" => |a, args| combined(a, args, common::intersect, IntegerSet::intersection),
        "difference" => |a, args| combined(a, args, common::difference, IntegerSet::difference),
        "symmetric_difference" => |a, args| {
            combined(a, args, common::symmetric_difference, IntegerSet::symmetric_difference)
        },
        _ => return None,
    })
}

/// Applies `of_integers` if both lists hold only small integers, and else `in_order`.
fn combined(
    a: &Object,
    args: &Args,
    in_order: fn(&Object, &Object) -> Result<Vec<Object>>,
    of_integers: fn(&IntegerSet, &IntegerSet) -> IntegerSet,
) -> Result<Object> {
    let b = args.bind(["b"])?[0].required()?;
    match (IntegerSet::of(a)?, IntegerSet::of(b)?) {
        (Some(a), Some(b)) => {
            Ok(of_integers(&a, &b).numbers().map(|number| Object::Int(number.into())).collect())
        }
        _ => in_order(a, b).map(Object::from),
    }
}

/// A Python set of small integers, each of which is its own hash. It puts them into the slots that
/// CPython's `setobject.c` does, since their order shows.
#[derive(Clone)]
struct IntegerSet {
    slots: Vec<Slot>,
    /// The number of slots that hold a number.
    used: usize,
    /// The number of slots that hold a number or once did.
    filled: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Slot {
    Empty,
    Freed,
    Holds(u32),
}

const MIN_SLOTS: usize = 8;
const LINEAR_PROBES: usize = 9;

impl IntegerSet {
    fn new() -> Self {
        Self { slots: vec![Slot::Empty; MIN_SLOTS], used: 0, filled: 0 }
    }

    /// Returns `None` unless all items are small integers.
    fn of(items: &Object) -> Result<Option<Self>> {
        let mut numbers = Vec::new();
        for item in items.items()? {
            match item.open()? {
                Object::Int(number @ 0..=0xffff_ffff) => numbers.push(*number as u32),
                _ => return Ok(None),
            }
        }
        jinja::steps(numbers.len() * LINEAR_PROBES)?;
        Ok(Some(Self::from_numbers(numbers.into_iter())))
    }

    fn from_numbers(numbers: impl Iterator<Item = u32>) -> Self {
        let mut set = Self::new();
        for number in numbers {
            set.add(number);
        }
        set
    }

    fn numbers(&self) -> impl Iterator<Item = u32> {
        self.slots
            .iter()
            .filter_map(|slot| if let Slot::Holds(number) = slot { Some(*number) } else { None })
    }

    /// Returns the slot that holds the number, or else the one that it would go to
    /// (`set_add_entry`).
    fn slot(&self, number: u32) -> usize {
        let mask = self.slots.len() - 1;
        let mut start = number as usize & mask;
        let mut perturbation = number as usize;
        let mut freed = None;
        loop {
            let probes = if start + LINEAR_PROBES <= mask { LINEAR_PROBES } else { 0 };
            for at in start..=start + probes {
                match self.slots[at] {
                    Slot::Empty => return freed.unwrap_or(at),
                    Slot::Freed => freed = Some(at),
                    Slot::Holds(held) if held == number => return at,
                    Slot::Holds(_) => {}
                }
            }
            perturbation >>= 5;
            start = (start * 5 + 1 + perturbation) & mask;
        }
    }

    fn has(&self, number: u32) -> bool {
        self.slots[self.slot(number)] == Slot::Holds(number)
    }

    fn put(&mut self, number: u32) {
        let at = self.slot(number);
        let before = std::mem::replace(&mut self.slots[at], Slot::Holds(number));
        self.used += usize::from(before != Slot::Holds(number));
        self.filled += usize::from(before == Slot::Empty);
    }

    fn add(&mut self, number: u32) {
        self.put(number);
        if self.is_crowded_with(0) {
            self.grow(self.used * if self.used > 50_000 { 2 } else { 4 });
        }
    }

    fn remove(&mut self, number: u32) -> bool {
        let at = self.slot(number);
        let was_held = self.has(number);
        if was_held {
            self.slots[at] = Slot::Freed;
            self.used -= 1;
        }
        was_held
    }

    fn is_crowded_with(&self, more: usize) -> bool {
        (self.filled + more) * 5 >= (self.slots.len() - 1) * 3
    }

    /// `set_table_resize`
    fn grow(&mut self, least: usize) {
        let slots = vec![Slot::Empty; (least + 1).next_power_of_two().max(MIN_SLOTS)];
        let old = std::mem::replace(self, Self { slots, used: 0, filled: 0 });
        for number in old.numbers() {
            self.put(number);
        }
    }

    /// `set_merge`
    fn merged(mut self, other: &Self) -> Self {
        if other.used > 0 && self.is_crowded_with(other.used) {
            self.grow((self.used + other.used) * 2);
        }
        if self.filled == 0 && self.slots.len() == other.slots.len() {
            return other.clone();
        }
        for number in other.numbers() {
            self.add(number);
        }
        self
    }

    fn union(&self, other: &Self) -> Self {
        Self::new().merged(self).merged(other)
    }

    fn intersection(&self, other: &Self) -> Self {
        let (walked, asked) = if other.used > self.used { (self, other) } else { (other, self) };
        Self::from_numbers(walked.numbers().filter(|number| asked.has(*number)))
    }

    fn difference(&self, other: &Self) -> Self {
        if self.used / 4 <= other.used {
            return Self::from_numbers(self.numbers().filter(|number| !other.has(*number)));
        }
        let mut rest = Self::new().merged(self);
        for number in other.numbers() {
            rest.remove(number);
        }
        rest
    }

    fn symmetric_difference(&self, other: &Self) -> Self {
        let mut result = Self::new().merged(other);
        for number in self.numbers() {
            if !result.remove(number) {
                result.add(number);
            }
        }
        result
    }
}
