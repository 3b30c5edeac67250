//! Plays whose `hosts` name what no inventory has.

use std::path::{Path, PathBuf};

use indexmap::IndexSet;

use super::AnsibleChecks;
use crate::ansible::fleet::AnsibleFleet;
use crate::ansible::pattern::{self, Written};
use crate::fleet::Fleet;
use crate::fleet::check::{Audit, Finding, Needs, Rule, Severity};
use crate::suggest;
use crate::value::Value;

pub static EMPTY_TARGET: Rule = Rule {
    id: "empty-target",
    severity: Severity::Warning,
    needs: Needs::WholeFleet,
    text: "\
A term of a play's `hosts` that names no group and no host.

The play then skips the hosts that were meant or, after a `!`, runs on those that were to be spared.

    - hosts: web:!canry     # runs on the canaries too

Mend the name, or declare the group, even if it is empty. The rule reads the playbook of `--playbook`, or else those
that lie near the inventory, and counts the project's other static inventories too. Left alone are `localhost`,
templates, and any name that a `group_by` or `add_host` could make.",
};

impl AnsibleChecks<'_> {
    pub(super) fn empty_targets(&self, audit: &mut Audit) {
        if !audit.wants(&EMPTY_TARGET) {
            return;
        }
        let playbooks: IndexSet<PathBuf> = match &self.fleet.playbook {
            Some(playbook) => playbook
                .chosen_plays()
                .map(|play| play.origin.source.name().as_str().into())
                .collect(),
            None => self
                .fleet
                .surroundings()
                .playbooks
                .iter()
                .filter(|path| self.is_near(path))
                .cloned()
                .collect(),
        };
        for path in playbooks {
            let Ok(document) = self.fleet.loader.document(&path) else { continue };
            for hosts in document.contents.children().filter_map(|play| play.get("hosts")) {
                let items = hosts.as_list().unwrap_or(std::slice::from_ref(hosts));
                audit.extend(items.iter().flat_map(|item| self.empty_terms(item, &path)));
            }
        }
    }

    fn empty_terms(&self, written: &Value, playbook: &Path) -> Vec<Finding> {
        let Some(text) =
            written.as_str().filter(|text| !text.contains("{{") && !text.contains("{%"))
        else {
            return Vec::new();
        };
        let is_empty = |fleet: &AnsibleFleet, term: Written| {
            pattern::select(&fleet.inventory, &[term])
                .is_ok_and(|found| found.terms.iter().any(|term| term.matches_nothing))
        };
        let home = self.home_of(playbook);
        let finding = |term: Written| {
            let name = term.text.trim_start_matches(['!', '&']);
            // `web[0]` names `web`, and a wildcard may match what only a run makes.
            let stem = name
                .split(['[', '*', '?'])
                .next()
                .filter(|_| !name.starts_with('~'))
                .unwrap_or_default();
            let is_made =
                || [true, false].into_iter().any(|is_group| self.code().could_make(is_group, stem));
            let mut others = self.others().iter().filter(|other| other.path.starts_with(home));
            if is_made()
                || others.any(|other| {
                    other.fleet(self.fleet).is_some_and(|fleet| !is_empty(fleet, term))
                })
            {
                return None;
            }
            let groups = self.fleet.pattern_words();
            let meant = groups.iter().find(|group| suggest::is_slip(name, group));
            let fix = meant.map_or_else(
                || "mend the name, or declare the group".to_owned(),
                |it| format!("did you mean {it}?"),
            );
            let problem =
                format!("{} names no group and no host of {}", term.text, self.fleet.label());
            Some(EMPTY_TARGET.finding(written.origin, term.text, problem).with_fix(fix))
        };
        pattern::split(text, self.fleet.config.version)
            .into_iter()
            .filter(|term| is_empty(self.fleet, *term))
            .filter_map(finding)
            .collect()
    }

    /// The nearest directory above the playbook that has an inventory somewhere in it.
    fn home_of<'p>(&self, playbook: &'p Path) -> &'p Path {
        let inventories = || self.fleet.surroundings().inventories.iter().chain(self.given_paths());
        let has_one = |home: &&Path| inventories().any(|inventory| inventory.starts_with(home));
        playbook.ancestors().skip(1).find(has_one).unwrap_or(Path::new(""))
    }

    /// Whether the playbook is for this inventory, and for no other part of the repository.
    fn is_near(&self, playbook: &Path) -> bool {
        let home = self.home_of(playbook);
        self.given_paths().any(|given| given.starts_with(home))
    }
}
