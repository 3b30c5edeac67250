//! What is loaded only while a play runs: the file or role of an include, and the handlers.

use std::path::PathBuf;
use std::sync::Arc;

use super::Play;
use super::compile::{Compiler, Faults};
use super::paths::PathSearch;
use super::site::{
    Body, Context, Handler, HandlerList, HandlerSource, Handlers, Instruction, Section, Site,
    Target,
};
use super::syntax::{Action, Keywords};
use crate::ansible::loader::Secrecy;
use crate::ansible::render::Renderer;
use crate::ansible::variables::LayerSet;
use crate::diagnostic::Result;
use crate::fleet::Cx;
use crate::value::Value;

impl Play {
    /// Finds the file that an `include_tasks` names. One that is known to lie elsewhere gives `None`
    /// and a gap.
    pub fn included_file(
        &self,
        renderer: &Renderer,
        site: &Site,
        name: &str,
        cx: &mut Cx,
    ) -> Result<Option<PathBuf>> {
        let search = PathSearch {
            project: renderer.project(),
            directory: &self.base_dir.path,
            at: site.task.at,
        };
        let found =
            search.first(self.task_directories(&site.context, Action::IncludeTasks), name, cx);
        if found.is_none() {
            search.report_absent("task file", name, name.into(), cx)?;
        }
        Ok(found)
    }

    /// Loads what an include names. `parameters` are those that its tasks will have. What Ansible
    /// would fail at is a gap of the body, and an error says that a limit was passed.
    pub fn included(
        &self,
        renderer: &Renderer,
        site: &Site,
        target: &Target,
        parameters: &LayerSet,
    ) -> Result<Arc<Body>> {
        let bodies = site.bodies.get_or_init(Default::default);
        // The name of an import may use a loop's item, and so give another body each time.
        let is_lasting = |body: &Arc<Body>| !body.has_rendered || parameters.data().is_empty();
        if let Some(body) = bodies.get(target).filter(is_lasting) {
            return Ok(body);
        }
        let mut compiler = Compiler::new(renderer, self, Faults::AreGaps);
        compiler.include_parameters = parameters.clone();
        let context = context_inside(site);
        let loaded = match target {
            Target::File(path) => compiler.task_file(path, context),
            Target::Role(arguments) => {
                let arguments = arguments.as_map().cloned().unwrap_or_default();
                compiler.role_of_task(&site.task, &arguments, &context)
            }
        };
        compiler.tolerate(loaded)?;
        let body = Arc::new(compiler.body);
        Ok(if is_lasting(&body) { bodies.keep(target.clone(), body).clone() } else { body })
    }

    /// Returns the handlers that a body of this play brings.
    pub fn handlers<'a>(&self, renderer: &Renderer, body: &'a Body) -> &'a Handlers {
        body.handlers.get_or_init(|| {
            let mut compiler = Compiler::new(renderer, self, Faults::AreGaps);
            let lists = body.handler_lists.iter().map(|list| compiler.handlers(list)).collect();
            Handlers { lists, cx: compiler.body.cx }
        })
    }

    /// Renders a name as it would be at this site before there are hosts.
    pub fn render_without_host(
        &self,
        renderer: &Renderer,
        site: &Site,
        written: &Value,
    ) -> Result<Value> {
        let context = site.context.inside(&site.task.keywords);
        Compiler::new(renderer, self, Faults::AreGaps).render(written, &context)
    }
}

impl Compiler<'_> {
    fn handlers(&mut self, list: &HandlerList) -> Vec<Handler> {
        let context = Context { section: Section::Handlers, ..Context::clone(&list.context) };
        let loaded = match &list.source {
            HandlerSource::File(path) => self.file_of_role(path, context),
            HandlerSource::Written(entries) => {
                entries.clone().and_then(|entries| self.entries(&entries, &context.into()))
            }
        };
        self.body.cx.gaps.extend(loaded.err());
        let mut handlers = Vec::new();
        for instruction in std::mem::take(&mut self.body.instructions) {
            let Instruction::Task(site) = instruction else { continue };
            let name =
                site.task.name.as_ref().and_then(|name| self.render(name, &site.context).ok());
            handlers.push(Handler { site, name });
        }
        handlers
    }
}

/// Returns what the tasks of an include inherit: all that is around it, its `vars` and its `apply`,
/// but none of its own other keywords.
fn context_inside(include: &Site) -> Context {
    let mut context = Context::clone(&include.context);
    context.add_vars(&include.task.keywords);
    context.keywords.collections.splice(0..0, include.task.keywords.collections.iter().cloned());
    context.parameters = LayerSet::default();
    context.import_depth = 0;
    match include.task.argument(&["apply"]) {
        // The values are secrets already if they need to be.
        Some(applied) => context.inside(&Keywords::of(applied, Secrecy::Public)),
        None => context,
    }
}
