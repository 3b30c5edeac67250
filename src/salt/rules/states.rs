//! What makes Salt refuse a minion's states: cycles, missing requisites, and ids that stand twice.

use indexmap::IndexMap;

use super::SaltChecks;
use crate::fleet::NodeId;
use crate::fleet::check::{Audit, Finding, LOAD_ERROR, Lack, UNDEFINED_VARIABLE, load_error};
use crate::fleet::steps::Steps;
use crate::parallel::{self, ParallelIterator};

/// The errors of this many minions are held at a time.
const BATCH: usize = 256;

impl SaltChecks<'_> {
    pub(super) fn refused_states(&self, audit: &mut Audit) {
        let wants_lacks = audit.wants(&UNDEFINED_VARIABLE);
        if !(wants_lacks || audit.wants(&LOAD_ERROR)) || !self.fleet.has_code() {
            return;
        }
        // An external pillar that is not read may have the keys that a template misses here.
        let lacks_source = self.fleet.unread_masters().iter().any(|it| it.option == "ext_pillar");
        let mut findings: IndexMap<_, Finding> = IndexMap::new();
        let nodes: Vec<NodeId> = self.fleet.minions.nodes.ids().collect();
        for batch in nodes.chunks(BATCH) {
            let errors: Vec<_> = parallel::over(batch)
                .map(|node| self.fleet.state_errors(*node, wants_lacks))
                .collect();
            for (node, mut errors) in batch.iter().zip(errors) {
                if lacks_source {
                    errors.drop_undefined();
                }
                for lack in errors.of_states.iter().chain(&errors.of_files).filter_map(Lack::of) {
                    audit.add_lack(lack, *node);
                }
                for finding in errors.of_states.iter().filter_map(load_error) {
                    let nodes = &mut findings.entry(finding.at).or_insert(finding).nodes;
                    nodes.extend((nodes.last() != Some(node)).then_some(*node));
                }
            }
        }
        audit.extend(findings.into_values());
    }
}
