//! The rule about plays whose `hosts` name what no inventory has.

use std::path::{Path, PathBuf};

use indexmap::IndexSet;

use super::AnsibleChecks;
use super::entries::NameKind;
use crate::ansible::dialect::as_items;
use crate::ansible::inventory::Inventory;
use crate::ansible::inventory::pattern::{self, PatternTerm};
use crate::fleet::check::{Audit, Needs, Rule, Severity};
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
        let playbooks: IndexSet<PathBuf> = match self.model.playbook() {
            Some(playbook) => playbook
                .chosen_plays()
                .map(|play| play.origin().source.name().as_str().into())
                .collect(),
            None => {
                let discovered = self.project.discovered().playbooks.iter();
                discovered.filter(|path| self.is_near(path)).cloned().collect()
            }
        };
        for path in playbooks {
            let Ok(document) = self.project.loader().document(&path) else { continue };
            for hosts in document.contents.children().filter_map(|play| play.get("hosts")) {
                for item in as_items(hosts) {
                    self.empty_terms(item, &path, audit);
                }
            }
        }
    }

    fn empty_terms(&self, written: &Value, playbook: &Path, audit: &mut Audit) {
        let Some(text) = written.as_str() else { return };
        if text.contains("{{") || text.contains("{%") {
            return;
        }
        let inventory = self.model.inventory();
        for term in pattern::split(text, self.project.config().version) {
            let name = term.text.trim_start_matches(['!', '&']);
            if !matches_nothing(inventory, term)
                || self.could_be_made(name)
                || self.matches_elsewhere(term, playbook)
            {
                continue;
            }
            let mut groups = inventory.groups().map(|(_, group)| &group.name);
            let fix = match groups.find(|group| suggest::is_slip(name, group)) {
                Some(meant) => format!("did you mean {meant}?"),
                None => "mend the name, or declare the group".to_owned(),
            };
            let label = self.project.inventory_label();
            let problem = format!("{} names no group and no host of {label}", term.text);
            audit.report(EMPTY_TARGET.finding(written.origin, term.text, problem).with_fix(fix));
        }
    }

    /// Whether a run could make a group or a host that the name matches.
    fn could_be_made(&self, name: &str) -> bool {
        // `web[0]` names `web`, and a wildcard may match what only a run makes.
        let stem = match name.split(['[', '*', '?']).next() {
            Some(stem) if !name.starts_with('~') => stem,
            _ => "",
        };
        let scan = self.playbook_scan();
        scan.could_make(NameKind::Group, stem) || scan.could_make(NameKind::Host, stem)
    }

    /// Whether the term matches in another inventory that the playbook may be meant for.
    fn matches_elsewhere(&self, term: PatternTerm, playbook: &Path) -> bool {
        let subproject = self.subproject_of(playbook);
        self.other_inventories()
            .iter()
            .filter(|other| other.path.starts_with(subproject))
            .filter_map(|other| other.model(self.project))
            .any(|model| !matches_nothing(model.inventory(), term))
    }

    /// Returns the nearest directory above the playbook that has an inventory somewhere in it.
    fn subproject_of<'p>(&self, playbook: &'p Path) -> &'p Path {
        let inventories =
            || self.project.discovered().inventories.iter().chain(self.project.inventory_paths());
        let has_one =
            |directory: &&Path| inventories().any(|inventory| inventory.starts_with(directory));
        playbook.ancestors().skip(1).find(has_one).unwrap_or(Path::new(""))
    }

    /// Whether the playbook is for this inventory, and for no other part of the repository.
    fn is_near(&self, playbook: &Path) -> bool {
        let directory = self.subproject_of(playbook);
        self.project.inventory_paths().any(|given| given.starts_with(directory))
    }
}

fn matches_nothing(inventory: &Inventory, term: PatternTerm) -> bool {
    pattern::select(inventory, &[term])
        .is_ok_and(|found| found.terms.iter().any(|term| term.matches_nothing))
}
