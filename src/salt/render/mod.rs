//! From a file to data, through Salt's renderers. Minions that agree on what a template reads share
//! its rendering.

mod banner;
mod data;
mod filters;
mod functions;
mod host;
mod inputs;
mod matching;
mod minion;
mod nested;
mod origins;
mod paths;
mod pipeline;
mod progress;
mod rendering;
mod reuse;
mod serializers;
mod stack;
mod text;

use std::sync::{Arc, OnceLock};

use crate::value::traced_text::Detail;
use host::FileContext;
pub use host::Imports;
use inputs::Inputs;
pub use origins::{Import, PillarLines};
pub use pipeline::Renderers;
use pipeline::{Format, JinjaOptions, Pipeline};
use progress::{Documents, RenderInProgress};
pub use rendering::Rendering;
use reuse::SharedRenderings;
pub use serializers::serialize;
pub use stack::StackTemplates;
pub use text::TextTemplate;

use super::doubt::Doubt;
use super::master::{Master, OptsFor};
use super::tree::{Environment, File, Purpose};
use super::yaml::{self, Yamlex};
use super::{MinionView, external};
use crate::diagnostic::{Diagnostic, Result};
use crate::format::{self, json};
use crate::jinja::{self, Args, Object, Output, Syntax};
use crate::project::utf8;
use crate::python;
use crate::value::{Map, Source, Text, Value};

/// A pillar or state file that gives a `T` once it is rendered for a minion. It need not hold any
/// Jinja.
pub struct Template<T> {
    pub file: File,
    /// The file's name as an SLS. It is empty for any other file.
    pub sls: Text,
    role: Role,
    prepared: OnceLock<Result<Prepared>>,
    renderings: SharedRenderings<Rendering<T>>,
    documents: Documents,
}

/// What a file is rendered for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    /// Its values are data, in which nothing may be missing unseen.
    Data,
    /// It names targets or minions. Those that are known count, whatever else was left out.
    Listing,
    /// It is data for another template, which called `slsutil.renderer`.
    Nested,
    /// It is the text of a file that a state manages.
    Text,
}

/// What is the same for all minions in the rendering of one file.
struct Prepared {
    pipeline: Pipeline,
    /// The compiled template, or `None` if Jinja has nothing to do.
    jinja: Option<(jinja::Template, Syntax)>,
    ends_in_newline: bool,
    /// The file is all white space. Salt hands it to no renderer, so it may even have tabs.
    is_blank: bool,
}

/// Calls one of Salt's execution functions, such as `grains.get`, outside an SLS file. `doubts`
/// gains the reasons for which its result may be unknown.
pub fn call(
    view: MinionView,
    name: &str,
    args: &Args,
    doubts: &mut Vec<Doubt>,
) -> jinja::Result<Object> {
    let mut inputs = Inputs::new(view, OptsFor::Source);
    let result = functions::call(&mut inputs, name, args);
    doubts.extend(inputs.doubts_met());
    result
}

impl<T> Template<T> {
    /// The SLS of this name.
    pub fn new(file: File, sls: Text) -> Self {
        Self { sls, ..Self::in_role(file, Role::Data) }
    }

    pub fn roster(file: File) -> Self {
        Self::in_role(file, Role::Listing)
    }

    fn in_role(file: File, role: Role) -> Self {
        Self {
            file,
            sls: Text::new(),
            role,
            prepared: OnceLock::new(),
            renderings: SharedRenderings::default(),
            documents: Documents::default(),
        }
    }

    /// Whether it was read by the renderer `yamlex`.
    pub fn is_yamlex(&self) -> bool {
        let Some(Ok(prepared)) = self.prepared.get() else { return false };
        prepared.pipeline.format == Format::Yamlex
    }

    /// A top file. If it is Jinja that makes YAML, the text that `rewrite` makes of it is rendered
    /// in its stead.
    pub fn top_file(file: File, master: &Master, rewrite: impl FnOnce(&str) -> String) -> Self {
        let template = Self::in_role(file, Role::Listing);
        template.prepared.get_or_init(|| template.prepare(master, rewrite));
        template
    }

    /// Renders the file, or returns the rendering of a minion that agrees with this one on all that
    /// the template reads. `read` makes the `T` of the document, and must be the same for every
    /// call.
    pub fn render(
        &self,
        view: MinionView,
        environment: &Environment,
        defaults: Option<&Value>,
        read: impl FnOnce(Value) -> T,
    ) -> Arc<Rendering<T>> {
        let purpose = environment.purpose;
        if let Some(known) = self.renderings.find(purpose, |read| read.answer(view, defaults)) {
            return known;
        }
        let mut render = RenderInProgress::in_environment(view, environment);
        let document = match self.prepared(view.master) {
            Ok(prepared) => self.document(prepared, environment, defaults, &mut render),
            Err(cause) => Err(cause.clone()),
        };
        let bytes = render.bytes;
        let rendering = Arc::new(render.finish(document, self.file.source, read));
        if rendering.is_for_one_minion {
            rendering
        } else {
            self.renderings.keep(purpose, &rendering.reads, &rendering, bytes)
        }
    }

    /// Whether all minions meet the same fault in the file, if any: it has no Jinja, or Jinja that
    /// does not parse.
    pub fn fails_alike(&self, master: &Master) -> bool {
        !self.prepared(master).as_ref().is_ok_and(|prepared| prepared.jinja.is_some())
    }

    fn prepared(&self, master: &Master) -> &Result<Prepared> {
        self.prepared.get_or_init(|| self.prepare(master, str::to_owned))
    }

    fn prepare(&self, master: &Master, rewrite: impl FnOnce(&str) -> String) -> Result<Prepared> {
        let File { files, path, source, .. } = &self.file;
        let contents = files.read(path)?;
        let text = utf8(&contents.bytes, *source)?;
        let pipeline = master.renderers.pipeline(text, *source, self.role)?;
        let jinja = if pipeline.has_jinja && jinja::is_template(text) {
            let options =
                if self.sls.is_empty() { JinjaOptions::General } else { JinjaOptions::ForSls };
            let syntax = master.renderers.syntax(text, *source, options)?;
            let text = match pipeline.format {
                Format::Yaml => &rewrite(text),
                Format::Json => without_shebang(text),
                _ => text,
            };
            Some((jinja::Template::file(text, *source, syntax)?, syntax))
        } else {
            None
        };
        Ok(Prepared {
            pipeline,
            jinja,
            ends_in_newline: text.ends_with('\n'),
            is_blank: text.trim().is_empty(),
        })
    }

    fn document(
        &self,
        prepared: &Prepared,
        environment: &Environment,
        defaults: Option<&Value>,
        render: &mut RenderInProgress,
    ) -> Result<Value> {
        let view = render.inputs.view;
        let file = &self.file;
        let Pipeline { format, decrypts_text, decrypts_data, .. } = prepared.pipeline;
        let document = match (&prepared.jinja, format) {
            (Some((template, syntax)), _) => {
                let context = FileContext {
                    environment,
                    path: &file.name,
                    source: file.source,
                    sls: &self.sls,
                    role: self.role,
                    defaults,
                    syntax: *syntax,
                };
                let output = render.run_jinja(template, context, prepared)?;
                if environment.purpose == Purpose::States(Detail::Text) {
                    render.read_unless_known(output, prepared.pipeline, &self.documents)?
                } else {
                    render.read(output, prepared.pipeline)?
                }
            }
            (None, _) if prepared.is_blank => Value::map(Map::default(), file.source.line(1)),
            (None, _) if decrypts_text => {
                let text = file.files.read_text(&file.path)?;
                let text = if format == Format::Json { without_shebang(&text) } else { &text };
                let output = jinja::with_budget(|| Ok(Output::of_file(text, file.source)))?;
                render.read(output, prepared.pipeline)?
            }
            (None, Format::Yaml) => yaml::read(&file.files, &file.path)?,
            (None, Format::Yamlex) => file.files.parse(&file.path, "salt yamlex", parse_yamlex)?,
            (None, Format::Json) => file.files.parse(&file.path, "salt json", parse_json)?,
            (None, Format::Python) if environment.purpose != Purpose::Pillar => {
                let message = "a state file in Python runs only on the minion";
                return Err(Diagnostic::at(file.source.line(1), message).cannot_know());
            }
            (None, Format::Python) => {
                render.inputs.is_for_one_minion = true;
                external::render_python(view, file, &self.sls, &environment.name, &mut render.gaps)?
            }
        };
        Ok(match document {
            empty if !python::is_true(&empty) => Value::map(Map::default(), empty.origin),
            document if decrypts_data => {
                external::render_gpg(view.master, &document, &mut render.gaps)
            }
            document => document,
        })
    }
}

fn parse_yamlex(bytes: &[u8], source: Source) -> Result<Value> {
    format::yaml::parse(bytes, source, &Yamlex)
}

fn parse_json(bytes: &[u8], source: Source) -> Result<Value> {
    let text = without_shebang(utf8(bytes, source)?);
    if text.trim().is_empty() {
        return Ok(Map::default().into());
    }
    json::parse(text, source, json::Flavor::Python)
}

/// JSON has no comments. The empty line stays, so that the others keep their numbers.
fn without_shebang(text: &str) -> &str {
    if text.starts_with("#!") { text.find('\n').map_or("", |end| &text[end..]) } else { text }
}
