//! The argument `content` of the module `copy`.

use super::{FileText, encrypted, restore_line_breaks};
use crate::ansible::render::scope::{Scope, TemplateString};
use crate::diagnostic::Result;
use crate::jinja::stdlib::json;
use crate::jinja::{self, Error, Object, Output};
use crate::value::traced_text::{Detail, Hidden, PrintedKey, Stretch, TracedText};
use crate::value::{Kind, Value};

impl Scope<'_> {
    /// Returns the text for content that is `written` so, and has been rendered to `value`.
    pub fn content_text(&mut self, value: &Value, written: &Value, detail: Detail) -> FileText {
        let content = self.data_text(value, written, detail).map(Into::into);
        FileText { content, gaps: self.dependencies.gaps.iter().cloned().collect() }
    }

    /// Renders an argument so that its known parts stay apart from the others. Returns `None` if it
    /// is no template, or fails.
    pub fn text_in_parts(&mut self, written: &Value) -> Option<TracedText> {
        self.content_in_parts(written, Detail::Text)
    }

    fn data_text(&mut self, value: &Value, written: &Value, detail: Detail) -> Result<TracedText> {
        let mut whole = match jinja::with_budget(|| printed(value)) {
            Ok(output) => output.into_traced_text(Detail::Text),
            Err(Error::Unknown(reason)) => TracedText::unknown(reason),
            Err(Error::Encrypted) => encrypted(),
            Err(error) => return Err(error.or_at(written.origin).into()),
        };
        whole.stretches = vec![Stretch { start: 0, origin: written.origin }];
        if whole.hidden.is_empty() && detail == Detail::Text {
            return Ok(whole);
        }
        // A value is secret or unknown as a whole, so the template runs once more to tell its parts.
        let Some(parts) = self.content_in_parts(written, detail) else { return Ok(whole) };
        let is_like_whole = match &value.exposed().kind {
            Kind::Unknown(_) => {
                parts.hidden.iter().any(|it| matches!(it.reason, Hidden::Unknown(_)))
            }
            Kind::Encrypted(_) => parts.hidden.iter().any(|it| it.reason == Hidden::Encrypted),
            _ => parts.text == whole.text && parts.hidden.is_empty() == whole.hidden.is_empty(),
        };
        if is_like_whole {
            return Ok(parts);
        }
        let over_whole = |key| PrintedKey { range: 0..whole.text.len(), ..key };
        whole.keys = parts.keys.into_iter().map(over_whole).collect();
        Ok(whole)
    }

    fn content_in_parts(&mut self, written: &Value, detail: Detail) -> Option<TracedText> {
        let string = TemplateString::of(&arcstr::literal!("content"), written)?;
        let source = string.text.clone();
        let compiled = self.cache().compiled(&source, string.origin, self.syntax());
        let mut scope = self.inner(self.kind, self.node, self.variables.clone());
        scope.traced_item = self.traced_item.clone();
        let mut file = scope.run_file(compiled.template.as_ref().ok()?, string, detail).ok()?;
        restore_line_breaks(&mut file.text, &source, "\n");
        Some(file.text)
    }
}

/// A list or a dictionary is written as JSON, and anything else as Python's `str`.
fn printed(value: &Value) -> jinja::Result<Output> {
    let object = Object::from(value);
    match value.exposed().kind {
        Kind::List(_) | Kind::Map(_) => {
            Output::printing(&jinja::derive(|| json::dumps(&object, &json::Style::default()))?)
        }
        _ => Output::printing(&object),
    }
}
