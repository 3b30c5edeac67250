//! The project's own Python: modules that are sources, and `#!py` files. `host.py` runs them, and
//! passes each call of `__salt__` back to be answered here.

mod secrets;
mod wire;

use std::path::PathBuf;
use std::sync::Arc;

use secrets::{Harmless, paths_of_secrets};

use super::veils::Veils;
use super::{BUILT_IN, Call, Result, Trouble, call, cannot_know, entries_of};
use crate::diagnostic::{self, Diagnostic, DiagnosticKind};
use crate::jinja::{self, Args, Object};
use crate::outside::{Answer, Failure, Output, Program};
use crate::project::Snapshot;
use crate::python;
use crate::salt::doubt::{Doubt, unknown_parts};
use crate::salt::master::{self, Master, Reader};
use crate::salt::merge::Part;
use crate::salt::tree::File;
use crate::salt::{Job, render};
use crate::value::{Kind, Map, Origin, Source, Text, Value, record};

const HOST: &str = include_str!("host.py");

/// One run of `host.py`.
struct Run<'a> {
    job: Job<'a>,
    files: &'a Snapshot,
    /// The host takes the first that answers to the wanted name.
    candidates: &'a [PathBuf],
    veils: Veils,
    /// What the host was given.
    request: Value,
}

pub fn has_module(master: &Master, name: &str) -> bool {
    files_named(master, name).next().is_some()
}

pub fn ask(call: &mut Call) -> Result<Part> {
    let (master, name) = (call.master, call.entry.name.as_str());
    let candidates = candidates(master, name);
    let Some(likeliest) = candidates.first() else {
        let unknown =
            Diagnostic::new("whowins has no such source, and the project has no module for it")
                .cannot_know();
        let unknown = match directories(master).find(|directory| !master.files.is_dir(directory)) {
            Some(absent) => unknown
                .with_help(format!("{} is not here; --map says where it is", absent.display())),
            None => unknown.suggesting(name, BUILT_IN.iter().map(|(known, ..)| *known)),
        };
        return Err(unknown.into());
    };
    let source = Source::named(&format!("{name} {}", master.files.source(likeliest)));
    let mut run = Run::new(call.job, &master.files, &candidates);
    let output = call.timed(run.start(
        Reader::Source,
        [("name", name.into()), ("arguments", on_this_machine(master, &call.entry.arguments))],
    ))?;
    let (report, gaps) = run.report(&output, source.whole())?;
    gaps.into_iter().for_each(|gap| call.fail_in_part(gap.into()));
    let data = report.get("data").map_or(Ok(Arc::default()), call::dictionary)?;
    if let Some(changed) = report.get("pillar") {
        let (before, after) = (call.job.pillar, entries_of(changed));
        call.layer(source, &Arc::new(changes(before, &after)));
        call.reply.changed_pillar = Some(Arc::new(with_old_origins(before, &after)));
    }
    call.layer(source, &data);
    Ok(Part::new(data))
}

/// What the file's `run()` returns. All of it is at the line of that function.
pub fn render_python(
    job: Job,
    file: &File,
    sls: &str,
    env: &str,
    gaps: &mut Vec<Diagnostic>,
) -> diagnostic::Result<Value> {
    let line = file
        .files
        .read_text(&file.path)
        .ok()
        .and_then(|text| text.lines().position(|line| line.starts_with("def run")));
    let origin = file.source.line(line.map_or(1, |index| index as u32 + 1));
    let candidates = std::slice::from_ref(&file.path);
    let mut run = Run::new(job, &file.files, candidates);
    let output = run
        .start(Reader::Sls, [("sls", sls.into()), ("saltenv", env.into())])
        .result
        .map_err(|failure| match failure {
            Failure::NotAllowed { .. } => {
                failure.at(file.source.line(1)).with_kind(DiagnosticKind::NotAllowed(file.source))
            }
            Failure::Failed(_) => failure.at(file.source.line(1)).cannot_know(),
        })?;
    let (report, missed) =
        run.report(&output, origin).map_err(|trouble| Diagnostic::from(trouble).or_at(origin))?;
    gaps.extend(missed);
    Ok(report.get("data").cloned().unwrap_or(Value::new(Kind::Null, origin)))
}

impl<'a> Run<'a> {
    fn new(job: Job<'a>, files: &'a Snapshot, candidates: &'a [PathBuf]) -> Self {
        Self { job, files, candidates, veils: Veils::default(), request: Map::default().into() }
    }

    fn start(&mut self, reader: Reader, task: [(&str, Value); 2]) -> Answer<Output> {
        let Job { master, minion, pillar } = self.job;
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
        let program = program.input(wire::encode(&self.veils.lifted(&request)));
        master.outside.converse(&program, &mut |question| wire::encode(&answer(self.job, question)))
    }

    /// What the host printed, placed at `origin` and veiled again, and what it had to do without.
    fn report(&self, output: &Output, origin: Origin) -> Result<(Value, Vec<Diagnostic>)> {
        let Ok(report) = wire::decode(&output.stdout, origin) else {
            return cannot_know(self.veils.censored(&format!(
                "python3 {}",
                output.complaint().as_deref().unwrap_or("gave no data")
            )));
        };
        let place = |at: &Value| {
            let path = self.candidates.get(usize::try_from(at.get("file")?.as_int()?).ok()?)?;
            Some(self.files.source(path).line(u32::try_from(at.get("line")?.as_int()?).ok()?))
        };
        if let Some(error) = report.get("error") {
            let text = |name| error.get(name).and_then(Value::as_str).unwrap_or_default();
            let cause = match report.get("constants") {
                Some(_) => format!("{}, in code that has read a secret", text("type")),
                None => self.veils.censored(text("cause")),
            };
            // This machine may lack a library that the master has.
            let is_certain = error.get("lacks_import").is_none()
                && report.get("unknown").is_none_or(|it| !python::is_true(it));
            let kind = if is_certain { DiagnosticKind::Fails } else { DiagnosticKind::CannotKnow };
            return Err(Trouble::Fault(Diagnostic {
                origin: place(error),
                ..Diagnostic::new(cause).with_kind(kind)
            }));
        }
        let mut veils = self.veils.clone();
        let mut gaps = Vec::new();
        for (index, call) in report.get("unknown").into_iter().flat_map(Value::children).enumerate()
        {
            let text = |name| call.get(name).and_then(Value::as_str);
            let doubt = match text("grain") {
                Some(name) => Doubt::Grain(name.into()),
                None => {
                    Doubt::Other(self.veils.censored(text("reason").unwrap_or_default()).into())
                }
            };
            veils.stands_for(format!("<unknown call {index}>"), &doubt.reason());
            gaps.push(Diagnostic { origin: place(call), ..doubt.gap("a call is left out") });
        }
        if let Some(secrets) = report.get("secret") {
            veils.lifted(&secrets.with_secret_scalars());
        }
        let mut report = veils.lowered(&report);
        if let Some(constants) = report.get("constants") {
            report = Harmless::new(&self.request, constants).veil_report(&report, &mut gaps);
        }
        let from_options = unknown_parts(&report)
            .into_iter()
            .filter(|part| part.reason == Doubt::of_sdb().reason());
        gaps.extend(from_options.map(|part| part.gap("this value is unknown", &[])));
        Ok((report, gaps))
    }
}

/// Answers `{name, args, kwargs}` with one of `value`, `secret`, `unknown` and `error`.
fn answer(job: Job, question: &[u8]) -> Value {
    let mut doubts = Vec::new();
    let outcome =
        wire::decode(question, Origin::BUILT_IN).map_err(jinja::Error::from).and_then(|question| {
            let named = question.get("kwargs").map(entries_of).unwrap_or_default();
            let args = Args {
                positional: question
                    .get("args")
                    .into_iter()
                    .flat_map(Value::children)
                    .map(Object::from)
                    .collect(),
                named: named
                    .iter()
                    .map(|(name, value)| (name.text().as_ref().into(), value.into()))
                    .collect(),
            };
            let name = question.get("name").and_then(Value::as_str).unwrap_or_default();
            if name == "__opts__" {
                let option = args.bind(["name"])?[0].required()?.text()?;
                return Ok(if master::has_default(&option) {
                    Value::unknown(master::unset(&option), Origin::BUILT_IN)
                } else {
                    false.into()
                });
            }
            jinja::with_budget(|| {
                render::call(job, name, &args, &mut doubts)?.to_value(Origin::BUILT_IN)
            })
        });
    let unknown = |reason: Text| {
        let grain = doubts.iter().find_map(|doubt| match doubt {
            Doubt::Grain(name) if doubt.reason() == reason => Some(name.clone().into()),
            _ => None,
        });
        ("unknown", record([("grain", grain), ("reason", Some(reason.into()))]))
    };
    let (kind, value) = match outcome {
        Ok(Value { kind: Kind::Unknown(why), .. }) | Err(jinja::Error::Unknown(why)) => {
            unknown(why)
        }
        Ok(value)
            if value.any(&|part| matches!(part.kind, Kind::Unknown(_) | Kind::Encrypted(_))) =>
        {
            unknown("a part of what this call gives is unknown or encrypted".into())
        }
        Ok(value) => {
            (if value.has_secret() { "secret" } else { "value" }, Veils::default().lifted(&value))
        }
        Err(error) => ("error", Diagnostic::from(error).message.into()),
    };
    record([(kind, Some(value))])
}

/// With each path on the master replaced by its place in the project, if it has one.
fn on_this_machine(master: &Master, value: &Value) -> Value {
    value.map_scalars(&mut |scalar| {
        let here =
            scalar.as_str().filter(|text| text.starts_with('/')).map(|path| master.locate(path));
        here.filter(|here| here.is_relative()).map_or_else(
            || scalar.clone(),
            |here| master.files.absolute(here).display().to_string().into(),
        )
    })
}

/// The directories in which Salt's loader looks for sources.
fn directories(master: &Master) -> impl Iterator<Item = PathBuf> {
    master.module_directories("pillar", Some("pillar_dirs")).into_iter()
}

fn files_named(master: &Master, name: &str) -> impl Iterator<Item = PathBuf> {
    let names = [format!("{name}.py"), format!("{name}/__init__.py")];
    let paths = directories(master)
        .flat_map(move |directory| names.clone().map(|name| directory.join(name)));
    paths.filter(|path| master.files.is_file(path))
}

/// The file of that name, then those that may take the name in `__virtual__`.
fn candidates(master: &Master, name: &str) -> Vec<PathBuf> {
    let mut found: Vec<_> = files_named(master, name).collect();
    for directory in directories(master) {
        for entry in master.files.list(&directory).iter().flat_map(|listing| listing.entries()) {
            let path = directory.join(entry.name.as_str());
            let may_take_it = || {
                master
                    .files
                    .read_text(&path)
                    .is_ok_and(|text| text.contains("__virtual") && text.contains(name))
            };
            if entry.name.ends_with(".py") && !found.contains(&path) && may_take_it() {
                found.push(path);
            }
        }
    }
    found
}

/// What `after` has that `before` has not.
fn changes(before: &Map, after: &Map) -> Map {
    let changed = after.iter().filter(|(key, new)| before.get(*key) != Some(new));
    let change =
        |(key, new): (_, &Value)| match before.get(key).and_then(Value::as_map).zip(new.as_map()) {
            Some((old, inner)) => Value::map(changes(old, inner), new.origin),
            None => new.clone(),
        };
    changed.map(|entry: (&crate::value::Key, _)| (entry.0.clone(), change(entry))).collect()
}

/// `after`, in which all that is unchanged is still the value of `before`.
fn with_old_origins(before: &Map, after: &Map) -> Map {
    let restored = after.iter().map(|(key, new)| {
        let value = match before.get(key).map(|old| (old, old.as_map().zip(new.as_map()))) {
            Some((old, _)) if old == new => old.clone(),
            Some((_, Some((old, inner)))) => Value::map(with_old_origins(old, inner), new.origin),
            _ => new.clone(),
        };
        (key.clone(), value)
    });
    restored.collect()
}
