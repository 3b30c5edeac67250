//! Typing: the pattern, what to find, and a dialog's field.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use tui_input::InputRequest;

use crate::fleet::NodeGroup;
use crate::tui::keys::{Action, Context, Direction};
use crate::tui::state::nodes::Completion;
use crate::tui::state::{Mode, Needle, Pane, State};
use crate::tui::work::select;

/// A longer paste is a slip, and every key would have to lay it out.
const LONGEST_PASTE: usize = 4096;

/// What a key does to a text, as in readline.
pub(super) fn text_edit(key: KeyEvent) -> Option<InputRequest> {
    const PLAIN: KeyModifiers = KeyModifiers::NONE;
    const CONTROL: KeyModifiers = KeyModifiers::CONTROL;
    const ALT: KeyModifiers = KeyModifiers::ALT;
    Some(match (key.modifiers, key.code) {
        (PLAIN, KeyCode::Left) | (CONTROL, KeyCode::Char('b')) => InputRequest::GoToPrevChar,
        (PLAIN, KeyCode::Right) | (CONTROL, KeyCode::Char('f')) => InputRequest::GoToNextChar,
        (CONTROL, KeyCode::Left) | (ALT, KeyCode::Char('b')) => InputRequest::GoToPrevWord,
        (CONTROL, KeyCode::Right) | (ALT, KeyCode::Char('f')) => InputRequest::GoToNextWord,
        (PLAIN, KeyCode::Home) | (CONTROL, KeyCode::Char('a')) => InputRequest::GoToStart,
        (PLAIN, KeyCode::End) | (CONTROL, KeyCode::Char('e')) => InputRequest::GoToEnd,
        (PLAIN, KeyCode::Backspace) | (CONTROL, KeyCode::Char('h')) => InputRequest::DeletePrevChar,
        (PLAIN, KeyCode::Delete) | (CONTROL, KeyCode::Char('d')) => InputRequest::DeleteNextChar,
        (ALT, KeyCode::Backspace) | (CONTROL, KeyCode::Char('w')) => InputRequest::DeletePrevWord,
        (CONTROL, KeyCode::Delete) | (ALT, KeyCode::Char('d')) => InputRequest::DeleteNextWord,
        (CONTROL, KeyCode::Char('u')) => InputRequest::DeleteLine,
        (CONTROL, KeyCode::Char('k')) => InputRequest::DeleteTillEnd,
        (CONTROL, KeyCode::Char('y')) => InputRequest::Yank,
        (PLAIN | KeyModifiers::SHIFT, KeyCode::Char(letter)) => InputRequest::InsertChar(letter),
        // Some keyboards send AltGr as both.
        (both, KeyCode::Char(letter)) if both == CONTROL | ALT => InputRequest::InsertChar(letter),
        _ => return None,
    })
}

impl State {
    pub(super) fn start_pattern(&mut self) {
        if self.session.shown.is_none() && self.session.fault.is_some() {
            return self.refuse("Nothing is open yet.");
        }
        self.mode = Mode::Pattern { before: self.active_box().input.value().to_owned() };
        self.active_box_mut().is_submitted = false;
        self.focus = self.panes()[0];
    }

    pub(super) fn start_find(&mut self) {
        let before = self.filter().to_owned();
        self.mode = Mode::Find { input: before.as_str().into(), before };
    }

    /// What was typed to find in the focused pane.
    pub(super) fn filter(&self) -> &str {
        match self.focus {
            Pane::Variables => &self.variables.filter,
            pane @ (Pane::List | Pane::Detail) => {
                self.list_in(pane).map_or("", |list| &list.filter)
            }
            _ => "",
        }
    }

    pub(super) fn set_filter(&mut self, filter: &str) {
        match self.focus {
            pane @ (Pane::List | Pane::Detail) => return self.list_in_mut(pane).set_filter(filter),
            Pane::Groups | Pane::Why => return self.go_to_match(filter),
            Pane::Nodes | Pane::Variables => {}
        }
        if filter.is_empty() {
            self.variables.clear_filter();
        }
        filter.clone_into(&mut self.variables.filter);
        self.variables.rebuild(self.secrets);
    }

    /// Puts the cursor on the first row that has the text. The rows of Groups and of Why make sense
    /// only together, so none is left out.
    fn go_to_match(&mut self, text: &str) {
        let needle = Needle::new(text);
        let matches = |group: &NodeGroup| {
            needle.is_in(&group.name) || group.detail.iter().any(|detail| needle.is_in(detail))
        };
        let found = match (self.focus, &self.variables.open_node) {
            (Pane::Groups, Some(open)) => self
                .groups
                .rows
                .iter()
                .position(|row| row.group.is_some_and(|at| matches(&open.groups[at]))),
            (Pane::Why, _) => {
                self.why.lines.iter().position(|line| needle.is_in(&line.text.to_string()))
            }
            _ => None,
        };
        if let Some(at) = found.filter(|_| !text.is_empty()) {
            self.select(self.focus, at);
        }
    }

    pub(super) fn paste(&mut self, text: &str) {
        if self.context() != Context::Typing {
            return self
                .refuse("There is nowhere to paste into: start a pattern or a search first.");
        }
        let letters = text.trim_matches(['\r', '\n']).chars().take(LONGEST_PASTE);
        self.edit_text(letters.map(|letter| {
            InputRequest::InsertChar(if letter.is_control() { ' ' } else { letter })
        }));
    }

    pub(super) fn edit_text(&mut self, edits: impl IntoIterator<Item = InputRequest>) {
        let apply = |input: &mut tui_input::Input| {
            for edit in edits {
                input.handle(edit);
            }
        };
        if let Some(dialog) = self.dialogs.last_mut() {
            apply(&mut dialog.input);
            dialog.filter();
            dialog.cursor = Default::default();
        } else if let Mode::Find { input, .. } = &mut self.mode {
            apply(input);
            let filter = input.value().to_owned();
            self.set_filter(&filter);
        } else {
            let typed = self.active_box_mut();
            apply(&mut typed.input);
            typed.is_submitted = false;
            typed.completion = None;
        }
    }

    pub(super) fn act_while_typing(&mut self, action: Action) {
        let is_pattern = matches!(self.mode, Mode::Pattern { .. });
        match action {
            Action::Move(motion) => self.move_in(self.focus, motion),
            Action::Complete(direction) if is_pattern && !self.has_query() => {
                self.complete(direction);
            }
            Action::Follow if is_pattern => {
                self.active_box_mut().is_submitted = true;
                // While the answer is still out, a wrong pattern shows as one when it comes.
                if self.active_box().error.is_none() || self.jobs.is_catching_up() {
                    self.mode = Mode::Browsing;
                    self.pattern.completion = None;
                }
            }
            Action::Follow => self.mode = Mode::Browsing,
            Action::Back => match std::mem::replace(&mut self.mode, Mode::Browsing) {
                Mode::Pattern { before } => self.active_box_mut().set(&before),
                Mode::Find { before, .. } => self.set_filter(&before),
                Mode::Browsing | Mode::Copying => {}
            },
            _ => {}
        }
    }

    /// Finishes the word at the caret, or goes on to the next word that could finish it.
    fn complete(&mut self, direction: Direction) {
        let completion = match (self.pattern.completion.take(), &self.session.shown) {
            (Some(old), _) => Completion { at: direction.around(old.at, old.words.len()), ..old },
            (None, None) => return,
            (None, Some(loaded)) => {
                let input = &self.pattern.input;
                let caret = input
                    .value()
                    .char_indices()
                    .nth(input.cursor())
                    .map_or(input.value().len(), |(at, _)| at);
                let (typed, after) = input.value().split_at(caret);
                let (start, words) = select::completions(loaded, typed);
                if words.is_empty() {
                    return self.refuse("No group or node fits.");
                }
                Completion {
                    before: typed[..start].to_owned(),
                    after: after.to_owned(),
                    words,
                    at: 0,
                }
            }
        };
        let head = format!("{}{}", completion.before, completion.words[completion.at]);
        self.pattern.set(&format!("{head}{}", completion.after));
        self.pattern.input.handle(InputRequest::SetCursor(head.chars().count()));
        self.pattern.completion = Some(completion);
    }
}
