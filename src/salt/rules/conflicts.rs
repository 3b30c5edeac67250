//! Values on which the files and an external pillar disagree.

use super::EXTERNAL;
use crate::fleet::check::{Audit, LayerRole, Merging, Needs, Overlap, Rule, Severity};
use crate::value::{KeyPath, Kind, Value};

pub static EXT_PILLAR_CONFLICT: Rule = Rule {
    id: "ext-pillar-conflict",
    severity: Severity::Warning,
    needs: Needs::AnyNodes,
    text: "\
A value that an SLS file and an external pillar both set for one minion, and differently.

One of the two is stale. Which wins hangs on `ext_pillar_first`, and changes whenever the source is down.

    pillar/db.sls    postgres: {host: localhost}
    cmd_yaml         postgres: {host: db.internal.example.com}

Keep the value in one place. Left alone are equal values, different entries of one dictionary, and a source that was
not run.",
};

pub fn run(audit: &mut Audit) {
    for overlap in audit.overlaps {
        let Some(own) =
            overlap.definitions.iter().find(|definition| definition.role != LayerRole::Packaged)
        else {
            continue;
        };
        for external in overlap.definitions.iter().filter(|definition| definition.mark == EXTERNAL)
        {
            compare(&overlap.path, &own.value, &external.value, overlap, audit);
        }
    }
}

fn compare(path: &KeyPath, own: &Value, external: &Value, overlap: &Overlap, audit: &mut Audit) {
    let is_hidden = |value: &Value| {
        value.any(&|piece| matches!(piece.kind, Kind::Unknown(_) | Kind::Encrypted(_)))
    };
    match (&own.kind, &external.kind) {
        (Kind::Map(own), Kind::Map(external)) => {
            for (key, own) in own.iter() {
                if let Some(external) = external.get(key) {
                    compare(&path.child(key.text()), own, external, overlap, audit);
                }
            }
        }
        (Kind::List(_), Kind::List(_)) if overlap.merging == Merging::DeepWithLists => {}
        _ if own == external || is_hidden(own) || is_hidden(external) => {}
        _ => {
            let problem =
                format!("{path} has another value in the external pillar {}", external.origin);
            let finding =
                EXT_PILLAR_CONFLICT.finding(own.origin, path, problem).against(external.origin);
            audit.report(finding.on(&overlap.nodes).with_fix("keep it in one of the two"));
        }
    }
}
