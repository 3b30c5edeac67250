//! Attributes, items and slices, and the fetching of lazy values.

use std::rc::Rc;

use super::collections::Shape;
use super::run::Callable;
use super::{Error, Host, Lazy, List, Object, Result, Undefined, ambient, fail, stdlib};
use crate::value::Key;

/// How often a piece of work may ask for a lazy value before all in its operands are fetched.
const SINGLE_FETCHES: usize = 2;

/// `object.name`: a method, else the item of that name.
pub fn attribute(host: &mut dyn Host, object: &Object, name: &str) -> Result<Object> {
    if name == "get" && matches!(object, Object::Lazy(_)) {
        return Ok(Callable::method(object, name));
    }
    if let Object::Lazy(lazy) = object
        && !matches!(name, "items" | "keys" | "values" | "copy" | "update" | "pop" | "setdefault")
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
        return if ambient::undefined() == Undefined::Chainable {
            Ok(object.clone())
        } else {
            Err(missing.error())
        };
    }
    if ambient::undefined() == Undefined::Chainable && key.is_undefined()? {
        return Ok(key.clone());
    }
    let (opened, key) = (object.open()?, key.open()?);
    let found = match (opened, key) {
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
    };
    Ok(match (found, key) {
        (Some(found), _) => found,
        (None, Object::Str(name)) if stdlib::has_method(opened, name) => {
            Callable::method(object, name)
        }
        (None, _) => {
            Object::undefined(format!("this {} has no {}", opened.type_name(), stdlib::repr(key)?))
        }
    })
}

/// Where an index that may count from the end lies.
pub fn position(index: i128, length: usize) -> Option<usize> {
    usize::try_from(if index < 0 { index + length as i128 } else { index })
        .ok()
        .filter(|at| *at < length)
}

pub fn slice(object: &Object, bounds: &[Object; 3]) -> Result<Object> {
    if ambient::undefined() == Undefined::Chainable && object.is_undefined()? {
        return Ok(object.clone());
    }
    let bound = |bound: &Object| if bound.is_none()? { Ok(None) } else { bound.int().map(Some) };
    let bounds = [bound(&bounds[0])?, bound(&bounds[1])?, bound(&bounds[2])?];
    match object.open()? {
        Object::Str(text) => {
            let letters: Vec<char> = text.chars().collect();
            ambient::steps(letters.len() / 64)?;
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

fn positions(
    [start, stop, step]: [Option<i128>; 3],
    length: usize,
) -> Result<impl Iterator<Item = usize>> {
    let (length, step) = (length as i128, step.unwrap_or(1));
    if step == 0 {
        return fail("a slice's step cannot be zero");
    }
    let (low, high) = if step > 0 { (0, length) } else { (-1, length - 1) };
    let place = |index: i128| (if index < 0 { index + length } else { index }).clamp(low, high);
    let (first, last) = if step > 0 { (low, high) } else { (high, low) };
    let (start, stop) = (start.map_or(first, place), stop.map_or(last, place));
    let all = std::iter::successors(Some(start), move |at| at.checked_add(step));
    Ok(all
        .take_while(move |at| if step > 0 { *at < stop } else { *at > stop })
        .map(|at| at as usize))
}

fn fetch(host: &mut dyn Host, lazy: &Rc<Lazy>) {
    if lazy.contents.get().is_none() {
        let contents = host.contents(lazy);
        lazy.contents.get_or_init(|| contents);
    }
}

pub fn fetch_if_lazy(host: &mut dyn Host, object: &Object) {
    while let Err(Error::Pending(lazy)) = object.peek() {
        fetch(host, &lazy);
    }
}

/// Fetches all that is lazy in an object. What cannot be fetched fails when it is looked at.
pub fn settle(host: &mut dyn Host, object: &Object) -> Result<()> {
    fetch_if_lazy(host, object);
    let members = object.peek().map(|(opened, _)| opened.changeable_members()).unwrap_or_default();
    if members.is_empty() {
        return Ok(());
    }
    ambient::nested(|| members.iter().try_for_each(|member| settle(host, member)))
}

/// Runs `work`, and again whenever it meets a lazy value: that one is fetched first, and soon all
/// of them in `operands`. So code that cannot reach the host needs no care for laziness.
pub fn patiently<'a, T>(
    host: &mut dyn Host,
    operands: impl IntoIterator<Item = &'a Object>,
    mut work: impl FnMut(&mut dyn Host) -> Result<T>,
) -> Result<T> {
    for _ in 0..SINGLE_FETCHES {
        match work(host) {
            Err(Error::Pending(lazy)) => fetch(host, &lazy),
            done => return done,
        }
    }
    match work(host) {
        Err(Error::Pending(_)) => {
            operands.into_iter().try_for_each(|operand| settle(host, operand))?
        }
        done => return done,
    }
    work(host).map_err(|error| match error {
        Error::Pending(_) => Error::unknown(crate::diagnostic::Diagnostic::from(error).message),
        other => other,
    })
}

/// `key in object`, without fetching all of a lazy dictionary.
pub fn holds(host: &mut dyn Host, object: &Object, key: &Object) -> Result<bool> {
    if let Some(entry) = lazy_entry(host, object, key)? {
        return Ok(!entry.is_undefined()?);
    }
    match object.open()? {
        Object::Function(name) => {
            host.call(&format!("{name}.__contains__"), &super::Args::of([key.clone()]))?.is_true()
        }
        _ => super::contains(object, key),
    }
}

pub fn lazy_entry(host: &mut dyn Host, object: &Object, key: &Object) -> Result<Option<Object>> {
    let Object::Lazy(lazy) = object else { return Ok(None) };
    match key.key() {
        Ok(Key::Str(name)) => host.entry(lazy, &name).transpose(),
        _ => Ok(None),
    }
}
