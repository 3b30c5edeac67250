//! Values as Ruby prints them with `to_s` and `inspect`.

use crate::value::{Kind, Tag, Value, float_text};

/// The `to_s` of Puppet's `Sensitive`.
pub const SENSITIVE_TEXT: &str = "Sensitive [value redacted]";
/// The `inspect` of Puppet's `Sensitive`.
pub const SENSITIVE_INSPECTED: &str = "#<Sensitive [value redacted]>";

/// Appends the value's `to_s`. This shows what is inside a secret, so the caller must treat the
/// text as a secret if the value holds one.
pub fn write_to_s(out: &mut String, value: &Value) {
    match &value.exposed().kind {
        _ if value.tag == Tag::Sensitive => out.push_str(SENSITIVE_TEXT),
        Kind::Null => {}
        Kind::Str(text) | Kind::Encrypted(text) => out.push_str(text),
        _ => write_inspect(out, value),
    }
}

/// The value's `to_s`. As with `write_to_s`, the text shows what is inside a secret.
pub fn to_s(value: &Value) -> String {
    let mut out = String::new();
    write_to_s(&mut out, value);
    out
}

fn write_inspect(out: &mut String, value: &Value) {
    match &value.kind {
        _ if value.tag == Tag::Sensitive => out.push_str(SENSITIVE_INSPECTED),
        Kind::Null => out.push_str("nil"),
        Kind::Bool(flag) => out.push_str(if *flag { "true" } else { "false" }),
        Kind::Int(number) => out.push_str(itoa::Buffer::new().format(*number)),
        Kind::BigInt(digits) => out.push_str(digits),
        Kind::Float(number) => out.push_str(&float_to_s(*number)),
        Kind::Str(text) | Kind::Time(text) | Kind::Unknown(text) | Kind::Encrypted(text) => {
            write_quoted(out, text);
        }
        Kind::Secret(inner) => write_inspect(out, inner),
        Kind::List(items) => {
            out.push('[');
            for (index, item) in items.iter().enumerate() {
                if index > 0 {
                    out.push_str(", ");
                }
                write_inspect(out, item);
            }
            out.push(']');
        }
        Kind::Map(map) => {
            out.push('{');
            for (index, (key, entry)) in map.iter().enumerate() {
                if index > 0 {
                    out.push_str(", ");
                }
                write_inspect(out, &key.to_value(entry.origin));
                out.push_str("=>");
                write_inspect(out, entry);
            }
            out.push('}');
        }
    }
}

/// `Float#to_s`. It differs from Python's text in two ways: a whole number has an exponent from
/// `1e15` on, and there is a point even before an exponent (`1.0e+16`).
pub fn float_to_s(number: f64) -> String {
    let is_long_and_whole = number.is_finite() && number.abs() >= 1e15 && number.fract() == 0.0;
    let text = if is_long_and_whole {
        format!("{number:e}").replace('e', "e+")
    } else {
        float_text(number)
    };
    if text.contains('.') { text } else { text.replace('e', ".0e") }
}

/// `String#inspect`
pub fn inspect_string(text: &str) -> String {
    let mut out = String::new();
    write_quoted(&mut out, text);
    out
}

/// Appends `String#inspect`: the text in double quotes, with Ruby's escapes.
fn write_quoted(out: &mut String, text: &str) {
    out.push('"');
    for (at, letter) in text.char_indices() {
        match letter {
            '"' | '\\' => out.extend(['\\', letter]),
            // Unescaped, these would start an interpolation.
            '#' if text[at + 1..].starts_with(['{', '$', '@']) => out.push_str("\\#"),
            '\x07' => out.push_str("\\a"),
            '\x08' => out.push_str("\\b"),
            '\t' => out.push_str("\\t"),
            '\n' => out.push_str("\\n"),
            '\x0b' => out.push_str("\\v"),
            '\x0c' => out.push_str("\\f"),
            '\r' => out.push_str("\\r"),
            '\x1b' => out.push_str("\\e"),
            _ if letter.is_control() => out.push_str(&format!("\\u{:04X}", u32::from(letter))),
            _ => out.push(letter),
        }
    }
    out.push('"');
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn floats_print_as_in_ruby() {
        for (number, text) in [
            (1e14, "100000000000000.0"),
            (1e15, "1.0e+15"),
            (1_234_567_890_123_456.5, "1234567890123456.5"),
            (0.00001, "1.0e-05"),
        ] {
            assert_eq!(float_to_s(number), text);
        }
    }

    #[test]
    fn strings_are_escaped_only_inside_a_collection() {
        let text = "a\x1b#{x}#y\x07\x01\n";
        assert_eq!(to_s(&text.into()), text);
        assert_eq!(to_s(&Value::from_iter([text])), r#"["a\e\#{x}#y\a\u0001\n"]"#);
    }
}
