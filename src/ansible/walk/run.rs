//! One playbook as a run of its own, and the choice between walking a host alone and with all.

use std::cell::Cell;
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, OnceLock};

use super::casting::{Casting, PlayHosts, Seat};
use super::circles::{Circle, Circles};
use super::company::Company;
use super::footprint::Footprint;
use super::host_run::HostRun;
use super::inputs::{HostInputs, VarsFiles};
use super::itinerary::{Frame, Itinerary, Place, Stage};
use super::overrides::Overrides;
use super::sharing::SharedItineraries;
use super::state::HostState;
use super::tags::TagChoice;
use super::view::{Others, TaskView};
use super::walker::{Stop, Walker};
use super::world::World;
use crate::ansible::inventory::Inventory;
use crate::ansible::playbook::{ActivePlay, Play, Playbook, Site, Survey};
use crate::ansible::render::Renderer;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::{Cx, NodeId, Trial};
use crate::value::{OrderedSet, Text};

pub struct Run {
    playbook: Arc<Playbook>,
    /// The path of the playbook, as it is shown.
    name: Text,
    /// The hosts and groups before any task.
    pub(super) start: Arc<World>,
    tags: TagChoice,
    /// One for each play that is walked. Those are the plays up to the last chosen one.
    plays: Vec<PlayCache>,
    company: OnceLock<Result<Arc<Company>>>,
    shared: SharedItineraries,
    /// How many walks have taken many hosts along for one.
    pub(super) large_parties: AtomicUsize,
    crossings: OnceLock<Crossings>,
    footprint: OnceLock<Footprint>,
    /// Whether its walks leave some conditions open, as `cohorts.rs` says.
    pub(super) is_sketch: bool,
    sketch: OnceLock<Arc<Run>>,
    circles: OnceLock<Circles>,
    /// The state of a host before any task, and the frame of a task that no include led to.
    pub(super) first_state: Arc<HostState>,
    pub(super) top_frame: Arc<Frame>,
}

/// How the hosts of a playbook bear on each other beyond their batches.
#[derive(Clone, Copy)]
struct Crossings {
    crosses_hosts: bool,
    may_cast_others: bool,
}

/// What is the same in every walk of a play.
#[derive(Default)]
struct PlayCache {
    survey: OnceLock<Survey>,
    casting: OnceLock<Result<Arc<Casting>>>,
    vars_files: OnceLock<Result<Arc<VarsFiles>>>,
    footprint: OnceLock<Footprint>,
    overrides: OnceLock<Overrides>,
}

impl Run {
    pub fn new(playbook: Arc<Playbook>, renderer: Arc<Renderer>) -> Self {
        let count = playbook.chosen_plays().last().map_or(0, Play::number);
        Self {
            name: renderer.project().files().source(playbook.path()).name(),
            tags: TagChoice::of(renderer.project()),
            start: World::new(renderer).into(),
            plays: std::iter::repeat_with(PlayCache::default).take(count).collect(),
            playbook,
            company: OnceLock::new(),
            shared: SharedItineraries::default(),
            large_parties: AtomicUsize::new(0),
            crossings: OnceLock::new(),
            footprint: OnceLock::new(),
            is_sketch: false,
            sketch: OnceLock::new(),
            circles: OnceLock::new(),
            first_state: Arc::default(),
            top_frame: Arc::default(),
        }
    }

    /// Returns the same playbook as a run that leaves some conditions open.
    pub(super) fn sketch(&self) -> &Arc<Run> {
        self.sketch.get_or_init(|| {
            let run = Self::new(self.playbook.clone(), self.start.renderer.clone());
            Arc::new(Self { is_sketch: true, ..run })
        })
    }

    pub fn playbook(&self) -> &Playbook {
        &self.playbook
    }

    pub fn name(&self) -> &Text {
        &self.name
    }

    /// Walks the playbook for one host. Returns `None` if no play runs on it.
    pub fn of_host(&self, node: NodeId, cx: &mut Cx) -> Result<Option<HostRun<'_>>> {
        let node = self.start.inventory().resolve_localhost(node);
        let mut seats = Vec::with_capacity(self.plays.len());
        for position in 0..self.plays.len() {
            // Only the first host of a batch differs from the others.
            let seat = self.first_casting(position)?.seat_of(node);
            seats.push(seat.map(|seat| Seat { position: seat.position.min(1), ..seat }));
        }
        let is_cast = seats.iter().any(Option::is_some);
        let may_be_stopped = |(position, seat): (usize, &Option<Seat>)| {
            seat.is_some_and(|seat| seat.batch > 0) && self.survey(position).ends_play
        };
        if !is_cast && !self.may_cast_others() {
            return Ok(None);
        }
        let inputs = HostInputs::new(node, cx.trial().cloned());
        if is_cast
            && !self.crosses_hosts()
            && !seats.iter().enumerate().any(may_be_stopped)
            && let Some(itinerary) = self.alone(&inputs, seats)?
        {
            return Ok(Some(HostRun::new(self, inputs, itinerary, None)));
        }
        let company = self.company_of(node, cx.trial())?;
        cx.absorb(&company.cx);
        let itinerary = company.itinerary(node).cloned();
        Ok(itinerary.map(|itinerary| HostRun::new(self, inputs, itinerary, Some(company))))
    }

    /// Whether the first play of a host names a file of variables that cannot be read here.
    pub fn lacks_vars_file(&self, node: NodeId) -> bool {
        let play = self.playbook.play_of(node).filter(|play| play.has_vars_files());
        let files = play.and_then(|play| self.vars_files_without_host(play.number() - 1).ok());
        files.is_some_and(|files| files.cx.gaps.iter().any(|gap| gap.unavailable().is_some()))
    }

    /// Lists the first host of each play. Walking these is all the walking in step that is needed.
    pub fn first_hosts(&self) -> OrderedSet<NodeId> {
        let castings = (0..self.plays.len()).filter_map(|it| self.first_casting(it).ok());
        castings.filter_map(|casting| casting.hosts().next()).collect()
    }

    /// Lists the hosts that the plays run on, or may.
    pub fn hosts(&self) -> Result<Vec<NodeId>> {
        if self.regroups() {
            let known = self.start.inventory().nodes().len();
            return Ok(self.company(None)?.hosts().filter(|node| node.index() < known).collect());
        }
        let mut nodes = OrderedSet::default();
        for position in 0..self.plays.len() {
            nodes.extend(self.first_casting(position)?.hosts());
        }
        Ok(nodes.into_iter().collect())
    }

    /// Walks all hosts in step, and lists them. From then on `of_host` answers from that walk.
    pub fn hosts_in_step(&self) -> Result<Vec<NodeId>> {
        Ok(self.company(None)?.hosts().collect())
    }

    /// Returns the hosts and groups before any task.
    pub fn inventory(&self) -> &Inventory {
        self.start.inventory()
    }

    /// Shows `on_task` each task that a play could run, whatever the host.
    pub fn survey_sites(&self, on_task: &mut dyn FnMut(&Site)) {
        for (position, _) in self.plays() {
            self.survey_play(position, on_task);
        }
    }

    /// Like `survey_sites`, for the play at this position.
    pub fn survey_play(&self, position: usize, on_task: &mut dyn FnMut(&Site)) -> Survey {
        let play = &self.playbook.plays()[position];
        let survey = Survey::visiting(play, &self.start.renderer, on_task);
        *self.plays[position].survey.get_or_init(|| survey)
    }

    /// Returns `None` if the walk turns out to need the other hosts.
    fn alone(&self, host: &HostInputs, seats: Vec<Option<Seat>>) -> Result<Option<Arc<Itinerary>>> {
        if host.trial.is_none() && self.is_walked_in_step(host.node) {
            return Ok(None);
        }
        self.shared.get_or_walk(self, host, seats, || match Walker::alone(self, host) {
            Ok(walked) => Ok(Some(walked)),
            Err(Stop::Refused(error)) => Err(error),
            Err(_) => Ok(None),
        })
    }

    fn is_walked_in_step(&self, node: NodeId) -> bool {
        let has_circles = self.circles.get().is_some();
        self.company.get().is_some()
            || (has_circles && self.circle_of(node).is_some_and(Circle::is_walked))
    }

    /// Returns how many plays there are up to the last one that runs on the host.
    pub(super) fn play_count_for(&self, node: NodeId) -> Result<usize> {
        for position in (0..self.plays.len()).rev() {
            if self.first_casting(position)?.seat_of(node).is_some() {
                return Ok(position + 1);
            }
        }
        Ok(0)
    }

    pub fn footprint(&self) -> &Footprint {
        if self.plays.len() == 1 {
            return self.footprint_of(0);
        }
        self.footprint.get_or_init(|| self.plays().map(|(it, _)| self.footprint_of(it)).collect())
    }

    /// Returns the footprint of the play at this position.
    pub fn footprint_of(&self, position: usize) -> &Footprint {
        self.plays[position].footprint.get_or_init(|| Footprint::of(self, position))
    }

    /// Returns what the play at this position could set. Adds the gaps of its files, as a walk would.
    pub fn overrides_of(&self, position: usize, cx: &mut Cx) -> &Overrides {
        // No thread waits for another here, since that one may have a low priority.
        let kept = &self.plays[position].overrides;
        let overrides = kept.get().unwrap_or_else(|| {
            let found = Overrides::of(self, position);
            kept.get_or_init(|| found)
        });
        cx.absorb(&overrides.cx);
        overrides
    }

    /// Lists the hosts of the plays whose footprints pass the test. Returns `None` if only a walk
    /// can tell those.
    pub fn hosts_of_plays(&self, test: impl Fn(&Footprint) -> bool) -> Option<OrderedSet<NodeId>> {
        if self.regroups() {
            return None;
        }
        let mut nodes = OrderedSet::default();
        for (position, _) in self.plays().filter(|(position, _)| test(self.footprint_of(*position)))
        {
            nodes.extend(self.first_casting(position).ok()?.hosts());
        }
        Some(nodes)
    }

    pub(super) fn known_circles(&self) -> &Circles {
        self.circles.get_or_init(|| Circles::of(self))
    }

    /// Whether a task of the play may take hosts out of it.
    pub(super) fn ends_hosts(&self, position: usize) -> bool {
        self.survey(position).ends_hosts
    }

    /// Walks the host in step with its circle, or with all hosts if that is not enough.
    pub(super) fn company_of(&self, node: NodeId, trial: Option<&Trial>) -> Result<Arc<Company>> {
        if (trial.is_some() || self.company.get().is_none())
            && let Some(circle) = self.circle_of(node)
            && let Some(company) = circle.company(trial)?
        {
            return Ok(company);
        }
        self.company(trial)
    }

    /// Walks all hosts in step.
    pub(super) fn company(&self, trial: Option<&Trial>) -> Result<Arc<Company>> {
        let walk = || Walker::together(self, trial).map(Arc::new);
        if trial.is_some() { walk() } else { self.company.get_or_init(walk).clone() }
    }

    /// Whether a task may change another host's facts, or which hosts a group or a play has.
    pub(super) fn regroups(&self) -> bool {
        self.crosses_hosts() || self.may_cast_others()
    }

    fn crosses_hosts(&self) -> bool {
        self.crossings().crosses_hosts
    }

    /// Whether a play may run on hosts that no play's pattern selects at the start.
    fn may_cast_others(&self) -> bool {
        self.crossings().may_cast_others
    }

    fn crossings(&self) -> Crossings {
        *self.crossings.get_or_init(|| {
            let reads_the_run = self.plays().any(|(_, play)| play.pattern_reads_the_run());
            let with_hosts = || self.plays().filter(|(_, play)| play.hosts_fault.is_none());
            let surveys = || with_hosts().map(|(position, _)| (position, self.survey(position)));
            let adds_hosts = surveys().any(|(at, it)| it.adds_hosts && at + 1 < self.plays.len());
            Crossings {
                crosses_hosts: reads_the_run || surveys().any(|(_, it)| it.crosses_hosts),
                may_cast_others: reads_the_run || adds_hosts,
            }
        })
    }

    pub(super) fn survey(&self, position: usize) -> Survey {
        let play = &self.playbook.plays()[position];
        *self.plays[position].survey.get_or_init(|| Survey::of(play, &self.start.renderer))
    }

    /// Lists the plays that are walked, each with its position.
    pub fn plays(&self) -> impl Iterator<Item = (usize, &Play)> {
        self.playbook.plays()[..self.plays.len()].iter().enumerate()
    }

    pub(super) fn play(&self, stage: &Stage) -> &Play {
        &self.playbook.plays()[stage.play]
    }

    pub(super) fn tags(&self) -> &TagChoice {
        &self.tags
    }

    /// Returns the stage at which a play starts for one batch.
    pub(super) fn stage(
        &self,
        position: usize,
        world: &Arc<World>,
        hosts: Arc<PlayHosts>,
    ) -> Stage {
        let public_roles = self.playbook.plays()[position].public_roles.clone();
        Stage { play: position, world: world.clone(), hosts, public_roles, included: Vec::new() }
    }

    /// Returns the hosts of a play, as long as no task has changed the inventory.
    pub(super) fn first_casting(&self, position: usize) -> Result<&Arc<Casting>> {
        let cast = || {
            let play = &self.playbook.plays()[position];
            if play.hosts_fault.is_some() {
                return Ok(Arc::default());
            }
            let unused = Cell::new(false);
            self.cast(position, &self.start, Others::Missing(&unused), None).map(Arc::new)
        };
        self.plays[position].casting.get_or_init(cast).as_ref().map_err(Diagnostic::clone)
    }

    /// Finds the hosts of a play at some moment of the run.
    pub(super) fn cast(
        &self,
        position: usize,
        world: &Arc<World>,
        others: Others,
        moment: Option<usize>,
    ) -> Result<Casting> {
        let play = &self.playbook.plays()[position];
        let place = Place {
            site: play.start.clone(),
            stage: self.stage(position, world, Arc::default()).into(),
            frame: self.top_frame.clone(),
            state: self.first_state.clone(),
            moment,
        };
        let view = TaskView::new(self, None, &place, others);
        let serial = play.serial.as_ref().and_then(|serial| view.known(serial));
        if !play.pattern_reads_the_run() || moment.is_none() {
            return Casting::new(play, world, &play.patterns, serial.as_ref());
        }
        let rendered = view.scope()?.render_written("hosts", &play.pattern).known();
        let rendered = rendered.map_err(|cause| {
            let message = format!("the hosts of this play are not known: {}", cause.message);
            Diagnostic::at(play.pattern.origin, message).cannot_know()
        })?;
        Casting::new(play, world, &Play::patterns_in(&rendered), serial.as_ref())
    }

    /// Reads those of a play's `vars_files` whose names need no host.
    pub(super) fn vars_files_without_host(&self, position: usize) -> Result<Arc<VarsFiles>> {
        let read = || {
            let play = &self.playbook.plays()[position];
            let active = ActivePlay::new(&self.playbook, play, &self.start.renderer);
            let mut cx = Cx::default();
            let sets = active.vars_files(&play.public_roles, None, &[], &mut cx)?;
            Ok(Arc::new(VarsFiles { sets, cx }))
        };
        self.plays[position].vars_files.get_or_init(read).clone()
    }
}
