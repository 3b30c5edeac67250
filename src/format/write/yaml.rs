//! YAML output that Ansible, Puppet and Salt all read back as the same data.

use super::json::{self, Layout};
use super::shown;
use crate::value::{Key, Kind, Secrets, Value, float_text};

/// YAML takes no longer key without a `?` before it.
const MAX_SIMPLE_KEY: usize = 1000;

pub fn to_string(value: &Value, secrets: Secrets) -> String {
    let mut out = String::new();
    block(&mut out, value, secrets, 0);
    out
}

/// Appends `key: value` as whole lines, indented by `depth` steps.
pub fn write_entry(out: &mut String, key: &Key, value: &Value, secrets: Secrets, depth: usize) {
    indent(out, depth);
    entry(out, key, value, secrets, depth);
}

/// Appends a value as whole lines. The caller has indented the first of them.
fn block(out: &mut String, value: &Value, secrets: Secrets, depth: usize) {
    match shown(value, secrets) {
        Err(withheld) => block(out, &withheld.marker(), secrets, depth),
        Ok(Kind::Map(map)) if !map.is_empty() => {
            for (index, (key, value)) in map.iter().enumerate() {
                if index > 0 {
                    indent(out, depth);
                }
                entry(out, key, value, secrets, depth);
            }
        }
        Ok(Kind::List(items)) if !items.is_empty() => {
            for (index, item) in items.iter().enumerate() {
                if index > 0 {
                    indent(out, depth);
                }
                out.push_str("- ");
                block(out, item, secrets, depth + 1);
            }
        }
        Ok(kind) => {
            scalar(out, kind);
            out.push('\n');
        }
    }
}

fn entry(out: &mut String, key: &Key, value: &Value, secrets: Secrets, depth: usize) {
    let start = out.len();
    scalar(out, &key.to_value(value.origin).kind);
    if out.len() - start > MAX_SIMPLE_KEY {
        out.insert_str(start, "? ");
        out.push('\n');
        indent(out, depth);
    }
    // A withheld value is written as a dictionary, and so needs lines of its own too.
    if shown(value, secrets).is_err() || value.exposed().children().next().is_some() {
        out.push_str(":\n");
        indent(out, depth + 1);
    } else {
        out.push_str(": ");
    }
    block(out, value, secrets, depth + 1);
}

fn scalar(out: &mut String, kind: &Kind) {
    match kind {
        Kind::Str(text) if needs_no_quotes(text) => out.push_str(text),
        Kind::Float(number) => out.push_str(&match float_text(*number) {
            text if !number.is_finite() => text.replace("Infinity", ".inf").replace("NaN", ".nan"),
            // YAML 1.1 wants a dot in every float.
            text if !text.contains('.') => text.replace('e', ".0e"),
            text => text,
        }),
        other => json::write(out, &other.clone().into(), Secrets::Masked, Layout::Compact),
    }
}

fn needs_no_quotes(text: &str) -> bool {
    const WORDS: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];
    text.starts_with(|first: char| first.is_ascii_alphabetic() || first == '/' || first == '_')
        && text.chars().all(|letter| letter.is_ascii_alphanumeric() || "_./@:- ".contains(letter))
        && !text.ends_with([' ', ':'])
        && !text.contains(": ")
        && !WORDS.iter().any(|word| word.eq_ignore_ascii_case(text))
}

fn indent(out: &mut String, depth: usize) {
    out.extend(std::iter::repeat_n("  ", depth));
}
