//! One run of `host.py`: what it is given, and what is made of its report.

use std::path::PathBuf;

use super::secrets::{PublicValues, paths_of_secrets};
use super::{calls, wire};
use crate::diagnostic::{Diagnostic, DiagnosticKind};
use crate::outside::{Answer, Failure, Output, Program};
use crate::project::Snapshot;
use crate::python;
use crate::salt::MinionView;
use crate::salt::doubt::{Doubt, unknown_parts};
use crate::salt::external::taints::TaintTracker;
use crate::salt::external::{Result, SourceError, cannot_know};
use crate::salt::master::{Master, OptsFor};
use crate::value::{Map, Origin, Value, record};

const HOST: &str = include_str!("host.py");

pub struct PythonRun<'a> {
    view: MinionView<'a>,
    files: &'a Snapshot,
    /// The modules to try. The host takes the first that answers to the wanted name.
    candidates: &'a [PathBuf],
    taints: TaintTracker,
    /// What the host was given.
    request: Value,
}

impl<'a> PythonRun<'a> {
    pub fn new(view: MinionView<'a>, files: &'a Snapshot, candidates: &'a [PathBuf]) -> Self {
        Self {
            view,
            files,
            candidates,
            taints: TaintTracker::default(),
            request: Map::default().into(),
        }
    }

    /// Runs the host to its end. `task` says what to run, and is added to the minion's data.
    pub fn start(&mut self, reader: OptsFor, task: [(&str, Value); 2]) -> Answer<Output> {
        let MinionView { master, minion, pillar } = self.view;
        let shown = self
            .candidates
            .first()
            .map(|path| self.files.source(path).to_string())
            .unwrap_or_default();
        if !master.outside.consent().exec {
            return Failure::may_not_run(shown).into();
        }
        // The code goes by its text, so that a file of a git revision runs like one on disk.
        let files = self.candidates.iter().map(|path| {
            let text =
                self.files.read(path).map(|file| String::from_utf8_lossy(&file.bytes).into_owned());
            Value::from_iter([
                self.files.absolute(path).display().to_string(),
                text.unwrap_or_default(),
            ])
        });
        let mut opts = master.opts(&minion.id, reader);
        if let Some(roots) = opts.get_mut("pillar_roots") {
            *roots = on_this_machine(master, roots);
        }
        let context = [
            ("files", files.collect()),
            ("grains", minion.grains.clone().into()),
            ("has_all_grains", minion.is_complete.into()),
            ("opts", opts.into()),
            ("pillar", pillar.clone().into()),
        ];
        let request =
            record(task.into_iter().chain(context).map(|(name, value)| (name, Some(value))));
        self.request = request.clone();
        let secret_keys = Value::from_iter(paths_of_secrets(&pillar.clone().into()));
        let request = record([("task", Some(request)), ("secrets", Some(secret_keys))]);
        let program = Program::in_project("python3", &master.files)
            .arguments(["-B", "-c", HOST])
            .shown_as(shown);
        let program = program.input(wire::encode(&self.taints.strip(&request)));
        master
            .outside
            .converse(&program, &mut |question| wire::encode(&calls::answer(self.view, question)))
    }

    /// What the host printed, placed at `origin` and with its taints restored, and the gaps for
    /// what it had to do without.
    pub fn report(&self, output: &Output, origin: Origin) -> Result<(Value, Vec<Diagnostic>)> {
        let Ok(report) = wire::decode(&output.stdout, origin) else {
            return cannot_know(self.taints.censored(&format!(
                "python3 {}",
                output.complaint().as_deref().unwrap_or("gave no data")
            )));
        };
        if let Some(error) = report.get("error") {
            return Err(SourceError::Fault(self.exception(error, &report)));
        }
        let mut taints = self.taints.clone();
        let mut gaps = Vec::new();
        for (index, call) in report.get("unknown").into_iter().flat_map(Value::children).enumerate()
        {
            let text = |name| call.get(name).and_then(Value::as_str);
            let doubt = match text("grain") {
                Some(name) => Doubt::Grain(name.into()),
                None => {
                    Doubt::Other(self.taints.censored(text("reason").unwrap_or_default()).into())
                }
            };
            taints.stands_for(format!("<unknown call {index}>"), &doubt.reason());
            gaps.push(Diagnostic {
                origin: self.place_of(call),
                ..doubt.gap("a call is left out")
            });
        }
        // These are the secrets that calls of `__salt__` have given the code.
        if let Some(secrets) = report.get("secret") {
            taints.strip(&secrets.with_secret_scalars());
        }
        let mut report = taints.restore(&report);
        // The host lists the constants of the code only if that has read a secret.
        if let Some(constants) = report.get("constants") {
            report = PublicValues::new(&self.request, constants).mask_report(&report, &mut gaps);
        }
        let from_options = unknown_parts(&report)
            .into_iter()
            .filter(|part| part.reason == Doubt::of_sdb().reason());
        gaps.extend(from_options.map(|part| part.gap("this value is unknown", &[])));
        Ok((report, gaps))
    }

    /// The exception that the code has raised, in words that quote no secret.
    fn exception(&self, error: &Value, report: &Value) -> Diagnostic {
        let text = |name| error.get(name).and_then(Value::as_str).unwrap_or_default();
        let cause = match report.get("constants") {
            Some(_) => format!("{}, in code that has read a secret", text("type")),
            None => self.taints.censored(text("cause")),
        };
        // This machine may lack a library that the master has, and an unknown may be the cause.
        let is_certain = error.get("lacks_import").is_none()
            && !report.get("unknown").is_some_and(python::is_true);
        let kind = if is_certain { DiagnosticKind::Fails } else { DiagnosticKind::CannotKnow };
        Diagnostic { origin: self.place_of(error), ..Diagnostic::new(cause).with_kind(kind) }
    }

    /// The line that an entry of the report names by `file`, a candidate's index, and `line`.
    fn place_of(&self, entry: &Value) -> Option<Origin> {
        let path = self.candidates.get(usize::try_from(entry.get("file")?.as_int()?).ok()?)?;
        Some(self.files.source(path).line(u32::try_from(entry.get("line")?.as_int()?).ok()?))
    }
}

/// The value with each path on the master replaced by its place in the project, if it has one.
pub fn on_this_machine(master: &Master, value: &Value) -> Value {
    value.map_scalars(&mut |scalar| {
        let here =
            scalar.as_str().filter(|text| text.starts_with('/')).map(|path| master.locate(path));
        here.filter(|here| here.is_relative()).map_or_else(
            || scalar.clone(),
            |here| master.files.absolute(here).display().to_string().into(),
        )
    })
}
