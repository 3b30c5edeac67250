//! Jinja2 as it behaves on Python, for Ansible and Salt.
//!
//! minijinja splits the text into tokens and lays out numbers. The tree is built and run here,
//! because every operator has to follow Python and has to carry unknown and secret values along.
//!
//! A filter or function never deals with those itself. It looks at its arguments through
//! [`Object::open`] and the accessors built on it, and passes errors up with `?`: an unknown then
//! makes the result unknown, and a secret makes it a secret.

mod access;
mod ambient;
mod args;
mod collections;
pub mod common;
mod error;
mod filters;
mod object;
mod omissions;
mod operators;
mod output;
mod reread;
mod run;
pub mod stdlib;
mod syntax;
mod taint;

use std::sync::{Arc, OnceLock};

pub use access::{attribute, item, settle};
pub use ambient::{Cost, count_bytes, derive, has_seen_secret, nested, reserve, step, steps};
pub use args::{Args, Param};
pub use collections::{Dict, List};
pub use error::{Error, Result, fail};
pub use filters::{apply_filter, apply_test, jinja_filter, jinja_test};
pub use object::{Lazy, Object};
pub use omissions::Omission;
pub use operators::{compare, contains, equal, sorted};
pub use output::Output;
pub use syntax::{Outline, Tag, TagKind};

use crate::diagnostic::{self, DiagnosticKind};
use crate::value::{Origin, Source, Text};

/// A compiled template. It is `Send + Sync`: compile it once, and render it for every node.
pub struct Template {
    body: Vec<syntax::Statement>,
    source: Source,
    fetched_first: OnceLock<Vec<Text>>,
}

/// How a template's text is read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Syntax {
    pub trim_blocks: bool,
    pub lstrip_blocks: bool,
    pub keep_trailing_newline: bool,
    /// Backslashes in string literals inside `{{ }}` stand for themselves, as in Ansible's variables.
    pub literal_backslashes: bool,
    /// `import_yaml`, `import_json`, `import_text`, `load_yaml`, `load_json` and `load_text`. Each
    /// hands its text to the host's filter `load_yaml`, `load_json` or `load_text`.
    pub data_tags: bool,
    /// Without the extension that brings `do`.
    pub lacks_do: bool,
    /// Without the extension that brings `break` and `continue`.
    pub lacks_loop_controls: bool,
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

/// What `{{ }}` does with its value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Printing {
    /// Python's `str`.
    #[default]
    Python,
    /// The same, but `None` prints nothing, and a template, macro or block that yields one piece
    /// keeps its type.
    Native,
}

/// The tool around a template. For each `Option`, `None` means "I have no such thing".
pub trait Host {
    fn undefined(&self) -> Undefined {
        Undefined::Strict
    }

    fn printing(&self) -> Printing {
        Printing::Python
    }

    /// Whether a plain-text credential counts as a secret, so that what is made from it is one too.
    fn masks_credentials(&self) -> bool {
        false
    }

    /// What is printed in place of a value that becomes part of a text.
    fn printable(&mut self, value: &Object) -> Result<Object> {
        Ok(value.clone())
    }

    /// How `{{ }}` writes a string that is the value of a dictionary, where that is not by `repr`.
    fn entry_quoting(&self) -> stdlib::Quoting {
        stdlib::PYTHON_QUOTING
    }

    /// What becomes of the result of a macro or block.
    fn captured(&mut self, result: Object) -> Result<Object> {
        Ok(result)
    }

    /// A list or dictionary is asked for once in a render, so that changes to it last.
    fn variable(&mut self, name: &str) -> Result<Option<Object>>;

    /// Asked before Jinja's own filters.
    fn filter(&mut self, _name: &str, _subject: &Object, _args: &Args) -> Option<Result<Object>> {
        None
    }

    /// Asked before Jinja's own tests.
    fn test(&mut self, _name: &str, _subject: &Object, _args: &Args) -> Option<Result<bool>> {
        None
    }

    /// The error for a filter or test (`kind`) that neither the host nor Jinja has.
    fn lacks(&self, kind: &str, name: &str) -> Error {
        Error::of_kind(DiagnosticKind::MissingFilter, format!("there is no {kind} named {name}"))
    }

    /// Calls an [`Object::Function`]. Its attributes and items are functions with longer names:
    /// `salt['a.b']` and `salt.a.b` are both `salt.a.b`, and `x in salt` calls `salt.__contains__`.
    fn call(&mut self, name: &str, _args: &Args) -> Result<Object> {
        fail(format!("there is no function named {name}"))
    }

    /// Whether the function or filter of this name changes its first argument in place.
    fn changes_first_argument(&self, _name: &str) -> bool {
        false
    }

    /// The template that `import`, `from`, `include` or `extends` names in the file `from`.
    fn template(&mut self, _name: &str, _from: Source) -> Result<Option<Arc<Template>>> {
        Ok(None)
    }

    /// What hides the host's variables from the last `template`, if that runs without context.
    fn detached_variables(&self) -> Vec<(&'static str, Object)> {
        Vec::new()
    }

    /// All of an [`Object::Lazy`]. Asked at most once for each, and only when it is needed.
    fn contents(&mut self, lazy: &Lazy) -> Result<Object> {
        fail(format!("{} cannot be read", lazy.name))
    }

    /// One entry of an [`Object::Lazy`] that stands for a dictionary: it serves `x.key`, `x[key]`,
    /// `x.get(key)` and `key in x`. A missing entry is [`Object::undefined`]; on `None` the entry
    /// is looked for in the `contents`.
    fn entry(&mut self, _lazy: &Lazy, _key: &str) -> Option<Result<Object>> {
        None
    }
}

impl Template {
    /// A whole file, whose lines count from 1.
    pub fn file(text: &str, source: Source, syntax: Syntax) -> diagnostic::Result<Self> {
        let body = syntax::parse(text, syntax::Place::File(source), syntax)?;
        Ok(Self { body, source, fetched_first: OnceLock::new() })
    }

    /// The text of one value: all of it is at `origin`.
    pub fn value(text: &str, origin: Origin, syntax: Syntax) -> diagnostic::Result<Self> {
        let body = syntax::parse(text, syntax::Place::Value(origin), syntax)?;
        Ok(Self { body, source: origin.source, fetched_first: OnceLock::new() })
    }

    /// The name, if the template is `{{ name }}` and nothing else.
    pub fn bare_name(&self) -> Option<&str> {
        syntax::bare_name(&self.body)
    }

    /// The variables that Jinja fetches before it runs the template, whether or not they are used.
    pub fn names_fetched_first(&self) -> &[Text] {
        self.fetched_first.get_or_init(|| syntax::fetched_first(&self.body))
    }

    /// The text, with the place in a template that each part of it came from.
    pub fn render(&self, host: &mut dyn Host) -> Result<Output> {
        ambient::fresh(host.undefined(), || run::Run::new(host).text_of(self))
    }

    /// The result as one value, with nothing lazy left in it. A branch on an unknown makes it
    /// unknown, and a branch on a secret makes it a secret.
    pub fn evaluate(&self, host: &mut dyn Host) -> Result<Object> {
        ambient::fresh(host.undefined(), || run::Run::new(host).value_of(self))
    }
}

/// Whether text has anything that Jinja would act on.
pub fn is_template(text: &str) -> bool {
    text.as_bytes().windows(2).any(|pair| matches!(pair, [b'{', b'{' | b'%' | b'#']))
}

/// Runs work on [`Object`]s outside a template, with a budget of its own.
pub fn with_budget<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    ambient::fresh(Undefined::Strict, work)
}

#[cfg(test)]
mod tests;
