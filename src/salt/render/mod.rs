//! From a file to data, through Salt's renderers. Minions that agree on what a template reads share
//! its rendering.

mod data;
mod filters;
mod functions;
mod host;
mod inputs;
mod matching;
mod pipeline;
mod plain;
mod reuse;

use std::sync::{Arc, OnceLock};

pub use host::Imports;
use host::{BOM, Context, Host};
use inputs::{Inputs, Read};
pub use pipeline::Renderers;
use pipeline::{Format, Pipeline};
pub use plain::Plain;
use reuse::Reuse;

use super::master::{Master, Reader};
use super::minions::{Minion, with_grain_help};
use super::tree::{Environment, File};
use super::yaml::{self, SaltYaml, Yamlex};
use super::{Job, external, python};
use crate::diagnostic::{Diagnostic, DiagnosticKind, Result};
use crate::fleet::Cx;
use crate::format::jinja::{self, Args, Object, Syntax};
use crate::format::json;
use crate::project::{Recent, utf8};
use crate::value::trace::Note;
use crate::value::{Kind, Map, Source, Text, Value};

/// Longer outputs are not worth holding on to.
const MAX_RECENT_BYTES: usize = 64 << 10;

thread_local! {
    static OUTPUTS: Recent<jinja::Output, Value> = const { Recent::new() };
}

/// A file that gives a `T` once it is rendered.
pub struct Template<T> {
    pub file: File,
    /// Its name as an SLS; empty for a top file.
    pub sls: Text,
    prepared: OnceLock<Result<Prepared>>,
    renderings: Reuse<Rendering<T>>,
}

struct Prepared {
    pipeline: Pipeline,
    /// `None` if Jinja has nothing to do.
    jinja: Option<(jinja::Template, Syntax)>,
    ends_in_newline: bool,
    /// Salt hands such a file to no renderer, so it may even have tabs.
    is_blank: bool,
}

pub struct Rendering<T> {
    /// An error if the file gives nothing.
    pub data: Result<T>,
    gaps: Vec<Diagnostic>,
    warnings: Vec<Diagnostic>,
    reads: Vec<(Read, Option<Value>)>,
    /// The minion for which it was made.
    first_minion: Text,
}

/// Calls one of Salt's execution functions, such as `grains.get`, outside an SLS file.
pub fn call(job: Job, name: &str, args: &Args) -> jinja::Result<Object> {
    functions::call(&mut Inputs::new(job, Reader::Source), name, args)
}

impl<T> Template<T> {
    pub fn new(file: File, sls: Text) -> Self {
        Self { file, sls, prepared: OnceLock::new(), renderings: Reuse::default() }
    }

    /// A top file. If it is Jinja that makes YAML, the text that `rewrite` makes of it is rendered.
    pub fn rewritten(file: File, master: &Master, rewrite: impl FnOnce(&str) -> String) -> Self {
        let template = Self::new(file, Text::new());
        template.prepared.get_or_init(|| template.prepare(master, rewrite));
        template
    }

    /// `read` makes the `T` of the rendered document; it must be the same for every call.
    pub fn render(
        &self,
        job: Job,
        environment: &Environment,
        defaults: Option<&Value>,
        read: impl FnOnce(Value) -> T,
    ) -> Arc<Rendering<T>> {
        if let Some(known) = self.renderings.find(|read| read.answer(job, defaults)) {
            return known;
        }
        let mut run = Run::new(job, Reader::Sls);
        let document = match self.prepared.get_or_init(|| self.prepare(job.master, str::to_owned)) {
            Ok(prepared) => self.document(prepared, environment, defaults, &mut run),
            Err(cause) => Err(cause.clone()),
        };
        let gaps = run.all_gaps(document.as_ref().ok(), self.file.source);
        let Inputs { reads, is_own, warnings, .. } = run.inputs;
        let rendering = Arc::new(Rendering {
            data: document.map(read),
            gaps,
            warnings: warnings.into_iter().map(|warning| warning.or_at(self.file.source.whole())).collect(),
            reads,
            first_minion: job.minion.id.clone(),
        });
        if is_own { rendering } else { self.renderings.keep(&rendering.reads, &rendering, run.bytes) }
    }

    /// Whether all minions meet the same fault in it, if any: it has no Jinja, or Jinja that does not parse.
    pub fn fails_alike(&self, master: &Master) -> bool {
        !self.prepared.get_or_init(|| self.prepare(master, str::to_owned)).as_ref().is_ok_and(|it| it.jinja.is_some())
    }

    fn prepare(&self, master: &Master, rewrite: impl FnOnce(&str) -> String) -> Result<Prepared> {
        let File { files, path, source, .. } = &self.file;
        let contents = files.read(path)?;
        let text = utf8(&contents.bytes, *source)?;
        let pipeline = master.renderers.pipeline(text, *source)?;
        let jinja = (pipeline.has_jinja && jinja::is_template(text)).then(|| {
            let syntax = master.renderers.syntax(text, *source, !self.sls.is_empty())?;
            let text = match pipeline.format {
                Format::Yaml => &rewrite(text),
                Format::Json => without_shebang(text),
                _ => text,
            };
            Ok::<_, Diagnostic>((jinja::Template::file(text, *source, syntax)?, syntax))
        });
        Ok(Prepared {
            pipeline,
            jinja: jinja.transpose()?,
            ends_in_newline: text.ends_with('\n'),
            is_blank: text.trim().is_empty(),
        })
    }

    fn document(
        &self,
        prepared: &Prepared,
        environment: &Environment,
        defaults: Option<&Value>,
        run: &mut Run,
    ) -> Result<Value> {
        let (job, file) = (run.inputs.job, &self.file);
        let Pipeline { format, has_gpg, .. } = prepared.pipeline;
        let document = match (&prepared.jinja, format) {
            (Some((template, syntax)), _) => {
                let context = Context { environment, file, sls: &self.sls, defaults, syntax: *syntax };
                run.jinja(template, context, prepared)?
            }
            (None, _) if prepared.is_blank => Value::map(Map::default(), file.source.line(1)),
            (None, Format::Yaml) => yaml::read(&file.files, &file.path)?,
            (None, Format::Yamlex) => file
                .files
                .parse(&file.path, "salt yamlex", |bytes, source| crate::format::yaml::parse(bytes, source, &Yamlex))?,
            (None, Format::Json) => {
                file.files.parse(&file.path, "salt json", |bytes, source| {
                    match without_shebang(utf8(bytes, source)?) {
                        text if text.trim().is_empty() => Ok(Map::default().into()),
                        text => json::parse(text, source, json::Flavor::Python),
                    }
                })?
            }
            (None, Format::Python) => {
                run.inputs.is_own = true;
                external::render_python(job, file, &self.sls, &environment.name, &mut run.gaps)?
            }
        };
        Ok(match document {
            empty if !python::is_true(&empty) => Value::map(Map::default(), empty.origin),
            document if has_gpg => external::render_gpg(job.master, &document, &mut run.gaps),
            document => document,
        })
    }
}

/// JSON has no comments. The empty line stays, so that the others keep their numbers.
fn without_shebang(text: &str) -> &str {
    if text.starts_with("#!") { text.find('\n').map_or("", |end| &text[end..]) } else { text }
}

/// One rendering in progress.
struct Run<'a> {
    inputs: Inputs<'a>,
    gaps: Vec<Diagnostic>,
    /// The size of the rendered text.
    bytes: usize,
}

impl<'a> Run<'a> {
    fn new(job: Job<'a>, reader: Reader) -> Self {
        Self { inputs: Inputs::new(job, reader), gaps: Vec::new(), bytes: 0 }
    }

    fn jinja(&mut self, template: &jinja::Template, context: Context, prepared: &Prepared) -> Result<Value> {
        self.inputs.reads.push((Read::Defaults, context.defaults.cloned()));
        if let Some(defaults) = context.defaults.filter(|defaults| defaults.as_map().is_none()) {
            return Err(Diagnostic::at(
                defaults.origin,
                format!("defaults is a dictionary, not {}", defaults.type_name()),
            ));
        }
        let mut host = Host::new(&mut self.inputs, context);
        let mut output = template.render(&mut host).map_err(|error| {
            let cause = Diagnostic::from(error).or_at(context.file.source.whole());
            let is_missing_template = cause.message.starts_with("there is no template");
            match host.missing {
                Some(template) if is_missing_template => cause.lacking(template),
                _ => cause,
            }
        })?;
        // Jinja drops the last newline, and Salt puts it back.
        output.push(if prepared.ends_in_newline { "\n" } else { "" });
        self.bytes = output.text().len();
        let document = match prepared.pipeline.format {
            Format::Json if output.text().trim().is_empty() => Ok(Map::default().into()),
            Format::Json => output.read_json(),
            Format::Yamlex => output.read_yaml(&Yamlex),
            Format::Yaml if output.is_clear() && self.bytes <= MAX_RECENT_BYTES => {
                OUTPUTS.with(|recent| recent.get_or_read(output.clone(), |output| output.read_yaml(&SaltYaml)))
            }
            Format::Yaml | Format::Python => output.read_yaml(&SaltYaml),
        };
        self.gaps.append(&mut output.gaps);
        let Err(cause) = document else { return document };
        let inner_mark = output.text().match_indices(BOM).map(|(at, _)| at).find(|at| *at > 0);
        let Some(at) = inner_mark.map(|at| output.origin_at(at)) else { return Err(cause) };
        Err(cause.with_help(format!("{at} has a byte-order mark, which Salt takes as text")))
    }

    /// With each unknown value, and each function that could not be called.
    fn all_gaps(&mut self, document: Option<&Value>, file: Source) -> Vec<Diagnostic> {
        let mut gaps = std::mem::take(&mut self.gaps);
        document.into_iter().for_each(|document| add_unknowns(document, &mut gaps));
        for (reason, source) in &self.inputs.lacking {
            if !gaps.iter().any(|gap| gap.message.contains(reason.as_str())) {
                gaps.push(Diagnostic::at(file.whole(), reason.as_str()));
            }
            gaps.iter_mut()
                .filter(|gap| gap.message.contains(reason.as_str()))
                .for_each(|gap| gap.kind = DiagnosticKind::Absent(*source));
        }
        gaps.extend(self.inputs.changed().map(|table| {
            let message = format!("this template changes {}, which Salt may let later files see", table.name());
            Diagnostic::at(file.whole(), message)
        }));
        gaps.into_iter().map(with_grain_help).collect()
    }
}

fn add_unknowns(value: &Value, gaps: &mut Vec<Diagnostic>) {
    match &value.exposed().kind {
        Kind::Unknown(reason) => gaps.push(Diagnostic::at(value.origin, format!("this value is unknown: {reason}"))),
        _ => value.exposed().children().for_each(|child| add_unknowns(child, gaps)),
    }
}

impl<T> Rendering<T> {
    /// Hands over its gaps and warnings.
    pub fn report(&self, cx: &mut Cx) {
        self.gaps.iter().for_each(|gap| cx.gap(gap.clone()));
        self.warnings.iter().for_each(|warning| cx.warn(warning.clone()));
    }

    /// Whether it met nothing that is unknown here, so that a fault in it is Salt's too.
    pub fn is_whole(&self) -> bool {
        self.gaps.is_empty()
    }

    /// Whether it was made for another minion.
    pub fn is_shared_with(&self, minion: &Minion) -> bool {
        self.first_minion != minion.id
    }

    pub fn grains_read(&self) -> impl Iterator<Item = &Text> {
        self.reads.iter().filter_map(|(read, _)| if let Read::Grain(name) = read { Some(name) } else { None })
    }

    /// The grains and pillar keys that the template read, as this minion has them.
    pub fn notes(&self, job: Job) -> impl Iterator<Item = Note> {
        self.reads.iter().filter_map(move |(read, _)| {
            let name = match read {
                Read::Grain(name) => format!("grains.{name}"),
                Read::PillarKey(key) => format!("pillar.{key}"),
                Read::WholePillar | Read::Defaults => return None,
            };
            Some(Note::Used { name, value: read.answer(job, None), key: None })
        })
    }
}
