//! Values as text, in each of the ways that Puppet and its Ruby functions write them.

use std::fmt::{self, Write};

use super::Val;
use crate::ruby;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    /// As in a string: `[a, 1, ]`.
    Interpolated,
    /// As in a manifest: `['a', 1, undef]`.
    Source,
    /// Ruby's `inspect`: `["a", 1, nil]`.
    Ruby,
}

/// The longest string that a message quotes.
const QUOTED_LETTERS: usize = 60;

impl Val {
    pub fn shown(&self, style: Style) -> String {
        let mut text = String::new();
        self.write(style, &mut text).expect("a string takes any text");
        text
    }

    /// Ruby's `to_s`.
    pub fn ruby_text(&self) -> String {
        self.shown(if matches!(self, Self::Array(_) | Self::Hash(_)) {
            Style::Ruby
        } else {
            Style::Interpolated
        })
    }

    /// For a message: short, and on one line.
    pub fn describe(&self) -> String {
        match self {
            Self::Unknown(unknown) if unknown.is_hidden() => unknown.reason.to_string(),
            Self::Str(text) if text.len() > QUOTED_LETTERS => "a long string".to_owned(),
            Self::Str(_) => format!("the string {}", self.shown(Style::Source)),
            Self::Int(_) => format!("the integer {self}"),
            Self::Float(_) => format!("the float {self}"),
            Self::Array(_) => "an array".to_owned(),
            Self::Hash(_) => "a hash".to_owned(),
            Self::Sensitive(_) => "a sensitive value".to_owned(),
            _ => self.shown(Style::Source),
        }
    }

    fn write(&self, style: Style, out: &mut dyn Write) -> fmt::Result {
        match (self, style) {
            (Self::Undef, Style::Interpolated) => Ok(()),
            (Self::Undef, Style::Source) => out.write_str("undef"),
            (Self::Undef, Style::Ruby) => out.write_str("nil"),
            (Self::Default, _) => out.write_str("default"),
            (Self::Bool(flag), _) => write!(out, "{flag}"),
            (Self::Int(number), _) => write!(out, "{number}"),
            (Self::Float(number), _) => out.write_str(&float_text(*number)),
            (Self::Str(text), Style::Interpolated) => out.write_str(text),
            (Self::Str(text), Style::Source) if !text.contains(char::is_control) => {
                write!(out, "'{}'", text.replace("\\'", "\\\\'").replace('\'', "\\'"))
            }
            (Self::Str(text), _) => {
                let quoted = serde_json::Value::from(text.as_str()).to_string();
                out.write_str(&if style == Style::Source {
                    quoted.replace('$', "\\$")
                } else {
                    quoted
                })
            }
            (Self::Regex(pattern), _) => write!(out, "{pattern}"),
            (Self::Type(of_type), _) => match of_type.resolved() {
                target if target != &**of_type => write!(out, "{of_type} = {target}"),
                _ => write!(out, "{of_type}"),
            },
            (Self::Sensitive(_), Style::Interpolated) => out.write_str(ruby::SENSITIVE_TEXT),
            (Self::Sensitive(_), _) => out.write_str(ruby::SENSITIVE_INSPECTED),
            (Self::Unknown(unknown), _) => match unknown.secret() {
                Some(secret) => out.write_str(&secret.outline),
                None => write!(out, "<unknown: {}>", unknown.reason),
            },
            (Self::Collector(_), _) => out.write_str("a collector"),
            (Self::Array(items), _) => {
                let items: Vec<_> = items.iter().map(|item| item.shown(style)).collect();
                write!(out, "[{}]", items.join(", "))
            }
            (Self::Hash(entries), _) => {
                let arrow = if style == Style::Ruby { "=>" } else { " => " };
                let entry = |(key, value): (&Val, &Val)| {
                    format!("{}{arrow}{}", key.shown(style), value.shown(style))
                };
                write!(out, "{{{}}}", entries.iter().map(entry).collect::<Vec<_>>().join(", "))
            }
        }
    }
}

/// As in a string.
impl fmt::Display for Val {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(Style::Interpolated, out)
    }
}

/// A float as `ruby::float_to_s` writes it, except that a whole number of 16 digits is written
/// out. Ruby gives that an exponent.
fn float_text(number: f64) -> String {
    let has_16_digits = (1e15..1e16).contains(&number.abs());
    if has_16_digits { format!("{number:?}") } else { ruby::float_to_s(number) }
}
