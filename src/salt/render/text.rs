//! The template of a file that a state manages (`file.get_managed`).

use std::sync::Arc;

use super::host::{BOM, FileContext, SlsHost};
use super::inputs::Read;
use super::pipeline::{JinjaOptions, without_header};
use super::progress::RenderInProgress;
use super::reuse::SharedRenderings;
use super::{Rendering, Role};
use crate::diagnostic::Result;
use crate::jinja::{self, Syntax};
use crate::salt::MinionView;
use crate::salt::master::Master;
use crate::salt::tree::{Environment, File};
use crate::value::traced_text::TracedText;
use crate::value::{Origin, Source, Value};

pub struct TextTemplate {
    pub source: Source,
    compiled: Result<(jinja::Template, Syntax)>,
    ends_in_newline: bool,
    renderings: SharedRenderings<Rendering<Arc<TracedText>>>,
}

impl TextTemplate {
    pub fn of_file(file: &File, master: &Master) -> Self {
        let text = file.files.read_text(&file.path);
        let compile = |text: &str, syntax| jinja::Template::file(text, file.source, syntax);
        match text {
            Ok(text) => Self::new(&text, file.source, master, compile),
            // Salt copies a file that is no text as it is.
            Err(cause) => Self::new("", file.source, master, |_, _| Err(cause.cannot_know())),
        }
    }

    /// The template that a state has as its `contents`.
    pub fn inline(text: &str, at: Origin, master: &Master) -> Self {
        Self::new(text, at.source, master, |text, syntax| jinja::Template::value(text, at, syntax))
    }

    fn new(
        text: &str,
        source: Source,
        master: &Master,
        compile: impl FnOnce(&str, Syntax) -> Result<jinja::Template>,
    ) -> Self {
        let syntax = master.renderers.syntax(text, source, JinjaOptions::General);
        let compiled = syntax.and_then(|syntax| {
            let text = without_header(text, syntax);
            // Salt keeps a byte-order mark. After a comment, so does our Jinja.
            let text = if text.starts_with(BOM) { format!("{{##}}{text}").into() } else { text };
            Ok((compile(&text, syntax)?, syntax))
        });
        let ends_in_newline = text.ends_with('\n');
        Self { source, compiled, ends_in_newline, renderings: SharedRenderings::default() }
    }

    /// Renders the file with the state's `variables`, or returns the rendering of a minion that
    /// agrees with this one on all that the template reads.
    pub fn render(
        &self,
        view: MinionView,
        environment: &Environment,
        variables: &Value,
    ) -> Arc<Rendering<Arc<TracedText>>> {
        let purpose = environment.purpose;
        if let Some(known) = self.renderings.find(purpose, |it| it.answer(view, Some(variables))) {
            return known;
        }
        let mut render = RenderInProgress::in_environment(view, environment);
        render.inputs.reads.push((Read::Defaults, Some(variables.clone())));
        let text = self.compiled.as_ref().map_err(Clone::clone).and_then(|(template, syntax)| {
            let context = FileContext {
                environment,
                path: "",
                source: self.source,
                sls: "",
                role: Role::Text,
                defaults: Some(variables),
                syntax: *syntax,
            };
            render.with_host(context, |host: &mut SlsHost| template.render_file(host))
        });
        let text = text.map(|mut text| {
            // Jinja drops the last newline, and Salt puts it back.
            if self.ends_in_newline {
                text.text.push('\n');
            }
            Arc::new(text)
        });
        let bytes = text.as_ref().map_or(0, |text| text.text.len());
        let rendering = Arc::new(render.into_rendering(text, Vec::new(), self.source));
        if rendering.is_for_one_minion {
            return rendering;
        }
        self.renderings.keep(purpose, &rendering.reads, &rendering, bytes)
    }
}
