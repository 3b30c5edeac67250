//! Whether the expression that is being evaluated on this thread has looked at a secret.
//!
//! [`Object::open`] raises a flag here, and [`derive`] makes the result a secret if it finds the
//! flag raised. So a filter keeps secrets without knowing of them.

use std::cell::Cell;

use super::{Error, Object, Result};

thread_local! {
    static SAW_SECRET: Cell<bool> = const { Cell::new(false) };
}

pub fn note_secret() {
    SAW_SECRET.set(true);
}

/// Whether the expression that is being evaluated has looked at a secret.
pub fn has_seen_secret() -> bool {
    SAW_SECRET.get()
}

/// Runs `work` with a flag of its own, and returns its result and whether it looked at a secret.
pub fn apart<T>(work: impl FnOnce() -> T) -> (T, bool) {
    let outer = SAW_SECRET.replace(false);
    let result = work();
    (result, SAW_SECRET.replace(outer))
}

/// Like [`apart`], but an error that may quote the secret loses its words.
pub fn watch<T>(work: impl FnOnce() -> Result<T>) -> (Result<T>, bool) {
    match apart(work) {
        (Err(error), true) => (Err(error.without_secrets()), true),
        other => other,
    }
}

/// Computes a value from others. It is a secret if `work` looked at one, and it is unknown or
/// encrypted if `work` needed such a value.
pub fn derive(work: impl FnOnce() -> Result<Object>) -> Result<Object> {
    let (result, saw_secret) = watch(work);
    let result = match result {
        // The expression around this one may have handed on a secret that it has opened.
        Err(error @ Error::Unknown(_)) if has_seen_secret() => Err(error.without_secrets()),
        other => other,
    };
    match result {
        Ok(object) if saw_secret => Ok(object.into_secret()),
        Err(Error::Unknown(reason)) => Ok(Object::Unknown(reason)),
        Err(Error::Encrypted) => Ok(Object::Encrypted),
        other => other,
    }
}
