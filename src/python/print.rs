//! Python's `str` and `repr`.

use std::borrow::Cow;

use super::Scalar;
use super::strings::is_printable;
use crate::diagnostic::Diagnostic;
use crate::value::{Kind, Text, Value, float_text};

/// Where printed text goes.
pub trait Writer {
    fn push_text(&mut self, text: &str);
}

impl Writer for String {
    fn push_text(&mut self, text: &str) {
        self.push_str(text);
    }
}

/// Why whowins cannot tell what Python would print.
pub struct Unprintable(pub Text);

impl Unprintable {
    /// For a value of a type whose printed form whowins does not imitate.
    pub fn of_type(type_name: &str) -> Self {
        Self(format!("a {type_name} is printed as Python's own text").into())
    }
}

/// Python's `str`, or the empty text where that is not known. It shows what is inside a secret.
pub fn text(value: &Value) -> Cow<'_, str> {
    try_text(value).unwrap_or_default()
}

/// Like [`text`], but it fails where the text is not known.
pub fn try_text(value: &Value) -> Result<Cow<'_, str>, Diagnostic> {
    let mut out = String::new();
    let written = match Scalar::of(&value.exposed().kind) {
        Some(Scalar::Str(text)) => return Ok(text.into()),
        Some(scalar) => scalar.write_str(&mut out),
        None => write_repr(&mut out, value),
    };
    match written {
        Ok(()) => Ok(out.into()),
        Err(Unprintable(why)) => Err(Diagnostic::at(value.origin, why.as_str()).cannot_know()),
    }
}

fn write_repr(out: &mut String, value: &Value) -> Result<(), Unprintable> {
    match &value.kind {
        Kind::Secret(inner) => write_repr(out, inner),
        Kind::List(items) => write_items(out, "[", items.iter(), "]", write_repr),
        Kind::Map(map) => {
            let entries = map.iter().map(|(key, inner)| (key.to_value(value.origin), inner));
            write_dict(out, entries, |out, key| write_repr(out, &key), write_repr)
        }
        Kind::BigInt(digits) => {
            out.push_str(digits);
            Ok(())
        }
        Kind::Unknown(reason) => Err(Unprintable(reason.clone())),
        other => match Scalar::of(other) {
            Some(scalar) => scalar.write_repr(out),
            None => Err(Unprintable("this needs a value that is encrypted".into())),
        },
    }
}

/// Writes a list, a tuple or the like: its items between `open` and `close`, with commas.
pub fn write_items<W: Writer, T, E>(
    out: &mut W,
    open: &str,
    items: impl IntoIterator<Item = T>,
    close: &str,
    mut write_item: impl FnMut(&mut W, T) -> Result<(), E>,
) -> Result<(), E> {
    out.push_text(open);
    for (index, item) in items.into_iter().enumerate() {
        if index > 0 {
            out.push_text(", ");
        }
        write_item(out, item)?;
    }
    out.push_text(close);
    Ok(())
}

/// Writes a dictionary: `{key: value, key: value}`.
pub fn write_dict<W: Writer, K, V, E>(
    out: &mut W,
    entries: impl IntoIterator<Item = (K, V)>,
    write_key: impl Fn(&mut W, K) -> Result<(), E>,
    write_value: impl Fn(&mut W, V) -> Result<(), E>,
) -> Result<(), E> {
    write_items(out, "{", entries, "}", |out, (key, value)| {
        write_key(out, key)?;
        out.push_text(": ");
        write_value(out, value)
    })
}

impl Scalar<'_> {
    /// Writes Python's `str`, which differs from `repr` only for strings, dates and times.
    pub fn write_str(self, out: &mut impl Writer) -> Result<(), Unprintable> {
        match self {
            Self::Str(text) => out.push_text(text),
            Self::Time(text) => out.push_text(&text.replace('T', " ")),
            other => other.write_repr(out)?,
        }
        Ok(())
    }

    /// Writes Python's `repr`, which is how a value is printed inside a collection.
    pub fn write_repr(self, out: &mut impl Writer) -> Result<(), Unprintable> {
        match self {
            Self::None => out.push_text("None"),
            Self::Bool(flag) => out.push_text(if flag { "True" } else { "False" }),
            Self::Int(number) => out.push_text(itoa::Buffer::new().format(number)),
            Self::Float(number) if number.is_finite() => out.push_text(&float_text(number)),
            // These are `inf`, `-inf` and `nan`, which Python's JSON spells otherwise.
            Self::Float(number) => out.push_text(&number.to_string().to_lowercase()),
            Self::Str(text) => out.push_text(&quoted(text)),
            Self::Time(text) if text.contains('T') => return Err(Unprintable::of_type("datetime")),
            Self::Time(date) => {
                let fields: Vec<&str> =
                    date.split('-').map(|field| field.trim_start_matches('0')).collect();
                out.push_text(&format!("datetime.date({})", fields.join(", ")));
            }
        }
        Ok(())
    }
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
