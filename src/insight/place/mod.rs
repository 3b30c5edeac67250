//! In which file to set a key so that it wins on the wanted nodes.

mod trials;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::path::Path;

use foldhash::HashSet;
use indexmap::IndexMap;

use trials::Trials;

use super::each::for_each;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::{Cx, Fleet, NodeId, Place};
use crate::project::Snapshot;
use crate::value::{KeyPath, Kind, Map, OrderedMap, OrderedSet, Origin, Source, Text, Value};

/// A value that no project has.
const TRIAL_TEXT: &str = "whowins-trial-value";

/// The answer of `place`. Every list of nodes in it is sorted by name.
#[derive(Clone, Debug)]
pub struct Advice {
    pub path: KeyPath,
    pub wanted: Vec<NodeId>,
    /// The placements that reach a wanted node, best first.
    pub options: Vec<Placement>,
    /// Indexes of the fewest options found that together reach the wanted nodes and no others;
    /// empty if there are none such.
    pub exact: Vec<usize>,
    /// The wanted nodes that the best option misses, by the place that would still win there.
    pub blocked: Vec<Blocked>,
}

/// Wanted nodes that would keep their value.
#[derive(Clone, Debug)]
pub struct Blocked {
    /// The place that would still win; `None` if the key would stay undefined.
    pub winner: Option<Origin>,
    pub nodes: Vec<NodeId>,
}

/// What setting the key in one file would do.
#[derive(Clone, Debug)]
pub struct Placement {
    pub place: Place,
    /// The wanted nodes on which a definition there wins or merges.
    pub reached: Vec<NodeId>,
    /// The other nodes on which it would win or merge.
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

        let places = places_of(fleet, files, &wanted, &path, cx)?;

        let blank =
            |place: &Place| Placement { place: *place, reached: Vec::new(), extra: Vec::new() };
        let mut options: Vec<Placement> = places.values().map(blank).collect();
        let trials = Trials::new(fleet, &path, sample, &places);
        let everyone = fleet.nodes().by_name(everyone.into_iter().collect());
        let try_node = |node: &NodeId, cx: &mut Cx| trials.that_reach(*node, cx);
        for_each(&everyone, cx, try_node, |node, reaching| {
            for index in reaching {
                if is_wanted.contains(node) {
                    options[index].reached.push(*node);
                } else {
                    options[index].extra.push(*node);
                }
            }
            Ok::<_, Diagnostic>(())
        })?;
        options.retain(|option| !option.reached.is_empty());
        options.sort_by_cached_key(|option| {
            let Place { file, exists } = option.place;
            let missed = wanted.len() - option.reached.len();
            (option.extra.len(), missed, !is_named(fleet, file, pattern), !exists, file.name())
        });

        let exact = exact_cover(&options, is_wanted);
        let mut advice = Self { path: path.clone(), wanted, options, exact, blocked: Vec::new() };
        advice.blocked = advice.find_blocked(fleet, &trials, cx)?;
        advice.warn_of_other_steps(fleet, &trials, cx)?;
        Ok(advice)
    }

    fn find_blocked(
        &self,
        fleet: &dyn Fleet,
        trials: &Trials,
        cx: &mut Cx,
    ) -> Result<Vec<Blocked>> {
        let missed = match self.options.first() {
            Some(best) => self.missed(best),
            None => self.wanted.clone(),
        };
        let file = self.options.first().map(|best| best.place.file);
        let key = self.path.to_string();
        let look_up = |node: &NodeId, cx: &mut Cx| {
            let in_data = fleet.lookup(*node, &key, cx)?.value.map(|value| value.origin);
            let in_steps = trials.winners_over(*node, file).into_iter().next();
            Ok(in_steps.map_or(in_data, |(_, winner)| winner))
        };
        let mut by_winner: IndexMap<Option<Origin>, Vec<NodeId>> = IndexMap::new();
        for_each(&missed, cx, look_up, |node, winner| {
            by_winner.entry(winner).or_default().push(*node);
            Ok::<_, Diagnostic>(())
        })?;
        Ok(by_winner.into_iter().map(|(winner, nodes)| Blocked { winner, nodes }).collect())
    }

    /// Warns where the best option reaches a node, and yet some of its steps would not see it.
    fn warn_of_other_steps(&self, fleet: &dyn Fleet, trials: &Trials, cx: &mut Cx) -> Result<()> {
        let Some(best) = self.options.first() else { return Ok(()) };
        let ask = |node: &NodeId, _: &mut Cx| Ok(trials.winners_over(*node, Some(best.place.file)));
        let mut first_nodes: IndexMap<Origin, (Text, NodeId)> = IndexMap::new();
        for_each(&best.reached, cx, ask, |node, winners| {
            for (scope, winner) in winners {
                if let Some(winner) = winner {
                    first_nodes.entry(winner).or_insert((scope, *node));
                }
            }
            Ok::<_, Diagnostic>(())
        })?;
        for (winner, (scope, node)) in first_nodes {
            let name = fleet.nodes().name(node);
            let message = format!("in {scope}, this still beats {} on {name}", best.place.file);
            cx.warn(Diagnostic::at(winner, message));
        }
        Ok(())
    }

    /// The wanted nodes that the option does not reach.
    pub fn missed(&self, option: &Placement) -> Vec<NodeId> {
        // Both lists are in the same order.
        let mut reached = option.reached.iter().peekable();
        self.wanted.iter().filter(|node| reached.next_if_eq(node).is_none()).copied().collect()
    }
}

/// The files in which the key could be set for any of these nodes.
fn places_of(
    fleet: &dyn Fleet,
    files: &Snapshot,
    nodes: &[NodeId],
    path: &KeyPath,
    cx: &mut Cx,
) -> Result<OrderedMap<Source, Place>> {
    let mut places = OrderedMap::default();
    let ask = |node: &NodeId, cx: &mut Cx| fleet.places(*node, path, cx);
    for_each(nodes, cx, ask, |_, own| {
        places.extend(own.into_iter().map(|place| (place.file, place)));
        Ok::<_, Diagnostic>(())
    })?;
    // A file that git ignores would reach nobody else's checkout.
    places.retain(|file, _| !files.is_ignored(file.name().as_str().as_ref()));
    Ok(places)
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

/// See `Advice::exact`. Again and again, it takes the option without extra nodes that reaches the
/// most nodes still left.
fn exact_cover(options: &[Placement], mut left: HashSet<NodeId>) -> Vec<usize> {
    let clean = options.iter().enumerate().filter(|(_, option)| option.extra.is_empty());
    // Each option with the most that it can gain. Of equal ones, the earlier option comes first.
    let mut queue: BinaryHeap<(usize, Reverse<usize>)> =
        clean.map(|(index, option)| (option.reached.len(), Reverse(index))).collect();
    let mut chosen = Vec::new();
    while let Some((expected_gain, Reverse(index))) = queue.pop() {
        let reached = &options[index].reached;
        let gain = reached.iter().filter(|node| left.contains(node)).count();
        if gain == expected_gain {
            for node in reached {
                left.remove(node);
            }
            chosen.push(index);
        } else if gain > 0 {
            // Options that were chosen since have taken some of its nodes.
            queue.push((gain, Reverse(index)));
        }
    }
    if left.is_empty() { chosen } else { Vec::new() }
}
