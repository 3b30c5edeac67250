//! Which hosts a play runs on, in which order and in which batches.

use std::sync::{Arc, OnceLock};

use foldhash::{HashMap, HashSet};

use super::itinerary::Doubt;
use super::world::World;
use crate::ansible::dialect::as_items;
use crate::ansible::inventory::Inventory;
use crate::ansible::inventory::pattern::{self, PatternTerm};
use crate::ansible::playbook::Play;
use crate::ansible::project::AnsibleProject;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::{NodeId, PatternError, Selection};
use crate::format::glob::has_wildcards;
use crate::value::{Origin, Value};

/// The hosts of a play.
#[derive(Default)]
pub struct Casting {
    pub batches: Vec<Arc<PlayHosts>>,
    seats: HashMap<NodeId, Seat>,
    /// The hosts that are in the play only if they have joined a group.
    pub doubts: HashMap<NodeId, Arc<Doubt>>,
}

/// Where a host stands among the hosts of a play.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Seat {
    pub batch: usize,
    /// The position in the batch.
    pub position: usize,
}

/// The hosts of a play, as one batch of them sees it.
#[derive(Clone, Default)]
pub struct PlayHosts {
    pub all: Arc<HostList>,
    pub batch: Arc<HostList>,
    /// Those of `all` and of `batch` that `meta: end_host` has not taken out.
    pub left: Arc<HostList>,
    pub left_in_batch: Arc<HostList>,
    /// Why the lists may not be right.
    pub doubt: Option<Arc<Doubt>>,
    /// Why more hosts may have been taken out.
    pub doubt_about_ended: Option<Arc<Doubt>>,
}

#[derive(Default)]
pub struct HostList {
    pub nodes: Vec<NodeId>,
    names: OnceLock<Value>,
}

/// Whether a term of a pattern names a host.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Match {
    No,
    Perhaps,
    Yes,
}

impl Casting {
    /// `patterns` and `serial` are the play's, rendered.
    pub fn new(
        play: &Play,
        world: &World,
        patterns: &[String],
        serial: Option<&Value>,
    ) -> Result<Self> {
        let project = world.renderer.project();
        let inventory = world.inventory();
        let version = project.config().version;
        let terms: Vec<_> = patterns.iter().flat_map(|it| pattern::split(it, version)).collect();
        if terms.is_empty() {
            return Ok(Self::default());
        }
        let in_pattern = |error: PatternError| Diagnostic::at(play.pattern.origin, error.message);
        let mut nodes = pattern::select(inventory, &terms).map_err(in_pattern)?.nodes;
        let doubts = add_doubtful_hosts(world, &terms, &mut nodes);
        if let Some(limit) = &project.options().limit {
            let selection = limited_hosts(project, inventory, limit)
                .map_err(|error| error.in_pattern(limit))?;
            let let_through: HashSet<_> = selection.nodes.into_iter().collect();
            nodes.retain(|node| let_through.contains(node));
        }
        // The order of the play shows in its batches alone.
        let all = HostList::of(nodes.clone());
        match play.order.as_ref().and_then(Value::as_str) {
            Some("sorted") => nodes.sort_by_key(|node| inventory.host_name(*node)),
            Some("reverse_sorted") => {
                nodes.sort_by_key(|it| std::cmp::Reverse(inventory.host_name(*it)));
            }
            Some("reverse_inventory") => nodes.reverse(),
            _ => {}
        }
        let mut of_groups = terms.iter().map(|term| term.text.trim_start_matches(['!', '&']));
        let doubt =
            of_groups.find_map(|name| world.doubt_about_group(as_group_name(name))).cloned();
        let mut casting = Self { doubts, ..Self::default() };
        for batch in batches(&nodes, serial) {
            let seat = |position| Seat { batch: casting.batches.len(), position };
            casting.seats.extend(batch.iter().enumerate().map(|(at, node)| (*node, seat(at))));
            let is_whole = batch == all.nodes;
            let batch = if is_whole { all.clone() } else { HostList::of(batch.to_vec()) };
            casting.batches.push(Arc::new(PlayHosts {
                all: all.clone(),
                left: all.clone(),
                left_in_batch: batch.clone(),
                batch,
                doubt: doubt.clone(),
                doubt_about_ended: None,
            }));
        }
        Ok(casting)
    }

    /// Lists the hosts, batch by batch.
    pub fn hosts(&self) -> impl Iterator<Item = NodeId> {
        self.batches.iter().flat_map(|hosts| hosts.batch.nodes.iter().copied())
    }

    /// Lists the batches that have some of these hosts, each with those hosts in its own order.
    pub fn batches_among(&self, nodes: &[NodeId]) -> Vec<(Arc<PlayHosts>, Vec<NodeId>)> {
        let mut seats: Vec<_> =
            nodes.iter().filter_map(|node| Some((self.seat_of(*node)?, *node))).collect();
        seats.sort_unstable();
        let batches = seats.chunk_by(|(a, _), (b, _)| a.batch == b.batch);
        let with_hosts = |seats: &[(Seat, NodeId)]| {
            (self.batches[seats[0].0.batch].clone(), seats.iter().map(|it| it.1).collect())
        };
        batches.map(with_hosts).collect()
    }

    /// Returns `None` if the play does not run on the host.
    pub fn seat_of(&self, node: NodeId) -> Option<Seat> {
        self.seats.get(&node).copied()
    }
}

impl PlayHosts {
    /// Returns the hosts after `meta: end_host` has taken these out.
    pub fn without(&self, ended: &HashSet<NodeId>) -> Self {
        let rest = |list: &HostList| {
            HostList::of(list.nodes.iter().copied().filter(|node| !ended.contains(node)).collect())
        };
        Self { left: rest(&self.left), left_in_batch: rest(&self.left_in_batch), ..self.clone() }
    }
}

impl HostList {
    fn of(nodes: Vec<NodeId>) -> Arc<Self> {
        Arc::new(Self { nodes, names: OnceLock::new() })
    }

    pub fn names(&self, inventory: &Inventory) -> Value {
        let name = |node: &NodeId| Value::text(inventory.host_name(*node), Origin::BUILT_IN);
        self.names.get_or_init(|| self.nodes.iter().map(name).collect()).clone()
    }
}

/// Splits the hosts as `serial` says. Its last size holds for all further batches.
fn batches<'a>(mut nodes: &'a [NodeId], serial: Option<&Value>) -> Vec<&'a [NodeId]> {
    let total = nodes.len();
    let size_of = |size: &Value| match size.as_str().map(str::trim) {
        Some(text) => match text.strip_suffix('%') {
            Some(share) => Some((share.parse::<usize>().ok()?.saturating_mul(total) / 100).max(1)),
            None => text.parse().ok(),
        },
        None => size.as_int()?.try_into().ok(),
    };
    let sizes = serial.map(as_items).unwrap_or_default();
    let mut batches = Vec::new();
    while !nodes.is_empty() {
        let size = sizes.get(batches.len()).or(sizes.last()).and_then(size_of);
        let size = size.filter(|size| *size > 0).map_or(nodes.len(), |size| size.min(nodes.len()));
        let (batch, rest) = nodes.split_at(size);
        batches.push(batch);
        nodes = rest;
    }
    batches
}

/// Returns the term if it can name only the group of that name.
fn as_group_name(term: &str) -> Option<&str> {
    Some(term).filter(|term| !term.starts_with('~') && !has_wildcards(term))
}

/// Adds the hosts that the terms select if undecided tasks have put them into groups, and returns
/// the doubt about each host whose selection hangs on that.
fn add_doubtful_hosts(
    world: &World,
    terms: &[PatternTerm],
    nodes: &mut Vec<NodeId>,
) -> HashMap<NodeId, Arc<Doubt>> {
    let mut doubts = HashMap::default();
    let doubtful_hosts = world.doubtful_hosts();
    if doubtful_hosts.is_empty() {
        return doubts;
    }
    let name_of = |term: &PatternTerm<'_>| term.text.trim_start_matches(['!', '&']).to_owned();
    let members_of = |term: &PatternTerm| {
        let named =
            pattern::select(world.inventory(), &[PatternTerm { text: &name_of(term), at: 0 }]);
        named.map(|selection| selection.nodes.into_iter().collect()).unwrap_or_default()
    };
    let members: Vec<HashSet<NodeId>> = terms.iter().map(members_of).collect();
    let selected: HashSet<NodeId> = nodes.iter().copied().collect();
    for node in doubtful_hosts {
        let mut cause = None;
        let mut included = None;
        let mut allowed = Match::Yes;
        for (term, members) in terms.iter().zip(&members) {
            let doubt = world.doubt_about_member(node, as_group_name(&name_of(term)));
            let found = match doubt {
                _ if members.contains(&node) => Match::Yes,
                Some(_) => Match::Perhaps,
                None => Match::No,
            };
            cause = cause.or(doubt.filter(|_| found == Match::Perhaps));
            match (term.text.as_bytes().first(), found) {
                (Some(b'!'), Match::Yes) => allowed = Match::No,
                (Some(b'!'), Match::No) => {}
                (Some(b'!' | b'&'), _) => allowed = allowed.min(found),
                _ => included = included.max(Some(found)),
            }
        }
        if let (Match::Perhaps, Some(cause)) = (included.unwrap_or(Match::Yes).min(allowed), cause)
        {
            doubts.insert(node, cause.clone());
            nodes.extend((!selected.contains(&node)).then_some(node));
        }
    }
    doubts
}

/// Returns the hosts that `--limit` lets through. There, `@FILE` stands for the lines of a file.
pub fn limited_hosts(
    project: &AnsibleProject,
    inventory: &Inventory,
    pattern: &str,
) -> std::result::Result<Selection, PatternError> {
    let typed = pattern::split(pattern, project.config().version);
    let mut texts = Vec::new();
    for term in &typed {
        texts.push(match term.text.strip_prefix('@') {
            Some(path) => project
                .files()
                .read_text(project.options().expand_path(path))
                .map_err(|error| PatternError { message: error.to_string(), at: term.at })?,
            None => term.text.into(),
        });
    }
    let mut terms = Vec::new();
    for (term, text) in typed.iter().zip(&texts) {
        let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
        terms.extend(lines.map(|text| PatternTerm { text, at: term.at }));
    }
    pattern::select_as_configured(inventory, &terms, project.config())
}
