//! The ways in which the evaluation of an expression ends early.

use super::Object;
use crate::diagnostic::Diagnostic;
use crate::value::{Origin, Text};

pub type Flow<T> = Result<T, Stop>;

pub enum Stop {
    /// Ruby raises an exception.
    Raise(Box<Exception>),
    /// The host refuses to go on, which no `rescue` changes.
    Fatal(Box<Diagnostic>),
    /// An operand is this opaque value, so the result is unknown too.
    Unknown(Object),
    /// The expression needs this part of Ruby, which is not provided.
    Lacking(String),
    /// The template passes this limit, so the rest of it is unknown.
    Limit(String),
    Jump(Jump, Object),
    /// Code that could not be run might have jumped, for the reason that this value has.
    MaybeJump(Jump, Object),
}

/// A way to leave code, ordered by how far it leads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Jump {
    Next,
    Break,
    Return,
}

pub struct Exception {
    pub class: Text,
    pub message: String,
    pub at: Option<Origin>,
}

impl Stop {
    pub fn raised(class: &str, message: impl Into<String>) -> Self {
        Self::Raise(Box::new(Exception { class: class.into(), message: message.into(), at: None }))
    }
}

impl From<Diagnostic> for Stop {
    /// Only regular expressions fail so, and Ruby's engine may well take what ours does not.
    fn from(error: Diagnostic) -> Self {
        Self::Lacking(format!("another engine, since {}", error.message))
    }
}

pub fn raise<T>(class: &str, message: impl Into<String>) -> Flow<T> {
    Err(Stop::raised(class, message))
}

pub fn lacking<T>(what: impl Into<String>) -> Flow<T> {
    Err(Stop::Lacking(what.into()))
}
