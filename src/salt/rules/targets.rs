//! Targets of the top files that match no minion.

use std::sync::Arc;

use indexmap::IndexMap;

use super::SaltChecks;
use crate::fleet::Cx;
use crate::fleet::check::{Audit, Checks, Needs, Rule, Severity, looks_like_a_sample};
use crate::project::Memo;
use crate::salt::Job;
use crate::salt::top::{Entry, Top};
use crate::value::{Key, Origin};

pub static EMPTY_TARGET: Rule = Rule {
    id: "empty-target",
    severity: Severity::Warning,
    needs: Needs::WholeFleet,
    text: "\
A target of a top file that matches no minion.

The minions that were meant go without the data.

    'bd*':            # meant db*
    'os:Debian':      # a glob on the id; the grain is G@os:Debian

Mend or remove it. Left alone are templates, tests of the pillar, a grain that no minion's file has, and a nodegroup
where none is configured.",
};

/// What the minions have met so far.
#[derive(Default)]
pub struct Seen {
    /// The targets that not every minion's top file may have, by their place.
    targets: Memo<Origin, Arc<Entry>>,
    /// The places of those that match, or of which that cannot be told.
    matched: Memo<Origin, ()>,
    grains: Memo<Key, ()>,
}

impl Seen {
    pub fn add(&self, job: Job, top: &Top) {
        job.minion.grains.keys().for_each(|name| self.grains.get_or_make(name, || ()));
        for section in &top.sections {
            for entry in section
                .blocks
                .iter()
                .filter(|block| !block.is_large())
                .flat_map(|it| it.entries.values())
            {
                self.targets.get_or_make(&entry.origin, || entry.clone());
            }
            let mut undecided = Cx::default();
            let matching = section.matching(job, &mut undecided).unwrap_or_default();
            let places = matching
                .iter()
                .map(|entry| entry.origin)
                .chain(undecided.gaps.iter().filter_map(|it| it.origin));
            places.for_each(|at| self.matched.get_or_make(&at, || ()));
        }
    }
}

impl SaltChecks<'_> {
    pub(super) fn empty_targets(&self, audit: &mut Audit) {
        if !audit.wants(&EMPTY_TARGET) {
            return;
        }
        for entry in self.unmatched().0 {
            let is_grain = entry.matcher == "compound"
                && entry.text.contains(':')
                && !entry.text.contains('@');
            let fix = match entry.matcher.as_str() {
                _ if is_grain => format!("a grain is written G@{}", entry.text),
                "nodegroup" if !self.fleet.master.nodegroups.contains(&entry.text) => {
                    "the master has no such nodegroup".to_owned()
                }
                _ => "mend or remove it".to_owned(),
            };
            let problem = format!("the target {} matches none of the minions", entry.text);
            audit.report(EMPTY_TARGET.finding(entry.origin, &entry.text, problem).with_fix(fix));
        }
    }

    pub(super) fn sample(&self) -> Option<String> {
        let (unmatched, all) = self.unmatched();
        let doubt = format!(
            "no minion matches {} of the {all} targets, as if the grains were a sample",
            unmatched.len()
        );
        looks_like_a_sample(unmatched.len(), all).then_some(doubt)
    }

    /// With the count of all targets.
    fn unmatched(&self) -> (Vec<Arc<Entry>>, usize) {
        let all = self.all_targets();
        let count = all.len();
        let unmatched =
            all.into_iter().filter(|entry| self.seen.matched.get(&entry.origin).is_none());
        (unmatched.filter(|entry| self.can_be_told(entry)).collect(), count)
    }

    /// Those that the top files have for every minion, and those that some minion has met.
    pub(super) fn all_targets(&self) -> Vec<Arc<Entry>> {
        let common =
            self.fleet.common_targets().iter().map(|(_, entry)| (entry.origin, entry.clone()));
        let all: IndexMap<_, _> = common
            .chain(self.seen.targets.iter().map(|(at, entry)| (*at, entry.clone())))
            .collect();
        all.into_values().collect()
    }

    fn can_be_told(&self, entry: &Entry) -> bool {
        let needs_nodegroups = entry.matcher == "nodegroup" || entry.text.contains("N@");
        let is_asked_elsewhere =
            matches!(entry.matcher.as_str(), "data" | "range") || entry.text.contains("R@");
        entry.target.as_ref().is_ok_and(|target| {
            !target.reads_pillar()
                && target
                    .grains()
                    .iter()
                    .all(|name| self.seen.grains.get(&Key::from(*name)).is_some())
        }) && !is_asked_elsewhere
            && !(needs_nodegroups && self.fleet.master.option("nodegroups").is_none())
            && self.template_at(entry.origin).is_none()
    }
}
