//! Why an expression has no value.

use std::rc::Rc;

use super::Lazy;
use crate::diagnostic::{Diagnostic, DiagnosticKind};
use crate::python::Unprintable;
use crate::value::{Origin, Text};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Debug)]
pub enum Error {
    /// The render stops. The kind of the diagnostic says whether the real tool stops here too.
    Failed(Box<Diagnostic>),
    /// Something undefined was used.
    Undefined(Box<Diagnostic>),
    /// The value cannot be computed here. The expression that meets this is unknown, and the render
    /// goes on.
    Unknown(Text),
    /// The expression needs a value that no key opens. The render goes on, as for `Unknown`.
    Encrypted,
    /// The expression needs a lazy value, which the engine fetches before it tries again.
    Pending(Rc<Lazy>),
}

pub fn fail<T>(message: impl Into<String>) -> Result<T> {
    Err(Error::new(message))
}

impl Error {
    pub fn new(message: impl Into<String>) -> Self {
        Diagnostic::new(message).into()
    }

    /// The render stops for a reason that callers can tell by its kind.
    pub fn of_kind(kind: DiagnosticKind, message: impl Into<String>) -> Self {
        Diagnostic::new(message).with_kind(kind).into()
    }

    /// The render stops at a limit that the real tool does not have.
    pub fn past_limit(message: impl Into<String>) -> Self {
        Self::of_kind(DiagnosticKind::CannotKnow, message)
    }

    pub fn unknown(reason: impl Into<Text>) -> Self {
        Self::Unknown(reason.into())
    }

    /// Gives the error a place, unless it has one.
    pub fn or_at(self, origin: Origin) -> Self {
        match self {
            Self::Failed(cause) => Self::Failed(Box::new(cause.or_at(origin))),
            Self::Undefined(cause) => Self::Undefined(Box::new(cause.or_at(origin))),
            other => other,
        }
    }

    /// The same kind of error without its words, which may quote the secret that it arose from. An
    /// error that has a place comes from another expression, and has been through this already.
    pub(super) fn without_secrets(self) -> Self {
        let reworded = |cause: &Diagnostic, message: &str| {
            Box::new(Diagnostic::new(message).with_kind(cause.kind))
        };
        match self {
            Self::Failed(cause) if cause.origin.is_none() => {
                Self::Failed(reworded(&cause, "this fails on a secret value"))
            }
            Self::Undefined(cause) => {
                Self::Undefined(reworded(&cause, "what is asked of a secret value is undefined"))
            }
            Self::Unknown(_) => {
                Self::unknown("it is made from a secret and from something that is not known here")
            }
            other => other,
        }
    }
}

impl From<Diagnostic> for Error {
    fn from(cause: Diagnostic) -> Self {
        Self::Failed(Box::new(cause))
    }
}

impl From<Unprintable> for Error {
    fn from(Unprintable(reason): Unprintable) -> Self {
        Self::Unknown(reason)
    }
}

impl From<Error> for Diagnostic {
    fn from(error: Error) -> Self {
        match error {
            Error::Failed(cause) | Error::Undefined(cause) => *cause,
            Error::Unknown(reason) => Self::new(reason.as_str()).cannot_know(),
            Error::Encrypted => Self::new("this needs a value that is encrypted").cannot_know(),
            Error::Pending(lazy) => {
                Self::new(format!("{} cannot be used as a whole here", lazy.name)).cannot_know()
            }
        }
    }
}
