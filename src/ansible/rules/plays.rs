//! The plays in which `check` looks at each host.

use crate::ansible::model::Model;
use crate::ansible::playbook::{ActivePlay, Play};
use crate::fleet::NodeId;

/// The plays of `--playbook`, or else those of every playbook.
pub struct CheckedPlays<'a> {
    plays: Vec<ActivePlay<'a>>,
    /// For each node, the indexes of the plays that target it.
    of_node: Vec<Vec<usize>>,
    /// Whether the user has named the playbook. The faults of any other are no faults of the data.
    pub are_chosen: bool,
    /// Whether a play that nobody named may run on hosts that its pattern does not select yet.
    pub may_have_other_hosts: bool,
}

impl<'a> CheckedPlays<'a> {
    /// `makes_groups` says that a task somewhere makes groups or hosts.
    pub fn of(model: &'a Model, makes_groups: bool) -> Self {
        let are_chosen = model.playbook().is_some();
        let mut plays = Vec::new();
        for run in model.runs().all() {
            let playbook = run.playbook();
            let active = |play| ActivePlay::new(playbook, play, model.renderer());
            plays.extend(playbook.chosen_plays().map(active));
        }
        let has_open_pattern = plays.iter().any(|active| active.play().hosts_fault.is_some());

        // Of the plays that bring no variables, one for each directory is enough.
        let mut seen = foldhash::HashSet::default();
        let mut of_node = vec![Vec::new(); model.inventory().nodes().len()];
        for (index, active) in plays.iter().enumerate() {
            let play = active.play();
            let base_dir = &play.base_dir().path;
            for node in play.hosts() {
                if brings_variables(play) || seen.insert((base_dir, *node)) {
                    of_node[node.index()].push(index);
                }
            }
        }
        let may_have_other_hosts = !are_chosen && (makes_groups || has_open_pattern);
        Self { plays, of_node, are_chosen, may_have_other_hosts }
    }

    pub fn all(&self) -> impl Iterator<Item = &Play> {
        self.plays.iter().map(ActivePlay::play)
    }

    /// Equal for the hosts that have the same plays.
    pub fn indexes_of(&self, node: NodeId) -> &[usize] {
        &self.of_node[node.index()]
    }

    pub fn of_node(&self, node: NodeId) -> impl Iterator<Item = &ActivePlay<'a>> {
        self.of_node[node.index()].iter().map(|index| &self.plays[*index])
    }
}

fn brings_variables(play: &Play) -> bool {
    play.has_own_vars() || play.has_vars_files() || play.role_paths().next().is_some()
}
