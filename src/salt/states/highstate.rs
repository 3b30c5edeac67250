//! One minion's states in the order of running. Minions whose state files render alike share them.

use std::hash::{Hash, Hasher};
use std::sync::{Arc, OnceLock};

use super::files::Plan;
use super::gather::GatheredFile;
use super::high::High;
use super::links::{Finder, Link, LinkKind};
use super::order::run_order;
use super::requisite::is_unknown;
use super::state::State;
use super::tree::StateTree;
use crate::diagnostic::Diagnostic;
use crate::format::write::text::some_of;
use crate::project::BoundedMemo;
use crate::salt::master::Master;
use crate::value::{OrderedSet, Text};

/// How many states the shared highstates may hold together.
const MAX_SHARED_STATES: usize = 200_000;
/// How many links of a cycle its message names.
const LINKS_NAMED: usize = 6;

pub type Highstates = BoundedMemo<Renderings, Arc<Highstate>, MAX_SHARED_STATES>;

pub struct Highstate {
    pub files: Renderings,
    /// In the order of running, or else as they are declared if there is no such order.
    pub states: Vec<State>,
    pub links: Vec<Link>,
    /// For each state, the indexes of the links to those that react to its changes.
    reactions: Vec<Vec<usize>>,
    pub faults: Faults,
    /// The files that the states write, once that is asked.
    pub(super) plan: OnceLock<Plan>,
}

/// What makes Salt refuse to run any state.
#[derive(Default)]
pub struct Faults {
    pub errors: Vec<Diagnostic>,
    /// The requisites and extensions that name no state. One that is not known here may be it.
    pub unresolved: Vec<Diagnostic>,
}

/// The state files of a minion. Two are equal if they hold the very same data.
#[derive(Clone)]
pub struct Renderings(pub Arc<[GatheredFile]>);

impl StateTree {
    pub(super) fn highstate(&self, files: Vec<GatheredFile>, master: &Master) -> Arc<Highstate> {
        let files = Renderings(files.into());
        if files.0.iter().any(|file| file.rendering.is_unique) {
            return Arc::new(Highstate::compile(files, self, master));
        }
        let compile = || {
            let highstate = Highstate::compile(files.clone(), self, master);
            let size = highstate.states.len() + highstate.links.len() + files.0.len();
            (Arc::new(highstate), size)
        };
        self.highstates.get_or_make(files.clone(), compile).0
    }
}

impl Highstate {
    fn compile(files: Renderings, tree: &StateTree, master: &Master) -> Self {
        let mut faults = Faults::default();
        let mut states = High::new(&files.0, master, &mut faults).states();
        let mut links = Finder::new(&states, &files.0, master.version).links(tree, &mut faults);
        match run_order(&states, &links, master.version) {
            Ok(order) => states = reordered(states, &mut links, &order),
            Err(cycles) => {
                faults.errors.extend(cycles.iter().map(|it| cycle_fault(it, &states, &links)));
            }
        }
        let mut reactions = vec![Vec::new(); states.len()];
        for (index, link) in links.iter().enumerate().filter(|(_, link)| link.reacts()) {
            reactions[link.from].push(index);
        }
        Self { files, states, links, reactions, faults, plan: OnceLock::new() }
    }

    /// Whether every state is known, with its name.
    pub fn has_all_names(&self) -> bool {
        !self.files.0.iter().any(GatheredFile::is_partial)
            && !self.states.iter().any(|state| is_unknown(&state.name))
    }

    pub fn file_of(&self, state: &State) -> &GatheredFile {
        &self.files.0[state.file]
    }

    /// The links to the states that react directly to a change of this one.
    pub fn reactions_to(&self, state: usize) -> impl Iterator<Item = &Link> {
        self.reactions[state].iter().map(|index| &self.links[*index])
    }

    /// The states that act when these change, in the order of running. A command that runs and a
    /// service that restarts are changes in their turn.
    pub fn restarted_by(&self, changed: &[usize]) -> Vec<usize> {
        let mut changed: OrderedSet<usize> = changed.iter().copied().collect();
        let mut restarted = Vec::new();
        let mut next = 0;
        while let Some(&state) = changed.get_index(next) {
            next += 1;
            for link in self.reactions_to(state) {
                restarted.push(link.to);
                if self.is_sure_to_change(link) {
                    changed.insert(link.to);
                }
            }
        }
        restarted.sort_unstable();
        restarted.dedup();
        restarted
    }

    /// Whether the state that a link sets off reports a change in time for others to react.
    fn is_sure_to_change(&self, link: &Link) -> bool {
        let LinkKind::Orders(requisite) = link.kind else { return false };
        let is_watch = requisite != requisite.without_watching();
        match self.states[link.to].module.as_str() {
            "cmd" | "module" => true,
            "service" | "supervisord" | "docker_container" | "test" => is_watch,
            _ => false,
        }
    }
}

/// Puts the states in this order, and makes the links point to their new places.
fn reordered(states: Vec<State>, links: &mut [Link], order: &[usize]) -> Vec<State> {
    let mut places = vec![0; states.len()];
    for (place, state) in order.iter().enumerate() {
        places[*state] = place;
    }
    for link in links {
        link.from = places[link.from];
        link.to = places[link.to];
    }
    let mut states: Vec<Option<State>> = states.into_iter().map(Some).collect();
    order.iter().filter_map(|state| states[*state].take()).collect()
}

/// A cycle as an error, at the last line that takes part in it.
fn cycle_fault(cycle: &[usize], states: &[State], links: &[Link]) -> Diagnostic {
    let links = cycle.iter().map(|index| &links[*index]);
    let steps = links.clone().map(|link| {
        let Link { from, to, at, .. } = link;
        format!("{} has {} on {} ({at})", states[*to].id, link.word(), states[*from].id)
    });
    let message = format!("a cycle of states, so that none runs: {}", some_of(steps, LINKS_NAMED));
    let origin = links.map(|link| link.at).max_by_key(|at| at.sort_key());
    Diagnostic { origin, ..Diagnostic::new(message) }
}

impl Renderings {
    fn identities(&self) -> impl Iterator<Item = (usize, &Text, &Text, Option<usize>)> {
        self.0.iter().map(|file| (file.identity(), &file.sls, &file.environment, file.includer))
    }
}

impl PartialEq for Renderings {
    fn eq(&self, other: &Self) -> bool {
        self.identities().eq(other.identities())
    }
}

impl Eq for Renderings {}

impl Hash for Renderings {
    fn hash<H: Hasher>(&self, state: &mut H) {
        for file in self.0.iter() {
            file.identity().hash(state);
        }
    }
}
