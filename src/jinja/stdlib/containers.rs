//! The methods of lists and dictionaries.

use super::super::access::position;
use super::super::collections::Shape;
use super::super::operators::index_of;
use super::super::{
    Args, Dict, Error, List, Object, Result, ambient, compare, equal, fail, sorted,
};

pub const LIST_METHODS: [&str; 11] = [
    "append", "extend", "insert", "remove", "pop", "clear", "sort", "reverse", "copy", "count",
    "index",
];

pub const DICT_METHODS: [&str; 11] = [
    "get",
    "items",
    "keys",
    "values",
    "copy",
    "update",
    "pop",
    "setdefault",
    "popitem",
    "clear",
    "fromkeys",
];

pub fn list_method(list: &List, name: &str, args: &Args) -> Result<Object> {
    let only = || args.bind(["value"])?[0].required();
    let find = || {
        index_of(&list.to_vec(), only()?)?.ok_or_else(|| Error::new("the value is not in the list"))
    };
    if name != "append" {
        ambient::steps(list.len() / 16)?;
    }
    match name {
        "copy" => return Ok(list.to_vec().into()),
        "index" => return find().map(Object::from),
        "count" => {
            let count = |sum, item: &Object| Ok(sum + usize::from(equal(item, only()?)?));
            return list.to_vec().iter().try_fold(0, count).map(Object::from);
        }
        "pop" => {
            let at = position(args.bind(["index"])?[0].int(-1)?, list.len());
            return at
                .map(|at| list.edit().remove(at))
                .ok_or_else(|| Error::new("the list has no such item to pop"));
        }
        "append" | "extend" => {
            let items = if name == "append" { vec![only()?.clone()] } else { only()?.items()? };
            ambient::count_bytes(size_of_val(items.as_slice()));
            list.edit().extend(items);
        }
        "insert" => {
            let [index, value] = args.bind(["index", "value"])?;
            let (index, length) = (index.required()?.int()?, list.len() as i128);
            let at = (if index < 0 { index + length } else { index }).clamp(0, length);
            list.edit().insert(at as usize, value.required()?.clone());
        }
        "remove" => {
            let at = find()?;
            list.edit().remove(at);
        }
        "sort" => {
            let is_reversed = args.bind(["reverse"])?[0].flag(false)?;
            let order =
                |a: &Object, b: &Object| if is_reversed { compare(b, a) } else { compare(a, b) };
            let items = sorted(
                list.to_vec().into_iter().map(|item| (item.clone(), item)).collect(),
                &order,
            )?;
            *list.edit() = items.into_iter().map(|(_, item)| item).collect();
        }
        "reverse" => list.edit().reverse(),
        "clear" => list.edit().clear(),
        _ => return fail(format!("a list has no method {name}")),
    }
    Ok(Object::None)
}

pub fn dict_method(dict: &Dict, name: &str, args: &Args) -> Result<Object> {
    let [key, default] = args.pick(["key", "default"]);
    let view = |opening, items: Vec<Object>| {
        ambient::steps(items.len()).map(|()| Object::List(List::new(Shape::View(opening), items)))
    };
    match name {
        "get" => Ok(dict.get(&key.required()?.key()?).unwrap_or_else(|| default.or(Object::None))),
        "keys" => view("dict_keys([", dict.keys().iter().map(Object::from).collect()),
        "values" => {
            view("dict_values([", dict.entries().into_iter().map(|(_, value)| value).collect())
        }
        "items" => view("dict_items([", dict.pairs()),
        "copy" => Ok(dict.copy().into()),
        "fromkeys" => {
            let entries = key
                .required()?
                .items()?
                .into_iter()
                .map(|key| Ok((key.key()?, default.or(Object::None))));
            entries.collect::<Result<Dict>>().map(Object::from)
        }
        "update" => {
            dictionary(args)?
                .entries()
                .into_iter()
                .for_each(|(key, value)| dict.insert(key, value));
            Ok(Object::None)
        }
        "pop" => {
            ambient::steps(dict.len() / 16)?;
            let removed = dict.remove(&key.required()?.key()?).or(default.value.cloned());
            removed.ok_or_else(|| Error::new("the dictionary has no such key to pop"))
        }
        "setdefault" => {
            let key = key.required()?.key()?;
            Ok(dict.get(&key).unwrap_or_else(|| {
                dict.insert(key, default.or(Object::None));
                default.or(Object::None)
            }))
        }
        "popitem" => {
            let (key, value) =
                dict.edit().pop().ok_or_else(|| Error::new("the dictionary is empty"))?;
            Ok(Object::tuple(vec![(&key).into(), value]))
        }
        "clear" => {
            dict.edit().clear();
            Ok(Object::None)
        }
        _ => fail(format!("a dictionary has no method {name}")),
    }
}

/// `dict(mapping or pairs, name=value)`
pub fn dictionary(args: &Args) -> Result<Dict> {
    let dict = match args.positional.as_slice() {
        [] => Dict::default(),
        [source] => match source.open()? {
            Object::Dict(dict) => dict.copy(),
            pairs => {
                let entries =
                    pairs.items()?.into_iter().map(|pair| match pair.items()?.as_slice() {
                        [key, value] => Ok((key.key()?, value.clone())),
                        other => fail(format!(
                            "expected a pair for a dictionary, found {} items",
                            other.len()
                        )),
                    });
                entries.collect::<Result<_>>()?
            }
        },
        _ => return fail("a dictionary is made from at most one argument without a name"),
    };
    args.named.iter().for_each(|(name, value)| dict.insert(name.clone().into(), value.clone()));
    Ok(dict)
}
