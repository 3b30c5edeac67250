//! The order of a task's layers. This is Ansible's order of precedence, as `precedence.rs` names it.

use smallvec::SmallVec;

use super::Play;
use super::roles::PublicRoles;
use super::site::Context;
use crate::ansible::config::HashBehaviour;
use crate::ansible::precedence::Tier;
use crate::ansible::variables::LayerSet;

/// All the written variables of one task.
pub struct TaskLayers<'a> {
    pub play: &'a Play,
    pub public_roles: &'a PublicRoles,
    pub vars_files: &'a [LayerSet],
    pub context: &'a Context,
    /// The `vars` of the blocks around the task, and its own if they count.
    pub task_vars: &'a LayerSet,
    /// The parameters and loop variables of the includes that led to the task.
    pub include_parameters: &'a LayerSet,
    /// Those that the task has for itself, if it is an include.
    pub own_parameters: Option<&'a LayerSet>,
    pub extra_vars: &'a LayerSet,
    pub behaviour: HashBehaviour,
}

/// One place in the order. What hangs on the host or on the run is left to the caller.
pub enum TaskLayer<'a> {
    Written(&'a LayerSet),
    /// The inventory, the files beside it and beside the playbook, and the facts.
    OfHost,
    /// What `include_vars` has loaded, and then what `set_fact` and `register` have set.
    SetByTasks,
}

impl<'a> TaskLayers<'a> {
    /// Lists the layers, weakest first.
    pub fn in_order(&self) -> SmallVec<[TaskLayer<'a>; 20]> {
        use TaskLayer::{OfHost, SetByTasks, Written};
        let own_role = self.context.role.as_ref().map(|chain| chain.layers(self.behaviour));
        let mut layers = SmallVec::new();
        layers.extend(self.public_roles.sets(Tier::RoleDefaults, self.behaviour).map(Written));
        layers.extend(own_role.map(|role| Written(&role.defaults)));
        layers.push(OfHost);
        layers.push(Written(&self.play.variables));
        layers.push(Written(&self.play.prompts));
        layers.extend(self.vars_files.iter().map(Written));
        layers.extend(self.public_roles.sets(Tier::RoleVars, self.behaviour).map(Written));
        layers.extend(own_role.map(|role| Written(&role.vars)));
        layers.push(Written(self.task_vars));
        layers.push(SetByTasks);
        layers.extend(own_role.map(|role| Written(&role.parameters)));
        layers.push(Written(self.include_parameters));
        layers.push(Written(&self.context.parameters));
        layers.extend(self.own_parameters.map(Written));
        layers.push(Written(self.extra_vars));
        layers
    }
}
