//! Where a step on a node sees another value than the node's data has.

use crate::diagnostic::Result;
use crate::fleet::steps::StepName;
use crate::fleet::{Cx, Fleet, NodeId};
use crate::value::{KeyPath, Map, Text, Value};

/// A key as the steps of one scope see it, which is not as the node's data has it.
#[derive(Clone, Debug)]
pub struct OtherView {
    pub path: KeyPath,
    /// Its origin is the line that wins. It is `None` where the key is undefined for the step.
    pub value: Option<Value>,
    /// The playbook and role, or the formula.
    pub scope: Text,
    /// The first step that sees the value.
    pub step: StepName,
}

/// The steps that see something else at `path` than `own`, which is the node's own value there.
pub fn of_key(
    fleet: &dyn Fleet,
    node: NodeId,
    path: &KeyPath,
    own: Option<&Value>,
    cx: &mut Cx,
) -> Result<Vec<OtherView>> {
    let Some(steps) = fleet.steps().filter(|steps| steps.has_code()) else { return Ok(Vec::new()) };
    let mut views: Vec<OtherView> = Vec::new();
    for reading in steps.readings_of(node, path.root(), cx)? {
        let value = path.find(&Map::from_iter(reading.value.map(|it| (reading.key.into(), it))));
        let is_listed = views.iter().any(|it| it.scope == reading.scope && it.value == value);
        if value.as_ref() != own && !is_listed {
            let path = path.clone();
            views.push(OtherView { path, value, scope: reading.scope, step: reading.step });
        }
    }
    Ok(views)
}

/// The steps that see another value for a top-level key of `data`, which is the node's own.
pub fn of_data(fleet: &dyn Fleet, node: NodeId, data: &Map, cx: &mut Cx) -> Result<Vec<OtherView>> {
    let Some(steps) = fleet.steps().filter(|steps| steps.has_code()) else { return Ok(Vec::new()) };
    let mut views = Vec::new();
    for reading in steps.readings(node, cx)? {
        if data.get(reading.key.as_str()).is_some_and(|own| reading.value.as_ref() != Some(own)) {
            let path = KeyPath::top(reading.key.as_str());
            views.push(OtherView {
                path,
                value: reading.value,
                scope: reading.scope,
                step: reading.step,
            });
        }
    }
    Ok(views)
}
