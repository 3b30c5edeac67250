//! The rules about an order of groups that is not what somebody chose.

use super::AnsibleChecks;
use super::layers::GroupMark;
use crate::ansible::inventory::Group;
use crate::fleet::check::{Audit, Finding, Merging, Needs, Overlap, Rule, Severity};
use crate::value::{Kind, Value};

pub static ALPHABETICAL_TIE: Rule = Rule {
    id: "alphabetical-tie",
    severity: Severity::Warning,
    needs: Needs::AnyNodes,
    text: "\
A value that wins only because its group's name sorts last.

Between groups of equal depth and priority Ansible goes by the alphabet, so renaming a group changes the host.

    group_vars/alpha.yml    stack: from-alpha
    group_vars/zulu.yml     stack: from-zulu     # wins on a host that is in both

Set `ansible_group_priority` on one group in the inventory, or make one a child of the other. Left alone are equal
values, groups with no host in common, a key that a stronger layer settles, and two files of one group.",
};

pub static INEFFECTIVE_PRIORITY: Rule = Rule {
    id: "ineffective-priority",
    severity: Severity::Error,
    needs: Needs::AnyNodes,
    text: "\
An `ansible_group_priority` in `group_vars`, in `host_vars` or on a host.

Ansible has put the groups in order before it reads those files, so there it is a variable like any other.

    group_vars/canary.yml    ansible_group_priority: 10     # does nothing

Move it to the group's own variables in the inventory: `[canary:vars]`, or `vars:` in YAML.",
};

const PRIORITY: &str = "ansible_group_priority";

impl AnsibleChecks<'_> {
    pub(super) fn ties(&self, audit: &mut Audit) {
        let groups: Vec<&Group> = self.model.inventory().groups().map(|(_, group)| group).collect();
        let own = audit.overlaps.iter().filter(|overlap| !overlap.nodes.is_empty());
        audit.extend(own.filter_map(|overlap| tie(overlap, &groups)));
    }

    pub(super) fn late_priorities(&self, audit: &mut Audit) {
        if !audit.wants(&INEFFECTIVE_PRIORITY) {
            return;
        }
        let inventory = self.model.inventory();
        let loader = self.project.loader();
        let paths = self.entries().iter().flat_map(|entry| &entry.read);
        let in_files = paths
            .filter_map(|path| Some(loader.document(path).ok()?.contents.get(PRIORITY)?.origin));
        let of_hosts = inventory.listed_hosts().flat_map(|node| &inventory.host(node).variables);
        let on_hosts = of_hosts
            .filter(|(key, _)| key.as_str() == Some(PRIORITY))
            .map(|(_, value)| value.origin);
        for at in in_files.chain(on_hosts) {
            let problem = format!("{PRIORITY} has no effect here");
            let fix = "set it among the group's own variables in the inventory";
            audit.report(INEFFECTIVE_PRIORITY.finding(at, PRIORITY, problem).with_fix(fix));
        }
    }
}

/// Returns a finding if the winning definition beats a different one only by its group's name.
fn tie(overlap: &Overlap, groups: &[&Group]) -> Option<Finding> {
    let (winner, others) = overlap.definitions.split_first()?;
    if overlap.merging == Merging::PerhapsDeep && winner.value.as_map().is_some() {
        return None;
    }
    let mark = GroupMark::decode(winner.mark)?;
    let rank = |mark: GroupMark| {
        (mark.tier_and_source, groups[mark.group].depth, groups[mark.group].priority)
    };
    // Ciphertexts differ even where their secrets do not.
    let is_locked = |value: &Value| value.any(&|piece| matches!(piece.kind, Kind::Encrypted(_)));
    // Only the strongest definition of each group counts.
    let mut seen = vec![mark.group];
    for loser in others {
        let Some(other) = GroupMark::decode(loser.mark) else { continue };
        if rank(other) != rank(mark) || seen.contains(&other.group) {
            continue;
        }
        seen.push(other.group);
        if loser.value == winner.value || (is_locked(&loser.value) && is_locked(&winner.value)) {
            continue;
        }
        let key = &overlap.path;
        let at = loser.value.origin;
        let problem = format!(
            "{key} beats {at} only because {} sorts after {}",
            groups[mark.group].name, groups[other.group].name
        );
        let finding = ALPHABETICAL_TIE.finding(winner.value.origin, key, problem);
        let fix = format!("give one of them an {PRIORITY} in the inventory");
        return Some(finding.against(at).on(&overlap.nodes).with_fix(fix));
    }
    None
}
