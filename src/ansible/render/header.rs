//! The first line of a template that changes how the rest is read: `#jinja2: lstrip_blocks: True`.

use crate::ansible::dialect::JINJA_HEADER;
use crate::diagnostic::{Diagnostic, Result};
use crate::jinja::Syntax;
use crate::value::Origin;

/// Returns the text after its header, if it has one, and the syntax in which to read it.
pub fn without_header(text: &str, mut syntax: Syntax, at: Origin) -> Result<(&str, Syntax)> {
    let Some((settings, body)) =
        text.strip_prefix(JINJA_HEADER).and_then(|rest| rest.split_once('\n'))
    else {
        return Ok((text, syntax));
    };
    for setting in settings.split(',') {
        let (name, value) = setting.split_once(':').unwrap_or((setting, ""));
        let is_on = !matches!(value.trim(), "False" | "0");
        match name.trim() {
            "trim_blocks" => syntax.trim_blocks = is_on,
            "lstrip_blocks" => syntax.lstrip_blocks = is_on,
            "keep_trailing_newline" => syntax.keep_trailing_newline = is_on,
            other => {
                let message = format!("the setting {other} of {JINJA_HEADER} is not supported");
                return Err(Diagnostic::at(at, message).cannot_know());
            }
        }
    }
    Ok((body, syntax))
}
