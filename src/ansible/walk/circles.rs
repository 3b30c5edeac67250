//! The sets of a playbook's hosts that can be walked apart from each other.
//!
//! A `site.yml` often imports a playbook for each kind of host. What needs "all hosts" then needs
//! only the host's circle: the hosts that have the same plays, and those that a play binds to one of
//! them, as `run_once` does. A walk that turns out to need more starts again with all hosts.

use std::sync::{Arc, OnceLock};

use foldhash::HashMap;

use super::cohorts::Cohorts;
use super::company::Company;
use super::run::Run;
use super::walker::{Stop, Walker};
use crate::ansible::playbook::Play;
use crate::diagnostic::Result;
use crate::fleet::{NodeId, Trial};
use crate::value::OrderedMap;

/// The circles of one run. There is one alone if tasks can bring hosts into other plays.
pub struct Circles {
    all: Vec<CircleCache>,
    /// It is empty where there is one circle alone.
    of_hosts: HashMap<NodeId, Membership>,
}

#[derive(Clone, Copy)]
struct Membership {
    circle: usize,
    /// The position of the host's first play.
    first_play: usize,
}

#[derive(Default)]
pub(super) struct CircleCache {
    /// The positions of its plays, in order.
    plays: Vec<usize>,
    /// It is empty where there is one circle alone.
    pub hosts: Vec<NodeId>,
    /// It holds `None` if the walk needs a host of another circle.
    company: OnceLock<Result<Option<Arc<Company>>>>,
    pub cohorts: OnceLock<Cohorts>,
}

/// Some hosts of a run, with all the plays that run on them.
#[derive(Clone, Copy)]
pub struct Circle<'a> {
    pub run: &'a Run,
    /// Its position among the circles of the run.
    pub index: usize,
}

impl Circles {
    pub(super) fn of(run: &Run) -> Self {
        let count = run.plays().count();
        let apart = (count > 1 && !run.regroups()).then(|| Self::apart(run)).and_then(Result::ok);
        apart.filter(|circles| circles.all.len() > 1).unwrap_or_else(|| Self {
            all: vec![CircleCache { plays: (0..count).collect(), ..CircleCache::default() }],
            of_hosts: HashMap::default(),
        })
    }

    fn apart(run: &Run) -> Result<Self> {
        let kinds = hosts_by_plays(run)?;
        // Each kind of host points to an earlier one of its circle, and the first points to itself.
        let mut earlier: Vec<usize> = (0..kinds.len()).collect();
        let mut first_kinds = HashMap::default();
        for (kind, plays) in kinds.keys().enumerate() {
            for play in plays.iter().filter(|play| run.survey(**play).binds_hosts) {
                let first = *first_kinds.entry(play).or_insert(kind);
                let roots = [root_of(&mut earlier, first), root_of(&mut earlier, kind)];
                earlier[roots[0].max(roots[1])] = roots[0].min(roots[1]);
            }
        }
        let mut by_root: OrderedMap<usize, CircleCache> = OrderedMap::default();
        let mut of_hosts = HashMap::default();
        for (kind, (plays, hosts)) in kinds.into_iter().enumerate() {
            let entry = by_root.entry(root_of(&mut earlier, kind));
            let membership = Membership { circle: entry.index(), first_play: plays[0] };
            of_hosts.extend(hosts.iter().map(|node| (*node, membership)));
            let circle = entry.or_default();
            circle.plays.extend(plays);
            circle.hosts.extend(hosts);
        }
        for circle in by_root.values_mut() {
            circle.plays.sort_unstable();
            circle.plays.dedup();
        }
        Ok(Self { all: by_root.into_values().collect(), of_hosts })
    }
}

/// Sorts the hosts by the positions of their plays.
fn hosts_by_plays(run: &Run) -> Result<OrderedMap<Vec<usize>, Vec<NodeId>>> {
    let mut plays_of: OrderedMap<NodeId, Vec<usize>> = OrderedMap::default();
    for (position, _) in run.plays() {
        for node in run.first_casting(position)?.hosts() {
            plays_of.entry(node).or_default().push(position);
        }
    }
    let mut kinds: OrderedMap<Vec<usize>, Vec<NodeId>> = OrderedMap::default();
    for (node, plays) in plays_of {
        kinds.entry(plays).or_default().push(node);
    }
    Ok(kinds)
}

fn root_of(earlier: &mut [usize], mut kind: usize) -> usize {
    while earlier[kind] != kind {
        earlier[kind] = earlier[earlier[kind]];
        kind = earlier[kind];
    }
    kind
}

impl Run {
    pub fn circles(&self) -> impl ExactSizeIterator<Item = Circle<'_>> {
        (0..self.known_circles().all.len()).map(|index| Circle { run: self, index })
    }

    /// Returns the host's circle. There is none if the run is not divided, or if no play has the host.
    pub(super) fn circle_of(&self, node: NodeId) -> Option<Circle<'_>> {
        let membership = self.known_circles().of_hosts.get(&node)?;
        Some(Circle { run: self, index: membership.circle })
    }

    /// Whether a host of a divided run is in the play at this position, or in an earlier one.
    pub(super) fn has_begun_by(&self, node: NodeId, position: usize) -> bool {
        self.known_circles().of_hosts.get(&node).is_some_and(|it| it.first_play <= position)
    }
}

impl<'a> Circle<'a> {
    pub(super) fn cache(self) -> &'a CircleCache {
        &self.run.known_circles().all[self.index]
    }

    /// Lists its plays, each with its position in the run.
    pub fn plays(self) -> impl Iterator<Item = (usize, &'a Play)> {
        let all = self.run.playbook().plays();
        self.cache().plays.iter().map(|position| (*position, &all[*position]))
    }

    pub(super) fn hosts(self) -> Result<Vec<NodeId>> {
        if self.run.circles().len() == 1 {
            self.run.hosts()
        } else {
            Ok(self.cache().hosts.clone())
        }
    }

    /// Walks its hosts in step. Returns `None` if that needs a host of another circle.
    pub(super) fn company(self, trial: Option<&Trial>) -> Result<Option<Arc<Company>>> {
        let walk = || match Walker::circle(self, trial) {
            Ok(company) => Ok(Some(Arc::new(company))),
            Err(Stop::Refused(error)) => Err(error),
            Err(_) => Ok(None),
        };
        if trial.is_some() { walk() } else { self.cache().company.get_or_init(walk).clone() }
    }

    pub(super) fn is_walked(self) -> bool {
        self.cache().company.get().is_some()
    }
}
