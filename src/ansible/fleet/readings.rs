//! The keys that a host's tasks read, with the values that they see.

use super::edits::{EditPlan, Wanted};
use super::focus::rendered_or_unknown;
use crate::ansible::model::Model;
use crate::ansible::playbook::Section;
use crate::ansible::variables::{VariableStack, is_magic};
use crate::ansible::walk::{HostRun, HostTask, Reader, TaskView, Verdict};
use crate::diagnostic::Result;
use crate::fleet::steps::{Reading, Scope};
use crate::fleet::{Cx, NodeId};
use crate::value::{Map, NodeData, OrderedMap, OrderedSet, Text, Value};

/// A key as the tasks of one role read it, or those outside roles.
type RoleAndKey<'a> = (Option<&'a Text>, Text);

/// The values that the tasks of one scope see for one key, each with the first task that does.
type Seen<'a> = Vec<(Option<Value>, HostTask<'a>)>;

/// Returns the wanted readings of each scope and key, unless all of them see what `data` has.
pub fn readings(
    model: &Model,
    node: NodeId,
    data: &NodeData,
    wanted: Wanted,
    cx: &mut Cx,
) -> Result<Vec<Reading>> {
    let mut readings = Vec::new();
    for run in &model.runs().of_host(node, cx)? {
        readings.extend(of_run(model, run, data, wanted, cx)?);
    }
    Ok(readings)
}

/// Returns those of `readings` that an edit can change.
pub fn after_edit(
    model: &Model,
    node: NodeId,
    data: &NodeData,
    plan: &EditPlan,
    cx: &mut Cx,
) -> Result<Vec<Reading>> {
    model.runs().report(cx);
    let mut readings = Vec::new();
    for (run, plan) in plan.runs(model, node) {
        if let Some(run) = run.of_host(node, cx)? {
            readings.extend(of_run(model, &run, data, plan.wanted(model, &run), cx)?);
        }
    }
    Ok(readings)
}

fn of_run(
    model: &Model,
    run: &HostRun,
    data: &NodeData,
    wanted: Wanted,
    cx: &mut Cx,
) -> Result<Vec<Reading>> {
    let mut readings = Vec::new();
    if matches!(wanted, Wanted::DirectKeys([])) {
        return Ok(readings);
    }
    for ((role, key), seen) in seen_in(model, run, wanted, cx)? {
        let in_data = data.get(key.as_str());
        if seen.iter().all(|(value, _)| is_same(value.as_ref(), in_data)) {
            continue;
        }
        let scope = scope_name(run, role);
        for (value, task) in seen {
            readings.push(Reading {
                key: key.clone(),
                value,
                scope: scope.clone(),
                step: task.step_name(),
            });
        }
    }
    run.report_missing(cx)?;
    Ok(readings)
}

/// Returns what the tasks of each role see, or those outside roles, for each key that they read.
fn seen_in<'a>(
    model: &Model,
    run: &'a HostRun,
    wanted: Wanted,
    cx: &mut Cx,
) -> Result<OrderedMap<RoleAndKey<'a>, Seen<'a>>> {
    let mut seen: OrderedMap<_, Seen> = OrderedMap::default();
    let mut reader = Reader::new(model.runs().references());
    let mut last: Option<(TaskView, VariableStack)> = None;
    for task in run.tasks().filter(could_read) {
        let view = task.runs().next().unwrap_or_else(|| task.view());
        if let Wanted::DirectKeys(keys) = wanted
            && !reader.may_read_itself(&view, keys)?
        {
            continue;
        }
        // Most tasks have the variables of the one before, and a key need not be looked up again.
        let variables = match last.take() {
            Some((before, variables)) if before.has_variables_of(&view) => variables,
            _ => {
                reader.clear();
                view.variables()?
            }
        };
        let known = reader.names.len();
        reader.read(task, &view, &variables)?;
        let role = task.site().context.own_role().map(|role| &role.name);
        let is_wanted = |name: &&Text| wanted.includes(name) && is_key(&view, name);
        for name in reader.names.iter().skip(known).filter(is_wanted) {
            let entry = seen.entry((role, name.clone())).or_default();
            for value in values_of(&view, &variables, name, cx)? {
                if !entry.iter().any(|(known, _)| is_same(known.as_ref(), value.as_ref())) {
                    entry.push((value, task));
                }
            }
        }
        last = Some((view, variables));
    }
    Ok(seen)
}

/// Whether the task can run. One at which Ansible fails may run once `-e` gives what it lacks.
pub(super) fn could_read(task: &HostTask) -> bool {
    !matches!(task.verdict(), Verdict::Skipped(_)) || task.site().context.section == Section::Rescue
}

/// Whether the name is one that the project's data could have, and no variable of a loop or a run.
fn is_key(view: &TaskView, name: &str) -> bool {
    !view.is_of_the_run(name) && !is_magic(name)
}

/// Returns each value that the task may see. `None` stands for an undefined one.
fn values_of(
    view: &TaskView,
    variables: &VariableStack,
    name: &Text,
    cx: &mut Cx,
) -> Result<Vec<Option<Value>>> {
    let mut values = Vec::new();
    for written in variables.alternatives(name) {
        values.push(Some(as_seen(view, name, written, cx)?));
    }
    if values.is_empty() {
        values.push(None);
    }
    Ok(values)
}

/// Returns the values that the tasks of a scope have for a key, whether or not they read it or run.
/// There are none if the host does not come to that scope.
pub fn values_in_scope(
    model: &Model,
    node: NodeId,
    scope: &str,
    key: &Text,
) -> Result<Vec<Option<Value>>> {
    let cx = &mut Cx::default();
    let mut values = OrderedSet::default();
    for run in model.runs().all().iter().filter(|run| scope.starts_with(run.name().as_str())) {
        let Some(run) = run.of_host(node, cx)? else { continue };
        let role_of =
            |task: &HostTask<'_>| task.site().context.own_role().map(|role| role.name.clone());
        let in_scope = || {
            run.tasks().filter(|task| {
                task.task().is_module() && scope_name(&run, role_of(task).as_ref()) == scope
            })
        };
        let has_running = in_scope().any(|task| could_read(&task));
        for task in in_scope().filter(|task| !has_running || could_read(task)) {
            let view = task.view();
            values.extend(values_of(&view, &view.variables()?, key, cx)?);
        }
    }
    Ok(values.into_iter().collect())
}

/// Lists the keys that a task reads and that have a value.
pub fn keys_of(model: &Model, task: HostTask) -> Result<Vec<Text>> {
    let Some(view) = task.runs().next() else { return Ok(Vec::new()) };
    let variables = view.variables()?;
    let mut reader = Reader::new(model.runs().references());
    reader.read(task, &view, &variables)?;
    let is_set = |name: &Text| is_key(&view, name) && variables.contains_key(name);
    Ok(reader.names.into_iter().filter(is_set).collect())
}

/// Returns the roles that run on the host, each with the keys that it brings and that its first
/// task sees differently from `data`.
pub fn scopes(model: &Model, node: NodeId, data: &NodeData, cx: &mut Cx) -> Result<Vec<Scope>> {
    let runs = model.runs().of_host(node, cx)?;
    let mut scopes = Vec::new();
    for run in &runs {
        let mut roles = OrderedSet::default();
        for task in run.tasks().filter(|task| task.site().is_listed() && task.verdict().can_run()) {
            let Some(role) = task.site().context.own_role().filter(|it| roles.insert(&it.name))
            else {
                continue;
            };
            let view = task.view().without_own_vars();
            let variables = view.variables()?;
            let mut values = Map::default();
            for key in view.keys_of_role().into_iter().filter(|key| is_key(&view, &key.text())) {
                let Some(written) = variables.get(&key.text()) else { continue };
                let value = as_seen(&view, &key.text(), written, cx)?;
                if !is_same(Some(&value), data.get(&key)) {
                    values.insert(key, value);
                }
            }
            let playbook = run.run().name();
            let mut options = vec![("role", role.name.to_string())];
            let mut name = role.name.clone();
            if runs.len() > 1 {
                options.push(("playbooks", playbook.to_string()));
                name = format!("{name} ({playbook})").into();
            }
            scopes.push(Scope { name, options, values: values.into() });
        }
    }
    Ok(scopes)
}

pub(super) fn scope_name(run: &HostRun, role: Option<&Text>) -> Text {
    let playbook = run.run().name();
    role.map_or_else(|| playbook.clone(), |role| format!("{playbook}, role {role}").into())
}

fn is_same(a: Option<&Value>, b: Option<&Value>) -> bool {
    a == b
        && (a.map(|it| it.origin) == b.map(|it| it.origin)
            || a.map(Value::secrecy) == b.map(Value::secrecy))
}

/// Returns a variable as the options want it: rendered, or as it is written.
fn as_seen(view: &TaskView, name: &str, written: Value, cx: &mut Cx) -> Result<Value> {
    if view.project().options().renders {
        return rendered_or_unknown(view, name, &written, cx);
    }
    Ok(view.project().loader().decrypt_value(written))
}
