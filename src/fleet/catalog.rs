//! A capability: what a node's data becomes. The resources that the tool would manage, the edges
//! that order them, and what a change would refresh.

use crate::diagnostic::Result;
use crate::value::{Origin, Text, Value};

use super::{Cx, NodeId};

pub trait Catalogs: Sync {
    /// An error is what the real tool stops at too; what cannot be known is a gap in `cx`.
    fn compile(&self, node: NodeId, cx: &mut Cx) -> Result<Catalog>;

    /// The resources that a query in the system's own language selects, in catalog order.
    fn matching(&self, node: NodeId, catalog: &Catalog, query: &str) -> Result<Vec<ResourceId>>;

    /// A query that fits this catalog, for the empty pattern box.
    fn query_example(&self, catalog: &Catalog) -> String;

    /// The resource that the user means, by any of its names.
    fn find(&self, catalog: &Catalog, reference: &str) -> Result<ResourceId>;

    /// Who gets a refresh when these change, in the order applied.
    fn refreshed(&self, catalog: &Catalog, changed: &[ResourceId]) -> Vec<ResourceId>;
}

/// An index into `Catalog::resources`.
pub type ResourceId = usize;

#[derive(Clone, Debug, Default)]
pub struct Catalog {
    /// Sorted.
    pub classes: Vec<Text>,
    /// In the order of their declaration, containers included.
    pub resources: Vec<Resource>,
    /// One for each ordered pair, sorted by the references of their ends.
    pub edges: Vec<Edge>,
    /// What is no container, as it is applied; nothing if there is a cycle.
    pub order: Vec<ResourceId>,
    pub cycles: Vec<Cycle>,
}

#[derive(Clone, Debug)]
pub struct Resource {
    /// `File[/etc/motd]`, unique in its catalog.
    pub reference: Text,
    /// `File`
    pub kind: Text,
    pub title: Text,
    /// Its other titles.
    pub aliases: Vec<Text>,
    pub parameters: Vec<Parameter>,
    pub at: Option<Origin>,
    /// Sorted by reference.
    pub containers: Vec<ResourceId>,
    /// Sorted.
    pub tags: Vec<Text>,
    pub nature: Nature,
}

#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: Text,
    /// Its origin is where the code sets it.
    pub value: Value,
    /// The keys of the node's data that it is, or is made from.
    pub keys: Vec<Text>,
}

/// What a resource does with changes and refreshes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nature {
    /// It holds other resources, and is not applied itself.
    Container,
    /// It drops a refresh.
    Plain,
    /// It takes a refresh and passes it on.
    Refreshable,
    /// Like `Refreshable`, and its own change refreshes it too.
    SelfRefreshing,
    /// It only reports what it would do, so it neither takes nor causes a refresh.
    DryRun,
}

#[derive(Clone, Debug)]
pub struct Edge {
    pub from: ResourceId,
    pub to: ResourceId,
    /// Each declaration of it, or the one reason for which the tool adds it.
    pub causes: Vec<Cause>,
}

#[derive(Clone, Debug)]
pub struct Cause {
    /// `require`, `~>`, "parent directory"
    pub how: &'static str,
    pub at: Option<Origin>,
    pub refreshes: bool,
    pub making: Making,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Making {
    /// The code names both ends.
    Named,
    /// A query, a default or an override that covers many resources yields it.
    Wholesale,
    Automatic,
}

/// Resources that all wait for each other.
#[derive(Clone, Debug)]
pub struct Cycle {
    /// Sorted by reference.
    pub members: Vec<ResourceId>,
    /// One way round.
    pub steps: Vec<Step>,
}

#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub from: ResourceId,
    pub to: ResourceId,
    pub link: Link,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Link {
    /// An index into `Catalog::edges`.
    Edge(usize),
    /// From a container to something in it.
    Contains,
    /// From something to its container.
    IsIn,
}

impl Catalog {
    pub fn reference(&self, id: ResourceId) -> &Text {
        &self.resources[id].reference
    }

    /// The resource and all that contains it, nearest first: an edge of any of them holds for it.
    pub fn enclosing(&self, id: ResourceId) -> Vec<ResourceId> {
        let mut found = indexmap::IndexSet::<_>::from_iter([id]);
        let mut next = 0;
        while let Some(&inner) = found.get_index(next) {
            found.extend(&self.resources[inner].containers);
            next += 1;
        }
        found.into_iter().collect()
    }

    /// How a step of a cycle is drawn, and what made it.
    pub fn describe(&self, step: Step) -> (&'static str, String) {
        match step.link {
            Link::Edge(index) => (self.edges[index].arrow(), self.edges[index].cause().to_string()),
            Link::Contains => ("contains", String::new()),
            Link::IsIn => ("is in", String::new()),
        }
    }
}

impl Edge {
    pub fn refreshes(&self) -> bool {
        self.cause().refreshes
    }

    pub fn is_automatic(&self) -> bool {
        self.cause().making == Making::Automatic
    }

    pub fn arrow(&self) -> &'static str {
        if self.refreshes() { "~>" } else { "->" }
    }

    /// The one that says most: the first that refreshes, else the first.
    pub fn cause(&self) -> &Cause {
        self.causes.iter().find(|cause| cause.refreshes).unwrap_or(&self.causes[0])
    }
}

/// `manifests/site.pp:4 (require)`, or `automatic: parent directory`.
impl std::fmt::Display for Cause {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match (self.making, self.at) {
            (Making::Automatic, _) => write!(out, "automatic: {}", self.how),
            (_, Some(at)) => write!(out, "{at} ({})", self.how),
            (_, None) => out.write_str(self.how),
        }
    }
}
