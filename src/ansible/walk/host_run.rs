//! One playbook as it runs on one host: the answer of a walk.

use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::quality::FixedState;

use super::company::Company;
use super::inputs::{HostInputs, KeptInputs};
use super::itinerary::{Itinerary, Skip, Verdict, Visit};
use super::run::Run;
use super::state::HostState;
use super::view::{Others, TaskView};
use crate::ansible::config::VarsRoot;
use crate::ansible::playbook::{Site, Survey, Task};
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::steps::{Relation, StepName};
use crate::fleet::{Cx, NodeId};
use crate::format::write::text::inline;
use crate::value::trace::Note;
use crate::value::{Map, NodeData, Secrets, Text, Value};

pub struct HostRun<'a> {
    run: &'a Run,
    host: HostInputs,
    itinerary: Arc<Itinerary>,
    /// `None` if the host was walked alone.
    company: Option<Arc<Company>>,
}

/// Equal for the hosts that share an itinerary.
#[derive(Clone)]
pub struct ItineraryId(Arc<Itinerary>);

impl PartialEq for ItineraryId {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for ItineraryId {}

impl std::hash::Hash for ItineraryId {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.0).hash(state);
    }
}

/// One task as the walk met it on a host. A task in a file that is included twice is met twice.
#[derive(Clone, Copy)]
pub struct HostTask<'a> {
    run: &'a HostRun<'a>,
    position: usize,
}

impl<'a> HostRun<'a> {
    pub(super) fn new(
        run: &'a Run,
        host: HostInputs,
        itinerary: Arc<Itinerary>,
        company: Option<Arc<Company>>,
    ) -> Self {
        Self { run, host, itinerary, company }
    }

    /// Takes it apart, so that it can be kept. `new` puts it together again.
    pub(super) fn into_parts(self) -> (KeptInputs, Arc<Itinerary>, Option<Arc<Company>>) {
        (self.host.keep(), self.itinerary, self.company)
    }

    pub fn run(&self) -> &'a Run {
        self.run
    }

    pub fn node(&self) -> NodeId {
        self.host.node
    }

    /// Lists the tasks of the chosen plays in the order of running. Among them are those that are
    /// skipped, and those that `Site::is_listed` leaves out.
    pub fn tasks(&self) -> impl Iterator<Item = HostTask<'_>> {
        let all = (0..self.itinerary.visits.len()).map(|position| HostTask { run: self, position });
        all.filter(|task| self.run.playbook().is_chosen(self.run.play(&task.visit().place.stage)))
    }

    /// Returns the task at this `HostTask::position`.
    pub fn task_at(&self, position: usize) -> HostTask<'_> {
        HostTask { run: self, position }
    }

    /// Adds the gaps and warnings of the whole walk: what could not be read, and where Ansible fails.
    /// An undecided task is no gap by itself.
    pub fn report(&self, cx: &mut Cx) -> Result<()> {
        self.report_until(self.itinerary.visits.len(), cx)
    }

    pub fn itinerary_id(&self) -> ItineraryId {
        ItineraryId(self.itinerary.clone())
    }

    /// Lists where Ansible fails in the walk itself: at a condition, a loop or a `set_fact`.
    pub fn failures(&self) -> impl Iterator<Item = (HostTask<'_>, &Diagnostic)> {
        let failures = self.itinerary.failures.iter();
        failures.map(|(count, failure)| (self.task_at(count.saturating_sub(1)), failure))
    }

    /// Returns the variables that tasks have surely set or loaded by the end of the walk.
    pub fn set_by_tasks(&self) -> impl Iterator<Item = Arc<Map>> {
        let states = self.itinerary.after_plays.last().into_iter();
        states
            .flat_map(|state| [&state.set, &state.included])
            .flat_map(|it| it.sure.parts())
            .cloned()
    }

    /// Returns a fingerprint of all that the tasks of other hosts can learn of this walk. Returns
    /// `None` if it has changed the inventory.
    pub fn trace_for_others(&self) -> Option<u64> {
        let last = self.itinerary.visits.last().map_or(&self.run.start, |it| &it.place.stage.world);
        let states: Vec<u64> =
            self.itinerary.after_plays.iter().map(|it| it.fingerprint()).collect();
        let name = self.run.inventory().host_name(self.node());
        Arc::ptr_eq(last, &self.run.start).then(|| FixedState::default().hash_one((name, states)))
    }

    /// Whether the walk read this variable: in a condition, a loop or a `set_fact`, say.
    pub fn has_walk_read(&self, name: &str) -> bool {
        self.itinerary.names.contains(name)
    }

    /// Returns the layers that the host's tasks get from the inventory and from its facts.
    pub fn own_layers(&self) -> Result<Vec<Arc<NodeData>>> {
        self.read_own_files(self.itinerary.visits.len())?;
        Ok(self.host.layers_so_far())
    }

    /// Like `report`, without the places at which Ansible fails.
    pub fn report_missing(&self, cx: &mut Cx) -> Result<()> {
        self.report_missing_until(self.itinerary.visits.len(), cx)
    }

    /// Like `report`, for the visits before this position and for loading the one at it.
    fn report_until(&self, end: usize, cx: &mut Cx) -> Result<()> {
        let failures = self.itinerary.failures.iter().take_while(|(count, _)| *count <= end);
        cx.gaps.extend(failures.map(|(_, failure)| failure.clone()));
        self.report_missing_until(end, cx)
    }

    /// Reads the host's own files for the visits up to this one. The itinerary may be another host's.
    fn read_own_files(&self, end: usize) -> Result<()> {
        let is_alike =
            self.run.start.renderer.project().config().playbook_vars_root == VarsRoot::Top;
        let mut last_stage = None;
        for (position, visit) in self.itinerary.visits.iter().enumerate().take(end + 1) {
            let stage = Arc::as_ptr(&visit.place.stage);
            if last_stage.replace(stage) != Some(stage) || !is_alike {
                HostTask { run: self, position }.view().variables()?;
            }
        }
        Ok(())
    }

    fn report_missing_until(&self, end: usize, cx: &mut Cx) -> Result<()> {
        for (_, missed) in self.itinerary.missed.iter().take_while(|(at, _)| *at <= end) {
            cx.absorb(missed);
        }
        self.read_own_files(end)?;
        self.host.report(cx);
        let project = self.run.start.renderer.project();
        let last = self.itinerary.visits.last().map_or(&self.run.start, |it| &it.place.stage.world);
        let name = last.inventory().host_name(self.node());
        if let Some(usual) = project.facts().usual_for(name, project.loader()) {
            let message = "its usual facts are assumed for each host that has none of its own";
            cx.warn(Diagnostic::at(usual.source.whole(), message));
        }
        Ok(())
    }
}

impl<'a> HostTask<'a> {
    fn visit(&self) -> &'a Visit {
        &self.run.itinerary.visits[self.position]
    }

    pub fn position(&self) -> usize {
        self.position
    }

    /// Orders the tasks of all hosts that were walked in step. Later ones have larger numbers.
    pub fn sequence(&self) -> usize {
        self.visit().sequence
    }

    pub fn site(&self) -> &'a Site {
        &self.visit().place.site
    }

    pub fn task(&self) -> &'a Task {
        &self.site().task
    }

    pub fn verdict(&self) -> &'a Verdict {
        &self.visit().verdict
    }

    /// Lists the task's conditions, as far as Ansible comes in them.
    pub fn evaluated_conditions(&self) -> impl Iterator<Item = &'a Value> + use<'a> {
        let conditions = self.site().conditions();
        let count = match self.verdict() {
            Verdict::Skipped(Skip::Condition(stop)) => self
                .site()
                .conditions()
                .position(|it| it.origin == stop.origin)
                .map_or(0, |at| at + 1),
            Verdict::Skipped(_) => 0,
            _ => usize::MAX,
        };
        conditions.take(count)
    }

    /// Returns the handlers that the task notifies. A `listen` topic stands for its handlers.
    pub fn notified(&self) -> &'a [Relation] {
        &self.visit().notified
    }

    /// Whether this include could lead to a task that passes the test.
    pub fn may_include(&self, test: &dyn Fn(&Site) -> bool) -> bool {
        let view = self.view();
        Survey::finds(view.play(), view.renderer(), self.site(), test)
    }

    /// Returns what the task sees before its loop, if it has one.
    pub fn view(&self) -> TaskView<'a> {
        let others = match &self.run.company {
            Some(company) => Others::InStep(&company.timelines, self.position),
            None => Others::OnDemand(self.position),
        };
        let view = TaskView::new(self.run.run, Some(&self.run.host), &self.visit().place, others);
        TaskView { doubt: self.verdict().doubt(), ..view }
    }

    /// Returns a view for each time that the task can run: one, one for each such item of its loop,
    /// or none. A loop whose items are not known has one undecided view, with an unknown item.
    pub fn runs(&self) -> impl Iterator<Item = TaskView<'a>> + use<'a> {
        let view = self.view();
        let visit = self.visit();
        let once = (visit.verdict.can_run() && visit.items.is_empty()).then_some(view);
        let of_items = visit.items.iter().map(move |item| TaskView {
            loop_variables: Some(&item.variables),
            doubt: item.doubt.as_ref(),
            ..view
        });
        once.into_iter().chain(of_items)
    }

    /// Returns the view at this position of `runs`.
    pub fn run_at(&self, position: usize) -> TaskView<'a> {
        let Some(item) = self.visit().items.get(position) else { return self.view() };
        TaskView {
            loop_variables: Some(&item.variables),
            doubt: item.doubt.as_ref(),
            ..self.view()
        }
    }

    /// Adds the gaps and warnings of the walk up to this task.
    pub fn report(&self, cx: &mut Cx) -> Result<()> {
        self.run.report_until(self.position, cx)
    }

    /// Tells the trace of `cx`, if it has one, about the layers of a view of this task.
    pub fn trace(&self, view: &TaskView, cx: &mut Cx) -> Result<()> {
        if cx.trace().is_none() {
            return Ok(());
        }
        let visits = &self.run.itinerary.visits[..=self.position];
        let mut states: Vec<&HostState> = visits.iter().map(|it| &*it.place.state).collect();
        states.dedup_by_key(|state| state.number);
        let layers = view.layers(&states, cx)?;
        if let Some(trace) = cx.trace() {
            view.renderer().variables().report(self.run.node(), layers, trace);
            let state = &self.visit().place.state;
            for (key, doubtful) in state.included.doubtful.iter().chain(state.set.doubtful.iter()) {
                let text = "this definition counts only if its undecided task runs".to_owned();
                for value in &doubtful.values {
                    trace.note(
                        key.text().as_ref(),
                        Note::Remark { text: text.clone(), at: Some(value.origin) },
                    );
                }
            }
        }
        Ok(())
    }

    /// Returns each value that a variable may have for the task, and tells the trace of `cx` why.
    /// The host's files are read with the trial of `cx`, but the walk is not repeated for it.
    pub fn alternatives(&self, name: &str, cx: &mut Cx) -> Result<Vec<Value>> {
        let tried = cx.trial().map(|trial| HostInputs::new(self.run.node(), Some(trial.clone())));
        let view = self.view();
        let view = TaskView { host: tried.as_ref().or(view.host), ..view };
        self.trace(&view, cx)?;
        Ok(view.variables()?.alternatives(name))
    }

    /// Returns its name as it is written, with a secret masked.
    pub fn name(&self) -> Option<Text> {
        self.task().name.as_ref().map(shown)
    }

    /// Names the task by its name, or else by its module.
    pub fn step_name(&self) -> StepName {
        let label = self.name().unwrap_or_else(|| self.task().module.clone());
        StepName { label, at: self.task().at }
    }

    /// Returns the playbook, and the role if there is one.
    pub fn within(&self) -> Vec<Text> {
        let role = self.site().context.own_role().map(|role| role.name.clone());
        [self.run.run.name().clone()].into_iter().chain(role).collect()
    }

    /// Says why the task does not run, if it does not.
    pub fn why_not(&self) -> Option<String> {
        let skip = match self.verdict() {
            Verdict::Runs | Verdict::Undecided(_) => return None,
            Verdict::Fails(cause) => return Some(format!("Ansible fails at it: {cause}")),
            Verdict::Skipped(skip) => skip,
        };
        Some(match skip {
            Skip::Condition(condition) => {
                format!("{} is false ({})", shown(condition).trim(), condition.origin)
            }
            Skip::EmptyLoop => "its loop has no items".to_owned(),
            Skip::Tags => "the tags leave it out".to_owned(),
            Skip::RoleHasRun => "its role has run in this play already".to_owned(),
            Skip::RunsElsewhere(node) => {
                format!("it runs once, on {}", self.view().inventory().host_name(*node))
            }
            Skip::Ended(at) => format!("the meta task at {at} comes first"),
            Skip::Rescue => "it runs only to rescue a block that has failed".to_owned(),
            Skip::NotGathering => "the play gathers no facts".to_owned(),
        })
    }
}

/// Returns text as it is, and any other value as it is shown, with a secret masked.
pub fn shown(value: &Value) -> Text {
    value.as_str().map_or_else(|| inline(value, Secrets::Masked).into(), Text::from)
}
