//! The files that a minion's states write. `plan` finds what minions with the same highstate have
//! in common, and `contents` and `dataset` make the texts that come from no template file.

mod contents;
mod dataset;
mod plan;

use std::sync::Arc;

pub use plan::Plan;
use plan::{PlannedFile, Recipe};

use super::run::Run;
use super::state::State;
use super::tree::StateTree;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::Cx;
use crate::fleet::steps::NodeFile;
use crate::salt::MinionView;
use crate::salt::render::Rendering;
use crate::value::traced_text::{Detail, TracedText};
use crate::value::{Text, Value};

type TextRendering = Arc<Rendering<Arc<TracedText>>>;

/// A template file, as one state has it rendered.
pub struct TemplateUse<'a> {
    pub state: &'a State,
    environment: &'a str,
    pub path: &'a str,
    variables: &'a Value,
}

impl TemplateUse<'_> {
    pub fn render(&self, tree: &StateTree, view: MinionView) -> Option<TextRendering> {
        let environment = tree.environment(self.environment)?;
        let template = environment.template(self.path, view.master)?;
        Some(template.render(view, &environment.files, self.variables))
    }
}

impl Run<'_> {
    /// The minion's files, or only the one at `wanted`.
    pub fn files(&self, wanted: Option<&str>, cx: &mut Cx) -> Vec<NodeFile> {
        let plan = self.plan();
        let chosen = plan.files.iter().filter(|file| wanted.is_none_or(|path| file.path == path));
        let files: Vec<NodeFile> = chosen.map(|file| self.file(file)).collect();
        let partial = self.highstate.files.0.iter().filter(|file| file.is_partial());
        let gaps =
            partial.flat_map(|file| file.rendering.gaps()).chain(&self.holes).chain(&plan.gaps);
        // What is left out may write further files, which takes nothing from the one asked for.
        if wanted.is_some() && !files.is_empty() {
            cx.warnings.extend(gaps.cloned());
        } else {
            cx.gaps.extend(gaps.cloned());
        }
        files
    }

    /// The template file of each state that has one.
    pub(super) fn templates(&self) -> impl Iterator<Item = TemplateUse<'_>> {
        self.plan().files.iter().filter_map(|file| {
            let Recipe::Template { environment, path, variables } = &file.recipe else {
                return None;
            };
            let state = &self.highstate.states[file.writer];
            Some(TemplateUse { state, environment, path, variables })
        })
    }

    fn plan(&self) -> &Plan {
        self.highstate
            .plan
            .get_or_init(|| Plan::new(&self.highstate, self.tree, self.view().master))
    }

    fn file(&self, planned: &PlannedFile) -> NodeFile {
        let state = &self.highstate.states[planned.writer];
        let content = match &planned.recipe {
            Recipe::Template { environment, path, variables } => {
                let template = TemplateUse { state, environment, path, variables };
                self.text(template.render(self.tree, self.view()), environment, state)
            }
            Recipe::Contents { environment, variables } => {
                self.contents(state, environment, variables.as_ref())
            }
            Recipe::Dataset => dataset::text(state, self.view()).map(Arc::new),
            Recipe::Nothing(cause) => Err(cause.clone()),
        };
        NodeFile {
            path: planned.path.clone(),
            writer: state.step_name(),
            template: planned.template,
            content: content.or_else(|cause| {
                if cause.is_failure() {
                    return Err(cause);
                }
                Ok(Arc::new(TracedText::unknown(cause.to_string())))
            }),
            doubt: planned.doubt.clone(),
            restarts: planned.restarts.clone(),
            editors: planned.editors.clone(),
        }
    }

    /// The text of `contents` or its kin, which is a template too if there are `variables`.
    fn contents(
        &self,
        state: &State,
        environment: &Text,
        variables: Option<&Value>,
    ) -> Result<Arc<TracedText>> {
        let is_traced = self.detail == Detail::Sources;
        let lines = is_traced.then(|| self.pillar_lines());
        let text = contents::text(state, self.view(), lines)?;
        let Some(variables) = variables.filter(|_| crate::jinja::is_template(&text.text)) else {
            return Ok(Arc::new(text));
        };
        if !text.hidden.is_empty() {
            let message = "a template that holds a secret or an unknown is not rendered";
            return Err(Diagnostic::at(state.at, message).cannot_know());
        }
        let at = text.stretches.first().map_or(state.at, |stretch| stretch.origin);
        let rendering = self.tree.environment(environment).map(|tree| {
            let template = tree.inline_template(text.text.into(), at, self.view().master);
            template.render(self.view(), &tree.files, variables)
        });
        self.text(rendering, environment, state)
    }

    fn text(
        &self,
        rendering: Option<TextRendering>,
        environment: &str,
        state: &State,
    ) -> Result<Arc<TracedText>> {
        let rendering = rendering.ok_or_else(|| {
            Diagnostic::at(state.at, format!("the environment {environment} is not here"))
                .cannot_know()
        })?;
        match &rendering.data {
            Ok(text) => Ok(text.clone()),
            Err(cause) => Err(self.tree.failure_of(&rendering, cause, environment)),
        }
    }
}
