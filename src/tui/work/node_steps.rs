//! What the open node's roles and steps make of its data. This follows `open_node` as a job of its
//! own, so that the first screen does not wait for the project's code.

use std::collections::HashMap;

use super::load::LoadedProject;
use super::viewpoint::Viewpoint;
use crate::fleet::steps::{Outcome, Scope, Step, Steps};
use crate::fleet::{Cx, NodeId};
use crate::insight::readings::{self, OtherView};
use crate::value::{Origin, Text};

/// So many nodes are tried for one that has something to show.
const MOST_NODES_TRIED: usize = 30;

#[derive(Default)]
pub struct NodeSteps {
    /// A number that no other answer has.
    pub number: u64,
    pub name: Text,
    /// Whether the project has any code to follow.
    pub has_code: bool,
    /// The roles or formulas that run on the node.
    pub scopes: Vec<Scope>,
    /// The same before the last save, if there was one.
    pub scopes_before: Option<Vec<Scope>>,
    /// For each key of the node's data that some step sees differently, what those steps see.
    pub differences: HashMap<Text, Vec<OtherView>>,
    /// The steps whose view of the data can be shown, each with its place.
    pub step_viewpoints: Vec<(Viewpoint, Origin)>,
    /// A node to start on in this one's stead, if this is the fleet's first and has nothing to show.
    pub better_start: Option<Text>,
}

/// Follows the node into the code. A fault there leaves the answer empty, and the view of the steps
/// tells of it.
pub fn follow(loaded: &LoadedProject, previous: Option<&LoadedProject>, name: Text) -> NodeSteps {
    let fleet = loaded.fleet();
    let (Some(steps), Some(node)) = (loaded.steps(), fleet.nodes().id(&name)) else {
        let better_start = better_start(loaded, &name);
        return NodeSteps { name, better_start, ..NodeSteps::default() };
    };
    let cx = &mut Cx::default();
    let data = fleet.resolve(node, cx).unwrap_or_default();
    let mut differences: HashMap<Text, Vec<OtherView>> = HashMap::new();
    for view in readings::of_data(fleet, node, &data, cx).unwrap_or_default() {
        differences.entry(view.path.root().into()).or_default().push(view);
    }
    let mut step_viewpoints = Vec::new();
    for step in steps.steps(node, cx).unwrap_or_default() {
        if let Some(viewpoint) = viewpoint_of_step(steps, &step) {
            step_viewpoints.push((viewpoint, step.at));
        }
    }
    NodeSteps {
        scopes: scopes_of(loaded, &name).unwrap_or_default(),
        scopes_before: previous.and_then(|previous| scopes_of(previous, &name)),
        better_start: better_start(loaded, &name),
        name,
        has_code: true,
        differences,
        step_viewpoints,
        number: 0,
    }
}

fn better_start(loaded: &LoadedProject, name: &Text) -> Option<Text> {
    if loaded.name(*loaded.all.first()?) != name || !loaded.may_resolve_all() {
        return None;
    }
    // A node that fails has its fault to show.
    let is_blank = |node: &&NodeId| {
        loaded.fleet().data(**node, &mut Cx::default()).is_ok_and(|data| data.is_empty())
            && scopes_of(loaded, loaded.name(**node))
                .iter()
                .flatten()
                .all(|it| it.values.is_empty())
    };
    let first = loaded.all.iter().take(MOST_NODES_TRIED).find(|node| !is_blank(node))?;
    Some(loaded.name(*first).clone()).filter(|first| first != name)
}

fn scopes_of(loaded: &LoadedProject, name: &str) -> Option<Vec<Scope>> {
    let node = loaded.fleet().nodes().id(name)?;
    loaded.steps()?.scopes(node, &mut Cx::default()).ok()
}

pub fn viewpoint_of_scope(scope: &Scope) -> Viewpoint {
    Viewpoint { label: scope.name.to_string(), options: scope.options.clone() }
}

/// The step's view of the data, if the step can run and the system can show that view.
pub fn viewpoint_of_step(steps: &dyn Steps, step: &Step) -> Option<Viewpoint> {
    let options = steps.options_for_view(step.at);
    if options.is_empty() || matches!(step.outcome, Outcome::Skipped(_)) {
        return None;
    }
    Some(Viewpoint { label: format!("\"{}\"", step.name.as_ref().unwrap_or(&step.kind)), options })
}
