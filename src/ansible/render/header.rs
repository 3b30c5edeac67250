//! How a template is read, and its first line that can change that: `#jinja2: lstrip_blocks: True`.

use crate::ansible::dialect::{JINJA_HEADER, is_falsy};
use crate::ansible::literal;
use crate::diagnostic::{Diagnostic, Result};
use crate::jinja::{Layout, Syntax};
use crate::value::{Origin, Text, Value};

/// All that a task's options or a header can say about how a template is read.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct TemplateStyle {
    pub syntax: Syntax,
    pub layout: Layout,
}

impl TemplateStyle {
    pub fn of(syntax: Syntax) -> Self {
        Self { syntax, layout: Layout::default() }
    }

    pub fn has_header(text: &str) -> bool {
        text.starts_with(JINJA_HEADER)
    }

    /// Returns the setting of this name that is a text.
    pub fn text_setting(&mut self, name: &str) -> Option<&mut Text> {
        let layout = &mut self.layout;
        Some(match name {
            "block_start_string" => &mut layout.block[0],
            "block_end_string" => &mut layout.block[1],
            "variable_start_string" => &mut layout.variable[0],
            "variable_end_string" => &mut layout.variable[1],
            "comment_start_string" => &mut layout.comment[0],
            "comment_end_string" => &mut layout.comment[1],
            "newline_sequence" => &mut layout.newline,
            _ => return None,
        })
    }

    /// Returns the setting of this name that is on or off.
    pub fn switch(&mut self, name: &str) -> Option<&mut bool> {
        Some(match name {
            "trim_blocks" => &mut self.syntax.trim_blocks,
            "lstrip_blocks" => &mut self.syntax.lstrip_blocks,
            "keep_trailing_newline" => &mut self.syntax.keep_trailing_newline,
            _ => return None,
        })
    }

    /// Takes over the settings of the text's header, if it has one, and returns the rest of it.
    /// Since 2.19 a header `is_strict`: its switches must be `True` or `False`.
    pub fn read_header<'t>(
        &mut self,
        text: &'t str,
        at: Origin,
        is_strict: bool,
    ) -> Result<&'t str> {
        let Some(rest) = text.strip_prefix(JINJA_HEADER) else { return Ok(text) };
        let fault =
            |problem: &str| Diagnostic::at(at, format!("the line {JINJA_HEADER} {problem}"));
        let (settings, body) = rest.split_once('\n').ok_or_else(|| fault("has no line break"))?;
        for setting in settings.split(',') {
            let (name, written) =
                setting.split_once(':').ok_or_else(|| fault("has a setting without a value"))?;
            let name = name.trim();
            let value = literal::rendered(written.trim(), false);
            let wrong_value = || fault(&format!("has a wrong value for {name}"));
            if let Some(switch) = self.switch(name) {
                let value = value.filter(|value| !is_strict || value.as_bool().is_some());
                *switch = !is_falsy(&value.ok_or_else(wrong_value)?);
            } else if let Some(mark) = self.text_setting(name) {
                *mark = value.as_ref().and_then(Value::as_str).ok_or_else(wrong_value)?.into();
            } else {
                return Err(fault(&format!("sets {name}, which is not supported")).cannot_know());
            }
        }
        self.layout.skipped_lines = 1;
        Ok(body)
    }
}

/// Returns a variable's text after its header, if it has one, and the syntax in which to read it.
pub fn without_header(text: &str, syntax: Syntax, at: Origin) -> Result<(&str, Syntax)> {
    let mut style = TemplateStyle::of(syntax);
    let body = style.read_header(text, at, false)?;
    if (Layout { skipped_lines: 0, ..style.layout }) != Layout::default() {
        let message = format!("in a variable, {JINJA_HEADER} is not supported with other marks");
        return Err(Diagnostic::at(at, message).cannot_know());
    }
    Ok((body, style.syntax))
}
