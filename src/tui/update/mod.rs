//! Events change the state. Nothing here waits or does I/O: what must be done outside is an effect.
//!
//! The methods of `State` that change it are spread over this folder. A key goes through `on_key`
//! and `act` to `browse.rs`, `typing.rs` or `dialogs.rs`. After every event, `settle` has
//! `questions.rs` start the jobs that the new state needs, and `answers.rs` takes in their results.

mod answers;
mod browse;
mod changes;
mod chooser;
mod commands;
mod dialogs;
mod mouse;
mod questions;
mod settings;
mod typing;
mod viewpoints;

use std::any::Any;
use std::time::Instant;

use crossterm::event::{Event as Input, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};
use ratatui::layout::Rect;

use super::keys::{self, Action, Context};
use super::look::{Line, Role};
use super::state::layout::Layout;
use super::state::{Mode, Mouse, Pane, State, Watching};
use super::work::load::LoadCause;
use super::work::{Answer, Job, JobId, JobKind};
use crate::value::Origin;

pub enum Event {
    /// The explorer has just opened.
    Start,
    /// A key, a click or a paste.
    Input(Input),
    Resized(Rect),
    /// Something on the disk may have changed.
    DiskMayHaveChanged(Watching),
    Answered(JobId, Answer),
    /// The editor has ended, perhaps badly.
    Edited(Result<(), String>),
    /// The state's deadline has come.
    Tick,
}

/// What the host is to do for the state.
pub enum Effect {
    /// Runs a job on a worker.
    Work(Job),
    /// Drops this on a worker, since freeing a large fleet takes longer than a frame.
    Discard(Box<dyn Any + Send>),
    /// Watches anew: the directories that the project rests on may be others now.
    Rewatch,
    Edit(Origin),
    Copy(String),
    Mouse(Mouse),
    Redraw,
    Suspend,
    Quit,
}

/// Changes the state as the event asks, and returns what must be done outside.
pub fn update(state: &mut State, event: Event, now: Instant) -> Vec<Effect> {
    state.now = now;
    state.flash_until = state.flash_until.filter(|until| *until > now);
    match event {
        Event::Start => state.load(LoadCause::Start),
        Event::Input(input) => state.on_input(&input),
        Event::Resized(area) => state.area = area,
        Event::DiskMayHaveChanged(watching) => {
            state.session.watching = watching;
            state.look_at_disk();
        }
        Event::Answered(job_id, answer) if state.jobs.accept(job_id) => {
            state.on_answer(job_id.kind, answer);
        }
        Event::Edited(result) => {
            if let Err(cause) = result {
                state.refuse(cause);
            }
            state.look_at_disk();
        }
        // An outdated answer is dropped, and a tick only needs what follows.
        Event::Answered(..) | Event::Tick => {}
    }
    state.settle();
    if let Some(action) = state.deferred.take_if(|_| !state.jobs.is_catching_up()) {
        state.act(action);
        state.settle();
    }
    std::mem::take(&mut state.effects)
}

impl State {
    fn on_input(&mut self, input: &Input) {
        match input {
            Input::Key(key) if key.kind != KeyEventKind::Release => self.on_key(*key),
            Input::Paste(text) => self.paste(text),
            Input::Mouse(event) => self.on_mouse(*event),
            _ => {}
        }
    }

    fn on_key(&mut self, key: KeyEvent) {
        let context = self.context();
        // A key that comes hard on the heels of `Esc` arrives as that key with Alt.
        let edits_text = context == Context::Typing && typing::text_edit(key).is_some();
        if key.modifiers.contains(KeyModifiers::ALT) && !edits_text {
            self.on_key(KeyCode::Esc.into());
            return self.on_key(KeyEvent { modifiers: key.modifiers - KeyModifiers::ALT, ..key });
        }
        self.message = None;
        // A deferred action would now act on another row.
        self.deferred = None;
        self.awaits_repair &= self.view.is_some();
        match (keys::action(context, key), context) {
            (Some(action), _) => self.act(action),
            (None, Context::Typing) => self.edit_text(typing::text_edit(key)),
            (None, Context::Copying) => self.mode = Mode::Browsing,
            (None, _) => {}
        }
    }

    /// Does what a key stands for, in whichever dialog, field or pane has the keys.
    fn act(&mut self, action: Action) {
        match action {
            Action::Quit => self.effects.push(Effect::Quit),
            Action::Redraw => self.effects.push(Effect::Redraw),
            Action::Suspend => self.effects.push(Effect::Suspend),
            _ if !self.dialogs.is_empty() => self.act_in_dialog(action),
            _ if self.context() == Context::Typing => self.act_while_typing(action),
            _ => self.browse(action),
        }
    }

    fn look_at_disk(&mut self) {
        // A new load would cancel the one under way, and a busy directory would then starve them all.
        self.session.must_look_again = self.jobs.is_pending(JobKind::Load);
        if !self.session.must_look_again {
            self.load(LoadCause::Save);
        }
    }

    /// Brings all that follows from the state into line with it: layout, scrolling and questions.
    fn settle(&mut self) {
        self.layout = Layout::of(self);
        self.why.arrange(self.layout.why_width());
        self.groups
            .arrange(self.layout.inside(Pane::Groups).height.into(), self.focus == Pane::Groups);
        for (pane, _) in self.layout.panes.clone() {
            let height = self.layout.inside(pane).height.into();
            let (cursor, rows) = self.cursor_mut(pane);
            cursor.scroll_into_view(rows, height);
        }
        let area = self.area;
        if let Some(dialog) = self.dialogs.last_mut() {
            let height = dialog.layout(area).rows.height.into();
            dialog.cursor.scroll_into_view(dialog.rows.len(), height);
        }
        self.ask_questions();
    }

    /// Puts a pane's cursor on a row.
    fn select(&mut self, pane: Pane, at: usize) {
        match pane {
            Pane::Nodes => self.nodes.select(at),
            Pane::Variables => self.variables.select(at),
            Pane::Groups => self.groups.select(at),
            Pane::List | Pane::Detail => self.list_in_mut(pane).select(at),
            Pane::Why => {
                let (cursor, rows) = self.cursor_mut(pane);
                cursor.at = at.min(rows.saturating_sub(1));
            }
        }
    }

    fn discard(&mut self, garbage: impl Any + Send) {
        self.effects.push(Effect::Discard(Box::new(garbage)));
    }

    /// Puts words into the status line until the next key.
    fn say(&mut self, text: impl AsRef<str>) {
        self.message = Some(Line::plain(text));
    }

    /// Says why a key cannot act.
    fn refuse(&mut self, text: impl AsRef<str>) {
        self.message = Some(Line::of(text, Role::Warning));
    }
}
