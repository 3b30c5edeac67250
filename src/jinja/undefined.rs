//! Undefined values, and how strict the render that runs on this thread is about them.

use std::cell::Cell;
use std::rc::Rc;

use super::{Error, Object};
use crate::diagnostic::{Diagnostic, DiagnosticKind};

thread_local! {
    static CURRENT: Cell<Undefined> = const { Cell::new(Undefined::Strict) };
}

/// What using something undefined does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Undefined {
    /// It fails.
    #[default]
    Strict,
    /// It fails, but an attribute or item of it is merely undefined too.
    Chainable,
    /// It prints as nothing, is false and is empty, as in plain Jinja.
    Lenient,
}

impl Undefined {
    /// The choice of the host whose template is running.
    pub(super) fn current() -> Self {
        CURRENT.get()
    }

    /// Returns the choice that was current before.
    pub(super) fn make_current(self) -> Self {
        CURRENT.replace(self)
    }
}

/// The inside of an [`Object::Undefined`].
pub struct Missing {
    /// The error for using the value.
    cause: Diagnostic,
    /// The value prints as nothing, is false and is empty.
    pub(super) is_lenient: bool,
}

impl Missing {
    pub fn error(&self) -> Error {
        Error::Undefined(Box::new(self.cause.clone()))
    }
}

impl Object {
    /// `message` says what is missing: "port is undefined".
    pub fn undefined(message: impl Into<String>) -> Self {
        Self::undefined_by(Diagnostic::new(message).with_kind(DiagnosticKind::Undefined))
    }

    /// The value of a variable that is not set.
    pub fn undefined_variable(name: &str) -> Self {
        Self::undefined_by(Diagnostic::new(format!("{name} is undefined")).for_want_of(name))
    }

    pub fn undefined_by(cause: Diagnostic) -> Self {
        Self::Undefined(Rc::new(Missing {
            cause,
            is_lenient: Undefined::current() == Undefined::Lenient,
        }))
    }

    /// What `a if false` gives, however strict the host is.
    pub(super) fn nothing() -> Self {
        let cause = Diagnostic::new("an inline if is false and has no else")
            .with_kind(DiagnosticKind::Undefined);
        Self::Undefined(Rc::new(Missing { cause, is_lenient: true }))
    }
}
