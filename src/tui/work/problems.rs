//! A look at every node, in the background. It finds the problems that only some nodes have, and
//! it makes the snapshot read every file, so that any save is noticed and can be compared.

use std::collections::HashSet;

use indexmap::IndexMap;

use super::load::LoadedProject;
use crate::diagnostic::Diagnostic;
use crate::fleet::steps::FileQuestion;
use crate::fleet::{Cx, NodeId};
use crate::insight::each::for_each;
use crate::value::{Origin, Text};

/// A problem names this many of its nodes, and counts the rest.
pub const MOST_NODES_NAMED: usize = 200;
pub const MOST_PROBLEMS: usize = 5000;
/// In a larger fleet, only the code of the nodes that the user has opened is watched.
const MOST_NODES_FOLLOWED: usize = 20_000;

/// All that fails, is missing or is suspect while the project is opened and its nodes are resolved.
#[derive(Default)]
pub struct FleetProblems {
    /// The revision of the opening that was looked at.
    pub revision: u64,
    /// The problems, errors first.
    pub problems: Vec<Problem>,
    /// The nodes that fail, or lack something that not every node lacks.
    pub affected_nodes: HashSet<Text>,
}

/// One diagnostic, and the nodes that meet it.
#[derive(Clone)]
pub struct Problem {
    pub level: Level,
    pub diagnostic: Diagnostic,
    /// How many nodes meet it; 0 if it is the whole project's.
    pub count: usize,
    /// The first `MOST_NODES_NAMED` of those nodes.
    pub nodes: Vec<Text>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Level {
    Error,
    /// The answers may be incomplete.
    Gap,
    Warning,
}

pub fn find_problems(loaded: &LoadedProject, cx: &mut Cx) -> FleetProblems {
    let mut gathered = Gathered::of_project(loaded);
    let nodes: &[NodeId] = if loaded.may_resolve_all() { &loaded.all } else { &[] };
    let resolve = |node: &NodeId, _: &mut Cx| Ok(problems_of_node(loaded, *node));
    // Only cancellation ends it early, and then nobody takes the answer.
    let _ = for_each(nodes, cx, resolve, |node, found| {
        gathered.add_node(*node, loaded.name(*node), found);
        Ok::<(), Diagnostic>(())
    });

    let mut affected_nodes = HashSet::new();
    for (node, index) in gathered.rarest_of_node {
        let problem = &gathered.problems[index];
        if problem.level == Level::Error || problem.count < loaded.all.len() {
            affected_nodes.insert(loaded.name(node).clone());
        }
    }
    let mut problems: Vec<_> = gathered.problems.into_values().collect();
    problems.sort_by_cached_key(|problem| {
        (problem.level, problem.diagnostic.origin.map(Origin::sort_key))
    });
    for problem in &problems {
        crate::log::diagnostics(problem.level.word(), [&problem.diagnostic]);
    }
    FleetProblems { revision: loaded.revision, problems, affected_nodes }
}

fn problems_of_node(loaded: &LoadedProject, node: NodeId) -> Vec<(Level, Diagnostic)> {
    let mut cx = Cx::default();
    let mut found = Vec::new();
    // The data stays in the cache, so that a save need not resolve the old side again.
    if let Err(fault) = loaded.data_cache.data(loaded.fleet(), node, &mut cx) {
        found.push((Level::Error, fault));
    }
    // Rendering the node's files reads the project's code, so that a save of that is noticed too.
    if let Some(steps) = loaded.steps().filter(|_| loaded.all.len() <= MOST_NODES_FOLLOWED) {
        let _ = steps.files(node, FileQuestion::default(), &mut Cx::default());
    }
    let gaps = cx.gaps.into_iter().filter(|gap| !loaded.opened.expects(gap));
    found.extend(gaps.map(|gap| (Level::Gap, gap)));
    found.extend(cx.warnings.into_iter().map(|warning| (Level::Warning, warning)));
    found
}

/// The problems of the nodes that have been looked at so far.
struct Gathered {
    problems: IndexMap<(Level, Diagnostic), Problem>,
    /// The first so many problems are the whole project's, and name no nodes.
    of_project: usize,
    /// For each node with an error or a gap, the index of the one that sets it apart most.
    rarest_of_node: Vec<(NodeId, usize)>,
}

impl Gathered {
    fn of_project(loaded: &LoadedProject) -> Self {
        let mut problems = IndexMap::new();
        for (level, diagnostics) in [(Level::Gap, &loaded.gaps), (Level::Warning, &loaded.warnings)]
        {
            for diagnostic in diagnostics {
                problems
                    .insert((level, diagnostic.clone()), Problem::new(level, diagnostic.clone()));
            }
        }
        Self { of_project: problems.len(), problems, rarest_of_node: Vec::new() }
    }

    fn add_node(&mut self, node: NodeId, name: &Text, found: Vec<(Level, Diagnostic)>) {
        // How many nodes have met the problem so far, and its index. An error counts as the rarest.
        let mut rarest: Option<(usize, usize)> = None;
        for (level, diagnostic) in found {
            let is_full = self.problems.len() >= MOST_PROBLEMS;
            let entry = self.problems.entry((level, diagnostic.clone()));
            let index = entry.index();
            let is_new = matches!(entry, indexmap::map::Entry::Vacant(_));
            if index < self.of_project || (is_full && is_new) {
                continue;
            }
            let problem = entry.or_insert_with(|| Problem::new(level, diagnostic));
            problem.count += 1;
            if problem.nodes.len() < MOST_NODES_NAMED {
                problem.nodes.push(name.clone());
            }
            let own = (if level == Level::Error { 0 } else { problem.count }, index);
            if level != Level::Warning && rarest.is_none_or(|rarest| own < rarest) {
                rarest = Some(own);
            }
        }
        if let Some((_, index)) = rarest {
            self.rarest_of_node.push((node, index));
        }
    }
}

impl Level {
    fn word(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Gap => "gap",
            Self::Warning => "warning",
        }
    }
}

impl Problem {
    pub fn new(level: Level, diagnostic: Diagnostic) -> Self {
        Self { level, diagnostic, count: 0, nodes: Vec::new() }
    }
}
