//! A look at every node, in the background. It finds the problems that only some nodes have, and
//! it makes the snapshot read every file, so that any save is noticed and can be compared.

use std::collections::HashSet;

use indexmap::IndexMap;

use super::load::Loaded;
use crate::diagnostic::Diagnostic;
use crate::fleet::{Cx, NodeId};
use crate::insight::each::for_each;
use crate::value::Text;

/// A problem names this many of its nodes, and counts the rest.
pub const MOST_NODES_NAMED: usize = 200;
pub const MOST_PROBLEMS: usize = 5000;

#[derive(Default)]
pub struct Census {
    pub revision: u64,
    /// Errors first.
    pub problems: Vec<Problem>,
    /// The nodes that fail, or lack something that not every node lacks.
    pub troubled: HashSet<Text>,
}

#[derive(Clone)]
pub struct Problem {
    pub level: Level,
    pub diagnostic: Diagnostic,
    /// How many nodes meet it; 0 if it is the whole project's.
    pub count: usize,
    pub nodes: Vec<Text>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Level {
    Error,
    /// The answers may be incomplete.
    Gap,
    Warning,
}

pub fn census(loaded: &Loaded, cx: &mut Cx) -> Census {
    let mut problems: IndexMap<(Level, Diagnostic), Problem> = IndexMap::new();
    for (level, diagnostic) in
        levelled(loaded.gaps.iter().cloned(), loaded.warnings.iter().cloned())
    {
        problems.insert((level, diagnostic.clone()), Problem::new(level, diagnostic));
    }
    let shared = problems.len();
    let mut met: Vec<(NodeId, usize)> = Vec::new();
    let look = |node: &NodeId, _: &mut Cx| {
        let mut own = Cx::default();
        let fault = loaded
            .memory
            .data(loaded.fleet(), *node, &mut own)
            .err()
            .map(|fault| (Level::Error, fault));
        let gaps = own.gaps.into_iter().filter(|gap| !loaded.opened.expects(gap));
        Ok(fault.into_iter().chain(levelled(gaps, own.warnings.into_iter())).collect::<Vec<_>>())
    };
    let note = |node: &NodeId, found: Vec<(Level, Diagnostic)>| {
        let mut rarest: Option<(usize, usize)> = None;
        for (level, diagnostic) in found {
            let is_full = problems.len() >= MOST_PROBLEMS;
            let entry = problems.entry((level, diagnostic.clone()));
            let index = entry.index();
            if index < shared || is_full && matches!(entry, indexmap::map::Entry::Vacant(_)) {
                continue;
            }
            let problem = entry.or_insert_with(|| Problem::new(level, diagnostic));
            problem.count += 1;
            problem.nodes.extend(
                (problem.nodes.len() < MOST_NODES_NAMED).then(|| loaded.name(*node).clone()),
            );
            let rarity = if level == Level::Error { 0 } else { problem.count };
            rarest = rarest
                .into_iter()
                .chain((level != Level::Warning).then_some((rarity, index)))
                .min();
        }
        met.extend(rarest.map(|(_, index)| (*node, index)));
        Ok::<(), Diagnostic>(())
    };
    // Only cancellation ends it early, and then nobody takes the answer.
    let _ = for_each(if loaded.may_survey() { &loaded.all } else { &[] }, cx, look, note);

    let stands_out =
        |problem: &Problem| problem.level == Level::Error || problem.count < loaded.all.len();
    let troubled = met.into_iter().filter(|(_, index)| stands_out(&problems[*index]));
    let troubled = troubled.map(|(node, _)| loaded.name(node).clone()).collect();
    let mut problems: Vec<_> = problems.into_values().collect();
    problems.sort_by_cached_key(|problem| {
        (problem.level, problem.diagnostic.origin.map(|origin| origin.sort_key()))
    });
    for problem in &problems {
        let label = match problem.level {
            Level::Error => "error",
            Level::Gap => "gap",
            Level::Warning => "warning",
        };
        crate::log::diagnostics(label, [&problem.diagnostic]);
    }
    Census { revision: loaded.revision, problems, troubled }
}

fn levelled(
    gaps: impl Iterator<Item = Diagnostic>,
    warnings: impl Iterator<Item = Diagnostic>,
) -> impl Iterator<Item = (Level, Diagnostic)> {
    gaps.map(|gap| (Level::Gap, gap)).chain(warnings.map(|warning| (Level::Warning, warning)))
}

impl Problem {
    pub fn new(level: Level, diagnostic: Diagnostic) -> Self {
        Self { level, diagnostic, count: 0, nodes: Vec::new() }
    }
}
