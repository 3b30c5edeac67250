//! The knots of a graph, and one way round each. Nothing here recurses, since a chain may be long.

use std::collections::{HashMap, VecDeque};

use super::expanded::{Expanded, Vertex, resource_of};
use crate::fleet::catalog::{Catalog, Cycle, Step};

pub fn find(graph: &Expanded, catalog: &Catalog) -> Vec<Cycle> {
    let (components, component_of) = components(graph);
    let mut cycles = Vec::new();
    for vertices in components {
        let first = vertices.iter().copied().min().unwrap_or_default();
        let Some(steps) =
            way_round(graph, first, |vertex| component_of[vertex] == component_of[first])
        else {
            continue;
        };
        let mut members: Vec<_> = vertices.into_iter().map(resource_of).collect();
        members.sort_by_key(|id| catalog.reference(*id));
        members.dedup();
        cycles.push(Cycle { members, steps });
    }
    cycles.sort_by_cached_key(|cycle| {
        cycle.members.iter().map(|id| catalog.reference(*id)).collect::<Vec<_>>()
    });
    cycles
}

/// The strongly connected components by Kosaraju's method, and the number of each vertex's.
fn components(graph: &Expanded) -> (Vec<Vec<Vertex>>, Vec<Option<usize>>) {
    let mut sources = vec![Vec::new(); graph.arcs.len()];
    for (vertex, arcs) in graph.arcs.iter().enumerate() {
        for arc in arcs {
            sources[arc.to].push(vertex);
        }
    }
    let mut component_of = vec![None; graph.arcs.len()];
    let mut components = Vec::new();
    for root in by_finish(graph).into_iter().rev() {
        let mut members = Vec::new();
        let mut stack = vec![root];
        while let Some(vertex) = stack.pop() {
            if component_of[vertex].is_none() {
                component_of[vertex] = Some(components.len());
                members.push(vertex);
                stack.extend(&sources[vertex]);
            }
        }
        components.extend((!members.is_empty()).then_some(members));
    }
    (components, component_of)
}

/// The vertices in the order in which a depth-first search is done with them.
fn by_finish(graph: &Expanded) -> Vec<Vertex> {
    let mut is_seen = vec![false; graph.arcs.len()];
    let mut finished = Vec::new();
    for root in 0..graph.arcs.len() {
        if std::mem::replace(&mut is_seen[root], true) {
            continue;
        }
        let mut stack = vec![(root, graph.arcs[root].iter())];
        while let Some((vertex, arcs)) = stack.last_mut() {
            match arcs.find(|arc| !std::mem::replace(&mut is_seen[arc.to], true)) {
                Some(arc) => stack.push((arc.to, graph.arcs[arc.to].iter())),
                None => {
                    finished.push(*vertex);
                    stack.pop();
                }
            }
        }
    }
    finished
}

/// The shortest way from `start` back to it, if there is one.
fn way_round(
    graph: &Expanded,
    start: Vertex,
    is_inside: impl Fn(Vertex) -> bool,
) -> Option<Vec<Step>> {
    let mut reached_by = HashMap::new();
    let mut queue = VecDeque::from([start]);
    while !reached_by.contains_key(&start) {
        let vertex = queue.pop_front()?;
        for arc in graph.arcs[vertex].iter().filter(|arc| is_inside(arc.to)) {
            reached_by.entry(arc.to).or_insert_with(|| {
                queue.push_back(arc.to);
                (vertex, arc.link)
            });
        }
    }
    let mut steps = Vec::new();
    let mut vertex = start;
    loop {
        let (previous, link) = reached_by[&vertex];
        steps.extend(link.map(|link| Step {
            from: resource_of(previous),
            to: resource_of(vertex),
            link,
        }));
        vertex = previous;
        if vertex == start {
            steps.reverse();
            return Some(steps);
        }
    }
}
