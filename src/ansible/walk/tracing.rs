//! The layers of a task's variables, as an explanation lists them.

use std::sync::Arc;

use super::state::{HostState, SetVariables};
use super::view::TaskView;
use crate::ansible::loader::VarsFile;
use crate::ansible::playbook::TaskLayer;
use crate::ansible::precedence::Tier;
use crate::ansible::variables::{Fold, FoldedLayer, LayerPosition, Viewpoint};
use crate::diagnostic::Result;
use crate::fleet::Cx;
use crate::value::{Key, Value};

impl TaskView<'_> {
    /// Returns the records of the layers of `variables`, weakest first. `earlier` are the states that
    /// the host went through, for what was set and then set again.
    pub(super) fn layers(&self, earlier: &[&HostState], cx: &mut Cx) -> Result<Vec<FoldedLayer>> {
        let mut layers = Vec::new();
        let vars_files = self.vars_files()?;
        for layer in self.written_layers(&vars_files).in_order() {
            match layer {
                TaskLayer::Written(set) => layers.extend(set.layers()),
                TaskLayer::OfHost => layers.extend(self.layers_of_host(cx)?),
                TaskLayer::SetByTasks => {
                    add_history(
                        earlier.iter().map(|it| &it.included),
                        Tier::IncludeVars,
                        &mut layers,
                    );
                    add_history(earlier.iter().map(|it| &it.set), Tier::SetFact, &mut layers);
                }
            }
        }
        let of_loop = self.loop_variables.into_iter().flat_map(|variables| variables.iter());
        add_by_source(
            of_loop.map(|(key, it)| (key.clone(), it.clone())),
            Tier::LoopVars,
            &mut layers,
        );
        Ok(layers)
    }

    fn layers_of_host(&self, cx: &mut Cx) -> Result<Vec<FoldedLayer>> {
        let Some(host) = self.host else { return Ok(Vec::new()) };
        let base_dirs = self.base_dirs();
        let tiers = self.renderer().variables().tiers(host.node, Viewpoint::HostAlone(&base_dirs));
        let mut fold = Fold::recording(self.behaviour(), cx);
        tiers.fold_up_to_groups(&mut fold)?;
        tiers.fold_above_groups(&mut fold)?;
        let mut layers = fold.into_layers();
        let of_modules = self.place.state.fact_variables.as_ref().clone();
        add_by_source(of_modules, Tier::Facts, &mut layers);
        Ok(layers)
    }
}

/// Adds a layer for what each state has set anew, and one for what is in doubt at the end.
fn add_history<'a>(
    states: impl Iterator<Item = &'a SetVariables>,
    tier: Tier,
    layers: &mut Vec<FoldedLayer>,
) {
    let mut before = &SetVariables::default();
    for state in states {
        if !state.sure.is_copy_of(&before.sure) {
            let is_new = |(key, value): &(&_, &Value)| {
                before.sure.get(key).is_none_or(|old| old.origin != value.origin || old != *value)
            };
            let new = state.sure.iter().filter(is_new);
            add_by_source(new.map(|(key, value)| (key.clone(), value.clone())), tier, layers);
        }
        before = state;
    }
    for (key, doubtful) in before.doubtful.iter() {
        for value in &doubtful.values {
            add_by_source([(key.clone(), value.clone())], tier, layers);
        }
    }
}

/// Adds one layer for each run of variables that come from the same file.
fn add_by_source(
    variables: impl IntoIterator<Item = (Key, Value)>,
    tier: Tier,
    layers: &mut Vec<FoldedLayer>,
) {
    let variables: Vec<_> = variables.into_iter().collect();
    for run in variables.chunk_by(|(_, a), (_, b)| a.origin.source == b.origin.source) {
        let file = VarsFile::new(run[0].1.origin.source, Arc::new(run.iter().cloned().collect()));
        layers.push(FoldedLayer::new(&LayerPosition::of(tier), &file));
    }
}
