//! Resources: what the open node's data becomes, in the order applied. A cycle comes first, as a loop.

use super::{Item, Listing, NO_NODE, QueryStatus, View, ViewInputs, WIDEST_VALUE, gaps};
use crate::diagnostic::{Diagnostic, DiagnosticKind, Result};
use crate::fleet::catalog::{
    Catalog, Catalogs, Cycle, Edge, Link, Nature, Parameter, Refreshes, ResourceId,
};
use crate::fleet::{Cx, PatternError};
use crate::format::write::text::{counted, some_of};
use crate::tui::keys::{Action, Direction};
use crate::tui::look::{Line, Role, values};
use crate::tui::work::why::{Remark, Subject};
use crate::value::{KeyPath, Kind, Secrets, Text, Value};

pub static RESOURCES: View = View {
    key: "7",
    name: "Resources",
    help: "Resources: what the data becomes, in the order applied",
    exists: |fleet| fleet.catalogs().is_some_and(Catalogs::has_code),
    list,
    takes_query: true,
    hint: Some((Action::Node(Direction::Forward), "next node")),
    ..View::PLAIN
};

/// Why lists this many of the edges that lead to a resource, and as many of those that leave it.
const MOST_EDGES: usize = 30;
const MOST_REFRESHES_NAMED: usize = 6;
const MOST_LINES: usize = 200;

fn list(inputs: &ViewInputs, cx: &mut Cx) -> Result<Listing> {
    let fleet = inputs.loaded.fleet();
    let (Some(name), Some(catalogs)) = (&inputs.node, fleet.catalogs()) else {
        return Ok(Listing::saying(RESOURCES.name, NO_NODE));
    };
    let node = fleet.nodes().require(name)?;
    let catalog = catalogs.compile(node, cx)?;
    let query = Some(inputs.query.trim()).filter(|query| !query.is_empty());
    let (matches, error) = match query.map(|_| catalogs.matching(node, &catalog, &inputs.query)) {
        Some(Err(fault)) => (None, Some(query_error(fault, &inputs.query))),
        other => (other.transpose()?, None),
    };
    let all = applied(&catalog);
    let (count, shown) = match &matches {
        Some(matches) => {
            // A container has no place in the order, so those that match come last.
            let containers =
                matches.iter().filter(|id| catalog.resources[**id].nature == Nature::Container);
            let shown = all
                .iter()
                .filter(|id| matches.binary_search(id).is_ok())
                .chain(containers)
                .copied()
                .collect();
            (Line::of(matches.len().to_string(), Role::Strong).and(" found", Role::Text), shown)
        }
        None => (Line::of(counted(all.len(), "resource"), Role::Strong), all),
    };

    let maker = ItemMaker::new(&catalog, catalogs.refreshes(&catalog), name, inputs.secrets);
    let mut items: Vec<Item> =
        catalog.cycles.iter().flat_map(|cycle| maker.of_cycle(cycle)).collect();
    items.extend(shown.iter().flat_map(|id| maker.of_resource(*id)));
    items.extend(gaps::items(inputs, cx));

    let mut intro = Vec::new();
    if catalog.is_partial {
        intro.push(Line::of(
            "? Some code cannot be run here, so resources may be missing.",
            Role::Warning,
        ));
    }
    if shown.is_empty() {
        intro.push(Line::muted("There are none."));
    }
    let order =
        if catalog.cycles.is_empty() { "in the order applied" } else { "nothing is applied" };
    let words = ["resources", name.as_str()].into_iter().chain(query.filter(|_| error.is_none()));
    Ok(Listing {
        title: Line::plain("Resources of ").and(name, Role::Strong),
        summary: Line::muted(order),
        intro,
        items,
        command: Some(inputs.loaded.project.command(&words.collect::<Vec<_>>())),
        query_status: QueryStatus { example: catalogs.query_example(&catalog), count, error },
        ..Listing::default()
    })
}

/// The resources in the order applied. With a cycle there is no order but that of the declarations.
fn applied(catalog: &Catalog) -> Vec<ResourceId> {
    if catalog.cycles.is_empty() {
        return catalog.order.clone();
    }
    (0..catalog.resources.len())
        .filter(|id| catalog.resources[*id].nature != Nature::Container)
        .collect()
}

fn query_error(fault: Diagnostic, query: &str) -> PatternError {
    let at = fault.column.map_or(query.len(), |column| column as usize - 1);
    let awaited = fault.help.filter(|_| fault.kind == DiagnosticKind::Unfinished);
    PatternError { message: awaited.unwrap_or(fault.message), at }
}

/// Makes the rows of one node's catalog.
struct ItemMaker<'a> {
    catalog: &'a Catalog,
    refreshes: Box<Refreshes<'a>>,
    /// For each resource, the edges that lead to it.
    incoming: Vec<Vec<&'a Edge>>,
    /// For each resource, the edges that leave it.
    outgoing: Vec<Vec<&'a Edge>>,
    node: &'a Text,
    secrets: Secrets,
}

impl<'a> ItemMaker<'a> {
    fn new(
        catalog: &'a Catalog,
        refreshes: Box<Refreshes<'a>>,
        node: &'a Text,
        secrets: Secrets,
    ) -> Self {
        let mut incoming = vec![Vec::new(); catalog.resources.len()];
        let mut outgoing = incoming.clone();
        for edge in &catalog.edges {
            incoming[edge.to].push(edge);
            outgoing[edge.from].push(edge);
        }
        Self { catalog, refreshes, incoming, outgoing, node, secrets }
    }

    fn of_cycle(&self, cycle: &Cycle) -> Vec<Item> {
        let catalog = self.catalog;
        let fault = catalog.fault(cycle);
        let start = cycle.steps.first().map_or("", |step| catalog.reference(step.from));
        let mut items = vec![Item {
            id: format!("cycle {start}"),
            cells: vec![Line::of("! a cycle: ", Role::Error).and(start, Role::Strong)],
            starts_unfolded: true,
            subject: Subject::diagnostic("Why nothing is applied", &fault),
            origin: fault.origin,
            ..Item::default()
        }];
        for step in &cycle.steps {
            let (arrow, made_by) = catalog.describe(*step);
            let to = catalog.reference(step.to);
            let cause = if let Link::Edge(index) = step.link {
                Some(catalog.edges[index].cause())
            } else {
                None
            };
            let origin = cause.and_then(|cause| cause.at).or(catalog.resources[step.to].at);
            let said = Line::plain(format!("{} {arrow} {to}", catalog.reference(step.from)));
            items.push(Item {
                id: said.to_string(),
                depth: 1,
                cells: vec![
                    Line::of(format!("{arrow} "), Role::Error)
                        .and(to, Role::Text)
                        .gap(2)
                        .and(made_by, Role::Source),
                ],
                subject: Subject::Remarks {
                    title: "One step of the cycle".to_owned(),
                    remarks: vec![Remark::new(said, origin)],
                },
                origin,
                ..Item::default()
            });
        }
        items
    }

    /// The resource, and its parameters under it.
    fn of_resource(&self, id: ResourceId) -> Vec<Item> {
        let resource = &self.catalog.resources[id];
        let refreshed = (self.refreshes)(&[id]);
        let mut name = Line::plain(&resource.reference);
        if resource
            .parameters
            .iter()
            .any(|parameter| parameter.value.any(&|value| matches!(value.kind, Kind::Unknown(_))))
        {
            name = name.and(" ?", Role::Unknown);
        }
        let effect = match refreshed.as_slice() {
            [] => Line::default(),
            all => Line::of("~> ", Role::Changed)
                .and(some_of(all.iter().map(|id| self.catalog.reference(*id)), 1), Role::Text),
        };
        let own = Item {
            id: resource.reference.to_string(),
            cells: vec![name, effect, resource.at.map(values::origin).unwrap_or_default()],
            subject: Subject::Remarks {
                title: format!("When {} is applied", resource.reference),
                remarks: self.remarks(id, &refreshed),
            },
            origin: resource.at,
            ..Item::default()
        };
        let parameters = resource
            .parameters
            .iter()
            .flat_map(|parameter| self.of_parameter(&resource.reference, parameter));
        [own].into_iter().chain(parameters).collect()
    }

    /// The rows of a parameter. One that is made from a key leads to that key's Why; from several,
    /// it has a row for each.
    fn of_parameter(
        &self,
        owner: &str,
        Parameter { name, value, keys, .. }: &Parameter,
    ) -> Vec<Item> {
        let why = |key: &Text| Subject::key(self.node, &KeyPath::parse(key));
        let lead = |text: &str| Line::of("↪ ", Role::Accent).and(text, Role::Key);
        let own = || Subject::Remarks {
            title: format!("{name} of {owner}"),
            remarks: whole(value, self.secrets),
        };
        let (source, subject) = match keys.as_slice() {
            [] => (Line::default(), own()),
            [only] => (lead(only), why(only)),
            several => (lead(&counted(several.len(), "key")), own()),
        };
        let cells = vec![
            Line::of(name, Role::Key),
            values::value(value, self.secrets, WIDEST_VALUE / 2),
            source,
        ];
        let row = Item {
            id: format!("{owner} {name}"),
            depth: 1,
            cells,
            subject,
            origin: Some(value.origin),
            ..Item::default()
        };
        let of_key = |key: &Text| Item {
            id: format!("{owner} {name} {key}"),
            depth: 2,
            cells: vec![lead(key)],
            subject: why(key),
            ..Item::default()
        };
        let mut items = vec![row];
        if keys.len() > 1 {
            items.extend(keys.iter().map(of_key));
        }
        items
    }

    /// What Why says about a resource: its own edges and those of what contains it, and then where a
    /// change ends.
    fn remarks(&self, id: ResourceId, refreshed: &[ResourceId]) -> Vec<Remark> {
        let catalog = self.catalog;
        let enclosing = catalog.enclosing(id);
        let mut remarks = Vec::new();
        for (side, by_resource) in
            [(Side::Incoming, &self.incoming), (Side::Outgoing, &self.outgoing)]
        {
            let mut edges = enclosing.iter().flat_map(|holder| &by_resource[*holder]);
            remarks.extend(
                edges.by_ref().take(MOST_EDGES).map(|edge| self.edge_remark(id, edge, side)),
            );
            let rest = edges.count();
            if rest > 0 {
                let text = Line::muted(format!("and {rest} more"));
                remarks.push(Remark::labelled(Remark::label("", "", Role::Muted), text, None));
            }
        }
        if !refreshed.is_empty() {
            let names =
                some_of(refreshed.iter().map(|id| catalog.reference(*id)), MOST_REFRESHES_NAMED);
            let text = Line::plain("refreshes ").and(names, Role::Strong);
            remarks.push(Remark::labelled(
                Remark::label("", "on a change", Role::Muted),
                text,
                None,
            ));
        }
        let container = enclosing.get(1).map_or("no container", |id| catalog.reference(*id));
        let declared_in = Remark::label("", "declared in", Role::Muted);
        remarks.push(Remark::labelled(
            declared_in,
            Line::plain(container),
            catalog.resources[id].at,
        ));
        remarks
    }

    /// One edge of the resource `id`, or of a container of it.
    fn edge_remark(&self, id: ResourceId, edge: &Edge, side: Side) -> Remark {
        let (own, other) = match side {
            Side::Incoming => (edge.to, edge.from),
            Side::Outgoing => (edge.from, edge.to),
        };
        let verb = match side {
            Side::Incoming if edge.refreshes() => "refreshed by",
            Side::Incoming => "waits for",
            Side::Outgoing if edge.refreshes() => "refreshes",
            Side::Outgoing => "comes before",
        };
        let role = if edge.refreshes() { Role::Changed } else { Role::Muted };
        let cause = edge.cause();
        let lead = if edge.is_automatic() { "automatic:" } else { "by" };
        let mut how = format!("  {lead} {}", cause.how);
        if own != id {
            how += &format!(" of {}", self.catalog.reference(own));
        }
        let text = Line::plain(self.catalog.reference(other)).and(how, Role::Muted);
        Remark::labelled(Remark::label(edge.arrow(), verb, role), text, cause.at)
    }
}

/// Whether an edge leads to a resource or leaves it.
#[derive(Clone, Copy)]
enum Side {
    Incoming,
    Outgoing,
}

/// A value in full, and where it is set. A text of several lines keeps them.
fn whole(value: &Value, secrets: Secrets) -> Vec<Remark> {
    let mut remarks =
        vec![Remark::labelled(Line::muted("set at"), Line::default(), Some(value.origin))];
    let visible = if secrets == Secrets::Revealed { value.exposed() } else { value };
    let Some(text) = visible.as_str().filter(|text| text.trim_end().contains('\n')) else {
        let shown = values::value(value, secrets, MOST_LINES * 10);
        remarks.push(Remark::labelled(Line::muted("="), shown, None));
        return remarks;
    };
    let cut_mark = text.lines().nth(MOST_LINES).map(|_| "…");
    for line in text.lines().take(MOST_LINES).chain(cut_mark) {
        remarks.push(Remark::labelled(Line::muted("│"), Line::of(line, Role::String), None));
    }
    remarks
}
