//! After a save: taking in the fleet's count, stepping through the changes, and what to compare with.

use std::sync::Arc;

use crate::diagnostic::Result;
use crate::tui::keys::Direction;
use crate::tui::look::{Line, Role, values};
use crate::tui::state::dialog::{Dialog, Purpose, Row};
use crate::tui::state::variables::Fold;
use crate::tui::state::{Command, Pane, State};
use crate::tui::views::changes::{Baseline, CHANGES};
use crate::tui::views::compare::COMPARE;
use crate::tui::work::Slot;
use crate::tui::work::census::Level;
use crate::tui::work::tally::Tally;

impl State {
    pub(super) fn on_tally(&mut self, tally: Result<Tally>) {
        let session = &mut self.session;
        let Some(transition) = session.transition.clone() else { return };
        let fault = match tally {
            Ok(tally) => return session.tally = Some(Arc::new(tally)),
            Err(fault) => fault,
        };
        // The open node was tried while loading; a file that only others read shows its fault now.
        let file = fault.origin.map(|origin| origin.source);
        let was_saved =
            transition.saved.iter().any(|path| Some(session.project.files.source(path)) == file);
        let mut errors =
            session.census.problems.iter().filter(|problem| problem.level == Level::Error);
        if was_saved
            && !errors.any(|problem| problem.diagnostic.origin.map(|origin| origin.source) == file)
        {
            session.unshown.extend(transition.saved.iter().cloned());
            (session.shown, session.transition) = (Some(transition.before), None);
            return self.on_fault(fault);
        }
        let summary = transition
            .cause()
            .and(" cannot be counted: ", Role::Text)
            .then(values::diagnostic(&fault));
        session.tally = Some(Arc::new(Tally { summary, nodes: Default::default() }));
    }

    /// To the open node's next changed key, and after its last to the next node that changed.
    pub(super) fn go_to_change(&mut self, direction: Direction) {
        let (pane, nodes) = (&self.variables, &self.nodes);
        let onwards = |at: usize, rows: usize| {
            (0..rows).scan(at, move |at, _| {
                *at = direction.around(*at, rows);
                Some(*at)
            })
        };
        let is_ahead = |row: &usize| {
            if direction == Direction::Forward {
                *row > pane.cursor.at
            } else {
                *row < pane.cursor.at
            }
        };
        let is_changed =
            |row: &usize| pane.rows[*row].is_changed() && pane.rows[*row].fold != Fold::Unfolded;
        let changed = self.session.tally.as_ref().map(|tally| &tally.nodes);
        let row = onwards(pane.cursor.at, pane.rows.len()).find(is_changed);
        let other = onwards(nodes.cursor.at, nodes.rows())
            .filter(|at| *at != nodes.cursor.at)
            .find_map(|at| {
                let name = nodes.name(at)?;
                Some((name.clone(), changed?.get(name)?.clone()))
            });
        match (row, other) {
            (Some(row), other) if is_ahead(&row) || other.is_none() => {
                (self.view, self.focus) = (None, Pane::Variables);
                self.variables.select(row);
            }
            (_, Some((node, key))) => self.explore(node, key),
            _ => self.refuse("Nothing has changed on these nodes since the last save."),
        }
    }

    /// Clears the marks and the count of the last save, if there are any.
    pub(super) fn forget_changes(&mut self) -> bool {
        self.requests.withdraw(Slot::Tally);
        self.session.tally = None;
        self.session.transition.take().is_some()
    }

    pub(super) fn mark_or_compare(&mut self) {
        let Some(node) = self.nodes.current().cloned().filter(|_| self.view.is_none()) else {
            return self.refuse("Choose a node in Explore first.");
        };
        match &self.nodes.marked {
            Some(marked) if *marked == node => self.nodes.marked = None,
            Some(_) => self.show_view(Some(&COMPARE)),
            None => {
                self.say(format!("{node} is marked. Press c on another node to compare the two."));
                self.nodes.marked = Some(node);
            }
        }
    }

    pub(super) fn ask_for_baseline(&mut self) {
        let choices = [
            ("the last save", "what one edit did", Baseline::LastSave),
            ("the start", "all edits since the explorer opened", Baseline::Start),
            ("HEAD", "all that is not committed", Baseline::Revision("HEAD".to_owned())),
        ];
        let row = |(name, detail, baseline)| Row {
            cells: vec![Line::plain(name), Line::muted(detail)],
            command: Command::Baseline(baseline),
        };
        self.dialogs.push(Dialog::new(
            Purpose::Baseline,
            "Show changes since",
            Vec::new(),
            choices.map(row).into(),
        ));
    }

    pub(super) fn set_baseline(&mut self, baseline: Baseline) {
        self.dialogs.clear();
        self.session.baseline = baseline;
        self.show_view(Some(&CHANGES));
    }
}
