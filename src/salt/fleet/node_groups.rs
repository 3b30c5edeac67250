//! One minion's groups: the targets of its top files, and the external pillars.

use super::SaltFleet;
use crate::diagnostic::Result;
use crate::fleet::{Cx, NodeGroup, NodeId};
use crate::salt::compile::target_name;
use crate::salt::target::Verdict;
use crate::salt::top::TopEntry;

/// A minion's groups list the targets that do not match only in a top file up to this size.
const MAX_LISTED_TARGETS: usize = 200;

impl SaltFleet {
    /// The groups, strongest first. Each has the next weaker one as its parent.
    pub(super) fn node_groups_of(&self, node: NodeId, cx: &mut Cx) -> Result<Vec<NodeGroup>> {
        let pillar = self.pillar(node, cx)?;
        let view = pillar.view(&self.master);
        let mut groups = Vec::new();
        for section in &pillar.top.sections {
            let entries = section.entries();
            let lists_all = entries.len() <= MAX_LISTED_TARGETS;
            for entry in entries {
                let verdict = entry.target.as_ref().map_or(Verdict::No, |target| view.test(target));
                let applies = verdict == Verdict::Yes;
                let detail = match verdict {
                    Verdict::No if !lists_all => continue,
                    Verdict::Undecided(why) => why.reason().to_string(),
                    _ => listed_names(entry),
                };
                groups.push(NodeGroup {
                    name: target_name(&section.environment, entry),
                    label: (pillar.top.sections.len() == 1).then(|| entry.text.as_str().into()),
                    detail: Some(detail),
                    applies,
                    pattern: entry.pattern(),
                    parents: Vec::new(),
                });
            }
        }
        let as_group = |name| NodeGroup { name, applies: true, ..NodeGroup::default() };
        let at = if self.master.settings.ext_pillar_first { 0 } else { groups.len() };
        groups.splice(at..at, self.ext_pillars.names().into_iter().map(as_group));
        groups.reverse();
        for weaker in 1..groups.len() {
            groups[weaker - 1].parents.push(weaker);
        }
        Ok(groups)
    }
}

fn listed_names(entry: &TopEntry) -> String {
    let names: Vec<&str> = entry.names.iter().map(|(name, _)| name.as_str()).collect();
    names.join(", ")
}
