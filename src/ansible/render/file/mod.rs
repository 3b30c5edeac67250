//! The text of a file, as the modules `template` and `copy` make it from a task's variables.

mod content;
mod inputs;
mod keys;
mod template;
mod variables;

use std::sync::Arc;

pub use template::{PreparedTemplate, TemplateCall, TemplateKey};

use super::scope::{Scope, TemplateString};
use crate::ansible::dialect::has_template;
use crate::diagnostic::{Diagnostic, DiagnosticKind, Result};
use crate::jinja::{self, Error, NativeFile, Template};
use crate::value::traced_text::{Detail, Hidden, HiddenPart, TracedText};
use crate::value::{Kind, Origin, Text};

/// A file's text, or why Ansible fails at it.
#[derive(Clone)]
pub struct FileText {
    pub content: Result<Arc<TracedText>>,
    /// Why the text may be incomplete although it is known: another host's file is locked, say.
    pub gaps: Vec<Diagnostic>,
}

impl Scope<'_> {
    /// Whether the innermost running template is the one that makes a file's text.
    pub(super) fn is_in_file(&self) -> bool {
        self.file_detail.is_some() && self.running.len() == 1
    }

    /// Returns what `{{ inventory_hostname }}` prints, if that is a plain word.
    pub(super) fn printed_host_name(&mut self) -> Option<Text> {
        let value = self.unrendered("inventory_hostname").filter(|value| !has_template(value))?;
        let Kind::Str(name) = value.kind else { return None };
        (!name.is_empty() && !name.ends_with('\n')).then_some(name)
    }

    /// Runs the template of a file. `string` is its source, and the scope must be a new one.
    fn run_file(
        &mut self,
        template: &Template,
        string: TemplateString,
        detail: Detail,
    ) -> Result<NativeFile> {
        let origin = string.origin;
        let is_secret = string.is_secret;
        self.file_detail = Some(detail);
        self.running.push(string);
        let rendered = self.require_budget(origin).and_then(|()| {
            if !self.is_lazy() {
                self.read_variables_first(template)?;
            }
            template.render_native_file(self)
        });
        self.running.pop();
        let mut file = match rendered {
            Ok(file) => file,
            Err(Error::Unknown(reason)) => whole(TracedText::unknown(reason)),
            Err(Error::Encrypted) => whole(encrypted()),
            Err(error) if is_secret => return Err(secret_failure(error, origin)),
            Err(error) => return Err(Diagnostic::from(error).or_at(origin)),
        };
        if is_secret {
            file.text = as_secret(file.text, origin);
        }
        Ok(file)
    }
}

fn whole(text: TracedText) -> NativeFile {
    NativeFile { text, is_string: false, slots: Vec::new() }
}

/// A text of which only ciphertext is at hand.
fn encrypted() -> TracedText {
    let part = HiddenPart { range: 0..0, reason: Hidden::Encrypted };
    TracedText { hidden: vec![part], ..TracedText::default() }
}

/// Rewords the failure of a template that is itself a secret, so that it quotes nothing of it.
fn secret_failure(error: impl Into<jinja::Error>, origin: Origin) -> Diagnostic {
    let kind: DiagnosticKind = Diagnostic::from(error.into()).kind;
    Diagnostic::at(origin.source.whole(), "a template in an encrypted file fails").with_kind(kind)
}

/// Hides all of a text whose template is a secret. Even the names in it are not told.
fn as_secret(text: TracedText, origin: Origin) -> TracedText {
    let has = |is_it: fn(&Hidden) -> bool| text.hidden.iter().any(|part| is_it(&part.reason));
    if has(|reason| matches!(reason, Hidden::Unknown(_))) {
        return TracedText::unknown("a template in an encrypted file needs something unknown");
    }
    if has(|reason| *reason == Hidden::Encrypted) {
        return encrypted();
    }
    let part = HiddenPart { range: 0..text.text.len(), reason: Hidden::Secret };
    TracedText { hidden: vec![part], ..TracedText::plain(text.text, origin.source.whole()) }
}

/// Ends the text with as many line breaks as its source has. Jinja drops a last one, and Ansible
/// puts it back.
fn restore_line_breaks(text: &mut TracedText, source: &str, newline: &str) {
    let count = |text: &str| text.len() - text.trim_end_matches('\n').len();
    let missing = count(source).saturating_sub(count(&text.text));
    text.text += &newline.repeat(missing);
}
