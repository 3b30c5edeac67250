//! `str` and `repr` of a template's objects. Each member of a collection is printed with a taint of
//! its own, so that one secret in a dictionary hides only itself.

use crate::jinja::collections::Shape;
use crate::jinja::{Dict, List, Object, Output, Result};
use crate::python::{self, Unprintable};
use crate::value::{Key, Text};

/// Gives the quoted form of a string that is a dictionary's value, or `None` to leave it to `repr`.
pub type Quoting = fn(&str) -> Option<String>;

/// The quoting that leaves every string to `repr`.
pub const PYTHON_QUOTING: Quoting = |_| None;

/// Writes Python's `str` of an opened object.
pub fn write_str(object: &Object, quoting: Quoting, out: &mut Output) -> Result<()> {
    match object.as_scalar() {
        Some(scalar) => Ok(scalar.write_str(out)?),
        None if matches!(object, Object::Undefined(_)) => Ok(()),
        None => write_repr(object, quoting, out),
    }
}

pub fn repr(object: &Object) -> Result<Text> {
    Output::of(|out| write_repr(object.open()?, PYTHON_QUOTING, out))?.plain_text()
}

fn write_repr(object: &Object, quoting: Quoting, out: &mut Output) -> Result<()> {
    if let Some(scalar) = object.as_scalar() {
        return Ok(scalar.write_repr(out)?);
    }
    match object {
        Object::Undefined(_) => {
            out.push("Undefined");
            Ok(())
        }
        Object::List(list) => write_list(list, quoting, out),
        Object::Dict(dict) => write_dict(dict, quoting, out),
        other => Err(Unprintable::of_type(other.type_name()).into()),
    }
}

fn write_list(list: &List, quoting: Quoting, out: &mut Output) -> Result<()> {
    let (open, close) = match list.shape() {
        Shape::List => ("[", "]"),
        Shape::Range => return Err(Unprintable::of_type("range").into()),
        Shape::View(opening) => (opening, "])"),
        Shape::Tuple | Shape::Group if list.len() == 1 => ("(", ",)"),
        Shape::Tuple | Shape::Group => ("(", ")"),
    };
    python::write_items(out, open, &list.to_vec(), close, |out, item| {
        out.write(item, |out, opened| write_repr(opened, quoting, out))
    })
}

fn write_dict(dict: &Dict, quoting: Quoting, out: &mut Output) -> Result<()> {
    let write_key =
        |out: &mut Output, key: Key| write_repr(Object::from(&key).open()?, quoting, out);
    python::write_dict(out, dict.entries(), write_key, |out, value| {
        out.write(&value, |out, opened| write_dict_value(opened, quoting, out))
    })
}

fn write_dict_value(opened: &Object, quoting: Quoting, out: &mut Output) -> Result<()> {
    if let Object::Str(text) = opened
        && let Some(quoted) = quoting(text)
    {
        out.push(&quoted);
        return Ok(());
    }
    write_repr(opened, quoting, out)
}
