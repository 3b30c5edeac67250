//! A template's text, made once for all nodes that agree on its variables.
//!
//! This changes no answer. A text is kept only if the template has read nothing but plain data in
//! the variables that it spells, and has changed nothing.

use std::sync::Arc;

use crate::erb::Template;
use crate::project::BoundedMemo;
use crate::puppet::data::{Flow, Val};
use crate::puppet::environment::ErbFile;
use crate::puppet::eval::{Compiler, Printed};
use crate::value::{Origin, Source};

/// How many bytes the kept texts and their inputs may have in all.
const MAX_BYTES: usize = 32 << 20;
/// How many bytes the inputs or the text of one rendering may have.
const MAX_BYTES_OF_ONE: usize = 64 << 10;

/// The texts that templates have printed. Without it, `files --all` on 10,000 nodes takes
/// 1.2 times as long.
#[derive(Default)]
pub struct Renderings(BoundedMemo<Inputs, Arc<Rendering>, MAX_BYTES>);

/// A template, and the values of its variables, written out one after the other.
type Inputs = (Source, Vec<u8>);

struct Rendering {
    text: String,
    /// What it counts against the limits of a compilation.
    steps: usize,
}

impl Compiler<'_> {
    /// Like `render_erb`, for a template of a module.
    pub fn render_erb_file(
        &mut self,
        file: &ErbFile,
        template: &Template,
        printed: &mut Printed,
        at: Origin,
    ) -> Flow<()> {
        let sharing = self.renderings.and_then(|known| Some((known, self.inputs_of(file)?)));
        let Some((Renderings(known), inputs)) = sharing else {
            return self.render_erb(template, &file.label, printed, at);
        };
        if let Some(rendering) = known.find(&inputs) {
            printed.add_lines(&rendering.text, at);
            return self.budget.spend(rendering.steps);
        }
        let start = printed.text().len();
        let steps_before = self.budget.steps();
        let kept_to_them =
            self.render_watched(template, &file.label, &file.variables, printed, at)?;
        let text = &printed.text()[start..];
        if kept_to_them && !self.loans.has_changes && text.len() <= MAX_BYTES_OF_ONE {
            let size = inputs.1.len() + text.len();
            let steps = self.budget.steps() - steps_before;
            known.offer(inputs, Arc::new(Rendering { text: text.to_owned(), steps }), size);
        }
        Ok(())
    }

    /// It is `None` where the text is not to be shared.
    fn inputs_of(&self, file: &ErbFile) -> Option<Inputs> {
        // After a change in place, a template may see more than the variables show.
        let loans = &self.loans;
        if loans.running > 0 || loans.has_changes || !loans.changed.borrow().is_empty() {
            return None;
        }
        let mut bytes = Vec::with_capacity(32 * file.variables.len());
        for name in &file.variables {
            let value = self.settled_variable(name)?;
            if bytes.len() + value.measure().weight > MAX_BYTES_OF_ONE {
                return None;
            }
            self.write_plain(value, &mut bytes)?;
        }
        Some((file.source, bytes))
    }

    /// Writes plain data so that no other value gives the same bytes. Anything else gives `None`.
    fn write_plain(&self, value: &Val, bytes: &mut Vec<u8>) -> Option<()> {
        let mut start = |kind: u8, number: u64| {
            bytes.push(kind);
            bytes.extend(number.to_le_bytes());
        };
        match value {
            Val::Undef => start(b'u', 0),
            Val::Bool(flag) => start(b'b', u64::from(*flag)),
            Val::Int(number) => start(b'i', number.cast_unsigned()),
            Val::Float(number) => start(b'f', number.to_bits()),
            // A string that a template has made is more than its text: parts of it may be secret.
            Val::Str(text) if self.texts.get(value).is_none() => {
                start(b's', text.len() as u64);
                bytes.extend_from_slice(text.as_bytes());
            }
            Val::Array(items) => {
                start(b'a', items.len() as u64);
                for item in items.iter() {
                    self.write_plain(item, bytes)?;
                }
            }
            Val::Hash(entries) => {
                start(b'h', entries.len() as u64);
                for (key, entry) in entries.iter() {
                    self.write_plain(key, bytes)?;
                    self.write_plain(entry, bytes)?;
                }
            }
            _ => return None,
        }
        Some(())
    }
}
