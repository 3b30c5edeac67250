//! One itinerary for all hosts that agree on what the walk read. Most conditions and loops read a few
//! variables of groups, so a large fleet has few itineraries.

use std::sync::{Arc, PoisonError, RwLock};

use super::casting::Seat;
use super::inputs::HostInputs;
use super::itinerary::Itinerary;
use super::run::Run;
use crate::ansible::config::VarsRoot;
use crate::ansible::inventory::DirectGroups;
use crate::ansible::variables::VariableStack;
use crate::diagnostic::Result;
use crate::fleet::NodeId;
use crate::project::BoundedMemo;
use crate::value::{Kind, Origin, Text, Value};

/// How many visits the kept itineraries of one run may hold in all.
const MAX_KEPT_VISITS: usize = 500_000;
/// How many lists of names are tried for a host. Hosts that take other branches read other names.
const MAX_NAME_LISTS: usize = 16;

/// The variables that differ from host to host, and that no layer of a host holds.
pub const OF_ONE_HOST: [&str; 6] = [
    "inventory_hostname",
    "inventory_hostname_short",
    "inventory_file",
    "inventory_dir",
    "ansible_facts",
    "hostvars",
];

#[derive(Default)]
pub struct SharedItineraries {
    /// The names that earlier walks read, each list sorted.
    name_lists: RwLock<Vec<Arc<[Text]>>>,
    kept: BoundedMemo<Inputs, Arc<Itinerary>, MAX_KEPT_VISITS>,
}

/// All that an itinerary depends on.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Inputs {
    OneHost(NodeId),
    Values {
        /// The position of the list of names in `SharedItineraries::name_lists`.
        names: usize,
        /// The host's batch in each play, and whether it is the first of that.
        seats: Vec<Option<Seat>>,
        has_facts: bool,
        /// The host's groups, if `group_names` was read.
        groups: Option<DirectGroups>,
        /// What the host's own layers have for each name, in each of its plays.
        values: Vec<Option<Input>>,
    },
}

/// A value with all that equality leaves out and that could show in an itinerary.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Input {
    value: Value,
    origin: Option<Origin>,
    secrecy: Vec<bool>,
}

impl SharedItineraries {
    /// Returns the itinerary of a host with these seats, which `walk` makes if no other host had
    /// the same inputs.
    pub fn get_or_walk(
        &self,
        run: &Run,
        host: &HostInputs,
        seats: Vec<Option<Seat>>,
        walk: impl FnOnce() -> Result<Option<Itinerary>>,
    ) -> Result<Option<Arc<Itinerary>>> {
        if host.trial.is_some() {
            return Ok(walk()?.map(Arc::new));
        }
        let stacks = own_variables(run, host, &seats)?;
        let inputs_for =
            |position, names: &[Text]| Inputs::of(run, host.node, position, names, &seats, &stacks);
        let lists = self.name_lists.read().unwrap_or_else(PoisonError::into_inner).clone();
        let by_values =
            lists.iter().enumerate().map(|(position, names)| inputs_for(position, names));
        if let Some(known) =
            by_values.chain([Inputs::OneHost(host.node)]).find_map(|it| self.kept.get(&it))
        {
            return Ok(Some(known));
        }
        let Some(itinerary) = walk()? else { return Ok(None) };
        let mut names: Vec<Text> = itinerary.names.iter().cloned().collect();
        names.sort_unstable();
        let is_shareable = run.start.renderer.project().config().playbook_vars_root
            == VarsRoot::Top
            && !names.iter().any(|name| OF_ONE_HOST.contains(&name.as_str()));
        let inputs = match is_shareable.then(|| self.position_of(&names)).flatten() {
            Some(position) => inputs_for(position, &names),
            None => Inputs::OneHost(host.node),
        };
        let size = itinerary.visits.iter().map(|visit| 1 + visit.items.len()).sum();
        Ok(Some(self.kept.offer(inputs, itinerary.into(), size).0))
    }

    /// Finds or adds a list of names. Returns `None` if there is no room for it.
    fn position_of(&self, names: &[Text]) -> Option<usize> {
        let mut lists = self.name_lists.write().unwrap_or_else(PoisonError::into_inner);
        let known = lists.iter().position(|list| **list == *names);
        if known.is_none() && lists.len() < MAX_NAME_LISTS {
            lists.push(names.into());
            return Some(lists.len() - 1);
        }
        known
    }
}

/// Returns what the host has of its own: its layers beside each playbook directory, and the
/// `vars_files` whose names it chooses.
fn own_variables(
    run: &Run,
    host: &HostInputs,
    seats: &[Option<Seat>],
) -> Result<Vec<VariableStack>> {
    let behaviour = run.start.renderer.project().config().hash_behaviour.value;
    let mut stacks = Vec::new();
    let mut last_base_dir = None;
    for (position, play) in run.plays().filter(|(position, _)| seats[*position].is_some()) {
        if last_base_dir
            .replace(play.base_dir())
            .is_none_or(|last| !Arc::ptr_eq(last, play.base_dir()))
        {
            let mut stack = VariableStack::new(behaviour);
            host.layers(&run.start, std::slice::from_ref(play.base_dir()))?.push_onto(&mut stack);
            stacks.push(stack);
        }
        if play.has_templated_vars_files() {
            let mut stack = VariableStack::new(behaviour);
            for set in &host.vars_files(run, &run.stage(position, &run.start, Arc::default()))?.sets
            {
                stack.push(set.data());
            }
            stacks.push(stack);
        }
    }
    Ok(stacks)
}

impl Inputs {
    fn of(
        run: &Run,
        node: NodeId,
        position: usize,
        names: &[Text],
        seats: &[Option<Seat>],
        stacks: &[VariableStack],
    ) -> Self {
        let project = run.start.renderer.project();
        let inventory = run.start.inventory();
        let reads_groups = names.iter().any(|name| name == "group_names");
        let values_in =
            |stack| names.iter().map(move |name| VariableStack::get(stack, name).map(Input::of));
        Self::Values {
            names: position,
            seats: seats.to_vec(),
            has_facts: project.facts().are_supplied(inventory.host_name(node), project.loader()),
            groups: reads_groups.then(|| inventory.host(node).groups.clone()),
            values: stacks.iter().flat_map(values_in).collect(),
        }
    }
}

impl Input {
    fn of(value: Value) -> Self {
        // Nothing that is made from a switch keeps its place, and switches are set in many places.
        let origin = (!matches!(value.kind, Kind::Bool(_))).then_some(value.origin);
        Self { origin, secrecy: value.secrecy(), value }
    }
}
