//! After a save: taking in the fleet's count, stepping through the changes, and what to compare with.

use std::sync::Arc;

use crate::diagnostic::{Diagnostic, Result};
use crate::tui::keys::Direction;
use crate::tui::look::{Line, Role, values};
use crate::tui::state::dialog::{Dialog, DialogRow, Purpose};
use crate::tui::state::variables::Fold;
use crate::tui::state::{Command, Pane, State};
use crate::tui::views::changes::{Baseline, CHANGES};
use crate::tui::views::compare::COMPARE;
use crate::tui::work::JobKind;
use crate::tui::work::change_count::ChangeCount;
use crate::tui::work::problems::Level;
use crate::value::{KeyPath, Text};

impl State {
    pub(super) fn on_change_count(&mut self, change_count: Result<ChangeCount>) {
        let session = &mut self.session;
        let Some(transition) = session.transition.clone() else { return };
        let fault = match change_count {
            Ok(change_count) => {
                session.change_count = Some(Arc::new(change_count));
                return;
            }
            Err(fault) => fault,
        };
        // The open node was tried while loading; a file that only others read shows its fault now.
        let file_of = |diagnostic: &Diagnostic| diagnostic.origin.map(|origin| origin.source);
        let file = file_of(&fault);
        let was_saved =
            transition.saved.iter().any(|path| Some(session.project.files.source(path)) == file);
        let was_broken =
            session.fleet_problems.problems.iter().any(|problem| {
                problem.level == Level::Error && file_of(&problem.diagnostic) == file
            });
        if was_saved && !was_broken {
            // This save broke the project, so the opening before it is shown again.
            session.unshown_paths.extend(transition.saved.iter().cloned());
            session.shown = Some(transition.before);
            session.transition = None;
            return self.on_fault(fault);
        }
        let summary = transition
            .cause()
            .and(" cannot be counted: ", Role::Text)
            .then(values::diagnostic(&fault));
        session.change_count = Some(Arc::new(ChangeCount { summary, nodes: Default::default() }));
    }

    /// Goes to the open node's next changed key, and after its last to the next node that changed.
    pub(super) fn go_to_change(&mut self, direction: Direction) {
        let pane = &self.variables;
        // An unfolded row is passed over for the rows under it.
        let is_changed =
            |row: &usize| pane.rows[*row].is_changed() && pane.rows[*row].fold != Fold::Unfolded;
        let is_ahead = |row: usize| match direction {
            Direction::Forward => row > pane.cursor.at,
            Direction::Backward => row < pane.cursor.at,
        };
        let row = once_round(direction, pane.cursor.at, pane.rows.len()).find(is_changed);
        match (row, self.next_changed_node(direction)) {
            (Some(row), other) if is_ahead(row) || other.is_none() => {
                self.view = None;
                self.focus = Pane::Variables;
                self.variables.select(row);
            }
            (_, Some((node, key))) => self.explore(node, key),
            _ => self.refuse("Nothing has changed on these nodes since the last save."),
        }
    }

    /// The next other node in the list that the last save changed, and its first changed key.
    fn next_changed_node(&self, direction: Direction) -> Option<(Text, Option<KeyPath>)> {
        let changed = &self.session.change_count.as_ref()?.nodes;
        let nodes = &self.nodes;
        let mut others = once_round(direction, nodes.cursor.at, nodes.rows())
            .filter(|at| *at != nodes.cursor.at);
        others.find_map(|at| {
            let name = nodes.name(at)?;
            Some((name.clone(), changed.get(name)?.clone()))
        })
    }

    /// Clears the marks and the count of the last save, and says whether there were any.
    pub(super) fn forget_changes(&mut self) -> bool {
        self.jobs.withdraw(JobKind::CountChanges);
        self.session.change_count = None;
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
        let row = |(name, detail, baseline)| DialogRow {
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

/// Each row of a list once, starting after `at` and going round its end.
fn once_round(direction: Direction, at: usize, rows: usize) -> impl Iterator<Item = usize> {
    (0..rows).scan(at, move |at, _| {
        *at = direction.around(*at, rows);
        Some(*at)
    })
}
