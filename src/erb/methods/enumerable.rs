//! What arrays, hashes, ranges and enumerators have in common.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use super::{Args, MANY, Method, call, fits, hash, may_yield, plain, yields};
use crate::erb::eval::{Block, Evaluator};
use crate::erb::object::{Entries, HashKey, Kind, Object, Range};
use crate::erb::stop::{Flow, lacking, raise};
use crate::value::OrderedMap;

pub const ALL: &[Method] = &[
    yields("each each_entry", 0..=0, |it, args| each(it, args, own_items)),
    yields("reverse_each", 0..=0, |it, args| {
        each(it, args, |it, args| Ok(own_items(it, args)?.into_iter().rev().collect()))
    }),
    yields("each_slice", 1..=1, |it, args| {
        each(it, args, |it, args| {
            let size = positive_size(args)?;
            Ok(own_items(it, args)?.chunks(size).map(|it| Object::array(it.to_vec())).collect())
        })
    }),
    yields("each_with_index", 0..=0, |it, args| {
        for (index, item) in own_items(it, args)?.into_iter().enumerate() {
            args.yield_all(it, &[item, Object::count(index)])?;
        }
        Ok(args.receiver.clone())
    }),
    yields("each_with_object", 1..=1, |it, args| {
        for item in own_items(it, args)? {
            args.yield_all(it, &[item, args.get(0)])?;
        }
        Ok(args.get(0))
    }),
    yields("map collect", 0..=0, |it, args| mapped(it, args).map(Object::array)),
    yields("flat_map collect_concat", 0..=0, |it, args| {
        let mut flat = Vec::new();
        for value in mapped(it, args)? {
            match value.known_class()? {
                Kind::Array(_) => flat.extend(items(it, &value)?),
                _ => flat.push(value),
            }
        }
        Ok(Object::array(flat))
    }),
    yields("filter_map", 0..=0, |it, args| {
        let mut kept = Vec::new();
        for value in mapped(it, args)? {
            kept.extend(value.is_true()?.then_some(value));
        }
        Ok(Object::array(kept))
    }),
    yields("select filter find_all", 0..=0, |it, args| Ok(Object::array(split(it, args)?.0))),
    yields("reject", 0..=0, |it, args| Ok(Object::array(split(it, args)?.1))),
    yields("partition", 0..=0, |it, args| {
        split(it, args).map(|(yes, no)| Object::pair(Object::array(yes), Object::array(no)))
    }),
    plain("grep", 1..=1, |it, args| Ok(Object::array(split(it, args)?.0))),
    plain("grep_v", 1..=1, |it, args| Ok(Object::array(split(it, args)?.1))),
    yields("find detect", 0..=0, |it, args| Ok(first_that(it, args, true)?.map(|it| it.1).into())),
    may_yield("find_index", 0..=1, find_index),
    may_yield("any?", 0..=1, |it, args| Ok(first_that(it, args, true)?.is_some().into())),
    may_yield("none?", 0..=1, |it, args| Ok(first_that(it, args, true)?.is_none().into())),
    may_yield("all?", 0..=1, |it, args| Ok(first_that(it, args, false)?.is_none().into())),
    may_yield("one?", 0..=1, |it, args| Ok((split(it, args)?.0.len() == 1).into())),
    plain("include? member?", 1..=1, |it, args| Ok(first_that(it, args, true)?.is_some().into())),
    may_yield("count", 0..=1, |it, args| {
        let counts_all = args.block.is_none() && args.values.is_empty();
        Ok(Object::count(if counts_all { own_items(it, args)? } else { split(it, args)?.0 }.len()))
    }),
    yields("take_while drop_while", 0..=0, |it, args| {
        let mut all = own_items(it, args)?;
        let end = first_that(it, args, false)?.map_or(all.len(), |(index, _)| index);
        let rest = all.split_off(end.min(all.len()));
        Ok(Object::array(if args.name == "take_while" { all } else { rest }))
    }),
    plain("first take", 0..=1, |it, args| {
        let mut all = own_items(it, args)?.into_iter();
        Ok(if args.values.is_empty() {
            all.next().into()
        } else {
            all.take(args.size(0)?).collect()
        })
    }),
    plain("drop", 1..=1, |it, args| {
        Ok(own_items(it, args)?.into_iter().skip(args.size(0)?).collect())
    }),
    plain("to_a entries", 0..=0, |it, args| own_items(it, args).map(Object::array)),
    may_yield("to_h", 0..=0, |it, args| {
        let pairs = mapped(it, args)?;
        hash::of_pairs(it, &pairs)
    }),
    may_yield("uniq", 0..=0, |it, args| {
        Ok(groups(it, args)?.into_values().map(|(_, mut same)| same.swap_remove(0)).collect())
    }),
    yields("group_by", 0..=0, |it, args| grouped(it, args, Object::array)),
    plain("tally", 0..=0, |it, args| grouped(it, args, |same| Object::count(same.len()))),
    may_yield("inject reduce", 0..=2, inject),
    may_yield("sum", 0..=1, |it, args| {
        let mut sum = args.values.first().cloned().unwrap_or_else(|| 0.into());
        for value in mapped(it, args)? {
            // Ruby makes up for the rounding of each addition.
            if matches!(value.kind(), Kind::Float(_)) {
                return lacking("a sum of floats");
            }
            sum = it.send(&sum, "+", vec![value])?;
        }
        Ok(sum)
    }),
    plain("zip", 1..=MANY, |it, args| {
        let others = args.values.iter().map(|other| items(it, other)).collect::<Flow<Vec<_>>>()?;
        let own = own_items(it, args)?;
        it.spend(own.len().saturating_mul(others.len()))?;
        let row = |(index, first): (usize, Object)| {
            let rest = others.iter().map(|other| other.get(index).cloned().into());
            [first].into_iter().chain(rest).collect()
        };
        Ok(own.into_iter().enumerate().map(row).collect::<Object>())
    }),
];

pub const OF_RANGE: &[Method] = &[
    plain("first last", 0..=0, |_, args| match (args.receiver.kind(), args.name) {
        (Kind::Range(Range { start: Some(start), .. }), "first") => Ok(start.into()),
        (Kind::Range(Range { end: Some(end), .. }), "last") => Ok(end.into()),
        _ => raise("RangeError", "this range lacks that end"),
    }),
    plain("include? member? cover?", 1..=1, |it, args| {
        if matches!(args.get(0).kind(), Kind::Range(_)) {
            return lacking("a range within a range");
        }
        Ok(fits(it, &args.receiver, &args.values[0])?.into())
    }),
    plain("size", 0..=0, |it, args| Ok(Object::count(own_items(it, args)?.len()))),
    yields("step", 1..=1, |it, args| {
        each(it, args, |it, args| {
            Ok(own_items(it, args)?.into_iter().step_by(positive_size(args)?).collect())
        })
    }),
];

pub const OF_ENUMERATOR: &[Method] = &[
    yields("with_index each_with_index", 0..=1, |it, args| {
        let Some(block) = args.block else { return lacking("with_index without a block") };
        resume(it, &args.receiver, &Block::Counting(block, Cell::new(args.int_or(0, 0)?)))
    }),
    plain("size", 0..=0, |it, args| Ok(Object::count(own_items(it, args)?.len()))),
];

/// Calls the method that an enumerator stands for.
fn resume(evaluator: &mut Evaluator, enumerator: &Object, block: &Block) -> Flow<Object> {
    let Kind::Enumerator(name, parts) = enumerator.known()? else {
        return lacking("an enumerator");
    };
    let receiver = parts[0].clone();
    let args = Args { name: &name, receiver, values: parts[1..].to_vec(), block: Some(block) };
    evaluator.nested(|it| call(it, &args))
}

/// The items of a collection, for which the caller pays. A hash gives its entries as pairs.
pub fn items(evaluator: &mut Evaluator, collection: &Object) -> Flow<Vec<Object>> {
    match collection.known()? {
        Kind::Array(items) => {
            evaluator.spend(items.len() / 4)?;
            Ok(Rc::unwrap_or_clone(items))
        }
        Kind::Hash(entries) => {
            evaluator.spend(entries.len())?;
            Ok(entries
                .values()
                .map(|(key, value)| Object::pair(key.clone(), value.clone()))
                .collect())
        }
        Kind::Range(Range { start: Some(start), end: Some(end), excludes_end }) => {
            evaluator.spend(usize::try_from(end.saturating_sub(start)).unwrap_or(0))?;
            let numbers = (start..=end).filter(|number| !excludes_end || *number != end);
            Ok(numbers.map(|it| Object::from(it).with_keys(collection.keys.clone())).collect())
        }
        Kind::Enumerator(..) => {
            let collected = RefCell::default();
            resume(evaluator, collection, &Block::Collecting(&collected))?;
            Ok(collected.into_inner())
        }
        other => lacking(format!("the items of a {}", other.class())),
    }
}

pub fn own_items(evaluator: &mut Evaluator, args: &Args) -> Flow<Vec<Object>> {
    items(evaluator, &args.receiver)
}

/// What `*value` and `Array(value)` give.
pub fn unfolded(evaluator: &mut Evaluator, value: &Object) -> Flow<Vec<Object>> {
    match value.known_class()? {
        Kind::Nil => Ok(Vec::new()),
        Kind::Array(_) | Kind::Hash(_) | Kind::Range(_) | Kind::Enumerator(..) => {
            evaluator.spend(value.as_array().map_or(0, |items| items.len()))?;
            items(evaluator, value)
        }
        Kind::Match(_) => lacking("the items of a match"),
        _ => Ok(vec![value.clone()]),
    }
}

fn positive_size(args: &Args) -> Flow<usize> {
    match args.size(0)? {
        0 => raise("ArgumentError", format!("{} takes a size above 0", args.name)),
        size => Ok(size),
    }
}

/// Yields each of the values that `list` makes, and gives the receiver.
pub fn each(
    evaluator: &mut Evaluator,
    args: &Args,
    list: fn(&mut Evaluator, &Args) -> Flow<Vec<Object>>,
) -> Flow<Object> {
    let length = args.own_array().len();
    for value in list(evaluator, args)? {
        args.yield_one(evaluator, &value)?;
        if args.own_array().len() != length {
            return Err(evaluator.obstacle("a loop over an array that it changes"));
        }
    }
    Ok(args.receiver.clone())
}

pub fn mapped(evaluator: &mut Evaluator, args: &Args) -> Flow<Vec<Object>> {
    own_items(evaluator, args)?.iter().map(|item| args.yield_one(evaluator, item)).collect()
}

/// Whether an item passes the call's test: its argument, its block, or else the item's own truth.
fn passes(evaluator: &mut Evaluator, args: &Args, item: &Object) -> Flow<bool> {
    evaluator.spend(1)?;
    let takes_pattern = matches!(args.name, "grep" | "grep_v" | "any?" | "all?" | "none?" | "one?");
    match args.values.first() {
        Some(pattern) if takes_pattern => fits(evaluator, pattern, item),
        Some(wanted) => evaluator.equal(item, wanted),
        None => args.yield_one(evaluator, item)?.is_true(),
    }
}

/// The items that pass the test, and those that do not.
fn split(evaluator: &mut Evaluator, args: &Args) -> Flow<(Vec<Object>, Vec<Object>)> {
    let mut passed = Vec::new();
    let mut failed = Vec::new();
    for item in own_items(evaluator, args)? {
        if passes(evaluator, args, &item)? { passed.push(item) } else { failed.push(item) }
    }
    Ok((passed, failed))
}

/// The first item whose test has this verdict, with its index.
fn first_that(
    evaluator: &mut Evaluator,
    args: &Args,
    verdict: bool,
) -> Flow<Option<(usize, Object)>> {
    for (index, item) in own_items(evaluator, args)?.into_iter().enumerate() {
        if passes(evaluator, args, &item)? == verdict {
            return Ok(Some((index, item)));
        }
    }
    Ok(None)
}

pub fn find_index(evaluator: &mut Evaluator, args: &Args) -> Flow<Object> {
    if args.block.is_none() && args.values.is_empty() {
        return lacking(format!("{} without a block", args.name));
    }
    Ok(first_that(evaluator, args, true)?.map(|(index, _)| Object::count(index)).into())
}

/// The items that share a key, after that key.
type Group = (Object, Vec<Object>);

/// The items, by what the block makes of them.
fn groups(evaluator: &mut Evaluator, args: &Args) -> Flow<OrderedMap<HashKey, Group>> {
    let mut groups = OrderedMap::default();
    for item in own_items(evaluator, args)? {
        evaluator.spend(1)?;
        let key = args.yield_one(evaluator, &item)?;
        groups.entry(evaluator.hash_key(&key)?).or_insert((key, Vec::new())).1.push(item);
    }
    Ok(groups)
}

fn grouped(evaluator: &mut Evaluator, args: &Args, sum: fn(Vec<Object>) -> Object) -> Flow<Object> {
    let groups = groups(evaluator, args)?.into_iter();
    Ok(Object::hash(groups.map(|(id, (key, same))| (id, (key, sum(same)))).collect::<Entries>()))
}

fn inject(evaluator: &mut Evaluator, args: &Args) -> Flow<Object> {
    let (start, operator) = match (args.block, args.values.len()) {
        (Some(_), 0 | 1) => (args.values.first(), None),
        (None, 1) => (None, Some(args.word(0)?)),
        (None, 2) => (args.values.first(), Some(args.word(1)?)),
        _ => return lacking("this form of inject"),
    };
    let mut all = start.cloned().into_iter().chain(own_items(evaluator, args)?);
    let mut sum: Object = all.next().into();
    for item in all {
        sum = match &operator {
            Some(operator) => evaluator.send(&sum, operator, vec![item])?,
            None => args.yield_all(evaluator, &[sum, item])?,
        };
    }
    Ok(sum)
}
