//! The project's own Python: modules that are sources, and `#!py` files. `host.py` runs them, and
//! passes each call of `__salt__` back to be answered here.

mod calls;
mod process;
mod secrets;
mod wire;

use std::path::PathBuf;
use std::sync::Arc;

use process::{PythonRun, on_this_machine};

use super::{BUILT_IN, Call, Result, call, entries_of};
use crate::diagnostic::{self, Diagnostic, DiagnosticKind};
use crate::outside::Failure;
use crate::salt::MinionView;
use crate::salt::master::{Master, OptsFor};
use crate::salt::merge::PillarPart;
use crate::salt::tree::File;
use crate::value::{Kind, Map, Source, Value};

pub fn has_module(master: &Master, name: &str) -> bool {
    files_named(master, name).next().is_some()
}

/// Runs the project's module for a source.
pub fn ask(call: &mut Call) -> Result<PillarPart> {
    let master = call.master;
    let name = call.entry.name.as_str();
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
    let mut run = PythonRun::new(call.view, &master.files, &candidates);
    let output = call.timed(run.start(
        OptsFor::Source,
        [("name", name.into()), ("arguments", on_this_machine(master, &call.entry.arguments))],
    ))?;
    let (report, gaps) = run.report(&output, source.whole())?;
    for gap in gaps {
        call.fail_in_part(gap.into());
    }
    let data = report.get("data").map_or(Ok(Arc::default()), call::dictionary)?;
    if let Some(changed) = report.get("pillar") {
        let before = call.view.pillar;
        let after = entries_of(changed);
        call.layer(source, &Arc::new(changes(before, &after)));
        call.reply.changed_pillar = Some(Arc::new(with_old_origins(before, &after)));
    }
    call.layer(source, &data);
    Ok(PillarPart::new(data))
}

/// Runs a `#!py` file, and returns what its `run()` does. All of that is at the line of the
/// function.
pub fn render_python(
    view: MinionView,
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
    let mut run = PythonRun::new(view, &file.files, candidates);
    let output = run
        .start(OptsFor::Sls, [("sls", sls.into()), ("saltenv", env.into())])
        .result
        .map_err(|failure| match failure {
            Failure::NotAllowed { .. } => {
                failure.at(file.source.line(1)).with_kind(DiagnosticKind::NotAllowed(file.source))
            }
            Failure::Failed(_) => failure.at(file.source.line(1)).cannot_know(),
        })?;
    let (report, missed) =
        run.report(&output, origin).map_err(|error| Diagnostic::from(error).or_at(origin))?;
    gaps.extend(missed);
    Ok(report.get("data").cloned().unwrap_or(Value::new(Kind::Null, origin)))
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

/// The modules that may be the source of this name: the file of that name, and then those that may
/// take the name in `__virtual__`.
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

/// The entries of `after` that `before` lacks or has otherwise, at any depth.
fn changes(before: &Map, after: &Map) -> Map {
    let mut changed = Map::default();
    for (key, new) in after.iter().filter(|(key, new)| before.get(*key) != Some(new)) {
        let change = match before.get(key).and_then(Value::as_map).zip(new.as_map()) {
            Some((old, inner)) => Value::map(changes(old, inner), new.origin),
            None => new.clone(),
        };
        changed.insert(key.clone(), change);
    }
    changed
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
