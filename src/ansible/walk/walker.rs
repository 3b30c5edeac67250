//! Taking hosts through plays in step, as Ansible's linear strategy does: a task is settled for all
//! its hosts before any of them sees what it did.

use std::cell::Cell;
use std::sync::Arc;

use foldhash::HashMap;

use super::casting::{Casting, PlayHosts};
use super::evaluation::{Evaluation, Evaluator};
use super::inputs::HostInputs;
use super::itinerary::{Doubt, Frame, Itinerary, Place, Skip, Stage, Verdict, Visit};
use super::party::Party;
use super::run::Run;
use super::state::{Change, HostState};
use super::view::{Others, TaskView};
use crate::ansible::dialect::has_template;
use crate::ansible::playbook::{
    Action, Body, Instruction, Play, RoleIdentity, Section, Site, is_on, unique_number,
};
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::{Cx, NodeId, Trial};
use crate::value::{OrderedMap, OrderedSet, Origin, Text};

/// How many tasks and items of loops one playbook may have for one host.
pub const MAX_STEPS: usize = 200_000;
/// How many it may have for all hosts, where they are walked together.
const MAX_STEPS_TOGETHER: usize = 20_000_000;

/// The result of walking all hosts.
pub struct Company {
    itineraries: OrderedMap<NodeId, Arc<Itinerary>>,
    pub timelines: Timelines,
    /// The gaps that may concern any host.
    pub cx: Cx,
}

/// Each host's states, each with the moment of the task that made it.
#[derive(Default)]
pub struct Timelines(HashMap<NodeId, Vec<(usize, Arc<HostState>)>>);

/// Why a walk ends early.
pub enum Stop {
    /// What the host does hangs on the first host of its batch, which is not being walked.
    NeedsLeaders,
    /// What the host does hangs on its whole batch in the play at this position.
    NeedsBatch(usize),
    /// What the host does may hang on any host.
    NeedsCompany,
    /// A limit is passed, or a file of a host's variables is broken.
    Refused(Diagnostic),
}

pub type Walk<T> = std::result::Result<T, Stop>;

pub struct Walker<'a> {
    pub run: &'a Run,
    /// The one host that is asked about, unless all hosts are walked.
    only: Option<&'a HostInputs>,
    trial: Option<&'a Trial>,
    needs_company: Cell<bool>,
    pub hosts: OrderedMap<NodeId, Host>,
    /// The hosts of the present batch that are being walked.
    batch: Vec<NodeId>,
    pub stage: Arc<Stage>,
    /// The moment of the present task, if all hosts are walked.
    moment: Option<usize>,
    timelines: Timelines,
    /// Whether `meta: end_play` has stopped the batches that are still to come.
    pub has_play_ended: Happened,
    steps: usize,
    names: OrderedSet<Text>,
}

pub struct Host {
    inputs: HostInputs,
    pub state: Arc<HostState>,
    pub itinerary: Itinerary,
    pub progress: Progress,
    pub steps: usize,
    /// What its templates have cost, in steps and in bytes.
    pub cost: crate::jinja::Cost,
}

/// How far a host has come in the present play.
#[derive(Default)]
pub struct Progress {
    pub has_ended: Happened,
    /// Whether `meta: end_role` has ended the present role.
    pub has_left_role: Happened,
    roles: HashMap<RoleIdentity, RoleProgress>,
    /// The handlers that are notified, each with the place of the first task that did so.
    pub notified: Vec<(Arc<Site>, Origin)>,
}

#[derive(Default)]
struct RoleProgress {
    has_run_a_task: Happened,
    is_complete: Happened,
}

#[derive(Clone, Default)]
pub enum Happened {
    #[default]
    No,
    Perhaps(Arc<Doubt>),
    /// The task at this place made it happen.
    At(Origin),
}

/// A host that has come to some tasks, or may have.
#[derive(Clone)]
pub struct Member {
    pub node: NodeId,
    pub doubt: Option<Arc<Doubt>>,
}

impl<'a> Walker<'a> {
    /// Walks one host, with those other hosts of its batches that its tasks turn out to need.
    pub fn alone(run: &'a Run, host: &'a HostInputs) -> Walk<Itinerary> {
        let mut party = Party::new(run, host.node)?;
        loop {
            match Self::with_party(run, host, &party.hosts(run, host.trial.is_some())?) {
                Err(Stop::NeedsLeaders) if !party.has_leaders => party.has_leaders = true,
                Err(Stop::NeedsBatch(play)) if !party.is_whole[play] => party.is_whole[play] = true,
                // Within a whole batch, it matters which host this is.
                Ok(mut itinerary) if party.is_whole.contains(&true) => {
                    Arc::make_mut(&mut itinerary.names).insert("inventory_hostname".into());
                    return Ok(itinerary);
                }
                other => return other,
            }
        }
    }

    fn with_party(run: &'a Run, host: &'a HostInputs, party: &[NodeId]) -> Walk<Itinerary> {
        let mut walker = Self::new(run, Some(host), host.trial.as_ref());
        for (position, play) in run.plays().take(run.play_count_for(host.node)?) {
            let casting = run.first_casting(position)?;
            let mut seats: Vec<_> =
                party.iter().filter_map(|it| Some((casting.seat_of(*it)?, *it))).collect();
            seats.sort_unstable();
            for batch in seats.chunk_by(|(a, _), (b, _)| a.batch == b.batch) {
                let members: Vec<_> =
                    batch.iter().map(|&(_, node)| Member { node, doubt: None }).collect();
                walker.has_play_ended = Happened::No;
                walker.batch(play, casting.batches[batch[0].0.batch].clone(), &members)?;
            }
        }
        let mut itinerary =
            walker.hosts.swap_remove(&host.node).map(|it| it.itinerary).unwrap_or_default();
        itinerary.names = walker.names.into();
        Ok(itinerary)
    }

    pub fn together(run: &'a Run, trial: Option<&'a Trial>) -> Result<Company> {
        let mut walker = Self::new(run, None, trial);
        let mut cx = Cx::default();
        for (position, play) in run.plays() {
            let walked = match walker.cast(position, play) {
                Ok(casting) => walker.batches(play, &casting),
                Err(unknown) if !unknown.is_failure() => {
                    cx.gap(unknown);
                    Ok(())
                }
                Err(fault) => Err(fault.into()),
            };
            if let Err(Stop::Refused(error)) = walked {
                return Err(error);
            }
        }
        let walked = walker.hosts.into_iter().filter(|(_, host)| !host.itinerary.visits.is_empty());
        let names = Arc::new(walker.names);
        let with_names = |host: Host| Itinerary { names: names.clone(), ..host.itinerary }.into();
        let itineraries = walked.map(|(node, host)| (node, with_names(host))).collect();
        Ok(Company { itineraries, timelines: walker.timelines, cx })
    }

    fn new(run: &'a Run, only: Option<&'a HostInputs>, trial: Option<&'a Trial>) -> Self {
        Self {
            run,
            only,
            trial,
            needs_company: Cell::new(false),
            hosts: OrderedMap::default(),
            batch: Vec::new(),
            stage: run.stage(0, &run.start, Arc::default()).into(),
            moment: None,
            timelines: Timelines::default(),
            has_play_ended: Happened::No,
            steps: 0,
            names: OrderedSet::default(),
        }
    }

    fn cast(&self, position: usize, play: &Play) -> Result<Arc<Casting>> {
        let world = &self.stage.world;
        if Arc::ptr_eq(world, &self.run.start) && !play.pattern_reads_the_run() {
            return self.run.first_casting(position).cloned();
        }
        self.run.cast(position, world, self.others(), Some(unique_number())).map(Arc::new)
    }

    fn batches(&mut self, play: &Play, casting: &Casting) -> Walk<()> {
        self.has_play_ended = Happened::No;
        for hosts in &casting.batches {
            let member =
                |node: &NodeId| Member { node: *node, doubt: casting.doubts.get(node).cloned() };
            let members: Vec<_> = hosts.batch.nodes.iter().map(member).collect();
            self.batch(play, hosts.clone(), &members)?;
        }
        Ok(())
    }

    /// Takes one batch of hosts through a whole play.
    fn batch(&mut self, play: &Play, hosts: Arc<PlayHosts>, members: &[Member]) -> Walk<()> {
        self.stage = self.run.stage(play.number() - 1, &self.stage.world, hosts).into();
        self.batch = members.iter().map(|member| member.node).collect();
        for member in members {
            let has_ended = self.has_play_ended.clone();
            let host = self.host_mut(member.node);
            host.progress = Progress { has_ended, ..Progress::default() };
            host.itinerary.miss(play.load_cx());
        }
        let frame = self.run.top_frame.clone();
        self.task(&play.start, &frame, members)?;
        self.body(&play.body, &frame, members)
    }

    pub fn body(&mut self, body: &Body, frame: &Arc<Frame>, members: &[Member]) -> Walk<()> {
        for instruction in &body.instructions {
            match instruction {
                Instruction::Task(site) => self.task(site, frame, members)?,
                Instruction::RoleComplete(site) => self.complete_role(site, frame, members),
                Instruction::FlushHandlers => self.flush_handlers(members)?,
            }
        }
        Ok(())
    }

    pub fn task(&mut self, site: &Arc<Site>, frame: &Arc<Frame>, members: &[Member]) -> Walk<()> {
        self.moment = self.only.is_none().then(unique_number);
        let Some(first) = members.first() else { return Ok(()) };
        let skip_for_all = self.skip_for_all(site, frame, first.node);
        let runs_once = skip_for_all.is_none() && self.runs_once(site, frame, first.node)?;
        if runs_once {
            self.require_runner(site, members)?;
        }
        let mut evaluations = Vec::with_capacity(members.len());
        let mut has_run = Happened::No;
        let mut runner = first.node;
        for member in members {
            let place = self.place(site, frame, member.node);
            let admitted = match (&skip_for_all, &has_run) {
                (Some(skip), _) => Err(skip.clone()),
                (None, Happened::At(_)) => Err(Skip::RunsElsewhere(runner)),
                (None, earlier) => self.admit(site, member).map(|it| it.or(earlier.doubt())),
            };
            let evaluation = match admitted {
                Ok(doubt) => {
                    if runs_once {
                        has_run.add(site.task.at, self.admit(site, member).ok().flatten());
                        runner = member.node;
                    }
                    Evaluator::evaluate(self, member.node, place, doubt)?
                }
                Err(skip) => Evaluation::skipped(member.node, place, skip),
            };
            evaluations.push(evaluation);
        }
        if self.needs_company.get() {
            return Err(Stop::NeedsCompany);
        }
        self.conclude(site, frame, evaluations, runs_once)
    }

    /// Applies what a task did on each of its hosts, and then follows what it included.
    fn conclude(
        &mut self,
        site: &Arc<Site>,
        frame: &Arc<Frame>,
        evaluations: Vec<Evaluation>,
        is_for_all: bool,
    ) -> Walk<()> {
        let mut regroupings = Vec::new();
        let mut inclusions = Vec::new();
        let mut acting = Vec::new();
        for mut evaluation in evaluations {
            let node = evaluation.node;
            self.apply_changes(&mut evaluation, is_for_all)?;
            regroupings.append(&mut evaluation.regroupings);
            inclusions.append(&mut evaluation.inclusions);
            if site.task.action == Action::Meta && evaluation.verdict.can_run() {
                acting.push(Member { node, doubt: evaluation.verdict.doubt().cloned() });
            }
            self.record(evaluation)?;
        }
        if !regroupings.is_empty() {
            self.require_company()?;
            let world = self.stage.world.regrouped(&regroupings)?;
            Arc::make_mut(&mut self.stage).world = world.into();
        }
        if !acting.is_empty() {
            self.meta(&site.task, &acting)?;
        }
        self.include(site, frame, inclusions)
    }

    fn apply_changes(&mut self, evaluation: &mut Evaluation, is_for_all: bool) -> Walk<()> {
        let node = evaluation.node;
        // A host whose own changes stay its own has them already, in the state after its last item.
        let is_done = !is_for_all && Arc::ptr_eq(&self.hosts[&node].state, &evaluation.place.state);
        if is_done && !Arc::ptr_eq(&evaluation.state, &evaluation.place.state) {
            self.set_state(node, evaluation.state.clone());
        }
        for (change, delegate) in std::mem::take(&mut evaluation.changes) {
            match delegate {
                Some(delegate) => {
                    self.require_company()?;
                    self.change(delegate, &change);
                }
                None if is_for_all => {
                    for node in self.walked_of_batch() {
                        self.change(node, &change);
                    }
                }
                None if is_done => {}
                None => self.change(node, &change),
            }
        }
        Ok(())
    }

    pub fn change(&mut self, node: NodeId, change: &Change) {
        let behaviour = self.stage.world.renderer.project().config().hash_behaviour.value;
        let mut state = HostState::clone(&self.host_mut(node).state);
        state.apply(change, behaviour);
        self.set_state(node, state.into());
    }

    fn set_state(&mut self, node: NodeId, state: Arc<HostState>) {
        if let Some(moment) = self.moment {
            let timeline = self.timelines.0.entry(node).or_default();
            timeline.pop_if(|(last, _)| *last == moment);
            timeline.push((moment, state.clone()));
        }
        self.host_mut(node).state = state;
    }

    fn record(&mut self, evaluation: Evaluation) -> Walk<()> {
        let Evaluation { node, place, verdict, items, cx, .. } = evaluation;
        let site = place.site.clone();
        let notified = self.notify(node, &site, &evaluation.notifications);
        self.names.extend(evaluation.names);
        self.steps += evaluation.steps;
        let sequence = self.steps;
        if self.steps > MAX_STEPS_TOGETHER {
            return Err(past_limit(site.task.at, "for all its hosts", MAX_STEPS_TOGETHER));
        }
        let host = self.host_mut(node);
        host.steps += evaluation.steps;
        host.cost = host.cost.plus(evaluation.cost);
        if host.steps > MAX_STEPS {
            return Err(past_limit(site.task.at, "for one host", MAX_STEPS));
        }
        if let Some(role) = site.context.own_role()
            && site.task.action != Action::Meta
            && !matches!(verdict, Verdict::Skipped(_))
        {
            let progress = host.progress.roles.entry(role.identity.clone()).or_default();
            progress.has_run_a_task.add(site.task.at, verdict.doubt().cloned());
        }
        host.itinerary.visits.push(Visit { place, verdict, items, notified, sequence });
        host.itinerary.miss(&cx);
        let count = host.itinerary.visits.len();
        host.itinerary.failures.extend(evaluation.failures.into_iter().map(|cause| (count, cause)));
        Ok(())
    }

    /// Returns why the task is skipped whatever the host.
    fn skip_for_all(&self, site: &Arc<Site>, frame: &Arc<Frame>, node: NodeId) -> Option<Skip> {
        let play = self.run.play(&self.stage);
        match site.context.section {
            Section::Handlers => None,
            Section::Rescue => Some(Skip::Rescue),
            _ if Arc::ptr_eq(site, &play.start) && !play.gathers_first => Some(Skip::NotGathering),
            Section::Tasks => (!self.has_chosen_tags(site, frame, node)).then_some(Skip::Tags),
        }
    }

    fn has_chosen_tags(&self, site: &Arc<Site>, frame: &Arc<Frame>, node: NodeId) -> bool {
        *site.has_chosen_tags.get_or_init(|| {
            // Ansible renders tags without a host.
            let place =
                Place { state: self.run.first_state.clone(), ..self.place(site, frame, node) };
            let view = TaskView::new(self.run, None, &place, self.others());
            let tags: Vec<_> = site.tags().filter_map(|tag| view.known(tag)).collect();
            self.run.tags().selects(&tags)
        })
    }

    /// Whether only the first host runs the task, for all hosts of the batch.
    fn runs_once(&self, site: &Arc<Site>, frame: &Arc<Frame>, first: NodeId) -> Walk<bool> {
        let task = &site.task;
        if let Some(meta) = task.meta() {
            return Ok(matches!(meta, "end_play" | "end_batch" | "clear_facts"));
        }
        if site.context.section == Section::Handlers || !self.run.play(&self.stage).is_in_step {
            return Ok(false);
        }
        if task.action == Action::AddHost || task.short_module() == "pause" {
            return Ok(true);
        }
        let Some(switch) = site.keyword(|keywords| &keywords.run_once) else { return Ok(false) };
        // Only the variables of the first host count.
        if has_template(switch) {
            self.require_batch()?;
        }
        let place = self.place(site, frame, first);
        Ok(self.view(first, &place).known(switch).as_ref().is_some_and(is_on))
    }

    /// Returns why a host may not get to the task, or why it does not.
    fn admit(&self, site: &Site, member: &Member) -> std::result::Result<Option<Arc<Doubt>>, Skip> {
        let progress = &self.hosts[&member.node].progress;
        let mut doubt = member.doubt.clone();
        for ending in [&progress.has_ended, &progress.has_left_role] {
            if let Happened::At(at) = ending {
                return Err(Skip::Ended(*at));
            }
            doubt = doubt.or(ending.doubt());
        }
        if let Some(role) = site.context.own_role().filter(|role| !role.allows_duplicates)
            && site.context.section != Section::Handlers
            && let Some(RoleProgress { is_complete, .. }) = progress.roles.get(&role.identity)
        {
            if let Happened::At(_) = is_complete {
                return Err(Skip::RoleHasRun);
            }
            doubt = doubt.or(is_complete.doubt());
        }
        Ok(doubt)
    }

    /// A role counts as run once it has ended, if any of its own tasks was not skipped.
    fn complete_role(&mut self, site: &Arc<Site>, frame: &Arc<Frame>, members: &[Member]) {
        let (Some(role), Some(first)) = (site.context.own_role(), members.first()) else { return };
        if self.skip_for_all(site, frame, first.node).is_some() {
            return;
        }
        for member in members {
            let progress = &mut self.host_mut(member.node).progress;
            progress.has_left_role = Happened::No;
            if let Some(role) = progress.roles.get_mut(&role.identity) {
                role.is_complete = role.has_run_a_task.clone();
            }
        }
    }

    /// Fails unless the host that runs a task for all is being walked. That is the first of the
    /// batch, if it gets to the task.
    fn require_runner(&self, site: &Site, members: &[Member]) -> Walk<()> {
        let Some(leader) = self.required_leader()? else { return Ok(()) };
        let task = &site.task;
        let of_leader =
            members.first().filter(|it| it.node == leader).map(|it| self.admit(site, it));
        let is_settled = match of_leader {
            _ if matches!(self.has_play_ended, Happened::At(_)) => true,
            Some(Ok(None)) => true,
            Some(Ok(Some(_))) => matches!(task.action, Action::Module | Action::Meta),
            _ => !task.leaves_traces() && members.iter().all(|it| self.admit(site, it).is_err()),
        };
        if is_settled { Ok(()) } else { self.require_batch() }
    }

    /// Returns the first host of the batch, and fails unless that is being walked. Returns `None` if
    /// all hosts of the batch are.
    pub fn required_leader(&self) -> Walk<Option<NodeId>> {
        match self.stage.hosts.batch.nodes[..] {
            _ if self.require_batch().is_ok() => Ok(None),
            [leader, ..] if self.batch.contains(&leader) => Ok(Some(leader)),
            _ => Err(Stop::NeedsLeaders),
        }
    }

    /// Lists the hosts of the present batch that are being walked.
    pub fn walked_of_batch(&self) -> Vec<NodeId> {
        self.batch.clone()
    }

    pub fn walks_all(&self) -> bool {
        self.only.is_none()
    }

    /// Fails unless all hosts of the present batch are being walked.
    pub fn require_batch(&self) -> Walk<()> {
        let is_whole = self.batch.len() == self.stage.hosts.batch.nodes.len();
        if is_whole { Ok(()) } else { Err(Stop::NeedsBatch(self.stage.play)) }
    }

    pub fn require_company(&self) -> Walk<()> {
        if self.only.is_some() { Err(Stop::NeedsCompany) } else { Ok(()) }
    }

    pub fn host_mut(&mut self, node: NodeId) -> &mut Host {
        self.hosts.entry(node).or_insert_with(|| Host {
            inputs: HostInputs::new(node, self.trial.cloned()),
            state: self.run.first_state.clone(),
            itinerary: Itinerary::default(),
            progress: Progress::default(),
            steps: 0,
            cost: crate::jinja::Cost::default(),
        })
    }

    fn place(&self, site: &Arc<Site>, frame: &Arc<Frame>, node: NodeId) -> Place {
        Place {
            site: site.clone(),
            stage: self.stage.clone(),
            frame: frame.clone(),
            state: self.hosts[&node].state.clone(),
            moment: self.moment,
        }
    }

    pub fn view<'b>(&'b self, node: NodeId, place: &'b Place) -> TaskView<'b> {
        let host =
            self.only.filter(|only| only.node == node).unwrap_or_else(|| &self.hosts[&node].inputs);
        TaskView::new(self.run, Some(host), place, self.others())
    }

    fn others(&self) -> Others<'_> {
        match self.only {
            Some(_) => Others::Missing(&self.needs_company),
            None => Others::InStep(&self.timelines),
        }
    }
}

pub fn past_limit(at: Origin, for_whom: &str, limit: usize) -> Stop {
    let message =
        format!("the playbook has more tasks and items {for_whom} than the limit of {limit}");
    Diagnostic::at(at, message).cannot_know().into()
}

impl From<Diagnostic> for Stop {
    fn from(error: Diagnostic) -> Self {
        Self::Refused(error)
    }
}

impl Happened {
    /// Records that the task at this place makes it happen, unless there is a doubt about the task.
    pub fn add(&mut self, at: Origin, doubt: Option<Arc<Doubt>>) {
        match (&self, doubt) {
            (Self::At(_), _) | (Self::Perhaps(_), Some(_)) => {}
            (_, None) => *self = Self::At(at),
            (Self::No, Some(doubt)) => *self = Self::Perhaps(doubt),
        }
    }

    fn doubt(&self) -> Option<Arc<Doubt>> {
        if let Self::Perhaps(doubt) = self { Some(doubt.clone()) } else { None }
    }
}

impl Company {
    pub fn itinerary(&self, node: NodeId) -> Option<&Arc<Itinerary>> {
        self.itineraries.get(&node)
    }

    pub fn hosts(&self) -> impl Iterator<Item = NodeId> {
        self.itineraries.keys().copied()
    }
}

impl Timelines {
    /// Returns a host's state before the task of this moment, or at the end if there is none.
    pub fn state_at(&self, node: NodeId, moment: Option<usize>) -> Arc<HostState> {
        let timeline = self.0.get(&node).map(Vec::as_slice).unwrap_or_default();
        let count = timeline.partition_point(|(at, _)| moment.is_none_or(|moment| *at < moment));
        timeline[..count].last().map(|(_, state)| state.clone()).unwrap_or_default()
    }
}
