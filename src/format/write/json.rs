//! JSON output. It is written by hand because it is the inner loop of `vars --all`, and because
//! typed keys, huge integers and terminal-safe escapes are beyond a serializer.

use std::fmt::Write;

use super::{is_unprintable, shown};
use crate::format::scan::Stops;
use crate::value::{Key, Kind, Secrets, Value, float_text};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    Compact,
    Indented,
}

pub fn to_string(value: &Value, secrets: Secrets, layout: Layout) -> String {
    let mut out = String::new();
    write(&mut out, value, secrets, layout);
    out
}

pub fn write(out: &mut String, value: &Value, secrets: Secrets, layout: Layout) {
    JsonWriter { out, secrets, layout }.value(value, 0);
}

/// `"key":value`, in the compact layout.
pub(super) fn write_entry(out: &mut String, key: &Key, value: &Value, secrets: Secrets) {
    JsonWriter { out, secrets, layout: Layout::Compact }.entry(key, value, 0);
}

struct JsonWriter<'a> {
    out: &'a mut String,
    secrets: Secrets,
    layout: Layout,
}

impl JsonWriter<'_> {
    fn value(&mut self, value: &Value, depth: usize) {
        match shown(value, self.secrets) {
            Err(withheld) => self.value(&withheld.marker(), depth),
            Ok(Kind::Str(text) | Kind::Time(text)) => quote(self.out, text),
            Ok(Kind::Int(number)) => self.out.push_str(itoa::Buffer::new().format(*number)),
            Ok(Kind::Bool(flag)) => self.out.push_str(if *flag { "true" } else { "false" }),
            Ok(Kind::BigInt(digits)) => self.out.push_str(digits),
            Ok(Kind::Float(number)) if number.is_finite() => {
                self.out.push_str(&float_text(*number));
            }
            // JSON has no infinity and no NaN.
            Ok(Kind::Float(number)) => quote(self.out, &float_text(*number)),
            Ok(Kind::List(items)) => self
                .members(['[', ']'], items.iter(), depth, |this, item| this.value(item, depth + 1)),
            Ok(Kind::Map(map)) => {
                self.members(['{', '}'], map.iter(), depth, |this, (key, value)| {
                    this.entry(key, value, depth + 1);
                });
            }
            Ok(_) => self.out.push_str("null"),
        }
    }

    fn entry(&mut self, key: &Key, value: &Value, depth: usize) {
        match key {
            Key::Str(text) => quote(self.out, text),
            other => quote(self.out, &other.text()),
        }
        self.out.push(':');
        if self.layout == Layout::Indented {
            self.out.push(' ');
        }
        self.value(value, depth);
    }

    fn members<T>(
        &mut self,
        [open, close]: [char; 2],
        members: impl Iterator<Item = T>,
        depth: usize,
        write: impl Fn(&mut Self, T),
    ) {
        self.out.push(open);
        let mut is_empty = true;
        for member in members {
            if !is_empty {
                self.out.push(',');
            }
            is_empty = false;
            self.new_line(depth + 1);
            write(self, member);
        }
        if !is_empty {
            self.new_line(depth);
        }
        self.out.push(close);
    }

    fn new_line(&mut self, depth: usize) {
        if self.layout == Layout::Indented {
            self.out.push('\n');
            self.out.extend(std::iter::repeat_n("  ", depth));
        }
    }
}

const MAY_NEED_ESCAPE: Stops<2> = Stops { bytes: *b"\"\\", with_high: true };

/// Appends `text` as a string in double quotes, valid in JSON and in YAML.
pub fn quote(out: &mut String, text: &str) {
    out.push('"');
    if MAY_NEED_ESCAPE.are_in(text) {
        push_escaped(out, text);
    } else {
        out.push_str(text);
    }
    out.push('"');
}

#[cold]
fn push_escaped(out: &mut String, text: &str) {
    let mut rest = text;
    loop {
        // The text of a file has long runs that need no escape.
        let (plain, after) = rest.split_at(MAY_NEED_ESCAPE.until(rest));
        out.push_str(plain);
        let mut letters = after.chars();
        match letters.next() {
            Some(letter @ ('"' | '\\')) => out.extend(['\\', letter]),
            Some(letter) => push_printable(out, letter),
            None => return,
        }
        rest = letters.as_str();
    }
}

/// Appends a letter, or its escape if a terminal would act on it.
pub(super) fn push_printable(out: &mut String, letter: char) {
    match letter {
        '\n' => out.push_str("\\n"),
        '\t' => out.push_str("\\t"),
        '\r' => out.push_str("\\r"),
        _ if is_unprintable(letter) => {
            write!(out, "\\u{:04x}", u32::from(letter)).expect("a string takes any text");
        }
        _ => out.push(letter),
    }
}
