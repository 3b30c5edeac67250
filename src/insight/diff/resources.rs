//! What an edit does to each node's resources, and what that would refresh.

use std::collections::{BTreeSet, HashMap};

use indexmap::IndexMap;

use super::{NodePair, Question, before_the_change};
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
    /// `values` are before and after. `is_private` if data with a secret in the clear went into
    /// one.
    Changed {
        parameter: Text,
        values: [Option<Value>; 2],
        /// `Value::secrecy` of each.
        secrecy: [Vec<bool>; 2],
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
    /// It is refreshed if what may change does.
    MayBeRefreshed,
}

/// One node on one side.
struct Side<'a> {
    fleet: &'a dyn Fleet,
    catalogs: &'a dyn Catalogs,
    node: NodeId,
    catalog: Catalog,
}

type Found = Vec<(Text, Effect, Option<Origin>)>;

/// Changes come before refreshes, and each are sorted by resource.
pub fn resource_changes(question: Question, cx: &mut Cx) -> Result<Vec<ResourceChange>> {
    let none = || Diagnostic::new("this project has no resources");
    let (old, new) = question.old.catalogs().zip(question.new.catalogs()).ok_or_else(none)?;
    // Code can steer any node to any file, so `Fleet::reach` spares none.
    let is_unchanged = question.changed.is_some_and(<[_]>::is_empty);
    let pairs = if is_unchanged { Vec::new() } else { question.pair_nodes(cx)?.kept };
    let compare = |pair: &NodePair, cx: &mut Cx| {
        let after = Side::compile(question.new, new, pair.new, cx);
        let before = Side::compile(question.old, old, pair.old, cx);
        let name = question.new.nodes().name(pair.new);
        match (before, after) {
            (Ok(before), Ok(after)) => return Ok(Some(between(&before, &after))),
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
    let mut rows: IndexMap<_, Vec<Text>> = IndexMap::new();
    let mut compiled = 0;
    for_each(&pairs, cx, compare, |pair, found| {
        compiled += usize::from(found.is_some());
        for row in found.into_iter().flatten() {
            rows.entry(row).or_default().push(question.new.nodes().name(pair.new).clone());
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
    let changes = rows.into_iter().map(|((resource, effect, at), nodes)| ResourceChange {
        resource,
        effect,
        at,
        nodes,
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

impl<'a> Side<'a> {
    /// A cycle is an error here, since nothing would be applied.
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

    fn is_private(&self, parameter: &Parameter) -> bool {
        let hides = |key: &str, value: &Value| credentials::masked(key, value).has_secret();
        let data = |key: &str| self.fleet.lookup(self.node, key, &mut Cx::default()).ok()?.value;
        hides(&parameter.name, &parameter.value)
            || parameter.keys.iter().any(|key| data(key).is_none_or(|value| hides(key, &value)))
    }

    /// The resources, and those that are put together from them.
    fn with_assembled(&self, ids: &[ResourceId], parts: &[&Resource]) -> Vec<ResourceId> {
        let parts = ids.iter().map(|id| &self.catalog.resources[*id]).chain(parts.iter().copied());
        parts
            .flat_map(|part| self.catalogs.assembled_from(&self.catalog, part))
            .chain(ids.iter().copied())
            .collect()
    }
}

fn between(before: &Side, after: &Side) -> Found {
    let (resources, mut found) = (&after.catalog.resources, Found::new());
    let mut earlier: HashMap<&Text, &Resource> =
        before.catalog.resources.iter().map(|it| (&it.reference, it)).collect();
    let twins: Vec<Option<&Resource>> =
        resources.iter().map(|it| earlier.remove(&it.reference)).collect();
    let effects_on = |(own, twin): (&Resource, &Option<&Resource>)| match twin {
        Some(twin) => parameter_changes([(before, twin), (after, own)]),
        None => vec![(Effect::Added, own.at)],
    };
    let effects: Vec<_> = resources.iter().zip(&twins).map(effects_on).collect();

    let (mut changed, mut doubtful) = (Vec::new(), Vec::new());
    for &id in &after.catalog.order {
        let mut own = effects[id].clone();
        if own.is_empty()
            && after.catalog.enclosing(id).iter().any(|container| !effects[*container].is_empty())
        {
            let is_unknown = |value: &Value| matches!(value.kind, Kind::Unknown(_));
            let unknown = resources[id].parameters.iter().filter(|it| it.value.any(&is_unknown));
            own.extend(unknown.map(|it| {
                (Effect::MayChange { parameter: it.name.clone() }, Some(it.value.origin))
            }));
            doubtful.extend((!own.is_empty()).then_some(id));
        } else if !own.is_empty() {
            changed.push(id);
        }
        found.extend(
            own.into_iter().map(|(effect, at)| (resources[id].reference.clone(), effect, at)),
        );
    }
    let removed: Vec<_> =
        earlier.into_values().filter(|it| it.nature != Nature::Container).collect();
    found.extend(removed.iter().map(|it| (it.reference.clone(), Effect::Removed, it.at)));

    let refreshes = after.catalogs.refreshes(&after.catalog);
    let refreshed = refreshes(&after.with_assembled(&changed, &removed));
    let perhaps = refreshes(&after.with_assembled(&doubtful, &[]));
    let perhaps =
        perhaps.iter().filter(|id| !refreshed.contains(id)).map(|id| (id, Effect::MayBeRefreshed));
    let all = refreshed.iter().map(|id| (id, Effect::Refreshed)).chain(perhaps);
    found.extend(
        all.map(|(id, effect)| (resources[*id].reference.clone(), effect, resources[*id].at)),
    );
    found
}

fn parameter_changes(sides: [(&Side, &Resource); 2]) -> Vec<(Effect, Option<Origin>)> {
    let names: BTreeSet<&Text> =
        sides.iter().flat_map(|(_, it)| &it.parameters).map(|it| &it.name).collect();
    let change = |name: &Text| {
        let [old, new] =
            sides.map(|(side, it)| Some((side, it.parameters.iter().find(|it| it.name == *name)?)));
        let (parameter, at) = (name.clone(), new.or(old).map(|(_, it)| it.value.origin));
        let values = [old, new].map(|side| side.map(|(_, it)| it.value.clone()));
        // Were a secret called equal to text in the clear, that would give it away.
        let are_masked_alike =
            matches!(&values, [Some(old), Some(new)] if has_secrets_in_same_places(old, new));
        if !are_masked_alike || values[0] != values[1] {
            // Equal values are one row, and a secret must not share one with its equal in the
            // clear.
            let secrecy =
                values.each_ref().map(|side| side.as_ref().map(Value::secrecy).unwrap_or_default());
            let is_private = [old, new].into_iter().flatten().any(|(side, it)| side.is_private(it));
            return Some((Effect::Changed { parameter, values, secrecy, is_private }, at));
        }
        let [old, new] =
            [old, new].map(|side| side.map(|(side, it)| side.catalogs.fingerprint(it)));
        (old != new).then_some((Effect::FileEdited { parameter }, at))
    };
    names.into_iter().filter_map(change).collect()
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
