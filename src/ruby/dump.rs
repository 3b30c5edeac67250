//! Data as Ruby writes it with its libraries `json` and `yaml`.

use super::float_to_s;
use crate::format::yaml::emit::{self, Layout, Piece};
use crate::format::yaml::psych::{self, Plain};
use crate::value::{Kind, Origin, Value};

/// `to_json`. It is `None` for what is no plain data.
pub fn to_json(value: &Value) -> Option<String> {
    let mut out = String::new();
    write_json(&mut out, value, None).map(|()| out)
}

/// `JSON.pretty_generate`. It is `None` for what is no plain data.
pub fn to_pretty_json(value: &Value) -> Option<String> {
    let mut out = String::new();
    write_json(&mut out, value, Some(0)).map(|()| out)
}

/// Ruby refuses JSON that is nested deeper than this.
const MAX_JSON_DEPTH: usize = 100;

fn quote(out: &mut String, text: &str) {
    out.push_str(&serde_json::Value::from(text).to_string());
}

/// `depth` is `None` where all stands on one line.
fn write_json(out: &mut String, value: &Value, depth: Option<usize>) -> Option<()> {
    let (brackets, members): (_, Vec<_>) = match &value.kind {
        Kind::List(items) => (['[', ']'], items.iter().map(|item| (None, item)).collect()),
        Kind::Map(map) => (['{', '}'], map.iter().map(|(key, it)| (Some(key), it)).collect()),
        Kind::Str(text) => {
            quote(out, text);
            return Some(());
        }
        Kind::Null => {
            out.push_str("null");
            return Some(());
        }
        Kind::Float(number) if !number.is_finite() => return None,
        Kind::Bool(_) | Kind::Int(_) | Kind::Float(_) => {
            super::write_to_s(out, value);
            return Some(());
        }
        _ => return None,
    };
    // How an empty collection is laid out differs between versions of the library.
    if depth.is_some_and(|depth| depth >= MAX_JSON_DEPTH || members.is_empty()) {
        return None;
    }
    let inner = depth.map(|depth| depth + 1);
    let new_line = |depth: Option<usize>| depth.map(|it| format!("\n{}", "  ".repeat(it)));
    out.push(brackets[0]);
    for (index, (key, member)) in members.iter().enumerate() {
        out.extend((index > 0).then_some(','));
        out.extend(new_line(inner));
        if let Some(key) = key {
            quote(out, &super::to_s(&key.to_value(Origin::BUILT_IN)));
            out.push_str(if depth.is_some() { ": " } else { ":" });
        }
        write_json(out, member, inner)?;
    }
    out.extend(new_line(depth));
    out.push(brackets[1]);
    Some(())
}

/// `to_yaml` of an array or a hash in which no collection stands twice.
pub fn to_yaml(value: &Value) -> Option<String> {
    let mut pieces = Vec::new();
    matches!(value.kind, Kind::List(_) | Kind::Map(_)).then_some(())?;
    add_pieces(&mut pieces, value)?;
    let layout = Layout {
        indent: 2,
        width: 80,
        allow_unicode: true,
        explicit_start: true,
        explicit_end: false,
    };
    emit::document(&pieces, &layout)
}

fn add_pieces(pieces: &mut Vec<Piece>, value: &Value) -> Option<()> {
    let (text, style) = match &value.kind {
        Kind::List(_) | Kind::Map(_) => {
            let is_map = value.as_map().is_some();
            pieces.push(Piece::Start { is_map, is_flow: false });
            for item in value.as_list().unwrap_or_default() {
                add_pieces(pieces, item)?;
            }
            for (key, entry) in value.as_map().into_iter().flat_map(|map| map.iter()) {
                add_pieces(pieces, &key.to_value(entry.origin))?;
                add_pieces(pieces, entry)?;
            }
            pieces.push(Piece::End { is_map });
            return Some(());
        }
        Kind::Str(text) if text != "<<" && !text.contains('\0') => {
            (text.to_string(), style_of(text))
        }
        Kind::Float(number) if number.is_finite() => (float_to_s(*number), None),
        Kind::Null | Kind::Bool(_) | Kind::Int(_) => (super::to_s(value), None),
        _ => return None,
    };
    pieces.push(Piece::Scalar { text, tag: "str", may_be_plain: true, style });
    Some(())
}

/// The quotes that Psych asks for. Where it asks for none, libyaml may still need some.
fn style_of(text: &str) -> Option<char> {
    let has_inner_break =
        text.match_indices('\n').any(|(at, _)| !matches!(&text[at..], "\n" | "\n\n"));
    let starts_with_sign = text
        .strip_prefix(|letter: char| !letter.is_alphanumeric() && letter != '_')
        .is_some_and(|rest| !rest.contains('"'));
    let is_bad_octal = text.strip_prefix('0').is_some_and(|rest| {
        rest.trim_start_matches(|it: char| it.is_digit(8)).starts_with(['8', '9'])
    });
    if has_inner_break {
        Some('|')
    } else if text == "y" || text == "n" || starts_with_sign {
        Some('"')
    } else {
        (is_bad_octal || !matches!(psych::plain(text), Plain::Text)).then_some('\'')
    }
}
