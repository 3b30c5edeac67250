//! Targets of the top files that match no minion.

use std::sync::Arc;

use indexmap::IndexMap;

use super::SaltChecks;
use crate::fleet::Cx;
use crate::fleet::check::{Audit, Checks, Needs, Rule, Severity, looks_like_a_sample};
use crate::project::Memo;
use crate::salt::MinionView;
use crate::salt::top::{Top, TopEntry};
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

/// A record of the targets and grains that the minions have had so far.
#[derive(Default)]
pub struct TargetsSeen {
    /// The targets that not every minion's top file may have, by their place.
    targets: Memo<Origin, Arc<TopEntry>>,
    /// The places of the targets that match some minion, or of which that cannot be told.
    matched: Memo<Origin, ()>,
    /// The names of the grains that some minion has.
    grains: Memo<Key, ()>,
}

impl TargetsSeen {
    pub fn add(&self, view: MinionView, top: &Top) {
        for name in view.minion.grains.keys() {
            self.grains.get_or_make(name, || ());
        }
        for section in &top.sections {
            for entry in section.entries_of_small_blocks() {
                self.targets.get_or_make(&entry.origin, || entry.clone());
            }
            let mut undecided = Cx::default();
            let matching = section.matching(view, &mut undecided).unwrap_or_default();
            let places = matching
                .iter()
                .map(|entry| entry.origin)
                .chain(undecided.gaps.iter().filter_map(|it| it.origin));
            for at in places {
                self.matched.get_or_make(&at, || ());
            }
        }
    }
}

impl SaltChecks<'_> {
    pub(super) fn empty_targets(&self, audit: &mut Audit) {
        if !audit.wants(&EMPTY_TARGET) {
            return;
        }
        for entry in self.unmatched(self.all_targets()) {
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

    /// Says so, as a clause, if so many targets match nobody that the minions seem to be only some
    /// of the fleet.
    pub(super) fn sign_of_a_sample(&self) -> Option<String> {
        let targets = self.all_targets();
        let all = targets.len();
        let unmatched = self.unmatched(targets);
        let doubt = format!(
            "no minion matches {} of the {all} targets, as if the grains were a sample",
            unmatched.len()
        );
        looks_like_a_sample(unmatched.len(), all).then_some(doubt)
    }

    /// Those of the targets that surely match no minion.
    fn unmatched(&self, mut targets: Vec<Arc<TopEntry>>) -> Vec<Arc<TopEntry>> {
        targets.retain(|entry| {
            self.seen.matched.get(&entry.origin).is_none() && self.can_be_told(entry)
        });
        targets
    }

    /// The targets that the top files have for every minion, and those that some minion has met.
    pub(super) fn all_targets(&self) -> Vec<Arc<TopEntry>> {
        let common =
            self.fleet.common_targets().iter().map(|(_, entry)| (entry.origin, entry.clone()));
        let all: IndexMap<_, _> = common
            .chain(self.seen.targets.iter().map(|(at, entry)| (*at, entry.clone())))
            .collect();
        all.into_values().collect()
    }

    /// Whether all that decides on this target is here.
    fn can_be_told(&self, entry: &TopEntry) -> bool {
        let needs_nodegroups = entry.matcher == "nodegroup" || entry.text.contains("N@");
        let is_asked_elsewhere =
            matches!(entry.matcher.as_str(), "data" | "range") || entry.text.contains("R@");
        let Ok(target) = &entry.target else { return false };
        let is_known_grain = |name: &str| self.seen.grains.get(&Key::from(name)).is_some();
        let lacks_nodegroups = needs_nodegroups && self.fleet.master.settings.lacks_nodegroups;
        if target.reads_pillar() || is_asked_elsewhere || lacks_nodegroups {
            return false;
        }
        target.grains().into_iter().all(is_known_grain) && self.template_at(entry.origin).is_none()
    }
}
