//! Definitions that could go without any node noticing.

use foldhash::{HashMap, HashSet};

use super::CheckedProject;
use crate::fleet::NodeId;
use crate::fleet::check::{
    Audit, Checks, Finding, LayerRole, Merging, Needs, Overlap, Rule, Severity,
};
use crate::insight::check::index::DefinitionIndex;
use crate::insight::check::overlaps::KeySite;
use crate::value::{KeyPath, Kind, Origin, Text, Value};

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

/// How one definition fares in all the overlaps that it is part of.
#[derive(Default)]
struct Record<'a> {
    overlaps: Vec<&'a Overlap>,
    /// It is the strongest in one of them.
    wins: bool,
    /// It is not dead: somewhere it wins, adds to the result, or is a default.
    is_alive: bool,
    /// It is not redundant: somewhere it does more than repeat the next weaker definition.
    is_needed: bool,
    /// The place of a winner with another value.
    beaten_by: Option<Origin>,
    repetition: Option<Repetition<'a>>,
}

/// A winning value, and the next weaker one, which is equal.
#[derive(Clone, Copy)]
struct Repetition<'a> {
    own: &'a Value,
    weaker: &'a Value,
}

type Records<'a> = HashMap<KeySite, Record<'a>>;

pub fn run(&CheckedProject { index, checks, .. }: &CheckedProject, audit: &mut Audit) {
    if !audit.wants(&DEAD_OVERRIDE) && !audit.wants(&REDUNDANT_OVERRIDE) {
        return;
    }
    let mut records = Records::default();
    for overlap in &index.overlaps {
        let Some(name) = overlap.path.steps().last() else { continue };
        for (position, definition) in overlap.definitions.iter().enumerate() {
            let site = KeySite { origin: definition.value.origin, name: name.clone() };
            records.entry(site).or_default().add(overlap, position);
        }
    }
    records.retain(|site, record| !record.is_cleared() && !index.merged.contains(site));
    forget_what_counts_elsewhere(index, &mut records);
    audit.extend(records.iter().filter_map(|(site, record)| record.finding(site.origin, checks)));
}

/// Drops the records of definitions that, on some node, count without being in an overlap.
fn forget_what_counts_elsewhere(index: &DefinitionIndex, records: &mut Records) {
    // Most files have no suspect, and their values need no walk.
    let suspect_files: HashSet<_> = records.keys().map(|site| site.origin.source).collect();
    let is_suspect = |value: &Value| suspect_files.contains(&value.origin.source);

    // What is unopposed on one node is needed, and so is all that is in it.
    for definition in &index.definitions {
        if definition.is_ever_alone && is_suspect(&definition.value) {
            records.remove(&KeySite::of(&index.keys[definition.key], &definition.value));
            forget_entries(&definition.value, records);
        }
    }
    for (site, value) in &index.unopposed {
        if is_suspect(value) {
            records.remove(site);
            forget_entries(value, records);
        }
    }
    // Where dictionaries meet as wholes, nothing is known of their entries.
    for definition in index.overlaps.iter().flat_map(|overlap| &overlap.definitions) {
        if is_suspect(&definition.value) {
            forget_entries(&definition.value, records);
        }
    }
}

/// Drops the records of the keys inside a dictionary, at any depth.
fn forget_entries(value: &Value, records: &mut Records) {
    let Some(map) = value.as_map() else { return };
    for (key, inner) in map.iter() {
        records.remove(&KeySite::of(key, inner));
        forget_entries(inner, records);
    }
}

impl<'a> Record<'a> {
    /// Whether the definition is neither dead nor redundant, whatever its other overlaps are.
    fn is_cleared(&self) -> bool {
        self.is_alive && self.is_needed
    }

    /// Counts an overlap in which the definition stands at `position`.
    fn add(&mut self, overlap: &'a Overlap, position: usize) {
        if self.is_cleared() {
            return;
        }
        let own = &overlap.definitions[position];
        let winner = &overlap.definitions[0];
        let wins_here = position == 0;
        self.overlaps.push(overlap);
        self.wins |= wins_here;
        self.is_alive |=
            wins_here || own.role != LayerRole::Override || !is_hidden(overlap, position);
        if !self.is_alive && self.beaten_by.is_none() && winner.value != own.value {
            self.beaten_by = Some(winner.value.origin);
        }
        if self.is_needed {
            return;
        }
        match repeated_value(overlap, position) {
            None => self.is_needed = true,
            Some(weaker) if wins_here && self.repetition.is_none() => {
                self.repetition = Some(Repetition { own: &own.value, weaker });
            }
            Some(_) => {}
        }
    }

    /// The finding for the definition at `at`, if it is dead or redundant on the fleet's own nodes.
    fn finding(&self, at: Origin, checks: &dyn Checks) -> Option<Finding> {
        let nodes: Vec<NodeId> =
            self.overlaps.iter().flat_map(|overlap| overlap.nodes.iter().copied()).collect();
        if nodes.is_empty() {
            return None;
        }
        let key = &self.overlaps[0].path;
        let finding = if self.wins { self.redundant(at, key, checks) } else { self.dead(at, key) };
        Some(finding?.on(&nodes))
    }

    fn redundant(&self, at: Origin, key: &KeyPath, checks: &dyn Checks) -> Option<Finding> {
        let Repetition { own, weaker } = self.repetition?;
        // Different templates may give equal values by chance.
        if self.is_needed || templates_in(own, checks) != templates_in(weaker, checks) {
            return None;
        }
        let problem = format!("{key} repeats the value that {} already gives", weaker.origin);
        // A key with nothing left under it is null, which would replace the whole dictionary.
        let fix = if key.steps().len() > 1 {
            "remove it, with any key that it leaves empty"
        } else {
            "remove it"
        };
        Some(REDUNDANT_OVERRIDE.finding(at, key, problem).against(weaker.origin).with_fix(fix))
    }

    fn dead(&self, at: Origin, key: &KeyPath) -> Option<Finding> {
        let winner = self.beaten_by.filter(|_| !self.is_alive)?;
        let problem = format!("{key} never wins: {winner} overrides it with another value");
        let finding = DEAD_OVERRIDE.finding(at, key, problem).against(winner);
        Some(finding.with_fix("remove it, or set it in a stronger layer"))
    }
}

/// The next weaker value, if the definition at `position` only repeats it and so could go.
fn repeated_value(overlap: &Overlap, position: usize) -> Option<&Value> {
    let own = &overlap.definitions[position];
    let next = overlap.definitions.get(position + 1)?;
    // Pinning a role's default is on purpose, and an unread layer may have set something else.
    let may_go =
        own.role != LayerRole::Packaged && next.role != LayerRole::Packaged && !own.is_above_unread;
    let is_repeated =
        may_go && is_repeated_in_vain(overlap.merging, &own.value) && own.value == next.value;
    is_repeated.then_some(&next.value)
}

/// The template lines that a value and all that is in it were rendered from.
fn templates_in(value: &Value, checks: &dyn Checks) -> Vec<Text> {
    let inner = value.children().flat_map(|child| templates_in(child, checks));
    checks.template_at(value.origin).into_iter().chain(inner).collect()
}

/// Whether nothing of the definition at `position` is left in the result.
fn is_hidden(overlap: &Overlap, position: usize) -> bool {
    let own = &overlap.definitions[position].value;
    let winner = overlap.definitions[0].value.exposed();
    let has_key = |key| {
        overlap.definitions[..position]
            .iter()
            .any(|stronger| stronger.value.as_map().is_some_and(|map| map.contains_key(key)))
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
