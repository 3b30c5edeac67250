//! The keys of the panes: moving, folding, following and going back.

use super::Effect;
use crate::tui::keys::{self, Action, Direction, Motion};
use crate::tui::state::list::ListPane;
use crate::tui::state::variables::{Fold, VariableRow};
use crate::tui::state::{Command, HistoryStep, Mode, Mouse, Pane, State};
use crate::tui::views::tree::TREE;
use crate::tui::views::{VIEWS, View};
use crate::tui::work::load::LoadCause;
use crate::value::Secrets;

impl State {
    /// Does what a key stands for while nothing is typed and no dialog is open.
    pub(super) fn browse(&mut self, action: Action) {
        let was_copying =
            matches!(std::mem::replace(&mut self.mode, Mode::Browsing), Mode::Copying);
        match action {
            Action::Back if was_copying => {}
            // They act on what the cursor is on, which may not be shown yet.
            Action::Edit | Action::Copy(_) | Action::Change(_) if self.jobs.is_catching_up() => {
                self.deferred = Some(action);
            }
            Action::Move(motion) => self.move_in(self.focus, motion),
            Action::Unfold => self.unfold(),
            Action::Fold => self.fold(),
            Action::Follow => self.follow(),
            Action::Back => self.go_back(),
            Action::Pane(direction) => {
                let panes = self.panes();
                let at = panes.iter().position(|pane| *pane == self.focus).unwrap_or(0);
                self.focus = panes[direction.around(at, panes.len())];
            }
            Action::Zoom if self.focus == Pane::Groups => self.show_view(Some(&TREE)),
            Action::Zoom if self.view_key() == TREE.key => self.go_back(),
            Action::Zoom => self.is_zoomed = !self.is_zoomed,
            Action::Find if self.focus != Pane::Nodes => self.start_find(),
            Action::Find | Action::Pattern => self.start_pattern(),
            Action::View(key) => self.show_view_with_key(key),
            Action::Edit => self.edit(),
            Action::StartCopy => self.mode = Mode::Copying,
            Action::Copy(part) => self.copy(part),
            Action::Node(direction) => self.go_to_neighbour(direction),
            Action::Viewpoint => self.ask_for_viewpoint(),
            Action::Mark => self.mark_or_compare(),
            Action::Change(direction) => self.go_to_change(direction),
            Action::Baseline => self.ask_for_baseline(),
            Action::Contested => self.toggle_contested(),
            Action::Render => self.toggle_rendering(),
            Action::Reload => self.load(LoadCause::Reload),
            Action::Reveal if self.secrets == Secrets::Masked => self.ask_to_reveal(),
            Action::Reveal => self.set_secrets(Secrets::Masked),
            Action::NextStep => self.take_next_step(),
            Action::Settings => self.open_settings(),
            Action::Help => self.open_help(),
            Action::Mouse => self.toggle_mouse(),
            Action::Complete(_) | Action::Redraw | Action::Suspend | Action::Quit => {}
        }
    }

    pub(super) fn move_in(&mut self, pane: Pane, motion: Motion) {
        let height = self.layout.inside(pane).height.into();
        let (cursor, rows) = self.cursor_mut(pane);
        let at = cursor.moved(motion, rows, height);
        self.select(pane, at);
    }

    fn show_view_with_key(&mut self, key: &str) {
        let Some(shown) = &self.session.shown else {
            return self.show_view(VIEWS.iter().copied().find(|view| view.key == key));
        };
        match shown.views.iter().find(|view| view.key == key) {
            Some(view) => self.show_view(Some(view)),
            None if key == keys::EXPLORE => self.show_view(None),
            None => self
                .refuse("This view follows playbooks, manifests or states, and none were found."),
        }
    }

    /// Opens a view; `None` is Explore.
    pub(super) fn show_view(&mut self, view: Option<&'static View>) {
        match (view, &self.session.shown) {
            _ if view.map(|view| view.key) == self.view.map(|view| view.key) => return,
            (_, None) => return self.refuse("Nothing is open yet."),
            _ => {}
        }
        // Only Explore is remembered, so that `Esc` leaves the views in one step.
        match (self.view, view) {
            (None, _) => self.remember(),
            (_, None) => self.history.clear(),
            _ => {}
        }
        // What it last showed may be about another key, and must not pass for the answer.
        if let Some(view) = view.filter(|view| view.detail.is_some()) {
            // Such a list keeps its cursor, so that one file can be followed from node to node.
            self.lists.entry(view.key).or_default().clear();
            self.detail.clear();
        } else {
            let old = view.and_then(|view| self.lists.remove(view.key));
            self.discard(old);
        }
        self.view = view;
        self.focus = self.panes()[0];
        self.is_zoomed = false;
        self.awaits_repair = false;
    }

    /// Notes where the user stands, for `Esc` to lead back to.
    pub(super) fn remember(&mut self) {
        const MOST_STEPS: usize = 100;
        if self.history.len() == MOST_STEPS {
            self.history.remove(0);
        }
        self.history.push(HistoryStep {
            view: self.view,
            focus: self.focus,
            pattern: self.pattern.input.value().to_owned(),
            node: self.nodes.current().cloned(),
            key: self.variables.key.clone(),
        });
    }

    /// Undoes the newest of whatever narrows or has moved the view: what `Esc` does.
    fn go_back(&mut self) {
        if !self.filter().is_empty() {
            self.set_filter("");
        } else if self.is_zoomed {
            self.is_zoomed = false;
        } else if self.has_query() && !self.query.input.value().is_empty() {
            self.query.set("");
        } else if let Some(step) = self.history.pop() {
            // A pattern that was typed in a view stays when the view is left.
            if self.view.is_none() {
                self.pattern.set(&step.pattern);
            }
            if step.view.is_some() {
                self.variables.viewpoint = None;
            }
            self.view = step.view;
            self.focus = step.focus;
            if let Some(node) = step.node {
                self.nodes.go_to(node);
            }
            self.variables.key = step.key;
            self.variables.rebuild(self.secrets);
        } else if self.view.is_some() {
            self.show_view(None);
        } else if self.variables.viewpoint.is_some() {
            self.variables.viewpoint = None;
        } else if self.focus != Pane::Nodes {
            self.focus = Pane::Nodes;
        } else if !self.pattern.input.value().is_empty() {
            self.pattern.set("");
        } else if self.nodes.marked.take().is_none() && !self.forget_changes() {
            self.say(format!(
                "There is nothing to go back to. {} quits.",
                keys::key_for(Action::Quit)
            ));
        }
    }

    /// Does what the row under the cursor offers: what `Enter` does.
    fn follow(&mut self) {
        let command = match self.focus {
            Pane::Nodes => {
                self.focus = Pane::Variables;
                return;
            }
            Pane::Variables if self.fold_state() == Fold::Leaf => {
                self.focus = Pane::Why;
                return;
            }
            Pane::Variables => return self.toggle_fold(),
            Pane::Groups => {
                self.selected_group().and_then(|group| group.pattern.clone()).map(Command::Narrow)
            }
            Pane::Why => self
                .why
                .entry()
                .and_then(|entry| entry.command.clone().or(entry.origin.map(Command::Edit))),
            Pane::List if self.panes().contains(&Pane::Detail) => {
                self.focus = Pane::Detail;
                return;
            }
            pane @ (Pane::List | Pane::Detail) => self.list_in(pane).and_then(ListPane::command),
        };
        match command {
            Some(command) => self.run(command),
            None if self.fold_state() != Fold::Leaf => self.toggle_fold(),
            None if self.focus == Pane::Groups => {
                self.refuse("No pattern targets the nodes of this row.");
            }
            None => self.refuse("This row leads nowhere."),
        }
    }

    fn unfold(&mut self) {
        match (self.focus, self.fold_state()) {
            (Pane::Nodes, _) => self.focus = Pane::Variables,
            (Pane::Groups, _) => self.focus = Pane::Why,
            (_, Fold::Folded) => self.toggle_fold(),
            (pane, Fold::Unfolded) => self.move_in(pane, Motion::Row(Direction::Forward)),
            (Pane::List, Fold::Leaf) if self.panes().contains(&Pane::Detail) => {
                self.focus = Pane::Detail;
            }
            (_, Fold::Leaf) => {}
        }
    }

    /// Folds the row, or else goes to its parent, or else to the pane before.
    fn fold(&mut self) {
        if self.fold_state() == Fold::Unfolded && self.filter().is_empty() {
            return self.toggle_fold();
        }
        let depth = |at: usize| match self.focus {
            Pane::Variables => self.variables.rows.get(at).map_or(0, VariableRow::indent),
            _ => self.list().map_or(0, |list| list.depth(at)),
        };
        let parent = |at: usize| (0..at).rev().find(|above| depth(*above) < depth(at));
        let parent = match self.focus {
            Pane::Variables => parent(self.variables.cursor.at),
            Pane::List => self.list().and_then(|list| parent(list.cursor.at)),
            _ => None,
        };
        match (parent, self.focus) {
            (Some(at), pane) => self.select(pane, at),
            (None, Pane::Why) if self.view.is_none() => self.focus = Pane::Variables,
            (None, _) => self.focus = self.panes()[0],
        }
    }

    pub(super) fn fold_state(&self) -> Fold {
        match self.focus {
            Pane::Variables => self.variables.row().map_or(Fold::Leaf, |row| row.fold),
            Pane::List => self.list().map_or(Fold::Leaf, ListPane::fold),
            _ => Fold::Leaf,
        }
    }

    pub(super) fn toggle_fold(&mut self) {
        match self.focus {
            Pane::List => self.list_in_mut(Pane::List).toggle(),
            _ => self.variables.toggle_fold(self.secrets),
        }
    }

    fn toggle_contested(&mut self) {
        if self.view.is_some() {
            return self.refuse("Only Explore can leave out uncontested keys.");
        }
        let variables = &mut self.variables;
        variables.is_contested_only = !variables.is_contested_only;
        let contests = variables.open_node.as_ref().map(|open_node| &open_node.contests);
        let is_left_out = variables
            .key
            .as_ref()
            .zip(contests)
            .is_some_and(|(key, all)| !all.contains_key(key.root()));
        if variables.is_contested_only && is_left_out {
            variables.key = None;
        }
        variables.rebuild(self.secrets);
    }

    fn toggle_mouse(&mut self) {
        self.mouse = if self.mouse == Mouse::On { Mouse::Off } else { Mouse::On };
        self.effects.push(Effect::Mouse(self.mouse));
        self.say(match self.mouse {
            Mouse::On => "The mouse now clicks and scrolls.",
            Mouse::Off => "The mouse now selects text, as usual in your terminal.",
        });
    }
}
