//! `union` and its kin. Ansible goes through Python's sets: strings come out in an order that
//! differs from run to run, for which the written one serves; integers always in the same.

use super::Filter;
use crate::jinja::{self, Args, Object, Result, common};

pub fn named(name: &str) -> Option<Filter> {
    Some(match name {
        "union" => |a, args| combined(a, args, common::union, Table::union),
        "intersect" => |a, args| combined(a, args, common::intersect, Table::intersection),
        "difference" => |a, args| combined(a, args, common::difference, Table::difference),
        "symmetric_difference" => {
            |a, args| combined(a, args, common::symmetric_difference, Table::symmetric_difference)
        }
        _ => return None,
    })
}

fn combined(
    a: &Object,
    args: &Args,
    in_order: fn(&Object, &Object) -> Result<Vec<Object>>,
    of_integers: fn(&Table, &Table) -> Table,
) -> Result<Object> {
    let b = args.bind(["b"])?[0].required()?;
    match (Table::of(a)?, Table::of(b)?) {
        (Some(a), Some(b)) => {
            Ok(of_integers(&a, &b).numbers().map(|number| Object::Int(number.into())).collect())
        }
        _ => in_order(a, b).map(Object::from),
    }
}

/// Where CPython's hash table puts small integers, each of which is its own hash.
#[derive(Clone)]
struct Table {
    slots: Vec<Slot>,
    used: usize,
    /// Counts the slots that were freed too.
    filled: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Slot {
    Empty,
    Freed,
    Holds(u32),
}

const LEAST_SLOTS: usize = 8;
const NEIGHBOURS: usize = 9;

impl Table {
    fn new() -> Self {
        Self { slots: vec![Slot::Empty; LEAST_SLOTS], used: 0, filled: 0 }
    }

    /// `None` unless all items are such integers.
    fn of(items: &Object) -> Result<Option<Self>> {
        let mut numbers = Vec::new();
        for item in items.items()? {
            match item.open()? {
                Object::Int(number @ 0..=0xffff_ffff) => numbers.push(*number as u32),
                _ => return Ok(None),
            }
        }
        jinja::steps(numbers.len() * NEIGHBOURS)?;
        Ok(Some(Self::from_numbers(numbers.into_iter())))
    }

    fn from_numbers(numbers: impl Iterator<Item = u32>) -> Self {
        let mut table = Self::new();
        numbers.for_each(|number| table.add(number));
        table
    }

    fn numbers(&self) -> impl Iterator<Item = u32> {
        self.slots
            .iter()
            .filter_map(|slot| if let Slot::Holds(number) = slot { Some(*number) } else { None })
    }

    /// The slot that holds the number, or else the one that it would go to.
    fn slot(&self, number: u32) -> usize {
        let mask = self.slots.len() - 1;
        let (mut start, mut perturbation, mut freed) =
            (number as usize & mask, number as usize, None);
        loop {
            for at in start..=start + if start + NEIGHBOURS <= mask { NEIGHBOURS } else { 0 } {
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
        let (at, was_held) = (self.slot(number), self.has(number));
        if was_held {
            self.slots[at] = Slot::Freed;
            self.used -= 1;
        }
        was_held
    }

    fn is_crowded_with(&self, more: usize) -> bool {
        (self.filled + more) * 5 >= (self.slots.len() - 1) * 3
    }

    fn grow(&mut self, least: usize) {
        let slots = vec![Slot::Empty; (least + 1).next_power_of_two().max(LEAST_SLOTS)];
        let old = std::mem::replace(self, Self { slots, used: 0, filled: 0 });
        old.numbers().for_each(|number| self.put(number));
    }

    fn merged(mut self, other: &Self) -> Self {
        if other.used > 0 && self.is_crowded_with(other.used) {
            self.grow((self.used + other.used) * 2);
        }
        if self.filled == 0 && self.slots.len() == other.slots.len() {
            return other.clone();
        }
        other.numbers().for_each(|number| self.add(number));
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
        other.numbers().for_each(|number| _ = rest.remove(number));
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
