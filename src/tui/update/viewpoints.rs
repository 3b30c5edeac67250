//! Choosing whose view Variables shows, and going from node to node inside a view.

use crate::tui::keys::{Direction, Motion};
use crate::tui::look::{Line, values};
use crate::tui::state::dialog::{Dialog, DialogRow, Purpose};
use crate::tui::state::{Command, Pane, State};
use crate::tui::work::node_steps::viewpoint_of_scope;
use crate::tui::work::viewpoint::Viewpoint;

impl State {
    pub(super) fn ask_for_viewpoint(&mut self) {
        let row = |viewpoint: Viewpoint, detail: Line| DialogRow {
            cells: vec![Line::plain(&viewpoint.label), detail],
            command: Command::SeeAs(Some(viewpoint)),
        };
        let mut rows = vec![DialogRow {
            cells: vec![Line::plain("the inventory"), Line::muted("before any role or task")],
            command: Command::SeeAs(None),
        }];
        if let Some(steps) = &self.variables.steps {
            for scope in steps.scopes.iter().filter(|scope| !scope.options.is_empty()) {
                rows.push(row(viewpoint_of_scope(scope), Line::muted("at its first task")));
            }
            for (viewpoint, at) in &steps.step_viewpoints {
                rows.push(row(viewpoint.clone(), values::origin(*at)));
            }
        }
        if rows.len() == 1 && self.variables.viewpoint.is_none() {
            return self.refuse("Nothing that runs on this node has a view of its own.");
        }
        let is_current = |row: &DialogRow| matches!(&row.command, Command::SeeAs(viewpoint) if *viewpoint == self.variables.viewpoint);
        let at = rows.iter().position(is_current).unwrap_or(0);
        let mut dialog = Dialog::new(Purpose::Viewpoint, "As seen by", Vec::new(), rows);
        dialog.cursor.at = at;
        self.dialogs.push(dialog);
    }

    /// Shows the open node's data as a role or step sees it, or else as the inventory has it.
    pub(super) fn see_as(&mut self, viewpoint: Option<Viewpoint>) {
        self.dialogs.clear();
        if self.view.is_some() {
            self.remember();
        }
        self.view = None;
        self.focus = Pane::Variables;
        self.variables.viewpoint = viewpoint;
        self.variables.scope = None;
    }

    pub(super) fn go_to_neighbour(&mut self, direction: Direction) {
        let before = self.nodes.cursor.at;
        self.move_in(Pane::Nodes, Motion::Row(direction));
        if self.nodes.cursor.at == before {
            self.refuse("The pattern targets no further node.");
        }
    }
}
