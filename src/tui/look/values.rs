//! Values on one line. Strings are quoted, so that `"80"` differs from `80`.

use super::{Line, Role};
use crate::diagnostic::Diagnostic;
use crate::insight::explain::Outcome;
use crate::value::{Kind, Origin, Secrets, Value, float_text};

/// The value, abridged to `width`. The work depends on the width and not on the value's size.
pub fn value(value: &Value, secrets: Secrets, width: usize) -> Line {
    let line = match &value.kind {
        Kind::Null => Line::of("null", Role::Constant),
        Kind::Bool(flag) => Line::of(flag.to_string(), Role::Constant),
        Kind::Int(number) => Line::of(number.to_string(), Role::Number),
        Kind::Float(number) => Line::of(float_text(*number), Role::Number),
        Kind::BigInt(text) | Kind::Time(text) => Line::of(head(text, width), Role::Number),
        Kind::Str(text) => Line::of(
            format!("\"{}\"", head(text, width).replace('\\', r"\\").replace('"', "\\\"")),
            Role::String,
        ),
        Kind::Unknown(reason) => {
            Line::of(format!("<unknown: {}>", head(reason, width)), Role::Unknown)
        }
        Kind::Encrypted(_) => Line::of("<encrypted>", Role::Masked),
        Kind::Secret(inner) if secrets == Secrets::Revealed => self::value(inner, secrets, width),
        Kind::Secret(_) => Line::of("<secret>", Role::Masked),
        Kind::List(items) => {
            collection(["[", "]"], items.iter().map(|item| (Line::default(), item)), secrets, width)
        }
        Kind::Map(map) => {
            let entries = map.iter().map(|(key, value)| {
                (Line::of(key.text(), Role::Key).and(": ", Role::Muted), value)
            });
            collection(["{", "}"], entries, secrets, width)
        }
    };
    line.cut(width)
}

/// Like `value`, for one that may be undefined.
pub fn optional(value: Option<&Value>, secrets: Secrets, width: usize) -> Line {
    value.map_or_else(
        || Line::muted("undefined").cut(width),
        |value| self::value(value, secrets, width),
    )
}

/// The value as a definition with this outcome gives it.
pub fn definition(outcome: Outcome, value: &Value, secrets: Secrets, width: usize) -> Line {
    let line = self::value(value, secrets, width);
    if outcome == Outcome::Overridden { line.in_role(Role::Overridden) } else { line }
}

pub fn mark(outcome: Outcome) -> Line {
    let mark = match outcome {
        Outcome::Wins => "✓",
        Outcome::Merged => "+",
        Outcome::Overridden => "✗",
    };
    Line::of(mark, role_of(outcome))
}

pub fn role_of(outcome: Outcome) -> Role {
    match outcome {
        Outcome::Wins => Role::Winner,
        Outcome::Merged => Role::Merged,
        Outcome::Overridden => Role::Muted,
    }
}

pub fn origin(origin: Origin) -> Line {
    Line::of(origin.to_string(), Role::Source)
}

/// The first place, and how many more there are.
pub fn origins(origins: &[Origin]) -> Line {
    match origins {
        [] => Line::default(),
        [only] => origin(*only),
        [first, others @ ..] => origin(*first).and(format!(" +{}", others.len()), Role::Muted),
    }
}

/// The place, the cause and the next step.
pub fn diagnostic(diagnostic: &Diagnostic) -> Line {
    let place = diagnostic.place().map(|place| Line::of(place, Role::Source).and(": ", Role::Text));
    let help = diagnostic
        .help
        .as_ref()
        .map(|help| format!(" ({})", help.lines().next().unwrap_or_default()));
    place
        .unwrap_or_default()
        .and(&diagnostic.message, Role::Text)
        .and(help.unwrap_or_default(), Role::Muted)
}

/// As many whole parts as fit, then how many are left: `["gzip", "ssl", …+2]`.
fn collection<'a>(
    [open, close]: [&str; 2],
    parts: impl ExactSizeIterator<Item = (Line, &'a Value)>,
    secrets: Secrets,
    width: usize,
) -> Line {
    const NARROWEST_PART: usize = 5;
    let count = parts.len();
    let mut line = Line::muted(open);
    let mut used = open.len() + close.len();
    for (index, (label, part)) in parts.enumerate() {
        let left = count - index - 1;
        let reserved = if left == 0 { 0 } else { format!(", …+{left}").chars().count() };
        let room = width.saturating_sub(used + label.width() + reserved);
        // The first part may be abridged, since a bare count says little; the others may not.
        let asked = if index == 0 && room >= NARROWEST_PART { room } else { room + NARROWEST_PART };
        // Each level of nesting is asked for less room, so a deep value is not walked to its end.
        let part =
            (room > 0 && asked < width + NARROWEST_PART).then(|| value(part, secrets, asked));
        let Some(part) = part.filter(|part| part.width() <= room) else {
            return line.and(format!("…+{}{close}", left + 1), Role::Muted);
        };
        used += label.width() + part.width() + 2;
        line = line.then(label).then(part).and(if left == 0 { "" } else { ", " }, Role::Muted);
    }
    line.and(close, Role::Muted)
}

/// Enough of the text to overfill `width`, even with letters that take no room.
fn head(text: &str, width: usize) -> &str {
    text.char_indices().nth(width * 4 + 4).map_or(text, |(end, _)| &text[..end])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::Source;

    fn shown(json: &str, width: usize) -> String {
        let parsed =
            crate::format::json::parse(json, Source::BUILT_IN, crate::format::json::Flavor::Python)
                .unwrap();
        value(&parsed, Secrets::Masked, width).to_string()
    }

    #[test]
    fn collections_keep_whole_parts_and_count_the_rest() {
        let modules = r#"["gzip", "ssl", "realip", "http2"]"#;
        assert_eq!(shown(modules, 40), modules);
        assert_eq!(shown(modules, 24), r#"["gzip", "ssl", …+2]"#);
        assert_eq!(shown(modules, 6), "[…+4]");
        assert_eq!(shown(r#"{"a": [1], "b": "80"}"#, 30), r#"{a: [1], b: "80"}"#);
    }
}
