//! Taking in what the workers found.

use std::sync::Arc;
use std::time::Duration;

use super::Effect;
use crate::diagnostic::Diagnostic;
use crate::tui::look::{Line, Role};
use crate::tui::state::{Cursor, Pane, State};
use crate::tui::views::problems::{self, PROBLEMS};
use crate::tui::work::change_count::Transition;
use crate::tui::work::load::{LoadCause, LoadOutcome, LoadResult, LoadedProject};
use crate::tui::work::open_node::OpenNode;
use crate::tui::work::{Answer, JobKind};

/// How long the rows that a save changed are lit up.
const FLASH: Duration = Duration::from_millis(350);

impl State {
    pub(super) fn on_answer(&mut self, kind: JobKind, answer: Answer) {
        match answer {
            Answer::Load(load) => self.on_load(*load),
            Answer::Offers(summaries) => self.on_offer_summaries(summaries),
            Answer::Select { targets, error } => {
                self.pattern.error = error;
                if let Some(targets) = targets {
                    self.discard(self.nodes.targets.clone());
                    self.nodes.show(targets);
                }
            }
            Answer::OpenNode(open_node) => self.show_open_node(Some(open_node)),
            Answer::NodeSteps(steps) => {
                let is_untouched = self.nodes.wanted.is_none() && self.variables.steps.is_none();
                if let Some(name) = steps.better_start.clone().filter(|_| is_untouched) {
                    self.nodes.go_to(name);
                }
                let old = self.variables.show_steps(steps);
                self.discard(old);
                self.variables.rebuild(self.secrets);
            }
            Answer::KeyUses(uses) => self.variables.key_uses = Some(uses),
            Answer::Detail(listing) => {
                let old = self.detail.show(*listing);
                self.discard(old);
            }
            // A late answer must not bring back what was just masked.
            Answer::Why(content) if content.secrets != self.secrets => {}
            Answer::Why(content) => {
                self.why.show(*content);
                if self.focus != Pane::Groups {
                    self.point_at_winning_group();
                }
            }
            Answer::Listing { view_key, listing } => {
                self.query.error.clone_from(&listing.query_status.error);
                let list = self.lists.entry(view_key).or_default();
                let old = list.show(*listing);
                self.discard(old);
            }
            Answer::FleetProblems(fleet_problems) => self.session.fleet_problems = fleet_problems,
            Answer::Findings(findings) => {
                let old = std::mem::replace(&mut self.session.findings, findings);
                self.discard(old);
            }
            Answer::ChangeCount(change_count) => self.on_change_count(change_count),
            Answer::Crashed(cause) => {
                let fault = Diagnostic::new(format!(
                    "whowins failed, which is a bug worth reporting: {cause}"
                ));
                self.message = Some(Line::of(format!("! {}", fault.message), Role::Error));
                if kind == JobKind::Load {
                    self.on_fault(fault);
                }
            }
        }
    }

    fn on_load(&mut self, LoadResult { cause, project, changed, head, outcome }: LoadResult) {
        self.session.head = head;
        if !matches!(outcome, LoadOutcome::Unchanged) {
            let old = std::mem::replace(&mut self.session.project, project);
            self.discard(old);
            self.session.project_version += 1;
            self.session.unshown_paths.extend(changed);
        }
        self.effects.push(Effect::Rewatch);
        match outcome {
            LoadOutcome::Unchanged => {}
            LoadOutcome::Opened(loaded) => self.show_opening(loaded, cause),
            LoadOutcome::Broken(fault) => self.on_fault(fault),
            LoadOutcome::Several(offers) => self.on_several_offers(offers),
        }
        if std::mem::take(&mut self.session.must_look_again) {
            self.load(LoadCause::Save);
        }
    }

    fn show_opening(&mut self, loaded: Arc<LoadedProject>, cause: LoadCause) {
        let session = &mut self.session;
        session.at_start.get_or_insert_with(|| loaded.project.clone());
        let old = session.shown.replace(loaded);
        let saved = std::mem::take(&mut session.unshown_paths).into_iter().collect();
        // What a stale view lacks may be a setting too.
        let is_only_saved = cause == LoadCause::Save
            && old.as_ref().is_some_and(|old| old.project.chosen == session.project.chosen);
        let transition = old.clone().filter(|_| cause != LoadCause::Settings).map(|before| {
            Transition { before, saved, is_only_saved, is_reload: cause != LoadCause::WhatIf }
        });
        self.flash_until = transition.is_some().then(|| self.now + FLASH);
        let old_transition = std::mem::replace(&mut session.transition, transition);
        let old_count = session.change_count.take();
        session.fault = None;
        self.discard((old_transition, old_count, old));
        for kind in [JobKind::CountChanges, JobKind::FindProblems, JobKind::Check] {
            self.jobs.withdraw(kind);
        }
        match cause {
            LoadCause::Settings => self.variables.widths = Default::default(),
            LoadCause::Save | LoadCause::Reload => self.message = None,
            LoadCause::Start | LoadCause::WhatIf => {}
        }
        self.refresh_settings();
    }

    /// Keeps what is shown, marked as stale. With nothing to show, the fault itself is shown.
    pub(super) fn on_fault(&mut self, fault: Diagnostic) {
        if self.session.shown.is_none() {
            self.lists.entry(PROBLEMS.key).or_default().show(problems::of_fault(&fault));
            self.open_on_problems();
        }
        self.message = None;
        self.session.fault = Some(fault);
        self.refresh_settings();
    }

    fn open_on_problems(&mut self) {
        self.view = Some(&PROBLEMS);
        self.focus = Pane::List;
        self.awaits_repair = true;
    }

    pub(super) fn show_open_node(&mut self, open_node: Option<Arc<OpenNode>>) {
        let is_first = self.variables.key.is_none()
            && self.variables.open_node.is_none()
            && self.nodes.wanted.is_none();
        // If the very first node fails, Problems shows until some node has data.
        match open_node.as_ref().map(|open_node| open_node.data.is_ok()) {
            Some(false)
                if is_first && self.view.is_none() && self.variables.viewpoint.is_none() =>
            {
                self.open_on_problems();
            }
            Some(true) if std::mem::take(&mut self.awaits_repair) => {
                self.view = None;
                self.focus = Pane::Nodes;
            }
            _ => {}
        }
        self.session.has_met_gaps |=
            open_node.as_ref().is_some_and(|open_node| !open_node.gaps.is_empty());
        self.groups.show(open_node.as_ref().map_or(&[], |open_node| &open_node.groups));
        let old = std::mem::replace(&mut self.variables.open_node, open_node);
        self.discard(old);
        self.variables.rebuild(self.secrets);
        self.refresh_settings();
    }

    /// Puts the cursor of Groups on the winner, so that it is in sight when there are more groups
    /// than rows.
    fn point_at_winning_group(&mut self) {
        let Some(open_node) = &self.variables.open_node else { return };
        let sets_key =
            |group: usize| self.why.content.by_group.contains_key(&open_node.groups[group].name);
        if let Some(at) = self.groups.rows.iter().position(|row| row.group.is_some_and(sets_key)) {
            self.groups.cursor = Cursor { at, top: 0 };
        }
    }
}
