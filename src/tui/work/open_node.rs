//! All about the node under the cursor: its data, who contests which key, its groups and its settings.

use std::collections::HashMap;
use std::sync::Arc;

use super::load::LoadedProject;
use super::viewpoint::Viewpoint;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::{Cx, NodeGroup, NodeId, Setting};
use crate::insight::explain::{Explanation, Outcome};
use crate::value::trace::Trace;
use crate::value::{Key, KeyPath, Kind, Map, Text};

pub struct OpenNode {
    pub loaded: Arc<LoadedProject>,
    pub name: Text,
    /// The role or step whose view `data` is, unless it is the inventory's.
    pub viewpoint: Option<Viewpoint>,
    pub data: Result<Arc<Map>>,
    /// The data before the last save or what-if.
    pub before: Option<Arc<Map>>,
    pub trace: Trace,
    pub groups: Vec<NodeGroup>,
    pub settings: Vec<Setting>,
    /// The project's gaps and this node's, without those that the project expects.
    pub gaps: Vec<Diagnostic>,
    /// The top-level keys that several places set.
    pub contests: HashMap<Text, Contest>,
    /// The key on which the cursor starts, since it shows best what the explorer is for.
    pub most_contested: Option<KeyPath>,
}

/// How many definitions of a key are overridden, and how many are merged.
#[derive(Clone, Copy)]
pub struct Contest {
    pub overridden: usize,
    pub merged: usize,
}

/// Resolves the node. `previous` is the opening before the last save, if there was one.
pub fn resolve(
    loaded: Arc<LoadedProject>,
    previous: Option<&LoadedProject>,
    node: NodeId,
) -> OpenNode {
    let fleet = loaded.fleet();
    let name = loaded.name(node).clone();
    let mut cx = Cx::default();
    let (data, trace) = cx.traced(|cx| fleet.resolve(node, cx));
    let before = previous
        .map(LoadedProject::fleet)
        .and_then(|old| old.resolve(old.nodes().id(&name)?, &mut Cx::default()).ok());
    let contests = data.as_ref().map(|data| contests(data, &trace)).unwrap_or_default();
    let interest = |key: &Text, contest: &Contest| {
        let value = data.as_ref().ok().and_then(|data| data.get(key.as_str()));
        let is_shown =
            value.is_some_and(|value| !matches!(value.kind, Kind::Unknown(_) | Kind::Encrypted(_)));
        (is_shown, contest.overridden, contest.merged, std::cmp::Reverse(key.clone()))
    };
    let most_contested = contests.iter().max_by_key(|(key, contest)| interest(key, contest));
    let most_contested = most_contested.map(|(key, _)| KeyPath::top(key.clone()));
    let groups = fleet.groups_of_node(node, &mut Cx::default());
    let own_gaps =
        cx.gaps.into_iter().filter(|gap| !loaded.opened.expects(gap) && !loaded.gaps.contains(gap));
    let gaps = loaded.gaps.iter().cloned().chain(own_gaps).collect();
    let settings = fleet.settings(Some(node));
    OpenNode {
        loaded,
        name,
        viewpoint: None,
        data,
        before,
        trace,
        groups,
        settings,
        gaps,
        contests,
        most_contested,
    }
}

/// Resolves the node as a role or a step sees it.
pub fn resolve_as_seen(
    viewpoint: Viewpoint,
    loaded: Arc<LoadedProject>,
    previous: Option<&Arc<LoadedProject>>,
    node: NodeId,
) -> OpenNode {
    let seen = viewpoint.open(&loaded).and_then(|seen| {
        let node = seen.fleet().nodes().require(loaded.name(node))?;
        Ok((seen, node))
    });
    let previous = previous.and_then(|previous| viewpoint.open(previous).ok());
    let open_node = match seen {
        Ok((seen, node)) => resolve(seen, previous.as_deref(), node),
        Err(fault) => OpenNode { data: Err(fault), ..resolve(loaded, None, node) },
    };
    OpenNode { viewpoint: Some(viewpoint), ..open_node }
}

fn contests(data: &Map, trace: &Trace) -> HashMap<Text, Contest> {
    // Explaining a key takes time, so only those that several layers have are explained.
    let mut setters: HashMap<&Key, usize> = HashMap::new();
    for key in trace.layers().filter_map(|layer| layer.data()).flat_map(|data| data.keys()) {
        *setters.entry(key).or_default() += 1;
    }
    let contest = |key: &Key| {
        let key = Text::from(key.text().as_ref());
        let sources = Explanation::of(data, trace, &KeyPath::top(key.clone())).sources;
        let count = |outcome| sources.iter().filter(|source| source.outcome == outcome).count();
        (sources.len() > 1).then(|| {
            (
                key,
                Contest { overridden: count(Outcome::Overridden), merged: count(Outcome::Merged) },
            )
        })
    };
    data.keys()
        .filter(|key| setters.get(key).is_some_and(|count| *count > 1))
        .filter_map(contest)
        .collect()
}
