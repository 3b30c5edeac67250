//! From a file to data, through Salt's renderers. Minions that agree on what a template reads share
//! its rendering.

mod data;
mod filters;
mod functions;
mod host;
mod inputs;
mod matching;
mod nested;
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

use super::doubt::{Doubt, UnknownPart, unknown_parts};
use super::master::{Master, Reader};
use super::minions::Minion;
use super::tree::{Environment, File};
use super::yaml::{self, SaltYaml, Yamlex};
use super::{Job, external};
use crate::diagnostic::{Diagnostic, DiagnosticKind, Result};
use crate::fleet::Cx;
use crate::format::json;
use crate::jinja::{self, Args, Object, Omission, Output, Syntax};
use crate::project::{Recent, utf8};
use crate::python;
use crate::value::trace::Note;
use crate::value::{Kind, Map, Source, Text, Value};

/// Longer outputs are not worth holding on to.
const MAX_RECENT_BYTES: usize = 64 << 10;

thread_local! {
    static OUTPUTS: Recent<Output, Value> = const { Recent::new() };
}

/// A file that gives a `T` once it is rendered.
pub struct Template<T> {
    pub file: File,
    /// Its name as an SLS; empty for a top file.
    pub sls: Text,
    role: Role,
    prepared: OnceLock<Result<Prepared>>,
    renderings: Reuse<Rendering<T>>,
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
    /// Where the template would be, for want of which the file gives nothing.
    pub missing_import: Option<Source>,
    /// It holds for one minion only.
    is_own: bool,
    /// The minion for which it was made.
    first_minion: Text,
}

/// Calls one of Salt's execution functions, such as `grains.get`, outside an SLS file. `doubts` gains
/// the reasons for which its result may be unknown.
pub fn call(job: Job, name: &str, args: &Args, doubts: &mut Vec<Doubt>) -> jinja::Result<Object> {
    let mut inputs = Inputs::new(job, Reader::Source);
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
            renderings: Reuse::default(),
        }
    }

    /// Whether it was read by the renderer `yamlex`.
    pub fn is_yamlex(&self) -> bool {
        matches!(self.prepared.get(), Some(Ok(prepared)) if prepared.pipeline.format == Format::Yamlex)
    }

    /// A top file. If it is Jinja that makes YAML, the text that `rewrite` makes of it is rendered.
    pub fn rewritten(file: File, master: &Master, rewrite: impl FnOnce(&str) -> String) -> Self {
        let template = Self::in_role(file, Role::Listing);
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
            // What was unknown here may be the very cause of a failure.
            data: document
                .map(read)
                .map_err(|cause| if gaps.is_empty() { cause } else { uncertain(cause) }),
            gaps,
            warnings: warnings
                .into_iter()
                .map(|warning| warning.or_at(self.file.source.whole()))
                .collect(),
            reads,
            is_own,
            missing_import: run.missing_import,
            first_minion: job.minion.id.clone(),
        });
        if is_own {
            rendering
        } else {
            self.renderings.keep(&rendering.reads, &rendering, run.bytes)
        }
    }

    /// Whether all minions meet the same fault in it, if any: it has no Jinja, or Jinja that does not parse.
    pub fn fails_alike(&self, master: &Master) -> bool {
        !self
            .prepared
            .get_or_init(|| self.prepare(master, str::to_owned))
            .as_ref()
            .is_ok_and(|it| it.jinja.is_some())
    }

    fn prepare(&self, master: &Master, rewrite: impl FnOnce(&str) -> String) -> Result<Prepared> {
        let File { files, path, source, .. } = &self.file;
        let contents = files.read(path)?;
        let text = utf8(&contents.bytes, *source)?;
        let pipeline = master.renderers.pipeline(text, *source, self.role)?;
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
        let Pipeline { format, decrypts_text, decrypts_data, .. } = prepared.pipeline;
        let document = match (&prepared.jinja, format) {
            (Some((template, syntax)), _) => {
                let context = Context {
                    environment,
                    file,
                    sls: &self.sls,
                    role: self.role,
                    defaults,
                    syntax: *syntax,
                };
                let output = run.jinja(template, context, prepared)?;
                run.read(output, prepared.pipeline)?
            }
            (None, _) if prepared.is_blank => Value::map(Map::default(), file.source.line(1)),
            (None, _) if decrypts_text => {
                let text = file.files.read_text(&file.path)?;
                let text = if format == Format::Json { without_shebang(&text) } else { &text };
                let output = jinja::with_budget(|| Ok(Output::of_file(text, file.source)))?;
                run.read(output, prepared.pipeline)?
            }
            (None, Format::Yaml) => yaml::read(&file.files, &file.path)?,
            (None, Format::Yamlex) => {
                file.files.parse(&file.path, "salt yamlex", |bytes, source| {
                    crate::format::yaml::parse(bytes, source, &Yamlex)
                })?
            }
            (None, Format::Json) => {
                file.files.parse(&file.path, "salt json", |bytes, source| match without_shebang(
                    utf8(bytes, source)?,
                ) {
                    text if text.trim().is_empty() => Ok(Map::default().into()),
                    text => json::parse(text, source, json::Flavor::Python),
                })?
            }
            (None, Format::Python) => {
                run.inputs.is_own = true;
                external::render_python(job, file, &self.sls, &environment.name, &mut run.gaps)?
            }
        };
        Ok(match document {
            empty if !python::is_true(&empty) => Value::map(Map::default(), empty.origin),
            document if decrypts_data => external::render_gpg(job.master, &document, &mut run.gaps),
            document => document,
        })
    }
}

/// A list of includes that lacks some items is unknown. The items that it does have still apply.
fn with_known_includes(mut document: Value, output: &Output) -> Value {
    if output.is_untainted()
        || !document.get("include").is_some_and(|include| matches!(include.kind, Kind::Unknown(_)))
    {
        return document;
    }
    let known = jinja::with_budget(|| Ok(output.without_stand_ins()?.read_yaml(&SaltYaml)?)).ok();
    if let Some(includes) =
        known.as_ref().and_then(|known| known.get("include")).filter(|it| it.as_list().is_some())
        && let Kind::Map(entries) = &mut document.kind
    {
        Arc::make_mut(entries).insert("include".into(), includes.clone());
    }
    document
}

/// A failure that Salt may not meet.
fn uncertain(cause: Diagnostic) -> Diagnostic {
    if cause.is_failure() { cause.cannot_know() } else { cause }
}

/// JSON has no comments. The empty line stays, so that the others keep their numbers.
fn without_shebang(text: &str) -> &str {
    if text.starts_with("#!") { text.find('\n').map_or("", |end| &text[end..]) } else { text }
}

/// One rendering in progress.
struct Run<'a> {
    inputs: Inputs<'a>,
    gaps: Vec<Diagnostic>,
    omissions: Vec<Omission>,
    missing_import: Option<Source>,
    /// The size of the rendered text.
    bytes: usize,
}

impl<'a> Run<'a> {
    fn new(job: Job<'a>, reader: Reader) -> Self {
        Self {
            inputs: Inputs::new(job, reader),
            gaps: Vec::new(),
            omissions: Vec::new(),
            missing_import: None,
            bytes: 0,
        }
    }

    fn jinja(
        &mut self,
        template: &jinja::Template,
        context: Context,
        prepared: &Prepared,
    ) -> Result<Output> {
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
            match host.missing {
                Some(template) if cause.kind == DiagnosticKind::MissingTemplate => {
                    self.missing_import = Some(template);
                    cause.lacking(template)
                }
                _ => cause,
            }
        })?;
        // Jinja drops the last newline, and Salt puts it back.
        output.push(if prepared.ends_in_newline { "\n" } else { "" });
        if context.role == Role::Listing && !output.is_untainted() {
            output = jinja::with_budget(|| output.without_stand_ins())?;
        }
        Ok(output)
    }

    /// The data in the text.
    fn read(&mut self, mut output: Output, pipeline: Pipeline) -> Result<Value> {
        if pipeline.decrypts_text {
            output = external::decrypt_text(self.inputs.job.master, &output, &mut self.gaps)?;
        }
        self.bytes = output.text().len();
        let document = match pipeline.format {
            Format::Json if output.text().trim().is_empty() => Ok(Map::default().into()),
            Format::Json => output.read_json(),
            Format::Yamlex => output.read_yaml(&Yamlex),
            Format::Yaml if output.is_untainted() && self.bytes <= MAX_RECENT_BYTES => OUTPUTS
                .with(|recent| {
                    recent.get_or_read(output.clone(), |output| output.read_yaml(&SaltYaml))
                }),
            Format::Yaml | Format::Python => output.read_yaml(&SaltYaml),
        };
        self.omissions.append(&mut output.omissions);
        let cause = match document {
            Ok(document) => return Ok(with_known_includes(document, &output)),
            Err(cause) => cause,
        };
        let inner_mark = output.text().match_indices(BOM).map(|(at, _)| at).find(|at| *at > 0);
        let Some(at) = inner_mark.map(|at| output.origin_at(at)) else { return Err(cause) };
        Err(cause.with_help(format!("{at} has a byte-order mark, which Salt takes as text")))
    }

    /// With each unknown value, and each function that could not be called.
    fn all_gaps(&mut self, document: Option<&Value>, file: Source) -> Vec<Diagnostic> {
        let mut gaps = std::mem::take(&mut self.gaps);
        gaps.append(&mut self.inputs.gaps);
        let doubts = self.inputs.doubts_met();
        let mut told = foldhash::HashSet::default();
        for Omission { origin, reason } in self.omissions.drain(..) {
            told.insert((origin, reason.clone()));
            gaps.push(
                UnknownPart { origin, reason }
                    .gap("this part of the template is left out", &doubts),
            );
        }
        for unknown in document.into_iter().flat_map(unknown_parts) {
            if told.insert((unknown.origin, unknown.reason.clone())) {
                gaps.push(unknown.gap("this value is unknown", &doubts));
            }
        }
        for doubt in &self.inputs.lacking {
            let reason = doubt.reason();
            if told.iter().all(|(_, told)| *told != reason) {
                gaps.push(doubt.gap("a call is left out").or_at(file.whole()));
            }
        }
        for table in self.inputs.changed() {
            let message = format!(
                "this template changes {}, which Salt may let later files see",
                table.name()
            );
            gaps.push(Diagnostic::at(file.whole(), message).cannot_know());
        }
        gaps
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
        self.reads
            .iter()
            .filter_map(|(read, _)| if let Read::Grain(name) = read { Some(name) } else { None })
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
