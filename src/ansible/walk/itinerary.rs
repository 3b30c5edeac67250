//! What a walk finds for one host: each task that it passed, and how things stood there.

use std::sync::Arc;

use super::casting::PlayHosts;
use super::state::HostState;
use super::world::World;
use crate::ansible::playbook::{Body, Play, PublicRoles, Site, Target};
use crate::ansible::variables::LayerSet;
use crate::diagnostic::Diagnostic;
use crate::fleet::steps::Relation;
use crate::fleet::{Cx, NodeId};
use crate::value::{Key, Map, OrderedSet, Origin, Text, Value};

/// One host's way through a playbook. It holds none of the host's own variables, so that other
/// hosts can share it.
#[derive(Default)]
pub struct Itinerary {
    pub visits: Vec<Visit>,
    /// What was missed on the way, each with the number of visits that came before it.
    pub missed: Vec<(usize, Cx)>,
    /// The variables that the walk read, on any of the hosts that it took along.
    pub names: Arc<OrderedSet<Text>>,
    /// The host's state at the end of each of its plays.
    pub after_plays: Vec<Arc<HostState>>,
    /// Where Ansible fails, each with the number of visits up to that one.
    pub failures: Vec<(usize, Diagnostic)>,
}

/// One task as the walk met it.
pub struct Visit {
    pub place: Place,
    pub verdict: Verdict,
    /// For a loop, the items that can run.
    pub items: Vec<Item>,
    /// The handlers that it notifies.
    pub notified: Vec<Relation>,
    /// How many tasks and items the walk had settled by then, for all its hosts.
    pub sequence: usize,
}

/// A task with all that decides its variables, but for the host's own.
#[derive(Clone)]
pub struct Place {
    pub site: Arc<Site>,
    pub stage: Arc<Stage>,
    pub frame: Arc<Frame>,
    /// The host's state before the task.
    pub state: Arc<HostState>,
    /// Tells when the task came, if hosts were walked in step. Later tasks have larger numbers.
    pub moment: Option<usize>,
}

/// What all hosts of a play have in common at some point of it.
#[derive(Clone)]
pub struct Stage {
    /// The position of the play in its playbook.
    pub play: usize,
    pub world: Arc<World>,
    pub hosts: Arc<PlayHosts>,
    pub public_roles: Arc<PublicRoles>,
    /// The bodies of includes that have brought roles, and so perhaps handlers.
    pub included: Vec<Arc<Body>>,
}

/// The includes that led to a task.
#[derive(Default)]
pub struct Frame {
    pub parameters: LayerSet,
    /// The names of those parameters that are loop variables.
    pub loop_names: Vec<Key>,
    /// What each include named, outermost first.
    pub targets: Vec<Target>,
}

/// One item of a loop.
#[derive(Clone)]
pub struct Item {
    /// `item`, and the other variables that `loop_control` asks for.
    pub variables: Arc<Map>,
    pub doubt: Option<Arc<Doubt>>,
}

#[derive(Clone)]
pub enum Verdict {
    Runs,
    Undecided(Arc<Doubt>),
    Skipped(Skip),
    /// Ansible fails at the task before it gets to run. The walk goes on.
    Fails(Arc<Diagnostic>),
}

/// Why a task does not run.
#[derive(Clone)]
pub enum Skip {
    /// This condition is false. In a loop, it is the one that stopped the first item.
    Condition(Value),
    EmptyLoop,
    Tags,
    RoleHasRun,
    /// It has `run_once`, and runs on this host.
    RunsElsewhere(NodeId),
    /// The `meta` task at this place has ended the role or the play.
    Ended(Origin),
    Rescue,
    NotGathering,
}

/// Why only a live node can tell whether something happens.
#[derive(Debug)]
pub struct Doubt {
    pub at: Origin,
    /// A sentence that starts with the place.
    pub reason: Text,
    /// The facts that were read and that nobody supplied.
    pub facts: Vec<Text>,
}

impl Verdict {
    pub fn of(doubt: Option<Arc<Doubt>>) -> Self {
        doubt.map_or(Self::Runs, Self::Undecided)
    }

    pub fn can_run(&self) -> bool {
        matches!(self, Self::Runs | Self::Undecided(_))
    }

    pub fn doubt(&self) -> Option<&Arc<Doubt>> {
        if let Self::Undecided(doubt) = self { Some(doubt) } else { None }
    }
}

impl Doubt {
    pub fn new(at: Origin, cause: impl std::fmt::Display) -> Self {
        Self { at, reason: format!("{at}: {cause}").into(), facts: Vec::new() }
    }

    /// Says that something is unknown because of this. It names only the place, since the reason may
    /// quote that of another doubt in turn.
    pub fn hanging(&self, what: impl std::fmt::Display) -> String {
        format!("{what} hangs on {}, which only a live node can decide", self.at)
    }

    pub fn as_gap(&self) -> Diagnostic {
        let cause = self.reason.strip_prefix(&format!("{}: ", self.at)).unwrap_or(&self.reason);
        Diagnostic::at(self.at, cause).cannot_know()
    }
}

impl Stage {
    /// Lists the play's own body, and those that includes have added to it.
    pub fn bodies<'a>(&'a self, play: &'a Play) -> impl DoubleEndedIterator<Item = &'a Body> {
        [&play.body].into_iter().chain(&self.included).map(Arc::as_ref)
    }
}

impl Itinerary {
    /// Records the gaps and warnings of the visit that comes next.
    pub(super) fn miss(&mut self, cx: &Cx) {
        if cx.gaps.is_empty() && cx.warnings.is_empty() {
            return;
        }
        let mut missed = Cx::default();
        missed.absorb(cx);
        self.missed.push((self.visits.len(), missed));
    }
}
