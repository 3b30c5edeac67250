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
        // What is for the whole batch is sure if it is sure on any host.
        let is_sure = acting.iter().any(|member| member.doubt.is_none());
        let doubt = acting.iter().find_map(|member| member.doubt.clone()).filter(|_| !is_sure);
        match task.meta().unwrap_or_default() {
            "flush_handlers" => self.flush_handlers(acting)?,
            "end_role" => {
                for Member { node, doubt } in acting {
                    self.host_mut(*node).progress.has_left_role.add(task.at, doubt.clone());
                }
            }
            "end_host" => self.end(task, acting),
            ending @ ("end_batch" | "end_play") => {
                let member = |node| Member { node, doubt: doubt.clone() };
                let batch: Vec<_> = self.walked_of_batch().into_iter().map(member).collect();
                self.end(task, &batch);
                if ending == "end_play" {
                    self.has_play_ended.add(task.at, doubt);
                }
            }
            "clear_facts" => {
                let change = Change { kind: ChangeKind::ClearFacts, values: Map::default(), doubt };
                for node in self.walked_of_batch() {
                    self.change(node, &change);
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Ends the play for these hosts, which takes them out of `ansible_play_hosts` for the others.
    fn end(&mut self, task: &Task, ending: &[Member]) {
        for Member { node, doubt } in ending {
            self.host_mut(*node).progress.has_ended.add(task.at, doubt.clone());
        }
        if self.walks_in_step() {
            let sure = ending.iter().filter(|member| member.doubt.is_none());
            let ended: HashSet<_> = sure.map(|member| member.node).collect();
            let mut hosts = self.stage.hosts.without(&ended);
            hosts.doubt_about_ended =
                ending.iter().find_map(|it| it.doubt.clone()).or(hosts.doubt_about_ended);
            Arc::make_mut(&mut self.stage).hosts = hosts.into();
        }
    }
}
