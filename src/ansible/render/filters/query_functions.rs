//! The functions of JMESPath, for `json_query`.

use jmespath::ast::Ast;

use super::query::search;
use crate::jinja::stdlib::{json, strings};
use crate::jinja::{self, Dict, Error, Object, Result, fail};

/// Calls a function with arguments that are still to be run on the current value.
pub fn call(name: &str, arguments: &[Ast], current: &Object) -> Result<Object> {
    match (name, arguments) {
        ("map", [Ast::Expref { ast, .. }, list]) => {
            items(&search(list, current)?)?.iter().map(|item| search(ast, item)).collect()
        }
        ("sort_by" | "min_by" | "max_by", [list, Ast::Expref { ast, .. }]) => {
            by_order(name, items(&search(list, current)?)?, |item| search(ast, item))
        }
        _ => {
            let values = arguments.iter().map(|argument| search(argument, current));
            call_with_values(name, &values.collect::<Result<Vec<_>>>()?)
        }
    }
}

fn call_with_values(name: &str, values: &[Object]) -> Result<Object> {
    Ok(match (name, values) {
        ("length", [value]) => value.length()?.into(),
        ("keys", [map]) => map.dict()?.keys().iter().map(Object::from).collect(),
        ("values", [map]) => map.dict()?.entries().into_iter().map(|(_, value)| value).collect(),
        ("contains", [whole, part]) => match whole.open()? {
            Object::Str(_) | Object::List(_) => jinja::contains(whole, part)?.into(),
            other => return Err(other.is_not("a list or a string")),
        },
        ("starts_with", [text, start]) => text.str()?.starts_with(start.str()?).into(),
        ("ends_with", [text, end]) => text.str()?.ends_with(end.str()?).into(),
        ("join", [separator, list]) => {
            let list = items(list)?;
            let texts = list.iter().map(Object::str).collect::<Result<Vec<_>>>()?;
            strings::join(&texts, separator.str()?)?.into()
        }
        ("sort" | "min" | "max", [list]) => by_order(name, items(list)?, |item| Ok(item.clone()))?,
        ("reverse", [value]) => match value.open()? {
            Object::Str(text) => text.chars().rev().collect::<String>().into(),
            _ => items(value)?.into_iter().rev().collect(),
        },
        ("sum", [list]) => sum(&items(list)?)?,
        ("merge", maps) => {
            let entries = maps.iter().map(|map| map.dict().map(Dict::entries));
            entries.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect::<Dict>().into()
        }
        ("not_null", values) => {
            jinja::common::kept(values.to_vec(), |it| Ok(!it.is_none()?))?.into_iter().next().into()
        }
        ("to_array", [value]) if matches!(value.open()?, Object::List(_)) => value.clone(),
        ("to_array", [value]) => vec![value.clone()].into(),
        ("to_string", [value]) if matches!(value.open()?, Object::Str(_)) => value.clone(),
        ("to_string", [value]) => {
            let separators = Some((",".into(), ":".into()));
            json::dumps(value, &json::Style { separators, ..json::Style::default() })?
        }
        _ => return Err(Error::unknown(format!("json_query does not support this use of {name}"))),
    })
}

fn items(list: &Object) -> Result<Vec<Object>> {
    list.list()?;
    list.items()
}

fn sum(numbers: &[Object]) -> Result<Object> {
    let mut total: i128 = 0;
    for number in numbers {
        let Object::Int(number) = number.open()? else {
            return Err(Error::unknown("json_query supports sum only of whole numbers"));
        };
        total = total.checked_add(*number).ok_or_else(|| Error::unknown("the sum is too large"))?;
    }
    Ok(Object::Int(total))
}

/// Sorts the items by their keys, or picks the first of the least or of the greatest.
fn by_order(
    function: &str,
    items: Vec<Object>,
    key: impl Fn(&Object) -> Result<Object>,
) -> Result<Object> {
    let mut keyed = Vec::new();
    for item in items {
        let key = key(&item)?;
        if !matches!(key.open()?, Object::Int(_) | Object::Float(_) | Object::Str(_)) {
            return fail(format!("{function} takes only numbers or strings"));
        }
        keyed.push((key, item));
    }
    let is_descending = function.starts_with("max");
    let order = |a: &Object, b: &Object| {
        if is_descending { jinja::compare(b, a) } else { jinja::compare(a, b) }
    };
    let mut sorted = jinja::sorted(keyed, &order)?.into_iter().map(|(_, item)| item);
    Ok(if function.starts_with("sort") { sorted.collect() } else { sorted.next().into() })
}
