//! A project's own Python filters, which the user's Python runs if the user allows that.

use std::path::Path;

use crate::ansible::render::scope::Scope;
use crate::format::json;
use crate::jinja::{self, Args, Dict, Error, Object, Result, stdlib};
use crate::outside::Program;
use crate::value::Source;

const RUNNER: &str = include_str!("own.py");
/// What starting Python costs, in steps of a template's budget.
const PROGRAM_STEPS: usize = 10_000;

/// Applies the filter of this name in the Python file `plugin`.
pub fn apply(
    scope: &Scope,
    plugin: &Path,
    name: &str,
    subject: &Object,
    args: &Args,
) -> Result<Object> {
    jinja::steps(PROGRAM_STEPS)?;
    let files = scope.files();
    let code = files.read_text(plugin).map_err(|error| Error::unknown(error.to_string()))?;
    let request = Object::from(vec![
        files.absolute(plugin).to_string_lossy().as_ref().into(),
        Object::from(&*code),
        name.into(),
        [subject].into_iter().chain(&args.positional).cloned().collect(),
        args.named.iter().cloned().collect::<Dict>().into(),
    ]);
    // The runner gets its own text too, to start again in the Python that has Ansible.
    let program = Program::in_project("python3", files)
        .arguments(["-B", "-c", RUNNER, RUNNER])
        .input(stdlib::repr(&request)?.as_bytes())
        .shown_as(format!("the filter {name} of {}", files.source(plugin)));
    let answer = scope.project().outside().run(&program).result;
    let output = answer.map_err(|failure| Error::unknown(failure.to_string()))?;
    let printed = String::from_utf8_lossy(&output.stdout);
    let report = json::parse(&printed, Source::BUILT_IN, json::Flavor::Python).ok();
    let field = |name| report.as_ref().and_then(|report| report.get(name));
    // The filter may fail only for want of something that Ansible would have given it.
    field("value").map(Object::from).ok_or_else(|| {
        let problem = field("problem").and_then(|it| it.as_str()).unwrap_or("it gave no answer");
        Error::unknown(format!("the filter {name} fails in Python: {problem}"))
    })
}
