//! Taking in what the workers found.

use std::sync::Arc;
use std::time::Duration;

use super::Effect;
use crate::diagnostic::Diagnostic;
use crate::tui::look::{Line, Role};
use crate::tui::state::{Pane, State};
use crate::tui::views::problems::{self, PROBLEMS};
use crate::tui::work::inspect::Inspection;
use crate::tui::work::load::{Cause, Load, Loaded, Outcome};
use crate::tui::work::tally::Transition;
use crate::tui::work::{Answer, Slot};

const FLASH: Duration = Duration::from_millis(350);

impl State {
    pub(super) fn on_answer(&mut self, slot: Slot, answer: Answer) {
        match answer {
            Answer::Load(load) => self.on_load(*load),
            Answer::Offers(holdings) => self.describe_offers(holdings),
            Answer::Select(targets, error) => {
                self.pattern.error = error;
                if let Some(targets) = targets {
                    self.effects.push(Effect::Discard(Box::new(self.nodes.targets.clone())));
                    self.nodes.show(targets);
                }
            }
            Answer::Inspect(inspection) => self.show_inspection(Some(inspection)),
            // A late answer must not bring back what was just masked.
            Answer::Detail(detail) if detail.secrets != self.secrets => {}
            Answer::Detail(detail) => {
                self.why.show(*detail);
                if self.focus != Pane::Groups {
                    self.point_at_winning_node_group();
                }
            }
            Answer::View(key, listing) => {
                self.query.error.clone_from(&listing.queried.error);
                let list = self.lists.entry(key).or_default();
                let old = list.show(*listing);
                self.effects.push(Effect::Discard(Box::new(old)));
            }
            Answer::Census(census) => self.session.census = census,
            Answer::Findings(findings) => {
                let old = std::mem::replace(&mut self.session.findings, findings);
                self.effects.push(Effect::Discard(Box::new(old)));
            }
            Answer::Tally(tally) => self.on_tally(tally),
            Answer::Crashed(cause) => {
                let fault = Diagnostic::new(format!(
                    "whowins failed, which is a bug worth reporting: {cause}"
                ));
                self.message = Some(Line::of(format!("! {}", fault.message), Role::Error));
                if slot == Slot::Load {
                    self.on_fault(fault);
                }
            }
        }
    }

    fn on_load(&mut self, Load { cause, project, changed, head, outcome }: Load) {
        self.session.head = head;
        if !matches!(outcome, Outcome::Unchanged) {
            let old = std::mem::replace(&mut self.session.project, project);
            self.effects.push(Effect::Discard(Box::new(old)));
            self.session.looks += 1;
            self.session.unshown.extend(changed);
        }
        self.effects.push(Effect::Rewatch);
        match outcome {
            Outcome::Unchanged => {}
            Outcome::Opened(loaded) => self.show_opening(loaded, cause),
            Outcome::Broken(fault) => self.on_fault(fault),
            Outcome::Several(offers) => self.on_several_offers(offers),
        }
        if std::mem::take(&mut self.session.must_look_again) {
            self.load(Cause::Save);
        }
    }

    fn show_opening(&mut self, loaded: Arc<Loaded>, cause: Cause) {
        let session = &mut self.session;
        session.start.get_or_insert_with(|| loaded.project.clone());
        let old = session.shown.replace(loaded);
        let saved = std::mem::take(&mut session.unshown).into_iter().collect();
        // What a stale view lacks may be a setting too.
        let is_only_saved = cause == Cause::Save
            && old.as_ref().is_some_and(|old| old.project.chosen == session.project.chosen);
        let transition = old.clone().filter(|_| cause != Cause::Settings).map(|before| {
            Transition { before, saved, is_only_saved, is_reload: cause != Cause::WhatIf }
        });
        self.flash_until = transition.is_some().then(|| self.now + FLASH);
        let garbage =
            (std::mem::replace(&mut session.transition, transition), session.tally.take(), old);
        self.effects.push(Effect::Discard(Box::new(garbage)));
        session.fault = None;
        [Slot::Tally, Slot::Census, Slot::Check]
            .into_iter()
            .for_each(|slot| self.requests.withdraw(slot));
        match cause {
            Cause::Settings => self.variables.widths = Default::default(),
            Cause::Save | Cause::Reload => self.message = None,
            Cause::Start | Cause::WhatIf => {}
        }
        self.refresh_settings();
    }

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
        (self.view, self.focus, self.awaits_repair) = (Some(&PROBLEMS), Pane::List, true);
    }

    pub(super) fn show_inspection(&mut self, inspection: Option<Arc<Inspection>>) {
        let is_first = self.variables.key.is_none()
            && self.variables.inspection.is_none()
            && self.nodes.wanted.is_none();
        match inspection.as_ref().map(|inspection| inspection.data.is_ok()) {
            Some(false) if is_first && self.view.is_none() => self.open_on_problems(),
            Some(true) if std::mem::take(&mut self.awaits_repair) => {
                (self.view, self.focus) = (None, Pane::Nodes)
            }
            _ => {}
        }
        self.session.has_met_gaps |=
            inspection.iter().any(|inspection| !inspection.gaps.is_empty());
        self.groups.show(inspection.as_ref().map_or(&[], |inspection| &inspection.node_groups));
        let old = std::mem::replace(&mut self.variables.inspection, inspection);
        self.effects.push(Effect::Discard(Box::new(old)));
        self.variables.rebuild(self.secrets);
        self.refresh_settings();
    }

    /// So that the winner is in sight when there are more groups than rows.
    fn point_at_winning_node_group(&mut self) {
        let Some(inspection) = &self.variables.inspection else { return };
        let sets_key = |node_group: usize| {
            self.why.detail.by_group.contains_key(&inspection.node_groups[node_group].name)
        };
        if let Some(at) =
            self.groups.rows.iter().position(|row| row.node_group.is_some_and(sets_key))
        {
            self.groups.cursor = crate::tui::state::Cursor { at, top: 0 };
        }
    }
}
