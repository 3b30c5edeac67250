//! The Puppet language as text: manifests and EPP templates to syntax trees. Nothing is evaluated.

pub mod ast;
mod definitions;
mod epp;
mod expression;
mod lexer;
mod parser;
mod resources;
mod strings;
mod token;

pub use token::{Number, number};

use crate::diagnostic::{Diagnostic, Result};
use crate::value::{Origin, Source};
use ast::{Lambda, Manifest};
use lexer::Lexer;
use parser::Parser;

/// How deep brackets, blocks and interpolations may nest.
pub const MAX_NESTING: usize = 200;

/// How many operators one expression may stack, in a chain or in nested brackets.
pub const MAX_HEIGHT: u16 = 2000;

pub fn manifest(text: &str, source: Source) -> Result<Manifest> {
    let start = source.line(1);
    refuse_byte_order_mark(text, start)?;
    Parser::new(&Lexer::new(text, start).code()?).manifest()
}

/// A template is a lambda whose statements render text. `start` is where its first line stands.
pub fn template(text: &str, start: Origin) -> Result<Lambda> {
    refuse_byte_order_mark(text, start)?;
    Parser::new(&Lexer::new(text, start).template()?).template()
}

fn refuse_byte_order_mark(text: &str, start: Origin) -> Result<()> {
    if text.starts_with('\u{feff}') {
        return Err(Diagnostic::at(start, "Puppet refuses a byte order mark")
            .with_help("save the file without it"));
    }
    Ok(())
}

fn too_deep(at: Origin) -> Diagnostic {
    Diagnostic::at(at, format!("this is nested more than {MAX_NESTING} deep")).cannot_know()
}
