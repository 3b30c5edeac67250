//! `resources NODE [QUERY]`: a node's catalog, or the part that a query or a change picks from it.

use clap::{Arg, ArgAction};

use super::arguments::{self, Parsed};
use super::diagram::{Arrow, Diagram};
use super::output::{self, Output};
use super::style::{
    BAD, Cell, DOUBTFUL, FAINT, PLACE, PLAIN, STRONG, cell, place_cell, value_cell,
};
use super::{Command, CommandResult, Format, Session, Verdict};
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::catalog::{Catalog, Cycle, Edge, Nature, Resource, ResourceId};
use crate::format::write::text::{counted, inline_up_to};
use crate::value::{Map, Value, record};

/// A parameter's value is cut near this length in text.
const MAX_VALUE: usize = 160;

pub const RESOURCES: Command = Command {
    name: "resources",
    about: "Print a Puppet node's resources, their order, and what a change would refresh",
    arguments: || {
        vec![
            arguments::node(),
            Arg::new("QUERY")
                .help("A collector, to list only what it matches: \"Package <| tag == 'web' |>\""),
            arguments::valued(
                "changed",
                "REF",
                "List what is refreshed when this changes: File[/etc/motd]",
            )
            .action(ArgAction::Append)
            .conflicts_with("QUERY"),
            arguments::flag("parameters", "In text, also print each resource's parameters"),
        ]
    },
    formats: &[Format::Text, Format::Json, Format::Yaml, Format::Dot, Format::Mermaid],
    run,
};

struct Arguments<'a> {
    node: &'a str,
    query: Option<&'a str>,
    /// References to the resources whose refreshes are asked for.
    changed: Vec<&'a str>,
    with_parameters: bool,
}

impl<'a> Arguments<'a> {
    fn of(parsed: Parsed<'a>) -> Self {
        Self {
            node: parsed.required("NODE"),
            query: parsed.value("QUERY"),
            changed: parsed.values("changed"),
            with_parameters: parsed.flag("parameters"),
        }
    }
}

fn run(session: &mut Session) -> CommandResult {
    let args = Arguments::of(session.parsed);
    let (opened, node) = session.open_node(args.node)?;
    let catalogs = opened
        .fleet
        .catalogs()
        .ok_or_else(|| Diagnostic::new("only a Puppet project has resources"))?;
    let catalog = catalogs.compile(node, &mut session.cx)?;
    let changed = args.changed.iter().map(|reference| catalogs.find(&catalog, reference));
    let changed = changed.collect::<Result<Vec<_>>>()?;
    // `None` stands for the whole catalog.
    let chosen = match args.query {
        Some(query) => {
            let mut found = catalogs.matching(node, &catalog, query)?;
            found.sort_by_key(|id| catalog.reference(*id));
            Some(found)
        }
        None => (!changed.is_empty()).then(|| catalogs.refreshes(&catalog)(&changed)),
    };
    // A query has its answer even where nothing can be applied.
    let has_cycle = !catalog.cycles.is_empty() && args.query.is_none();
    let diagram =
        || as_diagram(&catalog, chosen.as_deref().map(|chosen| [&changed, chosen].concat()));
    let text = CatalogText { catalog: &catalog, with_parameters: args.with_parameters };
    let out = &mut session.out;
    match (out.format, &chosen) {
        (Format::Dot, _) => out.raw(&diagram().to_dot())?,
        (Format::Mermaid, _) => out.raw(&diagram().to_mermaid())?,
        (Format::Text, Some(chosen)) if !has_cycle => {
            out.raw(&out.paint.table(&text.resource_rows(chosen, out)))?;
        }
        (Format::Text, _) => text.print(out)?,
        (_, Some(chosen)) => out.data(&references(&catalog, chosen))?,
        (_, None) => out.data(&as_data(&catalog))?,
    }
    Ok(if has_cycle { Verdict::No } else { Verdict::Yes })
}

fn references(catalog: &Catalog, ids: &[ResourceId]) -> Value {
    ids.iter().map(|id| catalog.reference(*id).clone()).collect()
}

fn as_data(catalog: &Catalog) -> Value {
    let resource = |resource: &Resource| {
        let parameters: Map = resource
            .parameters
            .iter()
            .map(|parameter| (parameter.name.clone().into(), parameter.value.clone()))
            .collect();
        let place = resource.at.into_iter().flat_map(output::place_fields);
        let rest = [
            ("containers", Some(references(catalog, &resource.containers))),
            ("tags", Some(resource.tags.iter().cloned().collect())),
        ];
        (
            resource.reference.clone().into(),
            record([("parameters", Some(parameters.into()))].into_iter().chain(place).chain(rest)),
        )
    };
    let edge = |edge: &Edge| {
        let [from, to] = [edge.from, edge.to].map(|id| Some(catalog.reference(id).clone().into()));
        let automatic = edge.is_automatic().then_some(true.into());
        record([
            ("from", from),
            ("to", to),
            ("refresh", Some(edge.refreshes().into())),
            ("auto", automatic),
        ])
    };
    record([
        ("classes", Some(catalog.classes.iter().cloned().collect())),
        ("resources", Some(catalog.resources.iter().map(resource).collect::<Map>().into())),
        ("edges", Some(catalog.edges.iter().map(edge).collect())),
        ("order", Some(references(catalog, &catalog.order))),
        (
            "cycles",
            Some(catalog.cycles.iter().map(|cycle| references(catalog, &cycle.members)).collect()),
        ),
    ])
}

/// Of the whole catalog, the containers are drawn only where an edge needs them, with their contents.
pub(super) fn as_diagram(catalog: &Catalog, chosen: Option<Vec<ResourceId>>) -> Diagram {
    let mut has_edge = vec![false; catalog.resources.len()];
    for edge in &catalog.edges {
        has_edge[edge.from] = true;
        has_edge[edge.to] = true;
    }
    let matters = |id: &ResourceId| {
        catalog.resources[*id].nature != Nature::Container
            || catalog.enclosing(*id).iter().any(|holder| has_edge[*holder])
    };
    let shown: indexmap::IndexSet<ResourceId> = match chosen {
        Some(chosen) => chosen.into_iter().collect(),
        None => (0..catalog.resources.len()).filter(matters).collect(),
    };
    // There is an arrow only where both its ends are shown.
    let arrow = |from: ResourceId, to: ResourceId, label| {
        Some(Arrow { from: shown.get_index_of(&from)?, to: shown.get_index_of(&to)?, label })
    };
    let mut arrows = Vec::new();
    for edge in &catalog.edges {
        let label =
            if edge.refreshes() { Some("refresh") } else { edge.is_automatic().then_some("auto") };
        arrows.extend(arrow(edge.from, edge.to, label));
    }
    for id in &shown {
        for container in &catalog.resources[*id].containers {
            arrows.extend(arrow(*container, *id, Some("contains")));
        }
    }
    Diagram { arrows, labels: shown.iter().map(|id| catalog.reference(*id).to_string()).collect() }
}

/// The catalog as text.
struct CatalogText<'a> {
    catalog: &'a Catalog,
    with_parameters: bool,
}

impl CatalogText<'_> {
    fn print(&self, out: &mut Output) -> std::io::Result<()> {
        let catalog = self.catalog;
        let paint = out.paint;
        for cycle in &catalog.cycles {
            out.line(paint.with(BAD, "These wait for each other, so Puppet applies nothing:"))?;
            out.line(paint.table(&self.cycle_rows(cycle)))?;
        }
        if !catalog.cycles.is_empty() {
            return Ok(());
        }
        let summary = format!("{} in the order applied", counted(catalog.order.len(), "resource"));
        out.raw(&format!(
            "{}\n{}",
            paint.with(STRONG, summary),
            paint.table(&self.resource_rows(&catalog.order, out))
        ))?;
        if !catalog.edges.is_empty() {
            let rows: Vec<_> = catalog.edges.iter().map(|edge| self.edge_row(edge)).collect();
            out.raw(&format!(
                "\n{}\n{}",
                paint.with(STRONG, counted(rows.len(), "edge")),
                paint.table(&rows)
            ))?;
        }
        Ok(())
    }

    fn resource_rows(&self, ids: &[ResourceId], out: &Output) -> Vec<Vec<Cell>> {
        let mut rows = Vec::new();
        for resource in ids.iter().map(|id| &self.catalog.resources[*id]) {
            let container =
                resource.containers.first().map(|id| self.catalog.reference(*id).to_string());
            rows.push(vec![
                cell(PLAIN, &resource.reference),
                cell(FAINT, container.unwrap_or_default()),
                place_cell(resource.at),
            ]);
            for parameter in resource.parameters.iter().filter(|_| self.with_parameters) {
                let style = value_cell(&parameter.value, out.secrets).0;
                let keys = if parameter.keys.is_empty() {
                    String::new()
                } else {
                    format!("  # from {}", parameter.keys.join(", "))
                };
                let value = inline_up_to(&parameter.value, out.secrets, MAX_VALUE);
                rows.push(vec![cell(style, format!("    {} => {value}{keys}", parameter.name))]);
            }
        }
        rows
    }

    fn edge_row(&self, edge: &Edge) -> Vec<Cell> {
        vec![
            cell(PLAIN, self.catalog.reference(edge.from)),
            cell(if edge.refreshes() { DOUBTFUL } else { FAINT }, edge.arrow()),
            cell(PLAIN, self.catalog.reference(edge.to)),
            cell(if edge.is_automatic() { FAINT } else { PLACE }, edge.cause()),
        ]
    }

    fn cycle_rows(&self, cycle: &Cycle) -> Vec<Vec<Cell>> {
        let start = cycle
            .steps
            .first()
            .map(|step| vec![cell(PLAIN, ""), cell(PLAIN, self.catalog.reference(step.from))]);
        let steps = cycle.steps.iter().map(|step| {
            let (arrow, cause) = self.catalog.describe(*step);
            vec![
                cell(BAD, format!("  {arrow}")),
                cell(PLAIN, self.catalog.reference(step.to)),
                cell(PLACE, cause),
            ]
        });
        start.into_iter().chain(steps).collect()
    }
}
