//! Reusing a template's result: always within one scope, and a costly one also for other hosts
//! that agree on all that it read.

use std::sync::Arc;

use super::PlayContext;
use super::cache::{CompiledTemplate, SharedResult};
use super::results::Rendered;
use super::scope::{Scope, ScopeKind, TemplateString};
use crate::jinja::Cost;
use crate::value::Value;

/// A result that took fewer steps is cheaper to make again than to share with other hosts.
const COSTLY_STEPS: usize = 200;

impl Scope<'_> {
    /// Returns what this scope, or another with the same inputs, has made of the template.
    pub fn recall(&mut self, string: &TemplateString) -> Option<Arc<Rendered>> {
        if let Some(rendered) = self.results.get(&string.key()) {
            return Some(rendered.clone());
        }
        let rendered = self.shareable(string)?.find_result(|result| self.agrees_with(result))?;
        self.results.insert(string.key(), rendered.clone());
        Some(rendered)
    }

    /// Keeps a result for `recall`. `cost_before` is the cost at which the template was started.
    pub fn keep(
        &mut self,
        string: &TemplateString,
        rendered: Rendered,
        cost_before: Cost,
    ) -> Arc<Rendered> {
        let rendered = Arc::new(rendered);
        if Cost::so_far().since(cost_before).steps >= COSTLY_STEPS
            && !rendered.dependencies.include_host()
            && let Some(compiled) = self.shareable(string)
            && self.cache().take_room(rendered.size())
        {
            let names = rendered.dependencies.names.iter();
            compiled.add_result(SharedResult {
                inputs: names.map(|name| (name.clone(), self.unrendered(name))).collect(),
                play: self.play_number(),
                is_of_hostvars: self.kind == ScopeKind::Hostvars,
                rendered: rendered.clone(),
            });
        }
        self.results.insert(string.key(), rendered.clone());
        rendered
    }

    pub fn play_number(&self) -> Option<usize> {
        self.play.map(PlayContext::number)
    }

    fn agrees_with(&mut self, result: &SharedResult) -> bool {
        // Equal values from different lines would give a result with the wrong origins.
        let origin = |value: &Option<Value>| value.as_ref().map(|value| value.origin);
        result.play == self.play_number()
            && result.is_of_hostvars == (self.kind == ScopeKind::Hostvars)
            && result.inputs.iter().all(|(name, theirs)| {
                let ours = self.unrendered(name);
                origin(&ours) == origin(theirs) && ours == *theirs
            })
    }

    /// Returns the template with its shared results, unless this scope's results depend on more
    /// than a `SharedResult` records.
    fn shareable(&self, string: &TemplateString) -> Option<Arc<CompiledTemplate>> {
        let is_looked_up = self.template_path.is_some() && self.file_detail.is_none();
        let is_usual = !self.is_traced && !self.is_play_loading() && !is_looked_up;
        is_usual.then(|| self.cache().compiled(&string.text, string.origin, self.syntax()))
    }
}
