//! The dialog that lists the ways to open a directory, and starting over with the chosen one.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use crate::open::{Offer, Opened};
use crate::tui::look::{Line, Role};
use crate::tui::state::dialog::{Dialog, DialogRow, Purpose};
use crate::tui::state::{Command, Pane, State};
use crate::tui::work::load::{self, LoadCause, OfferSummary};
use crate::tui::work::{Answer, JobKind};

/// So many offers are opened to count their nodes.
const MOST_OFFERS_SUMMARISED: usize = 60;

impl State {
    pub(super) fn on_several_offers(&mut self, offers: Vec<Offer>) {
        let session = &mut self.session;
        let shown = session.shown.as_ref();
        let open = shown
            .and_then(|shown| offers.iter().find(|offer| is_open(offer, &shown.opened)))
            .cloned();
        session.offers = offers.into_iter().map(|offer| (offer, None)).collect();
        // A second way that turns up later must not take the screen from the one that is open.
        if let Some(offer) = open
            && session.load_cause == LoadCause::Save
            && session.project.chosen == session.initial_options
        {
            session.project.choose(&offer);
            session.initial_options = session.project.chosen.clone();
            self.load(LoadCause::Reload);
        } else {
            self.dialogs.clear();
            self.open_chooser();
        }
    }

    pub(super) fn open_chooser(&mut self) {
        let intro =
            Line::plain("This directory can be opened in several ways. They are never merged.");
        self.dialogs.push(Dialog::new(Purpose::Chooser, "Open", vec![intro], self.offer_rows()));
        let mut project = self.session.project.clone();
        project.chosen = self.session.typed_options.clone();
        let offers = self.session.offers.iter().take(MOST_OFFERS_SUMMARISED);
        let offers: Vec<_> = offers.map(|(offer, _)| offer.clone()).collect();
        self.ask(JobKind::SummariseOffers, self.session.project_version, move |cx| {
            let wanted = offers.iter().take_while(|_| !cx.progress.is_cancelled.load(Relaxed));
            Answer::Offers(wanted.map(|offer| load::summarise(&project, offer)).collect())
        });
    }

    pub(super) fn on_offer_summaries(&mut self, summaries: Vec<OfferSummary>) {
        for ((_, known), summary) in self.session.offers.iter_mut().zip(summaries) {
            *known = Some(summary);
        }
        let rows = self.offer_rows();
        let first_with_nodes = self
            .session
            .offers
            .iter()
            .position(|(_, summary)| summary.as_ref().is_some_and(|summary| summary.has_nodes));
        let Some(dialog) =
            self.dialogs.last_mut().filter(|dialog| matches!(dialog.purpose, Purpose::Chooser))
        else {
            return;
        };
        dialog.set_rows(rows);
        // The cursor is moved only if the user has not begun to choose.
        if dialog.cursor.at == 0 && dialog.input.value().is_empty() {
            dialog.cursor.at = first_with_nodes.unwrap_or(0);
        }
    }

    fn offer_rows(&self) -> Vec<DialogRow> {
        let mut rows = Vec::new();
        for (index, (offer, summary)) in self.session.offers.iter().enumerate() {
            let words =
                summary.as_ref().map_or_else(|| Line::muted("…"), |summary| summary.words.clone());
            let cells = vec![
                Line::of(&offer.candidate.label, Role::Source),
                Line::muted(offer.system.name()),
                words,
            ];
            rows.push(DialogRow { cells, command: Command::Choose(index) });
        }
        rows
    }

    /// Opens the offer with this index.
    pub(super) fn choose(&mut self, offer: usize) {
        let session = &mut self.session;
        let Some((offer, _)) = session.offers.get(offer) else { return };
        session.project.chosen = session.typed_options.clone();
        session.project.choose(offer);
        session.initial_options = session.project.chosen.clone();
        // Another inventory is another fleet: if it is broken, the old one is no stale view of it.
        self.forget_fleet();
        self.dialogs.clear();
        self.history.clear();
        self.view = None;
        self.focus = Pane::Nodes;
        self.show_open_node(None);
        self.load(LoadCause::Settings);
    }

    fn forget_fleet(&mut self) {
        let session = &mut self.session;
        session.fleet_problems = Arc::default();
        session.findings = Arc::default();
        session.fault = None;
        self.variables.key = None;
        self.variables.viewpoint = None;
        let garbage = (
            session.shown.take(),
            session.transition.take(),
            session.change_count.take(),
            session.at_start.take(),
            self.nodes.targets.take(),
        );
        self.discard(garbage);
        for kind in [
            JobKind::SummariseOffers,
            JobKind::SelectNodes,
            JobKind::OpenNode,
            JobKind::NodeSteps,
            JobKind::ListDetail,
            JobKind::ListView,
            JobKind::CountChanges,
            JobKind::FindProblems,
            JobKind::Check,
        ] {
            self.jobs.withdraw(kind);
        }
    }
}

/// Whether choosing this offer would open what is open already.
fn is_open(offer: &Offer, opened: &Opened) -> bool {
    let is_in_force = |(name, value): &(&str, String)| opened.options.all(name).contains(value);
    opened.system.name() == offer.system.name() && offer.candidate.options.iter().all(is_in_force)
}
