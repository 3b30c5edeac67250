//! The hosts that are walked along with one host, since its tasks hang on them.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::itinerary::Frame;
use super::progress::Happened;
use super::run::Run;
use super::walker::{Member, Stop, Walk, Walker};
use crate::ansible::dialect::has_template;
use crate::ansible::playbook::{Action, Section, Site, is_on};
use crate::diagnostic::Result;
use crate::fleet::NodeId;
use crate::value::OrderedSet;

/// A party of more hosts than this counts as large.
const SMALL_PARTY: usize = 4;
/// After so many large parties, one walk in step is likely to be less work than more of them.
const MAX_LARGE_PARTIES: usize = 4;

pub struct Party {
    node: NodeId,
    /// Whether the first host of each batch comes along.
    pub has_leaders: bool,
    /// For each play up to the host's last, whether whole batches come along.
    pub is_whole: Vec<bool>,
}

impl Party {
    pub fn new(run: &Run, node: NodeId) -> Result<Self> {
        let positions = 0..run.play_count_for(node)?;
        let is_whole = positions.map(|position| run.survey(position).crosses_batch).collect();
        Ok(Self { node, has_leaders: false, is_whole })
    }

    /// Lists the host, those that come along for it, those that come along for them, and so on.
    /// `is_tried` says that the walk has a trial definition, and so cannot serve other hosts.
    pub fn hosts(&self, run: &Run, is_tried: bool) -> Walk<Vec<NodeId>> {
        let mut hosts = OrderedSet::from_iter([self.node]);
        let mut batches = OrderedSet::default();
        let mut done = 0;
        while let Some(&node) = hosts.get_index(done) {
            done += 1;
            for (position, is_whole) in self.is_whole.iter().enumerate() {
                let count = if *is_whole { usize::MAX } else { usize::from(self.has_leaders) };
                let casting = run.first_casting(position)?;
                if let Some(seat) = casting.seat_of(node).filter(|_| count > 0)
                    && batches.insert((position, seat.batch))
                {
                    hosts.extend(casting.batches[seat.batch].batch.nodes.iter().take(count));
                }
            }
        }
        let is_large = hosts.len() > SMALL_PARTY && !is_tried;
        if is_large && run.large_parties.fetch_add(1, Ordering::Relaxed) >= MAX_LARGE_PARTIES {
            return Err(Stop::NeedsCompany);
        }
        Ok(hosts.into_iter().collect())
    }
}

impl Walker<'_> {
    /// Whether only the first host runs the task, for all hosts of the batch.
    pub fn runs_once(&self, site: &Arc<Site>, frame: &Arc<Frame>, first: NodeId) -> Walk<bool> {
        let task = &site.task;
        if let Some(meta) = task.meta() {
            return Ok(matches!(meta, "end_play" | "end_batch" | "clear_facts"));
        }
        if site.context.section == Section::Handlers || !self.run.play(&self.stage).is_in_step {
            return Ok(false);
        }
        if task.action == Action::AddHost || task.short_module() == "pause" {
            return Ok(true);
        }
        let Some(switch) = site.keyword(|keywords| &keywords.run_once) else { return Ok(false) };
        // Only the variables of the first host count.
        if has_template(switch) {
            self.require_batch()?;
        }
        let place = self.place(site, frame, first);
        Ok(self.view(first, &place).known(switch).as_ref().is_some_and(is_on))
    }

    /// Fails unless the host that runs a task for all is being walked. That is the first of the
    /// batch, if it gets to the task.
    pub fn require_runner(&self, site: &Site, members: &[Member]) -> Walk<()> {
        let Some(leader) = self.required_leader()? else { return Ok(()) };
        let task = &site.task;
        let of_leader =
            members.first().filter(|it| it.node == leader).map(|it| self.admit(site, it));
        let is_settled = match of_leader {
            _ if matches!(self.has_play_ended, Happened::At(_)) => true,
            Some(Ok(None)) => true,
            Some(Ok(Some(_))) => matches!(task.action, Action::Module | Action::Meta),
            _ => !task.leaves_traces() && members.iter().all(|it| self.admit(site, it).is_err()),
        };
        if is_settled { Ok(()) } else { self.require_batch() }
    }

    /// Returns the first host of the batch, and fails unless that is being walked. Returns `None` if
    /// all hosts of the batch are.
    pub fn required_leader(&self) -> Walk<Option<NodeId>> {
        match self.stage.hosts.batch.nodes[..] {
            _ if self.require_batch().is_ok() => Ok(None),
            [leader, ..] if self.batch.contains(&leader) => Ok(Some(leader)),
            _ => Err(Stop::NeedsLeaders),
        }
    }

    /// Lists the hosts of the present batch that are being walked.
    pub fn walked_of_batch(&self) -> Vec<NodeId> {
        self.batch.clone()
    }

    pub fn walks_in_step(&self) -> bool {
        self.only.is_none()
    }

    /// Fails unless all hosts of the present batch are being walked.
    pub fn require_batch(&self) -> Walk<()> {
        let is_whole = self.batch.len() == self.stage.hosts.batch.nodes.len();
        if is_whole { Ok(()) } else { Err(Stop::NeedsBatch(self.stage.play)) }
    }

    /// Fails unless all hosts are being walked.
    pub fn require_company(&self) -> Walk<()> {
        let has_all = self.only.is_none() && self.timelines.circle.is_none();
        if has_all { Ok(()) } else { Err(Stop::NeedsCompany) }
    }
}
