//! The hosts and groups at some point of a run, after `group_by` and `add_host` have changed them.

use std::sync::Arc;

use foldhash::HashMap;

use super::itinerary::Doubt;
use super::state::add_alternative;
use crate::ansible::inventory::{GroupId, Inventory, InventoryBuilder};
use crate::ansible::playbook::unique_number;
use crate::ansible::render::Renderer;
use crate::ansible::variables::DoubtfulVariables;
use crate::ansible::vars_dir::BaseDir;
use crate::diagnostic::Result;
use crate::fleet::NodeId;
use crate::format::glob::Glob;
use crate::value::{Map, OrderedMap, Origin, Text};

pub struct World {
    /// No other world has this number.
    pub number: usize,
    pub renderer: Arc<Renderer>,
    /// The groups that some host may have joined, by the glob for their names.
    doubtful_groups: OrderedMap<String, Arc<DoubtfulGroups>>,
    of_hosts: HashMap<NodeId, Vec<Membership>>,
}

/// The groups whose names match a glob, and those above them.
struct DoubtfulGroups {
    glob: Glob,
    above: Vec<Text>,
    doubt: Arc<Doubt>,
}

/// That a host may have joined some groups, and got some variables with that.
#[derive(Clone)]
struct Membership {
    groups: Vec<Arc<DoubtfulGroups>>,
    variables: Map,
    doubt: Arc<Doubt>,
}

/// What one `group_by` or `add_host` does.
pub struct Regrouping {
    /// `None` if the name is not known.
    pub host: Option<Text>,
    /// Names, or globs for them if there is a doubt.
    pub groups: Vec<String>,
    pub parents: Vec<String>,
    pub variables: Map,
    pub doubt: Option<Arc<Doubt>>,
    pub at: Origin,
}

impl World {
    pub fn new(renderer: Arc<Renderer>) -> Self {
        let number = unique_number();
        Self {
            number,
            renderer,
            doubtful_groups: OrderedMap::default(),
            of_hosts: HashMap::default(),
        }
    }

    pub fn inventory(&self) -> &Inventory {
        self.renderer.variables().inventory()
    }

    /// Returns the world after one task has run on all its hosts.
    pub fn regrouped(&self, regroupings: &[Regrouping]) -> Result<Self> {
        let config = self.renderer.project().config();
        let mut builder = InventoryBuilder::resume(self.inventory().clone(), config);
        for regrouping in regroupings.iter().filter(|it| it.doubt.is_none()) {
            regrouping.apply(&mut builder)?;
        }
        builder.reconcile()?;
        let mut world = Self {
            doubtful_groups: self.doubtful_groups.clone(),
            of_hosts: self.of_hosts.clone(),
            ..Self::new(self.renderer.with_inventory(builder.finish()).into())
        };
        for regrouping in regroupings {
            if let Some(doubt) = &regrouping.doubt {
                world.add_doubt(regrouping, doubt);
            }
        }
        Ok(world)
    }

    fn add_doubt(&mut self, regrouping: &Regrouping, doubt: &Arc<Doubt>) {
        let inventory = self.renderer.variables().inventory();
        let node = regrouping.host.as_ref().and_then(|name| inventory.nodes().id(name));
        let new_host = node.is_none().then(|| "all".to_owned());
        let parents = regrouping.parents.iter().filter(|name| *name != "all");
        let mut groups = Vec::new();
        for pattern in regrouping.groups.iter().chain(parents).chain(&new_host) {
            let matching = || DoubtfulGroups::new(pattern, inventory, doubt).into();
            groups
                .push(self.doubtful_groups.entry(pattern.clone()).or_insert_with(matching).clone());
        }
        if let Some(node) = node {
            let variables = regrouping.variables.clone();
            let membership = Membership { groups, variables, doubt: doubt.clone() };
            self.of_hosts.entry(node).or_default().push(membership);
        }
    }

    /// Says why the hosts of a group cannot be known. `None` asks about any group.
    pub fn doubt_about_group(&self, name: Option<&str>) -> Option<&Arc<Doubt>> {
        let mut all = self.doubtful_groups.values();
        all.find(|groups| name.is_none_or(|name| groups.include(name))).map(|groups| &groups.doubt)
    }

    /// Says why it cannot be known whether a host is in a group. `None` asks about any group.
    pub fn doubt_about_member(&self, node: NodeId, group: Option<&str>) -> Option<&Arc<Doubt>> {
        let is_about_it = |membership: &&Membership| {
            membership.groups.iter().any(|groups| group.is_none_or(|name| groups.include(name)))
        };
        self.of_hosts.get(&node)?.iter().find(is_about_it).map(|membership| &membership.doubt)
    }

    /// Lists the hosts that may have joined a group, in the order of the inventory.
    pub fn doubtful_hosts(&self) -> Vec<NodeId> {
        let mut nodes: Vec<_> = self.of_hosts.keys().copied().collect();
        nodes.sort_unstable();
        nodes
    }

    /// Returns the variables of the groups that a host may have joined. `base_dirs` count as the
    /// playbook's.
    pub fn doubtful_variables(
        &self,
        node: NodeId,
        base_dirs: &[Arc<BaseDir>],
    ) -> Result<DoubtfulVariables> {
        let project = self.renderer.project();
        let mut variables = DoubtfulVariables::default();
        for Membership { groups, variables: own, doubt } in
            self.of_hosts.get(&node).into_iter().flatten()
        {
            let joined = self.inventory().groups_of(node);
            let may_join = |name: &str| {
                groups.iter().any(|groups| groups.include(name))
                    && self.inventory().group_id(name).is_none_or(|id| !joined.contains(&id))
            };
            let mut add = |key: &_, value: &_| {
                add_alternative(&mut variables, key, Clone::clone(value), doubt);
            };
            for (_, group) in self.inventory().groups().filter(|(_, group)| may_join(&group.name)) {
                for (key, value) in &group.variables {
                    add(key, value);
                }
            }
            for base_dir in self.renderer.variables().source_dirs().iter().chain(base_dirs) {
                let names = base_dir.group_vars.names(project.files());
                for name in names.iter().filter(|name| may_join(name)) {
                    let found = base_dir.group_vars.load_group(&name.into(), project.loader())?;
                    for (key, value) in
                        found.files.iter().filter_map(|it| it.data()).flat_map(|it| it.iter())
                    {
                        add(key, value);
                    }
                }
            }
            for (key, value) in own {
                add(key, value);
            }
        }
        Ok(variables)
    }
}

impl DoubtfulGroups {
    fn new(pattern: &str, inventory: &Inventory, doubt: &Arc<Doubt>) -> Self {
        let glob = Glob::new(pattern);
        let matching = inventory.groups().filter(|(_, group)| glob.matches(&group.name));
        let above = inventory.groups_above(matching.map(|(id, _)| id)).into_iter();
        let above =
            above.filter(|id| *id != GroupId::ALL).map(|id| inventory.group(id).name.clone());
        Self { above: above.collect(), glob, doubt: doubt.clone() }
    }

    fn include(&self, name: &str) -> bool {
        // A wildcard is not taken to mean `all`, which a known host is in anyway.
        let is_matched = self.glob.matches(name) && (name != "all" || !self.glob.matches("all-"));
        is_matched || self.above.iter().any(|above| above == name)
    }
}

impl Regrouping {
    fn apply(&self, builder: &mut InventoryBuilder) -> Result<()> {
        let Some(name) = &self.host else { return Ok(()) };
        let is_new = builder.nodes().id(name).is_none();
        let node = builder.add_host(name, None, self.at)?;
        if is_new {
            builder.add_member(GroupId::ALL, node);
        }
        builder.add_host_variables(node, &self.variables);
        for name in &self.groups {
            let group = builder.add_group(name);
            for parent in &self.parents {
                let parent = builder.add_group(parent);
                if parent != group {
                    builder.add_child(parent, group, self.at)?;
                }
            }
            builder.add_member(group, node);
        }
        Ok(())
    }
}
