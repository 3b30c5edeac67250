//! How far a host has come in a play: which roles it has run, and whether the play has ended for it.

use std::sync::Arc;

use foldhash::HashMap;

use super::itinerary::{Doubt, Frame, Skip, Verdict};
use super::walker::{Member, Walker};
use crate::ansible::playbook::{Action, RoleIdentity, Section, Site};
use crate::value::Origin;

/// How far a host has come in the present play.
#[derive(Default)]
pub struct Progress {
    pub has_ended: Happened,
    /// Whether `meta: end_role` has ended the present role.
    pub has_left_role: Happened,
    roles: HashMap<RoleIdentity, RoleProgress>,
    /// The handlers that are notified, each with the place of the first task that did so.
    pub notified: Vec<(Arc<Site>, Origin)>,
}

#[derive(Default)]
struct RoleProgress {
    has_run_a_task: Happened,
    is_complete: Happened,
}

#[derive(Clone, Default)]
pub enum Happened {
    #[default]
    No,
    Perhaps(Arc<Doubt>),
    /// The task at this place made it happen.
    At(Origin),
}

impl Progress {
    /// `has_ended` says whether an earlier batch has ended the play.
    pub fn new(has_ended: Happened) -> Self {
        Self { has_ended, ..Self::default() }
    }

    /// Whether this task cannot be the one by which its role counts as run.
    pub fn has_role_begun(&self, site: &Site) -> bool {
        site.context.own_role().is_none_or(|role| {
            let progress = self.roles.get(&role.identity);
            progress.is_some_and(|role| matches!(role.has_run_a_task, Happened::At(_)))
        })
    }

    /// Notes that a task of a role was not skipped.
    pub fn note_task(&mut self, site: &Site, verdict: &Verdict) {
        if let Some(role) = site.context.own_role()
            && site.task.action != Action::Meta
            && !matches!(verdict, Verdict::Skipped(_))
        {
            let role = self.roles.entry(role.identity.clone()).or_default();
            role.has_run_a_task.add(site.task.at, verdict.doubt().cloned());
        }
    }
}

impl Happened {
    /// Records that the task at this place makes it happen, unless there is a doubt about the task.
    pub fn add(&mut self, at: Origin, doubt: Option<Arc<Doubt>>) {
        match (&self, doubt) {
            (Self::At(_), _) | (Self::Perhaps(_), Some(_)) => {}
            (_, None) => *self = Self::At(at),
            (Self::No, Some(doubt)) => *self = Self::Perhaps(doubt),
        }
    }

    pub fn doubt(&self) -> Option<Arc<Doubt>> {
        if let Self::Perhaps(doubt) = self { Some(doubt.clone()) } else { None }
    }
}

impl Walker<'_> {
    /// Returns why a host may not get to the task, or why it does not.
    pub fn admit(&self, site: &Site, member: &Member) -> Result<Option<Arc<Doubt>>, Skip> {
        let progress = &self.hosts[&member.node].progress;
        let mut doubt = member.doubt.clone();
        for ending in [&progress.has_ended, &progress.has_left_role] {
            if let Happened::At(at) = ending {
                return Err(Skip::Ended(*at));
            }
            doubt = doubt.or(ending.doubt());
        }
        if let Some(role) = site.context.own_role().filter(|role| !role.allows_duplicates)
            && site.context.section != Section::Handlers
            && let Some(RoleProgress { is_complete, .. }) = progress.roles.get(&role.identity)
        {
            if let Happened::At(_) = is_complete {
                return Err(Skip::RoleHasRun);
            }
            doubt = doubt.or(is_complete.doubt());
        }
        Ok(doubt)
    }

    /// A role counts as run once it has ended, if any of its own tasks was not skipped.
    pub fn complete_role(&mut self, site: &Arc<Site>, frame: &Arc<Frame>, members: &[Member]) {
        let (Some(role), Some(first)) = (site.context.own_role(), members.first()) else { return };
        if self.skip_for_all(site, frame, first.node).is_some() {
            return;
        }
        for member in members {
            let progress = &mut self.host_mut(member.node).progress;
            progress.has_left_role = Happened::No;
            if let Some(role) = progress.roles.get_mut(&role.identity) {
                role.is_complete = role.has_run_a_task.clone();
            }
        }
    }
}
