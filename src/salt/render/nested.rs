//! `slsutil.renderer`: a template has another file of the pillar rendered.

use std::cell::Cell;
use std::sync::Arc;

use super::inputs::{Inputs, Read};
use super::pipeline::USUAL_RENDERERS;
use super::{Role, Template};
use crate::diagnostic::DiagnosticKind;
use crate::jinja::{Args, Dict, Error, Object, Result};
use crate::salt::tree::Environment;
use crate::value::{Origin, Value};

const NAME: &str = "slsutil.renderer";
const MAX_DEPTH: usize = 10;

thread_local! {
    /// How many of these calls are running inside each other.
    static DEPTH: Cell<usize> = const { Cell::new(0) };
}

/// Answers one call of the function.
pub fn render(inputs: &mut Inputs, environment: &Environment, args: &Args) -> Result<Object> {
    let [path, string, renderers] = args.pick(["path", "string", "default_renderer"]);
    if string.given()?.is_some() || renderers.str(USUAL_RENDERERS)? != USUAL_RENDERERS {
        return Err(
            inputs.cannot_call(NAME, format!("{NAME} with these arguments needs Salt itself"))
        );
    }
    let Some(template) = template_at(inputs, environment, path.required()?.str()?) else {
        let tree = if inputs.is_on_minion() { "state tree" } else { "pillar's roots" };
        return Err(inputs.cannot_call(
            NAME,
            format!("{NAME} of a file that is not in the {tree} needs Salt itself"),
        ));
    };
    if DEPTH.get() == MAX_DEPTH {
        return Err(Error::past_limit(format!(
            "{NAME} nests deeper than the limit of {MAX_DEPTH}"
        )));
    }
    let variables = args
        .named
        .iter()
        .filter(|(name, _)| !["path", "default_renderer"].contains(&name.as_str()));
    let variables: Dict = variables.map(|(name, value)| (name.as_str(), value.clone())).collect();
    let variables = Object::from(variables).to_value(Origin::BUILT_IN)?;

    DEPTH.set(DEPTH.get() + 1);
    let rendering =
        template.render(inputs.view, environment, Some(&variables), |document| document);
    DEPTH.set(DEPTH.get() - 1);

    // The caller's result depends on all that the file read.
    inputs.is_for_one_minion |= rendering.is_for_one_minion;
    for (read, _) in rendering.reads.iter().filter(|(read, _)| *read != Read::Defaults) {
        inputs.note(read.clone());
    }
    inputs.gaps.extend(rendering.gaps.iter().cloned());
    inputs.warnings.extend(rendering.warnings.iter().cloned());
    match &rendering.data {
        Ok(document) => Ok(inputs.rendered(document)),
        Err(cause) if cause.kind == DiagnosticKind::MissingTemplate => Err(inputs.cannot_call(
            NAME,
            format!("{NAME} imports from the state files, which needs Salt itself"),
        )),
        Err(cause) => Err(cause.clone().into()),
    }
}

/// The file at a path of the master or, for a state, at a `salt://` address, if that lies in a root
/// of the environment.
fn template_at(
    inputs: &Inputs,
    environment: &Environment,
    path: &str,
) -> Option<Arc<Template<Value>>> {
    let file = if inputs.is_on_minion() {
        environment
            .file(path.strip_prefix("salt://").filter(|_| environment.name == "base")?)
            .ok()?
    } else {
        let here = path.starts_with('/').then(|| inputs.view.master.locate(path))?;
        environment.file(&environment.name_of(&here)?).ok().filter(|file| file.path == here)?
    };
    let name = file.name.clone();
    let template = || Arc::new(Template::in_role(file, Role::Nested));
    Some(environment.imports.rendered.get_or_make(&name, template))
}
