//! The files that tasks write on other hosts than the one that they run for.

use std::sync::OnceLock;

use foldhash::{HashMap, HashSet};

use super::plan::{Write, is_writer, writes_of};
use crate::ansible::dialect::has_template;
use crate::ansible::inventory::Inventory;
use crate::ansible::walk::Run;
use crate::diagnostic::Result;
use crate::fleet::{Cx, NodeId};

/// The delegated writes of one run. To find them all hosts are walked, so that is done only for a
/// host that some task could name.
#[derive(Default)]
pub struct Delegations {
    named: HashSet<NodeId>,
    /// Whether a template gives a delegate, which could be any host.
    may_name_any: bool,
    writes: OnceLock<Result<HashMap<NodeId, Vec<Write>>>>,
}

impl Delegations {
    pub fn of(run: &Run) -> Self {
        let mut delegations = Self::default();
        run.survey_sites(&mut |site| {
            let delegate = site.keyword(|it| &it.delegate_to).filter(|_| is_writer(&site.task));
            match delegate.map(|written| (written.as_str(), has_template(written))) {
                Some((Some(name), false)) => {
                    delegations.named.extend(host_named(run.inventory(), name));
                }
                Some(_) => delegations.may_name_any = true,
                None => {}
            }
        });
        delegations
    }

    /// Returns what the tasks of other hosts do on this one, in no order.
    pub fn onto(&self, run: &Run, node: NodeId) -> Result<&[Write]> {
        if !self.may_name_any && !self.named.contains(&node) {
            return Ok(&[]);
        }
        Ok(self.all(run)?.get(&node).map_or(&[], Vec::as_slice))
    }

    /// Lists the hosts on which the tasks of others do anything.
    pub fn delegates(&self, run: &Run) -> Result<Vec<NodeId>> {
        if !self.may_name_any && self.named.is_empty() {
            return Ok(Vec::new());
        }
        let mut delegates: Vec<NodeId> = self.all(run)?.keys().copied().collect();
        delegates.sort_unstable();
        Ok(delegates)
    }

    fn all(&self, run: &Run) -> Result<&HashMap<NodeId, Vec<Write>>> {
        self.writes.get_or_init(|| by_delegate(run)).as_ref().map_err(Clone::clone)
    }
}

/// Returns the host that `delegate_to` names, if the inventory has it.
pub fn host_named(inventory: &Inventory, name: &str) -> Option<NodeId> {
    inventory.nodes().id(name).map(|node| inventory.resolve_localhost(node))
}

fn by_delegate(run: &Run) -> Result<HashMap<NodeId, Vec<Write>>> {
    let mut writes: HashMap<NodeId, Vec<Write>> = HashMap::default();
    for host in run.hosts_in_step()? {
        // A host's own answer tells its gaps.
        let Some(on_host) = run.of_host(host, &mut Cx::default())? else { continue };
        for write in writes_of(&on_host) {
            let name = write.delegate.as_deref().and_then(|delegate| delegate.as_ref().ok());
            if let Some(delegate) = name.and_then(|name| host_named(run.inventory(), name))
                && delegate != host
            {
                writes.entry(delegate).or_default().push(write);
            }
        }
    }
    Ok(writes)
}
