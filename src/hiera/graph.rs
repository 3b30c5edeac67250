//! Which nodes read which files: the graph, a node's groups and places, and the reach of an edit.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use super::HieraFleet;
use super::Rules;
use super::chain::{Chain, Spot, State, Stop, Tier};
use super::config::{Form, Level, Location};
use super::key::DottedKey;
use super::nodes::{Node, Variable};
use super::pattern::spelled;
use super::template::{OPEN, Template};
use crate::diagnostic::Result;
use crate::fleet::{Cx, Fleet, Graph, Group, NodeGroup, NodeId, Place, Reach};
use crate::parallel::{self, ParallelIterator};
use crate::ruby;
use crate::value::{OrderedMap, OrderedSet, Text};

impl HieraFleet {
    /// The global and the environment layer, without reading a data file.
    fn chains(&self, node: &Node) -> Result<Vec<Chain<'_>>> {
        let hierarchy = &self.hierarchy;
        let chain = |levels| {
            hierarchy.chain(levels, &mut |key, _| self.variable(node, key, hierarchy.rules))
        };
        hierarchy.configs().map(|config| chain(&config.levels)).collect()
    }

    pub(super) fn levels_and_files(&self, cx: &mut Cx) -> Graph {
        let mut levels: IndexMap<Text, Vec<usize>> = IndexMap::new();
        let mut files: OrderedMap<PathBuf, Group> = OrderedMap::default();
        let mut add =
            |files: &mut OrderedMap<PathBuf, Group>, level: &Text, path: &Path, pattern| {
                let entry = files.entry(path.to_owned());
                levels
                    .entry(level.clone())
                    .or_default()
                    .extend((!path.as_os_str().is_empty()).then(|| entry.index()));
                if !path.as_os_str().is_empty() {
                    entry.or_insert_with(|| Group {
                        name: path.to_string_lossy().as_ref().into(),
                        pattern,
                        ..Group::default()
                    });
                }
            };
        for level in self.hierarchy.levels() {
            if level.locations.is_empty() {
                add(&mut files, &level.name, Path::new(""), None);
            }
            for location in &level.locations {
                add(&mut files, &location.name, Path::new(""), None);
                for found in self.hierarchy.matches(level, location) {
                    let is_telling = !self.hierarchy.is_coincidence(location, &found.path);
                    let pattern = tests(found.values.iter().filter(|_| is_telling).cloned());
                    add(&mut files, &location.name, &found.path, Some(pattern));
                }
            }
        }
        let ids: Vec<NodeId> = self.nodes().ids().collect();
        for batch in ids.chunks(4096) {
            let chains: Vec<_> =
                parallel::over(batch).map(|id| self.chains(&self.node(*id)?)).collect();
            for (id, chains) in batch.iter().zip(chains) {
                let chains = chains.map_err(|error| cx.gap(error)).unwrap_or_default();
                for (tier, stop) in chains.iter().flat_map(Chain::stops) {
                    match &stop.spot.state {
                        State::File(_) => {
                            // An empty variable, or one with a slash, leads where no match does.
                            if !files.contains_key(&stop.spot.path) {
                                add(&mut files, tier.name(stop), &stop.spot.path, None);
                            }
                            let readers = &mut files[&stop.spot.path].nodes;
                            readers.extend((readers.last() != Some(id)).then_some(*id));
                        }
                        State::Unavailable(_, gap) => cx.gap(gap.clone()),
                        State::Open(_) | State::Missing(_) => {}
                    }
                }
            }
        }
        let first_file = levels.len();
        let levels = levels.into_iter().map(|(name, children)| {
            let children: OrderedSet<_> =
                children.into_iter().map(|file| first_file + file).collect();
            Group { name, children: children.into_iter().collect(), ..Group::default() }
        });
        Graph { groups: levels.chain(files.into_values()).collect() }
    }

    pub(super) fn node_groups_of(&self, id: NodeId) -> Result<Vec<NodeGroup>> {
        let node = self.node(id)?;
        let chains = self.chains(&node)?;
        let names = node_group_names(&chains);
        let count = names.len();
        let node_groups = chains.iter().flat_map(Chain::stops).zip(names).enumerate().map(
            |(index, ((tier, stop), name))| {
                let path = stop.spot.path.to_string_lossy();
                let other_name =
                    if name == *tier.name(stop) { &path } else { tier.name(stop).as_str() };
                let detail = stop.spot.obstacle().unwrap_or_else(|| other_name.to_owned());
                NodeGroup {
                    label: None,
                    name,
                    detail: Some(detail),
                    parents: (index + 1..count).take(1).collect(),
                    applies: matches!(stop.spot.state, State::File(_)),
                    pattern: tier
                        .location(stop)
                        .and_then(|location| fellows(self, &node, &tier.level, location)),
                }
            },
        );
        Ok(node_groups.collect())
    }

    pub(super) fn places_of(&self, id: NodeId) -> Result<Vec<Place>> {
        let node = self.node(id)?;
        let chains = self.chains(&node)?;
        let own = chains.last().filter(|_| self.hierarchy.environment.is_some());
        // `roles/.yaml` is read, but only by accident.
        let is_meant = |(tier, stop): &(&Tier, &Stop)| {
            let templates = tier
                .location(stop)
                .map(|location| &location.path)
                .into_iter()
                .chain([&tier.level.datadir]);
            let mut variables = templates
                .flat_map(Template::keyed_variables)
                .filter(|it| !tier.level.is_item(it.1));
            variables.all(|(key, _)| match self.variable(&node, key, self.hierarchy.rules) {
                Ok(Variable::Set(value)) => value.as_str() != Some(""),
                _ => false,
            })
        };
        let stops =
            own.into_iter().flat_map(Chain::stops).filter(|(_, stop)| stop.spot.could_be_written());
        let stops = stops.filter(is_meant);
        let places = stops.map(|(_, stop)| Place {
            file: stop.spot.source(),
            exists: matches!(stop.spot.state, State::File(_)),
        });
        Ok(places.collect::<indexmap::IndexSet<_>>().into_iter().collect())
    }

    pub(super) fn reach_of(&self, changed: &[PathBuf]) -> Reach {
        let hierarchy = &self.hierarchy;
        let owners: HashSet<NodeId> =
            changed.iter().filter_map(|path| self.roster.owner(path)).collect();
        let data: HashSet<&Path> = changed
            .iter()
            .map(PathBuf::as_path)
            .filter(|path| self.roster.owner(path).is_none())
            .collect();
        // Without facts, the names of data files say which nodes there are and what is known of them.
        if !self.roster.is_closed
            || self.roster.made_up_for.is_some()
            || !data.iter().all(|path| self.is_data(path))
        {
            return if changed.is_empty() { Reach::Nodes(Vec::new()) } else { Reach::All };
        }
        let touches = |spot: &Spot| match spot.state {
            State::Open(_) => true,
            _ => spot.path.ancestors().any(|above| data.contains(above)) || self.is_linked(spot),
        };
        let is_reached = |id: &NodeId| {
            let reads_changed_data = || {
                self.node(*id).and_then(|node| self.chains(&node)).map_or(true, |chains| {
                    chains.iter().flat_map(Chain::stops).any(|(_, stop)| touches(&stop.spot))
                })
            };
            owners.contains(id)
                || self.roster.has_linked_facts(*id)
                || (!data.is_empty() && reads_changed_data())
        };
        // A file that a glob matched, and that is gone, is in no chain any more.
        let has_globs = hierarchy.levels().any(|level| matches!(level.form, Form::Globs));
        if has_globs && data.iter().any(|path| !hierarchy.files.is_file(path)) {
            return Reach::All;
        }
        let sample = self.nodes().ids().step_by(self.nodes().len().div_ceil(Reach::SAMPLE).max(1));
        if Reach::is_too_wide(sample.filter(is_reached).count()) {
            return Reach::All;
        }
        Reach::Nodes(
            parallel::over(Vec::from_iter(self.nodes().ids())).filter(is_reached).collect(),
        )
    }

    /// Whether a file at this path could only be read as a level's data.
    pub(super) fn is_data(&self, path: &Path) -> bool {
        let hierarchy = &self.hierarchy;
        let mut directories = hierarchy.levels().filter_map(|level| self.data_directory(level));
        let is_key_or_code = path
            .extension()
            .is_some_and(|it| ["pem", "key", "pp", "toml"].iter().any(|end| it == *end))
            || path.ends_with("puppet.conf");
        directories.any(|directory| path.starts_with(&directory) && path != directory)
            && !is_key_or_code
            && !self.roster.holds_facts(path)
            && !hierarchy.module_path.iter().any(|modules| path.starts_with(modules))
            && hierarchy.configs().all(|config| path != Path::new(config.source.name().as_str()))
            && !path.ends_with(super::server::ENVIRONMENT_FILE)
    }

    /// The part of a level's directory that no variable changes.
    pub(super) fn data_directory(&self, level: &Level) -> Option<PathBuf> {
        let path = self.hierarchy.open_directory(level).found()?;
        let fixed: PathBuf = Path::new(&path)
            .iter()
            .take_while(|name| !name.to_string_lossy().contains(OPEN))
            .collect();
        Some(self.hierarchy.files.relative(fixed))
    }

    /// Whether the file is also known by another name.
    fn is_linked(&self, spot: &Spot) -> bool {
        let is_link = |path: &Path| {
            let listing = self.hierarchy.files.list(path.parent()?)?;
            let name = path.file_name()?.to_str()?;
            let index =
                listing.entries().binary_search_by(|entry| entry.name.as_str().cmp(name)).ok()?;
            Some(listing.entries()[index].is_link)
        };
        spot.path.is_relative() && spot.path.ancestors().any(|above| is_link(above) == Some(true))
    }
}

/// For each stop, its level's name if it is the only one of that name, or else its path.
pub fn node_group_names(chains: &[Chain]) -> Vec<Text> {
    let stops = || chains.iter().flat_map(Chain::stops);
    let mut counts: IndexMap<Text, usize> = IndexMap::new();
    stops().for_each(|(tier, stop)| *counts.entry(tier.name(stop).clone()).or_default() += 1);
    let mut uses: IndexMap<Text, usize> = IndexMap::new();
    let names = stops().map(|(tier, stop)| {
        let level = tier.name(stop);
        let name = if counts[level] == 1 {
            level.clone()
        } else {
            stop.spot.path.to_string_lossy().as_ref().into()
        };
        let count = uses.entry(name.clone()).or_default();
        *count += 1;
        if *count == 1 { name } else { format!("{name} ({count})").into() }
    });
    names.collect()
}

/// A pattern for the nodes for which this path is the same as for `node`.
fn fellows(fleet: &HieraFleet, node: &Node, level: &Level, location: &Location) -> Option<String> {
    let names = level.datadir.variables().chain(location.path.variables());
    let values = names.map(|name| {
        match fleet.variable(node, &DottedKey::parse(name, Rules::Puppet).ok()?, Rules::Puppet) {
            Ok(Variable::Set(value)) if !level.is_item(name) => {
                Some((name.to_owned(), ruby::to_s(&value)))
            }
            _ => None,
        }
    });
    Some(tests(values.collect::<Option<indexmap::IndexSet<_>>>()?.into_iter()))
}

fn tests(values: impl Iterator<Item = (String, String)>) -> String {
    let tests: Vec<_> = values.map(|(name, value)| format!("{name}={}", spelled(&value))).collect();
    if tests.is_empty() { "all".to_owned() } else { tests.join(" and ") }
}
