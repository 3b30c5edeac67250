//! The variables that a host's tasks read and that it lacks.
//!
//! Reading the syntax tells which tasks might miss a variable. Only those are rendered, since only
//! rendering tells whether a branch or a guard keeps the read from happening.

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

use foldhash::fast::FixedState;

use super::AnsibleChecks;
use crate::ansible::dialect::{has_template, template_text};
use crate::ansible::facts::could_be_fact;
use crate::ansible::playbook::Play;
use crate::ansible::render::{Outcome, Truth};
use crate::ansible::variables::{VariableStack, Viewpoint, is_magic};
use crate::ansible::walk::{HostRun, HostTask, ItineraryId, Reader, TaskView, Verdict};
use crate::ansible::writes::template_failure;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::check::{Audit, Checks, Lack, UNDEFINED_VARIABLE};
use crate::fleet::{Cx, NodeId};
use crate::parallel::{self, ParallelIterator};
use crate::project::BoundedMemo;
use crate::value::{KeyPath, Map, OrderedMap, OrderedSet, Origin, Text, Value};

/// How many missing variables are looked for in one task.
const MAX_LACKS_OF_TASK: usize = 16;
/// How many items of a loop are rendered.
const MAX_ITEMS: usize = 64;
/// How many tasks the kept lists of suspects may stand for.
const MAX_KEPT_TASKS: usize = 500_000;
/// The lacks of this many hosts are held at a time.
const BATCH: usize = 512;

/// A task that might miss a variable.
struct Suspect {
    position: usize,
    /// The paths that it reads, and at which there may be nothing.
    paths: Vec<KeyPath>,
}

/// The tasks that might miss a variable. They are the same for all hosts that have
/// one itinerary, and variables of one shape.
type Suspects = BoundedMemo<(ItineraryId, u64), Arc<[Suspect]>, MAX_KEPT_TASKS>;

/// What one host lacks, and the variables that its tasks set.
#[derive(Default)]
struct HostLacks {
    lacks: Vec<Lack>,
    set_by_tasks: Vec<Arc<Map>>,
}

impl AnsibleChecks<'_> {
    pub(super) fn undefined_variables(&self, audit: &mut Audit) {
        if !audit.wants(&UNDEFINED_VARIABLE)
            || audit.has_broken_files
            || self.may_have_other_variables()
        {
            return;
        }
        if self.model.runs().all().is_empty() {
            return;
        }
        let suspects = Suspects::default();
        let mut set_at: OrderedMap<Text, Origin> = OrderedMap::default();
        let mut last_set: Vec<Arc<Map>> = Vec::new();
        for batch in self.nodes().chunks(BATCH) {
            let of_host = |node: &NodeId| self.lacks_of(*node, &suspects).unwrap_or_default();
            for (node, found) in
                batch.iter().zip(parallel::over(batch).map(of_host).collect::<Vec<_>>())
            {
                for lack in found.lacks {
                    audit.add_lack(lack, *node);
                }
                let is_new = |set: &&Arc<Map>| !last_set.iter().any(|last| Arc::ptr_eq(last, set));
                for (key, value) in
                    found.set_by_tasks.iter().filter(is_new).flat_map(|set| set.iter())
                {
                    set_at.entry(key.text().into()).or_insert(value.origin);
                }
                last_set = found.set_by_tasks;
            }
        }
        for lack in audit.lacks_mut() {
            lack.set_at = set_at.get(&lack.name).copied();
        }
    }

    /// Whether an inventory source or a vars plugin that was not run may give hosts more.
    fn may_have_other_variables(&self) -> bool {
        let mut cx = Cx::default();
        self.model.runs().report(&mut cx);
        cx.gaps.extend(self.project.plugins().vars_gaps(self.project.config()));
        self.missing_hosts().is_some() || cx.gaps.iter().any(|gap| gap.unavailable().is_some())
    }

    fn lacks_of(&self, node: NodeId, suspects: &Suspects) -> Result<HostLacks> {
        let mut found = HostLacks::default();
        // A locked file of the host's own leaves every task in doubt, which spares the walk.
        let mut cx = Cx::default();
        self.model.variables().of_host(node, Viewpoint::Task(None), &mut cx)?;
        if cx.gaps.iter().any(|gap| gap.unavailable().is_some()) {
            return Ok(found);
        }
        for run in self.model.runs().all().iter().filter(|run| !run.lacks_vars_file(node)) {
            let Some(run) = run.of_host(node, &mut Cx::default())? else { continue };
            let key = (run.itinerary_id(), shape_of_variables(&run)?);
            let (suspects, _) = suspects.get_or_make(key, || {
                (self.suspects(&run).unwrap_or_default().into(), run.tasks().count())
            });
            let mut failures: Vec<_> =
                run.failures().map(|(task, it)| (task, it.clone())).collect();
            for suspect in suspects.iter() {
                let task = run.task_at(suspect.position);
                failures.extend(
                    failures_of(task, &suspect.paths).into_iter().map(|failure| (task, failure)),
                );
            }
            for (task, failure) in failures {
                found.lacks.extend(lack_behind(&run, task, &failure));
            }
            found.set_by_tasks.extend(run.set_by_tasks());
        }
        Ok(found)
    }

    fn suspects(&self, run: &HostRun) -> Result<Vec<Suspect>> {
        let mut suspects = Vec::new();
        let mut reader = Reader::new(self.model.runs().references()).with_needs();
        let is_certain =
            |task: &HostTask| matches!(task.verdict(), Verdict::Runs) && task.site().is_listed();
        // The last task that lacked nothing. What it has read need not be followed again.
        let mut last: Option<(TaskView, VariableStack)> = None;
        for task in run.tasks().filter(is_certain) {
            let Some(view) = task.runs().next() else { continue };
            let variables = match last.take() {
                Some((before, variables)) if before.has_variables_of(&view) => variables,
                _ => {
                    reader.clear();
                    view.variables()?
                }
            };
            let known = reader.needs.as_ref().map_or(0, OrderedSet::len);
            reader.read(task, &view, &variables)?;
            let may_lack = |path: &&KeyPath| {
                is_of_project(path.root())
                    && !view.is_of_the_run(path.root())
                    && may_lack(&variables, path)
            };
            let paths: Vec<_> =
                reader.needs.iter().flatten().skip(known).filter(may_lack).cloned().collect();
            if paths.is_empty() {
                last = Some((view, variables));
            } else {
                suspects.push(Suspect { position: task.position(), paths });
            }
        }
        Ok(suspects)
    }
}

/// Returns `None` if the failure is not for want of a variable, or something unread could give that.
fn lack_behind(run: &HostRun, task: HostTask, failure: &Diagnostic) -> Option<Lack> {
    let lack = Lack::of(failure).filter(|lack| is_of_project(&lack.name))?;
    let mut cx = Cx::default();
    task.report(&mut cx).ok()?;
    // A playbook that makes sure of a variable first expects it from whoever runs it.
    let makes_sure = |earlier: HostTask| {
        let written = earlier.task();
        let mut conditions = earlier.site().conditions().chain(&written.later_conditions);
        let names_it = |it: &Value| {
            it.as_str().is_some_and(|it| it.contains(&*lack.name) && it.contains("defined"))
        };
        matches!(written.short_module(), "fail" | "assert")
            && earlier.verdict().can_run()
            && conditions.any(names_it)
    };
    if cx.gaps.iter().any(|gap| gap.unavailable().is_some())
        || run.tasks().take_while(|it| it.position() < task.position()).any(makes_sure)
    {
        return None;
    }
    let is_after_gap = !cx.gaps.iter().all(Diagnostic::is_failure);
    Some(Lack { is_after_gap, is_in_value: !is_template_file(lack.at), ..lack })
}

/// Whether the name is none of Ansible's own, and no fact.
fn is_of_project(name: &str) -> bool {
    const FUNCTIONS: [&str; 7] =
        ["omit", "range", "dict", "namespace", "now", "undef", "ansible_managed"];
    !name.starts_with("ansible_")
        && !is_magic(name)
        && !could_be_fact(name)
        && !FUNCTIONS.contains(&name)
}

fn is_template_file(at: Origin) -> bool {
    let name = at.source.name();
    name.ends_with(".j2") || name.contains("templates/")
}

/// Whether the variables, as they are written, leave open that there is nothing at the path.
fn may_lack(variables: &VariableStack, path: &KeyPath) -> bool {
    let top = variables.get(path.root());
    let found = path.steps()[1..].iter().fold(top, |value, step| value?.step(step));
    found.is_none()
}

/// A hash of which keys the host's own layers have, and of the templates in them.
fn shape_of_variables(run: &HostRun) -> Result<u64> {
    fn add(value: &Value, hasher: &mut impl Hasher) {
        template_text(value).hash(hasher);
        value.children().count().hash(hasher);
        for key in value.as_map().into_iter().flat_map(|map| map.keys()) {
            key.hash(hasher);
        }
        for child in value.children() {
            add(child, hasher);
        }
    }
    let mut hasher = FixedState::default().build_hasher();
    for layer in run.own_layers()? {
        if layer.has_shared_base() {
            Arc::as_ptr(layer.base()).hash(&mut hasher);
        } else {
            add(&Value::map(layer.base().clone(), Origin::BUILT_IN), &mut hasher);
        }
        for (key, value) in layer.own_keys().filter_map(|key| Some((key, layer.get(key)?))) {
            key.hash(&mut hasher);
            add(value, &mut hasher);
        }
    }
    if run.run().playbook().plays().iter().any(Play::has_templated_vars_files) {
        run.node().hash(&mut hasher);
    }
    Ok(hasher.finish())
}

/// Renders a task, and again with an unknown value for each variable that it turns out to miss.
fn failures_of(task: HostTask, paths: &[KeyPath]) -> Vec<Diagnostic> {
    let mut failures: Vec<Diagnostic> = Vec::new();
    for view in task.runs().take(MAX_ITEMS).filter(|view| view.doubt().is_none()) {
        let mut stand_ins = view.loop_variables().map(|it| Map::clone(it)).unwrap_or_default();
        for _ in 0..MAX_LACKS_OF_TASK {
            let variables = Arc::new(stand_ins.clone());
            let Some(failure) = first_failure(&view.with_loop_variables(&variables)) else { break };
            let Some(name) = failure.missing.clone() else { break };
            if !failures.contains(&failure) {
                failures.push(failure);
            }
            let unknown = Value::unknown("it is undefined", Origin::BUILT_IN);
            let above = paths.iter().find(|path| path.steps().contains(&name)).map(KeyPath::root);
            if stand_ins.insert(above.unwrap_or(&name).into(), unknown).is_some() {
                break;
            }
        }
    }
    failures
}

fn first_failure(view: &TaskView) -> Option<Diagnostic> {
    let task = view.task();
    let mut scope = view.scope().ok()?;
    let delegate = view.site().keyword(|keywords| &keywords.delegate_to);
    let is_assertion = task.short_module() == "assert";
    // The messages of an assertion, and what `debug` cannot show, do not fail the task.
    let arguments =
        task.arguments.iter().filter(|(name, _)| !is_assertion && name.as_str() != Some("var"));
    let written = arguments.map(|(_, value)| value).chain(&task.argument_templates);
    for written in written.chain(&task.settings).chain(delegate).filter(|it| has_template(it)) {
        if let Outcome::Undefined(cause) = scope.render_written("this argument", written) {
            return Some(cause);
        }
    }
    let asserted = task.argument(&["that"]).filter(|_| is_assertion);
    for condition in asserted.into_iter().flat_map(Value::items_or_self) {
        match scope.condition(condition) {
            Truth::Known(true) => {}
            Truth::Failed(cause) => return Some(cause),
            Truth::Known(false) | Truth::Unknown(_) => break,
        }
    }
    (task.short_module() == "template").then(|| template_failure(view))?
}
