//! The graph that an agent walks, in which each container has become a start and an end.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::HashSet;
use sha1::{Digest, Sha1};

use crate::fleet::catalog::{Catalog, Link, Nature, ResourceId};
use crate::puppet::catalog::{Reference, Table, capitalized};

/// Which of the resources that are ready goes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ordering {
    Manifest,
    TitleHash,
    Random,
}

impl Ordering {
    pub const NAMES: [&str; 3] = ["manifest", "title-hash", "random"];

    pub fn named(name: Option<&str>) -> Self {
        match name {
            Some("title-hash") => Self::TitleHash,
            Some("random") => Self::Random,
            _ => Self::Manifest,
        }
    }
}

/// A resource is the vertex `2 * id`. That is also a container's start, and the next one its end.
pub type Vertex = usize;

pub struct Expanded {
    pub arcs: Vec<Vec<Arc>>,
    is_container: Vec<bool>,
}

#[derive(Clone, Copy)]
pub struct Arc {
    pub to: Vertex,
    pub refreshes: bool,
    /// `None` between the start and the end of an empty container.
    pub link: Option<Link>,
}

pub fn resource_of(vertex: Vertex) -> ResourceId {
    vertex / 2
}

impl Expanded {
    pub fn new(catalog: &Catalog) -> Self {
        let is_container: Vec<bool> =
            catalog.resources.iter().map(|it| it.nature == Nature::Container).collect();
        let start = |id: ResourceId| 2 * id;
        let end = |id: ResourceId| 2 * id + usize::from(is_container[id]);
        let mut arcs = vec![Vec::new(); 2 * catalog.resources.len()];
        for (id, resource) in catalog.resources.iter().enumerate() {
            for &container in
                resource.containers.iter().filter(|container| is_container[**container])
            {
                arcs[start(container)].push(Arc {
                    to: start(id),
                    refreshes: true,
                    link: Some(Link::Contains),
                });
                arcs[end(id)].push(Arc {
                    to: end(container),
                    refreshes: true,
                    link: Some(Link::IsIn),
                });
            }
        }
        for id in (0..catalog.resources.len()).filter(|id| is_container[*id]) {
            if arcs[start(id)].is_empty() {
                arcs[start(id)].push(Arc { to: end(id), refreshes: false, link: None });
            }
        }
        for (index, edge) in catalog.edges.iter().enumerate() {
            let arc = Arc {
                to: start(edge.to),
                refreshes: edge.refreshes(),
                link: Some(Link::Edge(index)),
            };
            arcs[end(edge.from)].push(arc);
        }
        Self { arcs, is_container }
    }

    /// The resources as they are applied, or `None` if some wait for each other.
    pub fn order(&self, table: &Table, ordering: Ordering) -> Option<Vec<ResourceId>> {
        let entry = |vertex: Vertex| {
            let id = resource_of(vertex);
            let key = match ordering {
                Ordering::Manifest => 0,
                Ordering::TitleHash => {
                    title_hash(&table[id].reference, self.is_container[id].then_some(vertex % 2))
                }
                Ordering::Random => fastrand::u128(..),
            };
            Reverse((key, vertex))
        };
        let mut waiting_for = vec![0_usize; self.arcs.len()];
        for arc in self.arcs.iter().flatten() {
            waiting_for[arc.to] += 1;
        }
        let exists =
            |vertex: &Vertex| vertex.is_multiple_of(2) || self.is_container[resource_of(*vertex)];
        let mut ready: BinaryHeap<_> = (0..self.arcs.len())
            .filter(exists)
            .filter(|vertex| waiting_for[*vertex] == 0)
            .map(entry)
            .collect();
        let mut order = Vec::new();
        while let Some(Reverse((_, vertex))) = ready.pop() {
            order.extend(Some(resource_of(vertex)).filter(|id| !self.is_container[*id]));
            for arc in &self.arcs[vertex] {
                waiting_for[arc.to] -= 1;
                ready.extend((waiting_for[arc.to] == 0).then(|| entry(arc.to)));
            }
        }
        waiting_for.iter().all(|count| *count == 0).then_some(order)
    }
}

/// The key of Puppet 5's TitleHashPrioritizer. `half` is 0 for a container's start and 1 for its end.
fn title_hash(reference: &Reference, half: Option<usize>) -> u128 {
    let name = half.map_or_else(
        || reference.to_string(),
        |half| {
            let kind =
                capitalized(&format!("{}_{}", ["admissible", "completed"][half], reference.kind));
            format!("Whit[{kind}[{}]]", reference.title)
        },
    );
    let digest = Sha1::digest(format!("NaCl, MgSO4 (salts) and then {name}"));
    digest.iter().take(size_of::<u128>()).fold(0, |key, byte| key << 8 | u128::from(*byte))
}

/// Tells who gets a refresh when some resources change, in the order applied.
pub fn refreshes(catalog: &Catalog) -> impl Fn(&[ResourceId]) -> Vec<ResourceId> {
    let graph = Expanded::new(catalog);
    let mut ranks = vec![None; catalog.resources.len()];
    for (rank, id) in catalog.order.iter().enumerate() {
        ranks[*id] = Some(rank);
    }
    move |changed| {
        let nature = |vertex: &Vertex| catalog.resources[resource_of(*vertex)].nature;
        let mut senders: Vec<Vertex> =
            changed.iter().map(|id| 2 * id).filter(|it| nature(it) != Nature::DryRun).collect();
        let mut reached: HashSet<Vertex> =
            senders.iter().copied().filter(|it| nature(it) == Nature::SelfRefreshing).collect();
        while let Some(sender) = senders.pop() {
            let takers = graph.arcs[sender].iter().filter(|arc| arc.refreshes).map(|arc| arc.to);
            let takers =
                takers.filter(|taker| !matches!(nature(taker), Nature::Plain | Nature::DryRun));
            senders.extend(takers.filter(|taker| reached.insert(*taker)));
        }
        let mut refreshed: Vec<_> =
            reached.into_iter().map(resource_of).filter(|id| ranks[*id].is_some()).collect();
        refreshed.sort_by_key(|id| ranks[*id]);
        refreshed
    }
}
