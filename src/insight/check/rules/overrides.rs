//! Definitions that could go without any node noticing.

use foldhash::HashMap;

use crate::fleet::NodeId;
use crate::fleet::check::{
    Audit, Checks, Finding, LayerRole, Merging, Needs, Overlap, Rule, Severity,
};
use crate::insight::check::Subject;
use crate::insight::check::tally::{Spot, spot};
use crate::value::{Kind, Origin, Text, Value};

pub static DEAD_OVERRIDE: Rule = Rule {
    id: "dead-override",
    severity: Severity::Warning,
    needs: Needs::WholeFleet,
    text: "\
A definition that loses on every node it applies to, and to a different value.

Whoever reads the line believes it, and whoever edits it changes nothing.

    hosts                 [web:vars]
                          region=eu       # never wins
    group_vars/web.yml    region: us

Remove it, or move the value to a layer that wins; `whowins place` finds one. Defaults for nodes to come are left
alone: group `all`, the defaults of roles and modules, Hiera's last level, an SLS under `'*'`. So are keys that a
manifest looks up with a merge, losing to `-e`, and a file of `group_vars` that a play also loads by name.",
};

pub static REDUNDANT_OVERRIDE: Rule = Rule {
    id: "redundant-override",
    severity: Severity::Note,
    needs: Needs::WholeFleet,
    text: "\
A definition that repeats the next weaker one on every node it applies to.

It does nothing today, and when the weaker value is changed, these nodes stay behind.

    data/common.yaml    ntp::iburst: true
    data/dc/eu.yaml     ntp::iburst: true     # adds nothing

Remove it; `whowins check --patch` prints a patch that does. Left alone are a value that restores what a layer in
between changed, one that any node needs, `80` over `\"80\"`, and pinning the default of a role or module.",
};

/// How one definition fares in all its overlaps.
#[derive(Default)]
struct Record<'a> {
    overlaps: Vec<&'a Overlap>,
    wins: bool,
    /// Something keeps it from being dead, or from being redundant.
    is_alive: bool,
    is_needed: bool,
    /// A winner with another value.
    beaten_by: Option<Origin>,
    /// Its value and the next weaker one, where it wins.
    repeats: Option<(&'a Value, &'a Value)>,
}

pub fn run(&Subject { tally, checks, .. }: &Subject, audit: &mut Audit) {
    if !audit.wants(&DEAD_OVERRIDE) && !audit.wants(&REDUNDANT_OVERRIDE) {
        return;
    }
    let mut records: HashMap<Spot, Record> = HashMap::default();
    for overlap in &tally.overlaps {
        let Some(name) = overlap.path.steps().last() else { continue };
        for (position, rival) in overlap.definitions.iter().enumerate() {
            records.entry((rival.value.origin, name.clone())).or_default().add(overlap, position);
        }
    }
    records.retain(|spot, record| {
        (!record.is_alive || !record.is_needed) && !tally.merged.contains(spot)
    });

    // What is unopposed on one node is needed, and so is all that is in it.
    let alone = tally.definitions.iter().filter(|definition| definition.is_ever_alone);
    let alone = alone.map(|definition| {
        (spot(&tally.keys[definition.key], &definition.value), &definition.value)
    });
    let sources: foldhash::HashSet<_> = records.keys().map(|(at, _)| at.source).collect();
    for (spot, value) in
        alone.chain(tally.unopposed.iter().map(|(spot, value)| (spot.clone(), value)))
    {
        if sources.contains(&spot.0.source) {
            records.remove(&spot);
            forget_entries(value, &mut records);
        }
    }
    // Where dictionaries meet as wholes, nothing is known of their entries.
    for rival in tally.overlaps.iter().flat_map(|overlap| &overlap.definitions) {
        if sources.contains(&rival.value.origin.source) {
            forget_entries(&rival.value, &mut records);
        }
    }
    audit.extend(records.iter().filter_map(|((at, _), record)| record.finding(*at, checks)));
}

fn forget_entries(value: &Value, records: &mut HashMap<Spot, Record>) {
    for (key, inner) in value.as_map().into_iter().flat_map(|map| map.iter()) {
        records.remove(&spot(key, inner));
        forget_entries(inner, records);
    }
}

impl<'a> Record<'a> {
    fn add(&mut self, overlap: &'a Overlap, position: usize) {
        if self.is_alive && self.is_needed {
            return;
        }
        let (own, winner) = (&overlap.definitions[position], &overlap.definitions[0]);
        self.overlaps.push(overlap);
        self.wins |= position == 0;
        self.is_alive |=
            position == 0 || own.role != LayerRole::Override || !is_hidden(overlap, position);
        if !self.is_alive && self.beaten_by.is_none() && winner.value != own.value {
            self.beaten_by = Some(winner.value.origin);
        }
        let next = overlap.definitions.get(position + 1).filter(|next| {
            let may_go = own.role != LayerRole::Packaged
                && next.role != LayerRole::Packaged
                && !own.is_above_unread;
            may_go
                && !self.is_needed
                && is_repeated_in_vain(overlap.merging, &own.value)
                && own.value == next.value
        });
        self.is_needed |= next.is_none();
        if position == 0 {
            self.repeats = self.repeats.or(next.map(|next| (&own.value, &next.value)));
        }
    }

    fn finding(&self, at: Origin, checks: &dyn Checks) -> Option<Finding> {
        let nodes: Vec<NodeId> =
            self.overlaps.iter().flat_map(|overlap| overlap.nodes.iter().copied()).collect();
        let key = &self.overlaps.first().filter(|_| !nodes.is_empty())?.path;
        let finding = if self.wins {
            let (own, weaker) = self.repeats.filter(|_| !self.is_needed)?;
            let weaker = (templates_in(own, checks) == templates_in(weaker, checks))
                .then_some(weaker.origin)?;
            let problem = format!("{key} repeats the value that {weaker} already gives");
            // A key with nothing left under it is null, which would replace the whole dictionary.
            let fix = if key.steps().len() > 1 {
                "remove it, with any key that it leaves empty"
            } else {
                "remove it"
            };
            REDUNDANT_OVERRIDE.finding(at, key, problem).against(weaker).with_fix(fix)
        } else {
            let winner = self.beaten_by.filter(|_| !self.is_alive)?;
            let problem = format!("{key} never wins: {winner} overrides it with another value");
            DEAD_OVERRIDE
                .finding(at, key, problem)
                .against(winner)
                .with_fix("remove it, or set it in a stronger layer")
        };
        Some(finding.on(&nodes))
    }
}

fn templates_in(value: &Value, checks: &dyn Checks) -> Vec<Text> {
    let inner = value.children().flat_map(|child| templates_in(child, checks));
    checks.template_at(value.origin).into_iter().chain(inner).collect()
}

/// Whether nothing of the rival at `position` is left in the result.
fn is_hidden(overlap: &Overlap, position: usize) -> bool {
    let (own, winner) =
        (&overlap.definitions[position].value, overlap.definitions[0].value.exposed());
    let has_key = |key| {
        overlap.definitions[..position]
            .iter()
            .any(|rival| rival.value.as_map().is_some_and(|map| map.contains_key(key)))
    };
    match (overlap.merging, &winner.kind) {
        (_, Kind::Unknown(_)) | (Merging::Joined | Merging::DeepForSome, _) => false,
        (Merging::Replace, _) => true,
        (Merging::PerhapsDeep, _) => own.as_map().is_none(),
        (Merging::Shallow, _) => {
            own.as_map().is_some_and(|map| !map.is_empty() && map.keys().all(has_key))
        }
        // A template or ciphertext may turn out to be a collection before it is merged.
        (Merging::DeepWithLists, _) if super::shapes::is_computed(winner) => false,
        (Merging::DeepWithLists, Kind::List(_) | Kind::Null) => false,
        (_, Kind::Map(entries)) => !entries.is_empty() && own.as_map().is_none(),
        _ => true,
    }
}

/// Whether the value, laid over an equal one, is known to change nothing.
fn is_repeated_in_vain(merging: Merging, value: &Value) -> bool {
    let is_joined = match merging {
        Merging::Joined | Merging::DeepForSome => true,
        Merging::DeepWithLists => value.as_list().is_some(),
        _ => false,
    };
    !is_joined && !value.any(&|piece| matches!(piece.kind, Kind::Unknown(_)))
}
