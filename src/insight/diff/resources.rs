//! What an edit does to each node's resources, and what that would refresh.

use std::collections::{BTreeSet, HashMap};

use indexmap::IndexMap;

use super::{NodePair, Question, Sides, before_the_change, secrecy_of};
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::catalog::{Catalog, Catalogs, Nature, Parameter, Resource, ResourceId};
use crate::fleet::{Cx, Fleet, NodeId};
use crate::insight::each::for_each;
use crate::value::{Kind, Origin, Text, Value, credentials};

/// One thing that happens to one resource, on all these nodes.
pub struct ResourceChange {
    pub resource: Text,
    pub effect: Effect,
    pub at: Option<Origin>,
    /// Sorted.
    pub nodes: Vec<Text>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Effect {
    Added,
    Removed,
    Changed {
        parameter: Text,
        values: Sides<Option<Value>>,
        /// The `Value::secrecy` of each value. Equal effects are one row, and a secret must not
        /// share one with its equal in the clear.
        secrecy: Sides<Vec<bool>>,
        /// A value is made from data that has a credential in plain text.
        is_private: bool,
    },
    /// The file that the parameter points to is edited.
    FileEdited {
        parameter: Text,
    },
    /// The parameter is unknown, and what it is made from changes.
    MayChange {
        parameter: Text,
    },
    Refreshed,
    /// The resource is refreshed if one that may change does change.
    MayBeRefreshed,
}

/// One node's catalog on one side.
struct CompiledNode<'a> {
    fleet: &'a dyn Fleet,
    catalogs: &'a dyn Catalogs,
    node: NodeId,
    catalog: Catalog,
}

/// One thing that happens to one resource of one node.
#[derive(PartialEq, Eq, Hash)]
struct ResourceEvent {
    resource: Text,
    effect: Effect,
    at: Option<Origin>,
}

impl ResourceEvent {
    /// An event at the place where the resource is declared.
    fn on(resource: &Resource, effect: Effect) -> Self {
        Self { resource: resource.reference.clone(), effect, at: resource.at }
    }

    /// An event at the place where the parameter is set.
    fn on_parameter(resource: &Resource, parameter: &Parameter, effect: Effect) -> Self {
        Self { at: Some(parameter.value.origin), ..Self::on(resource, effect) }
    }
}

/// Compares each node's catalogs. Changes come before refreshes, and both are sorted by resource.
pub fn resource_changes(question: Question, cx: &mut Cx) -> Result<Vec<ResourceChange>> {
    let none = || Diagnostic::new("this project has no resources");
    let old = question.old.catalogs().ok_or_else(none)?;
    let new = question.new.catalogs().ok_or_else(none)?;
    // Code can steer any node to any file, so `Fleet::reach` spares none.
    let is_unchanged = question.changed.is_some_and(<[_]>::is_empty);
    let pairs = if is_unchanged { Vec::new() } else { question.pair_nodes(cx)?.kept };
    let compare = |pair: &NodePair, cx: &mut Cx| {
        let after = CompiledNode::compile(question.new, new, pair.new, cx);
        let before = CompiledNode::compile(question.old, old, pair.old, cx);
        let name = question.new.nodes().name(pair.new);
        match (before, after) {
            (Ok(before), Ok(after)) => return Ok(Some(events_between(&before, &after))),
            (Ok(_), Err(error)) => {
                return Err(Diagnostic {
                    message: format!("on {name}: {}", error.message),
                    ..error
                });
            }
            (Err(error), Ok(_)) => cx.gap(before_the_change(error)),
            (Err(_), Err(error)) => cx.gap(error),
        }
        Ok(None)
    };
    let mut nodes_by_event: IndexMap<ResourceEvent, Vec<Text>> = IndexMap::new();
    let mut compiled = 0;
    for_each(&pairs, cx, compare, |pair, events| {
        if let Some(events) = events {
            compiled += 1;
            let name = question.new.nodes().name(pair.new);
            for event in events {
                nodes_by_event.entry(event).or_default().push(name.clone());
            }
        }
        Ok::<_, Diagnostic>(())
    })?;
    // A project may expect the gaps that kept each node from compiling, but never this one.
    if compiled == 0 && !pairs.is_empty() {
        cx.gap(
            Diagnostic::new(
                "no node's catalog compiles on both sides, so no resource was compared",
            )
            .cannot_know(),
        );
    }
    let changes =
        nodes_by_event.into_iter().map(|(ResourceEvent { resource, effect, at }, nodes)| {
            ResourceChange { resource, effect, at, nodes }
        });
    let mut changes: Vec<_> = changes.collect();
    changes.sort_by_key(|change| (change.effect.is_refresh(), change.resource.clone()));
    Ok(changes)
}

impl Effect {
    pub fn word(&self) -> &'static str {
        match self {
            Self::Added => "added",
            Self::Removed => "removed",
            Self::Changed { .. } => "changed",
            Self::FileEdited { .. } => "file edited",
            Self::MayChange { .. } => "may change",
            Self::Refreshed => "refreshed",
            Self::MayBeRefreshed => "may be refreshed",
        }
    }

    pub fn parameter(&self) -> Option<&Text> {
        match self {
            Self::Changed { parameter, .. }
            | Self::FileEdited { parameter }
            | Self::MayChange { parameter } => Some(parameter),
            _ => None,
        }
    }

    pub fn is_refresh(&self) -> bool {
        matches!(self, Self::Refreshed | Self::MayBeRefreshed)
    }
}

impl<'a> CompiledNode<'a> {
    /// Compiles the node. A cycle is an error here, since nothing would be applied.
    fn compile(
        fleet: &'a dyn Fleet,
        catalogs: &'a dyn Catalogs,
        node: NodeId,
        cx: &mut Cx,
    ) -> Result<Self> {
        let catalog = catalogs.compile(node, cx)?;
        match catalog.cycles.first() {
            Some(cycle) => Err(catalog.fault(cycle)),
            None => Ok(Self { fleet, catalogs, node, catalog }),
        }
    }

    /// Whether the parameter, or a key that it is made from, may hold a credential.
    fn is_private(&self, parameter: &Parameter) -> bool {
        let hides = |key: &str, value: &Value| credentials::masked(key, value).has_secret();
        let data = |key: &str| self.fleet.lookup(self.node, key, &mut Cx::default()).ok()?.value;
        hides(&parameter.name, &parameter.value)
            || parameter.keys.iter().any(|key| data(key).is_none_or(|value| hides(key, &value)))
    }

    /// The resources with these ids, and those that are put together from them or from `removed`.
    fn with_assembled(&self, ids: &[ResourceId], removed: &[&Resource]) -> Vec<ResourceId> {
        let parts =
            ids.iter().map(|id| &self.catalog.resources[*id]).chain(removed.iter().copied());
        parts
            .flat_map(|part| self.catalogs.assembled_from(&self.catalog, part))
            .chain(ids.iter().copied())
            .collect()
    }
}

fn events_between(before: &CompiledNode, after: &CompiledNode) -> Vec<ResourceEvent> {
    let catalog = &after.catalog;
    let mut unmatched: HashMap<&Text, &Resource> =
        before.catalog.resources.iter().map(|resource| (&resource.reference, resource)).collect();
    // For each resource of the new catalog, containers included: how it differs from the old.
    let mut own_events: Vec<Vec<ResourceEvent>> = Vec::new();
    for new in &catalog.resources {
        own_events.push(match unmatched.remove(&new.reference) {
            Some(old) => parameter_events(Sides { old: before, new: after }, Sides { old, new }),
            None => vec![ResourceEvent::on(new, Effect::Added)],
        });
    }
    let is_changed: Vec<bool> = own_events.iter().map(|events| !events.is_empty()).collect();

    let mut events = Vec::new();
    let mut changed = Vec::new();
    let mut perhaps_changed = Vec::new();
    for &id in &catalog.order {
        if is_changed[id] {
            changed.push(id);
            events.append(&mut own_events[id]);
        } else if catalog.enclosing(id).iter().any(|container| is_changed[*container]) {
            // What is unknown here may be made from what changes in a container.
            let doubts = events_of_unknown_parameters(&catalog.resources[id]);
            if !doubts.is_empty() {
                perhaps_changed.push(id);
                events.extend(doubts);
            }
        }
    }
    let removed: Vec<&Resource> =
        unmatched.into_values().filter(|resource| resource.nature != Nature::Container).collect();
    events.extend(removed.iter().map(|resource| ResourceEvent::on(resource, Effect::Removed)));

    let refreshes = after.catalogs.refreshes(catalog);
    let refreshed = refreshes(&after.with_assembled(&changed, &removed));
    for &id in &refreshed {
        events.push(ResourceEvent::on(&catalog.resources[id], Effect::Refreshed));
    }
    for id in refreshes(&after.with_assembled(&perhaps_changed, &[])) {
        if !refreshed.contains(&id) {
            events.push(ResourceEvent::on(&catalog.resources[id], Effect::MayBeRefreshed));
        }
    }
    events
}

fn events_of_unknown_parameters(resource: &Resource) -> Vec<ResourceEvent> {
    let is_unknown = |value: &Value| matches!(value.kind, Kind::Unknown(_));
    let unknown = resource.parameters.iter().filter(|parameter| parameter.value.any(&is_unknown));
    let events = unknown.map(|parameter| {
        let effect = Effect::MayChange { parameter: parameter.name.clone() };
        ResourceEvent::on_parameter(resource, parameter, effect)
    });
    events.collect()
}

/// How the parameters of a resource that both sides have differ, sorted by name.
fn parameter_events(
    nodes: Sides<&CompiledNode>,
    resources: Sides<&Resource>,
) -> Vec<ResourceEvent> {
    let all = resources.old.parameters.iter().chain(&resources.new.parameters);
    let names: BTreeSet<&Text> = all.map(|parameter| &parameter.name).collect();
    let mut events = Vec::new();
    for name in names {
        let parameters =
            resources.map(|resource| resource.parameters.iter().find(|it| it.name == *name));
        if let Some(effect) = parameter_effect(name, nodes, parameters)
            && let Some(parameter) = parameters.new.or(parameters.old)
        {
            events.push(ResourceEvent::on_parameter(resources.new, parameter, effect));
        }
    }
    events
}

fn parameter_effect(
    name: &Text,
    nodes: Sides<&CompiledNode>,
    parameters: Sides<Option<&Parameter>>,
) -> Option<Effect> {
    // Were a secret called equal to text in the clear, that would give it away.
    if let Sides { old: Some(old), new: Some(new) } = parameters
        && has_secrets_in_same_places(&old.value, &new.value)
        && old.value == new.value
    {
        let is_edited = nodes.old.catalogs.fingerprint(old) != nodes.new.catalogs.fingerprint(new);
        return is_edited.then(|| Effect::FileEdited { parameter: name.clone() });
    }
    let values = parameters.map(|parameter| Some(parameter?.value.clone()));
    let is_private = parameters.old.is_some_and(|old| nodes.old.is_private(old))
        || parameters.new.is_some_and(|new| nodes.new.is_private(new));
    let secrecy = secrecy_of(&values);
    Some(Effect::Changed { parameter: name.clone(), values, secrecy, is_private })
}

fn has_secrets_in_same_places(old: &Value, new: &Value) -> bool {
    match (&old.kind, &new.kind) {
        (Kind::Secret(_), Kind::Secret(_)) => true,
        (Kind::Secret(_), _) | (_, Kind::Secret(_)) => false,
        (Kind::Map(old), Kind::Map(new)) => old
            .iter()
            .all(|(key, old)| new.get(key).is_none_or(|new| has_secrets_in_same_places(old, new))),
        _ => old
            .children()
            .zip(new.children())
            .all(|(old, new)| has_secrets_in_same_places(old, new)),
    }
}
