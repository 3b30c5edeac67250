//! `--task` and `--role`: a host's data as one task sees it.

use std::sync::Arc;

use crate::ansible::model::Model;
use crate::ansible::options::AnsibleOptions;
use crate::ansible::playbook::{Section, Site};
use crate::ansible::render::PlayContext;
use crate::ansible::variables::{VariableStack, is_magic};
use crate::ansible::walk::{HostRun, HostTask, TaskView};
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::{Cx, Lookup, NodeId};
use crate::value::trace::Note;
use crate::value::{Key, KeyPath, Kind, Map, OrderedSet, Text, Value};

/// Which task the options ask about. With both, it is the task of that name in that role.
#[derive(Clone, Copy)]
pub struct Focus<'a> {
    pub task: Option<&'a str>,
    pub role: Option<&'a str>,
}

/// The ways in which one run may first come to the task. There are several where the first is
/// undecided.
struct Sighting<'a> {
    run: &'a HostRun<'a>,
    views: Vec<(HostTask<'a>, TaskView<'a>)>,
}

impl<'a> Focus<'a> {
    pub fn of(options: &'a AnsibleOptions) -> Option<Self> {
        let focus = Self { task: options.task.as_deref(), role: options.role.as_deref() };
        (focus.task.is_some() || focus.role.is_some()).then_some(focus)
    }

    /// Whether the task can run on the host.
    pub fn reaches(self, model: &Model, node: NodeId) -> Result<bool> {
        let runs = model.runs().of_host(node, &mut Cx::default())?;
        Ok(runs.iter().any(|run| self.sighting(run).is_some()))
    }

    /// Returns all that the task sees. A key on which the runs disagree is unknown.
    pub fn data(self, model: &Model, node: NodeId, cx: &mut Cx) -> Result<Arc<Map>> {
        self.answer(model, node, None, cx)
    }

    pub fn lookup(self, model: &Model, node: NodeId, key: &str, cx: &mut Cx) -> Result<Lookup> {
        let data = self.answer(model, node, Some(key), cx)?;
        let path = KeyPath::within(key, &data);
        Ok(Lookup { value: path.find(&data), path })
    }

    /// Returns the task's variables, or only the one in which the typed key starts.
    fn answer(
        self,
        model: &Model,
        node: NodeId,
        typed: Option<&str>,
        cx: &mut Cx,
    ) -> Result<Arc<Map>> {
        let name = model.inventory().host_name(node);
        let is_asked = model.project().loader().is_asked_about(name);
        let runs = model.runs().of_host(node, cx)?;
        let sightings: Vec<_> = runs.iter().filter_map(|run| self.sighting(run)).collect();
        let Some((first, others)) = sightings.split_first() else {
            return if is_asked {
                Err(self.never_runs(&runs, name, cx))
            } else {
                Ok(Arc::default())
            };
        };
        let mut data = first.data(typed, cx)?;
        for other in others {
            let mut untraced = cx.trial().cloned().map_or_else(Cx::default, Cx::trying);
            let theirs = other.data(typed, &mut untraced)?;
            cx.absorb(&untraced);
            let names = format!("{} and {}", first.run.run().name(), other.run.run().name());
            let differing = differing_keys(&data, &theirs, typed);
            if let (Some(key), true) = (typed, is_asked && !differing.is_empty()) {
                return Err(self.disagreement(key, &sightings));
            }
            make_unknown(&mut data, &theirs, differing, |key| format!("{names} disagree on {key}"));
        }
        let asked = typed.and_then(|typed| KeyPath::within(typed, &data).find(&data));
        let shown: Vec<&Value> =
            if typed.is_some() { asked.iter().collect() } else { data.values().collect() };
        if !model.project().options().renders || sightings.len() > 1 || first.views.len() > 1 {
            cx.gaps.extend(shown.into_iter().filter_map(gap_for_unknown));
        }
        Ok(data)
    }

    fn sighting<'r>(self, run: &'r HostRun<'r>) -> Option<Sighting<'r>> {
        let mut views = Vec::new();
        'tasks: for task in run.tasks().filter(|task| self.means(task)) {
            // A handler counts only where it is asked for by name, and no task has that name.
            if task.site().context.section == Section::Handlers && !views.is_empty() {
                continue;
            }
            for view in task.runs() {
                views
                    .push((task, if self.task.is_some() { view } else { view.without_own_vars() }));
                if view.doubt().is_none() {
                    break 'tasks;
                }
            }
        }
        (!views.is_empty()).then_some(Sighting { run, views })
    }

    fn means(self, task: &HostTask) -> bool {
        self.means_site(task.site())
    }

    fn means_site(self, site: &Site) -> bool {
        let written = &site.task;
        let is_in_role = |name: &str| {
            site.context.own_role().is_some_and(|role| {
                role.name == name
                    || role.short_name() == name
                    || role.name.rsplit('/').next() == Some(name)
            })
        };
        let is_it = |typed: &str| {
            let at =
                typed.rsplit_once(':').and_then(|(file, line)| Some((file, line.parse().ok()?)));
            written.name.as_ref().and_then(Value::as_str) == Some(typed)
                || at.is_some_and(|(file, line): (&str, u32)| {
                    written.at.line == line
                        && written.at.source.name() == file.trim_start_matches("./")
                })
        };
        self.role.is_none_or(is_in_role)
            && self.task.map_or(site.is_listed(), |typed| written.is_module() && is_it(typed))
    }

    pub fn noun(self) -> String {
        match (self.task, self.role) {
            (Some(task), Some(role)) => format!("the task {task} of the role {role}"),
            (Some(task), None) => format!("the task {task}"),
            (None, role) => format!("the role {}", role.unwrap_or_default()),
        }
    }

    /// Returns the error for a task that does not run on the host, with what stops it.
    fn never_runs(self, runs: &[HostRun], host: &str, cx: &mut Cx) -> Diagnostic {
        let message = format!("{} never runs on {host}", self.noun());
        for run in runs {
            // What was missed may be why the task was not met.
            run.report(cx).ok();
        }
        let tasks = || runs.iter().flat_map(HostRun::tasks);
        let is_way_in = |task: &HostTask| {
            !task.verdict().can_run()
                && task.task().is_include()
                && task.may_include(&|site| self.means_site(site))
        };
        let stopped = tasks().find(|task| self.means(task)).or_else(|| tasks().find(is_way_in));
        if let Some((task, why)) = stopped.and_then(|task| Some((task, task.why_not()?))) {
            return Diagnostic::at(task.task().at, format!("{message}: {why}"));
        }
        let names: OrderedSet<_> = match self.task {
            Some(_) => tasks().filter_map(|task| task.name()).collect(),
            None => {
                tasks().filter_map(|it| Some(it.site().context.own_role()?.name.clone())).collect()
            }
        };
        let cause =
            if runs.is_empty() { "no playbook reaches it" } else { "its plays do not have it" };
        Diagnostic::new(format!("{message}: {cause}"))
            .with_help(format!("`whowins tasks {host} --skipped` lists what they have"))
            .suggesting(self.task.or(self.role).unwrap_or_default(), names.iter().map(Text::as_str))
    }

    fn disagreement(self, key: &str, sightings: &[Sighting]) -> Diagnostic {
        let names: Vec<&str> = sightings.iter().map(|it| it.run.run().name().as_str()).collect();
        let message =
            format!("the playbooks disagree on {key} for {}: {}", self.noun(), names.join(", "));
        Diagnostic::new(message).with_help("--playbook FILE chooses one")
    }
}

impl Sighting<'_> {
    fn data(&self, typed: Option<&str>, cx: &mut Cx) -> Result<Arc<Map>> {
        let (task, view) = &self.views[0];
        task.trace(view, cx)?;
        let mut data = variables(view, typed, cx)?;
        if let Some(trace) = cx.trace() {
            let text = format!(
                "as the task {} sees it in {}",
                task.step_name().label,
                self.run.run().name()
            );
            trace.note_all(Note::Remark { text, at: Some(task.task().at) });
        }
        if let Some(doubt) = view.doubt() {
            let cause = doubt.as_gap();
            cx.warn(Diagnostic {
                message: format!("the task may not run: {}", cause.message),
                ..cause
            });
            for (_, later) in &self.views[1..] {
                let theirs = variables(later, typed, &mut cx.sibling())?;
                let differing = differing_keys(&data, &theirs, typed);
                let reason = |key: &Key| doubt.hanging(key);
                make_unknown(&mut data, &theirs, differing, reason);
            }
        }
        self.views.last().map_or(*task, |(last, _)| *last).report(cx)?;
        Ok(data)
    }
}

/// Returns what a view has, rendered if the options say so: all, or only where the typed key starts.
fn variables(view: &TaskView, typed: Option<&str>, cx: &mut Cx) -> Result<Arc<Map>> {
    let stack = view.variables()?;
    let mut data = match typed {
        Some(typed) => roots_of(typed, view, &stack)?,
        None => stack.whole(),
    };
    if typed.is_none() {
        Arc::make_mut(&mut data).retain(|key, _| !key.as_str().is_some_and(is_magic));
    }
    let data = view.project().loader().decrypt_values(data);
    if !view.project().options().renders {
        return Ok(data);
    }
    let only = typed.map(|typed| KeyPath::within(typed, &data).root().to_owned());
    let play: &dyn PlayContext = view;
    let scope = view.renderer().task_scope(view.node(), play, stack);
    let rendered = scope.render_all(&data, only.as_deref(), cx)?;
    // Rendering tells only of what it made unknown itself.
    let asked = |key: &Key| only.as_ref().is_none_or(|only| key.text() == *only);
    cx.gaps.extend(
        data.iter().filter(|(key, _)| asked(key)).filter_map(|(_, it)| gap_for_unknown(it)),
    );
    Ok(rendered)
}

/// Returns the variables in which a typed key could start. That may be a magic one.
fn roots_of(typed: &str, view: &TaskView, stack: &VariableStack) -> Result<Arc<Map>> {
    let is_plain = typed.chars().all(|letter| letter.is_alphanumeric() || "_-.".contains(letter));
    if !is_plain {
        return Ok(stack.whole());
    }
    let mut scope = view.scope()?;
    let ends = typed.match_indices('.').map(|(end, _)| end).chain([typed.len()]);
    let entry = |end| Some((Key::from(&typed[..end]), scope.unrendered(&typed[..end])?));
    Ok(Arc::new(ends.filter_map(entry).collect()))
}

/// Lists the top-level keys at which two answers differ. With a typed key, only that counts.
fn differing_keys(ours: &Map, theirs: &Map, typed: Option<&str>) -> Vec<Key> {
    let is_same = |a: Option<&Value>, b: Option<&Value>| {
        a == b && a.map(Value::secrecy) == b.map(Value::secrecy)
    };
    let found = |data: &Map, typed| KeyPath::within(typed, data).find(data);
    if typed
        .is_some_and(|typed| is_same(found(ours, typed).as_ref(), found(theirs, typed).as_ref()))
    {
        return Vec::new();
    }
    let keys = ours.keys().chain(theirs.keys().filter(|key| !ours.contains_key(*key)));
    keys.filter(|key| !is_same(ours.get(*key), theirs.get(*key))).cloned().collect()
}

fn make_unknown(
    data: &mut Arc<Map>,
    theirs: &Map,
    keys: Vec<Key>,
    reason: impl Fn(&Key) -> String,
) {
    for key in keys {
        let Some(known) = data.get(&key).or(theirs.get(&key)) else { continue };
        let unknown = Value::unknown(reason(&key), known.origin);
        Arc::make_mut(data).insert(key, unknown);
    }
}

/// Returns a gap if any part of the value is unknown.
fn gap_for_unknown(value: &Value) -> Option<Diagnostic> {
    match &value.kind {
        Kind::Unknown(reason) => Some(Diagnostic::at(value.origin, reason.as_str()).cannot_know()),
        _ => value.children().find_map(gap_for_unknown),
    }
}

/// Renders one variable as a task gets it. What cannot be rendered is unknown.
pub fn rendered_or_unknown(
    view: &TaskView,
    name: &str,
    written: &Value,
    cx: &mut Cx,
) -> Result<Value> {
    let mut scope = view.scope()?;
    let rendered = scope.render_written(name, written).known();
    cx.gaps.extend(scope.into_gaps());
    Ok(rendered.unwrap_or_else(|cause| {
        let gap = Diagnostic::at(written.origin, format!("{name} is unknown: {}", cause.message));
        cx.gap(gap.cannot_know());
        Value::unknown(cause.message, written.origin)
    }))
}
