//! An opened project's answers to what every system is asked.

mod edits;
mod export;
mod focus;
mod groups;
mod key_views;
mod lines;
mod lookups;
mod places;
mod play_scopes;
mod readings;
mod references;
mod selection;
mod settings;
mod statuses;
mod steps;

use std::path::PathBuf;
use std::sync::Arc;

use super::model::Model;
use super::playbook::ActivePlay;
use super::render::PlayContext;
use super::rules::AnsibleChecks;
use super::variables::{PlayVariables, Viewpoint};
use super::walk::limited_hosts;
use crate::diagnostic::Result;
use crate::fleet::check::Checks;
use crate::fleet::lines::Lines;
use crate::fleet::references::References;
use crate::fleet::steps::Steps;
use crate::fleet::{
    Cx, Export, Fleet, Graph, Lookup, NodeGroup, NodeId, Nodes, PatternError, Place, Reach,
    Selection, Setting, SourceStatus,
};
use crate::value::{KeyPath, Map, NodeData, Text};
use focus::Focus;

type PatternResult<T> = std::result::Result<T, PatternError>;

pub struct AnsibleFleet {
    model: Arc<Model>,
    named_files: references::NamedFiles,
    circles_by_file: lines::CirclesByFile,
}

impl AnsibleFleet {
    pub fn over(model: Arc<Model>) -> Arc<dyn Fleet> {
        Arc::new(Self {
            model,
            named_files: references::NamedFiles::default(),
            circles_by_file: Default::default(),
        })
    }

    /// Returns a host's variables before rendering: as a task sees them if there is a playbook, and
    /// else as `ansible-inventory` shows them.
    fn variables(&self, node: NodeId, play: Option<&ActivePlay>, cx: &mut Cx) -> Result<NodeData> {
        let viewpoint = if self.model.project().options().playbook.is_given() {
            Viewpoint::Task(play.map(|play| play as &dyn PlayVariables))
        } else {
            Viewpoint::Listing
        };
        self.model.variables().of_host(node, viewpoint, cx)
    }

    fn render(
        &self,
        node: NodeId,
        play: Option<&ActivePlay>,
        variables: &Arc<Map>,
        only: Option<&str>,
        cx: &mut Cx,
    ) -> Result<Arc<Map>> {
        let play = play.map(|play| play as &dyn PlayContext);
        self.model.renderer().render_variables(node, play, variables, only, cx)
    }
}

impl Fleet for AnsibleFleet {
    fn label(&self) -> String {
        self.model.project().inventory_label()
    }

    fn nodes(&self) -> &Nodes {
        self.model.inventory().nodes()
    }

    fn select(&self, pattern: Option<&str>, cx: &mut Cx) -> PatternResult<Selection> {
        selection::select(&self.model, pattern.unwrap_or_default(), cx)
    }

    fn everyone(&self, _cx: &mut Cx) -> PatternResult<Vec<NodeId>> {
        Ok(selection::everyone(&self.model))
    }

    fn limit(&self, pattern: &str, _cx: &mut Cx) -> PatternResult<Selection> {
        limited_hosts(self.model.project(), self.model.inventory(), pattern)
    }

    fn pattern_example(&self) -> String {
        selection::example(self.model.inventory())
    }

    fn pattern_words(&self) -> Vec<Text> {
        self.model.inventory().groups().map(|(_, group)| group.name.clone()).collect()
    }

    fn graph(&self, _cx: &mut Cx) -> Graph {
        groups::graph(self.model.inventory())
    }

    fn groups_of_node(&self, node: NodeId, _cx: &mut Cx) -> Vec<NodeGroup> {
        groups::of_host(&self.model, node)
    }

    fn data(&self, node: NodeId, cx: &mut Cx) -> Result<NodeData> {
        if let Some(focus) = Focus::of(self.model.project().options()) {
            return Ok(focus.data(&self.model, node, cx)?.into());
        }
        let play = self.model.play_of(node)?;
        let options = self.model.project().options();
        // What an edit does to a role's variables counts only as tasks see it, which `readings` tell.
        let narrowed = play.filter(|_| options.compares_revisions).map(ActivePlay::without_roles);
        let variables = self.variables(node, narrowed.or(play).as_ref(), cx)?;
        if !options.renders {
            return Ok(variables);
        }
        let Some(play) = play.filter(|_| narrowed.is_some()) else {
            return Ok(self.render(node, play.as_ref(), &variables.whole(), None, cx)?.into());
        };
        let all = self.variables(node, Some(&play), &mut cx.sibling())?.whole();
        let scope = self.model.renderer().task_scope(Some(node), &play, all.into());
        Ok(scope.render_all(&variables.whole(), None, cx)?.into())
    }

    fn lookup(&self, node: NodeId, key: &str, cx: &mut Cx) -> Result<Lookup> {
        if let Some(focus) = Focus::of(self.model.project().options()) {
            return focus.lookup(&self.model, node, key, cx);
        }
        let play = self.model.play_of(node)?;
        let variables = self.variables(node, play.as_ref(), cx)?;
        let renders = self.model.project().options().renders;
        let mut data = if renders { variables.whole() } else { variables.whole_for(key) };
        let path = KeyPath::within(key, &data);
        if renders {
            // Only the key that is asked for is rendered, so no other can fail it or run a command.
            data = self.render(node, play.as_ref(), &data, Some(path.root()), cx)?;
        }
        Ok(Lookup { value: path.find(&data), path })
    }

    fn places(&self, node: NodeId, key: &KeyPath, _cx: &mut Cx) -> Result<Vec<Place>> {
        places::places(&self.model, node, key)
    }

    fn reach(&self, changed: &[PathBuf]) -> Reach {
        places::reach(&self.model, changed)
    }

    fn settings(&self, _node: Option<NodeId>) -> Vec<Setting> {
        settings::rows(&self.model)
    }

    fn sources(&self) -> Vec<SourceStatus> {
        statuses::rows(&self.model)
    }

    fn checks(&self) -> Option<Box<dyn Checks + '_>> {
        Some(Box::new(AnsibleChecks::new(&self.model, Self::over)))
    }

    fn is_made_up(&self, node: NodeId) -> bool {
        self.model.inventory().is_made_up(node)
    }

    fn implied_flag(&self) -> Option<&'static str> {
        let is_asked_for = self.model.project().options().makes_up_hosts;
        (self.model.sources().has_made_up_hosts() && !is_asked_for).then_some("made-up-hosts")
    }

    fn render_flag(&self) -> Option<&'static str> {
        Some("render")
    }

    fn lines(&self) -> Option<&dyn Lines> {
        Some(self)
    }

    fn steps(&self) -> Option<&dyn Steps> {
        Some(self)
    }

    fn references(&self) -> Option<&dyn References> {
        Some(self)
    }

    fn export(&self) -> Option<&dyn Export> {
        Some(self)
    }
}
