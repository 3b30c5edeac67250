//! ERB templates, evaluated without Ruby.
//!
//! `syntax` turns a template into a tree with Ruby's own parser, `eval` walks that tree, and
//! `methods` are the parts of Ruby's core that templates use. Nothing here can reach a file, a
//! process, the network or the clock. What would, and what is not provided, gives an `Opaque` value
//! at that line, and the rest of the template is still evaluated. The reference is Ruby 3.1.

mod calls;
mod eval;
mod methods;
mod object;
mod show;
mod stop;
mod syntax;

pub use eval::{call_function, render};
pub use object::{Cause, Entries, HashKey, Kind, Object, Shape, Token, Watch};
pub use stop::{Flow, Stop};
pub use syntax::{Template, parse, parse_ruby};

use crate::value::{Origin, Text};

/// What a template runs in: its variables, Puppet's `scope`, and the place that its text goes to.
pub trait Host {
    /// The value of `@name`, which is nil if the variable is not set.
    fn instance_variable(&mut self, name: &str) -> Flow<Object>;

    /// The value of `scope[name]`.
    fn variable(&mut self, name: &str) -> Flow<Object>;

    /// Whether `scope[name]` is set, if only to nil.
    fn has_variable(&mut self, name: &str) -> Flow<Object>;

    fn set_variable(&mut self, name: &Text, value: &Object) -> Flow<()>;

    /// The names of the classes that have run so far.
    fn classes(&mut self) -> Flow<Object>;

    /// Calls one of Puppet's functions, or `JSON.parse`.
    fn call(&mut self, function: &Text, arguments: &[Object]) -> Flow<Object>;

    /// The entry of an opaque hash, if the host knows something about its entries.
    fn entry(&mut self, hash: Token, key: &Object) -> Flow<Option<Object>>;

    /// Prints the template's own text, whose first line stands at `at`.
    fn print_lines(&mut self, text: &str, at: Origin);

    /// Prints a string or an opaque value that is not joined from others.
    fn print(&mut self, value: &Object, at: Origin) -> Flow<()>;

    /// Whether the host's values say which keys they are, and it wants to hear that of what is printed.
    fn follows_keys(&self) -> bool;

    /// Counts steps against the host's own limits.
    fn spend(&mut self, steps: usize) -> Flow<()>;
}
