//! The values that one use of a key gets across the fleet.

use std::cmp::Reverse;

use super::data::{Outcome, StepValues, at_path};
use super::{Inspector, Role, Subject, settle};
use crate::diagnostic::Result;
use crate::fleet::lines::{Seen, on_each};
use crate::fleet::{Cx, NodeId};
use crate::insight::key_views::ViewAnswers;
use crate::value::{KeyPath, OrderedMap, Origin, Value};

pub struct Values {
    /// Commonest first. A node has several if it comes to the place in several ways.
    pub distinct: Vec<DistinctValue>,
    pub node_count: usize,
    /// Whether any node is known to come to the place. If none is, the values are those that the
    /// key has anywhere in the fleet.
    pub is_reached: bool,
}

pub struct DistinctValue {
    /// `None` where the key is undefined.
    pub value: Option<Value>,
    pub nodes: Vec<NodeId>,
    /// The lines that give it, each with its count of nodes, commonest first.
    pub winners: Vec<(Origin, usize)>,
}

#[derive(Default)]
struct Tally {
    nodes: Vec<NodeId>,
    by_winner: OrderedMap<Origin, Vec<NodeId>>,
}

impl Inspector {
    pub fn values(&self, subject: &Subject, cx: &mut Cx) -> Result<Values> {
        let key = &subject.key;
        let mut seen = match self.fleet().lines() {
            Some(lines) => {
                lines.values_at(self.point(subject.at.source, subject.bytes.start), key, cx)?
            }
            None => Vec::new(),
        };
        if seen.is_empty()
            && let Role::Use { within: Some(definition) } = &subject.role
        {
            // A value that loses is never computed.
            let contest = self.contest(definition, cx)?;
            seen = self.values_on(&[contest.wins, contest.undecided].concat(), key, cx)?;
        }
        if !seen.is_empty() {
            return Ok(Values::of(seen));
        }
        let mut anywhere = self.values_on(&self.nodes, key, cx)?;
        anywhere.retain(|seen| seen.value.is_some());
        Ok(Values { is_reached: false, ..Values::of(anywhere) })
    }

    /// The values that the nodes have for a key, wherever it is read.
    fn values_on(&self, nodes: &[NodeId], key: &KeyPath, cx: &mut Cx) -> Result<Vec<Seen>> {
        if nodes.is_empty() {
            return Ok(Vec::new());
        }
        let of_steps = self.step_values(key.root(), nodes, cx)?;
        let ask = |node: &NodeId, cx: &mut Cx| {
            let mut values = Vec::new();
            for written in self.written_on(*node, key, &of_steps, cx)? {
                let computed =
                    match self.fleet().lines().filter(|lines| lines.is_template(&written)) {
                        Some(lines) => lines.computed(*node, key.root(), &written, cx)?,
                        None => vec![written.clone()],
                    };
                let at = at_path(&written, key).map_or(written.origin, |part| part.origin);
                values.extend(computed.iter().map(|whole| Some(at_path(whole, key)?.at(at))));
            }
            if values.is_empty() {
                values.push(None);
            }
            Ok(Vec::from_iter(values.into_iter().map(|value| Seen { value, nodes: vec![*node] })))
        };
        Ok(on_each(nodes, cx, ask)?.into_iter().flatten().collect())
    }

    /// The values of the path's top-level key that count on a node.
    fn written_on(
        &self,
        node: NodeId,
        key: &KeyPath,
        of_steps: &StepValues,
        cx: &mut Cx,
    ) -> Result<Vec<Value>> {
        if let Outcome::Settled(value) = self.outcome(node, key.root(), of_steps, cx)? {
            let built_in = || self.fleet().lines()?.built_in(key.root());
            return Ok(Vec::from_iter(value.or_else(built_in)));
        }
        let views =
            ViewAnswers::ask(self.fleet(), node, key, cx, |view| (view.values)(&mut Cx::default()));
        match views.into_deciding() {
            none if none.is_empty() => {
                Ok(Vec::from_iter(self.value_in_data(node, key.root(), cx)?))
            }
            some => Ok(some.concat()),
        }
    }
}

impl Values {
    pub(super) fn of(all: Vec<Seen>) -> Self {
        // `Value::secrecy` keeps a secret apart from an equal value in the clear.
        let mut tallies: OrderedMap<(Option<Value>, Vec<bool>), Tally> = OrderedMap::default();
        for Seen { value, nodes } in all {
            let winners = value.as_ref().map(winners_of).unwrap_or_default();
            let secrecy = value.as_ref().map(Value::secrecy).unwrap_or_default();
            let tally = tallies.entry((value, secrecy)).or_default();
            for winner in winners {
                tally.by_winner.entry(winner).or_default().extend(&nodes);
            }
            tally.nodes.extend(nodes);
        }
        let mut distinct: Vec<_> =
            tallies.into_iter().map(|((value, _), it)| it.finish(value)).collect();
        distinct.retain(|value| !value.nodes.is_empty());
        distinct.sort_by_key(|value| (Reverse(value.nodes.len()), value.nodes[0]));
        let mut nodes = distinct.iter().flat_map(|value| &value.nodes).copied().collect();
        settle(&mut nodes);
        Self { distinct, node_count: nodes.len(), is_reached: true }
    }

    /// The lines that give any of the values, commonest first.
    pub fn winners(&self) -> Vec<Origin> {
        let mut counts: OrderedMap<Origin, usize> = OrderedMap::default();
        for (winner, count) in self.distinct.iter().flat_map(|value| &value.winners) {
            *counts.entry(*winner).or_default() += count;
        }
        counts.sort_by_cached_key(|_, count| Reverse(*count));
        counts.into_keys().collect()
    }
}

impl Tally {
    fn finish(mut self, value: Option<Value>) -> DistinctValue {
        settle(&mut self.nodes);
        let count = |(winner, mut nodes)| {
            settle(&mut nodes);
            (winner, nodes.len(), nodes.first().copied())
        };
        let mut winners: Vec<_> = self.by_winner.into_iter().map(count).collect();
        winners.sort_by_key(|(_, count, first)| (Reverse(*count), *first));
        let winners = winners.into_iter().map(|(winner, count, _)| (winner, count)).collect();
        DistinctValue { value, nodes: self.nodes, winners }
    }
}

/// The line of a value, and for one that is merged, the first line in each other file that gives a
/// part of it.
fn winners_of(value: &Value) -> Vec<Origin> {
    fn add(value: &Value, winners: &mut Vec<Origin>) {
        let is_new = winners.iter().all(|known| known.source != value.origin.source);
        if winners.is_empty() || (is_new && value.origin.source.is_file()) {
            winners.push(value.origin);
        }
        for child in value.exposed().children() {
            add(child, winners);
        }
    }
    let mut winners = Vec::new();
    add(value, &mut winners);
    winners
}
