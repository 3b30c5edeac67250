//! The methods of lists and dictionaries.

use crate::jinja::access::position;
use crate::jinja::collections::Shape;
use crate::jinja::operators::index_of;
use crate::jinja::{Args, Dict, Error, List, Object, Result, budget, compare, equal, fail, sorted};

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
    let value = || args.bind(["value"])?[0].required();
    let index = || {
        index_of(&list.to_vec(), value()?)?
            .ok_or_else(|| Error::new("the value is not in the list"))
    };
    if name != "append" {
        budget::steps(list.len() / 16)?;
    }
    match name {
        "copy" => return Ok(list.to_vec().into()),
        "index" => return index().map(Object::from),
        "count" => {
            let mut count: usize = 0;
            for item in list.to_vec() {
                if equal(&item, value()?)? {
                    count += 1;
                }
            }
            return Ok(count.into());
        }
        "pop" => {
            let at = position(args.bind(["index"])?[0].int(-1)?, list.len());
            return at
                .map(|at| list.edit().remove(at))
                .ok_or_else(|| Error::new("the list has no such item to pop"));
        }
        "append" | "extend" => {
            let items = if name == "append" { vec![value()?.clone()] } else { value()?.items()? };
            budget::count_bytes(size_of_val(items.as_slice()));
            list.edit().extend(items);
        }
        "insert" => {
            let [index, item] = args.bind(["index", "value"])?;
            let index = index.required()?.int()?;
            let length = list.len() as i128;
            let at = (if index < 0 { index + length } else { index }).clamp(0, length);
            list.edit().insert(at as usize, item.required()?.clone());
        }
        "remove" => {
            let at = index()?;
            list.edit().remove(at);
        }
        "sort" => {
            let is_reversed = args.bind(["reverse"])?[0].flag(false)?;
            let order =
                |a: &Object, b: &Object| if is_reversed { compare(b, a) } else { compare(a, b) };
            let keyed = list.to_vec().into_iter().map(|item| (item.clone(), item)).collect();
            let items = sorted(keyed, &order)?;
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
        budget::steps(items.len()).map(|()| Object::List(List::new(Shape::View(opening), items)))
    };
    match name {
        "get" => Ok(dict.get(&key.required()?.key()?).unwrap_or_else(|| default.or(Object::None))),
        "keys" => view("dict_keys([", dict.keys().iter().map(Object::from).collect()),
        "values" => {
            view("dict_values([", dict.entries().into_iter().map(|(_, value)| value).collect())
        }
        "items" => view("dict_items([", dict.pairs()),
        "copy" => Ok(dict.copy().ordered_if(dict.is_ordered()).into()),
        "fromkeys" => {
            let made = Dict::default();
            for key in key.required()?.items()? {
                made.insert(key.key()?, default.or(Object::None));
            }
            Ok(made.into())
        }
        "update" => {
            for (key, value) in dictionary(args)?.entries() {
                dict.insert(key, value);
            }
            Ok(Object::None)
        }
        "pop" => {
            budget::steps(dict.len() / 16)?;
            let removed = dict.remove(&key.required()?.key()?).or(default.value.cloned());
            removed.ok_or_else(|| Error::new("the dictionary has no such key to pop"))
        }
        "setdefault" => {
            let key = key.required()?.key()?;
            if let Some(present) = dict.get(&key) {
                return Ok(present);
            }
            dict.insert(key, default.or(Object::None));
            Ok(default.or(Object::None))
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
            pairs => dictionary_of_pairs(pairs)?,
        },
        _ => return fail("a dictionary is made from at most one argument without a name"),
    };
    for (name, value) in &args.named {
        dict.insert(name.clone().into(), value.clone());
    }
    Ok(dict)
}

fn dictionary_of_pairs(pairs: &Object) -> Result<Dict> {
    let dict = Dict::default();
    for pair in pairs.items()? {
        match pair.items()?.as_slice() {
            [key, value] => dict.insert(key.key()?, value.clone()),
            other => {
                let count = other.len();
                return fail(format!("expected a pair for a dictionary, found {count} items"));
            }
        }
    }
    Ok(dict)
}
