//! In which file to set a key so that it wins on the wanted nodes.

mod trials;

use std::collections::BinaryHeap;
use std::path::Path;

use foldhash::HashSet;
use indexmap::IndexMap;

use trials::Trials;

use super::each::for_each;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::{Cx, Fleet, NodeId, Place};
use crate::project::Snapshot;
use crate::value::{KeyPath, Kind, Map, OrderedMap, OrderedSet, Origin, Source, Value};

const TRIAL_TEXT: &str = "whowins-trial-value";

/// Every list of nodes in it is sorted by name.
#[derive(Clone, Debug)]
pub struct Advice {
    pub path: KeyPath,
    pub wanted: Vec<NodeId>,
    /// Those that reach a wanted node, best first.
    pub options: Vec<Placement>,
    /// Indexes of the fewest options found that together reach the wanted nodes and no others;
    /// empty if there are none such.
    pub exact: Vec<usize>,
    /// The wanted nodes that the best option misses, by the place that would still win there.
    pub blocked: Vec<(Option<Origin>, Vec<NodeId>)>,
}

#[derive(Clone, Debug)]
pub struct Placement {
    pub place: Place,
    /// The wanted nodes on which a definition there wins or merges.
    pub reached: Vec<NodeId>,
    /// The others on which it does.
    pub extra: Vec<NodeId>,
}

impl Advice {
    /// `key` is as the user typed it, and so is the `pattern` that targets the `wanted` nodes.
    pub fn ask(
        fleet: &dyn Fleet,
        files: &Snapshot,
        pattern: &str,
        wanted: &[NodeId],
        key: &str,
        cx: &mut Cx,
    ) -> Result<Self> {
        let wanted = fleet.nodes().by_name(wanted.to_vec());
        let is_wanted: HashSet<NodeId> = wanted.iter().copied().collect();
        let everyone = fleet.everyone(cx).map_err(|error| error.in_pattern(""))?;
        let everyone: OrderedSet<NodeId> = wanted.iter().copied().chain(everyone).collect();
        let (path, sample) = sample(fleet, &everyone, key, cx)?;

        let mut places = OrderedMap::default();
        for_each(
            &wanted,
            cx,
            |node, cx| fleet.places(*node, &path, cx),
            |_, own| {
                places.extend(own.into_iter().map(|place| (place.file, place)));
                Ok::<_, Diagnostic>(())
            },
        )?;
        // A file that git ignores would reach nobody else's checkout.
        places.retain(|file, _| !files.is_ignored(file.name().as_str().as_ref()));
        let blank =
            |place: &Place| Placement { place: *place, reached: Vec::new(), extra: Vec::new() };
        let mut options: Vec<Placement> = places.values().map(blank).collect();
        let trials = Trials::new(fleet, &path, sample, &places);
        let everyone = fleet.nodes().by_name(everyone.into_iter().collect());
        for_each(
            &everyone,
            cx,
            |node, cx| trials.that_reach(*node, cx),
            |node, reaching| {
                for index in reaching {
                    let Placement { reached, extra, .. } = &mut options[index];
                    if is_wanted.contains(node) { reached } else { extra }.push(*node);
                }
                Ok::<_, Diagnostic>(())
            },
        )?;
        options.retain(|option| !option.reached.is_empty());
        options.sort_by_cached_key(|option| {
            let Place { file, exists } = option.place;
            let missed = wanted.len() - option.reached.len();
            (option.extra.len(), missed, !is_named(fleet, file, pattern), !exists, file.name())
        });

        let exact = cover(&options, is_wanted);
        let mut advice = Self { path: path.clone(), wanted, options, exact, blocked: Vec::new() };
        let missed = advice
            .options
            .first()
            .map_or_else(|| advice.wanted.clone(), |best| advice.missed(best));
        let mut blocked: IndexMap<Option<Origin>, Vec<NodeId>> = IndexMap::new();
        for_each(
            &missed,
            cx,
            |node, cx| fleet.lookup(*node, &path.to_string(), cx),
            |node, found| {
                blocked.entry(found.value.map(|value| value.origin)).or_default().push(*node);
                Ok::<_, Diagnostic>(())
            },
        )?;
        advice.blocked = blocked.into_iter().collect();
        Ok(advice)
    }

    /// The wanted nodes that the option does not reach.
    pub fn missed(&self, option: &Placement) -> Vec<NodeId> {
        let mut reached = option.reached.iter().peekable();
        self.wanted.iter().filter(|node| reached.next_if_eq(node).is_none()).copied().collect()
    }
}

/// Whether the file is that of a group which the pattern names: `group_vars/web.yml` for `web:&eu`.
fn is_named(fleet: &dyn Fleet, file: Source, pattern: &str) -> bool {
    let name = file.name();
    let stems = || Path::new(name.as_str()).ancestors().filter_map(Path::file_stem);
    let mut terms = pattern.split([':', ',', '&', ' ']);
    terms.any(|term| stems().any(|stem| stem == term) && fleet.nodes().id(term).is_none())
}

/// What the typed key means, and a new value of the kind that it has, so that it merges as a real
/// one would.
fn sample(
    fleet: &dyn Fleet,
    nodes: &OrderedSet<NodeId>,
    key: &str,
    cx: &mut Cx,
) -> Result<(KeyPath, Value)> {
    let mut path = KeyPath::parse(key);
    for node in nodes {
        let found = fleet.lookup(*node, key, cx)?;
        path = found.path;
        match found.value.as_ref().map(|value| &value.exposed().kind) {
            Some(Kind::Map(_)) => {
                return Ok((path, Map::from_iter([(TRIAL_TEXT.into(), TRIAL_TEXT.into())]).into()));
            }
            Some(Kind::List(_)) => return Ok((path, [TRIAL_TEXT].into_iter().collect())),
            Some(_) => break,
            None => {}
        }
    }
    Ok((path, TRIAL_TEXT.into()))
}

/// Greedy: the option without extra nodes that reaches the most nodes still left, again and again.
fn cover(options: &[Placement], mut left: HashSet<NodeId>) -> Vec<usize> {
    let clean = options.iter().enumerate().filter(|(_, option)| option.extra.is_empty());
    let mut queue: BinaryHeap<_> =
        clean.map(|(index, option)| (option.reached.len(), std::cmp::Reverse(index))).collect();
    let mut chosen = Vec::new();
    while let Some((counted, rank)) = queue.pop() {
        let reached = &options[rank.0].reached;
        match reached.iter().filter(|node| left.contains(node)).count() {
            0 => {}
            gain if gain < counted => queue.push((gain, rank)),
            _ => {
                reached.iter().for_each(|node| _ = left.remove(node));
                chosen.push(rank.0);
            }
        }
    }
    if left.is_empty() { chosen } else { Vec::new() }
}
