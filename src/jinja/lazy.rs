//! Values of the host's that are fetched only when a template looks at them.
//!
//! Only the interpreter can reach the host. Other code that meets a lazy value fails with
//! [`Error::Pending`], and is run again once the value is fetched.

use std::cell::OnceCell;
use std::fmt;
use std::rc::Rc;

use super::{Error, Host, Object, Result, budget};
use crate::diagnostic::Diagnostic;
use crate::value::{Key, Text};

/// How many lazy values are fetched one at a time for a piece of work. After that all in its
/// operands are, so that a list of lazy items does not make the work quadratic.
const SINGLE_FETCHES: usize = 2;

/// The inside of an [`Object::Lazy`].
pub struct Lazy {
    /// What messages call the value.
    pub name: Text,
    /// The host's own number for the value.
    pub id: usize,
    pub(super) is_dictionary: bool,
    pub(super) contents: OnceCell<Result<Object>>,
}

impl Lazy {
    fn new(name: Text, id: usize) -> Self {
        Self { name, id, is_dictionary: false, contents: OnceCell::new() }
    }
}

impl fmt::Debug for Lazy {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.name)
    }
}

impl Object {
    pub fn lazy(name: impl Into<Text>, id: usize) -> Self {
        Self::Lazy(Rc::new(Lazy::new(name.into(), id)))
    }

    /// Unlike any other lazy value, a dictionary is known to be defined without being fetched.
    pub fn lazy_dictionary(name: impl Into<Text>, id: usize) -> Self {
        Self::Lazy(Rc::new(Lazy { is_dictionary: true, ..Lazy::new(name.into(), id) }))
    }

    /// A value that fails as soon as it is used, and not before. Its `id` is `usize::MAX`.
    pub fn failed(error: Error) -> Self {
        let contents = Err(error).into();
        Self::Lazy(Rc::new(Lazy { contents, ..Lazy::new(Text::new(), usize::MAX) }))
    }
}

fn fetch(host: &mut dyn Host, lazy: &Rc<Lazy>) {
    // The host may come back to this value, so it must not be asked inside `get_or_init`.
    if lazy.contents.get().is_none() {
        let contents = host.contents(lazy);
        lazy.contents.get_or_init(|| contents);
    }
}

/// Fetches the object itself, but not its members.
pub fn fetch_if_lazy(host: &mut dyn Host, object: &Object) {
    while let Err(Error::Pending(lazy)) = object.peek() {
        fetch(host, &lazy);
    }
}

/// Fetches all that is lazy in an object. What cannot be fetched fails when it is looked at.
pub fn settle(host: &mut dyn Host, object: &Object) -> Result<()> {
    fetch_if_lazy(host, object);
    let members = object.peek().map(|(opened, _)| opened.changeable_members()).unwrap_or_default();
    if members.is_empty() {
        return Ok(());
    }
    budget::nested(|| {
        for member in &members {
            settle(host, member)?;
        }
        Ok(())
    })
}

/// Runs `work` on `operands`, and runs it again whenever it stops at a value that is not fetched.
pub fn fetching_as_needed<'a, T>(
    host: &mut dyn Host,
    operands: impl IntoIterator<Item = &'a Object>,
    mut work: impl FnMut(&mut dyn Host) -> Result<T>,
) -> Result<T> {
    for _ in 0..SINGLE_FETCHES {
        match work(host) {
            Err(Error::Pending(lazy)) => fetch(host, &lazy),
            done => return done,
        }
    }
    match work(host) {
        Err(Error::Pending(_)) => {}
        done => return done,
    }
    for operand in operands {
        settle(host, operand)?;
    }
    work(host).map_err(|error| match error {
        Error::Pending(_) => Error::unknown(Diagnostic::from(error).message),
        other => other,
    })
}

/// One entry of a lazy dictionary, if the host can give it without fetching the rest.
pub fn lazy_entry(host: &mut dyn Host, object: &Object, key: &Object) -> Result<Option<Object>> {
    let Object::Lazy(lazy) = object else { return Ok(None) };
    match key.key() {
        Ok(Key::Str(name)) => host.entry(lazy, &name).transpose(),
        _ => Ok(None),
    }
}
