//! Jinja2 as it behaves on Python, for Ansible and Salt.
//!
//! minijinja splits the text into tokens and lays out numbers. The tree is built and run here,
//! because every operator has to follow Python and has to carry unknown and secret values along.
//!
//! A filter or function never deals with those itself. It looks at its arguments through
//! [`Object::open`] and the accessors built on it, and passes errors up with `?`: an unknown then
//! makes the result unknown, and a secret makes it a secret.

mod access;
mod args;
mod budget;
mod collections;
pub mod common;
mod convert;
mod error;
mod filters;
mod host;
mod lazy;
mod literals;
mod object;
mod omissions;
mod operators;
mod output;
mod provenance;
mod replacements;
mod reread;
mod run;
mod secrecy;
pub mod stdlib;
mod syntax;
mod taint;
mod undefined;

use std::ops::Range;
use std::sync::OnceLock;

pub use access::{attribute, item, slice};
pub use args::{Args, Param};
pub use budget::{Cost, count_bytes, nested, reserve, step, steps};
pub use collections::{Dict, List};
pub use error::{Error, Result, fail};
pub use filters::{apply_filter, apply_test, jinja_filter, jinja_test};
pub use host::{Host, Printing};
pub use lazy::{Lazy, settle};
pub use object::Object;
pub use omissions::Omission;
pub use operators::{compare, contains, equal, sorted};
pub use output::Output;
pub use provenance::DataKey;
pub use replacements::{Replacement, watching_replacements};
pub use secrecy::{derive, has_seen_secret};
pub use syntax::{Given, Layout, Names, Outline, Reference, Step, Tag, TagKind};
pub use undefined::Undefined;

use crate::diagnostic;
use crate::value::traced_text::TracedText;
use crate::value::{Origin, Source, Text};

/// A compiled template. It is `Send + Sync`: compile it once, and render it for every node.
pub struct Template {
    body: Vec<syntax::Statement>,
    source: Source,
    fetched_first: OnceLock<Vec<Text>>,
    /// Whether its text names a method that changes a list or a dictionary.
    may_change_data: bool,
}

/// How a template's text is read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Syntax {
    pub trim_blocks: bool,
    pub lstrip_blocks: bool,
    pub keep_trailing_newline: bool,
    /// Backslashes in string literals inside `{{ }}` stand for themselves, as in Ansible's
    /// variables.
    pub literal_backslashes: bool,
    /// Salt's tags are known: `import_yaml`, `import_json`, `import_text`, `load_yaml`, `load_json`
    /// and `load_text`. Each hands its text to the host's filter `load_yaml`, `load_json` or
    /// `load_text`.
    pub data_tags: bool,
    /// The extension that brings `do` is not loaded.
    pub lacks_do: bool,
    /// The extension that brings `break` and `continue` is not loaded.
    pub lacks_loop_controls: bool,
}

/// The text of a file, from a host that prints natively.
pub struct NativeFile {
    pub text: TracedText,
    /// Whether the template gave a string. It did not if it printed nothing, or only one value of
    /// another type.
    pub is_string: bool,
    /// Where the texts of [`Host::slot`] stand. These hold only if nothing of the text is hidden.
    pub slots: Vec<Range<usize>>,
}

impl Template {
    /// Compiles a whole file, whose lines count from 1.
    pub fn file(text: &str, source: Source, syntax: Syntax) -> diagnostic::Result<Self> {
        let body = syntax::parse(text, syntax::Place::File(source), syntax)?;
        Ok(Self::new(body, source, text))
    }

    /// Like `file`, for a template that chooses its own marks. A byte order mark is text here.
    pub fn laid_out(
        text: &str,
        source: Source,
        syntax: Syntax,
        layout: &Layout,
    ) -> diagnostic::Result<Self> {
        let body = syntax::parse_laid_out(text, syntax::Place::File(source), syntax, layout)?;
        Ok(Self::new(body, source, text))
    }

    /// Compiles the text of one value. All of the template is at `origin`.
    pub fn value(text: &str, origin: Origin, syntax: Syntax) -> diagnostic::Result<Self> {
        let body = syntax::parse(text, syntax::Place::Value(origin), syntax)?;
        Ok(Self::new(body, origin.source, text))
    }

    fn new(body: Vec<syntax::Statement>, source: Source, text: &str) -> Self {
        let mut before_calls = text.split('(').filter_map(|part| part.rsplit_once('.'));
        let may_change_data = before_calls.any(|(_, name)| stdlib::changes_its_object(name.trim()));
        Self { body, source, fetched_first: OnceLock::new(), may_change_data }
    }

    /// The name, if the template is `{{ name }}` and nothing else.
    pub fn bare_name(&self) -> Option<&str> {
        syntax::bare_name(&self.body)
    }

    /// The variables that Jinja fetches before it runs the template, whether or not they are used.
    pub fn names_fetched_first(&self) -> &[Text] {
        self.fetched_first.get_or_init(|| syntax::fetched_first(&self.body))
    }

    /// Renders the template as text that knows which line of a template printed each part of it.
    pub fn render(&self, host: &mut dyn Host) -> Result<Output> {
        as_own_render(host.undefined(), || run::Interpreter::new(host).text_of(self))
    }

    /// Renders the template as the text of a file. Unlike in `render`, a branch that is left out is
    /// an empty unknown part, and what a branch on a secret prints is a secret.
    pub fn render_file(&self, host: &mut dyn Host) -> Result<TracedText> {
        self.render_native_file(host).map(|file| file.text)
    }

    /// Like `render_file`, for a host that prints natively and must know what the result was.
    pub fn render_native_file(&self, host: &mut dyn Host) -> Result<NativeFile> {
        as_own_render(host.undefined(), || run::Interpreter::new(host).file_of(self))
    }

    /// Decides a template that is `{{ condition }}` and nothing else.
    pub fn decide(&self, host: &mut dyn Host) -> Result<run::Decision> {
        as_own_render(host.undefined(), || run::Interpreter::new(host).decision_of(self))
    }

    /// Renders the template as one value, with nothing lazy left in it. A branch on an unknown
    /// makes that value unknown, and a branch on a secret makes it a secret.
    pub fn evaluate(&self, host: &mut dyn Host) -> Result<Object> {
        as_own_render(host.undefined(), || run::Interpreter::new(host).value_of(self))
    }
}

/// Whether text has anything that Jinja would act on.
pub fn is_template(text: &str) -> bool {
    text.as_bytes().windows(2).any(|pair| matches!(pair, [b'{', b'{' | b'%' | b'#']))
}

/// Runs work on [`Object`]s outside a template, with a budget of its own.
pub fn with_budget<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    as_own_render(Undefined::Strict, work)
}

/// Runs `work` with a budget and a flag for secrets of its own, also inside another render.
fn as_own_render<T>(undefined: Undefined, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let outer = undefined.make_current();
    let (result, _) = secrecy::apart(|| budget::renewed(work));
    outer.make_current();
    result
}

#[cfg(test)]
mod tests;
