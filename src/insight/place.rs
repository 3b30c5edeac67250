//! In which file to set a key so that it wins on the wanted nodes. Each file is tried: the ordinary
//! merge runs with a definition put into it, so precedence is not worked out a second way.

use std::collections::BinaryHeap;

use foldhash::HashSet;
use indexmap::IndexMap;

use super::each::for_each;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::{Cx, Fleet, NodeId, Place, Trial};
use crate::value::{KeyPath, Kind, Map, OrderedMap, OrderedSet, Origin, Source, Value};

/// No file has this line, so a piece of a result that has it came from the trial.
const TRIAL_LINE: u32 = u32::MAX;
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
    /// `key` is as the user typed it.
    pub fn ask(fleet: &dyn Fleet, wanted: &[NodeId], key: &str, cx: &mut Cx) -> Result<Self> {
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
        let blank = |place: &Place| Placement { place: *place, reached: Vec::new(), extra: Vec::new() };
        let mut options: Vec<Placement> = places.values().map(blank).collect();
        let trials = Trials { fleet, key: path.to_string(), path: &path, sample };
        let everyone = fleet.nodes().by_name(everyone.into_iter().collect());
        for_each(
            &everyone,
            cx,
            |node, cx| trials.that_reach(*node, &places, cx),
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
            (option.extra.len(), wanted.len() - option.reached.len(), !option.place.exists, option.place.file.name())
        });

        let exact = cover(&options, is_wanted);
        let mut advice = Self { path: path.clone(), wanted, options, exact, blocked: Vec::new() };
        let missed = advice.options.first().map_or_else(|| advice.wanted.clone(), |best| advice.missed(best));
        let mut blocked: IndexMap<Option<Origin>, Vec<NodeId>> = IndexMap::new();
        for_each(
            &missed,
            cx,
            |node, cx| fleet.lookup(*node, &trials.key, cx),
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

struct Trials<'a> {
    fleet: &'a dyn Fleet,
    path: &'a KeyPath,
    key: String,
    /// A value that no node has.
    sample: Value,
}

impl Trials<'_> {
    /// The indexes of the places from which a definition would reach the node.
    fn that_reach(&self, node: NodeId, places: &OrderedMap<Source, Place>, cx: &mut Cx) -> Result<Vec<usize>> {
        // A node also reads files that are no place of its own: an SLS that another includes.
        let (_, trace) = cx.traced(|cx| self.fleet.lookup(node, &self.key, cx));
        let own = self.fleet.places(node, self.path, cx)?.into_iter().map(|place| place.file);
        let read: OrderedSet<Source> = own.chain(trace.layers().map(|layer| layer.source)).collect();
        Ok(read
            .iter()
            .filter(|file| places.contains_key(*file) && self.reaches(node, **file))
            .filter_map(|file| places.get_index_of(file))
            .collect())
    }

    fn reaches(&self, node: NodeId, file: Source) -> bool {
        let origin = file.line(TRIAL_LINE);
        let trial = Trial { file, path: self.path.clone(), value: self.sample.all_at(origin) };
        let found = self.fleet.lookup(node, &self.key, &mut Cx::trying(trial));
        found.ok().and_then(|found| found.value).is_some_and(|value| holds_piece_from(&value, origin))
    }
}

fn holds_piece_from(value: &Value, origin: Origin) -> bool {
    let mut children = value.exposed().children().peekable();
    if children.peek().is_none() {
        value.origin == origin
    } else {
        children.any(|child| holds_piece_from(child, origin))
    }
}

/// What the typed key means, and a new value of the kind that it has, so that it merges as a real
/// one would.
fn sample(fleet: &dyn Fleet, nodes: &OrderedSet<NodeId>, key: &str, cx: &mut Cx) -> Result<(KeyPath, Value)> {
    let mut path = KeyPath::parse(key);
    for node in nodes {
        let found = fleet.lookup(*node, key, cx)?;
        path = found.path;
        match found.value.as_ref().map(|value| &value.exposed().kind) {
            Some(Kind::Map(_)) => return Ok((path, Map::from_iter([(TRIAL_TEXT.into(), TRIAL_TEXT.into())]).into())),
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
