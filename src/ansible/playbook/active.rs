//! A play as precedence and rendering see it.

use std::sync::Arc;

use super::{Play, Playbook, run_time};
use crate::ansible::precedence::Tier;
use crate::ansible::render::{PlayContext, Renderer};
use crate::ansible::variables::{Fold, LayerPosition, PlayVariables};
use crate::ansible::vars_dir::BaseDir;
use crate::diagnostic::Result;
use crate::fleet::{Cx, NodeId};
use crate::value::{Map, Text, Value};

/// A play with what it takes to give a host its variables: a renderer for the names of its
/// `vars_files`, and what the plays before it have done.
#[derive(Clone, Copy)]
pub struct ActivePlay<'a> {
    pub(super) play: &'a Play,
    pub(super) renderer: &'a Renderer,
    earlier_plays: &'a [Play],
    /// For each node, the number of the first play that may gather its facts.
    gathered_in: &'a [Option<usize>],
}

impl<'a> ActivePlay<'a> {
    /// Returns one of the playbook's plays, as it runs after those before it.
    pub fn new(playbook: &'a Playbook, play: &'a Play, renderer: &'a Renderer) -> Self {
        let earlier_plays = &playbook.plays[..play.number - 1];
        Self { play, renderer, earlier_plays, gathered_in: &playbook.gathered_in }
    }

    /// Returns a play as it is while the playbook loads, when no play has run.
    pub(super) fn loading(play: &'a Play, renderer: &'a Renderer) -> Self {
        Self { play, renderer, earlier_plays: &[], gathered_in: &[] }
    }

    pub fn play(&self) -> &'a Play {
        self.play
    }

    /// Renders the name of hosts, of a file or of a role with these variables.
    pub(super) fn render_name(
        &self,
        written: &Value,
        node: Option<NodeId>,
        variables: &Arc<Map>,
    ) -> Result<Value> {
        self.renderer.render_name(written, node, Some(self), variables)
    }
}

impl PlayVariables for ActivePlay<'_> {
    fn number(&self) -> usize {
        self.play.number
    }

    fn base_dir(&self) -> &Arc<BaseDir> {
        &self.play.base_dir
    }

    fn fold_tier(&self, tier: Tier, node: Option<NodeId>, fold: &mut Fold) -> Result<()> {
        match tier {
            Tier::RoleDefaults | Tier::RoleVars => self.play.roles.fold(tier, fold),
            Tier::PlayVars => {
                fold.replacing_files(&LayerPosition::of(tier), &self.play.variables)?;
            }
            Tier::VarsFiles => self.fold_vars_files(node, fold)?,
            _ => {}
        }
        Ok(())
    }

    fn annotate(&self, node: NodeId, cx: &mut Cx) {
        cx.absorb(&self.play.load_cx);
        if let Some(trace) = cx.trace() {
            run_time::note_changes(self.play, self.earlier_plays, node, trace);
        }
    }
}

impl PlayContext for ActivePlay<'_> {
    fn name(&self) -> &Text {
        &self.play.name
    }

    fn hosts(&self) -> &[NodeId] {
        &self.play.hosts
    }

    fn role_names(&self) -> &[Text] {
        &self.play.roles.names
    }

    fn sets_connection_variable(&self, name: &str) -> bool {
        self.play.connection_variables.contains(&name)
    }

    fn may_have_gathered_facts(&self, node: NodeId) -> bool {
        let first = self.gathered_in.get(node.index()).copied().flatten();
        first.is_some_and(|first| first <= self.play.number)
    }
}
