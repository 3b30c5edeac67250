//! The `meta` tasks that bear on the walk.

use std::sync::Arc;

use foldhash::HashSet;

use super::state::{Change, ChangeKind};
use super::walker::{Member, Walk, Walker};
use crate::ansible::playbook::Task;
use crate::value::Map;

impl Walker<'_> {
    /// Carries out a `meta` task for the hosts on which its condition holds, or may.
    pub fn meta(&mut self, task: &Task, acting: &[Member]) -> Walk<()> {
        let batch = self.stage.hosts.batch.clone();
        let whole_batch = || {
            let member = |node: &_| Member { node: *node, doubt: acting[0].doubt.clone() };
            batch.nodes.iter().map(member).collect::<Vec<_>>()
        };
        match task.meta().unwrap_or_default() {
            "flush_handlers" => self.flush_handlers(acting)?,
            "end_role" => {
                for Member { node, doubt } in acting {
                    self.host_mut(*node).progress.has_left_role.add(task.at, doubt.clone());
                }
            }
            "end_host" => self.end(task, acting)?,
            "end_batch" => self.end(task, &whole_batch())?,
            "end_play" => {
                self.end(task, &whole_batch())?;
                self.has_play_ended.add(task.at, acting[0].doubt.clone());
            }
            "clear_facts" => {
                let change = Change {
                    kind: ChangeKind::ClearFacts,
                    values: Map::default(),
                    doubt: acting[0].doubt.clone(),
                };
                for node in &self.stage.hosts.all.clone().nodes {
                    self.change(*node, &change);
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Ends the play for these hosts, which takes them out of `ansible_play_hosts` for the others.
    fn end(&mut self, task: &Task, ending: &[Member]) -> Walk<()> {
        self.require_company()?;
        let mut ended = HashSet::default();
        let mut first_doubt = None;
        for Member { node, doubt } in ending {
            self.host_mut(*node).progress.has_ended.add(task.at, doubt.clone());
            match doubt {
                Some(doubt) => first_doubt = first_doubt.or(Some(doubt.clone())),
                None => drop(ended.insert(*node)),
            }
        }
        let mut hosts = self.stage.hosts.without(&ended);
        hosts.doubt = hosts.doubt.or(first_doubt);
        Arc::make_mut(&mut self.stage).hosts = hosts.into();
        Ok(())
    }
}
