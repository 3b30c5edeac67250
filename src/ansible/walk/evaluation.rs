//! Settling one task for one host: whether it runs, for which items, and what it would do.

use std::sync::Arc;

use super::cohorts::has_open_conditions;
use super::host_run::shown;
use super::includes::Inclusion;
use super::itinerary::{Doubt, Item, Place, Skip, Verdict};
use super::state::{Change, HostState};
use super::view::TaskView;
use super::walker::{MAX_STEPS, Walk, Walker, past_limit};
use super::world::Regrouping;
use crate::ansible::dialect::{as_items, has_template};
use crate::ansible::facts::could_be_fact;
use crate::ansible::playbook::{Action, Task};
use crate::ansible::render::{Scope, Truth};
use crate::diagnostic::Diagnostic;
use crate::fleet::{Cx, NodeId};
use crate::jinja::Cost;
use crate::value::{Map, Origin, Text, Value};

/// All conditions, loops and facts of one playbook get this many times the budget of one template,
/// for each host.
const BUDGETS_OF_HOST: usize = 5;

/// What one task does on one host.
pub struct Evaluation {
    pub node: NodeId,
    pub place: Place,
    pub verdict: Verdict,
    pub items: Vec<Item>,
    /// The host's state with those of `changes` that have no delegate.
    pub state: Arc<HostState>,
    /// Each change, with the host that gets it if that is a delegate.
    pub changes: Vec<(Change, Option<NodeId>)>,
    pub regroupings: Vec<Regrouping>,
    pub inclusions: Vec<Inclusion>,
    /// The names under `notify`, rendered.
    pub notifications: Vec<Value>,
    pub cx: Cx,
    /// Where Ansible fails.
    pub failures: Vec<Diagnostic>,
    /// The variables that were read.
    pub names: Vec<Text>,
    /// How many items were looked at, and one for the task.
    pub steps: usize,
    pub cost: Cost,
}

pub struct Evaluator<'a> {
    pub walker: &'a Walker<'a>,
    pub task: &'a Task,
    /// Why the host may not get to the task at all.
    pub doubt: Option<Arc<Doubt>>,
    pub result: Evaluation,
    cost_at_start: Cost,
}

/// One time that a task can run, with a scope for it.
pub struct Turn<'a, 'b> {
    pub view: &'b TaskView<'b>,
    pub scope: &'a mut Scope<'b>,
    pub doubt: Option<Arc<Doubt>>,
}

impl Evaluation {
    pub fn skipped(node: NodeId, place: Place, skip: Skip) -> Self {
        Self {
            node,
            state: place.state.clone(),
            place,
            verdict: Verdict::Skipped(skip),
            items: Vec::new(),
            changes: Vec::new(),
            regroupings: Vec::new(),
            inclusions: Vec::new(),
            notifications: Vec::new(),
            cx: Cx::default(),
            failures: Vec::new(),
            names: Vec::new(),
            steps: 1,
            cost: Cost::default(),
        }
    }

    /// Returns the same for another host, whose state is yet to get the changes. That leaves out what
    /// includes and regroups.
    pub fn repeated_for(&self, node: NodeId, place: Place) -> Self {
        let mut cx = Cx::default();
        cx.absorb(&self.cx);
        Self {
            verdict: self.verdict.clone(),
            items: self.items.clone(),
            changes: self.changes.clone(),
            notifications: self.notifications.clone(),
            cx,
            failures: self.failures.clone(),
            steps: self.steps,
            cost: self.cost,
            ..Self::skipped(node, place, Skip::EmptyLoop)
        }
    }
}

impl Evaluator<'_> {
    pub fn evaluate(
        walker: &Walker,
        node: NodeId,
        place: Place,
        doubt: Option<Arc<Doubt>>,
    ) -> Walk<Evaluation> {
        let site = place.site.clone();
        let result = Evaluation::skipped(node, place, Skip::EmptyLoop);
        let task = &*site.task;
        let mut evaluator =
            Evaluator { walker, task, doubt, result, cost_at_start: Cost::so_far() };
        let mut skipped = Vec::new();
        match (&task.fault, &task.repetition) {
            (Some(fault), _) => evaluator.result.verdict = evaluator.failure(fault.clone()),
            (None, Some(repetition)) if task.action != Action::Meta => {
                skipped = evaluator.repeat(repetition)?;
            }
            (None, _) => evaluator.result.verdict = evaluator.turn(None, None)?,
        }
        evaluator.register(skipped);
        evaluator.result.cost = Cost::so_far().since(evaluator.cost_at_start);
        Ok(evaluator.result)
    }

    /// Settles the task for one item, or for no loop. `doubt` is about whether there is that item.
    pub fn turn(
        &mut self,
        variables: Option<&Arc<Map>>,
        doubt: Option<Arc<Doubt>>,
    ) -> Walk<Verdict> {
        let site = self.result.place.site.clone();
        let notify = site.keyword(|keywords| &keywords.notify);
        let mut doubt = self.doubt.clone().or(doubt);
        let is_left_open = self.walker.run.is_sketch
            && has_open_conditions(&site)
            && self.walker.hosts[&self.result.node].progress.has_role_begun(&site);
        let count = if is_left_open { site.context.keywords.when.len() } else { usize::MAX };
        let conditions = || site.conditions().take(count);
        let is_plain = conditions().next().is_none()
            && !notify.is_some_and(has_template)
            && !self.has_effects();
        if is_plain {
            self.add_notifications(notify);
            return Ok(Verdict::of(doubt));
        }
        let first_change = self.result.changes.len();
        let verdict = self.with_scope(variables, |this, view, scope| {
            for condition in conditions() {
                match scope.condition(condition) {
                    Truth::Known(true) => {}
                    Truth::Known(false) => {
                        return Verdict::Skipped(Skip::Condition(condition.clone()));
                    }
                    Truth::Unknown(why) if doubt.is_none() => {
                        let cause = format!("{} is undecided: {why}", shown(condition).trim());
                        doubt = Some(doubt_in(scope, condition.origin, cause));
                    }
                    // What is in doubt may well guard a condition that would fail without it.
                    Truth::Failed(cause) if doubt.is_none() => return this.failure(cause),
                    Truth::Unknown(_) | Truth::Failed(_) => {}
                }
            }
            let names = notify.map(|names| scope.render_written("notify", names).known());
            this.add_notifications(names.and_then(Result::ok).as_ref().or(notify));
            let mut turn = Turn { view, scope, doubt };
            if let Err(cause) = this.perform(&mut turn) {
                this.report_failure(cause, turn.doubt.as_ref());
            }
            Verdict::of(turn.doubt)
        })?;
        self.apply_own_changes(first_change);
        Ok(verdict)
    }

    /// Runs `work` with the task's variables as they stand now, and notes what it read.
    pub fn with_scope<T>(
        &mut self,
        loop_variables: Option<&Arc<Map>>,
        work: impl for<'b> FnOnce(&mut Self, &'b TaskView<'b>, &mut Scope<'b>) -> T,
    ) -> Walk<T> {
        let place = Place { state: self.result.state.clone(), ..self.result.place.clone() };
        let view = TaskView { loop_variables, ..self.walker.view(self.result.node, &place) };
        let mut scope = view.scope()?;
        let answer = work(self, &view, &mut scope);
        self.result.names.extend(scope.dependencies.names.drain(..));
        self.result.cx.gaps.extend(scope.into_gaps());
        let host = &self.walker.hosts[&self.result.node];
        if host.cost.plus(Cost::so_far().since(self.cost_at_start)).exceeds(BUDGETS_OF_HOST) {
            let message = format!(
                "the playbook's templates take more than the limit of {BUDGETS_OF_HOST} whole budgets \
                 for one host"
            );
            return Err(Diagnostic::at(self.task.at, message).cannot_know().into());
        }
        Ok(answer)
    }

    /// Counts the items of a loop, and fails if the host has too many.
    pub fn count_items(&mut self, count: usize) -> Walk<()> {
        self.result.steps += count;
        if self.walker.hosts[&self.result.node].steps + self.result.steps > MAX_STEPS {
            return Err(past_limit(self.task.at, "for one host", MAX_STEPS));
        }
        Ok(())
    }

    /// Lets the next item see the changes from this position on.
    pub fn apply_own_changes(&mut self, first: usize) {
        let behaviour = self.walker.stage.world.renderer.project().config().hash_behaviour.value;
        for (change, delegate) in &self.result.changes[first..] {
            if delegate.is_none() {
                Arc::make_mut(&mut self.result.state).apply(change, behaviour);
            }
        }
        // A change that the next one sets again whole need not be kept. A loop that builds a list
        // would otherwise keep each length of it.
        if let [.., (earlier, None), (later, None)] = self.result.changes.as_slice()
            && later.replaces(earlier)
        {
            let position = self.result.changes.len() - 2;
            self.result.changes.remove(position);
        }
    }

    fn add_notifications(&mut self, names: Option<&Value>) {
        for name in names.into_iter().flat_map(as_items) {
            if !self.result.notifications.contains(name) {
                self.result.notifications.push(name.clone());
            }
        }
    }

    /// Returns the verdict for a task that Ansible fails at before it runs.
    pub fn failure(&mut self, cause: Diagnostic) -> Verdict {
        let cause = cause.or_at(self.task.at);
        if !cause.is_failure() {
            return Verdict::Undecided(Doubt::new(self.task.at, &cause.message).into());
        }
        self.report_failure(cause.clone(), self.doubt.clone().as_ref());
        Verdict::Fails(cause.into())
    }

    /// Adds a gap for what goes wrong in a task. A task that may not run is left to fail, since its
    /// condition is probably there to prevent that.
    fn report_failure(&mut self, cause: Diagnostic, doubt: Option<&Arc<Doubt>>) {
        let cause = cause.or_at(self.task.at);
        if !cause.is_failure() {
            self.result.cx.gap(cause);
        } else if doubt.is_none() {
            let message = format!("Ansible fails here, and the walk goes on: {}", cause.message);
            let failure = Diagnostic { message, ..cause };
            if self.result.failures.last() != Some(&failure) {
                self.result.failures.push(failure);
            }
        }
    }
}

/// Returns a doubt, with the facts that the scope has missed so far.
pub fn doubt_in(scope: &Scope, at: Origin, cause: String) -> Arc<Doubt> {
    let is_missing = |name: &&Text| could_be_fact(name) && !scope.is_given(name);
    let facts = scope.dependencies.names.iter().filter(is_missing).cloned().collect();
    Arc::new(Doubt { facts, ..Doubt::new(at, cause) })
}
