//! Resources: what the open node's data becomes, in the order applied. A cycle comes first, as a loop.

use super::{Inputs, Item, Listing, Queried, View, WIDEST_VALUE};
use crate::diagnostic::{Diagnostic, DiagnosticKind, Result};
use crate::fleet::catalog::{Catalog, Cycle, Edge, Link, Nature, Parameter, Refreshes, ResourceId};
use crate::fleet::{Cx, PatternError};
use crate::format::write::text::{counted, some_of};
use crate::tui::look::{Line, Role, values};
use crate::tui::work::detail::About;
use crate::value::{KeyPath, Kind, Origin, Secrets, Text, Value};

pub static RESOURCES: View = View {
    key: "7",
    name: "Resources",
    help: "Resources: what the data becomes, in the order applied",
    exists: |fleet| fleet.catalogs().is_some_and(|catalogs| catalogs.has_code()),
    list,
    takes_query: true,
    ..View::PLAIN
};

/// In Why, of those that lead to a resource and of those that leave it.
const MOST_EDGES: usize = 30;
const MOST_REFRESHES_NAMED: usize = 6;
const MOST_LINES: usize = 200;

/// A label, a text and a place.
type Note = (Line, Line, Option<Origin>);

fn list(inputs: &Inputs, cx: &mut Cx) -> Result<Listing> {
    let fleet = inputs.loaded.fleet();
    let (Some(name), Some(catalogs)) = (&inputs.node, fleet.catalogs()) else {
        return Ok(Listing::saying(
            RESOURCES.name,
            "This is about one node: put the cursor on it in Explore.",
        ));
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

    let rows = Rows::new(&catalog, catalogs.refreshes(&catalog), name, inputs.secrets);
    let mut items: Vec<Item> =
        catalog.cycles.iter().flat_map(|cycle| rows.of_cycle(cycle)).collect();
    items.extend(shown.iter().flat_map(|id| rows.of_resource(*id)));
    let gaps: Vec<_> = cx.gaps.iter().filter(|gap| !inputs.loaded.opened.expects(gap)).collect();
    items.extend(of_gaps(&gaps));
    let doubt = catalog.is_partial.then(|| {
        Line::of("? Some code cannot be run here, so resources may be missing.", Role::Warning)
    });
    let order =
        if catalog.cycles.is_empty() { "in the order applied" } else { "nothing is applied" };
    let words = ["resources", name.as_str()].into_iter().chain(query.filter(|_| error.is_none()));
    Ok(Listing {
        title: Line::plain("Resources of ").and(name, Role::Strong),
        summary: Line::muted(order),
        intro: doubt
            .into_iter()
            .chain(shown.is_empty().then(|| Line::muted("There are none.")))
            .collect(),
        items,
        command: Some(inputs.loaded.project.command(&words.collect::<Vec<_>>())),
        queried: Queried { example: catalogs.query_example(&catalog), count, error },
        ..Listing::default()
    })
}

/// With a cycle there is no order but that of the declarations.
fn applied(catalog: &Catalog) -> Vec<ResourceId> {
    match catalog.cycles.is_empty() {
        true => catalog.order.clone(),
        false => (0..catalog.resources.len())
            .filter(|id| catalog.resources[*id].nature != Nature::Container)
            .collect(),
    }
}

fn query_error(fault: Diagnostic, query: &str) -> PatternError {
    let at = fault.column.map_or(query.len(), |column| column as usize - 1);
    let awaited = fault.help.filter(|_| fault.kind == DiagnosticKind::Unfinished);
    PatternError { message: awaited.unwrap_or(fault.message), at }
}

fn of_gaps(gaps: &[&Diagnostic]) -> Vec<Item> {
    let row = |gap: &&Diagnostic| Item {
        id: gap.to_string(),
        depth: 1,
        cells: vec![values::diagnostic(gap)],
        about: About::diagnostic("What is not known", gap),
        origin: gap.origin,
        ..Item::default()
    };
    let head = gaps.first().map(|_| Item {
        id: "gaps".to_owned(),
        cells: vec![Line::of(
            format!("? {} that cannot be known here", counted(gaps.len(), "part")),
            Role::Warning,
        )],
        ..Item::default()
    });
    head.into_iter().chain(gaps.iter().map(row)).collect()
}

struct Rows<'a> {
    catalog: &'a Catalog,
    refreshes: Box<Refreshes<'a>>,
    /// For each resource, the edges that lead to it and those that leave it.
    edges: Vec<[Vec<&'a Edge>; 2]>,
    node: &'a Text,
    secrets: Secrets,
}

impl<'a> Rows<'a> {
    fn new(
        catalog: &'a Catalog,
        refreshes: Box<Refreshes<'a>>,
        node: &'a Text,
        secrets: Secrets,
    ) -> Self {
        let mut edges = vec![[Vec::new(), Vec::new()]; catalog.resources.len()];
        for edge in &catalog.edges {
            edges[edge.to][0].push(edge);
            edges[edge.from][1].push(edge);
        }
        Self { catalog, refreshes, edges, node, secrets }
    }

    fn of_cycle(&self, cycle: &Cycle) -> Vec<Item> {
        let (catalog, fault) = (self.catalog, self.catalog.fault(cycle));
        let start = cycle.steps.first().map_or("", |step| catalog.reference(step.from));
        let mut items = vec![Item {
            id: format!("cycle {start}"),
            cells: vec![Line::of("! a cycle: ", Role::Error).and(start, Role::Strong)],
            starts_unfolded: true,
            about: About::diagnostic("Why nothing is applied", &fault),
            origin: fault.origin,
            ..Item::default()
        }];
        for step in &cycle.steps {
            let ((arrow, made_by), to) = (catalog.describe(*step), catalog.reference(step.to));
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
                about: About::Notes {
                    title: "One step of the cycle".to_owned(),
                    notes: vec![(said, origin)],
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
            .any(|it| it.value.any(&|value| matches!(value.kind, Kind::Unknown(_))))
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
            about: About::Labelled {
                title: format!("When {} is applied", resource.reference),
                notes: self.notes(id, &refreshed),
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

    /// One that is made from a key leads to that key's Why; from several, it has a row for each.
    fn of_parameter(
        &self,
        owner: &str,
        Parameter { name, value, keys, .. }: &Parameter,
    ) -> Vec<Item> {
        let why = |key: &Text| About::key(self.node, &KeyPath::parse(key));
        let lead = |text: &str| Line::of("↪ ", Role::Accent).and(text, Role::Key);
        let own = || About::Labelled {
            title: format!("{name} of {owner}"),
            notes: whole(value, self.secrets),
        };
        let (source, about) = match keys.as_slice() {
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
            about,
            origin: Some(value.origin),
            ..Item::default()
        };
        let of_key = |key: &Text| Item {
            id: format!("{owner} {name} {key}"),
            depth: 2,
            cells: vec![lead(key)],
            about: why(key),
            ..Item::default()
        };
        [row].into_iter().chain(keys.iter().filter(|_| keys.len() > 1).map(of_key)).collect()
    }

    /// Its own edges and those of what contains it, and then where a change ends.
    fn notes(&self, id: ResourceId, refreshed: &[ResourceId]) -> Vec<Note> {
        let (catalog, enclosing) = (self.catalog, self.catalog.enclosing(id));
        let label =
            |arrow: &str, words: &str, role| Line::of(format!("{arrow:<2} {words:<12}"), role);
        let mut notes = Vec::new();
        for (side, verbs) in
            [["waits for", "refreshed by"], ["comes before", "refreshes"]].into_iter().enumerate()
        {
            let mut edges = enclosing.iter().flat_map(|holder| &self.edges[*holder][side]);
            notes.extend(edges.by_ref().take(MOST_EDGES).map(|edge| {
                let (own, other) =
                    if side == 0 { (edge.to, edge.from) } else { (edge.from, edge.to) };
                let (cause, role) =
                    (edge.cause(), if edge.refreshes() { Role::Changed } else { Role::Muted });
                let how = if edge.is_automatic() {
                    format!("automatic: {}", cause.how)
                } else {
                    format!("by {}", cause.how)
                };
                let holder = if own == id {
                    String::new()
                } else {
                    format!(" of {}", catalog.reference(own))
                };
                let text = Line::plain(catalog.reference(other))
                    .and(format!("  {how}{holder}"), Role::Muted);
                (label(edge.arrow(), verbs[usize::from(edge.refreshes())], role), text, cause.at)
            }));
            let rest = Some(edges.count()).filter(|rest| *rest > 0);
            notes.extend(rest.map(|rest| {
                (label("", "", Role::Muted), Line::muted(format!("and {rest} more")), None)
            }));
        }
        if !refreshed.is_empty() {
            let names =
                some_of(refreshed.iter().map(|id| catalog.reference(*id)), MOST_REFRESHES_NAMED);
            notes.push((
                label("", "on a change", Role::Muted),
                Line::plain("refreshes ").and(names, Role::Strong),
                None,
            ));
        }
        let container = enclosing.get(1).map_or("no container", |id| catalog.reference(*id));
        notes.push((
            label("", "declared in", Role::Muted),
            Line::plain(container),
            catalog.resources[id].at,
        ));
        notes
    }
}

/// A value in full, and where it is set. A text of several lines keeps them.
fn whole(value: &Value, secrets: Secrets) -> Vec<Note> {
    let text = if secrets == Secrets::Revealed { value.exposed() } else { value }.as_str();
    let mut notes: Vec<Note> = match text.filter(|text| text.trim_end().contains('\n')) {
        Some(text) => {
            let lines =
                text.lines().take(MOST_LINES).chain(text.lines().nth(MOST_LINES).map(|_| "…"));
            lines.map(|line| (Line::muted("│"), Line::of(line, Role::String), None)).collect()
        }
        None => vec![(Line::muted("="), values::value(value, secrets, MOST_LINES * 10), None)],
    };
    notes.insert(0, (Line::muted("set at"), Line::default(), Some(value.origin)));
    notes
}
