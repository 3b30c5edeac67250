//! Which nodes read which files: the graph of levels and files, one node's groups, and the places
//! where a key could be set for it.

use std::path::{Path, PathBuf};

use indexmap::{IndexMap, IndexSet};

use super::config::{Level, Location};
use super::key::DottedKey;
use super::layer::{PathState, RenderedLayer, RenderedLevel, SearchedPath};
use super::node_pattern::spelled;
use super::nodes::{Node, Variable};
use super::template::Template;
use super::{Engine, HieraFleet};
use crate::diagnostic::Result;
use crate::fleet::{Cx, Fleet, Graph, Group, NodeGroup, NodeId, Place};
use crate::parallel::{self, ParallelIterator};
use crate::ruby;
use crate::value::{OrderedMap, OrderedSet, Text};

/// How many nodes have their rendered layers in memory at once.
const NODES_PER_BATCH: usize = 4096;

/// Builds a graph whose groups are the levels, each with its data files as its children.
#[derive(Default)]
struct GraphBuilder {
    /// The indices in `files` of each level's files.
    levels: IndexMap<Text, Vec<usize>>,
    files: OrderedMap<PathBuf, Group>,
}

impl HieraFleet {
    /// The node's global and environment layers. No data file is read.
    pub(super) fn rendered_layers(&self, node: &Node) -> Result<Vec<RenderedLayer<'_>>> {
        let hierarchy = &self.hierarchy;
        let mut value_of = |key: &DottedKey, _: &str| self.variable(node, key, hierarchy.engine);
        let configs = hierarchy.configs();
        configs.map(|config| hierarchy.render_layer(&config.levels, &mut value_of)).collect()
    }

    pub(super) fn levels_and_files(&self, cx: &mut Cx) -> Graph {
        let mut graph = GraphBuilder::default();
        for level in self.hierarchy.levels() {
            if level.locations.is_empty() {
                graph.add_level(&level.name);
            }
            for location in &level.locations {
                graph.add_level(&location.name);
                for found in self.hierarchy.matches(level, location) {
                    let is_coincidence = self.hierarchy.is_coincidence(location, &found.path);
                    let pattern = pattern_for(if is_coincidence { &[] } else { &found.values[..] });
                    graph.add_file(&location.name, &found.path, Some(pattern));
                }
            }
        }
        self.with_nodes(graph, &Vec::from_iter(self.nodes().ids()), cx)
    }

    /// The part of the graph that these nodes are in.
    pub(super) fn files_read_by(&self, ids: &[NodeId], cx: &mut Cx) -> Graph {
        self.with_nodes(GraphBuilder::default(), ids, cx)
    }

    fn with_nodes(&self, mut graph: GraphBuilder, ids: &[NodeId], cx: &mut Cx) -> Graph {
        for batch in ids.chunks(NODES_PER_BATCH) {
            let rendered: Vec<_> =
                parallel::over(batch).map(|id| self.rendered_layers(&self.node(*id)?)).collect();
            for (id, layers) in batch.iter().zip(rendered) {
                match layers {
                    Ok(layers) => graph.add_node(*id, &layers, cx),
                    Err(error) => cx.gap(error),
                }
            }
        }
        graph.finish()
    }

    /// One group for each path that the node searches, strongest first.
    pub(super) fn node_groups_of(&self, id: NodeId) -> Result<Vec<NodeGroup>> {
        let node = self.node(id)?;
        let layers = self.rendered_layers(&node)?;
        let paths: Vec<_> = layers.iter().flat_map(RenderedLayer::paths).collect();
        let mut groups = Vec::new();
        for (index, ((level, searched), name)) in
            paths.iter().zip(node_group_names(&paths)).enumerate()
        {
            let path = searched.target.path.to_string_lossy();
            let other_name =
                if name == *level.name(searched) { &path } else { level.name(searched).as_str() };
            let next_weaker = index + 1;
            groups.push(NodeGroup {
                label: None,
                name,
                detail: Some(searched.target.obstacle().unwrap_or_else(|| other_name.to_owned())),
                parents: if next_weaker < paths.len() { vec![next_weaker] } else { Vec::new() },
                applies: matches!(searched.target.state, PathState::File(_)),
                pattern: level.location(searched).and_then(|location| {
                    self.pattern_for_same_path(&node, &level.config, location)
                }),
            });
        }
        Ok(groups)
    }

    /// A pattern for the nodes for which this location gives the same path as for `node`.
    fn pattern_for_same_path(
        &self,
        node: &Node,
        level: &Level,
        location: &Location,
    ) -> Option<String> {
        let mut values = IndexSet::new();
        for name in level.datadir.variables().chain(location.path.variables()) {
            let key = DottedKey::parse(name, Engine::Puppet).ok()?;
            let Ok(Variable::Set(value)) = self.variable(node, &key, Engine::Puppet) else {
                return None;
            };
            if level.is_item(name) {
                return None;
            }
            values.insert((name.to_owned(), ruby::to_s(&value)));
        }
        Some(pattern_for(&values))
    }

    /// The files of the environment layer, present or not, that the node searches.
    pub(super) fn places_of(&self, id: NodeId) -> Result<Vec<Place>> {
        let node = self.node(id)?;
        let layers = self.rendered_layers(&node)?;
        let Some(environment) = layers.last().filter(|_| self.hierarchy.environment.is_some())
        else {
            return Ok(Vec::new());
        };
        let mut places = IndexSet::new();
        for (level, searched) in environment.paths() {
            // No real node would read the file of a made-up one.
            let is_per_node = level.location(searched).is_some_and(|it| it.is_per_node);
            if is_per_node && self.known_nodes.is_made_up(id) {
                continue;
            }
            if searched.target.could_be_written()
                && self.fills_all_variables(&node, level, searched)
            {
                let exists = matches!(searched.target.state, PathState::File(_));
                places.insert(Place { file: searched.target.source(), exists });
            }
        }
        Ok(places.into_iter().collect())
    }

    /// Whether the node has a value for each variable of the path. Without one, Hiera reads a file
    /// such as `roles/.yaml`, but only by accident.
    fn fills_all_variables(
        &self,
        node: &Node,
        level: &RenderedLevel,
        searched: &SearchedPath,
    ) -> bool {
        let path = level.location(searched).map(|location| &location.path);
        let templates = path.into_iter().chain([&level.config.datadir]);
        let mut variables = templates
            .flat_map(Template::keyed_variables)
            .filter(|(_, name)| !level.config.is_item(name));
        variables.all(|(key, _)| match self.variable(node, key, self.hierarchy.engine) {
            Ok(Variable::Set(value)) => value.as_str() != Some(""),
            _ => false,
        })
    }
}

impl GraphBuilder {
    fn add_level(&mut self, name: &Text) {
        self.levels.entry(name.clone()).or_default();
    }

    /// `pattern` selects the nodes that would read the file.
    fn add_file(&mut self, level: &Text, path: &Path, pattern: Option<String>) {
        let files_of_level = self.levels.entry(level.clone()).or_default();
        if path.as_os_str().is_empty() {
            return;
        }
        let entry = self.files.entry(path.to_owned());
        files_of_level.push(entry.index());
        let name = path.to_string_lossy();
        entry.or_insert_with(|| Group { name: name.as_ref().into(), pattern, ..Group::default() });
    }

    /// Makes the node a member of each file that it reads.
    fn add_node(&mut self, id: NodeId, layers: &[RenderedLayer], cx: &mut Cx) {
        for (level, searched) in layers.iter().flat_map(RenderedLayer::paths) {
            let path = &searched.target.path;
            match &searched.target.state {
                PathState::File(_) => {
                    // An empty variable, or one with a slash, leads where no match does.
                    if !self.files.contains_key(path) {
                        self.add_file(level.name(searched), path, None);
                    }
                    let readers = &mut self.files[path].nodes;
                    if readers.last() != Some(&id) {
                        readers.push(id);
                    }
                }
                PathState::Unavailable { gap, .. } => cx.gap(gap.clone()),
                PathState::NeedsVariables(_) | PathState::Missing { .. } => {}
            }
        }
    }

    /// In the graph, the files follow the levels.
    fn finish(self) -> Graph {
        let first_file = self.levels.len();
        let levels = self.levels.into_iter().map(|(name, files)| {
            let children: OrderedSet<_> = files.into_iter().map(|file| first_file + file).collect();
            Group { name, children: children.into_iter().collect(), ..Group::default() }
        });
        Graph { groups: levels.chain(self.files.into_values()).collect() }
    }
}

/// A distinct name for each of a node's searched paths. That is the level's name if no other path
/// has it, and else the path, with a number if it repeats.
pub fn node_group_names(paths: &[(&RenderedLevel, &SearchedPath)]) -> Vec<Text> {
    let mut paths_by_level: IndexMap<&Text, usize> = IndexMap::new();
    for (level, searched) in paths {
        *paths_by_level.entry(level.name(searched)).or_default() += 1;
    }
    let mut uses: IndexMap<Text, usize> = IndexMap::new();
    let mut names = Vec::new();
    for (level, searched) in paths {
        let level_name = level.name(searched);
        let name = match paths_by_level[level_name] {
            1 => level_name.clone(),
            _ => searched.target.path.to_string_lossy().as_ref().into(),
        };
        let count = uses.entry(name.clone()).or_default();
        *count += 1;
        names.push(if *count == 1 { name } else { format!("{name} ({count})").into() });
    }
    names
}

/// The pattern for the nodes on which each of these variables has its value.
fn pattern_for<'a>(values: impl IntoIterator<Item = &'a (String, String)>) -> String {
    let tests: Vec<_> =
        values.into_iter().map(|(name, value)| format!("{name}={}", spelled(value))).collect();
    if tests.is_empty() { "all".to_owned() } else { tests.join(" and ") }
}
