//! Attributes, items and slices of objects.

use super::collections::Shape;
use super::lazy::{fetch_if_lazy, lazy_entry};
use super::run::Callable;
use super::{Args, Host, List, Object, Result, Undefined, budget, fail, stdlib};
use crate::diagnostic::Diagnostic;

/// The methods of a dictionary that need all of it. On a lazy one, any other name is an entry.
const WHOLE_DICT_METHODS: [&str; 7] =
    ["items", "keys", "values", "copy", "update", "pop", "setdefault"];

/// `object.name`: a method, else the item of that name.
pub fn attribute(host: &mut dyn Host, object: &Object, name: &str) -> Result<Object> {
    if name == "get" && matches!(object, Object::Lazy(_)) {
        return Ok(Callable::method(object, name));
    }
    if let Object::Lazy(lazy) = object
        && !WHOLE_DICT_METHODS.contains(&name)
        && let Some(entry) = host.entry(lazy, name)
    {
        return entry;
    }
    fetch_if_lazy(host, object);
    if !object.is_undefined()? && stdlib::has_method(object.open()?, name) {
        return Ok(Callable::method(object, name));
    }
    item(host, object, &name.into())
}

/// `object[key]`: an item, else the attribute of that name. One that is missing is undefined.
pub fn item(host: &mut dyn Host, object: &Object, key: &Object) -> Result<Object> {
    fetch_if_lazy(host, key);
    if let Object::Lazy(lazy) = object
        && let Object::Str(name) = key.open()?
        && let Some(entry) = host.entry(lazy, name)
    {
        return entry;
    }
    fetch_if_lazy(host, object);
    if let (Object::Undefined(missing), _) = object.peek()? {
        return if Undefined::current() == Undefined::Chainable {
            Ok(object.clone())
        } else {
            Err(missing.error())
        };
    }
    if Undefined::current() == Undefined::Chainable && key.is_undefined()? {
        return Ok(key.clone());
    }
    let opened = object.open()?;
    let key = key.open()?;
    Ok(match (existing_item(opened, key)?, key) {
        (Some(found), _) => found,
        (None, Object::Str(name)) if stdlib::has_method(opened, name) => {
            Callable::method(object, name)
        }
        (None, _) => {
            let message = format!("this {} has no {}", opened.type_name(), stdlib::repr(key)?);
            match key {
                Object::Str(name) => {
                    Object::undefined_by(Diagnostic::new(message).for_want_of(name))
                }
                _ => Object::undefined(message),
            }
        }
    })
}

/// The item or field of an opened object under an opened key.
fn existing_item(opened: &Object, key: &Object) -> Result<Option<Object>> {
    Ok(match (opened, key) {
        // Python cannot hash these keys, and Jinja takes that failure for a missing item.
        (Object::Dict(_), Object::List(list)) if !list.is_tuple() => None,
        (Object::Dict(_), Object::Dict(_) | Object::Undefined(_)) => None,
        (Object::Dict(dict) | Object::Namespace(dict), _) => dict.get(&key.key()?),
        (Object::List(list), Object::Int(_) | Object::Bool(_)) => {
            position(key.int()?, list.len()).and_then(|at| list.get(at))
        }
        (Object::List(list), Object::Str(name)) if list.shape() == Shape::Group => {
            ["grouper", "list"].iter().position(|field| name == field).and_then(|at| list.get(at))
        }
        (Object::Str(text), Object::Int(index)) => position(*index, opened.length()?)
            .and_then(|at| text.chars().nth(at))
            .map(|letter| letter.to_string().into()),
        (Object::Time(text), Object::Str(name)) => stdlib::time_field(text, name),
        (Object::Function(function), Object::Str(name)) => {
            Some(Object::Function(format!("{function}.{name}").into()))
        }
        (Object::Callable(callable), Object::Str(name)) => callable.attribute(name),
        _ => None,
    })
}

/// The position of an index that may count from the end, or `None` if it is out of range.
pub fn position(index: i128, length: usize) -> Option<usize> {
    usize::try_from(if index < 0 { index + length as i128 } else { index })
        .ok()
        .filter(|at| *at < length)
}

/// `object[start:stop:step]`
pub fn slice(object: &Object, bounds: &[Object; 3]) -> Result<Object> {
    if Undefined::current() == Undefined::Chainable && object.is_undefined()? {
        return Ok(object.clone());
    }
    let bound = |bound: &Object| if bound.is_none()? { Ok(None) } else { bound.int().map(Some) };
    let bounds = [bound(&bounds[0])?, bound(&bounds[1])?, bound(&bounds[2])?];
    match object.open()? {
        Object::Str(text) => {
            let letters: Vec<char> = text.chars().collect();
            budget::steps(letters.len() / 64)?;
            Ok(positions(bounds, letters.len())?.map(|at| letters[at]).collect::<String>().into())
        }
        Object::List(list) => {
            let items = positions(bounds, list.len())?.filter_map(|at| list.get(at)).collect();
            let shape = match list.shape() {
                Shape::Tuple | Shape::Group => Shape::Tuple,
                Shape::Range => Shape::Range,
                Shape::List | Shape::View(_) => Shape::List,
            };
            Ok(Object::List(List::new(shape, items)))
        }
        other => Err(other.is_not("a list or a string")),
    }
}

/// The positions that a slice takes of a sequence, as Python's `slice.indices` gives them.
fn positions(
    [start, stop, step]: [Option<i128>; 3],
    length: usize,
) -> Result<impl Iterator<Item = usize>> {
    let length = length as i128;
    let step = step.unwrap_or(1);
    if step == 0 {
        return fail("a slice's step cannot be zero");
    }
    let (low, high) = if step > 0 { (0, length) } else { (-1, length - 1) };
    let clamped = |index: i128| (if index < 0 { index + length } else { index }).clamp(low, high);
    let start = start.map_or(if step > 0 { low } else { high }, clamped);
    let stop = stop.map_or(if step > 0 { high } else { low }, clamped);
    let is_before_stop = move |at: &i128| if step > 0 { *at < stop } else { *at > stop };
    let all = std::iter::successors(Some(start), move |at| at.checked_add(step));
    Ok(all.take_while(is_before_stop).map(|at| at as usize))
}

/// `key in object`, without fetching all of a lazy dictionary.
pub fn has_member(host: &mut dyn Host, object: &Object, key: &Object) -> Result<bool> {
    if let Some(entry) = lazy_entry(host, object, key)? {
        return Ok(!entry.is_undefined()?);
    }
    match object.open()? {
        Object::Function(name) => {
            host.call(&format!("{name}.__contains__"), &Args::of([key.clone()]))?.is_true()
        }
        _ => super::contains(object, key),
    }
}
