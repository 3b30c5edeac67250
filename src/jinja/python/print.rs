//! `str` and `repr`.

use super::super::collections::Shape;
use super::super::{Error, Object, Output, Result};
use crate::value::{Text, float_text};

/// The quoted form of a string; `None` leaves it to `repr`.
pub type Quoting = fn(&str) -> Option<String>;

/// Writes Python's `str` of an opened object.
pub fn write_str(object: &Object, out: &mut Output) -> Result<()> {
    write_quoting(object, |_| None, out)
}

/// Like `write_str`, with a quoting of its own for the strings that are values of dictionaries.
pub fn write_quoting(object: &Object, quoting: Quoting, out: &mut Output) -> Result<()> {
    match object {
        Object::Str(text) => out.push(text),
        Object::Time(text) => out.push(&text.replace('T', " ")),
        Object::Undefined(_) => {}
        other => return write_repr(other, quoting, out),
    }
    Ok(())
}

pub fn repr(object: &Object) -> Result<Text> {
    Output::of(|out| write_repr(object.open()?, |_| None, out))?.plain_text()
}

fn write_repr(object: &Object, quoting: Quoting, out: &mut Output) -> Result<()> {
    let member = |out: &mut Output, member: &Object| {
        out.write(member, |out, opened| write_repr(opened, quoting, out))
    };
    let entry = |out: &mut Output, opened: &Object| {
        if let Object::Str(text) = opened
            && let Some(quoted) = quoting(text)
        {
            out.push(&quoted);
            return Ok(());
        }
        write_repr(opened, quoting, out)
    };
    match object {
        Object::None => out.push("None"),
        Object::Bool(flag) => out.push(if *flag { "True" } else { "False" }),
        Object::Int(number) => out.push(itoa::Buffer::new().format(*number)),
        Object::Float(number) if number.is_finite() => out.push(&float_text(*number)),
        Object::Float(number) => out.push(&number.to_string().to_lowercase()),
        Object::Str(text) => out.push(&quoted(text)),
        Object::Time(text) if !text.contains('T') => {
            let fields: Vec<&str> =
                text.split('-').map(|field| field.trim_start_matches('0')).collect();
            out.push(&format!("datetime.date({})", fields.join(", ")));
        }
        Object::Undefined(_) => out.push("Undefined"),
        Object::List(list) => {
            let (open, close) = match list.shape() {
                Shape::List => ("[", "]"),
                Shape::Range => {
                    return Err(Error::unknown("a range is printed as Python's own text"));
                }
                Shape::View(opening) => (opening, "])"),
                Shape::Tuple | Shape::Group => ("(", if list.len() == 1 { ",)" } else { ")" }),
            };
            out.push(open);
            for (index, item) in list.to_vec().iter().enumerate() {
                out.push(if index > 0 { ", " } else { "" });
                member(out, item)?;
            }
            out.push(close);
        }
        Object::Dict(dict) => {
            out.push("{");
            for (index, (key, value)) in dict.entries().iter().enumerate() {
                out.push(if index > 0 { ", " } else { "" });
                write_repr(Object::from(key).open()?, quoting, out)?;
                out.push(": ");
                out.write(value, entry)?;
            }
            out.push("}");
        }
        other => {
            return Err(Error::unknown(format!(
                "a {} is printed as Python's own text",
                other.type_name()
            )));
        }
    }
    Ok(())
}

fn quoted(text: &str) -> String {
    let quote = if text.contains('\'') && !text.contains('"') { '"' } else { '\'' };
    let mut out = String::with_capacity(text.len() + 2);
    out.push(quote);
    for letter in text.chars() {
        match (letter, u32::from(letter)) {
            ('\n', _) => out.push_str("\\n"),
            ('\r', _) => out.push_str("\\r"),
            ('\t', _) => out.push_str("\\t"),
            _ if letter == quote || letter == '\\' => out.extend(['\\', letter]),
            _ if is_printable(letter) => out.push(letter),
            (_, code @ ..0x100) => out.push_str(&format!("\\x{code:02x}")),
            (_, code) => out.push_str(&format!("\\u{code:04x}")),
        }
    }
    out.push(quote);
    out
}

/// Not a control, a space other than ASCII's, a mark for layout, or for private use.
pub fn is_printable(letter: char) -> bool {
    let is_unseen = matches!(
        u32::from(letter),
        0xad | 0x200b..=0x200f | 0x202a..=0x202e | 0x2060..=0x206f | 0xe000..=0xf8ff | 0xfeff
    );
    letter == ' ' || !(letter.is_control() || letter.is_whitespace() || is_unseen)
}
