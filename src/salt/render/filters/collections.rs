//! Salt's filters on lists and dictionaries.

use std::cmp::Ordering;

use super::Filter;
use crate::jinja::{self, Args, Dict, Error, Object, Result, common, stdlib};
use crate::salt::render::data::{Change, change_at, steps, traverse};

pub fn filter(name: &str) -> Option<Filter> {
    Some(match name {
        "to_bool" => to_bool,
        "unique" => |subject, _| as_set(&[subject], common::unique(subject.items()?)?),
        "union" => |subject, args| with_other(subject, args, common::union),
        "intersect" => |subject, args| with_other(subject, args, common::intersect),
        "difference" => |subject, args| with_other(subject, args, common::difference),
        "symmetric_difference" => {
            |subject, args| with_other(subject, args, common::symmetric_difference)
        }
        "min" => |subject, _| extreme(subject, Ordering::Less),
        "max" => |subject, _| extreme(subject, Ordering::Greater),
        "avg" => average,
        "sequence" => |subject, _| {
            Ok(if is_collection(subject)? { subject.clone() } else { vec![subject.clone()].into() })
        },
        "is_list" => |subject, _| is_list(subject).map(Object::from),
        "is_iter" => |subject, _| is_collection(subject).map(Object::from),
        "flatten" => flatten,
        "zip" => zip,
        "sorted_ignorecase" => sorted_ignoring_case,
        "substring_in_list" => |subject, args| {
            let texts = args.bind(["list_to_search"])?[0].required()?.items()?;
            Ok((!common::kept(texts, |text| jinja::contains(text, subject))?.is_empty()).into())
        },
        "exactly_one_true" | "exactly_n_true" => |subject, args| {
            let wanted = args.bind(["amount"])?[0].size(1)?;
            Ok((common::kept(subject.items()?, Object::is_true)?.len() == wanted).into())
        },
        "to_entries" => to_entries,
        "method_call" => method_call,
        "traverse" => at_path,
        "set_dict_key_value" => |subject, args| change_at(subject, args, Change::Set),
        "update_dict_key_value" => |subject, args| change_at(subject, args, Change::Update),
        "append_dict_key_value" => |subject, args| change_at(subject, args, Change::Append),
        "extend_dict_key_value" => |subject, args| change_at(subject, args, Change::Extend),
        _ => return None,
    })
}

/// This is Salt's own idea of truth, and not Python's.
fn to_bool(subject: &Object, _: &Args) -> Result<Object> {
    Ok(Object::Bool(match subject.open()? {
        Object::Str(text) => ["yes", "1", "true"].contains(&text.to_lowercase().as_str()),
        Object::Int(number) => *number > 0,
        Object::List(list) if list.is_tuple() => false,
        Object::Bool(_) | Object::List(_) | Object::Dict(_) => subject.is_true()?,
        _ => false,
    }))
}

fn average(subject: &Object, _: &Args) -> Result<Object> {
    match subject.open()? {
        Object::List(list) if !list.is_empty() => {
            let sum = list.to_vec().iter().map(Object::float).sum::<Result<f64>>()?;
            Ok((sum / list.len() as f64).into())
        }
        _ => subject.float().map(Object::from),
    }
}

fn zip(subject: &Object, args: &Args) -> Result<Object> {
    let operands = [subject].into_iter().chain(&args.positional);
    let lists = operands.map(Object::items).collect::<Result<Vec<_>>>()?;
    let row =
        |index: usize| lists.iter().map(|list| list.get(index).cloned()).collect::<Option<_>>();
    Ok((0..).map_while(row).map(Object::tuple).collect())
}

fn sorted_ignoring_case(subject: &Object, _: &Args) -> Result<Object> {
    let keyed = subject.items()?.into_iter().map(|item| Ok((item.str()?.to_lowercase(), item)));
    let sorted = jinja::sorted(keyed.collect::<Result<_>>()?, &|a: &String, b| Ok(a.cmp(b)))?;
    Ok(sorted.into_iter().map(|(_, item)| item).collect())
}

fn to_entries(subject: &Object, _: &Args) -> Result<Object> {
    let entries: Vec<(Object, Object)> = match subject.open()? {
        Object::Dict(dict) => {
            dict.entries().into_iter().map(|(key, value)| ((&key).into(), value)).collect()
        }
        _ => (0_usize..).map(Object::from).zip(subject.list()?.to_vec()).collect(),
    };
    let as_dict = |(key, value)| Dict::from_iter([("key", key), ("value", value)]);
    Ok(entries.into_iter().map(as_dict).collect())
}

fn method_call(subject: &Object, args: &Args) -> Result<Object> {
    let method = args.pick(["f_name"])[0].required()?.str()?;
    if !stdlib::has_method(subject.open()?, method) {
        return Ok(Object::None);
    }
    stdlib::method(subject, method, &args.after(1))
}

fn flatten(subject: &Object, args: &Args) -> Result<Object> {
    let [levels, keeps_nulls] = args.bind(["levels", "preserve_nulls"])?;
    let levels = levels.size(usize::MAX)?;
    let nulls = if keeps_nulls.flag(false)? { Nulls::Keep } else { Nulls::Drop };
    let mut flat = Vec::new();
    flatten_into(subject, levels, nulls, &mut flat)?;
    Ok(flat.into())
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Nulls {
    Keep,
    Drop,
}

fn is_collection(subject: &Object) -> Result<bool> {
    Ok(matches!(subject.open()?, Object::List(_) | Object::Dict(_)))
}

pub fn at_path(subject: &Object, args: &Args) -> Result<Object> {
    let [path, default, delimiter] = args.bind(["key", "default", "delimiter"])?;
    Ok(traverse(subject.clone(), &steps(path.required()?, delimiter)?)?
        .unwrap_or_else(|| default.or(Object::None)))
}

pub fn is_list(subject: &Object) -> Result<bool> {
    Ok(!subject.is_undefined()?
        && matches!(subject.open()?, Object::List(list) if !list.is_tuple()))
}

fn with_other(
    subject: &Object,
    args: &Args,
    combine: fn(&Object, &Object) -> Result<Vec<Object>>,
) -> Result<Object> {
    let other = args.bind(["lst2"])?[0].required()?;
    as_set(&[subject, other], combine(subject, other)?)
}

/// Of operands that Python can hash, Salt makes a set, whose order differs from run to run.
fn as_set(operands: &[&Object], items: Vec<Object>) -> Result<Object> {
    for operand in operands {
        if is_list(operand)? || matches!(operand.open()?, Object::Dict(_)) {
            return Ok(items.into());
        }
    }
    Err(Error::unknown("Salt makes a set of strings and tuples, in an order that varies"))
}

fn extreme(subject: &Object, wanted: Ordering) -> Result<Object> {
    let mut items = subject.items()?.into_iter();
    let first = items.next().ok_or_else(|| Error::new("there is no item to choose from"))?;
    items.try_fold(first, |best, item| {
        Ok(if jinja::compare(&item, &best)? == wanted { item } else { best })
    })
}

fn flatten_into(
    subject: &Object,
    levels: usize,
    nulls: Nulls,
    flat: &mut Vec<Object>,
) -> Result<()> {
    for item in subject.items()? {
        match item.open()? {
            Object::None if nulls == Nulls::Drop => {}
            Object::Str(text) if nulls == Nulls::Drop && (text == "None" || text == "null") => {}
            Object::List(_) | Object::Dict(_) if levels > 0 => {
                jinja::nested(|| flatten_into(&item, levels - 1, nulls, flat))?;
            }
            _ => flat.push(item),
        }
    }
    Ok(())
}
