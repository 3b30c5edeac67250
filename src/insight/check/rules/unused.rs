//! Keys that nothing reads.

use std::collections::BTreeMap;

use super::CheckedProject;
use crate::fleet::check::{Audit, LayerRole, Needs, Rule, Severity, Taken};
use crate::format::write::text::counted;
use crate::insight::check::mentions::Mentions;
use crate::value::Origin;

pub static UNUSED_KEY: Rule = Rule {
    id: "unused-key",
    severity: Severity::Note,
    needs: Needs::AnyNodes,
    text: "\
A top-level key that no task, template, manifest, state or other value names or could compute.

It is usually left over from code that is gone, or was renamed in the code alone.

    group_vars/web.yml    apache_workers: 8     # the role has moved on to nginx

Remove it. The key is reported once, at its first definition. A key counts as used if any file outside a comment has
its name as a word, or a start or end of it beside something computed (`'pg_' ~ name`). The rule is silent where the
code is not all in the project: without playbooks, manifests or states, with roles or modules that are not installed,
or when the code names fewer than half of the keys.",
};

pub fn run(project: &CheckedProject, audit: &mut Audit) {
    let CheckedProject { index, checks, files, .. } = project;
    if !audit.wants(&UNUSED_KEY)
        || audit.has_broken_files
        || !checks.has_all_code()
        || files.survey().is_cut_short
    {
        return;
    }
    let mut places: BTreeMap<&str, Vec<Origin>> = BTreeMap::new();
    for definition in &index.definitions {
        let origin = definition.value.origin;
        if definition.is_own
            && definition.role != LayerRole::Packaged
            && origin.source.is_file()
            && let Some(key) = index.keys[definition.key].as_str()
        {
            places.entry(key).or_default().push(origin);
        }
    }
    let key_count = places.len();
    places.retain(|key, _| checks.takes(key) == Taken::No);
    let mentions = Mentions::of(project, places.keys().copied());
    places.retain(|key, _| !mentions.names(key) && !mentions.could_compute(key));
    // If most keys look unused, the code that uses them is probably elsewhere.
    if places.len() * 2 > key_count {
        return;
    }
    for (key, mut places) in places {
        places.sort_by_cached_key(|at| at.sort_key());
        places.dedup();
        let Some((first, others)) = places.split_first() else { continue };
        let fix = match others {
            [] => "remove it".to_owned(),
            [other] => format!("remove it, here and at {other}"),
            _ => format!("remove it, here and in {}", counted(others.len(), "other place")),
        };
        audit.report(
            UNUSED_KEY
                .finding(*first, key, format!("nothing in the project uses {key}"))
                .with_fix(fix),
        );
    }
}
