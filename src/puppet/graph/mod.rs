//! What an agent makes of a catalog: the edges, the order, the cycles, and who is refreshed.

mod automatic;
mod cycles;
mod expanded;
mod refusals;

use std::collections::{HashMap, HashSet};

pub use expanded::{Ordering, refreshes};
pub use refusals::is_absolute;

use super::catalog::{
    self, Class, RELATIONSHIPS, Reference, Relation, Side, Table, is_relationship,
};
use super::data::Val;
use super::syntax::ast::Form;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::catalog::{Catalog, Cause, Edge, Nature, Parameter, Resource, ResourceId};
use crate::value::{OrderedMap, Text};
use expanded::Expanded;

/// The causes of each edge, by its ends.
type Edges = OrderedMap<(ResourceId, ResourceId), Vec<Cause>>;

/// What may be missing from a catalog, so that a relationship to it is dropped and is no error.
#[derive(Default)]
pub struct Missing {
    pub anything: bool,
    /// The types of which other nodes may export resources.
    pub exported: HashSet<Text>,
    /// The gaps for the code that might really have declared something.
    pub causes: Vec<Diagnostic>,
    /// For each type, the gap for code that might have overridden a text of its resources.
    pub overrides: HashMap<Text, Diagnostic>,
}

impl Missing {
    pub fn may_be(&self, reference: &Reference) -> bool {
        self.anything || self.exported.contains(&reference.kind)
    }
}

pub fn build(declared: Table, missing: &Missing, ordering: Ordering) -> Result<Catalog> {
    build_with(declared, missing, ordering, published)
}

/// Like `build`, for a caller that needs no aliases, parameters or tags.
pub fn outline(declared: Table, missing: &Missing, ordering: Ordering) -> Result<Catalog> {
    build_with(declared, missing, ordering, bare)
}

/// Fails where `build` does.
pub fn validate(declared: Table, missing: &Missing) -> Result<()> {
    accepted(declared, missing).map(drop)
}

/// The resources that reach an agent and the edges that they declare, unless it refuses them.
fn accepted(declared: Table, missing: &Missing) -> Result<(Table, Edges)> {
    let (table, unrealized) = realized(declared)?;
    for resource in &table.resources {
        refusals::check(resource, missing)?;
    }
    let edges = declared_edges(&table, &unrealized, missing)?;
    Ok((table, edges))
}

fn build_with(
    declared: Table,
    missing: &Missing,
    ordering: Ordering,
    publish: fn(&catalog::Resource) -> Resource,
) -> Result<Catalog> {
    let (table, mut edges) = accepted(declared, missing)?;
    automatic::add(&table, &mut edges);

    let mut resources: Vec<_> = table.resources.iter().map(publish).collect();
    let names: Vec<Text> = resources.iter().map(|resource| resource.reference.clone()).collect();
    for resource in &mut resources {
        resource.containers.sort_by_key(|container| &names[*container]);
        resource.containers.dedup();
    }
    let mut edges: Vec<_> =
        edges.into_iter().map(|((from, to), causes)| Edge { from, to, causes }).collect();
    edges.sort_by_key(|edge| (&names[edge.from], &names[edge.to]));
    let classes = resources.iter().filter(|it| it.kind == "Class" && it.title != "Main");
    let mut classes: Vec<Text> = classes.map(|class| class.title.to_lowercase().into()).collect();
    classes.sort();

    let mut catalog =
        Catalog { classes, resources, edges, is_partial: missing.anything, ..Catalog::default() };
    let expanded = Expanded::new(&catalog);
    match expanded.order(&table, ordering) {
        Some(order) => catalog.order = order,
        None => catalog.cycles = cycles::find(&expanded, &catalog),
    }
    Ok(catalog)
}

/// The resources that reach an agent, under the names that they have in the end, and the others.
fn realized(declared: Table) -> Result<(Table, Vec<Reference>)> {
    if declared.resources.iter().all(|it| it.form == Form::Real && !it.may_be_renamed) {
        return Ok((declared, Vec::new()));
    }
    let mut numbers = 0..;
    let real = declared.resources.iter().map(|resource| resource.form == Form::Real);
    let new_ids: Vec<_> = real.map(|is_real| is_real.then(|| numbers.next())?).collect();
    let mut table = Table::with_capacity(new_ids.len());
    let mut unrealized = Vec::new();
    for mut resource in declared.resources {
        if resource.form != Form::Real {
            unrealized.push(resource.reference);
            continue;
        }
        resource.containers =
            resource.containers.into_iter().filter_map(|old| new_ids[old]).collect();
        table.add(resource)?;
    }
    Ok((table, unrealized))
}

fn declared_edges(table: &Table, unrealized: &[Reference], missing: &Missing) -> Result<Edges> {
    let mut edges = Edges::default();
    for (id, resource) in table.resources.iter().enumerate() {
        for Relation { other, side, cause } in relations(resource)? {
            match table.find_named(&other.kind, &other.title) {
                Some(other) => {
                    edges
                        .entry(if side == Side::Later { (id, other) } else { (other, id) })
                        .or_default()
                        .push(cause);
                }
                None if missing.may_be(&other) => {}
                None => {
                    let state = if unrealized.contains(&other) {
                        "is never realized"
                    } else {
                        "is not declared"
                    };
                    let own = &resource.reference;
                    let message = format!(
                        "{own} has a relationship ({}) to {other}, which {state}",
                        cause.how
                    );
                    return Err(Diagnostic { origin: cause.at, ..table.absent(&other, message) });
                }
            }
        }
    }
    Ok(edges)
}

fn relations(resource: &catalog::Resource) -> Result<Vec<Relation>> {
    let mut relations = Vec::new();
    for (how, side, refreshes) in RELATIONSHIPS {
        let Some(attribute) = resource.attributes.get(how) else { continue };
        for (index, item) in attribute.value.flattened().iter().enumerate() {
            if matches!(item, Val::Undef | Val::Unknown(_)) {
                continue;
            }
            let source = attribute.source_of(index);
            let other = Reference::of(item).ok_or_else(|| {
                Diagnostic::at(
                    source.at,
                    format!("{how} takes references to resources, not {}", item.describe()),
                )
            })?;
            let cause =
                Cause { how, at: Some(source.at), refreshes, cause_kind: source.cause_kind };
            relations.push(Relation { other, side, cause });
        }
    }
    relations.extend(resource.relations.iter().cloned());
    Ok(relations)
}

fn published(resource: &catalog::Resource) -> Resource {
    Resource {
        aliases: resource.aliases(),
        parameters: parameters(resource),
        tags: resource.tags.iter().cloned().collect(),
        ..bare(resource)
    }
}

fn bare(resource: &catalog::Resource) -> Resource {
    let Reference { kind, title } = &resource.reference;
    Resource {
        reference: resource.reference.text(),
        kind: kind.clone(),
        title: title.clone(),
        aliases: Vec::new(),
        parameters: Vec::new(),
        at: resource.at,
        containers: resource.containers.to_vec(),
        tags: Vec::new(),
        nature: nature(resource),
    }
}

fn parameters(resource: &catalog::Resource) -> Vec<Parameter> {
    let namevar = resource.namevar();
    let name = resource.name();
    // The two mains are titled by a Ruby symbol, which no name equals.
    let is_main = matches!(resource.reference.to_string().as_str(), "Stage[main]" | "Class[Main]");
    let is_title =
        |value: &Val| !is_main && value.unwrapped().as_text() == Some(&resource.reference.title);
    let mut parameters = Vec::new();
    if let Some(at) = resource
        .at
        .filter(|_| resource.get(namevar).or(resource.get("name")).is_none() && !is_title(&name))
    {
        parameters.push(Parameter {
            name: namevar.into(),
            value: name.to_value(at),
            keys: Vec::new(),
            templates: Vec::new(),
        });
    }
    for (name, attribute) in &resource.attributes {
        let name = if name == "name" { namevar } else { name };
        let is_implied = name == namevar && is_title(&attribute.value);
        if !attribute.value.is_undef() && !is_relationship(name) && !is_implied {
            let keys = attribute.keys.names().to_vec();
            parameters.push(Parameter {
                name: name.into(),
                value: as_sent(&attribute.value).to_value(attribute.at),
                keys,
                templates: templates_in(&attribute.value),
            });
        }
    }
    parameters
}

fn templates_in(value: &Val) -> Vec<Text> {
    match value {
        Val::Unknown(unknown) => unknown.templates().to_vec(),
        _ if value.measure().has_unknown => value.children().flat_map(templates_in).collect(),
        _ => Vec::new(),
    }
}

/// Puppet::Resource#initialize flattens an array that holds a reference.
fn as_sent(value: &Val) -> Val {
    let flat = value.as_array().map(|_| value.flattened()).unwrap_or_default();
    let is_reference = |item: &Val| item.as_type().is_some_and(|it| it.reference().is_some());
    if flat.iter().any(is_reference) { flat.into() } else { value.clone() }
}

fn nature(resource: &catalog::Resource) -> Nature {
    let is =
        |name: &str, word: &str| resource.get(name).is_some_and(|value| value.to_string() == word);
    let nature = match resource.class {
        Class::Container | Class::Opaque => Nature::Container,
        Class::Modelled(kind) => kind.nature,
        Class::Ruby(_) => Nature::Plain,
    };
    match nature {
        Nature::Container => nature,
        _ if is("noop", "true") => Nature::DryRun,
        Nature::SelfRefreshing if is("ensure", "absent") => Nature::Refreshable,
        _ => nature,
    }
}
