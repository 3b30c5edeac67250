//! Winners that do not fit what they replace.

use crate::fleet::check::{Audit, Checks, Finding, Merging, Needs, Overlap, Rule, Severity};
use crate::format::write::text::some_of;
use crate::value::{Key, Kind, Value};

pub static HASH_REPLACED: Rule = Rule {
    id: "hash-replaced",
    severity: Severity::Warning,
    needs: Needs::AnyNodes,
    text: "\
A dictionary that overrides some entries of a weaker one, and drops the rest.

It looks like a merge, but the stronger dictionary replaces the weaker one whole.

    group_vars/all.yml    limits: {soft: 1024, hard: 4096}
    group_vars/web.yml    limits: {soft: 2048}              # hard is gone

Restate the missing entries, or have the key merged. Left alone are dictionaries that do merge (also through a
manifest's `lookup`), `{}`, and two that have no key in common.",
};

pub static TYPE_CHANGE: Rule = Rule {
    id: "type-change",
    severity: Severity::Warning,
    needs: Needs::AnyNodes,
    text: "\
A dictionary, a list or a scalar that overrides a value of another of these kinds.

The code that takes the key was written for one kind: a loop over a string runs over its letters, or fails.

    data/common.yaml       ntp::servers: [a.example.com, b.example.com]
    data/roles/web.yaml    ntp::servers: web.example.com

Give both the same kind. Left alone are null, templates, interpolations, encrypted values, one scalar over another,
and Hiera's `unique` and `hash` merges.",
};

pub fn run(checks: &dyn Checks, audit: &mut Audit) {
    for overlap in audit.overlaps.iter().filter(|overlap| !overlap.nodes.is_empty()) {
        let (_, weaker) = overlap.first_two();
        for finding in [hash_replaced(overlap), type_change(overlap, checks)].into_iter().flatten()
        {
            audit.report(finding.against(weaker.value.origin).on(&overlap.nodes));
        }
    }
}

fn hash_replaced(overlap: &Overlap) -> Option<Finding> {
    const KEYS_NAMED: usize = 3;
    if overlap.merging != Merging::Replace {
        return None;
    }
    let (winner, weaker) = overlap.first_two();
    let kept = winner.value.as_map()?;
    let old = weaker.value.as_map()?;
    let lost: Vec<_> = old.keys().filter(|key| !kept.contains_key(*key)).map(Key::text).collect();
    // Dictionaries that have no key in common were not meant to merge.
    if lost.is_empty() || lost.len() == old.len() {
        return None;
    }
    let key = &overlap.path;
    let other = weaker.value.origin;
    let lost = some_of(lost.iter(), KEYS_NAMED);
    let problem = format!("{key} replaces the whole dictionary of {other}, and drops {lost}");
    let finding = HASH_REPLACED.finding(winner.value.origin, key, problem);
    Some(finding.with_fix("restate what is missing, or merge the key"))
}

fn type_change(overlap: &Overlap, checks: &dyn Checks) -> Option<Finding> {
    if matches!(overlap.merging, Merging::Shallow | Merging::Joined) {
        return None;
    }
    let (winner, weaker) = overlap.first_two();
    let new = winner.value.exposed();
    let old = weaker.value.exposed();
    let is_same_kind = new.as_map().is_some() == old.as_map().is_some()
        && new.as_list().is_some() == old.as_list().is_some();
    let is_literal = |value: &Value| {
        !value.is_null() && !is_computed(value) && checks.template_at(value.origin).is_none()
    };
    if is_same_kind || !is_literal(&winner.value) || !is_literal(&weaker.value) {
        return None;
    }
    let key = &overlap.path;
    let other = weaker.value.origin;
    let problem =
        format!("{key} is {}, and overrides {} at {other}", new.type_name(), old.type_name());
    Some(TYPE_CHANGE.finding(winner.value.origin, key, problem).with_fix("give both the same kind"))
}

/// Whether the value that the tool ends up with may be of any kind.
pub fn is_computed(value: &Value) -> bool {
    match &value.kind {
        Kind::Unknown(_) | Kind::Encrypted(_) | Kind::Secret(_) => true,
        Kind::Str(text) => ["{{", "{%", "%{", "ENC["].iter().any(|opening| text.contains(opening)),
        _ => false,
    }
}
