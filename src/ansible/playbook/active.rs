//! A play as precedence and rendering see it.

use std::sync::Arc;

use super::{Play, Playbook};
use crate::ansible::config::Affects;
use crate::ansible::precedence::Tier;
use crate::ansible::render::{PlayContext, Renderer};
use crate::ansible::variables::{Fold, LayerPosition, PlayVariables, VariableStack};
use crate::ansible::vars_dir::BaseDir;
use crate::diagnostic::Result;
use crate::fleet::{Cx, NodeId};
use crate::value::{Text, Value};

/// A play with what it takes to give a host its variables: a renderer for the names of its
/// `vars_files`, and what the plays before it have done.
#[derive(Clone, Copy)]
pub struct ActivePlay<'a> {
    pub(super) play: &'a Play,
    pub(super) renderer: &'a Renderer,
    /// `None` while the playbook loads.
    playbook: Option<&'a Playbook>,
    /// Whether the defaults and vars of its roles count.
    has_roles: bool,
}

impl<'a> ActivePlay<'a> {
    /// Returns one of the playbook's plays, as it runs after those before it.
    pub fn new(playbook: &'a Playbook, play: &'a Play, renderer: &'a Renderer) -> Self {
        Self { play, renderer, playbook: Some(playbook), has_roles: true }
    }

    /// Returns a play as it is while the playbook loads, when no play has run.
    pub(super) fn loading(play: &'a Play, renderer: &'a Renderer) -> Self {
        Self { play, renderer, playbook: None, has_roles: true }
    }

    /// Returns the play without the defaults and vars of its roles.
    pub fn without_roles(self) -> Self {
        Self { has_roles: false, ..self }
    }

    pub fn play(&self) -> &'a Play {
        self.play
    }

    /// Renders the name of hosts, of a file or of a role with these variables.
    pub(super) fn render_name(
        &self,
        written: &Value,
        node: Option<NodeId>,
        variables: VariableStack,
    ) -> Result<Value> {
        self.renderer.render_name(written, node, Some(self), variables)
    }
}

impl PlayVariables for ActivePlay<'_> {
    fn number(&self) -> usize {
        // Without roles, the tiers that hosts share are those of any such play in this directory.
        if self.has_roles { self.play.number_of_view() } else { 0 }
    }

    fn base_dir(&self) -> &Arc<BaseDir> {
        &self.play.base_dir
    }

    fn fold_tier(&self, tier: Tier, node: Option<NodeId>, fold: &mut Fold) -> Result<()> {
        match tier {
            Tier::RoleDefaults | Tier::RoleVars if !self.has_roles => {}
            Tier::RoleDefaults | Tier::RoleVars => {
                let behaviour = self.renderer.project().config().hash_behaviour.value;
                for set in self.play.public_roles.sets(tier, behaviour) {
                    set.fold(fold);
                }
            }
            Tier::PlayVars => {
                fold.replacing_files(&LayerPosition::of(tier), &self.play.written_variables)?;
            }
            Tier::VarsFiles => self.fold_vars_files(node, fold)?,
            _ => {}
        }
        Ok(())
    }

    fn annotate(&self, cx: &mut Cx) {
        cx.absorb(self.play.load_cx());
        if self.play.has_tasks_elsewhere {
            let settings = self.renderer.project().config().unsupported.iter();
            let affecting = settings.filter(|setting| setting.affects == Affects::TasksElsewhere);
            cx.gaps.extend(affecting.map(|setting| setting.gap.clone()));
        }
    }
}

impl PlayContext for ActivePlay<'_> {
    fn number(&self) -> usize {
        self.play.number_of_view()
    }

    fn base_dir(&self) -> &Arc<BaseDir> {
        &self.play.base_dir
    }

    fn name(&self) -> &Text {
        &self.play.name
    }

    fn hosts(&self) -> &[NodeId] {
        &self.play.hosts
    }

    fn role_names(&self) -> &[Text] {
        &self.play.role_names
    }

    fn sets_connection_variable(&self, name: &str) -> bool {
        self.play.sets_connection_variable(name)
    }

    fn may_have_gathered_facts(&self, node: NodeId) -> bool {
        self.playbook.is_some_and(|it| it.may_have_gathered(self.renderer, self.play, node))
    }
}
