//! The parts of a playbook that have no host in common.
//!
//! A `site.yml` often imports a playbook for each kind of host. What needs "all hosts" then needs
//! only those that share a play with the host, directly or by way of others: its circle.

use std::sync::{Arc, OnceLock};

use foldhash::HashMap;

use super::cohorts::Cohorts;
use super::company::Company;
use super::footprint::Footprint;
use super::overrides::Overrides;
use super::run::Run;
use super::walker::{Stop, Walker};
use crate::ansible::playbook::Play;
use crate::diagnostic::Result;
use crate::fleet::{NodeId, Trial};
use crate::value::{OrderedMap, OrderedSet};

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
    /// The positions of its plays.
    plays: Vec<usize>,
    footprint: OnceLock<Footprint>,
    /// It holds `None` if the walk needs a host of another circle.
    company: OnceLock<Result<Option<Arc<Company>>>>,
    pub cohorts: OnceLock<Cohorts>,
    pub overrides: OnceLock<Overrides>,
}

/// Some plays of a run, with all hosts that they run on. Those hosts are in no other play.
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
        let mut first_plays = HashMap::default();
        // Each play points to an earlier one of its circle, and the first points to itself.
        let mut earlier: Vec<usize> = run.plays().map(|(position, _)| position).collect();
        for (position, _) in run.plays() {
            for node in run.first_casting(position)?.hosts() {
                let first_play = *first_plays.entry(node).or_insert(position);
                let roots = [root_of(&mut earlier, first_play), root_of(&mut earlier, position)];
                earlier[roots[0].max(roots[1])] = roots[0].min(roots[1]);
            }
        }
        let mut by_root: OrderedMap<usize, CircleCache> = OrderedMap::default();
        let mut of_plays = Vec::new();
        for (position, _) in run.plays() {
            let entry = by_root.entry(root_of(&mut earlier, position));
            of_plays.push(entry.index());
            entry.or_default().plays.push(position);
        }
        let membership = |first_play| Membership { circle: of_plays[first_play], first_play };
        let of_hosts = first_plays.into_iter().map(|(node, play)| (node, membership(play)));
        Ok(Self { of_hosts: of_hosts.collect(), all: by_root.into_values().collect() })
    }
}

fn root_of(earlier: &mut [usize], mut play: usize) -> usize {
    while earlier[play] != play {
        earlier[play] = earlier[earlier[play]];
        play = earlier[play];
    }
    play
}

impl Run {
    pub fn circles(&self) -> impl ExactSizeIterator<Item = Circle<'_>> {
        (0..self.known_circles().all.len()).map(|index| Circle { run: self, index })
    }

    /// Returns the host's circle. There is none if the run is not divided, or if no play has the host.
    pub fn circle_of(&self, node: NodeId) -> Option<Circle<'_>> {
        let membership = self.known_circles().of_hosts.get(&node)?;
        Some(Circle { run: self, index: membership.circle })
    }

    /// Whether a host of a divided run is in a play before this position.
    pub(super) fn has_play_before(&self, node: NodeId, position: usize) -> bool {
        self.known_circles().of_hosts.get(&node).is_some_and(|it| it.first_play < position)
    }
}

impl<'a> Circle<'a> {
    pub(super) fn cache(self) -> &'a CircleCache {
        &self.run.known_circles().all[self.index]
    }

    fn is_whole_run(self) -> bool {
        self.run.circles().len() == 1
    }

    /// Lists its plays, each with its position in the run.
    pub fn plays(self) -> impl Iterator<Item = (usize, &'a Play)> {
        let all = self.run.playbook().plays();
        self.cache().plays.iter().map(|position| (*position, &all[*position]))
    }

    /// Lists the hosts that its plays run on, or may.
    pub fn hosts(self) -> Result<Vec<NodeId>> {
        if self.is_whole_run() {
            return self.run.hosts();
        }
        let mut nodes = OrderedSet::default();
        for (position, _) in self.plays() {
            nodes.extend(self.run.first_casting(position)?.hosts());
        }
        Ok(nodes.into_iter().collect())
    }

    pub fn footprint(self) -> &'a Footprint {
        if self.is_whole_run() {
            return self.run.footprint();
        }
        self.cache().footprint.get_or_init(|| Footprint::of(self.run, self.plays()))
    }

    /// Walks its hosts in step. Returns `None` if that needs a host of another circle.
    pub(super) fn company(self, trial: Option<&Trial>) -> Result<Option<Arc<Company>>> {
        let walk = || match Walker::together(self.run, Some(self), trial) {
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
