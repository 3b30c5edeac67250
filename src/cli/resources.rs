//! `resources NODE [QUERY]`

use clap::{Arg, ArgAction};

use super::diagram::{self, Diagram};
use super::output::{self, Output};
use super::style::{BAD, Cell, DOUBTFUL, FAINT, PLACE, PLAIN, STRONG, cell, value_cell};
use super::{Answer, Command, Outcome, Session, arguments};
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::Fleet;
use crate::fleet::catalog::{Catalog, Catalogs, Cycle, Edge, Nature, Resource, ResourceId};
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
    formats: &["text", "json", "yaml", "dot", "mermaid"],
    run,
};

fn catalogs(fleet: &dyn Fleet) -> Result<&dyn Catalogs> {
    fleet.catalogs().ok_or_else(|| Diagnostic::new("only a Puppet project has resources"))
}

fn run(session: &mut Session) -> Outcome {
    let (opened, node) = session.open_node()?;
    let catalogs = catalogs(&*opened.fleet)?;
    let catalog = catalogs.compile(node, &mut session.cx)?;
    let changed = session
        .values("changed")
        .into_iter()
        .map(|it| catalogs.find(&catalog, it))
        .collect::<Result<Vec<_>>>()?;
    let chosen = match session.value("QUERY") {
        Some(query) => {
            let mut found = catalogs.matching(node, &catalog, query)?;
            found.sort_by_key(|id| catalog.reference(*id));
            Some(found)
        }
        None => (!changed.is_empty()).then(|| catalogs.refreshes(&catalog)(&changed)),
    };
    let has_cycle = !catalog.cycles.is_empty() && session.value("QUERY").is_none();
    let page = Page { catalog: &catalog, has_parameters: session.flag("parameters") };
    let out = &mut session.out;
    match (out.format, &chosen) {
        ("dot" | "mermaid", _) => {
            let shown = chosen.map(|chosen| [changed, chosen].concat());
            out.raw(&diagram::draw(out.format, &as_diagram(&catalog, shown)))?;
        }
        ("text", Some(chosen)) if !has_cycle => {
            out.raw(&out.paint.table(&page.list(chosen, out)))?
        }
        ("text", _) => page.print(out)?,
        (_, Some(chosen)) => out.data(&references(&catalog, chosen))?,
        (_, None) => out.data(&as_data(&catalog))?,
    }
    Ok(if has_cycle { Answer::No } else { Answer::Yes })
}

fn references(catalog: &Catalog, ids: &[ResourceId]) -> Value {
    ids.iter().map(|id| catalog.reference(*id).clone()).collect()
}

fn as_data(catalog: &Catalog) -> Value {
    let resource = |resource: &Resource| {
        let parameters: Map = resource
            .parameters
            .iter()
            .map(|it| (it.name.clone().into(), it.value.clone()))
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
fn as_diagram(catalog: &Catalog, chosen: Option<Vec<ResourceId>>) -> Diagram {
    let mut is_end = vec![false; catalog.resources.len()];
    catalog.edges.iter().for_each(|edge| (is_end[edge.from], is_end[edge.to]) = (true, true));
    let matters = |id: &ResourceId| {
        catalog.resources[*id].nature != Nature::Container
            || catalog.enclosing(*id).iter().any(|it| is_end[*it])
    };
    let shown: indexmap::IndexSet<ResourceId> = match chosen {
        Some(chosen) => chosen.into_iter().collect(),
        None => (0..catalog.resources.len()).filter(matters).collect(),
    };
    let label = |edge: &Edge| {
        [(edge.refreshes(), "refresh"), (edge.is_automatic(), "auto")]
            .into_iter()
            .find(|it| it.0)
            .map(|it| it.1)
    };
    let ordering = catalog.edges.iter().map(|edge| (edge.from, edge.to, label(edge)));
    let containing = shown.iter().flat_map(|id| {
        catalog.resources[*id].containers.iter().map(|it| (*it, *id, Some("contains")))
    });
    let edges = ordering.chain(containing).filter_map(|(from, to, label)| {
        Some((shown.get_index_of(&from)?, shown.get_index_of(&to)?, label))
    });
    Diagram {
        edges: edges.collect(),
        labels: shown.iter().map(|id| catalog.reference(*id).to_string()).collect(),
    }
}

/// The catalog as text.
struct Page<'a> {
    catalog: &'a Catalog,
    has_parameters: bool,
}

impl Page<'_> {
    fn print(&self, out: &mut Output) -> std::io::Result<()> {
        let (catalog, paint) = (self.catalog, out.paint);
        for cycle in &catalog.cycles {
            out.line(paint.with(BAD, "These wait for each other, so Puppet applies nothing:"))?;
            out.line(paint.table(&self.cycle(cycle)))?;
        }
        if !catalog.cycles.is_empty() {
            return Ok(());
        }
        let summary = format!("{} in the order applied", counted(catalog.order.len(), "resource"));
        out.raw(&format!(
            "{}\n{}",
            paint.with(STRONG, summary),
            paint.table(&self.list(&catalog.order, out))
        ))?;
        if !catalog.edges.is_empty() {
            let rows: Vec<_> = catalog.edges.iter().map(|edge| self.edge(edge)).collect();
            out.raw(&format!(
                "\n{}\n{}",
                paint.with(STRONG, counted(rows.len(), "edge")),
                paint.table(&rows)
            ))?;
        }
        Ok(())
    }

    fn list(&self, ids: &[ResourceId], out: &Output) -> Vec<Vec<Cell>> {
        let mut rows = Vec::new();
        for resource in ids.iter().map(|id| &self.catalog.resources[*id]) {
            let container =
                resource.containers.first().map(|id| self.catalog.reference(*id).to_string());
            let place = resource.at.map(|at| at.to_string()).unwrap_or_default();
            rows.push(vec![
                cell(PLAIN, &resource.reference),
                cell(FAINT, container.unwrap_or_default()),
                cell(PLACE, place),
            ]);
            for parameter in resource.parameters.iter().filter(|_| self.has_parameters) {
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

    fn edge(&self, edge: &Edge) -> Vec<Cell> {
        vec![
            cell(PLAIN, self.catalog.reference(edge.from)),
            cell(if edge.refreshes() { DOUBTFUL } else { FAINT }, edge.arrow()),
            cell(PLAIN, self.catalog.reference(edge.to)),
            cell(if edge.is_automatic() { FAINT } else { PLACE }, edge.cause()),
        ]
    }

    fn cycle(&self, cycle: &Cycle) -> Vec<Vec<Cell>> {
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
