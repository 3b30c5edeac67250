//! The order in which states run. Nothing here recurses, since a chain of requisites may be long.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::links::{Link, LinkKind};
use super::requisite::Requisite;
use super::state::State;
use crate::python;
use crate::salt::master::Version;
use crate::value::Kind;

/// How far `order: last` lies beyond the highest number.
const LAST: f64 = 1_000_000.0;
/// What each item of `names` adds to the number of the one before it.
const NAME_STEP: f64 = 10_000.0;

/// What must be done before what. With `n` states, the vertex `i` runs the state `i`, and the
/// vertex `n + i` is the trial run of that state which a `prereq` on it asks for.
struct Graph<'a> {
    states: &'a [State],
    /// For each vertex, the edges from those that it waits for.
    waits: Vec<Vec<Edge>>,
    /// The number of each state as `order` gives it, before `names` and a minus sign count.
    written: Vec<f64>,
    /// The number by which each state is sorted.
    numbers: Vec<f64>,
}

#[derive(Clone, Copy)]
struct Edge {
    other: usize,
    requisite: Requisite,
    /// The index of the link that makes the edge.
    link: usize,
    /// The link's `item`.
    item: usize,
}

/// The states in the order of running, or else the links that lead round each cycle.
pub fn run_order(
    states: &[State],
    links: &[Link],
    version: Version,
) -> Result<Vec<usize>, Vec<Vec<usize>>> {
    let graph = Graph::new(states, links);
    let sorted = graph.smallest_first();
    if sorted.len() < graph.waits.len() {
        return Err(graph.cycles(&sorted));
    }
    let mut order = match version {
        Version::V3007 => graph.depth_first(),
        Version::V3008 => sorted,
    };
    order.retain(|vertex| *vertex < states.len());
    Ok(order)
}

impl<'a> Graph<'a> {
    fn new(states: &'a [State], links: &[Link]) -> Self {
        let count = states.len();
        let is_prereq = |link: &Link| link.kind == LinkKind::Orders(Requisite::Prereq);
        let mut waits =
            vec![Vec::new(); if links.iter().any(is_prereq) { 2 * count } else { count }];
        for (index, link) in links.iter().enumerate() {
            let LinkKind::Orders(requisite) = link.kind else { continue };
            let other = if is_prereq(link) { count + link.from } else { link.from };
            waits[link.to].push(Edge { other, requisite, link: index, item: link.item });
        }
        // A trial run waits for all that its state does. The state itself runs after the one that
        // has asked for the trial.
        for link in links.iter().filter(|link| is_prereq(link)) {
            waits[count + link.from] = waits[link.from].clone();
        }
        for (index, link) in links.iter().enumerate().filter(|(_, link)| is_prereq(link)) {
            let requisite = Requisite::Require;
            waits[link.from].push(Edge { other: link.to, requisite, link: index, item: link.item });
        }
        let (written, numbers) = numbers_of(states);
        Self { states, waits, written, numbers }
    }

    fn state_of(&self, vertex: usize) -> usize {
        vertex % self.states.len()
    }

    /// The states by their numbers, and then by module, name and function.
    fn by_number(&self) -> Vec<usize> {
        let label = |index: usize| {
            let State { module, name, function, .. } = &self.states[index];
            format!("{module}{}{function}", python::text(name.exposed()))
        };
        let mut sorted: Vec<usize> = (0..self.states.len()).collect();
        sorted.sort_by(|a, b| {
            self.numbers[*a].total_cmp(&self.numbers[*b]).then_with(|| label(*a).cmp(&label(*b)))
        });
        sorted
    }

    /// The place of each state in `by_number`.
    fn ranks(&self) -> Vec<usize> {
        let mut ranks = vec![0; self.states.len()];
        for (rank, state) in self.by_number().into_iter().enumerate() {
            ranks[state] = rank;
        }
        ranks
    }

    /// Salt 3008 (`DependencyGraph.aggregate_and_order_chunks`): of the vertices that wait for
    /// nothing more, the one with the smallest number goes next. Those in or after a cycle are
    /// left out.
    fn smallest_first(&self) -> Vec<usize> {
        let mut waiters = vec![Vec::new(); self.waits.len()];
        for (vertex, edges) in self.waits.iter().enumerate() {
            for edge in edges {
                waiters[edge.other].push(Edge { other: vertex, ..*edge });
            }
        }
        let ranks = self.ranks();
        let key = |vertex: usize| {
            let number = self.number_among(vertex, &waiters[vertex]);
            Reverse((sortable(number), ranks[self.state_of(vertex)], vertex))
        };
        let mut pending: Vec<usize> = self.waits.iter().map(Vec::len).collect();
        let ready = (0..pending.len()).filter(|vertex| pending[*vertex] == 0);
        let mut ready: BinaryHeap<_> = ready.map(key).collect();
        let mut sorted = Vec::new();
        while let Some(Reverse((_, _, vertex))) = ready.pop() {
            sorted.push(vertex);
            for waiter in &waiters[vertex] {
                pending[waiter.other] -= 1;
                if pending[waiter.other] == 0 {
                    ready.push(key(waiter.other));
                }
            }
        }
        sorted
    }

    /// The smallest number of a vertex and of those that wait for it directly. Salt passes over a
    /// waiter whose requisite weighs less than that of an earlier one.
    fn number_among(&self, vertex: usize, waiters: &[Edge]) -> f64 {
        let mut number = self.numbers[self.state_of(vertex)];
        let mut heaviest = None;
        for waiter in waiters {
            if heaviest <= Some(waiter.requisite) {
                heaviest = Some(waiter.requisite);
                number = number.min(self.written[self.state_of(waiter.other)]);
            }
        }
        number
    }

    /// Salt 3007 (`State.call_chunk`): the states go by their numbers, and each first runs what it
    /// waits for. There must be no cycle.
    fn depth_first(&self) -> Vec<usize> {
        let ranks = self.ranks();
        let mut waits = self.waits.clone();
        for edges in &mut waits {
            // The states that one item of a requisite names are taken by number.
            for named in edges.chunk_by_mut(|a, b| a.item == b.item) {
                named.sort_by_key(|edge| ranks[self.state_of(edge.other)]);
            }
        }
        let mut is_seen = vec![false; waits.len()];
        let mut order = Vec::new();
        for root in self.by_number() {
            if std::mem::replace(&mut is_seen[root], true) {
                continue;
            }
            let mut stack = vec![(root, waits[root].iter())];
            while let Some((vertex, edges)) = stack.last_mut() {
                match edges.find(|edge| !std::mem::replace(&mut is_seen[edge.other], true)) {
                    Some(edge) => stack.push((edge.other, waits[edge.other].iter())),
                    None => {
                        order.push(*vertex);
                        stack.pop();
                    }
                }
            }
        }
        order
    }

    /// The links of some cycles among the vertices that could not be `sorted`. Each of those waits
    /// for another, so following them must come round.
    fn cycles(&self, sorted: &[usize]) -> Vec<Vec<usize>> {
        let mut is_stuck = vec![true; self.waits.len()];
        for vertex in sorted {
            is_stuck[*vertex] = false;
        }
        let mut is_seen = vec![false; self.waits.len()];
        let mut cycles = Vec::new();
        for start in (0..self.waits.len()).filter(|vertex| is_stuck[*vertex]) {
            let mut way = Vec::new();
            let mut vertex = start;
            while !std::mem::replace(&mut is_seen[vertex], true)
                && let Some(edge) = self.waits[vertex].iter().find(|edge| is_stuck[edge.other])
            {
                way.push((vertex, edge.link));
                vertex = edge.other;
            }
            if let Some(first) = way.iter().position(|(passed, _)| *passed == vertex) {
                cycles.push(way[first..].iter().map(|(_, link)| *link).collect());
            }
        }
        cycles
    }
}

/// The number that `order` gives each state, and the one by which it is sorted.
fn numbers_of(states: &[State]) -> (Vec<f64>, Vec<f64>) {
    let orders = || states.iter().map(|state| state.argument("order").map(|it| &it.exposed().kind));
    // What has no number comes after the highest.
    let mut cap = 1.0;
    for order in orders() {
        if let Some(Kind::Int(number)) = order
            && *number as f64 >= cap
        {
            cap = *number as f64 + 100.0;
        }
    }
    let written = orders().map(|order| match order {
        Some(Kind::Int(number)) => *number as f64,
        Some(Kind::Float(number)) => *number,
        Some(Kind::Bool(flag)) => f64::from(*flag),
        Some(Kind::Str(word)) if word == "first" => 0.0,
        Some(Kind::Str(word)) if word == "last" => cap + LAST,
        _ => cap,
    });
    let written: Vec<f64> = written.collect();
    let numbers = written.iter().zip(states).map(|(number, state)| {
        let number = number + state.name_number as f64 / NAME_STEP;
        if number < 0.0 { number + cap + LAST } else { number }
    });
    let numbers = numbers.collect();
    (written, numbers)
}

/// An integer that sorts as the number does.
fn sortable(number: f64) -> i64 {
    let bits = number.to_bits().cast_signed();
    if bits < 0 { bits ^ i64::MAX } else { bits }
}
