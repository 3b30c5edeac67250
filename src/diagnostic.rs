//! The one type for what went wrong, or is missing, and where. Whether it stops an answer, leaves
//! a gap in it or is a mere warning is up to whoever meets it.

use std::fmt;

use crate::value::{Origin, Source, Text};

pub type Result<T> = std::result::Result<T, Diagnostic>;

/// An error, a gap or a warning. Its message and help must never hold a secret.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Diagnostic {
    pub kind: DiagnosticKind,
    pub message: String,
    pub origin: Option<Origin>,
    /// Counts from 1.
    pub column: Option<u32>,
    /// The next step: the nearest name, the missing option.
    pub help: Option<String>,
    /// The name or key that is undefined, where that is the trouble.
    pub missing: Option<Text>,
}

/// What sort of trouble a diagnostic tells of. Code decides on this, and never on the message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DiagnosticKind {
    /// The real tool fails here too, or the user's own input is wrong.
    Fails,
    /// The real tool fails because a mapping has a key twice.
    RepeatedKey,
    /// The real tool fails because a template cannot be parsed, whichever node it is for.
    BadSyntax,
    /// The real tool fails because a template uses something that is undefined.
    Undefined,
    /// The real tool fails because a template imports, includes or extends one that was not found.
    MissingTemplate,
    /// The real tool fails because a template names a filter or a test that it does not have.
    MissingFilter,
    /// The real tool fails because a merge meets a value of a type that it does not take.
    MergeMismatch,
    /// The text ends where more must follow. The help says what.
    Unfinished,
    /// The real tool may well succeed, but whowins cannot compute what it gets.
    CannotKnow,
    /// Reading this source takes the user's consent.
    NotAllowed(Source),
    /// This source is not in the checkout, or is locked.
    Absent(Source),
}

impl Diagnostic {
    pub fn new(message: impl Into<String>) -> Self {
        Self {
            kind: DiagnosticKind::Fails,
            message: message.into(),
            origin: None,
            column: None,
            help: None,
            missing: None,
        }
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

    pub fn with_kind(self, kind: DiagnosticKind) -> Self {
        Self { kind, ..self }
    }

    /// Says that the trouble is a name or a key that is undefined.
    pub fn for_want_of(self, name: impl Into<Text>) -> Self {
        Self { kind: DiagnosticKind::Undefined, missing: Some(name.into()), ..self }
    }

    /// Marks the trouble as a limit of whowins, and no fault of the project.
    pub fn cannot_know(self) -> Self {
        self.with_kind(DiagnosticKind::CannotKnow)
    }

    /// Says that the trouble is a source that is absent or locked.
    pub fn lacking(self, source: Source) -> Self {
        self.with_kind(DiagnosticKind::Absent(source))
    }

    /// Whether the real tool fails here too.
    pub fn is_failure(&self) -> bool {
        !matches!(
            self.kind,
            DiagnosticKind::CannotKnow | DiagnosticKind::NotAllowed(_) | DiagnosticKind::Absent(_)
        )
    }

    /// The source that is absent, locked or not allowed, where that is the trouble. A project can
    /// declare such sources as expected.
    pub fn unavailable(&self) -> Option<Source> {
        match self.kind {
            DiagnosticKind::NotAllowed(source) | DiagnosticKind::Absent(source) => Some(source),
            _ => None,
        }
    }

    /// Puts the diagnostic at `origin`, unless it has a place already.
    pub fn or_at(self, origin: Origin) -> Self {
        Self { origin: self.origin.or(Some(origin)), ..self }
    }

    /// `file:line:column`, as far as it is known.
    pub fn place(&self) -> Option<String> {
        let origin = self.origin?;
        Some(match self.column {
            Some(column) if origin.line > 0 && origin.source.has_lines() => {
                format!("{origin}:{column}")
            }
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
