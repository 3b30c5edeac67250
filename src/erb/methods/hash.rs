//! The methods that only hashes have, or that they have in their own way.

use std::rc::Rc;

use super::any::DIG;
use super::enumerable::{each, own_items};
use super::{Args, MANY, Method, itself, may_yield, plain, yields};
use crate::erb::eval::Evaluator;
use crate::erb::object::{Entries, Kind, Object};
use crate::erb::stop::{Flow, raise};

pub const ALL: &[Method] = &[
    DIG,
    plain("[]", 1..=1, |it, args| entry(it, args, &args.values[0]).map(Object::from)),
    may_yield("fetch", 1..=2, |it, args| match entry(it, args, &args.values[0])? {
        Some(value) => Ok(value),
        None if args.block.is_some() => args.yield_one(it, &args.values[0]),
        None if args.values.len() == 2 => Ok(args.get(1)),
        None => raise("KeyError", "the hash has no such key"),
    }),
    plain("key? has_key? include? member?", 1..=1, |it, args| {
        Ok(entry(it, args, &args.values[0])?.is_some().into())
    }),
    plain("value? has_value?", 1..=1, |it, args| {
        let values = Object::array(values(it, args)?);
        it.send(&values, "include?", args.values.clone())
    }),
    plain("values_at", 0..=MANY, |it, args| {
        args.values.iter().map(|key| entry(it, args, key).map(Object::from)).collect()
    }),
    plain("keys", 0..=0, |it, args| keys(it, args).map(Object::array)),
    plain("values", 0..=0, |it, args| values(it, args).map(Object::array)),
    plain("length size", 0..=0, |_, args| Ok(Object::count(args.own_hash().len()))),
    plain("empty?", 0..=0, |_, args| Ok(args.own_hash().is_empty().into())),
    plain("to_hash", 0..=0, itself),
    yields("each_pair", 0..=0, |it, args| each(it, args, own_items)),
    yields("each_key", 0..=0, |it, args| each(it, args, keys)),
    yields("each_value", 0..=0, |it, args| each(it, args, values)),
    yields("select filter reject", 0..=0, |it, args| {
        rebuilt(it, args, |it, args, key, value| {
            let passes = args.yield_all(it, &[key.clone(), value.clone()])?.is_true()?;
            Ok((passes != (args.name == "reject")).then_some((key, value)))
        })
    }),
    plain("compact", 0..=0, |it, args| {
        rebuilt(it, args, |_, _, key, value| {
            Ok((!matches!(value.known_class()?, Kind::Nil)).then_some((key, value)))
        })
    }),
    yields("transform_values", 0..=0, |it, args| {
        rebuilt(it, args, |it, args, key, value| Ok(Some((key, args.yield_one(it, &value)?))))
    }),
    yields("transform_keys", 0..=0, |it, args| {
        rebuilt(it, args, |it, args, key, value| Ok(Some((args.yield_one(it, &key)?, value))))
    }),
    plain("invert", 0..=0, |it, args| rebuilt(it, args, |_, _, key, value| Ok(Some((value, key))))),
    plain("slice", 0..=MANY, |it, args| {
        let all = args.own_hash();
        let mut kept = Entries::default();
        for key in &args.values {
            let id = it.hash_key(key)?;
            kept.extend(all.get(&id).map(|entry| (id, entry.clone())));
        }
        Ok(Object::hash(kept))
    }),
    plain("except", 0..=MANY, |it, args| {
        let unwanted = args.values.iter().map(|key| it.hash_key(key));
        let unwanted = unwanted.collect::<Flow<std::collections::HashSet<_>>>()?;
        let mut entries = copied(it, args)?;
        entries.retain(|id, _| !unwanted.contains(id));
        Ok(Object::hash(entries))
    }),
    may_yield("merge", 0..=MANY, merge),
    plain("[]= store", 2..=2, |it, args| {
        let id = it.hash_key(&args.values[0])?;
        // Ruby copies a string that becomes a key.
        let key = Object::new(args.values[0].kind());
        change(args, |entries| drop(entries.insert(id, (key, args.get(1)))));
        Ok(args.get(1))
    }),
    plain("delete", 1..=1, |it, args| {
        let id = it.hash_key(&args.values[0])?;
        let old = entry(it, args, &args.values[0])?;
        if old.is_some() {
            it.spend(args.own_hash().len() / 16)?;
            change(args, |entries| drop(entries.shift_remove(&id)));
        }
        Ok(old.into())
    }),
];

/// Makes a new entry, or none, of a key and a value.
type Remake = fn(&mut Evaluator, &Args, Object, Object) -> Flow<Option<(Object, Object)>>;

fn entry(evaluator: &mut Evaluator, args: &Args, key: &Object) -> Flow<Option<Object>> {
    Ok(args.own_hash().get(&evaluator.hash_key(key)?).map(|(_, value)| value.clone()))
}

fn copied(evaluator: &mut Evaluator, args: &Args) -> Flow<Entries> {
    let entries = args.own_hash();
    evaluator.spend(entries.len())?;
    Ok(Rc::unwrap_or_clone(entries))
}

fn keys(evaluator: &mut Evaluator, args: &Args) -> Flow<Vec<Object>> {
    Ok(copied(evaluator, args)?.into_values().map(|(key, _)| key).collect())
}

fn values(evaluator: &mut Evaluator, args: &Args) -> Flow<Vec<Object>> {
    Ok(copied(evaluator, args)?.into_values().map(|(_, value)| value).collect())
}

fn change(args: &Args, change: impl FnOnce(&mut Entries)) {
    args.receiver.change(|kind| {
        if let Kind::Hash(entries) = kind {
            change(Rc::make_mut(entries));
        }
    });
}

/// A hash of what `make` gives for each entry.
fn rebuilt(evaluator: &mut Evaluator, args: &Args, make: Remake) -> Flow<Object> {
    let mut entries = Entries::default();
    for (key, value) in copied(evaluator, args)?.into_values() {
        if let Some(entry) = make(evaluator, args, key, value)? {
            entries.insert(evaluator.hash_key(&entry.0)?, entry);
        }
    }
    Ok(Object::hash(entries))
}

fn merge(evaluator: &mut Evaluator, args: &Args) -> Flow<Object> {
    let mut merged = copied(evaluator, args)?;
    for (index, other) in args.values.iter().enumerate() {
        let Kind::Hash(other) = other.kind() else { return args.wrong(index, "a hash") };
        evaluator.spend(other.len())?;
        for (id, (key, new)) in other.iter() {
            let value = match merged.get(id).filter(|_| args.block.is_some()) {
                Some((_, old)) => {
                    args.yield_all(evaluator, &[key.clone(), old.clone(), new.clone()])?
                }
                None => new.clone(),
            };
            merged.insert(id.clone(), (key.clone(), value));
        }
    }
    Ok(Object::hash(merged))
}

/// A hash from arrays of a key and a value.
pub fn of_pairs(evaluator: &mut Evaluator, pairs: &[Object]) -> Flow<Object> {
    evaluator.spend(pairs.len())?;
    let mut entries = Entries::default();
    for pair in pairs {
        pair.known()?;
        let pair = pair.as_array().unwrap_or_default();
        let [key, value] = pair.as_slice() else {
            return raise("ArgumentError", "a hash is made from pairs");
        };
        entries.insert(evaluator.hash_key(key)?, (key.clone(), value.clone()));
    }
    Ok(Object::hash(entries))
}
