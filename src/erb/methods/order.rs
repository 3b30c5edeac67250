//! Sorting, and finding the least and the greatest.

use std::cmp::Ordering;

use super::any::ordered;
use super::enumerable::{mapped, own_items};
use super::{Args, Method, may_yield, yields};
use crate::erb::eval::Evaluator;
use crate::erb::object::Object;
use crate::erb::stop::Flow;

pub const ALL: &[Method] = &[
    may_yield("sort", 0..=0, |it, args| sorted(it, args).map(Object::array)),
    yields("sort_by", 0..=0, |it, args| sorted(it, args).map(Object::array)),
    may_yield("min max", 0..=0, extreme),
    yields("min_by max_by", 0..=0, extreme),
];

/// An item, after what it is sorted by.
type Ranked = (Object, Object);

fn ranked(evaluator: &mut Evaluator, args: &Args) -> Flow<Vec<Ranked>> {
    let items = own_items(evaluator, args)?;
    let ranks = if args.name.ends_with("_by") { mapped(evaluator, args)? } else { items.clone() };
    Ok(ranks.into_iter().zip(items).collect())
}

fn compare(
    evaluator: &mut Evaluator,
    args: &Args,
    left: &Ranked,
    right: &Ranked,
) -> Flow<Ordering> {
    evaluator.spend(1)?;
    if args.block.is_none() || args.name.ends_with("_by") {
        return ordered(evaluator, &left.0, &right.0);
    }
    let verdict = args.yield_all(evaluator, &[left.0.clone(), right.0.clone()])?;
    ordered(evaluator, &verdict, &0.into())
}

/// Items that compare as equal keep their order, as they do where Ruby sorts with glibc.
fn sorted(evaluator: &mut Evaluator, args: &Args) -> Flow<Vec<Object>> {
    let all = ranked(evaluator, args)?;
    Ok(merge_sorted(evaluator, args, all)?.into_iter().map(|(_, item)| item).collect())
}

/// The standard library's sort cannot stop at an error, and panics if a block gives no order.
fn merge_sorted(evaluator: &mut Evaluator, args: &Args, mut all: Vec<Ranked>) -> Flow<Vec<Ranked>> {
    if all.len() < 2 {
        return Ok(all);
    }
    let second = all.split_off(all.len() / 2);
    let mut left = merge_sorted(evaluator, args, all)?.into_iter().peekable();
    let mut right = merge_sorted(evaluator, args, second)?.into_iter().peekable();
    let mut merged = Vec::new();
    while let (Some(first), Some(second)) = (left.peek(), right.peek()) {
        let is_in_order = compare(evaluator, args, first, second)?.is_le();
        merged.extend(if is_in_order { left.next() } else { right.next() });
    }
    merged.extend(left.chain(right));
    Ok(merged)
}

fn extreme(evaluator: &mut Evaluator, args: &Args) -> Flow<Object> {
    let wanted = if args.name.starts_with("min") { Ordering::Less } else { Ordering::Greater };
    let mut all = ranked(evaluator, args)?.into_iter();
    let Some(mut best) = all.next() else { return Ok(Object::nil()) };
    for next in all {
        if compare(evaluator, args, &next, &best)? == wanted {
            best = next;
        }
    }
    Ok(best.1)
}
