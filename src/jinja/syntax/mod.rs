//! From a template's text to its tree, and what can be told from that tree without running it.

mod expressions;
mod outline;
mod parser;
mod prefetch;
mod references;
mod statements;
mod tokens;
mod tree;

pub use outline::{Outline, Tag, TagKind};
pub use prefetch::fetched_first;
pub use tree::*;

use super::Syntax;
use crate::diagnostic::Result;
use crate::value::{Origin, Source};

/// Where a template's text stands, which decides the origins of its parts.
#[derive(Clone, Copy)]
pub enum Place {
    /// It is a whole file, whose lines count from 1.
    File(Source),
    /// It is one value of a file, and all of it has that value's origin.
    Value(Origin),
}

pub fn parse(text: &str, place: Place, syntax: Syntax) -> Result<Vec<Statement>> {
    // Jinja does not notice a comment that opens at the very end.
    let text = text.strip_suffix("{#").unwrap_or(text);
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let tokens = tokens::tokenize(&text, place, syntax)?;
    parser::Parser::new(&tokens, syntax).template()
}

/// The name, if the template is `{{ name }}` and nothing else.
pub fn bare_name(body: &[Statement]) -> Option<&str> {
    let [Statement { action: Action::Print(expr), .. }] = body else { return None };
    if let Node::Name(name) = &*expr.node { Some(name) } else { None }
}
