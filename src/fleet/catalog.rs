//! A capability: what a node's data becomes. The resources that the tool would manage, the edges
//! that order them, and what a change would refresh.

use crate::diagnostic::{Diagnostic, Result};
use crate::format::write::text::some_of;
use crate::value::{Origin, Text, Value};

use super::{Cx, NodeId};

const MEMBERS_NAMED: usize = 4;

/// Compiles catalogs, and answers the questions about them that depend on the system.
pub trait Catalogs: Sync {
    /// Whether the project has anything to compile.
    fn has_code(&self) -> bool;

    /// Compiles a node's catalog. An error is what the real tool stops at too; what cannot be known
    /// is a gap in `cx`.
    fn compile(&self, node: NodeId, cx: &mut Cx) -> Result<Catalog>;

    /// The resources that a query in the system's own language selects, in catalog order.
    fn matching(&self, node: NodeId, catalog: &Catalog, query: &str) -> Result<Vec<ResourceId>>;

    /// A query that fits this catalog, for the empty pattern box.
    fn query_example(&self, catalog: &Catalog) -> String;

    /// The resource that the user means, by any of its names.
    fn find(&self, catalog: &Catalog, reference: &str) -> Result<ResourceId>;

    fn refreshes<'a>(&self, catalog: &'a Catalog) -> Box<Refreshes<'a>>;

    /// The resources that are put together from this one, and so change with it.
    fn assembled_from(&self, catalog: &Catalog, part: &Resource) -> Vec<ResourceId>;

    /// A hash of the project's files that a parameter only points to: a template that cannot be
    /// rendered here, or a file that is served as it is. It is 0 if there are none.
    fn fingerprint(&self, parameter: &Parameter) -> u64;
}

/// Gives the resources that are refreshed when the given ones change, in the order in which they
/// are applied.
pub type Refreshes<'a> = dyn Fn(&[ResourceId]) -> Vec<ResourceId> + 'a;

/// An index into `Catalog::resources`.
pub type ResourceId = usize;

/// One node's resources, and the order in which they are applied.
#[derive(Clone, Debug, Default)]
pub struct Catalog {
    /// Sorted.
    pub classes: Vec<Text>,
    /// In the order of their declaration, containers included.
    pub resources: Vec<Resource>,
    /// One for each ordered pair, sorted by the references of their ends.
    pub edges: Vec<Edge>,
    /// The resources that are no containers, in the order in which they are applied. It is empty if
    /// there is a cycle.
    pub order: Vec<ResourceId>,
    pub cycles: Vec<Cycle>,
    /// Code that could not be run might have declared more.
    pub is_partial: bool,
}

#[derive(Clone, Debug)]
pub struct Resource {
    /// `File[/etc/motd]`, unique in its catalog.
    pub reference: Text,
    /// `File`
    pub kind: Text,
    pub title: Text,
    /// The resource's other titles.
    pub aliases: Vec<Text>,
    pub parameters: Vec<Parameter>,
    pub at: Option<Origin>,
    /// The classes and defined types that hold the resource directly, sorted by reference.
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
    /// The keys of the node's data that the value is made from.
    pub keys: Vec<Text>,
    /// The templates that the value is made from, and that cannot be rendered here.
    pub templates: Vec<Text>,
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

/// Says that `from` is applied before `to`.
#[derive(Clone, Debug)]
pub struct Edge {
    pub from: ResourceId,
    pub to: ResourceId,
    /// Each declaration of the edge, or the one reason for which the tool adds it.
    pub causes: Vec<Cause>,
}

/// One reason for an edge.
#[derive(Clone, Debug)]
pub struct Cause {
    /// `require`, `~>`, "parent directory"
    pub how: &'static str,
    pub at: Option<Origin>,
    pub refreshes: bool,
    pub cause_kind: CauseKind,
}

/// How directly the code asks for an edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CauseKind {
    /// The code names both ends.
    Named,
    /// A query, a default or an override that covers many resources yields it.
    Wholesale,
    /// The tool adds the edge on its own, as for a file and its parent directory.
    Automatic,
}

/// Resources that all wait for each other.
#[derive(Clone, Debug)]
pub struct Cycle {
    /// Sorted by reference.
    pub members: Vec<ResourceId>,
    /// One way round the cycle, which need not pass every member.
    pub steps: Vec<Step>,
}

/// One step on the way round a cycle.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub from: ResourceId,
    pub to: ResourceId,
    pub link: Link,
}

/// What leads from one resource of a cycle to the next.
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

    /// A cycle as an error, at the last line that takes part in it.
    pub fn fault(&self, cycle: &Cycle) -> Diagnostic {
        let edges = cycle.steps.iter().filter_map(|step| match step.link {
            Link::Edge(index) => Some(&self.edges[index]),
            Link::Contains | Link::IsIn => None,
        });
        // An edge that the code declares is a better place to look than an automatic one.
        let places = edges.filter_map(|edge| Some((!edge.is_automatic(), edge.cause().at?)));
        let last =
            places.max_by_key(|(is_declared, at)| (*is_declared, at.sort_key())).map(|(_, at)| at);
        let origin = last.or_else(|| cycle.members.iter().find_map(|id| self.resources[*id].at));
        let names = some_of(cycle.members.iter().map(|id| self.reference(*id)), MEMBERS_NAMED);
        Diagnostic {
            origin,
            ..Diagnostic::new(format!("a cycle of resources, so that nothing is applied: {names}"))
        }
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
        self.cause().cause_kind == CauseKind::Automatic
    }

    pub fn arrow(&self) -> &'static str {
        if self.refreshes() { "~>" } else { "->" }
    }

    /// The cause that says most: the first that refreshes, else the first.
    pub fn cause(&self) -> &Cause {
        self.causes.iter().find(|cause| cause.refreshes).unwrap_or(&self.causes[0])
    }
}

/// `manifests/site.pp:4 (require)`, or `automatic: parent directory`.
impl std::fmt::Display for Cause {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match (self.cause_kind, self.at) {
            (CauseKind::Automatic, _) => write!(out, "automatic: {}", self.how),
            (_, Some(at)) => write!(out, "{at} ({})", self.how),
            (_, None) => out.write_str(self.how),
        }
    }
}
