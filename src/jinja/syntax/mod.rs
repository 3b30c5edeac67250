//! From a template's text to its tree, and what can be told from that tree without running it.

mod expressions;
mod layout;
mod outline;
mod parser;
mod prefetch;
mod references;
mod spelled;
mod statements;
mod tokens;
mod tree;

pub use layout::Layout;
pub use outline::{Outline, Tag, TagKind};
pub use prefetch::fetched_first;
pub use references::{Names, Reference, Step};
pub use spelled::Given;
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
    parse_laid_out(without_byte_order_mark(text, place), place, syntax, &Layout::default())
}

pub fn parse_laid_out(
    text: &str,
    place: Place,
    syntax: Syntax,
    layout: &Layout,
) -> Result<Vec<Statement>> {
    // Jinja does not notice a comment that opens at the very end.
    let text = text.strip_suffix(layout.comment[0].as_str()).unwrap_or(text);
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let tokens = tokens::tokenize_laid_out(&text, place, syntax, layout)?;
    parser::Parser::new(&tokens, syntax).template()
}

fn without_byte_order_mark(text: &str, place: Place) -> &str {
    if matches!(place, Place::File(_)) { text.trim_start_matches('\u{feff}') } else { text }
}

/// The name, if the template is `{{ name }}` and nothing else.
pub fn bare_name(body: &[Statement]) -> Option<&str> {
    let [Statement { action: Action::Print(expr), .. }] = body else { return None };
    if let Node::Name(name) = &*expr.node { Some(name) } else { None }
}
