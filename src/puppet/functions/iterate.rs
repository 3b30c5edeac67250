//! Functions that take a lambda, and those that leave one.

use std::cmp::Ordering;

use indexmap::IndexMap;

use super::{Args, Function, MANY, compiling, shape};
use crate::puppet::data::{Flow, Stop, Val, fail, give_up};
use crate::puppet::eval::{Compiler, MAX_ITEMS};
use crate::puppet::types::{Bounds, Type};

pub const ALL: &[Function] = &[
    compiling("each", 1..=1, |it, args| results(it, args).map(|_| args.get(0).clone())),
    compiling("map", 1..=1, |it, args| {
        Ok(results(it, args)?.into_iter().map(|(_, result)| result).collect())
    }),
    compiling("filter", 1..=1, filter),
    compiling("any", 1..=1, |it, args| Ok(Val::Bool(first_where(it, args, true)?.is_some()))),
    compiling("all", 1..=1, |it, args| Ok(Val::Bool(first_where(it, args, false)?.is_none()))),
    compiling("index", 1..=2, index),
    compiling("reduce", 1..=2, reduce),
    compiling("slice", 2..=2, slice),
    compiling("reverse_each", 1..=1, |it, args| visit(it, args, items(args, 0)?.into_iter().rev())),
    compiling("step", 2..=2, |it, args| {
        visit(it, args, items(args, 0)?.into_iter().step_by(args.size(1)?))
    }),
    compiling("group_by", 1..=1, |it, args| {
        Ok(groups(results(it, args)?)?
            .into_iter()
            .map(|(key, members)| (key, Val::array(members)))
            .collect())
    }),
    compiling("partition", 1..=1, |it, args| {
        let mut parts = [Vec::new(), Vec::new()];
        for (item, verdict) in results(it, args)? {
            parts[usize::from(!verdict.is_true()?)].push(item);
        }
        Ok(parts.into_iter().map(Val::array).collect())
    }),
    compiling("unique", 1..=1, unique),
    compiling("sort", 1..=1, sort),
    compiling("min", 1..=MANY, |it, args| extreme(it, args, Ordering::Less)),
    compiling("max", 1..=MANY, |it, args| extreme(it, args, Ordering::Greater)),
    compiling("with", 0..=MANY, |it, args| it.yield_to(args, args.values.clone())),
    compiling("then", 1..=1, |it, args| match args.get(0).known_or_hidden()? {
        Val::Undef => Ok(Val::Undef),
        value => it.yield_to(args, vec![value.clone()]),
    }),
    compiling("lest", 1..=1, |it, args| match args.get(0).known_or_hidden()? {
        Val::Undef => it.yield_to(args, Vec::new()),
        value => Ok(value.clone()),
    }),
    compiling("call", 1..=MANY, |it, args| {
        it.call_named(&Args {
            name: args.text(0)?.clone(),
            values: args.from(1).to_vec(),
            ..args.clone()
        })
    }),
    shape("break", 0..=0, |_| Err(Stop::Break)),
    shape("next", 0..=1, |args| Err(Stop::Next(args.get(0).clone()))),
    shape("return", 0..=1, |args| Err(Stop::Return(args.get(0).clone()))),
    shape("tree_each", 1..=2, |_| Err(Stop::NotModelled)),
    shape("annotate", 1..=3, |_| Err(Stop::NotModelled)),
];

/// What an argument iterates over. A hash gives pairs.
pub fn items(args: &Args, index: usize) -> Flow<Vec<Val>> {
    let value = args.get(index);
    match (value, value.as_type().map(|it| it.resolved())) {
        (Val::Array(_) | Val::Hash(_), _) => Ok(value.unfolded()),
        (Val::Str(text), _) => {
            require_few(text.len() as i128)?;
            Ok(text.chars().map(|letter| Val::text(letter.to_string())).collect())
        }
        (Val::Int(count @ 0..), _) => integers(0, count - 1, 1),
        (_, Some(Type::Integer(Bounds { min: Some(min), max: Some(max) }))) => {
            integers(*min, *max, 1)
        }
        (_, Some(Type::Enum(words, _))) => Ok(words.iter().map(Val::text).collect()),
        _ => args.wrong(index, "something to iterate over"),
    }
}

pub fn integers(first: i64, last: i64, step: usize) -> Flow<Vec<Val>> {
    require_few((i128::from(last) - i128::from(first)) / step as i128)?;
    Ok((first..=last).step_by(step).map(Val::Int).collect())
}

pub fn require_few(count: i128) -> Flow<()> {
    if count > MAX_ITEMS as i128 {
        give_up(format!("this range has more than {MAX_ITEMS} items"))
    } else {
        Ok(())
    }
}

/// What a lambda of `size` parameters gets: the item, or its index or key and then its value.
pub fn served(args: &Args, position: usize, item: &Val, size: usize) -> Vec<Val> {
    match size {
        0 | 1 => vec![item.clone()],
        _ if args.get(0).as_hash().is_some() => item.items().to_vec(),
        _ => vec![Val::count(position), item.clone()],
    }
}

/// Each item with what the lambda makes of it, up to a `break`.
fn results(compiler: &mut Compiler, args: &Args) -> Flow<Vec<(Val, Val)>> {
    let size = args.block_size()?;
    let mut results = Vec::new();
    for (position, item) in items(args, 0)?.into_iter().enumerate() {
        match compiler.yield_to(args, served(args, position, &item, size)) {
            Err(Stop::Break) => break,
            result => results.push((item, result?)),
        }
    }
    Ok(results)
}

fn filter(compiler: &mut Compiler, args: &Args) -> Flow<Val> {
    let mut kept = Vec::new();
    for (item, verdict) in results(compiler, args)? {
        kept.extend(verdict.is_true()?.then_some(item));
    }
    Ok(if args.get(0).as_hash().is_some() {
        Val::hash(crate::puppet::data::pair_up(&kept)?)
    } else {
        Val::array(kept)
    })
}

fn first_where(compiler: &mut Compiler, args: &Args, wanted: bool) -> Flow<Option<usize>> {
    for (position, item) in items(args, 0)?.iter().enumerate() {
        if compiler.yield_to(args, served(args, position, item, args.block_size()?))?.is_true()?
            == wanted
        {
            return Ok(Some(position));
        }
    }
    Ok(None)
}

fn index(compiler: &mut Compiler, args: &Args) -> Flow<Val> {
    if let (Val::Str(text), None) = (args.get(0), args.lambda) {
        let start = match args.get(1) {
            Val::Str(part) => text.find(part.as_str()),
            other if other.known()?.as_type().is_none() && !matches!(other, Val::Regex(_)) => None,
            _ => args.pattern(1)?.find(text, 0)?.map(|found| found.range.start),
        };
        return Ok(start.map_or(Val::Undef, |start| Val::count(text[..start].chars().count())));
    }
    for (position, item) in items(args, 0)?.iter().enumerate() {
        let pair = served(args, position, item, 2);
        let is_it = match args.lambda {
            Some(lambda) => compiler
                .yield_to(args, pair[usize::from(lambda.parameters().len() < 2)..].to_vec())?
                .is_true()?,
            None => pair[1].wholly_known()? == args.get(1).wholly_known()?,
        };
        if is_it {
            return Ok(pair[0].clone());
        }
    }
    Ok(Val::Undef)
}

fn reduce(compiler: &mut Compiler, args: &Args) -> Flow<Val> {
    let mut items = args.from(1).iter().cloned().chain(items(args, 0)?);
    let mut memo = items.next().unwrap_or_default();
    for item in items {
        match compiler.yield_to(args, vec![memo.clone(), item]) {
            Err(Stop::Break) => break,
            result => memo = result?,
        }
    }
    Ok(memo)
}

fn slice(compiler: &mut Compiler, args: &Args) -> Flow<Val> {
    let items = items(args, 0)?;
    let size = args.size(1)?;
    let Some(parameters) = args.lambda.map(|lambda| lambda.parameters().len()) else {
        return Ok(items.chunks(size).map(|chunk| Val::array(chunk.to_vec())).collect());
    };
    if parameters != 1 && parameters != size {
        return fail(format!("the block of this slice must have 1 or {size} parameters"));
    }
    let filler = if args.get(0).as_hash().is_some() { Val::array(Vec::new()) } else { Val::Undef };
    for chunk in items.chunks(size) {
        let filled = chunk.iter().chain(std::iter::repeat(&filler)).take(parameters).cloned();
        match compiler.yield_to(
            args,
            if parameters == 1 { vec![Val::array(chunk.to_vec())] } else { filled.collect() },
        ) {
            Err(Stop::Break) => break,
            result => drop(result?),
        }
    }
    Ok(args.get(0).clone())
}

/// Calls the lambda with each item; without one, an array stands for Puppet's iterator.
fn visit(compiler: &mut Compiler, args: &Args, mut items: impl Iterator<Item = Val>) -> Flow<Val> {
    if args.lambda.is_none() {
        return Ok(items.collect());
    }
    match items.try_for_each(|item| compiler.yield_to(args, vec![item]).map(drop)) {
        Ok(()) | Err(Stop::Break) => Ok(Val::Undef),
        Err(stop) => Err(stop),
    }
}

/// The first of each pair, grouped by the second.
fn groups(pairs: Vec<(Val, Val)>) -> Flow<IndexMap<Val, Vec<Val>>> {
    let mut groups = IndexMap::<Val, Vec<Val>>::new();
    for (item, key) in pairs {
        groups.entry(key.wholly_known()?.clone()).or_default().push(item);
    }
    Ok(groups)
}

fn unique(compiler: &mut Compiler, args: &Args) -> Flow<Val> {
    compiler.pay_for(args.get(0))?;
    let is_hash = args.get(0).as_hash().is_some();
    let mut pairs = Vec::new();
    for item in items(args, 0)? {
        let value = if is_hash { item.items()[1].clone() } else { item.clone() };
        pairs.push((
            item,
            if args.lambda.is_some() { compiler.yield_to(args, vec![value])? } else { value },
        ));
    }
    let groups = groups(pairs)?.into_values();
    if !is_hash {
        return Ok(like_the_first(
            args,
            groups.filter_map(|members| members.into_iter().next()).collect(),
        ));
    }
    let column = |pairs: &[Val], index: usize| {
        pairs
            .iter()
            .map(|pair| pair.items()[index].clone())
            .collect::<indexmap::IndexSet<_>>()
            .into_iter()
            .collect::<Val>()
    };
    Ok(groups.map(|pairs| (column(&pairs, 0), column(&pairs, 1))).collect())
}

/// The items as a string, if that is what the first argument is.
pub fn like_the_first(args: &Args, items: Vec<Val>) -> Val {
    match args.get(0) {
        Val::Str(_) => Val::text(items.iter().map(Val::to_string).collect::<String>()),
        _ => Val::array(items),
    }
}

fn sort(compiler: &mut Compiler, args: &Args) -> Flow<Val> {
    if !matches!(args.get(0), Val::Array(_) | Val::Str(_)) {
        return args.wrong(0, "an array or a string");
    }
    compiler.pay_for(args.get(0))?;
    let sorted = merge_sort(items(args, 0)?, &mut |a, b| match args.lambda {
        Some(_) => order_by_block(compiler, args, a, b),
        None => compiler.pay_for(a).and_then(|()| a.order(b)),
    })?;
    Ok(like_the_first(args, sorted))
}

/// The library's sorts cannot stop at an error, and may panic when a lambda's order is inconsistent.
fn merge_sort(
    mut left: Vec<Val>,
    order: &mut dyn FnMut(&Val, &Val) -> Flow<Ordering>,
) -> Flow<Vec<Val>> {
    if left.len() < 2 {
        return Ok(left);
    }
    let right = merge_sort(left.split_off(left.len() / 2), order)?;
    let mut left = merge_sort(left, order)?.into_iter().peekable();
    let mut right = right.into_iter().peekable();
    let mut sorted = Vec::with_capacity(left.len() + right.len());
    while let (Some(a), Some(b)) = (left.peek(), right.peek()) {
        sorted.extend(if order(a, b)?.is_gt() { right.next() } else { left.next() });
    }
    sorted.extend(left.chain(right));
    Ok(sorted)
}

fn order_by_block(compiler: &mut Compiler, args: &Args, a: &Val, b: &Val) -> Flow<Ordering> {
    compiler.yield_to(args, vec![a.clone(), b.clone()])?.order(&Val::Int(0))
}

/// Strings that spell numbers compare as numbers, and anything else as its text.
fn extreme(compiler: &mut Compiler, args: &Args, side: Ordering) -> Flow<Val> {
    let candidates = if args.values.len() == 1 { args.get(0).items() } else { &args.values };
    let Some((mut best, others)) = candidates.split_first() else {
        return args.wrong(0, "at least one value");
    };
    for other in others {
        let a = other.wholly_known()?.ruby_text();
        let b = best.wholly_known()?.ruby_text();
        let order = match (args.lambda, a.parse::<f64>(), b.parse::<f64>()) {
            (Some(_), ..) => order_by_block(compiler, args, other, best)?,
            (None, Ok(a), Ok(b)) => a.total_cmp(&b),
            _ => a.cmp(&b),
        };
        best = if order == side { other } else { best };
    }
    Ok(best.clone())
}
