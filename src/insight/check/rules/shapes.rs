//! Winners that do not fit what they replace.

use crate::fleet::check::{Audit, Checks, Finding, Merging, Needs, Overlap, Rule, Severity};
use crate::format::write::text::some_of;
use crate::value::{Kind, Value};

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
        let found = [hash_replaced(overlap), type_change(overlap, checks)].into_iter().flatten();
        audit.extend(
            found.map(|finding| {
                finding.against(overlap.first_two().1.value.origin).on(&overlap.nodes)
            }),
        );
    }
}

fn hash_replaced(overlap: &Overlap) -> Option<Finding> {
    let (winner, weaker) = overlap.first_two();
    let (kept, old) = (
        winner.value.as_map().filter(|_| overlap.merging == Merging::Replace)?,
        weaker.value.as_map()?,
    );
    let lost: Vec<_> =
        old.keys().filter(|key| !kept.contains_key(*key)).map(|key| key.text()).collect();
    (!lost.is_empty() && lost.len() < old.len()).then(|| {
        let (key, other, lost) = (&overlap.path, weaker.value.origin, some_of(lost.iter(), 3));
        let problem = format!("{key} replaces the whole dictionary of {other}, and drops {lost}");
        HASH_REPLACED
            .finding(winner.value.origin, key, problem)
            .with_fix("restate what is missing, or merge the key")
    })
}

fn type_change(overlap: &Overlap, checks: &dyn Checks) -> Option<Finding> {
    let (winner, weaker) = overlap.first_two();
    let (new, old) = (winner.value.exposed(), weaker.value.exposed());
    let is_plain = |value: &Value| {
        !value.is_null() && !is_computed(value) && checks.template_at(value.origin).is_none()
    };
    let kind = |value: &Value| (value.as_map().is_some(), value.as_list().is_some());
    let is_judged = !matches!(overlap.merging, Merging::Shallow | Merging::Joined);
    (is_judged && kind(new) != kind(old) && is_plain(&winner.value) && is_plain(&weaker.value))
        .then(|| {
            let (key, other) = (&overlap.path, weaker.value.origin);
            let problem = format!(
                "{key} is {}, and overrides {} at {other}",
                new.type_name(),
                old.type_name()
            );
            TYPE_CHANGE
                .finding(winner.value.origin, key, problem)
                .with_fix("give both the same kind")
        })
}

/// Whether the value that the tool ends up with may be of any kind.
pub fn is_computed(value: &Value) -> bool {
    match &value.kind {
        Kind::Unknown(_) | Kind::Encrypted(_) | Kind::Secret(_) => true,
        Kind::Str(text) => ["{{", "{%", "%{", "ENC["].iter().any(|opening| text.contains(opening)),
        _ => false,
    }
}
