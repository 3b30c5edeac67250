//! Values and names as people read them.

use std::borrow::Cow;

use super::json::{self, Layout};
use super::{Withheld, is_unprintable, shown};
use crate::value::{Kind, Secrets, Value};

/// The value on one line: `"80"`, `["a", 1]`, `{port: 80}`, `<secret>`.
pub fn inline(value: &Value, secrets: Secrets) -> String {
    inline_up_to(value, secrets, usize::MAX)
}

/// Like `inline`, but collections end in `…` once about `bytes` bytes are written.
pub fn inline_up_to(value: &Value, secrets: Secrets, bytes: usize) -> String {
    let mut out = String::new();
    write(&mut out, value, secrets, bytes);
    out
}

fn write(out: &mut String, value: &Value, secrets: Secrets, bytes: usize) {
    match shown(value, secrets) {
        Err(Withheld::Unknown(reason)) => out.extend(["<unknown: ", &printable(reason), ">"]),
        Err(Withheld::Encrypted) => out.push_str("<encrypted>"),
        Err(Withheld::Secret) => out.push_str("<secret>"),
        Ok(Kind::Time(text)) => out.push_str(text),
        Ok(Kind::List(items)) => members(out, ['[', ']'], items.iter(), bytes, |out, item| {
            write(out, item, secrets, bytes);
        }),
        Ok(Kind::Map(map)) => members(out, ['{', '}'], map.iter(), bytes, |out, (key, value)| {
            out.extend([&printable(&key.text()), ": "]);
            write(out, value, secrets, bytes);
        }),
        Ok(_) => json::write(out, value, secrets, Layout::Compact),
    }
}

fn members<T>(
    out: &mut String,
    [open, close]: [char; 2],
    members: impl Iterator<Item = T>,
    bytes: usize,
    write: impl Fn(&mut String, T),
) {
    out.push(open);
    for (index, member) in members.enumerate() {
        if index > 0 {
            out.push_str(", ");
        }
        if out.len() > bytes {
            out.push('…');
            break;
        }
        write(out, member);
    }
    out.push(close);
}

/// The text with its control characters as escapes, so that a file cannot drive the terminal.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unprintable) {
        return text.into();
    }
    let mut out = String::new();
    for letter in text.chars() {
        json::push_printable(&mut out, letter);
    }
    out.into()
}

/// A count with its noun: "1 node", "2 nodes".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Lists about `most` of the names: "a, b, c and 4 more".
pub fn some_of<T: AsRef<str>>(names: impl ExactSizeIterator<Item = T>, most: usize) -> String {
    let count = names.len();
    // "and 1 more" takes as much room as the name.
    let shown = if count == most + 1 { count } else { most };
    let list =
        names.take(shown).map(|name| name.as_ref().to_owned()).collect::<Vec<_>>().join(", ");
    if count > shown { format!("{list} and {} more", count - shown) } else { list }
}
