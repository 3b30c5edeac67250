//! What one task sees on one host: its variables, and a scope that renders with them.

use std::cell::Cell;
use std::path::PathBuf;
use std::sync::Arc;

use smallvec::SmallVec;

use super::company::{Company, Timelines};
use super::inputs::{HostInputs, VarsFiles};
use super::itinerary::{Doubt, Place};
use super::run::Run;
use super::state::HostState;
use crate::ansible::config::{HashBehaviour, VarsRoot};
use crate::ansible::dialect::has_template;
use crate::ansible::inventory::Inventory;
use crate::ansible::playbook::{Play, Site, Task, TaskLayer, TaskLayers, unique_number};
use crate::ansible::project::AnsibleProject;
use crate::ansible::render::{Outcome, PlayContext, Renderer, RunFacts, Scope, TaskContext};
use crate::ansible::variables::VariableStack;
use crate::ansible::vars_dir::BaseDir;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::{Cx, NodeId};
use crate::value::{Key, Map, OrderedSet, Text, Value};

/// One task, or one item of its loop, on one host.
#[derive(Clone, Copy)]
pub struct TaskView<'a> {
    pub(super) run: &'a Run,
    /// `None` before a play has its hosts.
    pub(super) host: Option<&'a HostInputs>,
    pub(super) place: &'a Place,
    pub(super) loop_variables: Option<&'a Arc<Map>>,
    pub(super) doubt: Option<&'a Arc<Doubt>>,
    pub(super) others: Others<'a>,
    pub(super) has_own_vars: bool,
}

/// How a view learns what tasks have done on other hosts.
#[derive(Clone, Copy)]
pub enum Others<'a> {
    /// The host was walked in step with others. The number is the position of the visit. Asking
    /// about a further host walks that one too.
    InStep(&'a Timelines, usize),
    /// Like `InStep`, where no further walk can start. Asking about a further host sets this flag.
    OnlyInStep(&'a Timelines, &'a Cell<bool>),
    /// One host is being walked alone. Asking sets this flag, and the walk starts again with all.
    Missing(&'a Cell<bool>),
    /// One host was walked alone, and this is the position of the visit. Asking walks its circle.
    OnDemand(usize),
}

impl<'a> TaskView<'a> {
    pub(super) fn new(
        run: &'a Run,
        host: Option<&'a HostInputs>,
        place: &'a Place,
        others: Others<'a>,
    ) -> Self {
        Self { run, host, place, loop_variables: None, doubt: None, others, has_own_vars: true }
    }

    pub fn task(&self) -> &'a Task {
        &self.place.site.task
    }

    pub fn site(&self) -> &'a Site {
        &self.place.site
    }

    pub fn play(&self) -> &'a Play {
        self.run.play(&self.place.stage)
    }

    /// Says why the task may not run for this item.
    pub fn doubt(&self) -> Option<&'a Arc<Doubt>> {
        self.doubt
    }

    pub fn node(&self) -> Option<NodeId> {
        self.host.map(|host| host.node)
    }

    /// Returns the renderer of the inventory as the tasks so far have left it.
    pub fn renderer(&self) -> &'a Renderer {
        &self.place.stage.world.renderer
    }

    pub fn inventory(&self) -> &'a Inventory {
        self.place.stage.world.inventory()
    }

    pub fn project(&self) -> &'a AnsibleProject {
        self.renderer().project()
    }

    /// Returns the view without the task's own `vars` and loop.
    pub fn without_own_vars(self) -> Self {
        Self { has_own_vars: false, loop_variables: None, ..self }
    }

    pub fn loop_variables(&self) -> Option<&'a Arc<Map>> {
        self.loop_variables
    }

    /// Returns the view with these variables in place of those of its loop. They beat all others.
    pub fn with_loop_variables<'b>(&self, variables: &'b Arc<Map>) -> TaskView<'b>
    where
        'a: 'b,
    {
        TaskView { loop_variables: Some(variables), ..*self }
    }

    /// Returns a view that never walks other hosts. What it would need of them is unknown, and sets
    /// the flag.
    pub(super) fn alone<'b>(&self, is_needed: &'b Cell<bool>) -> TaskView<'b>
    where
        'a: 'b,
    {
        match self.others {
            Others::OnDemand(_) => TaskView { others: Others::Missing(is_needed), ..*self },
            Others::InStep(timelines, _) => {
                TaskView { others: Others::OnlyInStep(timelines, is_needed), ..*self }
            }
            Others::OnlyInStep(..) | Others::Missing(_) => *self,
        }
    }

    /// Starts rendering with the task's variables, along its search path. An error says that a file
    /// of the host's variables is broken.
    pub fn scope(&self) -> Result<Scope<'_>> {
        Ok(self.renderer().task_scope(self.node(), self, self.variables()?))
    }

    /// Renders one argument of the task in a scope of this view. An argument that is not given is
    /// `Outcome::Omitted`.
    pub fn argument(&self, scope: &mut Scope, name: &str) -> Outcome {
        let task = self.task();
        if let Some(written) = task.arguments.get(name) {
            return scope.render_written(name, written);
        }
        for template in &task.argument_templates {
            match scope.render_written("the arguments", template) {
                Outcome::Data(all) if all.exposed().as_map().is_some() => {
                    if let Some(value) = all.step(name) {
                        return Outcome::Data(value);
                    }
                }
                other => return other,
            }
        }
        Outcome::Omitted
    }

    /// Renders `delegate_to`. A task without a delegate gives `Outcome::Omitted`.
    pub fn delegate(&self, scope: &mut Scope) -> Outcome {
        match self.site().keyword(|keywords| &keywords.delegate_to) {
            Some(written) => scope.render_written("delegate_to", written),
            None => Outcome::Omitted,
        }
    }

    /// Renders a keyword that seldom has a template. Returns `None` if that cannot be done.
    pub(super) fn known(&self, written: &Value) -> Option<Value> {
        if !has_template(written) {
            return Some(written.clone());
        }
        self.scope().ok()?.render_written("this keyword", written).known().ok()
    }

    /// Returns the task's variables as they are written.
    pub fn variables(&self) -> Result<VariableStack> {
        let mut stack = VariableStack::new(self.behaviour());
        let vars_files = self.vars_files()?;
        for layer in self.written_layers(&vars_files).in_order() {
            match (layer, self.host) {
                (TaskLayer::Written(set), _) => stack.push(set.data()),
                (TaskLayer::OfHost, Some(host)) => {
                    host.layers(&self.place.stage.world, &self.base_dirs())?.push_onto(&mut stack);
                    stack.push(&self.place.state.fact_variables);
                }
                (TaskLayer::OfHost, None) => {}
                (TaskLayer::SetByTasks, _) => self.place.state.push_onto(&mut stack),
            }
        }
        if let Some(variables) = self.loop_variables {
            stack.push_replacing(variables);
        }
        Ok(stack)
    }

    pub(super) fn written_layers<'b>(&'b self, vars_files: &'b VarsFiles) -> TaskLayers<'b> {
        let site = self.site();
        TaskLayers {
            play: self.play(),
            public_roles: &self.place.stage.public_roles,
            vars_files: &vars_files.sets,
            context: &site.context,
            task_vars: if self.has_own_vars { site.vars() } else { &site.context.vars },
            include_parameters: &self.place.frame.parameters,
            own_parameters: site.task.is_include().then(|| site.own_parameters()),
            extra_vars: self.play().library.extra_vars(),
            behaviour: self.behaviour(),
        }
    }

    pub(super) fn vars_files(&self) -> Result<Arc<VarsFiles>> {
        match self.host {
            Some(host) => host.vars_files(self.run, &self.place.stage),
            None => self.run.vars_files_without_host(self.place.stage.play),
        }
    }

    /// Returns the directories whose `group_vars` and `host_vars` count as the playbook's.
    pub(super) fn base_dirs(&self) -> SmallVec<[Arc<BaseDir>; 1]> {
        let count = match self.project().config().playbook_vars_root {
            VarsRoot::Top => return SmallVec::from_buf([self.play().base_dir().clone()]),
            VarsRoot::Bottom => 1,
            VarsRoot::All => usize::MAX,
        };
        let search_path = self.site().search_path().iter().take(count);
        search_path.map(|directory| self.project().base_dir(directory)).collect()
    }

    pub(super) fn behaviour(&self) -> HashBehaviour {
        self.project().config().hash_behaviour.value
    }

    fn state_of(&self, node: NodeId) -> Result<Arc<HostState>> {
        if self.node() == Some(node) {
            return Ok(self.place.state.clone());
        }
        if let Others::InStep(timelines, _) | Others::OnlyInStep(timelines, _) = self.others
            && let Some(state) = timelines.state_at(self.run, node, self.place)
        {
            return Ok(state);
        }
        let trial = self.host.and_then(|host| host.trial.as_ref());
        let (place, own) = self.place_among_all()?;
        if let Some(state) = own.and_then(|it| it.timelines.state_at(self.run, node, &place)) {
            return Ok(state);
        }
        // The host is of another circle. Only a walk of both can order the tasks of a play of both.
        let position = self.position_for_further_walk()?;
        let state = if self.run.first_casting(place.stage.play)?.seat_of(node).is_some() {
            let all = self.run.company(trial)?;
            all.timelines.state_at(self.run, node, &self.place_in(&all, position)?)
        } else {
            self.run.company_of(node, trial)?.timelines.state_at(self.run, node, &place)
        };
        state.ok_or_else(not_walked)
    }

    /// Returns the task's place in a walk in step, with that walk if it is another one.
    pub(super) fn place_among_all(&self) -> Result<(Place, Option<Arc<Company>>)> {
        if matches!(self.others, Others::InStep(..) | Others::OnlyInStep(..)) {
            return Ok((self.place.clone(), None));
        }
        let position = self.position_for_further_walk()?;
        let host = self.host.ok_or_else(not_walked)?;
        let company = self.run.company_of(host.node, host.trial.as_ref())?;
        Ok((self.place_in(&company, position)?, Some(company)))
    }

    /// Returns the position of the visit. Where no further walk can start, it notes the need and fails.
    fn position_for_further_walk(&self) -> Result<usize> {
        match self.others {
            Others::InStep(_, position) | Others::OnDemand(position) => Ok(position),
            Others::OnlyInStep(_, is_needed) | Others::Missing(is_needed) => {
                is_needed.set(true);
                Err(not_walked())
            }
        }
    }

    fn place_in(&self, company: &Company, position: usize) -> Result<Place> {
        let visit = self.node().and_then(|node| company.itinerary(node)?.visits.get(position));
        Ok(visit.ok_or_else(not_walked)?.place.clone())
    }

    /// Whether the other view, of the same host, has the same variables.
    pub fn has_variables_of(&self, other: &TaskView) -> bool {
        let is_plain = |view: &TaskView| {
            view.loop_variables.is_none()
                && view.task().keywords.vars.is_none()
                && !view.task().is_include()
        };
        let ours = self.place;
        let theirs = other.place;
        is_plain(self)
            && is_plain(other)
            && Arc::ptr_eq(&ours.site.context, &theirs.site.context)
            && Arc::ptr_eq(&ours.state, &theirs.state)
            && Arc::ptr_eq(&ours.stage, &theirs.stage)
            && Arc::ptr_eq(&ours.frame, &theirs.frame)
    }

    /// Whether the name is that of a loop's variable or of a registered result.
    pub fn is_of_the_run(&self, name: &str) -> bool {
        let is_it = |key: &Key| key.as_str() == Some(name);
        self.loop_variables.is_some_and(|variables| variables.contains_key(name))
            || self.place.frame.loop_names.iter().any(is_it)
            || self.task().register.iter().any(is_it)
            || self.place.state.registered.contains(name)
    }

    /// Whether the task has a loop, which may give this variable.
    pub fn could_be_of_loop(&self, name: &str) -> bool {
        let Some(repetition) = &self.task().repetition else { return false };
        let mut chosen = repetition.control.iter().flat_map(Value::children);
        name == "item" || chosen.any(|it| it.as_str() == Some(name))
    }

    /// Lists the keys that the task's role brings, or that are given to it.
    pub fn keys_of_role(&self) -> OrderedSet<Key> {
        let context = &self.site().context;
        let own = context.role.iter().map(|chain| chain.layers(self.behaviour()));
        let of_role = own.flat_map(|own| [&own.defaults, &own.vars, &own.parameters]);
        let sets = of_role.chain([&context.vars, &self.place.frame.parameters]);
        sets.flat_map(|set| set.data().keys().cloned()).collect()
    }
}

fn not_walked() -> Diagnostic {
    Diagnostic::new("the other hosts have not been walked").cannot_know()
}

impl PlayContext for TaskView<'_> {
    fn number(&self) -> usize {
        self.place.moment.unwrap_or(self.site().number)
    }

    fn base_dir(&self) -> &Arc<BaseDir> {
        self.play().base_dir()
    }

    fn name(&self) -> &Text {
        self.play().name()
    }

    fn hosts(&self) -> &[NodeId] {
        &self.place.stage.hosts.all.nodes
    }

    fn role_names(&self) -> &[Text] {
        self.play().role_names()
    }

    fn sets_connection_variable(&self, name: &str) -> bool {
        self.play().sets_connection_variable(name)
    }

    fn may_have_gathered_facts(&self, node: NodeId) -> bool {
        self.facts_of(node).may_be_gathered
    }

    fn task(&self) -> Option<&dyn TaskContext> {
        Some(self)
    }
}

impl TaskContext for TaskView<'_> {
    fn search_path(&self) -> &[PathBuf] {
        self.site().search_path()
    }

    fn module(&self) -> &str {
        &self.place.site.task.module
    }

    fn magic(&self, name: &str) -> Option<Value> {
        self.magic_variable(name)
    }

    fn facts_of(&self, node: NodeId) -> RunFacts {
        let unknown = |_| RunFacts { may_be_extended: true, ..RunFacts::default() };
        self.state_of(node).map_or_else(unknown, |state| state.facts.clone())
    }

    fn hostvars(&self, node: NodeId, cx: &mut Cx) -> Result<VariableStack> {
        let state = self.state_of(node)?;
        let host = HostInputs::new(node, self.host.and_then(|host| host.trial.clone()));
        let mut stack = VariableStack::new(self.behaviour());
        let base_dirs = std::slice::from_ref(self.play().base_dir());
        host.layers(&self.place.stage.world, base_dirs)?.push_onto(&mut stack);
        host.report(cx);
        stack.push(&state.fact_variables);
        state.push_onto(&mut stack);
        stack.push(self.play().library.extra_vars().data());
        Ok(stack)
    }

    fn hostvars_version(&self, node: NodeId) -> [usize; 2] {
        let is_tried = self.host.is_some_and(|host| host.trial.is_some());
        let state = self.state_of(node).ok().filter(|_| !is_tried);
        let state = state.map_or_else(unique_number, |state| state.number);
        [state, Arc::as_ptr(self.play().base_dir()).addr()]
    }

    fn shares_hostvars(&self) -> bool {
        self.place.moment.is_some()
    }

    fn doubt_about_group(&self, name: Option<&str>) -> Option<Text> {
        self.place
            .stage
            .world
            .doubt_about_group(name)
            .map(|doubt| doubt.hanging("the list of groups").into())
    }

    fn doubt_about_groups_of(&self, node: NodeId) -> Option<Text> {
        self.place
            .stage
            .world
            .doubt_about_member(node, None)
            .map(|doubt| doubt.hanging("the list of groups").into())
    }
}
