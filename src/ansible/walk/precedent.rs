//! One evaluation of a task for the hosts of a batch that agree on what it read. This is to hosts that
//! are walked in step what `sharing.rs` is to those that are walked alone.

use std::sync::Arc;

use super::evaluation::Evaluation;
use super::identity::Identity;
use super::itinerary::{Doubt, Place};
use super::sharing::OF_ONE_HOST;
use super::walker::Walker;
use crate::ansible::inventory::DirectGroups;
use crate::diagnostic::Result;
use crate::fleet::NodeId;
use crate::value::{Map, Text, Value};

/// What a task did on one host, with all that this depended on.
pub struct Precedent {
    evaluation: Evaluation,
    names: Vec<Text>,
    inputs: Inputs,
}

struct Inputs {
    /// What the task had for each of the names.
    values: Vec<Option<Value>>,
    /// The host's groups, if `group_names` was read.
    groups: Option<DirectGroups>,
    /// Why the host may not get to the task.
    doubt: Option<Arc<Doubt>>,
    added_facts: Arc<Map>,
    standing: Standing,
}

#[derive(PartialEq, Eq)]
struct Standing {
    may_have_gathered: bool,
    may_have_more_facts: bool,
    has_role_begun: bool,
}

impl Precedent {
    /// Returns `None` if the evaluation cannot hold for another host, or was too quick to be worth it.
    pub fn of(
        walker: &Walker,
        evaluation: &Evaluation,
        doubt: &Option<Arc<Doubt>>,
    ) -> Result<Option<Self>> {
        let is_trivial = evaluation.names.is_empty() && evaluation.items.is_empty();
        if is_trivial
            || evaluation.names.iter().any(|name| OF_ONE_HOST.contains(&name.as_str()))
            || !evaluation.inclusions.is_empty()
            || !evaluation.regroupings.is_empty()
            || evaluation.changes.iter().any(|(_, delegate)| delegate.is_some())
        {
            return Ok(None);
        }
        let mut names = evaluation.names.clone();
        names.sort_unstable();
        names.dedup();
        let inputs = Inputs::of(walker, evaluation.node, &evaluation.place, &names, doubt)?;
        Ok(inputs.map(|inputs| {
            let evaluation = evaluation.repeated_for(evaluation.node, evaluation.place.clone());
            Self { evaluation, names, inputs }
        }))
    }

    /// Returns the same evaluation for another host, if that has the same inputs.
    pub fn repeat(
        &self,
        walker: &Walker,
        node: NodeId,
        place: &Place,
        doubt: &Option<Arc<Doubt>>,
    ) -> Result<Option<Evaluation>> {
        let inputs = Inputs::of(walker, node, place, &self.names, doubt)?;
        if !inputs.is_some_and(|inputs| inputs.are_same(&self.inputs)) {
            return Ok(None);
        }
        let mut evaluation = self.evaluation.repeated_for(node, place.clone());
        let behaviour = place.stage.world.renderer.project().config().hash_behaviour.value;
        for (change, _) in &evaluation.changes {
            Arc::make_mut(&mut evaluation.state).apply(change, behaviour);
        }
        Ok(Some(evaluation))
    }
}

impl Inputs {
    /// Returns `None` for a host with facts of its own, or with groups that are in doubt.
    fn of(
        walker: &Walker,
        node: NodeId,
        place: &Place,
        names: &[Text],
        doubt: &Option<Arc<Doubt>>,
    ) -> Result<Option<Self>> {
        let world = &place.stage.world;
        let project = world.renderer.project();
        let inventory = world.inventory();
        if project.facts().are_supplied(inventory.host_name(node), project.loader())
            || world.doubt_about_member(node, None).is_some()
        {
            return Ok(None);
        }
        let variables = walker.view(node, place).variables()?;
        let reads_groups = names.iter().any(|name| name == "group_names");
        let facts = &place.state.facts;
        Ok(Some(Self {
            values: names.iter().map(|name| variables.get(name)).collect(),
            groups: reads_groups.then(|| inventory.host(node).groups.clone()),
            doubt: doubt.clone(),
            added_facts: facts.added.clone(),
            standing: Standing {
                may_have_gathered: facts.may_be_gathered,
                may_have_more_facts: facts.may_be_extended,
                has_role_begun: walker.hosts[&node].progress.has_role_begun(&place.site),
            },
        }))
    }

    fn are_same(&self, other: &Self) -> bool {
        let is_same = |(a, b): (&Option<Value>, &Option<Value>)| {
            a.as_ref().map(Identity::of) == b.as_ref().map(Identity::of)
        };
        self.values.iter().zip(&other.values).all(is_same)
            && self.groups == other.groups
            && self.doubt.as_ref().map(Arc::as_ptr) == other.doubt.as_ref().map(Arc::as_ptr)
            && self.added_facts == other.added_facts
            && self.standing == other.standing
    }
}
