//! From a template's text to its tree: `scan` writes the Ruby that ERB would, Ruby's parser reads
//! that, and `lower` keeps what the evaluator needs.

pub mod ast;
mod lower;
mod scan;

use crate::diagnostic::{Diagnostic, Result};
use crate::value::Origin;

pub struct Template {
    pub(super) body: ast::Expr,
}

/// Reads a template as Puppet has ERB do it, with `-` as the trim mode. `start` is where its first
/// line stands. An error is one of Ruby's syntax.
pub fn parse(text: &str, start: Origin) -> Result<Template> {
    read(&scan::script(text, start))
}

/// Like `parse`, for a file that is all Ruby.
pub fn parse_ruby(code: &str, start: Origin) -> Result<Template> {
    read(&scan::plain_script(code, start))
}

fn read(script: &scan::Script) -> Result<Template> {
    let options = ruby_prism::Options::default()
        .version(ruby_prism::Version::CRuby3_3)
        .partial_script(true)
        .build();
    let parsed = ruby_prism::parse_with_options(script.code.as_bytes(), &options);
    if let Some(error) = parsed.errors().next() {
        let cause = String::from_utf8_lossy(error.message());
        let at = script.origin_of(error.location().start());
        return Err(Diagnostic::at(at, format!("this is no Ruby: {cause}")));
    }
    Ok(Template { body: lower::Lowering::new(script).expression(&parsed.node()) })
}
