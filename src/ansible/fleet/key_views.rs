//! One key as each of a host's tasks has it, for `where` and `place`.

use super::focus::rendered_or_unknown;
use super::readings::{could_read, scope_name};
use crate::ansible::model::Model;
use crate::ansible::variables::{VariableStack, Viewpoint};
use crate::ansible::walk::{HostRun, HostTask, Reader, TaskView};
use crate::diagnostic::Result;
use crate::fleet::steps::{KeyView, TakeKeyView};
use crate::fleet::{Cx, NodeId};
use crate::value::{OrderedMap, Origin, Value};

/// Tasks have the same definitions of a key if all of this is equal.
#[derive(PartialEq, Eq, Hash)]
struct Definitions {
    places: Vec<Origin>,
    /// The address of the directory whose `group_vars` and `host_vars` count as the playbook's.
    base_dir: usize,
    is_read: bool,
}

/// Hands over one view for each set of definitions that the host's tasks have of a top-level key.
pub fn each(model: &Model, node: NodeId, key: &str, cx: &mut Cx, take: TakeKeyView) -> Result<()> {
    let runs = model.runs().of_host(node, cx)?;
    let mut firsts = OrderedMap::default();
    for run in &runs {
        add_first_tasks(model, run, key, &mut firsts)?;
        run.report_missing(cx)?;
    }
    for (Definitions { is_read, .. }, (run, task)) in firsts {
        let role = task.site().context.own_role().map(|role| &role.name);
        let values = |cx: &mut Cx| {
            let written = task.alternatives(key, cx)?.into_iter();
            Ok(written.map(|value| model.project().loader().decrypt_value(value)).collect())
        };
        take(KeyView { scope: scope_name(run, role), is_read, values: &values })?;
    }
    Ok(())
}

/// Renders the value of a top-level key as each task does that reads it. If none does, the host's
/// other tasks stand in, and without any the host's data does.
pub fn rendered(
    model: &Model,
    node: NodeId,
    key: &str,
    written: &Value,
    cx: &mut Cx,
) -> Result<Vec<Value>> {
    let runs = model.runs().of_host(node, cx)?;
    let mut firsts = OrderedMap::default();
    for run in &runs {
        add_first_tasks(model, run, key, &mut firsts)?;
    }
    firsts.retain(|definitions, _| definitions.places.last() == Some(&written.origin));
    let has_readers = firsts.keys().any(|definitions| definitions.is_read);
    let mut values = Vec::new();
    for (_, (_, task)) in firsts.iter().filter(|(it, _)| it.is_read == has_readers) {
        let view = task.runs().next().unwrap_or_else(|| task.view());
        values.push(rendered_or_unknown(&view, key, written, cx)?);
    }
    if values.is_empty() {
        let mut data = model.variables().of_host(node, Viewpoint::Task(None), cx)?;
        // Under a name of its own, the template can read a variable that Ansible gives.
        let name = format!("the value of {key}");
        data.insert(name.as_str().into(), written.clone());
        let rendered = model.renderer().render_variables(
            node,
            None,
            &data.whole(),
            Some(&name),
            &mut cx.sibling(),
        );
        values.push(match rendered {
            Ok(data) => data.get(name.as_str()).unwrap_or(written).clone(),
            Err(cause) => Value::unknown(cause.message, written.origin),
        });
    }
    Ok(values)
}

/// Adds the first task of the run for each set of definitions that `firsts` lacks.
fn add_first_tasks<'a>(
    model: &Model,
    run: &'a HostRun<'a>,
    key: &str,
    firsts: &mut OrderedMap<Definitions, (&'a HostRun<'a>, HostTask<'a>)>,
) -> Result<()> {
    let mut reader = Reader::new(model.runs().references());
    let mut last: Option<(TaskView, VariableStack)> = None;
    for task in run.tasks().filter(could_read) {
        let view = task.runs().next().unwrap_or_else(|| task.view());
        let variables = match last.take() {
            Some((before, variables)) if before.has_variables_of(&view) => variables,
            _ => {
                reader.clear();
                view.variables()?
            }
        };
        reader.read(task, &view, &variables)?;
        let is_read = reader.names.contains(key);
        // A loop's variable only shares its name with the key.
        if (is_read || task.site().is_listed()) && !view.is_of_the_run(key) {
            let base_dir = std::sync::Arc::as_ptr(view.play().base_dir()).addr();
            let definitions = Definitions { places: variables.places_of(key), base_dir, is_read };
            firsts.entry(definitions).or_insert((run, task));
        }
        last = Some((view, variables));
    }
    Ok(())
}
