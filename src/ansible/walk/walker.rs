//! Taking hosts through plays in step, as Ansible's linear strategy does: a task is settled for all
//! its hosts before any of them sees what it did.

use std::cell::Cell;
use std::sync::Arc;

use super::casting::{Casting, PlayHosts};
use super::circles::Circle;
use super::company::{Company, Time, Timelines};
use super::evaluation::{Evaluation, Evaluator};
use super::inputs::HostInputs;
use super::itinerary::{Doubt, Frame, Itinerary, Place, Skip, Stage, Visit};
use super::party::Party;
use super::precedent::Precedent;
use super::progress::{Happened, Progress};
use super::run::Run;
use super::state::{Change, HostState};
use super::view::{Others, TaskView};
use crate::ansible::playbook::{Action, Body, Instruction, Play, Section, Site, unique_number};
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::{Cx, NodeId, Trial};
use crate::jinja::Cost;
use crate::value::{OrderedMap, OrderedSet, Origin, Text};

/// How many tasks and items of loops one playbook may have for one host.
pub const MAX_STEPS: usize = 200_000;
/// How many it may have for all hosts, where they are walked together.
const MAX_STEPS_TOGETHER: usize = 20_000_000;

/// For fewer hosts, comparing what they have costs more than it spares.
const MIN_HOSTS_FOR_PRECEDENTS: usize = 3;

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
    pub only: Option<&'a HostInputs>,
    trial: Option<&'a Trial>,
    needs_company: Cell<bool>,
    pub hosts: OrderedMap<NodeId, Host>,
    /// The hosts of the present batch that are being walked.
    pub batch: Vec<NodeId>,
    pub stage: Arc<Stage>,
    /// The moment of the present task, if hosts are walked in step.
    moment: Option<usize>,
    pub timelines: Timelines,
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
    pub cost: Cost,
}

/// A host that has come to some tasks, or may have.
#[derive(Clone)]
pub struct Member {
    pub node: NodeId,
    pub doubt: Option<Arc<Doubt>>,
}

impl Member {
    fn all_sure(nodes: Vec<NodeId>) -> Vec<Self> {
        nodes.into_iter().map(|node| Self { node, doubt: None }).collect()
    }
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
            for (hosts, members) in casting.batches_among(party) {
                walker.has_play_ended = Happened::No;
                walker.batch(play, hosts, &Member::all_sure(members))?;
            }
        }
        let mut itinerary =
            walker.hosts.swap_remove(&host.node).map(|it| it.itinerary).unwrap_or_default();
        itinerary.names = walker.names.into();
        Ok(itinerary)
    }

    /// Walks the hosts of one circle in step.
    pub fn circle(circle: Circle<'a>, trial: Option<&'a Trial>) -> Walk<Company> {
        let timelines = Timelines::new(Some(circle.index));
        let mut walker = Self { timelines, ..Self::new(circle.run, None, trial) };
        for (position, play) in circle.plays() {
            let casting = circle.run.first_casting(position)?;
            walker.has_play_ended = Happened::No;
            for (hosts, members) in casting.batches_among(&circle.cache().hosts) {
                walker.batch(play, hosts, &Member::all_sure(members))?;
            }
        }
        Ok(walker.into_company(Cx::default()))
    }

    /// Walks all hosts in step.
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
        Ok(walker.into_company(cx))
    }

    fn into_company(self, cx: Cx) -> Company {
        let walked = self.hosts.into_iter().filter(|(_, host)| !host.itinerary.visits.is_empty());
        let names = Arc::new(self.names);
        let with_names = |host: Host| Itinerary { names: names.clone(), ..host.itinerary }.into();
        let itineraries = walked.map(|(node, host)| (node, with_names(host))).collect();
        Company { itineraries, timelines: self.timelines, cx }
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
            timelines: Timelines::new(None),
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
            host.progress = Progress::new(has_ended);
            host.itinerary.miss(play.load_cx());
        }
        let frame = self.run.top_frame.clone();
        self.task(&play.start, &frame, members)?;
        self.body(&play.body, &frame, members)?;
        for member in members {
            let host = self.host_mut(member.node);
            host.itinerary.after_plays.push(host.state.clone());
        }
        Ok(())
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
        let mut precedent = None;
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
                    if runs_once || members.len() < MIN_HOSTS_FOR_PRECEDENTS {
                        Evaluator::evaluate(self, member.node, place, doubt)?
                    } else {
                        self.evaluate_after(&mut precedent, member.node, place, doubt)?
                    }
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

    /// Settles a task as it was for the host before if that holds, and else sets a new precedent.
    fn evaluate_after(
        &self,
        precedent: &mut Option<Precedent>,
        node: NodeId,
        place: Place,
        doubt: Option<Arc<Doubt>>,
    ) -> Walk<Evaluation> {
        if let Some(precedent) = precedent
            && let Some(evaluation) = precedent.repeat(self, node, &place, &doubt)?
        {
            return Ok(evaluation);
        }
        let evaluation = Evaluator::evaluate(self, node, place, doubt.clone())?;
        *precedent = Precedent::of(self, &evaluation, &doubt)?;
        Ok(evaluation)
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
            self.timelines.add(node, Time { play: self.stage.play, moment }, state.clone());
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
        host.progress.note_task(&site, &verdict);
        host.itinerary.visits.push(Visit { place, verdict, items, notified, sequence });
        host.itinerary.miss(&cx);
        let count = host.itinerary.visits.len();
        host.itinerary.failures.extend(evaluation.failures.into_iter().map(|cause| (count, cause)));
        Ok(())
    }

    /// Returns why the task is skipped whatever the host.
    pub fn skip_for_all(&self, site: &Arc<Site>, frame: &Arc<Frame>, node: NodeId) -> Option<Skip> {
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

    pub fn host_mut(&mut self, node: NodeId) -> &mut Host {
        self.hosts.entry(node).or_insert_with(|| Host {
            inputs: HostInputs::new(node, self.trial.cloned()),
            state: self.run.first_state.clone(),
            itinerary: Itinerary::default(),
            progress: Progress::default(),
            steps: 0,
            cost: Cost::default(),
        })
    }

    pub fn place(&self, site: &Arc<Site>, frame: &Arc<Frame>, node: NodeId) -> Place {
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
            None => Others::OnlyInStep(&self.timelines, &self.needs_company),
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
