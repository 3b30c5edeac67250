//! One source being asked about one minion: what it may use, and what it leaves for the report.

use std::any::Any;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::taints::TaintTracker;
use super::{Arguments, ExtPillar};
use crate::diagnostic::{Diagnostic, DiagnosticKind};
use crate::fleet::{Cx, SourceState};
use crate::outside::{Answer, Failure, Output, Program, Request, Response};
use crate::project::Memo;
use crate::python;
use crate::salt::MinionView;
use crate::salt::doubt::{Doubt, unknown_parts};
use crate::salt::master::Master;
use crate::salt::merge::PillarPart;
use crate::salt::target::{Target, Verdict};
use crate::value::trace::{Content, Layer, Note};
use crate::value::{Kind, Map, Source, Text, Value};

pub type Result<T> = std::result::Result<T, SourceError>;

/// Why a source gives nothing, or not all that it has.
#[derive(Clone)]
pub enum SourceError {
    /// The program or server was not allowed, or did not answer.
    Outside(Failure),
    Fault(Diagnostic),
}

pub fn fail<T>(cause: impl Into<String>) -> Result<T> {
    Err(Diagnostic::new(cause).into())
}

/// Like `fail`, where the master may well get an answer.
pub fn cannot_know<T>(cause: impl Into<String>) -> Result<T> {
    Err(Diagnostic::new(cause).cannot_know().into())
}

/// One source being asked about one minion.
pub struct Call<'a> {
    pub view: MinionView<'a>,
    pub master: &'a Master,
    pub entry: &'a ExtPillar,
    pub is_tracing: bool,
    pub reply: Reply,
}

/// What a source gave for one minion.
#[derive(Default)]
pub struct Reply {
    pub part: PillarPart,
    /// The pillar so far, if the source changed it in place.
    pub changed_pillar: Option<Arc<Map>>,
    pub cx: Cx,
    /// The layers for the trace, weakest first.
    pub layers: Vec<Layer>,
    pub notes: Vec<(Text, Note)>,
    /// The state that the first thing to go wrong has left the source in.
    pub error: Option<SourceState>,
    /// The first thing that was read.
    pub source: Option<Source>,
    /// When the first request was made, and how long all took.
    pub timing: Option<(Instant, Duration)>,
}

/// The data in each answer of a program or a server, by the answer's address. Holding the answer
/// keeps that address from being used again. Without this table, `vars --all` takes 16 times the
/// work where a command prints 150 lines for all minions.
#[derive(Default)]
pub struct ParsedAnswers(Memo<(usize, Source), ParsedAnswer>);

#[derive(Clone)]
struct ParsedAnswer {
    _answer: Arc<dyn Any + Send + Sync>,
    data: Result<PillarPart>,
}

impl<'a> Call<'a> {
    pub fn new(view: MinionView<'a>, entry: &'a ExtPillar, cx: Cx, is_tracing: bool) -> Self {
        Self {
            view,
            master: view.master,
            entry,
            is_tracing,
            reply: Reply { cx, ..Reply::default() },
        }
    }

    pub fn run(mut self) -> Reply {
        let started = Instant::now();
        match wholly_known(&self.entry.arguments).and_then(|_| (self.entry.ask)(&mut self)) {
            Ok(part) => self.reply.part = part,
            Err(error) => {
                let why = if matches!(error, SourceError::Outside(Failure::NotAllowed { .. })) {
                    "not allowed"
                } else {
                    "failed"
                };
                self.reply.layers.clear();
                self.reply.notes.clear();
                self.add_layer(Layer::new("", self.name(), Content::Skipped(why.into())));
                self.fail_in_part(error);
            }
        }
        self.entry.history.add(&self.reply, started);
        self.reply
    }

    /// Reports a failure after which the source goes on.
    pub fn fail_in_part(&mut self, error: SourceError) {
        let name = self.name();
        let origin = self.entry.arguments.origin;
        let mut gap = Diagnostic::from(error.clone()).or_at(origin);
        gap.message = format!("{name}: {}", self.censored(&gap.message));
        let state = match error {
            SourceError::Outside(refusal @ Failure::NotAllowed { .. }) => {
                gap.kind = DiagnosticKind::NotAllowed(name);
                SourceState::of_failure(&refusal, origin)
            }
            _ => SourceState::Failed(gap.clone()),
        };
        self.reply.error.get_or_insert(state);
        self.reply.cx.gap(gap);
    }

    fn name(&self) -> Source {
        Source::named(&format!("ext_pillar {}", self.entry.name))
    }

    /// The text without the secrets of the pillar so far, from which it may have been made.
    pub fn censored(&self, text: &str) -> String {
        TaintTracker::of(self.view.pillar).censored(text)
    }

    /// Records what one file, path or query gave. Each beats those before it.
    pub fn layer(&mut self, source: Source, data: &Arc<Map>) {
        self.reply.source.get_or_insert(source);
        if self.is_tracing {
            self.add_layer(Layer::new("", source, Content::Data(data.clone())));
        }
    }

    pub fn add_layer(&mut self, layer: Layer) {
        let name = self.name().name();
        let node_group = Some(self.entry.node_group.clone());
        self.reply.layers.push(Layer { name, node_group, rank: 0, is_default: false, ..layer });
    }

    pub fn id(&self) -> &'a str {
        &self.view.minion.id
    }

    pub fn arguments(&self, parameters: &'static [&'static str]) -> Result<Arguments<'a>> {
        Arguments::bind(&self.entry.arguments, parameters)
    }

    /// An option of the master; an error if any part of it is unknown.
    pub fn option(&self, name: &str) -> Result<Option<&'a Value>> {
        self.master.option(name).map(wholly_known).transpose()
    }

    /// The grain at a path, or `None` if the minion lacks it. It is an error if nobody knows.
    pub fn grain(&self, path: &str) -> Result<Option<Value>> {
        let mut steps = path.split(':');
        let name = steps.next().unwrap_or_default();
        let Some(grain) = self.view.minion.grain(name) else { return Ok(None) };
        if matches!(grain.kind, Kind::Unknown(_)) {
            return Err(Doubt::Grain(name.into())
                .gap(&format!("it needs the grain {path}"))
                .into());
        }
        let holder = Map::from_iter([("grain".into(), grain)]);
        let found = crate::salt::path::traverse(&holder, ["grain"].into_iter().chain(steps));
        Ok(found.cloned())
    }

    /// A value as Python prints it. It may hold a secret, so a message that shows it must be
    /// `censored`.
    pub fn text_of(&self, value: &Value, name: &str) -> Result<String> {
        Ok(python::text(known(value, name)?.exposed()).into_owned())
    }

    /// Puts the minion's id into a path. The id must be one step, so that it cannot lead to another
    /// minion's data.
    pub fn with_id_in_path(&self, path: &str, placeholder: &str) -> Result<String> {
        if path.contains(placeholder)
            && (self.id().contains('/') || matches!(self.id(), "" | "." | ".."))
        {
            return cannot_know(format!(
                "the id {} is not put into a path, since it would lead elsewhere",
                self.id()
            ));
        }
        Ok(path.replace(placeholder, self.id()))
    }

    pub fn is_targeted(&self, pattern: &str) -> Result<bool> {
        match Target::of_matcher("compound", pattern, ":", &self.master.nodegroups)
            .map(|target| self.view.test(&target))
        {
            Some(Verdict::Yes) => Ok(true),
            Some(Verdict::Undecided(why)) => {
                Err(why.gap(&format!("whether {pattern} targets the minion is not known")).into())
            }
            _ => Ok(false),
        }
    }

    pub fn fetch(&mut self, request: &Request) -> Result<Arc<Response>> {
        self.timed(self.master.outside.fetch(request))
    }

    pub fn execute(&mut self, program: &Program) -> Result<Arc<Output>> {
        self.timed(self.master.outside.run(program))
    }

    /// Unwraps an answer, and adds the time that it took to the reply.
    pub fn timed<T>(&mut self, answer: Answer<T>) -> Result<Arc<T>> {
        if let Some((asked, took)) = answer.timing {
            let (first, so_far) = self.reply.timing.unwrap_or((asked, Duration::ZERO));
            self.reply.timing = Some((first.min(asked), so_far + took));
        }
        answer.result.map_err(SourceError::Outside)
    }

    /// Takes what `read` makes of an answer as all of this source's data. Minions that get the same
    /// answer share one reading.
    pub fn read_once<T: Any + Send + Sync>(
        &mut self,
        answer: &Arc<T>,
        source: Source,
        read: impl FnOnce() -> Result<Value>,
    ) -> Result<PillarPart> {
        let parsed_answers = &self.entry.parsed_answers.0;
        let key = (Arc::as_ptr(answer).addr(), source);
        let part = match parsed_answers.get(&key) {
            Some(parsed) => parsed.data?.shared(),
            None => {
                let data = read().and_then(|value| dictionary(&value)).map(PillarPart::parsed);
                let parsed = ParsedAnswer { _answer: answer.clone(), data };
                parsed_answers.keep(key, parsed).data.clone()?
            }
        };
        self.layer(source, part.data.base());
        Ok(part)
    }
}

/// A source's result as a dictionary. Salt passes over a result that is empty or false.
pub fn dictionary(value: &Value) -> Result<Arc<Map>> {
    match value.as_map() {
        Some(data) => Ok(data.clone()),
        None if python::is_true(value) => {
            fail(format!("it gave {}, not a dictionary", value.type_name()))
        }
        None => Ok(Arc::default()),
    }
}

fn wholly_known(setting: &Value) -> Result<&Value> {
    match unknown_parts(setting).first() {
        Some(unknown) => Err(unknown.gap("it needs a setting that is not known", &[]).into()),
        None => Ok(setting),
    }
}

fn known<'v>(value: &'v Value, name: &str) -> Result<&'v Value> {
    match &value.kind {
        Kind::Unknown(why) => cannot_know(format!("it needs {name}, which is not known: {why}")),
        Kind::Encrypted(_) => cannot_know(format!("it needs {name}, which is encrypted")),
        _ => Ok(value),
    }
}

/// A place in a reply is no place that the user can go to, so it becomes a part of the cause.
impl From<Diagnostic> for SourceError {
    fn from(fault: Diagnostic) -> Self {
        Self::Fault(match fault.origin {
            Some(origin) if !origin.source.is_file() => {
                Diagnostic::new(fault.to_string()).with_kind(fault.kind)
            }
            _ => fault,
        })
    }
}

impl From<SourceError> for Diagnostic {
    fn from(error: SourceError) -> Self {
        match error {
            // What cannot be reached from here may be in reach of the master.
            SourceError::Outside(failure) => Self::new(failure.to_string()).cannot_know(),
            SourceError::Fault(fault) => fault,
        }
    }
}
