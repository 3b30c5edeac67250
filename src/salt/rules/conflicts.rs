//! Values on which the files and an external pillar disagree.

use super::EXTERNAL;
use crate::fleet::check::{Audit, Contest, Merging, Needs, Role, Rule, Severity};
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
    for contest in audit.contests {
        let Some(own) = contest.rivals.iter().find(|rival| rival.role != Role::Packaged) else {
            continue;
        };
        for external in contest.rivals.iter().filter(|rival| rival.mark == EXTERNAL) {
            compare(&contest.path, &own.value, &external.value, contest, audit);
        }
    }
}

fn compare(path: &KeyPath, own: &Value, external: &Value, contest: &Contest, audit: &mut Audit) {
    let is_open = |value: &Value| {
        value.any(&|piece| matches!(piece.kind, Kind::Unknown(_) | Kind::Encrypted(_)))
    };
    match (&own.kind, &external.kind) {
        (Kind::Map(own), Kind::Map(external)) => {
            for (key, (own, external)) in
                own.iter().filter_map(|(key, own)| Some((key, (own, external.get(key)?))))
            {
                compare(&path.child(key.text()), own, external, contest, audit);
            }
        }
        (Kind::List(_), Kind::List(_)) if contest.merging == Merging::DeepWithLists => {}
        _ if own == external || is_open(own) || is_open(external) => {}
        _ => {
            let problem =
                format!("{path} has another value in the external pillar {}", external.origin);
            let finding =
                EXT_PILLAR_CONFLICT.finding(own.origin, path, problem).against(external.origin);
            audit.report(finding.on(&contest.nodes).with_fix("keep it in one of the two"));
        }
    }
}
