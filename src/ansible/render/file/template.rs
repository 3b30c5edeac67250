//! The module `template`. A template is found and compiled once for a task, and rendered once for
//! all hosts that agree on what it reads.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use super::inputs::{SharedText, SharedTexts};
use super::{FileText, as_secret, encrypted, restore_line_breaks, secret_failure};
use crate::ansible::render::header::TemplateStyle;
use crate::ansible::render::scope::{Scope, TemplateString};
use crate::diagnostic::{Diagnostic, Result};
use crate::jinja::{self, Error, NativeFile, Template};
use crate::value::traced_text::{Detail, Stretch, TracedText};
use crate::value::{Origin, Source, Text, Value};

/// Once a template has passed a limit for this many hosts, it is refused for the others untried.
const MAX_REFUSALS: usize = 2;

/// What one task asks of the module, with its arguments rendered.
pub struct TemplateCall<'a> {
    pub src: &'a Text,
    pub dest: &'a Text,
    /// What the options say about how the template is read, if there are any.
    pub style: Option<Box<TemplateStyle>>,
    /// The line of the task.
    pub at: Origin,
}

/// All that decides which file a task's `src` names, and how it is read.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct TemplateKey {
    task: Option<usize>,
    src: Text,
    style: Option<Box<TemplateStyle>>,
}

/// A template as one task finds it.
pub struct PreparedTemplate {
    pub source: Source,
    path: PathBuf,
    /// The directories in which its includes are looked for.
    include_path: Arc<[PathBuf]>,
    body: Body,
    texts: SharedTexts,
    refusals: AtomicUsize,
    /// The first limit that it passed.
    refusal: OnceLock<Diagnostic>,
}

enum Body {
    /// The text needs no variables: it has no tags, cannot be read, or does not compile.
    Fixed(Result<Arc<TracedText>>),
    Compiled(CompiledBody),
}

struct CompiledBody {
    template: Arc<Template>,
    string: TemplateString,
    /// The style with what the header says.
    style: Arc<TemplateStyle>,
}

impl Scope<'_> {
    /// Finds the template that a task names. An error is Ansible's too.
    pub fn prepare_template(&self, call: &TemplateCall) -> Result<Arc<PreparedTemplate>> {
        let key = TemplateKey {
            task: self.play_number(),
            src: call.src.clone(),
            style: call.style.clone(),
        };
        let prepare = || {
            let found = jinja::with_budget(|| self.find_file("templates", call.src))?;
            let missing = || Diagnostic::at(call.at, format!("there is no template {}", call.src));
            let path = found.filter(|path| !self.files().is_dir(path)).ok_or_else(missing)?;
            let bases = self.search_path().chain(path.parent());
            Ok(Arc::new(PreparedTemplate {
                source: self.files().source(&path),
                include_path: bases
                    .flat_map(|base| [base.join("templates"), base.into()])
                    .collect(),
                body: self.read_body(&path, &self.style_of(call)),
                path,
                texts: SharedTexts::default(),
                refusals: AtomicUsize::new(0),
                refusal: OnceLock::new(),
            }))
        };
        self.cache().prepared_templates.get_or_make(key, || (prepare(), 1)).0
    }

    /// Returns the text that the task writes.
    pub fn template_text(
        &mut self,
        prepared: &PreparedTemplate,
        call: &TemplateCall,
        detail: Detail,
    ) -> FileText {
        let body = match &prepared.body {
            Body::Fixed(content) => return FileText { content: content.clone(), gaps: Vec::new() },
            Body::Compiled(body) => body,
        };
        let is_shareable = detail == Detail::Text;
        if is_shareable
            && let Some(shared) = prepared.texts.find(|name| self.input(name, call))
            && let Some(text) = shared.for_host(|| self.printed_host_name())
        {
            return text;
        }
        if prepared.refusals.load(Ordering::Relaxed) >= MAX_REFUSALS
            && let Some(refusal) = prepared.refusal.get()
        {
            return FileText { content: Err(refusal.clone()), gaps: Vec::new() };
        }
        let mut scope = self.template_scope(call.src, &prepared.path, Some(call.dest));
        scope.template_path = Some(prepared.include_path.clone());
        scope.template_style = Some(body.style.clone());
        scope.traced_item = self.traced_item.clone();
        let mut host_names = Vec::new();
        let content = scope.render_body(body, call, detail).map(|file| {
            host_names = file.slots;
            Arc::new(file.text)
        });
        if let Some(refusal) = content.as_ref().err().filter(|error| !error.is_failure()) {
            prepared.refusal.get_or_init(|| refusal.clone());
            prepared.refusals.fetch_add(1, Ordering::Relaxed);
        }
        let read = scope.dependencies;
        let text = FileText { content, gaps: read.gaps.iter().cloned().collect() };
        let is_all_shown = text.content.as_ref().is_ok_and(|content| content.hidden.is_empty());
        if is_shareable && !read.include_host() && (host_names.is_empty() || is_all_shown) {
            let cache = self.cache();
            let shared = SharedText { text: text.clone(), host_names };
            prepared.texts.keep(&read.names, |name| self.input(name, call), shared, cache);
        }
        text
    }

    fn style_of(&self, call: &TemplateCall) -> TemplateStyle {
        call.style.as_deref().cloned().unwrap_or_else(|| TemplateStyle::of(self.syntax()))
    }

    /// Returns a variable as far as it differs between the renderings of one prepared template.
    fn input(&mut self, name: &str, call: &TemplateCall) -> Option<Value> {
        match name {
            "template_destpath" => Some(Value::text(call.dest, Origin::BUILT_IN)),
            _ => self.unrendered(name),
        }
    }

    fn render_body(
        &mut self,
        body: &CompiledBody,
        call: &TemplateCall,
        detail: Detail,
    ) -> Result<NativeFile> {
        let mut file = self.run_file(&body.template, body.string.clone(), detail)?;
        // Since 2.19, a result that is no string gets no line break, and a header does not say
        // which kind the others get.
        let style = if self.is_lazy() { &self.style_of(call) } else { &*body.style };
        if file.is_string || !self.is_lazy() {
            restore_line_breaks(&mut file.text, &body.string.text, &style.layout.newline);
        }
        if detail == Detail::Sources && file.text.stretches.is_empty() {
            file.text.stretches.push(Stretch { start: 0, origin: body.string.origin });
        }
        Ok(file)
    }

    fn read_body(&self, path: &Path, style: &TemplateStyle) -> Body {
        let fixed = |text: TracedText| Body::Fixed(Ok(text.into()));
        let file = match jinja::with_budget(|| self.read_file(path)) {
            Ok(file) => file,
            Err(Error::Unknown(reason)) => return fixed(TracedText::unknown(reason)),
            Err(Error::Encrypted) => return fixed(encrypted()),
            Err(error) => return Body::Fixed(Err(error.into())),
        };
        let origin = file.origin;
        // Since 2.19 such a text is not read by Jinja, which would change its line breaks.
        if self.is_lazy()
            && !TemplateStyle::has_header(&file.text)
            && !style.layout.finds_tag_in(&file.text)
        {
            let text = line_by_line(&file.text, origin.source);
            return fixed(if file.is_secret { as_secret(text, origin) } else { text });
        }
        let mut style = style.clone();
        let compiled = style
            .read_header(&file.text, origin, self.is_lazy())
            .and_then(|text| self.cache().compiled_file(text, origin.source, &style));
        match compiled {
            Ok(template) => {
                let variable = origin.source.name();
                let string =
                    TemplateString { variable, text: file.text, origin, is_secret: file.is_secret };
                Body::Compiled(CompiledBody { template, string, style: style.into() })
            }
            Err(error) if file.is_secret => Body::Fixed(Err(secret_failure(error, origin))),
            Err(error) => Body::Fixed(Err(error)),
        }
    }
}

fn line_by_line(text: &str, source: Source) -> TracedText {
    jinja::Output::of_file(text, source).into_traced_text(Detail::Sources)
}
