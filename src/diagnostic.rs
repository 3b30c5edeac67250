//! The one type for what went wrong, or is missing, and where. Whether it stops an answer, leaves
//! a gap in it or is a mere warning is up to whoever meets it.

use std::fmt;

use crate::value::{Origin, Source};

pub type Result<T> = std::result::Result<T, Diagnostic>;

/// Its texts never hold a secret.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Diagnostic {
    pub message: String,
    pub origin: Option<Origin>,
    /// Counts from 1.
    pub column: Option<u32>,
    /// The next step: the nearest name, the missing option.
    pub help: Option<String>,
    /// The source that is absent, locked or not allowed, where that is the trouble. A project can
    /// declare such sources as expected.
    pub unavailable: Option<Source>,
}

impl Diagnostic {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), origin: None, column: None, help: None, unavailable: None }
    }

    pub fn at(origin: Origin, message: impl Into<String>) -> Self {
        Self { origin: Some(origin), ..Self::new(message) }
    }

    pub fn with_column(self, column: u32) -> Self {
        Self { column: Some(column), ..self }
    }

    pub fn with_help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// Adds "did you mean", if one of `names` is near `wrong`.
    pub fn suggesting<'a>(self, wrong: &str, names: impl IntoIterator<Item = &'a str>) -> Self {
        match crate::suggest::nearest(wrong, names) {
            Some(name) => self.with_help(format!("did you mean {name}?")),
            None => self,
        }
    }

    pub fn lacking(self, source: Source) -> Self {
        Self { unavailable: Some(source), ..self }
    }

    /// Gives it a place, unless it has one.
    pub fn or_at(self, origin: Origin) -> Self {
        Self { origin: self.origin.or(Some(origin)), ..self }
    }

    /// `file:line:column`, as far as it is known.
    pub fn place(&self) -> Option<String> {
        let origin = self.origin?;
        Some(match self.column {
            Some(column) if origin.line > 0 && origin.source.has_lines() => format!("{origin}:{column}"),
            _ => origin.to_string(),
        })
    }
}

/// The place and the cause, without the help.
impl fmt::Display for Diagnostic {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.place() {
            Some(place) => write!(out, "{place}: {}", self.message),
            None => out.write_str(&self.message),
        }
    }
}

impl std::error::Error for Diagnostic {}
