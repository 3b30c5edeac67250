//! What one host brings to a walk: its variables from the inventory, and the play's `vars_files`.

use std::cell::RefCell;
use std::sync::Arc;

use smallvec::SmallVec;

use super::itinerary::Stage;
use super::run::Run;
use super::world::World;
use crate::ansible::playbook::ActivePlay;
use crate::ansible::variables::{DoubtfulVariables, LayerSet, VariableStack};
use crate::ansible::vars_dir::BaseDir;
use crate::diagnostic::Result;
use crate::fleet::{Cx, NodeId, Trial};
use crate::value::{Map, NodeData};

/// Reads a host's layers when a task first needs them.
pub struct HostInputs {
    pub node: NodeId,
    pub trial: Option<Trial>,
    layers: RefCell<Vec<(LayersKey, Arc<HostLayers>)>>,
    vars_files: RefCell<Vec<(VarsFilesKey, Arc<VarsFiles>)>>,
}

/// What a host's walk has read, in a form that threads can share.
pub struct KeptInputs {
    pub node: NodeId,
    layers: Vec<(LayersKey, Arc<HostLayers>)>,
    vars_files: Vec<(VarsFilesKey, Arc<VarsFiles>)>,
}

/// The number of the world, and the addresses of the directories that count as the playbook's.
type LayersKey = SmallVec<[usize; 2]>;

/// The position of the play, and the number of the world.
type VarsFilesKey = [usize; 2];

pub struct HostLayers {
    /// Weakest first.
    pub sure: Vec<Arc<NodeData>>,
    /// The variables of the groups that the host may have joined.
    pub doubtful: Option<Arc<DoubtfulVariables>>,
    cx: Cx,
}

pub struct VarsFiles {
    /// Weakest first.
    pub sets: Vec<LayerSet>,
    pub cx: Cx,
}

impl HostInputs {
    pub fn new(node: NodeId, trial: Option<Trial>) -> Self {
        Self { node, trial, layers: RefCell::default(), vars_files: RefCell::default() }
    }

    pub fn keep(self) -> KeptInputs {
        let Self { node, layers, vars_files, .. } = self;
        KeptInputs { node, layers: layers.into_inner(), vars_files: vars_files.into_inner() }
    }

    /// Returns a context in which the host's files are read with the trial definition, if any.
    pub fn new_cx(&self) -> Cx {
        self.trial.clone().map_or_else(Cx::default, Cx::trying)
    }

    pub fn layers(&self, world: &World, base_dirs: &[Arc<BaseDir>]) -> Result<Arc<HostLayers>> {
        let addresses = base_dirs.iter().map(|base_dir| Arc::as_ptr(base_dir).addr());
        let key: LayersKey = [world.number].into_iter().chain(addresses).collect();
        if let Some((_, layers)) = self.layers.borrow().iter().rfind(|(known, _)| *known == key) {
            return Ok(layers.clone());
        }
        let mut cx = self.new_cx();
        let sure = world.renderer.variables().host_layers(self.node, base_dirs, &mut cx)?;
        let doubtful = world.doubtful_variables(self.node, base_dirs)?;
        let doubtful = (!doubtful.is_empty()).then(|| doubtful.into());
        let layers = Arc::new(HostLayers { sure, doubtful, cx });
        self.layers.borrow_mut().push((key, layers.clone()));
        Ok(layers)
    }

    pub fn vars_files(&self, run: &Run, stage: &Stage) -> Result<Arc<VarsFiles>> {
        let play = run.play(stage);
        let key = [stage.play, stage.world.number];
        if let Some((_, files)) = self.vars_files.borrow().iter().rfind(|(known, _)| *known == key)
        {
            return Ok(files.clone());
        }
        let files = if play.has_templated_vars_files() || self.trial.is_some() {
            let layers = self.layers(&stage.world, std::slice::from_ref(play.base_dir()))?;
            let active = ActivePlay::new(run.playbook(), play, &stage.world.renderer);
            let mut cx = self.new_cx();
            let sets =
                active.vars_files(&stage.public_roles, Some(self.node), &layers.sure, &mut cx)?;
            Arc::new(VarsFiles { sets, cx })
        } else {
            run.vars_files_without_host(stage.play)?
        };
        self.vars_files.borrow_mut().push((key, files.clone()));
        Ok(files)
    }

    pub fn layers_so_far(&self) -> Vec<Arc<NodeData>> {
        self.layers.borrow().iter().flat_map(|(_, layers)| &layers.sure).cloned().collect()
    }

    /// Adds the gaps and warnings of all that was read so far.
    pub fn report(&self, cx: &mut Cx) {
        for (_, layers) in self.layers.borrow().iter() {
            cx.absorb(&layers.cx);
        }
        for (_, files) in self.vars_files.borrow().iter() {
            cx.absorb(&files.cx);
        }
    }
}

impl KeptInputs {
    pub(super) fn resume(&self) -> HostInputs {
        let layers = self.layers.clone().into();
        HostInputs {
            node: self.node,
            trial: None,
            layers,
            vars_files: self.vars_files.clone().into(),
        }
    }

    /// Lists the host's own layers, for each of its plays in which they differ.
    pub(super) fn own_data(&self) -> impl Iterator<Item = &Arc<NodeData>> {
        self.layers.iter().flat_map(|(_, layers)| &layers.sure)
    }

    pub(super) fn data_of_vars_files(&self) -> impl Iterator<Item = &Arc<Map>> {
        self.vars_files.iter().flat_map(|(_, files)| &files.sets).map(LayerSet::data)
    }
}

impl HostLayers {
    pub fn push_onto(&self, stack: &mut VariableStack) {
        for layer in &self.sure {
            stack.push_host(layer);
        }
        if let Some(doubtful) = &self.doubtful {
            stack.push_doubtful(doubtful);
        }
    }
}
