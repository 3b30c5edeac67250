//! Keys that nothing reads.

use std::collections::{BTreeMap, HashSet};

use super::CheckedProject;
use crate::fleet::check::{Audit, LayerRole, Needs, Rule, Severity, Taken};
use crate::format::write::text::counted;
use crate::insight::check::readers::Readers;
use crate::value::Origin;

pub static UNUSED_KEY: Rule = Rule {
    id: "unused-key",
    severity: Severity::Note,
    needs: Needs::AnyNodes,
    text: "\
A top-level key that no task, template, manifest, state or other value reads or could compute.

It is usually left over from code that is gone, or was renamed in the code alone.

    group_vars/web.yml    apache_workers: 8     # the role has moved on to nginx

Remove it. The key is reported once, at its first definition; a role's defaults and vars count too. A key is used if
`whowins uses` lists a line for it, as a `maybe` too. Where code computes all of a name, that is taken to be one of the
project's strings, and a dump of all variables for debugging does not count. The rule is silent where the code is not all in
the project: without playbooks, manifests or states, with roles or modules that are not installed, or when
the code reads fewer than half of the keys and `--only` does not name the rule.",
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
    let code = project.code();
    let packaged: HashSet<_> = checks.packaged_files().into_iter().collect();
    for file in code.iter().filter(|file| packaged.contains(&file.path)) {
        for definition in file.found.definitions.iter().filter(|it| it.parent.is_none()) {
            places.entry(&definition.name).or_default().push(file.source.line(definition.line));
        }
    }
    let key_count = places.len();
    places.retain(|key, _| checks.takes(key) == Taken::No);
    let readers = Readers::of(code);
    places.retain(|key, _| !readers.may_read(key));
    // If most keys look unused, the code that uses them is probably elsewhere.
    if places.len() * 2 > key_count && !project.choice.names(&UNUSED_KEY) {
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
        let mut finding =
            UNUSED_KEY.finding(*first, key, format!("nothing in the project uses {key}"));
        let file = code.iter().find(|file| file.source == first.source);
        let mut definitions = file.into_iter().flat_map(|file| &file.found.definitions);
        finding.bytes = definitions
            .find(|it| it.line == first.line && it.name == key)
            .map(|it| it.bytes.clone());
        audit.report(finding.with_fix(fix));
    }
}
