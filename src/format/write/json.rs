//! JSON output. It is written by hand because it is the inner loop of `vars --all`, and because
//! typed keys, huge integers and terminal-safe escapes are beyond a serializer.

use std::fmt::Write;

use super::{is_unprintable, shown};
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
    Writer { out, secrets, layout }.value(value, 0);
}

/// `"key":value`, in the compact layout.
pub(super) fn write_entry(out: &mut String, key: &Key, value: &Value, secrets: Secrets) {
    Writer { out, secrets, layout: Layout::Compact }.entry(key, value, 0);
}

struct Writer<'a> {
    out: &'a mut String,
    secrets: Secrets,
    layout: Layout,
}

impl Writer<'_> {
    fn value(&mut self, value: &Value, depth: usize) {
        match shown(value, self.secrets) {
            Err(withheld) => self.value(&withheld.marker(), depth),
            Ok(Kind::Str(text) | Kind::Time(text)) => quote(self.out, text),
            Ok(Kind::Int(number)) => self.out.push_str(itoa::Buffer::new().format(*number)),
            Ok(Kind::Bool(flag)) => self.out.push_str(if *flag { "true" } else { "false" }),
            Ok(Kind::BigInt(digits)) => self.out.push_str(digits),
            Ok(Kind::Float(number)) if number.is_finite() => self.out.push_str(&float_text(*number)),
            Ok(Kind::Float(number)) => quote(self.out, &float_text(*number)),
            Ok(Kind::List(items)) => {
                self.members(['[', ']'], items.iter(), depth, |this, item| this.value(item, depth + 1))
            }
            Ok(Kind::Map(map)) => {
                self.members(['{', '}'], map.iter(), depth, |this, (key, value)| this.entry(key, value, depth + 1))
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
            if !std::mem::take(&mut is_empty) {
                self.out.push(',');
            }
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

/// Whether each byte stands for itself in a string.
fn is_plain(bytes: &[u8]) -> bool {
    match bytes.last_chunk() {
        Some(last) => is_plain_word(last) && bytes.as_chunks().0.iter().all(is_plain_word),
        None => bytes.iter().all(|byte| matches!(byte, b' ' | b'!' | b'#'..=b'[' | b']'..=b'~')),
    }
}

/// Eight bytes in one step. Each term sets the top bit of the first byte that fails its test.
fn is_plain_word(bytes: &[u8; 8]) -> bool {
    let (word, each) = (u64::from_le_bytes(*bytes), |byte| u64::from_le_bytes([byte; 8]));
    let equal_to = |byte| (word ^ each(byte)).wrapping_sub(each(1));
    let (control, delete) = (word.wrapping_sub(each(b' ')), word.wrapping_add(each(1)));
    (word | control | delete | equal_to(b'"') | equal_to(b'\\')) & each(0x80) == 0
}

/// Appends `text` as a string in double quotes, valid in JSON and in YAML.
pub fn quote(out: &mut String, text: &str) {
    out.push('"');
    if is_plain(text.as_bytes()) {
        out.push_str(text);
    } else {
        for letter in text.chars() {
            match letter {
                '"' | '\\' => out.extend(['\\', letter]),
                _ => push_printable(out, letter),
            }
        }
    }
    out.push('"');
}

pub(super) fn push_printable(out: &mut String, letter: char) {
    match letter {
        '\n' => out.push_str("\\n"),
        '\t' => out.push_str("\\t"),
        '\r' => out.push_str("\\r"),
        _ if is_unprintable(letter) => write!(out, "\\u{:04x}", u32::from(letter)).expect("a string takes any text"),
        _ => out.push(letter),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_byte_that_needs_care_is_found_at_any_place() {
        for (length, byte) in (1..20).flat_map(|length| (0..=u8::MAX).map(move |byte| (length, byte))) {
            for (at, filler) in (0..length).flat_map(|at| b" #]~".map(|filler| (at, filler))) {
                let mut bytes = vec![filler; length];
                bytes[at] = byte;
                assert_eq!(is_plain(&bytes), (b' '..=b'~').contains(&byte) && !b"\"\\".contains(&byte), "{bytes:?}");
            }
        }
    }
}
