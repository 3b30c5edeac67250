//! The steps of one rendering: Jinja, decryption and parsing, and the gaps that they leave.

use std::sync::Arc;

use super::host::{BOM, FileContext, SlsHost};
use super::inputs::{Inputs, Read};
use super::origins::with_won_arguments;
use super::pipeline::{Format, Pipeline};
use super::{Prepared, Rendering, Role};
use crate::diagnostic::{Diagnostic, DiagnosticKind, Result};
use crate::jinja::{self, Omission, Output, Replacement};
use crate::project::{BoundedMemo, Recent};
use crate::salt::doubt::{UnknownPart, unknown_parts};
use crate::salt::master::OptsFor;
use crate::salt::tree::{Environment, Purpose};
use crate::salt::yaml::{SaltYaml, Yamlex};
use crate::salt::{MinionView, external};
use crate::value::traced_text::Detail;
use crate::value::{Key, Kind, Map, Source, Value};

/// Longer outputs are not worth holding on to.
const MAX_RECENT_BYTES: usize = 64 << 10;

thread_local! {
    /// The outputs parsed last, since `diff` renders each minion for two revisions in a row.
    /// Without it, `diff` on 10,000 minions takes 1.1 times as long.
    static OUTPUTS: Recent<Output, Value> = const { Recent::new() };
}

/// How much text one state file may keep with its data.
const MAX_DOCUMENT_BYTES: usize = 256 << 10;

/// The data that a state file's outputs were read as. A state file reads far more than it prints,
/// so minions that cannot share a rendering often get the same text, and then share a highstate.
pub(super) type Documents = BoundedMemo<String, Arc<(Output, Value)>, MAX_DOCUMENT_BYTES>;

/// One rendering in progress.
pub(super) struct RenderInProgress<'a> {
    pub inputs: Inputs<'a>,
    pub gaps: Vec<Diagnostic>,
    pub omissions: Vec<Omission>,
    missing_import: Option<Source>,
    /// The size of the rendered text.
    pub bytes: usize,
    has_omissions: bool,
    is_text_known: bool,
    replacements: Vec<Replacement>,
}

impl<'a> RenderInProgress<'a> {
    pub fn new(view: MinionView<'a>, reader: OptsFor) -> Self {
        Self {
            inputs: Inputs::new(view, reader),
            gaps: Vec::new(),
            omissions: Vec::new(),
            missing_import: None,
            bytes: 0,
            has_omissions: false,
            is_text_known: false,
            replacements: Vec::new(),
        }
    }

    pub fn in_environment(view: MinionView<'a>, environment: &Environment) -> Self {
        let reader = match environment.purpose {
            Purpose::Pillar => OptsFor::Sls,
            Purpose::States(_) => OptsFor::State,
        };
        let mut render = Self::new(view, reader);
        render.inputs.detail = environment.purpose.detail();
        render
    }

    /// Runs a template with Salt's variables, filters and functions.
    pub fn with_host<T>(
        &mut self,
        context: FileContext,
        run: impl FnOnce(&mut SlsHost) -> jinja::Result<T>,
    ) -> Result<T> {
        let detail = self.inputs.detail;
        let mut host = SlsHost::new(&mut self.inputs, context);
        let result;
        (result, self.replacements) = match detail {
            Detail::Text => (run(&mut host), Vec::new()),
            Detail::Sources => jinja::watching_replacements(|| run(&mut host)),
        };
        result.map_err(|error| {
            let cause = Diagnostic::from(error).or_at(context.source.whole());
            match host.missing {
                Some(template) if cause.kind == DiagnosticKind::MissingTemplate => {
                    self.missing_import = Some(template);
                    cause.lacking(template)
                }
                _ => cause,
            }
        })
    }

    pub fn run_jinja(
        &mut self,
        template: &jinja::Template,
        context: FileContext,
        prepared: &Prepared,
    ) -> Result<Output> {
        // Any variable may come from the defaults, so a rendering always depends on them.
        self.inputs.reads.push((Read::Defaults, context.defaults.cloned()));
        if let Some(defaults) = context.defaults.filter(|defaults| defaults.as_map().is_none()) {
            return Err(Diagnostic::at(
                defaults.origin,
                format!("defaults is a dictionary, not {}", defaults.type_name()),
            ));
        }
        let mut output = self.with_host(context, |host| template.render(host))?;
        // Jinja drops the last newline, and Salt puts it back.
        if prepared.ends_in_newline {
            output.push("\n");
        }
        if context.role == Role::Listing && !output.is_untainted() {
            output = jinja::with_budget(|| output.without_stand_ins()?.without_unknown_keys())?;
        }
        Ok(output)
    }

    /// Reads rendered text as data.
    pub fn read(&mut self, mut output: Output, pipeline: Pipeline) -> Result<Value> {
        if pipeline.decrypts_text {
            output = external::decrypt_text(self.inputs.view.master, &output, &mut self.gaps)?;
        }
        self.bytes = output.text().len();
        let document = match pipeline.format {
            Format::Json if output.text().trim().is_empty() => Ok(Map::default().into()),
            Format::Json => output.read_json(),
            Format::Yamlex => output.read_yaml(&Yamlex),
            Format::Yaml if self.inputs.detail == Detail::Sources => {
                let won = output.with_origins_of_values().read_yaml(&SaltYaml);
                output.read_yaml(&SaltYaml).and_then(|plain| Ok(with_won_arguments(&plain, &won?)))
            }
            Format::Yaml if output.is_untainted() && self.bytes <= MAX_RECENT_BYTES => OUTPUTS
                .with(|recent| {
                    recent.get_or_read(output.clone(), |output| output.read_yaml(&SaltYaml))
                }),
            Format::Yaml | Format::Python => output.read_yaml(&SaltYaml),
        };
        self.omissions.append(&mut output.omissions);
        let cause = match document {
            Ok(document) if self.inputs.is_on_minion() => {
                return Ok(with_known_arguments(with_known_includes(document, &output), &output));
            }
            Ok(document) => return Ok(with_known_includes(document, &output)),
            Err(cause) => cause,
        };
        let inner_mark = output.text().match_indices(BOM).map(|(at, _)| at).find(|at| *at > 0);
        let Some(at) = inner_mark.map(|at| output.origin_at(at)) else { return Err(cause) };
        Err(cause.with_help(format!("{at} has a byte-order mark, which Salt takes as text")))
    }

    /// Like `read`, but an output that is among the `known` ones gives the very same data.
    pub fn read_unless_known(
        &mut self,
        output: Output,
        pipeline: Pipeline,
        known: &Documents,
    ) -> Result<Value> {
        if !output.is_untainted() || !output.omissions.is_empty() || pipeline.decrypts_text {
            return self.read(output, pipeline);
        }
        let text = output.text().to_owned();
        if let Some((_, document)) =
            known.find(&text).map(|it| &**it).filter(|(it, _)| *it == output)
        {
            self.bytes = text.len();
            self.is_text_known = true;
            return Ok(document.clone());
        }
        let document = self.read(output.clone(), pipeline)?;
        known.offer(text, Arc::new((output, document.clone())), self.bytes);
        Ok(document)
    }

    /// `read` makes the `T` of the document that `file` has rendered to.
    pub fn finish<T>(
        mut self,
        document: Result<Value>,
        file: Source,
        read: impl FnOnce(Value) -> T,
    ) -> Rendering<T> {
        let gaps = self.all_gaps(document.as_ref().ok(), file);
        let data = match document {
            Ok(document) => Ok(read(document)),
            // What was unknown here may be the very cause of the failure.
            Err(cause) if cause.is_failure() && !gaps.is_empty() => Err(cause.cannot_know()),
            Err(cause) => Err(cause),
        };
        self.into_rendering(data, gaps, file)
    }

    pub fn into_rendering<T>(
        self,
        data: Result<T>,
        gaps: Vec<Diagnostic>,
        file: Source,
    ) -> Rendering<T> {
        let Inputs { view, reads, is_for_one_minion, warnings, imports, asked_files, .. } =
            self.inputs;
        Rendering {
            has_omissions: self.has_omissions,
            is_unique: is_for_one_minion && !self.is_text_known,
            imports,
            asked_files,
            replacements: self.replacements,
            data,
            gaps,
            warnings: warnings.into_iter().map(|warning| warning.or_at(file.whole())).collect(),
            reads,
            is_for_one_minion,
            missing_import: self.missing_import,
            first_minion: view.minion.id.clone(),
        }
    }

    /// Takes the gaps met so far, and adds one for each omitted statement, each unknown value, each
    /// function that could not be called, and each table that the template has changed.
    pub fn all_gaps(&mut self, document: Option<&Value>, file: Source) -> Vec<Diagnostic> {
        let mut gaps = std::mem::take(&mut self.gaps);
        gaps.append(&mut self.inputs.gaps);
        self.has_omissions = !gaps.is_empty() || !self.omissions.is_empty();
        let doubts = self.inputs.doubts_met();
        let mut reported = foldhash::HashSet::default();
        for Omission { origin, reason } in self.omissions.drain(..) {
            reported.insert((origin, reason.clone()));
            gaps.push(
                UnknownPart { origin, reason }
                    .gap("this part of the template is left out", &doubts),
            );
        }
        for unknown in document.into_iter().flat_map(unknown_parts) {
            if reported.insert((unknown.origin, unknown.reason.clone())) {
                gaps.push(unknown.gap("this value is unknown", &doubts));
            }
        }
        for doubt in &self.inputs.failed_calls {
            let reason = doubt.reason();
            if reported.iter().all(|(_, reported)| *reported != reason) {
                gaps.push(doubt.gap("a call is left out").or_at(file.whole()));
            }
        }
        for table in self.inputs.changed() {
            let message = format!(
                "this template changes {}, which Salt may let later files see",
                table.name()
            );
            gaps.push(Diagnostic::at(file.whole(), message).cannot_know());
            self.has_omissions = true;
        }
        gaps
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

/// A state's list that lacks some arguments is unknown. This gives it back those that it does have,
/// and the unknown as its last item.
fn with_known_arguments(document: Value, output: &Output) -> Value {
    fn restored(value: &Value, known: &Value, depth: usize) -> Value {
        match (&value.kind, &known.kind) {
            (Kind::Unknown(_), Kind::List(items)) if depth == 0 => {
                Value::list(items.iter().chain([value]).cloned().collect(), value.origin)
            }
            (Kind::Map(entries), Kind::Map(known)) if depth > 0 => {
                let entry = |(key, own): (&Key, &Value)| {
                    let own = known.get(key).map_or(own.clone(), |it| restored(own, it, depth - 1));
                    (key.clone(), own)
                };
                Value::map(entries.iter().map(entry).collect::<Map>(), value.origin)
            }
            _ => value.clone(),
        }
    }
    let is_unknown = |list: &Value| matches!(list.kind, Kind::Unknown(_));
    if !document.children().flat_map(Value::children).any(is_unknown) {
        return document;
    }
    let known = jinja::with_budget(|| Ok(output.without_stand_ins()?.read_yaml(&SaltYaml)?));
    // The list stands under an id and a module.
    known.map_or(document.clone(), |known| restored(&document, &known, 2))
}
