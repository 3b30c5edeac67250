//! The keys of every dialog, and the help, the chooser and the questions before a risk.

use std::sync::atomic::Ordering::Relaxed;

use super::Effect;
use crate::fleet::{Setting, SettingKind};
use crate::open::Offer;
use crate::tui::keys::{self, Action, BINDINGS, Context, Direction, Motion};
use crate::tui::look::{Line, Role};
use crate::tui::state::dialog::{Dialog, Purpose, Row};
use crate::tui::state::{Command, Pane, State};
use crate::tui::work::load::{self, Cause, Holding};
use crate::tui::work::{Answer, Slot};

/// Each is opened to count its nodes.
const MOST_OFFERS_DESCRIBED: usize = 60;

impl State {
    pub(super) fn act_in_dialog(&mut self, action: Action) {
        let area = self.area;
        let Some(dialog) = self.dialogs.last_mut() else { return };
        match (action, dialog.command().cloned()) {
            (Action::Move(motion), _) => {
                dialog.cursor.at = dialog.cursor.moved(
                    motion,
                    dialog.rows.len(),
                    dialog.parts(area).rows.height.into(),
                );
            }
            (Action::Complete(direction), _) => {
                self.act_in_dialog(Action::Move(Motion::Row(direction)))
            }
            (Action::Follow, Some(command)) => self.run(command),
            (Action::Fold, Some(Command::Ask(setting))) => {
                self.step_setting(&setting, Direction::Backward)
            }
            (Action::Unfold, Some(Command::Ask(setting))) => {
                self.step_setting(&setting, Direction::Forward)
            }
            (Action::Back, _)
                if matches!(dialog.purpose, Purpose::Chooser) && self.session.shown.is_none() =>
            {
                self.refuse("Choose one with Enter, or quit with ^C.");
            }
            (Action::Back, _) => self.run(Command::Close),
            _ => {}
        }
    }

    pub(super) fn open_help(&mut self) {
        let rows = BINDINGS.iter().filter_map(|binding| {
            let keys = match binding.context {
                Context::Browsing | Context::Anywhere => binding.keys.to_owned(),
                Context::Copying if binding.action != Action::Back => {
                    format!("{} then {}", keys::key_for(Action::StartCopy), binding.keys)
                }
                _ => return None,
            };
            let cells = vec![Line::of(keys, Role::Accent), Line::plain(binding.help)];
            Some(Row { cells, command: Command::Act(binding.action) })
        });
        let marks = [
            ("✓", Role::Winner, "wins"),
            ("+", Role::Merged, "merged"),
            ("✗", Role::Muted, "overridden"),
            ("·", Role::Muted, "not set"),
            ("*", Role::Changed, "changed"),
            ("!", Role::Error, "problem"),
            ("?", Role::Warning, "unknown"),
        ];
        let marks = marks.map(|(mark, role, meaning)| {
            Line::of(mark, role).and(format!(" {meaning}"), Role::Muted)
        });
        let legend = marks.chunks(4).map(|marks| {
            Line::joined(marks.iter().map(|mark| mark.clone().fit(14)), &Line::plain(" "))
        });
        self.dialogs.push(Dialog::new(Purpose::Help, "Keys", legend.collect(), rows.collect()));
    }

    pub(super) fn ask_to_reveal(&mut self) {
        let question = Line::plain(
            "Decrypted and fetched secrets will show on this screen, in excerpts and in copies.",
        );
        self.dialogs.push(Dialog::confirm(
            "Reveal secrets?",
            question,
            "Yes, reveal them",
            Command::Reveal,
        ));
    }

    pub(super) fn ask_for_consent(&mut self, option: &'static str, action: &str) {
        let question = Line::plain("whowins would ").and(action, Role::Strong).and(
            ". This holds for every source of this project until you quit, so allow it only if you trust the project.",
            Role::Text,
        );
        let grant = Command::Set(
            Box::new(Setting::new(option, option, SettingKind::Flag)),
            Some(String::new()),
        );
        self.dialogs.push(Dialog::confirm(
            &format!("Use --{option}?"),
            question,
            "Yes, allow it",
            grant,
        ));
    }

    pub(super) fn on_several_offers(&mut self, offers: Vec<Offer>) {
        self.session.offers = offers.into_iter().map(|offer| (offer, None)).collect();
        // A second way that turns up later must not take the screen from the one that is open.
        let is_open = |offer: &Offer| {
            let in_force = self.session.shown.as_ref().map(|shown| &shown.opened);
            let is_its = |(name, value): &(&str, String)| {
                in_force.is_some_and(|open| open.options.all(name).contains(value))
            };
            in_force.is_some_and(|open| open.system.name() == offer.system.name())
                && offer.candidate.options.iter().all(is_its)
        };
        match self
            .session
            .offers
            .iter()
            .map(|(offer, _)| offer)
            .find(|offer| is_open(offer))
            .cloned()
        {
            Some(offer)
                if self.session.loading == Cause::Save
                    && self.session.project.chosen == self.session.first =>
            {
                self.session.project.choose(&offer);
                self.session.first = self.session.project.chosen.clone();
                self.load(Cause::Reload);
            }
            _ => {
                self.dialogs.clear();
                self.open_chooser();
            }
        }
    }

    pub(super) fn open_chooser(&mut self) {
        let intro =
            Line::plain("This directory can be opened in several ways. They are never merged.");
        self.dialogs.push(Dialog::new(Purpose::Chooser, "Open", vec![intro], self.offer_rows()));
        let mut project = self.session.project.clone();
        project.chosen = self.session.typed.clone();
        let offers: Vec<_> = self
            .session
            .offers
            .iter()
            .take(MOST_OFFERS_DESCRIBED)
            .map(|(offer, _)| offer.clone())
            .collect();
        self.ask(Slot::Offers, self.session.looks, move |cx| {
            let wanted = offers.iter().take_while(|_| !cx.progress.is_cancelled.load(Relaxed));
            Answer::Offers(wanted.map(|offer| load::describe(&project, offer)).collect())
        });
    }

    pub(super) fn describe_offers(&mut self, holdings: Vec<Holding>) {
        self.session
            .offers
            .iter_mut()
            .zip(holdings)
            .for_each(|((_, own), holding)| *own = Some(holding));
        let rows = self.offer_rows();
        let has_nodes = |(_, holding): &(Offer, Option<Holding>)| {
            holding.as_ref().is_some_and(|(nodes, _)| *nodes > 0)
        };
        let first_with_nodes = self.session.offers.iter().position(has_nodes);
        let Some(dialog) =
            self.dialogs.last_mut().filter(|dialog| matches!(dialog.purpose, Purpose::Chooser))
        else {
            return;
        };
        dialog.set_rows(rows);
        if dialog.cursor.at == 0 && dialog.input.value().is_empty() {
            dialog.cursor.at = first_with_nodes.unwrap_or(0);
        }
    }

    fn offer_rows(&self) -> Vec<Row> {
        let row = |(index, (offer, holding)): (usize, &(Offer, Option<Holding>))| {
            let holding =
                holding.as_ref().map_or_else(|| Line::muted("…"), |(_, words)| words.clone());
            let cells = vec![
                Line::of(&offer.candidate.label, Role::Source),
                Line::muted(offer.system.name()),
                holding,
            ];
            Row { cells, command: Command::Choose(index) }
        };
        self.session.offers.iter().enumerate().map(row).collect()
    }

    pub(super) fn choose(&mut self, offer: usize) {
        let session = &mut self.session;
        let Some((offer, _)) = session.offers.get(offer) else { return };
        session.project.chosen = session.typed.clone();
        session.project.choose(offer);
        session.first = session.project.chosen.clone();
        // Another inventory is another fleet: if it is broken, the old one is no stale view of it.
        let old = (
            session.shown.take(),
            session.transition.take(),
            session.tally.take(),
            session.start.take(),
            self.nodes.targets.take(),
        );
        self.effects.push(Effect::Discard(Box::new(old)));
        (session.census, session.findings, session.fault, self.variables.key) = Default::default();
        [
            Slot::Offers,
            Slot::Select,
            Slot::Inspect,
            Slot::View,
            Slot::Tally,
            Slot::Census,
            Slot::Check,
        ]
        .into_iter()
        .for_each(|slot| self.requests.withdraw(slot));
        self.dialogs.clear();
        self.history.clear();
        (self.view, self.focus) = (None, Pane::Nodes);
        self.show_inspection(None);
        self.load(Cause::Settings);
    }
}
