//! Values as Ruby prints them, which is what interpolation puts into text, and its patterns.

use std::fmt::Write;
use std::sync::{Arc, LazyLock};

use crate::format::regex::{self, Regex};
use crate::project::Memo;
use crate::value::{Kind, Tag, Value, float_text};

/// `to_s`. It shows what is inside a secret, so the result is one if the value holds one.
pub fn write_text(out: &mut String, value: &Value) {
    match &value.exposed().kind {
        _ if value.tag == Tag::Sensitive => out.push_str(REDACTED),
        Kind::Null => {}
        Kind::Str(text) | Kind::Encrypted(text) => out.push_str(text),
        _ => inspect(out, value),
    }
}

pub fn text(value: &Value) -> String {
    let mut out = String::new();
    write_text(&mut out, value);
    out
}

/// The type in Puppet's words, for a message: "a hash".
pub fn type_name(value: &Value) -> &'static str {
    match value.kind {
        _ if value.tag == Tag::Sensitive => "a Sensitive value",
        Kind::Map(_) => "a hash",
        Kind::Encrypted(_) => "a string",
        _ => value.type_name(),
    }
}

/// Each pattern is compiled once.
pub fn regex(pattern: &str) -> Result<Arc<Regex>, String> {
    static COMPILED: LazyLock<Memo<String, Result<Arc<Regex>, String>>> =
        LazyLock::new(Memo::default);
    COMPILED.get_or_make(&pattern.to_owned(), || regex::ruby(pattern).map(Arc::new))
}

const REDACTED: &str = "Sensitive [value redacted]";

fn inspect(out: &mut String, value: &Value) {
    match &value.kind {
        _ if value.tag == Tag::Sensitive => out.extend(["#<", REDACTED, ">"]),
        Kind::Null => out.push_str("nil"),
        Kind::Bool(flag) => out.push_str(if *flag { "true" } else { "false" }),
        Kind::Int(number) => out.push_str(itoa::Buffer::new().format(*number)),
        Kind::BigInt(digits) => out.push_str(digits),
        Kind::Float(number) => out.push_str(&float(*number)),
        Kind::Str(text) | Kind::Time(text) | Kind::Unknown(text) | Kind::Encrypted(text) => {
            quote(out, text)
        }
        Kind::Secret(inner) => inspect(out, inner),
        Kind::List(items) => {
            out.push('[');
            for (index, item) in items.iter().enumerate() {
                out.push_str(if index > 0 { ", " } else { "" });
                inspect(out, item);
            }
            out.push(']');
        }
        Kind::Map(map) => {
            out.push('{');
            for (index, (key, entry)) in map.iter().enumerate() {
                out.push_str(if index > 0 { ", " } else { "" });
                inspect(out, &key.to_value(entry.origin));
                out.push_str("=>");
                inspect(out, entry);
            }
            out.push('}');
        }
    }
}

fn float(number: f64) -> String {
    let is_long_and_whole = number.is_finite() && number.abs() >= 1e15 && number.fract() == 0.0;
    let text = if is_long_and_whole {
        format!("{number:e}").replace('e', "e+")
    } else {
        float_text(number)
    };
    if text.contains('.') { text } else { text.replace('e', ".0e") }
}

fn quote(out: &mut String, text: &str) {
    out.push('"');
    for (at, letter) in text.char_indices() {
        match letter {
            '"' | '\\' => out.extend(['\\', letter]),
            '#' if text[at + 1..].starts_with(['{', '$', '@']) => out.push_str("\\#"),
            '\x07'..='\r' => out.extend(['\\', char::from(b"abtnvfr"[letter as usize - 7])]),
            '\x1b' => out.push_str("\\e"),
            _ if letter.is_control() => {
                write!(out, "\\u{:04X}", u32::from(letter)).unwrap_or_default()
            }
            _ => out.push(letter),
        }
    }
    out.push('"');
}
