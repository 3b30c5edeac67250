//! A host's variables before any template is rendered: the counterpart of Ansible's
//! `VariableManager`.
//!
//! `tiers.rs` is the rule, and can be read alone: it says which layers each tier holds. `fold.rs`
//! lays them over each other, `shared.rs` does that once for hosts of the same groups, and
//! `explain.rs` tells the trace about it. `position.rs` words why one layer beats another.
//! A task keeps its layers apart, in the `VariableStack` of `stack.rs`.

mod explain;
mod fold;
mod magic;
mod position;
mod shared;
mod stack;
mod tiers;

use std::sync::Arc;

pub use explain::default_behaviour;
pub use fold::{Fold, FoldedLayer};
pub use magic::is_magic;
pub use position::{LayerPosition, Owner};
pub use stack::{Doubtful, DoubtfulVariables, LayerSet, VariableStack, merged};
pub use tiers::HostTiers;

use super::config::{HashBehaviour, VarsStage};
use super::inventory::Inventory;
use super::precedence::Tier;
use super::project::AnsibleProject;
use super::vars_dir::BaseDir;
use crate::diagnostic::Result;
use crate::fleet::{Cx, NodeId};
use crate::value::trace::Trace;
use crate::value::{Map, NodeData};
use shared::SharedFolds;

/// Gives the variables of any host. It knows nothing of playbooks: a play brings its own tiers, by
/// way of `PlayVariables`.
pub struct Variables {
    project: Arc<AnsibleProject>,
    inventory: Arc<Inventory>,
    /// The directory of each inventory source that is a path, in order.
    source_dirs: Vec<Arc<BaseDir>>,
    shared_folds: SharedFolds,
}

/// What a play adds to the variables of its hosts.
pub trait PlayVariables {
    /// Identifies the play. Hosts of the same groups share their role defaults and group variables
    /// under this number, so those must be the same wherever the number is.
    fn number(&self) -> usize;

    /// Returns the directory whose `group_vars` and `host_vars` count as the playbook's.
    fn base_dir(&self) -> &Arc<BaseDir>;

    /// Adds the play's layers in one tier. It is called in the order of precedence, for each tier
    /// that the inventory, the facts and `-e` do not fill. `node` is `None` while the play loads.
    fn fold_tier(&self, tier: Tier, node: Option<NodeId>, fold: &mut Fold) -> Result<()>;

    /// Adds the play's gaps and warnings to an answer about one of its hosts.
    fn annotate(&self, cx: &mut Cx);
}

/// Who asks for a host's variables.
#[derive(Clone, Copy)]
pub enum Viewpoint<'a> {
    /// `ansible-inventory`, which knows no play.
    Listing,
    /// A task of this play, or of none in particular.
    Task(Option<&'a dyn PlayVariables>),
    /// `hostvars` in such a task. The play's directory counts, but its variables and roles do not.
    Hostvars(Option<&'a Arc<BaseDir>>),
    /// A task that lays its own layers around the host's: only the inventory, the files beside it
    /// and in these directories, and the facts count.
    HostAlone(&'a [Arc<BaseDir>]),
}

impl Variables {
    pub fn new(
        project: Arc<AnsibleProject>,
        inventory: Arc<Inventory>,
        source_dirs: Vec<Arc<BaseDir>>,
    ) -> Self {
        Self { project, inventory, source_dirs, shared_folds: SharedFolds::default() }
    }

    /// Returns the variables of the same project, after tasks have added hosts or groups.
    pub fn with_inventory(&self, inventory: Arc<Inventory>) -> Self {
        Self::new(self.project.clone(), inventory, self.source_dirs.clone())
    }

    pub fn project(&self) -> &AnsibleProject {
        &self.project
    }

    pub fn inventory(&self) -> &Inventory {
        &self.inventory
    }

    pub fn source_dirs(&self) -> &[Arc<BaseDir>] {
        &self.source_dirs
    }

    /// Returns the directories of the sources, and then the project's playbook directory.
    pub fn base_dirs(&self) -> impl Iterator<Item = &Arc<BaseDir>> {
        self.source_dirs.iter().chain([self.project.playbook_dir()])
    }

    /// Returns the directory in which a new file of variables belongs: that of the last source.
    pub fn dir_for_new_files(&self) -> &BaseDir {
        self.source_dirs.last().unwrap_or(self.project.playbook_dir())
    }

    /// Returns a host's variables, with each `!vault` value decrypted that a password opens.
    pub fn of_host(&self, node: NodeId, viewpoint: Viewpoint, cx: &mut Cx) -> Result<NodeData> {
        let data = self.of_host_undecrypted(node, viewpoint, cx)?;
        Ok(self.project.loader().decrypt_host_values(data))
    }

    /// Like `of_host`, but leaves `!vault` values as ciphertext.
    pub fn of_host_undecrypted(
        &self,
        node: NodeId,
        viewpoint: Viewpoint,
        cx: &mut Cx,
    ) -> Result<NodeData> {
        let node = self.inventory.resolve_localhost(node);
        let tiers = self.tiers(node, viewpoint);
        let mut fold = Fold::new(self.project.config().hash_behaviour.value, cx);
        let mut magic_names = self.shared_folds.fold_up_to_groups(&tiers, &mut fold)?;
        tiers.fold_above_groups(&mut fold)?;

        let Fold { mut data, layers, .. } = fold;
        if let (Some(layers), Some(trace)) = (layers, cx.trace()) {
            explain::report(self, node, layers, trace);
        }
        if let Some(play) = viewpoint.play() {
            play.annotate(cx);
        }
        magic_names.extend(magic::remove_from(&mut data));
        if let Some(trace) = cx.trace() {
            magic::note_removed(&magic_names, trace);
        }
        Ok(data)
    }

    /// Returns what `Viewpoint::HostAlone` gives, weakest first. That is one layer, unless
    /// dictionaries merge: then each tier must meet the task's weaker layers on its own.
    pub fn host_layers(
        &self,
        node: NodeId,
        base_dirs: &[Arc<BaseDir>],
        cx: &mut Cx,
    ) -> Result<Vec<Arc<NodeData>>> {
        let viewpoint = Viewpoint::HostAlone(base_dirs);
        if self.project.config().hash_behaviour.value == HashBehaviour::Replace {
            return Ok(vec![self.of_host_undecrypted(node, viewpoint, cx)?.into()]);
        }
        self.tiers(node, viewpoint).each_apart(cx)
    }

    /// Tells the trace about the layers of a task, which come weakest first.
    pub fn report(&self, node: NodeId, layers: Vec<FoldedLayer>, trace: &mut Trace) {
        explain::report(self, node, layers, trace);
    }

    /// Returns the variables that a play has while it loads, before there is a host.
    pub fn before_hosts(&self, play: &dyn PlayVariables) -> Arc<Map> {
        let mut ignored = Cx::default();
        let mut fold = Fold::new(self.project.config().hash_behaviour.value, &mut ignored);
        tiers::fold_without_host(&self.project, play, &mut fold);
        self.project.loader().decrypt_values(fold.variables())
    }

    /// Returns the tiers of one host, for a caller that folds them itself.
    pub fn tiers<'a>(&'a self, node: NodeId, viewpoint: Viewpoint<'a>) -> HostTiers<'a> {
        HostTiers { variables: self, node, viewpoint }
    }
}

impl<'a> Viewpoint<'a> {
    /// Returns the play whose own variables and roles count.
    fn play(self) -> Option<&'a dyn PlayVariables> {
        match self {
            Self::Task(play) => play,
            Self::Listing | Self::Hostvars(_) | Self::HostAlone(_) => None,
        }
    }

    /// Returns the directories that count as the playbook's, unless the project's own does.
    fn base_dirs(self) -> Option<&'a [Arc<BaseDir>]> {
        match self {
            Self::Task(play) => Some(std::slice::from_ref(play?.base_dir())),
            Self::Hostvars(base_dir) => base_dir.map(std::slice::from_ref),
            Self::HostAlone(base_dirs) => Some(base_dirs),
            Self::Listing => None,
        }
    }

    fn stage(self) -> VarsStage {
        match self {
            Self::Listing => VarsStage::Listing,
            Self::Task(_) | Self::Hostvars(_) | Self::HostAlone(_) => VarsStage::Task,
        }
    }
}
