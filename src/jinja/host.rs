//! What the engine asks of the tool for which it runs a template.

use std::sync::Arc;

use super::{Args, Error, Lazy, Object, Result, Template, Undefined, fail, stdlib};
use crate::diagnostic::DiagnosticKind;
use crate::value::traced_text::Detail;
use crate::value::{Origin, Source, Text};

/// The tool around a template: Ansible or Salt. A method that returns `None` says that the host has
/// no such variable, filter, test or template.
pub trait Host {
    fn undefined(&self) -> Undefined {
        Undefined::Strict
    }

    fn printing(&self) -> Printing {
        Printing::Python
    }

    /// For `Detail::Sources`, the render notes which keys it prints. The host must then hand out
    /// its data through [`Object::with_key`].
    fn detail(&self) -> Detail {
        Detail::Text
    }

    /// Whether data that a template spells out or imports counts as keys too, as a formula's
    /// `map.jinja` does. Such a key is named as the template reads it: `ntp.options.maxsources`.
    fn names_template_data(&self) -> bool {
        false
    }

    /// Whether a plain-text credential counts as a secret, so that what is made from it is one too.
    fn masks_credentials(&self) -> bool {
        false
    }

    /// Returns what is printed in place of a value that becomes part of a text.
    fn printable(&mut self, value: &Object) -> Result<Object> {
        Ok(value.clone())
    }

    /// How `{{ }}` writes a string that is the value of a dictionary, where that is not by `repr`.
    fn entry_quoting(&self) -> stdlib::Quoting {
        stdlib::PYTHON_QUOTING
    }

    /// Returns what the template gets as the result of a macro or of a captured block.
    fn captured(&mut self, result: Object) -> Result<Object> {
        Ok(result)
    }

    /// The value of a variable. A list or dictionary is asked for once in a render, so that changes
    /// to it last.
    fn variable(&mut self, name: &str) -> Result<Option<Object>>;

    /// The text of a variable that a file's template prints just as it is, if the host wants to know
    /// where. It can then put another text in those places without a new render, unless the template
    /// has asked for the variable too.
    fn slot(&mut self, _name: &str) -> Option<Text> {
        None
    }

    /// Applies one of the host's filters, which hide those of Jinja.
    fn filter(&mut self, _name: &str, _subject: &Object, _args: &Args) -> Option<Result<Object>> {
        None
    }

    /// Applies one of the host's tests, which hide those of Jinja.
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

    /// Whether calls take, and calls and filters give, copies of the lists and dictionaries that the
    /// template has spelled out. The caller then does not see what a macro changes in one.
    fn copies_literals(&self) -> bool {
        false
    }

    /// Whether the function or filter of this name changes its first argument in place.
    fn changes_first_argument(&self, _name: &str) -> bool {
        false
    }

    /// The template that `import`, `from`, `include` or `extends` names in the file `from`.
    fn template(&mut self, _name: &str, _from: Source) -> Result<Option<Arc<Template>>> {
        Ok(None)
    }

    /// Tells the host that the statement at `at` has taken a value from the template `from`.
    /// `names` are the value's name there and here. This is only called for `Detail::Sources`.
    fn imported(&mut self, _at: Origin, _from: Source, _names: [&str; 2], _value: &Object) {}

    /// The variables that hide the host's own from the template that `template` returned last, if
    /// that runs without context.
    fn detached_variables(&self) -> Vec<(&'static str, Object)> {
        Vec::new()
    }

    /// Fetches all of an [`Object::Lazy`]. This is asked at most once for each, and only when it is
    /// needed.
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

/// What `{{ }}` does with its value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Printing {
    /// It prints Python's `str` of the value.
    #[default]
    Python,
    /// It prints `str` too, but nothing for `None`. A template, macro or block that yields one
    /// piece keeps that piece's type.
    Native,
}
