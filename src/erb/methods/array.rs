//! The methods that only arrays have.

use std::collections::HashSet;
use std::rc::Rc;

use super::any::DIG;
use super::args::position;
use super::enumerable::{each, find_index, own_items};
use super::{Args, MANY, Method, itself, may_yield, plain, yields};
use crate::erb::eval::Evaluator;
use crate::erb::object::{Kind, Object};
use crate::erb::stop::{Flow, lacking, raise};

pub const ALL: &[Method] = &[
    DIG,
    plain("[] slice at", 1..=2, |it, args| {
        let items = args.own_array();
        if let (Kind::Int(index), 1) = (args.get(0).kind(), args.values.len()) {
            return Ok(item_at(&items, index).into());
        }
        let Some(span) = args.span(items.len())? else { return Ok(Object::nil()) };
        it.spend(span.len())?;
        Ok(Object::array(items[span].to_vec()))
    }),
    plain("fetch", 1..=2, |_, args| {
        let found = item_at(&args.own_array(), args.int(0)?).or(args.values.get(1).cloned());
        found.map_or_else(|| raise("IndexError", "this index is outside the array"), Ok)
    }),
    plain("values_at", 0..=MANY, |_, args| {
        let item = |index| Ok(item_at(&args.own_array(), args.int(index)?).into());
        (0..args.values.len()).map(item).collect()
    }),
    plain("last", 0..=1, |it, args| {
        if args.values.is_empty() {
            return Ok(args.own_array().last().cloned().into());
        }
        let mut items = own_items(it, args)?;
        Ok(Object::array(items.split_off(items.len().saturating_sub(args.size(0)?))))
    }),
    plain("length size", 0..=0, |_, args| Ok(Object::count(args.own_array().len()))),
    plain("empty?", 0..=0, |_, args| Ok(args.own_array().is_empty().into())),
    plain("to_a to_ary", 0..=0, itself),
    may_yield("index", 0..=1, find_index),
    yields("each_index", 0..=0, |it, args| {
        each(it, args, |it, args| Ok((0..own_items(it, args)?.len()).map(Object::count).collect()))
    }),
    plain("join", 0..=1, |it, args| join(it, &args.receiver, &Object::text(args.text_or(0, "")?))),
    plain("flatten", 0..=1, |it, args| {
        let mut flat = Vec::new();
        flatten(it, &args.own_array(), args.int_or(0, -1)?, &mut flat)?;
        Ok(Object::array(flat))
    }),
    plain("compact", 0..=0, |it, args| {
        let mut kept = Vec::new();
        for item in own_items(it, args)? {
            kept.extend((!matches!(item.known_class()?, Kind::Nil)).then_some(item));
        }
        Ok(Object::array(kept))
    }),
    plain("reverse", 0..=0, |it, args| Ok(own_items(it, args)?.into_iter().rev().collect())),
    plain("rotate", 0..=1, |it, args| {
        let mut items = own_items(it, args)?;
        let count = args.int_or(0, 1)?.checked_rem_euclid(items.len() as i64).unwrap_or(0);
        items.rotate_left(count as usize);
        Ok(Object::array(items))
    }),
    plain("transpose", 0..=0, transpose),
    plain("+", 1..=1, |it, args| {
        it.spend(args.own_array().len())?;
        Ok(Object::array([args.own_array().as_slice(), &args.array(it, 0)?].concat()))
    }),
    plain("- difference & intersection", 1..=1, |it, args| {
        let others = args.array(it, 0)?;
        let mut others =
            others.iter().map(|item| it.hash_key(item)).collect::<Flow<HashSet<_>>>()?;
        let subtracts = matches!(args.name, "-" | "difference");
        let mut kept = Vec::new();
        for item in own_items(it, args)? {
            let key = it.hash_key(&item)?;
            let is_kept = if subtracts { !others.contains(&key) } else { others.remove(&key) };
            kept.extend(is_kept.then_some(item));
        }
        Ok(Object::array(kept))
    }),
    plain("| union", 1..=1, |it, args| {
        let all = it.send(&args.receiver, "+", args.values.clone())?;
        it.send(&all, "uniq", Vec::new())
    }),
    plain("*", 1..=1, |it, args| {
        if args.get(0).as_text().is_some() {
            return join(it, &args.receiver, &args.get(0));
        }
        let items = args.own_array();
        let length = items.len().saturating_mul(args.size(0)?);
        it.spend(length)?;
        Ok(items.iter().cycle().take(length).cloned().collect())
    }),
    plain("<< push append", 0..=MANY, |_, args| splice(args, None, &args.values)),
    plain("concat", 1..=1, |it, args| splice(args, None, &args.array(it, 0)?)),
    plain("unshift prepend", 0..=MANY, |it, args| {
        it.spend(args.own_array().len() / 16)?;
        splice(args, Some(0), &args.values)
    }),
    plain("insert", 2..=MANY, |it, args| {
        let length = args.own_array().len();
        it.spend(length / 16)?;
        let Some(index) = position(args.int(0)?, length + 1) else {
            return lacking("insert beyond the end");
        };
        splice(args, Some(index), &args.values[1..])
    }),
    plain("[]=", 2..=2, |_, args| {
        let length = args.own_array().len();
        let index = args.int(0)?;
        match position(index, length) {
            Some(index) => change(args, |items| items[index] = args.get(1)),
            None if index == length as i64 => change(args, |items| items.push(args.get(1))),
            None => return lacking("an assignment beyond the end of an array"),
        }
        Ok(args.get(1))
    }),
    plain("pop", 0..=0, |it, args| remove_at(it, args, -1)),
    plain("shift", 0..=0, |it, args| remove_at(it, args, 0)),
    plain("delete_at", 1..=1, |it, args| remove_at(it, args, args.int(0)?)),
    plain("delete", 1..=1, |it, args| {
        let mut kept = Vec::new();
        let mut deleted = None;
        for item in own_items(it, args)? {
            if it.equal(&item, &args.values[0])? { deleted = Some(item) } else { kept.push(item) }
        }
        if deleted.is_some() {
            change(args, |items| *items = kept);
        }
        Ok(deleted.into())
    }),
    plain("clear", 0..=0, |it, args| {
        change(args, Vec::clear);
        itself(it, args)
    }),
];

fn item_at(items: &[Object], index: i64) -> Option<Object> {
    position(index, items.len()).map(|index| items[index].clone())
}

fn change(args: &Args, change: impl FnOnce(&mut Vec<Object>)) {
    args.receiver.change(|kind| {
        if let Kind::Array(items) = kind {
            change(Rc::make_mut(items));
        }
    });
}

/// Inserts items at an index, or else at the end.
fn splice(args: &Args, index: Option<usize>, new: &[Object]) -> Flow<Object> {
    change(args, |items| {
        let index = index.unwrap_or(items.len());
        items.splice(index..index, new.iter().cloned());
    });
    Ok(args.receiver.clone())
}

fn remove_at(evaluator: &mut Evaluator, args: &Args, index: i64) -> Flow<Object> {
    let length = args.own_array().len();
    let mut removed = None;
    if let Some(index) = position(index, length) {
        evaluator.spend((length - index) / 16)?;
        change(args, |items| removed = Some(items.remove(index)));
    }
    Ok(removed.into())
}

/// A negative number of levels stands for all.
fn flatten(
    evaluator: &mut Evaluator,
    items: &[Object],
    levels: i64,
    flat: &mut Vec<Object>,
) -> Flow<()> {
    evaluator.spend(items.len())?;
    for item in items {
        match item.known_class()? {
            Kind::Array(inner) if levels != 0 => {
                evaluator.nested(|it| flatten(it, &inner, levels.saturating_sub(1), flat))?;
            }
            _ => flat.push(item.clone()),
        }
    }
    Ok(())
}

fn join(evaluator: &mut Evaluator, array: &Object, separator: &Object) -> Flow<Object> {
    let mut texts = Vec::new();
    for (index, item) in array.as_array().unwrap_or_default().iter().enumerate() {
        texts.extend((index > 0).then(|| separator.clone()));
        texts.push(match item.known_class()? {
            Kind::Array(_) => evaluator.nested(|it| join(it, item, separator))?,
            _ => evaluator.text_of(item)?,
        });
    }
    let joined = evaluator.joined(&texts)?;
    // A list that is printed whole is its own key.
    let is_whole = array.keys.is_some() && !array.is_changed();
    Ok(if is_whole { joined.with_keys(array.keys.clone()) } else { joined })
}

fn transpose(evaluator: &mut Evaluator, args: &Args) -> Flow<Object> {
    let rows = Args { values: own_items(evaluator, args)?, ..args.clone() };
    let rows = (0..rows.values.len())
        .map(|index| rows.array(evaluator, index))
        .collect::<Flow<Vec<_>>>()?;
    let width = rows.first().map_or(0, |row| row.len());
    if rows.iter().any(|row| row.len() != width) {
        return raise("IndexError", "these rows differ in length");
    }
    Ok((0..width)
        .map(|index| rows.iter().map(|row| row[index].clone()).collect())
        .collect::<Object>())
}
